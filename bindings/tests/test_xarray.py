"""Datasets through `gosz.xarray.encoding` and `gosz.dask.to_zarr`, as xarray and netCDF4 read them back."""

from pathlib import Path
from typing import Any

import gosz
import gosz.dask
import gosz.xarray
import h5py
import netCDF4
import numpy as np
import pytest
import xarray
import zarr

AXES = ("time", "y", "x")

pytestmark = pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")


def write_source(path: Path, values: Any, **attributes: Any) -> None:
    """Write the variable v as it is, with these attributes."""
    with netCDF4.Dataset(path, "w") as file:
        for axis, extent in zip(AXES, values.shape, strict=True):
            file.createDimension(axis, extent)
        variable = file.createVariable("v", values.dtype.name, AXES, fill_value=attributes.pop("_FillValue", None))
        variable.set_auto_maskandscale(False)
        variable[:] = values
        variable.setncatts(attributes)


def read_masked(path: Path) -> Any:
    with netCDF4.Dataset(path) as file:
        return np.ma.masked_invalid(file["v"][:]).astype("f8").filled(np.nan)


def write(writer: str, dataset: xarray.Dataset, path: Path, **keywords: Any) -> xarray.Dataset:
    """Write a dataset in one of the three ways, and return what xarray reads back."""
    if writer == "netcdf":
        encoding = gosz.xarray.encoding(dataset, engine="h5netcdf", **keywords)
        dataset.to_netcdf(path, engine="h5netcdf", encoding=encoding)
        return xarray.load_dataset(path, engine="netcdf4")
    if writer == "zarr":
        dataset.to_zarr(path, encoding=gosz.xarray.encoding(dataset, **keywords), consolidated=False)
    else:
        gosz.dask.to_zarr(dataset, path, **keywords)
    return xarray.load_dataset(path, engine="zarr", consolidated=False)


def is_compressed(path: Path, name: str) -> bool:
    if path.is_dir():
        return zarr.open_array(path / name).serializer.to_dict()["name"] == "gosz"
    with h5py.File(path) as file:
        return file[name].id.get_create_plist().get_filter(0)[0] == gosz.hdf5.FILTER_ID


every_writer = pytest.mark.parametrize("writer", ["zarr", "netcdf", "dask"])


def marked(values: Any, dtype: str, *marks: float) -> Any:
    """Return the values with one point of each mark, which is too few for an analysis to find inside the range."""
    values = values.astype(dtype)
    values[3, 7, : len(marks)] = marks
    return values


f4 = np.float32

# For each kind of source, a function from the field, which spans -10 to 10, to its stored values and attributes.
SOURCES = {
    "a fill inside the range": lambda f: (marked(f, "f4", -1.2345), {"_FillValue": f4(-1.2345)}),
    "fills that disagree": lambda f: (
        marked(f, "f4", -1.2345, 2.5, 3.3),
        {"_FillValue": f4(-1.2345), "missing_value": f4([2.5, 3.3])},
    ),
    "unwritten points": lambda f: (marked(f, "f4", netCDF4.default_fillvals["f4"]), {}),
    "unwritten points and a missing value": lambda f: (
        marked(f, "f8", netCDF4.default_fillvals["f8"], -1.2345),
        {"missing_value": -1.2345},
    ),
    "a valid range": lambda f: (marked(f, "f4", 251, 252.5, -4.9, 7.3), {"valid_range": f4([-4.9, 7.3])}),
    "a valid minimum": lambda f: (marked(f, "f8", -1e6, 0.03), {"valid_min": 0.03}),
    "scaled floats": lambda f: (f / 100, {"scale_factor": f4(100)}),
    "scaled floats with limits": lambda f: (
        marked(f / 100, "f4", 9, -0.0123),
        {"scale_factor": f4(-100), "add_offset": f4(3), "valid_max": f4(0.0625), "_FillValue": f4(-0.0123)},
    ),
    "packed, with a fill among the unpacked values": lambda f: (
        marked(f * 100, "i2", 2),
        {"scale_factor": f4(0.5), "_FillValue": np.int16(2)},
    ),
    "packed, with flags": lambda f: (
        marked(np.clip(f * 20 + 100, 0, 250), "u1", 253, 254, 255),
        {"scale_factor": f4(0.125), "valid_range": np.uint8([0, 250]), "_FillValue": np.uint8(255)},
    ),
    "packed, with limits that round outwards": lambda f: (
        marked(np.clip(f * 200, -300, 1501), "i2", -301, 1502),
        {"scale_factor": f4(0.01), "add_offset": f4(273.15), "valid_range": np.int32([-300, 1501])},
    ),
    "packed, with limits in the unpacked units": lambda f: (
        marked(f * 1000, "i2"),
        {"scale_factor": f4(0.01), "add_offset": f4(280), "valid_range": f4([150.5, 400.5])},
    ),
    "packed, with limits that netCDF4 ignores": lambda f: (
        marked(f * 1000, "i2"),
        {"scale_factor": f4(0.5), "valid_range": np.int32([0, 65535])},
    ),
    "unsigned": lambda f: (
        marked(f * 12 + 125, "u1", 253).view("i1"),
        {"scale_factor": f4(0.125), "_Unsigned": "true", "valid_range": np.int8([0, -6]), "_FillValue": np.int8(-1)},
    ),
}

