"""CuPy's arrays."""

import functools
import sys
from typing import Any

from .._types import Array
from .numpy_adapter import READABLE, NumPyAdapter, apart_from_inputs, is_from

# CuPy's graphs own no memory, so its pool would lend out scratch that a replay still writes.
_scratch_of_graphs: list[object] = []


@functools.cache
def _type_name(dtype: Any) -> str | None:
    is_real = dtype.kind in "biuf" or dtype.name == "bfloat16"
    return dtype.name if is_real and dtype.isnative else None


class CuPyAdapter(NumPyAdapter):
    def owns(self, value: object) -> bool:
        return is_from("cupy", "ndarray", value)

    def namespace(self) -> Any:
        return sys.modules["cupy"]

    def expose(self, value: Any, name: str, writing: bool) -> tuple[object, bool]:
        # CuPy's DLPack export asks the driver about each pointer, and divides negative strides as
        # unsigned numbers. Its CUDA array interface names neither the device nor bfloat16.
        memory, type_name = value.data, _type_name(value.dtype)
        if self.namespace().cuda.runtime.is_hip:
            if writing:
                raise apart_from_inputs(name, f"rocm:{memory.device_id}")
            return None, False
        if type_name is None:
            raise TypeError(f"{name} is {value.dtype}, expected {READABLE}")
        return (memory.ptr, memory.device_id, type_name, value.shape, value.strides), False

    def urgency(self, value: object) -> int:
        return 1

    def run(self, estimator: str, out: object, arguments: dict[str, Any]) -> object:
        from .host_copies import run_cupy  # it needs the extension, which imports this module

        return run_cupy(estimator, out, arguments)

    def to_host(self, value: Any) -> Any:
        return value.get()

    def beside(self, owner: Array, value: Any, dtype: object = None) -> Array:
        with owner.device:
            return super().beside(owner, value, dtype)

    def empty(self, owner: Array, shape: tuple[int, ...], dtype: str) -> Array:
        cupy = self.namespace()
        if cupy.cuda.runtime.getDevice() == owner.data.device_id:
            return cupy.ndarray(shape, dtype)
        with owner.device:
            return cupy.ndarray(shape, dtype)

    def scratch(self, owner: Array, size: int) -> Array:
        scratch = super().scratch(owner, size)
        if self.is_capturing(owner):
            _scratch_of_graphs.append(scratch)
        return scratch

    def stream(self, owner: Array) -> int:
        return int(self._stream(owner).ptr)

    def is_capturing(self, owner: Array) -> bool:
        return bool(self._stream(owner).is_capturing())

    def _stream(self, owner: Array) -> Any:
        return self.namespace().cuda.get_current_stream(owner.data.device_id)
