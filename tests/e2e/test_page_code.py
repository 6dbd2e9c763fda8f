"""The page's instructions, and the other events and metrics of its source, against rreport's."""

import os
import platform

import pytest

from browsers import PHONE
from harness import run, table
from machine_code import assemble, build, everywhere, sampled, symbols_of
from pages import data_of, report_page
from tables import save

pytestmark = [pytest.mark.browser,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64")]

ROWS = """return [...document.querySelectorAll('.listing tbody tr:not(.aside)')].map((row) => [
    ...['.address', '.code', 'td'].map((cell) => row.querySelector(cell).textContent),
    row.classList.contains('loop')])"""


def open_at(visitor, page, function, rest="", view="assembly"):
    names = [symbol["name"] for symbol in data_of(page)["symbols"]]
    visitor.driver.get("about:blank")
    visitor.open(page, f"#view={view}&function={names.index(function)}{rest}")


def assert_like_command_line(visitor, path, function, *options):
    rows = table("assembly", path, "--function", function, "--event", "cpu-clock", *options)
    assert any(row["self"] != "0" for row in rows)
    assert visitor.script(ROWS) == [
        [row["address"][2:], row["instruction"], f"{row['self']} ns" * (row["self"] != "0"),
         row["hottest_loop"] == "1"] for row in rows]


def test_instructions_follow_the_selection(visitor):
    at = {name: start for name, (start, _) in symbols_of(assemble("x86_64")).items()}
    path = sampled("code.so", (at["outer"], 7), (at["outer"], 8), (at["rejoin"], 90),
                   (at["rare"], 31, 2), options=["--embed-code"], step_ns=10**8)
    os.remove("code.so")
    page = report_page(path)
    open_at(visitor, page, "loops")
    assert_like_command_line(visitor, path, "loops")
    assert "page-faults:u" in visitor.texts("th") and "31" in visitor.texts("td")
    assert "just after the costly instruction" in visitor.text("main")
    whole = visitor.script(ROWS)
    open_at(visitor, page, "loops", "&time=0:0.15")
    assert_like_command_line(visitor, path, "loops", "--time", "0:0.15")
    assert [row[3] for row in visitor.script(ROWS)] != [row[3] for row in whole], "another loop"


def test_the_view_opens_at_the_hottest_code_of_the_selection(visitor):
    at = {name: start for name, (start, _) in symbols_of(assemble("x86_64")).items()}
    page = report_page(sampled("code.so", (at["outer"], 1), (at["wide"], 5), (at["outer"], 90),
                               step_ns=10**8))
    for stretch, expected in ("", ["loops", "wide"]), ("0:0.15", ["wide", "loops"]):
        visitor.open(page, f"#view=assembly&time={stretch}")
        assert visitor.texts("main option") == expected
        assert visitor.text("main option:checked") == expected[0]


def test_builds_stay_apart_and_helpers_have_their_own_listing(visitor):
    for number, factor in (1, 77), (3, 77), (5, 123457):
        sampled("churn.so", *everywhere(build(factor=factor), number), name=f"{number}.res",
                options=["--embed-code"])
    run("rmerge", "1.res", "3.res", "5.res", "-o", "all.res")
    page = report_page("all.res")
    for function in "churn", "mix":
        open_at(visitor, page, function)
        assert_like_command_line(visitor, "all.res", function)
        assert "several builds" in visitor.text("main")
    chosen = table("runs", "3.res")[0]["run"]
    open_at(visitor, page, "churn", f"&where=run%3D{chosen}")
    assert_like_command_line(visitor, "all.res", "churn", "--where", f"run={chosen}")


def test_the_address_holds_jumps_lines_and_folds(visitor):
    source = "void far(volatile int *x)\n{\n    if (*x) {\n" + "*x = 1;\n" * 80 + "}\n}\n"
    run("gcc", "-O1", "-g", "-shared", "-nostdlib", save(source, "far.c"), "-o", "far.so")
    path = sampled("far.so", (symbols_of("far.so")["far"][0], 5), options=["--embed-code"])
    open_at(visitor, report_page(path, "--embed-source"), "far")
    folded = len(visitor.script(ROWS))
    visitor.find(".aside button").click()
    visitor.reopen()
    assert len(visitor.script(ROWS)) == len(table("assembly", path, "--event=cpu-clock")) > folded
    jump = visitor.text(".code a")
    visitor.find(".code a").click()
    visitor.reopen()
    assert visitor.readable(".wanted .address") == [jump.split("0x")[1]]
    visitor.script("document.querySelector('.listing').scrollTop = 0")
    visitor.follow("far.c:3", "source")
    assert "if (*x)" in visitor.text(".wanted")
    visitor.follow("3", "assembly")
    assert visitor.texts(".wanted .place a") == ["far.c:3"]
    visitor.resize(PHONE)
    visitor.reopen()
    assert visitor.readable(".hottest .code")
    assert len(visitor.text(".hottest .code")) > 20
    assert visitor.find(".hottest").rect["height"] < 26, "it takes one line"


def test_names_stay_text_and_missing_code_is_explained(visitor):
    name = "</script><img src=x><b>`"
    start = symbols_of(assemble("x86_64"))["wide"][0]
    run("objcopy", f"--redefine-sym=loops={name}", "-R", ".dynsym", "code.so")
    path = sampled("code.so", (start, 1))
    visitor.open(report_page(path))
    assert f"<{name}>" in visitor.tour()["assembly"]
    os.remove("code.so")
    open_at(visitor, report_page(path), "wide")
    assert "code.so: not found" in visitor.text(".lacking")


def test_other_events_stay_in_sight_beside_lines_without_text(visitor):
    path = save("event,unit,function,file,line,value\n" + "".join(
        f"{name},bytes,f,a.go,8,{1 << 30}\n" for name in ("alloc_objects", "alloc_space",
                                                          "inuse_objects", "inuse_space")))
    open_at(visitor, report_page(path), "f", view="source")
    assert visitor.readable("th") == visitor.texts("th") and len(visitor.texts("th")) == 8


def test_source_has_events_and_metrics_side_by_side(visitor):
    path = save("function,file,line,cycles,instructions\n"
                "solve,app.c,8,400,1000\nsolve,app.c,9,600,300\nsolve,app.c,11,0,77\n")
    open_at(visitor, report_page(path), "solve", view="source")
    titles = visitor.texts("th")
    columns = [visitor.texts(f"td:nth-child({titles.index(title) + 1})")
               for title in ("Line", "Self", "instructions", "IPC")]
    assert list(zip(*columns)) \
        == [("8", "400", "1,000", "2.50"), ("9", "600", "300", "0.50"), ("11", "", "77", "")]
