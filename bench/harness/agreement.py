"""Check that contenders compute the same thing."""

from collections.abc import Sequence

import numpy as np

from harness.contender import Contender

# As a share of the largest result. The peers sum float32 data in float32.
TOLERANCES = {"float32": 1e-5, "float64": 1e-11, "int64": 0, "bool": 0}
NO_INDEX = -2  # -1 is a result: that of a masked step.


class DisagreementError(Exception):
    """Two contenders gave different answers, so their times cannot be compared."""


def check(label: str, contenders: Sequence[Contender], outputs: Sequence[np.ndarray]) -> None:
    """Compare every answer with the first. `outputs` are the arrays that contenders share."""
    first, *others = (contender for contender in contenders if contender.answer)
    expected = _fresh_answer(first, outputs)
    for other in others:
        pairs = zip(_fresh_answer(other, outputs), expected, strict=True)
        for index, (got, wanted) in enumerate(pairs):
            if difference := _difference(got, wanted, other.tolerance):
                raise DisagreementError(
                    f"{label}: output {index} of {other.name} and of {first.name}: {difference}"
                )


def _fresh_answer(contender: Contender, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    assert contender.answer is not None
    for output in outputs:
        # Otherwise writing nothing would inherit the previous answer.
        output.fill(np.nan if output.dtype.kind == "f" else NO_INDEX)
    contender.prepare()
    return [np.array(part) for part in contender.answer(contender.call())]


def _difference(got: np.ndarray, wanted: np.ndarray, tolerance: float | None) -> str | None:
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{list(got.shape)} against {wanted.dtype}{list(wanted.shape)}"
    if tolerance is None:
        tolerance = TOLERANCES[wanted.dtype.name]
    errors = got != wanted if got.dtype == bool else np.abs(got - wanted)
    worst = np.unravel_index(np.argmax(errors), errors.shape)  # A NaN counts as the largest.
    if errors[worst] <= tolerance * np.abs(wanted).max():
        return None
    return f"{got[worst]} against {wanted[worst]} at {[int(index) for index in worst]}"
