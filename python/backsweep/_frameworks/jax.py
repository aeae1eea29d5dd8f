"""Calls on JAX's tracers and GPU arrays, as custom calls of XLA: see ``extension/xla.h``.

Imported when the first such array arrives.
"""

import functools
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .arrays import LISTS, adapt
from .gradients import pull_back
from .host_copies import warn_once
from .table import ESTIMATORS, Estimator, one_per_sequence

jax: Any = sys.modules["jax"]

_TARGET = "backsweep"
_WITH_KERNELS = ("cpu", "cuda") if _core.built_for_cuda() else ("cpu",)

# Numbers compiled into a program get the fastest kernels, but each new set costs a compilation.
# After this many sets, eager calls of the same shapes share one program that reads them as data.
_MOST_CONSTANT_SETS = 4

_Constants: TypeAlias = tuple[tuple[str, Any], ...]


def _register() -> None:
    try:
        jax.devices()  # until then JAX would put off registering, and any refusal with it
        for platform, handler in _core.xla_handlers().items():
            jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
    except (AttributeError, RuntimeError) as error:
        raise RuntimeError(
            f"backsweep {_core.version} cannot use the foreign function interface of JAX "
            f"{jax.__version__}: upgrade the older of the two ({error})"
        ) from error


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
    # Where a traced call will run is not known yet, so it gets the scratch that a GPU needs.
    on_gpu = _core.built_for_cuda()
    constants = tuple(numbers.items())
    bits = {}
    if not (is_traced or _worth_compiling(estimator, constants, arrays)):
        *_, options, numbers = _core.plan(estimator, on_gpu, **_stand_ins(arrays), **numbers)
        constants = tuple(options.items())
        bits = {name: np.array([number]).view(np.uint32) for name, number in numbers.items()}
    results = _compiled(estimator, on_gpu, constants, arrays, bits)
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


def _platform_without_kernels() -> str | None:
    """Return that of the default device, which is the accelerator if there is one."""
    device = jax.devices()[0]
    platform = device.platform
    if platform == "gpu":
        platform = "rocm" if "rocm" in repr(device).lower() else "cuda"
    return None if platform in _WITH_KERNELS else platform


def _spell(devices: set[Any] | None) -> str:
    if not devices or all(device.platform == "cpu" for device in devices):
        return "cpu"
    return ", ".join(sorted(map(str, devices)))


@functools.lru_cache(maxsize=1024)
def _constant_sets(_estimator: str, _shapes: object) -> set[_Constants]:
    return set()


def _worth_compiling(estimator: str, constants: _Constants, arrays: dict[str, Any]) -> bool:
    seen = _constant_sets(estimator, tuple((name, array.shape) for name, array in arrays.items()))
    if len(seen) < _MOST_CONSTANT_SETS:
        seen.add(constants)
    return constants in seen


def _stand_ins(arrays: Mapping[str, Any]) -> dict[str, Any]:
    for name, array in arrays.items():
        if not isinstance(array.dtype, np.dtype):
            raise TypeError(f"{name} is {array.dtype}, expected floats, integers or booleans")
    return {
        name: np.broadcast_to(np.zeros((), array.dtype), array.shape)
        for name, array in arrays.items()
    }


def _result_type(shape: tuple[int, ...], dtype: str, arrays: dict[str, Any]) -> object:
    # A type taken from an input keeps how it is spread over devices, which shard_map checks.
    for array in arrays.values():
        if array.shape == shape:
            return jax.typeof(array).update(dtype=np.dtype(dtype), weak_type=False)
    return jax.ShapeDtypeStruct(shape, dtype)


