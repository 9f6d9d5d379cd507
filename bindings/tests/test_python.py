import sys
import threading

import gosz
import numpy as np
import pytest


@pytest.mark.parametrize(
    "codec", ["cuszp", "FZ-GPU", "cuSZ+", "cuszi", "sz", "auto", "lorenzo+rle+huffman", "cuszp:mode=outlier"]
)
def test_codecs_by_name(codec, field, within):
    data = gosz.compress(field, codec, abs=0.01)
    assert len(data) < field.nbytes / 3
    within(gosz.decompress(data), field, 0.01)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: a[::2, ::-1, 1::3],
    "transposed": lambda a: a.transpose(1, 0, 2),
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), "f4", offset=1).reshape(a.shape),
    "broadcast": lambda a: np.broadcast_to(a[0, 0], (5, 70)),
    "scalar": lambda a: a[1, 2, 3],
    "empty": lambda a: a[:0],
    "list": lambda a: a[0].tolist(),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout(name, field, within):
    array = LAYOUTS[name](field)
    restored = gosz.decompress(memoryview(gosz.compress(array, abs=0.01)))
    within(restored, array, 0.01)
    assert restored.dtype.name == np.asarray(array).dtype.name


def test_a_mask_is_not_lost(field, within):
    masked = np.ma.masked_less(field, 0)
    within(gosz.decompress(gosz.compress(masked, abs=0.01)), masked.filled(np.nan), 0.01)


def test_bounds_and_fills(field, within):
    within(gosz.decompress(gosz.compress(field, rel=1e-3)), field, 1e-3 * float(np.ptp(field)))
    assert np.all(np.abs(gosz.decompress(gosz.compress(field, pwrel=0.01)) - field) <= 0.01 * np.abs(field))
    assert np.array_equal(gosz.decompress(gosz.compress(field, "zstd")), field)
    field[3] = 1.2345
    for fills in (1.2345, [1.2345], np.float32(1.2345), np.array([1.2345, 7])):
        assert np.array_equal(gosz.decompress(gosz.compress(field, abs=0.5, fills=fills))[3], field[3])


@pytest.mark.parametrize("fills", [[1e20, 9.96921e36], [-999, -9999], [-8888, -7777, -6666]])
def test_several_undeclared_fills_on_one_side(fills, field, within):
    bound = 1e-3 * float(np.ptp(field))
    field[0, : len(fills)] = np.array(fills)[:, None]
    restored = gosz.decompress(gosz.compress(field, rel=1e-3))
    within(restored, field, bound)
    assert np.array_equal(restored[0, : len(fills)], field[0, : len(fills)])


@pytest.mark.parametrize("limits", [(-3.3, 4.4), (None, 4.4), np.array([-3.3, np.inf])])
def test_a_valid_range(limits, field, within):
    valid = (field >= (limits[0] or -np.inf)) & (field <= limits[1])
    restored = gosz.decompress(gosz.compress(field, rel=0.01, valid_range=limits))
    within(restored, field, 0.01 * float(np.ptp(field[valid])))
    assert np.array_equal(restored[~valid], field[~valid])
    assert field[valid].min() <= restored[valid].min() and restored[valid].max() <= field[valid].max()


def test_errors_name_the_cause(field):
    for keywords, cause in [
        ({}, "bound is missing"),
        ({"abs": -1}, "positive"),
        ({"abs": 1, "rel": 1}, "one error bound"),
        ({"abs": 1, "codec": "nope"}, "unknown codec"),
        ({"abs": 1, "device": "tpu"}, "unknown device"),
        ({"abs": 1, "fills": range(20)}, "fill values"),
        ({"abs": 1, "valid_range": 5}, "least and the greatest"),
        ({"abs": 1, "valid_range": (5, 3)}, "holds no value"),
    ]:
        with pytest.raises(gosz.UsageError, match=cause):
            gosz.compress(field, **keywords)
    with pytest.raises(TypeError, match="int16"):
        gosz.compress(field.astype("i2"), abs=1)
    with pytest.raises(TypeError, match="keyword"):
        gosz.compress(field, 0.01)
    with pytest.raises(gosz.GPUError):
        gosz.compress(field, abs=1, device="gpu:99")
    data = bytearray(gosz.compress(field, abs=1))
    data[200] ^= 1
    for damaged in (b"", b"hello", data[:-1], data):
        with pytest.raises(gosz.CorruptError):
            gosz.decompress(damaged)


def test_a_later_format_has_its_own_error(field):
    data = bytearray(gosz.compress(field, abs=1))
    data[4] += 1  # The version follows the magic bytes.
    with pytest.raises(gosz.NewerFormatError):
        gosz.decompress(data)


def test_other_threads_run_during_a_call(field):
    """With so long an interval, the other thread gets a turn only when this one gives up the GIL."""
    turns, data, interval = [], gosz.compress(np.tile(field, (60, 1, 1)), "sz", abs=0.01), sys.getswitchinterval()
    stop = threading.Event()

    def count():
        while not stop.wait(0.0005):
            turns.append(None)

    other = threading.Thread(target=count)
    sys.setswitchinterval(100)
    try:
        other.start()
        before = len(turns)
        gosz.decompress(data)
        assert len(turns) > before
    finally:
        stop.set()
        other.join()
        sys.setswitchinterval(interval)


FORK = """
import os, numpy, gosz
{before}
if os.fork() == 0:
    try:
        print(gosz.decompress(gosz.compress(numpy.ones(3), abs=0.5)), flush=True)
    except gosz.ForkError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def test_fork(fresh):
    assert "[1. 1. 1.]" in fresh(FORK.format(before=""))
    assert "before this process forked" in fresh(FORK.format(before="gosz.gpu_count()"))
