"""JAX's arrays. Those on the CPU are read in place, and the rest go to XLA by ``jax.py``."""

import functools
import math
import sys
from typing import Any

import numpy as np

from .._types import Array
from .numpy_adapter import NumPyAdapter, is_from

# XLA takes over memory with this alignment instead of copying it.
_XLA_ALIGNMENT = 64


def _is_traced(value: object) -> bool:
    return is_from("jax.core", "Tracer", value)


@functools.cache
def custom_calls() -> Any:
    from . import jax  # it needs JAX

    return jax


class JaxAdapter(NumPyAdapter):
    def owns(self, value: object) -> bool:
        return is_from("jax", "Array", value) or _is_traced(value)

    def namespace(self) -> Any:
        return sys.modules["jax"].numpy

    def expose(self, value: Any, name: str, writing: bool) -> tuple[object, bool]:
        if writing:
            raise TypeError(
                f"{name} is a JAX array, which cannot change, expected a NumPy array or a tensor"
            )
        if _is_traced(value) or next(iter(value.devices())).platform != "cpu":
            return None, False
        return super().expose(value, name, writing)

    def is_traced(self, value: object) -> bool:
        return _is_traced(value)

    def urgency(self, value: object) -> int:
        return 4 if _is_traced(value) else 2

    def run(self, estimator: str, out: object, arguments: dict[str, Any]) -> object:
        return custom_calls().run(estimator, out, arguments)

    def advice_to_stack(self, entry: object) -> str | None:
        return "join its arrays with jax.numpy.stack" if _is_traced(entry) else None

    def to_host(self, value: Any) -> Any:
        return value if _is_traced(value) else np.asarray(value)

    def empty(self, owner: Array, shape: tuple[int, ...], dtype: str) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        room = np.empty(size + _XLA_ALIGNMENT, np.uint8)
        start = -room.ctypes.data % _XLA_ALIGNMENT
        return room[start : start + size].view(dtype).reshape(shape)

    def deliver(self, result: Array, owner: Array) -> Array:
        devices = owner.devices()
        place = next(iter(devices)) if owner.committed and len(devices) == 1 else None
        if len(devices) > 1 and result.shape == owner.shape:
            place = owner.sharding
        return sys.modules["jax"].device_put(result, place, may_alias=True)
