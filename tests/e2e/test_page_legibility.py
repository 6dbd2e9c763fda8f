"""What a page must show, and that it can be read, on a desktop and on a phone."""

import re

import pytest

from browsers import DESKTOP, PHONE, SELECTED
from comparing import PROGRAM, noisy, recorded, table
from harness import run
from pages import deep, diff_page, heap, report_page, runs
from tables import save

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_deep_rows_keep_their_names(visitor, size):
    visitor.resize(size)
    visitor.open(report_page(deep()))
    visitor.follow("shared", "bottom-up")
    visitor.follow("Top-down", "top-down")
    assert visitor.readable(SELECTED)[0] == "shared"
    names, totals = (visitor.readable(f"tr[id] td:nth-child({n})") for n in (1, 2))
    assert len(names) == len(totals) > 8


def test_small_values_keep_their_digits(visitor):
    visitor.open(report_page(heap(), "--event", "space"), "#view=top-down")
    assert visitor.texts("tr[id] td:nth-child(2)")[1:5] == [
        "30.00 GiB", "2.0 MiB", "512 B", "100 B"]
    assert visitor.texts("tr[id] td:nth-child(3)")[1:3] == ["100.0%", "<0.1%"]
    assert not any("0.00 GiB" in text.replace("30.00", "") for text in visitor.tour().values())


def test_names_take_the_room_that_there_is_and_lose_their_path_first(visitor):
    module = "libpython3.11.so.1.0"
    visitor.open(report_page(save(f"function,module,cpu_ms\nunicodekeys_lookup,{module},5\n")))
    assert module in visitor.readable("td")
    visitor.follow("Bottom-up", "bottom-up")
    assert visitor.readable(SELECTED) == visitor.texts(SELECTED)
    visitor.resize(PHONE)
    for address in "", "#view=bottom-up":
        visitor.open(report_page(heap(), "--event", "space"), address)
        assert visitor.readable("td .name span")[0] == "pool.Get0"


def test_a_search_matches_modules(visitor):
    page = report_page(save("function,module,cpu_ms\ndeflate,libz.so,25\nmain,app,75\n"))
    visitor.open(page, "#view=flame")
    visitor.press("/", "libz")
    assert visitor.text(".found") == "1 frame, 25.0% of all"
    visitor.follow("Bottom-up", "bottom-up")
    visitor.press("/", "libz")
    assert visitor.texts("tr[id] td:first-child") == ["deflate"]


def test_no_card_is_empty(visitor):
    visitor.open(report_page(runs()))
    assert not visitor.texts(".card .lacking")
    visitor.follow("Bottom-up", "bottom-up")
    assert visitor.find("aside").is_displayed()
    visitor.press("/", "no such name")
    assert not visitor.find("aside").is_displayed()


def test_outliers_are_marked_as_on_the_command_line(visitor):
    path = table("runs.csv", noisy(PROGRAM, 11, 1) + noisy(PROGRAM | {"solve": 2000}, 1, 2))
    marks = re.findall(r"outlier \+\d+%", run("rreport", "runs", path).stdout)
    visitor.open(report_page(path), "#view=runs")
    assert len(marks) == 1 and visitor.readable("td:has(.badge)") == [f"Run 12 {marks[0]}"]


def test_every_view_warns_of_mixed_sides(visitor):
    path = save("run,side,function,cpu_ms\nr1,base,f,10\nr2,new,f,20\n")
    visitor.open(report_page(path))
    for _ in visitor.views():
        assert "mix side=base and side=new" in visitor.readable(".warning")[0]
    visitor.open(report_page(path, "--where", "side=new"))
    assert "mix side" not in visitor.script("return document.body.innerText")


def test_a_comparison_names_its_commands_and_has_its_verdicts_on_a_phone(visitor):
    sides = (recorded("base.csv", 1, command="./old"),
             recorded("new.csv", 2, PROGRAM | {"solve": 1300}, command="./new <b>"))
    visitor.resize(PHONE)
    visitor.open(diff_page(*sides))
    assert visitor.readable("h1") == [visitor.driver.title] == ["./old → ./new <b>"]
    assert "slower" in visitor.readable(".tile")[0]
    assert visitor.readable(SELECTED)[::2] == ["solve app", "▲ slower"]


def test_a_phone_has_the_name_of_the_program_in_its_title(visitor):
    command = "/opt/some/versions/3.11.7/bin/python3 app.py"
    visitor.open(report_page(recorded("one.csv", 1, command=command)))
    assert visitor.find("h1").text == command
    visitor.resize(PHONE)
    assert visitor.find("h1").text == "python3 app.py"


def test_a_phone_has_the_tab_and_the_code_in_sight(visitor):
    visitor.resize(PHONE)
    visitor.open(report_page(runs(), "--embed-source"))
    for view in visitor.views():
        assert visitor.readable("nav [aria-current=page]")
        assert visitor.script("""return [document.documentElement, document.querySelector('main')]
            .every((element) => element.scrollWidth <= element.clientWidth)"""), view
    visitor.follow("Source", "source")
    assert visitor.readable(".code") == visitor.texts(".code")
    assert "helper();" in visitor.text(".hottest .code")


def test_no_figure_is_cut(visitor):
    visitor.open(report_page(save("main;solve 123456789012\n")))
    for view in visitor.views():
        assert visitor.readable(".figure") == visitor.texts(".figure"), view
    visitor.open(report_page(save("run,function,cpu_ms\nr1,f,100\nr2,f,900\n")))
    assert "±5,082.5 ms" in visitor.readable(".figure")
