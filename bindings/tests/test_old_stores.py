"""What each release wrote opens, and takes further writes. The files in the folders release-* are never changed."""

import shutil
from pathlib import Path
from typing import Any

import gosz
import gosz.hdf5
import gosz.numcodecs
import gosz.zarr
import h5py
import numpy as np
import pytest
import zarr

HERE = Path(__file__).parent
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


@pytest.mark.parametrize("store", sorted(HERE.glob("release-*/*")), ids=lambda store: str(store.relative_to(HERE)))
def test_reading_and_appending(store: Path, within: Any, tmp_path: Path) -> None:
    path = shutil.copytree(store.parent, tmp_path / "copy") / store.name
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


def test_old_stores_keep_their_codec_and_new_ones_get_lpc(within: Any, tmp_path: Path) -> None:
    def codec_of(chunk: Any) -> str:
        return gosz.inspect(chunk).codecs[0].partition(":")[0]

    folder = shutil.copytree(HERE / "release-1.0.0", tmp_path / "copy")
    read_and_append(zarr.open_array(folder / "cuszp.zarr/t"), within)
    zarr.create_array(
        folder / "new.zarr", data=original(8), chunks=(8, 40), serializer=gosz.zarr.Codec(abs=BOUND), compressors=None
    )
    assert codec_of(folder / "cuszp.zarr/t/c/2/0") == "cuszp" and codec_of(folder / "new.zarr/c/0/0") == "lpc"
    with h5py.File(folder / "cuszplus.h5", "r+") as file:
        read_and_append(file["t"], within)
        file.create_dataset("new", data=original(8), chunks=(8, 40), **gosz.hdf5.options(abs=BOUND))
    with h5py.File(folder / "cuszplus.h5") as file:
        assert codec_of(file["t"].id.read_direct_chunk((6, 0))[1]) == "cuszplus"
        assert codec_of(file["new"].id.read_direct_chunk((0, 0))[1]) == "lpc"
