"""A program written against one release works in every later one.

tests/data/public-names.txt has a line for each public name, parameter, member, flag, output column
and kind of finding. A name that begins with `_` is not public. Lines are only ever added:
`python tests/python/test_public_names.py` adds those that are new.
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
    "backsweep.testing": "numpy",
    "backsweep.plot": "matplotlib",
    "backsweep.sb3": "stable_baselines3",
    "backsweep.verl": "torch",
}
LOG = "state,action,reward,value,next_state,terminated\n0,0,1,0,1,0\n1,0,2,0,0,1\n"
MODEL = "examples/lake.csv --gamma 0.9"
SIMULATE = f"simulate {MODEL} --policy uniform --runs 1 --seed 1"
# A command for each table that is printed. "-" is LOG.
TABLES = {
    "advantages": "advantages - --gamma 1 --lam 1",
    "audit": "audit - --gamma 1 --column value",
    "average": "average examples/lake.csv",
    "check": f"check {MODEL} --values examples/lake-values.csv",
    "episodes": "episodes -",
    "evaluate": f"evaluate {MODEL} --policy uniform",
    "learn mc": "learn - --gamma 1 --method mc",
    "learn q": "learn - --gamma 1 --method q",
    "returns": "returns - --gamma 1",
    "simulate": SIMULATE,
    "simulate --log": f"{SIMULATE} --log - --output {os.devnull}",
    "solve": f"solve {MODEL}",
    "solve --horizon": f"solve {MODEL} --horizon 2",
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
        fields = [field.name for field in dataclasses.fields(kind)]
        yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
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


def printed(*words):
    command = os.path.abspath(os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep"))
    done = subprocess.run([command, *words], input=LOG, capture_output=True, text=True, cwd=ROOT)
    return done.stdout


def command_names():
    def listed(pattern, *words):
        return re.findall(pattern, printed(*words, "--help"), re.MULTILINE)

    for name in listed(r"^  ([a-z]+)  "):
        yield from (f"{name} {flag}" for flag in listed(r"^  (--[a-z-]+)", name))


def column_names():
    for table, command in TABLES.items():
        header = printed(*command.split()).splitlines()[0]
        own = header.removeprefix(LOG.splitlines()[0] + ",").split(",")
        yield from (f"{table}[{place}]: {name}" for place, name in enumerate(own))


def kind_names():
    """Those in the manual's table that the audit's source has too."""
    table = (ROOT / "docs" / "audit.md").read_text(encoding="utf-8").split("\n## Kinds\n")[1]
    cells = re.findall(r"(?m)^\| (.*?) \|", table.split("\n## ")[0])
    paths = [*(ROOT / "src" / "audit").rglob("*.c"), ROOT / "python/backsweep/_audit/probing.py"]
    source = "".join(path.read_text() for path in paths)
    return [kind for kind in re.findall(r"`(\w+)`", " ".join(cells)) if f'"{kind}"' in source]


def annotate_names():
    """The columns that it adds, and the keywords that its signature hides under `**`."""
    annotate = importlib.import_module("backsweep").annotate
    table = importlib.import_module("pyarrow").table({"reward": [1.0], "value": [0.0]})
    result = annotate(table, gamma=1, lam=1, advantages=True, quiet=True)
    yield from (f"column {name}" for name in result.column_names[table.num_columns :])
    documented = inspect.getdoc(annotate).partition("**columns:")[2].split("\n\n")[0]
    for keyword in re.findall(r"``(\w+)``", documented):
        annotate(
            table, gamma=1, quiet=True, **{keyword: "reward" if keyword == "reward" else "none"}
        )
        yield f"keyword {keyword}"


LISTS = {
    "C": c_names,
    "command": command_names,
    "columns": column_names,
    "kinds": kind_names,
    "annotate": annotate_names,
}
PARTS = [*LISTS, *MODULES]


def current(part):
    names = LISTS[part]() if part in LISTS else python_names(part)
    return {f"{part}: {name}" for name in names}


def recorded():
    return set(RECORD.read_text().splitlines())


@pytest.mark.parametrize("part", PARTS)
def test_public_names_are_those_on_record(part):
    import_framework("pyarrow" if part == "annotate" else MODULES.get(part, "numpy"))
    promised, offered = {line for line in recorded() if line.startswith(f"{part}: ")}, current(part)
    assert promised
    assert not promised - offered, "removed or changed, which breaks programs"
    assert not offered - promised, f"new: if they can be kept for ever, run {Path(__file__).name}"


if __name__ == "__main__":
    lines = recorded().union(*map(current, PARTS))
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
