"""Names, lines and stacks of code that is made at run time, from perf maps and jitdumps."""

import time
from pathlib import Path

import pytest

from harness import by_function, compile_program, hotspots, run
from jit_files import Jitdump
from perf_files import CALLCHAIN, REGS_USER, STACK_USER, USER_CONTEXT, PerfFile

CODE = 0x7f0000000000
SECOND = 10**9


def recording(*samples, dump=None, clock=time.CLOCK_MONOTONIC, file=None):
    """Samples are a time and an offset. The process's files lie under root/."""
    Path("root/tmp").mkdir(parents=True, exist_ok=True)
    file = file or PerfFile(fields=CALLCHAIN)
    file.clock = clock
    file.map(CODE, 0x10000, 0, "//anon")
    if dump is not None:
        Path("root/tmp/jit-7.dump").write_bytes(dump)
        file.map(0x1000, 0x1000, 0, "/tmp/jit-7.dump")
    for when, offset in samples:
        file.sample(when, CODE + offset, file.chain(USER_CONTEXT, CODE + offset))
    return file


def convert(file):
    """The samples by function, and the remarks."""
    done = run("rconvert", file.write("perf.data"), "--symfs", "root", "-o", "out.res")
    return {name: int(row["samples"]) for name, row in by_function("out.res").items()}, done.stderr


def write_map(*entries, name="perf-7.map"):
    Path("root/tmp").mkdir(parents=True, exist_ok=True)
    Path("root/tmp", name).write_text(
        "".join(f"{CODE + offset:x} 20 {function}\n" for offset, function in entries))


def write_scripts(path, *names):
    """A result with one sample in the first function, two in the second, and so on."""
    write_map(*((0x100 * i, name) for i, name in enumerate(names)))
    convert(recording(*((20 + i, 0x100 * i) for i in range(len(names)) for _ in range(i + 1))))
    return Path("out.res").rename(path)


def samples(*arguments):
    return {row["function"]: int(row["samples"]) for row in hotspots(*arguments)}


def test_methods_of_one_name_in_one_script_are_told_apart_by_their_lines():
    write_scripts("a.res", "JS:~run /a.js:2:5", "JS:*run /a.js:2:5", "JS:*run /a.js:21:5",
                  "JS:*moves /a.js:30:1")
    assert samples("a.res") == {"run:2": 3, "run:21": 3, "moves": 4}
    assert samples("a.res", "--function", "run:2") == {"run": 3}
    assert samples("a.res", "--hide", "^run$") == {"[hidden]": 6, "moves": 4}
    write_scripts("b.res", "JS:*run /a.js:21:5", "JS:*moves /a.js:31:1")
    run("rmerge", "-o", "both.res", "a.res", "b.res")
    assert samples("both.res", "--sum") == {"run:2": 3, "run:21": 4, "moves": 6}


def test_names_as_release_1_0_kept_them_match_todays():
    names = ["JS:~f /old/a.js:3:1", "JS:*f /old/a.js:3:1", "py::g:/old/a.py",
             "void A$$Lambda$14/0x00007f3c64001000.run()"]
    Path("old.csv").write_text("function,module,samples\n" + "".join(
        f"{name},[JIT],{i + 1}\n" for i, name in enumerate(names)))
    write_scripts("new.res", *(name.replace("/old/", "/new/") for name in names))
    assert samples("old.csv") == samples("new.res") == {"f": 3, "g": 3, "void A$$Lambda.run()": 4}
    assert samples("old.csv", "--function", "^f$") == {"f": 3}
    assert samples("old.csv", "--function", "JS:~f") == {"f": 1}


def test_scripts_are_still_known_in_a_csv_export():
    write_map((0, "JS:*f /bin/tool:3:1"), (0x100, "py::g:/a.py"), (0x200, "Builtin:ArrayMap"))
    file = recording()
    for when, caller in enumerate([4, 0x104], 20):
        file.sample(when, CODE + 0x204, file.chain(USER_CONTEXT, CODE + 0x204, CODE + caller))
    convert(file)
    run("rconvert", "out.res", "-o", "out.csv")
    assert samples("out.csv", "--scripts") == samples("out.res", "--scripts") == {"f": 1, "g": 1}


