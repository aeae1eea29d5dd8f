"""check, evaluate, solve and draw."""

# ruff: noqa: RUF001 (the working has real multiplication signs)

import json
from fractions import Fraction

import pytest
from running import (
    LAKE,
    LAKE_POLICY,
    LAKE_VALUES,
    MODELS,
    assert_within_bound,
    bound,
    by_state,
    lines,
    run,
    table,
)

TOO_HIGH = lines("state,value rich,60 poor,45")


def on_lake(command, *words, **options):
    return run(command, LAKE, "--gamma", 0.9, *words, **options)


@pytest.mark.parametrize("words", [[], ["--policy", LAKE_POLICY]])
def test_the_lakes_values_pass(words):
    done = on_lake("check", "--values", LAKE_VALUES, *words)
    assert done.stdout.startswith(b"state,value,lookahead,gap\n")
    assert by_state(done, "lookahead") == {"rich": 55, "poor": 45}
    assert bound(done) < 1e-9


def test_a_row_for_each_action_holds_its_q():
    done = on_lake("solve", "--per", "action")
    assert done.stdout.startswith(b"state,action,value\n")
    q = {(row["state"], row["action"]): float(row["value"]) for row in table(done)}
    right = {("rich", "rod"): 51.5, ("rich", "net"): 55, ("poor", "rod"): 45, ("poor", "net"): 41.5}
    assert q == pytest.approx(right)
    model = lines("state,action,next_state,probability,reward a,x,b,1,1 a,y,a,1,2 c,x,a,1,0")
    words = ["--gamma", 1, "--horizon", 2, "--per", "action", "--policy", "uniform"]
    rows = "step,state,action,value 0,a,x,1 0,a,y,3.5 0,c,x,1.5 1,a,x,1 1,a,y,2 1,c,x,0"
    assert run("evaluate", "-", *words, text=model).stdout.decode() == lines(rows)


def test_a_wrong_value_fails_with_its_working():
    words = ["--values", "-", "--policy", LAKE_POLICY, "--explain", "rich"]
    done = on_lake("check", *words, text=TOO_HIGH, status=1)
    assert by_state(done, "lookahead") == {"rich": 57.25, "poor": 47.25}
    assert by_state(done, "gap") == {"rich": -2.75, "poor": 2.25}
    assert "  net: 10 + 0.9 × (0.5 × 60 + 0.5 × 45) = 57.25\n" in done.notes
    assert "rod:" not in done.notes
    assert "the worst is state 'rich'" in done.notes
    assert bound(done) >= 5
    on_lake("check", *words, "--tol", 3, text=TOO_HIGH)


@pytest.mark.parametrize(
    ("words", "last"),
    [
        ([], "the best: max(56, 57.25) = 57.25"),
        (["--policy", "uniform"], "over the policy: 0.5 × 56 + 0.5 × 57.25 = 56.625"),
        (["--policy", "mixed.csv"], "over the policy: 0.25 × 56 + 0.75 × 57.25 = 56.9375"),
    ],
)
def test_the_working_covers_a_choice(words, last, tmp_path):
    mixed = "state,action,probability rich,net,1/2 rich,rod,1/4 rich,net,1/4 poor,rod,1"
    (tmp_path / "mixed.csv").write_text(lines(mixed))
    words = ["--values", "-", "--explain", "rich", *words]
    notes = on_lake("check", *words, text=TOO_HIGH, status=1, cwd=tmp_path).notes
    assert "  rod: 2 + 0.9 × 60 = 56\n" in notes
    assert f"  {last}\n" in notes


def test_the_working_shows_ends_and_differing_rewards(tmp_path):
    model = tmp_path / "model.csv"
    model.write_text(lines("s,s',p,r,terminated a,a,0.5,-2,0 a,a,0.25,4,1 a,z,0.25,0,0"))
    words = ["check", model, "--gamma", 0.5, "--values", "-", "--explain"]
    claim = lines("state,value a,-8")
    assert (
        "  0.5 × (-2) + 0.25 × 4 + 0.25 × 0 + 0.5 × (0.5 × (-8) + 0.25 × 0 + 0.25 × 0) = -2\n"
        in run(*words, "a", text=claim, status=1).notes
    )
    assert "no rows, so it is worth 0" in run(*words, "z", text=claim, status=1).notes


