"""Zarr's format 2, and the HDF5 filter's chunks read as those of a Zarr array."""

import gosz
import gosz.hdf5
import gosz.xarray
import gosz.zarr
import h5py
import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from gosz.numcodecs import Codec


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_rows_written_one_by_one(order, dtype, field, within, fresh, tmp_path):
    codec = Codec(abs=0.1, fills=-7.77, dtype=None if dtype == "<f4" else dtype)
    layout = {"shape": (50, 70), "chunks": (32, 48), "dtype": dtype, "order": order}
    zarr.create_array(tmp_path / "a", **layout, fill_value=-7.77, compressors=codec, zarr_format=2)
    array = zarr.open_array(tmp_path / "a")
    assert array.compressors == (codec,)
    for y in range(49):
        array[y] = field[0, y]
    within(array[:49], field[0, :49], 0.1)
    within(array[49], np.full(70, -7.77, dtype), 0)
    assert (tmp_path / "a/0.0").stat().st_size < 32 * 48 * 2


def test_what_it_could_not_restore_is_refused(field):
    for values in (field.astype(">f4"), numcodecs.Shuffle(4).encode(field), field.tobytes()):
        with pytest.raises(gosz.UsageError, match="dtype"):
            Codec(abs=0.1).encode(values)
    with pytest.raises(gosz.UsageError, match="rewritten"):
        Codec(abs=0.1, codec="cuszi")


def test_each_array_keeps_its_own_fill_value(field, within, tmp_path):
    codec = Codec(abs=0.1)
    for fill in np.float32([-7.77, 1.2345]):
        values = field[0].copy()
        values[::17, ::23] = fill
        layout = {"shape": (50, 70), "chunks": (32, 48), "dtype": "f4", "fill_value": fill, "zarr_format": 2}
        zarr.create_array(tmp_path / str(fill), **layout, compressors=codec)[:20] = values[:20]
        zarr.open_array(tmp_path / str(fill))[20:] = values[20:]
        restored = zarr.open_array(tmp_path / str(fill))[:]
        within(restored, values, 0.1)
        assert np.array_equal(restored == fill, values == fill) and not np.array_equal(restored, values)


def test_a_filter_ahead_is_refused_or_adds_no_error(field, within, tmp_path):
    layout, delta = {"shape": field.shape, "dtype": "f4", "zarr_format": 2}, numcodecs.Delta("<f4")
    for codecs in {"filters": [delta], "compressors": Codec(abs=0.1)}, {"filters": [delta, Codec(abs=0.1)]}:
        with pytest.raises(gosz.UsageError, match="Delta"):
            zarr.create_array(tmp_path, **layout, **codecs, overwrite=True)[:] = field
        zarr.open_array(tmp_path)[:] = field
        within(zarr.open_array(tmp_path)[:], field, 0.001)


def test_xarray_writes_format_2_that_opens_with_no_import(field, within, fresh, tmp_path):
    sea = xarray.Dataset({"t": (("time", "y", "x"), np.where(field > 8, np.nan, field))}, {"x": np.linspace(0, 1, 70)})
    sea.t.encoding["_FillValue"] = 1.2345
    sea.to_zarr(tmp_path / "sea", zarr_format=2, encoding=gosz.xarray.encoding(sea, abs=0.1, zarr_format=2))
    fresh("import xarray; xarray.open_zarr('sea').to_netcdf('back.nc')")
    back = xarray.load_dataset(tmp_path / "back.nc")
    within(back.t, sea.t, 0.1)
    assert back.x.equals(sea.x) and zarr.open_array(tmp_path / "sea/t").compressors[0].codec_id == "gosz"


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
@pytest.mark.parametrize("shape", [(99,), (9, 11), (9, 1, 11), (2, 3, 9, 11), (2, 3, 1, 9, 1), (2,) * 10])
def test_the_chunks_of_an_hdf5_file(shape, dtype, field, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        keywords = gosz.hdf5.options(abs=0.025, fills=3, valid_range=(-8, None))
        file.create_dataset("v", data=np.resize(field, shape).astype(dtype), chunks=shape, **keywords)
    with h5py.File(tmp_path / "a.h5") as file:
        expected, chunk = file["v"][:], file["v"].id.read_direct_chunk((0,) * len(shape))[1]
        codec = Codec.from_hdf5(file["v"])
    assert codec == Codec(abs=0.025, fills=3, valid_range=(-8, None), dtype=dtype)

    layout = {"shape": shape, "chunks": shape, "dtype": dtype, "chunk_key_encoding": {"name": "v2", "separator": "."}}
    formats = {2: {"compressors": codec}, 3: {"serializer": gosz.zarr.Codec(abs=0.025), "compressors": None}}
    for number, codecs in formats.items():
        zarr.create_array(tmp_path / str(number), zarr_format=number, **layout, **codecs)
        (tmp_path / str(number) / ".".join("0" * len(shape))).write_bytes(chunk)
        assert np.array_equal(zarr.open_array(tmp_path / str(number))[:], expected)
    assert np.array_equal(numcodecs.get_codec({"id": "gosz"}).decode(chunk), expected.ravel())
