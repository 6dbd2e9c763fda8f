"""The manual is true: its tutorial runs, and its links, options and columns exist."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, absent, fails, hotspots, need_program, run
from recording import setting
from tables import save

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLS = ["rcollect", "rconvert", "rdiff", "rmerge", "rreport"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.M | re.S)
OPTION = r"--?[A-Za-z][\w-]*"
# Not nobody, whose allowance of locked memory other tests use up meanwhile.
STRANGER = 65533

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    return BLOCK.sub("", page.read_text())


# ---- The tutorial ----

MEASURED = re.compile(r"[\d,.]+(?: (?:[mun]?s|[KM]?i?B|samples)\b|%)")
BEFORE_LINE_NUMBER = re.compile(r"^(?:# )*(?:> )?(?=\d+ )")


def without_measurements(text):
    """Its lines with single spaces, less what varies between runs. Other numbers stay."""
    lines = (" ".join(MEASURED.sub("#", line).split()) for line in text.splitlines())
    return "".join(BEFORE_LINE_NUMBER.sub("", line) + "\n" for line in lines)


def fits(shown, output):
    """A line of three dots stands for any number of lines."""
    parts = without_measurements(shown).split("...\n")
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), without_measurements(output))


def tutorial_steps():
    """Each block of commands, with the output that the page shows for it."""
    steps = []
    for language, text in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        steps.append((text, "") if language == "sh" else (steps.pop()[0], text))
    return steps


@pytest.fixture
def checkout():
    """What the tutorial takes from a built checkout, in a place that any user can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / "build" / part, symlinks=True,
                            ignore=shutil.ignore_patterns("*.a"))
        if os.geteuid() == 0:
            run("chown", "-R", STRANGER, folder)
        yield folder


def test_the_tutorial_gives_what_it_shows(checkout, perf_event):
    if setting("paranoid") > 2:
        absent("an ordinary user may not use perf_event_open here")
    need_program("patch")
    user = {"user": STRANGER, "group": STRANGER, "extra_groups": []} if os.geteuid() == 0 else {}
    steps = tutorial_steps()
    done = subprocess.run(
        ["bash", "-e", "-c", "printf '\\f'\n".join(commands for commands, _ in steps)],
        cwd=checkout, env={"PATH": os.defpath, "LD_LIBRARY_PATH": checkout / "build" / "lib"},
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        encoding="utf-8", timeout=600, **user)
    assert done.returncode == 0, done.stdout
    outputs = done.stdout.split("\f")
    assert len(outputs) == len(steps) > 1
    for (commands, shown), output in zip(steps, outputs):
        assert fits(shown, output), f"{commands}\ngave\n{output}\nbut the page shows\n{shown}"
    assert re.search(r"> \d+ +(sum \+=|for \(size_t k)", done.stdout), "the inner loop is hottest"


# ---- Links ----

def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^):]+)\)", prose_of(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_links_lead_somewhere(page):
    assert [(path, anchor) for path, anchor in links_of(page)
            if not path.exists() or (anchor and anchor not in anchors_of(path))] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links_of(PAGES[0])}


# ---- Options ----

@functools.cache
def options_of(tool):
    heads = re.findall(rf"^ +(?:(-\w), )?({OPTION})", run(tool, "--help").stdout, re.M)
    return {name for names in heads for name in names if name}


def commands_of(page):
    """The words of each command in a block or a code span. A span may start with an option."""
    scripts = [text for language, text in BLOCK.findall(page.read_text()) if language == "sh"]
    for text in scripts + re.findall("`([^`]+)`", prose_of(page).replace("\n", " ")):
        text = re.sub("'[^'\n]*'|#.*", "WORD", text).replace("\\\n", "").replace("\\|", "/")
        yield from filter(None, map(str.split, re.split("[|&;\n]", text)))


def options_among(words):
    """What follows the program that rcollect runs is that program's."""
    found = set()
    for word in words:
        if words[0] == "rcollect" and word.startswith("./"):
            break
        found.update(re.findall(f"^{OPTION}", word))
    return found


@each_page
def test_options_in_commands_exist(page):
    assert [(words, options_among(words) - options_of(words[0])) for words in commands_of(page)
            if words[0] in TOOLS and options_among(words) - options_of(words[0])] == []


def options_on(name, pattern):
    """The options that begin a code span, in the parts of a page that the pattern finds."""
    parts = re.findall(pattern, prose_of(ROOT / "docs" / f"{name}.md"), re.M)
    return set(re.findall(f"(?<![^ ])`({OPTION})", " ".join(parts)))


