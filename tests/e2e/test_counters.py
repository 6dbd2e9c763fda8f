"""Hardware counters, on the stand-ins of machines.py."""

import codecs
import os
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from pytest import approx

from harness import ROOT, fails, hotspots, run, table
from machines import (GHZ, GOLDEN_COVE, GUEST, IPC, MACHINES, NEOVERSE_V1, READ_BYTES_PER_NS,
                      SHARES, SMALL_GHZ, SMALL_IPC, SMALL_SHARES, WATTS, arm_files, first_cpu,
                      kernel_reads_inherited_groups, on)
from recording import build_busy, fields
from tables import save

LARGE = {"ipc": IPC, **SHARES}
SMALL = {"ipc": SMALL_IPC, **SMALL_SHARES}
LOOP_INSTRUCTIONS = 500_000_000


@pytest.fixture
def busy(tmp_path_factory, perf_event):
    return build_busy(tmp_path_factory)


@pytest.fixture
def whole_machine(perf_event):
    if run("rcollect", "-a", "-d", "1ms", "--count", status=None).returncode:
        pytest.skip("this user may not record the whole machine")


def on_each_kind(busy, milliseconds):
    """A command that works as long on a hybrid stand-in's large core as on a small one."""
    small = min(os.sched_getaffinity(0) - {first_cpu()}, default=first_cpu())
    return ["sh", "-c", "; ".join(f"taskset -c {cpu} {busy} callers {milliseconds}"
                                  for cpu in (first_cpu(), small))]


def metrics(scope, *options, **key):
    return {row["name"]: float(row["value"]) for row in table("metrics", "result.res", *options)
            if row["kind"] == "metric" and row["scope"] == scope and row["value"]
            and key.items() <= row.items() and row["name"] != "smt_contention"}


def near(figures, points=1.5):
    """The clocks that stand in for a group's counters start one after the other."""
    return {name: approx(value, rel=points / 50) if name == "ipc" else approx(value, abs=points)
            for name, value in figures.items()}


def counts():
    return {row["event"]: float(row["counted"]) for row in hotspots("result.res", "--by", "event")
            if row["counted"]}


def refusal(machine, *options, **changes):
    return fails("rcollect", *options, "true", env=on(machine, **changes), status=125)


def in_full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


# ---- Analyses ----

@pytest.mark.parametrize("machine, mode, variant", [
    ("skylake", "--count", "skylake"),
    ("skylake-smt", "--count", "skylake-smt-thread"),
    ("sapphirerapids-6.1", "--count", "sapphirerapids"),
    ("sapphirerapids-6.1", "-F2000", "sapphirerapids-general"),
    ("sapphirerapids-6.12", "-F2000", "sapphirerapids"),
    ("guest", "--count", "sapphirerapids-general"),
    ("zen4", "--count", "zen4"),
    ("neoverse", "--count", "neoverse-v1"),
    in_full("skylake", "-F2000", "skylake"),
    in_full("skylake-smt", "-F2000", "skylake-smt-thread"),
    in_full("guest", "-F2000", "sapphirerapids-general"),
    in_full("zen4", "-F2000", "zen4"),
    in_full("neoverse", "-F2000", "neoverse-v1")])
def test_top_down_shares(busy, machine, mode, variant):
    is_sampled = mode != "--count"
    if is_sampled and variant == "sapphirerapids" and not kernel_reads_inherited_groups():
        pytest.skip("the real kernel must read groups too")
    done = run("rcollect", "--analysis", "uarch", mode, *["--stacks=none"] * is_sampled, busy,
               "callers", 60, env=on(machine))
    assert table("metrics", "result.res")[0]["variant"] == variant
    assert ("in place of sapphirerapids" in done.stderr) == variant.endswith("-general")
    assert metrics("counted") == near(LARGE)
    if is_sampled:
        assert metrics("self", function="leaf") == near(LARGE, points=8)


