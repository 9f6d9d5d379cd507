import os
import shlex
import shutil
import sys
from pathlib import Path

import gosz
import gosz.hdf5
import h5py
import numpy as np
import pytest
import xarray

FILTER = gosz.hdf5.options(abs=0.01)

# Those on the path, and the system's if they are others.
TOOLS = sorted(
    {os.path.dirname(path) for path in (shutil.which("h5repack"), shutil.which("h5repack", path=os.defpath)) if path}
)


@pytest.fixture
def trip(tmp_path):
    def trip(values, **keywords):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("v", data=values, **FILTER | keywords)
        with h5py.File(tmp_path / "a.h5") as file:
            dataset = file["v"]
            assert not any(dataset.id.get_chunk_info(i).filter_mask for i in range(dataset.id.get_num_chunks())), (
                "a chunk was not filtered"
            )
            return dataset[...], dataset.id.get_storage_size()

    return trip


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("codec", ["lpc", "cuszp", "FZ-GPU", "cusz", "cuSZ+"])
def test_types_and_codecs(dtype, codec, field, trip, within):
    restored, size = trip(field.astype(dtype), chunks=(8, 32, 64), **gosz.hdf5.options(abs=0.01, codec=codec))
    within(restored, field, 0.01)
    assert size < field.nbytes / 2.5


def test_unit_axes_and_tiny_chunks(field, trip, within):
    for shape, chunks in [((1, 12, 1, 50, 70, 1), (1, 5, 1, 50, 33, 1)), ((2,) * 10, (2,) * 10), ((7, 3), (1, 1))]:
        values = field.ravel()[: np.prod(shape)].reshape(shape)
        within(trip(values, chunks=chunks)[0], values, 0.01)


def test_incompressible_chunks(trip):
    bits = np.random.default_rng(1).integers(0x50000000, 0x7F000000, (64, 64), "u4")
    assert np.array_equal(trip(bits.view("f4"), chunks=(32, 64))[0].view("u4"), bits)


def test_rows_and_a_declared_fill_value(field, within, tmp_path):
    field[0, :, 10:20] = 1.2345
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        dataset = file.create_dataset(
            "v", (50, 70), "f4", chunks=(32, 48), fillvalue=1.2345, **gosz.hdf5.options(abs=0.3)
        )
        for y in range(49):
            dataset[y] = field[0, y]
    with h5py.File(tmp_path / "a.h5") as file:
        within(file["v"][:49], field[0, :49], 0.3)
        assert np.all(file["v"][:, 10:20] == np.float32(1.2345)) and np.all(file["v"][49] == np.float32(1.2345))


def test_a_request_that_cannot_be_met_loses_nothing_and_says_why(field, trip, capfd):
    for values, keywords, cause in [
        (field, {"shuffle": True}, "first filter"),
        (field.astype("i8"), {}, "floats"),
        (field.view([("x", "f4"), ("y", "f4")]), {}, "floats"),
        (field > 0, {}, "floats"),
        (field.astype("S7"), {"chunks": (1, 3, 5)}, "floats"),
        (field.view("c8"), {"fillvalue": 1 + 2j}, "complex fill"),
        (field, {"compression_opts": (1, 5, 1, 2)}, "rewrites"),
        (field, {"compression_opts": (9, 0, 1, 2)}, "version"),
        (field, {"compression_opts": (2, 0, 1, 2, 0, 0)}, "minimum and maximum"),
        (field, {"compression_opts": (2, 0, 1, 2, 0, 1, 0, 0)}, "valid range"),
        (field, {"compression_opts": (1, 0, 0, 2)}, "bound is missing"),
        (field, {"compression_opts": (1, 0, 1, 999)}, "positive"),
        (field, {"compression_opts": (1, 4, 1, 2, 3)}, "four parameters"),
    ]:
        assert trip(values, **keywords)[0].tobytes() == values.tobytes()
        assert cause in capfd.readouterr().err


