"""What the extension needs to know about array libraries, off its fast paths.

No framework is imported here: one whose array has arrived is already in ``sys.modules``.
"""

import functools
import math
import sys
from typing import Any

import numpy as np

# XLA takes over memory with this alignment instead of copying it.
_XLA_ALIGNMENT = 64

_READABLE = "float64, float32, float16, bfloat16, integers or booleans"

_INDICES = ("at", "groups")

# These have no library and no device of their own.
LISTS = (list, tuple, range)

# CuPy's graphs own no memory, so its pool would lend out scratch that a replay still writes.
_scratch_of_cupy_graphs: list[object] = []


def _is_from(module: str, class_name: str, value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def adapt(value: Any, name: str, writing: bool) -> tuple[object, bool]:
    """Return the memory of `value`, and whether its uint16 is bfloat16.

    That is a NumPy array, a DLPack capsule, a description of a CuPy array, or None where its
    framework must make the call.
    """
    if _is_from("cupy", "ndarray", value):
        return _describe_cupy(value, name, writing), False
    if _is_from("torch", "Tensor", value):
        return _adapt_tensor(value, name, writing), False
    _refuse_masked(value, name)
    if writing:
        return _check_writable(value, name), False
    if _is_from("jax.core", "Tracer", value):
        return None, False
    if _is_from("jax", "Array", value) and next(iter(value.devices())).platform != "cpu":
        return None, False
    return _as_numpy(value, name)


def _refuse_masked(value: object, name: str) -> None:
    if _is_from("numpy.ma", "MaskedArray", value):
        raise TypeError(f"{name} is a masked array, expected a plain one: pass its mask as mask=")


def to_host(value: Any) -> Any:
    """Return the same numbers and type on the CPU and without a gradient, for reading alone."""
    if _is_from("torch", "Tensor", value):
        return value.detach().cpu()
    if _is_from("cupy", "ndarray", value):
        return value.get()
    if _is_from("jax", "Array", value) and not _is_from("jax.core", "Tracer", value):
        return np.asarray(value)
    if isinstance(value, (list, tuple)) and value and not isinstance(value[-1], (int, float)):
        return (tuple if isinstance(value, tuple) else list)(map(to_host, value))
    return value


def _apart_from_inputs(name: str, device: object) -> ValueError:
    return ValueError(f"{name} is on {device}, but the inputs are not: expected all on one device")


def _advice_to_stack(value: Any) -> str | None:
    """PyTorch's own advice is to detach the entries, which would lose their gradient."""
    for entry in value if isinstance(value, LISTS) else ():
        if _is_from("torch", "Tensor", entry):
            return "join its tensors with torch.stack"
        if _is_from("jax.core", "Tracer", entry):
            return "join its arrays with jax.numpy.stack"
    return None


def _as_numpy(value: Any, name: str) -> tuple[object, bool]:
    try:
        array = np.asarray(value)
        if array.dtype == object:  # as pandas leaves plain numbers and booleans
            array = np.array(array.tolist())
    except (ValueError, TypeError, RuntimeError) as error:
        cause = _advice_to_stack(value) or error
        raise ValueError(f"{name} cannot be read as an array of numbers: {cause}") from error
    if not array.size and name in _INDICES and isinstance(value, LISTS):
        array = array.astype(np.int64)  # NumPy takes an empty list for floats
    is_bfloat16 = array.dtype.name == "bfloat16"
    if is_bfloat16:
        array = array.view(np.uint16)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        came = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise TypeError(f"{name} is {came}, expected {_READABLE}")
    if not (array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="))
    return array, is_bfloat16


def _check_writable(value: Any, name: str) -> object:
    if not isinstance(value, np.ndarray):
        kind = "JAX array, which cannot change" if _is_from("jax", "Array", value) else None
        raise TypeError(
            f"{name} is a {kind or type(value).__name__}, expected a NumPy array or a tensor"
        )
    if not value.flags.writeable:
        raise ValueError(f"{name} is read-only, expected a writable array")
    if not (value.flags.aligned and value.dtype.isnative):
        raise ValueError(f"{name} is unaligned or byte-swapped, expected an ordinary array")
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} is {value.dtype}, expected the type of the result")
    return value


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
        raise TypeError(f"{name} is {tensor.dtype}, expected {_READABLE}")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(
            f"{name} carries a forward-mode gradient, which backsweep does not compute: "
            f"pass {name}.detach()"
        )
    if tensor.device.type == "meta":
        raise ValueError(f"{name} is on the device meta, expected one that holds data")


def kind_of_device(torch: Any, device: Any) -> str:
    """PyTorch calls AMD's cards "cuda" too."""
    return "rocm" if device.type == "cuda" and torch.version.hip else device.type


def _adapt_tensor(tensor: Any, name: str, writing: bool) -> object:
    torch = _pytorch()
    check_tensor(torch, tensor, name)
    is_recorded = tensor.requires_grad and torch.is_grad_enabled()
    is_subclass = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_reachable = kind_of_device(torch, tensor.device) in ("cpu", "cuda")
    functorch = torch._C._functorch
    if writing:
        if not is_reachable:
            raise _apart_from_inputs(name, tensor.device)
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


@functools.cache
def _cupy_type_name(dtype: Any) -> str | None:
    is_real = dtype.kind in "biuf" or dtype.name == "bfloat16"
    return dtype.name if is_real and dtype.isnative else None


def _describe_cupy(array: Any, name: str, writing: bool) -> object:
    # CuPy's DLPack export asks the driver about each pointer, and divides negative strides as
    # unsigned numbers. Its CUDA array interface names neither the device nor bfloat16.
    memory, type_name = array.data, _cupy_type_name(array.dtype)
    if sys.modules["cupy"].cuda.runtime.is_hip:
        if writing:
            raise _apart_from_inputs(name, f"rocm:{memory.device_id}")
        return None
    if type_name is None:
        raise TypeError(f"{name} is {array.dtype}, expected {_READABLE}")
    return memory.ptr, memory.device_id, type_name, array.shape, array.strides


def _as_plain_numpy(values: object, name: str) -> Any:
    array, is_bfloat16 = _as_numpy(values, name)
    return np.asarray(values, np.float32) if is_bfloat16 else array


def as_tensor(values: object, name: str, device: object) -> object:
    """Return a copy of a list, or of another library's array on the host."""
    _refuse_masked(values, name)
    return _pytorch().as_tensor(_as_plain_numpy(values, name).copy(), device=device)


def copy_to_gpu(owner: Any, values: object, name: str) -> object:
    """Return a list as an array of `owner`'s library, on its GPU."""
    if _is_from("cupy", "ndarray", owner):
        with owner.device:
            return sys.modules["cupy"].asarray(_as_plain_numpy(values, name))
    return as_tensor(values, name, owner.device)


def current_stream(owner: Any) -> object:
    """Return the address of the stream on which `owner`'s library is working on its GPU."""
    if _is_from("cupy", "ndarray", owner):
        return sys.modules["cupy"].cuda.get_current_stream(owner.data.device_id).ptr
    return _pytorch().cuda.current_stream(owner.device).cuda_stream


def allocate(
    owner: Any, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: str
) -> object:
    """Return room for a result in `owner`'s library, with its axes in the order of `strides`."""
    if strides is not None:
        order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
        dense: Any = allocate(owner, tuple(shape[axis] for axis in order), None, dtype)
        back = tuple(order.index(axis) for axis in range(len(shape)))
        return dense.permute(back) if _is_from("torch", "Tensor", dense) else dense.transpose(back)
    if _is_from("cupy", "ndarray", owner):
        cupy = sys.modules["cupy"]
        if cupy.cuda.runtime.getDevice() == owner.data.device_id:
            return cupy.ndarray(shape, dtype)
        with owner.device:
            return cupy.ndarray(shape, dtype)
    if _is_from("torch", "Tensor", owner):
        torch = _pytorch()
        return torch.empty(shape, dtype=getattr(torch, dtype), device=owner.device)
    if _is_from("jax", "Array", owner):
        size = math.prod(shape) * np.dtype(dtype).itemsize
        room = np.empty(size + _XLA_ALIGNMENT, np.uint8)
        start = -room.ctypes.data % _XLA_ALIGNMENT
        return room[start : start + size].view(dtype).reshape(shape)
    return np.empty(shape, dtype)


def allocate_scratch(owner: Any, size: int) -> object:
    """Return `size` bytes on `owner`'s GPU."""
    scratch = allocate(owner, (size,), None, "uint8")
    if _is_from("cupy", "ndarray", owner):
        stream = sys.modules["cupy"].cuda.get_current_stream(owner.data.device_id)
        if stream.is_capturing():
            _scratch_of_cupy_graphs.append(scratch)
    return scratch


def deliver(result: Any, owner: Any) -> object:
    """Return a written result as an array of `owner`'s library."""
    if _is_from("torch", "Tensor", result):
        # Autograd must learn that a tensor which it may have saved has changed.
        _pytorch().autograd.graph.increment_version(result)
    elif _is_from("jax", "Array", owner):
        devices = owner.devices()
        place = next(iter(devices)) if owner.committed and len(devices) == 1 else None
        if len(devices) > 1 and result.shape == owner.shape:
            place = owner.sharding
        return sys.modules["jax"].device_put(result, place, may_alias=True)
    return result


@functools.cache
def _jax() -> Any:
    from . import jax as _jax  # it needs JAX

    return _jax


def run_in_framework(estimator: str, out: object, arguments: dict[str, Any]) -> object:
    def has(module: str, class_name: str) -> bool:
        return any(_is_from(module, class_name, value) for value in arguments.values())

    if has("torch", "Tensor") and not has("jax.core", "Tracer"):
        from .torch import run  # it needs PyTorch

        return run(estimator, out, **arguments)
    if has("cupy", "ndarray") and not has("jax", "Array"):
        from .host_copies import run_cupy  # it imports this module

        return run_cupy(estimator, out, arguments)
    return _jax().run(estimator, out, arguments)
