"""Every spelling of a table is read, and written back as it came."""

import codecs

import pytest
from running import column, lines, refusal, returns


@pytest.mark.parametrize(
    "expected",
    [
        "reward;done<;return>\r\n1,5;FALSCH<;2,5>\r\n2;WAHR<;2>\r\n",
        "x;reward<;return>\n0,25;1<;1,5>\n0,5;1<;1>\n",
        "reward\tnote<\treturn>\n1\ta, b; c<\t1.5>\n1\t<\t1>\n",
        "x pos\treward\tdone<\treturn>\n5\t1\t0<\t1>\n",
        "x pos, reward<,return>\n5, 1<,1>\n",
        "op,reward<,return>\nsum,1<,1.5>\nsum,1<,1>\n",
        "reward|x<|return>\n1|a<|1>\n",
        "reward,x<,return>\r1,a<,1.5>\r1,b<,1>\r",
        "reward,x<,return>\r\r\n1,a<,1>\r\r\n",
        'reward,x<,return>\n"1,5",a<,"2,5">\n2,b<,2>\n',
        "reward<;return>\n1<;1,25>\n0,5<;0,5>\n",
        "\ufeffreward,x<,return>\n1,é<,1>\n",
        '"reward", "x"<,return>\n 1 , "a ""b"",\nc"<,1.5>\n"1",5" nail<,1>\n',
        "# reward done< return>\n1.0e+00  0.0e+00< 1.5>\n1.0e+00 1.0e+00< 1>\n",
        "# reward,done<,return>\n1,0<,1>\n",
        "#,reward<,return>\n#1,1<,1.5>\n#2,1<,1>\n",
        "Training rewards\nseed,42\n\nx,reward<,return>\na,1<,1>\n",
        "sep=;\nRun 3;;\n;;\nx;reward;y<;return>\n;;\na;1;b<;1>\n",
        "# it's \"odd\n# x, reward, done\nx,reward<,return>\na,1<,1.5>\n# pause\n#b,9\n\nb,1<,1>\n",
        "x,reward<,return>\na,1<,1.5>\nx,reward<,return>\nb,1<,1>\n",
        "reward,x,y<,return>\n1,a<,,1.5>\n1,a,b<,1>,,\n",
        "reward,x<,return>\n1,=1+1<,1><\n>",
        "reward,done<,return>\n",
    ],
)
def test_only_the_marked_text_is_added(expected):
    pieces = expected.replace(">", "<").split("<")
    assert returns("".join(pieces[::2])).stdout.decode() == "".join(pieces)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(encoding):
    mark, note = ("", "é") if encoding == "cp1252" else ("\ufeff", "é€😀")
    log = f"{mark}reward\tdone\tnote\r\n" + f"2\t1\t{note}\r\n" * 20_000
    expected = log.replace("note", "note\treturn").replace(note, f"{note}\t2")
    assert returns(log.encode(encoding)).stdout == expected.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_every_character_passes_through_utf16(encoding):
    points = [*range(0x7F, 0xD800), *range(0xE000, 0x110000)]
    notes = ["".join(map(chr, points[at : at + 1001])) for at in range(0, len(points), 1001)]
    log = "\ufeffreward,done,note\n" + "".join(f"2,1,{note}\n" for note in notes)
    expected = log.replace("\n", ",2\n").replace("note,2", "note,return")
    assert returns(log.encode(encoding)).stdout == expected.encode(encoding)


@pytest.mark.parametrize("broken", [b"\x00\xdc1\x00", b"\x00\xd81\x00", b"\x00\xd8\x00\xd8", b"1"])
def test_broken_utf16_is_refused_where_it_breaks(broken):
    assert "broken UTF-16 at byte 16" in refusal("\ufeffreward\n".encode("utf-16-le") + broken)


@pytest.mark.parametrize(
    "flags",
    [
        "False True",
        "FALSE TRUE",
        "0.0 1.0",
        "0,0 1,0",
        "no Yes",
        "FAUX VRAI",
        "f t",
        "np.False_ np.True_",
        "[False] [True]",
        "tensor(0.) tensor([True])",
    ],
)
def test_flags(flags):
    no, yes = flags.split()
    assert column(returns(f'reward,done\n2,"{no}"\n2,"{yes}"\n2,"{no}"\n')) == [3, 2, 2]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("+.5", 0.5),
        ("\u22122.", -2),
        ("1E-3", 0.001),
        ("1e-999", 0),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1.234", 1.234),
        ("[-1.5]", -1.5),
        ("np.float32(1.5)", 1.5),
        ("tensor([1.5], device='cuda:0')", 1.5),
    ],
)
def test_numbers(cell, value):
    assert column(returns(f'reward,done\n"{cell}",1\n')) == [value]


def test_a_doubtful_decimal_mark_is_not_guessed():
    log = lines('reward,done "1,250",1')
    assert "line 2: column 1 (reward): '1,250' may be" in refusal(log)
    assert column(returns(log, "--decimal", "comma")) == [1.25]
    assert column(returns(log, "--decimal", "point")) == [1250]
    assert column(returns(log + "0.5,1\n")) == [1250, 0.5]
    assert "--decimal" in refusal(lines("reward;done 1.250;1"))
    assert "line 3" in refusal(lines("reward;done 0,5;1 0.5;1"))


