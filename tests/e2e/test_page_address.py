"""A page's address holds its state: the history undoes steps, and a copy opens the same view."""

import pytest

from browsers import SELECTED, Keys
from pages import deep, diff_page, heap, report_page, runs

pytestmark = pytest.mark.browser

NAMES = "tr[id] td:first-child"


def flame_state(visitor):
    return (visitor.find("input[type=search]").get_attribute("value"), visitor.text(".status"),
            visitor.script("return document.querySelector('canvas').toDataURL()"))


def grid_state(visitor):
    return (visitor.texts("th[aria-sort$=scending]"), visitor.texts(SELECTED),
            visitor.find("tr[aria-selected=true]").get_attribute("aria-rowindex"),
            visitor.find("[aria-rowcount]").get_attribute("aria-rowcount"))


def test_back_and_forward_go_through_a_search_and_a_zoom(visitor):
    visitor.open(report_page(runs()), "#view=flame")
    states = [flame_state(visitor)]
    for keys in ("/", "parse"), (Keys.ENTER,), (Keys.ENTER,):
        visitor.press(*keys)
        states.append(flame_state(visitor))
    assert len(set(states)) == 4 and states[-1][0] == "parse"
    for state in states[-2::-1]:
        visitor.travel(-1)
        assert flame_state(visitor) == state
    visitor.travel(3)
    assert flame_state(visitor) == states[-1]


def test_a_zoomed_frame_is_in_sight_and_its_address_opens_the_same_call_site(visitor):
    visitor.open(report_page(deep()), "#view=flame")
    visitor.press("/", "shared", Keys.ENTER, "n", Keys.ENTER)
    zoomed = flame_state(visitor)
    assert "total 1,000" in zoomed[1]
    visitor.reopen()
    assert flame_state(visitor) == zoomed
    # It is the last row, and as wide as the graph.
    canvas = visitor.find("canvas")
    visitor.actions().move_to_element_with_offset(canvas, 0, 0).perform()
    assert visitor.text(".status strong").startswith("right")
    visitor.actions().move_to_element_with_offset(
        canvas, canvas.size["width"] // 2 - 5, canvas.size["height"] // 2 - 10).perform()
    assert visitor.text(".status") == zoomed[1]


def test_a_grid_keeps_its_filter_order_and_row(visitor):
    visitor.open(report_page(runs()), "#view=bottom-up")
    visitor.press("/", "pars")
    states = [grid_state(visitor)]
    for selector, text in (".twisty", ""), (NAMES, "load"), ("th button", "Function"):
        visitor.click(selector, text)
        states.append(grid_state(visitor))
    assert visitor.texts(NAMES) == ["parse", "load", "work"] and visitor.text(SELECTED) == "load"
    for state in states[-2::-1]:
        visitor.travel(-1)
        assert grid_state(visitor) == state
    visitor.travel(3)
    visitor.reopen()
    assert grid_state(visitor) == states[-1]


def test_sorting_keeps_the_selected_row_in_sight(visitor):
    visitor.open(report_page(deep()))
    visitor.follow("shared", "bottom-up")
    for view, title in ("Bottom-up", "bottom-up"), ("Top-down", "top-down"):
        visitor.follow(view, title)
        for column in "Function", "Function", "Self":
            visitor.click("th button", column)
            assert visitor.readable(SELECTED)[0] == "shared"


def test_another_event_opens_at_its_own_hotspots_unless_a_row_was_selected(visitor):
    visitor.open(report_page(heap(), "--event", "space"), "#view=bottom-up")
    assert visitor.text(SELECTED).endswith("Get0")
    visitor.click("header option", "objects")
    assert visitor.text(SELECTED).endswith("Get102") and grid_state(visitor)[2] == "2"
    visitor.find("tr[aria-rowindex='3'] td").click()
    visitor.click("header option", "space")
    assert visitor.text(SELECTED).endswith("Get101") and "2 B" in visitor.readable(SELECTED)


def test_a_frame_without_a_row_says_so(visitor):
    visitor.open(diff_page(runs("base.csv"), runs("new.csv", solve_ms=730)), "#view=flame")
    visitor.press("/", "work", Keys.ENTER)
    visitor.click("button", "Open its change")
    assert visitor.readable(".absence")[0].startswith("work has no row")
    assert visitor.texts(NAMES) and not visitor.texts(SELECTED)
    visitor.travel(-1)
    visitor.click("main option", "Base")
    visitor.reopen()
    assert visitor.text("main option:checked") == "Base"
    assert visitor.text(".status strong") == "work"


@pytest.mark.full
def test_an_edited_address_opens_a_view(visitor):
    page = report_page(runs())
    visitor.open(page)
    for view in list(visitor.views()):
        visitor.open(page, f"#view={view}&event=9&function=1e3&zoom=..7&path=0..9.&open=....1"
                           "&sort=-&up-sort=%&up-path=.&up-open=x&search=<b>")
        visitor.wait_for(view)
        assert visitor.text("main")
