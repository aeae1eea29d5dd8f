"""Inputs that tell mistakes apart, as [sequences, steps]."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .reading import ENDINGS, Reading, sums_rewards_alone

Rollouts = dict[str, Any]

# "." is a plain step, "T" is terminated, "C" is cut off (truncated), and "m" is masked. The ends
# lie far enough apart to have a formula each, except in the fourth. The last steps differ.
_PATTERNS = (
    ".........T.........C..........m.........",
    "m.........C.........T.........mm.......T",
    "..........m........T.........T.........C",
    "T..C.Tm......mm...CT..m.T.............mm",
    "..........C.........m........T..........",
    "........mm........C.........C...........",
)
_SPARSE, _CONSTANT = 4, 5  # the sequences with such rewards
STEPS = len(_PATTERNS[0])
FEW = len(_PATTERNS)  # sequences show any fault
MANY = 5 * FEW  # also give the steps that a sequence has only once enough rows for a formula
# No product of these is near another.
_NUMBERS = {"gamma": 0.9, "lam": 0.7, "n": 3, "rho_max": 1.5, "c_max": 1.25, "pg_rho_max": 1.375}
STEADY_RATIOS = (0.55, 1.7)  # below every limit, and above


def numbers_for(estimator: str, reading: Reading) -> dict[str, float]:
    """Return those that apply: the probe's own, or the function's, or else the defaults."""
    numbers = {role: number for role, number in _NUMBERS.items() if reading.takes(role)}
    if reading.takes("discounts"):
        numbers["gamma"] = _NUMBERS["gamma"]
    if "rho_max" in numbers and not reading.takes("c_max", "pg_rho_max"):
        numbers["rho_max"] = 1.0  # a lone limit may or may not clip the trace too
    numbers |= {role: number for role, (number, _) in reading.constants.items()}
    if estimator == "vtrace" and "rho_max" in numbers:
        numbers.setdefault("pg_rho_max", numbers["rho_max"])
    return numbers


def make_up(
    estimator: str,
    reading: Reading,
    sequences: Iterable[int],
    *,
    longer: Iterable[str] = (),
    ratio: float | None = None,
    flags: bool = True,
) -> Rollouts:
    """Return the arrays of the right call. They hold only what the function can be told.

    Args:
        longer: ``"values"`` or ``"flags"``, if those come with an entry after the last step.
        ratio: The importance ratio of every step. By default they vary.
        flags: False for no ends and no masked steps.
    """
    rows = [_numbers_of(sequence) for sequence in sequences]
    data = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    marks = data.pop("marks") if flags else np.full_like(data.pop("marks"), ".")
    terminated = marks == "T"
    terminated[:, :-1] &= reading.takes(*ENDINGS) or reading.tells_ends_apart
    terminated[:, -1] &= (
        reading.takes(*set(ENDINGS) - {"starts"}, "next_start")
        or reading.tells_ends_apart
        or "flags" in longer
    )
    truncated = (marks == "C") & reading.takes("truncated")
    mask = (marks != "m") | (not reading.takes("mask"))
    # Monte Carlo returns may do without any value. The others cannot at a truncation.
    if estimator == "returns" and not reading.takes("truncated_values", "next_values"):
        data["truncated_values"][:] = 0
    if not reading.takes("bootstrap", "next_values") and "values" not in longer:
        data["bootstrap"][:] = 0
    if sums_rewards_alone(estimator, reading):
        for name in ("values", "truncated_values"):
            data[name][:] = 0
    if ratio:
        data["log_ratios"][:] = np.log(ratio)
    following = data["truncated_values"].copy()
    for row, live, values, last in zip(
        following, mask, data["values"], data["bootstrap"], strict=True
    ):
        row[live] = np.append(values[live][1:], last)
    data["next_values"] = np.where(terminated | truncated, data["truncated_values"], following)
    return data | {"terminated": terminated, "truncated": truncated, "mask": mask}


def _numbers_of(sequence: int) -> dict[str, Any]:
    generator = np.random.default_rng(sequence)
    # Far from 0, so that every term shows; and exact in float32.
    sizes = generator.integers(1 << 12, 1 << 15, (5, STEPS)) / (1 << 12)
    rewards, values, finals, q_values, spare = sizes * generator.choice([-1, 1], sizes.shape)
    if sequence == _SPARSE:
        rewards[np.arange(STEPS) % 5 != 3] = 0
    if sequence == _CONSTANT:
        rewards[:] = 1
    return {
        "marks": list(_PATTERNS[sequence % (FEW if sequence < FEW else 3)]),
        "rewards": rewards,
        "values": values,
        "truncated_values": finals,
        "q_values": q_values,
        "bootstrap": spare[0],
        "log_ratios": generator.integers(-48, 48, STEPS) / 64,
        "behaviour_log_probs": -1 - abs(spare) / 4,
    }
