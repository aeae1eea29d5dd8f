"""Options, files, pipes and terminals."""

import os
import re
import signal
import subprocess
from importlib.util import find_spec

import pytest
from running import CARTPOLE, COMMAND, ROOT, lines, refusal, returns, run

ON_LOGS = ["returns", "advantages", "episodes"]
ON_MODELS = ["check", "evaluate", "solve", "average", "simulate", "learn", "draw"]
LARGE = "reward,done\n" + "2.000000000000000,1\n" * 300_000  # too large for the heap's buffer
WINDOWS = os.name == "nt"
not_on_windows = pytest.mark.skipif(WINDOWS, reason="needs links, modes or a pseudo-terminal")


def test_version():
    assert re.fullmatch(rb"backsweep \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize("name", [*ON_LOGS, *ON_MODELS, "audit"])
def test_help_and_manual_cover_every_option(name):
    assert name.encode() in run("--help").stdout
    text = run(name, "--help").stdout.decode()
    assert text.startswith(f"Usage: backsweep {name}")
    assert run("help", name).stdout.decode() == text
    pages = ["model-commands.md"] if name in ON_MODELS else ["logs.md"]
    pages += ["audit.md"] if name == "audit" else []
    manual = "".join((ROOT / "docs" / page).read_text("utf-8") for page in pages)
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("", "Usage"),
        ("retruns", "the commands are returns"),
        ("returns -", "needs --gamma"),
        ("advantages - --gamma 1", "needs --lam"),
        ("returns --gamma 1", "needs a log"),
        ("returns --gamma 1 --reward 1,2", "or a list, as in --rewards"),
        ("returns --gamma 1 10,-0.5,2", "put --rewards before them"),
        ("returns --gamma 1 --rewards 10 0 2", "commas part the rewards"),
        ("returns - --gama 1", "--gama (did you mean --gamma?)"),
        ("returns - --lambda 1", "(did you mean --lam?)"),
        ("returns - --next_value v", "(did you mean --next-value?)"),
        ("returns - --state s", "no option --state; see"),
        ("returns - --gamma", "--gamma needs a value"),
        ("returns - --gamma 1.5", "from 0 to 1, not '1.5'"),
        ("returns - --gamma nan", "from 0 to 1"),
        ("returns - --gamma 1 --gamma 0", "twice"),
        ("returns - --gamma 1 --rewards 1", "not both"),
        ("returns --gamma 1 --rewards 1,x", "--rewards: item 2: 'x'"),
        ("returns - --gamma 1 --n 2 --lam 1", "--lam for lambda-returns, not both"),
        ("returns - --gamma 1 --lam 2", "--lam must be a number from 0 to 1"),
        *(
            (f"returns - --gamma 1 --n={n}", "--n must be a whole number")
            for n in ["", "0", "-1", "2.5", "1.000", "1,000", "inf", "9" * 16]
        ),
        ("advantages - --gamma 1 --lam 1 --n 2", "no option --n"),
        ("returns a b --gamma 1", "one file"),
        ("episodes - --lam 1", "no option --lam"),
        ("episodes - --autoreset on", "next-step"),
        ("episodes - --decimal dot", "point or comma"),
        ("episodes absent.csv", "absent.csv: cannot open it"),
        (
            "episodes .",
            "directory" if find_spec("pyarrow") else "pip install 'backsweep[datasets]'",
        ),
        ("episodes --rewards 1 -o absent/out.csv", "cannot write to absent/out.csv"),
    ],
)
def test_bad_usage(words, reason, tmp_path):
    done = run(*words.split(), status=2, cwd=tmp_path)
    assert reason in done.notes
    assert done.stdout == b""


def test_a_file_may_be_named_like_a_list(tmp_path):
    (tmp_path / "1,2").write_bytes(b"reward\n7\n")
    assert run("returns", "1,2", "--gamma=1", cwd=tmp_path).stdout == b"reward,return\n7,7\n"


def test_output_may_replace_a_large_input_whose_name_is_not_ascii(tmp_path):
    log = tmp_path / "журнал 記録 🎲.csv"
    log.write_bytes(LARGE.encode())
    assert run("returns", log, "--gamma", 1, "-o", log).stdout == b""
    assert log.read_bytes() == returns(LARGE).stdout
    assert list(tmp_path.iterdir()) == [log]


@pytest.mark.skipif(not WINDOWS, reason="elsewhere the shell does it")
def test_wildcards_are_expanded():
    assert (
        run("episodes", CARTPOLE.with_name("cart*.csv")).stdout == run("episodes", CARTPOLE).stdout
    )


@not_on_windows
def test_output_may_replace_the_input_through_a_link(tmp_path):
    log, link = tmp_path / "log.csv", tmp_path / "link.csv"
    log.write_text(LARGE)
    log.chmod(0o640)
    link.symlink_to(log)
    assert run("returns", log, "--gamma", 1, "-o", link).stdout == b""
    assert log.read_bytes() == returns(LARGE).stdout
    assert log.read_text() == LARGE.replace("done", "done,return").replace(",1\n", ",1,2\n")
    assert link.is_symlink()
    assert log.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, log]


def test_a_failure_leaves_the_old_output(tmp_path):
    resource = pytest.importorskip("resource")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    out = tmp_path / "out.csv"
    out.write_text("old")
    refusal(lines("reward 1 x"), "-o", out)
    done = run("returns", CARTPOLE, "--gamma=1", "-o", out, status=2, preexec_fn=limit_file_size)
    assert f"cannot write to {out}" in done.notes
    assert out.read_text() == "old"
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.skipif(WINDOWS or not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in returns("1", stdout=full, status=2).notes


def test_a_large_pipe_needs_a_temporary_folder(tmp_path):
    variable = "TMP" if WINDOWS else "TMPDIR"
    environment = os.environ | {variable: str(tmp_path / "absent")}
    assert f"set {variable} " in returns(LARGE, status=2, env=environment).notes


@pytest.mark.parametrize("inherits_default", [False] if WINDOWS else [True, False])
def test_a_closed_pipe_is_quiet(inherits_default):
    reader, writer = os.pipe()
    os.close(reader)
    status = -signal.SIGPIPE if inherits_default else 0
    done = returns("1", stdout=writer, status=status, restore_signals=inherits_default)
    os.close(writer)
    assert done.notes == ""


@not_on_windows
def test_a_terminal_gets_an_aligned_table():
    ours, theirs = os.openpty()
    log = 'note,reward\n"é,\x1b",10\nlonger,1\n'
    subprocess.run(
        [COMMAND, "returns", "-", "--gamma=.5"], input=log.encode(), stdout=theirs, check=True
    )
    shown = b""
    while shown.count(b"\n") < 3:
        shown += os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
    assert shown.decode().splitlines() == [
        "  note  reward  return",
        "   é,?      10    10.5",
        "longer       1       1",
    ]
