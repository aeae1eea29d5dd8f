"""The package, the command and the C library, installed and used outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in {"PYTHONPATH", "MAKEFLAGS", "LD_LIBRARY_PATH"} and not name.startswith("GIT_")
}
# With the checkout's compiler, flags and relative paths, ccache already holds most objects.
LIKE_THE_CHECKOUT = {
    "CC": os.environ.get("CC", "cc"),
    "CMAKE_ARGS": os.environ.get("CMAKE_FLAGS", ""),
    "SKBUILD_BUILD_DIR": "build",
}
EXAMPLE_OUTPUT = """\
returns: 18.91 9.9 11 10
advantages at step 0: -0.1 1.3175
advantages at step 1: 0 1.15
advantages at step 2: -0.2 1
"""


def run(*command, cwd, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN_ENVIRONMENT | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_command_works(command, cwd):
    arguments = ["returns", "--gamma", "0.9", "--rewards", "10,0,2,10"]
    header, *rows = run(command, *arguments, cwd=cwd).split()
    assert header == "step,reward,return"
    assert [float(row.split(",")[2]) for row in rows] == pytest.approx([18.91, 9.9, 11, 10])
    assert subprocess.run([command, "returns"], capture_output=True, input=b"").returncode == 2


def build_in(folder, *command):
    variables = LIKE_THE_CHECKOUT | {"TMPDIR": folder, "CCACHE_BASEDIR": folder}
    run(*command, cwd=folder, **variables)


def copy_checkout(folder):
    """A git repository of the working tree, so that changes are tested before their commit."""
    copy = folder / "source"
    listing = run("git", "ls-files", "-z", "-c", "-o", "--exclude-standard", cwd=CHECKOUT)
    for name in listing.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_pip_installs_the_package_and_the_command(tmp_path, kind):
    source = copy_checkout(tmp_path)
    requirement = f"git+{source.as_uri()}"
    if kind != "git":
        build_in(tmp_path, sys.executable, "-m", "build", f"--{kind}", "--outdir", "dist", source)
        (requirement,) = (tmp_path / "dist").iterdir()
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv" / "bin" / "python"
    build_in(tmp_path, python, "-m", "pip", "install", requirement)

    installed = run(python, "-m", "pip", "freeze", cwd=tmp_path).splitlines()
    assert [line.split()[0].split("==")[0] for line in installed] == ["backsweep", "numpy"]
    code = "import backsweep; print(backsweep.__file__); print(backsweep.returns([1, 2], gamma=.5))"
    module, returns = run(python, "-c", code, cwd=tmp_path).splitlines()
    assert Path(module).is_relative_to(tmp_path) and Path(module).with_name("py.typed").exists()
    assert returns == "[2. 2.]"
    assert_command_works(python.with_name("backsweep"), tmp_path)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """What `make install` leaves, with the build and the sources gone."""
    work = tmp_path_factory.mktemp("library")
    source = copy_checkout(work)
    build_in(work, "make", "-C", source, "install", f"PREFIX={work / 'prefix'}")
    shutil.rmtree(source)
    return work / "prefix"


def test_the_installed_command(prefix, tmp_path):
    assert_command_works(prefix / "bin" / "backsweep", tmp_path)


@pytest.mark.parametrize("static", [[], ["--static"]], ids=["shared", "static"])
def test_the_example_builds_with_pkg_config(prefix, tmp_path, static):
    (found,) = prefix.rglob("backsweep.pc")
    query = ["pkg-config", *static, "--cflags", "--libs", "backsweep"]
    flags = shlex.split(run(*query, cwd=tmp_path, PKG_CONFIG_PATH=found.parent))
    run("cc", "-std=c11", *static, CHECKOUT / "examples" / "returns.c", *flags, cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path, LD_LIBRARY_PATH=found.parents[1]) == EXAMPLE_OUTPUT


def test_the_example_builds_with_the_cmake_package(prefix, tmp_path):
    shutil.copy(Path(__file__).parent / "consumer" / "CMakeLists.txt", tmp_path)
    shutil.copy(CHECKOUT / "examples" / "returns.c", tmp_path)
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    for program in ["build/with_shared", "build/with_static"]:
        assert run(program, cwd=tmp_path) == EXAMPLE_OUTPUT


def test_the_header_works_from_cpp(prefix, tmp_path):
    (library,) = prefix.rglob("libbacksweep.a")
    (tmp_path / "main.cpp").write_text(
        "#include <backsweep/backsweep.h>\n"
        "int main() { double r = 2, g; return bsw_discount(&r, 1, 1, &g) != BSW_OK || g != 2; }\n"
    )
    flags = ["-std=c++11", "-pedantic-errors", f"-I{prefix / 'include'}", "-pthread"]
    run("c++", *flags, "main.cpp", library, cwd=tmp_path)
    run("./a.out", cwd=tmp_path)