def test_each_kind_of_core_has_its_metrics(busy):
    run("rcollect", "--analysis", "uarch", "--count", *on_each_kind(busy, 50), env=on("alderlake"))
    assert metrics("counted", core="cpu_core") == near(LARGE)
    assert metrics("counted", "--core", "cpu_atom", core="cpu_atom") == near(SMALL)
    assert re.findall(r"On the cores of (\w+)\nAnalysis uarch, variant (\w+)",
                      run("rreport", "metrics", "result.res").stdout) == [
        ("cpu_core", "sapphirerapids"), ("cpu_atom", "gracemont")]
    assert "its events name cpu_core, cpu_atom" in fails("rreport", "metrics", "result.res",
                                                         "--core", "big")


def test_a_kind_of_core_has_its_own_clock_rate(busy):
    done = run("rcollect", "--analysis", "snapshot", *on_each_kind(busy, 30), env=on("apple"))
    assert "goes without apple_firestorm_pmu/cache-misses/" in done.stderr
    for core, ghz, ipc in [("firestorm", GHZ, IPC), ("icestorm", SMALL_GHZ, SMALL_IPC)]:
        found = metrics("counted", "--core", f"apple_{core}_pmu")
        assert (found["ghz"], found["ipc"]) == approx((ghz, ipc), rel=0.03)


def test_groups_are_split_where_counters_are_few(busy):
    """As in the smaller guests on Arm servers."""
    few = replace(NEOVERSE_V1, counters=2, masks={0x11: 3 | 1 << 31})
    run("rcollect", "--analysis", "uarch", "--count", busy, "callers", 40,
        env=on("neoverse", pmus=(few,)))
    assert metrics("counted") == near(LARGE)


def test_a_leader_that_starts_later_still_needs_a_counter(perf_event):
    """Two counters hold the instructions and one of the three kinds of misses."""
    few = replace(NEOVERSE_V1, counters=2, masks={0x11: 3 | 1 << 31})
    run("rcollect", "--analysis", "memory", "--count", "-p", os.getpid(), "-d", "1ms",
        env=on("neoverse", pmus=(few,)))
    assert fields("name").count("instructions") == 3


def test_a_guest_whose_sysfs_offers_slots_that_it_lacks(busy):
    """As before Linux 6.11, which brought td_is_visible."""
    lying = replace(GUEST, files=GOLDEN_COVE.files)
    run("rcollect", "--analysis", "uarch", "--count", busy, "callers", 30,
        env=on("guest", linux=601, pmus=(lying,)))
    assert metrics("counted", variant="sapphirerapids-general") == near(LARGE)


# What the schema of release 1.0 allows. Its rreport refuses a result whose analysis has more.
RELEASED_ATTRIBUTES = {
    "analysis": "name count", "family": "", "variant": "name title smt", "group": "events",
    "cpu": "vendor family model revision", "event": "name perf also base optional correction",
    "define": "name formula", "metric": "name title unit formula", "advice": "when"}


@pytest.mark.parametrize("analysis", sorted(path.stem for path in ROOT.glob("analyses/*.xml")))
def test_release_1_0_can_read_the_stored_analysis(perf_event, analysis):
    run("rcollect", "--analysis", analysis, "--count", "true", env=on("skylake"))
    stored = ElementTree.fromstring(codecs.decode(*fields("content"), "unicode_escape"))
    shipped = ElementTree.parse(ROOT / "analyses" / f"{analysis}.xml")
    assert [(node.tag, node.attrib) for node in stored.iter()] == [
        (node.tag, {key: value for key, value in node.items() if key != "pmu"})
        for node in shipped.iter()]
    for node in stored.iter():
        assert set(node.attrib) <= set(RELEASED_ATTRIBUTES[node.tag].split())


def test_events_that_an_arm_core_lacks_are_not_taken_for_zeros(busy):
    poor = replace(NEOVERSE_V1, files=arm_files(cpu_cycles=0x11, l1d_cache_refill=0x3))
    done = run("rcollect", "--analysis", "memory", "--count", busy, "callers", 20,
               env=on("neoverse", pmus=(poor,)))
    assert "goes without l2d_cache_refill, ll_cache_miss_rd" in done.stderr
    found = metrics("counted")
    assert found["l1_mpki"] > 0 and "l2_mpki" not in found


