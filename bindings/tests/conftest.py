"""The tests run on an installed wheel, and on what `make lib` has put in bin/."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import gosz.hdf5
import numpy as np
import pytest

# For the programs that the tests start.
os.environ["HDF5_PLUGIN_PATH"] = gosz.hdf5.PLUGIN_PATH

# A shell's background job ignores Ctrl-C, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def prefix():
    return Path(__file__).parents[2] / "bin"


@pytest.fixture
def field():
    z, y, x = np.ogrid[:12, :50, :70]
    return (
        10 * np.sin(x / 9 + z / 5) * np.cos(y / 7) + 0.01 * np.random.default_rng(1).standard_normal((12, 50, 70))
    ).astype("f4")


@pytest.fixture
def within():
    def check(restored, original, bound):
        restored, original = np.asarray(restored, "f8"), np.asarray(original, "f8")
        assert restored.shape == original.shape
        assert np.array_equal(np.isnan(restored), np.isnan(original))
        assert np.nanmax(np.abs(restored - original), initial=0) <= bound

    return check


@pytest.fixture
def run(tmp_path):
    def run(*words, **environment):
        done = subprocess.run(
            list(map(str, words)),
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def fresh(run):
    """Run code in a new interpreter, outside the checkout."""
    return lambda code, **environment: run(sys.executable, "-c", code, **environment)
