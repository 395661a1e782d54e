"""MNR for groups: test a group's leading components, given sums of the features outside it.

The sums are modules, other groups and single features. Those selected for the outcome stand in every fit.
So do the sum that is most like the component, and the one that could best stand in for the group. Each loses
the group's own members first, or an overlap could pass an outside effect on to the group.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from ....core.arrays import Floats, Lists
from ....core.blocks import Runner, spans
from ....core.linalg import without
from ....core.subset import SubsetModel
from ....results.estimates import Estimates
from ....selection.scorer import best_first
from ....selection.search import search as select
from ..average import Average
from ..fitter import Fitter
from ..search import Search
from .modules import Modules
from .scores import burden_weights, leading_components, outside_parts


def component_tests(
    search: Search, groups: Lists, modules: Modules, covariates: Floats, runner: Runner
) -> tuple[Floats, Floats]:
    """The p-values (groups, 2) of the first two components: alone, and given the features outside."""
    problem, count = search.problem, len(groups.sizes)
    columns, n = problem.design.columns, problem.design.n
    blocks = [groups.take(np.arange(part.start, part.stop)) for part in spans(count, max(2**13 // n, 2))]
    start = without(np.random.default_rng(search.options.seed).standard_normal((2, n)), covariates)
    found = runner.map(_components, blocks, columns, covariates, start, burden_weights(columns), label="")
    scores, weights = zip(*found, strict=True)
    firsts = csr_array((np.concatenate(weights), groups.items, groups.starts), (count, len(columns)))

    sums, held, average = _sums(search, modules.weights(), firsts, np.concatenate(scores)[:, 0])
    errors = {"robust": search.options.robust, "clusters": problem.clusters}
    beside = average.working.subset_model(problem.nuisance, columns[:0], **errors)
    by_column = sums.tocsc()
    tester = _Tester(
        columns,
        covariates,
        sums @ columns,
        Lists(by_column.indptr.astype(np.int64), by_column.indices.astype(np.int64)),
        by_column.data,
        held,
        SubsetModel(problem.outcome, columns[:0], problem.nuisance, **errors),  # type: ignore[arg-type]
        Fitter(average.working, beside, average.pool(), 0.95, of_features=False),
        search.options.tuning.group_bar,
    )
    p_values = np.hstack(list(runner.map(tester.test, list(zip(blocks, scores, strict=True)), label="")))
    alone, given = np.nan_to_num(p_values, nan=1.0).reshape(2, count, 2)
    return alone, given


def _components(
    groups: Lists, columns: Floats, covariates: Floats, start: Floats, burdens: Floats
) -> tuple[Floats, Floats]:
    scores, weights = np.empty((len(groups.sizes), 2, columns.shape[1])), np.empty(len(groups.items))
    leading_components(columns, groups, covariates, start, scores, weights)
    # Rare variants hardly correlate, so their components are noise. Their sum leads, as in a burden test.
    rare = np.bincount(groups.owners, burdens[groups.items] != 0, len(scores))
    for g in np.flatnonzero(2 * rare >= groups.sizes):
        members = groups.row(int(g))
        if (spread := (burden := without(burdens[members] @ columns[members], covariates)).std()) > 1e-9:
            scores[g] = burden / spread, scores[g, 0].copy()
            weights[groups.starts[g] : groups.starts[g + 1]] = burdens[members] / spread
    return scores, weights


def _sums(
    search: Search, modules: csr_array, groups: csr_array, scores: Floats
) -> tuple[csr_array, int, Average]:
    """The sums' weights, how many of them come first as selected, and the noise that those leave."""
    columns, selected = search.problem.design.columns, search.average.working.selected
    singles = eye_array(len(columns), format="csr")
    known = vstack([singles[selected], modules], format="csr")
    rows = known @ columns
    rows = np.vstack([rows / (rows.std(axis=1, keepdims=True) + 1e-9), scores])
    scorer = search.start.scorer(rows, search.problem.nuisance)
    chosen = select(scorer).columns
    # A selected group may only stand in for the true one, which would then be among the best on its own.
    strongest = best_first(scorer.outsiders(scorer.fit(())).gains[known.shape[0] :])[
        : search.options.tuning.group_rivals
    ]
    others = np.setdiff1d(np.r_[np.arange(known.shape[0]), known.shape[0] + strongest], chosen)
    every = vstack([known, groups], format="csr")
    # A group's component can be a pattern of X, so one unlikely model with that pattern would drown its test.
    return every[np.r_[chosen, others]], len(chosen), search.beside(rows[chosen]).with_likely_patterns()


@dataclass(frozen=True, eq=False)
class _Tester:
    columns: Floats
    covariates: Floats
    sums: Floats
    sums_of: Lists
    weights: Floats
    held: int
    alone: SubsetModel
    given: Fitter
    bar: float

    def test(self, block: tuple[Lists, Floats]) -> Floats:
        """The p-values of each component in turn: a row alone, and a row given the outside."""
        groups, scores = block
        count, _, n = scores.shape
        parts = np.empty((count, len(self.sums), n))
        outside_parts(self.columns, groups, self.sums, self.sums_of, self.weights, self.covariates, parts)
        outcome = self.alone.residual / (self.alone.residual.std() + 1e-300)
        probes = np.concatenate([scores, np.tile(outcome, (count, 1, 1))], axis=1)
        likeness = ((probes @ parts.mT) ** 2 / n).astype(np.float32)  # rounding must not break a tie
        closest = np.take_along_axis(parts, likeness.argmax(axis=2)[..., None], axis=1)
        closest[likeness.max(axis=2) < self.bar] = 0
        # Each group's rows: its two components, their two neighbours, its substitute, and the selected sums.
        rows = np.concatenate([scores, closest, parts[:, : self.held]], axis=1)
        places = np.arange(count * rows.shape[1]).reshape(count, -1)
        targets, rows = places[:, :2].ravel(), rows.reshape(-1, n)
        adjusters = np.c_[places[:, 4:].repeat(2, axis=0), places[:, 2:4].ravel()]
        alone = Estimates.of(self.alone.on(rows).fit_each(targets, Lists.unpadded(adjusters[:, :0])), 0.95)
        return np.array(
            [alone.p_value, self.given.each(rows, targets, Lists.unpadded(adjusters), targets[:0]).p_value]
        )