@pytest.mark.parametrize(
    "text",
    [
        "-1\n2\n4\n",
        "-1,2,4",
        "-1, 2, 4,\n",
        "-1 2\t4",
        "-1;2;4",
        "[-1. 2.\n 4.]",
        "# x\n-1\n\n2\n4",
    ],
)
def test_bare_lists(text):
    done = returns(text)
    assert done.stdout.startswith(b"step,reward,return\n")
    assert column(done) == [1, 4, 4]


@pytest.mark.parametrize(("names", "cells"), [(",", " "), (", ", " "), (" ", ","), (", ", ", ")])
def test_a_savetxt_header_may_have_its_own_separator(names, cells):
    done = returns(f"# reward{names}done\n2.0{cells}0.0\n2.0{cells}1.0\n")
    assert done.stdout.decode().splitlines() == [
        f"# reward{names}done{names[0]}return",
        f"2.0{cells}0.0{cells[0]}3",
        f"2.0{cells}1.0{cells[0]}2",
    ]


def test_a_comment_above_a_list_is_no_header():
    assert column(returns("# reward per step\n-1,2,4\n")) == [1, 4, 4]


def test_whole_numbers_from_a_german_spreadsheet_get_decimal_commas():
    assert b"1;FALSCH;1,5\n" in returns(lines("reward;done 1;FALSCH 1;WAHR")).stdout


def test_bare_lists_with_decimal_commas():
    assert column(returns("0,5;1,5"), separator=";") == [1.25, 1.5]
    assert column(returns("0,5\n1,5\n", "--decimal", "comma"), separator=";") == [1.25, 1.5]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("1,,2", "item 2: '' is not"),
        ("1\n2\nx\n4\n", "line 3: item 3: 'x'"),
        ("0,5\n1,5\n", "no header"),
        ("0,5 1,5", "--decimal comma"),
        ("x,reward\n\na,oops\nb,1\n", "line 3: column 2 (reward): 'oops' is not a number"),
        ('x,reward\n"a\nb",1\nc,\n', "line 4: column 2 (reward): '' is not a finite"),
        ("reward\n1\nNaN\n", "line 3"),
        ("reward\n1\n1e999\n", "line 3"),
        ('reward\n1\n""\n', "line 3"),
        ("reward,x\n1,a\n#N/A,b\n", "line 3"),
        ("reward,x\n1,a\n\x1b[2J,b\n", "'?[2J'"),
        ("reward,done\n1,0\n1,2\n", "line 3: column 2 (done): '2' is not a flag"),
        ("reward,done\n1,\n1,0\n", "line 2: column 2 (done): '' is empty"),
        ("reward,done\n1,0\n1\n", "line 3: column 2 (done) is missing"),
        ("reward,episode\n1,0\n1,n/a\n", "line 3: column 2 (episode): 'n/a' is no id"),
        ("x,reward\na,1\nb,2\nTotal,3\n\n", "line 4: column 1 (x): 'Total' looks like a total"),
        ("x,reward\na,1\nSum:,1\nMean,1\n", "line 3: column 1 (x): 'Sum:' looks like a total"),
        ("rewards,1,2,3\n", "line 1: names and numbers share"),
        ("rewards = [1,2,3]\n", "line 1: names and numbers share"),
        ("reward,timeout\n1,30\n", "--truncated none"),
        ("reward,step\n1,0\n1,x\n", "--step none"),
        ("reward,truncated,next_value\n1,1,\n", "line 2: column 3 (next_value)"),
        ("reward,done\n1,0\n1,5,0\n", "line 3: this row has 3 cells"),
        ('reward,x\n1,a\n1,"b\n1,"c"\n', "line 3: the quote that opens column 2 is not closed"),
        (b"SQLite format 3\0", "an SQLite database"),
        ("reward\n1\n".encode("utf-16-le"), "byte-order mark"),
        (codecs.BOM_UTF16_LE + b"r\x00\x00\xd8", "broken UTF-16"),
    ],
)
def test_bad_input_is_refused_with_its_place(text, reason):
    notes = refusal(text)
    assert "error: standard input" in notes
    assert reason in notes


def test_wide_and_long_rows_are_read():
    names = ",".join(f"obs_{i}" for i in range(210 * 160 * 3))
    row = "0," * (210 * 160 * 3)
    assert returns(f"{names},reward\n{row}3\n").stdout.endswith(b",0,3,3\n")
    assert returns(f"x,reward\n{'a' * 5_000_000},3\n").stdout.endswith(b"a,3,3\n")


def test_limits():
    assert "limit of 1000000 columns" in refusal("x," * 1_000_000 + "reward\n")
    assert "line 2: this line is longer than the limit of 64 MiB" in refusal(
        b"reward\n" + b"1" * (64 * 2**20 + 1)
    )
