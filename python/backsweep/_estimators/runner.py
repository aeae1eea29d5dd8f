"""How an estimator reaches the extension: directly, unless ``torch.compile`` is reading it."""

import warnings
from collections.abc import Callable
from typing import Any

from .._core import run


def runner() -> Callable[..., Any]:
    return run


def _traceable_runner() -> Callable[..., Any]:
    # Dynamo really imports, so the operator exists even if this is the process's first call.
    from .._frameworks import torch as _torch

    return _torch.run


# Dynamo cannot enter C, and reads this function in the other's place. Asking PyTorch whether it is
# compiling would cost every plain call, and registering with it would mean importing it.
vars(runner)["_torchdynamo_inline"] = _traceable_runner


def warn(message: str) -> None:
    """Warn the caller of the estimator that calls this. The message must not depend on sizes."""
    warnings.warn(message, stacklevel=3)


def _traceable_warn(message: str) -> None:
    from .._frameworks import torch as _torch

    _torch.warn(message)


vars(warn)["_torchdynamo_inline"] = _traceable_warn
