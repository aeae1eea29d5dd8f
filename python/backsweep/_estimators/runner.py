"""How an estimator reaches the extension: directly, unless ``torch.compile`` is reading it."""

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
