"""Archives in files, read lazily by `gosz.open` and by xarray."""

import os
import pickle
import subprocess
from pathlib import Path

import dask.array
import gosz
import numpy as np
import pytest
import xarray

ROOT = Path(__file__).parents[2]
MASK = np.random.default_rng(1).random((12, 50)) < 0.1

KEYS = [
    (),
    ...,
    -1,
    np.s_[3, 4, 5],
    np.s_[3, 4, 5, ...],
    np.s_[2:9, 10:45, 1:],
    np.s_[::-1, 40:3:-7, ::69],
    np.s_[None, ..., 7, None],
    np.s_[::4, ::4, ::4],
    np.s_[1::2, 8:30:8, 60:2:-4],
    np.s_[:: 2**70, ::3],
    np.s_[5:2],
    np.s_[-99:99, :, 70:],
    np.s_[[7, 1, 1, -2]],
    np.s_[[], 2],
    np.s_[[1, 5], :, [69, 0]],
    np.s_[3, :, [[4], [2]]],
    np.s_[np.uint8(3), np.array(4)],
    np.s_[:, np.array([3, -1], "i1")],
    np.s_[MASK, 2:4],
    np.s_[:, MASK[0]],
    np.s_[True, 1],
]


@pytest.fixture
def save(tmp_path):
    def save(values, **keywords):
        data = gosz.compress(values, abs=0.01, **keywords)
        (tmp_path / "a.gosz").write_bytes(data)
        return tmp_path / "a.gosz", gosz.decompress(data)

    return save


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("chunk_size", [4096, 50_000, None])
def test_any_index_gives_what_numpy_gives(order, chunk_size, field, save):
    path, whole = save(np.array(field, order=order), chunk_size=chunk_size)
    with gosz.open(path) as array:
        assert (array.shape, array.dtype, len(array), array.nbytes) == (field.shape, field.dtype, 12, field.nbytes)
        for key in KEYS:
            got = array[key]
            assert type(got) is type(whole[key]) and np.array_equal(got, whole[key]), key
            if isinstance(got, np.ndarray):
                got[...] = 0  # It must not be the chunk that the array keeps.
        for key in (12, -13, (0, 0, 0, 0), (..., ...), 1.5, "a", [0, 12], MASK.T, 2**70):
            with pytest.raises(IndexError):
                array[key]
        for same in (array, list(array), pickle.loads(pickle.dumps(array)), dask.array.from_array(array)):
            assert np.array_equal(np.asarray(same), whole)
    with pytest.raises(gosz.UsageError, match="closed"):
        array[0]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_arrays_with_next_to_nothing(shape, save):
    path, whole = save(np.ones(shape))
    assert np.array_equal(gosz.open(path)[...], whole) and np.array_equal(xarray.load_dataarray(path), whole)


def test_only_the_chunks_that_an_index_meets_are_read(field, save):
    path, whole = save(field, chunk_size=14_000)
    data = bytearray(path.read_bytes())
    data[len(data) * 13 // 24] ^= 1  # in the seventh of twelve chunks
    path.write_bytes(data)
    for array in (gosz.open(path), xarray.open_dataarray(path), xarray.open_dataarray(path, chunks={})):
        for key in (np.s_[:6], np.s_[1::2, 3], [11, 0]):
            assert np.array_equal(array[key], whole[key])
        with pytest.raises(gosz.CorruptError, match="chunk 7"):
            np.asarray(array[6, 0, 0])


def test_bad_files(field, save, tmp_path):
    path, _ = save(field, chunk_size=4096)
    descriptors = len(os.listdir("/proc/self/fd"))
    with pytest.raises(FileNotFoundError):
        gosz.open(tmp_path / "none.gosz")
    with pytest.raises(IsADirectoryError):
        gosz.open(tmp_path)
    with gosz.open(path) as array:
        os.truncate(path, 3000)
        with pytest.raises(gosz.CorruptError):
            array[-1]
    with pytest.raises(gosz.CorruptError, match="a.gosz"):
        gosz.open(path)
    del array
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_xarray_gets_the_variable_that_the_command_took(field, within, tmp_path):
    field[:, :9] = np.nan
    source = xarray.Dataset(
        {"temp": (("time", "y", "x"), field, {"units": "°C", "levels": np.int16([1, 2])})},
        {
            "time": xarray.date_range("2001-01-01", periods=12),
            "lat": (("y", "x"), field[0] + 1),
            "name": ("y", [f"row {y}" for y in range(50)]),
            "depth": 2.5,
        },
        {"title": "a sea"},
    )
    source.to_netcdf(tmp_path / "sea.nc", encoding={"temp": {"_FillValue": -999.0}})
    words = ("compress", tmp_path / "sea.nc", "--var", "temp", "--abs", "0.01", "-o", tmp_path / "sea.gosz")
    subprocess.run(["go", "run", "./cmd/gosz", *words], cwd=ROOT, check=True)

    with xarray.open_dataset(tmp_path / "sea.gosz") as back:
        assert back.drop_vars("temp").identical(source.drop_vars("temp"))
        assert back.temp.units == "°C" and back.temp.levels.dtype == "i2" and "0.01" in back.temp.lossy_compression
        points = {"time": [5, 2, 2], "y": 20, "x": [9, 3]}
        within(back.temp.isel(points), source.temp.isel(points), 0.01)
        copy = pickle.loads(pickle.dumps(back))
    within(back.temp, field, 0.01)
    within(copy.temp, field, 0.01)
    assert xarray.open_dataset(tmp_path / "sea.gosz", decode_cf=False).temp[0, 0, 0] == -999
