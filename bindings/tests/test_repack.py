"""gosz repack, and verify and bench on whole files, judged by netCDF4, h5py and xarray."""

import csv
import io
import json
import os
import stat
import subprocess
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from test_files import Command, gosz, program  # noqa: F401

# ruff: noqa: F811 (a test names the fixtures that it uses)

pytestmark = pytest.mark.filterwarnings(r"ignore:WARNING.*not used since", "ignore:invalid value encountered")

FILTER = "47057"
WAYS = pytest.mark.parametrize("way", [[], ["--portable"]], ids=["filter", "portable"])


def wave(*shape: int) -> np.ndarray:
    axes = np.ogrid[tuple(slice(n) for n in shape)]
    smooth = sum(np.sin(axis / (5 + 3 * i)) for i, axis in enumerate(axes))
    return (10 * smooth + 0.01 * np.random.default_rng(1).standard_normal(shape)).astype("f4")


def error(a: Any, b: Any) -> float:
    return float(np.max(np.abs(np.asanyarray(a[...]).astype("f8") - b[...])))


def climate(path: str, format: str = "NETCDF4") -> None:
    values = wave(5, 40, 60)
    with netCDF4.Dataset(path, "w", format=format) as d:
        d.title, d.empty, d.numbers = "Océan <b>", "", np.int16([1, 2])
        for name, length in {"unused": 3, "y": 40, "time": None, "x": 60, "letters": 4}.items():
            d.createDimension(name, length)
        grid = ("time", "y", "x")
        t = d.createVariable("t", "f4", grid, fill_value=-5.25)
        t.setncatts({"units": "K", "coordinates": "where", "precision": 3})
        t[:] = np.ma.masked_where(values > 15, values)
        d.createVariable("time", "f8", ("time",))[:] = np.arange(5) / 3
        d.createVariable("where", "f4", ("y", "x"))[:] = values[0]
        d.createVariable("nav_lat", "f4", ("y", "x"))[:] = values[1]
        d.createVariable("q", "f8", grid)[:] = values / 7
        limited = d.createVariable("limited", "f4", grid)
        limited[:] = values
        limited.valid_range = np.float32([-10.003, 10.003])
        packed = d.createVariable("packed", "i2", grid, fill_value=-64)
        packed.setncatts({"scale_factor": np.float32(0.002), "add_offset": np.float32(3)})
        packed[:] = np.ma.masked_where(values > 15, values)
        d.createVariable("count", "i4", grid)[:] = 1000 * values
        d.createVariable("label", "S1", ("time", "letters"))[:] = np.full((5, 4), b"a")
        d.createVariable("scalar", "f8")[...] = 0.1
        d.createVariable("unwritten", "f4", ("y", "x"))
        if format == "NETCDF4":
            g = d.createGroup("z/inner")
            g.note = ["one", "two"]
            g.createDimension("more", None)
            g.createVariable("t", "f4", ("y", "more"), zlib=True)[:] = values[2]
            g.createVariable("short", "f4", ("y", "more"))[:, :30] = values[2, :, :30]
            g.createVariable("names", str, ("letters",))[:] = np.array(["é", "", "bb", "c"], object)
            g.createVariable("wide", "i8", ("letters",))[:] = 2**62 + np.arange(4)
            pair = d.createCompoundType(np.dtype([("a", "f4"), ("b", "i2")]), "pair")
            g.createVariable("pairs", pair, ("letters",))[:] = np.array([(0.1, 2)] * 4, pair.dtype)
            sky = d.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
            g.createVariable("skies", sky, ("letters",), fill_value=0)[:] = np.uint8([0, 1, 1, 0])
            g.createVariable("ragged", d.createVLType("i4", "list"), ("letters",))[1] = np.int32([1, 2, 3])
            d.createGroup("a")