def _custom_call(
    estimator: str,
    on_gpu: bool,
    constants: _Constants,
    arrays: dict[str, Any],
    bits: dict[str, Any],
) -> tuple[Any, ...]:
    stand_ins = _stand_ins(arrays) | {name: np.zeros(()) for name in bits}
    outputs, scratch, options, numbers = _core.plan(
        estimator, on_gpu, **stand_ins, **dict(constants)
    )
    types = [_result_type(shape, dtype, arrays) for shape, dtype in outputs]
    if scratch:
        types.append(jax.ShapeDtypeStruct((scratch,), np.uint8))
    attributes = {
        **{name: np.float64(number) for name, number in (options | numbers).items()},
        **{name: np.int32(index) for index, name in enumerate(arrays)},
        **{name: np.uint32(index) for index, name in enumerate(bits, len(arrays))},
    }

    def in_place(arrays_and_bits: list[Any]) -> tuple[Any, ...]:
        call = jax.ffi.ffi_call(_TARGET, types, vmap_method="sequential")
        results = call(*arrays_and_bits, estimator=estimator, **attributes)
        return tuple(
            jax.lax.convert_element_type(result, _narrowed(result.dtype))
            for result in results[: len(outputs)]
        )

    operands = [*arrays.values(), *bits.values()]
    if (platform := _platform_without_kernels()) is None:
        return in_place(operands)
    on_host = _HostCall(platform, estimator, options | numbers, [*arrays], [*bits])
    # Only lowering shows where a traced call runs.
    return tuple(
        jax.lax.platform_dependent(
            operands,
            default=functools.partial(on_host.trace, types[: len(outputs)]),
            **dict.fromkeys(_WITH_KERNELS, in_place),
        )
    )


def _narrowed(dtype: Any) -> Any:
    """Without x64, JAX's types stop at 32 bits."""
    return jax.dtypes.canonicalize_dtype(dtype)


def _spread_like(arrays: list[Any], result: Any) -> Any:
    """Give a callback's result the type that `_result_type` gives a custom call's."""
    for array in arrays:
        if array.shape == result.shape:
            return jax.numpy.where(jax.numpy.ones_like(array, bool), result, 0)
    return result


class _HostCall(NamedTuple):
    """A call that the program makes through Python, on copies of its operands."""

    platform: str
    estimator: str
    numbers: dict[str, float]
    arrays: list[str]
    bits: list[str]

    def trace(self, types: list[Any], operands: list[Any]) -> tuple[Any, ...]:
        plain = [jax.ShapeDtypeStruct(each.shape, _narrowed(each.dtype)) for each in types]
        run = functools.partial(self.run, [each.dtype for each in plain])
        results = jax.pure_callback(run, plain, *operands, vmap_method="sequential")
        return tuple(_spread_like(operands[: len(self.arrays)], each) for each in results)

    def run(self, dtypes: list[Any], *operands: Any) -> list[Any]:
        warn_once(self.platform)
        copies = dict(zip(self.arrays + self.bits, map(np.asarray, operands), strict=True))
        numbers = self.numbers | {name: copies.pop(name).view(float)[0] for name in self.bits}
        results = _core.run(self.estimator, None, **copies, **numbers)
        results = results if isinstance(results, tuple) else (results,)
        return [each.astype(dtype, copy=False) for each, dtype in zip(results, dtypes, strict=True)]


def _batchable_call(
    estimator: str,
    on_gpu: bool,
    constants: _Constants,
    arrays: dict[str, Any],
    bits: dict[str, Any],
) -> Any:
    """Under vmap, make one call on more sequences wherever that means the same as a call a row."""
    call = functools.partial(_custom_call, estimator, on_gpu, constants)
    row = ESTIMATORS[estimator]
    if not row.splits(arrays):
        return call(arrays, bits)

    def of_batch(size: int, is_batched: Any, arrays: dict[str, Any], bits: Any) -> Any:
        numbers = dict(constants)
        if any(is_batched[0][name] and row.forms[name] == "SHARED" for name in arrays):
            axes = {name: 0 if is_batched[0][name] else None for name in arrays}
            results = jax.vmap(call, (axes, None))(arrays, bits)
            return results, (True,) * len(results)
        if "axis" in row.forms:
            numbers["axis"] = _axis_in_batch(numbers.get("axis", 0))
        stacked = _stack(row, size, is_batched[0], arrays, numbers)
        results = _batchable_call(estimator, on_gpu, tuple(numbers.items()), stacked, bits)
        return results, (True,) * len(results)

    batchable = jax.custom_batching.custom_vmap(call)
    batchable.def_vmap(of_batch)
    return batchable(arrays, bits)


def _axis_in_batch(axis: int) -> int:
    return axis if axis < 0 else axis + 1


