"""The text of perf script."""

import random
import re
from collections import Counter

import pytest

from harness import (CORPUS, KEPT, by_function, compile_program, hotspots, need_shared, pprof_top,
                     run)
from tables import events, expected_files, expected_rows, exported, refusal, remarks, save, selves


def stacks(path, status=0):
    found = Counter()
    for row in exported(path, status=status):
        found[row["stack"]] += int(row["value"])
    return dict(found)


def frame(address, text):
    return f"\t{address:16x} {text}\n"


CHAIN = frame(0x11a9, "leaf+0x9 (/bin/app)") + frame(0x12b0, "main+0x20 (/bin/app)") + "\n"
SAMPLE = "app    12 [001]    10.000001:        500 cycles:u: \n" + CHAIN


@pytest.mark.parametrize("name", expected_files("perf-script"))
def test_corpus(name):
    need_shared()
    path = CORPUS / "perf-script" / name
    for expected in (row for row in expected_rows("perf-script") if row["file"] == name):
        column = {"samples": "samples", "period": "value"}[expected["unit"]]
        tops = Counter()
        for row in exported(path):
            assert row["event"] == expected["event"]
            symbol = row["stack_symbols"].split(";")[-1] or row["function"]
            tops["[unknown]" if symbol.startswith("[") else symbol] += int(row[column])
        assert tops.total() == int(expected["total"])
        assert tops[expected["top_function"]] == max(tops.values()) == int(expected["top_self"])


@pytest.fixture(scope="module")
def recording(perf_record):
    (KEPT / "script.c").write_text("""
        static volatile long sink;
        static inline void inner(long i) { sink += i * i % 7; }
        __attribute__((noinline)) void work(long n) { for (long i = 0; i < n; i++) inner(i); }
        int main(void)
        {
            /* perf has no frames for a fault on the stack itself. */
            for (int page = 0; page < 200; page++)
                *(volatile char *)__builtin_alloca(4096) = 1;
            work(30000000);
            return (int)sink & 0;
        }""")
    program = compile_program(KEPT / "script.c", KEPT / "my app 2")
    run("perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock:u,page-faults:u", "-F", "500",
        "--sample-cpu", "--call-graph", "dwarf", "-o", KEPT / "script.data", program)
    return KEPT / "script.data"


def script(data, *options):
    return save(run("perf", "script", "-i", data, *options).stdout, "script.txt")


def figures(path, *options):
    return [(row["event"], row["unit"], row["function"], row["samples"], row["self"], row["total"])
            for row in hotspots(path, *options)
            if row["module"] == "my app 2" and row["function"] in ("work", "main")
            and row["event"] == "cpu-clock:u"]


def test_the_same_report_as_its_recording(recording):
    text = script(recording, "--header", "--no-inline", "-F", "+pid")
    assert figures(text) == figures(recording, "--no-inline") != []
    # The text does not say where a page fault without frames was.
    for key in (["event"], ["module", "--event", "cpu-clock:u"], ["thread"], ["process"]):
        ours, theirs = ([{**row, "total": ""} for row in hotspots(path, "--by", *key)
                         if row["samples"] != "0"] for path in (text, recording))
        assert ours == theirs
    run("rconvert", text, "-o", "out.pb.gz")
    assert sum(flat for flat, _ in pprof_top("out.pb.gz", "cpu").values()) == \
        int(events(recording)["cpu-clock:u"]["self"])


@pytest.mark.parametrize("graphs", [["--no-inline"], ["-G"]])
@pytest.mark.parametrize("fields", [
    "ip,sym", "comm,ip,sym,dso", "tid,ip,sym", "period,ip,sym", "comm,tid,period,ip,sym,symoff",
    "event,ip,sym,dso", "comm,pid,tid,cpu,period,event,ip,sym", "time,ip,sym", "+misc,+addr",
    "+uregs,+insn,+insnlen"])
def test_any_fields(recording, fields, graphs):
    expected, found = Counter(), Counter()
    for sums, path in ((expected, recording), (found, script(recording, "-F", fields, *graphs))):
        column = "self" if "period" in fields or "+" in fields else "samples"
        for row in hotspots(path, "--no-inline"):
            sums[row["function"] == "work"] += int(row[column])
    left_out = re.search(r"left out (\d+) sample", run("rreport", "script.txt").stderr)
    assert not left_out or fields == "ip,sym"
    assert found + Counter({False: int(left_out[1]) if left_out else 0}) == expected


@pytest.mark.parametrize("head", ["app ", " 4100 ", "         7 ", "faults: ", "app 12 faults: "])
def test_samples_without_frames(head):
    chain = frame(0x11a9, "leaf") + frame(0x12b0, "main") + "\n"
    path = save(f"{head}\n\n" * 30 + f"{head}\n{chain}{head}\n\n")
    assert {row["function"]: row["samples"] for row in hotspots(path)} == \
        {"[unknown]": "31", "leaf": "1", "main": "0"}