def test_options_that_it_cannot_pass_on_are_refused():
    for keywords, cause in [({"codec": "cuszi"}, "rewrites"), ({"fills": (1, 2, 3)}, "at most 2"), ({"abs": 0}, "pos")]:
        with pytest.raises(gosz.UsageError, match=cause):
            gosz.hdf5.options(**{"abs": 1} | keywords)


def test_a_positive_field_stays_so_in_chunks_that_zeros_pad(field, trip, within, tmp_path):
    values = np.exp(field)
    restored, _ = trip(values, chunks=(5, 32, 48), **gosz.hdf5.options(abs=9))
    with h5py.File(tmp_path / "rows.h5", "w", rdcc_nbytes=0) as file:
        rows = file.create_dataset("v", (50, 70), "f4", chunks=(32, 48), maxshape=(60, 80), **gosz.hdf5.options(abs=9))
        for y in np.random.default_rng(2).permutation(50):
            rows[y] = values[0, y]
        rows.resize((60, 80))
        grown = rows[:]
    for back, original in (restored, values), (grown[:50, :70], values[0]):
        within(back, original, 9)
        assert back.min() == original.min()
    assert not grown[50:].any() and not grown[:, 70:].any()


def test_the_bound_as_parameters():
    for bound, parameters in {
        0.01: (1, 2),
        250: (250, 0),
        2.5e-30: (25, 31),
        2 / 3: (666666666, 9),
        3e12: (300000000, 2**32 - 4),
    }.items():
        assert gosz.hdf5.options(abs=bound)["compression_opts"][2:] == parameters


def test_a_damaged_chunk_is_an_error(field, trip, tmp_path, capfd):
    trip(field, chunks=field.shape)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        chunk = bytearray(file["v"].id.read_direct_chunk((0, 0, 0))[1])
        chunk[500] ^= 1
        file["v"].id.write_direct_chunk((0, 0, 0), chunk)
    with h5py.File(tmp_path / "a.h5") as file, pytest.raises(OSError):
        file["v"][...]
    assert "fails its checksum" in capfd.readouterr().err


def test_a_valid_range_and_more_fills(field, trip, within):
    field[3, 7, :3] = fills = np.float32([1.2345, -2.5, 0.77])
    keywords = gosz.hdf5.options(abs=0.3, fills=fills[1:], valid_range=(None, 4.4))
    restored, _ = trip(field, chunks=(8, 32, 64), fillvalue=fills[0], **keywords)
    within(restored, field, 0.3)
    missing = (field > 4.4) | np.isin(field, fills)
    assert np.array_equal(restored[missing], field[missing]) and restored[~missing].max() <= 4.4


def documented_lines(tool: str) -> list[list[str]]:
    """Return the commands of the manual's first example for a tool, which turn in.nc into out.nc."""
    blocks = (Path(__file__).parents[2] / "docs/stores.md").read_text().split("```sh\n")
    block = next(block.split("```")[0] for block in blocks if block.startswith(tool))
    return [shlex.split(line, comments=True) for line in block.splitlines()]


SOURCES = {
    "contiguous": {},
    "deflated": {"zlib": True, "shuffle": True, "fletcher32": True},
    "a chunk wider than an axis": {"zlib": True, "chunksizes": (16, 25, 35)},
}


@pytest.mark.parametrize("tools", TOOLS)
@pytest.mark.parametrize("tool", ["h5repack", "nccopy"])
@pytest.mark.parametrize("source", SOURCES)
def test_the_documented_lines(tools, tool, source, field, within, run, prefix, tmp_path):
    # The fill value lies inside the range, and one point has it. nccopy does not pass it to the filter.
    field -= 1000
    field[3, 7, 9] = np.nan
    sea = xarray.Dataset({"temp": (("z", "y", "x"), field), "other": (("z", "y", "x"), field)})
    encoding = {"temp": {"_FillValue": -999.0, **SOURCES[source]}, "other": {"zlib": True}}
    sea.to_netcdf(tmp_path / "in.nc", encoding=encoding, unlimited_dims=["z"] if "wider" in source else [])
    for name, *arguments in documented_lines(tool):
        run(f"{tools}/{name}", *arguments, HDF5_PLUGIN_PATH=str(prefix / "lib/plugin"))
    with xarray.open_dataset(tmp_path / "out.nc", engine="netcdf4") as back, h5py.File(tmp_path / "out.nc") as file:
        within(back.temp, field, 0.01)
        assert file["temp"].id.get_create_plist().get_filter(0)[0] == gosz.hdf5.FILTER_ID
        assert file["temp"].id.get_storage_size() < field.nbytes / 2
        assert back.other.equals(sea.other) and file["other"].compression == "gzip"


