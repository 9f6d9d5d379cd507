"""The command on NetCDF and HDF5 files, judged by netCDF4, h5py and xarray."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

pytestmark = pytest.mark.filterwarnings(
    r"ignore:WARNING.*not used since", "ignore:invalid value encountered", "ignore:overflow encountered"
)

ROOT = Path(__file__).parents[2]
WAVE = np.outer(np.cos(np.arange(40) / 5), np.sin(np.arange(60) / 8)).astype("f4")


class Command:
    """Runs gosz in the current folder."""

    def __init__(self, path: Path, environment: dict[str, str]) -> None:
        self.path, self.environment = path, environment

    def run(self, *words: Any, **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.path, *map(str, words)],
            env=self.environment | environment,
            capture_output=True,
            text=True,
            check=False,
        )

    def __call__(self, *words: Any) -> str:
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def refuses(self, *words: Any, **environment: str) -> str:
        done = self.run(*words, **environment)
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
        return done.stderr

    def trip(self, source: Any, *flags: Any, out: str = "out.nc") -> str:
        """Compress, verify and restore, and return the notes."""
        notes = self("compress", source, "-f", "-o", "a.gosz", *flags)
        self("verify", source, "a.gosz")
        self("decompress", "a.gosz", "-f", "-o", out)
        return notes


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("bin") / "gosz"
    subprocess.run(["go", "build", "-o", path, "./cmd/gosz"], cwd=ROOT, check=True)
    return path


@pytest.fixture(params=["system", "conda"])
def gosz(request: pytest.FixtureRequest, program: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Command:
    """The command with the system's libraries, and with those of this Python's conda environment."""
    monkeypatch.chdir(tmp_path)
    if request.param == "conda" and not list(Path(sys.base_prefix).glob("lib/libnetcdf.*")):
        pytest.skip("this Python has no libnetcdf beside it")
    return Command(program, os.environ | {"CONDA_PREFIX": sys.base_prefix if request.param == "conda" else ""})


def read(path: Any, name: str = "v") -> Any:
    with netCDF4.Dataset(path) as file:
        return file[name][...]


def attributes(path: Any, name: str = "v") -> dict[str, Any]:
    with netCDF4.Dataset(path) as file:
        return dict(vars(file[name] if name else file))


def write(data: Any, form: str = "NETCDF4", fill: Any = None, **attributes: Any) -> None:
    """Write in.nc, and leave its last rows unwritten."""
    with netCDF4.Dataset("in.nc", "w", format=form) as file:
        file.createDimension("y", len(data) + 3)
        file.createDimension("x", data.shape[1])
        v = file.createVariable("v", data.dtype, ("y", "x"), fill_value=fill)
        v.set_auto_maskandscale(False)
        v.setncatts(attributes)
        v[: len(data)] = data


def assert_same_reading(before: Any, after: Any, rel: float) -> None:
    """The masks are equal, and each valid value is within a share of the valid ones' range."""
    assert np.array_equal(np.ma.getmaskarray(before), np.ma.getmaskarray(after))
    a, b = (np.ma.compressed(values).astype("f8") for values in (before, after))
    finite = np.isfinite(a)
    assert np.array_equal(a[~finite], b[~finite], equal_nan=True)
    if finite.any():
        assert np.abs(a[finite] - b[finite]).max() <= rel * np.ptp(a[finite])


def flagged(data: Any, dtype: str, *flags: float) -> Any:
    data = np.array(data).astype(dtype)
    for row, flag in enumerate(flags):
        data[2 * row, 5:50] = flag
    return data


PERCENT = np.clip(90 * WAVE + 50, 0, 100)
SHORTS = flagged(1000 * WAVE, "i2", -9999, 2000, -2000)
BYTES = flagged(PERCENT * 2.5, "u1", 251, 254, 255, 129)
F4, I2 = np.float32, np.int16

