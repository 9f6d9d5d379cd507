import shlex
from pathlib import Path

import gosz
import numpy as np
import pytest

HERE = Path(__file__).parent


@pytest.fixture
def flags(run, prefix):
    return shlex.split(run("pkg-config", "--cflags", "--libs", "gosz", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")))


def test_c(run, flags):
    run("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", HERE / "program.c", *flags, "-lm", "-ldl", "-o", "program")
    assert "ok" in run("./program")


def test_the_callers_floating_point_environment_changes_nothing(run, prefix):
    run("cc", "-Wall", "-Werror", HERE / "environment.c", f"-I{prefix}/include", "-lm", "-ldl", "-o", "program")
    wanted = run("./program", prefix / "lib/libgosz.so", "default")
    assert len(wanted.splitlines()) == 12
    for environment in "upward", "flush", "traps":
        assert run("./program", prefix / "lib/libgosz.so", environment) == wanted, environment


def test_fortran(run, flags, prefix, tmp_path):
    run(
        "gfortran",
        "-std=f2018",
        "-Wall",
        "-Werror",
        "-fcheck=all",
        prefix / "include/gosz.f90",
        HERE / "program.f90",
        *flags,
        "-o",
        "program",
    )
    assert "ok" in run("./program")
    values = gosz.decompress((tmp_path / "fortran.gosz").read_bytes())
    assert values.shape == (30, 20, 5) and values.flags.f_contiguous
    assert values[6, 2, 1] == pytest.approx(np.sin(0.7) + 3 + 200, abs=0.01)
