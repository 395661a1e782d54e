"""The user's inputs, checked once, and drawn outcomes in the form that the user's own would have."""

from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, check_choice
from ...families import FAMILIES, GAUSSIAN, Family
from ...problem import Abilities, Design, Problem, build_problem
from ...problem.matrix import Matrix, as_matrix, has_labels
from ...problem.samples import Samples
from .imitation import Noise, imitate, stand_ins
from .outcomes import Rng
from .planting import Planted, Planter

_ATTEMPTS = 50


class Study:
    """Holds the `problem` of the real or a placeholder outcome, the `noises` to draw, and `notes` on both."""

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str | None,
        event_level: Any,
        variables: dict[str, Any],
        curves: bool,
        rng: Rng,
    ) -> None:
        self.matrix, self.rng = as_matrix(X), rng
        self._variables, self._designs = variables, dict[bytes, Design]()
        if unfit := sorted(variables.keys() & {"entry", "weights", "interact", "kinship"}):
            raise InputError(f"calibrate cannot imitate a study with {unfit[0]}. Leave it out.")
        self._able = Abilities(curves, strata=False)
        self._labels = _lent_labels(self.matrix, y)
        if y is None:
            if event_level is not None:
                raise InputError(
                    "event_level names a value of y, and there is no y. Give y, or leave it out."
                )
            family = GAUSSIAN.name if family is None else family
            check_choice("family", family, FAMILIES)
            _refuse_ordinal(FAMILIES[family])
            self.problem = self._build(
                _placeholder(FAMILIES[family], len(self.matrix.samples), rng), family=family
            )
            self.noises = stand_ins(self.problem, rng)
            self.notes = [f"The noise '{noise.name}': {noise}." for noise in self.noises]
            self.notes += [
                "Your outcome may be harder or easier than these. Give it as y to have it imitated."
            ]
            self.notes += [note for note in self.problem.notes if not note.startswith("The event is")]
            return
        self.problem = self._build(y, family=family, event_level=event_level)
        _refuse_ordinal(self.problem.family)
        values = self.problem.outcome.y
        if self.problem.family.linear:
            values = Samples(self.matrix).vector(y, "y")[self.problem.design.rows].astype(float)
        self.noises = [imitate(self.problem, values, rng)]
        kept = " The covariates keep their effects." if self.problem.covariates.names else ""
        self.notes = [f"The draws imitate y: {self.noises[0]}.{kept}", *self.problem.notes]

    def _build(self, y: Any, **outcome_options: Any) -> Problem:
        problem = build_problem(
            self.matrix, y, self._designs, self._able, **outcome_options, **self._variables
        )
        if problem.outcome.stratum.any() and not problem.family.survival:
            raise InputError("calibrate can imitate strata for survival times only. Leave them out.")
        return problem

    def draw(self, planter: Planter, kind: str, noise: Noise) -> tuple[Planted, Any, Problem]:
        """An outcome that no one could analyse, such as one without cases, is drawn again."""
        design, family = self.problem.design, self.problem.family
        for _ in range(_ATTEMPTS):
            planted = planter.plant(kind, noise, self.rng)
            drawn = noise.draw(noise.unit * planted.effects @ design.columns[planted.columns], self.rng)
            values = np.full((1 + (family.survival), len(self.matrix.samples)), np.nan)
            values[:, design.rows] = drawn
            parts = [part if self._labels is None else pd.Series(part, self._labels) for part in values]
            y = tuple(parts) if family.survival else parts[0]
            try:
                return planted, y, self._build(y, family=family.name)
            except InputError as error:
                refusal = error
        raise InputError(f"No drawn outcome could be analysed, so plant smaller effects. {refusal}")


def _placeholder(family: Family, n: int, rng: Rng) -> Any:
    """Any outcome of the family, for the checks of the other inputs."""
    classes = rng.permutation(n) % 2
    if family.survival:
        return rng.random(n), np.r_[0, np.ones(n - 1)]
    counts, numbers = 1 + rng.permutation(n), rng.random(n)
    return classes if family.binary else counts if family.counts else numbers


def _lent_labels(matrix: Matrix, y: Any) -> pd.Index | None:
    """Where X has no sample ids, y's stand in for them and line up the covariates. So must the draws'."""
    first = y[0] if isinstance(y, tuple | list) and len(y) == 2 else y
    if matrix.labelled or not has_labels(first) or (matrix.framed and first.index.isin(matrix.samples).all()):
        return None
    return first.index


def _refuse_ordinal(family: Family) -> None:
    if family.ordered:
        raise InputError(
            "calibrate cannot imitate an ordinal outcome. Cut it into two classes for the check."
        )
