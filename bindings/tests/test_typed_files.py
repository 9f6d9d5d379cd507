"""The command on files of integers, half floats and complex numbers, judged by NumPy, netCDF4 and h5py."""

import h5py
import netCDF4
import numpy as np
import pytest
from test_files import WAVE, Command, gosz, program, read  # noqa: F401

# ruff: noqa: F811

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f2", "c8", "c16"]


def field(kind: str) -> np.ndarray:
    values = 60 + 50 * WAVE
    return (values + 1j * values[::-1] if "c" in kind else values).astype(kind)


def largest_error(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(a.astype("c16") - b.astype("c16")).max())


@pytest.mark.parametrize("order", "<>")
def test_numpy_and_hdf5_keep_the_type(gosz: Command, order: str) -> None:
    for kind in TYPES:
        values = field(order + kind)
        np.save("a.npy", np.asfortranarray(values) if order == ">" else values)
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("v", data=values, chunks=(7, 11))
        for source in "a.npy", "a.h5":
            gosz.trip(source, "--abs", 2, "-c", "cuszp", "--chunk-size", 4096, out="out.npy")
            restored = np.load("out.npy")
            assert restored.dtype == np.dtype(kind)
            assert 0 < largest_error(values, restored) <= 2


def test_masked_integers_keep_their_mask(gosz: Command) -> None:
    values = field("i2")
    values[3:9], values[20, :30] = 60, np.arange(200, 230)
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("y", 40)
        file.createDimension("x", 60)
        variable = file.createVariable("v", "i2", ("y", "x"), fill_value=60)
        variable.valid_max = np.int16(100)
        variable[...] = values
    for flags, bound in ((), 0), (("--abs", 3), 3):
        gosz.trip("a.nc", *flags)
        original, restored = read("a.nc"), read("out.nc")
        assert restored.dtype == np.int16
        assert np.array_equal(original.mask, restored.mask)
        assert largest_error(original.data, restored.data) == bound
        with netCDF4.Dataset("out.nc") as file:
            assert ("lossy_compression" in file["v"].ncattrs()) == (bound > 0)


def test_bytes_that_say_they_are_unsigned(gosz: Command) -> None:
    values = (field("u1") + 70).astype("u1")
    with netCDF4.Dataset("a.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("y", 40)
        file.createDimension("x", 60)
        variable = file.createVariable("v", "i1", ("y", "x"))
        variable._Unsigned = "true"
        variable[...] = values
    gosz.trip("a.nc", "--abs", 2)
    restored = read("out.nc")
    assert restored.dtype == np.uint8
    assert largest_error(values, restored) == 2


def test_every_byte_is_data_in_a_new_netcdf_file(gosz: Command) -> None:
    np.save("a.npy", np.arange(256, dtype="u1"))
    gosz.trip("a.npy")
    assert read("out.nc", "data").tolist() == list(range(256))


def test_half_floats_keep_nan_payloads_and_become_float32_in_netcdf(gosz: Command) -> None:
    values = field("f2")
    values.view("u2")[0, :3] = 0x7C01, 0xFE55, 0xFC00
    with h5py.File("a.h5", "w") as file:
        file["v"] = values
    gosz.trip("a.h5", "--abs", 0.5, out="out.npy")
    restored = np.load("out.npy")
    assert restored.view("u2")[0, :3].tolist() == [0x7C01, 0xFE55, 0xFC00]
    gosz("decompress", "a.gosz", "-o", "out.nc")
    assert np.array_equal(read("out.nc")[1:], restored[1:].astype("f4"))
    # Release 1.0 took such a dataset as float32.
    gosz.trip("a.h5", "--abs", 0.5, "--type", "f32", out="out.npy")
    assert np.load("out.npy").dtype == np.float32


def test_complex_numbers_of_netcdf4(gosz: Command) -> None:
    values = field("c16")
    with netCDF4.Dataset("a.nc", "w", auto_complex=True) as file:
        file.createDimension("y", 40)
        file.createDimension("x", 60)
        file.createVariable("x", "f8", ("x",))[...] = np.arange(60)
        file.createVariable("v", "c16", ("y", "x"))[...] = values
    gosz.trip("a.nc", "--abs", 0.1, out="out.npy")
    assert 0.07 < largest_error(values, np.load("out.npy")) <= 0.1


def test_types_that_are_refused(gosz: Command) -> None:
    for kind, name in ("i8", "int64"), ("?", "bool"), ("c32", "complex256"):
        np.save("a.npy", np.zeros(5, kind))
        assert f"holds {name} values" in gosz.refuses("compress", "a.npy", "--abs", 1)
    np.save("a.npy", np.zeros(5, "V2"))
    assert "--type bf16" in gosz.refuses("compress", "a.npy", "--abs", 1)
    with h5py.File("a.h5", "w") as file:
        file["wind"] = np.zeros(5, [("u", "f4"), ("v", "f4")])
    assert "compound" in gosz.refuses("compress", "a.h5", "--abs", 1)


@pytest.mark.parametrize("order", "<>")
def test_a_complex_fill_value_is_kept(gosz: Command, order: str) -> None:
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("v", WAVE.shape, order + "c8", fillvalue=37.3 - 3.1j)[2:] = field("c8")[2:]
    with h5py.File("a.h5") as file:
        unwritten = file["v"][:2]
    gosz.trip("a.h5", "--abs", 2, out="out.npy")
    assert np.array_equal(np.load("out.npy")[:2], unwritten)
