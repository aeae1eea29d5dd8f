"""The operator's derivatives, for autograd, forward mode and torch.func."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from . import derivatives
from .table import ESTIMATORS
from .tangents import Framework
from .torch_operator import by_name, detached, library, mapped, operator, separated, torch

_forward_ad = torch.autograd.forward_ad


def estimate(estimator: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """Return the outputs of a call whose arguments are tensors, numbers or None."""
    if not (torch._C._are_functorch_transforms_active() or _in_forward_mode()):
        return tuple(operator(estimator, *separated(arguments)))
    if not torch.is_grad_enabled():
        arguments = {
            name: value.detach()
            if isinstance(value, torch.Tensor) and _refuses(estimator, name)
            else value
            for name, value in arguments.items()
        }
    return _transformable(estimator, *separated(arguments))


def _refuses(estimator: str, name: str) -> bool:
    return name not in ESTIMATORS[estimator].inputs and not ESTIMATORS[estimator].gradient_of


def _in_forward_mode() -> bool:
    return bool(_forward_ad._current_level >= 0)


def has_tangent(tensor: Any) -> bool:
    return _in_forward_mode() and _forward_ad.unpack_dual(tensor).tangent is not None


def _call(estimator: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() or _in_forward_mode():
        return estimate(estimator, arguments)
    # Nothing is tracing, and the dispatcher would cost more than most sweeps.
    if not torch.is_grad_enabled():
        arguments = {name: detached(value) for name, value in arguments.items()}
    outputs = _core.run(estimator, None, **arguments)
    return outputs if isinstance(outputs, tuple) else (outputs,)


def _transposed(function: Callable[[Any], Any], argument: Any, upstreams: Sequence[Any]) -> Any:
    return torch.func.vjp(function, argument)[1](tuple(upstreams))[0]


_TORCH = Framework(torch, _call, lambda like, shape: like.new_zeros(shape), _transposed)


def _differentiated(estimator: str, names: Sequence[str], what: str) -> list[str]:
    for name in names:
        if _refuses(estimator, name):
            raise ValueError(
                f"{name} {what}, which {estimator} does not compute: pass {name}.detach()"
            )
    return [name for name in names if derivatives.has_derivative(estimator, name)]


def _save(context: Any, inputs: Sequence[Any], output: Any, needs: Sequence[bool]) -> None:
    estimator, names, tensors, numbers = inputs
    context.estimator, context.names, context.numbers = estimator, names, numbers
    named = dict(zip(names.split(), tensors, strict=False))
    wanted = [name for name, is_needed in zip(named, needs, strict=True) if is_needed]
    wanted = _differentiated(estimator, wanted, "requires a gradient")
    context.shapes = {name: named[name].shape for name in wanted}
    context.dtypes = {name: tensor.dtype for name, tensor in named.items()}
    # What is not saved may be freed, or changed in place.
    if _in_forward_mode() or ESTIMATORS[estimator].gradient_of:
        saved = [output[0], *tensors]
    elif any(name in derivatives.DISCOUNTS for name in wanted):
        unread = None if "n" in ESTIMATORS[estimator].forms else ESTIMATORS[estimator].lead
        saved = [output[0], *(None if name == unread else named[name] for name in named)]
    else:
        saved = [None if derivatives.is_data(estimator, name) else named[name] for name in named]
        saved.insert(0, None)
    context.save_for_backward(*saved)
    if _in_forward_mode():
        context.save_for_forward(*saved)
        context.set_materialize_grads(False)  # or every argument would have a tangent


def _pull_back(context: Any, upstreams: Sequence[Any]) -> list[Any]:
    result, *tensors = context.saved_tensors
    upstreams = [torch.zeros_like(result) if each is None else each for each in upstreams]
    arguments = by_name(context.names, tensors, context.numbers)
    found = derivatives.pull_back(
        _TORCH, context.estimator, arguments, result, upstreams, context.shapes
    )
    return [
        found[name].to(dtype) if name in found else None for name, dtype in context.dtypes.items()
    ]


def _push_forward(context: Any, tangents: Sequence[Any]) -> tuple[Any, ...]:
    given = dict(zip(context.dtypes, tangents, strict=True))
    names = [name for name in given if given[name] is not None]
    names = _differentiated(context.estimator, names, "carries a forward-mode gradient")
    # PyTorch turns forward mode off here, which would make an outer jvp see constants.
    with _forward_ad._set_fwd_grad_enabled(True):
        result, *tensors = (_forward_ad.unpack_dual(each).primal for each in context.saved_tensors)
        if not names:
            return (torch.zeros_like(result),)
        arguments = by_name(context.names, tensors, context.numbers)
        moving = {name: given[name] for name in names}
        found = derivatives.push_forward(_TORCH, context.estimator, arguments, result, moving)
        return tuple(each.to(result.dtype) for each in found)


def _setup_context(ctx: Any, inputs: Any, output: Any) -> None:
    _save(ctx, inputs, output, [tensor.requires_grad for tensor in inputs[2]])


def _backward(context: Any, upstreams: Any) -> tuple[Any, ...]:
    gradients = _pull_back(context, upstreams)
    # PyTorch takes an empty list for one of tensors.
    return None, None, gradients, None if context.numbers else []


class _Estimate(torch.autograd.Function):  # type: ignore[misc]
    """For torch.func and forward mode, which cannot use the rules registered with an operator."""

    @staticmethod
    def forward(estimator: str, names: str, numbers: Any, *tensors: Any) -> tuple[Any, ...]:
        return tuple(operator(estimator, names, list(tensors), list(numbers)))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        estimator, names, numbers, *tensors = inputs
        _save(context, (estimator, names, tensors, numbers), output, context.needs_input_grad[3:])

    @staticmethod
    def backward(context: Any, *upstreams: Any) -> tuple[Any, ...]:
        return None, None, None, *_pull_back(context, upstreams)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> tuple[Any, ...]:
        return _push_forward(context, tangents[3:])

    @staticmethod
    def vmap(
        info: Any, axes: Any, estimator: str, names: str, numbers: Any, *tensors: Any
    ) -> tuple[Any, ...]:
        call = estimator, names, list(tensors), list(numbers)
        outputs, _ = mapped(_transformable, info, (None, None, axes[3:]), *call)
        return tuple(outputs), 0


def _transformable(
    estimator: str, names: str, tensors: list[Any], numbers: list[Any]
) -> tuple[Any, ...]:
    return tuple(_Estimate.apply(estimator, names, tuple(numbers), *tensors))


torch.compiler.allow_in_graph(_transformable)  # Dynamo's own reading of a Function loses vmap
torch.library.register_autograd(operator, _backward, setup_context=_setup_context, lib=library)