def test_samples_with_neither_head_nor_frames_are_counted():
    assert "left out 3 samples" in remarks(f"\n\n\n{CHAIN}\n\n\n{CHAIN}\n{CHAIN}\n\n")
    assert "left out" not in remarks(f"\n{CHAIN}" * 2) + remarks(f"{SAMPLE}\n\n" * 2)


@pytest.mark.full
def test_inlines_and_lines_of_a_recording(recording):
    text = script(recording, "-F", "+srcline", "--full-source-path")
    ours, theirs = ({line: value for line, value in Counter(
        {(row["file"], row["line"], row["function"]): int(row["self"])
         for row in hotspots(path, "--by", "line", "--event", "cpu-clock:u")}).items()
        if line[0].endswith("script.c") and value} for path in (text, recording))
    assert sum(ours.values()) == sum(theirs.values()) > 0
    assert {line[:2] for line in ours} == {line[:2] for line in theirs}


@pytest.mark.parametrize("head, expected", [
    ("V8 Worker 3  4100/4102  [002]  5.000000001:       7 cycles:ppp: ",
     ("V8 Worker 3", "4100", "4102", "cycles:ppp", "7")),
    ("nginx: worker    77          7 cpu/event=0x3c/: ",
     ("nginx: worker", "", "77", "cpu/event=0x3c/", "7")),
    ("cc1 123456 cycles: ", ("cc1", "", "123456", "cycles", "1")),
    (":-1    -1 [000] K     2020-01-02 10:11:12.000001 5.000001: 7 raw 0x1a: ",
     (":-1", "", "", "raw 0x1a", "7")),
    ("sh     5 [001]  5.000001: sched:sched_switch: prev_comm=a 1.5: b ==> next_pid=0",
     ("sh", "", "5", "sched:sched_switch", "1")),
])
def test_heads(head, expected):
    [row] = exported(save(f"{head}\n{CHAIN}"))
    assert tuple(row[key] for key in ("thread", "pid", "tid", "event", "value")) == expected
    assert row["stack"] == "main;leaf"


@pytest.mark.parametrize("text, function, module", [
    ("std::function<void (int)>::operator()+0x800054e0213b (/a b/app (deleted))",
     "std::function<void (int)>::operator()", "app (deleted)"),
    ("JS:*f@x (/srv/a.js:1) (/tmp/perf-12.map)", "f@x (/srv/a.js:1)", "[JIT]"),
    ("JS:*f /srv/a.js:1:2+0x10 (/tmp/perf-12.map)", "f", "[JIT]"),
    ("_Z4betav (/bin/app+0x1234)", "beta()", "app"),
    ("read@GLIBC_2.2.5+0x1 (/lib/libc.so.6)", "read", "libc.so.6"),
    ("[unknown] (/lib/libc.so.6)", "[libc.so.6]", "libc.so.6"),
    ("schedule (/boot/vmlinux-6.1)", "schedule", "[kernel.kallsyms]"),
    ("f(int)", "f(int)", "[unknown]"),
])
def test_frames(text, function, module):
    [row] = hotspots(save(f"app 1 1.0: 5 cycles:\n{frame(0xa1, text)}\n"))
    assert (row["function"], row["module"]) == (function, module)


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r"),
    lambda text: text.expandtabs(), str.rstrip, lambda text: text.replace("\n\n", "\n"),
    lambda text: "\n".join(" ".join(line.split()) for line in text.split("\n")),
    lambda text: "# comment\n" * 300 + text,
    lambda text: text.replace("\n\n", "\n\napp 12 10.1: PERF_RECORD_COMM: a:1/1\n"),
    lambda text: "app 12 10.0: PERF_RECORD_NAMESPACES 1/1\n\t\t[0/net: 4/0xf0]\n" + text])
def test_as_it_is_saved(change):
    assert stacks(save(change(SAMPLE * 2))) == {"main;leaf": 1000}


def test_inlines_and_source_lines():
    path = save("app 1 1.0: 5 cycles:\n" + frame(0xa1, "inner+0x1") + "  a b.h:3 (inlined)\n"
                + frame(0xa1, "outer+0x1 (/app)") + "  a.c:9\n" + frame(0xb2, "alias (inlined)")
                + frame(0xc3, "main (/app)") + "  ??:0\n\n")
    [row] = exported(path)
    assert (row["stack"], row["module"], row["file"], row["line"]) == \
        ("main;alias;outer;inner", "app", "a b.h", "3")
    assert exported(path, "--no-inline")[0]["stack"] == "main;alias;outer"
    assert "have no module" in run("rreport", "hotspots", path).stderr


