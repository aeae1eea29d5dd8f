"""Forward and reverse derivatives, for any framework.

An estimator without ratios is linear in its data, so its tangent is the estimator itself, and its
transpose is ``bsw_gradient``. Every rule here is made of calls that have these rules too, which
gives derivatives of any order.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from .table import ESTIMATORS, one_per_sequence
from .tangents import Framework, Rollout, slopes_in_discounts, window_tangent, window_upstream

DISCOUNTS = ("gamma", "decay", "lam")
_UPSTREAMS = ("upstream", "upstream_returns")


def has_derivative(estimator: str, name: str) -> bool:
    """A gradient's own data, other than the upstreams, only stands in for a shape."""
    row = ESTIMATORS[estimator]
    return name in (DISCOUNTS + _UPSTREAMS if row.gradient_of else row.inputs)


def is_data(estimator: str, name: str) -> bool:
    return name in ESTIMATORS[estimator].inputs and name not in DISCOUNTS


def push_forward(
    framework: Framework,
    estimator: str,
    arguments: Mapping[str, Any],
    result: Any,
    tangents: Mapping[str, Any],
) -> tuple[Any, ...]:
    """Return the outputs' tangents, given some arguments'. `result` is the first output."""
    row = ESTIMATORS[estimator]
    moved = {name: tangents[name] for name in tangents if name in DISCOUNTS}
    data = {name: tangents[name] for name in tangents if name not in DISCOUNTS}
    if row.gradient_of:
        return (_tangent_of_gradient(framework, estimator, arguments, result, data, moved),)
    rollout = Rollout(framework, arguments, result)
    if moved and "n" in arguments:
        in_gamma = window_tangent(rollout, moved["gamma"])
        if not data:
            return (in_gamma,)
        return (push_forward(framework, estimator, arguments, result, data)[0] + in_gamma,)
    # A change of a discount at one step travels back like a reward there.
    for name, slope in slopes_in_discounts(estimator, rollout, result, moved).items():
        change = slope * moved[name]
        data[row.lead] = data[row.lead] + change if row.lead in data else change
    return framework.call(estimator, _with_data(estimator, arguments, data, rollout.zeros))


def pull_back(
    framework: Framework,
    estimator: str,
    arguments: Mapping[str, Any],
    result: Any,
    upstreams: Sequence[Any],
    shapes: Mapping[str, Sequence[int]],
) -> dict[str, Any]:
    """Return a loss's gradients in the arguments that `shapes` lists, given those in the outputs.

    Only the discounts' gradients read `result`, the first output, and the data in `arguments`.
    """
    row = ESTIMATORS[estimator]
    if row.gradient_of:
        return _gradients_of_gradient(framework, estimator, arguments, upstreams[0], shapes)
    found = {
        name: _in_data(framework, estimator, arguments, upstreams, name)
        for name in shapes
        if name not in DISCOUNTS
    }
    moved = [name for name in shapes if name in DISCOUNTS]
    if moved and "n" in arguments:
        rollout = Rollout(framework, arguments, result)
        found["gamma"] = framework.transpose(
            lambda tangent: (window_tangent(rollout, tangent),), rollout.zeros, upstreams
        )
    elif moved:
        if row.lead not in found:
            found[row.lead] = _in_data(framework, estimator, arguments, upstreams, row.lead)
        slopes = slopes_in_discounts(
            estimator, Rollout(framework, arguments, result), result, moved
        )
        found.update({name: slope * found[row.lead] for name, slope in slopes.items()})
    return {name: _sum_to(found[name], shape, row.forms[name]) for name, shape in shapes.items()}


def _with_data(
    estimator: str, arguments: Mapping[str, Any], data: Mapping[str, Any], filler: Any
) -> dict[str, Any]:
    """Replace all the data: by `data`, else by 0, or by `filler` where that must be an array."""
    forms = ESTIMATORS[estimator].forms
    others = {
        name: filler if forms[name] == "DATA" else 0.0
        for name in arguments
        if is_data(estimator, name)
    }
    return {**arguments, **others, **data}


