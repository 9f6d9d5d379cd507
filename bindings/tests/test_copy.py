"""What the copy that gosz repack writes keeps of a file's storage and structure, judged by the formats' own tools."""

import ctypes
import os
import re
import stat
import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pytest
from test_files import Command, gosz, program  # noqa: F401
from test_repack import FILTER, WAYS, error, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)

ONE_LIBRARY = pytest.mark.parametrize("gosz", ["system"], indirect=True)


def create(name: str = "in.h5", **options: Any) -> h5py.File:
    """A file that is sure to shrink, and so is never copied byte for byte. Only `field` is given a bound."""
    f = h5py.File(name, "w", **options)
    f["field"] = wave(100, 1000)
    f["zeros"] = np.zeros(1 << 17)
    return f


def repack(gosz: Command, *flags: Any) -> str:
    notes = gosz("repack", "in.h5", "out.h5", "-f", "--var", "field:abs=0.1", *flags)
    assert "as it is" not in notes
    return notes


def stored(d: h5py.Dataset, corners: Any = None) -> list[Any]:
    corners = corners or [tuple(s.start for s in chunk) for chunk in d.iter_chunks()]
    return [d.id.read_direct_chunk(corner) for corner in corners]


def filters(d: h5py.Dataset) -> list[Any]:
    properties = d.id.get_create_plist()
    return [properties.get_filter(i)[0:3:2] for i in range(properties.get_nfilters())]


def superblock(name: str) -> int:
    return Path(name).read_bytes()[8]


def test_chunks_that_cannot_be_bettered_go_over_as_bytes(gosz: Command) -> None:
    noise = 3000 * np.random.default_rng(1).random((200, 200), "f4")
    with create() as f:
        f.create_dataset("scaled", data=noise, scaleoffset=1, chunks=(200, 200))
        f.create_dataset("summed", data=noise.view("u4") * 2654435761, chunks=(1, 30), fletcher32=True)
        f.create_dataset("tiny", data=noise[:9], chunks=(1, 4), compression="lzf", shuffle=True)
        f["tiny"].id.write_direct_chunk((1, 4), noise[0, :4].tobytes(), filter_mask=3)
        options = {"compression": 40000, "compression_opts": (7, 8), "allow_unknown_filter": True}
        unknown = f.create_dataset("unknown", (100, 100), "f4", chunks=(50, 100), **options)
        for row in (0, 50):
            unknown.id.write_direct_chunk((row, 0), b"only its own plug-in reads this %d" % row)
    repack(gosz)
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        for name in ("scaled", "summed", "tiny", "unknown"):
            assert (filters(a[name]), stored(a[name])) == (filters(b[name]), stored(b[name])), name
        assert np.array_equal(a["scaled"], b["scaled"]) and np.array_equal(a["tiny"], b["tiny"])
    assert "HDF5_PLUGIN_PATH" in gosz.refuses("repack", "in.h5", "plain.h5", "--plain")
    assert "HDF5_PLUGIN_PATH" in gosz.refuses("repack", "in.h5", "lossy.h5", "--var", "unknown:abs=1")


SHIFTING_FILTER = r"""
#include <hdf5.h>
#include <string.h>
/* As some filters do, it puts a word of its own before the parameters of each new dataset. */
static herr_t set_local(hid_t plist, hid_t type, hid_t space) {
  unsigned flags, words[16] = {1};
  size_t count = 15;
  H5Pget_filter_by_id2(plist, 40001, &flags, &count, words + 1, 0, NULL, NULL);
  return H5Pmodify_filter(plist, 40001, flags, count + 1, words);
}
static size_t filter(unsigned flags, size_t count, const unsigned words[], size_t size, size_t* room, void** data) {
  for (size_t i = 0; i < size; i++) ((char*)*data)[i] ^= words[1];
  return size;
}
static const H5Z_class2_t shifting = {1, 40001, 1, 1, "shifting", NULL, set_local, filter};
int H5PLget_plugin_type(void) { return 0; }
const void* H5PLget_plugin_info(void) { return &shifting; }
"""


