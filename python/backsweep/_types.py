"""The types of arguments and results."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


# Results come in the caller's array library, which no static type can name without importing it.
Array: TypeAlias = Any
ArrayLike: TypeAlias = _Shaped | Sequence[Any]
NumberOrArray: TypeAlias = float | ArrayLike


class Advantages(NamedTuple):
    """Advantages, and the targets for the value function."""

    advantages: Array
    returns: Array


class Moments(NamedTuple):
    """What a mean and a variance need. The variance is ``m2 / count``, or ``m2 / (count - 1)``.

    Attributes:
        count: The number of entries, as a float.
        mean: Their mean.
        m2: The sum of their squared deviations from it.
    """

    count: Array
    mean: Array
    m2: Array


class Transitions(NamedTuple):
    """What a replay buffer needs for the target ``rewards + discounts * V(state after last)``.

    Attributes:
        rewards: The discounted sum of up to ``n`` rewards.
        discounts: The weight of the value after them: 0 if the last step was terminated.
        last: The time index of the last step used, or -1 where there is no step.
    """

    rewards: Array
    discounts: Array
    last: Array


class Episodes(NamedTuple):
    """Columns with a row for each episode, by sequence and then by start.

    Attributes:
        sequence: Its sequence, counted over the axes other than time in C order.
        start: The time index of its first step.
        length: Its number of unmasked steps.
        returns: Its discounted rewards.
        ending: 0 unfinished, 1 terminated, 2 truncated.
    """

    sequence: Array
    start: Array
    length: Array
    returns: Array
    ending: Array