MASKS: dict[str, tuple[Any, dict[str, Any]]] = {
    "default fill": (WAVE, {}),
    "default fill of doubles": (WAVE.astype("f8"), {}),
    "fills among the data": (flagged(PERCENT, "f4", 7.5, 33, 61), {"fill": 7.5, "missing_value": F4([33, 61])}),
    "missing_value of another type": (flagged(PERCENT, "f4", 33), {"missing_value": I2(33)}),
    "missing_value that does not fit": (flagged(PERCENT, "f4", 33.1), {"missing_value": [33.1, 1e300]}),
    "flags above the range": (flagged(PERCENT, "f4", 101, 251, 254), {"valid_range": F4([0, 100])}),
    "a continuum past the limits": (PERCENT, {"valid_min": F4(30.3), "valid_max": np.int32(70)}),
    "a limit that does not fit": (PERCENT, {"valid_min": 30.3, "valid_max": 70.0}),
    "the range wins over a limit": (PERCENT, {"valid_range": F4([10, 60]), "valid_min": F4(80)}),
    "a reversed range": (PERCENT, {"valid_range": F4([100, 0])}),
    "a range as text": (PERCENT, {"valid_range": "10, 60"}),
    "packed": (SHORTS, {"scale_factor": F4(0.01), "add_offset": F4(273)}),
    "packed with a fill": (SHORTS, {"fill": -9999, "scale_factor": 0.01, "missing_value": np.int32(2000)}),
    "packed with a range": (SHORTS, {"scale_factor": F4(0.01), "valid_range": I2([-500, 500])}),
    "packed with a wider range": (SHORTS, {"scale_factor": F4(0.01), "valid_range": np.int32([-500, 500])}),
    "packed with too wide a range": (SHORTS, {"scale_factor": F4(0.01), "valid_range": np.int32([0, 65535])}),
    "packed with unpacked limits": (SHORTS, {"scale_factor": F4(0.01), "valid_range": F4([-2.5, 2.5])}),
    "packed with a negative scale": (SHORTS, {"scale_factor": -0.5, "add_offset": 3.0, "valid_min": I2(-500)}),
    "packed finer than float32": (SHORTS, {"scale_factor": F4(0.01), "add_offset": F4(1e6), "valid_max": I2(300)}),
    "packed with a missing_value that does not fit": (SHORTS, {"scale_factor": 0.5, "missing_value": 0.5}),
    "packed floats": (flagged(WAVE, "f4", -9), {"fill": -9, "scale_factor": F4(100), "valid_max": F4(0.5)}),
    "packed bytes": (BYTES, {"scale_factor": F4(0.004), "valid_range": np.uint8([0, 250])}),
    "packed bytes with no fill": (BYTES, {"fill": False, "scale_factor": F4(0.004)}),
    "unsigned": (BYTES.view("i1"), {"scale_factor": F4(0.4), "_Unsigned": "true"}),
    "unsigned with a range": (
        BYTES.view("i1"),
        {"fill": -1, "scale_factor": F4(0.4), "_Unsigned": "true", "valid_range": np.int8([1, -6])},
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_the_mask_is_unchanged(gosz: Command, name: str) -> None:
    data, settings = MASKS[name]
    write(data, **settings)
    for rel in (1e-3, 0.03):
        gosz.trip("in.nc", "--rel", rel)
        assert_same_reading(read("in.nc"), read("out.nc"), rel)


def test_xarray_still_sees_the_flags_of_a_packed_variable(gosz: Command) -> None:
    write(BYTES, fill=255, scale_factor=F4(0.004), valid_range=np.uint8([0, 250]))
    gosz.trip("in.nc", "--abs", 0.05)
    before, after = (xr.load_dataset(name).v.values for name in ("in.nc", "out.nc"))
    missing = ~(before <= 1)
    assert np.array_equal(before[missing], after[missing], equal_nan=True) and np.nanmax(after) > 1


@pytest.mark.parametrize("out", ["out.nc", "out.h5"])
def test_an_hdf5_fill_value_is_kept_and_masks_nothing_new(gosz: Command, out: str) -> None:
    data = flagged(PERCENT, "f4", 42.5)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=data, fillvalue=42.5)
    gosz.trip("in.h5", "--abs", 3, out=out)
    gosz.trip(out, "--abs", 4, out="again.h5")
    for name in (out, "again.h5"):
        with h5py.File(name) as file:
            assert file["v"].fillvalue == 42.5
            assert np.array_equal(file["v"][...] == 42.5, data == 42.5)
        assert not np.ma.is_masked(read(name))


def test_a_packed_dataset_keeps_its_own_fill_value(gosz: Command) -> None:
    data = flagged(1000 * WAVE, "i2", -999, -32767)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=data, fillvalue=-999).attrs["scale_factor"] = 0.25
    gosz.trip("in.h5", "--abs", 3, out="out.h5")
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["v"][...] == file["v"].fillvalue, data == -999)
    assert np.array_equal(read("out.h5").mask, data == -32767)


