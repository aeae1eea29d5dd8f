"""Moving a rollout's arrays by a step, in their own library and on their own device."""

from types import ModuleType
from typing import Any

import numpy as np

from .._messages import brief
from .._types import Array
from .arrays import LISTS, adapter_of, to_host


def library_of(array: object) -> ModuleType:
    """The module with NumPy's function names that works on `array`."""
    return adapter_of(array).namespace()  # type: ignore[no-any-return]


def as_array(value: Any) -> Array:
    """`value` in its own library. A list of steps is stacked in theirs."""
    if isinstance(value, LISTS) and value and library_of(value[0]) is not np:
        return library_of(value[0]).stack(list(value))
    return np.asanyarray(value) if library_of(value) is np else value


def beside(owner: Array, value: Any, dtype: object = None) -> Array:
    """`value` in the library of `owner`, and on its device."""
    adapter, value = adapter_of(owner), as_array(value)
    return adapter.beside(owner, value if adapter_of(value) is adapter else to_host(value), dtype)


def as_flags(owner: Array, value: Any, name: str) -> Array:
    """`value` as new booleans beside `owner`."""
    value = as_array(value)
    wrong = (value != 0) & (value != 1)
    if wrong.any():
        raise ValueError(
            f"{name} holds {brief(value[wrong].tolist()[0])}, expected booleans, or 0 or 1"
        )
    return beside(owner, value != 0)


def following(steps: Array, last: Any, name: str, axis: int = 0, dtype: object = None) -> Array:
    """Each step's successor along `axis`, with `last` after the final one."""
    library, last = library_of(steps), beside(steps, last, dtype)
    before, after = tuple(steps.shape[:axis]), tuple(steps.shape[axis + 1 :])
    one_step = (*before, 1, *after)
    if tuple(last.shape) not in ((), before + after, one_step):
        raise ValueError(
            f"{name} has shape {list(last.shape)}, "
            f"expected a number or shape {list(before + after)}"
        )
    last = last.reshape(one_step) if last.ndim else library.broadcast_to(last, one_step)
    return library.concatenate([steps, last], axis=axis)[(slice(None),) * axis + (slice(1, None),)]
