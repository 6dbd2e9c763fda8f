"""VTune's reports, as CSV and as text."""

import csv
from decimal import Decimal

import pytest

from harness import CORPUS, by_function, hotspots, need_shared, run
from tables import events, expected_rows, exported, refusal, remarks, save, selves

VTUNE = CORPUS / "vtune"


@pytest.mark.parametrize("expected", expected_rows("vtune"),
                         ids=lambda row: f"{row['file']}-{row.get('top_name', '')[:12]}")
def test_corpus(expected):
    need_shared()
    path = VTUNE / expected["file"]
    name, value = expected["top_name"], Decimal(expected["top_value"])
    if expected["report_kind"] == "summary":
        assert Decimal(events(path)[name]["counted"]) == value
        return
    by_thread = "thread" in expected["report_kind"]
    rows = hotspots(path, "--event", expected["column"], *(["--by", "thread"] if by_thread else []))
    assert {(row["event"], row["samples"]) for row in rows} == {(expected["column"], "")}
    assert sum(Decimal(row["self"]) for row in rows) == Decimal(expected["column_total"])
    if expected["report_kind"] == "top-down":  # its rows are stacks, which functions add up
        rows = [{**row, "self": row["value"]} for row in exported(path)]
    assert Decimal(rows[0]["self"]) == value
    assert name in [f"{row['thread']} (TID: {row['tid']})" if by_thread else row["function"]
                    for row in rows if Decimal(row["self"]) == value]


@pytest.mark.parametrize("name, additive", [
    ("gui-grid-tab.csv", 3), ("uarch-hybrid-comma.csv", 7), ("threads-comma.csv", 16),
    ("hotspots-advanced-old-comma.csv", 10)])
def test_ratios_and_ids_are_no_events(name, additive):
    need_shared()
    assert len(events(VTUNE / name)) == additive


def test_top_down_agrees_with_infernos_stacks():
    """inferno folded the same report, cutting each value to whole milliseconds."""
    need_shared()
    ours = {row["stack"]: Decimal(row["value"]) * 1000
            for row in exported(VTUNE / "topdown-comma.csv") if row["value"] != "0"}
    lines = (CORPUS / "folded" / "from-vtune-topdown.folded").read_text().splitlines()
    assert len(ours) == len(lines)
    for line in lines:
        frames, weight = line.rsplit(" ", 1)
        stack = ";".join(frame.split("`", 1)[1] for frame in frames.split(";"))
        assert abs(ours[stack] - int(weight)) <= 1


def test_summary_describes_the_run():
    need_shared()
    path = VTUNE / "summary-hotspots-tab.csv"
    row = exported(path)[0]
    details = row["run_details"].split(";")
    assert row["host"] == "host1"
    assert {"cpu_count=88", "threads=66", "elapsed_ns=664096000",
            "start_unix_ns=1759614901000000000"} <= set(details)
    assert any(item.startswith("command=") and item.endswith('"-t" "1e-6"') for item in details)
    assert events(path)["CPU Time:Effective Time:Poor"]["counted"] == "2.47"
    assert list(events(VTUNE / "summary-memory-comma.csv")) == [
        "Elapsed Time", "CPU Time", "Loads", "Stores", "LLC Miss Count", "Total Thread Count",
        "Paused Time"]


@pytest.mark.parametrize("content", [
    'Function,CPU Time,CPI Rate,Module\n"f<a, b>",1.250000,0.5,a\ng,0.002000,,a\nh,-0.0,1,a\n',
    "war:Column filter is ON.\r\nFunction\tCPU Time\r\nf<a, b>\t1.250000\r\ng\t0.002\r\nh\t0.0\r\n",
    "\ufeffFunction;CPU Time\nf<a, b>;1,25\n;\ng;0,002\nh;0\nTotal;1,252\n",
    "Function||CPU Time\nf<a, b>||1.250000\ng||0.002000\nh||0.0\n",
    "Function / Call Stack\tCPU Time\tRetiring\nf<a, b>\t1.250s\t4.0%\n main\t1.250s\t4.0%\n"
    "g\t2ms\t1.0%\nh\t0usec\t0.0%\n",
])
def test_dialects(content):
    path = save(content)
    assert selves(path) == {"f<a, b>": Decimal("1.25"), "g": Decimal("0.002"), "h": 0}
    assert events(path)["CPU Time"]["unit"] == "seconds"


