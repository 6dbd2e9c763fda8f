"""Tables that people type, or save from a spreadsheet."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from harness import CORPUS, by_function, hotspots, need_shared, read_tsv, run
from tables import events, exported, refusal, remarks, save, selves

DIALECTS = {
    "clean": 'function,cpu_ms\nmain,1234.5\n"f(a, b)",0.25\n',
    "semicolons": "function;cpu_ms\nmain;1234.5\nf(a, b);0.25\n",
    "tabs": "function\tcpu_ms\nmain\t1234.5\nf(a, b)\t0.25",
    "bars and spaces": "function | cpu_ms\nmain | 1234.5\nf(a, b) | 0.25\n",
    "case": 'FUNCTION,CPU (ms)\nmain,1234.5\n"f(a, b)",.25\n',
    "Windows": '\ufeff"function","cpu_ms"\r\n"main","1234.5"\r\n"f(a, b)","0.25"\r\n',
    "old Mac": 'function,cpu_ms\rmain,1234.5\r"f(a, b)",0.25\r',
    "empty rows and columns": '\n,,,\n,function,cpu_ms,\n,main,1234.5,\n,,,\n\n,"f(a, b)",0.25,\n',
    "title": 'sep=,\nProfile of "app, Monday\nGroup by,function\n\nfunction,cpu_ms\nmain,1234.5\n'
             '"f(a, b)",0.25\nMade on Monday\n',
    "decimal commas": "function;cpu_ms\nmain;1234,5\nf(a, b);0,25\n",
    "quoted decimal commas": 'function,cpu_ms\nmain,"1234,5"\n"f(a, b)","0,25"\n',
    "thousands": 'function,cpu_ms\nmain,"1,234.50"\n"f(a, b)",0.250\n',
    "German thousands": "function;cpu_ms\nmain;1.234,5\nf(a, b);0,25\n",
    "French thousands": "function;cpu_ms\nmain;1\u202f234,5\nf(a, b);0,25\n",
    "Swiss thousands": "function;cpu_ms\nmain;1'234.5\nf(a, b);0.25\n",
    "units in cells": 'function,cpu_ms\nmain,1.2345 s\n"f(a, b)",250us\n',
    "exponents": 'function,cpu_ms\nmain,1.2345E+03\n"f(a, b)",2.5e-1\n',
    "index and share": ',cpu_ms,Function,%\n0,1234.5,main,99.9\n1,0.25,"f(a, b)",0.1\n',
    "total below": 'function,cpu_ms\nmain,1234.5\n"f(a, b)",0.25\nTotal,1234.75\n',
    "rounded total above": 'function,cpu_ms\nTOTAL,1234.8\nmain,1234.5\n"f(a, b)",0.25\n',
    "unnamed total": 'function,cpu_ms\nmain,1234.5\n"f(a, b)",0.25\n,1234.75\n',
    "joined files": 'function,cpu_ms\nmain,1234.5\n\ufefffunction,cpu_ms\n"f(a, b)",0.25\n',
}


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects(name):
    rows = hotspots(save(DIALECTS[name]))
    assert [(row["event"], row["unit"], row["function"], row["self"], row["samples"])
            for row in rows] == [("cpu_ms", "milliseconds", "main", "1234.5", ""),
                                 ("cpu_ms", "milliseconds", "f(a, b)", "0.25", "")]


@pytest.mark.parametrize("content, value", [
    ("function,cpu_ms\nf,1.234\n", "1.234"),
    ('function,cpu_ms\nf,"1,234"\n', "1234"),
    ("function;cpu_ms\nf;1.234\ng;0.5\n", "1.234"),
    ("function;cpu_ms\nf;1.234\ng;0,5\n", "1234"),
    ("function;cpu_ms\nf;1,234\ng;1,234,567\n", "1234"),
    ("function;cpu_ms;wall_ms\nf;1,234;7,5\n", "1.234"),
    ("function;samples\nf;1.234\n", "1234"),
    ('function,calls\nf,"12,34,567"\n', "1234567"),
    ("function,calls\nf,9223372036854775807\n", "9223372036854775807"),
    ("function,delta_bytes\nf,\u22125\n", "-5"),
    ("function,cpu_ms\nf,0.30000000000000004\ng,1234.5\n", "0.3"),
])
def test_numbers(content, value):
    assert next(row for row in exported(save(content)) if row["function"] == "f")["value"] == value


@pytest.mark.parametrize("content, remark", [
    ('function,cpu_ms\nf,"1,234"\n', "line 2, column 2: took the comma"),
    ("function,calls\nf,1.23E+11\n", "may have lost digits: 1"),
    ("function,cpu_ms\nf,0.30000000000000004\ng,1234.5\n", "rounded 1 value"),
    ("function,cpu_ms,ipc\nf,1,2\n", "not added up: 'ipc'"),
    ("function,cpu_ms\nf,1\ng,\n", "without a value, starting at line 3"),
    (DIALECTS["total below"], "1 row of totals, starting at line 4"),
])
def test_guesses_and_losses_are_said(content, remark):
    assert remark in remarks(content)


@pytest.mark.parametrize("content, cause", [
    ("function;cpu_ms\nf;5\ng;1.234\n", "line 3, column 2 (cpu_ms): '1.234' is ambiguous"),
    ("function\tcpu_ms\nf\t1,234\n", "line 2, column 2 (cpu_ms): '1,234' is ambiguous"),
    ("function;cpu_ms\nf;1.5\ng;2,5\n", "line 3, column 2 (cpu_ms): '2,5' and '1.5' on line 2"),
    ("function,cpu_ms\nf,1,5\n", "line 2, column 3: the header has only 2 columns"),
    ('function,cpu_ms\n"a\nb",1\ng,fast\n', "line 4, column 2 (cpu_ms): 'fast' is not a number"),
    ("function,cpu_ms\nf,1.2.3\n", "'1.2.3' is not a number"),
    ("function,cpu_ms\nf,NaN\n", "'NaN' is not a number"),
    ("function,cpu_ms\nf,5 MB\n", "is not in the column's unit"),
    ('function,cpu_ms\n"f,1\ng,2\n"h",3\n', "line 2, column 1: a quote opens"),
    ('function,cpu_ms\nf,1\n"g,2', "line 3, column 1: a quote opens"),
    ("function,cpu_ms\nf,1\ng;2\n", "line 3: 'g;2' does not use the separator"),
    ("function,calls\nf,9223372036854775808\n", "line 2, column 2 (calls): '92"),
    ("function,calls\nf,9223372036854775807\ng,1\n", "line 3, column 2 (calls): a sum does not"),
    ("function,cpu_ms\nf,1\ng,2\nTotal,9\n", "line 4, column 2 (cpu_ms): the row 'Total'"),
    ("run,function,cpu_ms\n1,f,1\n,g,2\n", "line 3, column 1 (run): is empty"),
    ("function,stack,cpu_ms\nf,f;main,1\n", "list it from the root"),
    ("function,line,cpu_ms\nf,x,1\n", "line 2, column 2 (line): 'x' is not a whole number"),
    ("function,cpu_ms,cpu_ms\nf,1,2\n", "columns 2 and 3"),
    ("function,module\nf,app\n", "no column holds values"),
    ("function,cpu_ms\n", "no row of values"),
    ("function,cpu_ms\nf,1\n".encode("utf-16"), "save it as UTF-8"),
    ("event,unit,function,base,new,p_adjusted,verdict\na,count,f,1,2,,same\n", "a comparison"),
    pytest.param("function,cpu_ms\nf" + ",1" * 9000, "limit of 8192 columns", id="wide"),
])
def test_faults_are_named(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("content", [
    "Dear reader,\nthis is page 1\nof a letter.\n", "name,age\nAda,36\n", "1 2 3\n4 5 6\n",
    "a,b,c\n1,2,3\n", '{"function": "f", "cpu_ms": 1}\n', "int main(void)\n{\n    return 0;\n}\n",
    "date,price\n2024-01-02,3.50\n", "\n\n", "x = 1\ny = 2\n",
    pytest.param(random.Random(1).randbytes(5000), id="noise"),
])
def test_other_files_are_not_taken(content):
    assert "not a profile in a known format" in refusal(content)


def test_functions_may_be_called_total_and_sum():
    path = save("function,module,cpu_ms\nf,app,1\ng,app,2\nTotal,app,3\nsum,,4\ntotal,,9\n")
    assert selves(path) == {"f": 1, "g": 2, "Total": 3, "sum": 4, "total": 9}


def test_each_run_may_have_a_total():
    path = save("run,function,cpu_ms\n1,f,1\n1,g,2\n1,Total,3\n2,f,3\n2,Total,3\nTotal,,6\n")
    assert selves(path) == {"f": 2, "g": 1}


def test_all_optional_columns():
    path = save("Run,Host,Thread,Stack,Function,Module,File,Line,Samples,cpu_ms,Alloc (bytes)\n"
                "1,a,io,main; read,read,libc.so.6,r.c,7,3,30,\n"
                "1,a,io,main,<[u8; 4]>::eq,app,e.rs,9,1,10,64\n"
                "2,b,ui,main,main,app,m.c,2,2,20,32\n2,b,ui,,idle,app,,,0,0,\n")
    rows = by_function(path, "--event", "cpu-clock")
    assert {name: (row["module"], row["samples"], row["self"], row["total"])
            for name, row in rows.items()} == {
        "read": ("libc.so.6", "3", "15", "15"), "main": ("app", "2", "10", "30"),
        "<[u8; 4]>::eq": ("app", "1", "5", "5"), "idle": ("app", "0", "0", "0")}
    assert selves(path, "--event", "cpu_ms", "--by", "host", key="host") == {"a": 40, "b": 20}
    assert selves(path, "--event", "cpu_ms", "--by", "thread", key="thread") == {"io": 20, "ui": 10}
    assert selves(path, "--event", "cpu_ms", "--by", "line", key="line")["7"] == 15
    allocated = events(path)["alloc_bytes"]
    assert (allocated["unit"], allocated["self"], allocated["samples"]) == ("bytes", "48", "")


def test_tables_in_different_units_merge():
    run("rmerge", "-o", "both.res", save("function,cpu_ms\nf,1500\n", "a.csv"),
        save("function,CPU time [s]\nf,0.5\n", "b.csv"))
    assert [(row["unit"], row["runs"], row["self"]) for row in hotspots("both.res")] == [
        ("milliseconds", "2", "1000")]


def test_inclusive_columns_are_not_added_up():
    assert list(events(save("function,self_ms,total_ms\nmain,1,3\nf,2,2\n"))) == ["self_ms"]


def test_text_columns_label_runs_or_rows():
    path = save("compiler,area,notes,function,cpu_ms\ngcc,io,,f,1\ngcc,ui,slow,g,2\n"
                "clang,io,odd,f,3\nclang,ui,,g,4\n")
    assert [(row["labels"], row["sample_labels"], row["value"]) for row in exported(path)] == [
        ("compiler=gcc", "area=ui;notes=slow", "2"), ("compiler=gcc", "area=io", "1"),
        ("compiler=clang", "area=ui", "4"), ("compiler=clang", "area=io;notes=odd", "3")]


def test_recorded_runs():
    need_shared()
    path = CORPUS / "runs" / "runs.tsv"
    expected = Counter()
    for row in read_tsv(path):
        expected[f"run={row['run']};set={row['set']}"] += int(row["samples"])
    found = Counter()
    for row in exported(path):
        assert row["samples"] == row["value"]
        found[";".join(sorted(row["labels"].split(";")))] += int(row["value"])
    assert found == expected and len(found) == 60


def test_a_hotspots_report_is_read_by_its_self_column():
    path = save("run,stack,samples,cpu_ms\n1,main;f,1,1.5\n1,main,2,3\n2,main;f,1,2\n")
    report = run("rreport", "hotspots", path, "--format", "csv").stdout
    assert selves(save(report, "report.csv")) == {"f": Decimal("1.75"), "main": Decimal("1.5")}
    assert [row["samples"] for row in hotspots("report.csv")] == ["", ""]
    assert "report over several runs" in remarks(report)


@pytest.mark.parametrize("name, cells", [
    ("Level", "0112"), ("Call Depth", "0112"), ("Ranking", "4132"),
    ("Function Line Number", "9375"), ("ThreadID", "7788"), ("Platz", "1234")])
def test_a_column_that_measures_nothing_is_no_event(name, cells):
    text = f"{name},function,cpu_ms\n" + "".join(f"{cell},f{i},5\n" for i, cell in enumerate(cells))
    assert list(events(save(text))) == ["cpu_ms"]
    assert f"not added up: '{name}'" in remarks(text)


def test_the_iterations_of_a_benchmark_are_no_cost():
    text = "name,iterations,real_time,cpu_time,time_unit\nBM_a,900,5.5,5.4,ns\n"
    assert list(events(save(text))) == ["real_time", "cpu_time"]
    assert list(events(save("function,iterations\nsolve,900\n"))) == ["iterations"]


@pytest.mark.parametrize("name", ["last level misses", "index lookups", "calls", "number"])
def test_a_column_that_only_sounds_like_a_position_is_an_event(name):
    text = f"function,{name}\n" + "".join(f"f{i},{i}\n" for i in range(1, 5))
    assert selves(save(text)) == {"f1": 1, "f2": 2, "f3": 3, "f4": 4}


def test_visual_studios_call_tree_is_read_by_its_exclusive_time():
    rows = hotspots(save("Level,Function Name,Number of Calls,Elapsed Inclusive Time %,"
                         "Elapsed Exclusive Time %,\n0,main,1,100.00,5.00,\n"
                         "1,heavy,1,90.00,90.00,\n1,often,800,5.00,5.00,\n"))
    assert [(row["function"], row["self"]) for row in rows] == [
        ("heavy", "90"), ("main", "5"), ("often", "5"), ("often", "800"), ("heavy", "1"),
        ("main", "1")]
