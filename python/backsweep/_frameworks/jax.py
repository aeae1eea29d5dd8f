"""Calls on JAX's tracers and GPU arrays: which arguments are data, and which are compiled in.

Imported when the first such array arrives.
"""

import functools
from typing import Any

import numpy as np

from .arrays import LISTS, adapt
from .jax_call import Call, Constants, jax, plan
from .jax_primitive import estimate

# Numbers compiled into a program get the fastest kernels, but each new set costs a compilation.
# After this many sets, eager calls of the same shapes share one program that reads them as data.
_MOST_CONSTANT_SETS = 4


def run(estimator: str, out: object, arguments: dict[str, Any]) -> object:
    """Return the result of a call in which some array is traced or on a GPU."""
    if out is not None:
        raise TypeError("out is given with JAX arrays, which cannot change: use the result instead")
    is_traced = any(isinstance(value, jax.core.Tracer) for value in arguments.values())
    arrays, numbers = _separate(arguments, is_traced)
    if not is_traced:
        # JAX copies lists to the device of the others.
        _check_one_gpu(
            {name: arrays[name] for name in arrays if not isinstance(arguments[name], LISTS)}
        )
    constants = tuple(numbers.items())
    bits = {}
    if not (is_traced or _worth_compiling(estimator, constants, arrays)):
        *_, options, numbers = plan(estimator, arrays, numbers)
        constants = tuple(options.items())
        bits = {name: np.array([number]).view(np.uint32) for name, number in numbers.items()}
    call = Call(estimator, constants, tuple(arrays), tuple(bits))
    results = estimate(call, *arrays.values(), *bits.values())
    return results[0] if len(results) == 1 else results


def _is_on_host(array: Any) -> bool:
    return not isinstance(array, jax.core.Tracer) and _a_device(array).platform == "cpu"


def _a_device(array: Any) -> Any:
    return next(iter(array.devices()))


def _separate(arguments: dict[str, Any], is_traced: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arrays, and the numbers, which include the host's arrays of no axes."""
    arrays, numbers = {}, {}
    for name, value in arguments.items():
        if isinstance(value, (float, int, str)):
            numbers[name] = value
        elif isinstance(value, jax.Array) and (value.ndim or not _is_on_host(value)):
            arrays[name] = value
        elif (array := _from_host(value, name)).ndim:
            if name == "groups" and is_traced and array.dtype in (np.int64, np.uint64):
                # JAX may narrow ids to 32 bits, which would merge groups.
                array = np.unique(array, return_inverse=True)[1].reshape(array.shape)
            arrays[name] = jax.numpy.asarray(array) if is_traced else array
        else:
            numbers[name] = array.item()
    return arrays, numbers


def _from_host(value: Any, name: str) -> Any:
    memory, is_bfloat16 = adapt(value, name, False)
    if isinstance(memory, np.ndarray):
        return memory.view(jax.numpy.bfloat16) if is_bfloat16 else memory
    raise TypeError(
        f"{name} is a {type(value).__module__}.{type(value).__name__}, expected a JAX array like "
        "the others: convert it with jax.dlpack.from_dlpack"
    )


def _check_one_gpu(arrays: dict[str, Any]) -> None:
    places = {
        name: array.devices() if isinstance(array, jax.Array) else None
        for name, array in arrays.items()
    }
    first = next(name for name in arrays if places[name] and not _is_on_host(arrays[name]))
    for name, place in places.items():
        if place != places[first]:
            raise ValueError(
                f"{name} is on {_spell(place)}, but {first} is on {_spell(places[first])}: "
                "expected all on one device"
            )


def _spell(devices: set[Any] | None) -> str:
    if not devices or all(device.platform == "cpu" for device in devices):
        return "cpu"
    return ", ".join(sorted(map(str, devices)))


@functools.lru_cache(maxsize=1024)
def _constant_sets(_estimator: str, _shapes: object) -> set[Constants]:
    return set()


def _worth_compiling(estimator: str, constants: Constants, arrays: dict[str, Any]) -> bool:
    seen = _constant_sets(estimator, tuple((name, array.shape) for name, array in arrays.items()))
    if len(seen) < _MOST_CONSTANT_SETS:
        seen.add(constants)
    return constants in seen
