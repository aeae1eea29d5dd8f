"""How results move with the discounts, and the transpose of an n-step window.

The library decides what follows a step: every shift here is one of its calls, at a discount of 1.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias


class Framework(NamedTuple):
    namespace: Any  # with flip, ones_like, where and zeros_like
    call: Callable[[str, dict[str, Any]], tuple[Any, ...]]  # an estimator, with its derivatives
    zeros: Callable[[Any, tuple[int, ...]], Any]  # like an array, in another shape
    # (a linear function with a tuple of outputs, an argument for it, the outputs' upstreams)
    transpose: Callable[[Callable[[Any], tuple[Any, ...]], Any, Sequence[Any]], Any]


_Dual: TypeAlias = tuple[Any, Any]  # an array and its tangent


def _is_array(value: Any) -> bool:
    return bool(getattr(value, "ndim", 0))


class Rollout:
    """The steps of one call. `like` has the shape and type of its results."""

    def __init__(self, framework: Framework, arguments: Mapping[str, Any], like: Any) -> None:
        self.framework, self.arguments = framework, arguments
        self.zeros = framework.namespace.zeros_like(like)
        self.where = framework.namespace.where

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.arguments[name] for name in names if name in self.arguments}

    def targets(self, n: int, **keywords: Any) -> Any:
        """Return n-step returns over these steps: by default, of no rewards and undiscounted."""
        steps = self.given("axis", "offsets", "mask", "terminated", "truncated")
        keywords = {"rewards": self.zeros, "gamma": 1.0, **steps, **keywords}
        if n == 1:
            return self.framework.call("td_targets", keywords)[0]
        return self.framework.call("nstep_returns", {**keywords, "n": n})[0]

    def ahead(self, array: Any, steps: int = 1, bootstrap: Any = 0.0) -> Any:
        """Return `array` that many steps later, or 0 if the episode ends first."""
        cut = {"truncated_values": 0.0} if "truncated" in self.arguments else {}
        return self.targets(steps, values=array, bootstrap=bootstrap, **cut)

    def goes_on(self) -> Any:
        return self.ahead(self.framework.namespace.ones_like(self.zeros)) != 0

    def value_after(self) -> Any:
        values = self.given("values", "next_values", "bootstrap", "truncated_values")
        if "next_values" not in values:
            values = {"values": self.zeros, "bootstrap": 0.0, **values}
        return self.targets(1, **values)

    def unmasked(self, value: Any) -> Any:
        """Return a number or array at every step, and 0 where masked: it may be NaN there."""
        value = self.framework.namespace.ones_like(self.zeros) * value
        mask = self.arguments.get("mask")
        return value if mask is None else self.where(mask != 0, value, 0)

    def flip(self, array: Any) -> Any:
        return self.framework.namespace.flip(array, (int(self.arguments.get("axis", 0)),))

    def flipped(self) -> "Rollout":
        """Return the same sequences backwards in time, without their flags."""
        steps = self.given("axis")
        if "mask" in self.arguments:
            steps["mask"] = self.flip(self.arguments["mask"])
        if "offsets" in self.arguments:
            steps["offsets"] = self.zeros.shape[0] - self.flip(self.arguments["offsets"])
        return Rollout(self.framework, steps, self.zeros)


def slopes_in_discounts(
    estimator: str, rollout: Rollout, result: Any, names: Collection[str]
) -> dict[str, Any]:
    """Return the slope of each step's result in its own discounts, with the next result fixed."""
    arguments = rollout.arguments
    if not names:
        return {}
    if estimator == "scan":
        return {"decay": _carried(rollout, result)}
    after = rollout.value_after()
    if estimator == "td_targets":
        return {"gamma": after}
    surplus = rollout.ahead(result)  # over `after`, which is what an advantage measures
    if estimator != "gae":
        onward = rollout.where(rollout.goes_on(), surplus, after)
        if estimator == "returns":
            return {"gamma": onward}
        surplus = onward - after
    return {
        name: after + rollout.unmasked(arguments["lam"]) * surplus
        if name == "gamma"
        else rollout.unmasked(arguments["gamma"]) * surplus
        for name in names
    }


def _carried(rollout: Rollout, result: Any) -> Any:
    """Return what each step of a scan multiplies by its decay."""
    initial = rollout.arguments.get("initial", 0.0)
    if rollout.arguments.get("reverse", True):
        return rollout.ahead(result, bootstrap=initial)
    if "offsets" in rollout.arguments and _is_array(initial):
        initial = rollout.flip(initial)
    return rollout.flip(rollout.flipped().ahead(rollout.flip(result), bootstrap=initial))


def _window_length(rollout: Rollout) -> int:
    steps = rollout.zeros.shape[int(rollout.arguments.get("axis", 0))]
    return int(max(min(int(rollout.arguments["n"]), steps), 1))


def window_tangent(rollout: Rollout, tangent: Any) -> Any:
    """Return the n-step returns' tangent, given gamma's.

    A window is n - 1 steps in front of a TD target. Spans of 1, 2, 4... steps make those up.
    """
    rewards = rollout.unmasked(rollout.arguments["rewards"])
    weight = rollout.unmasked(rollout.arguments["gamma"]), rollout.unmasked(tangent)

    def target(value: Any) -> _Dual:
        return rewards + weight[0] * value, weight[1] * value

    def discounted(later: _Dual, length: int) -> _Dual:
        value, change = (rollout.ahead(each, length) for each in later)
        return weight[0] * value, weight[1] * value + weight[0] * change

    def joined(later: _Dual, length: int) -> _Dual:
        value, change = discounted(later, length)
        return span[0] + value, span[1] + change

    after = rollout.value_after()
    window, span = target(after), target(rollout.where(rollout.goes_on(), 0, after))
    length, left = 1, _window_length(rollout) - 1
    while left:
        if left & length:
            window, left = joined(window, length), left - length
        if left:
            span, weight = joined(span, length), discounted(weight, length)
        length *= 2
    return window[1]


def window_upstream(rollout: Rollout, upstream: Any, of_rewards: bool) -> Any:
    """Return the loss's slope in each reward, or else in each TD target's discounted value.

    The windows that hold a step start up to n - 1 steps before it: a window, backwards in time.
    """
    back, n, gamma = rollout.flipped(), _window_length(rollout), rollout.arguments["gamma"]
    goes_on, upstream = rollout.goes_on(), rollout.flip(upstream)
    window = {
        "gamma": back.ahead(rollout.flip(rollout.unmasked(gamma))) if _is_array(gamma) else gamma,
        "terminated": back.ahead(rollout.flip(goes_on)) == 0,
        "bootstrap": 0.0,
    }
    from_all = rollout.flip(back.targets(n, rewards=upstream, values=back.zeros, **window))
    if of_rewards:
        return from_all
    # Where the episode goes on, only the oldest of those windows ends at the step.
    from_oldest = back.targets(n - 1, values=upstream, **window) if n > 1 else upstream
    return rollout.where(goes_on, rollout.flip(from_oldest), from_all)
