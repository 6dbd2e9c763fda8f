"""The page of a million samples: what it costs to write, and how soon it answers a selection."""

import contextlib
import os
import re
import statistics
from pathlib import Path
from typing import Iterator

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

from measure import agree, output_of, print_header, print_row, race, report
from peers import compare, verdict, workload

VIEWS = ["summary", "timeline", "flame", "bottom-up", "top-down", "calls", "source"]
FLAGS = ["--headless", "--disable-gpu", "--window-size=1280,720", "--no-first-run",
         "--disable-background-networking", "--disable-component-update"]
GO_TO_ADDRESS = """
    const [address, done] = arguments;
    addEventListener('hashchange', () => requestAnimationFrame(() => setTimeout(done)),
                     {once: true});
    location.hash = address;"""


@contextlib.contextmanager
def chromium(page: Path) -> Iterator[WebDriver]:
    options = Options()
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with WebDriver(service=Service("chromedriver"), options=options) as driver:
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        driver.get(page.resolve().as_uri())
        # The page unpacks its samples soon after it opens.
        driver.execute_async_script("setTimeout(arguments[0], 1000)")
        yield driver


def busy_seconds(driver: WebDriver) -> float:
    """The CPU time of the page's main thread."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))


def selection_seconds(driver: WebDriver, address: str) -> float:
    before = busy_seconds(driver)
    driver.execute_async_script(GO_TO_ADDRESS, address)
    return busy_seconds(driver) - before


def check_selection(driver: WebDriver, result: Path) -> None:
    selection_seconds(driver, "#time=1:7")
    tiles = driver.find_element("css selector", ".tiles").text
    [event] = report(result, "--by", "event", "--time", "1:7")
    agree("the samples of a stretch", re.findall(r"([\d,]+) samples", tiles),
          [f"{int(event['samples']):,}"])


def bench_selections(title: str, result: Path, rounds: int) -> None:
    """Each selection is new, and has nearly all samples, which is the most work."""
    page = result.with_suffix(".html")
    output_of("rreport", "html", result, "-o", page)
    with chromium(page) as driver:
        opening = busy_seconds(driver)
        check_selection(driver, result)
        is_shortened = "shortens" in driver.find_element("css selector", ".selection").text
        times = {view: 1000 * statistics.median(
            selection_seconds(driver, f"#view={view}&time={(1 + place * rounds + turn) / 100}:")
            for turn in range(rounds)) for place, view in enumerate(VIEWS)}
    megabytes = page.stat().st_size / 1e6
    print_row(title, f"{megabytes:.1f} MB" + ", with shortened stacks" * is_shortened,
              f"{opening:.2f} s", ", ".join(f"{view} {ms:.0f} ms" for view, ms in times.items()),
              verdict("under 15 MB and 200 ms", megabytes < 15 and max(times.values()) < 200))


def bench_writing(result: Path, rounds: int) -> None:
    profile = result.with_suffix(".pb.gz")
    if not profile.exists():
        output_of("rconvert", result, "-o", profile)
    ours, bottom_up = race([["rreport", "html", result, "-o", "page.html"],
                            ["rreport", "bottom-up", result]], rounds)
    [theirs] = race([["go", "tool", "pprof", "-top", profile]], 1)
    print_header("Job", "libresult", "Peer", "Ratio", "Target")
    compare("The page of a million distinct stacks in 100,000 functions", ours, "pprof -top",
            theirs, 10, 400)
    compare("Their bottom-up tree", bottom_up, "pprof -top", theirs, 25, 400)


def run(rounds: int) -> None:
    python, stacks = Path("million.res"), Path("distinct.res")
    if not python.exists():
        output_of("rcollect", "-q", "-F", 20_000, "-o", "unfinished.res", "--", *workload(50))
        Path("unfinished.res").rename(python)
    output_of("write_stacks", stacks, 100_000, 1_000_000)
    [event] = report(python, "--by", "event")
    print_header("Page", "Size", "Opening", "A selection, in each view", "Target")
    bench_selections(f"CPython, {int(event['samples']):,} samples", python, rounds)
    bench_selections("A million distinct stacks", stacks, rounds)
    bench_writing(stacks, rounds)