def test_stacks_that_share_their_outer_frames():
    chance = random.Random(1)
    text, expected, calls = "", Counter(), []
    for _ in range(300):
        calls = calls[:chance.randrange(50)] + [chance.randrange(4) for _ in range(9)]
        text += "app 1 1.0: 1 cycles:\n" + "".join(
            frame(0xa0 + call, f"in{call} (inlined)") * (call % 2)
            + frame(0xa0 + call, f"f{call} (/app)") for call in reversed(calls)) + "\n"
        expected[";".join(f"f{call}" for call in calls)] += 1
    found = Counter()
    for row in exported(save(text), "--no-inline"):
        found[row["stack"]] += int(row["value"])
    assert found == expected


def test_mixed_events_on_one_line_each():
    text = ("           sleep     5 [000]     1.000001: sched:sched_switch: prev_pid=5 ==> next=0"
            " ffffffff823e9b3e __schedule ([kernel.kallsyms])\n"
            "           sleep     5 [000]     1.000002: sched:sched_switch: prev_pid=5\n"
            "  fourteen bytes     5     1.000003:     100000 cpu-clock:     7f0000001000 [unknown]"
            " (//anon)     55a5cff91784 work+0x24 (/app) 0x1(/app)/0x2(/app)/P/-/-/1/\n  a.c:5\n")
    assert [(row["event"], row["function"], row["self"]) for row in hotspots(save(text))] == [
        ("sched:sched_switch", "[unknown]", "1"), ("sched:sched_switch", "__schedule", "1"),
        ("cpu-clock", "work", "100000")]
    assert "not decoded" in remarks(text)


def test_a_pointer_in_a_payload_is_no_frame():
    head = "a 5 [000] 1.000001: workqueue:activate: work struct ffff888012345678"
    assert selves(save(f"{head} function=flush\n{head}\n")) == {"[unknown]": 2}


def test_samples_without_periods_are_no_nanoseconds():
    text = "app 1 1.0: cpu-clock:\n" + CHAIN
    assert by_function(save(text))["leaf"]["unit"] == "count"
    assert "each sample weighs 1" in remarks(text)
    listed = "# event : name = cpu-clock, , { sample_period, sample_freq } = 250000, inherit = 1\n"
    assert selves(save(listed + text))["leaf"] == 250000


def test_times_may_go_back():
    path = save(SAMPLE.replace("10.0", "20.0") + SAMPLE)
    run("rconvert", path, "-o", "out.res")
    run("rconvert", "out.res", "-o", "out.json")
    assert stacks("out.res") == {"main;leaf": 1000}


def test_gaps_between_samples_are_no_times():
    path = save("".join(SAMPLE.replace("10.000001", f"0.000{gap:03}")
                        for gap in (0, 251, 249, 250, 248, 252)))
    done = run("rreport", path)
    assert "--deltatime" in done.stderr and "Elapsed" not in done.stdout
    assert stacks(path) == {"main;leaf": 3000}


def test_source_text_below_a_call_graph():
    assert stacks(save(f"{SAMPLE}|7        sink += i;\n" * 2)) == {"main;leaf": 1000}


def test_what_is_added_up_is_said():
    header = "# captured on    : Mon\n# event : name = cycles:u, \n# event : name = faults, \n"
    assert "2 recordings were joined" in remarks((header + SAMPLE) * 2)
    assert "lists 2 events" in remarks(header + SAMPLE.replace("cycles:u:", ""))
    assert not remarks(header + SAMPLE)
    assert not remarks(header.replace("faults", "dummy:HG") + SAMPLE.replace("cycles:u:", ""))


@pytest.mark.parametrize("text, cause", [
    (SAMPLE + "Warning:\nProcessed 9 events: lost 1 chunk\n" + SAMPLE,
     "line 5: neither a sample nor one of its frames; skipped 2"),
    (SAMPLE + SAMPLE.replace("app)\n", "app)\nFailed to open x\n", 1), "line 7: neither"),
    (SAMPLE + CHAIN + SAMPLE, "line 5: neither"),
    ((SAMPLE * 3)[:-6], "line 11: the file ends within a sample"),
])
def test_what_is_intact_is_kept(text, cause):
    assert stacks(save(text), status=3) == {"main;leaf": 1000}
    assert cause in run("rreport", "hotspots", "input.csv", status=3).stderr


@pytest.mark.parametrize("text, cause", [
    (SAMPLE.replace("500", ""), "line 5: cycles:u has no period here, unlike in line 1"),
    (SAMPLE.replace("       500", str(2**63 - 1)), "line 5: the sum of 'cycles:u' does not fit"),
    (SAMPLE.replace("       500", str(2**63)), "line 5: the period does not fit"),
    ("a 1 1.0: 1 e:\n" + "\t1 f\n" * (2**20 + 1), "past the limit of 1048576 frames"),
    ("".join(f"a 1 1.0: e{i}:\n" for i in range(4096)), "line 4100: there are more than the limit"),
], ids=["periods", "sum", "period", "frames", "events"])
def test_faults_are_named(text, cause):
    assert cause in refusal(SAMPLE + text)


def test_aligned_folded_stacks_are_no_addresses():
    assert selves(save(f"main;a {12345678:20}\nmain;b {23456789:20}\n"))["b"] == 23456789
