"""Precise samples of loads keep their level and latency, and rreport memory shows them."""

import re
from collections import Counter

import pytest

from harness import CORPUS, compile_program, hotspots, need_shared, run, table
from machines import on
from payload_files import DATA_SRC, RAW_EVENT, WEIGHT, WEIGHT_STRUCT, Stream
from recording import SMALL_STACKS, need_kernel_samples

# The parts of perf_mem_data_src.
LOAD, STORE, HIT, MISS, REMOTE = 2, 4, 2 << 5, 4 << 5, 1 << 37
L1, LFB, L2, L3, LOCAL_RAM, REMOTE_RAM, _, REMOTE_CACHE = (8 << 5 + bit for bit in range(8))


def numbered(level):
    return level << 33


def loads(*samples, order="<", weight=WEIGHT):
    """Each is a data source, a latency and perhaps an address."""
    stream = Stream(order)
    event = stream.event(RAW_EVENT, 0x1cd, DATA_SRC | weight, period=100)
    for source, latency, *ip in samples:
        stream.sample(event, stream.pack("QQ", latency, source), *ip)
    return stream


def levels(path, column, *options):
    sums = Counter()
    for row in table("memory", path, *options):
        sums[row["level"]] += float(row[column])
    return sums


def test_levels_and_latencies_are_perfs():
    need_shared()
    path = CORPUS / "perf" / "memload-weightstruct-5.17.data"
    report = run("perf", "report", "-f", "--mem-mode", "--stdio", "-n", "-s", "mem",
                 "-i", path).stdout
    rows = re.findall(r"^ +([\d.]+)% +(\d+) +(\w+)", report, re.MULTILINE)
    latencies = levels(path, "latency")
    assert len(rows) == 4
    assert levels(path, "samples") == {level: int(count) for _, count, level in rows}
    assert {level: share for share, _, level in rows} == \
        {level: f"{100 * cycles / latencies.total():.2f}" for level, cycles in latencies.items()}
    assert latencies.total() == 10009 * int(re.search(r"Total weight : (\d+)", report)[1])


@pytest.mark.parametrize("order", "<>")
def test_levels_by_bits_and_by_numbers(order):
    sources = [(HIT | L1, "L1"), (HIT | LFB | numbered(12), "LFB"), (HIT | numbered(2), "L2"),
               (HIT | L3 | numbered(3), "L3"), (MISS | L3 | numbered(3), "L3 miss"),
               (HIT | LOCAL_RAM, "local DRAM"), (HIT | numbered(13) | REMOTE, "remote DRAM"),
               (HIT | REMOTE_RAM | numbered(3) | REMOTE, "remote DRAM"),
               (HIT | REMOTE_CACHE | numbered(11), "remote cache"), (HIT | numbered(9), "CXL"),
               (1 << 5 | numbered(15), "unknown")]
    loads(*[(LOAD | source, 1 << i) for i, (source, _) in enumerate(sources)],
          order=order).write("a.data")
    expected = Counter()
    for i, (_, level) in enumerate(sources):
        expected[level] += 100 << i
    assert levels("a.data", "latency") == expected


def test_stores_and_other_stages_add_no_latency():
    loads((LOAD | HIT | L2, 99 << 32 | 14), (STORE | HIT | L1, 50),
          weight=WEIGHT_STRUCT).write("a.data")
    assert "1 sample was of a store" in run("rconvert", "a.data").stderr
    assert [(row["level"], row["loads"], row["mean_latency"]) for row in table("memory", "a.res")] \
        == [("L2", "100", "14")]
    assert {row["event"]: row["self"] for row in hotspots("a.res", "--by", "event")} \
        == {"raw 0x1cd": "200", "load-latency": "1400"}


@pytest.fixture
def two_functions(tmp_path):
    """A recording of loads in two functions of a real program."""
    (tmp_path / "two.c").write_text("int near(int *p) { return *p; }\n"
                                    "int far(int *p) { return p[9]; }\n")
    program = compile_program(tmp_path / "two.c", tmp_path / "two", "-shared", "-nostdlib")
    at = {name: 0x1000 + int(address, 16) for address, _, name in
          map(str.split, run("nm", program).stdout.splitlines())}
    loads(*[(LOAD | HIT | L1, 4, at["near"])] * 4, (LOAD | HIT | L3, 40, at["far"]),
          *[(LOAD | HIT | LOCAL_RAM, 200, at["far"])] * 3).write("a.data", program)
    run("rconvert", "a.data", "--symfs", "/")
    return "a.res"