def turns(**options):
    dump = Jitdump(**options)
    dump.load(10, CODE, "first")
    dump.load(5 * SECOND, CODE, "second")
    dump.move(9 * SECOND, CODE, CODE + 0x100)
    dump.record(99, 9 * SECOND, b"of a later version")
    dump.load(9 * SECOND + 1, CODE, "third")
    return dump.content


TURNS = [(20, 4), (5 * SECOND - 1, 4), (5 * SECOND, 4), (10 * SECOND, 4), (11 * SECOND, 0x104),
         (12 * SECOND, 0x104)]


@pytest.mark.parametrize("order", "<>")
def test_a_jitdump_names_the_code_that_was_there_then(order):
    rows, remarks = convert(recording(*TURNS, dump=turns(order=order)))
    assert rows == {"first": 2, "second": 3, "third": 1} and "JIT" not in remarks


@pytest.mark.parametrize("clock, flags", [(None, 0), (time.CLOCK_MONOTONIC, 1)])
def test_a_jitdump_of_another_clock_counts_its_doubts(clock, flags):
    rows, remarks = convert(recording(*TURNS, dump=turns(flags=flags), clock=clock))
    assert rows == {"second": 2, "third": 4}
    assert "4 samples in JIT code may have the wrong name" in remarks and "-k mono" in remarks


def test_code_of_a_much_later_time_names_nothing():
    dump = Jitdump()
    dump.load(60 * SECOND, CODE, "later")
    assert convert(recording((SECOND, 4), dump=dump.content))[0] == {"[JIT]": 1}


@pytest.mark.parametrize("v8, script",
                         [(False, "/a/b.js"), (True, "/a/b.js"), (True, "\1\0\0b.js")])
def test_lines_follow_their_code_when_it_moves(v8, script):
    dump = Jitdump(v8=v8)
    dump.lines(1, CODE, (4, 11, script), (8, 12, script))
    dump.load(1, CODE, "JS:*f /a/b.js:10:1")
    dump.move(50, CODE, CODE + 0x100)
    convert(recording((10, 0), (11, 4), (12, 7), (13, 8), (60, 0x108), (61, 0x11f),
                      dump=dump.content))
    assert {(row["file"], row["line"], row["function"], row["samples"])
            for row in hotspots("out.res", "--by", "line")} == {
        ("/a/b.js", "10", "f", "1"), ("/a/b.js", "11", "f", "2"), ("/a/b.js", "12", "f", "3")}


def test_stacks_are_unwound_by_the_frames_of_a_jitdump():
    bp_sp_ip = 0b111 << 6
    dump = Jitdump()
    for offset, name, frame_size in (0, "inner", 24), (0x100, "middle", 16), (0x200, "outer", 8):
        dump.frames(1, 30, frame_size)
        dump.load(1, CODE + offset, name, bytes(30))
    file = recording(dump=dump.content,
                     file=PerfFile(fields=REGS_USER | STACK_USER, registers=bp_sp_ip))
    stack = file.pack("6Q", CODE + 0x210, 0, CODE + 0x110, CODE + 0x10, CODE + 0x210, 0)
    file.sample(10, CODE + 4, file.pack("5Q", 2, 1, 0x8000, CODE + 4, len(stack)) + stack
                + file.pack("Q", len(stack)))
    convert(file)
    assert run("rconvert", "out.res", "--to", "folded", "-o", "-").stdout.endswith(
        "outer;middle;inner 1\n")


@pytest.mark.parametrize("spoil, named, remark", [
    (lambda dump: b"", 0, "no names from jit-7.dump: it lists no code"),
    (lambda dump: b"x" * 99, 0, "jit-7.dump: at byte 0, it has no jitdump's header"),
    (lambda dump: dump[:-1], 1, "at byte 130, the file ends within a record"),
    (lambda dump: dump[:134] + bytes(4) + dump[138:], 1, "at byte 130, a record is shorter"),
    (lambda dump: dump[:170] + b"\xff" + dump[171:], 1, "at byte 130, the code is larger")])
