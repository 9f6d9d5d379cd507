"""Which variables lose, in gosz repack and in gosz.xarray, and what their attributes then say."""

import os
import re
from pathlib import Path
from typing import Any

import dask.array
import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray as xr
from gosz import UsageError
from gosz.dask import to_zarr
from gosz.xarray import encoding
from test_files import Command, gosz, program  # noqa: F401
from test_repack import WAYS, error, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)

pytestmark = pytest.mark.filterwarnings(r"ignore:WARNING.*not used since", "ignore::xarray.SerializationWarning")

# The choice does not depend on the libraries.
once = pytest.mark.parametrize("gosz", ["system"], indirect=True)

STEPS = ("Time", "y", "x")
FIELDS = {"t", "packed"}


def write(path: str, variables: dict[str, tuple[Any, ...]]) -> None:
    """Each variable is its dimensions, its stored values, and its attributes."""
    with netCDF4.Dataset(path, "w") as d:
        for name, (dimensions, values, attributes) in variables.items():
            for dimension, length in zip(dimensions, values.shape, strict=True):
                if dimension not in d.dimensions:
                    d.createDimension(dimension, length)
            v = d.createVariable(name, values.dtype, dimensions, fill_value=attributes.pop("_FillValue", None))
            v[:] = values
            v.setncatts(attributes)


def model(path: str) -> None:
    """Write two fields, among one variable of each kind that must not lose."""
    values = wave(4, 50, 60)
    counts = (100 * values).astype("i2")
    write(
        path,
        {
            "t": (STEPS, values, {"precision": 0.1, "keepbits": 9}),
            "packed": (STEPS, counts, {"scale_factor": np.float32(0.01), "_FillValue": counts[1, 2, 3]}),
            "land_use": (STEPS, np.rint(values), {}),
            "bits": (STEPS, counts, {"scale_factor": 1.0, "add_offset": 0.5}),
            "id": (STEPS, counts.astype("i4") * 10**5, {"_FillValue": np.int32(0)}),
            "delay": (STEPS, counts, {"units": "seconds", "_FillValue": counts[1, 2, 3]}),
            "where": (STEPS, values, {"units": "degrees longitude"}),
            "metric": (STEPS, np.tile(values[:1], (4, 1, 1)), {}),
            "depth": (STEPS[1:], values[0], {"coordinates": "in_another_file"}),
            "nodes": (("node", "part"), values.reshape(-1, 3), {}),
            "series": (("Time", "station"), values.reshape(4, -1)[:, :249], {}),
            "label": (("Time", "letters"), np.full((4, 3), b"a"), {"_FillValue": b" "}),
            "Time": (("Time",), np.float32([0.5, 1, 2, 3]), {"units": "days since 2000-01-01"}),
        },
    )


def changed(a: str, b: str) -> set[str]:
    with netCDF4.Dataset(a) as x, netCDF4.Dataset(b) as y:
        names = {name for name in x.variables if x[name][:].tolist() != y[name][:].tolist()}
        assert names == {name for name in y.variables if "lossy_compression" in y[name].ncattrs()}
        assert all(x[name].dtype == y[name].dtype for name in x.variables)
        return names


def plan(gosz: Command, *words: Any) -> dict[str, str]:
    done = gosz.run("repack", *words)
    assert done.returncode == 0, done.stderr
    rows = [re.split(r"\s\s+", line.strip()) for line in done.stdout.splitlines() if line.startswith(" ")]
    return {row[0]: row[-1] for row in rows}


@once
@WAYS
def test_only_fields_lose_and_the_plan_says_so(gosz: Command, way: list[str]) -> None:
    model("in.nc")
    foreseen = plan(gosz, "in.nc", "out.nc", "--rel", 1e-3, "--dry-run", *way)
    assert os.listdir() == ["in.nc"]
    assert foreseen == plan(gosz, "in.nc", "out.nc", "--rel", 1e-3, *way)
    assert changed("in.nc", "out.nc") == FIELDS == {name for name in foreseen if foreseen[name].startswith("lossy")}
    assert foreseen["t"] == f"lossy, at rel 0.001, which is abs {1e-3 * np.ptp(wave(4, 50, 60)):.4g}"
    assert foreseen["land_use"] == "exact, since it holds whole numbers" and "Time" not in foreseen
    with netCDF4.Dataset("out.nc") as d:
        assert d["t"].ncattrs() == ["precision", "lossy_compression"]
    assert "below the step" in plan(gosz, "in.nc", "out.nc", "--abs", 1e-3, "-n", *way)["packed"]


@once
def test_a_dry_run_makes_no_folder(gosz: Command) -> None:
    Path("run/deep").mkdir(parents=True)
    model("run/deep/in.nc")
    assert "lossy" in plan(gosz, "run", "small", "--abs", 1, "--dry-run")["t"] and os.listdir() == ["run"]


