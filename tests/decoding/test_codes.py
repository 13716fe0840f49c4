import itertools

import numpy as np
import pytest
from support import code_of, dense, encode, irregular, tanner

from benchmarks.codes import staircase
from gbench.decoding.code import Code
from gbench.errors import InputError
from gbench.plugins.components import forget_inputs


def slow_rank(h):
    basis = []
    for row in h:
        value = int("".join(map(str, row)), 2)
        for vector in basis:
            value = min(value, value ^ vector)
        basis += [value] * (value > 0)
    return len(basis)


def all_codewords(code):
    return encode(code, np.array(list(itertools.product((0, 1), repeat=code.k)), np.uint8))


def four_cycles(code):
    h = dense(code).astype(float)
    return int((np.triu(h @ h.T, 1) > 1).sum())


def test_tanner_code():
    code = tanner()
    assert (code.n, code.n_checks, code.k, code.edges, four_cycles(code)) == (155, 93, 64, 465, 0)


def test_redundant_checks_stay_in_the_graph():
    code = Code.from_matrix([[1, 1, 0], [0, 1, 1], [1, 0, 1]])
    assert (code.k, code.rate, code.n_checks, code.edges) == (1, 1 / 3, 3, 6)


@pytest.mark.parametrize("seed", range(20))
def test_rank_and_encoder_on_random_matrices(seed):
    rng = np.random.default_rng(seed)
    h = (rng.random((rng.integers(2, 90), rng.integers(5, 200))) < rng.uniform(0.05, 0.5)).astype(
        int
    )
    h[0, 0] = 1
    code = Code.from_matrix(h)
    assert code.k == code.n - slow_rank(h)
    generator = encode(code, np.eye(code.k, dtype=np.uint8))
    assert not (generator @ h.T % 2).any()
    assert slow_rank(generator) == code.k


@pytest.mark.parametrize(
    ("kind", "n", "k", "distance"),
    [("hamming", 7, 4, 3), ("hamming", 15, 11, 3), ("bch", 15, 7, 5), ("bch", 15, 5, 7),
     ("bch", 31, 11, 11), ("bch", 63, 10, 27)],
)  # fmt: skip
def test_minimum_distances_are_the_published_ones(kind, n, k, distance):
    code = code_of(kind, n, k)
    assert code.k == k
    assert all_codewords(code).sum(axis=1)[1:].min() == distance


@pytest.mark.parametrize(
    ("n", "d_v", "d_c"),
    [(96, 3, 6), (26, 3, 6), (312, 6, 12), (100, 2, 5), (155, 3, 5), (1000, 4, 40)],
)
def test_regular_codes_have_exact_degrees_and_no_four_cycles(n, d_v, d_c):
    code = code_of("regular", n, None, d_v, d_c)
    assert set(dense(code).sum(axis=0)) == {d_v}
    assert set(dense(code).sum(axis=1)) == {d_c}
    assert four_cycles(code) == 0 or d_c * (d_v - 1) > code.n_checks - 1


@pytest.mark.parametrize(("n", "d_v", "d_c"), [(8, 3, 6), (6, 3, 6), (4, 1, 2), (12, 5, 6)])
def test_regular_codes_too_small_to_avoid_cycles_still_have_exact_degrees(n, d_v, d_c):
    h = dense(code_of("regular", n, None, d_v, d_c))
    assert (set(h.sum(axis=0)), set(h.sum(axis=1))) == ({d_v}, {d_c})


def test_regular_codes_follow_their_seed():
    digests = []
    for seed in (0, 1, 0):
        forget_inputs()
        digests.append(code_of("regular", 96, None, 3, seed=seed).digest)
    assert digests[0] == digests[2] != digests[1]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (("regular", 97, None, 3, 6), "code.n=98"),
        (("regular", 96, None, 6, 3), "d_v < d_c"),
        (("regular", 96, 50, 3), "whole number"),
        (("regular", 140_000, None, 3), "131,072"),
        (("bch", 63, 44), "45"),
        (("hamming", 8), r"2\^r - 1"),
    ],
)
def test_impossible_codes_name_a_fix(config, message):
    with pytest.raises(InputError, match=message):
        code_of(*config)


def test_a_saved_code_is_the_same(tmp_path):
    irregular().save(tmp_path / "code.npz")
    assert Code.load(tmp_path / "code.npz").digest == irregular().digest


def test_a_staircase_code_of_dvb_s2s_length_encodes_with_no_dense_part():
    h = staircase(64_800)
    code = Code.from_matrix(h)
    assert code.k == 32_400 and not len(code.encoder.gap_bits)
    words = encode(code, np.random.default_rng(0).integers(2, size=(2, code.k)))
    assert words.any() and not (h @ words.T % 2).any()