def test_returns_shows_its_backward_steps():
    words = ["returns", "--gamma", 0.9, "--rewards", "10,0,2,10"]
    done = run(*words, "--explain")
    assert done.stdout == run(*words).stdout
    assert done.notes.splitlines() == [
        "  step 3: 10 + 0.9 × 0 = 10",
        "  step 2: 2 + 0.9 × 10 = 11",
        "  step 1: 0 + 0.9 × 11 = 9.9",
        "  step 0: 10 + 0.9 × 9.9 = 18.91",
    ]


def test_always_the_net():
    done = on_lake("evaluate", "--policy", "-", text=lines("state,action rich,net poor,net"))
    assert_within_bound(done, {"rich": 290 / 11, "poor": 10})


def test_one_pipe_is_both_values_and_policy():
    done = on_lake("solve")
    assert [row["action"] for row in table(done)] == ["net", "rod"]
    on_lake("check", "--values", "-", "--policy", "-", text=done.stdout)


@pytest.mark.parametrize(
    "case", json.loads((MODELS / "index.json").read_text()), ids=lambda case: case["name"]
)
def test_known_models(case):
    common = [MODELS / case["model"], "--gamma", case["gamma"]]
    truth, policy = by_state(MODELS / case["values"]), case["policy"]
    if policy == "optimal":
        done = run("solve", *common)
        run("check", *common, "--values", "-", text=done.stdout)
        earned = run("evaluate", *common, "--policy", "-", text=done.stdout)
        assert by_state(earned) == pytest.approx(truth, abs=3e-6)
    else:
        done = run("evaluate", *common, "--policy", policy, cwd=MODELS)
    assert_within_bound(done, truth)


@pytest.mark.parametrize(("reward", "tol"), [(1, 1e-6), (1, 1e-13), (10**8, 1e-6)])
def test_the_bound_holds_for_the_printed_digits(reward, tol):
    text = lines(f"state,next_state,probability,reward a,a,1,{reward}")
    done = run("evaluate", "-", "--gamma", 0.25, "--tol", tol, text=text)
    assert abs(Fraction(table(done)[0]["value"]) - Fraction(4 * reward, 3)) <= bound(done) <= tol


def test_large_values_need_no_tolerance_and_small_ones_take_rtol():
    text = lines("state,next_state,probability,reward big,big,1,1e13 small,small,1,1e-30")
    done = run("evaluate", "-", "--gamma", 0.25, text=text)
    assert 1e-6 < bound(done) < 1
    assert abs(Fraction(table(done)[0]["value"]) - Fraction(4 * 10**13, 3)) <= bound(done)
    done = run("solve", "-", "--gamma", 0.25, "--rtol", 1e-12, text=text)
    assert float(table(done)[1]["value"]) == pytest.approx(4e-30 / 3, rel=1e-12, abs=0)
    assert "rtol" in run("solve", "-", "--gamma", 0.25, "--rtol", 1e-20, text=text, status=2).notes


def test_a_tolerance_that_cannot_be_met_is_an_error():
    done = on_lake("solve", "--tol", 1e-300, status=2)
    assert "tol" in done.notes
    assert done.stdout == b""


def test_the_last_step_of_a_horizon_is_greedy():
    rows = table(run("solve", LAKE, "--gamma", 1, "--horizon", 2))
    assert [tuple(row.values()) for row in rows] == [
        ("0", "rich", "15.5", "net"),
        ("0", "poor", "5.5", "rod"),
        ("1", "rich", "10", "net"),
        ("1", "poor", "1", "net"),
    ]


def test_an_infinite_value_names_its_state():
    notes = run("evaluate", LAKE, "--gamma", 1, "--policy", LAKE_POLICY, status=2).notes
    assert "'rich'" in notes or "'poor'" in notes
    assert "infinite" in notes


def test_a_false_claim_at_gamma_1_is_not_vouched_for(tmp_path):
    (tmp_path / "v.csv").write_text(lines("state,value a,7"))
    text = lines("state,next_state,probability,reward a,a,1,0")
    done = run("check", "-", "--gamma", 1, "--values", "v.csv", text=text, cwd=tmp_path)
    assert "error bound: infinite: " in done.notes or bound(done) >= 7


def test_draw_warns_that_it_writes_no_picture(tmp_path):
    assert "dot -Tpng" in run("draw", LAKE, "-o", tmp_path / "lake.png").notes
    assert run("draw", LAKE, "-o", tmp_path / "lake.dot").notes == ""