@ONE_LIBRARY
def test_a_filter_that_rewrites_its_parameters_is_taken_off(gosz: Command) -> None:
    Path("plugin").mkdir()
    Path("filter.c").write_text(SHIFTING_FILTER)
    subprocess.run(
        "cc -shared -fPIC -o plugin/libf.so filter.c $(pkg-config --cflags --libs hdf5-serial)", shell=True, check=True
    )
    noise = np.random.default_rng(1).integers(0, 256, 5000, "u1")
    with create() as f:
        d = f.create_dataset(
            "v",
            noise.shape,
            "u1",
            chunks=noise.shape,
            compression=40001,
            compression_opts=(1, 99),
            allow_unknown_filter=True,
        )
        d.id.write_direct_chunk((0,), (noise ^ 99).tobytes())
    done = gosz.run("repack", "in.h5", "out.h5", "--var", "field:abs=1", HDF5_PLUGIN_PATH="plugin")
    assert done.returncode == 0, done.stderr
    with h5py.File("out.h5") as f:
        assert np.array_equal(f["v"], noise) and f["v"].chunks == noise.shape


def test_its_own_output_is_repacked_again(gosz: Command) -> None:
    with create() as f:
        f.create_dataset("v", data=wave(6, 100, 90), maxshape=(None, 100, 90))
    gosz("repack", "in.h5", "once.h5", "--var", "v:abs=0.1")
    for flags in ([], ["--var", "v:abs=1e-5"]):
        assert "as it is" not in gosz("repack", "once.h5", "twice.h5", "-f", "--var", "field:abs=1", *flags)
        with h5py.File("once.h5") as a, h5py.File("twice.h5") as b:
            assert FILTER in b["v"]._filters and stored(a["v"]) == stored(b["v"])


@WAYS
@pytest.mark.parametrize("size", [2, 4])
def test_short_addresses(gosz: Command, way: list[str], size: int) -> None:
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(size, size)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_V18)
    sweep = np.random.default_rng(1).integers(0, 4, (36, 50), "u1")
    with h5py.File(h5py.h5f.create(b"in.h5", fcpl=creation, fapl=access)) as f:
        f["field"] = wave(100, 100)
        f.create_dataset("sweep", data=sweep, chunks=(3, 50), compression=9)
        f["names"] = ["a", "bc"]
    repack(gosz, *way)
    with h5py.File("out.h5") as f:
        assert np.array_equal(f["sweep"], sweep) and list(f["names"]) == [b"a", b"bc"]


@WAYS
def test_an_exact_dataset_of_plain_hdf5_keeps_its_chunk_shape(gosz: Command, way: list[str]) -> None:
    index = np.arange(8192, dtype="u4")[None]
    with create() as f:
        f.create_dataset("index", data=index, chunks=(1, 1024), maxshape=(None, 8192))
        f.create_dataset("packed", data=index, chunks=(1, 512), compression="lzf")
        f.create_dataset(
            "noise", data=np.random.default_rng(1).integers(0, 256, 900, "u1"), chunks=9, compression="lzf"
        )
        f.create_dataset("constant", data=np.full((90, 90), 0.5), chunks=(30, 30))
        f.create_dataset("texts", data=["a", "bc"] * 50, chunks=(7,))
        f.create_dataset("empty", (0, 5), "i4", chunks=(3, 5), maxshape=(None, 5), compression="lzf")
        # The library lets a chunk be longer than its axis can ever be, if that starts empty.
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((500,))
        h5py.h5d.create(f.id, b"short", h5py.h5t.STD_I32LE, h5py.h5s.create_simple((0,), (9,)), properties).set_extent(
            (9,)
        )
        f["short"][:] = np.arange(9)
    repack(gosz, "--var", "constant:abs=0.1", *way)
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        for name in a.keys() - {"field", "zeros"}:
            assert (a[name].chunks, a[name].maxshape) == (b[name].chunks, b[name].maxshape), name
            assert np.array_equal(a[name], b[name]), name
        assert b["index"].id.get_storage_size() < index.nbytes / 4


