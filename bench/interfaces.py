"""Times every codec through every interface, beside the baselines of the same run, and writes CSV.

    python bench/interfaces.py --sizes 1KiB,1MiB,512MiB --codecs cuszp,auto --folder /dev/shm

It needs the command and the Python package. An interface whose own package is missing is left out.
"""

import argparse
import csv
import ctypes
import importlib
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gosz
import numpy as np
from gosz._library import Layout, Settings, check, library
from numpy.typing import NDArray

BOUNDS = {"abs": 0.005, "rel": 1e-3, "pwrel": 1e-2, "psnr": 60.0}

# The extents after the first, from the number of values. None is a power of two, which kernels would be tuned to.
SHAPES: dict[str, Callable[[int], tuple[int, ...]]] = {
    "line": lambda _: (),
    "plane": lambda n: (round(n**0.5 * 1.3),),
    "volume": lambda n: (round(n ** (1 / 3) * 0.9), round(n ** (1 / 3) * 1.2)),
    "points": lambda _: (3,),
    "vectors": lambda n: (round((n / 3) ** (1 / 3)),) * 2 + (3,),
}


def field(size: int, dtype: str, shape_name: str, seed: int) -> NDArray[Any]:
    """Return about `size` bytes of waves along each axis, with a little noise."""
    count, random = max(size // np.dtype(dtype).itemsize, 1), np.random.default_rng(seed)
    inner = SHAPES[shape_name](count)
    shape = (max(count // int(np.prod(inner)), 1), *inner)
    values = np.resize(random.normal(0, 0.003, 99991).astype("f4"), shape)
    for axis, extent in enumerate(shape):
        wave = np.sin(np.cumsum(random.uniform(0, 0.1, min(extent, 999983)))).astype("f4")
        values += np.resize(wave, extent).reshape((-1,) + (1,) * (len(shape) - 1 - axis))
    return (values * (20 if np.dtype(dtype).kind in "iu" else 1)).astype(dtype, copy=False)


def seconds(call: Callable[[], Any], budget: float = 0.3) -> float:
    """Return the median of up to 11 calls. The first counts only if it is slow."""
    times: list[float] = []
    while len(times) < 12 and (sum(times) < budget or (len(times) == 1 and times[0] < 4 * budget)):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


@dataclass
class Case:
    """One array, codec and bound. Each interface is a method, which returns seconds each way and the stored bytes."""

    array: NDArray[Any]
    codec: str
    mode: str
    device: str
    folder: Path

    @property
    def bound(self) -> dict[str, Any]:
        return {self.mode: BOUNDS[self.mode]}

    def store_bound(self) -> dict[str, Any]:
        """A chunk cannot see the whole array, so a store's user resolves a relative bound first."""
        return {"abs": BOUNDS["rel"] * float(np.ptp(self.array.real))} if self.mode == "rel" else self.bound

    def run(self, *words: str | Path) -> str:
        command = [os.environ.get("GOSZ", "gosz"), *words, "--force", "--device", self.device]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def flags(self) -> list[str]:
        return [f"--{self.mode}", str(BOUNDS[self.mode]), "-c", self.codec]

    def command(self) -> tuple[float, float, int]:
        source, stored, restored = (self.folder / name for name in ("in.npy", "stored.gosz", "out.npy"))
        return (
            seconds(lambda: self.run("compress", source, "-o", stored, *self.flags())),
            seconds(lambda: self.run("decompress", stored, "-o", restored)),
            stored.stat().st_size,
        )

    def go(self) -> tuple[float, float, int]:
        (row,) = csv.DictReader(self.run("bench", self.folder / "in.npy", "--csv", "-", *self.flags()).splitlines())
        rates = [float(row[f"host_{way}_gbs"]) * 1e9 for way in ("compress", "decompress")]
        return self.array.nbytes / rates[0], self.array.nbytes / rates[1], int(self.array.nbytes / float(row["ratio"]))

    def c(self) -> tuple[float, float, int]:
        layout, size = Layout.of(self.array.dtype.name, self.array.shape), ctypes.c_size_t()
        bounds = (*(self.bound.get(mode) for mode in BOUNDS), None, None)
        options = Settings.of(self.codec, bounds, (), None, 0).options(self.device)
        buffers = np.ones(layout.max_size(), np.uint8), np.ones_like(self.array)
        room, out, values = (a.ctypes.data for a in (*buffers, self.array))
        lib, device = library(), self.device.encode()
        return (
            seconds(lambda: check(lib.gosz_compress(room, buffers[0].size, size, values, layout, options))),
            seconds(lambda: check(lib.gosz_decompress(out, self.array.nbytes, room, size.value, device))),
            size.value,
        )

    def numpy(self) -> tuple[float, float, int]:
        stored = gosz.compress(self.array, self.codec, device=self.device, **self.bound)
        return (
            seconds(lambda: gosz.compress(self.array, self.codec, device=self.device, **self.bound)),
            seconds(lambda: gosz.decompress(stored, device=self.device)),
            len(stored),
        )

    def cupy(self) -> tuple[float, float, int]:
        array = importlib.import_module("cupy").asarray(self.array)
        frame = gosz.compress(array, self.codec, **self.bound)
        times = seconds(lambda: gosz.compress(array, self.codec, **self.bound)), seconds(lambda: gosz.decompress(frame))
        gosz.clear_plans()
        return *times, frame.size

    def zarr(self) -> tuple[float, float, int]:
        path = self.folder / "stored.zarr"
        serializer = importlib.import_module("gosz.zarr").Codec(codec=self.codec, **self.store_bound())
        array = importlib.import_module("zarr").create_array(
            path,
            shape=self.array.shape,
            dtype=self.array.dtype,
            serializer=serializer,
            compressors=None,
            overwrite=True,
        )
        times = seconds(lambda: array.__setitem__(..., self.array)), seconds(lambda: array[...])
        return *times, sum(file.stat().st_size for file in path.rglob("*") if file.is_file())

    def write_hdf5(self, path: Path, **settings: Any) -> None:
        with importlib.import_module("h5py").File(path, "w") as file:
            file.create_dataset("v", data=self.array, **settings)

    def read_hdf5(self, path: Path) -> None:
        importlib.import_module("gosz.hdf5")
        with importlib.import_module("h5py").File(path) as file:
            file["v"][...]

    def hdf5(self) -> tuple[float, float, int]:
        path, settings = (
            self.folder / "stored.h5",
            importlib.import_module("gosz.hdf5").options(codec=self.codec, **self.store_bound()),
        )
        writing = seconds(lambda: self.write_hdf5(path, chunks=True, **settings))
        return writing, seconds(lambda: self.read_hdf5(path)), path.stat().st_size

    def repack(self) -> tuple[float, float, int]:
        source, path = self.folder / "in.h5", self.folder / "repacked.h5"
        self.write_hdf5(source)
        writing = seconds(lambda: self.run("repack", source, path, "--var", "*", *self.flags()))
        return writing, seconds(lambda: self.read_hdf5(path)), path.stat().st_size


def baselines(array: NDArray[Any], folder: Path) -> Iterator[tuple[str, float]]:
    """Yield the seconds of `cp`, and of a copy in memory on every core."""
    yield "cp", seconds(lambda: subprocess.run(["cp", folder / "in.npy", folder / "copy"], check=True))
    (folder / "copy").unlink()
    cores = len(os.sched_getaffinity(0))
    parts = [np.array_split(a.reshape(-1), cores) for a in (np.ones_like(array), array)]
    with ThreadPoolExecutor(cores) as pool:
        yield "memory copy", seconds(lambda: list(pool.map(np.copyto, *parts)))


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+) *([KMG]?)(?:i?B)?", text.strip(), re.IGNORECASE)
    if not match:
        raise SystemExit(f"{text!r} is not a size, such as 512MiB")
    return int(match[1]) << 10 * " KMG".index(match[2].upper() or " ")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    for name, default in {
        "interfaces": "command,go,c,numpy,cupy,zarr,hdf5,repack",
        "codecs": "cuszp,fzgpu,cusz,cuszplus,cuszi,lpc,lpi,auto",
        "sizes": "1KiB,1MiB,64MiB,512MiB,8GiB",
        "modes": ",".join(BOUNDS),
        "types": "float32,float64,float16,int16,complex64",
        "shapes": ",".join(SHAPES),
        "devices": "auto",
    }.items():
        parser.add_argument(f"--{name}", default=default, type=lambda text: text.lower().split(","), help="a list")
    parser.add_argument("--folder", help="for the files; one in memory leaves the disk out")
    parser.add_argument("--seed", type=int, default=1, help="of the fields")
    return parser.parse_args()


def main() -> None:
    given, out = arguments(), csv.writer(sys.stdout, lineterminator="\n")
    columns = "shape type interface codec bound device compress_gbs decompress_gbs ratio failure"
    out.writerow(columns.split())
    for size, dtype, shape in itertools.product(given.sizes, given.types, given.shapes):
        array, folder = field(parse_size(size), dtype, shape, given.seed), Path(tempfile.mkdtemp(dir=given.folder))
        names = ["x".join(map(str, array.shape)), dtype]
        try:
            np.save(folder / "in.npy", array)
            for name, taken in baselines(array, folder):
                out.writerow([*names, name, "", "", "", *[f"{array.nbytes / taken / 1e9:.3g}"] * 2, "", ""])
            for interface, *settings in itertools.product(given.interfaces, given.codecs, given.modes, given.devices):
                codec, mode, device = settings
                gosz.set_device(device)
                try:
                    *times, stored = getattr(Case(array, codec, mode, device, folder), interface)()
                    figures = [f"{x:.3g}" for x in (*(array.nbytes / t / 1e9 for t in times), array.nbytes / stored)]
                    out.writerow([*names, interface, *settings, *figures, ""])
                except ModuleNotFoundError:
                    continue
                except subprocess.CalledProcessError as error:
                    out.writerow([*names, interface, *settings, "", "", "", error.stderr.strip()])
                except (gosz.Error, TypeError, ValueError) as error:
                    out.writerow([*names, interface, *settings, "", "", "", error])
                sys.stdout.flush()
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
