"""The output of perf stat -x."""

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
    ("12,,cache-mi", "line 2: the event is not followed by its running time"),
    ("1.23E+11,,cs,1,100.00,,", "line 2: '1.23E+11' has lost digits"),
    ("99999999999999999999,,cs,1,100.00,,", "line 2: the value does not fit"),
])
def test_faults_are_named(row, cause):
    assert cause in refusal(f"5,,cycles,1,100.00,,\n{row}\n")


def test_a_damaged_first_row_is_no_title():
    assert "line 1: expected" in refusal("12x,,cs,1,100.00,,\n5,,cycles,1,100.00,,\n")


def test_output_without_a_separator_is_explained():
    assert "perf stat -x" in refusal("# started on Mon\n\n Performance counter stats for 'x':\n\n"
                                     "         1,234,567      cycles   #  1.0 GHz\n")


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
