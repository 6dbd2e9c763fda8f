"""--by label:KEY where the label is one of runs."""

from pytest import approx

from comparing import diff
from harness import read_csv, run
from tables import save


def workloads(name, counts, **slower):
    ms = {"small": 100, "large": 5000, "extra": 700}
    return save("run,input,function,cpu_ms\n" + "".join(
        f"{each}{i},{each},f,{ms[each] + slower.get(each, 0) + i}.000\n"
        for each, count in counts.items() for i in range(count)), name)


def test_a_row_is_the_mean_of_its_own_runs():
    path = workloads("runs.csv", {"small": 3, "large": 5})
    report = ["rreport", "hotspots", path, "--by", "label:input"]
    rows = read_csv(run(*report, "--format", "csv").stdout)
    assert [(row["label"], float(row["self"])) for row in rows] == [("large", 5002), ("small", 101)]
    assert "Runs" in run(*report).stdout


def test_a_row_is_compared_on_its_own_runs():
    paths = (workloads("base.csv", {"small": 5, "large": 3}),
             workloads("new.csv", {"small": 4, "large": 6, "extra": 2}, small=20))
    rows = diff(*paths, "--by", "label:input", key="label")
    alone = diff(*paths, "--where", "input=small")["[total]"]
    for column in ("base", "new", "p", "difference_ci95", "base_runs", "new_runs"):
        assert rows["small"][column] == alone[column]
    assert (rows["small"]["verdict"], rows["large"]["verdict"]) == ("slower", "same")
    assert (rows["extra"]["presence"], rows["extra"]["p"]) == ("appeared", "")
    assert float(rows["extra"]["new"]) == approx(700.5)
