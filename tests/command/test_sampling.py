"""simulate and learn."""

import os
import signal
import statistics
import subprocess

import pytest
from running import COMMAND, LAKE, LAKE_POLICY, MODELS, by_state, lines, run, table

ON_LAKE = ["simulate", LAKE, "--gamma", 0.9, "--policy", LAKE_POLICY]
TRUTH = {"rich": 55, "poor": 45}


def log_of(model, gamma, policy, runs, *words):
    common = [model, "--gamma", gamma, "--policy", policy, "--runs", runs, "--seed", 1]
    return run("simulate", *common, *words, "--log", "-", "-o", os.devnull).stdout


def learn(text, method, *words, gamma=0.5, **options):
    return run("learn", "-", "--gamma", gamma, "--method", method, *words, text=text, **options)


def test_runs_average_to_the_lakes_values():
    done = run(*ON_LAKE, "--runs", 20_000, "--seed", 1)
    means, errors = by_state(done), by_state(done, "standard_error")
    for state, value in TRUTH.items():
        assert abs(means[state] - value) < 4 * errors[state] < 0.4
    assert "cut-off: 175 steps" in done.notes  # the least k with 0.9^k * 10 / 0.1 <= 1e-6


def test_only_the_seed_changes_the_runs():
    def output(seed, threads):
        environment = os.environ | {"BACKSWEEP_NUM_THREADS": str(threads)}
        return run(*ON_LAKE, "--runs", 3000, "--seed", seed, env=environment).stdout

    assert output(2**64 - 1, 1) == output(2**64 - 1, 3) != output(2**64 - 2, 1)


def test_the_note_does_not_call_what_follows_a_horizon_worthless():
    words = [*ON_LAKE, "--runs", 5, "--seed", 1, "--horizon", 3]
    assert "cut-off: none but the horizon, reached by 10 runs" in run(*words).notes
    assert "cut-off: 2 steps, reached by 10 runs" in run(*words, "--max-steps", 2).notes


def test_the_log_holds_the_runs_that_were_averaged(tmp_path):
    log = tmp_path / "log.csv"
    words = [*ON_LAKE, "--runs", 50, "--seed", 3, "--start", "poor", "--max-steps", 20]
    done = run(*words, "--log", log)
    assert done.stdout == run(*words).stdout
    assert "cut-off: 20 steps, reached by 50 runs" in done.notes
    rows = table(run("returns", log, "--gamma", 0.9))
    firsts = [float(row["return"]) for row in rows if row["step"] == "0"]
    assert by_state(done) == pytest.approx({"poor": statistics.mean(firsts)})
    assert [row["truncated"] for row in rows] == (["0"] * 19 + ["1"]) * 50


def test_values_are_complete_though_the_logs_reader_left(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words, out = [*ON_LAKE, "--runs", 100, "--seed", 1], tmp_path / "out.csv"
    run(*words, "--log", "-", "-o", out, stdout=writer, restore_signals=False)
    os.close(writer)
    assert out.read_bytes() == run(*words).stdout


def test_an_endless_run_at_gamma_1_fails_and_leaves_no_log(tmp_path):
    words = ["--policy", "uniform", "--runs", 2, "--seed", 1, "--max-steps", 50, "--log", "log.csv"]
    done = run("simulate", LAKE, "--gamma", 1, *words, status=2, cwd=tmp_path)
    assert "50" in done.notes
    assert "--max-steps" in done.notes
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_clears_the_progress_and_leaves_the_old_files(tmp_path):
    resource = pytest.importorskip("resource")

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell may ignore it
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**30, 2**30))  # in case no progress shows

    model, log = tmp_path / "model.csv", tmp_path / "log.csv"
    model.write_text(lines("state,next_state,probability,reward a,a,1,1"))
    log.write_text("old")
    words = "simulate model.csv --gamma .9 --runs 1000000000 --seed 1 --log log.csv -o out.csv"
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [COMMAND, *words.split()],
        stderr=theirs,
        cwd=tmp_path,
        preexec_fn=prepare,
    ) as process:
        os.close(theirs)
        shown = b""
        while b"%" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        while not shown.endswith(b"%\r\x1b[K"):
            shown += os.read(ours, 1000)
    os.close(ours)
    assert b"simulating: 0%" in shown
    assert process.returncode == -signal.SIGINT
    assert sorted(tmp_path.iterdir()) == [log, model]
    assert log.read_text() == "old"


