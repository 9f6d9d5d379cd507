"""Every element type, and a budget in place of a bound."""

import dask.array
import gosz
import gosz.dask
import gosz.hdf5
import gosz.numcodecs
import gosz.xarray
import gosz.zarr
import h5py
import ml_dtypes
import numpy as np
import pytest
import xarray
import zarr

INTEGERS = ["i1", "u1", "i2", ">u2", ">i4", "u4"]
STORED = ["f2", ">f2", "c8", ">c16", *INTEGERS]
AXES = ("z", "y", "x")


def as_type(field, dtype):
    values = 60 + 5 * field
    return (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)


def error(restored, original):
    assert restored.shape == original.shape and restored.dtype.name == original.dtype.name
    return np.abs(np.asarray(restored, complex) - np.asarray(original, complex)).max()


@pytest.mark.parametrize("dtype", [*STORED, ml_dtypes.bfloat16])
def test_arrays_and_files(dtype, field, tmp_path):
    values = as_type(field, dtype)
    data = gosz.compress(values.T, abs=2.5)
    assert 0 < error(gosz.decompress(data), values.T) <= 2.5 and len(data) < 0.7 * values.nbytes
    assert error(gosz.decompress(data, out=np.empty(values.T.shape, dtype)), gosz.decompress(data)) == 0
    (tmp_path / "a.gosz").write_bytes(data)
    assert error(gosz.open(tmp_path / "a.gosz")[3:, 4], gosz.decompress(data)[3:, 4]) == 0
    assert error(xarray.load_dataarray(tmp_path / "a.gosz").values, gosz.decompress(data)) == 0
    assert gosz.inspect(data).dtype == values.dtype.name


def test_bfloat16_needs_no_import_to_be_read(field, fresh, tmp_path):
    (tmp_path / "a.gosz").write_bytes(gosz.compress(field.astype(ml_dtypes.bfloat16), abs=0.1))
    assert "bfloat16" in fresh("import gosz; print(gosz.open('a.gosz')[0].dtype)")


def test_complex_values_that_are_aligned_only_as_their_parts(field):
    values = field.ravel()[1:-1].view("c8")
    assert error(gosz.decompress(gosz.compress(values, abs=0.1), out=values.copy()), values) <= 0.1


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_without_a_bound_are_exact(dtype, field, tmp_path):
    values = as_type(field, dtype)
    values[0, 0, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert error(gosz.decompress(gosz.compress(values)), values) == 0
    assert error(zarr.create_array({}, data=values, serializer=gosz.zarr.Codec())[:], values) == 0
    codec = gosz.numcodecs.Codec(dtype=dtype)
    assert error(zarr.create_array({}, data=values, compressors=codec, zarr_format=2)[:], values) == 0
    gosz.dask.to_zarr(dask.array.from_array(values, (5, 50, 70)), tmp_path / "a")
    assert error(zarr.open_array(tmp_path / "a")[:], values) == 0
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        dataset = file.create_dataset("v", data=values, **gosz.hdf5.options())
        assert error(dataset[:], values) == 0 and dataset.id.get_storage_size() < values.nbytes


def test_a_mask_is_never_dropped(field, tmp_path):
    masked = np.ma.masked_less(as_type(field, "i2"), 30)
    with pytest.raises(gosz.UsageError, match="filled"):
        gosz.compress(masked)
    with pytest.raises(gosz.UsageError, match="filled"):
        gosz.dask.to_zarr(dask.array.from_array(masked), tmp_path, abs=1)
    for dtype in ("f2", "c8", ml_dtypes.bfloat16):
        restored = gosz.decompress(gosz.compress(np.ma.array(as_type(field, dtype), mask=masked.mask), abs=1))
        assert np.array_equal(np.isnan(restored), masked.mask)


@pytest.mark.parametrize("dtype", STORED)
@pytest.mark.parametrize("store", ["zarr 3", "zarr 2", "hdf5"])
@pytest.mark.parametrize("bound", [0.07, 2.5])
def test_a_chunk_written_row_by_row(store, dtype, bound, field, tmp_path):
    values, fill = as_type(field, dtype)[0, :16], np.dtype(dtype).type(61)
    layout = {"shape": values.shape, "dtype": dtype, "chunks": values.shape}
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        if store == "hdf5":
            array = file.create_dataset("v", **layout, fillvalue=fill, **gosz.hdf5.options(abs=bound))
        elif store == "zarr 3":
            array = zarr.create_array({}, **layout, fill_value=fill, serializer=gosz.zarr.Codec(abs=bound))
        else:
            codec = gosz.numcodecs.Codec(abs=bound, fills=fill, dtype=dtype)
            array = zarr.create_array({}, **layout, fill_value=fill, compressors=codec, zarr_format=2)
        for y in range(15):
            array[y] = values[y]
        assert error(array[:15], values[:15]) <= bound and np.all(array[15] == fill)
        assert np.array_equal(array[:15] == fill, values[:15] == fill)
        assert store != "hdf5" or array.id.get_chunk_info(0).filter_mask == 0


def test_hdf5s_own_complex_and_bfloat16(field, tmp_path):
    bfloat16 = h5py.h5t.IEEE_F32LE.copy()
    bfloat16.set_fields(15, 7, 8, 0, 7)
    bfloat16.set_size(2)
    kinds = {"b": (bfloat16, ml_dtypes.bfloat16)}
    if h5py.version.hdf5_version_tuple >= (2,):
        kinds["c"] = (h5py.h5t.COMPLEX_IEEE_F32LE, "c8")
    with h5py.File(tmp_path / "a.h5", "w", libver="latest", rdcc_nbytes=0) as file:
        for name, (stored, dtype) in kinds.items():
            values, properties = as_type(field, dtype), h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            properties.set_chunk(values.shape)
            properties.set_filter(gosz.hdf5.FILTER_ID, 0, gosz.hdf5.options(abs=2)["compression_opts"])
            dataset = h5py.h5d.create(file.id, name.encode(), stored, h5py.h5s.create_simple(values.shape), properties)
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values, stored)
            restored = np.empty_like(values)
            dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, restored, stored)
            assert 0 < error(restored, values) <= 2


