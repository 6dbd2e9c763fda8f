"""Selections in a report's page, against rreport's filters."""

import shlex
import sys
from collections import Counter
from urllib.parse import quote

import pytest

from browsers import PHONE, Keys, webdriver
from harness import BUILD, by_function, hotspots, library_client, run, table
from pages import report_page, runs
from scene import scene
from tables import save

pytestmark = pytest.mark.browser

ODD_BUILD = 'a=b, "<b>" 100%'
# Gives a test the unrounded figures that the views draw.
PROBE = """
window.figuresOf = (index) => {
  const report = readData();
  const { event } = new Profile(report, index);
  return JSON.parse(JSON.stringify({ ...event, names: report.symbols.map(({ name }) => name) }));
};
</script>
</body>"""


def service(run_count=1):
    run(library_client("write_service.c"), "service.res", run_count)
    return "service.res"


def probed(page):
    page.write_text(page.read_text().replace("</script>\n</body>", PROBE))
    return page


def address(options):
    """The address of the selection that these options of rreport make."""
    def escaped(text):
        return text.replace("%", "%25").replace(",", "%2C").replace("=", "%3D")

    lists = {}
    for option, value in zip(options[::2], options[1::2]):
        parts = value.split("=", 1) if option in ("--where", "--label") else [value]
        lists.setdefault(option[2:], []).append("=".join(map(escaped, parts)))
    return "#" + "&".join(f"{name}={quote(','.join(items))}" for name, items in lists.items())


def paths_on_page(event, tree):
    path, totals = [], {}
    for depth, symbol, total in list(zip(tree["depth"], tree["symbol"], tree["total"]))[1:]:
        path[depth - 1:] = [event["names"][symbol]]
        totals[";".join(path)] = total
    return totals


def paths_in_table(rows, column):
    paths = {"": None}
    for row in rows:
        paths[row["id"]] = ";".join(filter(None, [paths[row["parent"]], row["function"]]))
    return {paths[row["id"]]: float(row[column]) for row in rows}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-5)


def assert_same_figures(event, path, *options):
    options = "--event", event["name"], *options
    [whole] = hotspots(path, "--by", "event", *options)
    assert (event["value"], event["runCount"]) == close((float(whole["self"]), int(whole["runs"])))
    rows = by_function(path, *options)
    assert rows and [event["names"][row["symbol"]] for row in event["functions"]] == list(rows)
    for own, row in zip(event["functions"], rows.values()):
        assert [own["self"], own["total"]] == close([float(row["self"]), float(row["total"])])
        assert own["samples"] == int(row["samples"] or own["samples"])
        assert own["ci"] == (pytest.approx(float(row["self_ci95"]), rel=1e-5, abs=1e-5)
                             if row["self_ci95"] else None)
    for view, key, column in ("top-down", "topDown", "total"), ("bottom-up", "bottomUp", "self"):
        expected = paths_in_table(table(view, path, *options), column)
        assert paths_on_page(event, event[key]) == close(
            {name: value for name, value in expected.items() if value or view == "top-down"})


def assert_same_lines(event, path, *options):
    assert event["listings"]
    for listing in event["listings"]:
        rows = table("source", path, "--event", event["name"], "--function",
                     event["names"][listing["symbol"]], *options)
        assert sorted(line[:3] for line in listing["lines"] + listing["strays"] if line[2]) == [
            close(line) for line in sorted(
                [int(row["line"]), float(row["self"]), float(row["total"])] for row in rows)]
        assert [listing["hottest"]] == [int(row["line"]) for row in rows if row["hottest"] == "1"]


@pytest.mark.parametrize("run_count, own_options, selections", [
    (1, [], [["--time", "0.25:0.731"], ["--time", "1.5:"], ["--thread", "10"],
             ["--thread", "<b>a,b", "--time", ":0.9"], ["--process", "server"]]),
    (4, [], [["--where", "host=west"], ["--thread", "worker", "--time", "0.5:1.5"],
             ["--where", f"build={ODD_BUILD}", "--where", "host=east", "--thread", "12"]]),
    (4, ["--sum", "--no-inline"], [["--where", "build=O2", "--time", "1:2"]]),
    (1, ["--time", "0.5:"], [["--thread", "11"]]),
])
def test_a_selection_has_the_figures_of_the_command_line(visitor, run_count, own_options,
                                                         selections):
    page = probed(report_page(service(run_count), *own_options))
    for options in selections:
        visitor.open(page, address(options))
        event = visitor.script("return figuresOf(0)")
        assert_same_figures(event, "service.res", *own_options, *options)
        offered = shlex.split(visitor.text("main .note code"))
        assert hotspots("service.res", *offered) == hotspots("service.res", *options)
    assert_same_lines(event, "service.res", *own_options, *options)


def test_labels_scaled_values_and_merged_runs_select_as_on_the_command_line(visitor):
    run("rmerge", service(4), "-o", "merged.res")
    cases = [("service.res", 1, ["--label", "wait=futex", "--time", "1.05:1.8"]),
             ("merged.res", 1, ["--label", "state=running", "--where", "host=east"]),
             (scene("three.res"), 2, ["--thread", "app"]),
             (scene("three.res"), 0, ["--label", "task=parse", "--thread", "worker"])]
    for number, (path, index, options) in enumerate(cases):
        page = probed(report_page(path)).rename(f"{number}.html").resolve()
        visitor.open(page, address(options))
        assert_same_figures(visitor.script(f"return figuresOf({index})"), path, *options)


