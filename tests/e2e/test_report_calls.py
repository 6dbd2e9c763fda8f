"""The callers and callees views, and the order of hotspots."""

import random
import re
from collections import Counter
from itertools import groupby

import pytest

from harness import CORPUS, MS, fails, hotspots, need_shared, pprof, table
from reports import on_terminal, phases, text
from tables import save

STACKS = ("main;parse;read 30\nmain;solve;read 10\nmain;solve;read;copy 25\nmain;solve 5\n"
          "read;read 4\n")


def calls(view, path, function, *options, key="function"):
    return {row[key]: (float(row["self"]), float(row["total"]))
            for row in table(view, path, "--function", function, *options)}


def test_calls_agree_with_the_stacks_of_several_runs():
    dice = random.Random(1)
    stacks = [(dice.choice("xyz"), dice.choices("abcde", k=dice.randint(1, 9)),
               3 * dice.randint(1, 99)) for _ in range(300)]
    path = save("run,stack,cycles\n" + "".join(f"{run_name},{';'.join(stack)},{value}\n"
                                               for run_name, stack, value in stacks))
    own, total = Counter(), Counter()
    for _, stack, value in stacks:
        names = [name for name, _ in groupby(stack)]
        own[tuple(names[-2:])] += value / 3
        total.update({call: value / 3 for call in zip(names, names[1:])})
    for name in "abcde":
        assert calls("callers", path, name) == {
            call[0]: (own[call], total[call]) for call in total if call[1] == name}
        assert calls("callees", path, name) == {
            call[1]: (own[call], total[call]) for call in total if call[0] == name}
    assert calls("callers", path, "a", "--sum")["b"][1] == 3 * total["b", "a"]
    assert list(table("callers", path, "--function", "a")[0]) == list(hotspots(path)[0])


def peeked(path, function):
    """pprof's callers and callees of a function, with their bytes."""
    shown = pprof("-symbolize=none", "-sample_index=alloc_space", "-unit=byte", "-nodefraction=0",
                  "-edgefraction=0", f"-peek=^{re.escape(function)}$", path)
    sides = re.split(r"^.*%.*%.*% +\| .*$", shown.split("context")[1], flags=re.M)
    return [{name: int(value) for value, name
             in re.findall(r"^ +(\d+)B +\S+% \| +(.*?)(?: \((?:partial-)?inline\))?$", side, re.M)}
            for side in sides]


def test_totals_are_those_of_pprof():
    need_shared()
    path = CORPUS / "pprof" / "go-heap.pb.gz"
    event = ["--event", "alloc_space"]
    for row in hotspots(path, *event, "--sort", "total", "--top", "1") \
            + hotspots(path, *event, "--top", "2"):
        ours = [{name: total for name, (_, total)
                 in calls(view, path, row["function"], *event).items() if total}
                for view in ("callers", "callees")]
        assert any(ours) and ours == peeked(path, row["function"])


def test_text_names_the_function_and_what_has_no_caller():
    path = save(STACKS)
    shown = text("callers", path, "--function", "read")
    assert "Callers of read: self 44 (59.5%), total 69 (93.2%)" in shown
    assert shown.index("solve") < shown.index("parse")
    assert "The rest is in stacks that begin with the function" in shown
    assert "The rest" not in text("callers", path, "--function", "solve")
    assert "Callees of read" in text("callees", path)
    assert "No stack shows it calling" in text("callees", path, "--function", "copy")
    assert "no call stacks" in text("callers", save("alone 1\n"))


def test_sort_decides_which_rows_are_the_top_ones():
    path = save(STACKS)

    def order(view, *options):
        return [row["function"] for row in table(view, path, *options)]

    assert order("hotspots", "--sort", "total") == ["main", "read", "solve", "parse", "copy"]
    assert order("hotspots", "--sort", "total", "--top", "1") == ["main"]
    assert order("hotspots", "--sort", "self") == order("hotspots")
    assert re.search(r"main\n.*read\n\n", text("hotspots", path, "--sort", "total", "--top", "2"))
    assert order("callers", "--function", "read") == ["solve", "parse"]
    assert order("callers", "--function", "read", "--sort", "self") == ["parse", "solve"]


def test_filters_and_the_split_by_cpu_use_apply():
    path = phases()
    figures = ["samples", "self", "self_poor", "self_ok", "self_ideal"]
    for options in ([], ["--time", "0.05-0.25"]):
        hottest = hotspots(path, *options)[0]
        callers = table("callers", path, *options)
        assert int(hottest["self"]) >= MS
        assert [sum(int(row[name]) for row in callers) for name in figures] \
            == [int(hottest[name]) for name in figures]


@pytest.mark.parametrize("view", ["callers", "callees"])
def test_names_are_safe_and_fit_a_terminal(view):
    name = "\x1b]0title\x07" + "long::" * 30
    shown = on_terminal(60, view, save(f"{name}a;{name}b;{name}c 1\n"), "--function", "b$",
                        NO_COLOR="1")
    assert "x1b]0" in shown and "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 60


def test_deep_recursion_is_one_call():
    path = save("main;" + "down;" * 20000 + "leaf 1\nmain;down;down 2\n")
    assert calls("callers", path, "down") == {"main": (2, 3)}
    assert calls("callees", path, "down") == {"leaf": (1, 1)}


@pytest.mark.parametrize("words, status, message", [
    ("callers in --function absent", 1, "no function with samples fits 'absent'"),
    ("callees in --function a.", 1, "fits 3 functions"),
    ("callers in --by thread", 2, "only --by function, module or line"),
    ("hotspots in --by event --sort total", 2, "no use for --sort"),
    ("top-down in --sort total", 2, "which is for hotspots, callers, callees")])
def test_refusals(words, status, message):
    save(STACKS, "in")
    assert message in fails("rreport", *words.split(), status=status)
