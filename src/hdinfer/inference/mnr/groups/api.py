"""Each group's two p-values, from those of its leading components and of its members."""

import numpy as np

from ....core.arrays import Floats, Lists
from ....core.linalg import orthonormalise
from ....graphs.links import places
from ....results.groups import GroupTests
from ..search import Search
from .components import component_tests
from .modules import Modules, learn_modules


class Grouper:
    """Tests groups of one outcome's columns."""

    def __init__(self, search: Search) -> None:
        design = search.problem.design
        self.search = search
        self.covariates = orthonormalise(np.vstack([np.ones(design.n), search.problem.covariates.columns]))[0]
        with search.runner.session() as runner:
            self.modules: Modules = learn_modules(design.columns, self.covariates, runner)

    def test(self, groups: Lists, own: Lists, marginal: Floats, conditional: Floats) -> GroupTests:
        """`own` leaves out the columns with a copy outside the group. The p-values are each column's."""
        members = np.transpose([simes(marginal, groups), simes(conditional, own)])
        tuning = self.search.options.tuning  # a small group's components would escape its members' neighbours
        large = np.flatnonzero(own.sizes >= tuning.least_group)
        if len(large):
            with self.search.runner.session() as runner:
                tests = component_tests(self.search, own.take(large), self.modules, self.covariates, runner)
            for question, components in enumerate(tests):
                members[large, question] = np.min(
                    np.c_[components, members[large, question]] / tuning.group_shares, axis=1
                )
        return GroupTests(*np.minimum(members, 1).T)


def simes(p_values: Floats, groups: Lists) -> Floats:
    """That no member has an effect. A member without a p-value counts as 1, and an empty group gets NaN."""
    order = np.argsort(p_values := np.nan_to_num(p_values, nan=1.0))
    owner, combined = (
        groups.owners,
        np.full(len(groups.sizes), np.nan),
    )
    ranked = order[np.sort(owner * len(order) + np.argsort(order)[groups.items]) % len(order)]
    filled = groups.sizes > 0
    ratios = p_values[ranked] * groups.sizes[owner] / (places(groups) + 1)
    combined[filled] = np.minimum.reduceat(ratios, groups.starts[:-1][filled]) if filled.any() else []
    return combined
