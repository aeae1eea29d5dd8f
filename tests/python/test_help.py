"""What `help` shows of each public function."""

import importlib
import inspect
import pydoc
import re
import subprocess
import sys
import typing

import pytest
from backends import import_framework

import backsweep


def functions(module):
    for name in module.__all__:
        public = getattr(module, name)
        if inspect.isfunction(public):
            yield name, public
        elif inspect.isclass(public):
            for member, method in inspect.getmembers(public, callable):
                if member in vars(public) and not member.startswith("_"):
                    yield f"{name}.{member}", method


@pytest.mark.parametrize("name", ["", ".mdp", ".testing", ".gymnasium", ".plot"])
def test_signatures_are_short_and_every_argument_is_described(name):
    if name == ".plot":
        import_framework("matplotlib")
    faults = []
    for label, function in functions(importlib.import_module(f"backsweep{name}")):
        signature, text = inspect.signature(function), inspect.getdoc(function)
        if len(str(signature)) > 250 or "other keywords are those" in text:
            faults.append(label)
        if len(signature.parameters) > 3:
            faults += [
                f"{label}({each})"
                for each in signature.parameters
                if each != "self" and not re.search(rf"\b{each}\b", text)
            ]
    assert not faults


def test_gae_explains_itself():
    text = pydoc.plain(pydoc.render_doc(backsweep.gae))
    assert "gae(rewards, values, *, gamma, lam, axis=None" in re.sub(r"\(\s+|(?<=,)\s+", _one, text)
    assert re.search(r"gamma: .*array", text)
    assert re.findall(r"^ {8}(\w+): ", text, re.MULTILINE) == list(
        inspect.signature(backsweep.gae).parameters
    )
    assert typing.get_type_hints(backsweep.gae)["return"] is backsweep.Advantages


def _one(space):
    """Python 3.13 gives each parameter a line."""
    return "(" if space[0].startswith("(") else " "


def test_the_package_imports_without_docstrings():
    subprocess.run([sys.executable, "-OO", "-c", "import backsweep"], check=True)
