"""The top-down and bottom-up views."""

import json
import random
from collections import Counter

import pytest

from harness import MS, run, table
from reports import phases, text
from tables import save

STACKS = "main;parse;read 30\nmain;solve;step;read 10\nmain;solve;step 55\nmain;tiny 1\nidle 4\n"


def paths(rows, column):
    by_id = {"": ()}
    for row in rows:
        by_id[row["id"]] = (*by_id[row["parent"]], row["function"])
        assert len(by_id[row["id"]]) == int(row["depth"])
    return {by_id[row["id"]]: float(row[column]) for row in rows if row[column]}


def drawing(shown):
    lines = shown.split("\n\n")[1].splitlines()
    return [line[lines[0].index("Function"):] for line in lines[1:]]


def test_trees_agree_with_the_stacks():
    dice = random.Random(1)
    stacks = [(tuple(dice.choices("abcd", k=dice.randint(1, 7))), dice.randint(1, 99))
              for _ in range(300)]
    path = save("".join(f"{';'.join(stack)} {value}\n" for stack, value in stacks))
    down, own, up, totals = Counter(), Counter(), Counter(), Counter()
    for stack, value in stacks:
        own[stack] += value
        totals.update({(name,): value for name in stack})
        for depth in range(1, len(stack) + 1):
            down[stack[:depth]] += value
            up[stack[::-1][:depth]] += value
    assert paths(table("top-down", path), "total") == down
    assert +Counter(paths(table("top-down", path), "self")) == own
    assert paths(table("bottom-up", path), "self") == up
    assert paths(table("bottom-up", path), "total") == totals


def test_drawing():
    path = save(STACKS)
    assert drawing(text("top-down", path)) \
        == ["main", "├ solve", "│ ↳ step", "│ ↳ read", "├ parse", "│ ↳ read", "└ tiny", "idle"]
    assert drawing(text("bottom-up", path, "--threshold", "5")) == [
        "step", "↳ solve", "↳ main", "read", "├ parse", "│ ↳ main", "└ step", "  ↳ solve",
        "  ↳ main"]
    assert "Self leaves callees out; Total includes them" in text("top-down", path)


def test_threshold_and_depth_hide_branches_and_say_so():
    path = save(STACKS)
    assert set(paths(table("top-down", path, "--threshold", "30", "--depth", "2"), "total")) \
        == {("main",), ("main", "solve"), ("main", "parse")}
    shown = text("top-down", path, "--threshold", "30%", "--depth", "2")
    assert "2 branches are hidden by --threshold 30" in shown
    assert "2 branches are hidden by --depth 2" in shown


@pytest.mark.parametrize("view", ["top-down", "bottom-up"])
def test_deep_recursion_takes_little_room(view):
    assert "20000× down" in text(view, save("main;" + "down;" * 20000 + "leaf 1\n"))
    assert len(text(view, save("ping;pong;" * 10000 + "leaf 1\n"))) < 20000 * 60


def test_many_forks_return_to_the_margin():
    path = save("".join("down;" * depth + "leaf 1\n" for depth in range(300)))
    lines = drawing(text("top-down", path, "--threshold", "0"))
    assert len(lines) == 599 and max(map(len, lines)) < 80
    assert any(line.startswith("+288 ") for line in lines)


def test_means_sums_and_inlining():
    run("rmerge", "-o", "all.res", phases(name="a.res"), phases(name="b.res"))
    assert paths(table("top-down", "all.res"), "self")["work", "solve", "helper"] == 400 * MS
    assert paths(table("top-down", "all.res", "--sum", "--no-inline"), "self")["work", "solve"] \
        == 800 * MS


def test_a_flat_profile_is_said_to_have_no_callers():
    assert "no call stacks" in text("bottom-up", save("function,samples\nparse,3\n"))
    assert "no call stacks" not in text("bottom-up", save(STACKS))


def test_a_tree_that_is_printed_in_parts_is_one_table():
    path = save("".join(f"{';'.join(f'f{i}' for i in range(end))} 1\n" for end in range(1, 521)))
    rows = table("bottom-up", path)
    assert [int(row["id"]) for row in rows] == list(range(1, 520 * 521 // 2 + 1))
    shown = run("rreport", "bottom-up", path, "--format", "json").stdout
    assert len(json.loads(shown)) == len(rows)