def assert_same(a: Any, b: Any, share: float) -> set[str]:
    """Compare two groups, and return the variables that record a loss."""

    def outline(g: Any) -> Any:
        dimensions = [(name, len(d), d.isunlimited()) for name, d in g.dimensions.items()]
        return dimensions, list(g.groups), list(g.variables), repr(g.__dict__), list(g.cmptypes), list(g.enumtypes)

    assert outline(a) == outline(b)
    lossy = set()
    for name, v in a.variables.items():
        w, before, after = b[name], v.__dict__, b[name].__dict__
        assert (v.dimensions, v.dtype) == (w.dimensions, w.dtype)
        x, y = v[...], w[...]
        if after.pop("lossy_compression", None):
            lossy.add(f"{a.path}/{name}".lstrip("/"))
            assert np.array_equal(np.ma.getmaskarray(x), np.ma.getmaskarray(y)), name
            assert error(x, y) <= share * (float(x.max()) - float(x.min())), name
        else:
            assert repr(x.tolist()) == repr(y.tolist()), name
        assert repr(before) == repr(after)
    return lossy.union(*(assert_same(a[name], b[name], share) for name in a.groups))


def findings(gosz: Command, *words: Any) -> dict[str, Any]:
    return {v["name"]: v for v in json.loads(gosz.run("verify", *words, "--json").stdout)["variables"]}


@WAYS
@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_all_of_a_netcdf_file_survives(gosz: Command, way: list[str], format: str) -> None:
    climate("in.nc", format)
    inner = ["--var", "z/inner/*"] if format == "NETCDF4" else []
    gosz("repack", "in.nc", "out.nc", "--rel", 1e-3, *inner, *way)
    gosz("repack", "out.nc", "plain.nc", "--plain")
    expected = {"t", "q", "limited", "packed"} | ({"z/inner/t", "z/inner/short"} if format == "NETCDF4" else set())
    for name in ("out.nc", "plain.nc"):
        gosz("verify", "in.nc", name)
        with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset(name) as b:
            assert assert_same(a, b, 1e-3) == expected
        with xr.open_dataset("in.nc") as x, xr.open_dataset(name) as y:
            assert x.coords.identical(y.coords) and x.isnull().equals(y.isnull())
    with h5py.File("out.nc") as out, h5py.File("plain.nc") as plain:
        assert set(out["q"]._filters) == set(out["count"]._filters) == ({"shuffle", "gzip"} if way else {FILTER})
        assert set(plain["count"]._filters) == set(plain["q"]._filters) == {"shuffle", "gzip"}
        assert np.array_equal(out["t"], plain["t"])


