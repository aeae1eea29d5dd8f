"""Models, policies and values as files: what opens, what is refused, and what labels survive."""

import csv
import re
from pathlib import Path

import pytest
from running import LAKE, LAKE_POLICY, assert_within_bound, by_state, lines, run, table

V1 = Path(__file__).parent / "formats-v1"
HEADER = "state,action,next_state,probability,reward"
LABELS = [
    *["#1", "# not a comment", "a,b", "a;b", "a|b", "a\tb", " a", "a ", "a", "A", 'say "hi"', '""'],
    *[
        "two\nlines",
        "cr\rlf\r\n",
        "1",
        "01",
        "1.0",
        "1,0",
        "1e0",
        "1/3",
        "NA",
        "None",
        "nan",
        "é湖",
    ],
    *["state", "reward", "total", "uniform", "\\", "\\N", "&lt;", "\x1b[2J", "%s%n", "x" * 20_000],
]


def on_v1(command, *words):
    return run(command, V1 / "model.csv", "--gamma", 0.5, *words)


def test_version_1_keeps_opening():
    on_v1("check", "--values", V1 / "values.csv", "--policy", V1 / "policy.csv", "--tol", 1e-12)
    on_v1("check", "--values", V1 / "solved.csv", "--policy", V1 / "solved.csv", "--tol", 1e-12)
    assert_within_bound(run("evaluate", V1 / "process.csv", "--gamma", 0.5), {"a": 3, "b": 4})


@pytest.mark.parametrize(
    ("name", "words"), [("solved.csv", []), ("solved-horizon.csv", ["--horizon", 2])]
)
def test_version_1_is_what_solve_writes(name, words):
    def split(rows):
        return [float(row.pop("value")) for row in rows], [list(row.items()) for row in rows]

    values, labels = split(table(V1 / name))
    assert split(table(on_v1("solve", *words))) == (pytest.approx(values, abs=1e-6), labels)
    earned, _ = split(table(on_v1("evaluate", "--policy", V1 / name, *words)))
    assert earned == pytest.approx(values, abs=1e-6)


LAKE_TEXT = LAKE.read_text()


@pytest.mark.parametrize(
    "text",
    [
        LAKE_TEXT.replace("0.5", "1/2"),
        LAKE_TEXT.replace("0.5", "50 %"),
        LAKE_TEXT.replace("0.5", "0.4999999"),
        LAKE_TEXT.replace(",", " , ").replace("\n", "\r\n"),
        LAKE_TEXT.replace(HEADER, "s,a,s',p,r"),
        LAKE_TEXT.replace(HEADER, "State,Action,Next State,Probability,Reward (fish)"),
        "The state of the lake\n\n" + LAKE_TEXT + "# poor,dynamite,poor,1,99\n#done\n,,,,\n",
        "\n".join([HEADER, *sorted(LAKE_TEXT.split()[1:], key=lambda row: row[::-1])]),
    ],
)
def test_spellings_of_a_model(text):
    assert_within_bound(run("solve", "-", "--gamma", 0.9, text=text), {"rich": 55, "poor": 45})


