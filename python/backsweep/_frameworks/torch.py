"""Calls that PyTorch must see: under autograd, ``torch.compile`` or ``torch.func``, or on a device
without kernels.

Imported for the first such call. Dynamo traces this code, so it keeps to what Dynamo can follow.
"""

import warnings
from typing import Any

import numpy as np

from .. import _core
from .host_copies import warn_once
from .numpy_adapter import LISTS
from .table import ESTIMATORS
from .torch_adapter import as_tensor, check_tensor, kind_of_device
from .torch_autograd import estimate, has_tangent
from .torch_operator import torch

# The numbers that an array may stand in for, and that schedules change from call to call.
_PARAMETERS = frozenset(
    name
    for estimator in ESTIMATORS.values()
    for name, form in estimator.forms.items()
    if form in ("PARAMETER", "PER_SEQUENCE")
)

_WITH_KERNELS = ("cpu", "cuda") if _core.built_for_cuda() else ("cpu",)


def run(estimator: str, out: Any, /, **arguments: Any) -> Any:
    """Stand in for ``_core.run``."""
    given = {name: value for name, value in arguments.items() if value is not None}
    tensors = [value for value in given.values() if isinstance(value, torch.Tensor)]
    places = [tensor.device for tensor in tensors if tensor.device.type != "cpu"]
    device = places[0] if places else "cpu"
    if places and kind_of_device(torch, device) not in _WITH_KERNELS:
        outputs = _estimate_on_host(estimator, given, device)
    else:
        operands = {name: _operand(value, name, device) for name, value in given.items()}
        outputs = estimate(estimator, operands)
    if out is not None:
        outputs = _write(outputs, out, estimator)
    elif not tensors:
        outputs = tuple(output.numpy() for output in outputs)
    return outputs[0] if len(outputs) == 1 else outputs


def _estimate_on_host(estimator: str, given: dict[str, Any], device: Any) -> tuple[Any, ...]:
    """Autograd records the copies, so gradients take the same way back."""
    operands = {name: _operand(value, name, "cpu") for name, value in given.items()}
    for name, operand in operands.items():
        if not isinstance(operand, torch.Tensor) or isinstance(given[name], LISTS):
            continue
        if operand.device != device and (operand.ndim or operand.device.type != "cpu"):
            raise ValueError(
                f"{name} is on {operand.device}, but another input is on {device}: "
                "expected all on one device"
            )
    _warn(kind_of_device(torch, device))
    copies = {
        name: operand.cpu() if isinstance(operand, torch.Tensor) else operand
        for name, operand in operands.items()
    }
    return tuple(_send(output, device) for output in estimate(estimator, copies))


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _warn(kind: str) -> None:
    """Dynamo cannot trace a warning, so it runs this while it compiles."""
    warn_once(kind)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)


def _send(output: Any, device: Any) -> Any:
    lacks_type = device.type == "mps" and output.dtype == torch.float64
    return (output.float() if lacks_type else output).to(device)


def _operand(value: Any, name: str, device: object) -> object:
    if isinstance(value, torch.Tensor):
        check_tensor(torch, value, name)
        return value
    if isinstance(value, (float, torch.SymFloat)) and name in _PARAMETERS and _varies(value):
        # As a number, each new value would cost a compilation. Products are spared that.
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    if isinstance(value, (int, float, torch.SymInt, torch.SymFloat)):
        return value
    place = device if isinstance(value, LISTS) else "cpu"
    if not torch.compiler.is_dynamo_compiling():
        return as_tensor(value, name, place)
    if not isinstance(value, LISTS):
        return torch.as_tensor(value, device=place)
    return _from_traced_list(value, name, place)


def _varies(number: float) -> bool:
    if not torch.compiler.is_compiling():
        return False
    return not torch.fx.experimental.symbolic_shapes.has_static_value(number)


def _entries(value: Any) -> list[Any]:
    if not isinstance(value, LISTS):
        return [value]
    return [entry for item in value for entry in _entries(item)]


def _from_traced_list(values: Any, name: str, device: object) -> object:
    entries = _entries(values)
    if not all(isinstance(entry, (int, float)) for entry in entries):
        raise TypeError(f"{name} is a list of more than numbers: when compiling, use torch.stack")
    has_floats = any(isinstance(entry, float) for entry in entries)
    return torch.tensor(values, dtype=torch.float64 if has_floats else torch.int64, device=device)


def _write(outputs: tuple[Any, ...], out: Any, estimator: str) -> tuple[Any, ...]:
    targets = tuple(out) if isinstance(out, (tuple, list)) else (out,)
    if len(targets) != len(outputs):
        raise ValueError(f"out has {len(targets)} arrays, expected {len(outputs)} for {estimator}")
    rooms = [torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in targets]
    for room, output in zip(rooms, outputs, strict=True):
        _check_room(room, output)
    for room, output in zip(rooms, outputs, strict=True):
        room.copy_(output)
    return targets


def _check_room(room: Any, output: Any) -> None:
    if not isinstance(room, torch.Tensor):
        raise TypeError(f"out is a {type(room).__name__}, expected a NumPy array or a tensor")
    if (
        output.requires_grad
        or has_tangent(output)
        or (room.requires_grad and torch.is_grad_enabled())
    ):
        raise ValueError("out is given with a tensor that requires a gradient: use the result")
    if room.dtype != output.dtype:
        raise TypeError(f"out is {room.dtype}, expected {output.dtype} for these inputs")
    if room.device != output.device:
        raise ValueError(f"out is on {room.device}, expected {output.device} like the inputs")
    if room.shape != output.shape:
        raise ValueError(f"out has shape {tuple(room.shape)}, expected {tuple(output.shape)}")