def test_a_recording_selects_as_on_the_command_line(visitor, perf_event):
    run("rcollect", "-q", "--wall", "--", "sh", "-c",
        f"sleep 0.1; exec {sys.executable} -c 'sum(range(9**7))'")
    options = ["--time", "0.05:"]
    visitor.open(probed(report_page("result.res")), address(options))
    event = visitor.script("return figuresOf(0)")
    rows = Counter()
    for row in event["functions"]:
        rows[event["names"][row["symbol"]], row["self"], row["total"]] += 1
    assert rows == Counter((row["function"], int(row["self"]), int(row["total"]))
                           for row in hotspots("result.res", "--event", event["name"], *options))


# ---- What the user does and sees ----

def chips(visitor):
    return visitor.texts(".selection .chip")


def drag(visitor, kind, start, end):
    """Along the first lane, between two fractions of its width."""
    left, top, width = visitor.script("""
        const track = document.querySelector('.lane:not(.axis) .track');
        const { left, top, width } = track.getBoundingClientRect();
        return [left, top, width];""")
    pointer = webdriver.common.actions.pointer_input.PointerInput(kind, kind)
    builder = webdriver.common.actions.action_builder.ActionBuilder(
        visitor.driver, mouse=pointer, duration=0)
    builder.pointer_action.move_to_location(round(left + start * width), round(top + 20))
    builder.pointer_action.pointer_down()
    for fraction in (start + end) / 2, end:
        builder.pointer_action.move_to_location(round(left + fraction * width), round(top + 22))
    builder.pointer_action.pointer_up()
    builder.perform()
    visitor.wait_until(lambda: chips(visitor))


def test_every_view_follows_a_drag_and_a_picked_thread(visitor):
    visitor.open(report_page(service()), "#view=timeline")
    drag(visitor, "mouse", 0.75, 0.25)
    visitor.driver.find_element("xpath", "//label[contains(., 'tid 11')]").click()
    assert chips(visitor) == ["time 0.5 to 1.55 s", "thread worker (11)"]
    options = "--event", "cycles", "--time", "0.5:1.55", "--thread", "11"
    rows = by_function("service.res", *options)
    hottest, *_ = rows.values()
    self, whole = f"{int(hottest['self']):,}", f"{sum(int(row['self']) for row in rows.values()):,}"
    assert f"{whole} of cycles" in visitor.text(".selection")
    texts = visitor.tour()
    assert all(self in texts[view] for view in ("summary", "bottom-up", "timeline"))
    assert whole in texts["flame"] and f"{int(rows['main']['total']):,}" in texts["top-down"]
    assert "Elapsed time1.050 s" in texts["summary"]

    visitor.follow("Summary", "summary")
    visitor.follow("parse", "bottom-up")
    visitor.follow("Open source", "source")
    for line in table("source", "service.res", "--function", "parse", *options):
        assert f"{int(line['total']):,}" in visitor.texts(".listing td")

    selected = visitor.driver.current_url
    visitor.driver.find_element("xpath", "//button[. = 'Clear selection']").click()
    assert not chips(visitor) and "time=" not in visitor.driver.current_url
    visitor.driver.back()
    visitor.wait_until(lambda: len(chips(visitor)) == 2)
    assert visitor.driver.current_url == selected
    visitor.find(".chip").click()
    assert chips(visitor) == ["thread worker (11)"]


def test_a_finger_selects_on_a_phone(visitor):
    visitor.resize(PHONE)
    visitor.open(report_page(service()), "#view=timeline")
    drag(visitor, "touch", 0.25, 0.75)
    assert chips(visitor) == ["time 0.5 to 1.55 s"]
    assert visitor.script("""
        const labels = [...document.querySelectorAll('.axis span')]
            .map((label) => label.getBoundingClientRect());
        return labels.length > 1 && document.body.scrollWidth <= innerWidth &&
            labels.every((label, i) => !i || labels[i - 1].right <= label.left)""")


def test_keys_select_zoom_and_clear(visitor):
    visitor.open(report_page(service()), "#view=timeline&lanes=process")
    steps = visitor.script("return history.length")
    visitor.find(".lanes").send_keys(Keys.HOME, Keys.PAGE_DOWN, Keys.DOWN)
    visitor.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT * 4).key_up(Keys.SHIFT).perform()
    visitor.press(Keys.SPACE)
    assert chips(visitor) == ["time 0.2 to 0.3 s", "process client (20)"]
    assert visitor.script("return history.length") in (steps + 2, 50)
    visitor.press("+", Keys.HOME)
    # A bin knows its own functions, whichever are hot elsewhere.
    assert visitor.text(".status-row strong").startswith("client, 0.2 to 0.202 s")
    for step in range(50):
        if "no samples" not in visitor.text(".status-row"):
            break
        visitor.press(Keys.RIGHT)
    stretch = f"{200 + 2 * step}ms:{202 + 2 * step}ms"
    row, *_ = hotspots("service.res", "--event", "cycles", "--time", stretch, "--process", 20)
    assert f"% {row['function']}" in visitor.text(".status-row .muted")
    visitor.press(Keys.ESCAPE, "-")
    assert not chips(visitor) and visitor.driver.current_url.endswith("lanes=process")