@once
@pytest.mark.parametrize("decoding", [{}, {"decode_cf": False}, {"chunks": {"Time": 1}}], ids=str)
@pytest.mark.parametrize(
    ("flag", "bounds", "expected"),
    [
        ([], {}, FIELDS),
        (["--var", "t:exact,*"], {"*": 0.1, "t": None}, {"packed", "where", "metric", "depth", "nodes", "series"}),
        (["--var", "n*,land_use"], {"n*": 0.1, "land_use": 0.1}, FIELDS | {"nodes", "land_use"}),
    ],
)
def test_xarray_chooses_as_repack_does_and_verify_takes_it(
    gosz: Command, decoding: dict[str, Any], flag: list[str], bounds: dict[Any, Any], expected: set[str]
) -> None:
    model("in.nc")
    gosz("repack", "in.nc", "repacked.nc", "--abs", 0.1, "--var", "Time:exact", "--codec", "lpc", *flag)
    with xr.open_dataset("in.nc", **decoding) as data:
        data.to_netcdf("out.nc", engine="h5netcdf", encoding=encoding(data, abs={...: 0.1} | bounds, engine="h5netcdf"))
        assert set(to_zarr(data.drop_vars("label"), "out.zarr", abs={...: 0.1} | bounds)) == expected
    gosz("verify", "in.nc", "out.nc")
    for name in ("repacked.nc", "out.nc"):
        with netCDF4.Dataset(name) as d:
            assert {v.name for v in d.variables.values() if "lossy_compression" in v.ncattrs()} == expected
    stored = xr.open_zarr("out.zarr", consolidated=False, decode_cf=False)
    assert stored.id.dtype == "i4" and "abs 0.1" in stored.packed.lossy_compression


@once
def test_a_record_is_replaced_by_a_new_plan_and_added_to_by_a_new_trip(gosz: Command) -> None:
    model("in.nc")
    original, data = xr.load_dataset("in.nc"), xr.load_dataset("in.nc")
    for bound in (2, 0.25):
        data.to_netcdf("once.nc", engine="h5netcdf", encoding=encoding(data, abs=bound, engine="h5netcdf"))
    assert data.t.lossy_compression.count("gosz") == 1 and "keepbits" not in data.t.attrs
    encoding(data, abs={"t": None})
    to_zarr(data.drop_vars("label"), "out.zarr", abs=1)
    assert data.identical(original)

    data = xr.load_dataset("once.nc")
    data.to_netcdf("twice.nc", engine="h5netcdf", encoding=encoding(data, abs=0.7, engine="h5netcdf"))
    assert "abs 0.95" in gosz.run("verify", "in.nc", "twice.nc", "--var", "t").stdout
    gosz("verify", "once.nc", "twice.nc")


def test_datasets_that_are_made_in_memory(field: Any) -> None:
    def lossy(data: Any) -> list[str]:
        return [name for name, keys in encoding(data, abs=0.1).items() if "serializer" in keys]

    bare = xr.Dataset({"v": (("k", "j", "i"), field)})
    with pytest.warns(UserWarning, match="'v', since it has no coordinates"):
        assert lossy(bare) == []
    assert lossy(bare.assign_coords(where=(("j", "i"), field[0]))) == ["v"]
    assert lossy(bare.assign_coords(k=xr.date_range("2001", periods=12))) == ["v"]
    assert lossy(bare.assign_coords(k=xr.date_range("2001", periods=12, calendar="noleap"))) == ["v"]
    array = bare.v.copy()
    assert lossy(array) == ["v"] and "lossy_compression" in array.attrs
    with pytest.raises(UsageError, match=r"'w\*' is not among"):
        encoding(bare, abs={"w*": 1})


def test_a_failure_to_read_is_raised_as_it_is(field: Any) -> None:
    def fail(block: Any) -> Any:
        raise OSError("the disk is gone")

    values = dask.array.from_array(field).map_blocks(fail, meta=field[:0, :0, :0])
    with pytest.raises(OSError, match="disk is gone"):
        encoding(xr.Dataset({"v": (STEPS, values)}), abs=1)


