import pytest
from reading import address, as_shown, numbers, texts
from running import LAKE, MODELS, by_state, run

HEADER = "state,action,next_state,probability,reward\n"
LOOKAHEADS, GAPS, TRUTH = (f"#guesses td:nth-of-type({at})" for at in (2, 3, 4))
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_the_lake_agrees_with_the_command(visit, tmp_path):
    page = visit("view=model")
    assert texts(page, "#graph .state .name") == ["rich", "poor"]
    assert numbers(page, TRUTH) == [55, 45]
    assert numbers(page, TRUTH) == as_shown(by_state(run("solve", LAKE, "--gamma", 0.9)).values())
    assert numbers(page, LOOKAHEADS) == [57.25, 47.25]
    claim = tmp_path / "values.csv"
    for rich, poor in ((60, 45), (-3.5, 12)):
        page.get_by_label("guess for poor").fill(str(poor))
        page.get_by_label("guess for rich").fill(str(rich))
        claim.write_text(f"state,value\nrich,{rich}\npoor,{poor}\n")
        checked = run("check", LAKE, "--gamma", 0.9, "--values", claim, status=1)
        assert numbers(page, LOOKAHEADS) == as_shown(by_state(checked, "lookahead").values())
        assert numbers(page, GAPS) == as_shown(by_state(checked, "gap").values(), 4)
        assert numbers(page, "#model-tree .sum b") == numbers(page, LOOKAHEADS)[:1]


def test_a_dropped_file_is_solved_and_stays_in_the_address(visit):
    page = visit()
    file = MODELS / "frozenlake4.csv"
    page.evaluate(DROP, [file.name, list(file.read_bytes())])
    page.wait_for_selector("#page:has-text('of 16')")
    page.fill("#model-gamma", "0.99")
    expected = list(by_state(run("solve", file, "--gamma", 0.99)).values())
    for each in (page, visit(address(page))):
        assert numbers(each, TRUTH) == as_shown(expected[:10])
    page.click("#next-page")
    assert numbers(page, TRUTH) == as_shown(expected[10:])
    page.set_input_files("#model-file", MODELS / "gridworld4.csv")
    page.wait_for_selector("#page:has-text('States 1 to 10')")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_a_spreadsheet_keeps_its_labels(visit, encoding):
    page = visit("view=model")
    text = LAKE.read_text().replace(",", ";").replace(".", ",").replace("rich", "aisé")
    saved = text.replace("\n", "\r\n").encode(encoding)
    page.set_input_files("#model-file", {"name": "lac.csv", "mimeType": "", "buffer": saved})
    page.get_by_label("guess for aisé").wait_for()
    assert numbers(page, TRUTH) == [55, 45]
    assert page.input_value("#model-text") == text


def test_a_bad_file_gets_the_commands_message(visit, tmp_path):
    page = visit("view=model")
    files = {
        "sum.csv": f"{HEADER}a,x,a,0.5,1\n".encode(),
        "word.csv": f"{HEADER}a,x,a,1,<b>ten</b>\n".encode(),
        "columns.csv": b"a,b\n1,2\n",
        "empty.csv": b"",
        "picture.png": b"\x89PNG\r\n\x1a\n" + bytes(40),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        page.set_input_files("#model-file", tmp_path / name)
        page.wait_for_selector(f"#model-messages:has-text('{name}')")
        refusal = run("solve", name, "--gamma", 0.9, cwd=tmp_path, status=2).notes
        assert f"backsweep: {page.text_content('#model-messages')}\n" == refusal
    page.click("#open-lake")
    assert numbers(page, TRUTH) == [55, 45]
    assert not page.is_visible("#model-messages")


def test_a_file_past_the_limit_is_refused(visit):
    page = visit("view=model")
    large = {"name": "large.csv", "mimeType": "", "buffer": b"a" * (3 << 20)}
    page.set_input_files("#model-file", large)
    page.wait_for_selector("#model-messages:has-text('up to 2 MiB')")


def test_labels_stay_text(visit):
    page = visit("view=model")
    state, action = "<img src=x onerror=console.log(1)>", "</script><b>&amp;"
    page.fill("#model-text", f"{HEADER}{state},{action},{state},1,1\n")
    for each in (page, visit(address(page))):
        assert texts(each, "#guesses th") == texts(each, "#graph title") == [state]
        assert texts(each, "#model-tree .label") == [state, action, state]
        assert each.locator("img").count() == 0


def test_a_guess_that_is_refused_can_be_taken_back(visit):
    page = visit("view=model&guess=1.7e308,-1.7e308")
    page.click("#take-zeros")
    assert numbers(page, LOOKAHEADS) == [10, 1]
