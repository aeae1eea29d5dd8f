"""Sphinx's settings. The sources are the README and docs/, as they read in the repository."""

import dataclasses
import inspect
import re

from sphinx.application import Sphinx

import backsweep

project = html_title = "backsweep"
release = backsweep.__version__

root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
myst_heading_anchors = 3

nitpicky = True
nitpick_ignore_regex = [("py:class", r"(?!backsweep).*")]  # other libraries' types
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_mock_imports = ["stable_baselines3", "torch", "verl"]
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_attr_annotations = False

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["wide.css"]
html_copy_source = html_show_copyright = html_show_sphinx = False
copybutton_exclude = ".gp, .go"  # prompts and output


def _sidebar(readme: str) -> str:
    """The README's table of pages is the only list of them. A row in bold starts a group."""
    trees = []
    for caption, rows in re.findall(r"^\| \*\*(.+)\*\*.*\n((?:\| \[.*\n)+)", readme, re.MULTILINE):
        pages = re.sub(r"\| \[(.+?)\]\((.+?)\.md\).*", r"\1 <\2>", rows)
        trees.append(f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n{pages}```\n")
    return "".join(trees)


def _add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += _sidebar(source[0])
    # The built page lies beside the manual, and is not in the repository.
    link = f'<a href="{"../" * page.count("/")}explore.html">explore.html</a>'
    source[0] = source[0].replace("`build/explore.html`", link)


def _signature(_app: Sphinx, _kind: str, _name: str, member: object, *_: object) -> object:
    """Users never construct a result, and a model only by its class methods."""
    return ("", None) if dataclasses.is_dataclass(member) or member is backsweep.mdp.Model else None


def _is_bare_field(_app: Sphinx, _kind: str, _name: str, member: object, *_: object) -> bool | None:
    """A named tuple's own docstring describes its fields."""
    return (inspect.getdoc(member) or "").startswith("Alias for field") or None


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_navigation)
    app.connect("autodoc-process-signature", _signature)
    app.connect("autodoc-skip-member", _is_bare_field)
