"""The array libraries that the suite runs on. A new library or device is one more row."""

import contextlib
import importlib
import os

import numpy as np
import pytest

import backsweep

VECTOR_BYTES = 16


def lay_out(array):
    """Bytes that hold the array with its strides and misalignment, and where in them it starts."""
    start = array.ctypes.data % VECTOR_BYTES
    reach = sum(step * (n - 1) for step, n in zip(array.strides, array.shape, strict=True))
    memory = np.zeros(start + reach + array.itemsize, np.uint8)
    np.ndarray(array.shape, array.dtype, memory, start, array.strides)[...] = array
    return memory, start


def holds_numbers(value):
    return isinstance(value, np.ndarray) and value.dtype.kind not in "OSTU"


def import_framework(name):
    if os.environ.get("BACKSWEEP_TEST_ALL"):
        return importlib.import_module(name)
    return pytest.importorskip(name)


@contextlib.contextmanager
def x64(jax, enabled):
    """JAX 0.7 has no jax.enable_x64."""
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", enabled)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", before)


class NumPy:
    module = "numpy"
    has_out = True  # its arrays can be written to
    checks_data = True  # false on a GPU, where checks that read the data are skipped
    on_host = True

    def __init__(self, library):
        self.library = library

    def settings(self):
        return contextlib.nullcontext()

    def from_numpy(self, array):
        """The same numbers and type, with the same strides if the library allows them."""
        return array

    def to_numpy(self, array):
        assert type(array) is np.ndarray
        return array

    def convert(self, args):
        return {
            name: self.from_numpy(value) if holds_numbers(value) else value
            for name, value in args.items()
        }

    def run(self, call, **args):
        """Calls backsweep on this library's arrays. NumPy goes in; a tuple of NumPy comes out."""
        result = getattr(backsweep, call)(**self.convert(args))
        return tuple(map(self.to_numpy, result if isinstance(result, tuple) else [result]))


class OnGpu:
    checks_data = False
    on_host = False


class Torch(NumPy):
    module = "torch"
    device = "cpu"

    def from_numpy(self, array):
        dtype = getattr(self.library, array.dtype.name)
        if not array.size:
            return self.library.empty(array.shape, dtype=dtype, device=self.device)
        if any(stride < 0 for stride in array.strides):
            array = array.copy()
        memory, start = lay_out(array)
        elements = self.library.from_numpy(memory).to(self.device).view(dtype)
        strides = [stride // array.itemsize for stride in array.strides]
        return elements.as_strided(array.shape, strides, start // array.itemsize)

    def to_numpy(self, array):
        assert type(array) is self.library.Tensor and array.device.type == self.device
        return array.cpu().numpy()


class Jax(NumPy):
    module = "jax"
    platform = "cpu"
    has_out = False

    def settings(self):
        return x64(self.library, True)

    def from_numpy(self, array):
        return self.library.device_put(array, self.library.devices(self.platform)[0])

    def to_numpy(self, array):
        assert isinstance(array, self.library.Array) and array.device.platform == self.platform
        return np.asarray(array)


class TorchCuda(OnGpu, Torch):
    device = "cuda"

    def finds_gpu(self):
        return self.library.cuda.is_available()


class CuPy(OnGpu, NumPy):
    module = "cupy"

    def finds_gpu(self):
        try:
            return self.library.cuda.runtime.getDeviceCount() > 0
        except RuntimeError:
            return False

    def from_numpy(self, array):
        if not array.size:
            return self.library.empty(array.shape, array.dtype)
        flips = (*(slice(None, None, -1 if stride < 0 else 1) for stride in array.strides), ...)
        rising = array[flips]
        memory, start = lay_out(rising)
        first = self.library.asarray(memory).data + start
        return self.library.ndarray(array.shape, array.dtype, first, rising.strides)[flips]

    def to_numpy(self, array):
        assert type(array) is self.library.ndarray
        return array.get(order="A")


class JaxGpu(OnGpu, Jax):
    platform = "gpu"

    def finds_gpu(self):
        return self.library.default_backend() == self.platform


BACKENDS = {
    "numpy": NumPy,
    "torch": Torch,
    "jax": Jax,
    "torch_cuda": TorchCuda,
    "cupy": CuPy,
    "jax_gpu": JaxGpu,
}
