import numpy as np
import onnx
from hypothesis import given
from hypothesis import strategies as st

from qabot.indexing import quantized
from qabot.indexing.quantized import QuantizedTokens, QuantizedVectors, quantize_tokens
from qabot.inference.vectors import Tokens


def unit_vectors(count, size, common=0):
    vectors = (np.random.default_rng(0).normal(size=(count, size)) + common).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@given(st.integers(1, 5), st.integers(0, 40), st.integers(1, 400), st.sampled_from([0, 10]))
def test_cosines_are_close_even_for_vectors_that_all_point_one_way(questions, texts, size, common):
    asked, stored = np.split(unit_vectors(questions + texts, size, common), [questions])
    np.testing.assert_allclose(QuantizedVectors.of(stored).cosines(asked), asked @ stored.T, atol=0.015)
    np.testing.assert_allclose(QuantizedVectors.of(stored).restore(np.arange(texts)), stored, atol=0.004)


@given(st.integers(1, 400))
def test_a_token_matches_itself_fully_and_others_about_as_before(size):
    vectors = unit_vectors(20, size)
    stored = QuantizedTokens(*quantize_tokens(vectors, np.zeros(20)), np.arange(21))
    (scores,) = stored.matches(Tokens(vectors[:1], np.zeros(1), np.arange(2)), np.arange(20))
    np.testing.assert_allclose(scores[0], 1, atol=1e-3)
    np.testing.assert_allclose(scores, vectors @ vectors[0], atol=0.6 / size**0.5)


def test_the_serialized_graph_is_the_one_that_its_comment_spells():
    text = "g (uint8[m,k] a, int8[k,n] b) => (int32[m,n] c) { c = MatMulInteger(a, b) }"
    assert onnx.load_from_string(quantized._PRODUCT).graph == onnx.parser.parse_graph(text)
