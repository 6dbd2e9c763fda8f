"""The flame graph as a picture, read by Python's XML parser."""

import re
from collections import Counter
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from harness import by_function, fails, run
from pages import HOSTILE, hostile, large, runs
from tables import save

SVG = "{http://www.w3.org/2000/svg}"
TITLE = re.compile(r"(.*?)(?: \(app\))?: total (\S+) \w+(?: \(\S+%\))?, self (\S+)")


def picture(path, *options):
    run("rconvert", path, "-o", "flame.svg", *options)
    return ElementTree.parse("flame.svg").getroot()


def frames(root):
    for group in root.iter(SVG + "g"):
        name, total, own = TITLE.fullmatch(group.find(SVG + "title").text).groups()
        box = {key: float(group.find(SVG + "rect").get(key)) for key in ("x", "y", "width")}
        yield {"name": name, "total": Decimal(total), "self": Decimal(own), **box}


@pytest.mark.parametrize("options", [["--event", "cpu"], ["--event", "cpu", "--sum"],
                                     ["--event", "faults"]])
def test_titles_agree_with_hotspots(options):
    drawn = list(frames(picture(runs(), *options)))[1:]
    expected = by_function("runs.csv", *options)
    for column in ("self", "total"):
        sums = Counter()
        for frame in drawn:
            sums[frame["name"]] += frame[column]
        assert dict(sums) == pytest.approx(
            {name: Decimal(row[column]) for name, row in expected.items()}, abs=Decimal("2e-6"))


def test_callees_hang_from_their_callers_as_wide_as_their_totals():
    root, main, first, second = frames(picture(save("main;a 60\nmain;b 30\nmain 10\n", "in")))
    assert root["y"] < main["y"] < first["y"] == second["y"]
    assert [first["width"], second["width"], second["x"] - main["x"]] == pytest.approx(
        [0.6 * main["width"], 0.3 * main["width"], 0.6 * main["width"]], abs=1)


def test_negative_values_take_room_too():
    _, up, down = frames(picture(save("function,cpu_ms\nup,5\ndown,-5\n")))
    assert (up["total"], down["total"]) == (5, -5) and up["width"] == down["width"] > 500


def test_names_stay_text():
    root = picture(hostile())
    assert [frame["name"] for frame in frames(root)] == ["all", "main", *HOSTILE.values()]
    assert {element.tag.removeprefix(SVG) for element in root.iter()} == {
        "svg", "style", "g", "title", "rect", "text"}


def test_a_large_tree_is_pruned_with_a_note():
    root = picture(large())
    assert [frame["total"] for frame in frames(root)] == [80_000] + [40_000] * 513
    assert "Left out: 44488 of 45002 frames" in root[-1].text


def test_a_counter_has_no_picture():
    counts = save("1000,,cycles,500,100.00,,\n")
    assert "only counted" in fails("rconvert", counts, "--from", "perfstat", "-o", "flame.svg")