def attach(file: h5py.File, axis: int, name: str, length: int) -> None:
    file[name] = np.arange(length) / 2
    file[name].make_scale(name)
    file["v"].dims[axis].attach_scale(file[name])


def add_oddities(file: h5py.File) -> None:
    file["compound"] = np.zeros(3, "f4,i2")
    file["complex"] = np.zeros(3, "c8")
    file["empty"] = h5py.Empty("f4")
    file["deep"] = np.zeros((1,) * 12, "i1")
    file["type"] = np.dtype("f4,f4")
    file["dangling"] = h5py.SoftLink("/nowhere")
    file["elsewhere"] = h5py.ExternalLink("absent.h5", "/v")
    file.create_group("g")["loop"] = file["/"]
    file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4")).attrs["matrix"] = np.eye(3)
    file["v"].attrs.update(reference=file.ref, record=np.zeros(1, "f4,i2"), nothing=h5py.Empty("f4"), flag=True)


ADDITIONS: dict[str, Callable[[h5py.File], Any]] = {
    "short scales": lambda file: (attach(file, 0, "a", 39), attach(file, 1, "b", 7)),
    "edges": lambda file: (attach(file, 0, "a", 41), attach(file, 1, "b", 61)),
    "one scale": lambda file: attach(file, 1, "b", 60),
    "a deleted scale": lambda file: (attach(file, 1, "b", 60), file.pop("b")),
    "oddities": add_oddities,
}


@pytest.mark.parametrize("writer", ["h5py", "netCDF4"])
@pytest.mark.parametrize("name", ADDITIONS)
def test_a_dataset_is_read_whole_whatever_is_beside_it(gosz: Command, writer: str, name: str) -> None:
    if writer == "netCDF4":
        netCDF4.Dataset("in.h5", "w").close()
    with h5py.File("in.h5", "a") as file:
        file["v"] = WAVE
        ADDITIONS[name](file)
    gosz.trip("in.h5", "--var", "v", "-c", "zstd", out="out.h5")
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["v"], WAVE)


def test_an_odd_dataset_is_refused_by_name(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as file:
        file["v"] = WAVE
        add_oddities(file)
        plugin = file.create_dataset("plugin", (4,), "f4", compression=31999, allow_unknown_filter=True)
        plugin.id.write_direct_chunk((0,), bytes(16))
    for name, cause in {
        "compound": "holds compound values",
        "empty": "no shape",
        "deep": "has 12 axes",
        "elsewhere": "cannot be read",
        "plugin": "HDF5_PLUGIN_PATH",
    }.items():
        assert cause in gosz.refuses("compress", "in.h5", "--var", name, "--abs", 1)
    assert '["record" "reference"]' in gosz.trip("in.h5", "--var", "v", "--abs", 1)
    Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:-100])
    assert "truncated" in gosz.refuses("compress", "cut.h5", "--var", "v", "--abs", 1)


@pytest.mark.parametrize(
    "dtype, storage, settings",
    [
        (">f8", {}, {"userblock_size": 1 << 17}),
        ("<f2", {}, {}),
        ("f4", {"compression": "lzf", "shuffle": True, "chunks": (16, 60)}, {}),
        ("f4", {"compression": "gzip", "fletcher32": True, "chunks": (7, 9)}, {"libver": "v110", "track_order": True}),
    ],
)
def test_each_way_that_h5py_stores_floats(gosz: Command, dtype: str, storage: Any, settings: Any) -> None:
    data = PERCENT.round().astype(dtype)
    with h5py.File("in.h5", "w", **settings) as file:
        file.create_dataset("v", data=data, **storage)
    gosz.trip("in.h5", "-c", "zstd", "--chunk-size", "4KiB", out="out.npy")
    assert np.array_equal(np.load("out.npy"), data)


def test_links_are_followed(gosz: Command) -> None:
    with h5py.File("data.h5", "w") as file:
        file["g/v"] = WAVE
        file["soft"] = h5py.SoftLink("/g")
    with h5py.File("master.h5", "w") as file:
        file["entry"] = h5py.ExternalLink("data.h5", "/g")
    for source, name in (("data.h5", ""), ("data.h5", "/soft/v"), ("master.h5", "entry/v")):
        gosz.trip(source, "--var", name, "-c", "zstd", out="out.h5")
        with h5py.File("out.h5") as file:
            assert np.array_equal(file[name or "g/v"], WAVE)


