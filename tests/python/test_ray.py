"""Runs ray_cases.py on a cluster in a network namespace. Ray is never imported out here."""

import importlib.util
import os
import subprocess
import tempfile
from pathlib import Path

import loopback
import pytest

PASSED_ON = ("PATH", "PYTHONPATH", "LD_", "BACKSWEEP_", "PYTEST_ADDOPTS")


def environment(home):
    # Without this file Ray asks the clouds' metadata addresses, even with usage statistics off.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    return {name: text for name, text in os.environ.items() if name.startswith(PASSED_ON)} | {
        "HOME": home,
        "RAY_TMPDIR": home,
        "RAY_USAGE_STATS_ENABLED": "0",
        # On Linux too, this makes Ray take 127.0.0.1 instead of looking for a route outwards.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "OMP_NUM_THREADS": "1",
    }


def test_on_a_cluster_of_two_nodes():
    installed = all(map(importlib.util.find_spec, ["ray", "pyarrow", "pandas"]))
    if reason := loopback.why_unavailable() if installed else "ray[data] is not installed":
        (pytest.fail if os.environ.get("BACKSWEEP_TEST_ALL") else pytest.skip)(reason)
    cases = Path(__file__).with_name("ray_cases.py")
    # Not tmp_path: Ray's sockets need a short name.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        options = ["--tb=short", "-p", "no:cacheprovider", f"--basetemp={home}/cases"]
        run = subprocess.run(
            loopback.command("-m", "pytest", str(cases), *options),
            env=environment(home),
            timeout=600,
            check=False,
        )
    assert run.returncode == 0, "a case failed: see the captured output"