@WAYS
@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_sparse_datasets_stay_sparse(gosz: Command, way: list[str], libver: str) -> None:
    shape, corners = (3000, 3000, 3000), [(0, 0, 40), (0, 20, 0), (10, 0, 0), (10, 30, 20), (20, 10, 10)]
    limits = {"first": (None, 3000, 3000), "middle": (4000, None, 3000), "last": (3000, 3005, None), "all": (None,) * 3}
    with create(libver=libver) as f:
        for name, most in limits.items():
            d = f.create_dataset(name, shape, "i4", chunks=(10, 10, 10), maxshape=most, compression="lzf", fillvalue=-1)
            for i, corner in enumerate(corners):
                d[corner] = i
        f.create_dataset("texts", (10**5, 10**5), h5py.string_dtype(), chunks=(10, 10), maxshape=(None, None))[
            70, 5
        ] = "é"
    repack(gosz, *way)
    assert os.path.getsize("out.h5") < 300_000
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        for name in limits:
            assert b[name].id.get_num_chunks() == len(corners), name
            assert np.array_equal(a[name][:50, :50, :50], b[name][:50, :50, :50]), name
        assert b["texts"].asstr()[70, 5] == "é"


@pytest.mark.parametrize("most", [(2**31 - 1, 100, 100), (None, 2**31 - 1, 100), (10, 2**40, None)])
def test_a_large_finite_limit_costs_no_room(gosz: Command, most: tuple[Any, ...]) -> None:
    values = wave(10, 100, 100)
    with h5py.File("in.h5", "w") as f:
        f.create_dataset("field", data=values, maxshape=most, chunks=(1, 50, 50))
        f.create_dataset("exact", data=values.astype("i4"), maxshape=most, chunks=(1, 50, 50))
    repack(gosz, "--chunks", "2x50x50")
    assert os.path.getsize("out.h5") < os.path.getsize("in.h5") / 4
    with h5py.File("out.h5") as f:
        assert f["field"].maxshape == f["exact"].maxshape == most and 0 < error(f["field"], values) <= 0.1


@WAYS
def test_names_types_and_comments_are_kept(gosz: Command, way: list[str]) -> None:
    with create(track_order=True) as f:
        f["pair"], f["hidden"], f["number"] = np.dtype([("a", "f4"), ("b", "i2")]), np.dtype("i2"), np.dtype("f4")
        f.create_dataset("table", (1000,), f["pair"])[:] = np.ones(1000, f["pair"].dtype)
        f.create_dataset("g/field", data=wave(90, 90), dtype=f["number"])
        f.create_dataset("g/few", data=[1, 2], dtype=f["hidden"])
        f["g"].attrs.create("z", 3, dtype=f["hidden"])
        f["g"].attrs["a"] = 1
        f["hidden"].attrs["about"] = "it loses its link"
        del f["hidden"]
        f.move("pair", "later than its dataset")
        f["g/.."], f["../x"], f["é"] = np.arange(5), np.arange(6), h5py.SoftLink("/g/..")
        for name in (b".", b"g", b"table", b"g/field", b"number"):
            f.id.set_comment(name, b"about " + name)
    repack(gosz, *way)

    def dump(name: str) -> list[str]:
        text = subprocess.run(
            ["h5dump", "-A", "-q", "creation_order", name], capture_output=True, text=True, check=True
        )
        without_record = re.sub(r'(?s)\n( *)ATTRIBUTE "lossy_compression".*?\n\1\}', "", text.stdout)
        return re.sub(r"#\d+", "#", without_record).splitlines()[1:]

    assert dump("in.h5") == dump("out.h5")
    with h5py.File("out.h5") as f:
        assert all(f[name].id.get_type().committed() for name in ("table", "g/field", "g/few"))
        assert h5py.Datatype(f["g/few"].id.get_type()).attrs["about"] == "it loses its link"
        assert f.id.get_comment(b"g/field") == b"about g/field" and f.id.links.get_info("é".encode()).cset == 1
        assert list(f["é"]) == list(range(5)) and list(f["../x"]) == list(range(6))


