"""gosz verify on the structure of files and on folders, and the check and the skipping that repack does."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from gosz.xarray import encoding
from test_files import Command, gosz, program  # noqa: F401
from test_repack import climate, findings, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)

pytestmark = pytest.mark.filterwarnings(r"ignore:WARNING.*not used since", "ignore:invalid value encountered")


def write_hdf5(path: str, **changed: Any) -> None:
    """Write a file that has one of everything. A keyword replaces the default of its name."""
    get = changed.get
    with h5py.File(path, "w", userblock_size=512, track_order=True) as f:
        for name in get("order", "ab"):
            f[name] = np.arange(6.0)
        f["hard"], f["soft"] = f[get("hard", "a")], get("soft", h5py.SoftLink("/a"))
        f["outside"] = h5py.ExternalLink(get("file", "other.h5"), "v")
        f["type"] = np.dtype(get("named", "i2"))
        f["type"].attrs["about"] = get("about", "a type")
        f.create_dataset("typed", (3,), f["type"] if get("is_named", True) else "i2")
        g = f.create_group("g", track_order=True)
        for name, value in get("attributes", {"n": np.int16([1, 2]), "s": "x"}).items():
            g.attrs[name] = value
        for name in get("groups", ["empty"]):
            g.create_group(name)
        f.id.set_comment(b"g", get("comment", b"raw"))
        f["scale"], f["other_scale"] = np.arange(6), np.arange(6)
        f["scale"].make_scale(), f["other_scale"].make_scale()
        v = f.create_dataset(
            "v", data=wave(6), dtype=get("dtype", "<f4"), maxshape=get("most", (9,)), fillvalue=get("fill", 2)
        )
        v.dims[0].attach_scale(f[get("scale", "scale")])
        f["pairs"] = np.array([(1, 2)], [(name, "f4") for name in get("members", "pq")])
        f["cloud"] = np.array([0, 1], h5py.enum_dtype(get("labels", {"no": 0, "yes": 1}), "u1"))
        f["references"] = np.array([f[get("referent", "a")].ref], h5py.ref_dtype)
        f.attrs["region"] = f["a"].regionref[get("region", slice(0, 2))]
        f["zero"] = [get("zero", 0.0), 1]
    with open(path, "r+b") as file:
        file.write(get("block", b"MATLAB"))


HDF5_CHANGES: list[tuple[dict[str, Any], str]] = [
    ({"order": "ba"}, "took its place"),
    ({"hard": "b"}, "hard link hard: its target was a and is b"),
    ({"soft": h5py.SoftLink("/b")}, "soft link soft: its target was /a and is /b"),
    ({"soft": np.arange(6.0)}, "it is a variable in the copy"),
    ({"file": "else.h5"}, "external link outside"),
    ({"named": "u2"}, "named type type: its type was int16 and is uint16"),
    ({"about": "another"}, 'attribute about was "a type" and is "another"'),
    ({"is_named": False}, "was the named type type, int16 and is int16"),
    ({"attributes": {"n": np.int16([1, 3]), "s": "x"}}, "group g: attribute n was 1 2 and is 1 3"),
    ({"attributes": {"n": np.int32([1, 2]), "s": "x"}}, "another type: it was int16 and is int32"),
    ({"attributes": {"n": np.int16([[1, 2]]), "s": "x"}}, "another shape: it was 2 and is 1x2"),
    ({"attributes": {"n": np.int16([1, 2]), "s": np.bytes_("x")}}, "attribute s has another type"),
    ({"attributes": {"n": np.int16([1, 2])}}, "attribute s is gone"),
    ({"attributes": {"n": np.int16([1, 2]), "s": "x", "t": ""}}, "attribute t is new"),
    ({"attributes": {"s": "x", "n": np.int16([1, 2])}}, "another order"),
    ({"groups": []}, "group g/empty: the copy lacks it"),
    ({"groups": ["empty", "more"]}, "group g/more: only the copy has it"),
    ({"comment": b"cooked"}, 'its comment was "raw" and is "cooked"'),
    ({"dtype": ">f4"}, "was float32 and is big-endian float32"),
    ({"most": (None,)}, "its maximum shape was 9 and is unlimited"),
    ({"fill": 3}, "its fill value was 2"),
    ({"scale": "other_scale"}, "was references to scale and is references to other_scale"),
    ({"members": "qp"}, 'is compound {"q"'),
    ({"labels": {"yes": 0, "no": 1}}, 'is enum {00: "yes"'),
    ({"referent": "b"}, "its elements differ"),
    ({"region": slice(2, 4)}, "attribute region has other values"),
    ({"zero": -0.0}, "was 0 and is -0"),
    ({"block": b"OCTAVE"}, "its user block"),
]


def failure(gosz: Command, *words: Any) -> str:
    done = gosz.run("verify", *words)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_any_change_to_an_hdf5_file_fails(gosz: Command) -> None:
    write_hdf5("a.h5"), write_hdf5("b.h5")
    gosz("verify", "a.h5", "b.h5")
    gosz("repack", "a.h5", "copy.h5", "--plain")
    for change, words in HDF5_CHANGES:
        write_hdf5("b.h5", **change)
        assert words in failure(gosz, "a.h5", "b.h5"), change


def swap_dimensions(d: Any) -> None:
    d.renameDimension("unused", "spare"), d.renameDimension("letters", "unused"), d.renameDimension("spare", "letters")


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_any_change_to_a_netcdf_file_fails(gosz: Command, format: str) -> None:
    climate("in.nc", format)
    gosz("repack", "in.nc", "out.nc", "--abs", 0.1, "--portable")
    changes = {
        'the root group: attribute title was "Océan <b>" and is "Sea"': lambda d: d.setncattr("title", "Sea"),
        "attribute numbers has another type": lambda d: d.setncattr("numbers", np.float32([1, 2])),
        "attribute units has another type": lambda d: d["t"].setncattr_string("units", "K"),
        'attribute units was "K" and is "C"': lambda d: d["t"].setncattr("units", "C"),
        "attribute calendar is new": lambda d: d["time"].setncattr("calendar", "noleap"),
        "attribute coordinates is gone": lambda d: d["t"].delncattr("coordinates"),
        "attribute keepbits is new": lambda d: d["t"].setncattr("keepbits", 9),
        "was (time, letters) and is (time, unused)": swap_dimensions,
        "dimension extra: only the copy has it": lambda d: d.createDimension("extra", 2),
        "variable extra: only the copy has it": lambda d: d.createVariable("extra", "f4"),
    }
    for words, change in changes.items():
        shutil.copy("out.nc", "changed.nc")
        with netCDF4.Dataset("changed.nc", "a") as d:
            change(d)
        assert words in failure(gosz, "in.nc", "changed.nc")
    report = json.loads(gosz.run("verify", "in.nc", "changed.nc", "--json").stdout)
    assert not report["passed"]
    assert report["differences"] == [{"path": "extra", "kind": "variable", "change": "only the copy has it"}]
    assert "only the copy has it" in failure(gosz, "in.nc", "changed.nc", "--html", "-")
    gosz("verify", "in.nc", "changed.nc", "--var", "t")


def test_a_classic_file_may_need_other_names(gosz: Command) -> None:
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as d:
        d.createDimension("xAy", 20000)
        d.createVariable("xAy", "i4", ("xAy",))[:] = np.arange(20000)
        d.createVariable("uAv", "i2", ("xAy",)).setncatts({"NAMF": "wind", "_FillValuf": 0.5})
    data = Path("in.nc").read_bytes().replace(b"xAy", b"x\ty").replace(b"uAv", b"-uv")
    Path("in.nc").write_bytes(data.replace(b"NAMF", b"NAME").replace(b"Valuf", b"Value"))
    gosz("repack", "in.nc", "out.nc", "--plain")
    gosz("verify", "in.nc", "out.nc")
    with netCDF4.Dataset("out.nc") as d:
        assert d["_uv"].dimensions == ("x_y",) and d["_uv"].ncattrs() == ["NAME_", "_FillValue"]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_what_xarray_wrote_passes_unless_it_means_something_else(gosz: Command, format: str) -> None:
    with netCDF4.Dataset("in.nc", "w", format=format) as d:
        for name, length in {"time": None, "y": 40, "x": 60, "ends": 2, "unused": 3}.items():
            d.createDimension(name, length)
        units = "Hours since 2000-1-1 00:00:00"
        d.createVariable("time", "f8", ("time",)).setncatts({"units": units, "bounds": "edges"})
        d.createVariable("edges", "f8", ("time", "ends")).units = units
        d["time"][:], d["edges"][:] = np.arange(5), np.arange(5)[:, None] + [0, 1]
        d.createVariable("height", "f4")[...] = 2
        d.createVariable("crs", "S1")[...] = b"c"
        for name in "tq":
            d.createVariable(name, "f4", ("time", "y", "x"))[:] = wave(5, 40, 60)
        d["t"].setncatts({"units": "K", "coordinates": "height"})

    def write(**time: str) -> None:
        with xr.open_dataset("in.nc") as data:
            data["time"].encoding.update(time)
            data.to_netcdf("out.nc", engine="h5netcdf", encoding=encoding(data, rel=1e-3, engine="h5netcdf"))

    write()
    gosz("verify", "in.nc", "out.nc")
    assert findings(gosz, "in.nc", "out.nc")["t"]["max_error"] > 0
    with h5py.File("out.nc", "r+") as f:
        f["time"].attrs["units"] = "hours since 2000-01-02"
    assert "attribute units was" in failure(gosz, "in.nc", "out.nc")
    write(calendar="noleap")
    assert "attribute calendar is new" in failure(gosz, "in.nc", "out.nc")


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize("most", [(40000, None), (None, 40000), (None, None), (40000, 40000)])
def test_sparse_datasets_are_compared_where_either_is_written(gosz: Command, libver: str, most: Any) -> None:
    def write(path: str, points: dict[tuple[int, int], int], chunk: tuple[int, int] = (100, 100)) -> None:
        with h5py.File(path, "w", libver=(libver, "v110")) as f:
            x = f.create_dataset("x", (40000, 40000), "f4", chunks=chunk, maxshape=most)
            for place, value in points.items():
                x[place] = value

    points = {(200, 0): 1, (0, 500): 2, (39999, 39999): 3}
    write("a.h5", points), write("b.h5", points, (64, 150))
    gosz("verify", "a.h5", "b.h5")
    for other in (points | {(200, 0): 9}, points | {(700, 30000): 9}, {(200, 0): 1, (0, 500): 2}):
        write("b.h5", other)
        assert "1 of 1600000000 values are wrong" in failure(gosz, "a.h5", "b.h5")


def test_a_copy_that_differs_does_not_appear(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as f:  # Its elements are others at each reading.
        f.create_dataset("v", (64,), "u1", external=[("/dev/urandom", 0, 64)])
    assert "in the copy fail, and v is the first" in gosz.refuses("repack", "in.h5", "out.h5", "--plain")
    assert os.listdir() == ["in.h5"]
    gosz("repack", "in.h5", "out.h5", "--plain", "--no-verify")


def make_run() -> None:
    Path("run/deep").mkdir(parents=True)
    climate("run/a.nc"), climate("run/deep/b", "NETCDF3_CLASSIC")
    Path("run/notes.txt").write_text("no data")


def test_verify_takes_folders(gosz: Command) -> None:
    make_run()
    gosz("repack", "run", "run/small", "--abs", 0.1, "--portable")
    done = gosz.run("verify", "run", "run/small")
    assert done.returncode == 0 and done.stdout.count(": ok") == 2 and "notes.txt" in done.stderr
    gosz("verify", "run/a.nc", "run/small")
    gosz("verify", "run", "run/small", "--var", "names")
    assert 'no variable "none"' in gosz.refuses("verify", "run", "run/small", "--var", "none")
    assert "must be one too" in gosz.refuses("verify", "run", "run/small/a.nc")

    os.rename("run/small/deep/b", "run/small/c")
    with netCDF4.Dataset("run/small/a.nc", "a") as d:
        d.title = "other"
    text = failure(gosz, "run", "run/small")
    assert all(
        words in text for words in ("b has no copy", "attribute title", "2 of 2 files", "no original, such as c")
    )
    report = json.loads(gosz.run("verify", "run", "run/small", "--json").stdout)
    assert (report["passed"], len(report["files"]), len(report["errors"])) == (False, 1, 1)


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile], ids=["stamped", "unstamped"])
def test_a_folder_that_is_run_again_skips_only_what_is_finished(gosz: Command, copy: Any) -> None:
    def again(*flags: Any) -> Any:
        return gosz.run("repack", "run", "out", *flags)

    def change_a_byte(path: str) -> None:
        before, data = os.stat(path), bytearray(Path(path).read_bytes())
        data[len(data) // 2] ^= 0x40
        Path(path).write_bytes(data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    make_run()
    gosz("repack", "run", "first", "--abs", 0.1)
    shutil.copytree("first", "out", copy_function=copy)
    os.remove("out/a.nc")
    inode = os.stat("out/deep/b").st_ino
    done = again("--abs", 0.1)
    assert done.returncode == 0 and "skipped 1 " in done.stderr
    assert Path("out/a.nc").read_bytes() == Path("first/a.nc").read_bytes()
    for flags in (["--abs", 0.2], ["--abs", 0.1, "--portable"], ["--abs", 0.1, "--var", "q:exact"], ["--plain"]):
        done = again(*flags)
        assert done.returncode == 1 and done.stderr.count("is not what these options make") == 2, flags
    change_a_byte("out/a.nc")
    with netCDF4.Dataset("run/deep/b", "a") as d:
        d["count"][0, 0, 0] += 1
    assert again("--abs", 0.1).stderr.count("is not what these options make") == 2
    assert os.stat("out/deep/b").st_ino == inode
    assert "skipped" not in gosz("repack", "run", "out", "--abs", 0.1, "--force")
    assert "skipped 2 " in gosz("repack", "run", "out", "--abs", 0.1, "--no-verify")