@WAYS
def test_all_of_an_hdf5_file_survives(gosz: Command, way: list[str]) -> None:
    values = wave(30, 50, 40)
    values.tofile("outside.raw")
    with h5py.File("other.h5", "w") as f:
        f["v"] = values
    with h5py.File("in.h5", "w", userblock_size=512) as f:
        big = f.create_dataset("g/big", data=values.astype(">f8"), compression="lzf", fillvalue=0.5)
        f["alias"], f["soft"], f["g/loop"] = big, h5py.SoftLink("/g/big"), f["g"]
        f["dangling"], f["external"] = h5py.SoftLink("/none"), h5py.ExternalLink("other.h5", "v")
        f["edges"] = np.arange(31) / 7
        f["edges"].make_scale("edges")
        big.dims[0].attach_scale(f["edges"])
        f["half"], f["complex"], f["flags"] = values.astype("f2"), values.astype("c8"), values > 0
        f["null"], f["none"], f["fixed"] = h5py.Empty("f4"), np.zeros((0, 3)), np.array([b"ab", b"c"] * 3000)
        f.create_dataset("sparse", (10**6, 10**6), "f4", chunks=(10, 10))[5, 5] = 1.5
        f.create_dataset("stored_outside", values.shape, "f4", external="outside.raw")
        layout = h5py.VirtualLayout(values.shape, "f4")
        layout[...] = h5py.VirtualSource("other.h5", "v", values.shape)
        f.create_virtual_dataset("virtual", layout)
        f.create_dataset("texts", data=["é", "b"] * 3000, compression="lzf")
        record = np.dtype([("tag", "u1"), ("name", h5py.string_dtype()), ("to", h5py.ref_dtype)])
        f["records"] = np.array([(1, "x", f["half"].ref), (2, "yy", f["g"].ref)], record)
        f["type"] = np.dtype("i2")
        f["type"].attrs["about"] = "a named type"
        f.attrs.update(matrix=np.eye(2), region=big.regionref[1:3, :, 5], empty=h5py.Empty("i4"))
    with open("in.h5", "r+b") as file:
        file.write(b"MATLAB 7.3")

    gosz("repack", "in.h5", "out.h5", "--abs", 0.01, "--var", "g/big:abs=0.1,edges:exact,*", *way)
    gosz("verify", "in.h5", "out.h5")
    assert Path("out.h5").read_bytes().startswith(b"MATLAB 7.3")
    assert Path("outside.raw").read_bytes() == values.tobytes()
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        assert list(a) == list(b)
        big = b["g/big"]
        assert 0.01 < error(big, values) <= 0.1 and (big.dtype, big.fillvalue) == (">f8", 0.5)
        assert b["alias"] == b["soft"] == b["g/loop/big"] == big and big.dims[0][0] == b["edges"]
        assert b.get("dangling", getlink=True).path == "/none"
        assert b.get("external", getlink=True).filename == "other.h5"
        for name in ("edges", "flags", "none", "fixed", "texts"):
            assert np.array_equal(a[name], b[name]) and a[name].dtype == b[name].dtype, name
        for name in ("stored_outside", "virtual", "half"):
            assert error(b[name], a[name]) <= 0.01 and b[name].chunks and b[name].dtype == a[name].dtype
        assert 0 < np.abs(a["complex"][...] - b["complex"]).max() <= 0.01
        assert b["null"].shape is None and b["sparse"][5, 5] == 1.5
        assert [(name, b[to].name) for _, name, to in b["records"]] == [(b"x", "/half"), (b"yy", "/g")]
        assert b["type"].attrs["about"] == "a named type" and b.attrs["empty"] == h5py.Empty("i4")
        assert np.array_equal(b[b.attrs["region"]][b.attrs["region"]].ravel(), big[1:3, :, 5].ravel())
        assert np.array_equal(b.attrs["matrix"], np.eye(2))


@WAYS
def test_bounds_by_variable_and_kind(gosz: Command, way: list[str]) -> None:
    climate("in.nc")
    named = ["--var", "t:abs=0.5,z/inner/t:exact", "--var", "q:PWREL=1d-2", "--var", "count, where:abs=20"]
    gosz("repack", "in.nc", "out.nc", "--psnr", 60, *named, *way)
    with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset("out.nc") as b:
        assert 0.1 < error(a["t"], b["t"]) <= 0.5 and error(a["z/inner/t"], b["z/inner/t"]) == 0
        assert 0.001 < np.max(np.abs(b["q"][:] / a["q"][:] - 1)) <= 0.01
        assert 1 < error(a["count"], b["count"]) <= 20 and error(a["where"], b["where"]) > 0
        assert 0 < error(a["limited"], b["limited"]) <= 0.021
    gosz("repack", "out.nc", "twice.nc", "--abs", 2, "--portable")
    found = findings(gosz, "in.nc", "twice.nc")
    assert found["t"]["bound"] == {"mode": "abs", "value": 2.5} and found["q"]["plus_share"] == 0.01
    assert not any("failure" in v for v in found.values())


