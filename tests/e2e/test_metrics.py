"""Analyses, and the metrics that rreport works out with them."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import CORPUS, ROOT, fails, hotspots, need_shared, read_csv, read_tsv, run, table
from recording import build_busy, need_kernel_samples, whole
from reports import on_terminal
from tables import save

SHARES = ["retiring", "front_end_bound", "bad_speculation", "back_end_bound"]

# Counts that were published as the output of perf stat, group by group.
SKYLAKE = [{"cpu_clk_unhalted.thread": 5364230382, "uops_retired.retire_slots": 10194062626,
            "uops_issued.any": 14613100390, "int_misc.recovery_cycles": 608066701},
           {"cpu_clk_unhalted.thread": 5357291185, "idq_uops_not_delivered.core": 2928793077,
            "uops_issued.any": 14618285580, "int_misc.recovery_cycles": 604850703}]
SAPPHIRE_RAPIDS = [{"slots": 8431908, "topdown-retiring": 1554116, "topdown-bad-spec": 1289585,
                    "topdown-fe-bound": 2810636, "topdown-be-bound": 2810636,
                    "instructions": 1471136, "cycles": 1405318}]
ZEN4 = [{"ls_not_halted_cyc": 30857165236, "de_src_op_disp.all": 62366721033,
         "ex_ret_ops": 62341441785},
        {"de_no_dispatch_per_slot.no_ops_from_frontend": 120535278946,
         "ls_not_halted_cyc": 30882682226},
        {"de_no_dispatch_per_slot.backend_stalls": 2266091111, "ls_not_halted_cyc": 30840562367}]
NEOVERSE_N2 = [{"cpu_cycles": 3408960257, "stall_slot": 19576079610, "op_spec": 877673452,
                "op_retired": 876324270},
               {"stall_slot_frontend": 7961814801, "cpu_cycles": 3406548064},
               {"stall_slot_backend": 11746647747, "cpu_cycles": 3415528440}]

OWN = """<analysis name="own">
  <event name="time" perf="cpu-clock" base="true"/>
  <event name="faults" perf="page-faults"/>
  <event name="minor" perf="minor-faults"/>
  <group events="time faults"/>
  <group events="time minor"/>
  <metric name="per_ms" formula="1e6 * faults / time"/>
  <metric name="minor_part" unit="percent" formula="minor / faults"/>
