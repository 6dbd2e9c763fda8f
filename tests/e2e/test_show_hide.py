"""--show, --hide and --scripts, which charge the frames that they leave out to their callers."""

import collections
import json
from decimal import Decimal
from pathlib import Path

import pytest

from harness import CORPUS, fails, hotspots, need_shared, pprof_top, read_csv, run

FOLDED = """\
start;main;parse;alloc;lock 1
start;main;parse;alloc 2
start;main;parse 4
start;main;draw(int);alloc 8
start;main;alloc;parse 16
start;idle 32
"""


def stacks(path, *options):
    text = run("rconvert", path, "--to", "folded", "-o", "-", *options).stdout
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    return {stack: int(value) for stack, value in lines}


def selves(path, *options):
    rows = hotspots(path, *options)
    values = collections.Counter()
    for row in rows:
        if row["event"] == rows[0]["event"]:
            values[row["function"]] += Decimal(row["self"])
    return +values


def write_csv(*rows):
    Path("in.csv").write_text("function,module,file,value\n" + "".join(
        f'"{function}",{module},{file},{1 << i}\n'
        for i, (function, module, file) in enumerate(rows)))


@pytest.fixture
def folded():
    Path("in.folded").write_text(FOLDED)
    return "in.folded"


@pytest.mark.parametrize("options, expected", [
    (["--hide", "alloc|lock"],
     {"start;main;parse": 23, "start;main;draw(int)": 8, "start;idle": 32}),
    (["--show", "parse", "--show", "draw(int)"], {"parse": 23, "draw(int)": 8, "[hidden]": 32}),
    (["--show", "^(main|alloc)", "--hide", "main"], {"alloc": 27, "[hidden]": 36}),
    (["--hide", "."], {"[hidden]": 63}),
    (["--show", "own"], {"[hidden]": 63}),
    (["--scripts"], {"[hidden]": 63}),
    (["--function", "lock", "--show", "parse"], {"parse": 1}),
])
def test_frames_go_to_their_callers(folded, options, expected):
    assert stacks(folded, *options) == expected


def test_every_tool_hides_alike(folded):
    hide = "--hide", "alloc|lock|start|idle"
    expected = {"parse": 23, "draw(int)": 8, "[hidden]": 32}
    assert selves(folded, *hide) == expected
    for options in [], ["--collapse", "all"]:
        run("rmerge", "-o", "merged.res", folded, *hide, *options)
        assert selves("merged.res") == expected
        run("rreport", "verify", "merged.res")
    Path("new.folded").write_text(FOLDED + "start;main;parse;lock 64\n")
    rows = read_csv(run("rdiff", folded, "new.folded", "--format", "csv", *hide).stdout)
    assert [(row["function"], row["base"], row["new"]) for row in rows[:2]] == [
        ("[total]", "63", "127"), ("parse", "23", "87")]


def test_a_shortened_run_is_another_run_and_says_so(folded):
    run("rconvert", folded, "-o", "whole.res")
    run("rconvert", "whole.res", "-o", "short.res", "--hide", "alloc")
    run("rmerge", "-o", "both.res", "whole.res", "short.res")
    assert hotspots("both.res")[0]["runs"] == "2"
    assert "hide 'alloc'" in run("rreport", "summary", "short.res").stdout


@pytest.mark.parametrize("pattern, kept", [
    ("libz", ["inflate"]),
    ("[kernel.kallsyms]", ["schedule"]),
    ("app", ["work"]),
    ("/home/app/", ["inflate", "work", "load"]),
    ("/usr/include/", ["push"]),
    ("vector", []),
    ("models", ["load"]),
    ("^node:", ["tick"]),
])
def test_patterns_find_modules_scripts_and_paths(pattern, kept):
    write_csv(("inflate", "/home/app/libz.so.1", ""), ("schedule", "[kernel.kallsyms]", ""),
              ("work", "/home/app/app", ""), ("push", "/bin/other", "/usr/include/vector.h"),
              ("load", "[JIT]", "/home/app/models.py"), ("tick", "[JIT]", "node:internal/timers"))
    assert set(selves("in.csv", "--show", pattern)) == {*kept, "[hidden]"}
    assert not set(selves("in.csv", "--hide", pattern)) & set(kept)