def test_a_relative_bound_spans_all_chunks_and_later_writes_keep_it(gosz: Command) -> None:
    values = wave(7, 50, 70) * np.arange(1, 8, dtype="f4")[:, None, None]
    with h5py.File("in.h5", "w") as f:
        v = f.create_dataset("v", data=values, chunks=(7, 8, 8), maxshape=(None, 50, 70), fillvalue=-3.5)
        v.dims[0].label = "time"
    gosz("repack", "in.h5", "out.h5", "--rel", 1e-3, "--var", "v", "--chunks", "time/2")
    bound = 1e-3 * float(np.ptp(values))
    with h5py.File("out.h5", "r+") as f:
        v = f["v"]
        assert v.chunks == (2, 50, 70) and 0.9 * bound < error(v[0], values[0]) <= bound
        v.resize(9, axis=0)
        assert np.all(v[7:] == -3.5)
        v[7] = 9 * values[0]
    with h5py.File("out.h5") as f:
        assert error(f["v"][:7], values) <= bound and error(f["v"][7], 9 * values[0]) <= bound


@WAYS
def test_no_variable_grows(gosz: Command, way: list[str]) -> None:
    noise = np.random.default_rng(1).integers(-32000, 32000, (3, 500, 400), "i2")
    with netCDF4.Dataset("in.nc", "w") as d:
        for name, length in zip(("time", "y", "x"), noise.shape, strict=True):
            d.createDimension(name, length)
        for name, data, options in [
            ("noise", noise, {}),
            ("repeats", np.tile(noise[0, :, :1], (3, 1, 400)), {"zlib": True, "complevel": 9, "shuffle": False}),
        ]:
            v = d.createVariable(name, "i2", ("time", "y", "x"), **options)
            v[:] = data
            v.scale_factor = 0.1
    gosz("repack", "in.nc", "out.nc", "--abs", 0.01, *way)
    with h5py.File("in.nc") as a, h5py.File("out.nc") as b:
        for name in ("noise", "repeats"):
            assert b[name].id.get_storage_size() <= a[name].id.get_storage_size() and error(a[name], b[name]) == 0
    assert os.path.getsize("out.nc") <= os.path.getsize("in.nc")


@WAYS
@pytest.mark.parametrize("kind", [">i2", "u1", "i1", "i4"])
def test_packed_numbers_keep_their_flags(gosz: Command, way: list[str], kind: str) -> None:
    stored = (4 * wave(6, 80, 90) + 125).astype("i4").astype(kind)
    with netCDF4.Dataset("in.nc", "w") as d:
        axes = [d.createDimension(name, length) for name, length in zip("zyx", stored.shape, strict=True)]
        v = d.createVariable("v", kind, axes, fill_value=100, endian="big" if kind == ">i2" else "native")
        v[:] = stored
        v.setncatts({"scale_factor": -0.5, "valid_min": stored.dtype.type(21), "missing_value": 1e20})
        if kind == "i1":
            v._Unsigned = "true"
    gosz("repack", "in.nc", "out.nc", "--abs", 2.6, "--var", "*", *way)
    gosz("verify", "in.nc", "out.nc")
    with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset("out.nc") as b:
        assert assert_same(a, b, 0.05) == {"v"} and 1 < error(a["v"], b["v"]) <= 2.6


def test_a_folder_goes_on_past_a_bad_file_and_stays_private(gosz: Command) -> None:
    Path("run/deep").mkdir(0o700, parents=True)
    for name in ("run/a.nc", "run/deep/wrfout_d01"):
        climate(name, "NETCDF3_64BIT_OFFSET")
    Path("run/a.nc").chmod(0o600)
    Path("run/cut.nc").write_bytes(Path("run/a.nc").read_bytes()[:5000])
    Path("run/notes.txt").write_text("no data")
    done = gosz.run("repack", "run", "run/small", "--abs", 0.1, "--var", "q:exact")
    assert done.returncode == 1
    assert "cut.nc cannot be opened: the file is truncated" in done.stderr and "1 of 3" in done.stderr
    assert "notes.txt" in done.stderr
    assert sorted(p.name for p in Path("run/small").rglob("*")) == ["a.nc", "deep", "wrfout_d01"]
    assert [stat.S_IMODE(os.stat(f"run/small/{name}").st_mode) for name in ("a.nc", "deep")] == [0o600, 0o700]
    gosz("verify", "run/deep/wrfout_d01", "run/small/deep/wrfout_d01")
    assert "is also the input" in gosz.refuses("repack", "run", "run/.", "--abs", 1, "-f")
    assert 'no variable "Q"' in gosz.refuses("repack", "run", "other", "--abs", 1, "--var", "Q:exact")


