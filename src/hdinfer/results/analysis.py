"""An estimate, an interval and a p-value for every feature, and the questions that they lead to."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import Runner
from ..errors import InputError, check_count, check_switches, whole
from ..problem import Problem
from .display import Displayed, Summary
from .estimates import Estimates
from .explanation import Explanation, explain
from .facts import Done, Study
from .groups import Groups, group_table, module_groups, named_groups
from .joint import Joint
from .marginal import marginal_estimates, marginal_table
from .model import Model
from .multiplicity import adjust, by_significance, discoveries, holm
from .overall import ALPHA, Overall
from .scores import scores_of
from .signals import ErrorRate, Found, Signal, background_sentences, candidate_table, signal_table
from .summary import summarise
from .table import covariate_table, feature_table


class Analysis(Displayed):
    """An estimate, an interval and a p-value for every feature.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per feature, in input order: `estimate`, `std_error`, `statistic`, `p_value`, `ci_low`,
        `ci_high`, `p_holm`, `q_value` (Benjamini-Hochberg) and `status` ("ok", or the reason for a NaN).
    method : str
    family : str
    level : float
        Of the intervals.
    options : dict
        The method's settings.
    notes : list of str
        What was assumed or left out.
    provenance : dict
        Entries for the report's last section. The command line adds its command and file hashes.
    """

    runner = Runner(progress=False)
    rate = ErrorRate()  # of the list that the summary and the report show

    def __init__(
        self,
        problem: Problem,
        columns: Ints,
        estimates: Estimates,
        done: Done,
        *,
        method: str,
        level: float,
        options: dict[str, Any],
        notes: Sequence[str] = (),
        model: Model | None = None,
        tests: int | None = None,
        p_holm: Floats | None = None,
        q_value: Floats | None = None,
    ) -> None:
        # `estimates` has one row per entry of `columns`. `tests` is the number of hypotheses, where it
        # exceeds the number of p-values. `p_holm` and `q_value` are for a method that does its own adjusting.
        self.study, self.done, self.family = Study.of(problem), done, problem.family.name
        self.method, self.level, self.options, self.tests = method, level, options, tests
        self.notes = [*problem.notes, *notes]
        self.table = feature_table(problem, columns, estimates, tests, p_holm, q_value)
        self.provenance: dict[str, str] = {}
        self.requested, self._columns, self._estimates, self._p_holm = (
            problem.requested,
            columns,
            estimates,
            p_holm,
        )
        self._signals: dict[ErrorRate, Found] = {}
        self._robust = options.get("errors") != "classical"
        self.given_groups: pd.DataFrame | None = None
        self._live: tuple[Problem, Model] | None = problem, model or Model()

    def detached(self) -> Self:
        """A small copy without X, to keep or pickle. It has the summary, and every answer so far."""
        _ = self.summary(), self._probabilities
        plain = copy(self)
        plain._live = None
        return plain

    @property
    def problem(self) -> Problem:
        return self._attached()[0]

    @property
    def model(self) -> Model:
        return self._attached()[1]

    def _attached(self) -> tuple[Problem, Model]:
        if self._live is None:
            raise InputError("This needs the data, and the result is detached from them. Use the original.")
        return self._live

    @property
    def covariates(self) -> pd.DataFrame:
        """The covariates' own estimates, given the selected features."""
        return self._covariates.copy()

    @cached_property
    def _covariates(self) -> pd.DataFrame:
        return covariate_table(self.problem, self.model.covariate_estimates())

    def ranked(self) -> pd.DataFrame:
        """The table, most significant first. Statistics break ties, so underflow keeps the order."""
        return by_significance(self.table)

    def adjust(self, method: str = "holm") -> pd.Series:
        """Adjusted p-values or q-values: "holm", "bonferroni", "bh", "by", "storey" or "mixture"."""
        return adjust(self, method)

    def discoveries(self, method: str = "holm", alpha: float = 0.05) -> pd.DataFrame:
        """The rows of the table that pass `adjust(method)` at `alpha`, most significant first."""
        return discoveries(self, method, alpha)

    def z_scores(self) -> pd.Series:
        """Normal scores of the p-values: standard normal without an effect, and large with one."""
        log_p = np.full(len(self.study.features.feature_of), np.nan)
        log_p[self._columns] = self._estimates.log_p()
        scores = scores_of(self.study.features.to_features(log_p)[self.requested])
        return pd.Series(scores, self.table.index, name="z_score").where(self.table["p_value"].notna())

    def signals(self, alpha: float | None = None, *, fdr: float | None = None) -> pd.DataFrame:
        """The findings: small sets of features, often single ones, that each hold a real effect.

        Of two near-identical features neither is significant given the other, yet the pair can be.

        Parameters
        ----------
        alpha : float
            The chance that any reported set holds no true effect. By default 0.05.
        fdr : float
            In place of `alpha`, for a longer list: the expected share of such sets.

        Returns
        -------
        pandas.DataFrame
            One row per signal, most significant first. `features` is a tuple of names, and `lead` the
            likeliest of them. `direction`, `estimate`, `ci_low` and `ci_high` give the lead's effect, which
            stands for the set. `p_adjusted` is a p-value, adjusted for the whole search. `probability` is the
            posterior probability that the set holds an effect, `shares` divides it among `features`, and
            `directions` has each one's own. `lead_sd` is the lead's standard deviation, `binary` whether it
            is 0/1, and `meaning` its direction in words. Survival adds `p_proportional`, a test of
            proportional hazards. Cohorts add the effect in each, as `estimate[name]` with its limits, and
            `p_heterogeneity`. Methods other than MNR give single features, with no probability and no such
            checks.
        """
        rate = self.rate if alpha is None and fdr is None else ErrorRate.of(alpha, fdr)
        if rate == self.rate:
            return self._signal_table.copy()
        return signal_table(self._found(rate).signals, self.study)

    @cached_property
    def _signal_table(self) -> pd.DataFrame:
        return signal_table(self._found().signals, self.study)

    def candidates(self) -> pd.DataFrame:
        """What a model with no background adds to the signals. No error rate is promised for these.

        The columns are those of `signals`, and `rival`: what else could explain each one. Methods other
        than MNR have none.
        """
        return candidate_table(self._candidates, self.study)

    @cached_property
    def _candidates(self) -> list[Signal]:
        finder = self.model.finder
        passing = self.requested[self.table["p_holm"] <= ALPHA]
        hits = self._singles(np.isin(self._columns, self.study.features.column_of[passing]))
        return finder.candidates(self._found().signals, hits) if finder else []

    def probabilities(self) -> pd.Series:
        """Each feature's posterior probability of having an effect. Copies share theirs."""
        if self._probabilities is None:
            raise InputError("This method has no posterior, and so no probabilities. Use hd.mnr.")
        features = self.study.features
        copies = np.bincount(features.column_of + 1, minlength=len(self._probabilities) + 1)[1:].clip(min=1)
        each = features.to_features(self._probabilities / copies)[self.requested]
        return pd.Series(each, self.table.index, name="probability")

    @cached_property
    def _probabilities(self) -> Floats | None:
        return self.model.finder.probabilities() if self.model.finder else None

    def listing_at(self, rate: ErrorRate, lists: int = 1, table: pd.DataFrame | None = None) -> Self:
        """A copy whose own list is at this rate, as one of several `lists`. `table` is adjusted already."""
        part, found = copy(self), self._found(rate.among(lists))
        signals = [signal._replace(p_adjusted=min(signal.p_adjusted * lists, 1)) for signal in found.signals]
        part.rate, part._signals = rate, {rate: found._replace(signals=signals)}
        part.table = self.table if table is None else table
        for answer in ("signal_notes", "_candidates", "_signal_table"):
            vars(part).pop(answer, None)
        return part

    def _found(self, rate: ErrorRate | None = None) -> Found:
        rate = rate or self.rate
        if rate not in self._signals:
            finder = self.model.finder
            self._signals[rate] = finder.signals(rate) if finder else self._single_signals(rate)
        return self._signals[rate]

    def _single_signals(self, rate: ErrorRate) -> Found:
        if rate.familywise:
            return Found(self._singles(self._adjusted <= rate.level))
        discovered = self.requested[self.table["q_value"] <= rate.level]
        return Found(self._singles(np.isin(self._columns, self.study.features.column_of[discovered])))

    @property
    def _adjusted(self) -> Floats:
        p_values = np.where(self._estimates.status == "ok", self._estimates.p_value, np.nan)
        return holm(p_values, self.tests) if self._p_holm is None else self._p_holm

    def _singles(self, passing: Bools) -> list[Signal]:
        """These rows of the estimates as sets of one, the strongest first."""
        each, adjusted = self._estimates, self._adjusted

        def signal(row: int) -> Signal:
            effect = each.estimate[row], each.ci_low[row], each.ci_high[row]
            return Signal(
                self._columns[[row]], adjusted[row], *effect, np.nan, np.ones(1), np.sign(effect[:1])
            )

        rows = np.flatnonzero(passing & (each.status == "ok"))
        return [signal(row) for row in rows[np.argsort(-np.abs(each.statistic[rows]), kind="stable")]]

    @cached_property
    def signal_notes(self) -> list[str]:
        """What a reader needs beside the signals."""
        finder = self.model.finder
        background = finder.background(self._candidates) if finder else None
        return [*background_sentences(background, self.study), *self._found().notes]

    @property
    def summary_is_ready(self) -> bool:
        return "signal_notes" in vars(self) or not self.model.finder

    def overall(self) -> Overall:
        """Whether any feature matters, given the covariates, and how much of the variance they explain."""
        if self._overall is None:
            raise InputError("This method has no overall test. Use hd.mnr.")
        return self._overall

    @cached_property
    def _overall(self) -> Overall | None:
        return self.model.overall()

    def marginal(self, mixed: bool = False) -> pd.DataFrame:
        """Each feature given the covariates alone, in the columns of `table`.

        A feature that only echoes another has an effect here, and none in the table. With `mixed`, each
        stands beside a background, as related samples need: the given kinship, or that of the other
        chromosomes.
        """
        check_switches(mixed=mixed)
        return (self._mixed if mixed else self._marginal)[1].copy()

    @cached_property
    def _mixed(self) -> tuple[Estimates, pd.DataFrame]:
        estimates = self.model.mixed_estimates()
        return estimates, marginal_table(self.problem, self.problem.targets, estimates)

    @property
    def shows_mixed(self) -> bool:
        """Whether the summary and the report show each feature alone by the mixed scan."""
        return self.study.genetic and not self.study.modifier and "background" in self.done.steps

    def alone(self) -> pd.DataFrame:
        """The marginal table that suits these data."""
        return self.marginal(self.shows_mixed)

    @cached_property
    def _marginal(self) -> tuple[Estimates, pd.DataFrame]:
        problem = self.problem
        with self.runner.session() as runner:
            estimates = marginal_estimates(problem, problem.targets, self._robust, self.level, runner)
        return estimates, marginal_table(problem, problem.targets, estimates)

    def groups(self, sets: Any = None) -> pd.DataFrame:
        """Test groups of features, such as pathways. The summary and the report then show the latest sets.

        Parameters
        ----------
        sets : mapping from names to features, or the path of a .gmt or .bed file, optional
            They may overlap, exceed the number of samples, name features that X lacks, and hold regions such
            as "chr1:100-200". By default,
            modules of correlated features are learned from X.

        Returns
        -------
        pandas.DataFrame
            One row per group. `p_marginal` asks whether it is related to the outcome, and `q_marginal` is
            Benjamini and Hochberg's adjustment. `p_value` asks whether it adds anything beyond the features
            outside it, and `p_holm` is Holm's. `size` counts its `features`, `absent` the names that X
            lacks, and `leads` are the members most related to the outcome.
        """
        if sets is None:
            return self._modules.copy()
        self.given_groups = self._test_groups(named_groups(sets, self.study.features))
        return self.given_groups.copy()

    @cached_property
    def _modules(self) -> pd.DataFrame:
        return self._test_groups(module_groups(self.model.modules(), self.study.features))

    def _test_groups(self, groups: Groups) -> pd.DataFrame:
        related = self.problem.kinship and self.shows_mixed
        features, marginal = self.study.features, (self._mixed if related else self._marginal)[0]
        p_marginal, strength, p_value = np.full((3, len(features.feature_of)), np.nan)
        p_marginal[self.problem.targets], p_value[self._columns] = marginal.p_value, self._estimates.p_value
        strength[self.problem.targets] = -marginal.log_p()
        tests = self.model.test_groups(*groups.columns(features), p_marginal, p_value)
        return group_table(groups, tests, strength, features)

    def shown_groups(self) -> tuple[pd.DataFrame, str] | None:
        """The latest sets, or else the modules if the outcome is related to features that no signal names.

        The text says which, in the plural.
        """
        if self.given_groups is not None:
            return self.given_groups, "sets"
        if self._overall and self._overall.significant and not self._found().signals and len(self._modules):
            return self._modules, "modules of correlated features"
        return None

    def joint(self, features: Any) -> Joint:
        """Fit a set of features together, to test them as one or to compare them."""
        design = self.problem.design
        positions = pd.unique(design.locate(features))
        if len(positions) == 0:
            raise InputError("joint needs at least one feature. Pass a list of names.")
        if len(aside := positions[design.column_of[positions] < 0]):
            raise InputError(
                f"{design.names[aside[0]]} cannot be tested ({design.set_aside[aside[0]]}). Leave it out."
            )
        return Joint(self.problem, self.model, positions, self.level)

    def explain(self, feature: Any) -> Explanation:
        """What a feature was adjusted for, its correlates, and its marginal and conditional effect."""
        return explain(self.problem, self.model, self.table, self.level, self._robust, feature)

    def summary(self, top: int = 10) -> Summary:
        """The overall answer, the signals, the groups and what was assumed. Prints as text or HTML.

        `top` limits the significant groups and rows of the table that are listed.
        """
        check_count("top", top := whole(top), 0)
        return summarise(self, top)

    def _outline(self) -> str:
        return f"{self.method}, {self.family} family: {self.study.size}, {len(self.table):,} features"

    def untested(self) -> dict[str, pd.Index]:
        """The features that have no p-value, by reason."""
        status = self.table["status"].mask(self.study.features.is_copy[self.requested], "copy of another")
        return {reason: status.index[status == reason] for reason in status.unique() if reason != "ok"}