@pytest.mark.parametrize("indented", ['  "f<a, b>"', '"  f<a, b>"'])
def test_top_down_makes_stacks(indented):
    path = save("Function Stack,CPU Time:Total,CPU Time:Self,Module\nTotal,100,0.0,[Unknown]\n"
                f" main,75,0.5,app\n{indented},62.5,2.0,app\n   main,12.5,0.5,app\n"
                " idle,25,1,app\n")
    rows = by_function(path)
    assert list(events(path)) == ["CPU Time:Self"]
    assert {name: (row["self"], row["total"]) for name, row in rows.items()} == {
        "f<a, b>": ("2", "2.5"), "main": ("1", "3"), "idle": ("1", "1"), "Total": ("0", "4")}


@pytest.mark.parametrize("header, last_row", [
    ("FUNCTION STACK,CPU TIME:TOTAL,CPU TIME:SELF", ""),
    ("Function Stack,CPU Time:Total,CPU Time:Self", "Total,275,4.0\n")])
def test_top_down_from_a_spreadsheet_counts_nothing_twice(header, last_row):
    path = save(f"{header}\nTotal,100,0.0\n main,100,1.0\n  Total,75,3.0\n{last_row}")
    assert [row["self"] for row in events(path).values()] == ["4"]
    assert selves(path) == {"Total": 3, "main": 1}


def test_overloads_stay_apart_and_copies_add_up():
    path = save("Function,CPU Time,Module,Function (Full),Start Address\n"
                "f,3.0,a,f(int),0x1\nf,2.0,a,f(char),0x2\nf,1.0,a,f(int),0x3\n")
    assert [row["self"] for row in hotspots(path)] == ["4", "2"]


def test_other_groupings():
    assert selves(save("Module,CPU Time\na.so,2.0\nb.so,1.0\n"), "--by", "module",
                  key="module") == {"a.so": 2, "b.so": 1}
    rows = exported(save("Package,Hardware Event Count:X.RATE\npackage_0,7\npackage_1,5\n"))
    assert [(row["sample_labels"], row["value"]) for row in rows] == [
        ("Package=package_0", "7"), ("Package=package_1", "5")]


def test_summary_of_hardware_events():
    path = save("Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,1.5\n1,CPI Rate,2\n"
                '0,Hardware Events,\n0,Hardware Event Type,Hardware Event Count,Events Per Sample\n'
                "0,INST_RETIRED.ANY,4000,2000\n0,Collection and Platform Info,\n"
                '1,Application Command Line,"/my app" -x a,b\n1,Computer Name,box\n')
    assert {name: row["counted"] for name, row in events(path).items()} == {
        "Elapsed Time": "1.5", "Hardware Event Count:INST_RETIRED.ANY": "4000"}
    assert 'command="/my app" -x a,b' in exported(path)[0]["run_details"].split(";")


def test_ratios_that_are_left_out_are_named():
    assert "'CPI Rate'" in remarks("Function,CPU Time,CPI Rate\nf,1.0,0.5\n")


@pytest.mark.parametrize("content, cause", [
    ("Function,CPU Time\nf,1.0\ng,oops\n", "line 3, column 2 (CPU Time): 'oops' is not a number"),
    ("Function,Clockticks\nf,1.23E+11\n", "line 2, column 2 (Clockticks): '1.23E+11' has lost"),
    ("Function Stack,CPU Time:Total\nTotal,100\n f,100\n", "such as CPU Time:Self"),
    ("Function,Function Stack,CPU Time\nf,,1.0\n,main,1.0\n", "-report top-down"),
    ("function,cpu time:self,cpu time:children\nf,1.0,2.0\n", "-report top-down"),
    ("Metric Name,Metric Value,Hierarchy Level\nElapsed Time,1,0\n", "must keep VTune's order"),
    ("Function,CPU Time\n", "no row of values"),
    ("Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,x\n", "line 2: column 3: 'x'"),
])
def test_faults_are_named(content, cause):
    assert cause in refusal(content)


