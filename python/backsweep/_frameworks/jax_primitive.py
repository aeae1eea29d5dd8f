"""Every estimator as one primitive of JAX, with its rules for batching and derivatives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import batches, derivatives
from .jax_call import Call, jax
from .jax_sharding import PARTITIONED, map_rows, output_types, sharded_call
from .table import ESTIMATORS
from .tangents import Framework

_estimate = Primitive("backsweep")
# A tangent that does not exist. It is an error only if it is used: stop_gradient may yet drop it.
_no_tangent = Primitive("backsweep_without_derivative")


def _bind(call: Call, *operands: Any) -> tuple[Any, ...]:
    return tuple(_estimate.bind(*operands, call=call, marker=PARTITIONED))


estimate = jax.jit(_bind, static_argnums=0)


def _call(estimator: str, arguments: Mapping[str, Any]) -> tuple[Any, ...]:
    numbers = {name: value for name, value in arguments.items() if isinstance(value, (int, float))}
    arrays = {name: value for name, value in arguments.items() if name not in numbers}
    return _bind(Call(estimator, tuple(numbers.items()), tuple(arrays)), *arrays.values())


def _transposed(function: Callable[[Any], Any], argument: Any, upstreams: Sequence[Any]) -> Any:
    outputs, back = jax.vjp(function, argument)
    return back(tuple(map(_as_output, outputs, upstreams)))[0]


_JAX = Framework(
    jax.numpy, _call, lambda like, shape: jax.numpy.zeros(shape, like.dtype), _transposed
)


def _as_output(output: Any, tangent: Any) -> Any:
    """Give it the output's type, which includes the devices over which that varies."""
    if jax.typeof(tangent) == jax.typeof(output):
        return tangent
    return jax.numpy.zeros_like(output) + tangent.astype(output.dtype)


def _as_input(array: Any, gradient: Any) -> Any:
    # An addition's own gradient casts, and sums over the devices that share `array` in shard_map.
    return _transposed(lambda array: (array.astype(gradient.dtype) + gradient,), array, [gradient])


def _zero_tangent(output: Any) -> Any:
    return ad.Zero(jax.typeof(output).to_tangent_aval())


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, call: Call, **_: Any) -> Any:
    outputs = _bind(call, *operands)
    moving = {
        name: each for name, each in call.by_name(tangents).items() if type(each) is not ad.Zero
    }
    if moving and not ESTIMATORS[call.estimator].inputs:
        return outputs, [_refused(call, moving, output) for output in outputs]
    moving = {
        name: each
        for name, each in moving.items()
        if derivatives.has_derivative(call.estimator, name)
    }
    if not moving:
        return outputs, [_zero_tangent(output) for output in outputs]
    arguments = call.by_name(operands) | dict(call.constants)
    found = derivatives.push_forward(_JAX, call.estimator, arguments, outputs[0], moving)
    return outputs, list(map(_as_output, outputs, found))


def _transpose(upstreams: Sequence[Any], *operands: Any, call: Call, **_: Any) -> list[Any]:
    unknown = {
        name: ad.instantiate_zeros(ad.Zero(each.aval))
        for name, each in call.by_name(operands).items()
        if ad.is_undefined_primal(each)
    }
    if any(name in derivatives.DISCOUNTS for name in unknown):
        raise ValueError(f"{call.estimator} is not linear in its discounts: use jax.vjp")
    while upstreams and type(upstreams[-1]) is ad.Zero:
        upstreams = upstreams[:-1]
    shapes = {
        name: array.shape
        for name, array in unknown.items()
        if upstreams and derivatives.has_derivative(call.estimator, name)
    }
    if not shapes:
        return [None] * len(operands)
    arguments = call.by_name(operands) | unknown | dict(call.constants)
    upstreams = [ad.instantiate_zeros(each) for each in upstreams]
    found = derivatives.pull_back(_JAX, call.estimator, arguments, None, upstreams, shapes)
    return [
        _as_input(unknown[name], found[name]) if name in found else None for name in call.arrays
    ]


def _refused(call: Call, moving: Mapping[str, Any], output: Any) -> Any:
    if not jax.numpy.issubdtype(output.dtype, jax.numpy.floating):
        return _zero_tangent(output)
    message = (
        f"JAX asks for a gradient in {' and '.join(moving)}, but {call.estimator} has none: "
        "pass its inputs through jax.lax.stop_gradient"
    )
    return _no_tangent.bind(output, *moving.values(), message=message)


def _refuse(*_: Any, message: str) -> None:
    raise ValueError(message)


def _transpose_refused(upstream: Any, *operands: Any, message: str) -> list[None]:
    if type(upstream) is not ad.Zero:
        _refuse(message=message)
    return [None] * len(operands)


def _batch_refused(operands: Sequence[Any], axes: Sequence[Any], *, message: str) -> Any:
    pairs = list(zip(operands, axes, strict=True))
    size = next(each.shape[axis] for each, axis in pairs if axis is not None)
    in_front = (batching.bdim_at_front(each, axis, size) for each, axis in pairs)
    return _no_tangent.bind(*in_front, message=message), 0


def _batch(operands: Sequence[Any], axes: Sequence[Any], *, call: Call, **_: Any) -> Any:
    arrays = call.by_name(operands)
    batched = {
        name: jax.numpy.moveaxis(arrays[name], axis, 0)
        for name, axis in call.by_name(axes).items()
        if axis is not None
    }
    if batches.stacks(call.estimator, arrays, batched):
        arguments = arrays | batched | dict(call.constants)
        whole = batches.stacked(jax.numpy, call.estimator, arguments, batched)
        outputs = _call(call.estimator, whole)
    else:
        outputs = map_rows(lambda row: _bind(call, *(arrays | row).values()), batched)
    return outputs, [0] * len(outputs)


def _by_keyword(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands, call, **_: function(call, *operands)


_estimate.multiple_results = True
_estimate.def_impl(_by_keyword(estimate))
_estimate.def_abstract_eval(_by_keyword(output_types))
mlir.register_lowering(_estimate, mlir.lower_fun(_by_keyword(sharded_call)))
ad.primitive_jvps[_estimate] = _jvp
ad.primitive_transposes[_estimate] = _transpose
batching.primitive_batchers[_estimate] = _batch

_no_tangent.def_impl(_refuse)
_no_tangent.def_abstract_eval(lambda output, *_tangents, message: output)
mlir.register_lowering(_no_tangent, _refuse)
ad.primitive_jvps[_no_tangent] = lambda operands, _tangents, message: (
    (_no_tangent.bind(*operands, message=message),) * 2
)
ad.primitive_transposes[_no_tangent] = _transpose_refused
batching.primitive_batchers[_no_tangent] = _batch_refused
