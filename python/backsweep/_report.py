"""What an audit finds."""

import textwrap
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Finding:
    """A mistake that reproduces the audited result, or a note about it.

    Attributes:
        kind: Such as ``"forward_pass"``. Later releases add more.
        message: All that follows, in a few sentences.
        cause: What happened, in a sentence.
        fix: What to do, in a sentence.
        first_step: The earliest time index that is affected.
        index: That step's index into ``rewards``.
        got: The result there. Beside whitening or a second mistake, what this one alone gives.
        right: The right result there.
        share: The share of the compared steps that are affected, from 0 to 1.
        used: The ``gamma``, ``lam`` or ``n`` that was really used, if that is the mistake.
        is_note: True if it leaves the report ``ok``.
        is_ambiguous: True if another of the findings would explain the result as well.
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
    """

    findings: list[Finding]
    untested: list[str]
    steps: int

    @property
    def ok(self) -> bool:
        """Whether the result is right, to its type's rounding."""
        return all(finding.is_note for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        steps = f"{self.steps:,} step{'' if self.steps == 1 else 's'}"
        lines = [f"ok: right at {steps}, up to rounding."] if self.ok else []
        lines += map(repr, self.findings)
        if self.untested:
            lines.append(f"untested, since the data has none: {', '.join(self.untested)}.")
        return "\n".join(textwrap.fill(line, 96, subsequent_indent="  ") for line in lines)
