import collections
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from backends import BACKENDS, import_framework
from problems import ESTIMATORS, OVER_TIME

import backsweep

SEED = int(os.environ.get("BACKSWEEP_TEST_SEED", "1"))
# A file that lists the tests that passed, so that a second run can leave them out.
PASSED = os.environ.get("BACKSWEEP_TEST_PASSED")

# JAX shares the GPU with other libraries and workers, and would take most of its memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def assert_allclose(got, expected, *arguments, strict=False, _own=np.testing.assert_allclose, **kw):
    """With the `strict` that NumPy 1 lacks."""
    if strict:
        got, expected = np.asanyarray(got), np.asanyarray(expected)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    _own(got, expected, *arguments, **kw)


if np.__version__.startswith("1."):
    np.testing.assert_allclose = assert_allclose


@functools.cache
def why_missing(name):
    kind = BACKENDS[name]
    if not (kind.on_host or backsweep._core.built_for_cuda()):
        return "backsweep was built without CUDA"
    if not importlib.util.find_spec(kind.module):
        return f"{kind.module} is not installed"
    if not (kind.on_host or kind(importlib.import_module(kind.module)).finds_gpu()):
        return f"{kind.module} finds no GPU"
    return None


def is_wanted(name):
    """A back end that is required stays in, so that its absence fails."""
    required = "BACKSWEEP_TEST_ALL" if BACKENDS[name].on_host else "BACKSWEEP_TEST_GPU"
    return bool(os.environ.get(required)) or not why_missing(name)


WANTED = list(filter(is_wanted, BACKENDS))
ON_HOST = [name for name in WANTED if BACKENDS[name].on_host]
ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in WANTED if name not in ON_HOST]

collect_ignore = [
    *([] if ON_GPU else ["test_gpu.py", "test_gpu_calls.py", "test_gpu_other_calls.py"]),
    *([] if "torch" in WANTED else ["test_torch_autograd.py", "test_torch_compile.py"]),
    *([] if "jax" in WANTED else ["test_jax_transforms.py"]),
    *([] if sys.platform == "linux" else ["test_ray.py"]),  # it needs a network namespace
]


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA GPU")


def pytest_report_header():
    left_out = [
        f"no tests on {name}: {why_missing(name)}" for name in BACKENDS if name not in WANTED
    ]
    return [f"BACKSWEEP_TEST_SEED={SEED}", *left_out]


def sample_cases(items, most):
    """The same ones in every worker, and others for another seed."""
    cases = collections.defaultdict(list)
    for item in sorted(
        items, key=lambda item: hashlib.sha256(f"{SEED} {item.nodeid}".encode()).digest()
    ):
        cases[item.nodeid.partition("[")[0]].append(item)
    return [item for each in cases.values() for item in each[:most]]


@pytest.hookimpl(trylast=True)  # after -k and -m have chosen
def pytest_collection_modifyitems(config, items):
    if most := os.environ.get("BACKSWEEP_TEST_SAMPLE"):
        items[:] = sample_cases(items, int(most))
    if PASSED and Path(PASSED).exists():
        passed = set(Path(PASSED).read_text(encoding="utf-8").splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter):
    if PASSED:
        with open(PASSED, "a", encoding="utf-8") as file:
            file.writelines(f"{each.nodeid}\n" for each in terminalreporter.stats.get("passed", ()))


def open_backend(name):
    kind = BACKENDS[name]
    if reason := why_missing(name):
        (pytest.fail if is_wanted(name) else pytest.skip)(reason)
    made = kind(importlib.import_module(kind.module))
    with made.settings():
        yield made


@pytest.fixture(params=ON_HOST + ON_GPU)
def backend(request):
    yield from open_backend(request.param)


@pytest.fixture(params=ON_HOST)
def host_backend(request):
    yield from open_backend(request.param)


@pytest.fixture(params=ON_GPU)
def gpu_backend(request):
    yield from open_backend(request.param)


@pytest.fixture
def torch():
    return import_framework("torch")


@pytest.fixture
def jax():
    return import_framework("jax")


@pytest.fixture(params=OVER_TIME)
def call(request):
    """The name of each estimator over time that gives one result a step."""
    return request.param


@pytest.fixture(params=ESTIMATORS)
def any_call(request):
    """The same, and those without a time axis."""
    return request.param


@pytest.fixture
def rng(request):
    """A stream for this test alone, so that a failure repeats when the test is run by itself."""
    return np.random.default_rng([SEED, zlib.crc32(request.node.name.encode())])
