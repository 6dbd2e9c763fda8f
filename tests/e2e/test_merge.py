"""rmerge and the figures that rreport gives for its results."""

import os
import resource
import shutil
from fractions import Fraction
from pathlib import Path

import pytest

from harness import BUILD, CORPUS, by_function, fails, hotspots, library_client, need_shared, run
from recording import dump


def profile(path, rows, host="alpha", event="cpu_ms"):
    """A result of one run, from {function: value}."""
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    table = path.with_name(f".{path.name}.csv")
    table.write_text(f"host,function,{event}\n"
                     + "".join(f"{host},{name},{value}\n" for name, value in rows.items()))
    run("rconvert", table, "-o", path)
    return path


def selves(path, *options, status=0):
    return {row["function"]: row["self"] for row in hotspots(path, *options, status=status)}


@pytest.fixture(scope="module")
def recordings(perf_event, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    paths = [folder / f"run{number}.res" for number in (1, 2, 3)]
    for path, rate in zip(paths, (1000, 2500, 700)):
        run("rcollect", "-F", rate, "-o", path, BUILD / "examples" / "matrix", 350)
    return paths


@pytest.mark.parametrize("key", ["function", "module", "line"])
def test_the_merged_mean_is_the_mean_of_the_separate_reports(recordings, key):
    def figures(path):
        return {tuple(row.get(column) for column in ("function", "module", "file", "line")): row
                for row in hotspots(path, "--by", key)}

    run("rmerge", "-o", "avg.res", *recordings)
    separate = [figures(path) for path in recordings]
    merged = figures("avg.res")
    assert merged and merged.keys() == set().union(*separate)
    for name, row in merged.items():
        assert row["runs"] == "3"
        assert int(row["samples"]) == sum(int(r[name]["samples"]) for r in separate if name in r)
        for column in ("self", "total"):
            mean = Fraction(sum(int(r[name][column]) for r in separate if name in r), 3)
            assert abs(Fraction(row[column]) - mean) <= Fraction(1, 2000000)


def test_protoc_dumps_a_recording(recordings):
    dumped = dump(recordings[0])
    assert 'text: "multiply"' in dumped
    [event] = hotspots(recordings[0], "--by", "event")
    assert f"count: {event['samples']}\n    value: {event['self']}\n" in dumped


def test_the_interval_is_students():
    for name, value in (("a", 10), ("b", 12), ("c", 17)):
        profile(f"{name}.res", {"f": value, **({"g": 6} if name == "a" else {})})
    run("rmerge", "-o", "avg.res", "a.res", "b.res", "c.res")
    rows = by_function("avg.res")
    # t(0.975, 2) = 4.302653; the standard errors are sqrt(13 / 3) and 2.
    assert (rows["f"]["self"], rows["f"]["self_ci95"]) == ("13", "8.956686")
    assert (rows["g"]["self"], rows["g"]["self_ci95"]) == ("2", "8.605305")
    assert selves("avg.res", "--sum") == {"f": "39", "g": "6"}
    assert by_function("a.res")["f"]["self_ci95"] == ""


def test_folders_and_lists():
    profile("in/a.res", {"f": 1})
    profile("in/deeper/b.res", {"f": 2})
    profile("c.res", {"f": 6})
    shutil.copy("c.res", "in/a.res.old")
    Path("list").write_bytes(b"\xef\xbb\xbfin\r\n\r\nc.res\r\n")
    run("rmerge", "-o", "listed.res", "--files-from", "list")
    run("rmerge", "-o", "piped.res", "--files-from", "-", "c.res", input="in\n")
    assert selves("listed.res") == selves("piped.res") == {"f": "3"}
    for _ in range(2):
        run("rmerge", "-o", "in/all.res", "in")
        assert selves("in/all.res") == {"f": "1.5"}


def test_one_bad_input_fails_the_merge_unless_it_is_skipped():
    profile("in/a.res", {"f": 1})
    Path("in/b.res").write_bytes(b"\x00\x01junk")
    Path("out.res").write_text("old")
    assert "in/b.res: not a profile" in fails("rmerge", "-o", "out.res", "in")
    assert Path("out.res").read_text() == "old"
    assert "in/b.res" in run("rmerge", "-o", "out.res", "--skip-bad", "in", status=3).stderr
    assert selves("out.res") == {"f": "1"}
    run("rmerge", "-o", "none.res", "--skip-bad", "in/b.res", status=1)
    assert not Path("none.res").exists()


def test_a_run_met_twice_counts_once():
    profile("a.res", {"f": 1})
    profile("b.res", {"f": 4})
    run("rmerge", "-o", "ab.res", "a.res", "b.res")
    run("rconvert", "a.res", "-o", "a.csv")
    assert "counts once" in run("rmerge", "-o", "all.res", "ab.res", "a.csv", "b.res").stderr
    assert selves("all.res") == {"f": "2.5"}


def test_collapsed_means_stay_exact():
    profile("in/1.res", {"f": 1})
    profile("in/2.res", {"f": 2, "g": 3})
    profile("in/3.res", {"f": 9}, host="beta")
    run("rmerge", "-o", "fleet.res", "--collapse", "host", "in")
    assert selves("fleet.res") == {"f": "4", "g": "1"}
    assert by_function("fleet.res")["f"]["self_ci95"] == ""
    assert [(row["host"], row["runs"], row["self"]) for row in hotspots("fleet.res", "--by", "host")
            ] == [("beta", "1", "9"), ("alpha", "2", "3")]
    assert selves("fleet.res", "--where", "host=alpha") == {"f": "1.5", "g": "1.5"}
    assert "partly overlap" in fails("rmerge", "-o", "x.res", "fleet.res", "in/1.res")
    assert "no 'rack'" in run("rmerge", "-o", "x.res", "--collapse", "rack", "in").stderr


def test_where_selects_runs():
    profile("a.res", {"f": 1})
    profile("b.res", {"f": 4}, host="beta")
    run("rmerge", "-o", "beta.res", "--where", "host=beta", "a.res", "b.res")
    assert selves("beta.res") == {"f": "4"}
    assert "no run has host=c" in fails("rmerge", "-o", "x.res", "--where", "host=c", "a.res")


def test_unlike_runs_get_warnings(perf_event):
    run("rcollect", "-o", "a.res", "-e", "cpu-clock:u", "true")
    run("rcollect", "-o", "b.res", "-e", "task-clock:u", "true", "again")
    Path("c.csv").write_text("function,cpu_ms\nf,1\n")
    assert "differ in command" in run("rmerge", "-o", "x.res", "a.res", "b.res").stderr
    assert "privilege" in run("rmerge", "-o", "x.res", "a.res", "c.csv").stderr
    [event] = hotspots("x.res", "--by", "event")
    assert (event["event"], event["unit"], event["runs"]) == ("cpu-clock:u", "nanoseconds", "2")


def test_formats_and_machines_mix():
    need_shared()
    inputs = [CORPUS / "perf" / "group-4.14.data", CORPUS / "perf" / "i686-6events-3.4.data"]
    assert "CPU model" in run("rmerge", "-o", "all.res", *inputs).stderr
    events = {row["event"]: row for row in hotspots("all.res", "--by", "event", "--sum")}
    assert (events["branch-misses"]["runs"], events["branch-misses"]["self"]) == ("2", "841715")
    assert events["cycles"]["runs"] == "1"
    run("rconvert", inputs[0], "-o", "all.res")
    assert "no event in common" in fails("rmerge", "-o", "x.res", "all.res",
                                         CORPUS / "pprof" / "go-heap.pb.gz")


def test_an_unfinished_run_stays_marked_and_is_left_out(recordings):
    whole = recordings[0].read_bytes()
    chunk_count = int.from_bytes(whole[-8:-4], "little")
    Path("cut.res").write_bytes(whole[:-(24 + 16 * chunk_count) - 10])
    assert selves("cut.res", status=3) == selves(recordings[0])
    for options in ([], ["--collapse", "host"]):
        run("rmerge", "-o", "both.res", *options, "cut.res", recordings[1], status=3)
        assert selves("both.res", status=3) == selves(recordings[1])
        assert "leave out 1" in run("rreport", "hotspots", "both.res", status=3).stderr


@pytest.mark.full
def test_ten_thousand_results_collapse_in_little_memory():
    os.mkdir("in")
    run(library_client("write_fleet.c"), "in", 10000)
    limit = 256 << 20
    run("rmerge", "-o", "fleet.res", "--collapse", "host", "in",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
    [event] = hotspots("fleet.res", "--by", "event")
    assert (event["runs"], event["self"]) == ("10000", "820")
    assert len(hotspots("fleet.res", "--by", "run")) == 7


def test_a_damaged_copy_of_a_whole_run_is_refused_in_either_order():
    table = run("rconvert", profile("whole.res", {"f": 1}), "--to", "csv", "-o", "-").stdout
    header, *rows = table.splitlines()
    column = header.split(",").index("partial")
    marked = [",".join("damaged" if i == column else cell for i, cell in enumerate(row.split(",")))
              for row in rows]
    Path("copy.csv").write_text("\n".join([header, *marked]))
    for order, where in (("whole.res", "copy.csv"), "there"), (("copy.csv", "whole.res"), "here"):
        assert f"whole only {where}" in run("rmerge", "-o", "all.res", *order, status=1).stderr
