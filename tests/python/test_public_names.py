"""A program written against one release works in every later one.

tests/data/public-names.txt has a line for each public name, parameter, member and flag. Lines are
only ever added: `python tests/python/test_public_names.py` adds those that are new.
"""

import dataclasses
import importlib
import inspect
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from backends import import_framework

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests" / "data" / "public-names.txt"
# Each with what it needs.
MODULES = {
    "backsweep": "numpy",
    "backsweep.mdp": "numpy",
    "backsweep.gymnasium": "numpy",
    "backsweep.plot": "matplotlib",
    "backsweep.sb3": "stable_baselines3",
    "backsweep.verl": "torch",
}


def c_names():
    for header in (ROOT / "include" / "backsweep").glob("*.h"):
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        macros = re.findall(r"#define (BSW_\w+(?:\(.*?\))?)", text)
        text = " ".join(re.sub(r"(?m)^#(.*\\\n)*.*", "", text).split())
        names = [*macros, *re.findall(r"BSW_API ([^;]*);", text)]
        names += re.findall(r"typedef ([^{};]*);", text)
        for kind, name, body in re.findall(r"typedef (struct|enum) (\w+) \{(.*?)\}", text):
            parts = [part.strip() for part in body.split(";" if kind == "struct" else ",")]
            places = [f"[{place}]" if kind == "struct" else "" for place in range(len(parts))]
            names += [f"{name}{at}: {part}" for at, part in zip(places, parts, strict=True) if part]
        yield from (f"{header.name}: {name}" for name in names)


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        at = "" if parameter.kind >= parameter.KEYWORD_ONLY else f"[{place}]"
        yield f"{name}({parameter.name}){at}"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}={parameter.default!r})"


def members(name, kind):
    yield name
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    elif hasattr(kind, "_fields"):
        yield from (f"{name}.{field}[{place}]" for place, field in enumerate(kind._fields))
    elif "__init__" in vars(kind) and "Args:" in kind.__doc__:
        yield from parameters(name, kind)
    for member in vars(kind):
        if not member.startswith("_") and member not in getattr(kind, "_fields", ()):
            value = getattr(kind, member)
            own = f"{name}.{member}"
            yield from parameters(own, value) if callable(value) else [own]


def python_names(module_name):
    module = importlib.import_module(module_name)
    for name in module.__all__:
        value = getattr(module, name)
        describe = members if inspect.isclass(value) else parameters
        yield from describe(name, value) if callable(value) else [name]


def command_names():
    command = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")

    def listed(pattern, *words):
        text = subprocess.run([command, *words, "--help"], capture_output=True, text=True).stdout
        return re.findall(pattern, text, re.MULTILINE)

    for name in listed(r"^  ([a-z]+)  "):
        yield from (f"{name} {flag}" for flag in listed(r"^  (--[a-z-]+)", name))


def current(part):
    names = {"C": c_names, "command": command_names}.get(part, lambda: python_names(part))()
    return {f"{part}: {name}" for name in names}


def recorded():
    return set(RECORD.read_text().splitlines())


PARTS = ["C", "command", *MODULES]


@pytest.mark.parametrize("part", PARTS)
def test_public_names_are_those_on_record(part):
    import_framework(MODULES.get(part, "numpy"))
    promised, offered = {line for line in recorded() if line.startswith(f"{part}: ")}, current(part)
    assert promised
    assert not promised - offered, "removed or changed, which breaks programs"
    assert not offered - promised, f"new: if they can be kept for ever, run {Path(__file__).name}"


if __name__ == "__main__":
    lines = recorded().union(*map(current, PARTS))
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
