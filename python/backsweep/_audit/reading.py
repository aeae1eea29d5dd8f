"""The role of each of a function's parameters. Roles come from names, never from what passes."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Any

from .constants import numbers_read_by
from .names import ANY_SEQUENCE, DONE, END, usual_role
from .results import AUDITED

ENDINGS = ("terminated", "not_done", "discounts", "starts")
RATIOS = ("log_ratios", "ratios", "target_log_probs", "behaviour_log_probs")
NUMBERS = ("gamma", "lam", "n", "rho_max", "c_max", "pg_rho_max", "eps")
_NOT_MADE_UP = ("offsets", "out", "baseline", "scale")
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
    """

    function: Callable[..., Any]
    parameters: Mapping[str, Parameter]
    roles: dict[str, str]
    settled: frozenset[str]
    any_end: frozenset[str]
    constants: dict[str, tuple[float, str]]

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
        positional = [
            keywords.pop(name, each.default)
            for name, each in self.parameters.items()
            if each.kind == Parameter.POSITIONAL_ONLY
        ]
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


def read(estimator: str, function: Callable[..., Any], names: Mapping[str, str] | None) -> Reading:
    if not callable(function):
        raise TypeError(f"function is a {type(function).__name__}, expected something to call")
    if not inspect.isroutine(function):
        function = getattr(function, "forward", function)  # a PyTorch module hides its signature
    declared = inspect.signature(function).parameters
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    parameters = {name: each for name, each in declared.items() if each.kind not in variadic}
    takes_any = any(each.kind == Parameter.VAR_KEYWORD for each in declared.values())
    right = inspect.signature(AUDITED[estimator]).parameters
    own = [name for name in right if name not in _NOT_MADE_UP]
    offered = _offered(own)
    given = _checked(names, offered, None if takes_any else parameters)

    of_groups = estimator == "group_advantages"
    usual = {name: usual_role(name, of_groups=of_groups) for name in parameters}
    usual = {
        name: role for name, role in usual.items() if not _is_an_option(parameters[name], role, own)
    }
    guesses = {name: role for name, role in (usual | given).items() if role}
    roles = {name: given.get(name) or _in_context(name, guesses) for name in guesses}
    roles = {name: role for name, role in roles.items() if role in offered}
    # With names of its own, a function is unlikely to look for ours among its other keywords.
    if takes_any and all(name == role for name, role in roles.items()):
        roles |= {name: name for name in own if name != "next_values"}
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
    names: Mapping[str, str] | None, offered: list[str], parameters: Mapping[str, Parameter] | None
) -> dict[str, str]:
    if names is not None and not isinstance(names, Mapping):
        raise TypeError(
            f"names is a {type(names).__name__}, expected a dict of parameters and roles"
        )
    for name, role in (names or {}).items():
        if parameters is not None and name not in parameters:
            raise ValueError(
                f"names has {name!r}, expected some of the parameters {', '.join(parameters)}"
            )
        if role not in offered:
            raise ValueError(
                f"names gives {name} the role {role!r}, expected one of {', '.join(offered)}"
            )
    return dict(names or {})


def _in_context(name: str, guesses: Mapping[str, str]) -> str:
    role = guesses[name]
    others = {other for key, other in guesses.items() if key != name}
    if role == DONE and "terminated" in others:  # TorchRL's
        return "truncated"
    if role == DONE and "starts" in others:  # Stable-Baselines3's
        return "next_start"
    if role in (DONE, "terminated"):  # CleanRL's, if the flag after the rollout comes too
        return "starts" if "next_start" in others and "starts" not in others else "terminated"
    if role == END:  # Tianshou's, whose caller has cleared the next value after a termination
        return "truncated" if "next_values" in others else "terminated"
    if "gamma" in others and (role == "discounts" or name == "discount"):  # dm_env's
        return "not_done"
    if name == "R" and "rewards" in others:  # the running return, as A3C's paper calls it
        return "bootstrap"
    return "rewards" if role == ANY_SEQUENCE and "rewards" not in others else role


def _is_an_option(parameter: Parameter, role: str | None, own: list[str]) -> bool:
    """Whether it only shares the name of a role, as in ``bootstrap=True``."""
    if role == "values" and role not in own:
        return not _is_required(parameter)
    return isinstance(parameter.default, bool) and role not in (
        DONE,
        "terminated",
        "truncated",
        "next_start",
    )


def _is_required(parameter: Parameter | None) -> bool:
    return parameter is not None and parameter.default is Parameter.empty


def _drop_one_way_to_bootstrap(roles: dict[str, str], parameters: Mapping[str, Parameter]) -> None:
    """A function that offers both ways to give the values after the steps may allow only one."""
    ways = [name for way in ("next_values", "bootstrap") for name in roles if roles[name] == way]
    optional = [name for name in ways if not _is_required(parameters.get(name))]
    if len({roles[name] for name in ways}) == 2 and optional:
        del roles[optional[0]]


def _check_complete(
    estimator: str, reading: Reading, right: Mapping[str, Parameter], offered: list[str]
) -> None:
    needed = [
        name for name in right if _is_required(right[name]) and name not in ("values", "groups")
    ]
    if "values" in right and (estimator in ("gae", "vtrace") or not reading.takes("next_values")):
        needed.append("values")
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
        + f" Read so far: {placed}."
        * bool(placed)
    )
