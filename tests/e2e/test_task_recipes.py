"""The recipes of docs/tasks.md, through rreport tasks and rdiff."""

from pathlib import Path

import pytest

from comparing import diff_rows
from harness import BUILD, fails, hotspots, run, table
from recording import SMALL_STACKS, build_marked, totals

POLLING = BUILD / "examples" / "polling"
SHORT_FUNCTION = BUILD / "examples" / "short_function"

pytestmark = pytest.mark.usefixtures("perf_event")


def tasks(path, *options):
    return table("tasks", path, *options)


def test_wasted_polls():
    run("rcollect", "-F", 4000, *SMALL_STACKS, "-o", "poll.res", POLLING, 8000)
    [task] = tasks("poll.res")
    assert list(task)[:6] == ["domain", "task", "count", "total_ns", "mean_ns", "max_ns"]
    assert (task["domain"], task["task"], task["count"]) == ("port 0", "wasted polls", "8000")
    assert 0 < float(task["thread_percent"]) < 100

    # What a poll costs beside a packet or a mark is up to the machine. But all polls cost the
    # same, and all save one in a hundred are wasted.
    wasted = totals("poll.res", "--label", "task=wasted polls")
    assert wasted["receive_burst"] == pytest.approx(0.99 * totals("poll.res")["receive_burst"],
                                                    rel=0.05)
    assert "forward" not in wasted
    inside = {row["task"]: int(row["self"]) for row in hotspots("poll.res", "--by", "task")}
    assert inside["wasted polls"] == wasted["main"]


def test_a_short_function():
    run("rcollect", "-o", "short.res", SHORT_FUNCTION, 5000)
    [task] = tasks("short.res")
    figures = {name: float(value) for name, value in list(task.items())[2:]}
    assert figures["count"] == 5000
    assert figures["mean_ns"] == pytest.approx(figures["total_ns"] / 5000)
    # One call in fifty does twenty times the work.
    assert 8 * figures["p50_ns"] < figures["p99_ns"] <= figures["max_ns"]
    assert "look up" in run("rreport", "tasks", "short.res").stdout


def test_tasks_merge_as_means():
    for calls in (100, 301):
        run("rcollect", "-o", f"{calls}.res", SHORT_FUNCTION, calls)
    total = sum(int(tasks(f"{calls}.res")[0]["total_ns"]) for calls in (100, 301))
    for options in ([], ["--collapse", "all"]):
        run("rmerge", "-o", "both.res", *options, "100.res", "301.res")
        [mean], [summed] = tasks("both.res"), tasks("both.res", "--sum", "--by", "thread")
        assert (mean["count"], float(mean["total_ns"]), mean["runs"]) == ("200.5", total / 2, "2")
        assert (summed["count"], summed["thread"]) == ("401", "short_function")


def test_rdiff_compares_durations():
    marked = build_marked()
    run("rcollect", "-o", "ab.res", "--repeat", 8, "--versus", f"{marked} nap 150", marked, "nap",
        5)
    rows = diff_rows("ab.res", "--by", "task", "--fail-above", 50, status=4)
    assert [(row["event"], row["task"], row["verdict"]) for row in rows] == [
        ("task-time", "[total]", "slower"), ("task-time", "nap", "slower")]
    assert rows[1]["pairs"] == "8"
    assert rows[1]["base"] == tasks("ab.res", "--where", "side=base")[0]["total_ns"]


def test_a_result_without_tasks_says_so():
    Path("typed.csv").write_text("function,cpu_ms\nf,1\n")
    assert "has no tasks" in run("rreport", "tasks", "typed.csv").stdout
    assert tasks("typed.csv") == []
    assert "only --by thread" in fails("rreport", "tasks", "typed.csv", "--by", "line", status=2)
