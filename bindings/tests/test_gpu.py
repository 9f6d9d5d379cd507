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
    with pytest.raises(TypeError, match="int32"):
        gosz.compress(cupy.arange(5, dtype="i4"), abs=1)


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
    assert gosz.compress(field, "cuszi", rel=1e-3, device="gpu") == gosz.compress(field, "cuszi", rel=1e-3, device="cpu")
