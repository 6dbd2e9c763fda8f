"""hyperfine's JSON, and through it what the benchmark formats share."""

import json
import random
import statistics
from decimal import Decimal
from pathlib import Path

import pytest
from scipy import stats

from harness import CORPUS, by_function, hotspots, need_shared, read_csv, run
from json_files import check_spellings, pprof_totals, refused, save_json
from tables import events, expected_rows


def times(mean, count, seed=0):
    chance = random.Random(f"{mean} {count} {seed}")
    return [round(chance.gauss(mean, mean / 100), 9) for _ in range(count)]


def version_1(commands, status=0):
    return {"results": [{"command": name, "mean": statistics.mean(values), "stddev": None,
                         "times": values, "exit_codes": [status] * len(values)}
                        for name, values in commands.items()]}


def version_2(commands):
    def measurement(seconds):
        return {"memory_peak_resident": {"value": 4096.0, "unit": "byte"},
                "time_wall_clock": {"value": seconds, "unit": "second"},
                "instructions": {"value": None}, "exit_code": 0}

    return {"schema_version": 2, "primary_metric": "time_wall_clock",
            "metadata": {"start_time": "2026-10-16T19:51:28Z"},
            "results": [{"command": f"./{name}", "name": name,
                         "measurements": list(map(measurement, values)),
                         "summary": {"time_wall_clock": {"unit": "second", "mean": 99}}}
                        for name, values in commands.items()]}


def compared(base, new, *options, status=0):
    done = run("rdiff", save_json(base, "old.json"), save_json(new, "new.json"), "--format", "csv",
               *options, status=status)
    return {row["function"]: row for row in read_csv(done.stdout)
            if row["event"] == "time_wall_clock"}, done.stderr


UNEVEN = {"sleep 0.1": times(0.1, 30), "sleep 0.2": times(0.2, 15), "big": times(50, 4)}


@pytest.mark.parametrize("expected", expected_rows("hyperfine"), ids=lambda row: row["file"])
def test_corpus(expected):
    need_shared()
    row = by_function(CORPUS / "hyperfine" / expected["file"], "--sum")[expected["event"]]
    assert round(Decimal(row["self"]), 6) == Decimal(expected["total"])
    assert f"sum of {row['runs']} runs" in expected["how_judged"]


def test_fresh_from_hyperfine():
    run("hyperfine", "-N", "--runs", 3, "--export-json", "h.json", "-L", "time", "0.001,0.002",
        "sleep {time}")
    theirs = {each["command"]: each["mean"]
              for each in json.loads(Path("h.json").read_text())["results"]}
    assert {name: float(row["self"]) for name, row in
            by_function("h.json", "--event", "time_wall_clock").items()} \
        == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("spell", [version_1, version_2])
def test_each_command_has_its_own_repetitions(spell):
    path = save_json(spell(UNEVEN))
    run("rconvert", path, "-o", "kept.res")
    run("rconvert", path, "-o", "kept.csv")
    for source in (path, "kept.res", "kept.csv"):
        rows = by_function(source, "--event", "time_wall_clock")
        for name, values in UNEVEN.items():
            interval = stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
            assert [float(rows[name][key]) for key in ("runs", "self", "self_ci95")] \
                == pytest.approx([len(values), statistics.mean(values), interval], abs=1e-6)
    means = sum(map(statistics.mean, UNEVEN.values()))
    assert float(events(path)["time_wall_clock"]["self"]) == pytest.approx(means, abs=1e-6)
    assert float(pprof_totals(path)["time_wall_clock"]) == pytest.approx(means * 1e9, abs=3)
    run("rmerge", "--collapse", "all", "-o", "one.res", path)
    assert float(by_function("one.res", "--event", "time_wall_clock")["big"]["self"]) \
        == pytest.approx(statistics.mean(UNEVEN["big"]), abs=1e-6)


def test_the_way_back_to_json_keeps_the_original():
    original = Path(save_json(version_1(UNEVEN), "bench.json")).read_bytes()
    run("rconvert", "bench.json")
    for _ in range(2):
        run("rconvert", "bench.res", "--to", "firefox")
        assert Path("bench.json.old").read_bytes() == original


def test_sums_hold_only_what_was_measured():
    path = save_json(version_1({"quick": [1, 2, 3, 4], "slow": [10, 30]}))
    assert hotspots(path, "--sum", "--by", "event")[0]["self"] == "50"
    assert hotspots(path, "--sum", "--by", "module")[0]["self"] == "50"
    tree = read_csv(run("rreport", "top-down", path, "--sum", "--format", "csv").stdout)
    assert {row["function"]: row["self"] for row in tree} == {"quick": "10", "slow": "40"}
    assert run("rconvert", path, "--sum", "--to", "folded", "-o", "-").stdout \
        == "quick 10\nslow 40\n"
    assert run("rconvert", path, "--to", "folded", "-o", "-").stdout == "quick 2.5\nslow 20\n"
    assert "0 samples was not measured" in run("rconvert", path, "--to", "csv").stderr


