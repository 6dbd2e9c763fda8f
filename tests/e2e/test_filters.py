"""The filters, which must select alike in rreport and rconvert."""

from pathlib import Path

import pytest

from harness import MS, fails, hotspots, read_csv, run, table
from reports import facts, histogram, phases, text
from tables import save, write_started


def milliseconds(path, *options):
    return {row["function"]: float(row["self"]) / MS
            for row in hotspots(path, *options) if float(row["self"])}


@pytest.mark.parametrize("options, expected", [
    ("--process aide", {"assist": 100}),
    ("--process 10", {"serial": 100, "helper": 400, "leaf": 200}),
    ("--thread worker", {"helper": 400, "leaf": 200}),
    ("--thread 13", {"leaf": 200}),
    ("--time :0.25", {"serial": 100, "helper": 100, "leaf": 50}),
    ("--time 250ms:", {"helper": 300, "leaf": 150, "assist": 100}),
    ("--label phase=setup", {"serial": 100}),
    ("--label phase=setup --label phase=solve", {"serial": 100, "helper": 400, "leaf": 200}),
    ("--function solve", {"helper": 400, "leaf": 200}),
    ("--function helper", {"helper": 400}),
    ("--function ^(main|ass)", {"serial": 100, "assist": 100}),
    ("--where host=alpha --thread worker --function leaf --time 0.3:0.35", {"leaf": 50})])
def test_filter(options, expected):
    path = phases()
    assert milliseconds(path, *options.split()) == expected
    roots = [row for row in table("top-down", path, *options.split()) if not row["parent"]]
    assert sum(int(row["total"]) for row in roots) == sum(expected.values()) * MS
    for output in ("kept.res", "kept.csv", "kept.pb.gz"):
        run("rconvert", path, "-o", output, *options.split())
        event = ("--event", "cpu-clock")
        assert milliseconds(output, *event) == expected, output


def test_a_time_range_cuts_the_histogram_too():
    path = phases()
    assert histogram(path, "--time", "0.05:0.25")[1] == pytest.approx([100, 50, 0, 50], abs=1e-3)
    found = facts(path, "--time", "0.05:0.25")
    assert (found["elapsed_time"], found["cpu_time"]) == (200 * MS, 200 * MS)


def test_reports_say_when_a_filter_hides_busy_threads():
    assert "Only what the filter kept" in text(phases(), "--thread", "13")
    assert "with what the filter kept" in text("hotspots", "phases.res", "--thread", "13")
    assert "filter kept" not in text("hotspots", "phases.res", "--function", "leaf")


def test_where_picks_runs():
    path = save("host,build,function,cpu_ns\na,O2,f,1000000\nb,O2,f,3000000\nc,O3,f,8000000\n")
    assert milliseconds(path, "--where", "build=O2") == {"f": 2}
    assert milliseconds(path, "--where", "host=b", "--where", "host=c") == {"f": 5.5}
    run("rconvert", path, "-o", "kept.res", "--where", "host=b", "--where", "build=O2")
    assert [row["host"] for row in table("runs", "kept.res")] == ["b"]


@pytest.mark.parametrize("tool", [("rreport",), ("rconvert", "-o", "out.res")])
def test_filters_that_cannot_apply(tool):
    run("rmerge", "-o", "sums.res", phases())
    assert "no run has host=beta" in fails(*tool, "sums.res", "--where", "host=beta")
    assert "no time line" in fails(*tool, "sums.res", "--time", "1:2")
    assert "the pattern '['" in fails(*tool, "sums.res", "--function", "[")
    assert "ends after it starts" in fails(*tool, "sums.res", "--time", "2:1", status=2)
    assert "no sample passes" in run(*tool, "sums.res", "--thread", "nobody").stderr


def test_a_label_of_runs_is_not_mistaken_for_one_of_samples():
    path = save("build,function,cpu_ns\nO2,f,1\nO3,f,8\n")
    for command in (["rreport", path], ["rdiff", path, "--split", "build"]):
        assert "use --where build=O2" in run(*command, "--label", "build=O2").stderr


# ---- Runs by their start ----

STARTS = {"night": "2026-03-01T02:00:00", "nine": "2026-03-01T09:00:00",
          "noon": "2026-03-02T12:30:15", "five": "2026-03-02T17:00:00",
          "late": "2026-03-02T23:59:59"}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    for name, start in STARTS.items():
        write_started(folder / f"{name}.res", name, start)
    return folder


@pytest.mark.parametrize("wanted, expected", [
    ("09:00..17:00", "nine noon"), ("9:00 .. 12:30:15.5", "nine noon"), ("17:00..", "five late"),
    ("..09:00", "night"), ("22:00..06:00", "late night"), ("17:00..24:00", "five late"),
    ("00:00..24:00", " ".join(STARTS)), ("00:30+01:00..04:00+01:00", "late night"),
    ("04:00-05:00..09:00Z", None), ("2026-03-02..", "noon five late"),
    ("..2026-03-01T09:00", "night"), ("2026-03-01 10:00+0100..2026-03-02 17:00 UTC", "nine noon")])
def test_runs_are_picked_by_their_start(days, wanted, expected):
    if not expected:
        assert "ends after it starts" in fails("rmerge", "-o", "x.res", "--started", wanted, days,
                                               status=2)
        return
    run("rmerge", "-o", "picked.res", "--started", wanted, days)
    assert {row["function"] for row in hotspots("picked.res")} == set(expected.split())
    listed = read_csv(run("rmerge", "--list", "runs", "--started", wanted, days).stdout)
    assert {Path(row["path"]).stem for row in listed if row["run"]} == set(expected.split())


@pytest.mark.parametrize("wanted", ["09:00-17:00", "..", "9..17", "25:00..", "2026-02-30..",
                                    "2026-03-01..09:00", "2026-03-02..2026-03-01", "9999-01-01.."])
def test_a_wrong_range_of_starts_is_refused(days, wanted):
    assert "--started" in fails("rmerge", "-o", "x.res", "--started", wanted, days, status=2)


def test_runs_that_cannot_be_placed_in_time_are_refused(days):
    picking = ("rmerge", "-o", "x.res", "--started", "03:00..04:00")
    assert "no run has a start in that range of UTC" in fails(*picking, days)
    run("rmerge", "-o", "sum.res", "--collapse", "all", days)
    assert "sum.res: cannot be selected by time, as a collapsed" in fails(*picking, "sum.res")
    assert "does not say when" in fails(*picking, "-", input="main 1\n")
