"""Importing, configuring, and calling from Python's threads and child processes."""

import doctest
import inspect
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from problems import ESTIMATORS, WITHOUT_TIME

import backsweep


def run_python(code, **variables):
    settings = ("BACKSWEEP_NUM_THREADS", "OMP_NUM_THREADS", "BACKSWEEP_ISA")
    environment = {name: value for name, value in os.environ.items() if name not in settings}
    command = [sys.executable, "-c", f"import backsweep, os, sys\n{code}"]
    return subprocess.check_output(command, env=environment | variables, text=True, timeout=120)


def test_no_framework_is_imported():
    code = "from backsweep import *; returns([1], gamma=1); backsweep.gymnasium, backsweep.verl"
    modules = set(run_python(f"{code}; print(*sys.modules)").split())
    assert {"backsweep.gymnasium", "backsweep.verl"} < modules
    assert not {"torch", "jax", "cupy", "ml_dtypes", "scipy", "pandas"} & modules
    assert not {"gymnasium", "stable_baselines3", "verl", "ray"} & modules


def test_an_unknown_attribute_is_not_imported():
    with pytest.raises(AttributeError, match="no attribute 'sb4'"):
        _ = backsweep.sb4


@pytest.mark.parametrize(
    ("extra", "package", "use"),
    [("sb3", "stable_baselines3", "backsweep.sb3"), ("verl", "verl", "backsweep.verl.install()")],
)
def test_a_missing_package_names_its_extra(extra, package, use):
    code = f"sys.modules[{package!r}] = None\ntry: {use}\nexcept ImportError as error: print(error)"
    assert f"pip install 'backsweep[{extra}]'" in run_python(code)
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert f'\n{extra} = ["{package.replace("_", "-")}' in project


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({"BACKSWEEP_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, 3), ({"OMP_NUM_THREADS": "5"}, 5)],
)
def test_threads_come_from_the_environment(variables, expected):
    assert int(run_python("print(backsweep.get_num_threads())", **variables)) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_default_to_the_cpus_that_may_be_used():
    code = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert int(run_python(code + "print(backsweep.get_num_threads())")) == 1


def test_show_config_says_what_is_in_use():
    text = run_python("backsweep.show_config()", BACKSWEEP_ISA="scalar", BACKSWEEP_NUM_THREADS="37")
    assert "scalar" in text and "37" in text and backsweep.__version__ in text


@pytest.mark.parametrize("name", [*ESTIMATORS, "episode_returns"])
def test_public_calls_have_types_and_a_true_example(name):
    function = getattr(backsweep, name)
    parameters = inspect.signature(function).parameters
    assert name in backsweep.__all__ and set(parameters) < set(function.__annotations__)
    assert {"out"} | (set() if name in WITHOUT_TIME else {"axis", "offsets", "mask"}) < set(
        parameters
    )
    (example,) = doctest.DocTestFinder().find(function)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_citation_names_this_version():
    citation = (Path(__file__).parents[2] / "CITATION.cff").read_text()
    assert f"\nversion: {backsweep.__version__}\n" in citation


def test_the_package_says_that_it_is_typed():
    assert os.path.exists(os.path.join(os.path.dirname(backsweep.__file__), "py.typed"))


def test_calls_give_back_no_reference_that_they_did_not_take():
    """Python 3.11 counts those to None, also in a wheel that a later Python built."""
    threads = backsweep.get_num_threads()
    before = sys.getrefcount(None)
    for _ in range(500):
        backsweep.set_num_threads(threads)
        backsweep.mdp.Model.from_arrays([[1.0]], [0.0])
    assert sys.getrefcount(None) > before - 250


def test_only_one_header_includes_python():
    """It mends the macros that return None."""
    files = (Path(__file__).parents[2] / "python" / "extension").glob("*.[ch]")
    assert [file.name for file in files if "<Python.h>" in file.read_text()] == ["state.h"]


def test_python_threads_may_call_at_once():
    def first_return(reward):
        return backsweep.returns(np.full(600_000, reward), gamma=1)[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(first_return, range(12))) == [600_000 * i for i in range(12)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_may_use_threads():
    code = """
import multiprocessing, numpy
def first_return(steps):
    return backsweep.returns(numpy.ones(steps), gamma=1)[0]
first_return(2_000_000)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(first_return, [2_000_000]).get(60))
"""
    assert float(run_python(code, BACKSWEEP_NUM_THREADS="2")) == 2_000_000