def test_a_fill_value_that_is_a_reference_leads_to_the_copys_object(gosz: Command) -> None:
    library = ctypes.CDLL(h5py.h5p.__file__)  # h5py has no call for such a fill value.
    with create(track_order=True) as f:
        f["empty"] = [7]
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        address = ctypes.c_uint64(h5py.h5o.get_info(f["empty"].id).addr)
        ids = ctypes.c_int64(properties.id), ctypes.c_int64(h5py.h5t.STD_REF_OBJ.id)
        assert library.H5Pset_fill_value(*ids, ctypes.byref(address)) == 0
        h5py.h5d.create(f.id, b"cells", h5py.h5t.STD_REF_OBJ, h5py.h5s.create_simple((3,)), properties)
        f["alias"] = f["cells"]
        f.move("empty", "last")
    repack(gosz)
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        assert list(a) == list(b) and b[b["cells"][1]].name == "/last"


def virtual(f: h5py.File, name: str, *sources: tuple[str, str]) -> None:
    layout = h5py.VirtualLayout((len(sources), 100, 1000), "f4")
    for i, source in enumerate(sources):
        layout[i] = h5py.VirtualSource(*source, (100, 1000))
    f.create_virtual_dataset(name, layout)


def series(f: h5py.File, name: str, pattern: bytes) -> None:
    space = h5py.h5s.create_simple((0, 1000), (h5py.h5s.UNLIMITED, 1000))
    space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (100, 1), (100, 1000))
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(space, pattern, b"field", h5py.h5s.create_simple((100, 1000)))
    h5py.h5d.create(f.id, name.encode(), h5py.h5t.IEEE_F32LE, space, properties)


def test_a_series_of_sources_with_a_gap_stays_virtual(gosz: Command) -> None:
    Path("data").mkdir()
    for name in ("whole0", "whole1", "torn0", "torn2"):
        create(f"data/{name}.h5").close()
    with create("data/in.h5") as f:
        series(f, "whole", b"whole%b.h5")
        series(f, "torn", b"torn%b.h5")
    assert "torn maps torn1.h5:field" in gosz("repack", "data/in.h5", "out.h5", "--plain")
    os.rename("out.h5", "data/out.h5")
    os.rename("data/whole1.h5", "data/torn1.h5")
    with h5py.File("data/out.h5") as f:
        assert np.array_equal(f["whole"], np.tile(wave(100, 1000), (2, 1)))
        assert np.array_equal(f["torn"], np.tile(wave(100, 1000), (3, 1)))


@pytest.mark.parametrize("absent", [("tape.h5", "field"), ("here.h5", "later"), ("inner.h5", "v")])
def test_a_virtual_dataset_with_an_absent_source_keeps_its_mapping(gosz: Command, absent: tuple[str, str]) -> None:
    create("here.h5").close()
    with h5py.File("inner.h5", "w") as f:
        layout = h5py.VirtualLayout((100, 1000), "f4")
        layout[:] = h5py.VirtualSource("tape.h5", "field", (100, 1000))
        f.create_virtual_dataset("v", layout)
    with create() as f:
        virtual(f, "partial", ("here.h5", "field"), absent)
        virtual(f, "whole", ("here.h5", "field"), (".", "field"))
    assert "partial maps" in repack(gosz, "--var", "partial:abs=1")
    create("tape.h5").close()
    with h5py.File("here.h5", "r+") as f:
        f["later"] = f["field"]
    with h5py.File("out.h5") as f:
        assert f["partial"].is_virtual and not f["whole"].is_virtual
        assert error(f["partial"], wave(100, 1000)) == error(f["whole"], wave(100, 1000)) == 0


