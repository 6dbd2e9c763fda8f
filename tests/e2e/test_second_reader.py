"""docs/format.md is enough to read a file: a reader written from it agrees with libresult."""

import importlib.util
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from harness import ROOT, absent, hotspots, need_program, read_csv, run
from recording import build_busy

GOLDEN = ROOT / "tests" / "golden"


def second_reader(path, status=0):
    need_program("protoc")
    for module in ("xxhash", "zstandard", "google"):
        if not importlib.util.find_spec(module):
            absent(f"Python lacks {module}")
    return run(sys.executable, "-B", ROOT / "tests/reader/read_result.py", path, status=status)


def assert_agreement(path, status=0):
    """Reports keep modules apart and fold clones, so the figures come from the exported stacks."""
    own, total = Counter(), Counter()
    for row in read_csv(second_reader(path, status).stdout):
        key = row["run"], row["event"], row["function"]
        own[key] += Decimal(row["self"]).scaleb(-int(row["scale"]))
        total[key] += Decimal(row["total"]).scaleb(-int(row["scale"]))
    # Clones are functions of their own in the file, and their totals cannot be added up.
    cloned = {key[:2] + (key[2].split(".")[0],) for key in own if "." in key[2].split("[")[0]}
    theirs = defaultdict(Decimal)
    for (run_id, event, name), value in own.items():
        theirs[run_id, event, name if name[0] == "[" else name.split(".")[0]] += value

    our_own, our_total = defaultdict(Decimal), defaultdict(Decimal)
    for row in read_csv(run("rconvert", path, "--to", "csv", "-o", "-", status=status).stdout):
        key = row["run"].lstrip("'"), row["event"]
        if row["function"]:
            our_own[key + (row["function"],)] += Decimal(row["value"])
            for name in set(row["stack"].split(";") if row["stack"] else [row["function"]]):
                our_total[key + (name,)] += Decimal(row["value"])
    assert len(our_total) > 3 and set(theirs) == set(our_total)
    assert theirs == {key: our_own[key] for key in our_total}
    for key in set(our_total) - cloned:
        assert total[key] == our_total[key], key


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.res")), ids=lambda path: path.stem)
def test_golden_files(path):
    assert_agreement(path, 3 if "unfinished" in path.name else 0)


def test_a_fresh_recording(perf_event, tmp_path_factory):
    run("rcollect", "--repeat", 2, build_busy(tmp_path_factory), "vdso", 50)
    assert_agreement("result.res")
    theirs = [row for row in read_csv(second_reader("result.res").stdout)
              if row["function"] == "run_vdso"]
    ours, = (row for row in hotspots("result.res", "--sum") if row["function"] == "run_vdso")
    assert len(theirs) == 2
    for column in ("self", "total"):
        assert sum(int(row[column]) for row in theirs) == int(ours[column])


@pytest.mark.parametrize("place", [20, 1500, -30, -1])
def test_neither_takes_a_changed_file_for_whole(place):
    data = bytearray((GOLDEN / "v1.0-timelines.res").read_bytes())
    data[place] ^= 1
    Path("changed.res").write_bytes(data)
    assert second_reader("changed.res", None).returncode in (1, 3)
    assert run("rreport", "hotspots", "changed.res", status=None).returncode in (1, 3)
