"""speedscope's files, in and out."""

import json
import os
import pwd
import tarfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest

from harness import CORPUS, ROOT, by_function, fails, hotspots, need_shared, run
from json_files import check_spellings, pprof_totals, refused, save_json, totals
from tables import events, expected_rows, save, selves

FRAMES = [{"name": "main"}, {"name": "f", "file": "a.py", "line": 3, "col": None},
          {"name": "f", "file": "a.py", "line": 4}]
GOLDEN = [ROOT / "tests" / "golden" / f"v1.0-{name}.res" for name in ("timelines", "collapsed")]


def sampled(samples=([0, 1], [0, 2], [0], []), weights=(0.01, 0.02, 0.5, 1), unit="seconds",
            name="one"):
    return {"type": "sampled", "name": name, "unit": unit, "startValue": 0, "endValue": 99,
            "samples": list(samples), "weights": list(weights)}


def evented(*steps, unit="milliseconds"):
    return {"type": "evented", "name": "two", "unit": unit, "startValue": 0, "endValue": 99,
            "events": [{"type": kind, "frame": frame, "at": at} for kind, frame, at in steps]}


def file_of(*profiles):
    return {"shared": {"frames": FRAMES}, "profiles": list(profiles), "activeProfileIndex": None}


def written(path, *options):
    run("rconvert", path, "-o", "out.speedscope.json", *options)
    return json.loads(Path("out.speedscope.json").read_text(), parse_float=Decimal)


def stacks_of(file):
    names = [frame["name"] for frame in file["shared"]["frames"]]
    return [(";".join(names[i] for i in stack), weight) for profile in file["profiles"]
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]


@pytest.mark.parametrize("expected", expected_rows("speedscope"), ids=lambda row: row["file"])
def test_corpus_and_its_round_trip(expected):
    need_shared()
    path = CORPUS / "speedscope" / expected["file"]
    rows = hotspots(path)
    assert sum(Decimal(row["self"]) for row in rows) == Decimal(expected["total"])
    assert rows[0]["self"] == by_function(path)[expected["top_function"]]["self"] \
        == expected["top_self"]
    written(path)
    assert totals("out.speedscope.json") == totals(path)


MIXED = file_of(sampled(), sampled([[0, 1]], [4096], "bytes"), sampled([], [], name="empty"),
                evented(("O", 0, "1.5"), ("O", 1, 2), ("C", 1, 4.25), ("C", 0, 5), ("O", 2, 50),
                        ("C", 2, 51)))


def test_units_threads_and_lines():
    path = save_json(MIXED)
    assert {name: row["unit"] for name, row in events(path).items()} \
        == {"time": "milliseconds", "size": "bytes"}
    assert selves(path, "--event", "time") == {"f": 33.25, "main": 501.25, "[unknown]": 1000}
    assert selves(path, "--event", "time", "--by", "thread", key="thread") \
        == {"one": 1530, "two": 4.5}
    assert selves(path, "--event", "time", "--by", "line", key="line")["4"] == 21
    assert pprof_totals(path) == totals(path) == {"time": 1_534_500_000, "size": 4096}


def test_spellings():
    check_spellings(MIXED)


def test_the_noise_of_floating_point_is_dropped():
    path = save_json(file_of(sampled([[0], [0]], [0.1 + 0.2, 1e5])))
    assert selves(path) == {"main": Decimal("100000.3")}


def test_frames_left_open_mean_an_unfinished_run():
    path = save_json(file_of(evented(("O", 0, 0), ("O", 1, 7))))
    assert "2 frames never closed" in run("rconvert", path, "-o", "out.res", status=3).stderr
    assert hotspots("out.res", status=3)[0]["self"] == "7"


@pytest.mark.parametrize("profile, cause", [
    (sampled(weights=[1]), "fewer weights than samples"),
    (sampled([[0]]), "more weights than samples"),
    (sampled([[3]], [1]), "there is no frame 3 among the file's 3"),
    (sampled([[-1]], [1]), "there is no frame -1"),
    (sampled([[0]], ["1,5"]), "expected a number"),
    (sampled(unit="furlongs"), 'unknown unit "furlongs"'),
    ({"samples": []}, 'needs either "samples" and "weights"'),
    (evented(("O", 0, 5), ("C", 0, 4)), "earlier than the one before"),
    (evented(("O", 0, 1), ("C", 1, 2)), "frame 1 is closed, but is not the innermost"),
    (evented(("X", 0, 1)), 'the "type" O or C'),
])
def test_faults_are_named(profile, cause):
    message = refused(file_of(profile))
    assert cause in message and "line 1, column " in message


def test_out_keeps_the_order_of_a_time_line():
    nodes = [{"id": i, "callFrame": {"functionName": name}} for i, name in enumerate("ab")]
    file = written(save_json({"nodes": nodes, "samples": [0, 0, 1, 0], "timeDeltas": [1, 2, 4, 8]}))
    assert stacks_of(file) == [("a", 3000), ("b", 4000), ("a", 8000)]
    assert (file["profiles"][0]["unit"], file["profiles"][0]["endValue"]) == ("nanoseconds", 15000)


def test_out_holds_the_mean_or_the_sum():
    run("rmerge", "-o", "both.res", save('a;"b\\ 2\n', "1.folded"), save('a;"b\\ 6\n', "2.folded"))
    assert stacks_of(written("both.res")) == [('a;"b\\', 4)]
    assert stacks_of(written("both.res", "--sum")) == [('a;"b\\', 8)]


def test_out_has_no_negative_weights():
    path = save("a;b 2\na;c -1\n", "in.folded")
    assert "left out 1 negative value" in run("rconvert", path, "--to", "speedscope").stderr
    assert stacks_of(json.loads(Path("in.speedscope.json").read_text())) == [("a;b", 2)]
    assert "has no samples" in fails("rconvert", save("a;b 0\n"), "--to", "speedscope")


def test_plain_json_is_still_for_firefox():
    run("rconvert", save("a;b 2\n"), "-o", "out.json")
    assert "threads" in json.loads(Path("out.json").read_text())


def test_out_agrees_with_the_report_on_a_recording():
    need_shared()
    path = CORPUS / "cpuprofile" / "bun.cpuprofile"
    leaves = Counter()
    for stack, weight in stacks_of(written(path)):
        leaves[stack.rsplit(";", 1)[-1]] += weight
    assert leaves == {name: 1000 * value for name, value in selves(path).items() if value}


@pytest.mark.full
def test_out_passes_the_official_schema():
    home = pwd.getpwuid(os.getuid()).pw_dir  # for the user's own choice of a registry
    archive = run("npm", "pack", "--silent", "--cache=cache", "speedscope@1.25.0",
                  env={**os.environ, "HOME": home}).stdout.strip()
    with tarfile.open(archive) as package:
        schema = json.load(package.extractfile("package/dist/release/file-format-schema.json"))
    for path in (save_json(MIXED), save("a;b 0.5\n"), *GOLDEN):
        written(path)
        jsonschema.validate(json.loads(Path("out.speedscope.json").read_text()), schema)
