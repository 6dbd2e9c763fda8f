"""The runs and verify views."""

import re
from pathlib import Path

import pytest

from harness import fails, run, table
from reports import phases, text
from tables import exported, save


def fleet(*values):
    return [save(f"host,build,function,cpu_ms,faults\nnode{i},O2,work,{value},{i}\n", f"{i}.csv")
            for i, value in enumerate(values)]


def outliers(*values):
    run("rmerge", "-o", "all.res", *fleet(*values))
    return [int(row["value"]) for row in table("runs", "all.res", "--event", "cpu_ms")
            if row["outlier"] == "1"]


def cut_short(path):
    Path("cut.res").write_bytes(Path(path).read_bytes()[:Path(path).stat().st_size * 2 // 3])
    return "cut.res"


@pytest.mark.parametrize("values, expected", [
    ((100, 102, 98, 101, 150), [150]),
    ((100, 101, 99, 100, 102, 98, 20, 900), [20, 900]),  # one does not mask the other
    ((100, 100, 100, 100, 104), []),  # far by the spread, but near by size
    ((60, 100, 140, 80, 120), []),
    ((100, 100, 900), [])])
def test_outliers(values, expected):
    assert outliers(*values) == expected
    assert len(re.findall(r"outlier [+-]\d+%", text("runs", "all.res"))) == len(expected)


def test_runs_are_listed_alike_in_any_order_of_merging():
    files = fleet(*range(100, 112))
    run("rmerge", "-o", "one.res", *files)
    run("rmerge", "-o", "other.res", *reversed(files))
    assert text("runs", "one.res") == text("runs", "other.res")
    assert table("summary", "one.res") == table("summary", "other.res")
    rows = table("runs", "one.res")
    assert [(row["host"], row["labels"], row["event"], row["value"]) for row in rows[-2:]] \
        == [("node11", "build=O2", "cpu_ms", "111"), ("node11", "build=O2", "faults", "11")]
    shown_id = re.search(r"^(\w+) +node3 ", text("runs", "one.res"), re.M)[1]
    assert {row["host"] for row in table("runs", "one.res", "--where", f"run={shown_id}")} \
        == {"node3"}


def test_labels_are_spelled_as_in_the_export():
    path = save("function,event,unit,value,labels\nf,cpu,count,1,a=x y;b=1\\;c\n")
    assert table("runs", path)[0]["labels"] == exported(path)[0]["labels"] == "a=x y;b=1\\;c"


def test_a_collapsed_run_shows_its_count_and_mean():
    run("rmerge", "-o", "all.res", "--collapse", "build", *fleet(100, 101))
    assert [(row["runs"], row["value"]) for row in table("runs", "all.res", "--event", "cpu_ms")] \
        == [("2", "100.5")]
    assert table("runs", "all.res", "--sum")[0]["value"] == "201"
    assert "2 runs, collapsed into 1" in text("runs", "all.res")


def test_an_unfinished_run_is_listed_with_its_own_total():
    run("rmerge", "-o", "all.res", phases(name="a.res"), cut_short(phases()), status=3)
    rows = {row["state"]: int(row["value"]) for row in table("runs", "all.res", status=3)}
    assert 0 < rows["unfinished"] <= rows["whole"] == 800_000_000
    assert "unfinished" in text("runs", "all.res", status=3)
    assert re.search("Partial runs +1 .* left out", text("all.res", status=3))


def test_verify_says_what_it_checked():
    shown = text("verify", phases())
    assert shown.startswith("phases.res: whole\n") and "checksums" in shown
    assert "80,000 samples of 1 time line" in shown
    assert table("verify", "phases.res")[0] == {"item": "verdict", "text": "whole"}


def test_verify_says_where_the_damage_is():
    whole = Path(phases()).read_bytes()
    at = len(whole) // 2
    save(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:], "bad.res")
    shown = text("verify", "bad.res", status=3)
    first, last = map(int, re.search(r"fault +bytes (\d+) to (\d+) are damaged", shown).groups())
    assert shown.startswith("bad.res: damaged\n") and first <= at <= last
    assert "cut.res: unfinished" in text("verify", cut_short("phases.res"), status=3)
    assert "after its end" in text("verify", save(whole + b"more", "long.res"), status=3)


def test_verify_fails_for_what_it_cannot_read():
    assert "No such file" in fails("rreport", "verify", "missing.res")
    assert "cut at byte" in fails("rreport", "verify", save(Path(phases()).read_bytes()[:20]))
    assert "known format" in fails("rreport", "verify", save(b"\x01\x02\x03"))


def test_verify_only_parses_other_formats():
    shown = text("verify", save("main;work 3\n"))
    assert shown.startswith("input.csv: parsed\n") and "only that it can be parsed" in shown


def test_verify_reads_a_pipe():
    for content, verdict in [(Path(phases()).read_bytes(), b"whole"), (b"a;b 3\n", b"parsed")]:
        assert run("rreport", "verify", "-", input=content, text=False).stdout \
            .startswith(b"standard input: " + verdict)
