"""V8's CPU profiles, and through them the reader of JSON."""

import json
from collections import Counter
from pathlib import Path

import pytest

from harness import CORPUS, by_function, hotspots, need_shared, run
from json_files import check_spellings, pprof_totals, refused, save_json, totals
from tables import events, expected_rows, exported, selves


def node(number, name, children=(), url="file:///src/my%20app.js", line=0, column=0, **more):
    return {"id": number, "children": list(children), **more, "callFrame": {
        "functionName": name, "url": url, "lineNumber": line, "columnNumber": column}}


def profile(**changes):
    return {"nodes": [node(7, "(root)", [3, 900], url=""), node(3, "main", [5]),
                      node(5, "größe", line=9), node(900, "(idle)", url="", line=-1)],
            "startTime": 1000.5, "endTime": 1200.5, "samples": [3, 5, 5, 900],
            "timeDeltas": [10, 20, 30.25, 40], **changes}


@pytest.mark.parametrize("expected", expected_rows("cpuprofile"), ids=lambda row: row["file"])
def test_corpus(expected):
    need_shared()
    rows = hotspots(CORPUS / "cpuprofile" / expected["file"])
    column = {"samples": "samples", "time": "self"}[expected["event"]]
    assert sum(int(row[column]) for row in rows) == int(expected["total"])
    assert (rows[0]["function"], rows[0][column]) == (expected["top_function"],
                                                      expected["top_self"])


def test_fresh_from_node():
    Path("app.js").write_text("function spin(n) { let x = 0; while (n--) x += Math.sqrt(n); "
                              "return x; }\nconsole.log(spin(2e7));")
    run("node", "--cpu-prof", "--cpu-prof-interval=200", "--cpu-prof-name=a.cpuprofile", "app.js")
    theirs = json.loads(Path("a.cpuprofile").read_text())
    names = {each["id"]: each["callFrame"]["functionName"] for each in theirs["nodes"]}
    spin = by_function("a.cpuprofile")["spin"]
    assert int(spin["samples"]) == Counter(names[each] for each in theirs["samples"])["spin"]
    assert spin["module"] == "app.js"
    expected = {"time": 1000 * sum(theirs["timeDeltas"])}
    assert totals("a.cpuprofile") == expected
    assert pprof_totals("a.cpuprofile") == {"samples": len(theirs["samples"]), **expected}


def test_stacks_files_and_times():
    path = save_json(profile())
    assert {(row["stack"], row["file"], row["samples"], row["value"]) for row in exported(path)} \
        == {("main", "/src/my app.js", "1", "10"), ("main;größe", "/src/my app.js", "2", "50.25"),
            ("(idle)", "", "1", "40")}
    run("rconvert", path, "-o", "firefox.json")
    [thread] = json.loads(Path("firefox.json").read_text())["threads"]
    assert thread["samples"]["time"] == [0.01, 0.03, 0.06025, 0.10025]


def test_spellings():
    check_spellings(profile())


def test_parents_may_stand_for_children():
    nodes = [node(5, "f", parent=3), node(3, "main", parent=7), node(7, "(root)")]
    path = save_json(profile(nodes=nodes, samples=[5], timeDeltas=[1]))
    assert [row["stack"] for row in exported(path)] == ["main;f"]


def test_functions_of_one_name_stay_apart():
    nodes = [node(1, "(root)", range(2, 8)), node(2, "", line=4), node(3, "", line=4, column=20),
             node(4, "run", line=1), node(5, "run", line=8), node(6, "only", url="a/index.js"),
             node(7, "only", url="b/index.js")]
    rows = hotspots(save_json(profile(nodes=nodes, samples=[2, 3, 4, 5, 6, 7],
                                      timeDeltas=[6, 5, 4, 3, 2, 1])))
    assert [row["function"] for row in rows] == ["(anonymous):5:1", "(anonymous):5:21", "run:2:1",
                                                 "run:9:1", "only", "only"]


def test_samples_are_dealt_to_their_lines():
    ticks = [{"line": 12, "ticks": 2}, {"line": 15, "ticks": 1}]
    path = save_json(profile(nodes=[node(1, "f", positionTicks=ticks)], samples=[1] * 4,
                             timeDeltas=[5] * 4))
    assert {row["line"]: row["samples"] for row in hotspots(path, "--by", "line")} \
        == {"12": "2", "15": "1", "": "1"}


def test_time_that_steps_back_counts_once():
    path = save_json(profile(timeDeltas=[10, -4, 24, 40]))
    assert selves(path) == {"main": 10, "größe": 20, "(idle)": 40}
    assert "1 sample out of order" in run("rconvert", path, "-o", "out.res").stderr


