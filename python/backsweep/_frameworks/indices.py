"""A tuple of index arrays, as the one array with an entry for each axis that the library takes."""

from typing import Any

from numpy import array, broadcast_shapes, dtype, int64, ndarray

from .._types import Array
from .arrays import adapter_of
from .numpy_adapter import plain_numpy

_USUAL = dtype(int64)


def stack_index(index: Any, rewards: Any) -> Array:
    if type(index) is tuple and len(index) == 2:  # the usual case, in a fraction of the time
        rows, columns = index
        are_numpy = type(rows) is type(columns) is ndarray
        if are_numpy and rows.dtype is columns.dtype is _USUAL and rows.shape == columns.shape:
            return array(index)
    _check_tuple(index)
    parts = [_as_integers(axis, part) for axis, part in enumerate(index)]
    shapes = [tuple(part.shape) for part in parts]
    try:
        broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"index has arrays of the shapes {', '.join(str(list(each)) for each in shapes)}, "
            "expected shapes that broadcast together"
        ) from None
    # Lists and numbers have no device, so they go where the other entries or the rewards are.
    placed = [part for part in index if getattr(part, "ndim", 0)] or [rewards]
    owner = max((*placed, *index), key=lambda part: adapter_of(part).urgency(part))
    adapter = adapter_of(owner)
    return adapter.stack_integers([adapter.beside(owner, part) for part in parts])


def _as_integers(axis: int, part: Any) -> Array:
    if not hasattr(part, "shape"):
        part = plain_numpy(part, f"index[{axis}]")
        part = part if part.size else part.astype(int)  # NumPy takes an empty list for floats
    _check_integers(axis, part)
    return part


def _check_tuple(index: object) -> None:
    if not isinstance(index, tuple) or not index:
        raise TypeError(
            f"index is {'empty' if isinstance(index, tuple) else 'not a tuple'}, expected a tuple "
            "with an array for each axis of rewards; pass flat indices as at"
        )


def _check_integers(axis: int, part: Any) -> None:
    """Stacking would turn booleans into integers."""
    if "int" not in str(part.dtype):
        raise TypeError(f"index[{axis}] is {part.dtype}, expected integers")


def _traceable_stack_index(index: Any, rewards: Any) -> Array:
    import torch

    _check_tuple(index)
    tensors = [each for each in (*index, rewards) if isinstance(each, torch.Tensor)]
    devices = [tensor.device for tensor in tensors if tensor.ndim]
    parts = [torch.as_tensor(part, device=devices[0] if devices else None) for part in index]
    for axis, part in enumerate(parts):
        _check_integers(axis, part)
    stacked = torch.stack([part.long() for part in torch.broadcast_tensors(*parts)])
    return stacked if tensors else stacked.numpy()


# As for `runner`, Dynamo reads one function in the other's place.
vars(stack_index)["_torchdynamo_inline"] = _traceable_stack_index