@pytest.mark.parametrize("separator", [";", "\t", " ", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_results_keep_the_dialect_and_read_back(separator, encoding, tmp_path):
    model, best = tmp_path / "model.csv", tmp_path / "best.csv"
    text = LAKE_TEXT + "poor,leave,town,1,0\n"
    model.write_text(text.replace(",", separator).replace(".", ","), encoding=encoding)
    run("solve", model, "--gamma", 0.7, "-o", best)
    assert best.read_text(encoding).startswith(f"state{separator}value{separator}action\n")
    assert f"rich{separator}21,66" in best.read_text(encoding)
    run("check", model, "--gamma", 0.7, "--values", best, "--policy", best)
    policy = LAKE_POLICY.read_text().replace(",", separator)
    run("check", model, "--gamma", 0.7, "--values", best, "--policy", "-", text=policy)


@pytest.fixture(params=[",", ";", "\t"])
def ring(request, tmp_path):
    """Each label leads to the next by an action of its own name, so at gamma 0.5 it is worth 2."""
    path = tmp_path / "ring.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(HEADER.replace(",", request.param) + "\r\n")
        writer = csv.writer(file, delimiter=request.param, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([a, a, LABELS[i - 1], 1, 1] for i, a in enumerate(LABELS))
    return path, request.param


def test_hostile_labels_read_back_unchanged(ring, tmp_path):
    model, separator = ring
    best, log = tmp_path / "best.csv", tmp_path / "log.csv"
    run("solve", model, "--gamma", 0.5, "-o", best)
    assert [row["action"] for row in table(best, separator)] == LABELS
    common = [model, "--gamma", 0.5, "--policy", best]
    for done in [
        run("evaluate", *common),
        run("check", *common, "--values", best, "--explain", "\x1b[2J"),
        run("simulate", *common, "--runs", 2, "--seed", 1, "--log", log),
        run("learn", log, "--gamma", 0.5, "--method", "td"),
        run("learn", log, "--gamma", 0.5, "--method", "q"),
    ]:
        values = by_state(done, separator=separator)
        assert values == pytest.approx(dict.fromkeys(LABELS, 2), abs=1e-5)
        assert "\x1b" not in done.notes


def test_draw_escapes_labels(ring):
    def unescape(match):
        """A control character is drawn as its picture, from U+2400."""
        return (
            chr(int(match[1]) % 0x2400) if match[1] else {"n": "\n", '"': '"', "\\": "\\"}[match[2]]
        )

    dot = run("draw", ring[0]).stdout.decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]|&[^#]|x{16000}", dot)
    assert {int(code) for code in re.findall(r"&#(\d+);", dot)} & set(range(32)) <= {9, 13}
    strings = re.findall(r'^  s\d+ \[label="((?:[^"\\]|\\.)*)"\];$', dot.replace('" + "', ""), re.M)
    assert [re.sub(r"&#(\d+);|\\(.)", unescape, string) for string in strings] == LABELS


def test_a_label_may_start_with_a_hash_without_quotes():
    done = run("solve", "-", "--gamma", 0.5, text=lines(f"{HEADER} a,x,#1,1,0 #1,x,#1,1,1"))
    assert_within_bound(done, {"a": 1, "#1": 2})


def test_labels_that_are_column_names_do_not_move_the_header():
    text = lines("s,a,s',p,r state,action,reward,1,1 reward,action,state,1,1 x,action,x,1,1")
    assert_within_bound(
        run("solve", "-", "--gamma", 0.5, text=text), {"state": 2, "reward": 2, "x": 2}
    )


def test_likely_slips_get_a_note():
    text = lines(f"{HEADER},termnated rich,net,Rich,1,1,true")
    notes = run("solve", "-", "--gamma", 0.5, text=text).notes
    assert "not used: 'termnated'" in notes
    assert "no rows of their own: 'Rich'" in notes
    notes = run("draw", "-", text=LAKE_TEXT.replace("rich,rod", "RICH,rod")).notes
    assert "no row that leads there: 'RICH'\n" in notes
    assert run("draw", LAKE).notes == ""


@pytest.mark.parametrize(
    ("rows", "parts"),
    [
        ("a,x,a,1,0 b,x,a,-1/2,0 b,x,b,1.5,0", ["line 3:", "negative", "state 'b'"]),
        ("a,x,a,1,0 b,y,a,0.33,0 b,y,b,2/3,0", ["line 3:", "'b'", "'y'", "sum to 0.9966"]),
        ("a,x,a,1/0,0", ["line 2:", "'1/0' is not a finite number", "state 'a'"]),
        ("a,x,a,1/inf,0", ["line 2:", "not a finite number"]),
        ("a,x,a,1/2/2024,0", ["line 2:", "is not a number"]),
        ("a,x,a,1,", ["line 2:", "(reward)", "state 'a'"]),
        ("a,x,,1,0", ["line 2:", "(next_state)", "is empty"]),
        ("a,x,a,1", ["line 2:", "only 4 cells"]),
        ("", ["no rows"]),
    ],
)
def test_a_bad_model(rows, parts, tmp_path):
    (tmp_path / "m.csv").write_text(lines(f"{HEADER} {rows}"))
    done = run("solve", "m.csv", "--gamma", 0.5, status=2, cwd=tmp_path)
    assert [part for part in ["error: m.csv", *parts] if part not in done.notes] == []
    assert done.stdout == b""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no header"),
        ("state,action rich,net", "no column is named 'next_state'"),
        (f"{HEADER},Reward a,x,a,1,0,0", "fit reward equally"),
        (f"{HEADER},terminated a,x,a,1,0,maybe", "is not a flag"),
        (f"{HEADER},terminated a,x,a,1,0, b,x,a,1,0,false", "line 2: terminated is empty"),
    ],
)
def test_bad_columns(text, reason):
    assert reason in run("draw", "-", text=lines(text), status=2).notes


@pytest.mark.parametrize(
    ("option", "text", "parts"),
    [
        ("--policy", "state,action rich,net", ["'poor'"]),
        ("--policy", "state,action rich,net pour,rod", ["line 3:", "'pour' is not a state"]),
        ("--policy", "state,action rich,nett", ["line 2:", "'nett' is not an action", "'rich'"]),
        ("--policy", "state,action rich,net poor,rod poor,net", ["line 3:", "'poor'", "sum to 2"]),
        ("--policy", "state,action,p rich,net,1 poor,rod,-1", ["line 3:", "negative", "'poor'"]),
        ("--policy", "step,state,action 0.5,rich,net", ["line 2:", "not a step number"]),
        ("--policy", "step,state,action 0,rich,net 0,poor,rod", ["step column", "--horizon"]),
        ("--policy", "state,value rich,1", ["no column is named 'action'"]),
        ("--values", "state,value rich,55", ["state 'poor' has no value"]),
        ("--values", "state,value rich,55 Poor,45", ["line 3:", "'Poor' is not a state"]),
        ("--values", "state,value rich,55 rich,45", ["line 3:", "already has a value"]),
        ("--values", "state,value rich,55 poor,nan", ["line 3:", "finite", "'poor'"]),
        ("--values", "step,state,value 0,rich,1 1,rich,1", ["finite horizon"]),
    ],
)
def test_a_bad_policy_or_claim(option, text, parts, tmp_path):
    (tmp_path / "t.csv").write_text(lines(text))
    command = "check" if option == "--values" else "evaluate"
    done = run(command, LAKE, "--gamma", 0.9, option, "t.csv", status=2, cwd=tmp_path)
    assert [part for part in ["error: t.csv", *parts] if part not in done.notes] == []
    assert done.stdout == b""


def test_a_model_too_large_for_the_heaps_buffer():
    count = 200_000
    rows = "".join(f"state{i},go,state{(i + 1) % count},1,{i % 2 * 3}\n" for i in range(count))
    done = run("solve", "-", "--gamma", 0.5, text=f"{HEADER}\n{rows}")
    assert_within_bound(done, {f"state{i}": 2 + i % 2 * 2 for i in range(count)})
