"""Arguments of the calls on models, as the plain numbers and arrays that the extension takes."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._messages import brief

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


def whole_number(value: Any, name: str, least: int, bits: int = 53) -> int:
    """By default it must fit in the float that carries it to the library."""
    number = plain(value)
    if isinstance(number, bool) or not isinstance(number, int):
        raise TypeError(f"{name} is {brief(value)}, expected an integer")
    if number < least:
        raise ValueError(f"{name} is {number}, expected at least {least}")
    if number >= 2**bits:
        raise ValueError(f"{name} is {number}, expected less than 2**{bits}")
    return number


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} is a {type(value).__name__}, expected True or False")
    return bool(value)


def any_array(value: Any, name: str) -> NDArray[Any]:
    if hasattr(value, "tocsr"):
        raise TypeError(f"{name} is sparse, expected a dense array")
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"{name} is a masked array, expected a plain one")
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from error


def floats(value: Any, name: str) -> Floats:
    """Fractions are numbers too, but None and text are not."""
    array = any_array(value, name)
    if array.dtype.kind in "OSUTcmM":
        for item in array.flat:
            if array.dtype != object or not hasattr(item, "__float__"):
                raise TypeError(f"{name} holds {brief(plain(item))}, expected real numbers")
    return array.astype(np.float64, copy=False)


def plain(item: Any) -> Any:
    """A scalar of NumPy or a framework as Python's own, which hashes and prints as it should."""
    return item.item() if getattr(item, "shape", None) == () else item