def pages_of(tool):
    return [tool] if tool == "rcollect" else [tool, "tools"]


@pytest.mark.parametrize("tool", TOOLS)
def test_every_option_of_the_help_is_on_the_tools_page(tool):
    documented = set().union(*(options_on(name, ".+") for name in pages_of(tool)))
    assert options_of(tool) - documented - {"-h", "--help", "--version"} == set()


@pytest.mark.parametrize("tool", TOOLS)
def test_the_tables_of_options_hold_no_others(tool):
    for name in pages_of(tool):
        listed = options_on(name, r"^\|(.*?) \|")
        assert listed and listed - options_of(tool) == set()


@each_page
def test_long_options_on_their_own_are_ours(page):
    """Another program's option is written with that program's name."""
    known = set().union(*map(options_of, TOOLS))
    for script in ([ROOT / "dev"], [sys.executable, ROOT / "spark" / "fleet_merge.py"]):
        known.update(re.findall(OPTION, run(*script, "--help").stdout))
    shown = {words[0] for words in commands_of(page) if re.fullmatch(r"--\w[\w-]*", words[0])}
    assert shown - known == set()


# ---- Columns and code ----

@pytest.mark.parametrize("name, command", [
    *(("rreport", f"rreport {view} runs.csv --format csv")
      for view in ["summary", "hotspots", "hotspots --by event", "hotspots --by line", "top-down",
                   "source", "metrics", "tasks --by thread", "runs", "verify"]),
    ("rdiff", "rdiff runs.csv --split run --by event --format csv"),
    ("rmerge", "rmerge --list runs runs.csv"),
    ("text-formats", "rconvert runs.csv --to csv -o -")])
def test_every_column_is_on_its_page(name, command):
    save("run,function,file,line,cycles,instructions\na,f,f.c,1,5,7\nb,f,f.c,1,6,7\n", "runs.csv")
    header = run(*command.split()).stdout.splitlines()[0].split(",")
    rows = re.findall(r"^\|.*", prose_of(ROOT / "docs" / f"{name}.md"), re.M)
    documented = ",".join(re.findall("`([^`]+)`", "".join(rows))).split(",")
    assert set(header) - set(documented) == set()


def build_with_format(source, row):
    """Links the build's objects into a libresult-convert here, with one more file and table row."""
    commands = [shlex.split(line.strip(":& ")) for line in
                run("ninja", "-C", BUILD, "-t", "commands", "result-convert").stdout.splitlines()]
    [compile_table] = [words for words in commands if words[-1].endswith("libconvert/formats.c")]
    [link] = [words for words in commands if "-Wl,-soname,libresult-convert.so.1" in words]
    here = Path.cwd()
    (here / "toy.c").write_text(source)
    (here / "libconvert").mkdir()
    shutil.copy(compile_table[-1], "libconvert")
    table = (ROOT / "libconvert" / "formats.h").read_text()
    (here / "libconvert" / "formats.h").write_text(
        re.sub(r"#define RES_FORMATS.*\n", lambda head: head[0] + row, table))
    compiler = compile_table[:compile_table.index("-MD")]
    for name in ("toy", "libconvert/formats"):
        run(*compiler, "-Werror", "-iquote", here, "-c", f"{name}.c", "-o", f"{name}.o")
    link[link.index("-o") + 1] = here / "libresult-convert.so.1"
    link[link.index(compile_table[compile_table.index("-o") + 1])] = here / "libconvert/formats.o"
    run(link[0], here / "toy.o", *link[1:], cwd=BUILD)


def test_the_toy_format_works_in_every_tool(monkeypatch):
    page = (ROOT / "docs" / "adding-a-format.md").read_text()
    source, row = [text for language, text in BLOCK.findall(page) if language == "c"]
    save("TOY\nparse\nsolve\nparse\n", "in")
    assert "toy" in fails("rconvert", "in", "--from", "toy", status=2)
    build_with_format(source, row)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.getcwd())
    run("rconvert", "in", "-o", "converted.res")
    run("rmerge", "in", "--from", "toy", "-o", "merged.res")
    for path in ("in", "converted.res", "merged.res"):
        assert [(row["event"], row["function"], row["self"]) for row in hotspots(path)] \
            == [("samples", "parse", "2"), ("samples", "solve", "1")]
    assert "parse" in run("rdiff", "in", "merged.res").stdout
    assert re.search(r"\btoy\b", run("rconvert", "--help").stdout)