# Their bounds leave them more than a step to lose. The others' are in steps of a half or an eighth.
FINELY_PACKED = ("packed, with limits that round outwards", "packed, with limits in the unpacked units")


@pytest.mark.filterwarnings("ignore:.*valid_range not used")
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("decoded", [True, False])
@pytest.mark.parametrize("mode", ["abs", "rel"])
def test_netcdf4_reads_the_same_mask_and_values_within_the_bound(
    kind: str, decoded: bool, mode: str, field: Any, within: Any, tmp_path: Path
) -> None:
    values, attributes = SOURCES[kind](field)
    write_source(tmp_path / "in.nc", values, **attributes)
    expected = read_masked(tmp_path / "in.nc")
    bound = 0.01 if mode == "abs" else 0.01 * (np.nanmax(expected) - np.nanmin(expected))
    source = xarray.load_dataset(tmp_path / "in.nc", decode_cf=decoded).assign(other=(AXES, field))

    write("netcdf", source, tmp_path / "out.nc", **{mode: 0.01})
    within(read_masked(tmp_path / "out.nc"), expected, bound)
    if values.dtype.kind == "f" or (mode == "rel" and kind in FINELY_PACKED):
        assert is_compressed(tmp_path / "out.nc", "v")

    # xarray does not apply limits, so netCDF4 gets a copy of each store.
    for writer in ("zarr", "dask"):
        write(writer, source, tmp_path / writer, **{mode: 0.01})
        stored = xarray.load_dataset(tmp_path / writer, engine="zarr", consolidated=False, decode_cf=False).v
        # JSON has lost the attributes' types.
        copied = stored.attrs | {key: attributes[key] for key in ("scale_factor", "add_offset") if key in stored.attrs}
        write_source(tmp_path / "copy.nc", stored.values, **copied)
        within(read_masked(tmp_path / "copy.nc"), expected, bound)


@every_writer
def test_a_bound_below_the_rounding_of_a_scale_is_met(writer: str, field: Any, tmp_path: Path) -> None:
    source = xarray.Dataset({"v": (AXES, field, {"scale_factor": 100.0, "add_offset": 1e4})})
    source.to_netcdf(tmp_path / "in.nc")
    assert write(writer, source, tmp_path / "out", abs=1e-4).equals(xarray.load_dataset(tmp_path / "in.nc"))


@every_writer
def test_no_variable_keeps_a_packing_or_a_codec_from_its_source(
    writer: str, field: Any, within: Any, tmp_path: Path
) -> None:
    gosz.dask.to_zarr(xarray.Dataset({"lossy": (AXES, field), "inherits": (AXES, field)}), tmp_path / "in", abs=0.5)
    source = xarray.load_dataset(tmp_path / "in", engine="zarr", consolidated=False)
    source["inherits"] += 0.3
    source["packed"] = xarray.Variable(AXES, field * 100, encoding={"dtype": "i1", "scale_factor": 0.5})
    source["single"] = xarray.Variable("x", np.linspace(0, 1, 70), encoding={"dtype": "f4"})
    source["rounded"] = xarray.Variable(AXES, field, encoding={"least_significant_digit": 1})
    source["count"] = xarray.Variable("x", np.arange(70) * 100, encoding={"dtype": "i1"})
    source["label"] = ("time", list("abcdefghijkl"))
    source["wet"] = (AXES, field > 0)
    source["scalar"] = 0.123
    times = np.datetime64("2001-01-01", "ns") + np.arange(12) * np.timedelta64(1, "s")
    source.coords["time"] = xarray.Variable(
        "time", times, encoding={"units": "seconds since 1970-01-01", "dtype": "f4"}
    )
    back = write(writer, source, tmp_path / "out", abs={"lossy": 0.01})
    within(back.lossy, source.lossy, 0.01)
    xarray.testing.assert_equal(back.drop_vars("lossy"), source.drop_vars("lossy"))


