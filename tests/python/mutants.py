"""Right loops as data, random changes to them, and the manual's rules for reading formulas."""

import functools
import inspect
import re
from dataclasses import dataclass, replace

import numpy as np

ENDS = ("terminated", "truncated", "last")


@dataclass(frozen=True)
class Term:
    source: str
    offset: int
    weight: str  # in Python


@dataclass(frozen=True)
class Flag:
    source: str | None
    offset: int = 0
    is_inverted: bool = False


def terms(text):
    found = re.findall(r"(\S+) (\w+)(?:\[(.*?)\])?", text)
    return tuple(Term(source, int(offset or 0), weight) for weight, source, offset in found)


def branches(own, goes_on, discount="g"):
    return {
        "inside": terms(f"{own} {goes_on}"),
        "terminated": terms(own),
        "truncated": terms(f"{own} {discount} truncated_values"),
        "last": terms(f"{own} {discount} bootstrap"),
    }


# With g for gamma, and w for an importance ratio that no limit clips.
BRANCHES = {
    "returns": branches("1 rewards", "g result[1]"),
    "gae": branches("1 rewards -1 values", "g values[1] g*lam result[1]"),
    "lambda_returns": branches("1 rewards", "g*(1-lam) values[1] g*lam result[1]"),
    "td_targets": branches("1 rewards", "g values[1]"),
    "retrace": branches("1 rewards", "g values[1] -g*lam*w q_values[1] g*lam*w result[1]"),
    "nstep_returns": {
        **branches("1 rewards", "g rewards[1] g*g values[2]"),
        "terminated-1": terms("1 rewards g rewards[1]"),
        "truncated-1": terms("1 rewards g rewards[1] g*g truncated_values[1]"),
        "last-1": terms("1 rewards g rewards[1] g*g bootstrap"),
    },
}


@dataclass(frozen=True)
class Loop:
    estimator: str
    branches: dict
    flags: dict

    def __call__(self, dtype=float, **given):
        """Whatever lies outside the sequence is 0."""
        steps = len(given["rewards"])
        data = {name: [0] * 4 + list(x) + [0] * 4 for name, x in given.items() if np.ndim(x)}
        data["result"] = result = [0.0] * (steps + 8)
        for t in reversed(range(4, steps + 4)):
            for term in self.branches[self._branch(data, t, steps + 3)]:
                number = (
                    given[term.source]
                    if term.source == "bootstrap"
                    else data[term.source][t + term.offset]
                )
                ratio = np.exp(data["log_ratios"][t + 1]) if "w" in term.weight else 1
                result[t] += (
                    weight_of(term.weight, given["gamma"], given.get("lam"), min(ratio, 1)) * number
                )
        return np.array(result[4:-4], dtype)

    def _branch(self, data, t, last):
        for ahead in range(1 + (self.estimator == "nstep_returns")):
            for end, flag in self.flags.items():
                if (
                    flag.source
                    and bool(data[flag.source][t + ahead + flag.offset]) != flag.is_inverted
                ):
                    return end + "-1" * ahead
            if t + ahead == last:
                return "last" + "-1" * ahead
        return "inside"

    def as_function(self, calls, dtype=float):
        """Return it with a signature for `probe`. Its arguments are appended to `calls`."""

        n = 2  # which a probe finds here

        def function(**given):
            calls.append(given | {"n": n})
            return self(dtype, **given)

        names = ["rewards", "gamma", "bootstrap", "terminated", "truncated", "truncated_values"]
        names += ["values"] * (self.estimator != "returns")
        names += ["lam"] * (self.estimator in ("gae", "lambda_returns", "retrace"))
        names += ["q_values", "log_ratios"] * (self.estimator == "retrace")
        function.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )
        return function


@functools.cache
def weight_of(text, g, lam, w):
    return eval(text)


def right_loop(estimator):
    return Loop(estimator, BRANCHES[estimator], {end: Flag(end) for end in ENDS[:2]})


