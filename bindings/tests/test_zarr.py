import gosz
import numpy as np
import pytest
import xarray
import zarr
from gosz.zarr import Codec
from zarr.codecs import numcodecs


@pytest.mark.parametrize("codec", ["lpc", "cuszp", "fzgpu", "cusz", "cuszplus"])
@pytest.mark.parametrize("fill", [0, np.nan, -7.77])
def test_a_chunk_written_row_by_row_ends_within_the_bound(codec, fill, field, within):
    array = zarr.create_array(
        {}, shape=(50, 70), chunks=(32, 48), dtype="f4", fill_value=fill, serializer=Codec(abs=0.1, codec=codec)
    )
    for y in np.random.default_rng(2).permutation(49):
        array[y] = field[0, y]
    within(array[:49], field[0, :49], 0.1)
    within(array[49], np.full(70, fill, "f4"), 0)


@pytest.mark.parametrize(
    "keywords",
    [{"shards": (12, 64, 64)}, {"config": {"order": "F"}}, {"filters": [zarr.codecs.TransposeCodec(order=(2, 0, 1))]}],
)
def test_layouts(keywords, field, within, tmp_path):
    zarr.create_array(tmp_path, data=field.astype(">f8"), chunks=(6, 32, 32), serializer=Codec(abs=0.01), **keywords)
    within(zarr.open_array(tmp_path)[:], field, 0.01)


@pytest.mark.parametrize("height", [2000, 0])
def test_a_mask_that_only_an_attribute_declares_survives(height, field, within, tmp_path):
    relief = np.where(field > 8, np.nan, 200 * field + height)
    xarray.Dataset({"h": (("z", "y", "x"), relief)}).to_zarr(
        tmp_path, encoding={"h": {"serializer": Codec(abs=0.7), "_FillValue": -999.0}}, consolidated=False
    )
    within(xarray.open_zarr(tmp_path, consolidated=False).h, relief, 0.7)


def test_refusals(field):
    for keywords, cause in [
        ({"rel": 1e-3}, "gosz.dask"),
        ({"abs": 1, "codec": "cuszi"}, "rewritten"),
        ({"ratio": 10}, "not ratio"),
    ]:
        with pytest.raises(gosz.UsageError, match=cause):
            Codec(**keywords)
    with pytest.raises(gosz.UsageError, match="bound is missing"):
        zarr.create_array({}, shape=(4,), dtype="f4", serializer=Codec())
    with pytest.raises(TypeError, match="int64"):
        zarr.create_array({}, shape=(4,), dtype="i8", serializer=Codec(abs=1))


FILTERS = [
    numcodecs.BitRound(keepbits=12),
    numcodecs.Delta(dtype="f4"),
    numcodecs.FixedScaleOffset(offset=0, scale=1000, dtype="f4", astype="i4"),
]


@pytest.mark.parametrize("ahead", FILTERS, ids=lambda codec: codec.codec_name)
@pytest.mark.parametrize("shards", [None, (200,)])
def test_a_filter_ahead_is_refused_or_adds_no_error(ahead, shards, field, tmp_path):
    layout = {"data": field.ravel()[:400], "chunks": (100,), "shards": shards, "filters": [ahead]}
    with pytest.raises(gosz.UsageError, match=type(ahead).__name__):
        zarr.create_array({}, **layout, serializer=Codec(abs=0.01))
    # This is the codec of a store that exists, or one that xarray hands on.
    zarr.create_array(tmp_path, **layout, serializer=Codec.from_dict(Codec(abs=0.01).to_dict()))
    wanted = zarr.create_array({}, **layout, serializer=Codec.from_dict(Codec(abs=1e-30).to_dict()))[:]
    reopened = zarr.open_array(tmp_path)
    assert np.array_equal(reopened[:], wanted) and np.abs(wanted - layout["data"]).max() < 0.002
    reopened[:] = layout["data"]
    assert np.array_equal(zarr.open_array(tmp_path)[:], wanted)


def test_a_filter_ahead_of_the_shards_is_refused():
    shards = zarr.codecs.ShardingCodec(chunk_shape=(5,), codecs=[Codec(abs=0.01)])
    with pytest.raises(gosz.UsageError, match="Delta"):
        zarr.create_array({}, shape=(20,), dtype="f4", filters=[FILTERS[1]], serializer=shards, compressors=None)


def test_a_netcdf_variable_with_a_land_mask_opens_with_no_import(field, within, fresh, tmp_path):
    sea = xarray.Dataset(
        {"temp": (("z", "y", "x"), np.where(field > 4, np.nan, field))}, coords={"x": np.linspace(0, 1, 70)}
    )
    sea.to_netcdf(tmp_path / "sea.nc", encoding={"temp": {"_FillValue": 9.96921e36}})
    with xarray.open_dataset(tmp_path / "sea.nc") as source:
        source.to_zarr(
            tmp_path / "sea.zarr",
            encoding={"temp": {"serializer": Codec(abs=0.01), "compressors": None}},
            consolidated=False,
        )
    fresh("import xarray; xarray.open_zarr('sea.zarr', consolidated=False).to_netcdf('back.nc')")
    with xarray.open_dataset(tmp_path / "back.nc") as back:
        within(back.temp, sea.temp, 0.01)
        assert back.x.equals(sea.x)
    assert sum(f.stat().st_size for f in (tmp_path / "sea.zarr/temp/c").rglob("*") if f.is_file()) < field.nbytes / 3


def test_a_valid_range_is_stored_and_holds_for_later_writes(field, within, tmp_path):
    codec = Codec(abs=0.3, valid_range=(-4.9, None))
    zarr.create_array(tmp_path, shape=(50, 70), chunks=(32, 48), dtype="f4", serializer=codec)
    array, values = zarr.open_array(tmp_path), field[0]
    assert array.serializer == codec and codec.to_dict()["configuration"]["valid_range"] == [-4.9, None]
    for y in range(50):
        array[y] = values[y]
    within(array[:], values, 0.3)
    outside = values < -4.9
    assert np.array_equal(array[:] < -4.9, outside) and np.array_equal(array[:][outside], values[outside])


def test_an_old_zarr_is_refused(fresh):
    code = """
import zarr
zarr.__version__ = "3.1.2"
try:
    import gosz.zarr
except ImportError as error:
    print(error)
"""
    assert "3.1.3 or later" in fresh(code)
