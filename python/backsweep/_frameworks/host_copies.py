"""Arrays on a device that this build has no kernels for: they are copied to the host and back."""

import functools
import sys
import warnings
from typing import Any

from .. import _core
from .arrays import to_host


@functools.cache
def warn_once(device: str) -> None:
    advice = ". Build it with CUDA to spare the copies" if device == "cuda" else ""
    warnings.warn(
        f"this backsweep has no kernels for the device {device}, so each call copies its arrays to "
        f"the host and back{advice}",
        RuntimeWarning,
        stacklevel=1,  # the caller lies at any depth, or in a compiled program
    )


def run_cupy(estimator: str, out: Any, arguments: dict[str, Any]) -> Any:
    """Stand in for ``_core.run``, where some argument is a CuPy array."""
    cupy = sys.modules["cupy"]
    warn_once("rocm" if cupy.cuda.runtime.is_hip else "cuda")
    copies = {name: to_host(value) for name, value in arguments.items()}
    results = _core.run(estimator, to_host(out), **copies)
    if out is None:
        owner = next(value for value in arguments.values() if isinstance(value, cupy.ndarray))
        with owner.device:
            delivered = tuple(map(cupy.asarray, _as_tuple(results)))
    else:
        delivered = _as_tuple(out)
        for target, result in zip(delivered, _as_tuple(results), strict=True):
            if target is not result:
                with target.device:
                    target[...] = cupy.asarray(result)
    return delivered if isinstance(results, tuple) else delivered[0]


def _as_tuple(arrays: Any) -> tuple[Any, ...]:
    return tuple(arrays) if isinstance(arrays, (tuple, list)) else (arrays,)
