"""The pages in headless Chromium. Any message on the console fails a test."""

import os
from pathlib import Path

import pytest

from comparing import PROGRAM, noisy, table
from harness import BUILD, absent, need_program, run
from pages import HOSTILE, diff_page, hostile, large, report_page, runs, staircase
from scene import scene
from tables import save

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
    from selenium.webdriver.support.wait import WebDriverWait
except ImportError:
    webdriver = None

pytestmark = pytest.mark.browser

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,900"]
SELECTED = "tr[aria-selected=true] td"


class Visitor:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(path.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def wait_for(self, view):
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.texts(f"main[data-view={view}]"))
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def follow(self, link, view):
        self.driver.find_element("link text", link).click()
        self.wait_for(view)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def tour(self):
        """The text of every view."""
        texts = {}
        for tab in self.driver.find_elements("css selector", "nav a"):
            view = tab.get_attribute("data-view")
            tab.click()
            self.wait_for(view)
            texts[view] = self.text("main")
            assert not self.texts("body img, main script, main b:not(.interval b)")
            assert "NaN" not in texts[view] and "undefined" not in texts[view]
        return texts


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not webdriver:
        absent("python3-selenium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('chromium')}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(need_program("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def visitor(browser):
    yield Visitor(browser)
    assert browser.get_log("browser") == []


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
    webdriver.ActionChains(visitor.driver).move_to_element_with_offset(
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
    WebDriverWait(visitor.driver, 60, 0.02).until(lambda _: "touch" in visitor.text("main"))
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
    visitor.open(report_page(scene("three.res")))
    visitor.follow("Time line", "timeline")
    assert visitor.texts(".spans span")
    visitor.find(".lanes").send_keys(Keys.DOWN, Keys.RIGHT)
    assert visitor.text(".status-row strong").startswith(visitor.texts(".lane strong")[1] + ", ")


def test_views_say_what_is_lacking(visitor):
    visitor.open(report_page(runs()))
    texts = visitor.tour()
    assert "No histogram" in texts["summary"] and "no time line" in texts["timeline"]
    assert "--embed-source" in texts["source"]
    visitor.open(report_page(save("1000,,cycles,500,100.00,,\n"), "--from", "perfstat"))
    assert "counted, not sampled" in visitor.tour()["flame"]


def test_a_large_result_says_that_it_is_pruned(visitor):
    visitor.open(report_page(large()))
    visitor.follow("Flame graph", "flame")
    visitor.press("/", "level999", Keys.ENTER)
    assert "15,002 call paths" in visitor.text("main")
    visitor.follow("Top-down", "top-down")
    assert visitor.text(SELECTED) == "level999" and visitor.find(SELECTED).is_displayed()
    assert len(visitor.texts("tr")) < 100


def test_without_a_bottom_up_tree_every_view_still_works(visitor):
    visitor.open(report_page(staircase()))
    texts = visitor.tour()
    assert "Callers are missing" in texts["bottom-up"]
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


def test_themes_follow_the_system_and_the_button(visitor):
    Path("in").write_text("main 1\n")
    visitor.open(report_page("in"))
    light = visitor.find("body").value_of_css_property("background-color")
    visitor.find("header button").click()
    dark = visitor.find("body").value_of_css_property("background-color")
    visitor.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    visitor.driver.refresh()
    assert visitor.find("body").value_of_css_property("background-color") == dark != light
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
