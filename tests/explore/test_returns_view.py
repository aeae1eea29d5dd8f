from reading import address, as_shown, numbers, texts
from running import column, lines, run

RESULTS = "#chain .result b"


def test_it_steps_backwards_to_the_commands_returns(visit):
    page = visit()
    assert texts(page, RESULTS) == ["?"] * 4
    page.click("#step")
    page.click("#step")
    assert texts(page, RESULTS) == ["?", "?", "11", "10"]
    page.click("#finish")
    expected = column(run("returns", "--gamma", 0.9, "--rewards", "10,0,2,10"))
    assert numbers(page, RESULTS) == as_shown(expected)
    assert texts(page, RESULTS)[0] == "18.91"
    assert numbers(page, "#sums td:last-child b") == as_shown(expected[::-1])


def test_the_forward_loop_is_shown_to_be_wrong(visit):
    page = visit("done=4")
    page.get_by_label("Forwards").check()
    assert texts(page, RESULTS) == ["10", "9", "10.1", "19.09"]
    assert "ends on 19.09, but the return is 18.91" in page.inner_text("#returns-comment")
    assert page.locator("#sums .differs").count() == 4


def test_edits_and_ends_agree_with_the_command_and_stay_in_the_address(visit):
    page = visit("done=4")
    page.click("#add-step")
    page.get_by_label("reward of step 4").fill("-3.5")
    page.fill("#returns-gamma", "0.8")
    page.get_by_label("end of step 0").select_option("terminated")
    page.get_by_label("end of step 2").select_option("cut off")
    page.get_by_label("value after step 2").fill("7")
    log = "reward,terminated,truncated,next_value 10,1,0,0 0,0,0,0 2,0,1,7 10,0,0,0 -3.5,1,0,0"
    expected = column(run("returns", "-", "--gamma", 0.8, text=lines(log)))
    for each in (page, visit(address(page))):
        assert numbers(each, RESULTS) == as_shown(expected)
        assert numbers(each, "#sums td:last-child b") == as_shown(expected[::-1])


def test_a_bad_number_is_explained_and_undone(visit):
    page = visit("done=4")
    page.fill("#returns-gamma", "1.5")
    assert page.inner_text("#notice").startswith("gamma: ")
    page.keyboard.press("Tab")
    assert page.input_value("#returns-gamma") == "0.9"
    assert texts(page, RESULTS)[0] == "18.91"
