"""What the sections of one run share: its options, and the tally of targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness import agreement, timing
from harness.contender import Contender
from harness.target import Bound, Target


class SectionError(Exception):
    """A section could not take its measurements."""


@dataclass
class Bench:
    quick: bool
    match: str
    models: Path | None = None
    _required: list[tuple[str, bool]] = field(default_factory=list)
    _aims: list[tuple[str, bool]] = field(default_factory=list)
    _unjudged: int = 0

    def wants(self, label: str) -> bool:
        return self.match in label

    def time(self, contenders: Sequence[Contender]) -> dict[str, timing.Timing]:
        return timing.measure(contenders, budget=0.2 if self.quick else 0.6)

    def check_and_time(
        self, label: str, contenders: Sequence[Contender], outputs: Sequence[np.ndarray]
    ) -> dict[str, timing.Timing]:
        agreement.check(label, contenders, outputs)
        return self.time(contenders)

    def judge(self, label: str, figure: float | None, target: Target) -> list[str]:
        """Record the verdicts and return their cells. No figure means that a peer is missing."""
        if figure is None:
            self._unjudged += 1
            return ["skipped"]

        def verdict(bound: Bound, tally: list[tuple[str, bool]]) -> str:
            met = bound.holds(figure)
            tally.append((f"{label}: {figure:.3g}, should be {bound}", met))
            return f"{bound} {'met' if met else 'MISSED'}"

        cells = [verdict(target.required, self._required)]
        if target.aim:
            cells.append(verdict(target.aim, self._aims))
        return cells

    def summarise(self) -> None:
        if not (self._required or self._unjudged):
            return
        required, aims = (
            f"{sum(met for _, met in tally)} of {len(tally)}"
            for tally in (self._required, self._aims)
        )
        print(f"\nIn-process figures: met {required} required, and {aims} aims.")
        if self._unjudged:
            print(f"{self._unjudged} more could not be judged without a missing peer.")
        for description, met in self._required:
            if not met:
                print(f"  missed {description}")
