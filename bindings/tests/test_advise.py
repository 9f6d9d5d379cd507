"""gosz advise, files of bounds, and bounds by level and with a floor, judged by NumPy and netCDF4."""

import json
import tomllib
from pathlib import Path
from typing import Any

import bitround
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from gosz import UsageError
from gosz.dask import to_zarr
from gosz.xarray import encoding
from test_files import Command, gosz, program, read  # noqa: F401
from test_repack import WAYS, corpus, findings, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)

pytestmark = pytest.mark.parametrize("gosz", ["system"], indirect=True)

SHAPE = (3, 6, 60, 80)


def weather(path: str) -> dict[str, np.ndarray]:
    random, smooth = np.random.default_rng(2), wave(*SHAPE)
    fields = {
        "t": 270 + 0.1 * np.arange(SHAPE[-1]) + 0.03 * random.standard_normal(SHAPE),
        "noisy": 270 + 0.1 * np.arange(SHAPE[-1]) + 0.4 * random.standard_normal(SHAPE),
        "rain": np.where(smooth > -5, 1e-9 * np.exp(smooth / 3), 0),
        "q": (2 + np.sin(smooth / 9)) * 10.0 ** -np.arange(6)[:, None, None],
    }
    with netCDF4.Dataset(path, "w") as d:
        for name, length in zip(("time", "lev", "y", "x"), SHAPE, strict=True):
            d.createDimension(name, length)
        for name, values in fields.items():
            d.createVariable(name, "f4", tuple(d.dimensions))[:] = values
        d.createVariable("kind", "f4", tuple(d.dimensions))[:] = np.round(smooth)
    return {name: values.astype("f4") for name, values in fields.items()}


def printed(gosz: Command, *words: Any) -> Any:
    done = gosz.run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def values_of(path: Any, name: str) -> np.ndarray:
    values = read(path, name)
    return np.ma.filled(values.astype(f"f{max(values.itemsize, 4)}"), np.nan)


def rms(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean((a.astype("f8") - b) ** 2)))


def against_bitround(gosz: Command, path: Any) -> tuple[int, int]:
    """Return the bytes of a file's fields under its advice, and under BitRound, which must err no less in any."""
    advice = printed(gosz, "advise", path, "-o", "bounds.toml", "-f")["variables"]
    gosz("repack", path, "out.nc", "--bounds", "bounds.toml", "-f")
    stored = {f["name"]: f["copy_bytes"] for f in printed(gosz, "verify", path, "out.nc")["variables"]}
    ours = theirs = 0
    for name in (a["name"] for a in advice if "reasons" in a):
        original = values_of(path, name)
        size, rounded = bitround.compress(original)
        assert rms(values_of("out.nc", name), original) <= rms(rounded, original), (path, name)
        ours, theirs = ours + stored[name], theirs + size
    return ours, theirs


def test_advice_goes_by_the_noise_and_the_span(gosz: Command) -> None:
    weather("in.nc")
    advice = {a["name"]: a for a in printed(gosz, "advise", "in.nc", "-o", "bounds.toml")["variables"]}
    written = tomllib.loads(Path("bounds.toml").read_text())["variables"]
    assert written["kind"] == "exact" and "whole numbers" in advice["kind"]["exact_because"]
    assert 0.01 < written["t"]["abs"] < 0.15 and 1.5 * written["t"]["abs"] < written["noisy"]["abs"]
    assert written["rain"].keys() == written["q"].keys() == {"pwrel", "abs"}
    gosz("repack", "in.nc", "out.nc", "--bounds", "bounds.toml")
    with h5py.File("out.nc") as f:
        for name in "t", "noisy", "rain", "q":
            assert advice[name]["expected_bytes"] == pytest.approx(f[name].id.get_storage_size(), rel=0.15)
    ours, theirs = against_bitround(gosz, "in.nc")
    assert ours < theirs


def test_advice_beats_bitround_on_real_files(gosz: Command) -> None:
    if not corpus():
        pytest.skip("GOSZ_TEST_CORPUS names no folder")
    with_fields = [path for path in corpus() if gosz.run("advise", path).returncode == 0]
    ours, theirs = np.sum([against_bitround(gosz, path) for path in with_fields], axis=0)
    print(f"{ours} bytes against {theirs}, which is {ours / theirs:.3f}")
    assert ours <= 0.6 * theirs


BOUNDS = """default = { rel = 1e-3 }
[variables]
"no*" = "exact"
q = { psnr = 70 }
rain = { pwrel = 0.01, abs = 1e-10 }
"""


def test_the_command_and_python_read_one_file_alike(gosz: Command) -> None:
    weather("in.nc")
    Path("bounds.toml").write_text(BOUNDS)
    plan = printed(gosz, "repack", "in.nc", "out.nc", "--bounds", "bounds.toml")
    assert plan["copy_bytes"] == Path("out.nc").stat().st_size
    modes = {v["name"]: v["loss"]["asked"]["mode"] for v in plan["variables"] if v["loss"]}
    assert modes == {"t": "rel", "q": "psnr", "rain": "pwrel"}
    with xr.open_dataset("in.nc") as dataset:
        assert to_zarr(dataset, "out.zarr", bounds=Path("bounds.toml")).keys() == modes.keys()
        chosen = encoding(dataset, bounds="bounds.toml", engine="h5netcdf")
        dataset.to_netcdf("python.nc", engine="h5netcdf", encoding=chosen)
        with pytest.raises(UsageError, match=r"no variable 'no\*'.*allow_absent"):
            encoding(dataset[["t", "q", "rain"]], bounds="bounds.toml")
        with pytest.raises(UsageError, match="takes the place"):
            encoding(dataset, bounds="bounds.toml", rel=1e-3)
        Path("bounds.toml").write_text("allow_absent = true\n" + BOUNDS)
        assert "serializer" in encoding(dataset[["t"]], bounds="bounds.toml")["t"]
        Path("bounds.toml").write_text("default = { rell = 1e-3 }")
        with pytest.raises(UsageError, match='bounds.toml: default: unknown key "rell"'):
            encoding(dataset, bounds="bounds.toml")
    ours, theirs = findings(gosz, "in.nc", "out.nc"), findings(gosz, "in.nc", "python.nc")
    for name, finding in ours.items():
        assert theirs[name]["bound"] == (finding["bound"] and pytest.approx(finding["bound"], rel=1e-3))


