import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qabot.retrieval.sketch import Sketch


@given(st.integers(1, 5), st.integers(0, 40), st.integers(1, 400), st.sampled_from([0, 10]))
def test_rough_cosines_are_close_even_for_vectors_that_all_point_one_way(questions, texts, size, common):
    vectors = (np.random.default_rng(0).normal(size=(questions + texts, size)) + common).astype(np.float32)
    asked, shelved = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), [questions])
    np.testing.assert_allclose(Sketch.of(shelved).cosines(asked), asked @ shelved.T, atol=0.02)