def test_values_that_have_left_a_packing_with_limits(field: Any, tmp_path: Path) -> None:
    write_source(tmp_path / "in.nc", marked(field, "i1"), scale_factor=f4(0.5), valid_range=np.int8([-8, 100]))
    source = xarray.load_dataset(tmp_path / "in.nc").assign(other=(AXES, field))
    assert write("zarr", source, tmp_path / "same", abs={"other": 1}).v.equals(source.v)
    source["v"] += 0.1
    with pytest.raises(gosz.UsageError, match="'v' no longer fit its packing"):
        gosz.xarray.encoding(source, abs={"other": 1})
    back = write("dask", source, tmp_path / "changed", abs={"other": 1})
    assert back.v.equals(source.v) and back.v.valid_range == [-4, 50]


@every_writer
@pytest.mark.parametrize("decoding", [{}, {"decode_cf": False}, {"decode_coords": "all"}])
def test_the_grid_stays_exact(writer: str, decoding: dict[str, Any], field: Any, within: Any, tmp_path: Path) -> None:
    random = np.random.default_rng(1).random
    xarray.Dataset(
        {
            "t": (AXES, field, {"coordinates": "lat", "cell_measures": "area: area"}),
            "lat": (("y", "x"), random((50, 70))),
            "area": (("y", "x"), random((50, 70))),
            "a": ("time", random(12)),
            "ps": (("y", "x"), random((50, 70))),
            "x_bnds": (("x", "two"), random((70, 2))),
            "time": ("time", np.arange(12.0), {"formula_terms": "ap: a ps: ps"}),
            "x": ("x", random(70), {"bounds": "x_bnds"}),
        }
    ).to_netcdf(tmp_path / "in.nc")
    source = xarray.load_dataset(tmp_path / "in.nc", **decoding)
    back, expected = write(writer, source, tmp_path / "out", abs=0.25), xarray.load_dataset(tmp_path / "in.nc")
    within(back.t, field, 0.25)
    assert is_compressed(tmp_path / "out", "t") and back.t.cell_measures == "area: area"
    xarray.testing.assert_identical(back.drop_vars("t"), expected.drop_vars("t"))
    if "ps" in source.data_vars:
        write(writer, source, tmp_path / "named", abs={"ps": 0.25})
        assert is_compressed(tmp_path / "named", "ps")


@every_writer
def test_constant_empty_and_huge_variables(writer: str, field: Any, within: Any, tmp_path: Path) -> None:
    source = xarray.Dataset(
        {
            "flat": (AXES, np.full_like(field, 0.3)),
            "absent": (AXES, np.full_like(field, np.nan)),
            "empty": (("none", "x"), np.empty((0, 70))),
            "huge": (AXES, field * 1e18),
        }
    )
    back = write(writer, source, tmp_path / "out", rel=1e-3)
    assert back.drop_vars("huge").equals(source.drop_vars("huge")) and is_compressed(tmp_path / "out", "huge")
    within(back.huge, source.huge, 1e-3 * np.ptp(source.huge.values))


@every_writer
@pytest.mark.parametrize("count", [2, 25])
def test_undeclared_fills_on_one_side(writer: str, count: int, field: Any, within: Any, tmp_path: Path) -> None:
    bound = 1e-3 * float(np.ptp(field))
    for k in range(count):
        field[k % 12, k, 30:40] = -8888.8 - 700 * k
    back = write(writer, xarray.Dataset({"v": (AXES, field)}).chunk(time=5), tmp_path / "out", rel=1e-3)
    within(back.v, field, bound)
    assert np.array_equal(back.v.values[field < -100], field[field < -100])


def test_refusals(field: Any) -> None:
    source = xarray.Dataset({"v": (AXES, field)})
    for keywords, cause in [
        ({}, "bound is missing"),
        ({"abs": 1, "rel": 1}, "one error bound"),
        ({"abs": {"V": 1}}, "'V' is not among"),
        ({"abs": 1, "engine": "netcdf4"}, "h5netcdf"),
        ({"abs": 1, "engine": "h5netcdf", "codec": "cuszi"}, "rewrites"),
        ({"abs": 1, "engine": "h5netcdf", "fills": [1, 2, 3]}, "at most 2 fill values"),
        ({"abs": 1, "fills": range(13)}, "at most 12 fill values"),
    ]:
        with pytest.raises(gosz.UsageError, match=cause):
            gosz.xarray.encoding(source, **keywords)
    with pytest.raises(gosz.UsageError, match="no float data"):
        gosz.xarray.encoding(source.astype("i4"), abs=1)
