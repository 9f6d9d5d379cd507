"""Means, zeros and signs, through each interface."""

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
from test_files import program  # noqa: F401

BOUND = 0.5
KEEPS = [{"keep_mean": True}, {"keep_mean": True, "keep_signs": True}]


@pytest.fixture
def rain():
    z, y, x = np.ogrid[:6, :40, :50]
    waves = np.sin(x / 5 + z) + np.cos(y / 7 - z) + np.random.default_rng(5).normal(0, 0.1, (6, 40, 50))
    return np.where(waves < -0.7, 0, np.exp(3 * waves) / 20).astype("f4")


def as_dataset(values):
    axes = {name: np.arange(float(n)) for name, n in zip(("time", "y", "x"), values.shape, strict=True)}
    return xarray.Dataset({"rain": (tuple(axes), values)}, axes)


def drift(decoded, original):
    return abs((np.asarray(decoded, "f8") - original).sum()) / np.abs(original).sum(dtype="f8")


def check(decoded, original, keep_signs=False, **_):
    decoded = np.asarray(decoded, "f8")
    assert BOUND / 2 < np.abs(decoded - original).max() <= BOUND
    assert drift(decoded, original) <= 2e-4
    assert (decoded[original == 0] == 0).all()
    assert not keep_signs or (np.sign(decoded) == np.sign(original)).all()


@pytest.mark.parametrize("codec", ["lpc", "lpi"])
def test_a_named_codec_drifts_unless_it_is_asked_not_to(rain, codec):
    assert drift(gosz.decompress(gosz.compress(rain, codec, abs=BOUND)), rain) > 1e-3
    for keeps in KEEPS:
        check(gosz.decompress(gosz.compress(rain, codec, abs=BOUND, **keeps)), rain, **keeps)


def test_auto_keeps_the_mean(rain):
    check(gosz.decompress(gosz.compress(rain, "auto", abs=BOUND)), rain)


def test_each_part_of_complex_values_keeps_its_mean(rain):
    decoded = gosz.decompress(gosz.compress(rain - 1j * rain[::-1], "lpc", abs=BOUND * 2**0.5 * 0.99, keep_mean=True))
    check(decoded.real, rain)
    check(decoded.imag, -rain[::-1])


def test_regions_and_previews_have_the_values_of_the_whole(rain, tmp_path):
    values = np.tile(rain, (3, 4, 4)) * np.random.default_rng(1).uniform(0.5, 1, (18, 160, 200)).astype("f4")
    data = gosz.compress(values, "lpi", abs=0.01, keep_signs=True)
    (tmp_path / "rain.gosz").write_bytes(data)
    whole, array = gosz.decompress(data), gosz.open(tmp_path / "rain.gosz")
    assert (np.sign(whole) == np.sign(values)).all()
    for index in (np.s_[::4, ::4, ::4], np.s_[::2, ::2, ::2], np.s_[3:5, 10:90, 7]):
        assert np.array_equal(array[index], whole[index])


@pytest.mark.parametrize("keeps", KEEPS)
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_rows(rain, keeps, zarr_format, tmp_path):
    keywords = {"serializer": gosz.zarr.Codec(abs=BOUND, **keeps), "compressors": None}
    if zarr_format == 2:
        keywords = {"compressors": gosz.numcodecs.Codec(abs=BOUND, **keeps)}
    zarr.create_array(tmp_path, shape=rain.shape, chunks=(4, 32, 50), dtype="f4", zarr_format=zarr_format, **keywords)
    array = zarr.open_array(tmp_path, mode="r+")
    for y in np.random.default_rng(2).permutation(40):
        array[:, y] = rain[:, y]
    check(first := array[:], rain, **keeps)
    array[:] = first
    assert np.array_equal(array[:], first)


@pytest.mark.parametrize("keeps", KEEPS)
def test_hdf5_rows(rain, keeps, tmp_path):
    with h5py.File(tmp_path / "rain.h5", "w", rdcc_nbytes=0) as file:
        options = gosz.hdf5.options(abs=BOUND, **keeps)
        dataset = file.create_dataset("rain", rain.shape, "f4", chunks=(6, 32, 50), **options)
        for y in np.random.default_rng(2).permutation(40):
            dataset[:, y] = rain[:, y]
        check(dataset[:], rain, **keeps)
        assert gosz.numcodecs.Codec.from_hdf5(dataset).get_config().items() >= keeps.items()


