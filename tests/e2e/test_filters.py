"""The filters, which must select alike in rreport and rconvert."""

import pytest

from harness import MS, fails, hotspots, run, table
from reports import facts, histogram, phases, text
from tables import save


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
