"""Every estimator as one custom operator of PyTorch, with its rules for tracing, vmap and autograd.

The operator takes the estimator's name, the keywords' names joined by spaces, and their values:
first the tensors, then the numbers.
"""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from . import gradients as _gradients
from .table import ESTIMATORS

torch: Any = sys.modules["torch"]

_library = torch.library.Library("backsweep", "DEF")
_library.define(
    "estimate(str estimator, str names, Tensor[] tensors, Scalar[] numbers) -> Tensor[]",
    tags=[torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order],
)
_operator = torch.ops.backsweep.estimate.default


def estimate(estimator: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """Return the outputs of a call whose arguments are tensors, numbers or None."""
    tensors = {name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)}
    numbers = {
        name: value
        for name, value in arguments.items()
        if value is not None and name not in tensors
    }
    names = " ".join([*tensors, *numbers])
    if torch._C._are_functorch_transforms_active() and torch.is_grad_enabled():
        return _transformable(estimator, names, list(tensors.values()), list(numbers.values()))
    return tuple(_operator(estimator, names, list(tensors.values()), list(numbers.values())))


def _by_name(names: str, tensors: Sequence[Any], numbers: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), (*tensors, *numbers), strict=True))


def _describe_outputs(estimator: str, arguments: dict[str, Any]) -> Any:
    """Sizes may be symbols here, so the arguments are checked only when the operator runs."""
    stand_ins = {name: _stand_in(name, value) for name, value in arguments.items()}
    return _core.describe_outputs(estimator, None, **stand_ins)


def _stand_in(name: str, value: Any) -> object:
    """Return something tiny that has the same say in the types and axes of the results."""
    if not isinstance(value, torch.Tensor):
        return int(value) if name == "axis" or isinstance(value, int) else 1
    if not value.ndim and value.device.type == "cpu":
        return 1
    floating = np.float64 if value.dtype == torch.float64 else np.float32
    return np.zeros((1,) * value.ndim, floating if value.is_floating_point() else int)


def _laid_out_like(like: Any, output: Any) -> Any:
    if not isinstance(like, torch.Tensor) or (output.is_contiguous() and like.is_contiguous()):
        return output
    promised = torch.empty_like(like, dtype=output.dtype)
    return output if output.stride() == promised.stride() else promised.copy_(output)


def _detached(value: Any) -> Any:
    """The extension's quick path takes only tensors that require no gradient."""
    return value.detach() if getattr(value, "requires_grad", False) else value


