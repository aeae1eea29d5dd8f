"""The role of each of a function's parameters. Roles come from names, never from what passes."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Any

from .._messages import brief
from .constants import numbers_read_by
from .names import ANY_SEQUENCE, DONE, END, NEXT_Q, has_other_meanings, usual_role
from .results import AUDITED

ENDINGS = ("terminated", "not_done", "discounts", "starts")
RATIOS = ("log_ratios", "ratios", "target_log_probs", "behaviour_log_probs")
NUMBERS = ("gamma", "lam", "n", "rho_max", "c_max", "pg_rho_max", "eps")
_VALUES = ("values", "next_values", "truncated_values", "bootstrap")
_NOT_MADE_UP = ("offsets", "out", "baseline", "scale")
_NOT_MADE_UP_FOR_GROUPS = (*_NOT_MADE_UP, "axis", "weights", "ddof")
# The roles that can stand in for an argument.
_STAND_INS = {"gamma": ("discounts",), "log_ratios": RATIOS}
# One name serves for a number in some code and for an array in other code.
_OTHER_RANK = {
    "next_values": "bootstrap",
    "bootstrap": "next_values",
    "truncated_values": "bootstrap",
    "gamma": "discounts",
    "terminated": "next_start",
    "next_start": "terminated",
}
_CONFUSED_WITH = {
    "terminated": ("starts", "not_done"),
    "starts": ("terminated",),
    "not_done": ("terminated", "mask", "discounts"),
    "discounts": ("not_done",),
    "bootstrap": ("next_values",),
    "next_start": ("terminated",),
    "mask": ("not_done", "terminated"),
}


@dataclass(frozen=True)
class Reading:
    """How to call a function.

    Attributes:
        roles: Of the parameters that a probe passes.
        settled: The parameters whose role was given, or whose name is that of the role.
        any_end: The parameters that flag a termination as well as a truncation.
        constants: Each number that the function reads from elsewhere, and its name there.
        by_position: Whether arguments go without their names where they can.
    """

    function: Callable[..., Any]
    parameters: Mapping[str, Parameter]
    roles: dict[str, str]
    settled: frozenset[str]
    any_end: frozenset[str]
    constants: dict[str, tuple[float, str]]
    by_position: bool = False

    @property
    def unused(self) -> list[str]:
        return [name for name in self.parameters if name not in self.roles]

    def takes(self, *roles: str) -> bool:
        return any(role in roles for role in self.roles.values())

    @property
    def tells_ends_apart(self) -> bool:
        """Whether it can tell a termination by a flag for any end, and one for truncations."""
        cuts = {name for name, role in self.roles.items() if role == "truncated"}
        return bool(cuts & self.any_end and cuts - self.any_end)

    def call(self, arguments: dict[str, Any]) -> Any:
        keywords = dict(arguments)
        positional = []
        for name, each in self.parameters.items():
            may = self.by_position and name in keywords and each.kind != Parameter.KEYWORD_ONLY
            if not may and each.kind != Parameter.POSITIONAL_ONLY:
                break
            positional.append(keywords.pop(name, each.default))
        return self.function(*positional, **keywords)

    def _with(self, name: str, role: str) -> "Reading":
        return replace(self, roles=self.roles | {name: role})

    def in_other_ranks(self) -> Iterator["Reading"]:
        """Yield what is left to try if the function cannot even run on this reading."""
        for name, role in self.roles.items():
            other = _OTHER_RANK.get(role)
            if other and name not in self.settled and not self.takes(other):
                yield self._with(name, other)
            elif role == "next_start" and name not in self.settled:
                ends = {
                    key: "terminated" for key, own in self.roles.items() if own in (role, "starts")
                }
                yield replace(self, roles=self.roles | ends)

    def with_other_roles(self) -> Iterator[tuple[str, "Reading"]]:
        """Yield the readings to mention if they pass, each after the parameter that differs."""
        for name, role in self.roles.items():
            for other in _CONFUSED_WITH.get(role, ()):
                if other != "next_values" or not self.takes(other):
                    yield name, self._with(name, other)
            if name in self.any_end and role == "terminated" and self.takes("truncated"):
                yield name, self._with(name, "truncated")
            if name in self.any_end and self.tells_ends_apart and not self.takes("terminated"):
                yield name, self._with(name, "terminated")


def read(
    estimator: str, function: Callable[..., Any], names: Mapping[str, str | None] | None
) -> Reading:
    if not callable(function):
        raise TypeError(f"function is a {type(function).__name__}, expected something to call")
    if not inspect.isroutine(function):
        function = getattr(function, "forward", function)  # a PyTorch module hides its signature
    declared = inspect.signature(function).parameters
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    parameters = {name: each for name, each in declared.items() if each.kind not in variadic}
    takes_any = any(each.kind == Parameter.VAR_KEYWORD for each in declared.values())
    right = inspect.signature(AUDITED[estimator]).parameters
    of_groups = estimator == "group_advantages"
    not_made_up = _NOT_MADE_UP_FOR_GROUPS if of_groups else _NOT_MADE_UP
    own = [name for name in right if name not in not_made_up]
    offered = _offered(own)
    given = _checked(names, offered, None if takes_any else parameters)

    usual = {name: usual_role(name, of_groups=of_groups) for name in parameters}
    roles = _roles_in_context(usual, given, offered)
    options = {
        name for name in roles if name not in given and _is_an_option(name, roles, parameters, own)
    }
    # An option is no context for the others.
    roles = _roles_in_context(usual, given | dict.fromkeys(options), offered)
    _drop_second_names(roles, parameters, given)
    # With names of its own, a function is unlikely to look for ours among its other keywords.
    if takes_any and all(name == role for name, role in roles.items()):
        left_out = {"next_values", *options, *given}
        roles |= {name: name for name in own if name not in left_out}
    # Without values, as in `reward + gamma * next_value`, there is a next value for each step.
    if "values" in own and not {"values", "next_values"} & set(roles.values()):
        roles |= {
            name: "next_values"
            for name in roles
            if usual.get(name) == "bootstrap" and "next" in name and name not in given
        }
    _drop_one_way_to_bootstrap(roles, parameters)

    wanted = [name for name in NUMBERS if name in own and name not in roles.values()]
    if "discounts" in roles.values() and "gamma" in wanted:
        wanted.remove("gamma")
    reading = Reading(
        function,
        parameters,
        roles,
        settled=frozenset(given)
        | {name for name in ("gamma", "bootstrap", "terminated") if name in roles},
        any_end=frozenset(name for name in roles if usual.get(name) == DONE),
        constants=numbers_read_by(function, wanted),
    )
    _check_complete(estimator, reading, right, offered)
    return reading


def _offered(own: list[str]) -> list[str]:
    if "scores" in own:
        return own
    more = ["values", *ENDINGS, "next_start", *(RATIOS if "log_ratios" in own else ())]
    return list(dict.fromkeys([*own, *more]))


def _checked(
    names: Mapping[str, str | None] | None,
    offered: list[str],
    parameters: Mapping[str, Parameter] | None,
) -> dict[str, str | None]:
    if names is not None and not isinstance(names, Mapping):
        raise TypeError(
            f"names is a {type(names).__name__}, expected a dict of parameters and roles"
        )
    for name, role in (names or {}).items():
        if parameters is not None and name not in parameters:
            raise ValueError(
                f"names has {brief(name)}, expected some of the parameters {', '.join(parameters)}"
            )
        if role is not None and role not in offered:
            raise ValueError(
                f"names gives {name} the role {brief(role)}, expected one of {', '.join(offered)}"
            )
    return dict(names or {})


def _roles_in_context(
    usual: dict[str, str | None], given: dict[str, str | None], offered: list[str]
) -> dict[str, str]:
    guesses = {name: role for name, role in (usual | given).items() if role}
    roles = {name: given.get(name) or _in_context(name, guesses) for name in guesses}
    return {name: role for name, role in roles.items() if role in offered}


def _in_context(name: str, guesses: Mapping[str, str]) -> str:
    role = guesses[name]
    others = {other for key, other in guesses.items() if key != name}
    if role == DONE and "terminated" in others:  # TorchRL's
        return "truncated"
    if role == DONE and "starts" in others:  # Stable-Baselines3's
        return "next_start"
    # Gym's old flags, from before terminations had one of their own.
    if role == DONE and any(own == "truncated" and "time" in key for key, own in guesses.items()):
        return "truncated"
    if role == "next_start" and "next" in name and not others & {DONE, END, *ENDINGS}:
        return "terminated"  # with no flags to come after, there is one for each step
    if role == NEXT_Q and not others & {"next_values", "bootstrap", *RATIOS}:  # DQN's
        return "next_values"
    if role in (DONE, "terminated"):  # CleanRL's, if the flag after the rollout comes too
        return "starts" if "next_start" in others and "starts" not in others else "terminated"
    if role == END:  # Tianshou's, whose caller has cleared the next value after a termination
        return "truncated" if "next_values" in others else "terminated"
    if "gamma" in others and (role == "discounts" or name == "discount"):  # dm_env's
        return "not_done"
    if name == "R" and "rewards" in others:  # the running return, as A3C's paper calls it
        return "bootstrap"
    return "rewards" if role == ANY_SEQUENCE and "rewards" not in others else role


def _is_an_option(
    name: str, roles: Mapping[str, str], parameters: Mapping[str, Parameter], own: list[str]
) -> bool:
    """Whether its default shows that it only shares a role's name, as in ``bootstrap=True``."""
    role, default = roles[name], getattr(parameters.get(name), "default", None)
    if role == "values" and role not in own:
        return not _is_required(parameters.get(name))
    if not isinstance(default, int | float):
        return isinstance(default, str)
    names_an_array = name == role or name.endswith("s")
    if role == "truncated":
        return not names_an_array
    if role in ("terminated", "next_start"):
        # A lone `done` says whether a value follows, so it matters only if there is one.
        values = [key for key in roles if roles[key] in _VALUES]
        return not names_an_array and all(
            _is_an_option(key, roles, parameters, own) for key in values
        )
    may_be_a_number = role in (*NUMBERS, "axis", "groups", *_VALUES) and role != "values"
    return isinstance(default, bool) or not (names_an_array or may_be_a_number)


