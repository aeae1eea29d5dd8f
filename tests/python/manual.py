"""Finding and running the manual's Python examples."""

import doctest
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def examples(text):
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def examples_under(page, heading):
    """Up to the next heading of any level."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return examples(text.split(f"## {heading}\n")[1].split("\n##")[0])


def run(code, names):
    if not code.startswith(">>>"):
        exec(code, names)
        return names
    session = doctest.DocTestParser().get_doctest(code, names, "example", None, 0)
    assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
    return session.globs