@pytest.mark.parametrize("keeps", KEEPS)
def test_a_copy_that_is_told_no_bound_stays_small(rain, keeps, tmp_path):
    with h5py.File(tmp_path / "rain.h5", "w", rdcc_nbytes=0) as file:
        dataset = file.create_dataset("rain", data=rain, chunks=rain.shape, **gosz.hdf5.options(abs=0.123, **keeps))
        file.create_dataset_like("copy", dataset)[:] = dataset[:]
        assert np.array_equal(file["copy"][:], dataset[:])
        assert file["copy"].id.get_storage_size() < 1.1 * dataset.id.get_storage_size()


@pytest.mark.parametrize("keeps", [{}, {"keep_signs": True}])
def test_xarray_and_dask(rain, keeps, tmp_path):
    dataset = as_dataset(rain)
    gosz.dask.to_zarr(dataset, tmp_path / "dask", "cuszi", abs=BOUND, **keeps)
    gosz.dask.to_zarr(dask.array.from_array(rain, (2, 40, 30)), tmp_path / "array", abs=BOUND, **keeps)
    check(zarr.open_array(tmp_path / "array")[:], rain, **keeps)
    for zarr_format in (2, 3):
        encoding = gosz.xarray.encoding(dataset, zarr_format=zarr_format, abs=BOUND, **keeps)
        dataset.to_zarr(tmp_path / str(zarr_format), encoding=encoding, zarr_format=zarr_format, consolidated=False)
    encoding = gosz.xarray.encoding(dataset, engine="h5netcdf", abs=BOUND, **keeps)
    dataset.to_netcdf(tmp_path / "rain.nc", engine="h5netcdf", encoding=encoding)
    stores = [xarray.open_zarr(tmp_path / name, consolidated=False) for name in ("dask", "2", "3")]
    for stored in [*stores, xarray.load_dataset(tmp_path / "rain.nc")]:
        check(stored.rain, rain, **keeps)


def test_a_chunk_keeps_a_lone_zero_if_others_have_many(rain, tmp_path):
    rain[:3] -= 1.2345
    rain[1, 7, 7] = 0
    gosz.dask.to_zarr(dask.array.from_array(rain, (3, 40, 50)), tmp_path, "lpi", abs=BOUND)
    check(zarr.open_array(tmp_path)[:], rain)


def test_dask_may_let_the_mean_drift(rain, tmp_path):
    gosz.dask.to_zarr(dask.array.from_array(rain), tmp_path, abs=BOUND, keep_mean=False)
    assert drift(zarr.open_array(tmp_path)[:], rain) > 1e-3


@pytest.mark.parametrize("flags", [[], ["--portable"], ["--keep-signs"], ["--portable", "--keep-signs"]])
def test_repack(rain, flags, program, run, tmp_path):  # noqa: F811
    as_dataset(rain).to_netcdf(tmp_path / "rain.nc")
    run(program, "repack", "rain.nc", "small.nc", "--abs", BOUND, *flags)
    check(xarray.load_dataset(tmp_path / "small.nc").rain, rain, "--keep-signs" in flags)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_xarray_and_dask_by_level(rain, dtype, tmp_path):
    values = ((rain + 50) * 4.0 ** np.arange(4, 10)[:, None, None]).astype(dtype)
    dataset, bound = as_dataset(values), {"levelrel": {"rain": 1e-3}}
    dataset.to_zarr(tmp_path / "xarray", encoding=gosz.xarray.encoding(dataset, **bound), consolidated=False)
    assert gosz.dask.to_zarr(dataset.chunk(time=4, x=30), tmp_path / "dask", **bound) == {"rain": np.inf}
    gosz.dask.to_zarr(dask.array.from_array(np.asfortranarray(values)), tmp_path / "array/rain", levelrel=1e-3)
    for name in ("xarray", "dask", "array"):
        stored = zarr.open_array(tmp_path / name / "rain", mode="r+")
        first = stored[:]
        shares = np.abs(first.astype("f8") - values).max((1, 2)) / np.ptp(values.astype("f8"), (1, 2))
        assert ((shares > 4e-4) & (shares <= 1e-3)).all()
        stored[0, 0] = first[0, 0] = values[0, 0]
        assert np.array_equal(stored[:], first), "a later write is exact"
    assert "levelrel 0.001" in dataset.rain.attrs["lossy_compression"]


