"""What the extension asks of an array's library, passed on to that library's adapter."""

from typing import Any

from .._types import Array
from .cupy_adapter import CuPyAdapter
from .jax_adapter import JaxAdapter
from .numpy_adapter import ADAPTERS, plain_numpy
from .numpy_adapter import LISTS as LISTS
from .numpy_adapter import adapter_of as adapter_of
from .torch_adapter import TorchAdapter

ADAPTERS += [TorchAdapter(), CuPyAdapter(), JaxAdapter()]


def adapt(value: Any, name: str, writing: bool) -> tuple[object, bool]:
    return adapter_of(value).expose(value, name, writing)


def to_host(value: Any) -> Any:
    """Return the same numbers and type on the CPU and without a gradient, for reading alone."""
    if isinstance(value, (list, tuple)) and value and not isinstance(value[-1], (int, float)):
        return (tuple if isinstance(value, tuple) else list)(map(to_host, value))
    return adapter_of(value).to_host(value)


def copy_to_gpu(owner: Array, values: object, name: str) -> Array:
    """Return a list as an array of `owner`'s library, on its GPU."""
    return adapter_of(owner).beside(owner, plain_numpy(values, name))


def current_stream(owner: Array) -> int:
    return adapter_of(owner).stream(owner)


def allocate(
    owner: Array, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: str
) -> Array:
    """Return room for a result in `owner`'s library, with its axes in the order of `strides`."""
    adapter = adapter_of(owner)
    if strides is None:
        return adapter.empty(owner, shape, dtype)
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    dense = adapter.empty(owner, tuple(shape[axis] for axis in order), dtype)
    return adapter.permute(dense, tuple(order.index(axis) for axis in range(len(shape))))


def allocate_scratch(owner: Array, size: int) -> Array:
    return adapter_of(owner).scratch(owner, size)


def deliver(result: Array, owner: Array) -> Array:
    return adapter_of(owner).deliver(result, owner)


def run_in_framework(estimator: str, out: object, arguments: dict[str, Any]) -> object:
    first = max(arguments.values(), key=lambda value: adapter_of(value).urgency(value))
    return adapter_of(first).run(estimator, out, arguments)
