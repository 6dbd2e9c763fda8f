"""Our own table: what it holds, and that it imports again."""

import csv
import io
import random
from pathlib import Path

import pytest

from harness import CORPUS, hotspots, need_shared, run
from tables import events, exported, refusal, remarks, save, selves

CONTRACT = "run,host,process,thread,event,unit,stack,function,module,file,line,samples,value"
NAMES = ["<[u8; 4] as Eq>::eq", 'operator""_km', "two\r\nlines", "-[View draw]", "=x", "'quoted",
         "@at", "+plus", " padded ", "App\\Foo\\", "a\\;b", "größe", "007", "Total", "x=y"]


def escaped(name):
    """As the manual describes it, for the names above."""
    return name.replace("\\;", "\\\\;").replace(";", "\\;") + ("\\" if name[-1] == "\\" else "")


def written(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def report(path, *options, status=0):
    return sorted(tuple(row.items()) for row in hotspots(path, *options, status=status))


def assert_round_trip(path):
    first = exported(path)
    Path("exported.csv").rename("first.csv")
    for key in ("function", "module", "thread", "process", "run", "host", "event"):
        assert report("first.csv", "--by", key) == report(path, "--by", key), key
    assert report("first.csv", "--no-inline") == report(path, "--no-inline")

    def own_lines(source):
        return sorted((row["event"], row["file"], row["line"], row["function"], row["self"])
                      for row in hotspots(source, "--by", "line") if row["self"] not in ("0", ""))
    assert own_lines("first.csv") == own_lines(path)
    assert len(exported("first.csv")) == len(first)
    run("rmerge", "-o", "both.res", path, "first.csv")
    assert report("both.res", "--by", "run") == report(path, "--by", "run")
    return first


@pytest.fixture
def awkward():
    """Two runs whose names are hard on a table, as a .res file."""
    rows = [{"run": number, "host": "h;1", "labels": "set=a\\=b\\;c", "thread": "-t", "tid": 7,
             "event": "cpu", "unit": "seconds", "stack": f"main;{escaped(name)};leaf",
             "stack_modules": "app;lib.so;app", "function": "leaf", "file": "a,b.c",
             "line": index + 1, "samples": 2, "value": f"{index}.125"}
            for number in ("1" * 32, "1e" + "5" * 30) for index, name in enumerate(NAMES)]
    run("rconvert", save(written(rows)), "-o", "awkward.res")
    return "awkward.res"


def test_awkward_names_come_back(awkward):
    assert {name.removeprefix("'") for name in selves(awkward)} == {
        "main", "leaf", *(name.replace("\r\n", "\n") for name in NAMES)}  # read in text mode
    rows = assert_round_trip(awkward)
    assert ",".join(rows[0]).startswith(CONTRACT + ",")
    assert {row["stack"] for row in rows} == {f"main;{escaped(name)};leaf" for name in NAMES}
    assert selves("first.csv", "--where", "set=a=b;c") == selves(awkward)


def test_text_stays_text_in_a_spreadsheet(awkward):
    assert {(row["run"], row["thread"]) for row in exported(awkward)} == {
        ("'" + "1" * 32, "'-t"), ("'1e" + "5" * 30, "'-t")}
    rows = exported(save("function,calls\n=1+1,2\n-[View draw],-1\n"))
    assert [(row["stack"], row["function"], row["value"]) for row in rows] == [
        ("'=1+1", "'=1+1", "2"), ("'-[View draw]", "'-[View draw]", "-1")]


def test_saved_again_sorted_and_in_another_locale(awkward):
    rows = exported(awkward)
    random.Random(3).shuffle(rows)
    for row in rows:
        row["value"] = row["value"].replace(".", ",")
    rows = [dict(reversed(row.items())) for row in rows]
    path = save("\ufeffMy profile;;\r\n;;\r\n" + written(rows, delimiter=";"))
    assert report(path) == report(awkward)
    assert report(path, "--by", "run") == report(awkward, "--by", "run")


def test_the_contracts_columns_are_enough():
    path = save("stack,module,samples,cpu_ns\nmain;f,lib.so,1,10\nmain,app,2,20\n", "typed.csv")
    rows = [{name: row[name] for name in CONTRACT.split(",")} for row in exported(path)]
    assert report(save(written(rows))) == report(path)


def test_what_a_spreadsheet_destroys_is_noticed():
    rows = exported(save("function,calls\nf,1234567890123456789\ng,1\n"))

    def changed(**cells):
        return written([{**rows[0], **cells}, rows[1]])
    assert "line 2, column 13 (value): '1.23E+18' has lost digits" in refusal(
        changed(value="1.23E+18"))
    assert "no longer add up" in remarks(changed(value="1234567890123450000"))
    assert "no longer add up" in remarks(written(rows[1:]))
    assert "turned the id into" in refusal(changed(run="1.11E+31"))
    assert "would count twice" in refusal(written(rows) + written(rows))
    assert remarks(written(rows)) == ""


def test_a_total_that_was_added_in_a_spreadsheet():
    rows = exported(save("function,calls\nf,2\ng,1\n"))
    assert selves(save(written(rows + [{"run": "Total", "value": 3}]))) == {"f": 2, "g": 1}


OURS = "run,event,unit,stack,function,samples,value,stack_modules,"


def test_two_local_functions_of_one_name():
    path = save(OURS + "stack_files\n1,e,count,main;helper,helper,1,5,app;app,;a.c\n"
                       "1,e,count,main;helper,helper,1,3,app;app,;b.c\n")
    assert_round_trip(path)
    assert [row["self"] for row in hotspots("first.csv")] == ["5", "3", "0"]


def test_inlined_frames():
    path = save(OURS + "stack_inlined\n1,e,count,main;f;g,g,1,5,app;app;app,;;inlined\n")
    assert_round_trip(path)
    assert selves("first.csv", "--no-inline") == {"f": 5, "main": 0}
    assert [(row["stack"], row["function"]) for row in exported(path, "--no-inline")] == [
        ("main;f", "f")]
    run("rmerge", "-o", "both.res", "first.csv", "exported.csv")
    assert selves("both.res") == {"g": 5, "f": 0, "main": 0}


def test_partial_runs_stay_marked():
    path = save(OURS + "partial\n1,e,count,f,f,1,5,app,\n2,e,count,f,f,1,1,app,unfinished\n")
    assert [row["partial"] for row in exported(path, status=3)] == ["", "unfinished"]
    assert [row["self"] for row in hotspots("exported.csv", status=3)] == ["5"]


def test_counters_and_events_without_samples():
    path = save(OURS + "counted\n1,busy,count,f,f,1,5,app,7\n1,quiet,count,,,0,0,,\n"
                       "1,only,count,,,,,,9\n1,never,count,,,,,,\n")
    assert_round_trip(path)
    assert {name: (row["self"], row["counted"]) for name, row in events("first.csv").items()} == {
        "busy": ("5", "7"), "quiet": ("0", ""), "only": ("9", "9"), "never": ("", "")}


def test_collapsed_runs_keep_their_means():
    path = save("run,host,function,cpu_ms\n1,a,f,1\n2,a,f,2\n3,a,g,6\n4,b,f,5\n")
    run("rmerge", "-o", "fleet.res", "--collapse", "host", path)
    assert {row["run_count"] for row in exported("fleet.res")} == {"3", "1"}
    assert selves("exported.csv") == {"f": 2, "g": 1.5}
    assert report("exported.csv") == report("fleet.res")
    run("rmerge", "-o", "both.res", "fleet.res", "exported.csv")
    assert report("both.res") == report("fleet.res")


def test_round_trip_of_a_recording(perf_event):
    save("""static inline int step(int x) { return x * x % 7919 + 1; }
            int main(void)
            {
                volatile int x = 1;
                for (int i = 0; i < 20000000; i++)
                    x = step(x);
            }""", "spin.c")
    run("gcc", "-O2", "-g", "spin.c", "-o", "spin")
    run("rcollect", "-o", "runs.res", "--repeat", "2", "--label", "set=a", "./spin")
    rows = assert_round_trip("runs.res")
    assert any(row["stack"].endswith(";main;step") and row["line"] == "1" for row in rows)


@pytest.mark.parametrize("name", [
    "vtune/threads-comma.csv", "vtune/hotspots-advanced-old-comma.csv",
    "vtune/summary-memory-comma.csv", "folded/dtrace-rust.folded",
    "pprof/go-cpu-inlines.pb.gz", "pprof/go-heap-delta-negative.pb.gz"])
def test_round_trips_of_real_files(name):
    need_shared()
    assert_round_trip(CORPUS / name)
