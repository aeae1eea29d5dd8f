"""What ``help`` shows of a public function: a plain signature, and every argument.

Many functions share keywords. Each is described in one docstring, to which the others point, and
the descriptions are copied in here.
"""

import inspect
import re
import sys
from types import FunctionType, ModuleType
from typing import Any

_POINTER = re.compile(r"\n\nThe other keywords are those of :func:`(?:([\w.]+)\.)?(\w+)`\.")
_ARGUMENTS = re.compile(r"(?<=^Args:)(\n    .*)+", re.MULTILINE)
_ENTRY = re.compile(r"\n    (\w+):.*(?:\n        .*)*")


def polish(module_name: str) -> None:
    """Change the module's public functions, and the methods of its public classes, in place."""
    module = sys.modules[module_name]
    for public in (getattr(module, name) for name in module.__all__):
        for member in vars(public).values() if isinstance(public, type) else [public]:
            function = getattr(member, "__func__", member)
            if isinstance(function, FunctionType):
                _drop_annotations(function)
                _describe_shared_keywords(function, module)


def _drop_annotations(function: Any) -> None:
    """Spelt out, the array types fill a screen. Type checkers and ``get_type_hints`` keep them."""
    parameters = inspect.signature(function).parameters.values()
    function.__signature__ = inspect.Signature(
        [each.replace(annotation=each.empty) for each in parameters]
    )


def _describe_shared_keywords(function: FunctionType, module: ModuleType) -> None:
    text = inspect.getdoc(function) or ""
    if pointer := _POINTER.search(text):
        other = getattr(sys.modules[pointer[1]] if pointer[1] else module, pointer[2])
        entries = _entries(other) | _entries(function)
        listed = "".join(entries.get(name, "") for name in inspect.signature(function).parameters)
        function.__doc__ = _ARGUMENTS.sub(lambda _: listed, _POINTER.sub("", text))


def _entries(function: Any) -> dict[str, str]:
    section = _ARGUMENTS.search(inspect.getdoc(function) or "")
    return {entry[1]: entry[0] for entry in _ENTRY.finditer(section[0] if section else "")}
