"""The man pages and bash completion, which both come from --help."""

import os
import re
import shlex
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS, absent, run

TOOLS = ["rcollect", "rconvert", "rmerge", "rreport", "rdiff"]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


@pytest.mark.skipif(bool(SANITIZERS), reason="a build with sanitizers has no man pages")
@pytest.mark.parametrize("tool", TOOLS)
def test_a_man_page_says_all_that_help_does(tool):
    shown = run("man", "--warnings", "--local-file", BUILD / "tools" / f"{tool}.1",
                env={"PATH": os.environ["PATH"], "MANWIDTH": "400", "LC_ALL": "C.UTF-8"})
    assert shown.stderr == ""
    assert re.findall("^[A-Z][A-Z ]+$", shown.stdout, re.M) == [
        "NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXAMPLES", "EXIT STATUS", "ENVIRONMENT",
        "FILES", "SEE ALSO"]
    page = " ".join(shown.stdout.lower().split())
    text = run(tool, "--help").stdout
    for line in re.sub("^(Usage|Exit status): |:$", "", text, flags=re.M).lower().splitlines():
        assert " ".join(line.split()) in page
    examples = text.split("Examples:\n")[1].split("\n\n")[0].splitlines()
    assert set(map(str.strip, examples)) <= set(map(str.strip, shown.stdout.splitlines()))


def offers(line):
    """What a tab at the end of the line offers. Bash splits words at = and : too."""
    if not BASH_COMPLETION.exists():
        absent("bash-completion is not installed")
    words = re.findall("[=:]|[^ =:]+", line) + [""] * line.endswith(" ")
    script = f"""
        . {BASH_COMPLETION}; . {shlex.quote(str(ROOT))}/tools/help/completion.bash
        compopt() {{ :; }}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_CWORD={len(words) - 1}
        COMP_WORDS=({shlex.join(words)})
        _result_tool {words[0]}; printf '%s\\n' "${{COMPREPLY[@]}}" """
    done = run("bash", "-c", script, env={"PATH": f"{BUILD}/bin:{os.environ['PATH']}"})
    assert done.stderr == ""
    return sorted(set(done.stdout.split()))


@pytest.mark.parametrize("tool", TOOLS)
def test_every_option_is_offered(tool):
    listed = re.findall("^  (?:-., |    )(--[a-z-]+)", run(tool, "--help").stdout, re.M)
    assert offers(f"{tool} --") == sorted(listed) and "--output" in listed


@pytest.mark.parametrize("line, expected", [
    ("rreport h", "hot.res hotspots html"),
    ("rreport --event cpu t", "tasks top-down"),
    ("rreport hotspots h", "hot.res"),
    ("rreport hot.res --format ", "csv json text xml"),
    ("rreport hot.res --by l", "label: line"),
    ("rreport hot.res --source-dir ", "folder"),
    ("rreport hot.res --top ", ""),
    ("rreport hot.res --time ", ""),
    ("rconvert hot.res --to p", "perf pprof"),
    ("rconvert hot.res --from=p", "perf perfscript perfstat pprof"),
    ("rmerge -o h", "hot.res"),
    ("rdiff --format m", "markdown"),
    ("rcollect --stacks ", "dwarf fp none"),
    ("rcollect --sampler=", "auto perf user"),
    ("rcollect --label a=b --sampler u", "user"),
    ("rcollect --label a=b -q rconv", "rconvert"),
    ("rcollect -o out.res -- rconvert --to s", "speedscope svg"),
])
def test_values_views_files_and_commands_are_offered(line, expected):
    Path("hot.res").touch()
    Path("folder").mkdir()
    assert offers(line) == expected.split()
    assert sorted(os.listdir()) == ["folder", "hot.res"]


def test_analyses_events_and_processes_are_offered(perf_event):
    Path("own.xml").touch()
    shipped = [path.stem for path in ROOT.glob("analyses/*.xml")]
    assert offers("rcollect --analysis ") == sorted([*shipped, "own.xml"])
    assert offers("rcollect -e cpu-clock,task-cl") == ["cpu-clock,task-clock"]
    assert str(os.getpid()) in offers("rcollect -p ")
    assert "bash" in offers("rcollect --process ba")