def _stack(
    row: Estimator,
    size: int,
    is_batched: dict[str, bool],
    arrays: dict[str, Any],
    numbers: dict[str, Any],
) -> dict[str, Any]:
    """Give every array the batch as its first axis, and a row's number the shape that it needs."""
    stacked = {
        name: array
        if is_batched[name] or not array.ndim or row.forms[name] == "SHARED"
        else jax.lax.broadcast(array, (size,))
        for name, array in arrays.items()
    }
    shape = stacked[row.lead].shape
    for name, array in stacked.items():
        if is_batched[name] and array.ndim == 1 and len(shape) > 1:
            stacked[name] = array.reshape(size, *(1 for _ in shape[1:]))
            if row.forms[name] == "PER_SEQUENCE":
                stacked[name] = jax.numpy.broadcast_to(
                    stacked[name], one_per_sequence(shape, numbers)
                )
    return stacked


def _refuse_second_derivative(*_: Any) -> None:
    raise ValueError("JAX asks for a second derivative, which backsweep does not compute")


def _note_perturbed(
    estimator: str, on_gpu: bool, constants: _Constants, arrays: dict[str, Any], bits: Any
) -> Any:
    values = jax.custom_derivatives.custom_vjp_primal_tree_values((arrays, bits))
    names = dict.fromkeys(name for name, array in arrays.items() if array.perturbed)
    return _batchable_call(estimator, on_gpu, constants, *values), names


def _refuse_gradient(
    estimator: str, _on_gpu: bool, _constants: _Constants, names: Any, upstreams: Any
) -> tuple[None, None]:
    """Only the backward pass knows whether the results went through stop_gradient."""
    if all(isinstance(each, jax.custom_derivatives.SymbolicZero) for each in upstreams):
        return None, None
    raise ValueError(
        f"JAX asks for a gradient in {' and '.join(names)}, but {estimator} has none: "
        "use jax.lax.stop_gradient"
    )


def _forward(
    estimator: str, on_gpu: bool, constants: _Constants, arrays: dict[str, Any], bits: Any
) -> Any:
    results = _within_gradient(estimator, on_gpu, constants, arrays, bits)
    return results, (arrays, results[0])


def _backward(
    estimator: str, on_gpu: bool, constants: _Constants, saved: Any, upstreams: Any
) -> tuple[dict[str, Any], None]:
    def run_gradient(name: str, _out: None, **arguments: Any) -> Any:
        arrays, numbers = _separate(arguments, is_traced=True)
        return _within_gradient(name, on_gpu, tuple(numbers.items()), arrays, {})[0]

    arrays, result = saved
    arguments = arrays | dict(constants)
    gradients = dict.fromkeys(arrays)
    # XLA drops the calls whose gradients nobody uses.
    for name, array in arrays.items():
        if name in ESTIMATORS[estimator].inputs and jax.numpy.issubdtype(array.dtype, np.floating):
            found = pull_back(
                run_gradient, jax.numpy, estimator, name, arguments, result, upstreams
            )
            gradients[name] = _typed_like(array, found)
    return gradients, None


def _typed_like(array: Any, gradient: Any) -> Any:
    # An addition's own gradient casts, and sums over the devices that share `array` in shard_map.
    _, back = jax.vjp(lambda array: array.astype(gradient.dtype) + gradient, array)
    return back(gradient)[0]


def _call(estimator: str, *others: Any) -> Any:
    call = _with_gradient if ESTIMATORS[estimator].inputs else _without_gradient
    return call(estimator, *others)


_register()
_within_gradient = jax.custom_jvp(_batchable_call, nondiff_argnums=(0, 1, 2))
_within_gradient.defjvp(_refuse_second_derivative, symbolic_zeros=True)
_without_gradient = jax.custom_vjp(_batchable_call, nondiff_argnums=(0, 1, 2))
_without_gradient.defvjp(_note_perturbed, _refuse_gradient, symbolic_zeros=True)
_with_gradient = jax.custom_vjp(_batchable_call, nondiff_argnums=(0, 1, 2))
_with_gradient.defvjp(_forward, _backward)
_compiled = jax.jit(_call, static_argnums=(0, 1, 2))
