"""A folder that holds a run and also an export or a copy of it."""

import shutil
from pathlib import Path

import pytest

from comparing import PROGRAM, diff_rows, noisy, table
from harness import CORPUS, hotspots, need_shared, pprof, run
from tables import save


def record(count, folder="runs"):
    Path(folder).mkdir()
    for number, one in enumerate(noisy(PROGRAM, count, folder)):
        run("rconvert", table("typed.csv", [one]), "-o", f"{folder}/{number}.res")


def merge(*inputs):
    """The figures, and the remarks."""
    remarks = run("rmerge", "-o", "merged.res", *inputs).stderr
    return hotspots("merged.res"), remarks


def test_an_export_beside_its_source_changes_no_figure_and_no_verdict():
    record(3)
    record(3, "new")
    figures, verdicts = merge("runs")[0], diff_rows("runs", "new")
    for number in range(3):
        run("rconvert", f"runs/{number}.res", "--to", "pprof")
    again, remarks = merge("runs")
    assert again == figures and remarks.count("counts once") == 3 and "warning" not in remarks
    assert diff_rows("runs", "new") == verdicts


@pytest.mark.parametrize("ending", ["perf.data", "pb.gz"])
def test_an_export_of_a_recording_of_perf_counts_once(ending):
    need_shared()
    shutil.copy(CORPUS / "perf" / "hybrid-5.15.data", "source.data")
    run("rconvert", "source.data", "-o", f"export.{ending}")
    run("rconvert", f"export.{ending}", "-o", "second.pb.gz")
    assert merge("second.pb.gz", f"export.{ending}", "source.data")[0] == merge("source.data")[0]


@pytest.mark.parametrize("options", [[], ["--collapse", "all"]])
def test_an_export_of_a_mean_is_left_out_beside_its_runs(options):
    record(3)
    run("rmerge", "-o", "all.res", *options, "runs")
    run("rconvert", "all.res", "-o", "mean.pb.gz")
    run("rconvert", "runs/0.res", "-o", "one.pb.gz")
    for source in "runs", "all.res":
        figures, remarks = merge("mean.pb.gz", "one.pb.gz", source)
        assert figures == merge(source)[0] and "mean.pb.gz: is left out" in remarks
    assert "warning: mean.pb.gz is an export of several" in merge("mean.pb.gz", "runs/1.res")[1]


def test_a_filtered_or_edited_export_is_a_run_of_its_own():
    record(1)
    run("rconvert", "runs/0.res", "-o", "whole.pb.gz")
    run("rconvert", "whole.pb.gz", "--function", "solve", "-o", "filtered.pb.gz")
    pprof("-proto", "-focus=parse", "-output=edited.pb.gz", "whole.pb.gz")
    assert merge("whole.pb.gz", "filtered.pb.gz", "edited.pb.gz")[0][0]["runs"] == "3"


def test_an_export_without_ids_gets_a_warning():
    save("main;solve 70\nmain;parse 30\n", "typed.folded")
    run("rconvert", "typed.folded", "-o", "a.res")
    run("rconvert", "a.res", "--to", "folded")
    assert "warning: a.folded seems to hold the same run as a.res" in merge("a.folded", "a.res")[1]


@pytest.mark.parametrize("stacks, names, warns", [
    (30, ["a.folded", "copy of a.folded"], True),
    (2, ["a.folded", "b.folded"], False),
    (2, ["run.1", "run.2"], False)])
def test_equal_figures_get_a_warning_unless_chance_explains_them(stacks, names, warns):
    for name in names:
        save("".join(f"main;f{i} {i + 1}\n" for i in range(stacks)), name)
    figures, remarks = merge(*names)
    assert figures[0]["runs"] == "2" and ("seems to hold the same run" in remarks) == warns
