"""The header, time and discounts, doubts that are warned of, and where output goes."""

import os
import shutil
import subprocess

import pytest
from running import COMMAND, by_state, column, lines, refusal, returns, run, table

posix = pytest.mark.skipif(os.name == "nt", reason="needs links, owners or limits")


@pytest.mark.parametrize(
    "thought",
    [
        '"I expect reward at step one, so the episode is done after that"',
        "The lamp gives 2 reward and the hatch gives more reward later",
        '"a table:\nepisode,step,reward,done,value\n1,2,3,0,4\n1,3,3,1,4"',
    ],
)
def test_a_row_of_data_is_never_the_header(thought):
    assert column(returns(f"t,thought,reward\n0,{thought},1\n1,{thought},2\n2,{thought},4\n")) == [
        3,
        4,
        4,
    ]


@pytest.mark.parametrize(
    "above",
    [
        "Rewards,,\nSeed,3,\nRun,7,\n,,\n",
        "reward = dense\nseed = 3\nlr = 0.1\n",
        "reward: 1\nseed: 3\n",
        "Reward log\nseed 3\nlr 0.1\n",
        "episode,reward\n0,3\n\n",
    ],
)
def test_settings_or_a_summary_above_the_table(above):
    done = returns(above + lines("episode,step,reward,done 0,0,1,0 0,1,2,1"))
    assert done.stdout.decode().endswith(lines("0,0,1,0,2 0,1,2,1,2"))
    assert ("warning" in done.notes) == above.startswith("episode")


@pytest.mark.parametrize("mark", "\t;")
def test_names_beside_decimal_commas(mark):
    done = returns(f"1,5{mark}left\n3{mark}right\n", "--names", "reward,action")
    assert column(done, separator=mark) == [3, 3]


def test_a_resumed_run_with_another_column_is_refused_at_its_line():
    log = lines("episode,reward 0,1 0,1 episode,reward,value 1,1,3 1,1,2")
    assert "line 4: this row has 3 cells" in refusal(log)


def test_a_step_that_starts_with_a_hash_is_not_lost_in_silence():
    assert "warning: 1 line with # in front" in returns(lines("what,reward a,1 #2,1 b,1")).notes


def test_a_monitor_file_with_a_flag_is_a_row_per_episode():
    assert "row per episode" in refusal(
        lines("r,l,t,TimeLimit.truncated 10,10,0.1,False 12,12,0.2,True")
    )


def test_na_is_an_id_among_names_and_a_hole_among_numbers():
    assert column(returns(lines("env,reward NA,1 EU,2 NA,4 EU,8"))) == [3, 6, 4, 8]
    assert "line 3: column 1 (env): 'NA' is no id" in refusal(lines("env,reward 1,1 NA,2"))


@pytest.mark.parametrize(
    ("log", "expected", "warning"),
    [
        ("reward,step,done 2,7,0 2,8,1 2,0,0 2,1,0", [3, 2, 3, 2], "--step none"),
        ("reward,step,done 2,2,0 2,3,1 8,0,0 2,1,0", [3, 2, 9.75, 3.5], "put in its order"),
        ("reward,step 2,0 2,0 2,1", [2, 3, 2], "starts again"),
        ("reward,episode,done 2,0,1 2,0,0 2,1,1 2,1,0", [2, 2, 2, 2], "--start"),
        ("reward,episode 2,0 4,1 2,0 4,1", [3, 6, 2, 4], "--env episode"),
    ],
)
def test_two_readings_get_a_warning(log, expected, warning):
    done = returns(lines(log))
    assert column(done) == expected
    assert any("warning: " in line and warning in line for line in done.notes.splitlines())


def test_time_and_discount():
    log = lines("user;when;d;reward a;7,5;1;8 a;0;1;1 b;0;0,5;1 a;5;0,5;4 b;2,5;1;4")
    words = ["--episode", "user", "--time", "when", "--time-unit", 2.5]
    assert column(returns(log, *words), separator=";") == [8, 3, 3, 8, 4]
    assert column(returns(log, *words, "--discount", "d"), separator=";") == [8, 2.5, 2, 6, 4]
    assert "--time-unit needs a column of times" in refusal(log, "--time-unit", 2)


