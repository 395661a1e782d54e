"""What MNR does differently for interactions: their neighbours, and their overall test."""

from dataclasses import fields, replace

import numpy as np

from ...core.arrays import Ints, Lists
from ...core.linalg import orthonormalise
from ...graphs.neighbourhoods import Neighbourhoods
from ...problem import Design
from ...problem.interaction import Interactions
from .search import Search


def base_targets(design: Interactions, targets: Ints) -> Ints:
    return design.main_of[targets] - design.products


def with_main_effects(design: Interactions, targets: Ints, found: Neighbourhoods) -> Neighbourhoods:
    """A product gets its main effect, and then the product and main effect of each neighbour."""
    sizes, items = found.neighbours.sizes, found.neighbours.items
    pairs = np.c_[design.product_of[items], design.products + items].ravel()
    every = np.insert(pairs, 2 * found.neighbours.starts[:-1], design.main_of[targets])
    owners = np.repeat(np.arange(len(targets)), 2 * sizes + 1)[every >= 0]
    lists = Lists.sized(np.bincount(owners, minlength=len(targets)), every[every >= 0])
    return Neighbourhoods(
        targets, lists, found.samples_per_neighbour and max(found.samples_per_neighbour // 2, 3)
    )


def of_products(search: Search, design: Interactions) -> Search:
    """With the products as the only features, and the selected main effects among the covariates."""
    problem, selected, count = search.problem, search.average.working.selected, design.products
    plain = Design(**{part.name: getattr(design, part.name) for part in fields(Design)})
    plain = replace(plain, columns=design.columns[:count], feature_of=design.feature_of[:count])
    mains = np.union1d(selected[selected >= count], design.main_of[selected[selected < count]])
    terms = np.vstack([problem.covariates.columns, design.columns[mains]])
    covariates = replace(problem.covariates, columns=terms[orthonormalise(terms)[1]])
    products = replace(problem, design=plain, covariates=covariates)
    return Search(
        products,
        replace(search.options, remainder=bool(problem.kinship)),
        search.runner,
        {},
        selected[selected < count],
    )
