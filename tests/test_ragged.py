import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qabot.ragged import by_length


@given(st.lists(st.integers(1, 300), max_size=100).map(np.array), st.integers(1, 2000))
def test_groups_hold_every_row_once_within_the_budget(lengths, budget):
    groups = list(by_length(lengths, budget))
    assert sorted(row for group in groups for row in group) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * lengths[group].max() <= budget for group in groups)