@pytest.mark.parametrize("method", ["mc", "td"])
def test_learn_discounts_by_time(method):
    log = lines("state,when,reward,done a,0,1,0 b,2,4,0 c,3,8,1")
    done = run("learn", "-", "--gamma", 0.5, "--method", method, "--time", "when", text=log)
    assert by_state(done) == pytest.approx({"a": 3, "b": 8, "c": 8})


def test_names():
    assert (
        returns("1 0\n2 1\n", "--names", "reward,done").stdout
        == b"reward done return\n1 0 2\n2 1 2\n"
    )
    assert "--names" in refusal(lines("1,0 2,1"))
    assert "line 1: no separator gives this row the 3 cells" in refusal(
        "1,0\n", "--names", "a,b,reward"
    )
    done = run("solve", "-", "--gamma", 0.5, "--names", "s,a,s',p,r", text="x,go,x,1,1\n")
    assert by_state(done) == pytest.approx({"x": 2})


def test_labels_stay_text_and_still_match(tmp_path):
    model, best = tmp_path / "model.csv", tmp_path / "best.csv"
    model.write_text(lines("state,action,next_state,probability,reward =a,@go,-1,1,1 -1,+x,=a,1,1"))
    run("solve", model, "--gamma", 0.5, "-o", best)
    assert [(row["state"], row["action"]) for row in table(best)] == [("'=a", "'@go"), ("-1", "+x")]
    run("check", model, "--gamma", 0.5, "--values", best, "--policy", best, "--tol", 1e-5)


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        (b"PAR1\x15\x04\x00", [], "Parquet"),
        (b"\x89HDF\r\n\x1a\n", [], "HDF5"),
        (b"\x1f\x8b\x08", [], "gzip -dc"),
        (b'{"rewards": [1]}\n', [], "JSON"),
        (b"when,reward\n2026-01-01,1\n", ["--step", "when"], "reads dates"),
    ],
)
def test_without_the_package_it_says_what_to_install(text, words, cause, tmp_path):
    alone = shutil.copy(COMMAND, tmp_path)
    done = subprocess.run([alone, "episodes", "-", *words], input=text, capture_output=True)
    assert done.returncode == 2
    assert cause in done.stderr.decode()
    assert "pip install 'backsweep[datasets]'" in done.stderr.decode()


@posix
def test_an_output_follows_a_link_to_nothing_and_keeps_its_owner(tmp_path):
    link, target = tmp_path / "link.csv", tmp_path / "target.csv"
    link.symlink_to("target.csv")
    returns("1\n", "-o", link)
    assert link.is_symlink() and target.read_text() == lines("step,reward,return 0,1,1")
    if os.geteuid() == 0:
        os.chown(target, 1234, 4321)
        returns("1\n", "-o", link)
        assert (target.stat().st_uid, target.stat().st_gid) == (1234, 4321)


def test_two_outputs_are_never_one_file(tmp_path):
    model = lines("state,next_state,probability,reward a,a,1,1")
    words = ["simulate", "-", "--gamma", 0.5, "--runs", 2, "--seed", 1, "-o", "out.csv"]
    run(*words, "--log", "./out.csv", text=model, cwd=tmp_path, status=2)
    assert os.listdir(tmp_path) == []


@posix
def test_piped_input_that_has_no_room_is_an_error():
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        "temporary copy"
        in returns("reward\n" + "1\n" * 3_000_000, status=2, preexec_fn=limit).notes
    )


def test_a_name_that_promises_another_format_gets_a_warning(tmp_path):
    assert "its name ends in .parquet" in returns("1\n", "-o", tmp_path / "out.parquet").notes
    assert "warning" not in returns("1\n", "-o", tmp_path / "out.txt").notes