def test_draw():
    text = lines("s,a,s',p,r,terminated home,go,home,1/4,-1,0 home,go,out,3/4,2,1")
    assert run("draw", "-", text=text).stdout.decode().splitlines() == [
        "digraph model {",
        "  rankdir=LR;",
        '  s0 [label="home"];',
        '  s1 [label="out", peripheries=2];',
        "  a0 [shape=point];",
        '  s0 -> a0 [arrowhead=none, label="go"];',
        '  a0 -> s0 [label="p=0.25, r=-1"];',
        '  a0 -> s1 [label="p=0.75, r=2", style=dashed];',
        "}",
    ]
    process = run("draw", "-", text=lines("s,s',p,r a,a,1,2")).stdout
    assert b's0 -> s0 [label="p=1, r=2"];' in process


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("solve --gamma 1", "needs a model"),
        ("solve lake.csv", "needs --gamma"),
        ("solve lake.csv --gamma .9 --tol 0", "above 0"),
        ("solve lake.csv --gamma .9 --horizon 0", "whole number"),
        ("solve lake.csv --gamma .9 --policy uniform", "no option --policy"),
        ("evaluate lake.csv --gamma .9", "'rich' has a choice"),
        ("evaluate - --gamma .9 --policy -", "standard input cannot hold both"),
        ("evaluate lake.csv --gamma .9 --policy absent", "absent: cannot open it"),
        ("evaluate lake.csv --gamma .9 --policy random", "or the word uniform"),
        ("check lake.csv --gamma .9 --values 55,45", "--values takes a file"),
        ("check lake.csv --gamma .9", "needs --values"),
        ("check lake.csv --gamma .9 --values lake-values.csv --explain x", "'x' is not a state"),
        ("simulate lake.csv --gamma .9 --runs 1", "needs --seed"),
        ("simulate lake.csv --gamma .9 --runs 1 --seed -1", "--seed must be"),
        ("simulate lake.csv --gamma .9 --runs 1 --seed 18446744073709551616", "--seed must be"),
        ("simulate lake.csv --gamma .9 --runs 1 --seed 1 --log -", "a place each"),
        ("learn - --gamma .9 --method sarsa", "one of mc|td|q"),
        ("learn - --gamma .9 --method td --visit every", "only for --method mc"),
        ("returns - --gamma .9 --explain", "is for --rewards"),
        ("returns --gamma .9 --rewards 1 --explain=1", "takes no value"),
    ],
)
def test_bad_usage(words, reason):
    done = run(*words.split(), status=2, cwd=LAKE.parent)
    assert reason in done.notes
    assert done.stdout == b""


def test_a_cost_column_needs_minimize(tmp_path):
    costs = tmp_path / "costs.csv"
    costs.write_text(LAKE.read_text().replace("reward", "cost"))
    assert "--minimize" in run("solve", costs, "--gamma", 0.9, status=2).notes
    least = run("solve", costs, "--gamma", 0.9, "--minimize")
    assert by_state(least) == pytest.approx({"rich": 20, "poor": 10})
    words = ["--gamma", 0.9, "--minimize", "--values", "-", "--explain", "poor"]
    assert "the best: min(" in run("check", costs, *words, text=least.stdout.decode()).notes


def test_the_best_gains_read_as_a_policy():
    best = run("average", LAKE)
    assert best.stdout.decode() == lines("state,gain,bias,action rich,5,5,net poor,5,-5,rod")
    assert bound(best) < 1e-9
    assert run("average", LAKE, "--policy", "-", text=best.stdout.decode()).stdout == best.stdout
    mixed = run("average", LAKE, "--policy", "uniform").stdout.decode()
    assert mixed == lines("state,gain,bias,action rich,3.25,5.5, poor,3.25,-5.5,")


def test_average_takes_costs_and_a_tolerance():
    costs = LAKE.read_text().replace("reward", "cost")
    assert "--minimize" in run("average", "-", text=costs, status=2).notes
    assert by_state(run("average", "-", "--minimize", text=costs), "gain") == {"rich": 1, "poor": 1}
    laps = lines("state,next_state,probability,reward a,b,1,1e13 b,c,1,0 c,a,1,0")
    done = run("average", "-", text=laps)
    assert 1e-6 < bound(done) < 1
    assert abs(Fraction(table(done)[0]["gain"]) - Fraction(10**13, 3)) <= bound(done)
    assert "rounding keeps" in run("average", "-", "--tol", 1e-6, text=laps, status=2).notes


def test_simulate_follows_a_policy_with_steps():
    plan = run("solve", LAKE, "--gamma", 1, "--horizon", 2).stdout.decode()
    words = ["--gamma", 1, "--horizon", 2, "--policy", "-", "--runs", 5000, "--seed", 1]
    done = run("simulate", LAKE, *words, text=plan)
    assert by_state(done) == pytest.approx({"rich": 15.5, "poor": 5.5}, abs=0.3)