@pytest.mark.parametrize("options, slow", [([], "20"), (["--sum"], "40")])
def test_a_commands_total_is_its_self_however_often_it_ran(options, slow):
    path = save_json(version_1({"quick": [1, 2, 3, 4], "slow": [10, 30]}))
    row = read_csv(run("rreport", "bottom-up", path, *options, "--format", "csv").stdout)[0]
    assert (row["function"], row["self"], row["total"]) == ("slow", slow, slow)


def test_names_that_end_like_a_compilers_clones_stay_apart():
    commands = {"find": [1], "find.cold": [9], "cat a.part.1": [2], "cat a.part.2": [3]}
    assert {name: [int(row["self"])] for name, row in
            by_function(save_json(version_1(commands))).items()} == commands


@pytest.mark.parametrize("spell", [version_1, version_2])
def test_spellings(spell):
    check_spellings(spell({"a": [1.5, 2.5], "b": [3]}))


def test_the_gate_judges_each_command_on_its_own_repetitions():
    new = {"sleep 0.1": times(0.11, 12), "sleep 0.2": times(0.2, 40), "big": times(40, 5)}
    rows, remarks = compared(version_1(UNEVEN), version_2(new), "--fail-above", 5, status=4)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "[total]": "inconclusive", "sleep 0.1": "slower", "sleep 0.2": "same", "big": "faster"}
    assert "time_wall_clock of sleep 0.1 grew" in remarks
    for name, row in rows.items():
        if name in new:
            assert [float(row["base"]), float(row["new"])] == pytest.approx(
                [statistics.mean(UNEVEN[name]), statistics.mean(new[name])], abs=1e-6)


def test_other_numbers_of_repetitions_pass_by_students_test():
    new = {"sleep 0.1": times(0.1, 5), "sleep 0.2": times(0.2, 60), "big": times(50, 9),
           "added": times(7, 5)}
    done = run("rdiff", save_json(version_1(UNEVEN), "old.json"), save_json(version_1(new)),
               "--format", "json", "--fail-above", 5)
    assert {row["function"]: row["p"] for row in json.loads(done.stdout) if row["p"]} \
        == pytest.approx({name: stats.ttest_ind(UNEVEN[name], new[name]).pvalue
                          for name in UNEVEN}, rel=1e-3)


def test_text_gives_each_command_its_own_unit_and_the_total_no_interval():
    path = save_json(version_1({"slow": [50, 52], "quick": [0.0002, 0.0002, 0.0002]}))
    assert "200.0 us" in run("rreport", "hotspots", path).stdout
    assert events(path)["time_wall_clock"]["self_ci95"] == ""


def test_a_folder_with_a_file_for_each_command():
    for side, slow in (("old", 2), ("new", 3)):
        Path(side).mkdir()
        save_json(version_1({"a": times(1, 5, side)}), f"{side}/a.json")
        save_json(version_1({"b": times(slow, 9, side)}), f"{side}/b.json")
    remarks = run("rdiff", "old", "new", "--fail-above", 5, status=4).stderr
    assert "of b grew" in remarks and "of a grew" not in remarks


def test_a_gate_with_nothing_to_judge_does_not_pass():
    old = version_1({"./old": times(1, 5)})
    assert "no row of one name" in compared(old, version_1({"./new": times(2, 5)}), "--fail-above",
                                            5, status=1)[1]
    remarks = compared(old, version_1({"./old": times(0.1, 5)}, status=None), "--fail-above", 5,
                       status=1)[1]
    assert "5 of 5 runs failed" in remarks and "only on the new side" in remarks


def test_a_command_given_twice_is_two_rows():
    twice = {"results": [{"command": "a", "times": [2]}, {"command": "a", "mean": 1}]}
    assert [(row["function"], row["self"]) for row in hotspots(save_json(twice))] \
        == [("a", "2"), ("a (2)", "1")]


@pytest.mark.parametrize("content, cause", [
    ({"results": [{"command": "a"}]}, 'neither "times" nor "measurements"'),
    ({"results": [{"command": "a", "times": [None]}]}, "expected a number"),
    ({"results": [{"command": "a", "times": [1e30]}]}, "does not fit in 64 bits"),
    ({**version_2({"a": [1]}), "schema_version": 3}, "newer than version 2"),
    (version_1({"a": [1] * 131073}), "limit of 131072 repetitions"),
    (version_1({str(i): [1] * (1 if i else 5000) for i in range(1000)}), "limit of 4194304"),
])
def test_faults_are_named(content, cause):
    assert cause in refused(content)
