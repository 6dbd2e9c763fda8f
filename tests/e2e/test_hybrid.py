"""The parts of an event on a hybrid CPU, and their sum."""

import csv
import json
from pathlib import Path

import pytest

from comparing import OWN_COLUMNS, diff_rows
from harness import CORPUS, by_function, hotspots, need_shared, pprof, pprof_top, run, table
from tables import save

ATOM, CORE = "cpu_atom/cycles/", "cpu_core/cycles/"


def stat(name, *counters):
    """A counter is its event, its count, and perhaps its running time and percentage."""
    def line(event, count, running=1000, percent=100):
        return f"{count},,{event},{running},{percent:.2f},,\n"
    Path(name).parent.mkdir(exist_ok=True)
    return save("".join(line(*counter) for counter in counters), name)


def events(path, *options):
    return {row["event"]: (int(row["runs"]), float(row["self"] or 0))
            for row in hotspots(path, "--by", "event", *options)}


def sampled():
    return save(f"run,event,unit,function,samples,value\n"
                f"a,{ATOM},count,idle,1,10\na,{ATOM},count,solve,1,20\n"
                f"a,{CORE},count,solve,5,900\na,{CORE},count,parse,2,70\n"
                f"b,{ATOM},count,solve,1,40\nb,{CORE},count,solve,5,1000\n", "sampled.csv")


@pytest.mark.parametrize("first, second, plain", [
    (ATOM, CORE, "cycles"),
    ("cpu_atom/cycles/u", "cpu_core/cycles/u", "cycles:u"),
    ("cpu_atom/branch-misses:Pu/", "cpu_core/branch-misses:Pu/", "branch-misses:Pu"),
    ("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/", "cycles"),
    ("cpu_atom/cycles/u", "cpu_core/cycles/k", None),
    (ATOM, "cpu_core/instructions/", None),
    ("cpu_atom/event=0x3c/", "cpu_core/event=0x3c/", None),
    ("uncore_imc_0/cas_count_read/", "uncore_imc_1/cas_count_read/", None)])
def test_which_events_add_up(first, second, plain):
    assert list(events(stat("a.csv", (first, 5), (second, 70))).items()) == [
        (first, (1, 5)), (second, (1, 70)), *([(plain, (1, 75))] if plain else [])]


@pytest.mark.parametrize("atom, core, total", [
    ((400, 250, 25), (1000, 750, 75), 100 + 750),  # a command that moved between the kinds
    ((400, 100, 10), (1000, 400, 40), (40 + 400) * 2),  # and had counters half of the time
    ((400, 4000, 50), (1000, 8000, 50), 1400),  # all CPUs, multiplexed
    (("<not counted>", 0, 0), (1000, 1000, 100), 1000)])
def test_the_sum_undoes_the_scaling_of_each_part_to_the_whole_time(atom, core, total):
    path = stat("a.csv", (ATOM, *atom), (CORE, *core))
    assert events(path)["cycles"] == (1, total)
    assert hotspots(path, "--by", "event", "--event", "cycles")[0]["counted"] == str(total)


def test_the_gate_judges_the_sum():
    for i in range(5):
        for side, count in ("base", 1000000), ("new", 2000000):
            stat(f"{side}/{i}.csv", (ATOM, 5000 + 7 * i), (CORE, count + 900 * i))
    rows = diff_rows("base", "new", "--fail-above", 5, status=4)
    assert [row["event"] for row in rows[:3]] == ["cycles", ATOM, CORE]
    assert (float(rows[0]["base"]), float(rows[0]["new"])) == (1006814, 2006814)
    assert diff_rows("base", "new", "--fail-above", 5, "--event", ATOM)[0]["event"] == ATOM


def test_scaled_parts_are_no_gap_in_the_samples():
    """The new side moves between the kinds of core, so perf doubles each of its counters."""
    def side(name, parts):
        with open(name, "w", newline="") as file:
            writer = csv.DictWriter(file, OWN_COLUMNS)
            writer.writeheader()
            for i in range(5):
                for index, (event, cycles, running_ns) in enumerate(parts):
                    value = cycles + 100 * i
                    writer.writerow(dict(
                        run=f"{parts[0][1] + i:032x}", event=event, unit="count", stack="f",
                        function="f", samples=value // 100, value=value, run_count=1,
                        event_index=index, counted=value * 1000 // running_ns,
                        run_details="" if index else "elapsed_ns=1000",
                        event_details=f"total={value};enabled_ns=1000;running_ns={running_ns}"))
        return name

    total = diff_rows(side("base.csv", [("cycles", 1000000, 1000)]),
                      side("new.csv", [(ATOM, 400000, 500), (CORE, 400000, 500)]))[0]
    assert (total["event"], total["verdict"], total["withheld"]) == ("cycles", "faster", "")


@pytest.mark.parametrize("options", [[], ["--collapse", "all"]])
def test_the_sum_matches_the_event_of_other_machines(options):
    stat("runs/plain.csv", ("cycles", 100))
    stat("runs/one.csv", (ATOM, 10), (CORE, 190))
    stat("runs/other.csv", (ATOM, 20), (CORE, 580))
    run("rmerge", "-o", "all.res", *options, "runs")
    assert events("all.res") == {"cycles": (3, 300), ATOM: (2, 15), CORE: (2, 385)}
    assert events("all.res", "--event", CORE) == {CORE: (2, 385)}


def test_views_count_each_run_once():
    path = sampled()
    row = by_function(path, "--event", "cycles")["solve"]
    assert (row["runs"], row["samples"], row["self"]) == ("2", "12", "980")
    assert sorted(row["value"] for row in table("runs", path, "--event", "cycles")) == [
        "1000", "1040"]
    assert "Top hotspots by cycles\n" in run("rreport", "summary", path).stdout


def test_exports_show_the_sum_and_come_back_without_doubling_it():
    path = sampled()
    assert run("rconvert", path, "--to", "folded", "-o", "-").stdout.split() == [
        "idle", "5", "parse", "35", "solve", "980"]
    run("rconvert", path, "-o", "out.pb.gz")
    assert "Type: cycles\n" in pprof("-top", "out.pb.gz")
    assert pprof_top("out.pb.gz", "cycles")["solve"] == (980, 980)
    assert events("out.pb.gz")["cycles"] == (1, 1020)
    run("rconvert", path, "-o", "out.csv")
    assert events("out.csv") == events(path)


def test_a_real_recording_keeps_its_total_in_every_export():
    need_shared()
    source = CORPUS / "perf" / "hybrid-5.15.data"
    assert events(source)["cycles:ppp"] == (1, 7048948)
    run("rconvert", source, "-o", "out.perf.data")
    assert events("out.perf.data") == events(source)
    run("rconvert", source, "-o", "out.json")
    threads = json.loads(Path("out.json").read_text())["threads"]
    assert sum(sum(thread["samples"]["weight"]) for thread in threads) == 7048948