def test_an_analysis_leaves_out_a_kind_of_core_that_lacks_its_events(busy):
    own = save("""<analysis name="own">
      <event name="slots" perf="slots"/><event name="retired" perf="topdown-retiring"/>
      <metric name="retiring" unit="percent" formula="retired / slots"/></analysis>""", "own.xml")
    done = run("rcollect", "--analysis", own, "--count", *on_each_kind(busy, 20),
               env=on("alderlake"))
    assert "own goes without cpu_atom: it needs slots" in done.stderr
    assert metrics("counted", core="cpu_core") == near({"retiring": SHARES["retiring"]})


def test_runs_take_turns_with_a_group_on_each_kind(perf_event):
    run("rcollect", "--count", "--repeat", 2, "--spread", "-e", "{cycles,r1},{instructions,r2}",
        "true", env=on("alderlake"))
    runs = {row["event"]: row["runs"] for row in hotspots("result.res", "--by", "event")}
    assert runs == dict.fromkeys(["cycles", "instructions"] + [
        f"{core}/{name}/" for core in ("cpu_core", "cpu_atom")
        for name in ("cycles", "instructions", "r1", "r2")], "1")


# ---- Totals ----

@pytest.mark.parametrize("work", ["threads", "children"])
@pytest.mark.parametrize("mode", ["--stacks=none", in_full("--count")])
def test_multiplexed_totals(busy, work, mode):
    command = {"threads": f"{busy} threads 25",
               "children": f"for i in 1 2 3 4; do {busy} callers 20 & done; wait"}[work]
    run("rcollect", mode, "-e", "cpu-clock,{cycles,r1,r2,r3},{instructions,r4,r5,r6}", "taskset",
        "-c", first_cpu(), "sh", "-c", command, env=on("zen4"))
    found = counts()
    assert found["cycles"] == approx(GHZ * found["cpu-clock"], rel=0.03)
    assert found["instructions"] == approx(GHZ * IPC * found["cpu-clock"], rel=0.03)


def test_multiplexed_parts_add_up(busy):
    """Each part counts for half of half the time, which looks like perf's scaling of parts."""
    done = run("rcollect", "--count", "-e", "cpu-clock,{cycles,r1,r2,r3,r4},{r5,r6,r7,r8,r9}",
               *on_each_kind(busy, 40), env=on("alderlake"))
    assert re.search(r"cpu_atom/cycles/ +scaled up from 50.0%", done.stderr)
    found = counts()
    assert found["cycles"] == found["cpu_core/cycles/"] + found["cpu_atom/cycles/"]
    assert found["cpu_core/cycles/"] / GHZ + found["cpu_atom/cycles/"] / SMALL_GHZ == approx(
        found["cpu-clock"], rel=0.03)


def test_samples_come_from_each_kind_of_core(busy):
    run("rcollect", "-e", "cycles,instructions", "--stacks=none", *on_each_kind(busy, 40),
        env=on("alderlake"))
    assert "IPC (cpu_atom)" in run("rreport", "source", "result.res", "--core", "cpu_atom").stdout
    samples = {row["event"]: int(row["samples"]) for row in hotspots("result.res", "--by", "event")}
    assert min(samples["cpu_core/cycles/"], samples["cpu_atom/cycles/"]) > 20
    assert "Measured from thread switches" in run("rreport", "summary", "result.res").stdout


def test_a_comparison_judges_the_cycles_of_all_kinds_of_core(busy):
    if not kernel_reads_inherited_groups():
        pytest.skip("the real kernel must read groups too")
    run("rcollect", "--analysis", "uarch", "--stacks=none", *on_each_kind(busy, 20),
        env=on("alderlake"))
    assert "Event  cycles," in run("rdiff", "result.res", "result.res").stdout


