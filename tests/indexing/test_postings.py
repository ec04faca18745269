from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qabot.indexing import bm25
from qabot.indexing.bm25 import Postings
from qabot.text.words import digest

TEXTS = st.lists(st.lists(st.sampled_from("abcde"), max_size=6), max_size=9)


def check(postings, texts):
    assert postings.lengths.tolist() == [*map(len, texts)]
    for term in "abcde":
        found = zip(*(each.tolist() for each in postings.find(digest(term))), strict=True)
        assert [*found] == [(number, text.count(term)) for number, text in enumerate(texts) if term in text]
    assert len(postings.terms) == len({term for text in texts for term in text})


@given(TEXTS, st.integers(1, 4))
def test_counting_in_blocks_gives_every_count(texts, block):
    with patch.object(bm25, "BLOCK", block):
        check(Postings.build(map(" ".join, texts), str.split), texts)


@given(st.lists(TEXTS, min_size=1, max_size=3), st.integers(1, 3))
def test_joining_keeps_just_the_rows_asked_for(parts, step):
    built = [Postings.build(map(" ".join, texts), str.split) for texts in parts]
    joined = Postings.join(built, [np.arange(0, len(texts), step) for texts in parts])
    check(joined, [text for texts in parts for text in texts[::step]])