def test_refusals_leave_nothing(gosz: Command) -> None:
    climate("in.nc")
    Path("text.nc").write_text("no data")
    for words, cause in {
        "in.nc out.nc": "the error bound is missing",
        "in.nc out.nc --plain --abs 1": "takes no bound",
        "in.nc out.nc --abs 1 --portable -c cuszp": "take no codec",
        "in.nc out.nc --abs 1 --var t:0.1": "NAME:exact",
        "in.nc out.nc --var t": "give the file one",
        "in.nc out.nc --var t:abs=0,5": "positive",
        "in.nc out.nc --var t:abs=1 --var t:exact": "another bound",
        "in.nc out.nc --var names:abs=1": "can only be exact",
        "in.nc out.nc --abs 1 --chunks lat=1": 'no dimension "lat"',
        "in.nc out.nc --abs 1 --memory 100K": "past the limit",
        "in.nc in.nc --abs 1 -f": "also the input",
        "in.nc text.nc --abs 1": "--force",
        "text.nc out.nc --abs 1": "not a NetCDF or HDF5 file",
    }.items():
        assert cause in gosz.refuses("repack", *words.split()), words
    assert sorted(os.listdir()) == ["in.nc", "text.nc"]


def test_verify_finds_each_kind_of_harm(gosz: Command) -> None:
    climate("in.nc")
    gosz("repack", "in.nc", "out.nc", "--abs", 0.1, "--portable")
    with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset("out.nc") as b:
        misses, missing = b["t"][:].astype("f8") - a["t"][:], np.ma.count_masked(a["t"][:])
    t = findings(gosz, "in.nc", "out.nc")["t"]
    assert (t["max_error"], t["missing"]) == (abs(misses).max(), missing) and np.isclose(t["bias"], misses.mean())
    with h5py.File("out.nc", "r+") as f:
        assert t["ratio"] == f["t"].nbytes / f["t"].id.get_storage_size()
        f["t"][0, 0, 0] = -5.25
        f["q"][1, 2, 3] += 0.25
        f["where"][0, 0] += 1e-6
        f["z/inner/names"][0] = "e"
        f["z/inner/wide"][0] += 1
        f["packed"].attrs["add_offset"] = np.float32(4)
        del f["limited"].attrs["valid_range"], f["count"]
    failures = {name: v["failure"] for name, v in findings(gosz, "in.nc", "out.nc").items() if "failure" in v}
    causes = {
        "t": "mask",
        "limited": "mask",
        "q": "at [1 2 3]",
        "where": "must be exact",
        "z/inner/names": "differ",
        "z/inner/wide": "differ",
        "packed": "add_offset",
        "count": "lacks",
    }
    assert failures.keys() == causes.keys() and all(causes[name] in failures[name] for name in causes)
    assert "8 of" in gosz.refuses("verify", "in.nc", "out.nc")
    gosz("verify", "in.nc", "out.nc", "--var", "nav_lat")


