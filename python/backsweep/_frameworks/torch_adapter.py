"""PyTorch's tensors. Those that PyTorch must see in use go to ``torch.py``."""

import functools
import sys
from typing import Any

import numpy as np

from .._types import Array
from .numpy_adapter import READABLE, NumPyAdapter, apart_from_inputs, is_from, plain_numpy


@functools.cache
def _pytorch() -> Any:
    from .. import _core  # it imports this module as it loads

    torch = sys.modules["torch"]
    increment_version = torch.autograd.graph.increment_version
    is_tracing = _tracing_query(torch)
    _core.register_torch(torch.Tensor, torch.empty_like, increment_version, is_tracing, torch)
    return torch


def _tracing_query(torch: Any) -> Any:
    """Return what tells whether torch.jit.trace is running. A later PyTorch may have neither."""
    return getattr(torch._C, "_is_tracing", bool)


def check_tensor(torch: Any, tensor: Any, name: str) -> None:
    if not torch.compiler.is_dynamo_compiling() and _tracing_query(torch)():
        raise RuntimeError(
            "torch.jit.trace cannot record backsweep's calls: use torch.export or torch.compile"
        )
    if tensor.is_complex() or (tensor.is_floating_point() and tensor.element_size() == 1):
        raise TypeError(f"{name} is {tensor.dtype}, expected {READABLE}")
    if tensor.device.type == "meta":
        raise ValueError(f"{name} is on the device meta, expected one that holds data")


def has_tangent(torch: Any, tensor: Any) -> bool:
    """A batch of vmap cannot be asked, and is never read directly."""
    if torch._C._functorch.is_batchedtensor(tensor):
        return False
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def kind_of_device(torch: Any, device: Any) -> str:
    """PyTorch calls AMD's cards "cuda" too."""
    return "rocm" if device.type == "cuda" and torch.version.hip else device.type


def _adapt_tensor(tensor: Any, name: str, writing: bool) -> object:
    torch = _pytorch()
    check_tensor(torch, tensor, name)
    is_recorded = (tensor.requires_grad and torch.is_grad_enabled()) or has_tangent(torch, tensor)
    is_subclass = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_reachable = kind_of_device(torch, tensor.device) in ("cpu", "cuda")
    functorch = torch._C._functorch
    if writing:
        if not is_reachable:
            raise apart_from_inputs(name, tensor.device)
        if is_recorded:
            raise ValueError(f"{name} requires a gradient, expected a tensor that needs none")
        if tensor.is_neg():
            raise ValueError(f"{name} is a lazily negated view, expected an ordinary tensor")
        # Inside torch.func.grad every new tensor is wrapped, our results too.
        while functorch.is_gradtrackingtensor(tensor):
            tensor = functorch.get_unwrapped(tensor)
    elif (
        is_recorded
        or not is_reachable
        or functorch.is_functorch_wrapped_tensor(tensor)
        or (is_subclass and torch._subclasses.fake_tensor.is_fake(tensor))
    ):
        return None
    if is_subclass:
        raise TypeError(f"{name} is a {type(tensor).__name__}, expected a tensor with its own data")
    try:
        return torch.utils.dlpack.to_dlpack(tensor.resolve_neg() if tensor.is_neg() else tensor)
    except (RuntimeError, BufferError, TypeError) as error:
        if functorch.is_legacy_batchedtensor(tensor):
            raise TypeError(
                "backsweep cannot read the batches of vectorize=True or is_grads_batched=True: "
                "use torch.func.jacrev or torch.func.vmap"
            ) from error
        raise TypeError(f"{name} is not a dense tensor with its own data: {error}") from error


def as_tensor(values: object, name: str, device: object) -> object:
    """Return a copy of a list, or of another library's array on the host."""
    return _pytorch().as_tensor(plain_numpy(values, name).copy(), device=device)


class TorchAdapter(NumPyAdapter):
    def owns(self, value: object) -> bool:
        return is_from("torch", "Tensor", value)

    def namespace(self) -> Any:
        return sys.modules["torch"]

    def expose(self, value: Any, name: str, writing: bool) -> tuple[object, bool]:
        return _adapt_tensor(value, name, writing), False

    def urgency(self, value: object) -> int:
        return 3

    def run(self, estimator: str, out: object, arguments: dict[str, Any]) -> object:
        from .torch import run  # it needs PyTorch

        return run(estimator, out, **arguments)

    def advice_to_stack(self, entry: object) -> str | None:
        # PyTorch's own advice is to detach the entries, which would lose their gradient.
        return "join its tensors with torch.stack"

    def to_host(self, value: Any) -> Any:
        return value.detach().cpu()

    def beside(self, owner: Array, value: Any, dtype: object = None) -> Array:
        if isinstance(value, np.ndarray):
            value = np.array(value)  # PyTorch takes no read-only or reversed array
        return self.namespace().as_tensor(value, dtype=dtype, device=owner.device)

    def stack_integers(self, arrays: list[Array]) -> Array:
        torch = self.namespace()
        return torch.stack([each.long() for each in torch.broadcast_tensors(*arrays)])

    def empty(self, owner: Array, shape: tuple[int, ...], dtype: str) -> Array:
        torch = _pytorch()
        return torch.empty(shape, dtype=getattr(torch, dtype), device=owner.device)

    def permute(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.permute(axes)

    def deliver(self, result: Array, owner: Array) -> Array:
        # Autograd must learn that a tensor which it may have saved has changed.
        _pytorch().autograd.graph.increment_version(result)
        return result

    def stream(self, owner: Array) -> int:
        return int(_pytorch().cuda.current_stream(owner.device).cuda_stream)

    def is_traced(self, value: object) -> bool:
        internals = self.namespace()._C
        if not internals._are_functorch_transforms_active():
            return False
        while internals._functorch.is_gradtrackingtensor(value):
            value = internals._functorch.get_unwrapped(value)
        return bool(internals._functorch.is_batchedtensor(value))

    def is_capturing(self, owner: Array) -> bool:
        return bool(owner.is_cuda and _pytorch().cuda.is_current_stream_capturing())