# ---- Reports as text ----

def aligned(*rows, numbers=(), indent="", width_of=len):
    """A table as VTune prints it. The columns `numbers` are aligned to the right."""
    widths = [max(width_of(row[i]) for row in rows) for i in range(len(rows[0]))]

    def line(row):
        pads = [" " * (width - width_of(cell)) for cell, width in zip(row, widths)]
        return indent + "  ".join(pad + cell if i in numbers else cell + pad
                                  for i, (cell, pad) in enumerate(zip(row, pads))) + "\n"
    return "".join(map(line, [rows[0], ["-" * width for width in widths], *rows[1:]]))


HOTSPOT_ROWS = [["Function", "CPU Time", "CPU Time:Spin Time", "Instructions Retired", "Module"],
                ["mat_mul(int, a | b)", "1234.850s", "0s", "1,200,000", "app"],
                ["größe  2", "0.010s", "", "1,000", "libc.so.6"]]
HOTSPOTS = aligned(*HOTSPOT_ROWS, numbers=(1, 2, 3))
PROGRESS = "vtune: Using result path `/r000hs'\nvtune: Executing actions 75 % Generating a report  "


@pytest.mark.parametrize("text", [
    HOTSPOTS, HOTSPOTS.rstrip(), "\ufeff" + HOTSPOTS.replace("\n", "\r\n"),
    aligned(*HOTSPOT_ROWS, numbers=(1, 2, 3), width_of=lambda cell: len(cell.encode())),
    PROGRESS + HOTSPOTS + "vtune: Executing actions 100 % done\n", PROGRESS + "\r" + HOTSPOTS,
    "war:Column filter is ON.\n" + HOTSPOTS], ids=range(7))
def test_text_hotspots(text):
    path = save(text, "hotspots.txt")
    assert selves(path, "--event", "CPU Time") == {"mat_mul(int, a | b)": Decimal("1234.85"),
                                                   "größe  2": Decimal("0.01")}
    assert selves(path, "--event", "Instructions Retired", key="module") == {
        "app": 1200000, "libc.so.6": 1000}


def test_text_counts_in_thousands_and_millions():
    count = "Hardware Event Count:"
    path = save(aligned(["Function Stack", f"{count}A:Self (K)", f"{count}A:Total (K)",
                         f"{count}B:Self (M)"], ["f", "1,234", "1,234", "5"], numbers=(1, 2, 3)))
    assert {name: row["self"] for name, row in events(path).items()} \
        == {f"{count}A:Self": "1234000", f"{count}B:Self": "5000000"}


def test_text_top_down():
    text = aligned(["Function Stack", "CPU Time:Total", "CPU Time:Self", "Module"],
                   ["Total", "100.000%", "0s", "[Unknown]"], [" main", "100.000%", "0.250s", "app"],
                   ["  *", "50.000%", "0.500s", "app"], ["  f", "", "0.250s", "app"],
                   numbers=(1, 2))
    assert {row["stack"]: row["value"] for row in exported(save(text)) if row["value"] != "0"} == {
        "Total;main": "0.25", "Total;main;*": "0.5", "Total;main;f": "0.25"}


@pytest.mark.parametrize("name", ["hotspots-tab.csv", "threads-comma.csv",
                                  "hw-events-function-comma.csv"])
def test_text_gives_what_csv_does(name):
    need_shared()
    lines = (VTUNE / name).read_text().splitlines()
    rows = list(csv.reader(lines, delimiter="\t" if "tab" in name else ","))
    assert hotspots(save(aligned(*rows), "report.txt")) == hotspots(VTUNE / name)


