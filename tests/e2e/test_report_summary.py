"""The summary, and hotspots split by CPU utilization."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import (CORPUS, MS, ROOT, by_function, compile_program, hotspots, need_shared, run,
                     table)
from recording import whole
from reports import facts, histogram, phases, text
from tables import save

SPLIT = {"serial": [100, 0, 0], "helper": [0, 200, 200], "leaf": [0, 100, 100],
         "assist": [0, 0, 100]}


def split(row):
    return [float(row[f"self_{usage}"]) / MS for usage in ("poor", "ok", "ideal")]


def test_summary_is_the_default_view_and_states_the_run():
    path = phases()
    assert text(path) == text("summary", path)
    expected = {"elapsed_time": 400 * MS, "cpu_time": 1000 * MS, "system_time": 200 * MS,
                "busy_cpus": 2, "threads": 5, "runs": 1, "lost_samples": 7, "throttles": 2,
                "cut_stacks": 800, "unresolved_share": 0, "excluded_kernel_time": 200 * MS,
                "sampled_share": 80, "note": "made up", "host": "alpha", "cpu_count": 4,
                "start": "2023-11-14T22:13:20.000000000Z"}
    assert {key: facts(path).get(key) for key in expected} == expected
    for line in [r"Cut stacks +800 \(1.0%\)", r"Kernel time +200.0 ms left out \(20.0%",
                 r"3 +ok +100.0 ms +25.0% +█", r"400.0 ms +50.0% +400.0 ms +50.0% +helper +app"]:
        assert re.search(line, text(path)), line


def test_histogram_is_measured_or_else_estimated():
    assert histogram(phases()) == ("measured", [100, 100, 0, 100, 100])
    source, times = histogram(phases("no-switches"))
    assert source == "estimated" and times == pytest.approx([100, 100, 0, 100, 100], abs=0.1)
    assert "Estimated from samples" in text("phases.res")


@pytest.mark.parametrize("options", [(), ("--collapse", "host")])
def test_histogram_and_times_survive_merging(options):
    run("rmerge", "-o", "all.res", phases(name="a.res"), phases(name="b.res"), *options)
    assert histogram("all.res") == ("measured", [100, 100, 0, 100, 100])
    assert histogram("all.res", "--sum")[1] == [200, 200, 0, 200, 200]
    found = facts("all.res")
    assert [found[key] for key in ("runs", "threads", "elapsed_time", "lost_samples")] \
        == [2, 5, 400 * MS, 14]
    assert by_function("all.res")["helper"]["self_ok"] == ""
    assert "No split by CPU use: the result has no time line" in text("hotspots", "all.res")


def test_runs_without_a_histogram_are_counted():
    run("rmerge", "-o", "all.res", phases(name="a.res"), phases("no-switches", name="b.res"))
    assert histogram("all.res") == ("measured", [100, 100, 0, 100, 100])
    assert "left out for want of them: 1" in text("all.res")


@pytest.mark.parametrize("words, source", [((), "measured"), (("no-switches",), "estimated")])
def test_time_is_split_by_utilization(words, source):
    rows = by_function(phases(*words))
    for name, expected in SPLIT.items():
        assert split(rows[name]) == pytest.approx(expected, abs=0.2 if words else 0)
        assert rows[name]["utilization"] == source
    assert ("(estimated)" in text("hotspots", "phases.res")) == bool(words)


@pytest.mark.parametrize("key, column, name, expected", [
    ("module", "module", "app", [100, 200, 200]), ("line", "line", "2", [0, 200, 200]),
    ("thread", "tid", "13", [0, 100, 100]), ("process", "process", "aide", [0, 0, 100]),
    ("label:phase", "label", "solve", [0, 300, 300]), ("host", "host", "alpha", [100, 300, 400])])
def test_every_grouping_is_split(key, column, name, expected):
    assert [split(row) for row in hotspots(phases(), "--by", key) if row[column] == name] \
        == [expected]


def test_a_steady_run_needs_no_time_line_to_be_split():
    run("rmerge", "-o", "sums.res", phases(), "--time", ":0.2")
    assert split(by_function("sums.res")["serial"]) == [100, 0, 0]


def test_a_labels_key_cannot_take_the_name_of_a_column():
    run("rconvert", phases(), "-o", "phases.csv")
    path = save(Path("phases.csv").read_text().replace("phase=", "self="))
    row = hotspots(path, "--by", "label:self")[0]
    assert (row["label"], row["self"]) == ("solve", str(600 * MS))


def test_programs_get_every_note():
    notes = [f"note {i}" for i in range(20)]
    path = save("function,event,unit,value,run_details\nf,cpu,count,1,"
                + ";".join(f"property=note={note}" for note in notes))
    assert [row["text"] for row in table("summary", path) if row["key"] == "note"] == notes
    assert re.search("More notes +8;", text(path))


def test_text_leaves_out_the_trivial_rows_and_counts_them():
    path = save("main;z_outer;hot 10000\n" + "".join(f"main;a{i};cold{i} 1\n" for i in range(20)))
    shown = text("hotspots", path)
    assert shown.index("main") < shown.index("z_outer") and " a1" not in shown
    assert "31 more rows" in shown and " a1" in text("hotspots", path, "--top", "99")


def test_xml_and_json_hold_the_entries_of_the_csv():
    path = phases()
    rows = table("summary", path)
    root = ElementTree.fromstring(text(path, "--format", "xml"))
    blank = dict.fromkeys(rows[0], "")
    assert [{**blank, **entry.attrib, "section": section.tag, "text": entry.text or ""}
            for section in root for entry in section] == rows
    assert json.loads(text(path, "--format", "json")) \
        == [{**row, "value": float(row["value"]) if row["value"] else None} for row in rows]


def test_names_stay_text_in_xml():
    path = save(b'</entry><b a="1">&amp 4\nbell\x07\x1b[2J 3\nlatin\xe9 2\nnone\xef\xbf\xbf 1\n')
    root = ElementTree.fromstring(text(path, "--from", "folded", "--format", "xml"))
    assert [entry.get("name") for entry in root.find("hotspots")] \
        == ['</entry><b a="1">&amp', r"bell\x07\x1b[2J", r"latin\xe9", r"none\xef\xbf\xbf"]


def test_what_a_result_lacks_is_said():
    path = save("main;work 3\nmain;[unknown] 1\n")
    assert histogram(path) == ("unknown", [])
    assert facts(path)["lost_samples"] == "not recorded" and "elapsed_time" not in facts(path)
    assert "does not say which thread" in text("hotspots", path, "--by", "thread")
    counts = save("12.5,msec,task-clock,12500000,100.00,,\n")
    assert "counted, but not sampled" in text(counts)
    assert "was not sampled" in text("top-down", counts)


def test_unresolved_share():
    path = save("function,module,samples\nwork,app,3\n[libz.so],libz.so,1\n")
    assert facts(path)["unresolved_share"] == 25 and "above all in libz.so" in text(path)


def test_a_large_machine_gets_few_rows():
    details = "cpu_count=256;flags=16;" + ";".join(["busy_ns=1000"] * 201)
    run("rconvert", phases(), "-o", "small.csv")
    with open("small.csv") as file:
        small = file.read()
    large = save(re.sub(r"busy_ns=\d+(;busy_ns=\d+)*", details, small.replace("cpu_count=4;", "")))
    rows = re.findall(r"^ +(\d+)(?:-(\d+))? +(idle|poor|ok|ideal) ", text(large), re.M)
    ends = {int(last or first): usage for first, last, usage in rows}
    assert len(rows) < 24 and [ends[n] for n in (0, 128, 217, 256)] == "idle poor ok ideal".split()


def test_matrix_from_summary_to_source(perf_event):
    # The build's own may have a sanitizer, which starts a thread.
    matrix = compile_program(ROOT / "examples" / "matrix.c", "matrix")
    run("rcollect", "-o", "matrix.res", matrix, 700, 3)
    found = facts("matrix.res")
    source, times = histogram("matrix.res")
    assert found["threads"] == 4 and source == "measured"
    # Switches and perf's counter both include what a hypervisor took, unlike the CPU time.
    assert sum(busy * ms * MS for busy, ms in enumerate(times)) \
        == pytest.approx(float(whole("matrix.res")["counted"]), rel=0.05)
    [hottest] = [row for row in table("source", "matrix.res") if row["hottest"] == "1"]
    assert hottest["function"] == "multiply"
    assert re.search(r"for \(size_t k|sum \+= element", hottest["text"])


@pytest.mark.full
@pytest.mark.parametrize("name", [
    f"{folder}/{path.name}" for folder in ("perf", "pprof", "vtune", "folded", "perfstat")
    for path in sorted((CORPUS / folder).glob("*"))
    if path.name not in ("sources.tsv", "expected.tsv", "expected-dso.tsv", "expected-top.tsv")
] or ["absent"])
def test_every_view_of_every_real_file(name):
    need_shared()
    run("rconvert", CORPUS / name, "-o", "in.res")
    ElementTree.fromstring(text("in.res", "--format", "xml"))
    for view in ("summary", "hotspots", "top-down", "bottom-up", "runs", "verify"):
        assert text(view, "in.res")
        assert len(json.loads(text(view, "in.res", "--format", "json"))) \
            == len(table(view, "in.res"))
    done = run("rreport", "source", "in.res", status=None)
    assert (done.returncode, "> marks" in done.stdout) in [(0, True), (1, False)]
    assert done.returncode == 0 or re.search("line numbers|no samples", done.stderr)
    for row in hotspots("in.res"):
        if row["utilization"]:
            assert sum(split(row)) * MS == pytest.approx(float(row["self"]))