def _in_data(
    framework: Framework,
    estimator: str,
    arguments: Mapping[str, Any],
    upstreams: Sequence[Any],
    name: str,
) -> Any:
    row = ESTIMATORS[estimator]
    if "n" in arguments:
        rollout = Rollout(framework, arguments, upstreams[0])
        upstream = window_upstream(rollout, upstreams[0], of_rewards=name == row.lead)
        if name == row.lead:
            return upstream
        one_step = {key: value for key, value in arguments.items() if key != "n"}
        return _in_data(framework, "td_targets", one_step, [upstream], name)
    # No data is read, so an array that exists anyway stands in for it.
    keywords = _with_data(estimator, arguments, {}, upstreams[0])
    del keywords[row.lead]
    if row.forms[name] == "PER_SEQUENCE":
        shape = one_per_sequence(upstreams[0].shape, arguments)
        keywords[name] = framework.zeros(upstreams[0], shape)
    keywords.update(zip(_UPSTREAMS, upstreams, strict=False), wrt=row.inputs[name])
    return framework.call(f"{estimator}_gradient", keywords)[0]


def _sum_to(gradient: Any, shape: Sequence[int], form: str) -> Any:
    if not shape:
        return gradient.sum()
    if form == "PER_SEQUENCE":
        return gradient.reshape(shape)
    spread = tuple(axis for axis, size in enumerate(shape) if size != gradient.shape[axis])
    return gradient.sum(axis=spread, keepdims=True) if spread else gradient


class _Transposed:
    """The estimator that a call of ``bsw_gradient`` transposes, as a function of that one input."""

    def __init__(self, framework: Framework, gradient: str, arguments: Mapping[str, Any]) -> None:
        self.estimator = str(ESTIMATORS[gradient].gradient_of)
        row = ESTIMATORS[self.estimator]
        self.name = next(name for name, wrt in row.inputs.items() if wrt == arguments["wrt"])
        self.upstreams = [arguments[name] for name in _UPSTREAMS if name in arguments]
        self.zeros = framework.namespace.zeros_like(self.upstreams[0])
        self._others = {name: arguments[name] for name in arguments if name in row.forms}
        self._others[row.lead] = self.zeros

    def arguments(self, data: Any) -> dict[str, Any]:
        return _with_data(self.estimator, self._others, {self.name: data}, self.zeros)


def _tangent_of_gradient(
    framework: Framework,
    gradient: str,
    arguments: Mapping[str, Any],
    result: Any,
    data: Mapping[str, Any],
    moved: Mapping[str, Any],
) -> Any:
    forward = _Transposed(framework, gradient, arguments)
    estimator, parts = forward.estimator, []

    def in_discounts(data: Any) -> tuple[Any, ...]:
        given = forward.arguments(data)
        outputs = framework.call(estimator, given)
        return push_forward(framework, estimator, given, outputs[0], moved)[
            : len(forward.upstreams)
        ]

    if data:
        upstreams = [data.get(name, forward.zeros) for name in _UPSTREAMS if name in arguments]
        parts.append(_in_data(framework, estimator, forward.arguments(0), upstreams, forward.name))
    if moved:
        zeros = framework.namespace.zeros_like(result)
        parts.append(framework.transpose(in_discounts, zeros, forward.upstreams))
    return sum(parts[1:], parts[0])


def _gradients_of_gradient(
    framework: Framework,
    gradient: str,
    arguments: Mapping[str, Any],
    upstream: Any,
    shapes: Mapping[str, Sequence[int]],
) -> dict[str, Any]:
    forward = _Transposed(framework, gradient, arguments)
    given = forward.arguments(upstream)
    outputs = framework.call(forward.estimator, given)
    moved = {name: shape for name, shape in shapes.items() if name in DISCOUNTS}
    found = pull_back(framework, forward.estimator, given, outputs[0], forward.upstreams, moved)
    found.update(zip(_UPSTREAMS, outputs, strict=False))
    return {name: found[name] for name in shapes}
