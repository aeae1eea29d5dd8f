"""Checks that includes and imports point one way, and that the library spells no option."""

import ast
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "backsweep"

# A place may use itself and the rows above it. A single file counts apart from its folder.
C_LAYERS = [
    ["core/inline.h"],
    ["formulas"],
    ["core"],
    ["walks"],
    ["cpu", "cuda"],
    ["api"],
    ["audit", "mdp"],
    ["text"],
    ["steps"],
    ["files"],
    ["cli", "python"],
]
RANKS = {place: rank for rank, places in enumerate(C_LAYERS) for place in places}
# Other folders may include no other header of these.
ONLY_HEADERS = {"steps": "steps/steps.h"}
# Nothing but the package's __init__ imports these.
ON_TOP = {"_datasets", "plot", "sb3", "verl"}


def place_of(name: str) -> str:
    return name if name in RANKS else name.partition("/")[0]


def c_faults(root: Path) -> Iterator[str]:
    for folder in ("src", "cli", "python/extension"):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".c", ".h", ".cpp", ".cu", ".cuh"):
                continue
            name = path.relative_to(root).as_posix()
            own, text = place_of(name.removeprefix("src/")), path.read_text(encoding="utf-8")
            if own not in RANKS:
                yield f"{name}: its folder has no layer in tools/layers.py"
                continue
            for header in re.findall(r'^#\s*include "([^"]+/[^"]+)"', text, re.MULTILINE):
                used = place_of(header)
                if used == own or (path.parent / header).exists():
                    continue
                if RANKS.get(used, len(C_LAYERS)) >= RANKS[own]:
                    yield f"{name} includes {header}, which is not below it"
                elif ONLY_HEADERS.get(used, header) != header:
                    yield f"{name} includes {header}, which is private to its folder"
            if folder != "cli" and re.search(r'"[^"\n]*(?<![\w-])--[a-z][^"\n]*"', text):
                yield f"{name} spells an option of the command; mark it as text/report.h says"


def python_faults(package: Path) -> Iterator[str]:
    eager: dict[str, set[str]] = {}
    for path in sorted(package.rglob("*.py")):
        parts = path.relative_to(package).with_suffix("").parts
        own, tree = ".".join(parts), ast.parse(path.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if not (isinstance(node, ast.ImportFrom) and node.level):
                continue
            for name in [node.module] if node.module else [each.name for each in node.names]:
                used = [*parts[: -node.level], *name.split(".")]
                if used[0] in ON_TOP and parts[0] not in (used[0], "__init__"):
                    yield f"backsweep.{own} imports {used[0]}, which is not below it"
                if node in tree.body:
                    eager.setdefault(own, set()).add(".".join(used))
    try:
        TopologicalSorter(eager).prepare()
    except CycleError as error:
        yield f"these modules import each other: {', '.join(error.args[1])}"


if __name__ == "__main__":
    sys.exit("\n".join([*c_faults(ROOT), *python_faults(PACKAGE)]) or None)
