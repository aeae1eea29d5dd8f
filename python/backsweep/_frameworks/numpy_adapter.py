"""NumPy's adapter, which also reads lists and whatever else NumPy converts.

Every other library's adapter derives from it, and overrides what it does differently.
"""

import sys
from typing import Any

import numpy as np

from .._types import Array

READABLE = "float64, float32, float16, bfloat16, integers or booleans"

# These have no library and no device of their own.
LISTS = (list, tuple, range)

_INDICES = ("at", "groups")


def is_from(module: str, class_name: str, value: object) -> bool:
    """No framework is imported: one whose array has arrived is already in ``sys.modules``."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def apart_from_inputs(name: str, device: object) -> ValueError:
    return ValueError(f"{name} is on {device}, but the inputs are not: expected all on one device")


class NumPyAdapter:
    """What the package needs of an array library, off the extension's quick paths."""

    def owns(self, value: object) -> bool:
        return isinstance(value, np.ndarray)

    def namespace(self) -> Any:
        """Return the module with NumPy's function names."""
        return np

    def expose(self, value: Any, name: str, writing: bool) -> tuple[object, bool]:
        """Return the memory of `value`, and whether its uint16 is bfloat16.

        That is a NumPy array, a DLPack capsule, a description of a CuPy array, or None where `run`
        must make the call.
        """
        _refuse_masked(value, name)
        return (_check_writable(value, name), False) if writing else _as_numpy(value, name)

    def urgency(self, value: object) -> int:
        """Where a call mixes libraries, that of the most urgent array runs it."""
        return 0

    def run(self, estimator: str, out: object, arguments: dict[str, Any]) -> object:
        """Stand in for ``_core.run``, where that cannot reach an array."""
        raise NotImplementedError

    def advice_to_stack(self, entry: object) -> str | None:
        """Say how to join a list of these, where NumPy cannot."""
        return None

    def to_host(self, value: Any) -> Any:
        """Return the same numbers and type on the CPU and without a gradient, for reading alone."""
        return value

    def beside(self, owner: Array, value: Any, dtype: object = None) -> Array:
        """Return an array of this library or of the host in this library, on `owner`'s device."""
        return self.namespace().asarray(value, dtype=dtype)

    def stack_integers(self, arrays: list[Array]) -> Array:
        """Return these, broadcast together, along a new first axis and in the usual type."""
        library = self.namespace()
        return library.stack([each.astype(int) for each in library.broadcast_arrays(*arrays)])

    def empty(self, owner: Array, shape: tuple[int, ...], dtype: str) -> Array:
        """Return dense room for a result."""
        return np.empty(shape, dtype)

    def permute(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.transpose(axes)

    def deliver(self, result: Array, owner: Array) -> Array:
        """Return written room as an array of this library."""
        return result

    def scratch(self, owner: Array, size: int) -> Array:
        """Return `size` bytes on `owner`'s GPU."""
        return self.empty(owner, (size,), "uint8")

    def stream(self, owner: Array) -> int:
        """Return the address of the stream on which the library is working on `owner`'s GPU."""
        raise NotImplementedError

    def is_traced(self, value: object) -> bool:
        """Whether `value` exists only inside a transformation, such as vmap."""
        return False

    def is_capturing(self, owner: Array) -> bool:
        """Whether work on `owner` is being recorded in a CUDA graph."""
        return False


# The other libraries' adapters, which `arrays` lists.
ADAPTERS: list[NumPyAdapter] = []
_NUMPY = NumPyAdapter()


def adapter_of(value: object) -> NumPyAdapter:
    for adapter in ADAPTERS:
        if adapter.owns(value):
            return adapter
    return _NUMPY


def plain_numpy(values: object, name: str) -> Any:
    """Return a list, or an array on the host, in a type that every library takes."""
    _refuse_masked(values, name)
    array, is_bfloat16 = _as_numpy(values, name)
    return np.asarray(values, np.float32) if is_bfloat16 else array


def _refuse_masked(value: object, name: str) -> None:
    if is_from("numpy.ma", "MaskedArray", value):
        raise TypeError(f"{name} is a masked array, expected a plain one: pass its mask as mask=")


def _as_numpy(value: Any, name: str) -> tuple[object, bool]:
    try:
        array = np.asarray(value)
        if array.dtype == object:  # as pandas leaves plain numbers and booleans
            array = np.array(array.tolist())
    except (ValueError, TypeError, RuntimeError) as error:
        entries = value if isinstance(value, LISTS) else ()
        advice = (adapter_of(entry).advice_to_stack(entry) for entry in entries)
        cause = next(filter(None, advice), error)
        raise ValueError(f"{name} cannot be read as an array of numbers: {cause}") from error
    if not array.size and name in _INDICES and isinstance(value, LISTS):
        array = array.astype(np.int64)  # NumPy takes an empty list for floats
    is_bfloat16 = array.dtype.name == "bfloat16"
    if is_bfloat16:
        array = array.view(np.uint16)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        came = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise TypeError(f"{name} is {came}, expected {READABLE}")
    if not (array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="))
    return array, is_bfloat16


def _check_writable(value: Any, name: str) -> object:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} is a {type(value).__name__}, expected a NumPy array or a tensor")
    if not value.flags.writeable:
        raise ValueError(f"{name} is read-only, expected a writable array")
    if not (value.flags.aligned and value.dtype.isnative):
        raise ValueError(f"{name} is unaligned or byte-swapped, expected an ordinary array")
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} is {value.dtype}, expected the type of the result")
    return value
