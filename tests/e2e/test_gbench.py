"""Google Benchmark's JSON."""

import json
from pathlib import Path

import pytest

from harness import CORPUS, by_function, compile_program, fails, need_shared, run
from json_files import check_spellings, pprof_totals, refused, save_json
from tables import expected_rows, selves


def entry(name, time, **more):
    return {"name": name, "run_name": name, "run_type": "iteration", "iterations": 9,
            "real_time": time, "cpu_time": time / 2, "time_unit": "ns", **more}


def suite(*entries):
    return {"context": {"date": "2022-08-06T18:09:19+02:00", "host_name": "here", "num_cpus": 8,
                        "executable": "./bench", "mhz_per_cpu": 1}, "benchmarks": list(entries)}


def repeated(**means):
    return [entry(name, mean * (1 + step / 1000)) for name, mean in means.items()
            for step in range(6)]


def real_times(path, *options):
    return {name: float(value)
            for name, value in selves(path, "--event", "real_time", *options).items()}


@pytest.mark.parametrize("expected", expected_rows("gbench"), ids=lambda row: row["file"])
def test_corpus(expected):
    need_shared()
    path = CORPUS / "gbench" / expected["file"]
    if expected["total"] == "-":
        assert "no measurements: left out 50 repetitions that failed" in fails("rreport", path)
        return
    name, event = expected["event"].rsplit(" ", 1)
    row = by_function(path, "--sum", "--event", event)[name]
    assert float(row["self"]) == pytest.approx(float(expected["total"]), abs=1e-5)


@pytest.mark.full
def test_fresh_from_the_library():
    program = compile_program("benchmarks.cpp", "bench", "-O0", "-lbenchmark", compiler="g++")
    run(program, "--benchmark_min_time=0.001", "--benchmark_out=a.json")
    text = Path("a.json").read_text()
    assert "NaN" in text
    rows = [row for row in json.loads(text)["benchmarks"] if row.get("aggregate_name") == "mean"]
    means = {row["run_name"]: row["real_time"] * {"ns": 1, "us": 1000}[row["time_unit"]]
             for row in rows}
    assert len(means) == 3 and real_times("a.json") == pytest.approx(means, abs=1e-5)
    assert float(pprof_totals("a.json")["real_time"]) == pytest.approx(sum(means.values()))
    remarks = run("rconvert", "a.json").stderr
    assert "broken: no device" in remarks and "counters are not read: nothing\n" in remarks


def test_spellings():
    check_spellings(suite(entry("a", 1.5), entry("b", 2, time_unit="ms"), entry("a", 2.5)))


def test_the_context_describes_the_runs():
    text = run("rreport", "summary", save_json(suite(entry("a", 1))), "--format", "json").stdout
    assert all(fact in text for fact in ("here", "./bench", "2022-08-06T16:09:19"))


def test_statistics_are_no_repetitions():
    old = [{"name": name, "real_time": time} for name, time in
           [("a", 1), ("a", 3), ("a_mean", 50), ("a_stddev", 60), ("a_BigO", 70)]]
    assert real_times(save_json(suite(*old))) == {"a": 2}
    only = [entry("a", time, run_type="aggregate", aggregate_name=name)
            for name, time in [("mean", 5), ("cv", float("nan"))]]
    assert real_times(save_json(suite(*only))) == {"a": 5}
    assert "only a mean is listed" in run("rconvert", "input.json").stderr


def test_a_benchmark_may_be_called_like_a_statistic():
    assert real_times(save_json(suite({"name": "BM_median", "real_time": 7}))) == {"BM_median": 7}


def test_text_shows_fractions_of_a_nanosecond():
    old = save_json(suite(*[entry("tiny", 0.3), entry("huge", 5e9)] * 2), "old.json")
    new = save_json(suite(*[entry("tiny", 0.4), entry("huge", 5e9)] * 2), "new.json")
    assert "0.300 ns" in run("rreport", "hotspots", old).stdout
    assert "0.400 ns" in run("rdiff", old, new).stdout


def test_skipped_benchmarks_are_left_out():
    path = save_json(suite(entry("a", 1), entry("b", 0, skipped=True, skip_message="no GPU")))
    assert real_times(path) == {"a": 1}
    assert "b: no GPU" in run("rconvert", path).stderr


def test_the_gate_sees_a_small_benchmark_and_one_that_broke():
    old = save_json(suite(*repeated(huge=5e9, tiny=0.3)), "old.json")
    slower = save_json(suite(*repeated(huge=4e9, tiny=0.33)), "slower.json")
    assert "of tiny grew by 10.0%" in run("rdiff", old, slower, "--fail-above", 5, status=4).stderr
    run("rdiff", old, slower, "--fail-above", 15)
    broken = save_json(suite(*repeated(huge=5e9), entry("tiny", 0, error_occurred=True)))
    assert "only on the new side" in run("rdiff", old, broken, "--fail-above", 5, status=1).stderr


@pytest.mark.parametrize("entries, cause", [
    ([], "holds no measurements"),
    ([entry("", 1)], 'has no "name"'),
    ([entry("a", float("nan"))], 'a has no number for "real_time"'),
    ([entry("a", 1, time_unit="ticks")], 'unknown "time_unit" ticks'),
])
def test_faults_are_named(entries, cause):
    assert cause in refused(suite(*entries))
