"""The files of Callgrind and Cachegrind."""

import re
from collections import Counter
from pathlib import Path

import pytest

from harness import CORPUS, compile_program, hotspots, need_shared, pprof, pprof_top, run
from tables import events, expected_files, expected_rows, refusal, remarks, save, selves

PROFILE = """# callgrind format
version: 1
creator: callgrind-3.19.0
pid: 7
cmd:  ./app 1
positions: instr line
event: sysTime : sysTime (elapsed ns)
events: Ir sysTime
summary: 0

ob=(1) /bin/app
fl=(1) a.c
fn=(1) main
0x10 5 10
fi=(2) a.h
+2 +15 3 4
jfi=(3) b.c
jcnd=1/2 +30 -20
* *
fe=(1)
cob=(2) ???
cfi=(3)
cfn=(2) (below main)
calls=2 0x80 +50
+1 -14 900 900
* * 1
ob=(2)
fl=(3)
fn=(2)
0x80 9 0x10

totals: 30 4
"""


@pytest.mark.parametrize("name", expected_files("callgrind"))
def test_corpus(name):
    need_shared()
    rows = hotspots(CORPUS / "callgrind" / name)
    for expected in (row for row in expected_rows("callgrind") if row["file"] == name):
        values = Counter()
        for row in rows:
            if (row["event"], row["unit"]) == (expected["event"], expected["unit"]):
                values[row["function"]] += int(row["self"])
        assert values.total() == int(expected["total"])
        assert values[expected["top_function"]] == max(values.values()) == int(expected["top_self"])


@pytest.mark.parametrize("options", [
    ["--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes"],
    pytest.param(["--tool=cachegrind"], marks=pytest.mark.full)])
def test_what_valgrind_writes_today(options):
    Path("loop.c").write_text("volatile int sink;\nint main(void) {\n"
                              "for (int i = 0; i < 5000; i++)\nsink += i;\nreturn 0; }\n")
    program = compile_program(Path("loop.c").resolve(), "loop", "-gdwarf-4")
    run("valgrind", *options, f"--{options[0][7:]}-out-file=costs.out", program)
    text = run("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no", "--show=Ir",
               "--sort=Ir", "costs.out").stdout.replace(",", "")
    total = int(re.search(r"(\d+) +PROGRAM TOTALS", text)[1])
    judged = Counter()
    for cost, function in re.findall(r"^ *(\d+) +\S*?:(\w+)(?: \[.*)?$", text, re.MULTILINE):
        judged[function] += int(cost)
    ours = selves("costs.out", "--event", "Ir")
    assert sum(ours.values()) == total and len(judged) > 50
    # Reports fold a compiler's clones into their function.
    folded = set(re.findall(r":(\w+)\.\w", text))
    assert all(ours.get(name, 0) == cost for name, cost in judged.items() if name not in folded)
    lines = {row["line"]: int(row["self"]) for row in
             hotspots("costs.out", "--by", "line", "--event", "Ir") if row["function"] == "main"}
    assert lines["4"] == 3 * 5000
    run("rconvert", "costs.out", "-o", "out.pb.gz")
    assert sum(flat for flat, _ in pprof_top("out.pb.gz", "Ir").values()) == total


@pytest.mark.parametrize("text", [PROFILE, "\ufeff" + PROFILE.replace("\n", "\r\n"),
                                  PROFILE.rstrip()], ids=["plain", "Windows", "trimmed"])
def test_self_costs_by_line(text):
    assert [(row["event"], row["unit"], row["function"], row["module"], row["file"], row["line"],
             row["self"], row["total"]) for row in hotspots(save(text), "--by", "line")] == [
        ("Ir", "count", "(below main)", "[unknown]", "b.c", "9", "16", "16"),
        ("Ir", "count", "main", "app", "a.c", "5", "10", "10"),
        ("Ir", "count", "main", "app", "a.h", "20", "3", "3"),
        ("Ir", "count", "main", "app", "a.c", "6", "1", "1"),
        ("sysTime", "ns", "main", "app", "a.h", "20", "4", "4")]
    assert "only self costs are kept" in remarks(text)


def test_parts_add_up_and_joined_files_are_runs():
    part = "part: 2\nthread: 2\npositions: line\nevents: sysTime Ir\nfn=(1)\n1 1 70\ntotals: 1 70\n"
    row = events(save(PROFILE + part))["Ir"]
    assert (row["runs"], row["self"]) == ("1", "100")
    row = events(save(PROFILE + part + PROFILE))["Ir"]
    assert (row["runs"], row["self"]) == ("2", "65")


def test_a_file_tells_functions_apart_except_in_cachegrind():
    body = "events: Ir Dr\nfl=a.py\nfn=f\n1 5 .\nfl=b.py\nfn=f\n1 -2\n"
    assert [row["self"] for row in hotspots(save(body))] == ["5", "-2"]
    assert [row["self"] for row in hotspots(save(f"cmd: app\n{body}summary: 3 0\n"))] == ["3"]


def test_what_is_left_out_is_named():
    text = remarks("event: Both = A + B\narchitecture: arm\nevents: A B\nfn=f\n1 2 3\n")
    assert "formulas" in text and "line 2: an unknown header" in text


def test_what_pprof_writes():
    run("rconvert", save("main;parse;read 12\nmain;parse 5\nmain;write 3\n"), "-o", "in.pb.gz")
    pprof("-callgrind", "-output=costs.out", "in.pb.gz")
    assert selves("costs.out") == {"read": 12, "parse": 5, "write": 3}


@pytest.mark.parametrize("text, cause, total", [
    (PROFILE.replace("30 4", "31 4"), "line 32: the total of Ir is 31, but its costs add up to 30",
     "30"),
    (PROFILE[:PROFILE.index("0\n\ntotals")], "line 30: the costs end before their totals", "14"),
    ("cmd: app\nevents: Ir\nfn=f\n1 5\n", "line 4: the costs end before", "5"),
], ids=["totals", "cut", "cachegrind"])
def test_what_is_intact_is_kept(text, cause, total):
    assert hotspots(save(text), "--by", "event", status=3)[0]["self"] == total
    assert cause in run("rreport", "hotspots", "input.csv", status=3).stderr


@pytest.mark.parametrize("lines, cause", [
    ("1 2 3", "line 3: there are more costs than the 1 event"),
    ("1 2x", "line 3: expected a whole number that fits in 64 bits, not '2x'"),
    (f"1 {2**63}", "line 3: expected a whole number"),
    (f"1 {2**62}\n2 {2**62}", "line 4: a sum does not fit"),
    ("+x 2", "line 3: expected a position"),
    ("fn=(9)", "line 3: (9) stands for no name"),
    ("calls=1 2\nfn=g", "line 4: expected the costs of the call in line 3"),
    ("hello", "line 3: expected costs"),
    ("fx=g", "line 3: expected a key such as fn"),
    ("events: A A", "line 3: expected each event once"),
    pytest.param("fl=" + "a" * 4097, "line 3: a path is past the limit of 4096", id="path"),
])
def test_faults_are_named(lines, cause):
    assert cause in refusal(f"events: Ir\nfn=f\n{lines}\n")
