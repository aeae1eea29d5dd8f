"""Options that Python spells as words, and the library as numbers."""

from collections.abc import Collection

from .._messages import brief


def refusal(name: str, choice: object, choices: Collection[str | None]) -> Exception:
    *others, last = map(repr, choices)
    error = ValueError if isinstance(choice, str | None) else TypeError
    return error(f"{name} is {brief(choice)}, expected {', '.join(others)} or {last}")
