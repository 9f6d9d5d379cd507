import sys

import gosz
import numpy as np
import pytest

pytestmark = pytest.mark.skipif(gosz.gpu_count() == 0, reason="there is no GPU")


@pytest.mark.parametrize("codec", ["cuszp", "cuszi"])
def test_cupy_stays_on_its_stream(codec, field, within):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        for scale in (1, 1, 300, 0.01, 1):
            array, busy = cupy.zeros(field.shape, "f4"), cupy.ones(1 << 27)
            ready = cupy.asarray(field * scale)
            for _ in range(20):
                busy *= 1.0
            array += ready
            frame = gosz.compress(array, codec, abs=0.01)
            restored = gosz.decompress(frame)
            assert isinstance(frame, cupy.ndarray) and frame.data.mem.size < 1.3 * frame.size + 512
            within(restored.get(), field * scale, 0.01)
            assert np.array_equal(gosz.decompress(frame.get()), restored.get())


def test_frames_of_other_plans_and_damaged_ones(field, within):
    cupy = pytest.importorskip("cupy")
    arrays = [cupy.asarray(field), cupy.asarray(field).T, cupy.asarray(field, "f8")[:, 1:]]
    frames = [gosz.compress(array, rel=1e-3) for array in arrays]
    for _ in range(2):
        for frame, array in zip(frames, arrays, strict=True):
            within(gosz.decompress(frame).get(), array.get(), 1e-3 * np.ptp(field))
        gosz.clear_plans()
    with pytest.raises(gosz.CorruptError):
        gosz.decompress(frames[0][:-4])
    with pytest.raises(TypeError, match="int64"):
        gosz.compress(cupy.arange(5, dtype="i8"), abs=1)


def test_torch(field, within):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_numpy(field).cuda().requires_grad_().permute(2, 0, 1) * 2
        for _ in range(2):
            frame = gosz.compress(tensor, abs=0.01)
            restored = gosz.decompress(frame)
            assert frame.is_cuda and restored.is_cuda
            within(restored.cpu(), 2 * field.transpose(2, 0, 1), 0.01)
        within(gosz.decompress(frame.cpu()), restored.cpu(), 0)
        within(gosz.decompress(gosz.compress(tensor.cpu(), abs=0.01)), tensor.detach().cpu(), 0.01)


def test_host_arrays_give_the_same_bytes(field):
    assert gosz.compress(field, "cuszi", rel=1e-3, device="gpu") == gosz.compress(
        field, "cuszi", rel=1e-3, device="cpu"
    )


