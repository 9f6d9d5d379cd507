"""gosz.tucker, judged by NumPy."""

import os
import pickle
import signal

import gosz
import numpy as np
import pytest
import scipy.sparse

SHAPE = (30, 20, 25)


@pytest.fixture
def tensor():
    rng = np.random.default_rng(1)
    factors = [rng.normal(0.5, 0.5, (size, 2)) for size in SHAPE]
    dense = np.einsum("pqr,ip,jq,kr->ijk", rng.standard_normal((2, 2, 2)), *factors)
    return dense, np.nonzero(rng.random(SHAPE) < 0.3)


def test_the_unlisted_cells_are_recovered(tensor):
    dense, coords = tensor
    seen = []
    model = gosz.tucker(coords, dense[coords], (3, 2, 4), hold_out=0.1, progress=seen.append)
    assert model.converged
    assert seen == model.iterations
    assert seen[-1].held_out_fit > 0.99
    for factor, size, rank in zip(model.factors, SHAPE, (3, 2, 4), strict=True):
        assert factor.shape == (size, rank)
        np.testing.assert_allclose(factor.T @ factor, np.eye(rank), atol=1e-12)
    restored = np.einsum("pqr,ip,jq,kr->ijk", model.core, *model.factors)
    assert np.linalg.norm(restored - dense) < 0.01 * np.linalg.norm(dense)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).at(coords), restored[coords], atol=1e-12)
    np.testing.assert_allclose(gosz.TuckerModel(model.core, model.factors).at([[3], [2], [1]]), restored[3, 2, 1])


def test_the_form_of_the_arrays_does_not_matter(tensor):
    dense, coords = tensor
    values = dense[coords].astype("f4")
    expected = gosz.tucker(coords, values, 2, iterations=2)
    assert expected.iterations[-1].held_out_fit is None
    table = np.column_stack([*coords, values])
    for given in [(table[:, :3].T, table[:, 3]), (np.array(coords, ">u2"), values.tolist())]:
        np.testing.assert_array_equal(gosz.tucker(*given, np.int8(2), iterations=2).core, expected.core)


def test_a_shape_leaves_room_for_empty_rows():
    matrix = scipy.sparse.coo_array(([1.0, 2.0, 3.0], ([0, 1, 1], [0, 0, 1])), shape=(4, 3))
    model = gosz.tucker((matrix.row, matrix.col), matrix.data, 1, shape=matrix.shape)
    assert [factor.shape for factor in model.factors] == [(4, 1), (3, 1)]
    assert model.at([[3], [2]]) == pytest.approx(0)
    with pytest.raises(gosz.UsageError, match="outside the shape"):
        model.at([[4], [0]])


@pytest.mark.parametrize(
    ("coords", "values", "options", "cause"),
    [
        ([[0, 1, 0], [0, 1, 0]], [1, 2, 3], {}, "entry 2: .* duplicate of entry 0"),
        ([[0, -1], [0, 1]], [1, 2], {}, "entry 1: the index -1"),
        ([[0, 0.5], [0, 1]], [1, 2], {}, "whole numbers"),
        ([[0, 1], [0]], [1, 2], {}, "one length"),
        ([[0, 1], [0, 1]], [1, np.nan], {}, "entry 1: the value NaN"),
        ([[0, 1], [0, 1]], np.ma.array([1, 2], mask=[0, 1]), {}, "masked"),
        ([[0, 0], [1, 1], [2, 2]], [1, 2, 3], {}, "a row for each mode"),
        ([[], []], [], {}, "no entries"),
        ([[0, 4_000_000_000], [0, 1]], [1, 2], {}, "memory limit"),
        ([[0, 1], [0, 1]], [1, 2], {"rank": 51}, "from 1 to 50"),
        ([[0, 1], [0, 1]], [1, 2], {"tolerance": np.nan}, "tolerance must be finite"),
        ([[0, 1], [0, 1]], [1, 2], {"device": "tpu"}, "unknown device"),
    ],
)
def test_bad_input_is_named(coords, values, options, cause):
    with pytest.raises(gosz.UsageError, match=cause):
        gosz.tucker(coords, values, **options)


def test_an_interrupt_stops_the_work(tensor):
    dense, coords = tensor
    with pytest.raises(KeyboardInterrupt):
        gosz.tucker(
            coords, dense[coords], iterations=10**9, tolerance=0, progress=lambda _: os.kill(os.getpid(), signal.SIGINT)
        )