def test_a_thread_that_called_exec_has_its_usual_name(visitor):
    visitor.open(report_page(service()), "#view=timeline")
    assert [text.split("tid")[0] for text in visitor.texts(".lane label") if "tid 10" in text] \
        == ["server"]


def test_a_thread_without_a_lane_can_be_found_and_picked(visitor):
    path = save("".join(f"worker {100 + i} 1.{i:06}: {1000 - i} cycles: 400000 work (/app)\n"
                        for i in range(100)))
    visitor.open(report_page(path), "#view=timeline")
    assert visitor.texts(".lane strong")[-1] == "36 other threads"
    visitor.press("/", "190", Keys.ENTER, Keys.SPACE)
    assert chips(visitor) == ["thread worker (190)"]
    assert "910 of cycles" in visitor.text(".selection")


def test_wall_clock_lanes_show_running_and_waiting(visitor):
    visitor.open(report_page(service(), "--event", "wall-clock"), "#view=timeline")
    assert visitor.texts(".toolbar .legend li") == ["running", "ready", "waiting"]
    visitor.find(".lanes").send_keys(Keys.HOME, Keys.PAGE_DOWN)
    assert visitor.text(".status-row .muted") == "100.0% running"
    # No sample is stamped in this bin, but a wait passes through it.
    visitor.press(Keys.END, Keys.LEFT, Keys.LEFT)
    assert visitor.text(".status-row .muted") == "100.0% waiting"


def test_the_menu_selects_by_host_and_label(visitor):
    visitor.open(report_page(service(4)))
    visitor.find(".selection-opener > button").click()
    for choice in "west", ODD_BUILD:
        visitor.driver.find_element("xpath", f"//*[@popover]//button[. = '{choice}']").click()
    visitor.press(Keys.ESCAPE)
    assert chips(visitor) == ["host west", f"build {ODD_BUILD}"]
    visitor.driver.refresh()
    [whole] = hotspots("service.res", "--by", "event", "--event", "cycles", "--where", "host=west",
                       "--where", f"build={ODD_BUILD}")
    assert f"{int(whole['self']):,} of cycles" in visitor.text(".selection")
    visitor.follow("Runs", "runs")
    assert "Only one run" in visitor.text("main")


def test_an_address_that_selects_nothing_says_so(visitor):
    visitor.open(report_page(scene("three.res")), "#thread=absent&where=host=,%25&time=9:x&zoom=9:")
    assert "selection has no samples" in visitor.tour()["flame"]
    visitor.open(report_page(runs()).rename("runs.html").resolve(), "#time=1:2&where=run=")
    assert "selection has no samples" in visitor.text("main")


# ---- Results that a page has no room for ----

@pytest.mark.full
def test_shortened_stacks_keep_the_hot_functions_own_values_and_say_so(visitor):
    run(BUILD / "bench" / "write_stacks", "large.res", 100_000, 300_000)
    page = report_page("large.res")
    assert page.stat().st_size < 15e6
    options = "--time", "3:20", "--thread", "103"
    visitor.open(probed(page), address(options))
    assert "shortens rare stacks" in visitor.text(".selection")
    event = visitor.script("return figuresOf(0)")
    own = {event["names"][row["symbol"]]: row for row in event["functions"]}
    rows = hotspots("large.res", *options)
    assert event["value"] == sum(int(row["self"]) for row in rows)
    assert all(own[row["function"]]["self"] == int(row["self"]) for row in rows[:30])
    assert all(own[row["function"]]["total"] <= int(row["total"])
               for row in rows if row["function"] in own)


@pytest.mark.full
def test_very_many_runs_are_added_up_by_host_and_say_so(visitor):
    path = save("run,host,function,cpu_ms\n" + "".join(
        f"r{i},h{i % 3},f{i % 7},{i % 100}\n" for i in range(90_000)))
    page = report_page(path)
    assert page.stat().st_size < 15e6
    visitor.open(probed(page), "#where=host=h1")
    assert "adds up runs of the same host" in visitor.text(".selection")
    event = visitor.script("return figuresOf(0)")
    assert {event["names"][row["symbol"]]: row["self"] for row in event["functions"]} == close(
        {name: float(row["self"]) for name, row in by_function(path, "--where", "host=h1").items()})


@pytest.mark.full
def test_a_stretch_moves_to_the_ticks_that_the_page_keeps(visitor):
    page = report_page(service(500))
    assert page.stat().st_size < 15e6
    visitor.open(probed(page), "#time=0.50001:1.00002&thread=worker")
    assert chips(visitor)[0] == "time 0.5 to 1 s"
    assert_same_figures(visitor.script("return figuresOf(0)"), "service.res", "--time", "0.5:1",
                        "--thread", "worker")