def _drop_second_names(
    roles: dict[str, str], parameters: Mapping[str, Parameter], given: Mapping[str, str | None]
) -> None:
    """A parameter keeps its default if another has a better claim to its role."""

    def claim(name: str) -> tuple[bool, ...]:
        is_sure = not has_other_meanings(name)
        return name in given, is_sure, _is_required(parameters.get(name)), name == roles[name]

    weaker = [
        name
        for name, role in roles.items()
        # `done` and `truncated` share a role, but get different flags.
        if role != "truncated" and name not in given and not _is_required(parameters[name])
        if any(roles[other] == role and claim(other) > claim(name) for other in roles)
    ]
    for name in weaker:
        del roles[name]


def _is_required(parameter: Parameter | None) -> bool:
    return parameter is not None and parameter.default is Parameter.empty


def _drop_one_way_to_bootstrap(roles: dict[str, str], parameters: Mapping[str, Parameter]) -> None:
    """A function that offers both ways to give the values after the steps may allow only one."""
    ways = [name for way in ("next_values", "bootstrap") for name in roles if roles[name] == way]
    optional = [name for name in ways if not _is_required(parameters.get(name))]
    if len({roles[name] for name in ways}) == 2 and optional:
        del roles[optional[0]]


def sums_rewards_alone(estimator: str, reading: Reading) -> bool:
    """Whether it gives n-step returns to which its caller adds the values."""
    return estimator == "nstep_returns" and not reading.takes(*_VALUES)


