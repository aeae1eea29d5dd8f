"""One call as a custom call of XLA (see ``extension/xla.h``), or through Python on copies."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .host_copies import warn_once

jax: Any = sys.modules["jax"]

_TARGET = "backsweep"
_WITH_KERNELS = ("cpu", "cuda") if _core.built_for_cuda() else ("cpu",)

Constants: TypeAlias = tuple[tuple[str, Any], ...]


class Call(NamedTuple):
    """All of a call but its operands: the arrays, and then numbers as the bits of a float64."""

    estimator: str
    constants: Constants
    arrays: tuple[str, ...]
    bits: tuple[str, ...] = ()

    def by_name(self, operands: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.arrays, operands, strict=False))

    def plan(self, operands: Sequence[Any]) -> Any:
        numbers = dict(self.constants) | {name: np.zeros(()) for name in self.bits}
        return plan(self.estimator, self.by_name(operands), numbers)


def plan(estimator: str, arrays: Mapping[str, Any], numbers: Mapping[str, Any]) -> Any:
    """Check a call, and return its outputs' shapes and types, its scratch, options and numbers."""
    for name, array in arrays.items():
        if not isinstance(array.dtype, np.dtype):
            raise TypeError(f"{name} is {array.dtype}, expected floats, integers or booleans")
    stand_ins = {
        name: np.broadcast_to(np.zeros((), array.dtype), array.shape)
        for name, array in arrays.items()
    }
    # Where a traced call will run is not known yet, so it gets the scratch that a GPU needs.
    return _core.plan(estimator, _core.built_for_cuda(), **stand_ins, **numbers)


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


def _platform_without_kernels() -> str | None:
    """Return that of the default device, which is the accelerator if there is one."""
    device = jax.devices()[0]
    platform = device.platform
    if platform == "gpu":
        platform = "rocm" if "rocm" in repr(device).lower() else "cuda"
    return None if platform in _WITH_KERNELS else platform


def narrowed(dtype: Any) -> Any:
    """Without x64, JAX's types stop at 32 bits."""
    return jax.dtypes.canonicalize_dtype(dtype)


def custom_call(call: Call, *operands: Any) -> tuple[Any, ...]:
    outputs, scratch, options, numbers = call.plan(operands)
    types = [jax.ShapeDtypeStruct(shape, dtype) for shape, dtype in outputs]
    if scratch:
        types.append(jax.ShapeDtypeStruct((scratch,), np.uint8))
    attributes = {
        **{name: np.float64(number) for name, number in (options | numbers).items()},
        **{name: np.int32(index) for index, name in enumerate(call.arrays)},
        **{name: np.uint32(index) for index, name in enumerate(call.bits, len(call.arrays))},
    }

    def in_place(operands: Sequence[Any]) -> tuple[Any, ...]:
        results = jax.ffi.ffi_call(_TARGET, types)(
            *operands, estimator=call.estimator, **attributes
        )
        return tuple(
            jax.lax.convert_element_type(result, narrowed(result.dtype))
            for result in results[: len(outputs)]
        )

    if (platform := _platform_without_kernels()) is None:
        return in_place(operands)
    plain = [jax.ShapeDtypeStruct(shape, narrowed(dtype)) for shape, dtype in outputs]

    def on_copies(*operands: Any) -> list[Any]:
        warn_once(platform)
        copies = dict(zip(call.arrays + call.bits, map(np.asarray, operands), strict=True))
        as_data = {name: copies.pop(name).view(float)[0] for name in call.bits}
        results = _core.run(call.estimator, None, **copies, **options | numbers | as_data)
        results = results if isinstance(results, tuple) else (results,)
        return [each.astype(to.dtype, copy=False) for each, to in zip(results, plain, strict=True)]

    def varying(results: Sequence[Any]) -> tuple[Any, ...]:
        # The choice changes no number. In shard_map, JAX 0.7 would give the branches two types.
        of_all: Any = sum(jax.numpy.any(each) for each in operands)
        return tuple(jax.numpy.where(of_all, each, each) for each in results)

    # Only lowering shows where a traced call runs.
    return tuple(
        jax.lax.platform_dependent(
            operands,
            default=lambda operands: varying(jax.pure_callback(on_copies, plain, *operands)),
            **dict.fromkeys(_WITH_KERNELS, lambda operands: varying(in_place(operands))),
        )
    )


_register()