def test_scales_and_labels_come_back_cut_to_a_region(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=WAVE, maxshape=(None, 60)).dims[0].label = "row"
        attach(file, 1, "scales/x", 60)
        attach(file, 1, "z", 60)
    gosz.trip("in.h5", "--abs", 0.01)
    gosz("decompress", "a.gosz", "--region", "3:9,10:20", "-o", "part.h5")
    part = xr.load_dataset("part.h5", engine="netcdf4")
    assert part.v.dims == ("row", "x") and part.encoding["unlimited_dims"] == {"row"}
    assert np.array_equal(part.x, np.arange(10, 20) / 2) and np.array_equal(part.z, part.x)


@pytest.mark.parametrize("fill", [None, -9])
def test_a_variable_shorter_than_its_unlimited_dimensions(gosz: Command, fill: float | None) -> None:
    data = np.arange(5 * 30 * 20, dtype="f4").reshape(5, 30, 20)
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in (("a", None), ("x", 30), ("t", None)):
            file.createDimension(name, length)
        file.createVariable("long", "i1", ("a", "t"))[:] = np.ones((7, 50))
        file.createVariable("height", "i2", ("x", "t"))[:, :2] = data[0, :, :2]
        v = file.createVariable("v", "f4", ("a", "x", "t"), fill_value=fill)
        v[:5, :, :20], v.coordinates = data, "height"
    gosz.trip("in.nc", "-c", "zstd", "--chunk-size", "4KiB")
    v, height = read("out.nc"), read("out.nc", "height")
    assert v.shape == (7, 30, 50) and v.count() == data.size and np.array_equal(v[:5, :, :20], data)
    assert height.count() == 60 and np.array_equal(height[:, :2], data[0, :, :2])


def test_groups_and_unlimited_dimensions_come_back(gosz: Command) -> None:
    with netCDF4.Dataset("in.nc", "w") as file:
        file.title = "root"
        file.createDimension("time", None)
        file.createVariable("time", "f8", ("time",))[:] = np.arange(40)
        inner = file.createGroup("a/b")
        file["a"].model, inner.members = "outer", I2([1, 2])
        file["a"].createDimension("x", 60)
        file["a"].createVariable("name", str, ("x",))[:] = np.array([f"é{i}" for i in range(60)], object)
        v = inner.createVariable("v", "f4", ("time", "x"))
        v[:], v.coordinates = WAVE, "../name"
    gosz.trip("in.nc", "--abs", 0.01)
    with netCDF4.Dataset("out.nc", "a") as file:
        assert (file.title, file["a"].model, list(file["a/b"].members)) == ("root", "outer", [1, 2])
        assert file.dimensions["time"].isunlimited() and not file["a"].dimensions["x"].isunlimited()
        assert file["a/name"][59] == "é59" and file["time"][39] == 39
        file["a/b/v"][41] = 1
        assert file["a/b/v"][40].mask.all()


def test_a_region_cuts_bounds_terms_and_edges(gosz: Command) -> None:
    hybrid = {"formula_terms": "a: a ps: ps", "bounds": "lev_bnds"}
    original = xr.Dataset(
        {
            "v": (("lev", "x"), WAVE),
            "a": ("lev", np.arange(40) / 7),
            "ps": ("x", np.arange(60.0)),
            "lev_bnds": (("lev", "nv"), np.arange(80.0).reshape(40, 2)),
        },
        {"lev": ("lev", np.arange(40.0), hybrid), "x": ("x", np.arange(60), {"edges": "e"}), "e": np.arange(61) - 0.5},
    )
    original.to_netcdf("in.nc")
    gosz("compress", "in.nc", "--abs", 0.01)
    gosz("decompress", "in.nc.gosz", "--region", "3:9,10:20", "-o", "part.nc")
    expected = original.isel(lev=slice(3, 9), x=slice(10, 20), e=slice(10, 21)).drop_vars(["v", "ps"])
    xr.testing.assert_identical(xr.load_dataset("part.nc").drop_vars("v"), expected)

    # Cells that a step has parted share no edges.
    gosz("decompress", "in.nc.gosz", "--region", "3:9:2,10::4", "-o", "grid.nc")
    expected = original.isel(lev=slice(3, 9, 2), x=slice(10, None, 4)).drop_vars(["ps", "e"])
    expected["x"].attrs = {}
    grid = xr.load_dataset("grid.nc")
    xr.testing.assert_identical(grid.drop_vars("v"), expected.drop_vars("v"))
    assert abs(grid["v"] - expected["v"]).max() <= 0.01


