"""The source view."""

import os
import re
from pathlib import Path

import pytest

from harness import MS, fails, run, table
from reports import phases, text
from tables import save

APP = """void serial(void)
{
    wait();
}

void solve(void)
{
\tfor (;;)
\t\thelper();\t/* \x1b[31m */
\t/* cold */
\tleaf();
}
"""
BEFORE_RECORDING = (1_600_000_000, 1_600_000_000)


def plant(path, content=APP):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode())
    os.utime(path, BEFORE_RECORDING)


def profile(*rows):
    return save("function,module,file,line,samples\n" + "".join(
        ",".join(f'"{cell}"' for cell in row) + "\n" for row in rows))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_inlined_time_goes_to_the_calling_line(line_end):
    plant("tree/src/app.c", APP.replace("\n", line_end))
    rows = table("source", phases(), "--function", "solve", "--source-dir", "tree")
    assert [row["text"].removeprefix("'") for row in rows] == APP.splitlines()[5:]
    assert {int(row["line"]): (int(row["self"]), int(row["total"]), row["hottest"])
            for row in rows if row["total"] != "0"} \
        == {9: (400 * MS, 400 * MS, "1"), 11: (0, 200 * MS, "0")}


def test_text_marks_the_hottest_line_of_the_hottest_function():
    plant("tree/app.c")
    shown = text("source", phases(), "--source-dir", "tree")
    assert re.search(r"400.0 ms +100.0% +400.0 ms +> 9 {10}helper\(\); {3}/\* \\x1b\[31m", shown)
    assert "\t" not in shown and "\x1b" not in shown and "The file is" not in shown


def test_function_is_no_filter_here():
    shown = text("source", phases("embed"), "--function", "serial")
    assert "800.0 ms" in shown and "(12.5%)" in shown


def test_the_longest_end_of_the_path_wins():
    plant("near/app.c", "wrong\n" * 20)
    plant("far/project/src/app.c")
    plant("far/src/app.c", "wrong\n" * 20)
    shown = text("source", phases(), "--source-dir", "near", "--source-dir", "far")
    assert "far/project/src/app.c" in shown and "wrong" not in shown


def test_embedded_source_comes_first_and_survives_merging():
    plant("tree/app.c")
    run("rmerge", "-o", "all.res", phases("embed", name="a.res"), phases("embed", name="b.res"),
        "--collapse", "all")
    shown = text("source", "all.res", "--source-dir", "tree")
    assert re.search(r"400.0 ms +> 9 +embedded hot", shown)


def test_another_version_is_warned_of():
    plant("tree/app.c")
    os.utime("tree/app.c")
    assert "newer than the recording" in text("source", phases(), "--source-dir", "tree")
    plant("tree/app.c", "one line\n")
    done = run("rreport", "source", "phases.res", "--source-dir", "tree", "--format", "csv")
    assert "too short" in done.stderr and ",9," in done.stdout


def test_without_the_file_the_figures_remain():
    shown = text("source", phases())
    assert "No source text: /build/project/src/app.c: No such file" in shown and "> 9" in shown
    assert "missing" in fails("rreport", "source", "phases.res", "--source-dir", "missing")


def test_only_regular_text_files_of_a_bounded_size_are_read():
    os.mkfifo("pipe.c")
    Path("binary.c").write_bytes(b"\x7fELF\0")
    with open("huge.c", "wb") as file:
        file.truncate(65 << 20)
    for name, cause in [("pipe.c", "not a regular file"), ("/dev/zero", "not a regular file"),
                        ("binary.c", "not a text file"), ("huge.c", "larger than the limit")]:
        assert f"{name}: {cause}" in text("source", profile(("f", "app", name, 1, 5)))


def test_a_path_cannot_lead_out_of_the_source_folder():
    plant("outside/other.c", "unrelated\n")
    plant("outside/tree/app.c")
    path = profile(("f", "app", "/gone/../other.c", 1, 5))
    assert "unrelated" not in text("source", path, "--source-dir", "outside/tree")


def test_long_cold_stretches_are_folded():
    plant("long.c", "".join(f"line {n};\n" for n in range(1, 1001)))
    shown = text("source", profile(("f", "app", "long.c", 10, 5), ("f", "app", "long.c", 900, 7),
                                   ("f", "app", "long.c", 4_000_000_000, 1),
                                   ("f", "app", "macros.h", 3, 2)))
    assert "(883 lines without samples)" in shown and "line 500;" not in shown
    assert "line 13;" in shown and "line 897;" in shown and "(macros.h:3)" in shown


NAMES = [("run", "app"), ("run(int)", "app"), ("running()", "app"), ("step(int)", "app"),
         ("step(double)", "app"), ("geo::Mesh<float>::refine(int) const", "app"),
         ("void sort<int>(int*)", "app"), ("init", "app"), ("init", "libz.so"),
         ("main.(*Tree).Walk", "app"), ("parse(char*)", "app"), ("parse_all()", "app")]


def named_profile():
    return profile(*((name, module, f"f{i}.c", 1, 1) for i, (name, module) in enumerate(NAMES)))


@pytest.mark.parametrize("wanted, index", [
    ("run", 0), ("run(int)", 1), ("step(double)", 4), ("refine", 5), ("sort", 6), ("^runn", 2),
    ("init@libz.so", 8), ("init@f7.c", 7), ("Walk", 9), ("parse", 10), ("Mesh.*const", 5)])
def test_naming_a_function(wanted, index):
    [row] = table("source", named_profile(), "--function", wanted)
    assert (row["function"], row["module"]) == NAMES[index]


@pytest.mark.parametrize("wanted, parts", [
    ("step", ["'step(int)'", "'step(double)'"]), ("init", ["'init@app'", "'init@libz.so'"]),
    ("nothing(", ["no function with samples fits"])])
def test_unclear_names_are_refused(wanted, parts):
    message = fails("rreport", "source", named_profile(), "--function", wanted)
    assert all(part in message for part in parts), message


def test_no_line_numbers():
    assert "no line numbers" in fails("rreport", "source", phases(), "--function", "leaf")
    assert "no function has line numbers" in fails("rreport", "source", save("main;work 3\n"))


def test_events_and_metrics_stand_side_by_side():
    plant("app.c")
    path = save("function,file,line,cycles,instructions\n"
                "solve,app.c,8,400,1000\nsolve,app.c,9,600,300\nsolve,app.c,11,0,77\n")
    shown = text("source", path)
    assert re.search(r"Self +% +instructions +IPC .*Line", shown)
    assert re.search(r"400 +40.0% +1,000 +2.50 .* 8 +for", shown)
    assert re.search(r"600 +60.0% +300 +0.50 .*> 9 ", shown)
    assert re.search(r"\n +77 .* 11 +leaf", shown)
    alone = text("source", path, "--event", "cycles")
    assert "instructions" not in alone and "IPC" in alone