def test_flags_count_before_the_file(gosz: Command) -> None:
    weather("in.nc")
    Path("bounds.toml").write_text(BOUNDS)
    flags = ["--bounds", "bounds.toml", "--abs", 0.5, "--var", "q:exact", "--var", "noisy:abs=0.25", "--dry-run"]
    plan = printed(gosz, "repack", "in.nc", "out.nc", *flags)
    asked = {v["name"]: v["loss"]["asked"]["value"] for v in plan["variables"] if v["loss"]}
    assert asked == {"t": 0.5, "noisy": 0.25, "rain": 0.01} and "copy" not in plan


def test_a_folder_reports_as_json(gosz: Command) -> None:
    Path("in").mkdir()
    weather("in/a.nc")
    Path("in/b.nc").write_text("no data")
    done = gosz.run("repack", "in", "out", "--rel", 1e-3, "--json")
    first, again = json.loads(done.stdout), json.loads(gosz.run("repack", "in", "out", "--rel", 1e-3, "--json").stdout)
    assert done.returncode == 1 and "b.nc" in first["errors"][0] and first["files"][0]["copy"] == "out/a.nc"
    assert (first["skipped"], again["skipped"], again["files"]) == (0, 1, [])


@WAYS
@pytest.mark.parametrize("chunks", [[], ["--chunks", "lev=4,y=50"]], ids=["by level", "across levels"])
def test_a_bound_goes_by_each_level(gosz: Command, way: list[str], chunks: list[str]) -> None:
    q = weather("in.nc")["q"].astype("f8")
    gosz("repack", "in.nc", "out.nc", "--levelrel", 1e-3, *way, *chunks)
    shares = np.abs(read("out.nc", "q") - q).max(axis=(0, 2, 3)) / np.ptp(q, axis=(0, 2, 3))
    assert shares.max() <= 1e-3 and shares[-1] > 4e-4 and (chunks or shares.min() > 4e-4)
    assert findings(gosz, "in.nc", "out.nc")["q"]["level_share"] == 1e-3

    # This is far within the lowest level's bound. What a program adds to the copy is stored exactly.
    with netCDF4.Dataset("out.nc", "a") as d:
        d["q"][1, 5, 7, 9] += 1e-6
    assert "1 of 86400 values are wrong: the first, at [1 5 7 9]" in gosz.refuses("verify", "in.nc", "out.nc")


@WAYS
def test_a_floor_holds_where_it_is_the_looser(gosz: Command, way: list[str]) -> None:
    rain = weather("in.nc")["rain"].astype("f8")
    gosz("repack", "in.nc", "out.nc", "--var", "rain:pwrel=0.01,abs=1e-10", *way)
    errors = np.abs(read("out.nc", "rain") - rain)
    assert np.all(errors <= np.maximum(0.01 * rain, 1e-10)) and np.any(errors > 0.01 * rain) and errors.max() > 1e-10
    assert "pwrel 0.01 or abs 1e-10" in gosz.run("verify", "in.nc", "out.nc").stdout
    gosz("repack", "in.nc", "loose.nc", "--var", "rain:pwrel=0.01,abs=1e-9", *way)
    with netCDF4.Dataset("out.nc") as out, netCDF4.Dataset("loose.nc", "a") as loose:
        loose["rain"].lossy_compression = out["rain"].lossy_compression
    assert "misses the bound" in gosz.refuses("verify", "in.nc", "loose.nc")


@WAYS
def test_a_level_with_nothing_to_lose_does_not_speak_for_the_rest(gosz: Command, way: list[str]) -> None:
    weather("in.nc")
    with netCDF4.Dataset("in.nc", "a") as d:
        d["q"][:, 3] = 0
    for bound in (["--rel", 1e-3], ["--levelrel", 1e-3]):
        plan = printed(gosz, "repack", "in.nc", "out.nc", "-f", *bound, *way, "--chunks", "1x1x60x80")
        assert next(v["loss"] for v in plan["variables"] if v["name"] == "q")


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_a_ratio_that_rounded_values_reach_exactly_records_no_loss(gosz: Command, dtype: str) -> None:
    values = np.round(270 + wave(*SHAPE), 1).astype(dtype)
    with netCDF4.Dataset("in.nc", "w") as d:
        for name, length in zip(("time", "lev", "y", "x"), SHAPE, strict=True):
            d.createDimension(name, length)
        d.createVariable("t", dtype, tuple(d.dimensions), endian="big" if dtype[0] == ">" else "little")[:] = values
    plan = printed(gosz, "repack", "in.nc", "out.nc", "--ratio", 1.25 * values.itemsize)
    assert not plan["variables"][0]["loss"] and np.array_equal(read("out.nc", "t"), values)
    assert Path("out.nc").stat().st_size * 1.25 * values.itemsize <= Path("in.nc").stat().st_size
