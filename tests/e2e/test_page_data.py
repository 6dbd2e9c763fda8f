"""What the pages hold, against the other reports. No browser is needed."""

from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from comparing import diff, noisy, table
from harness import by_function, hotspots, run
from pages import (HOSTILE, SOURCE, Markup, data_of, diff_page, hostile, large, paths_of,
                   report_page, runs, staircase)
from scene import scene

ROUNDING = Decimal("1e-5")


def functions_of(data, event):
    return {data["symbols"][row["symbol"]]["name"]: row for row in event["functions"]}


@pytest.mark.parametrize("options", [[], ["--sum"]])
def test_functions_agree_with_hotspots(options):
    data = data_of(report_page(runs(), *options))
    assert [event["name"] for event in data["events"]] == ["cpu", "faults"]
    for event in data["events"]:
        expected = by_function("runs.csv", "--event", event["name"], *options)
        rows = functions_of(data, event)
        assert list(rows) == list(expected)
        for name, row in rows.items():
            assert [row["self"], row["total"]] == [
                Decimal(expected[name][column]) for column in ("self", "total")]
            assert abs(row["ci"] - Decimal(expected[name]["self_ci95"])) < ROUNDING


def test_each_run_is_beside_the_mean():
    data = data_of(report_page(runs()))
    faults = data["events"][1]
    assert (faults["value"], faults["runValues"]) == (8, [7, 8, 9])
    assert functions_of(data, faults)["load"]["runs"] == {"self": [0, 0, 0], "total": [7, 8, 9]}


def test_trees_run_both_ways():
    Path("in").write_text("main;a;leaf 5\nmain;b;leaf 3\nmain;a 2\n")
    data = data_of(report_page("in"))
    event, = data["events"]
    assert paths_of(data, event["topDown"], "total") == {
        "main": 10, "main;a": 7, "main;a;leaf": 5, "main;b": 3, "main;b;leaf": 3}
    assert paths_of(data, event["bottomUp"], "total") == {
        "leaf": 8, "leaf;a": 5, "leaf;a;main": 5, "leaf;b": 3, "leaf;b;main": 3,
        "a": 2, "a;main": 2}


def test_a_page_holds_samples_only_if_there_is_something_to_select():
    data = data_of(report_page(scene("three.res")))
    assert [run["hasTimeline"] for run in data["samples"]["runs"]] == [True] * 3
    assert [len(tasks["spans"]) for tasks in data["tasks"]] == [1] * 3
    data = data_of(report_page(scene("merged.res")))
    assert (data["samples"]["tickCount"], data["tasks"]) == (0, [])
    assert "samples" not in data_of(report_page(hostile()))


def test_source_is_read_from_disk_only_on_request():
    listing, = data_of(report_page(runs()))["events"][0]["listings"]
    assert "not embedded" in listing["obstacle"] and not any(line[3] for line in listing["lines"])
    listing, = data_of(report_page("runs.csv", "--embed-source"))["events"][0]["listings"]
    assert listing["hottest"] == 6
    assert [line[3] for line in listing["lines"]] == SOURCE.splitlines()[2:]
    assert {line[0]: line[1] for line in listing["lines"] if line[1]} == {
        int(row["line"]): Decimal(row["self"])
        for row in hotspots("runs.csv", "--by", "line", "--event", "cpu")
        if row["file"] and Decimal(row["self"])}


@pytest.mark.parametrize("write", [report_page, lambda path: diff_page(path, large(3, 3))])
def test_names_cannot_leave_the_data_and_nothing_is_fetched(write):
    page = write(hostile())
    markup = Markup(page)
    assert {symbol["name"] for symbol in data_of(page)["symbols"]} > set(HOSTILE.values())
    assert "<" not in markup.json
    assert Counter(tag for tag, _ in markup.tags) == Counter(
        html=1, head=1, meta=4, title=1, style=1, body=1, noscript=1, script=2)
    assert any(attributes.get("content", "").startswith("default-src 'none';")
               for _, attributes in markup.tags)


def test_a_large_result_is_pruned_and_keeps_its_totals():
    event, = data_of(report_page(large()))["events"]
    tree = event["topDown"]
    # The root, the deep stack, `main` and the light functions; one branch is too deep.
    light_count = len(tree["depth"]) - 1002
    assert light_count > 10_000 and max(tree["depth"]) == 1000
    assert tree["omitted"] == 40_000 - light_count + 1
    assert tree["total"][:2] == [80_000, 40_000]
    assert len(event["functions"]) + event["omittedFunctions"] == 45_001


@pytest.mark.parametrize("options", [[], ["--normalize"]])
def test_changes_and_frames_agree_with_rdiff(options):
    """The sides spread differently over two hosts, so their means are weighted."""
    def side(name, solve, counts):
        return table(name, [
            each for host, factor, count in zip("ab", (1, 2), counts)
            for each in noisy({"solve": solve * factor, "parse": 400 * factor}, count,
                              solve + count, host=host)])

    sides = side("base.csv", 1000, (3, 6)), side("new.csv", 1200, (6, 3))
    data = data_of(diff_page(*sides, *options))
    event, = data["events"]
    expected = diff(*sides, *options)
    assert [change["name"] for change in event["changes"]] == list(expected)
    assert expected["solve"]["verdict"] == "slower"
    for change in event["changes"][1:]:
        row = expected[change["name"]]
        assert change["verdict"] == row["verdict"] and change["ci"] > 0
        for column in ("base", "new"):
            frame = paths_of(data, event["tree"], column)[change["name"]]
            assert abs(change[column] - Decimal(row[column])) < ROUNDING
            assert abs(frame - Decimal(row[column])) < ROUNDING


def test_stacks_too_deep_to_invert_cost_only_the_farthest_callers():
    assert "limit" in run("rreport", "bottom-up", staircase(), status=1).stderr
    event, = data_of(report_page("stairs.res"))["events"]
    assert event["bottomUp"]["total"] == [10_000, *range(10_000, 9_000, -1)]
    assert event["topDown"]["total"][0] == event["functions"][0]["self"] == 10_000


def test_long_names_leave_a_page_small():
    Path("in").write_text("".join(f"main;{'<x>' * 600}{i} 1\n" for i in range(4000)))
    assert report_page("in").stat().st_size < 8e6


def test_a_tree_far_larger_than_the_page_keeps_its_heavy_branches():
    """The bottom-up tree has 3,000 chains of 100 callers, and every thirtieth is heavy."""
    callers = ";".join(f"c{i}" for i in range(100))
    Path("in").write_text("".join(f"{callers};f{i} {1 if i % 30 else 500}\n" for i in range(3000)))
    data = data_of(report_page("in"))
    tree = data["events"][0]["bottomUp"]
    totals = paths_of(data, tree, "total")
    chain = ";".join(reversed(callers.split(";")))
    assert all(totals[f"f{i};{chain}"] == 500 for i in range(0, 3000, 30))
    assert tree["omitted"] == 2900 and tree["total"][0] == 52_900


def test_changes_without_a_key_have_a_name_and_no_line():
    sides = [runs("base.csv"), runs("new.csv", seed=2)]
    changes = data_of(diff_page(*sides, "--by", "line"))["events"][0]["changes"]
    assert {(change["file"], change["line"]) for change in changes} \
        == {("", 0), ("app.c", 5), ("app.c", 6)}
    changes = data_of(diff_page(*sides, "--by", "label:phase"))["events"][0]["changes"]
    assert [change["name"] for change in changes] == ["[total]", "[none]"]
