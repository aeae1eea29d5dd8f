"""backsweep audit"""

import random

import pytest
from running import CARTPOLE, LOGS, lines, run, table


def audit(text, *words, column="mine", gamma=0.9, status=1):
    return run("audit", "-", "--gamma", gamma, "--column", column, *words, text=text, status=status)


def kinds(done):
    return [row["kind"] for row in table(done)]


def logged_gae(spelling, *, name="mine", keeps_truncation=True):
    """Two environments take turns. Every number is written with `spelling`."""
    generator, rows = random.Random(1), []
    for env in range(2):
        advantage, value = 0, generator.gauss(0, 3)
        for step in reversed(range(120)):
            terminated, truncated = step % 31 == 9, step % 31 == 24
            after = generator.gauss(0, 3) if terminated or truncated else value
            reward, value = generator.gauss(0, 1), generator.gauss(0, 3)
            worth = 0 if terminated or (truncated and not keeps_truncation) else after
            carried = 0 if terminated or truncated else advantage
            advantage = reward + 0.9 * worth - value + 0.9 * 0.8 * carried
            own = advantage if name == "mine" else advantage + value
            numbers = [format(number, spelling) for number in (reward, value, after, own)]
            rows.append([step, env, int(terminated), int(truncated), *numbers])
    header = f"step,env,terminated,truncated,reward,value,next_value,{name}\n"
    return header + "".join(",".join(map(str, row)) + "\n" for row in sorted(rows))


def test_a_finding_says_where_by_how_much_and_what_to_do():
    done = audit(lines("#title reward,mine 10,10 0,9 2,10.1 10,19.09"))
    (row,) = table(done)
    assert row.pop("message").endswith("Go from the last step to the first.")
    assert row == {
        "kind": "forward_pass",
        "status": "fault",
        "first_step": "0",
        "line": "3",
        "got": "10",
        "right": "18.91",
        "share": "1",
    }


def test_a_column_that_no_known_mistake_explains_gets_its_formula():
    generator, total, rows = random.Random(1), 0, []
    for _ in range(30):
        reward = generator.gauss(0, 1)
        total = reward - 0.9 * total
        rows.insert(0, f"{reward},{total}\n")
    done = audit("reward,mine\n" + "".join(rows))
    (row,) = table(done)
    assert row["kind"] == "other_formula"
    assert "yours is G[t] = r[t] - gamma*G[t+1] and it should be G[t] = r[t] + " in row["message"]
    assert "inside an episode, yours is   G[t] = r[t] - gamma*G[t+1]\n" in done.notes


def test_a_right_column_has_no_findings_and_says_what_went_untested():
    done = audit(lines("reward,mine 10,18.91 0,9.9 2,11 10,10"), status=0)
    assert kinds(done) == []
    assert "ok: 'mine' holds the right returns at 4 steps" in done.notes
    assert "untested, since the log has none: termination, truncation, mask" in done.notes


@pytest.mark.parametrize("spelling", ["", ".2f", ".4f", ".6f", ".4g", ".6g", ".8g", ".3e"])
@pytest.mark.parametrize("name", ["mine", "value_target"])
def test_few_digits_neither_cause_a_finding_nor_hide_one(spelling, name):
    assert kinds(audit(logged_gae(spelling, name=name), "--lam", 0.8, column=name, status=0)) == []
    faulty = logged_gae(spelling, name=name, keeps_truncation=False)
    assert kinds(audit(faulty, "--lam", 0.8, column=name)) == ["truncation_as_termination"]


def test_the_first_step_is_a_row_of_the_log():
    text = lines("env,reward,done,mine a,1,0,2.8 b,4,0,12 a,2,1,2 b,8,1,8")
    (row,) = table(audit(text))
    assert (row["kind"], row["first_step"], row["line"]) == ("unexplained", "1", "3")


def test_the_discount_that_was_used_is_recovered():
    logged = run("returns", CARTPOLE, "--gamma", 0.97).stdout
    (row,) = table(audit(logged, column="return", gamma=0.99))
    assert row["kind"] == "wrong_gamma" and "gamma = 0.97, not 0.99" in row["message"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (CARTPOLE, ["--n", 3]),
        ("spreadsheet_export.csv", []),
        ("vector_envs.csv", ["--autoreset", "next-step", "--lam", 0.5]),
    ],
)
def test_the_command_passes_its_own_audit(name, words):
    logged = run("returns", LOGS / name, "--gamma", 0.9, *words).stdout
    assert "ok: " in audit(logged, *words, column="return", status=0).notes


def test_a_forgotten_lam_is_suggested():
    assert "pass --lam or --n" in audit(logged_gae("", name="other"), column="other").notes


def test_holds_overrides_the_name():
    text = logged_gae("", name="other")
    assert "pass --holds returns" in audit(text, "--lam", 0.8, column="other").notes
    audit(text, "--lam", 0.8, "--holds", "returns", column="other", status=0)


@pytest.mark.parametrize(
    ("column", "words", "message"),
    [
        ("absent", [], "--column: no column is named 'absent'"),
        ("none", [], "--column: no column is named 'none'"),
        ("note", [], "line 2: column 3 (note)"),
        ("mine", ["--lam", 1], "advantages need a column of values"),
        ("mine", ["--holds", "advantages"], "needs --lam"),
        ("mine", ["--n", 2, "--lam", 1], "not both"),
    ],
)
def test_bad_usage(column, words, message):
    done = audit(lines("reward,mine,note 1,1,x"), *words, column=column, status=2)
    assert message in done.notes and done.stdout == b""
