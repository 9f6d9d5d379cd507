"""How gosz repack stores whole numbers, floats of 16 bits, complex numbers and levels, judged by h5py and netCDF4."""

import h5py
import netCDF4
import numpy as np
import pytest
from test_files import Command, gosz, program  # noqa: F401
from test_repack import FILTER, WAYS, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)


def has_filter(dataset: h5py.Dataset) -> bool:
    return FILTER in dataset._filters


def test_whole_numbers_take_the_filter_where_it_gains(gosz: Command) -> None:
    counts = np.round(300 * wave(4, 100, 120))
    noise = np.random.default_rng(1).integers(0, 256, counts.shape, "u1")
    arrays = {
        "counts": counts.astype("i2"),
        "swapped": counts.astype(">i4"),
        "relief": np.where(counts > 5000, np.float32("nan"), counts),
        "lat": counts.astype("i4"),
        "noise": noise,
    }
    with h5py.File("in.h5", "w") as f:
        for name, values in arrays.items():
            f[name] = values
    gosz("repack", "in.h5", "out.h5", "--rel", "1e-3", "--var", "*")
    gosz("repack", "in.h5", "portable.h5", "--rel", "1e-3", "--var", "*", "--portable")
    gosz("repack", "out.h5", "plain.h5", "--plain")
    with h5py.File("out.h5") as out, h5py.File("portable.h5") as portable, h5py.File("plain.h5") as plain:
        assert {name for name in out if has_filter(out[name])} == {"counts", "swapped", "relief"}
        assert out["counts"].id.get_storage_size() < 0.7 * portable["counts"].id.get_storage_size()
        for name, values in arrays.items():
            assert not has_filter(portable[name]) and not has_filter(plain[name])
            for f in out, portable, plain:
                assert f[name][...].tobytes() == values.tobytes() and not f[name].attrs
    with h5py.File("out.h5", "a") as out:
        out["relief"][0] = counts[0] / 7
    with h5py.File("out.h5") as out:
        assert np.array_equal(out["relief"][0], counts[0] / 7)
        assert b"install" in out["relief"].id.get_create_plist().get_filter(0)[3]


@WAYS
@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<c8", ">c8", "<c16"])
@pytest.mark.parametrize("mode", ["abs", "pwrel"])
def test_halves_and_complex_numbers_take_a_bound(gosz: Command, dtype: str, mode: str, way: list[str]) -> None:
    real = wave(3, 70, 90)
    values = (real + 1j * real[::-1, ::-1] if "c" in dtype else real).astype(dtype)
    fill = np.array(3.25 - 7.5j if "c" in dtype else 3.25, dtype)
    values[0, :9], values[1, 5, 5:7] = fill, [np.nan, np.inf]
    with h5py.File("in.h5", "w") as f:
        f.create_dataset("v", data=values, fillvalue=fill)
    gosz("repack", "in.h5", "out.h5", f"--{mode}", 0.05, "--var", "*", "--chunks", "2x64x64", *way)
    with h5py.File("out.h5") as f:
        restored = f["v"][...]
        assert restored.dtype == values.dtype and f["v"].id.get_storage_size() < 0.7 * values.nbytes
        assert ("install gosz" in f["v"].attrs["lossy_compression"].decode()) == has_filter(f["v"])
    is_kept = ~np.isfinite(values) | (values == fill)
    assert restored[is_kept].tobytes() == values[is_kept].tobytes()
    x, y = values[~is_kept].astype("c16"), restored[~is_kept].astype("c16")
    assert 0.02 < np.max(np.abs(y - x) / (np.abs(x) if mode == "pwrel" else 1)) <= 0.05

    gosz("repack", "in.h5", "other.h5", "--abs", 0.5, "--var", "v", "--portable")
    with h5py.File("out.h5") as out, h5py.File("other.h5", "a") as other:
        other["v"].attrs["lossy_compression"] = out["v"].attrs["lossy_compression"]
    assert "values are wrong" in gosz.refuses("verify", "in.h5", "other.h5")


def test_levels_get_chunks_of_their_own_where_that_costs_little(gosz: Command) -> None:
    random = np.random.default_rng(1)
    with netCDF4.Dataset("in.nc", "w") as d:
        for name, length in {"time": 2, "lev": 6, "y": 150, "x": 200}.items():
            d.createDimension(name, length)
        unrelated = random.standard_normal((2, 6, 150, 200))
        d.createVariable("unrelated", "f4", tuple(d.dimensions))[:] = unrelated
        d.createVariable("alike", "f4", tuple(d.dimensions))[:] = unrelated[:, :1] + np.arange(6)[:, None, None]
    gosz("repack", "in.nc", "out.nc", "--rel", "1e-3")
    with netCDF4.Dataset("out.nc") as d:
        assert d["unrelated"].chunking() == [1, 1, 150, 200]
        assert d["alike"].chunking() == [1, 6, 150, 200]


def test_values_that_were_rounded_before_stay_exact_where_that_is_smaller(gosz: Command) -> None:
    feet = (3.28 * np.round(20 * wave(200, 300))).astype("f4")
    with h5py.File("in.h5", "w") as f:
        f["relief"] = feet
    gosz("repack", "in.h5", "out.h5", "--var", "relief:abs=0.01")
    gosz("repack", "in.h5", "named.h5", "--var", "relief:abs=0.01", "--codec", "lpc")
    with h5py.File("out.h5") as out, h5py.File("named.h5") as named:
        assert np.array_equal(out["relief"], feet) and not np.array_equal(named["relief"], feet)
        assert out["relief"].id.get_storage_size() < 0.5 * named["relief"].id.get_storage_size()