def test_a_bad_jitdump_loses_only_its_own_names(spoil, named, remark):
    dump = Jitdump()
    dump.load(1, CODE, "a")
    dump.load(1, CODE + 0x100, "b")
    write_map((0x200, "mapped"))
    rows, remarks = convert(recording((10, 0), (11, 0x100), (12, 0x200), dump=spoil(dump.content)))
    assert (rows.get("a", 0), rows["[JIT]"], rows["mapped"]) == (named, 2 - named, 1)
    assert remark in remarks


@pytest.mark.parametrize("content, name, remark", [
    (b"", "[JIT]", "no names from perf-7.map: it lists no code"),
    (b"\0\xff\n\n%x 20 f\nzz\n" % CODE, "f", "perf-7.map: skipped 2 lines"),
    (b"\xef\xbb\xbf%x 20 f\r\n" % CODE, "f", None), (b"%x 20 f" % CODE, "f", None)])
def test_a_map_as_it_is_found(content, name, remark):
    file = recording((10, 4))
    Path("root/tmp/perf-7.map").write_bytes(content)
    rows, remarks = convert(file)
    assert rows == {name: 1} and (remark in remarks if remark else "perf-7" not in remarks)


def test_a_map_counts_the_samples_that_it_cannot_tell_apart():
    write_map((0, "old"), (0, "new"), (0x100, "JS:^f a.js:1:1"), (0x100, "JS:*f a.js:1:1"))
    rows, remarks = convert(recording((10, 4), (11, 8), (12, 0x104)))
    assert rows == {"new": 2, "f": 1} and "2 samples in JIT code may have the wrong name" in remarks


def test_a_containers_map_is_known_by_its_addresses():
    write_map((0, "ours"), name="perf-1.map")
    write_map((0x100000, "theirs"), name="perf-2.map")
    rows, remarks = convert(recording((10, 4)))
    assert rows == {"ours": 1} and "took perf-1.map for the map of process 7" in remarks
    write_map((0, "a twin's"), name="perf-3.map")
    assert convert(recording((10, 4)))[0] == {"[JIT]": 1}


def test_a_map_that_is_written_later_names_a_result():
    assert convert(recording((10, 4), (11, 0x104), (12, 0x204)))[0] == {"[JIT]": 3}
    write_map((0, "py::f:/a.py"), (0x100, "g"))
    run("rconvert", "out.res", "--symfs", "root", "-o", "named.res")
    assert {name: row["samples"] for name, row in by_function("named.res").items()} == {
        "f": "1", "g": "1", "[JIT]": "1"}


def test_functions_match_across_tiers_and_folders_but_not_across_scripts():
    for folder, tier in ("/one", "~"), ("/other/place", "*"):
        write_map((0, f"JS:{tier}f {folder}/a.js:1:1"), (0x100, f"JS:^f {folder}/a.js:1:1"),
                  (0x200, f"JS:{tier}f {folder}/b.js:1:1"))
        convert(recording((10, 4), (11, 0x104), (12 + len(folder), 0x204)))
        Path("out.res").rename(f"{len(folder)}.res")
    run("rmerge", "-o", "both.res", "4.res", "12.res")
    assert [row["samples"] for row in hotspots("both.res")] == ["4", "2"]


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_functions_that_take_turns_at_one_address(perf_event, kind):
    """The dump's records stay in the program's buffer, and its child inherits the last code."""
    program = compile_program("jit/take_turns.c", "take_turns")
    done = run("rcollect", program, kind)
    for pid in done.stdout.split():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    rows = by_function("result.res")
    samples = [int(rows[name]["samples"]) for name in ("first", "second", "childs_own")]
    assert "[JIT]" not in rows
    assert [count / sum(samples) for count in samples] == pytest.approx([.25, .5, .25], abs=.12)
