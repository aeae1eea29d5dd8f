"""Calls a function that was not written for a probe, and reads what it returns."""

import ast
import dis
import importlib
import inspect
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._frameworks.arrays import to_host
from .constants import innermost
from .reading import NUMBERS, Reading

LIBRARIES = ("numpy", "torch", "jax")
_MENTIONS = {"torch": r"\b(torch|th|Tensor)\b", "jax": r"\b(jax|jnp|lax|at)\b"}
_MOST_MEMBERS = 5  # a longer tuple is one result
_Way = TypeVar("_Way")


def framework_of(reading: Reading) -> str | None:
    """Return the one that the function's code or annotations mention."""
    code = getattr(innermost(reading.function), "__code__", None)
    annotations = [str(each.annotation) for each in reading.parameters.values()]
    text = " ".join([*annotations, *getattr(code, "co_names", ())])
    for name, pattern in _MENTIONS.items():
        if sys.modules.get(name) and re.search(pattern, text):
            return name
    return None


def libraries_to_try(reading: Reading, arrays: str | None) -> list[str]:
    """Lists count as one, since ``values + [last]`` is usual and means something else to arrays."""
    if arrays:
        importlib.import_module(arrays)
        return [arrays]
    imported = [name for name in LIBRARIES[1:] if sys.modules.get(name)]
    # JAX takes NumPy's arrays, which are quicker to index.
    likely = {"torch": ["torch", "numpy", "list"], "jax": ["numpy", "jax"], None: ["numpy", "list"]}
    return list(dict.fromkeys(likely[framework_of(reading)] + imported))


def _compiled(reading: Reading) -> Iterator[Reading]:
    """Yield it under ``jax.jit`` if that saves time. An eager ``scan`` compiles at every call."""
    plain = innermost(reading.function)
    if (
        framework_of(reading) != "jax"
        or hasattr(reading.function, "lower")
        or not inspect.isfunction(plain)
    ):
        return
    # A Python loop would be unrolled.
    if not any(each.opname == "FOR_ITER" for each in dis.get_instructions(plain)):
        numbers = [name for name, role in reading.roles.items() if role in (*NUMBERS, "axis")]
        function = sys.modules["jax"].jit(reading.function, static_argnames=numbers)
        yield replace(reading, function=function)


def signatures_to_try(reading: Reading) -> list[tuple[Reading, int]]:
    """Return each with a cost. A wrapper such as ``jax.vmap`` may treat keywords differently."""
    readings = [*((each, -1) for each in _compiled(reading)), (reading, 0)]
    readings += [(other, 6) for other in reading.in_other_ranks()]
    if hasattr(reading.function, "__wrapped__"):
        readings += [(replace(each, by_position=True), cost + 1) for each, cost in readings]
    return readings


def in_its_precision(array: NDArray[Any], library: str) -> NDArray[Any]:
    """Return an input in the type that training would use, and so the function gets."""
    is_narrowed = library in ("torch", "jax") and array.dtype == np.float64
    return array.astype(np.float32) if is_narrowed else array


def convert(array: Any, library: str) -> Any:
    """Return a copy, which the function may write into, in the type that training would use."""
    array = np.array(array, order="C")
    if library == "list":
        return array.tolist() if array.ndim < 2 else list(array)
    if library == "numpy":
        return array[()]
    array = in_its_precision(array, library)
    return importlib.import_module("jax.numpy" if library == "jax" else library).asarray(array)


def call_quietly(reading: Reading, arguments: dict[str, Any]) -> Any:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return reading.call(arguments)


def first_that_runs(ways: Iterable[_Way], run: Callable[[_Way], object]) -> _Way:
    """If none does, raise what the likeliest raised."""
    errors = []
    for way in ways:
        try:
            run(way)
        except Exception as error:  # the function's own, of any type
            errors.append(error)
        else:
            return way
    if sys.version_info >= (3, 11):
        errors[0].add_note(
            f"The probe called the function in {len(errors)} ways, and none gave a result. This "
            "was the first. arrays=, layout= and names= say which is meant."
        )
    raise errors[0]


def members_of(returned: Any, reading: Reading) -> list[tuple[str, NDArray[Any]]]:
    """Return each array of numbers that the function returned, with its name if that is known."""
    if returned is None:
        raise TypeError("result is None, expected the function to return what it computed")
    if isinstance(returned, Mapping):
        names, members = list(map(str, returned)), list(returned.values())
    elif isinstance(returned, tuple | list) and len(returned) <= _MOST_MEMBERS:
        members = list(returned)
        names = list(getattr(returned, "_fields", ())) or _returned_names(reading, len(members))
    else:
        return [("", _as_array(returned))]
    arrays = [(name, _as_array(each)) for name, each in zip(names, members, strict=True)]
    return [(name, array) for name, array in arrays if array.dtype.kind in "fiu"]


def _as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, Iterator) or type(value).__name__ == "deque":
        value = list(value)
    if isinstance(value, list | tuple) and any(hasattr(each, "detach") for each in value):
        return np.array([_as_array(each) for each in value])
    if isinstance(value, list | tuple | float):
        # Python's numbers do not show the type that they were computed in.
        array = np.asarray(value)
        with np.errstate(over="ignore"):
            is_single = array.dtype == np.float64 and (array.astype(np.float32) == array).all()
        return array.astype(np.float32) if is_single else array
    value = to_host(value)
    # NumPy has no bfloat16 of its own.
    if "bfloat16" in str(getattr(value, "dtype", "")):
        value = value.float() if hasattr(value, "detach") else value.astype(np.float32)
    return np.asarray(value)


def _returned_names(reading: Reading, count: int) -> list[str]:
    """Return the expressions of the function's last ``return a, b``, if its source is at hand."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(innermost(reading.function))))
    except (OSError, TypeError, SyntaxError):
        return [""] * count
    last = getattr(tree.body[0], "body", [None])[-1]
    if (
        isinstance(last, ast.Return)
        and isinstance(last.value, ast.Tuple)
        and len(last.value.elts) == count
    ):
        # In `returns - values`, no name says what the whole is.
        return [
            "" if any(isinstance(node, ast.BinOp) for node in ast.walk(each)) else ast.unparse(each)
            for each in last.value.elts
        ]
    return [""] * count