def test_units_outside_the_cores(whole_machine):
    run("rcollect", "-a", "-d", 0.3, "--count", "-e",
        "cpu-clock,power/energy-pkg/,uncore_imc/cas_count_read/", env=on("skylake"))
    units = {row["event"]: row["unit"] for row in hotspots("result.res", "--by", "event")}
    found = counts()
    seconds = found["power/energy-pkg/"] / WATTS
    assert units["power/energy-pkg/"] == "Joules"
    assert seconds * 1e9 == approx(found["cpu-clock"] / os.cpu_count(), rel=0.5)
    for name in "uncore_imc_0/cas_count_read/", "uncore_imc_1/cas_count_read/":
        assert units[name] == "MiB"
        assert found[name] * 2 ** 20 == approx(READ_BYTES_PER_NS * 1e9 * seconds, rel=0.5)


# ---- What cannot be had ----

def test_top_down_codes_are_only_counted_before_linux_6_12(busy):
    done = run("rcollect", "-e", "{r400,r8000,cycles}", "--stacks=none", busy, "callers", 30,
               env=on("sapphirerapids-6.1"))
    assert "r400, r8000 cannot take samples" in done.stderr
    assert counts()["r8000"] / counts()["r400"] == approx(SHARES["retiring"] / 100, rel=0.05)
    assert re.search(r"cycles +Share +Function", done.stderr)


def test_a_group_that_the_watchdog_keeps_out_is_named(perf_event):
    done = run("rcollect", "--count", "-e", "{cycles,r1,r2,r3,r4}", "true", env=on("skylake"))
    assert "never got a hardware counter" in done.stderr and "nmi_watchdog=0" in done.stderr
    assert not counts()


@pytest.mark.parametrize("machine, options, cause", [
    ("zen4", "--count -e {r1,r2,r3,r4,r5,r6,r7}", "does not fit in its group"),
    ("zen4", "--count -e cpu/cycles,umask=1/", "no term 'umask'"),
    ("skylake-smt", "-e r20003c", "both threads of a core is not permitted: "
     "kernel.perf_event_paranoid is 2, and it takes 0 or less, or CAP_PERFMON"),
    ("skylake", "-e power/energy-pkg/", "only for the whole machine (-a --count)"),
    ("guest", "-e {r400,r8000,cycles}", "has no slots counter"),
    ("guest", "-e cycles:pp", "cannot sample it that precisely"),
    ("sapphirerapids-6.12", "-e topdown-retiring", "needs a group that slots leads"),
    ("sapphirerapids-6.1", "-e {slots,topdown-retiring}", "add cycles to their group"),
    ("alderlake", "-e cpu/cycles/", "its cores have cpu_core, cpu_atom"),
    ("alderlake", "-e L1-dcache-load-misses", "cpu_atom/L1-dcache-load-misses/: this kind of core"),
    ("neoverse", "-e cycles:I", "cannot leave idle time out"),
    ("apple", "-e cycles:G", "cannot count in guests"),
    ("no-pmu", "--analysis uarch", "no hardware counters")])
def test_refusals_name_their_cause(perf_event, machine, options, cause):
    assert cause in refusal(machine, *options.split())


# ---- rcollect --check ----

def check(machine, instructions, status):
    return run("rcollect", "--check", env=on(machine, own_instructions=instructions),
               status=status).stdout


@pytest.mark.parametrize("machine", [name if name in ("skylake-smt", "no-pmu") else in_full(name)
                                     for name in MACHINES])
def test_check_passes_counters_that_count_right(perf_event, machine):
    text = check(machine, LOOP_INSTRUCTIONS, 0)
    kinds = {"no-pmu": 0, "alderlake": 2, "apple": 2}.get(machine, 1)
    assert len(re.findall(r"^instructions +[\d,]+ .* ok$", text, re.MULTILINE)) == kinds
    assert ("no hardware counters" in text) == (kinds == 0)
    if machine == "skylake-smt":
        assert "user mode only" in text and "yes, as skylake-smt-thread" in text


