"""From the sets' probabilities to a list."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hdinfer.inference.mnr.signals.lists import cut_sizes, listed_sizes
from hdinfer.results.signals import ErrorRate
from hdinfer.tuning import Tuning

SHARES = st.lists(st.floats(0.001, 1), min_size=1, max_size=5).map(
    lambda each: np.cumsum(sorted(each)[::-1]) / sum(each)
)
SETS = st.lists(
    st.tuples(SHARES, st.sampled_from([0.55, 0.8, 0.851, 0.91, 0.96, 0.99, 1])).map(lambda s: s[0] * s[1]),
    max_size=5,
)


def reported(sets, rate):
    sizes = listed_sizes(sets, rate, Tuning())
    return {place: each[size - 1] for place, (each, size) in enumerate(zip(sets, sizes, strict=True)) if size}


@given(SETS)
def test_a_list_keeps_to_its_budget_and_no_signal_is_doubtful(sets):
    listed = reported(sets, ErrorRate())
    assert sum(1 - sets[place][-1] for place in listed) <= 0.15 + 1e-9
    assert sum(sets[place][-1] - held for place, held in listed.items()) <= 0.05 + 1e-9
    assert min(listed.values(), default=1) >= 0.8 - 1e-9
    assert {place for place, each in enumerate(sets) if each[-1] > 0.999} <= listed.keys()


@given(SETS)
def test_a_list_at_a_false_discovery_rate_holds_it_and_is_no_shorter(sets):
    listed = reported(sets, ErrorRate(0.2, familywise=False))
    assert sum(1 - held for held in listed.values()) <= 0.2 * len(listed) + 1e-9
    assert reported(sets, ErrorRate()).keys() <= listed.keys()


@given(SETS)
def test_no_other_cut_is_sharper_for_as_little(sets):
    def sharpness_and_cost(sizes):
        return sum(1 / size for size in sizes), sum(
            s[-1] - s[k - 1] for s, k in zip(sets, sizes, strict=True)
        )

    sharpness, cost = sharpness_and_cost(cut_sizes(sets, 0.05))
    others = map(sharpness_and_cost, product(*(range(1, len(each) + 1) for each in sets)))
    assert all(sharper <= sharpness + 1e-9 for sharper, dearer in others if dearer <= cost)