@once
def test_plain_hdf5_needs_to_be_told(gosz: Command) -> None:
    values = wave(60, 70)
    with h5py.File("in.h5", "w") as f:
        f["mesh/points"], f["results/a/u"], f["results/ids"] = values.astype("f8"), values, np.rint(values)
        f["results/few"] = np.float64([0.000303056, 0.000303085, 0.000303117, 0.00030315, 0.00030319])

    def lossy(*flags: Any) -> set[str]:
        gosz("repack", "in.h5", "out.h5", "-f", "--rel", 1e-3, *flags)
        with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
            return {
                name for name in ("mesh/points", "results/a/u", "results/ids", "results/few") if error(a[name], b[name])
            }

    for flags in ([], ["--dry-run"], ["--var", "points:exact"]):
        refusal = gosz.refuses("repack", "in.h5", "out.h5", "--rel", 1e-3, *flags)
        assert "--var" in refusal and "largest are mesh/points (60x70 float64), results/" in refusal
    assert os.listdir() == ["in.h5"]
    assert lossy("--var", "results/**") == lossy("--var", "mesh/*:exact", "--var", "*") == {"results/a/u"}
    assert lossy("--var", "ids", "--codec", "lpc") == {"results/ids"}  # The palette would keep them for less.

    h5py.File("empty.h5", "w").close()
    for flags in ([], ["--var", "*"]):
        gosz("repack", "empty.h5", "out.h5", "-f", "--rel", 1e-3, *flags)

    with h5py.File("in.h5", "r+") as f:
        for axis, name in enumerate(("mesh/y", "mesh/x")):
            f[name] = np.arange(values.shape[axis]) / 7
            f[name].make_scale()
            f["results/a/u"].dims[axis].attach_scale(f[name])
    assert lossy() == {"results/a/u"}


@once
@WAYS
@pytest.mark.parametrize("least", [-np.inf, 0])
def test_stated_extremes_stay_true(gosz: Command, way: list[str], least: float) -> None:
    values = np.maximum(wave(4, 50, 60), np.float32(least))
    write("in.nc", {"v": (STEPS, values, {"actual_range": [values.min(), values.max()], "vmax": values.max()})})
    gosz("repack", "in.nc", "out.nc", "--rel", 1e-2, "--chunks", "3x40x40", *way)
    with xr.open_dataset("in.nc") as data:
        data.to_netcdf("saved.nc", engine="h5netcdf", encoding=encoding(data, rel=1e-2, engine="h5netcdf"))
    for name in ("out.nc", "saved.nc"):
        with netCDF4.Dataset(name) as d:
            v = d["v"]
            assert error(v, values) > 0 and [v[:].min(), v[:].max()] == list(v.actual_range) and v.vmax == v[:].max()
    gosz.trip("in.nc", "--rel", 1e-2, out="restored.nc")
    with netCDF4.Dataset("restored.nc") as d:
        assert "actual_range" not in d["v"].ncattrs()


@once
@pytest.mark.parametrize("is_limited", [False, True])
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(("kind", "word"), [("u", "false"), ("i", "true"), ("i", "True"), ("i", "TRUE")])
def test_the_bound_holds_for_each_reading_of_unsigned(
    gosz: Command, kind: str, size: int, word: str, is_limited: bool
) -> None:
    dtype, unsigned, middle = f"{kind}{size}", f"u{size}", 2 ** (8 * size - 1)
    stored = (middle - 60 + 3 * wave(4, 50, 60)).astype(unsigned).view(dtype)
    limits = {"valid_range": np.array([middle - 100, middle + 9], unsigned).view(dtype)} if is_limited else {}
    attributes = {"scale_factor": np.float32(0.5), "_Unsigned": word, "_FillValue": stored.dtype.type(1)}
    write("in.nc", {"v": (STEPS, stored, attributes | limits)})
    gosz("repack", "in.nc", "filter.nc", "--abs", 2)
    gosz("repack", "in.nc", "portable.nc", "--abs", 2, "--portable")
    with xr.open_dataset("in.nc", decode_cf=False) as data:
        data.to_netcdf("saved.nc", engine="h5netcdf", encoding=encoding(data, abs=2, engine="h5netcdf"))
    for name in ("filter.nc", "portable.nc", "saved.nc"):
        largest = error(xr.load_dataset("in.nc").v.values, xr.load_dataset(name).v.values)
        assert largest <= 2 and (largest > 0 or size == 1), name
        with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset(name) as b:
            x, y = a["v"][:], b["v"][:]
            assert np.array_equal(x.mask, y.mask) and np.abs(x - y).filled(0).max() <= 2, name


@pytest.mark.parametrize("fill", [1e20, 0.1])
def test_a_fill_value_that_its_variable_cannot_hold_stays_as_it_is(gosz: Command, fill: float) -> None:
    values = wave(40, 60)
    values[:10] = fill
    with scipy.io.netcdf_file("in.nc", "w") as f:
        f.createDimension("time", 40), f.createDimension("x", 60)
        v = f.createVariable("v", "f4", ("time", "x"))
        v[:], v._FillValue = values, np.float64(fill)
    gosz("repack", "in.nc", "out.nc", "--abs", 0.5)
    gosz("verify", "in.nc", "out.nc")
    with netCDF4.Dataset("out.nc") as d:
        assert d["v"]._FillValue == fill and d["v"]._FillValue.dtype == "f8"
        assert np.array_equal(d["v"][:] == np.float32(fill), values == np.float32(fill)) and error(d["v"], values) > 0
