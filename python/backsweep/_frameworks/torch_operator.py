"""Every estimator as one custom operator of PyTorch, with its rules for tracing, vmap and autograd.

The operator takes the estimator's name, the keywords' names joined by spaces, and their values:
first the tensors, then the numbers.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from . import gradients as _gradients

torch: Any = sys.modules["torch"]

_LEADS = ("at", "rewards", "x", "upstream", "scores")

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


def _lead(arguments: dict[str, Any]) -> Any:
    """Return the tensor whose shape and layout the outputs have."""
    is_per_sequence = arguments.get("wrt") == _gradients.INPUTS["bootstrap"]
    names = ("bootstrap", "initial") if is_per_sequence else _LEADS
    # Where there is none, the call is about to be refused.
    return torch.as_tensor(next((arguments[name] for name in names if name in arguments), 0))


def _laid_out_like(lead: Any, output: Any) -> Any:
    """Keep the promise of `_trace`, on which compiled code relies."""
    if output.is_contiguous() and lead.is_contiguous():
        return output
    promised = torch.empty_like(lead, dtype=output.dtype)
    return output if output.stride() == promised.stride() else promised.copy_(output)


def _detached(value: Any) -> Any:
    """The extension's quick path takes only tensors that require no gradient."""
    return value.detach() if getattr(value, "requires_grad", False) else value


def _compute(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    arguments = _by_name(names, [_detached(tensor) for tensor in tensors], numbers)
    outputs = _core.run(estimator, None, **arguments)
    if estimator == "episode_returns":
        return list(outputs)
    lead = _lead(arguments)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    return [_laid_out_like(lead, output) for output in outputs]


def _stand_in(tensor: Any) -> object:
    """Return a tiny array that has the same say in the type of the results."""
    is_number = not tensor.ndim and tensor.device.type == "cpu"
    floating = np.float64 if tensor.dtype == torch.float64 else np.float32
    return None if is_number else np.zeros(1, floating if tensor.is_floating_point() else int)


def _trace(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    # Sizes may be symbols here, so the arguments are checked only when the operator runs.
    stand_ins = _by_name(names, [_stand_in(tensor) for tensor in tensors], [None] * len(numbers))
    dtypes = [getattr(torch, name) for name in _core.output_types(estimator, None, **stand_ins)]
    lead = _lead(_by_name(names, tensors, numbers))
    if estimator == "episode_returns":
        rows = torch.library.get_ctx().new_dynamic_size()
        return [lead.new_empty(rows, dtype=dtype) for dtype in dtypes]
    return [torch.empty_like(lead, dtype=dtype) for dtype in dtypes]


def _map(
    info: Any, axes: Any, estimator: str, names: str, tensors: list[Any], numbers: list[Any]
) -> tuple[list[Any], list[int]]:
    if estimator == "episode_returns":
        raise ValueError(
            "episode_returns gives a number of rows that depends on the data, so it runs outside "
            "vmap: pass the whole batch, with axis="
        )
    if not info.batch_size:
        raise ValueError(f"vmap gave {estimator} an empty batch, expected at least one entry")
    calls = []
    for index in range(info.batch_size):
        slices = [
            tensor if axis is None else tensor.select(axis, index)
            for tensor, axis in zip(tensors, axes[2], strict=True)
        ]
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
        if estimator not in _gradients.DIFFERENTIABLE or name not in _gradients.INPUTS:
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
