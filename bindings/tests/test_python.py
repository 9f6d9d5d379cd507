import signal
import sys
import threading

import gosz
import numpy as np
import pytest
from gosz._interrupt import interruptible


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
    with pytest.raises(TypeError, match="int64"):
        gosz.compress(field.astype("i8"), abs=1)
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


@pytest.mark.parametrize("order", ["C", "F"])
def test_out(order, field):
    data = gosz.compress(np.array(field, order=order), abs=0.01)
    expected = gosz.decompress(data)
    wide = np.zeros((12, 50, 140), "f4")
    for out in (np.empty_like(field), np.empty_like(field, order="F"), field.astype(">f4"), wide[..., ::2]):
        assert gosz.decompress(data, out=out) is out and np.array_equal(out, expected)
    assert not wide[..., 1::2].any()
    for out, cause in [
        (field.T, "out is"),
        (field.astype("f8"), "out is"),
        (np.broadcast_to(field, field.shape), "read"),
    ]:
        with pytest.raises(gosz.UsageError, match=cause):
            gosz.decompress(data, out=out)
    with pytest.raises(TypeError, match="list"):
        gosz.decompress(data, out=field.tolist())


def test_inspect(field, tmp_path):
    low, high = field[1:].min(), field[1:].max()
    field[0] = -999
    data = gosz.compress(field.T, "cuszi", rel=1e-3, fills=-999, valid_range=(None, 50), chunk_size=60_000)
    (tmp_path / "a.gosz").write_bytes(data)
    info = gosz.inspect(data)
    assert info == gosz.inspect(tmp_path / "a.gosz")
    assert (info.shape, info.dtype, info.chunks, info.fortran_order) == ((70, 50, 12), "float32", (70, 50, 4), True)
    assert (info.bound, info.fills, info.valid_range) == ({"rel": 1e-3}, (-999,), (-np.inf, 50))
    assert (info.min, info.max, info.size, info.ratio) == (low, high, len(data), field.nbytes / len(data))
    assert info.abs_bound == pytest.approx(1e-3 * (high - low)) and info.codecs[0].startswith("cuszi")
    assert gosz.inspect(gosz.compress(field[0, 0, 0], pwrel=0.1)).abs_bound is None
    with pytest.raises(gosz.CorruptError, match="checksum"):
        gosz.inspect(data[:900] + bytes([data[900] ^ 1]) + data[901:])


def test_chunk_sizes(field):
    noise = np.random.default_rng(1).integers(0x50000000, 0x7F000000, (99, 1025), "u4").view("f4")
    assert np.array_equal(gosz.decompress(gosz.compress(noise, abs=1e-9, chunk_size=4096)), noise)
    for size in (0, -1, 4095, 2**26 + 1, 2**64 + 4096):
        with pytest.raises(gosz.UsageError, match="chunk size"):
            gosz.compress(field, abs=1, chunk_size=size)


def test_ctrl_c_ends_a_call_and_its_work(field):
    data, endings = gosz.compress(field, abs=0.01), []

    def endless():
        signal.raise_signal(signal.SIGINT)  # It lands on this thread, and not on the one that waits.
        try:
            while True:
                gosz.decompress(data)
        except gosz.Error as error:
            endings.append(str(error))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interruptible(endless, 1 << 30, writes_callers_memory=True)
    signal.signal(signal.SIGINT, before)
    assert len(endings) == 1 and "cancel" in endings[0]


def test_a_long_call_gives_its_result_and_its_error(field, within):
    large = np.tile(field, (8, 1, 1))[:, ::-1]
    within(gosz.decompress(gosz.compress(large, abs=0.01)), large, 0.01)
    with pytest.raises(gosz.UsageError, match="unknown codec"):
        gosz.compress(large, "nope", abs=0.01)