def test_scripts_are_told_from_their_runtimes():
    scripts = [("f", "[JIT]", "/a/run"), ("int a.B.f(int)", "[JIT]", ""),
               ("void [app] A::Parse()", "[JIT]", ""), ("Interpreter", "[JIT]", ""),
               ("py::g:/a.py", "[JIT]", ""), ("a.B.g", "[java]", ""), ("h", "", "b.rb"),
               ("App!A.Run(int32)", "", ""), ("_load", "", "<frozen importlib._bootstrap>"),
               ("f (a.py:12)", "", ""), ("a/B.f_[j]", "", "")]
    runtime = [("Builtin:ArrayMap", "[JIT]", ""), ("RegExp:a.b(c)", "[JIT]", ""),
               ("StubRoutines (1)", "[JIT]", ""), ("I2C/C2I adapters(0xbb)", "[JIT]", ""),
               ("_PyEval_EvalFrameDefault", "python3.12", "ceval.c"),
               ("v8::internal::Heap::Scavenge()", "node", ""), ("A::operator!()", "node", ""),
               ("inflate (libz.so.1)", "", ""), ("read_[k]", "", "")]
    write_csv(*scripts, *runtime)
    names = {name.replace("py::g:/a.py", "g") for name, _, _ in scripts}
    assert set(selves("in.csv", "--scripts")) == names | {"[hidden]"}
    assert set(selves("in.csv", "--scripts", "--show", "Scavenge", "--hide", "^h$")) == (
        names - {"h"} | {"[hidden]", "v8::internal::Heap::Scavenge()"})


def test_a_remark_says_when_no_frame_is_left(folded):
    assert "every frame is hidden" in run("rreport", "hotspots", folded, "--scripts").stderr
    assert run("rreport", "hotspots", folded, "--show", "idle").stderr == ""


def test_bad_patterns_are_refused(folded):
    assert "the pattern 'a('" in fails("rreport", "hotspots", folded, "--hide", "a(")
    assert "--show takes" in run("rreport", "hotspots", folded, "--show", "", status=2).stderr


@pytest.mark.parametrize("option", ["show", "hide"])
def test_pprof_agrees_on_inlined_frames_and_the_recording_keeps_its_totals(perf_event, option):
    run("rcollect", "/usr/bin/python3", "-c", "sorted(map(str, range(300000)))")
    run("rconvert", "result.res", "-o", "whole.pb.gz")
    pattern = "^_?Py|^_int_"
    theirs = pprof_top("whole.pb.gz", "0", f"-{option}={pattern}")
    run("rconvert", "result.res", f"--{option}", pattern, "-o", "short.pb.gz")
    ours = pprof_top("short.pb.gz", "0")
    ours.pop("[hidden]", None)
    assert ours == theirs != {}
    assert hotspots("result.res", "--by", "event") == hotspots(
        "result.res", "--by", "event", f"--{option}", pattern)


def test_scripts_of_a_v8_profile_get_the_samples_of_what_they_call():
    need_shared()
    path = CORPUS / "cpuprofile/node.cpuprofile"
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in nodes.values() for child in node.get("children", [])}
    hidden = 0
    for node in profile["samples"]:
        while node and not nodes[node]["callFrame"]["url"]:
            node = parents.get(node)
        hidden += not node
    rows = {row["function"]: row for row in hotspots(path, "--scripts")}
    assert int(rows.pop("[hidden]")["samples"]) == hidden
    assert "[unknown]" not in {row["module"] for row in rows.values()}
    assert selves(path, "--scripts").total() == selves(path).total()


@pytest.mark.parametrize("name", ["jfr/jdk.jfr", "speedscope/py-spy.speedscope.json"])
def test_a_profile_of_scripts_alone_stays_as_it_is(name):
    need_shared()
    assert selves(CORPUS / name, "--scripts") == selves(CORPUS / name)
