"""What an audit finds."""

import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Formula(NamedTuple):
    """``result[t]`` at one kind of step, as weights of terms such as ``"values[t+1]"``.

    Attributes:
        where: The kind of step, such as ``"inside"`` or ``"terminated"``.
        yours: What the audited result follows there.
        right: What it should follow.
    """

    where: str
    yours: dict[str, float]
    right: dict[str, float]


@dataclass(frozen=True, repr=False)
class Finding:
    """A mistake that reproduces the audited result, or a note about it.

    Attributes:
        kind: Such as ``"forward_pass"``. Later releases add more.
        message: All that follows: a line of sentences, and then the formulas.
        cause: What happened, in a sentence.
        fix: What to do, in a sentence.
        first_step: The earliest time index that is affected.
        index: That step's index into ``rewards``.
        got: Your result there. If it was also whitened, or has a second mistake, this is what this
            mistake alone would give.
        right: The right result there.
        share: The share of the compared steps that are affected, from 0 to 1.
        used: The ``gamma``, ``lam``, ``n`` or ``eps`` that was really used, if that is the mistake.
        is_note: True if it leaves the report ``ok``.
        is_ambiguous: True if the data cannot tell it from another cause.
        formulas: Where the result departs from the right formula, by all of its mistakes together.
        output: 1 if it is about the second result of ``(advantages, returns)``, else 0.
    """

    kind: str
    message: str
    cause: str
    fix: str
    first_step: int
    index: tuple[int, ...]
    got: float
    right: float
    share: float
    used: float | None
    is_note: bool
    is_ambiguous: bool
    formulas: tuple[Formula, ...] = field(default=(), hash=False)
    output: int = 0

    def __repr__(self) -> str:
        return f"{self.kind}{' (a note)' if self.is_note else ''}: {self.message}"


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of :func:`audit` or :func:`probe`. It is true if it is ``ok``.

    Attributes:
        findings: The faults, then the notes.
        untested: What the data could not show, of ``"termination"``, ``"truncation"``, ``"mask"``
            and ``"bootstrap"``.
        steps: How many steps were compared. Masked steps are not.
        reading: The role that a probe gave to each of the function's parameters.
        unused: The parameters that it left at their defaults.
    """

    findings: list[Finding]
    untested: list[str]
    steps: int
    reading: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    _remarks: tuple[str, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"reading": {}, "unused": []} | state)  # which older pickles lack

    @property
    def ok(self) -> bool:
        """Whether the result is right, to its type's rounding."""
        return all(finding.is_note for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        steps = f"{self.steps:,} step{'' if self.steps == 1 else 's'}"
        lines = [f"ok: right at {steps}, up to rounding."] if self.ok else []
        parts = [repr(finding).split("\n") for finding in self.findings]
        for index, (sentences, *formulas) in enumerate(parts):
            lines.append(_wrapped(sentences))
            # The findings of one explanation share their formulas.
            if all(formulas != later[1:] for later in parts[index + 1 :]):
                lines += [f"    {line}" for line in formulas]
        reading = [
            name if name == role else f"{name} as {role}" for name, role in self.reading.items()
        ]
        lists = {
            "untested, since the data has none": self.untested,
            "read": reading,
            "left at their defaults": self.unused,
        }
        lines += [
            _wrapped(f"{title}: {', '.join(names)}.") for title, names in lists.items() if names
        ]
        return "\n".join([*lines, *map(_wrapped, self._remarks)])


def _wrapped(sentences: str) -> str:
    return textwrap.fill(sentences, 96, subsequent_indent="  ")