@pytest.mark.parametrize("most", [None, (None, 90)], ids=["fixed", "growing"])
@pytest.mark.parametrize("sign, kind", [(1, "f4"), (-1, ">f8"), (1, "u2")])
def test_padding_stays_out_of_the_range(gosz: Command, most: Any, sign: int, kind: str) -> None:
    values = (sign * (np.exp(wave(70, 90) / 2) + 1)).astype(kind)
    with h5py.File("in.h5", "w") as f:
        f.create_dataset("v", data=values, maxshape=most)
    gosz("repack", "in.h5", "out.h5", "--var", "v:abs=20", "--chunks", "64x64", "-c", "lpc")
    with h5py.File("out.h5", "r+") as f:
        assert 0 < error(f["v"], values) <= 20 and values.min() <= f["v"][:].min() and f["v"][:].max() <= values.max()
        if most:
            f["v"].resize(80, axis=0)
            assert not f["v"][70:].any()


def test_no_copy_needs_a_newer_hdf5_but_for_the_filter(gosz: Command) -> None:
    with create(libver="earliest") as f:
        f.create_dataset("kept", data=np.arange(90), chunks=(2,), maxshape=(None,))
    repack(gosz, "--portable")
    assert superblock("out.h5") == 0 and b"OHDR" not in Path("out.h5").read_bytes()
    repack(gosz)
    assert b"EAHD" in Path("out.h5").read_bytes()  # It starts an index of HDF5 1.10.
    gosz("repack", "out.h5", "plain.h5", "--plain")
    assert superblock("plain.h5") == 2 and not re.search(b"EAHD|FAHD", Path("plain.h5").read_bytes())

    # An object may be newer than its file, and only the newer header holds so large an attribute.
    with h5py.File("in.h5", "r+", libver="v108") as f:
        f.create_group("g").attrs["large"] = np.arange(20000)
    repack(gosz, "--portable")
    with h5py.File("out.h5") as f:
        assert len(f["g"].attrs["large"]) == 20000


@pytest.mark.parametrize("flags", [["--rel", 1e-3], ["--rel", 1e-3, "--portable"], ["--plain"]])
def test_a_file_that_would_grow_is_copied_as_it_is(gosz: Command, flags: list[Any]) -> None:
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as d:
        d.createDimension("level", 50)
        for i in range(60):
            d.createVariable(f"v{i}", "f4", ("level",))[:] = wave(50) + i
    assert "copied as it is" in gosz("repack", "in.nc", "out.nc", *flags)
    assert Path("in.nc").read_bytes() == Path("out.nc").read_bytes()
    gosz("repack", "in.nc", "chunked.nc", "--chunks", "level=10", *flags)
    kind = subprocess.run(["ncdump", "-k", "chunked.nc"], capture_output=True, text=True, check=True)
    assert kind.stdout == "netCDF-4\n"


@ONE_LIBRARY
def test_tiny_chunks_keep_to_the_memory(gosz: Command) -> None:
    values = wave(60000, 2)
    with netCDF4.Dataset("in.nc", "w") as d:
        axes = d.createDimension("time", None), d.createDimension("x", 2)
        v = d.createVariable("v", "f4", axes, chunksizes=(1, 2))
        for start in range(0, len(values), 1000):
            v[start : start + 1000] = values[start : start + 1000]
    with h5py.File("in.h5", "w") as f:
        layout = h5py.VirtualLayout(values.shape, "f4")
        layout[:] = h5py.VirtualSource("in.nc", "v", values.shape)
        f.create_virtual_dataset("v", layout)
    # A small Python starts the command, since a child's peak includes that of its parent at the fork.
    peak = """import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, usage.ru_maxrss)"""
    for words in (
        "repack in.nc out.nc --var v:abs=0.1",
        "repack in.h5 out.h5 --plain",
        "compress in.nc --abs 0.1 --device cpu -o v.gosz",
    ):
        command = [sys.executable, "-S", "-c", peak, gosz.path, *words.split(), "--memory", "64MiB"]
        status, kib = subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:]
        assert status == b"0" and int(kib) < 200 << 10, words
    gosz("decompress", "v.gosz", "-o", "v.npy")
    with netCDF4.Dataset("out.nc") as d:
        assert error(d["v"], values) <= 0.1 and error(np.load("v.npy"), values) <= 0.1


