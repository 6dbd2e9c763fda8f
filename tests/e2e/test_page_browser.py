"""The pages in headless browsers."""

import re

import pytest

from browsers import SELECTED, Keys
from comparing import PROGRAM, noisy, table
from harness import BUILD, run
from pages import HOSTILE, diff_page, hostile, large, report_page, runs, staircase
from scene import scene
from tables import save

pytestmark = pytest.mark.browser


def test_clicks_lead_from_the_summary_to_the_inner_loop(visitor, perf_event):
    run("rcollect", "--embed-source", BUILD / "examples" / "matrix", 400)
    visitor.open(report_page("result.res"))
    assert "Threads5" in visitor.texts(".tile") and visitor.texts(".histogram .column")
    visitor.follow("multiply", "bottom-up")
    assert visitor.text(SELECTED) == "multiply"
    assert "work" in visitor.texts("tr[aria-level='2'] td:first-child")
    visitor.follow("Open source", "source")
    hottest = visitor.text(".hottest .code").strip()
    assert hottest.startswith(("for (size_t k", "sum += element"))
    visitor.driver.back()
    visitor.wait_for("bottom-up")
    assert "worker" in visitor.tour()["timeline"]


def test_names_stay_text(visitor):
    visitor.open(report_page(hostile()))
    assert visitor.texts("main td a") == list(HOSTILE.values())
    visitor.follow("</script><b>", "bottom-up")
    texts = visitor.tour()
    assert all("</script><b>" in texts[view] for view in ("flame", "top-down", "source"))
    visitor.open(diff_page("hostile.folded", large(3, 3)))
    changes = visitor.tour()["changes"]
    assert all(name in changes for name in HOSTILE.values())


