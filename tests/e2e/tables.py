"""Small text inputs, and the figures that the tools read from them."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from harness import CORPUS, ROOT, fails, hotspots, read_csv, read_tsv, run


def save(content, name="input.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def refusal(content, *options):
    """The line with which a file is refused. No output may be left behind."""
    message = fails("rconvert", save(content), "-o", "refused.res", *options)
    assert "input.csv" in message and not Path("refused.res").exists()
    return message


def remarks(content):
    return run("rreport", "hotspots", save(content), "--format", "csv").stderr


def exported(path, *options, status=0):
    run("rconvert", path, "-o", "exported.csv", *options, status=status)
    return read_csv(Path("exported.csv").read_bytes().decode())


def selves(path, *options, key="function"):
    """Each row's own value. Rows of one name add up."""
    values = Counter()
    for row in hotspots(path, *options):
        values[row[key]] += Decimal(row["self"])
    return dict(values)


def events(path, *options):
    return {row["event"]: row for row in hotspots(path, "--by", "event", *options)}


def expected_rows(folder):
    """For parametrize: without the corpus, one case is left, which need_shared() skips."""
    path = CORPUS / folder / "expected.tsv"
    return read_tsv(path) if path.exists() else [{"file": "absent"}]


def expected_files(folder):
    return sorted({row["file"] for row in expected_rows(folder)})


def write_started(path, function, start):
    """A run of one function, which began at a time of UTC."""
    unix_ns = int(datetime.fromisoformat(f"{start}+00:00").timestamp()) * 10**9
    text = f"""sample_type {{ type: 1 unit: 2 }} sample {{ location_id: 1 value: 5 }}
        location {{ id: 1 line {{ function_id: 1 }} }} function {{ id: 1 name: 3 }}
        string_table: ["", "samples", "count", "{function}"] time_nanos: {unix_ns}"""
    schema = ROOT / "proto" / "pprof.proto"
    package = re.search(r"^package (.*);", schema.read_text(), re.MULTILINE)[1]
    profile = run("protoc", f"--encode={package}.Profile", f"-I{schema.parent}", schema,
                  input=text.encode(), text=False).stdout
    run("rconvert", "-", "--from", "pprof", "-o", path, input=profile, text=False)