</analysis>
"""


@pytest.fixture
def busy(tmp_path_factory, perf_event):
    return build_busy(tmp_path_factory)


def perf_stat(*groups, name="stat.csv"):
    return save("".join(f"{count},,{event},{1000000 + index},50.00,,\n"
                        for index, group in enumerate(groups)
                        for event, count in group.items()), name)


def report(path, *options):
    return table("metrics", path, *options)


def figures(rows, scope="counted", kind="metric", **keys):
    return {row["name"]: float(row["value"]) if row["value"] else None for row in rows
            if (row["scope"], row["kind"]) == (scope, kind)
            and all(row[key] == value for key, value in keys.items())}


def shares(rows, digits=1):
    return [round(figures(rows)[name], digits) for name in SHARES]


@pytest.mark.parametrize("groups, options, digits, published", [
    (SKYLAKE, [], 0, [48, 14, 32, 7]),
    (SAPPHIRE_RAPIDS, [], 1, [18.4, 33.2, 15.2, 33.2]),
    (ZEN4, ["--variant", "zen4"], 1, [33.7, 65.1, 0.0, 1.2]),
    (NEOVERSE_N2, ["--variant", "neoverse-n2-r0p2"], 1, [5.1, 26.7, 0.0, 68.8])])
def test_published_counts_give_published_shares(groups, options, digits, published):
    assert shares(report(perf_stat(*groups), *options), digits) == published


def test_published_ipc_and_missing_corrections():
    assert round(figures(report(perf_stat(SAPPHIRE_RAPIDS[0])))["ipc"], 2) == 1.05
    assert "corrections are not made" in run("rreport", "metrics", "stat.csv").stdout


def test_intel_corrections():
    rows = report(perf_stat({"slots": 1000, "r8000": 400, "r8100": 200, "r8200": 300, "r8300": 100,
                             "r100d": 20, "r104010d": 10}))
    assert (rows[0]["variant"], shares(rows)) == ("icelake", [40, 28, 17, 15])


def test_skylake_with_smt_halves_the_core():
    rows = report(perf_stat({"cycles": 900, "r20003c": 1000, "r10e": 1000, "r2c2": 800,
                             "r19c": 200, "r20010d": 50}))
    assert (rows[0]["variant"], shares(rows)) == ("skylake-smt", [40, 10, 15, 35])


@pytest.mark.parametrize("variant, expected", [
    ("neoverse-v1", [40, 16, 14, 30]), ("neoverse-v2", [40, 19, 14, 27])])
def test_neoverse_moves_mispredictions(variant, expected):
    counts = {"r11": 1000, "r3f": 4000, "r3e": 1600, "r3d": 2400, "r3a": 80, "r3b": 100, "r10": 10}
    assert shares(report(perf_stat(counts), "--variant", variant)) == expected


def test_each_event_goes_by_the_cycles_of_its_own_group():
    rows = report(perf_stat({"cycles": 1000, "ex_ret_ops": 3000, "de_src_op_disp.all": 3600},
                            {"cycles": 4000, "r1000001a0": 2400, "r100001ea0": 7200}),
                  "--variant", "zen4")
    assert shares(rows) == [50, 10, 10, 30] and rows[0]["note"] == ""


def test_zen4_and_zen5_cannot_be_told_apart():
    path = perf_stat({**ZEN4[0], "instructions": 61714330472}, *ZEN4[1:])
    done = run("rreport", "metrics", path, "--format", "csv")
    assert figures(read_csv(done.stdout)) == {"ipc": 2}
    assert "zen4, zen5" in done.stderr and "--variant" in done.stderr
    assert shares(report(path, "--variant", "zen5"))[0] == 25.3
    assert "zen4" in fails("rreport", "metrics", path, "--analysis", "uarch", "--variant", "zen9")


def test_shares_that_do_not_add_up_say_why():
    rows = report(perf_stat(*NEOVERSE_N2), "--variant", "neoverse-n2-r0p2")
    assert rows[0]["note"].startswith("shares add up to 100.7%: the events overlap")
    rows = report(perf_stat(ZEN4[0]), "--variant", "zen4")
    assert "33.7%: no value for Front-End Bound" in rows[0]["note"]


def test_a_rows_note_leaves_room_for_its_name():
    counts = {"cycles": 1000, "r10e": 1000, "r2c2": 2000, "r19c": 400, "r10d": 0}
    path = save("event,unit,function,samples,value\n" + "".join(
        f"{event},count,a_name_of_some_length,500,{count}\n" for event, count in counts.items()))
    shown = on_terminal(100, "metrics", path, NO_COLOR="1")
    assert "(1)   a_name_of_some_length\n" in shown and "\n(1) a share is below 0" in shown


@pytest.mark.parametrize("cycles, instructions", [
    ("cpu-cycles:u", "instructions:u"), ("CPU_CLK_UNHALTED.THREAD", "Inst_Retired.Any"),
    ("r003c", "r00C0"), ("cpu/event=0x3c,umask=0x0/", "cpu/config=0xc0/"),
    ("cpu_core/cycles:P/", "cpu_core/instructions/"), ("cpu/cycles/k", "instructions:k"),
    ("armv8_pmuv3_0/event=0x11/", "armv8_pmuv3_0/inst_retired/")])
def test_usual_names(cycles, instructions):
    assert figures(report(perf_stat({cycles: 400, instructions: 1000}))) == {"ipc": 2.5}


@pytest.mark.parametrize("cycles, instructions", [
    ("cycles:u", "instructions:k"), ("cpu_core/cycles/", "cpu_atom/instructions/"),
    ("cycles", "cpu/instructions,cmask=1/"), ("uncore_imc/event=0x3c/", "instructions")])
def test_events_that_do_not_belong_together(cycles, instructions):
    assert "no metric" in fails("rreport", "metrics", perf_stat({cycles: 4, instructions: 10}))


def test_other_kind_of_core_is_left_out_aloud():
    path = perf_stat({"cpu_atom/cycles/": 10, "cpu_atom/instructions/": 5000,
                      "cpu_core/cycles/": 100, "cpu_core/instructions/": 300})
    done = run("rreport", "metrics", path, "--format", "csv")
    assert figures(read_csv(done.stdout)) == {"ipc": 3} and "--core cpu_atom" in done.stderr


def test_division_by_zero_is_empty():
    path = perf_stat({"cycles": 0, "instructions": 5})
    assert figures(report(path)) == {"ipc": None}
    rows = json.loads(run("rreport", "metrics", path, "--format", "json").stdout)
    assert rows[0]["value"] is None


def test_ratio_of_sums_and_not_mean_of_ratios():
    run("rmerge", "-o", "both.res", perf_stat({"cycles": 100, "instructions": 400}, name="a.csv"),
        perf_stat({"cycles": 900, "instructions": 900}, name="b.csv"))
    rows = report("both.res", "--by", "run")
    assert figures(rows) == {"ipc": 1.3} and figures(rows, kind="event")["cycles"] == 500
    assert sorted(float(row["value"]) for row in rows
                  if (row["scope"], row["name"]) == ("self", "ipc")) == [1, 4]
    assert figures(report("both.res", "--sum"), kind="event")["cycles"] == 1000


def test_self_total_and_reliability():
    save("event,unit,stack,samples,value\n"
         "cycles,count,main,5,100\ninstructions,count,main,5,300\n"
         "cycles,count,main;work,500,900\ninstructions,count,main;work,500,450\n", "two.csv")
    rows = report("two.csv")
    assert figures(rows, "sampled") == {"ipc": 0.75}
    assert {row["function"]: (row["value"], row["reliable"]) for row in rows
            if (row["scope"], row["name"]) == ("self", "ipc")} == {"main": ("3", "0"),
                                                                   "work": ("0.5", "1")}
    assert figures(report("two.csv", "--total"), "total", function="main") == {"ipc": 0.75}
    assert "? 5" in run("rreport", "metrics", "two.csv").stdout


@pytest.mark.parametrize("folder, name, cycles, instructions", [
    *[("perf", name, "cycles" + suffix, "instructions" + suffix) for name, suffix in [
        ("armv7-6events-3.4.data", ""), ("i686-6events-3.4.data", ""), ("throttle-3.8.data", ""),
        ("lost-samples-4.4.data", ":pp"), ("simpleperf-leader-read.data", ":HG"),
        ("leader-sampling-6.6.data", "")]],
    ("perfstat", "interval-hybrid.csv", "cpu_core/cycles/", "cpu_core/instructions/"),
    ("perfstat", "per-socket-excerpt.csv", "cycles", "instructions"),
    ("vtune", "uarch-hybrid-comma.csv", "Clockticks", "Instructions Retired")])
def test_ipc_of_the_corpus(folder, name, cycles, instructions):
    need_shared()
    key, column = {"perf": ("event", "period_sum"), "vtune": ("column", "column_total"),
                   "perfstat": ("event", "value_summed_over_rows")}[folder]
    sums = {row[key]: row[column] for row in read_tsv(CORPUS / folder / "expected.tsv")
            if row["file"] == name}
    scope = "counted" if folder == "perfstat" else "sampled"
    found = figures(report(CORPUS / folder / name), scope)
    assert found["ipc"] == pytest.approx(int(sums[instructions]) / int(sums[cycles]), abs=1e-6)


def test_rows_agree_with_vtune():
    need_shared()
    rows = report(CORPUS / "vtune" / "gui-grid-tab.csv")
    assert round(1 / figures(rows, "self", function="decode_mcu")["ipc"], 3) == 0.597
    found = figures(report(CORPUS / "vtune" / "hw-events-function-comma.csv"), "sampled")
    assert sum(found[name] for name in SHARES) == pytest.approx(100)


# ---- Recording ----

def test_group_gives_faults_to_their_function(busy):
    need_kernel_samples()
    run("rcollect", "-o", "count.res", "--count", "-e", "page-faults", busy, "faults", 200)
    counted = float(whole("count.res")["counted"])
    run("rcollect", "-e", "{cpu-clock,page-faults}", busy, "faults", 200)
    rows = report("result.res", "--analysis", "memory", "--total")
    faults = figures(rows, "total", function="touch_pages")["page_faults"]
    assert faults == pytest.approx(counted, rel=0.05)
    assert figures(rows, "total", function="light_caller")["page_faults"] < 0.05 * counted
    assert figures(rows, "sampled", "coverage")["faults"] == pytest.approx(100, abs=5)


def test_formulas_travel_and_groups_spread(busy):
    for name in ("a.res", "b.res"):
        run("rcollect", "-o", name, "--analysis", save(OWN, "own.xml"), "--repeat", 2, "--spread",
            busy, "faults", 30)
    with_file = report("a.res", "--analysis", "own.xml")
    Path("own.xml").unlink()
    assert report("a.res") == with_file
    events = hotspots("a.res", "--by", "event")
    assert {row["event"].split(":")[0]: row["runs"] for row in events} == {
        "cpu-clock": "2", "page-faults": "1", "minor-faults": "1"}
    run("rmerge", "-o", "merged.res", "a.res", "b.res")
    rows = report("merged.res")
    counts = figures(rows, kind="event")
    assert rows[0]["analysis"] == "own" and figures(rows)["minor_part"] > 0
    assert counts["minor"] == pytest.approx(counts["faults"], rel=0.05) and counts["minor"] > 20000
    run("rmerge", "-o", "collapsed.res", "--collapse", "host", "merged.res")
    assert figures(report("collapsed.res"), kind="event") == counts
    assert "--repeat 2" in fails("rcollect", "--analysis", save(OWN, "own.xml"), "--spread",
                                 "true", status=125)


def test_runs_of_different_analyses_are_not_mixed_silently(perf_event):
    run("rcollect", "-o", "a.res", "--analysis", "hotspots", "true")
    run("rcollect", "-o", "b.res", "--analysis", save(OWN, "own.xml"), "true")
    run("rmerge", "-o", "both.res", "a.res", "b.res")
    assert "same analysis" in fails("rreport", "metrics", "both.res")
    assert report("both.res", "--where", "analysis=own")[0]["analysis"] == "own"


def test_snapshot_counts_and_suggests(busy):
    assert "Next: rcollect --wall" in run("rcollect", "--analysis", "snapshot", "sleep", 0.2).stderr
    assert "Next: rcollect --" in run("rcollect", "--analysis", "snapshot", busy, "faults",
                                      10).stderr
    assert {row["scope"] for row in report("result.res")} == {"counted"}
    path = perf_stat({"page-faults": 1, "cycles": 1000, "instructions": 300})
    assert "--analysis uarch" in run("rreport", "metrics", path, "--analysis", "snapshot").stdout


def has_pmu():
    probe = subprocess.run(["perf", "stat", "-x,", "-e", "cycles:u", "true"], capture_output=True)
    return probe.returncode == 0 and b"not supported" not in probe.stderr


def test_says_what_this_machine_lacks(perf_event):
    done = run("rcollect", "--analysis", "uarch", "true", status=None)
    memory = run("rcollect", "--analysis", "memory", "true")
    assert figures(report("result.res"))["page_faults"] > 0
    if not has_pmu():
        assert done.returncode == 125 and len(done.stderr.splitlines()) == 1
        assert "no PMU" in done.stderr and "hotspots, snapshot and memory work" in done.stderr
        assert "goes without instructions" in memory.stderr


@pytest.mark.parametrize("mode", [[], ["--count"]])
def test_uarch_on_hardware(busy, mode):
    if not has_pmu():
        pytest.skip("this machine has no PMU")
    run("rcollect", "--analysis", "uarch", *mode, busy, "faults", 500)
    found = figures(report("result.res"))
    assert 0.05 < found["ipc"] < 10
    if "retiring" in found:
        total = sum(found[name] for name in SHARES) + found.get("smt_contention", 0)
        assert total == pytest.approx(100, abs=10)


# ---- Analyses that are wrong ----

def with_formula(formula):
    return OWN.replace("minor / faults", formula)


BOMB = "<!DOCTYPE analysis [<!ENTITY e0 'aaaaaaaa'>" + "".join(
    f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(12)) + "]>"

WRONG = {
    "the file is empty": "",
    "line 1: an analysis takes no DOCTYPE": BOMB + OWN.replace("own", "&e12;"),
    "line 2: an analysis takes no DOCTYPE": "\n<!DOCTYPE analysis SYSTEM 'stat.csv'>" + OWN,
    "line 9: Opening and ending tag mismatch": OWN.replace("</analysis>", "</analyses>"),
    "line 3: Element 'event', attribute 'pref'": OWN.replace('perf="page', 'pref="page'),
    "line 4: the name faults is taken": OWN.replace('name="minor"', 'name="faults"'),
    "line 6: no event is named major": OWN.replace("time minor", "time major"),
    "line 8: the formula of minor_part: column 9: unknown name 'x'": with_formula("minor / x"),
    "unknown name 'minor_part'": with_formula("minor_part"),
    "nested more than 64 deep": with_formula("(" * 2000 + "1" + ")" * 2000),
    "longer than 4096 bytes": with_formula("1+" * 9000 + "1"),
    "nested too deep": "<analysis>" * 5000,
    "at most 128 KiB": OWN + " " * 200000,
    "more than 128 <event>": OWN.replace("<group", "".join(
        f"<event name='e{i}' perf='cs'/>" for i in range(200)) + "<group", 1),
}


@pytest.mark.parametrize("cause", WRONG)
def test_wrong_analysis_is_refused(cause):
    message = fails("rreport", "metrics", perf_stat({"cycles": 1}), "--analysis",
                    save(WRONG[cause], "wrong.xml"))
    assert message.startswith("rreport: wrong.xml: ") and cause in message


def test_unknown_analysis_names_the_known():
    message = fails("rcollect", "--analysis", "urach", "true", status=125)
    assert all(path.stem in message for path in (ROOT / "analyses").glob("*.xml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_analysis_as_windows_saves_it(encoding):
    Path("own.xml").write_bytes(OWN.replace("\n", "\r\n").encode(encoding))
    path = perf_stat({"page-faults": 8, "minor-faults": 2})
    assert figures(report(path, "--analysis", "own.xml")) == {"minor_part": 25}


def test_example_of_the_manual():
    example = (ROOT / "docs" / "counters.md").read_text().split("```xml\n")[1].split("```")[0]
    path = perf_stat({"instructions": 4000, "branches": 1000, "branch-misses": 100})
    rows = report(path, "--analysis", save(example, "own.xml"))
    assert figures(rows) == {"missed": 10, "mpki": 25}
