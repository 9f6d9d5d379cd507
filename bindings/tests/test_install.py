"""One install gives the command, and it finds the libraries of its own environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gosz
import h5py
import netCDF4
import numpy as np
import pytest


@pytest.fixture
def model(tmp_path, field):
    path = tmp_path / "-mödel one.nc"
    with netCDF4.Dataset(path, "w") as file:
        for name, extent in zip(("time", "lat", "lon"), field.shape, strict=True):
            file.createDimension(name, extent)
            file.createVariable(name, "f8", name)[:] = np.arange(extent)
        for name in "tq":
            file.createVariable(name, "f4", ("time", "lat", "lon"))[:] = field
    return path


def test_repack_and_verify(model, field, within, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = gosz.repack(model.name, "small.nc", abs=0.01, var="q:exact", dry_run=True)
    assert not Path("small.nc").exists() and "t" in [variable["name"] for variable in plan["variables"]]

    done = gosz.repack(model.name, Path("small.nc"), abs=np.float64(0.01), var=["q:exact"], chunks={"time": 2})
    assert done["copy_bytes"] == Path("small.nc").stat().st_size < done["original_bytes"]
    with netCDF4.Dataset("small.nc") as file:
        within(file["t"][:], field, 0.01)
        assert np.array_equal(file["q"][:], field) and file["t"].chunking()[0] == 2
    assert gosz.verify(model, "small.nc", html="page.html")["passed"] and Path("page.html").exists()

    gosz.repack(model, "signs.nc", abs=1, keep_signs=True)
    with netCDF4.Dataset("signs.nc") as file:
        assert np.array_equal(np.sign(file["t"][:]), np.sign(field)) and not np.array_equal(file["t"][:], field)

    with pytest.raises(gosz.FileError, match="small.nc.* exists"):
        gosz.repack(model, "small.nc", abs=0.1)
    with pytest.raises(gosz.FileError, match="bound"):
        gosz.repack(model, "other.nc")

    with netCDF4.Dataset("small.nc", "a") as file:
        file["lat"][3] = 7
    with pytest.raises(gosz.FileError) as failure:
        gosz.verify(model, "small.nc")
    assert failure.value.report["passed"] is False


def libraries_used(*words, **environment):
    """Return the folders from which a command loads libnetcdf and libhdf5."""
    clean = {name: value for name, value in os.environ.items() if name not in ("CONDA_PREFIX", "VIRTUAL_ENV")}
    environment = clean | environment | {"LD_DEBUG": "files"}
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return {Path(path).resolve().parent for path in re.findall(r"init: (.+/lib(?:netcdf|hdf5)[.-].*)", done.stderr)}


def test_the_command_takes_the_libraries_of_its_environment(model, tmp_path):
    (tmp_path / "link").symlink_to(Path(sys.executable).with_name("gosz"))  # as pipx makes it
    used = libraries_used(tmp_path / "link", "repack", model, tmp_path / "small.nc", "--rel", "1e-3")
    assert used == {Path(sys.base_prefix, "lib").resolve()}


@pytest.mark.parametrize("package", [netCDF4, h5py])
def test_the_command_takes_the_libraries_in_a_wheel(package, model, run, tmp_path):
    """The wheel is laid out as auditwheel does it: each library has a new name, and only the extension finds them."""
    if not shutil.which("patchelf"):
        pytest.skip("it needs patchelf")
    folder = tmp_path / f"site [1]/{package.__name__}.libs"
    folder.mkdir(parents=True)
    library = Path(sys.base_prefix, "lib", "libnetcdf.so" if package is netCDF4 else "libhdf5.so")
    linked = re.findall(rf"(\S+) => ({re.escape(sys.base_prefix)}\S+)", run("ldd", library))
    bundled = dict(linked) | {library.name: library}
    renamed = {name: name.replace(".so", "-0badcafe.so", 1) for name in bundled}
    replacements = [word for old, new in renamed.items() for word in ("--replace-needed", old, new)]
    for name, path in bundled.items():
        copy = shutil.copy(path, folder / renamed[name])
        run("patchelf", "--remove-rpath", copy)
        run("patchelf", "--set-soname", renamed[name], *replacements, copy)

    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file["t"] = np.sin(np.arange(5000.0))
    source = model if package is netCDF4 else tmp_path / "plain.h5"
    words = [Path(sys.executable).with_name("gosz"), "repack", source, tmp_path / "copy", "--var", "t:rel=1e-3"]
    without_netcdf = {"GOSZ_LIBNETCDF": "/absent"} if package is h5py else {}
    assert folder.resolve() in libraries_used(*words, PYTHONPATH=str(folder.parent), **without_netcdf)
