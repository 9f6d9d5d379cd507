"""What release 1.0.0 wrote opens, and takes further writes. The files in release-1.0.0 are never changed."""

import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import zarr

FOLDER = Path(__file__).parent / "release-1.0.0"
BOUND = 0.05
FILL = np.float32(-7.77)


def original(rows: int) -> Any:
    """Return the values of which each store has the first five rows, in chunks of three."""
    time, x = np.ogrid[:rows, :40]
    values = (10 * np.sin(x / 9 + time / 5)).astype("f4")
    values[1::4, 3:9] = FILL
    return values


def read_and_append(array: Any, within: Any) -> None:
    within(array[:], original(5), BOUND)
    array.resize((8, 40))
    array[5:] = original(8)[5:]


@pytest.mark.parametrize("name", ["cuszp.zarr", "cuszi.zarr", "six-fills.zarr", "cuszplus.h5"])
def test_reading_and_appending(name: str, within: Any, tmp_path: Path) -> None:
    path = shutil.copytree(FOLDER, tmp_path / "copy") / name
    if path.suffix == ".zarr":
        read_and_append(zarr.open_array(path / "t"), within)
        restored = zarr.open_array(path / "t")[:]
    else:
        with h5py.File(path, "r+") as file:
            read_and_append(file["t"], within)
        with h5py.File(path) as file:
            restored = file["t"][:]
            assert not any(file["t"].id.get_chunk_info(i).filter_mask for i in range(3))
    within(restored, original(8), BOUND)
    assert np.array_equal(restored == FILL, original(8) == FILL)