def test_names_that_netcdf_forbids_are_changed(gosz: Command) -> None:
    renamed = {
        "m/s": "m_s_",
        "m_s": "m_s",
        "NAME": "NAME_",
        "CLASS": "CLASS_",
        "_Format": "_Format_",
        "_Codecs": "_Codecs_",
        "_ARRAY_DIMENSIONS": "_ARRAY_DIMENSIONS_",
        "%": "_",
        " a\tb ": "_a_b_",
        "e\u0301": "\u00e9_",
        "\u00e9": "\u00e9",
        "x" * 300: "x" * 240,
    }
    with h5py.File("in.h5", "w") as file:
        file["#g/(v) "] = WAVE
        for owner in (file, file["#g"], file["#g/(v) "]):
            owner.attrs.update({name: number for number, name in enumerate(renamed)})
    gosz.trip("in.h5", "-c", "zstd")
    for owner in ("", "_g", "_g/_v)_"):
        assert attributes("out.nc", owner) == {name: number for number, name in enumerate(renamed.values())}


def test_a_malformed_attribute_of_libnetcdf_is_set_aside(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=WAVE).attrs["_QuantizeBitRoundNumberOfSignificantBits"] = "nine"
    gosz.trip("in.h5", "-c", "zstd")
    assert attributes("out.nc") == {"_QuantizeBitRoundNumberOfSignificantBits_": "nine"}


def test_attributes_keep_their_values(gosz: Command) -> None:
    with h5py.File("in.h5", "w") as file:
        file["v"] = WAVE
        file["v"].attrs.update(text="°C", fixed=np.bytes_(b"K"), words=["a", "bc"], padded=np.array([b"a", b"bc"]))
        file["v"].attrs.update(big=np.array([1, 2], ">u8"), matrix=np.eye(2), flag=True, blank="", none=np.zeros(0))
    gosz.trip("in.h5", "-c", "zstd")
    expected = {"text": "°C", "fixed": "K", "words": ["a", "bc"], "padded": ["a", "bc"], "big": [1, 2]}
    expected |= {"matrix": [1, 0, 0, 1], "flag": 1, "blank": "", "none": []}
    assert {name: np.array(value).tolist() for name, value in attributes("out.nc").items()} == expected


@pytest.mark.parametrize(
    "fill, name",
    [
        (33.0, "_FillValue"),
        (33, "_FillValue"),
        (np.nan, "_FillValue"),
        (33.1, "_FillValue_"),
        (1e300, "_FillValue_"),
        ("33", "_FillValue_"),
    ],
)
def test_a_fill_value_of_another_type(gosz: Command, fill: Any, name: str) -> None:
    data = flagged(PERCENT, "f4", 33, 33.1, np.nan)
    with h5py.File("in.h5", "w") as file:
        file["v"] = data
        file["v"].attrs["_FillValue"] = fill
    gosz.trip("in.h5", "--rel", 0.01)
    assert set(attributes("out.nc")) == {name, "lossy_compression"}
    assert_same_reading(read("in.h5"), read("out.nc"), 0.01)


def test_only_a_lossy_file_says_so_and_drops_claims_of_precision(gosz: Command) -> None:
    claims = {"least_significant_digit": 3, "_QuantizeBitRoundNumberOfSignificantBits": np.int32(9)}
    write(WAVE, "NETCDF3_CLASSIC", units="K", **claims)
    for flags in (["-c", "zstd"], ["-c", "zstd", "--abs", 1]):
        gosz.trip("in.nc", *flags)
        with h5py.File("out.nc") as file:
            assert {"units", *claims} <= set(file["v"].attrs) and "lossy_compression" not in file["v"].attrs
    gosz.trip("in.nc", "--abs", 0.25, "-c", "cusz", out="once.nc")
    gosz.trip("once.nc", "--pwrel", 0.125, "-c", "fzgpu")
    with h5py.File("out.nc") as file:
        assert not set(claims) & set(file["v"].attrs)
    first, second = attributes("out.nc")["lossy_compression"].splitlines()
    assert "gosz with codec cusz" in first and "abs 0.25" in first
    assert "fzgpu" in second and "pwrel 0.125" in second


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 0), (3, 700, 1600)])
def test_scalar_empty_and_large_datasets(gosz: Command, shape: tuple[int, ...]) -> None:
    data = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    with h5py.File("in.h5", "w") as file:
        file["v"] = data
    gosz.trip("in.h5", "-c", "s2")
    assert np.array_equal(read("out.nc"), data)