def test_what_a_bound_by_level_refuses(rain, tmp_path):
    dataset = as_dataset(rain)
    with pytest.raises(gosz.UsageError, match="under 256 values"):
        gosz.dask.to_zarr(dataset, tmp_path / "thin", levelrel=1e-3, level_rank=1)
    with pytest.raises(gosz.UsageError, match="format 3"):
        gosz.xarray.encoding(dataset, levelrel=1e-3, engine="h5netcdf")
    with pytest.raises(gosz.UsageError, match="goes with levelrel"):
        gosz.xarray.encoding(dataset, rel=1e-3, level_rank=1)
    assert not (tmp_path / "thin").exists()


@pytest.mark.parametrize("scale", [1 / 512, -1 / 512])
@pytest.mark.parametrize("flags", [[], ["--portable"], ["--codec=cuszi"], ["--keep-signs"]])
def test_the_zero_of_packed_values(rain, scale, flags, program, run, tmp_path):  # noqa: F811
    dataset = as_dataset(np.round(rain.astype("f8") * 512) / 512)
    dataset["net"] = dataset.rain - dataset.rain.values[::-1] / 4
    packing = {"dtype": "i2", "scale_factor": scale, "add_offset": 12345 / 512, "_FillValue": -32767}
    dataset.to_netcdf(tmp_path / "rain.nc", encoding=dict.fromkeys(dataset, packing))
    dataset, keep_signs = xarray.load_dataset(tmp_path / "rain.nc"), "--keep-signs" in flags
    run(program, "repack", "rain.nc", "small.nc", "--abs", BOUND, *flags)
    encoding = gosz.xarray.encoding(dataset, engine="h5netcdf", abs=BOUND, keep_signs=keep_signs)
    dataset.to_netcdf(tmp_path / "python.nc", engine="h5netcdf", encoding=encoding)
    for name in ("small.nc", "python.nc"):
        copy = xarray.load_dataset(tmp_path / name)
        check(copy.rain, dataset.rain.values, keep_signs)
        if keep_signs:
            assert copy.net.equals(dataset.net)
        else:
            check(copy.net, dataset.net.values)


def test_levels_lie_along_the_vertical_dimension(rain, tmp_path):
    values = ((rain + 50) * 10.0 ** -np.arange(6)[:, None, None]).reshape(6, 2, 1000).transpose(1, 0, 2)
    dataset, bounds = xarray.Dataset({"q": (("time", "lev", "ncol"), values)}), tmp_path / "bounds.toml"
    bounds.write_text("[variables]\nq = { levelrel = 1e-3 }")
    for name, keywords in {"file": {"bounds": bounds}, "keyword": {"levelrel": {"q": 1e-3}}}.items():
        gosz.dask.to_zarr(dataset, tmp_path / name, **keywords)
        shares = np.abs(zarr.open_array(tmp_path / name / "q")[:] - values).max((0, 2)) / np.ptp(values, (0, 2))
        assert ((shares > 4e-4) & (shares <= 1e-3)).all()
    with pytest.raises(gosz.UsageError, match="transpose 'lev'"):
        gosz.xarray.encoding(dataset.transpose(..., "lev"), bounds=bounds)
    with pytest.raises(gosz.UsageError, match="format 3"):
        gosz.xarray.encoding(dataset, bounds=bounds, engine="h5netcdf")


def test_packed_values_stay_exact_under_a_pointwise_bound(rain, tmp_path):
    dataset = as_dataset(rain)
    dataset["packed"] = dataset.rain
    packing = {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1}
    dataset.to_netcdf(tmp_path / "rain.nc", encoding={"packed": packing})
    dataset = xarray.load_dataset(tmp_path / "rain.nc")
    encoding = gosz.xarray.encoding(dataset, engine="h5netcdf", pwrel=0.01)
    dataset.to_netcdf(tmp_path / "copy.nc", engine="h5netcdf", encoding=encoding)
    copy = xarray.load_dataset(tmp_path / "copy.nc")
    assert copy.packed.equals(dataset.packed) and copy.packed.encoding["dtype"] == "i2"
    assert 0 < np.abs(copy.rain - rain).max() <= 0.01 * rain.max()
