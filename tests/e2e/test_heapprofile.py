"""V8's sampling heap profiles."""

import json
from pathlib import Path

import pytest

from harness import CORPUS, by_function, hotspots, need_shared, run
from json_files import check_spellings, pprof_totals, refused, save_json, totals
from tables import expected_rows, exported, selves


def node(number, name, size, *children):
    return {"callFrame": {"functionName": name, "url": "app.js", "lineNumber": number},
            "selfSize": size, "id": number, "children": children}


PROFILE = {"head": node(1, "(root)", 0, node(2, "main", 100, node(3, "grow", 4000))),
           "samples": [{"size": 4096, "nodeId": 3, "ordinal": 1}]}


@pytest.mark.parametrize("expected", expected_rows("heapprofile"), ids=lambda row: row["file"])
def test_corpus(expected):
    need_shared()
    rows = hotspots(CORPUS / "heapprofile" / expected["file"], "--event", expected["event"])
    assert sum(int(row["self"]) for row in rows) == int(expected["total"])
    assert (rows[0]["function"], rows[0]["self"]) == (expected["top_function"],
                                                      expected["top_self"])


def test_fresh_from_node():
    def size_of(tree):
        return tree["selfSize"] + sum(map(size_of, tree["children"]))

    Path("app.js").write_text("function grow() { return new Array(1000).fill(1.5); }\n"
                              "globalThis.kept = Array.from({length: 1000}, grow);")
    run("node", "--heap-prof", "--heap-prof-interval=8192", "--heap-prof-name=a.heapprofile",
        "app.js")
    theirs = json.loads(Path("a.heapprofile").read_text())
    expected = {"selfSize": size_of(theirs["head"]),
                "samples.size": sum(sample["size"] for sample in theirs["samples"])}
    assert totals("a.heapprofile") == expected
    assert expected.items() <= pprof_totals("a.heapprofile").items()
    assert int(by_function("a.heapprofile", "--event", "selfSize")["grow"]["total"]) > 4_000_000


def test_stacks_of_both_events():
    assert {(row["event"], row["stack"], row["value"]) for row in exported(save_json(PROFILE))} \
        == {("selfSize", "main", "100"), ("selfSize", "main;grow", "4000"),
            ("samples.size", "main;grow", "4096")}


def test_spellings():
    check_spellings(json.loads(json.dumps(PROFILE)))


def test_a_sample_of_no_node_is_unknown():
    path = save_json({**PROFILE, "samples": [{"size": 8, "nodeId": 99}]})
    assert selves(path, "--event", "samples.size") == {"[unknown]": 8}
    assert "1 sample of no node" in run("rconvert", path, "-o", "out.res").stderr


def test_a_deep_tree():
    level = '{"selfSize":1,"callFrame":{"functionName":"f"},"children":['
    assert selves(save_json('{"head":' + level * 50_000 + "]}" * 50_000 + "}")) == {"f": 50_000}


@pytest.mark.parametrize("changes, cause", [
    ({"head": node(1, "f", -1)}, '"selfSize" is negative'),
    ({"samples": [{"nodeId": 3}]}, 'a sample needs a "size"'),
    ({"head": node(1, "f", 2**63 - 1, node(2, "g", 1))}, "does not fit"),
])
def test_faults_are_named(changes, cause):
    assert cause in refused({**PROFILE, **changes})
