"""All that a prediction needs, and no sample."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.blocks import cached_spans
from ..core.newton import fit_small
from ..core.strata import centred
from ..errors import InputError, check_switches, listing
from ..families import Family
from ..problem import Problem
from ..problem.interaction import Interactions
from ..problem.outcome import as_numbers
from ..problem.samples import Samples
from ..problem.spelling import spelt
from .baseline import Baseline
from .coding import Coding
from .reference import Cohort, Reference

POOLED = ""  # the key of the baseline for samples of no known cohort


class Frame(NamedTuple):
    """What a model has beside the features."""

    slopes: Floats  # of the covariates' expanded terms
    baselines: dict[str, Baseline]


class Predicted(NamedTuple):
    """For each row of X, with NaN where a variable is missing."""

    eta: Floats
    mean: Floats
    surviving: Floats  # (samples, times)


class Inputs(NamedTuple):
    """Of new samples."""

    cohort: Cohort
    score: Floats  # the features' part of the predictor
    terms: Floats
    offset: Floats
    strata: np.ndarray  # the key of each one's baseline
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Predictor:
    family: Family
    reference: Reference
    slopes: Floats  # (1, features), per SD. With a treatment t, rows for x, x t, x^2 and x^3
    coding: Coding
    full: Frame
    null: Frame  # of the covariates alone
    horizon: float  # the median time of an event
    offset: bool

    @classmethod
    def of(cls, problem: Problem, beta: Floats) -> Self:
        """From a coefficient for each of the design's columns."""
        design, outcome, covariates = problem.design, problem.outcome, problem.covariates
        coding = Coding([*covariates.coding.values()], covariates.levels, isinstance(design, Interactions))
        score = own = beta @ design.columns
        if isinstance(design, Interactions):
            slopes, own = _polynomials(problem, design, beta)
            if design.modifier.arms:  # new samples name their arm
                name, arms = design.modifier.name, design.modifier.arms
                coding = coding._replace(
                    terms=[coding.terms[0]._replace(level=arms[1]), *coding.terms[1:]],
                    levels=coding.levels | {name: [*arms]},
                )
            design = design.base
        else:
            slopes = beta[None]
        copies = np.bincount(design.column_of + 1, minlength=design.p + 1)[1:]
        signs = design.sign ** np.array([1, 1, 2, 3])[: len(slopes), None]
        slopes = np.array([design.to_features(row / copies, 0.0) for row in slopes]) * signs
        slopes *= design.feature_sd / np.maximum(design.feature_scale, 1e-300) * problem.outcome_scale

        means = getattr(design, "cohort_means", {})
        shifts = [
            slopes[0] @ (means[name] / np.maximum(design.feature_sd, 1e-300))
            for name in problem.origin.cohorts
        ]
        shift = np.array(shifts)[outcome.stratum] if shifts else 0.0
        terms = coding.expanded(np.reshape([*covariates.uncentred.values()], (-1, design.n)))
        frames = _frame(problem, terms, score, own, shift), _frame(problem, terms, 0 * score, 0 * score, 0.0)
        horizon = float(np.median(outcome.time[outcome.y > 0])) if problem.family.survival else 0.0
        reference = Reference.of(design, np.abs(slopes).sum(axis=0), problem.origin.preparation)
        return cls(
            problem.family,
            reference,
            slopes,
            coding,
            *frames,
            horizon,
            bool(outcome.offset.any() or problem.origin.offset_mean),
        )

    def inputs(
        self,
        X: Any,
        covariates: Any = None,
        strata: Any = None,
        offset: Any = None,
        interact: Any = None,
        rescale: bool | None = None,
    ) -> Inputs:
        check_switches(rescale=rescale)
        cohort = Cohort(self.reference, X, strata, rescale)
        samples, ids = Samples(replace(cohort.matrix, notes=())), cohort.matrix.samples
        table = {} if covariates is None else samples.table(covariates, "covariates")
        if (interact is not None) != self.coding.interact:
            raise InputError(
                f"The fit has {'a' if interact is None else 'no'} treatment. "
                f"{'Give' if interact is None else 'Leave out'} interact."
            )
        if table and not self.coding.variables[self.coding.interact :]:
            raise InputError("The fit has no covariates. Leave them out.")
        if len(table) == 1 == len(names := self.coding.variables[self.coding.interact :]) and any(
            each.startswith("covariates") for each in (*table, *names)
        ):
            table = dict(zip(names, table.values(), strict=True))  # one of the two has no name
        if interact is not None:
            table[self.coding.terms[0].variable] = samples.column(interact, "interact")
        terms, logs = self.coding.own_terms(table, ids), np.zeros(len(ids))
        if offset is not None:
            if not self.offset:
                raise InputError("The fit has no offset. Leave it out.")
            values = samples.vector(offset, "offset")
            logs[samples.rows] = as_numbers(values[samples.rows], "offset", ids[samples.rows])
        keys = np.full(len(ids), POOLED, object)
        if strata is not None:
            keys[:] = [
                name if name in self.full.baselines else POOLED
                for name in map(spelt, samples.vector(strata, "strata"))
            ]
        score = np.where(samples.complete, 0.0, np.nan)
        for features, values in cohort.blocks():
            slopes = self.slopes[:, features]
            score += slopes[0] @ values
            if self.coding.interact:
                score += slopes[1] @ values * terms[0] + slopes[2] @ values**2 + slopes[3] @ values**3
        notes = [*cohort.notes, *samples.notes]
        notes += [f"{cohort.gaps:,} missing values were filled in from the training data."] * bool(
            cohort.gaps
        )
        if len(self.full.baselines) > 1 and (keys == POOLED).any():
            known = [name for name in self.full.baselines if name != POOLED]
            notes.append(
                f"Samples that are not given as from {listing(known)} get those cohorts' common baseline."
            )
        return Inputs(cohort, score, self.coding.expanded(terms), logs, keys, notes)

    def predicted(self, inputs: Inputs, times: Floats, features: bool = True) -> Predicted:
        frame = self.full if features else self.null
        eta = inputs.score * features + frame.slopes @ inputs.terms
        mean, surviving = np.empty(len(eta)), np.empty((len(eta), len(times)))
        for key in set(inputs.strata):
            rows, baseline = inputs.strata == key, frame.baselines[key]
            mean[rows] = baseline.mean(self.family, (eta + inputs.offset)[rows])
            surviving[rows] = baseline.surviving(eta[rows], times) if self.family.survival else np.nan
        return Predicted(eta, mean, surviving)

    def predict(self, X: Any, times: Any = None, **variables: Any) -> pd.Series | pd.DataFrame:
        if times is not None and not self.family.survival:
            raise InputError("times are for a survival outcome. Leave them out.")
        asked = np.atleast_1d([] if times is None else times)
        at, inputs = as_numbers(asked, "times", pd.Index(asked)), self.inputs(X, **variables)
        predicted, ids = self.predicted(inputs, at), inputs.cohort.matrix.samples
        answer = (
            pd.Series(predicted.mean, ids, name="prediction")
            if times is None
            else pd.DataFrame(predicted.surviving, ids, asked)
        )
        answer = answer.set_axis(ids.astype(object)) if isinstance(ids.dtype, pd.StringDtype) else answer
        answer.attrs = {
            "notes": inputs.notes,
            "absent": len(inputs.cohort.absent),
            "rescaled": inputs.cohort.rescaled,
        }
        return answer


