"""Bounds that differ from value to value, through each store."""

import dask.array
import gosz
import gosz.dask
import gosz.hdf5
import gosz.numcodecs
import gosz.xarray
import gosz.zarr
import h5py
import numpy as np
import pytest
import xarray
import zarr

BOUNDS = [{"pwrel": 0.01}, {"pwrel": 0.0123456789, "abs": 1e-4}]


@pytest.fixture
def rain():
    random = np.random.default_rng(5)
    values = np.exp(random.normal(-7, 4, (6, 40, 50))).astype("f4")
    return np.where(random.random(values.shape) < 0.3, 0, values)


def check(decoded, original, bound):
    errors = np.abs(np.asarray(decoded, "f8") - original)
    allowed = np.maximum(bound["pwrel"] * np.abs(original.astype("f8")), bound.get("abs", 0))
    assert (errors <= allowed).all()
    assert (errors[original == 0] == 0).all()
    assert (errors > allowed / 2).any(), "the bound must be used"
    if "abs" in bound:
        assert (errors > bound["pwrel"] * original).any(), "the floor must be used"


@pytest.mark.parametrize("bound", BOUNDS)
def test_an_archive_records_its_bound(rain, bound):
    data = gosz.compress(rain, "lpi", **bound)
    check(gosz.decompress(data), rain, bound)
    assert (gosz.inspect(data).bound, gosz.inspect(data).abs_bound) == (bound, None)


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_rows_end_within_the_bound(rain, bound, zarr_format, tmp_path):
    keywords = {"serializer": gosz.zarr.Codec(**bound), "compressors": None}
    if zarr_format == 2:
        keywords = {"compressors": gosz.numcodecs.Codec(**bound)}
    zarr.create_array(tmp_path, shape=(40, 50), chunks=(32, 32), dtype="f4", zarr_format=zarr_format, **keywords)
    array = zarr.open_array(tmp_path, mode="r+")
    for y in np.random.default_rng(2).permutation(40):
        array[y] = rain[0, y]
    check(array[:], rain[0], bound)


@pytest.mark.parametrize("bound", BOUNDS)
def test_hdf5_rows_end_within_the_bound_and_a_copy_is_exact(rain, bound, tmp_path):
    with h5py.File(tmp_path / "rain.h5", "w", rdcc_nbytes=0) as file:
        dataset = file.create_dataset("rain", (40, 50), "f4", chunks=(32, 32), **gosz.hdf5.options(**bound))
        for y in np.random.default_rng(2).permutation(40):
            dataset[y] = rain[0, y]
        check(dataset[:], rain[0], bound)
        file.create_dataset_like("copy", dataset)[:] = rain[1]
        assert np.array_equal(file["copy"][:], rain[1])


@pytest.mark.parametrize("bound", BOUNDS)
def test_xarray_and_dask(rain, bound, tmp_path):
    axes = {name: np.arange(float(n)) for name, n in zip(("time", "y", "x"), rain.shape, strict=True)}
    dataset = xarray.Dataset({"rain": (tuple(axes), rain)}, axes)
    assert gosz.dask.to_zarr(dataset, tmp_path / "dask", **bound) == {"rain": np.inf}
    gosz.dask.to_zarr(dask.array.from_array(rain, (2, 40, 30)), tmp_path / "array", **bound)
    check(zarr.open_array(tmp_path / "array")[:], rain, bound)
    for zarr_format in (2, 3):
        encoding = gosz.xarray.encoding(dataset, zarr_format=zarr_format, **bound)
        dataset.to_zarr(tmp_path / str(zarr_format), encoding=encoding, zarr_format=zarr_format, consolidated=False)
    encoding = gosz.xarray.encoding(dataset, engine="h5netcdf", **bound)
    dataset.to_netcdf(tmp_path / "rain.nc", engine="h5netcdf", encoding=encoding)
    stores = [xarray.open_zarr(tmp_path / name, consolidated=False) for name in ("dask", "2", "3")]
    for stored in [*stores, xarray.load_dataset(tmp_path / "rain.nc")]:
        check(stored.rain, rain, bound)
        assert f"pwrel {bound['pwrel']}" in stored.rain.attrs["lossy_compression"]


def test_a_bound_by_level(rain):
    values = rain * 10.0 ** -np.arange(6, dtype="f4")[:, None, None]
    for array, axes in [(values, (1, 2)), (np.asfortranarray(values.T), (0, 1))]:
        data = gosz.compress(array, levelrel=1e-3)
        shares = np.abs(gosz.decompress(data).astype("f8") - array).max(axes) / np.ptp(array.astype("f8"), axes)
        assert ((shares > 5e-4) & (shares <= 1e-3)).all()
    assert gosz.inspect(data).bound == {"levelrel": 1e-3, "level_rank": 2}
    with pytest.raises(gosz.UsageError, match="only 50 values"):
        gosz.compress(values, levelrel=1e-3, level_rank=1)
    with pytest.raises(gosz.UsageError, match="only pwrel and abs go together"):
        gosz.compress(values, pwrel=1e-3, rel=1e-3)