def test_verify_reports_a_damaged_chunk(gosz: Command) -> None:
    climate("in.nc")
    gosz("repack", "in.nc", "out.nc", "--abs", 0.01)
    with h5py.File("out.nc") as f:
        chunk = f["q"].id.get_chunk_info(0)
    with open("out.nc", "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"damage")
    assert "checksum" in gosz.refuses("verify", "in.nc", "out.nc")
    assert "checksum" in gosz.refuses("repack", "out.nc", "plain.nc", "--plain")


@pytest.mark.parametrize("userblock", [0, 512])
def test_every_storage_gives_the_same_values(gosz: Command, userblock: int) -> None:
    values = wave(70, 150, 130)
    storages: dict[str, Any] = {
        "contiguous": {},
        "deflated": {"chunks": (9, 64, 50), "compression": "gzip"},
        "shuffled": {"chunks": (70, 7, 11), "compression": "gzip", "shuffle": True},
        "summed": {"chunks": (1, 150, 130), "compression": "gzip", "fletcher32": True},
    }
    with h5py.File("in.h5", "w", userblock_size=userblock) as f:
        for name, storage in storages.items():
            f.create_dataset(name, data=values, **storage)
            f.create_dataset(name + " big-endian", data=values.astype(">f8"), **storage)
            f.create_dataset(name + " in part", values.shape, "f4", fillvalue=3, **storage)[5:20] = values[5:20]
        f["deflated"].id.write_direct_chunk((0, 0, 0), values[:9, :64, :50].tobytes(), filter_mask=1)
    gosz("repack", "in.h5", "out.h5", "--abs", 0.01, "--var", "*", "--portable", "--chunks", "20x100x100")
    with h5py.File("in.h5") as before, h5py.File("out.h5") as after:
        for name in before:
            assert error(before[name][...], after[name][...]) <= 0.01, name

    with h5py.File("in.h5") as f:
        chunk = f["shuffled"].id.get_chunk_info(3)
    with open("in.h5", "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"damage")
    assert "shuffled" in gosz.refuses("repack", "in.h5", "damaged.h5", "--abs", 0.01, "--var", "*")


def test_the_page_has_maps_and_keeps_names_as_text(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as f:
        f["<script>"] = wave(4, 60, 80)
        f["<script>"].attrs["units"] = "<i>"
    Path("in.h5").chmod(0o600)
    gosz("repack", "in.h5", "out.h5", "--abs", 0.1, "--var", "*")
    gosz("verify", "in.h5", "out.h5", "--html", "page.html")
    page = Path("page.html").read_text()
    assert page.count("data:image/png") == 8 and "&lt;script&gt;" in page and "<script>" not in page
    assert "<i>" not in page and stat.S_IMODE(os.stat("page.html").st_mode) == 0o600


def test_bench_takes_every_field(gosz: Command) -> None:
    climate("in.nc", "NETCDF3_CLASSIC")

    def fields(*flags: str) -> set[str]:
        done = gosz.run("bench", "in.nc", "-c", "cuszp", "--device", "cpu", "--csv", "-", *flags)
        assert done.returncode == 0, done.stderr
        return {row["field"] for row in csv.DictReader(io.StringIO(done.stdout))}

    assert fields() == {"in/t", "in/q", "in/limited", "in/packed"}
    assert fields("--var", "t,q") == {"in/t", "in/q"}


def corpus() -> list[Path]:
    folders = [Path(name) for name in os.environ.get("GOSZ_TEST_CORPUS", "").split(os.pathsep) if name]
    return [path for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in (".nc", ".cdf")]


@pytest.mark.parametrize("path", corpus(), ids=str)
@pytest.mark.parametrize("gosz", ["system"], indirect=True)
def test_a_real_file(gosz: Command, path: Path) -> None:
    subprocess.run(["nccopy", "-4", "-d5", "-s", path, "lossless.nc"], check=True)
    for way in ([], ["--portable"]):
        gosz("repack", path, "out.nc", "--rel", 1e-3, "-f", *way)
        gosz("verify", path, "out.nc")
        assert os.path.getsize("out.nc") <= 1.02 * os.path.getsize("lossless.nc")
        with netCDF4.Dataset(path) as a, netCDF4.Dataset("out.nc") as b:
            assert_same(a, b, 1e-3)