@pytest.mark.parametrize("codec", ["cuszp", "fzgpu", "cusz", "cuszplus", "cuszi"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_cupy_array_gets_what_a_host_array_gets(codec, dtype, field, within):
    cupy = pytest.importorskip("cupy")
    relief = (300 * field).astype(dtype)
    relief[3, 7:9] = -999
    restored = gosz.decompress(gosz.compress(cupy.asarray(relief), codec, abs=0.7)).get()
    within(restored, relief, 0.7)
    assert np.array_equal(restored == -999, relief == -999)
    assert np.array_equal(restored, gosz.decompress(gosz.compress(relief, codec, abs=0.7, device="cpu")))


@pytest.mark.parametrize("codec", ["cuszp", "cuszi"])
def test_a_flipped_bit_in_a_frame_is_an_error(codec, field, within):
    cupy = pytest.importorskip("cupy")
    frame = gosz.compress(cupy.asarray(field), codec, abs=0.01)
    for bit in np.random.default_rng(1).integers(8 * (frame.size // 8), 8 * frame.size, 25):
        damaged = frame.get()
        damaged[bit // 8] ^= np.uint8(1 << bit % 8)
        for copy in (cupy.asarray(damaged), damaged):
            with pytest.raises(gosz.CorruptError):
                gosz.decompress(copy)
    unchecked = gosz.compress(cupy.asarray(field), codec, abs=0.01, checksum=False)
    assert not np.array_equal(unchecked.get(), frame.get())
    within(gosz.decompress(unchecked).get(), field, 0.01)


def test_a_valid_range_is_refused_on_a_gpu(field):
    cupy = pytest.importorskip("cupy")
    with pytest.raises(gosz.UsageError, match="valid range"):
        gosz.compress(cupy.asarray(field), abs=0.01, valid_range=(0, 1))


@pytest.mark.skipif(gosz.gpu_count() < 2, reason="there is no second GPU")
def test_cupy_copies_on_the_arrays_own_gpu(field, within):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Device(1):
        strided = cupy.asarray(field)[:, ::2]
    with cupy.cuda.Device(0):
        frame = gosz.compress(strided, abs=0.01)
        restored = gosz.decompress(frame)
    assert frame.device.id == restored.device.id == 1
    within(restored.get(), field[:, ::2], 0.01)


class OnlyDLPack:
    """Hides all of an array but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class WithPackage(OnlyDLPack):
    """As JAX's arrays do, it also names its package."""

    def __array_namespace__(self):
        return sys.modules["cupy"]


def test_any_array_with_dlpack_stays_on_its_gpu(field, within):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        for scale in (1, 300, 0.01):
            array, ready, busy = cupy.zeros(field.shape, "f4"), cupy.asarray(field * scale), cupy.ones(1 << 27)
            for _ in range(20):
                busy *= 1.0
            array += ready
            frame = gosz.compress(OnlyDLPack(array), abs=0.01)
            within(cupy.from_dlpack(gosz.decompress(frame)).get(), field * scale, 0.01)
            assert cupy.array_equal(cupy.from_dlpack(frame), gosz.compress(array, abs=0.01))
    frame = gosz.compress(WithPackage(array), abs=0.01)
    assert isinstance(frame, cupy.ndarray)
    within(gosz.decompress(WithPackage(frame)).get(), array.get(), 0.01)
    with pytest.raises(gosz.UsageError, match="contiguous"):
        gosz.compress(OnlyDLPack(array.T), abs=0.01)


def test_torch_takes_a_result_by_dlpack(field, within):
    torch = pytest.importorskip("torch")
    frame = gosz.compress(OnlyDLPack(torch.from_numpy(field).cuda()), abs=0.01)
    restored = torch.from_dlpack(gosz.decompress(frame))
    assert restored.is_cuda
    within(restored.cpu(), field, 0.01)


def test_out_and_inspect_on_a_gpu(field, within):
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    frame, out = gosz.compress(cupy.asarray(field), abs=0.01), cupy.empty(field.shape, "f4")
    assert gosz.decompress(frame, out=out) is out
    within(out.get(), field, 0.01)
    assert gosz.inspect(frame) == gosz.inspect(frame.get()) and gosz.inspect(frame).shape == field.shape
    for wrong in (out[1:], out.astype("f8"), cupy.asfortranarray(out)):
        with pytest.raises(gosz.UsageError, match="out"):
            gosz.decompress(frame, out=wrong)
    for data, wrong in ((frame, field), (frame.get(), out)):
        with pytest.raises(TypeError, match="out must"):
            gosz.decompress(data, out=wrong)
    tensor = torch.empty(field.shape)
    gosz.decompress(frame.get(), out=tensor)
    within(gosz.decompress(torch.from_dlpack(frame), out=tensor.cuda().zero_()).cpu(), tensor, 0)


def test_a_forked_worker_does_without_its_parents_gpu(fresh):
    code = """
import os, numpy, gosz
data = gosz.compress(numpy.ones(1 << 26, "f4"), abs=0.1, device="gpu")
if child := os.fork():
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(gosz.decompress(data).min())
"""
    assert "1.0" in fresh(code)


@pytest.mark.parametrize("dtype", ["float16", "complex64", "complex128", "int8", "uint16", "int32"])
def test_other_types_on_a_gpu(dtype, field):
    cupy = pytest.importorskip("cupy")
    values = (60 + 5 * field).astype(dtype)
    for wrap in (lambda array: array, WithPackage):
        restored = gosz.decompress(wrap(gosz.compress(wrap(cupy.asarray(values)), abs=2.5))).get()
        assert restored.dtype == dtype and 0 < np.abs(restored.astype(complex) - values).max() <= 2.5
    with pytest.raises(gosz.UsageError, match="budget"):
        gosz.compress(cupy.asarray(values), ratio=3)


def test_bfloat16_tensors(field, within):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(field).bfloat16()
    on_gpu = gosz.decompress(gosz.compress(tensor.cuda(), abs=0.1))
    by_dlpack = torch.from_dlpack(gosz.decompress(gosz.compress(OnlyDLPack(tensor.cuda()), abs=0.1)))
    on_host = gosz.decompress(gosz.compress(tensor, abs=0.1), out=torch.empty_like(tensor))
    for restored in (on_gpu, by_dlpack, on_host):
        assert restored.dtype == torch.bfloat16
        within(restored.float().cpu(), tensor.float(), 0.1)
