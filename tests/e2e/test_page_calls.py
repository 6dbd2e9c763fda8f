"""A page's view of one function's callers and callees, against those of rreport."""

import random

import pytest

from browsers import PHONE, Keys
from harness import table
from pages import data_of, deep, large, report_page
from tables import save

pytestmark = pytest.mark.browser


def symbol_of(page, name):
    return [symbol["name"] for symbol in data_of(page)["symbols"]].index(name)


def rows_on_page(visitor, title):
    cells = visitor.texts(f"table[aria-label={title}] tr[id] td")
    return {cells[i]: (cells[i + 4], cells[i + 1]) for i in range(0, len(cells), 6)}


def assert_same_calls(visitor, path, name, *options):
    """The figures are counts, which a page shows whole."""
    for title in "Callers", "Callees":
        rows = table(title.lower(), path, "--function", name, *options)
        assert rows_on_page(visitor, title) == {
            row["function"]: (f"{int(row['self']):,}", f"{int(row['total']):,}") for row in rows}


def test_figures_of_the_whole_and_of_a_selection_are_those_of_the_command_line(visitor):
    dice = random.Random(1)
    path = save("run,thread,stack,cycles\n" + "".join(
        f"r{dice.randrange(2)},t{dice.randrange(3)},"
        f"{';'.join(dice.choices('abcde', k=dice.randint(1, 9)))},{2 * dice.randint(1, 30)}\n"
        for _ in range(200)))
    page = report_page(path)
    for name, address, options in ("a", "", []), ("b", "&thread=t1", ["--thread", "t1"]):
        visitor.open(page, f"#view=calls&function={symbol_of(page, name)}{address}")
        assert len(rows_on_page(visitor, "Callers")) == 4
        assert_same_calls(visitor, path, name, *options)


def test_calls_that_the_tree_has_no_room_for_come_from_the_samples(visitor):
    chain = ";".join(f"level{i}" for i in range(1200))
    path = save(f"thread,stack,cycles\none,{chain};last,7\ntwo,main;last,2\n")
    page = report_page(path)
    visitor.open(page, f"#view=calls&function={symbol_of(page, 'last')}")
    assert_same_calls(visitor, path, "last")
    assert not visitor.texts("main .warning")
    visitor.open(report_page(large(width=1, depth=1200)), "#view=calls")
    visitor.reopen()
    assert "leaves out rare call paths" in visitor.text("main .warning")


def test_one_call_site_is_called_so_and_leads_to_all(visitor):
    page = report_page(deep(5))
    visitor.open(page, f"#view=flame&function={symbol_of(page, 'shared')}")
    assert "one call site of 5,500 in all" in visitor.text(".status")
    visitor.follow("Top-down", "top-down")
    assert "one call site: 4,500 of the function’s 5,500" in visitor.text(".call-site")
    visitor.follow("Add up all", "calls")
    assert rows_on_page(visitor, "Callers") == {"left4": ("4,500",) * 2, "right4": ("1,000",) * 2}
    assert "No callees" in visitor.text("main")


def test_each_step_to_a_neighbour_is_in_the_history_and_the_address(visitor):
    page = report_page(deep(5))
    visitor.resize(PHONE)
    visitor.open(page, f"#view=calls&function={symbol_of(page, 'left2')}")
    assert visitor.readable(".calls .name") == ["left1", "left2", "left3", "leaf2"]
    visitor.click(".calls a", "left3")
    visitor.wait_until(lambda: visitor.text(".subject .name") == "left3")
    visitor.travel(-1)
    assert visitor.text(".subject .name") == "left2"
    visitor.find("table[aria-label=Callers]").send_keys(Keys.DOWN)
    visitor.press(Keys.ENTER)
    visitor.reopen()
    assert visitor.text(".subject .name") == "left1"