def _check_complete(
    estimator: str, reading: Reading, right: Mapping[str, Parameter], offered: list[str]
) -> None:
    needed = [
        name for name in right if _is_required(right[name]) and name not in ("values", "groups")
    ]
    if "values" in right and (estimator in ("gae", "vtrace") or not reading.takes("next_values")):
        needed += [] if sums_rewards_alone(estimator, reading) else ["values"]
    missing = [
        name
        for name in needed
        if not reading.takes(name, *_STAND_INS.get(name, ())) and name not in reading.constants
    ]
    unplaced = [name for name in reading.unused if _is_required(reading.parameters[name])]
    problems = []
    if unplaced:
        problems.append(f"needs {', '.join(unplaced)}, which a probe cannot place")
    if missing:
        problems.append(f"has no parameter {', '.join(missing)}")
    if not problems:
        return
    example = ", ".join(f'"{name}": ...' for name in unplaced or reading.unused or ["parameter"])
    placed = ", ".join(f"{name} as {role}" for name, role in reading.roles.items() if name != role)
    raise TypeError(
        f"the function {', and '.join(problems)}. Give roles with names={{{example}}}, or bind "
        f"other parameters with functools.partial. The roles are {', '.join(offered)}."
        + f" Read so far: {placed}." * bool(placed)
        + "".join(
            f" If its {name} is fixed, pass a result to audit(..., {name}=...)"
            + (", where gamma=1 means no discount." if name == "gamma" else ".")
            for name in missing
            if name in NUMBERS
        )
    )
