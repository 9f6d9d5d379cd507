"""Tucker decomposition of sparse tensors."""

import ctypes
import json
import math
import operator
import os
import queue
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _host
from ._library import GPUWarning, UsageError, check, library

Floats = NDArray[np.float64]
Event = tuple[str, Any]

_LISTENER = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_double))


class TuckerIteration(NamedTuple):
    """An iteration's scores. A fit is 1 - |residual| / |values|. With no entries held out, their scores are None."""

    number: int
    fit: float
    rmse: float
    held_out_fit: float | None
    held_out_rmse: float | None
    seconds: float


@dataclass(eq=False)
class TuckerModel:
    """A core, and a factor of shape (size, rank) for each mode."""

    core: Floats = field(repr=False)
    factors: Sequence[Floats] = field(repr=False)
    iterations: Sequence[TuckerIteration] = ()
    converged: bool = False

    def at(self, coords: ArrayLike) -> Floats:
        """Return the model's values at coordinates of the form that `gosz.tucker` takes."""
        indices = _indices(coords)
        core, *factors = arrays = [np.require(a, "f8", ["C", "A"]) for a in (self.core, *self.factors)]
        if [factor.shape[1:] for factor in factors] != [(rank,) for rank in core.shape]:
            raise UsageError(f"factors of shapes {[f.shape for f in factors]} do not fit a core of shape {core.shape}")
        order, count = indices.shape
        if order != core.ndim:
            raise UsageError(f"give an array of indices for each of the {core.ndim} modes, not {order} arrays")
        sizes = np.array([[len(factor) for factor in factors], core.shape], np.int64)
        starts = np.array([array.ctypes.data for array in arrays], np.uintp)
        values = np.empty(count)
        check(library().gosz_tucker_at(values.ctypes, *_index_arguments(indices), starts.ctypes, sizes.ctypes))
        return values


def _indices(coords: ArrayLike) -> NDArray[np.int64]:
    try:
        given = np.asarray(coords)
    except ValueError:
        raise UsageError("the modes' arrays of indices must have one length") from None
    if given.ndim != 2:
        raise UsageError(f"coords must be an array of indices for each mode, not an array of shape {given.shape}")
    # np.loadtxt gives indices as floats.
    if given.dtype.kind not in "iuf" or given.dtype.kind == "f" and np.any(given != np.trunc(given)):
        raise UsageError("indices must be whole numbers")
    if given.dtype.kind != "i" and given.size and np.abs(given).max() >= 2.0**63:
        raise UsageError(f"the index {np.abs(given).max()} is too large")
    return np.require(given, np.int64, ["C", "A"])


def _index_arguments(indices: NDArray[np.int64]) -> tuple[Any, ...]:
    return indices.ctypes, *map(ctypes.c_size_t, indices.shape)


@contextmanager
def _running(indices: NDArray[np.int64], values: Floats, options: str) -> Iterator[Iterator[Event]]:
    """Decompose in another thread, so that Ctrl-C and the caller's exceptions can stop it. Give its events."""
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    stop = ctypes.c_int32()

    def listen(text: bytes, array: Any) -> None:
        try:
            [(kind, content)] = json.loads(text).items()
            events.put(("array", np.ctypeslib.as_array(array, content).copy()) if kind == "shape" else (kind, content))
        except MemoryError as error:
            events.put(("error", error))  # ctypes would only print it.

    def call() -> None:
        try:
            arguments = (*_index_arguments(indices), values.ctypes, options.encode(), _LISTENER(listen))
            check(library().gosz_tucker(*arguments, ctypes.byref(stop)))
        finally:
            events.put(None)

    def next_event() -> Event | None:
        # A signal that lands on another thread does not wake this one.
        while True:
            with suppress(queue.Empty):
                return events.get(timeout=0.1)

    with ThreadPoolExecutor(1) as pool:
        try:
            outcome = pool.submit(call)
            yield iter(next_event, None)
            outcome.result()
        finally:
            stop.value = 1


def _iteration(event: dict[str, Any]) -> TuckerIteration:
    training, held_out = event["training"], event["held_out"]
    return TuckerIteration(
        number=event["number"],
        fit=training["fit"],
        rmse=training["rmse"],
        held_out_fit=held_out["fit"] if held_out["entries"] else None,
        held_out_rmse=held_out["rmse"] if held_out["entries"] else None,
        seconds=event["nanoseconds"] / 1e9,
    )


def _finite(name: str, number: float) -> float:
    if not math.isfinite(number):
        raise UsageError(f"{name} must be finite, not {number}")
    return float(number)


def tucker(
    coords: ArrayLike,
    values: ArrayLike,
    rank: int | Sequence[int] = 10,
    *,
    shape: Sequence[int] | None = None,
    regularization: float = 0.001,
    iterations: int = 20,
    tolerance: float = 1e-4,
    hold_out: float = 0.0,
    seed: int = 1,
    fixed_core: bool = False,
    device: str | None = None,
    streams: int = 4,
    memory: int = 4 << 30,
    device_memory: int = 0,
    spill_folder: str | os.PathLike[str] = "",
    progress: Callable[[TuckerIteration], object] | None = None,
) -> TuckerModel:
    """Fit a Tucker model with orthonormal factors to the listed entries. A cell that is not listed is unknown, not 0.

    `coords` has an array of indices from 0 for each mode, as np.nonzero and SciPy's coo_array.coords give them.
    `hold_out` is the share of entries that the model is tested on, and not fitted to. The memory limits are in bytes.
    """
    if np.ma.is_masked(values) or np.iscomplexobj(values):
        raise UsageError("the values must be real and not masked: leave a missing entry out")
    indices, numbers = _indices(coords), np.require(np.asarray(values), "f8", ["C", "A"])
    if numbers.shape != indices.shape[1:]:
        raise UsageError(
            f"coords of shape {indices.shape} must have a row for each mode and a column for each value, "
            f"but the values have shape {numbers.shape}"
        )
    if not 0 <= seed < 2**64:
        raise UsageError(f"the seed must be from 0 to 2**64 - 1, not {seed}")
    options = {
        "Ranks": [operator.index(r) for r in np.ravel(rank)],
        "Shape": None if shape is None else [operator.index(size) for size in shape],
        "Lambda": _finite("regularization", regularization),
        "Iterations": operator.index(iterations),
        "Tolerance": _finite("tolerance", tolerance),
        "HoldOut": _finite("hold_out", hold_out),
        "Seed": operator.index(seed),
        "FixedCore": bool(fixed_core),
        "DeviceName": device or _host._default_device,
        "Streams": operator.index(streams),
        "Memory": int(memory),
        "DeviceMemory": int(device_memory),
        "SpillFolder": os.fspath(spill_folder),
    }
    arrays, history, converged = [], [], False
    with _running(indices, numbers, json.dumps(options)) as events:
        for kind, content in events:
            if kind == "iteration":
                history.append(_iteration(content))
                if progress:
                    progress(history[-1])
            elif kind == "notice":
                warnings.warn(content, GPUWarning, stacklevel=2)
            elif kind == "array":
                arrays.append(content)
            elif kind == "converged":
                converged = content
            else:
                raise content
    return TuckerModel(arrays[0], arrays[1:], history, converged)
