"""The commands on these pages print what is shown. test_docs.py runs their Python."""

import os
import re
import shutil
import subprocess

import pytest
from example_models import ROOT

COMMAND = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")


def commands(page):
    """Each command, the lines shown under it, and its status: 0 unless `echo $?` follows."""
    text = "".join(re.findall(r"^```console\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    for entry in re.split(r"(?m)^\$ (?!echo \$\?)", text)[1:]:
        lines, _, status = entry.partition("$ echo $?\n")
        command, *shown = lines.splitlines()
        yield command, shown, int(status or 0)


@pytest.mark.skipif(not COMMAND, reason="needs BACKSWEEP_COMMAND, or backsweep on PATH")
@pytest.mark.skipif(os.name == "nt", reason="the commands are for a POSIX shell")
@pytest.mark.parametrize("page", ["tutorial.md", "logs.md", "model-commands.md"])
def test_commands_print_what_is_shown(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "backsweep").symlink_to(os.path.abspath(COMMAND))
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    listed = list(commands((ROOT / "docs" / page).read_text(encoding="utf-8")))
    assert listed
    for command, shown, status in listed:
        done = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, (command, done.stderr)
        notes = done.stderr.splitlines()
        assert [line for line in shown if line not in notes] == done.stdout.splitlines(), command