@pytest.mark.parametrize(
    "name, variable, expected, kept",
    [
        ("groups", "g/v", WAVE, {"units": "K"}),
        ("reserved", "v", WAVE, {"NAME_": "wave", "_FillValue": -9}),
        ("h5py", "v", WAVE, {"m_s": 1, "_FillValue_": -9.9}),
        ("packed", "v", WAVE + 280, {}),
        ("packed-fill", "v", WAVE + 127, {}),
    ],
)
def test_archives_of_release_1(gosz: Command, name: str, variable: str, expected: Any, kept: dict[str, Any]) -> None:
    """That release could not restore the second and the third, and left the limits of the last two in packed units."""
    gosz("decompress", ROOT / f"internal/files/arrayio/testdata/release1/{name}.gosz", "-o", "out.nc")
    values, found = read("out.nc", variable), attributes("out.nc", variable)
    assert not np.ma.is_masked(values) and np.abs(values - expected).max() <= 0.11
    assert kept.items() <= found.items() and "abs 0.1" in found["lossy_compression"]
    if name in ("groups", "reserved"):
        assert np.array_equal(read("out.nc", "x"), np.arange(60)) and attributes("out.nc", "")["title"] == "old"


def test_a_library_that_cannot_be_loaded_gives_the_reason(gosz: Command) -> None:
    write(WAVE)
    Path("broken.so").write_text("not a library")
    for variable in ("GOSZ_LIBNETCDF", "GOSZ_LIBHDF5"):
        message = gosz.refuses("compress", "in.nc", "--abs", 1, **{variable: "./broken.so"})
        assert variable in message and "file too short" in message
    with h5py.File("in.h5", "w") as file:
        file["v"] = WAVE
    assert gosz.run("compress", "in.h5", "--abs", 1, GOSZ_LIBNETCDF="./broken.so").returncode == 0


def test_an_active_conda_environment_comes_first(gosz: Command) -> None:
    write(WAVE)
    gosz.trip("in.nc", "--abs", 1)
    release = netCDF4.__netcdf4libversion__
    if not gosz.environment["CONDA_PREFIX"]:
        release = subprocess.check_output(["/usr/bin/nc-config", "--version"], text=True).split()[1]
    with h5py.File("out.nc") as file:
        assert f"netcdf={release}".encode() in file.attrs["_NCProperties"]


def variables_of(group: netCDF4.Dataset) -> Iterator[tuple[str, netCDF4.Variable]]:
    for name, variable in group.variables.items():
        yield f"{group.path.rstrip('/')}/{name}", variable
    for child in group.groups.values():
        yield from variables_of(child)


def corpus() -> list[Path]:
    folders = filter(None, os.environ.get("GOSZ_TEST_CORPUS", "").split(os.pathsep))
    return sorted(path for folder in folders for path in Path(folder).rglob("*") if path.suffix in (".nc", ".cdf"))


@pytest.mark.parametrize("path", corpus(), ids=str)
def test_every_variable_of_real_files(gosz: Command, path: Path, record_property: Any) -> None:
    """It runs on the files below the folders that GOSZ_TEST_CORPUS lists."""
    with netCDF4.Dataset(path) as file:
        for name, variable in variables_of(file):
            kind = np.dtype(variable.dtype).kind
            if kind == "f" or kind in "iu" and np.dtype(variable.dtype).itemsize <= 4:
                gosz.trip(path, "--var", name, "--rel", 1e-3)
                assert_same_reading(variable[...], read("out.nc", name), 1e-3)
                record_property("restored", name)
            else:
                assert "can be compressed" in gosz.refuses("compress", path, "--var", name, "--rel", 1e-3)
                record_property("refused", name)