def _compute(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    arguments = _by_name(names, [_detached(tensor) for tensor in tensors], numbers)
    outputs = _core.run(estimator, None, **arguments)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    if all(tensor.is_contiguous() for tensor in tensors):
        return list(outputs)
    # Compiled code relies on the layouts that `_trace` promised.
    likes = [arguments.get(like) for _, like, _ in _describe_outputs(estimator, arguments)]
    return list(map(_laid_out_like, likes, outputs))


def _trace(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    arguments = _by_name(names, tensors, numbers)
    counted = functools.cache(lambda: torch.library.get_ctx().new_dynamic_size())
    placed = next((each for each in tensors if each.device.type != "cpu"), torch.empty(0))

    def length(name: str | None, axis: int, less: int) -> Any:
        if name is None:
            return axis or counted()
        return arguments[name] if axis < 0 else arguments[name].shape[axis] - less

    return [
        placed.new_empty([length(*source) for source in lengths], dtype=getattr(torch, dtype))
        if like is None
        # Where it is missing, the call is about to be refused.
        else torch.empty_like(torch.as_tensor(arguments.get(like, 0)), dtype=getattr(torch, dtype))
        for dtype, like, lengths in _describe_outputs(estimator, arguments)
    ]


def _is_counted(estimator: str, arguments: dict[str, Any]) -> bool:
    _, _, lengths = _describe_outputs(estimator, arguments)[0]
    return any(name is None and not axis for name, axis, _ in lengths)


def _map(
    info: Any, axes: Any, estimator: str, names: str, tensors: list[Any], numbers: list[Any]
) -> tuple[list[Any], list[int]]:
    if not info.batch_size:
        raise ValueError(f"vmap gave {estimator} an empty batch, expected at least one entry")
    calls = []
    for index in range(info.batch_size):
        slices = [
            tensor if axis is None else tensor.select(axis, index)
            for tensor, axis in zip(tensors, axes[2], strict=True)
        ]
        if not index and _is_counted(estimator, _by_name(names, slices, numbers)):
            raise ValueError(
                f"{estimator} gives a shape that depends on the data, so it runs outside vmap: "
                "pass the whole batch, with axis="
            )
        calls.append(_operator(estimator, names, slices, numbers))
    outputs = [torch.stack(column) for column in zip(*calls, strict=True)]
    return outputs, [0] * len(outputs)


def _save(context: Any, inputs: Sequence[Any], output: Any, needs: Sequence[bool]) -> None:
    estimator, names, tensors, numbers = inputs
    context.estimator, context.names, context.numbers = estimator, names, numbers
    pairs = list(zip(names.split(), tensors, strict=False))
    context.wanted = [name for (name, _), is_needed in zip(pairs, needs, strict=True) if is_needed]
    context.dtypes = {name: tensor.dtype for name, tensor in pairs}
    # torch.func records every backward pass, so that may fail only once it is differentiated.
    if estimator.endswith("_gradient"):
        return
    for name in context.wanted:
        if name not in ESTIMATORS[estimator].inputs:
            raise ValueError(
                f"{name} requires a gradient, which {estimator} does not compute: "
                f"pass {name}.detach()"
            )
    # What is not saved may be freed, or changed in place.
    needs_result = any(name in _gradients.NEED_RESULT for name in context.wanted)
    kept = [None if name in _gradients.NEVER_READ else tensor for name, tensor in pairs]
    context.save_for_backward(output[0] if needs_result else None, *kept)


def _run_gradient(estimator: str, _out: None, **arguments: Any) -> Any:
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack():
        return estimate(estimator, arguments)[0]
    # Nothing is tracing, and the dispatcher would cost more than most sweeps.
    if not torch.is_grad_enabled():
        arguments = {name: _detached(value) for name, value in arguments.items()}
    return _core.run(estimator, None, **arguments)


def _pull_back(context: Any, upstreams: Sequence[Any]) -> list[Any]:
    if context.estimator.endswith("_gradient"):
        raise RuntimeError(
            f"backsweep computes no second derivative of "
            f"{context.estimator.removesuffix('_gradient')}: detach its inputs or its gradient"
        )
    result, *tensors = context.saved_tensors
    arguments = _by_name(context.names, tensors, context.numbers)
    return [
        _gradients.pull_back(
            _run_gradient, torch, context.estimator, name, arguments, result, tuple(upstreams)
        ).to(dtype)
        if name in context.wanted
        else None
        for name, dtype in context.dtypes.items()
    ]


def _setup_context(ctx: Any, inputs: Any, output: Any) -> None:
    _save(ctx, inputs, output, [tensor.requires_grad for tensor in inputs[2]])


def _backward(context: Any, upstreams: Any) -> tuple[Any, ...]:
    gradients = _pull_back(context, upstreams)
    # PyTorch takes an empty list for one of tensors.
    return None, None, gradients, None if context.numbers else []


class _Estimate(torch.autograd.Function):  # type: ignore[misc]
    """The same rules for torch.func, which cannot use those registered with an operator."""

    generate_vmap_rule = True

    @staticmethod
    def forward(estimator: str, names: str, numbers: Any, *tensors: Any) -> tuple[Any, ...]:
        return tuple(_operator(estimator, names, list(tensors), list(numbers)))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        estimator, names, numbers, *tensors = inputs
        # Under vmap the tensors themselves deny that they require a gradient.
        _save(context, (estimator, names, tensors, numbers), output, context.needs_input_grad[3:])

    @staticmethod
    def backward(context: Any, *upstreams: Any) -> tuple[Any, ...]:
        return None, None, None, *_pull_back(context, upstreams)


def _transformable(
    estimator: str, names: str, tensors: list[Any], numbers: list[Any]
) -> tuple[Any, ...]:
    return tuple(_Estimate.apply(estimator, names, tuple(numbers), *tensors))


torch.compiler.allow_in_graph(_transformable)  # Dynamo's own reading of a Function loses vmap
torch.library.register_kernel(_operator, None, _compute, lib=_library)
torch.library.register_fake(_operator, _trace, lib=_library)
torch.library.register_vmap(_operator, _map, lib=_library)
torch.library.register_autograd(_operator, _backward, setup_context=_setup_context, lib=_library)