def test_the_flame_graph_by_keyboard_and_mouse(visitor):
    visitor.open(report_page(runs(), "--embed-source"))
    visitor.follow("Flame graph", "flame")
    visitor.press("/", "PARSE")
    assert visitor.text(".found").startswith("2 frames, 3")
    visitor.press(Keys.ENTER, Keys.UP)
    assert visitor.text(".status strong") == "work"
    visitor.press(Keys.RIGHT)
    assert visitor.text(".status strong") == "load"
    visitor.press(Keys.ENTER)
    assert visitor.find(".toolbar button").is_enabled()
    # Zoomed in, the middle of the graph is no longer `solve`.
    canvas = visitor.find("canvas")
    visitor.actions().move_to_element_with_offset(
        canvas, 0, canvas.size["height"] // 2 - 10).click().perform()
    assert visitor.text(".status strong") == "parse"
    visitor.press(Keys.ESCAPE, Keys.DOWN, Keys.DOWN, Keys.DOWN, "o")
    visitor.wait_for("source")
    assert "helper(); /* </script><b>&amp; */" in visitor.text(".hottest")


def test_grids_by_keyboard_and_the_choice_of_event(visitor):
    visitor.open(report_page(runs()))
    visitor.follow("parse", "bottom-up")
    visitor.press(Keys.DOWN, Keys.DOWN)
    assert visitor.text(SELECTED) == "load"
    visitor.press(Keys.LEFT, Keys.LEFT)
    assert visitor.texts("tr[id] td:first-child") == ["solve", "parse", "main", "load", "work"]
    assert visitor.texts(".runs > :nth-child(3n+1)") == ["Mean", "Run 1", "Run 2", "Run 3"]
    visitor.find("th button").send_keys(Keys.ENTER)
    assert visitor.texts("tr[id] td:first-child") == ["load", "main", "parse", "solve", "work"]
    visitor.follow("Runs", "runs")
    visitor.find("select").send_keys("faults")
    visitor.wait_until(lambda: "touch" in visitor.text("main"))
    assert visitor.texts("[aria-label^=Self] td") == ["touch", "8", "±2.48", "7", "8", "9"]


def test_a_step_away_is_not_undone_by_the_address_catching_up(visitor):
    """A selection reaches the address after a pause, which here ends just as the user leaves."""
    visitor.open(report_page(runs()))
    visitor.follow("parse", "bottom-up")
    visitor.driver.execute_script("""
        const later = setTimeout;
        let catchUp;
        window.setTimeout = (act) => { catchUp = act; };
        for (const key of ['End', 'Home', 'End'])
            document.querySelector('table').dispatchEvent(new KeyboardEvent('keydown', {key}));
        window.setTimeout = later;
        location.hash = '#view=flame';
        catchUp();""")
    assert visitor.driver.current_url.endswith("#view=flame")
    visitor.wait_for("flame")


def test_the_time_line_by_keyboard(visitor):
    visitor.open(report_page(scene("one.res")))
    visitor.follow("Time line", "timeline")
    assert visitor.texts(".spans span")
    visitor.find(".lanes").send_keys(Keys.DOWN, Keys.RIGHT)
    assert visitor.text(".status-row strong").startswith(visitor.texts(".lane strong")[1] + ", ")


def test_views_say_what_is_lacking(visitor):
    visitor.open(report_page(runs()))
    texts = visitor.tour()
    assert "CPU utilization" not in texts["summary"] and "no time line" in texts["timeline"]
    assert "--embed-source" in texts["source"]
    visitor.open(report_page(save("1000,,cycles,500,100.00,,\n"), "--from", "perfstat"))
    assert "counted, not sampled" in visitor.tour()["flame"]


@pytest.mark.full
def test_a_large_result_says_that_it_is_pruned(visitor):
    visitor.open(report_page(large()))
    visitor.follow("Flame graph", "flame")
    visitor.press("/", "level999", Keys.ENTER)
    assert re.search(r"leaves out 2\d,\d+ call paths", visitor.text("main"))
    visitor.follow("Top-down", "top-down")
    assert visitor.text(SELECTED) == "level999" and visitor.find(SELECTED).is_displayed()
    assert len(visitor.texts("tr")) < 100


@pytest.mark.full
def test_with_a_very_deep_recursion_every_view_still_works(visitor):
    visitor.open(report_page(staircase()))
    texts = visitor.tour()
    assert "deeper than 1,000 frames" in texts["bottom-up"]
    assert all("descend" in texts[view] for view in ("summary", "bottom-up", "top-down"))


def test_a_gate_that_passes_for_want_of_runs_says_so(visitor):
    sides = [table(f"{seed}.csv", noisy(PROGRAM, 3, seed, noise=0.2)) for seed in (1, 2)]
    visitor.open(diff_page(*sides, "--fail-above", 5))
    assert "Passedbut noise could hide more" in visitor.text(".tiles")
    assert "fewer than 5 runs" in visitor.text("main")


def test_a_series_has_a_chart_in_each_row(visitor):
    path = save("run,build,function,cpu_ms\n" + "".join(
        f"r{build}-{i},<b>{build},f,{100 + 50 * (build > 2) + i}\n"
        for build in range(5) for i in range(3)))
    visitor.open(diff_page(path, "--split", "build", "--series"))
    assert "Step at" in visitor.text("main")
    assert visitor.text(".group-chart.slower .named") == "<b>3: 151.0 ms"


def test_the_theme_follows_the_button_and_survives_a_reload(visitor):
    visitor.open(report_page(save("main 1\n")))
    light = visitor.background()
    visitor.find("header button").click()
    dark = visitor.background()
    visitor.driver.refresh()
    assert visitor.background() == dark != light
    visitor.find("header button").click()
    visitor.driver.refresh()
    assert visitor.background() == light


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_the_theme_follows_the_system(visitor):
    """Only Chromium's driver can pretend that the system's theme has changed."""
    visitor.open(report_page(save("main 1\n")))
    light = visitor.background()
    visitor.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    visitor.wait_until(lambda: visitor.background() != light)
    visitor.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_a_change_leads_to_its_frame(visitor):
    sides = runs("base.csv", count=6), runs("new.csv", solve_ms=730, count=6, seed=2)
    visitor.open(diff_page(*sides, "--fail-above", 5, status=4))
    name, *_, percent, interval, _, verdict = visitor.texts(SELECTED)
    assert (name, verdict) == ("solve app", "▲ slower, fails the gate")
    assert float(percent[:-1]) == pytest.approx(20, abs=0.5) and interval.startswith("±0.")
    visitor.find("table").send_keys(Keys.ENTER)
    visitor.wait_for("flame")
    assert visitor.text(".status strong") == "solve" and f"({percent})" in visitor.text(".status")
    # The foot of the graph: `solve` is orange, and `parse`, which did not change, is not.
    solve, parse = visitor.driver.execute_script("""
        const canvas = document.querySelector('canvas');
        const row = canvas.getContext('2d').getImageData(0, canvas.height - 8, canvas.width, 1);
        return [0.5, 0.8].map(x => 4 * Math.floor(x * canvas.width))
            .map(start => [...row.data.slice(start, start + 3)]);""")
    assert solve[0] - solve[2] > 100 > 30 > abs(parse[0] - parse[2])