@pytest.mark.parametrize("text, cause", [
    (HOTSPOTS + HOTSPOTS, "line 5: a second table begins here"),
    (HOTSPOTS + "a_name_that_is_wider_than_its_column  1s\n", "line 5: does not fit the columns"),
    (HOTSPOTS[:HOTSPOTS.index("1,000") + 1], "line 4: the file ends in the middle of a row"),
    (HOTSPOTS.replace("0.010s", "broken"), "line 4, column 2 (CPU Time)"),
    (aligned(HOTSPOT_ROWS[0]), "line 1: no row of values")], ids=range(5))
def test_text_refusals(text, cause):
    assert cause in refusal(text)


SUMMARY = f"""Elapsed Time: 1.5
{PROGRESS}Elapsed Time: 17.513s
    CPU Time: 61.200s
        Spin Time: 7.950s
         | Advice: a significant portion of CPU time is spent waiting.
         |
    Instructions Retired: 1,200,000
    Wait Time: N/A*
    CPI Rate: 0.512
    Total Thread Count: 4
    Paused Time: 0s

Top Hotspots
{aligned(["Function", "Module", "CPU Time"], ["f" * 40, "app", "40.570s"], numbers=(2,))}\
Effective CPU Utilization: 8.8% (3.503 out of 40 logical CPUs)
Collection and Platform Info
    Application Command Line: ./app "a: b"
    Computer Name: node7
    Collection start time: 17:09:10 15/01/2025 UTC
    CPU
        Name: Xeon
        Logical CPU Count: 40

If you want to skip descriptions of detected performance issues in the report,
enter: vtune -report summary -report-knob show-issues=false -r <my_result_dir>.
Alternatively, you may view the report in the csv format: vtune -report
<report_name> -format=csv.
"""

SUMMARY_IN_SECTIONS = f"""Collection and Platform Info
----------------------------
{aligned(["Parameter", "r003runsa"], ["Application Command Line", './app "a: b"'],
         ["Operating System", "6.11.0 DISTRIB_ID=Ubuntu"])}\
DISTRIB_DESCRIPTION="Ubuntu 24.04.2 LTS"
Computer Name             node7

CPU
---
{aligned(["Parameter", "r003runsa"], ["Name", "Xeon"], ["Logical CPU Count", "40"])}
Summary
-------
Elapsed Time:  2.371
CPU Time:      2.276
CPI Rate:      2.033

Event summary
-------------
{aligned(["Hardware Event Type", "Core Type", "Hardware Event Count:Self", "Events Per Sample"],
         ["INST_RETIRED.ANY", "P-Core", "5208000000", "3000000"],
         ["INST_RETIRED.ANY", "E-Core", "27000000", "3000000"], numbers=(2,))}"""


@pytest.mark.parametrize("text, counters", [
    (SUMMARY, {"Elapsed Time": "17.513", "CPU Time": "61.2", "CPU Time:Spin Time": "7.95",
               "Instructions Retired": "1200000", "Total Thread Count": "4", "Paused Time": "0"}),
    (SUMMARY_IN_SECTIONS, {"Elapsed Time": "2.371", "CPU Time": "2.276",
                           "Hardware Event Count:INST_RETIRED.ANY:P-Core": "5208000000",
                           "Hardware Event Count:INST_RETIRED.ANY:E-Core": "27000000"})],
    ids=["indented", "in sections"])
def test_text_summary(text, counters):
    path = save(text, "summary.txt")
    assert {name: row["counted"] for name, row in events(path).items()} == counters
    done = run("rreport", path)
    facts = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"Host node7", "CPU Xeon", "CPU count 40"} <= set(facts) and done.stderr == ""
    assert './app "a: b"' in done.stdout and "Advice" not in done.stdout


def test_a_report_behind_a_summary_is_named():
    line = SUMMARY.count("\n") + 1
    functions = aligned(["Function", "CPU Time", "Function (Full)"], ["f", "1s", "f()"])
    for other in (functions, SUMMARY):
        assert f"line {line}: another report begins here" in remarks(SUMMARY + other)
