"""What of DLPack can be checked without a GPU. test_gpu.py has the rest."""

import sys
import weakref
from types import SimpleNamespace

import gosz
import numpy as np
import pytest
from gosz import _dlpack


class Foreign:
    """An array in host memory that offers nothing but DLPack, and may claim to be elsewhere."""

    def __init__(self, values, device=1):
        self.values, self.device = values, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None, **keywords):
        return self.values.__dlpack__(**keywords)


def test_an_array_in_host_memory(field):
    assert gosz.compress(Foreign(field), abs=0.01) == gosz.compress(field, abs=0.01)


class OnROCm(Foreign):
    """It gives host memory only when that is asked for."""

    def __init__(self, values):
        super().__init__(values, device=10)

    def __dlpack__(self, dl_device=None, **keywords):
        capsule = self.values.__dlpack__()
        _dlpack._tensor_in(capsule).device_type = (dl_device or self.__dlpack_device__())[0]
        return capsule


class RefusesNumPy(OnROCm):
    def __array__(self, *others, **keywords):
        raise TypeError("no implicit copies")


class Tensor(OnROCm):
    """PyTorch says is_cuda of ROCm too."""

    is_cuda = True

    def detach(self):
        return self

    def cpu(self):
        return self.values


class CuPyArray(OnROCm):
    def get(self):
        return self.values


@pytest.mark.parametrize("kind", [OnROCm, RefusesNumPy, Tensor, CuPyArray])
def test_an_array_on_another_device_goes_through_the_host(kind, field, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CuPyArray))
    data = gosz.compress(field, abs=0.01)
    stored = kind(np.frombuffer(bytearray(data), "u1"))
    for call, wanted in [
        (lambda: gosz.compress(kind(field), abs=0.01), data),
        (lambda: gosz.decompress(stored).tobytes(), gosz.decompress(data).tobytes()),
        (lambda: gosz.inspect(stored), gosz.inspect(data)),
    ]:
        with pytest.warns(gosz.GPUWarning, match="copied to host memory") as caught:
            assert call() == wanted
        assert caught[0].filename == __file__
    with pytest.raises(TypeError, match="cannot write to out"):
        gosz.decompress(data, out=kind(field))


def test_an_array_on_a_gpu_takes_no_other_way(field):
    with pytest.raises(gosz.UsageError, match="takes no device"):
        gosz.compress(Foreign(field, device=2), abs=0.01, device="cpu")
    with pytest.raises(gosz.UsageError, match="contiguous"):
        gosz.compress(Foreign(field.T, device=2), abs=0.01)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "bfloat16", "float32", "complex64", "complex128"])
def test_a_result_describes_itself_and_keeps_its_memory(dtype):
    memory = np.empty(999, "u1")
    address, alive = memory.ctypes.data, weakref.ref(memory)
    view, is_dense = _dlpack._view(_dlpack.DeviceArray((2, 3), dtype, 5, address, memory))
    assert is_dense and (view.shape, view.dtype, view._address) == ((2, 3), dtype, address)
    assert view.__dlpack_device__() == (2, 5) and _dlpack._tensor_in(view._owner).device_type == 2
    del memory
    assert alive() is not None
    del view
    assert alive() is None
