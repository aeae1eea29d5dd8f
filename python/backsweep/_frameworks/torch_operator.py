"""Every estimator as one custom operator of PyTorch, with its rules for tracing and vmap.

The operator takes the estimator's name, the keywords' names joined by spaces, and their values:
first the tensors, then the numbers.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from . import batches

torch: Any = sys.modules["torch"]

library = torch.library.Library("backsweep", "DEF")
library.define(
    "estimate(str estimator, str names, Tensor[] tensors, Scalar[] numbers) -> Tensor[]",
    tags=[torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order],
)
operator = torch.ops.backsweep.estimate.default


def separated(arguments: dict[str, Any]) -> tuple[str, list[Any], list[Any]]:
    """Return the operator's names, tensors and numbers."""
    tensors = {name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)}
    numbers = {
        name: value
        for name, value in arguments.items()
        if value is not None and name not in tensors
    }
    return " ".join([*tensors, *numbers]), list(tensors.values()), list(numbers.values())


def by_name(names: str, tensors: Sequence[Any], numbers: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), (*tensors, *numbers), strict=True))


def _describe_outputs(estimator: str, arguments: dict[str, Any]) -> Any:
    """Sizes may be symbols here, so the arguments are checked only when the operator runs."""
    return _core.describe_outputs(estimator, None, **_stand_ins(arguments))


def _stand_ins(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: _stand_in(name, value) for name, value in arguments.items()}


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


def detached(value: Any) -> Any:
    """The extension's quick path takes only tensors that require no gradient."""
    return value.detach() if getattr(value, "requires_grad", False) else value


def _compute(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    arguments = by_name(names, [detached(tensor) for tensor in tensors], numbers)
    outputs = _core.run(estimator, None, **arguments)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    if all(tensor.is_contiguous() for tensor in tensors):
        return list(outputs)
    # Compiled code relies on the layouts that `_trace` promised.
    likes = [arguments.get(like) for _, like, _ in _describe_outputs(estimator, arguments)]
    return list(map(_laid_out_like, likes, outputs))


def _trace(estimator: str, names: str, tensors: list[Any], numbers: list[Any]) -> list[Any]:
    arguments = by_name(names, tensors, numbers)
    _require_turns(estimator, arguments)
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


def _require_turns(estimator: str, arguments: dict[str, Any]) -> None:
    """Where the caller could give a counted length, the library's plan asks for it."""
    if "per" in arguments and _is_counted(estimator, arguments):
        _core.plan(estimator, False, **_stand_ins(arguments))


def mapped(
    function: Callable[[str, str, list[Any], list[Any]], Sequence[Any]],
    info: Any,
    axes: Any,
    estimator: str,
    names: str,
    tensors: list[Any],
    numbers: list[Any],
) -> tuple[list[Any], list[int]]:
    """The rule of vmap for the operator, or for a `function` that wraps it."""
    arguments = by_name(names, tensors, numbers)
    axis_of = dict(zip(arguments, axes[2], strict=False))
    batched = {
        name: arguments[name].movedim(axis, 0) for name, axis in axis_of.items() if axis is not None
    }
    if batches.stacks(estimator, axis_of, batched):
        whole = batches.stacked(torch, estimator, arguments | batched, batched)
        outputs = list(function(estimator, *separated(whole)))
        return outputs, [0] * len(outputs)
    if not info.batch_size:
        raise ValueError(f"vmap gave {estimator} an empty batch, expected at least one entry")
    rows = [
        arguments | {name: batch[index] for name, batch in batched.items()}
        for index in range(info.batch_size)
    ]
    if _is_counted(estimator, rows[0]):
        _require_turns(estimator, rows[0])
        raise ValueError(
            f"{estimator} gives a shape that depends on the data, so it runs outside vmap: "
            "pass the whole batch, with axis="
        )
    calls = [function(estimator, *separated(row)) for row in rows]
    outputs = [torch.stack(column) for column in zip(*calls, strict=True)]
    return outputs, [0] * len(outputs)


torch.library.register_kernel(operator, None, _compute, lib=library)
torch.library.register_fake(operator, _trace, lib=library)
torch.library.register_vmap(operator, functools.partial(mapped, operator), lib=library)