def _frame(problem: Problem, terms: Floats, score: Floats, own: Floats, shift: Any) -> Frame:
    """Beside the columns' `score`, of which `own` is the slopes' part.

    `shift` is that of each sample's cohort.
    """
    outcome, origin, nuisance, scale = (
        problem.outcome,
        problem.origin,
        problem.nuisance,
        problem.outcome_scale,
    )
    if outcome.least_squares:
        fitted = np.linalg.lstsq(nuisance.T, outcome.y - score)[0] @ nuisance
    else:
        start, ridge = np.r_[np.zeros(len(nuisance)), 1], np.r_[np.full(len(nuisance), 0.01), 0]
        fitted = fit_small(outcome, np.vstack([nuisance, score]), start, ridge, fixed=1).beta[:-1] @ nuisance
    within = centred(np.vstack([terms, fitted + score - own]), outcome.stratum)
    slopes = np.linalg.lstsq(within[:-1].T, within[-1], rcond=1e-9)[0] * scale
    eta, y = own * scale + shift + slopes @ terms, outcome.y
    if problem.family.linear:
        y = y * scale + (
            np.array(origin.cohort_means)[outcome.stratum] if origin.cohorts else origin.outcome_mean
        )
    outcome = outcome._replace(y=y, offset=outcome.offset + origin.offset_mean)
    baselines = {POOLED: Baseline.of(outcome, eta)}
    for code, name in enumerate(origin.cohorts):
        rows = np.flatnonzero(outcome.stratum == code)
        baselines[name] = Baseline.of(outcome.take(rows)._replace(y=y[rows]), eta[rows])
    return Frame(slopes, baselines)


def _polynomials(problem: Problem, design: Interactions, beta: Floats) -> tuple[Floats, Floats]:
    """Each feature's columns as slopes of x, x t, x^2 and x^3, and the sum of all those terms."""
    if problem.outcome.stratum.any():
        raise InputError(
            "A fit with both interact and strata cannot predict. Give the cohorts as a covariate."
        )
    base, t, slopes = design.base, design.variable, np.empty((4, design.base.p))
    owners, own = base.column_of[design.feature_of], np.zeros(design.n)
    for span in cached_spans(base.p, 6 * design.n):
        x, inside = base.columns[span], np.flatnonzero((owners >= span.start) & (owners < span.stop))
        parts = np.zeros_like(x)
        np.add.at(parts, owners[inside] - span.start, beta[inside, None] * design.columns[inside])
        terms = np.stack(np.broadcast_arrays(x, x * t, x**2, x**3, t, 1.0), axis=1)
        each = np.matvec(np.linalg.pinv(terms @ terms.mT, 1e-11, hermitian=True), np.matvec(terms, parts))[
            :, :4
        ]
        slopes[:, span], own = each.T, own + np.einsum("jk,jki->i", each, terms[:, :4])
    return slopes, own