def mutate(loop, generator):
    """Change an index, a sign, a weight or a flag: inside, at one kind of end, or everywhere."""

    def pick(choices):
        return list(choices)[generator.integers(len(choices))]

    what = pick(["index", "sign", "weight", "flag"])
    if what == "flag":
        end = pick(loop.flags)
        flag = pick([Flag(None), Flag(end, 1), Flag(end, -1), Flag(end, 2), Flag(end, 0, True)])
        return replace(loop, flags=loop.flags | {end: flag})
    place = pick(["inside", *loop.branches])
    old = pick(loop.branches[place])
    if what == "sign":
        new = replace(old, weight=f"-({old.weight})")
    elif what == "weight":
        others = ["0", "1", "g", "g*g", f"g*({old.weight})", f"({old.weight})/g", "0.5", "1-g"]
        if loop.estimator in ("gae", "lambda_returns"):
            others += ["lam", "1-lam", "g*lam"]
        new = replace(old, weight=pick([each for each in others if each != old.weight]))
    elif old.source == "bootstrap":
        new = replace(old, source="rewards" if loop.estimator == "returns" else "values")
    else:
        new = replace(
            old, offset=old.offset + pick([1, 2] if old.source == "result" else [-2, -1, 1])
        )
    places = pick([[place], loop.branches])
    changed = {
        name: tuple(new if each == old else each for each in loop.branches[name]) for name in places
    }
    return replace(loop, branches=loop.branches | changed)


def fresh_inputs(like, generator):
    """Return other numbers, ends and length than those of the call `like`."""
    steps = int(generator.integers(50, 56))
    given = dict(like)
    for name in {"rewards", "values", "truncated_values", "q_values"} & set(like):
        given[name] = generator.normal(size=steps)
    given["rewards"] *= generator.random(steps) < 0.7
    given["bootstrap"] = generator.normal()
    if "log_ratios" in like:
        given["log_ratios"] = np.full(steps, like["log_ratios"][0])
    ends = np.zeros(steps, int)
    ends[[8, 19, 30, 40]] = generator.permutation([1, 1, 2, 2])
    ends[-1] = generator.integers(3)
    return given | {"terminated": ends == 1, "truncated": ends == 2}


def places_of(t, given):
    """Yield the names that a step goes by, the most particular first."""
    last = len(given["rewards"]) - 1
    for distance in range(5):
        for sign in {-distance, distance}:
            at, suffix = t - sign, f"{sign:+}" if sign else ""
            flags = [end for end in ENDS[:2] if 0 <= at <= last and given[end][at]]
            if at == last:
                yield f"last_{flags[0]}{suffix}" if flags else f"last{suffix}"
            yield from (end + suffix for end in flags)
            if at == 0:
                yield f"first{suffix}"


def follows(result, given, formulas, right):
    """Whether the result follows the formulas at every step, and the right loop at other steps."""
    listed = {formula.where: formula.yours for formula in formulas}
    data = given | {"result": result}
    ratio = min(np.exp(given.get("log_ratios", [0])[0]), 1)

    def read(source, at):
        return (
            data[source]
            if source == "bootstrap"
            else data[source][at]
            if 0 <= at < len(result)
            else 0
        )

    for t in range(len(result)):
        places = list(places_of(t, given))
        own = next((name for name in places if name in right.branches), "inside")
        place = next((name for name in places if name in listed), own)
        if place in listed:
            parts = [
                weight * read(name.partition("[")[0], t + int(name.partition("[t")[2][:-1] or 0))
                for name, weight in listed[place].items()
            ]
        else:
            parts = [
                weight_of(term.weight, given["gamma"], given.get("lam"), ratio)
                * read(term.source, t + term.offset)
                for term in right.branches[place]
            ]
        if abs(sum(parts) - result[t]) > 1e-5 * (1 + sum(map(abs, parts))):
            return False
    return True
