"""Exchanges a small array between processes, or along a mapped axis."""

import sys
from typing import Any

from .._messages import brief
from .._types import Array
from .numpy_adapter import is_from


def gather(part: Array, across: Any) -> Array:
    """Return every member's integers, stacked in the order of their ranks."""
    if is_from("torch.distributed", "ProcessGroup", across):
        return _gather_processes(sys.modules["torch"], part, across)
    if "jax" in sys.modules and isinstance(across, (str, tuple)):
        return _gather_axis(sys.modules["jax"], part, across)
    raise TypeError(
        f"across is {brief(across)}, expected a torch.distributed process group that this "
        "process is in, or the name of a mapped axis in JAX"
    )


def _gather_processes(torch: Any, part: Array, group: Any) -> Array:
    own = torch.as_tensor(part)
    parts = [torch.empty_like(own) for _ in range(group.size())]
    torch.distributed.all_gather(parts, own, group=group)
    return torch.stack(parts) if isinstance(part, torch.Tensor) else torch.stack(parts).numpy()


def _gather_axis(jax: Any, part: Array, name: Any) -> Array:
    try:
        size = jax.lax.axis_size(name)
    except NameError:
        raise ValueError(f"across is {brief(name)}, but JAX maps no such axis here") from None
    # A sum with zeros, since shard_map does not know that all_gather gives everyone the same.
    ranks = jax.numpy.arange(size).reshape(-1, *(1,) * part.ndim)
    return jax.lax.psum(jax.numpy.where(ranks == jax.lax.axis_index(name), part, 0), name)