@pytest.mark.parametrize("shift", range(4))
def test_long_lists_are_counted_exactly(shift):
    value = profile(samples=[900] * 20_000, timeDeltas=[10.25, 100] * 10_000, endTime=2e6)
    text = "{" + " " * shift + json.dumps(value, separators=(",", ":"))[1:]
    assert selves(save_json(text)) == {"(idle)": 1_102_500}
    assert "20000 samples but 20001 times" in run(
        "rreport", "hotspots", save_json(text.replace("100]", "100,1]")), status=3).stderr
    assert "not valid JSON" in refused(text.replace("900,900]", "900,,900]"))


def test_lists_of_unequal_length_are_damage():
    done = run("rconvert", save_json(profile(timeDeltas=[10, 20])), "-o", "out.res", status=3)
    assert "4 samples but 2 times" in done.stderr
    assert hotspots("out.res", "--by", "event", status=3)[0]["self"] == "30"


@pytest.mark.parametrize("more, event, value", [
    ({}, "samples", "3"),
    ({"samples": [2, 2]}, "samples", "2"),
    ({"samples": [2, 2], "timestamps": [5500010, 5500030], "startTime": 5.5}, "time", "30"),
    ({"samples": [2, 2], "timestamps": [5500010, 5500030], "startTime": 5}, "time", "20"),
    ({"samples": [2, 2], "timestamps": [5500010, 5500030, 5500070]}, "time", "60"),
])
def test_old_form(more, event, value):
    head = {"children": [{"id": 2, "functionName": "f", "hitCount": 3}], "functionName": "(root)"}
    assert [(row["event"], row["function"], row["total"])
            for row in hotspots(save_json({"head": head, **more}))] == [(event, "f", value)]


@pytest.mark.parametrize("changes, cause", [
    ({"samples": [3, 5, 6, 3]}, "a sample has the id 6, which no node has"),
    ({"samples": [3, 5, 5.5, 3]}, "expected a whole number"),
    ({"timeDeltas": [1, 2, "x", 3]}, "expected a number, but found a text"),
    ({"timeDeltas": [1, 2, float("nan"), 3]}, "expected a number, but found null or NaN"),
    ({"timeDeltas": [1, 2, 1e30, 3]}, "the number does not fit in 64 bits"),
    ({"timeDeltas": [9e15] * 4}, "the time does not fit in 64 bits"),
    ({"nodes": {"callFrame": 1}}, "expected an array, but found an object"),
    ({"nodes": []}, "has no call tree"),
    ({"nodes": [node(3, "f"), node(3, "g")]}, "two nodes have the id 3"),
    ({"nodes": [node(3, "f", [4])]}, "nodes[0] refers to the id 4"),
    ({"nodes": [node(3, "f", [5]), node(4, "g", [5]), node(5, "h")]}, "nodes[2] has two parents"),
    ({"nodes": [node(3, "f", [5]), node(5, "g", [3])]}, "is its own ancestor"),
])
def test_faults_are_named(changes, cause):
    assert cause in refused(profile(**changes))


def test_a_fault_has_its_line_and_column():
    assert "input.json: line 3, column 5: not valid JSON: invalid char" \
        in refused('{"timeDeltas":\n[1,\n 2, ?]}')
    assert '"samples" comes twice' in refused('{"samples": [1], "samples": [2]}')


def test_limits():
    assert "nested past the limit of 1048576" in refused('{"timeDeltas":' + "[" * (1 << 20) + "]")
    assert "limit of 1048576 bytes" in refused(profile(nodes=[node(1, "f" * (1 + (1 << 20)))]))


@pytest.mark.full
def test_the_limit_of_a_value():
    assert "limit of 16 MiB" in refused(profile(other="x" * (17 << 20)))


def test_escapes_at_every_place_of_a_long_file():
    """The input is parsed in stretches, and yajl alone would garble some of these."""
    names = {f'{i}\U0001f600\ud800"\udc00\0\\ NaN' + "x" * (i % 7): i + 1 for i in range(4000)}
    path = save_json({"nodes": [node(i, name, hitCount=i, other=-float("inf"))
                                for name, i in names.items()]})
    mended = str.maketrans(dict.fromkeys("\ud800\udc00\0", "\ufffd"))
    assert selves(path) == {name.translate(mended): i for name, i in names.items()}


def test_a_profile_without_samples_is_empty():
    assert events(save_json(profile(samples=[], timeDeltas=[])))["samples"]["self"] == "0"


@pytest.mark.parametrize("content, name", [
    ({"traceEvents": [{"ph": "X", "name": "a"}]}, "trace event format"),
    ([{"args": {"name": "a"}, "ph": "M"}], "trace event format"),
    ({"snapshot": {"meta": {}}, "nodes": [1], "samples": [1]}, "heap snapshot of V8"),
])
def test_its_relatives_are_named(content, name):
    assert name in refused(content)