@pytest.mark.parametrize("words", [["mc"], ["mc", "--visit", "every"], ["td"]])
def test_learning_approaches_the_exact_values(words):
    # Ten steps leave a third of the value after the cut, so treating it as an end would show.
    lake = log_of(LAKE, 0.9, LAKE_POLICY, 2000, "--max-steps", 10)
    assert by_state(learn(lake, *words, gamma=0.9)) == pytest.approx(TRUTH, abs=1.5)
    walk = log_of(MODELS / "randomwalk5.csv", 1, "uniform", 4000, "--start", "C")
    truth = {state: (i + 1) / 6 for i, state in enumerate("ABCDE")}
    assert by_state(learn(walk, *words, gamma=1)) == pytest.approx(truth, abs=0.04)


def test_q_learning_finds_the_cliffs_path():
    cliff = MODELS / "cliffwalking.csv"
    log = log_of(cliff, 0.99, "uniform", 30, "--max-steps", 20)
    learnt = learn(log, "q", "--per", "state", gamma=1)
    best = {row["state"]: row["action"] for row in table(learnt)}
    moves = {(row["state"], row["action"]): row["next_state"] for row in table(cliff)}
    path = ["36"]
    for _ in range(13):
        path.append(moves[path[-1], best[path[-1]]])
    assert path == [str(state) for state in [36, *range(24, 36), 47]]
    earned = run("evaluate", cliff, "--gamma", 1, "--policy", "-", text=learnt.stdout)
    assert "visits" not in earned.notes
    assert by_state(earned)["36"] == pytest.approx(-13)


def test_first_and_every_visit():
    log = lines("state,reward,done a,2,0 a,4,1")
    assert learn(log, "mc").stdout.decode() == lines("state,value,visits a,4,1")
    assert learn(log, "mc", "--visit", "every", gamma=1).stdout.decode() == lines(
        "state,value,visits a,5,2"
    )


def test_action_values():
    log = lines("obs,act,reward,done a,x,0,0 b,x,2,1 b,y,6,1")

    def values(*words):
        return {(r["state"], r["action"]): float(r["value"]) for r in table(learn(log, *words))}

    last = {("b", "x"): 2, ("b", "y"): 6}
    assert values("q") == pytest.approx({("a", "x"): 3} | last)
    assert values("td", "--per", "action") == pytest.approx({("a", "x"): 2} | last)


@pytest.mark.parametrize("method", ["mc", "td"])
@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("state,reward,next_state,terminated,truncated a,1,b,0,1 b,8,,1,0", []),
        ("s,r,s',terminated,truncated a,1,b,0,1 b,8,z,1,0", []),
        ("x,r,y,terminated,timeout a,1,b,0,1 b,8,z,1,0", ["--state", "x", "--next-state", "y"]),
        ("state,r,terminated,truncated a,1,0,1 b,0,0,0 b,8,1,0", ["--autoreset", "next-step"]),
        ("observation,reward,is_last,is_terminal a,1,0,0 b,,1,0 b,8,0,0 z,,1,1", []),
        ("episode,step,state,reward,done 0,1,b,8,1 0,0,a,1,0", []),
    ],
)
def test_a_cut_is_followed_by_the_next_states_value(log, words, method):
    assert by_state(learn(lines(log), method, *words)) == pytest.approx({"a": 5, "b": 8})


def test_a_log_without_end_flags_gets_a_warning():
    assert "name it with --done" in learn(lines("episode,state,r 0,a,1 0,a,1 1,a,1"), "td").notes


def test_next_states_that_do_not_follow_get_a_warning():
    log = lines("state,reward,next_state,done 1,1,2.0,0 2,1,,1")
    assert "such as '2.0' before '2'" in learn(log, "td").notes


@pytest.mark.parametrize(
    ("log", "method", "reason"),
    [
        ("reward,done 1,1", "mc", "name it with --state"),
        ("state,reward,done a,1,1", "q", "name it with --action"),
        ("state,reward,done a,1,0 ,1,1", "td", "line 3: column 1 (state): '' is empty"),
        ("state,reward,done", "td", "no steps"),
        ("state,action,r " + " ".join(f"{i},{i},0" for i in range(5000)), "q", "in bins"),
    ],
    ids=range(5),
)
def test_a_log_that_cannot_be_learnt_from(log, method, reason):
    assert reason in learn(lines(log), method, status=2).notes