def test_check_fails_counters_that_count_wrong(perf_event):
    text = check("neoverse", LOOP_INSTRUCTIONS * 103 // 100, 1)
    assert re.findall(r"^(\w+) .* WRONG$", text, re.MULTILINE) == ["instructions"]


# ---- Everything on every machine ----

MANUAL = (ROOT / "docs" / "counters.md").read_text()
X86 = {name for name, machine in MACHINES.items() if "vendor_id" in machine.cpuinfo[0]} - {"no-pmu"}
WITH_CPU_PMU = X86 - {"alderlake"}
WITH_LOADS = X86 - {"guest", "zen4"}
WITH_PMU = set(MACHINES) - {"no-pmu"}
WITH_CACHES = WITH_PMU - {"apple"}

# The stand-ins on which each example of the manual's table can be counted, if not on all.
COUNTABLE = {
    **dict.fromkeys(["cycles", "instructions", "r1a0", "cycles:u", "{cycles,instructions}:u",
                     "cycles/freq=500,name=slow/"], WITH_PMU),
    **dict.fromkeys(["cache-misses", "branch-misses"], WITH_CACHES),
    "L1-dcache-load-misses": WITH_CACHES - {"alderlake"},
    **dict.fromkeys(["cpu/event=0xa0,umask=0x1e/", "cpu/cycles/"], WITH_CPU_PMU),
    "cpu/event=0x3c/k": WITH_CPU_PMU - {"skylake-smt"},
    "context-switches": set(MACHINES) - {"skylake-smt"},
    "cpu/mem-loads,ldlat=30/": WITH_LOADS - {"alderlake"}, "mem-loads": WITH_LOADS,
    **dict.fromkeys(["cpu_core/cycles/", "cpu_atom/branch-misses/"], {"alderlake"}),
    # The stand-ins lack the first three, and the others need -a.
    **dict.fromkeys(["LLC-stores", "dTLB-loads", "msr/tsc/", "power/energy-pkg/",
                     "uncore_imc/cas_count_read/"], set())}
REMEDY = "rcollect --list|-a --count|CAP_PERFMON"


@pytest.mark.full
@pytest.mark.parametrize("machine", MACHINES)
def test_events_of_the_manual(whole_machine, machine):
    rows = MANUAL.split("| Kind | Examples |\n")[1].split("\n\n")[0].splitlines()
    names = {name for row in rows if not row.startswith("| Tracepoint")
             for name in re.findall("`(.*?)`", row)} - {"uncore_imc_N"}
    assert names >= set(COUNTABLE)
    environment = on(machine)
    for name in sorted(names):
        for mode in "--count", "--stacks=none":
            if machine in COUNTABLE.get(name, MACHINES):
                run("rcollect", mode, "-e", name, "true", env=environment)
            else:
                assert re.search(REMEDY, fails("rcollect", mode, "-e", name, "true",
                                               env=environment, status=125)), name


@pytest.mark.full
@pytest.mark.parametrize("machine", MACHINES)
def test_commands_of_the_manual(busy, whole_machine, machine):
    has_energy = any(pmu.name == "power" for pmu in MACHINES[machine].pmus)
    refused = {"energy-pkg": not has_energy or machine == "skylake-smt",
               "uarch": machine == "no-pmu", "--core": machine != "alderlake"}
    for line in "".join(re.findall("```sh\n(.*?)```", MANUAL, re.DOTALL)).splitlines():
        words = shlex.split(line.replace("./app", f"{busy} callers 20"), comments=True)
        done = run(*words, env=on(machine), status=None)
        assert bool(done.returncode) == any(refused[word] for word in refused if word in line), \
            line + done.stderr


@pytest.mark.full
@pytest.mark.parametrize("analysis", sorted(path.stem for path in ROOT.glob("analyses/*.xml")))
@pytest.mark.parametrize("machine", MACHINES)
def test_every_analysis_in_every_mode(busy, whole_machine, machine, analysis):
    work = on_each_kind(busy, 20)
    for mode in (work, ["--count", *work], ["--repeat", 3, "--spread", *work], ["-a", "-d", 0.05]):
        done = run("rcollect", "--analysis", analysis, *mode, env=on(machine), status=None)
        if (machine, analysis) == ("no-pmu", "uarch"):
            assert done.returncode == 125 and "no hardware counters" in done.stderr
        elif machine == "skylake-smt" and "-a" in mode:
            assert done.returncode == 125 and "CAP_PERFMON" in done.stderr
        else:
            assert done.returncode == 0 and "never got" not in done.stderr, done.stderr
            assert any(row["kind"] == "metric" for row in table("metrics", "result.res"))
