"""The output of perf stat in its three forms, and perf stat record."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from harness import CORPUS, hotspots, need_shared, run
from tables import events, expected_files, expected_rows, exported, refusal, remarks, save


def counted(path, *options):
    return {name: row["counted"] for name, row in events(path, *options).items()}


@pytest.mark.parametrize("name", expected_files("perfstat"))
def test_corpus_and_its_csv(name):
    need_shared()
    path = CORPUS / "perfstat" / name
    expected = {row["event"]: row for row in expected_rows("perfstat") if row["file"] == name}
    if "hybrid" in name:  # its efficient cores counted nothing, so they add nothing to the sums
        expected |= {event: expected[f"cpu_core/{event}/"] for event in ("cycles", "instructions")}
    exported(path)
    for source in (path, "exported.csv"):
        found = events(source)
        assert list(found) == list(expected)
        for event, row in expected.items():
            value = row["value_summed_over_rows"]
            value = "" if value.startswith("<") else value
            assert (found[event]["self"], found[event]["counted"]) == (value, value)
            assert found[event]["unit"] == (row["unit"] or "count")


DIALECTS = {
    "plain": "12.50,msec,task-clock,12500000,100.00,0.9,CPUs utilized\n30,,cs,9,50.00,,\n",
    "semicolons": "12.50;msec;task-clock;12500000;100.00;;\r\n30;;cs;9;50.00;;\r\n",
    "decimal commas": "12,50;msec;task-clock;12500000;100,00;;\n30;;cs;9;50,00;;\n",
    "split by decimal commas":
        "12,50,msec,task-clock,9,18%,125,100,00,1,053,CPUs utilized\n30,,cs,0,00%,9,50,00,,\n"
        ",,,,1,27,stalled cycles per insn\n",
    "per CPU": "CPU0,2.25,msec,task-clock,1,100.00,,\nCPU1,10.25,msec,task-clock,1,100.00,,\n"
               "CPU0,<not counted>,,cs,0,0.00,,\nCPU1,30,,cs,1,100.00,,\n",
    "per thread": "a b-7,12.50,msec,task-clock,1,100.00,,\na b-7,30,,cs,1,100.00,,\n",
    "per core, split":
        "S0-D0-C0,2,12,50,msec,task-clock,1,100,00,,\nS0-D0-C0,2,30,,cs,1,100,00,,\n",
    "per socket": "S0,16,12.50,msec,task-clock,1,100.00,,\nS0,16,30,,cs,1,100.00,,\n",
    "intervals and summary":
        "     0.100323342,N0,2,10.00,msec,task-clock,1,100.00,,\n"
        "     0.100323342,N0,2,10,,cs,1,100.00,,\n     0.100323342,N0,2,,,,,,1.2,more\n"
        "     0.200323342,N0,2,2.50,msec,task-clock,1,100.00,,\n"
        "     0.200323342,N0,2,20,,cs,1,100.00,,\n"
        "         summary,N0,2,12.50,msec,task-clock,2,100.00,,\n"
        "         summary,N0,2,30,,cs,2,100.00,,\n",
    "without times": "# started on Mon\n\n12.500000,msec,task-clock\n30,,cs\n",
    "after the program's output": "hello, world\n12.50|msec|task-clock|1|100.00\n30||cs|1|100.00\n",
}


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects(name):
    assert counted(save(DIALECTS[name])) == {"task-clock": "12.5", "cs": "30"}


def test_events_with_commas_and_control_groups():
    path = save("5,,cpu/event=0x3c,umask=0/u,1,100.00,,\n6,,mem:0x10/8,1,100.00,,\n"
                "7,,faults,a,1,100.00,,\n9,,faults,a/b,1,100.00,,\n")
    assert counted(path) == {"cpu/event=0x3c,umask=0/u": "5", "mem:0x10/8": "6", "faults,a": "7",
                             "faults,a/b": "9"}


def test_an_event_that_is_listed_twice_does_not_add_up():
    path = save("5,,cycles,1,100.00,,\n1,,cs,1,100.00,,\n6,,cycles,1,100.00,,\n")
    assert [row["value"] for row in exported(path)] == ["5", "1", "6"]


@pytest.mark.parametrize("start", ["# started on Mon\n\n", ""])
def test_appended_runs(start):
    path = save("".join(f"{start}{n},,cycles,1,100.00,,\n1,,cs,1,100.00,,\n" for n in (10, 21)))
    row = events(path)["cycles"]
    assert (row["runs"], row["self"]) == ("2", "15.5")


def test_multiplexing_is_kept():
    details = exported(save("5,,cycles,1000,25.00,,\n"))[0]["event_details"].split(";")
    assert {"enabled_ns=4000", "running_ns=1000"} <= set(details)


@pytest.mark.parametrize("row, cause", [
    ("12x,,cs,1,100.00,,", "line 2: expected a number, a unit and an event in columns 1 to 3"),
    ("#VALUE!,,cs,1,100.00,,", "line 2: expected a number"),
    ("12,,cache-mi", "line 2: the event is not followed by its running time"),
    ("1.23E+11,,cs,1,100.00,,", "line 2: '1.23E+11' has lost digits"),
    ("99999999999999999999,,cs,1,100.00,,", "line 2: the value does not fit"),
])
def test_faults_are_named(row, cause):
    assert cause in refusal(f"5,,cycles,1,100.00,,\n{row}\n")


def test_a_damaged_first_row_is_no_title():
    assert "line 1: expected" in refusal("12x,,cs,1,100.00,,\n5,,cycles,1,100.00,,\n")


def test_skipped_lines_are_counted():
    assert "skipped 1 line above" in remarks(DIALECTS["after the program's output"])


def test_a_table_with_rows_of_the_same_shape_is_a_table():
    rows = hotspots(save("run,host,function,samples,cpu_ms\n1,a,main,12,34.50\n"))
    assert [(row["function"], row["self"]) for row in rows] == [("main", "34.5")]


def test_what_perf_writes_today(perf_event):
    run("perf", "stat", "-x;", "-r2", "-o", "stat.txt", "-e", "task-clock:u,page-faults:u", "true")
    lines = [line.split(";") for line in Path("stat.txt").read_text().splitlines() if ";" in line]
    assert len(lines) == 2
    assert {name: Decimal(value) for name, value in counted("stat.txt").items()} == \
        {cells[2]: Decimal(cells[0]) for cells in lines}


def aligned(rows, mark=".", title="'./app 1'"):
    return (f"\n Performance counter stats for {title}:\n\n{rows}\n"
            f"       1{mark}500000000 seconds time elapsed\n\n"
            f"       1{mark}250000000 seconds user\n       0{mark}125000000 seconds sys\n\n")


@pytest.mark.parametrize("group, mark", [
    ("", "."), (",", "."), (".", ","), ("\u202f", ","), ("\xa0", ","), (" ", ","), ("\u2019", ".")])
def test_default_text_in_each_locale(group, mark):
    rows = ("          1,250.50 msec task-clock      #    0.834 CPUs utilized\n"
            "             1,234      page-faults     #   20.833 K/sec\n"
            "     9,876,543,210      cycles:u        #    3.1 GHz        (49.99%)\n"
            "                                        #    0.25 stalled cycles per insn\n"
            "                        TopdownL1       #     20.1 %  tma_retiring\n"
            "   <not supported>      branches\n").translate({44: group, 46: mark})
    path = save(aligned(rows, mark))
    assert counted(path) == {"task-clock": "1250.5", "page-faults": "1234",
                             "cycles:u": "9876543210", "branches": ""}
    details = exported(path)[0]["run_details"]
    assert all(fact in details for fact in ("./app 1", "=1500000000", "=1250000000", "=125000000;"))
    assert "scaled up" in details


def line(value, unit, event, **more):
    return json.dumps({**more, "counter-value": value, "unit": unit, "event": event,
                       "event-runtime": 9, "pcnt-running": 100.0}) + "\n"


PLAIN = "   12.50 msec task-clock\n      30      cs\n"
INTERVALS = ("#           time core   cpus   counts unit events\n"
             "     0.100323342 S0-D0-C0    2      10.00 msec task-clock  # 1.0 CPUs utilized\n"
             "     0.100323342 S0-D0-C0    2         10      cs\nhello 1\n"
             "     0.200323342 S0-D0-C0    2       2.50 msec task-clock\n"
             "     0.200323342 S0-D0-C0    2         20      cs\n")
FORMS = {
    "per CPU": aligned("CPU0    2.25 msec task-clock\nCPU1   10.25 msec task-clock\n"
                       "CPU0   <not counted>      cs    (0.00%)\nCPU1      30      cs\n"),
    "per thread": aligned("  a 1-7    12.50 msec task-clock\n  a 1-7     30      cs\n"),
    "old": aligned("  12.500000      task-clock (msec)  # 1.0 CPUs\n  30 cs     [100.00%]\n"),
    "repeats": " Performance counter stats for 'a' (2 runs):\n"
               "   12.50 msec task-clock # 0.1 CPUs  ( +- 12.45% )  (100.00%)\n"
               "      30      cs    ( +-  0.10% )\n  # Table of individual measurements:\n"
               "  0.01079 (+0.00539) ###\n  # Final result:\n"
               "  0.00540 +- 0.00539 seconds time elapsed  ( +- 99.91% )\n",
    "intervals": INTERVALS,
    "intervals and summary": INTERVALS + aligned(PLAIN),
    "among other text": "7 items\n" * 20000 + aligned(PLAIN) + "Some events weren't counted.\n",
    "from Windows": "\ufeff" + aligned(PLAIN).replace("\n", "\r\n"),
    "JSON": '{"own": 1}\n' + line("12.500000", "msec", "task-clock") + line("30.000000", "", "cs")
            + '{"metric-value" : 1.2, "metric-unit" : "more"}\n',
    "JSON with decimal commas":
        (line("12.500000", "msec", "task-clock") + line("30.000000", "", "cs")).replace(".", ","),
    "JSON with intervals": "".join(
        line("3.125000", "msec", "task-clock", interval=time, cpu=cpu)
        + line("7.500000", "", "cs", interval=time, cpu=cpu) for time in (1, 2) for cpu in "01")
    + line("30.000000", "", "cs", cpu="0"),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(name):
    assert counted(save(FORMS[name])) == {"task-clock": "12.5", "cs": "30"}


@pytest.mark.parametrize("name", ["per CPU", "repeats", "intervals", "intervals and summary",
                                  "JSON", "JSON with intervals"])
def test_appended_runs_of_each_form(name):
    row = events(save(FORMS[name] * 2))["cs"]
    assert (row["runs"], row["self"]) == ("2", "30")


def test_appended_intervals():
    row = events(save(DIALECTS["intervals and summary"] * 2))["cs"]
    assert (row["runs"], row["self"]) == ("2", "30")


def test_control_groups_of_each_form():
    for text in (aligned("  7      cs     a/b\n"), line("7", "", "cs", cgroup="a/b")):
        assert counted(save(text)) == {"cs,a/b": "7"}


def test_a_cut_text_is_unfinished():
    text = aligned(PLAIN)
    rows = hotspots(save(text[:text.index("cs\n") + 1]), "--by", "event", status=3)
    assert [row["event"] for row in rows] == ["task-clock"]


@pytest.mark.parametrize("text, cause", [
    (aligned(PLAIN + "  12x   cycles  # 1 GHz\n"), "line 6: expected a count and an event"),
    (aligned("   GHz    insn per cycle\n  3.1   1.20\n"), "line 4: expected a count and an event"),
    (line("1", "", "cs") + line("1x", "", "a"), "line 2, column"),
    (line("1", "", "cs") + '{"counter-value" : "1"}\n', 'line 2: expected both'),
    (line("1", "", "cs") + '{"count', "line 2, column"),
])
def test_faults_of_each_form_are_named(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize("options", [[], ["-r2"], ["-I10"], ["-j"], ["-j", "-I10", "--summary"]])
def test_each_form_as_perf_writes_it(perf_event, options):
    text = run("perf", "stat", *options, "-e", "task-clock:u,page-faults:u", "sleep", "0.02").stderr
    lines = [line for line in text.splitlines() if "-I10" not in options or "interval" in line
             or "-j" not in options]
    faults = re.findall(r'(\d+)(?:\.0+", "unit" : "", "event" : "| +)page-faults', "\n".join(lines))
    assert int(counted(save(text))["page-faults:u"]) == sum(map(int, faults)) > 0


@pytest.mark.parametrize("options", [[], ["-I10"]])
def test_perf_stat_record(perf_event, options):
    text = run("perf", "stat", "record", *options, "-o", "stat.data",
               "-e", "task-clock:u,page-faults:u", "sleep", "0.03").stderr
    faults, times = (re.findall(rf"([\d.]+) +{name}", text) for name in ("page-f", "msec task"))
    found = counted("stat.data")
    assert int(found["page-faults:u"]) == sum(map(int, faults)) > 0
    assert int(found["task-clock:u"]) / 1e6 == \
        pytest.approx(sum(map(float, times)), abs=0.0051 * len(times))
    assert run("rreport", "summary", "stat.data").stderr == ""