@pytest.mark.parametrize("tools", TOOLS)
def test_printed_parameters_carry_a_mask_through_the_tools(tools, field, within, run, tmp_path):
    field[3, 7, 9] = -1.2345
    xarray.Dataset({"t": (("z", "y", "x"), field)}).to_netcdf(tmp_path / "in.nc")
    ask = (sys.executable, "-m", "gosz.hdf5", "--abs", 0.3, "--fill=-1.2345", "--fill", 2, "--valid-max", 4.4)
    run(f"{tools}/nccopy", "-F", "t," + run(*ask).strip(), "in.nc", "copied.nc")
    run(f"{tools}/h5repack", "-f", "t:" + run(*ask, "--h5repack").strip(), "in.nc", "repacked.nc")
    # A copy with other chunks gets the stored parameters, and encodes the values again.
    run(f"{tools}/h5repack", "-l", "t:CHUNK=5x20x30", "repacked.nc", "again.nc")
    missing = (field > 4.4) | (field == np.float32(-1.2345))
    for name in ("copied.nc", "repacked.nc", "again.nc"):
        with h5py.File(tmp_path / name) as file:
            restored, parameters = file["t"][:], file["t"].id.get_create_plist().get_filter(0)[2]
        within(restored, field, 0.3)
        assert len(parameters) == 20
        assert np.array_equal(restored[missing], field[missing]) and restored[~missing].max() <= 4.4


def test_a_process_holds_one_go_runtime(fresh, prefix):
    code = """
import h5py, numpy, gosz, gosz.hdf5
def write():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("v", data=numpy.ones(99), **gosz.hdf5.options(abs=1))
{0}(); {1}()
print(len({{line.split()[-1] for line in open("/proc/self/maps") if "libgosz.so" in line}}))
"""
    for order in (("write", "gosz.gpu_count"), ("gosz.gpu_count", "write")):
        assert fresh(code.format(*order), HDF5_PLUGIN_PATH=str(prefix / "lib/plugin")) == "1\n"


@pytest.mark.parametrize("imports", ["gosz.hdf5, h5py, netCDF4", "netCDF4, h5py, gosz.hdf5"])
def test_the_import_is_enough(imports, run):
    code = f"""
import {imports}, numpy, os
with h5py.File("a.h5", "w") as file:
    file.create_dataset("v", data=numpy.arange(9999.0), **gosz.hdf5.options(abs=0.3))
for read in (h5py.File, netCDF4.Dataset):
    with read("a.h5") as file:
        assert 0 < abs(file["v"][:] - numpy.arange(9999)).max() <= 0.3
assert "gosz" not in os.environ.get("HDF5_PLUGIN_PATH", "")
"""
    run("env", "-u", "HDF5_PLUGIN_PATH", sys.executable, "-c", code)


def test_collective_writes_from_two_mpi_ranks(run, prefix, tmp_path):
    run("h5pcc.mpich", "-shlib", "-Wall", "-Werror", Path(__file__).parent / "collective.c", "-lm", "-o", "program")
    # Both ranks are on this machine, so they talk through shared memory alone.
    launch = ("mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", 2, "./program")
    assert run(*launch, HDF5_PLUGIN_PATH=str(prefix / "lib/plugin"), UCX_TLS="self,posix").count("ok") == 2
    y, x = np.ogrid[:100, :200]
    with h5py.File(tmp_path / "collective.h5") as file:
        dataset = file["v"]
        assert np.abs(dataset[:] - (np.sin(x / 9) + y / 7)).max() <= 0.01
        assert dataset.id.get_storage_size() < dataset.nbytes / 5
