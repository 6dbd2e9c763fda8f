"""What all tools share: help, wrong usage, bad inputs and outputs."""

import os
import stat
from pathlib import Path

import pytest

from harness import by_function, fails, run

READERS = [("rconvert", "-o", "out.pb.gz"), ("rmerge", "-o", "out.res"), ("rreport", "hotspots")]


@pytest.fixture
def result():
    Path("typed.csv").write_text("function,cpu_ms\nparse,30\nsolve,70\n")
    run("rconvert", "typed.csv", "-o", "run1.res")
    return Path("run1.res")


@pytest.mark.parametrize("tool", ["rcollect", "rconvert", "rmerge", "rreport", "rdiff"])
def test_help_and_version(tool):
    assert run(tool, "--help").stdout.startswith(f"Usage: {tool} ")
    assert run(tool, "--version").stdout.startswith(f"{tool} 1.")
    status = 125 if tool == "rcollect" else 2
    assert "unknown option --bogus" in fails(tool, "--bogus", status=status)
    assert f"{tool} --help" in fails(tool, status=status)


@pytest.mark.parametrize("command, cause", [
    (["rconvert", "a", "--to", "vtune"], "--to takes res, perf, pprof"),
    (["rconvert", "a", "b"], "one input at a time"),
    (["rconvert", "a", "--sum"], "need another format"),
    (["rconvert", "a", "--to", "csv", "--event", "cycles"], "keeps every event"),
    (["rconvert", "a", "-o"], "-o needs FILE"),
    (["rconvert", "a", "--out", "b"], "unknown option --out; write --output in full"),
    (["rconvert", "a", "--out=b"], "unknown option --out; write --output in full"),
    (["rconvert", "a", "--no-in"], "unknown option --no-in; write --no-inline in full"),
    (["rmerge", "a"], "name the output"),
    (["rmerge", "-o", "all.pb.gz", "a"], "rconvert --to pprof"),
    (["rreport", "hotspots", "a", "-o", "a.html"], "rreport html writes a page"),
    (["rreport", "hotspots", "a", "-o", "a.xml"], "no xml format"),
    (["rreport", "hotspot", "a"], "no view 'hotspot'"),
    (["rreport", "hotspots", "a", "--by", "colour"], "--by takes function, module"),
    (["rreport", "hotspots", "a", "--where", "host"], "KEY=VALUE"),
])
def test_wrong_usage(command, cause):
    assert cause in fails(*command, status=2)


@pytest.mark.parametrize("command", READERS)
def test_bad_inputs_get_one_line(command, result):
    Path("empty").touch()
    Path("foreign").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    Path("header.res").write_bytes(result.read_bytes()[:20])
    Path("cut.res").write_bytes(result.read_bytes()[:60])
    for name, cause in [("missing", "No such file"), ("empty", "is empty"),
                        ("foreign", "not a profile"), ("header.res", "cut at byte 20"),
                        ("cut.res", "cut short"), ("/dev/zero", "is a device")]:
        message = fails(*command, name)
        assert f": {name}: " in message and cause in message
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize("command", READERS)
def test_mistyped_places_for_symbols_are_refused(command, result):
    for option, place, cause in [("--symfs", "nowhere", "No such file"),
                                 ("--symfs", "typed.csv", "not a folder"),
                                 ("--kallsyms", "nowhere", "No such file"),
                                 ("--kallsyms", ".", "not a regular file")]:
        message = fails(*command, result, option, place)
        assert f": {place}: " in message and cause in message


@pytest.mark.parametrize("content", [b"#!/bin/sh\n", Path("/bin/true").read_bytes()],
                         ids=["script", "binary"])
def test_a_result_never_takes_the_place_of_a_program(content):
    Path("app").write_bytes(content)
    Path("app").chmod(0o755)
    assert "./app: is a program" in fails("rcollect", "-o", "./app", "./app", status=125)
    assert Path("app").read_bytes() == content


@pytest.mark.parametrize("command", [("rconvert",), ("rmerge",), ("rreport", "hotspots")])
def test_bad_outputs_get_one_line(command, result):
    assert "none/out: cannot write: No such file" in fails(*command, result, "-o", "none/out")
    assert "/dev/full: cannot write: No space" in fails(*command, result, "-o", "/dev/full")
    os.link(result, "same")
    before = result.read_bytes()
    assert "never overwritten" in fails(*command, result, "-o", "same")
    assert result.read_bytes() == before


def test_rconvert_writes_beside_its_input(result):
    for name, ending in [("pprof", ".pb.gz"), ("csv", ".csv"), ("folded", ".folded")]:
        assert f"wrote run1{ending}" in run("rconvert", result, "--to", name).stderr
        assert by_function(f"run1{ending}").keys() == {"parse", "solve"}
    assert "never overwritten" in fails("rconvert", result)


def test_converting_there_and_back_keeps_the_original(result):
    original = result.read_bytes()
    result.chmod(0o600)
    run("rconvert", result, "--to", "folded")
    Path("run1.csv").write_text("no profile")
    before = sorted(os.listdir())
    fails("rconvert", "run1.csv")
    assert sorted(os.listdir()) == before and result.read_bytes() == original
    assert "as run1.res.old" in run("rconvert", "run1.folded").stderr
    assert sorted(os.listdir()) == sorted([*before, "run1.res.old"])
    assert Path("run1.res.old").read_bytes() == original != result.read_bytes()
    assert stat.S_IMODE(result.stat().st_mode) == 0o600


def test_an_unknown_ending_is_remarked_on(result):
    assert "as a .res file" in run("rconvert", result, "-o", "out.html").stderr
    assert run("rconvert", result, "-o", "out.html", "--to", "res").stderr == ""


@pytest.mark.parametrize("command, ending, meant", [
    ("rreport hotspots run1.res", "csv", "--format csv"), ("rreport run1.res", "txt", ""),
    ("rreport run1.res", "XML", "--format xml"), ("rreport run1.res --format csv", "json", ""),
    ("rdiff run1.res run1.res", "md", "--format markdown"),
    ("rdiff run1.res run1.res", "html", "--format html")])
def test_the_outputs_ending_picks_the_format(result, command, ending, meant):
    run(*command.split(), "-o", f"out.{ending}")
    assert Path(f"out.{ending}").read_text() == run(*command.split(), *meant.split()).stdout


def test_standard_input_and_output(result):
    pprof = run("rconvert", "-", "--to", "pprof", input=result.read_bytes(), text=False).stdout
    res = run("rconvert", "-", input=pprof, text=False).stdout
    assert b"solve" in run("rreport", "hotspots", "-", input=res, text=False).stdout


def test_an_output_keeps_its_mode_and_its_links(result):
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    run("rconvert", result, "-o", "link.csv")
    assert Path("link.csv").is_symlink() and "solve" in Path("private.csv").read_text()
    assert stat.S_IMODE(os.stat("private.csv").st_mode) == 0o600


def test_a_descriptor_is_written_in_place(result):
    with open("held.csv", "w+") as held:
        run("rconvert", result, "--to", "csv", "-o", f"/dev/fd/{held.fileno()}",
            pass_fds=[held.fileno()])
        assert "solve" in held.read()


def test_an_unknown_event_lists_the_known_ones(result):
    assert "it has cpu" in fails("rreport", "hotspots", result, "--event", "cycles")