@ONE_LIBRARY
@pytest.mark.parametrize("way", ["virtual", "link", "storage", "chain", "pattern"])
def test_an_output_protects_the_files_that_its_input_leads_to(gosz: Command, way: str) -> None:
    Path("data").mkdir()
    source = Path("data/source0.h5")
    create(str(source)).close()
    with h5py.File("data/middle.h5", "w") as f:
        virtual(f, "v", ("source0.h5", "field"))
    with create("data/in.h5") as f:
        if way == "virtual":
            virtual(f, "v", ("/moved/source0.h5", "field"))
        elif way == "storage":
            f.create_dataset("v", (100,), "u1", external=[(source, 0, 100)])
        elif way == "pattern":
            series(f, "v", b"source%b.h5")
        else:
            f["v"] = h5py.ExternalLink(*(("source0.h5", "field") if way == "link" else ("middle.h5", "v")))
    source.chmod(0o600)
    before = source.read_bytes()
    for words in ("repack data/in.h5 --plain", "compress data/in.h5 --var v --abs 1 -o"):
        gosz(*words.split(), "out")
        assert stat.S_IMODE(os.stat("out").st_mode) == 0o600
        os.remove("out")
        os.symlink(source, "out")
        assert "is also the input" in gosz.refuses(*words.split(), "out", "--force")
        os.remove("out")
    assert source.read_bytes() == before


@ONE_LIBRARY
def test_a_folders_output_replaces_no_input_of_another(gosz: Command) -> None:
    for name in ("in/a.h5", "in/b.h5", "in/c.h5", "out/a.h5", "out/b.h5", "out/c.h5"):
        Path(name).parent.mkdir(exist_ok=True)
        create(name).close()
    os.symlink("../out/a.h5", "in/y.h5")
    with h5py.File("in/z.h5", "w") as f:
        f["v"] = h5py.ExternalLink("../out/b.h5", "field")
    Path("in/a.h5").chmod(0o600)
    before = {name: Path(f"out/{name}.h5").read_bytes() for name in "abc"}
    assert "2 of 5" in gosz.run("repack", "in", "out", "--plain", "--force").stderr
    assert [Path(f"out/{name}.h5").read_bytes() == before[name] for name in "abc"] == [True, True, False]
    assert os.stat("out/c.h5").st_mode == os.stat("in/c.h5").st_mode


@ONE_LIBRARY
def test_the_filter_is_known_to_the_libhdf5_of_libnetcdf(gosz: Command) -> None:
    other = Path(sys.base_prefix, "lib/libhdf5.so")
    if not other.exists():
        pytest.skip("this Python has no libhdf5 beside it")
    with netCDF4.Dataset("in.nc", "w") as d:
        d.createVariable("v", "f4", (d.createDimension("y", 200), d.createDimension("x", 300)))[:] = wave(200, 300)
    gosz("repack", "in.nc", "out.nc", "--var", "v:abs=0.1", "-c", "lpc")
    # An environment that has libhdf5 alone comes before the system's libnetcdf.
    Path("env/lib").mkdir(parents=True)
    Path("env/lib/libhdf5.so").symlink_to(other)
    for setting in ({"GOSZ_LIBHDF5": str(other)}, {"CONDA_PREFIX": "env"}):
        done = gosz.run("compress", "out.nc", "--abs", 1, "-f", "-o", "v.gosz", HDF5_PLUGIN_PATH="none", **setting)
        assert done.returncode == 0, done.stderr


@ONE_LIBRARY
@pytest.mark.parametrize("release", ["1.8.21", "1.10.4"])
def test_an_old_libhdf5_is_refused_by_its_version(gosz: Command, release: str) -> None:
    parts = "".join(f"*{name} = {number};" for name, number in zip("abc", release.split("."), strict=True))
    Path("old.c").write_text(f"int H5get_libversion(int* a, int* b, int* c) {{ {parts} return 0; }}")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "old.so", "old.c"], check=True)
    create().close()
    message = gosz.refuses("repack", "in.h5", "out.h5", "--plain", GOSZ_LIBHDF5="./old.so")
    assert f"{release} is older than 1.10.5" in message