@pytest.mark.parametrize("dtype", ["f2", "c8", "u1", "i4"])
def test_a_relative_bound_over_blocks_is_that_of_the_whole_array(dtype, field, tmp_path):
    values = as_type(field, dtype)
    bound = gosz.dask.to_zarr(dask.array.from_array(values, (5, 32, 32)), tmp_path, rel=0.03)[""]
    assert bound == pytest.approx(gosz.inspect(gosz.compress(values, rel=0.03)).abs_bound, rel=0.05)
    assert 0 < error(zarr.open_array(tmp_path)[:], values) <= bound


@pytest.mark.parametrize("writer", ["zarr", "h5netcdf", "dask"])
def test_xarray_compresses_other_types_only_by_name(writer, field, tmp_path):
    names = ["i2", "u1", "c8", "f2"]
    data = xarray.Dataset({name: (AXES, as_type(field, name)) for name in [*names, "i4", "f4"]})
    data["i2"].attrs["valid_max"] = np.int16(100)
    bounds = {...: 0.1, **dict.fromkeys(names, 2.5)}
    if writer == "dask":
        gosz.dask.to_zarr(data, tmp_path / "a", abs=bounds)
    elif writer == "zarr":
        data.to_zarr(tmp_path / "a", encoding=gosz.xarray.encoding(data, abs=bounds), consolidated=False)
    else:
        encoding = gosz.xarray.encoding(data, abs=bounds, engine=writer)
        data.to_netcdf(tmp_path / "a", engine=writer, encoding=encoding, invalid_netcdf=True)
    keywords = {"engine": writer} if writer == "h5netcdf" else {"engine": "zarr", "consolidated": False}
    back = xarray.load_dataset(tmp_path / "a", **keywords)
    assert all(0 < error(back[name], data[name]) <= 2.5 for name in names) and back["i4"].equals(data["i4"])
    assert np.array_equal(back["i2"] > 100, data["i2"] > 100)


def test_a_budget(field, within):
    for keywords, limit in [({"ratio": 6}, field.nbytes / 6), ({"size": 40_000}, 40_000)]:
        data = gosz.compress(field, **keywords)
        info = gosz.inspect(data)
        assert 0.95 * limit <= len(data) <= limit and info.bound == keywords
        within(gosz.decompress(data), field, info.abs_bound)
    with pytest.raises(gosz.BudgetError, match="the best is") as caught:
        gosz.compress(field, size=50)
    assert len(gosz.compress(field, size=caught.value.size)) <= caught.value.size
    with pytest.raises(gosz.UsageError, match="one error bound"):
        gosz.compress(field, abs=1, ratio=5)
