"""What PyTorch's and JAX's backward passes share: the call of ``bsw_gradient``."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .table import ESTIMATORS, one_per_sequence

NEED_RESULT = ("gamma", "decay", "lam")  # their gradients read the estimator's first output
NEVER_READ = ("rewards", "x")  # by any gradient


def pull_back(
    run: Callable[..., Any],
    namespace: Any,
    estimator: str,
    name: str,
    arguments: Mapping[str, Any],
    result: Any,
    upstreams: Sequence[Any],
) -> Any:
    """Return a loss's gradient in the argument `name`, given those in the estimator's outputs.

    `run` is ``_core.run`` or what stands in for it, and `namespace` the arrays' library. `result`,
    the first output, is needed only for the discounts.
    """
    keywords = dict(zip(("upstream", "upstream_returns"), upstreams, strict=False))
    keywords.update({key: value for key, value in arguments.items() if key not in NEVER_READ})
    if name in NEED_RESULT:
        keywords["result"] = result
    if name in ("bootstrap", "initial") and not arguments[name].ndim:
        shape = one_per_sequence(upstreams[0].shape, arguments)
        keywords[name] = namespace.broadcast_to(arguments[name], shape)
    gradient = run(
        f"{estimator}_gradient", None, **keywords, wrt=ESTIMATORS[estimator].inputs[name]
    )
    return gradient if name in ("rewards", "x") else _sum_to(gradient, arguments[name].shape)


def _sum_to(gradient: Any, shape: Sequence[int]) -> Any:
    if not shape:
        return gradient.sum()
    spread = tuple(axis for axis, size in enumerate(shape) if size != gradient.shape[axis])
    return gradient.sum(axis=spread, keepdims=True) if spread else gradient
