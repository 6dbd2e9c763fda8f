"""What the tests of the JSON formats share."""

import gzip
import json
from decimal import Decimal
from pathlib import Path

from harness import fails, hotspots, run
from tables import events, save

NANOSECONDS = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 1000, "nanoseconds": 1}


def save_json(value, name="input.json"):
    return save(value if isinstance(value, (str, bytes)) else json.dumps(value), name)


def refused(value, *options):
    message = fails("rconvert", save_json(value), "-o", "refused.res", *options)
    assert "input.json: " in message and not Path("refused.res").exists()
    return message


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def check_spellings(value):
    """However the same JSON is written, the rows are the same. Nothing may follow it."""
    def rows(content):
        return sorted(tuple(row.items()) for row in hotspots(save_json(content)))

    plain = json.dumps(value, separators=(",", ":"))
    expected = rows(plain)
    assert expected
    for content in (json.dumps(value, sort_keys=True, ensure_ascii=False), reversed_keys(value),
                    "\ufeff\r\n" + json.dumps(value, indent="\t").replace("\n", "\r\n") + "\r\n",
                    {"other": [{"a": None}, [1.5, True]], **value}, gzip.compress(plain.encode())):
        assert rows(content) == expected
    assert "line 2, column 1: more follows the end of the JSON" in refused(f"{plain}\n{plain}")
    assert "the file ends in the middle of its JSON" in refused(plain[:-1])


def totals(path):
    """Each event's total, with times in nanoseconds."""
    return {name: Decimal(row["self"]) * NANOSECONDS.get(row["unit"], 1)
            for name, row in events(path).items()}


def pprof_totals(path):
    """The same by pprof's own reader, after a conversion."""
    run("rconvert", path, "-o", "converted.pb.gz")
    text = run("go", "tool", "pprof", "-raw", "converted.pb.gz").stdout
    header, *lines = text.split("Samples:\n")[1].split("Locations\n")[0].splitlines()
    kinds = [word.removesuffix("[dflt]").split("/") for word in header.split()]
    rows = [line.split(":")[0].split() for line in lines if line.split()[0].rstrip(":").isdigit()]
    return {name: Decimal(sum(int(row[i]) for row in rows)) * NANOSECONDS.get(unit, 1)
            / int(divisor[0] if divisor else 1) for i, (name, unit, *divisor) in enumerate(kinds)}
