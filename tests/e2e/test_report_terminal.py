"""rreport's options, and its text on a terminal."""

import json
import re
import unicodedata
from pathlib import Path

import pytest

from harness import fails, run, table
from reports import on_terminal, phases, text
from tables import save

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
LONG = f"geo::Mesh<{STRING}, std::vector<{STRING} > >::refine({STRING} const&, int) const"
VIEWS = ["summary", "hotspots", "top-down", "bottom-up", "source", "runs", "verify"]
COLOUR = re.compile("\x1b\\[\\d+m")


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def profile(name):
    """Five runs with a deep tree, and this name wherever one can stand."""
    Path("mesh.cpp").write_text(f"\t\tauto refined = {name};\n" * 9, errors="surrogateescape")
    callers = "网格细分" * 20 + f";{name};"
    rows = [f'"{name[:70]}{run}","{name[:90]}","{name}","{callers * depth}outer",'
            f'"{name}",lib{"long" * 12}.so,mesh.cpp,{depth},{1234 + run + 900 * (run == 4)}.5\n'
            for run in range(5) for depth in range(1, 9)]
    content = "host,build,thread,stack,function,module,file,line,cpu_ms\n" + "".join(rows)
    return save(content.encode(errors="surrogateescape"))


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_text_fits(columns):
    groupings = [("hotspots", "--by", key) for key in ("line", "thread", "host", "event")]
    for path in (profile(LONG), phases("embed")):
        for words in [(view,) for view in VIEWS] + groupings:
            shown = COLOUR.sub("", on_terminal(columns, *words, path))
            lines = [line for line in shown.splitlines() if not line.startswith("rreport: ")]
            assert max(map(width, lines)) <= columns, shown
            assert not any(line.endswith(" ") for line in lines), shown


def test_long_names_lose_their_arguments_first():
    path = profile(LONG)
    assert "geo::Mesh<...>::refine(...) const" in on_terminal(80, "hotspots", path)
    assert LONG in text("hotspots", path)


@pytest.mark.parametrize("name, short", [
    (f"{STRING} std::__unguarded_partition<{STRING} >(int*, int*)",
     "std::__unguarded_partition(...)"),
    (f"bool operator< <{STRING} >({STRING} const&)", "bool operator< <...>(...)"),
    ("net/http/internal/transport.(*persistConn).readLoop", "(*persistConn).readLoop")])
def test_the_telling_part_of_a_name_stays(name, short):
    assert short + "\n" in on_terminal(60, "hotspots", save(f"{name} 1\n"), NO_COLOR="1")


@pytest.mark.parametrize("view", VIEWS)
def test_colour_only_on_a_terminal(view):
    path = phases("embed")
    assert COLOUR.search(on_terminal(80, view, path))
    assert "\x1b" not in on_terminal(80, view, path, NO_COLOR="1") + text(view, path)


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_names_cannot_control_the_terminal(form):
    path = profile("a\x1b]0title\x07\x9b2J\u202e\x7f\udcff")
    for view in VIEWS[:-1]:
        shown = on_terminal(200, view, path, "--format", form, NO_COLOR="1")
        assert "x1b]0" in shown
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown), view


@pytest.mark.parametrize("view", VIEWS)
def test_json_has_the_rows_of_the_csv(view):
    path = phases("embed")
    rows = json.loads(text(view, path, "--format", "json"), parse_int=str, parse_float=str)
    assert rows and [{key: value or "" for key, value in row.items()} for row in rows] \
        == table(view, path)


@pytest.mark.parametrize("words, message", [
    ("in --by module", "summary has no use for --by, which is for hotspots"),
    ("hotspots in --threshold 0", "which is for top-down, bottom-up"),
    ("top-down in --top 3", "no use for --top"),
    ("top-down in --threshold 101", "up to 100"),
    ("source in --embed-source", "which is for html"),
    ("runs in --no-inline", "no use for --no-inline"),
    ("verify in --thread 3", "no use for a filter"),
    ("hotspots in --format xml", "hotspots has no xml format"),
    ("html in --format csv", "html has no csv format"),
    ("in hotspots", "the view comes first"),
    ("in in", "join several with rmerge"),
    ("topdown in", "there are summary, hotspots, top-down")])
def test_wrong_usage(words, message):
    save("main 1\n", "in")
    assert message in fails("rreport", *words.split(), status=2)


def test_a_failed_view_leaves_the_output_as_it_was():
    Path("out.txt").write_text("before")
    fails("rreport", "source", phases(), "--function", "nothing", "-o", "out.txt")
    assert Path("out.txt").read_text() == "before"
    run("rreport", "phases.res", "-o", "out.txt")
    assert Path("out.txt").read_text() == text("phases.res")


def test_help_fits_and_explains_self_and_total():
    shown = text("--help")
    assert max(map(len, shown.splitlines())) <= 80 and "Total includes them" in shown
