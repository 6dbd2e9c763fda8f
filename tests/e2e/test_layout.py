"""The lint that keeps the code to its map must fail on each kind of fault."""

import sys
from pathlib import Path

import pytest

from harness import ROOT, run


def lint(files, *build, status):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return run(sys.executable, ROOT / "tests/lint/layout.py", ".", *build, status=status).stderr


@pytest.mark.parametrize("source, spelling, header, status", [
    ("importers/csv/import.c", "importers/csv/cells.h", "importers/csv/cells.h", 0),
    ("importers/folded.c", "capture/symbols/symbols.h", "capture/symbols/symbols.h", 0),
    ("importers/vtune/import.c", "importers/csv/cells.h", "importers/csv/cells.h", 1),
    ("exporters/csv/export.c", "../../importers/csv/cells.h", "importers/csv/cells.h", 1),
    ("capture/symbols/binary.c", "capture/records/host.h", "capture/records/host.h", 1),
    ("tools/rdiff/main.c", "model/run.h", "libresult/model/run.h", 1),
    ("tools/rdiff/main.c", "rreport/report.h", "tools/rreport/report.h", 1),
    ("tools/rreport/main.c", "capture/records/host.h", "capture/records/host.h", 1),
    ("libresult/model/run.c", "result/convert.h", "libconvert/include/result/convert.h", 1)])
def test_includes_point_one_way(source, spelling, header, status):
    faults = lint({source: f'#include "{spelling}"\n', header: ""}, status=status)
    assert (f"{source}:1:" in faults) == bool(status)


def test_a_type_has_one_header():
    twin = "typedef struct res_twin {\n} res_twin;\n"
    assert "res_twin" in lint({"support/a.h": twin, "capture/unwind/b.h": twin}, status=1)


def test_files_may_not_call_each_other():
    files = {"support/a.c": "int b(void); int a(void) { return b(); }",
             "support/b.c": "int a(void); int b(void) { return a(); }"}
    lint(files, status=0)
    objects = Path("build/support/CMakeFiles/support.dir")
    objects.mkdir(parents=True)
    for name in files:
        run("gcc", "-c", name, "-o", objects / f"{Path(name).name}.o")
    assert "support/a.c -> support/b.c" in lint({}, "build", status=1)