def test_the_view_by_function_and_line(two_functions):
    lines = [line.split() for line in run("rreport", "memory", two_functions).stdout.splitlines()]
    assert lines[0][:4] == ["Loads", "waited", "82.0", "cycles"]
    assert ["91.5%", "200.0", "3", "37.5%", "local", "DRAM"] in lines
    at = lines.index("Latency Mean Samples L1 L3 DRAM Function Module".split())
    assert lines[at + 1:at + 3] == [["97.6%", "160.0", "4", "25.0%", "75.0%", "far", "two"],
                                    ["2.4%", "4.0", "4", "100.0%", "near", "two"]]
    assert [(row["line"], row["level"], row["samples"]) for row in
            table("memory", two_functions, "--by", "line")] \
        == [("2", "L3", "1"), ("2", "local DRAM", "3"), ("1", "L1", "4")]
    assert levels(two_functions, "loads", "--top", "1") == {"L3": 100, "local DRAM": 300}
    row, = hotspots(two_functions, "--event", "load-latency", "--label", "memory_level=L1")
    assert (row["function"], row["self"]) == ("near", "1600")


def test_runs_give_means():
    loads((LOAD | HIT | L1, 4)).write("a.data")
    loads((LOAD | HIT | L1, 10), (LOAD | HIT | L1, 10)).write("b.data")
    run("rmerge", "-o", "all.res", "a.data", "b.data")
    row, = table("memory", "all.res")
    assert [row[name] for name in ("runs", "samples", "loads", "latency", "mean_latency")] \
        == ["2", "3", "150", "1200", "8"]
    assert levels("all.res", "loads", "--sum") == {"L1": 300}


def test_a_result_without_loads_says_how_to_get_them(tmp_path):
    (tmp_path / "a.folded").write_text("main;f 1\n")
    assert "it has no samples of loads; rcollect" in run("rreport", "memory", "a.folded").stdout
    assert table("memory", "a.folded") == []
    assert "only --by function or line" in \
        run("rreport", "memory", "a.folded", "--by", "thread", status=2).stderr
    assert "no use for --fields" in \
        run("rreport", "verify", "a.folded", "--fields=a", status=2).stderr


# ---- Recording, on stand-ins whose loads come in a known cycle of levels and latencies ----

def record(machine, *options, **changes):
    return run("rcollect", "--analysis", "memory", *SMALL_STACKS, *options, "awk",
               "BEGIN { for (i = 0; i < 3e6; i++) sum += i }", env=on(machine, **changes)).stderr


@pytest.mark.parametrize("machine, options", [
    ("alderlake", ()),
    *[pytest.param(*case, marks=pytest.mark.full) for case in [
        ("skylake", ()), ("skylake-smt", ()), ("sapphirerapids-6.1", ()), ("zen4", ()),
        ("sapphirerapids-6.12", ("--repeat=2", "--spread"))]]])
def test_the_analysis_records_loads(machine, options):
    if machine == "zen4":
        need_kernel_samples()
    said = record(machine, *options)
    assert "rreport memory result.res shows" in said and "samples of loads" not in said
    samples, count, cycles = (levels("result.res", key) for key in ("samples", "loads", "latency"))
    assert {level: cycles[level] / count[level] for level in count} \
        == pytest.approx({"L1": 40, "L2": 60, "L3": 100, "local DRAM": 300})
    assert samples["L1"] == pytest.approx(samples.total() / 2, abs=1)
    latency, = hotspots("result.res", "--by", "event", "--event", "load-latency")
    assert (samples.total(), latency["runs"]) \
        == (int(latency["samples"]), "2" if "--spread" in options else "1")


@pytest.mark.parametrize("machine, changes, cause", [
    ("guest", {}, "they take Intel's mem-loads or AMD's IBS"), ("neoverse", {}, "Arm's SPE"),
    ("zen4", {"linux": 601}, "before Linux 6.2 also -a"),
    ("zen4", {"paranoid": 2}, "the right to record the kernel")])
def test_the_analysis_says_why_it_has_no_loads(machine, changes, cause):
    said = run("rcollect", "--analysis", "memory", "true", env=on(machine, **changes)).stderr
    assert re.search(f"memory goes without samples of loads: .*{cause}", said)
    assert "rreport memory" not in said
