"""Merges a fleet's profiles on Apache Spark. The figures are those of a single rmerge --collapse.

The executors first list the runs of every input. Then each partition is collapsed by rmerge, and
the parts are merged as a tree. All that a task learns or makes is its return value, so Spark may
run it again, or twice at once.
"""

from __future__ import annotations

import argparse
import csv
import io
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import SparkSession

DONE, FAILED, USAGE, PARTIAL = range(4)
INPUTS_PER_PARTITION = 1000
FAN_IN = 8
SHOWN_REMARKS = 20
# A value has up to 19 digits, of which up to 18 are decimals. Columns not named here are text.
COLUMN_TYPES = {
    **dict.fromkeys(["value", "counted"], "decimal(38, 18)"),
    **dict.fromkeys(["line", "samples", "pid", "tid", "run_count", "event_index"], "bigint")}

EPILOGUE = """\
Examples:
  spark-submit fleet_merge.py -o fleet.res --collapse host --skip-bad /shared/profiles
  spark-submit fleet_merge.py -o fleet.res --files-from list --parquet /shared/fleet.parquet

Every machine must see the inputs, the tools and the Parquet folder under the same paths.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with the intact part of the inputs."""


class FleetError(Exception):
    """One line that says why the job ends."""


class UsageError(FleetError):
    """rmerge has refused one of the job's options."""


# Where an input or a part stands among the others, and the name and unit of its first event.
Place = tuple[int, tuple[str, str]]


class Answer(NamedTuple):
    status: int
    output: bytes
    remarks: list[str]


class Input(NamedTuple):
    number: int
    path: str
    state: str  # whole, partial or unreadable
    cause: str
    event: tuple[str, str]
    runs: dict[str, str]  # by each run's id: that of the collapsed run which holds it, or its own

    @property
    def place(self) -> Place:
        return self.number, self.event


class Part(NamedTuple):
    """A collapsed result on its way up the tree."""

    content: bytes
    first_path: str
    run_count: int
    remarks: list[str]  # at most SHOWN_REMARKS
    remark_count: int


def printable(text: str) -> str:
    text = os.fsencode(text).decode(errors="backslashreplace")
    return re.sub("[\0-\x1f\x7f-\x9f]", lambda control: f"\\x{ord(control[0]):02x}", text)


def say(text: str) -> None:
    print(f"fleet_merge: {printable(text)}", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


# ---- The tools ----

def run_tool(command: Sequence[str], feed: bytes = b"") -> Answer:
    try:
        done = subprocess.run(command, input=feed, capture_output=True)
    except OSError as error:
        raise FleetError(f"{command[0]}: cannot run: {error.strerror}") from None
    lines = [os.fsdecode(line).split(": ", 1)[-1] for line in done.stderr.splitlines()]
    if done.returncode in (DONE, PARTIAL):
        return Answer(done.returncode, done.stdout, lines)
    if done.returncode in (FAILED, USAGE) and lines:
        raise (UsageError if done.returncode == USAGE else FleetError)(lines[-1])
    raise FleetError(": ".join([f"{command[0]} ended with status {done.returncode}", *lines[-1:]]))


def run_rmerge(command: Sequence[str], paths: Sequence[str]) -> Answer:
    """A list holds any number of paths, but none with a line break. Those are operands."""
    operands = [path for path in paths if "\n" in path or "\r" in path]
    listed = b"\n".join(os.fsencode(path) for path in paths if path not in operands)
    return run_tool([*command, "--files-from", "-", *operands], listed)


def read_table(table: bytes, errors: str = "surrogateescape") -> Iterator[list[str]]:
    """The rows of our CSV, header first, without the ' that guards a cell in a spreadsheet."""
    csv.field_size_limit(sys.maxsize)
    for row in csv.reader(io.TextIOWrapper(io.BytesIO(table), "utf-8", errors, newline="")):
        yield [cell.removeprefix("'") for cell in row]


def selection(job: argparse.Namespace) -> list[str]:
    return [] if job.started is None else [f"--started={job.started}"]


def find_paths(job: argparse.Namespace) -> list[str]:
    """rmerge walks the folders and reads the lists, and keeps the output out of them."""
    lists = [f"--files-from={path}" for path in job.files_from]
    answer = run_tool([job.rmerge, "--list=files", f"--output={job.output}",
                       f"--collapse={job.collapse}", *selection(job), *lists, "--", *job.inputs])
    for remark in answer.remarks:
        say(remark)
    here = os.getcwd()
    named = [os.path.join(here, row[0]) for row in read_table(answer.output)][1:]
    paths = list(dict.fromkeys(named))
    if not paths:
        raise FleetError("the list names no input")
    if len(paths) < len(named):
        say(f"left out {counted(len(named) - len(paths), 'path')} that had been named before")
    return paths


# ---- On the executors ----

def survey(job: argparse.Namespace, numbered: Iterable[tuple[int, str]]) -> Iterator[Input]:
    numbers = {path: number for number, path in numbered}
    answer = run_rmerge([job.rmerge, "--list=runs", *selection(job)], list(numbers))
    header, *rows = read_table(answer.output)
    for path, group in groupby((dict(zip(header, row)) for row in rows), lambda row: row["path"]):
        runs = list(group)
        first = next((run for run in runs if run["event"]), runs[0])
        yield Input(numbers[path], path, first["state"], first["cause"],
                    (first["event"], first["unit"]),
                    {run["member"] or run["run"]: run["run"] for run in runs if run["run"]})


def collapse(job: argparse.Namespace, inputs: Iterable[Input]) -> Part:
    ordered = sorted(inputs)
    answer = run_rmerge([job.rmerge, f"--collapse={job.collapse}", "--output=-", *selection(job)],
                        [each.path for each in ordered])
    named = tuple(f"{printable(each.path)}: " for each in ordered if each.state == "partial")
    if answer.status == PARTIAL and not named:
        raise FleetError(f"an input changed while the job ran: {answer.remarks[0]}")
    # The last remark only sums up, and the survey has named the partial inputs.
    remarks = [remark for remark in answer.remarks[:-1] if not remark.startswith(named)]
    return Part(answer.output, printable(ordered[0].path),
                len({member for each in ordered for member in each.runs}),
                remarks[:SHOWN_REMARKS], len(remarks))


def merge(job: argparse.Namespace, parts: Iterable[Part], output: str = "-") -> Part:
    ordered = sorted(parts, key=lambda part: part.first_path)
    with tempfile.TemporaryDirectory(prefix="fleet_merge-") as folder:
        def name_parts(message: str) -> str:
            return re.sub(re.escape(folder) + r"/(\d+)",
                          lambda file: f"the part with {ordered[int(file[1])].first_path}", message)

        for number, part in enumerate(ordered):
            with open(f"{folder}/{number}", "wb") as file:
                file.write(part.content)
        try:
            answer = run_tool(
                [job.rmerge, f"--collapse={job.collapse}", f"--output={output}", folder])
        except FleetError as error:
            raise FleetError(name_parts(str(error))) from None
    # All else that rmerge says of parts, it has said of their inputs.
    warnings = [name_parts(remark) for remark in answer.remarks if remark.startswith("warning: ")]
    remarks = warnings + [remark for part in ordered for remark in part.remarks]
    return Part(answer.output, ordered[0].first_path, sum(part.run_count for part in ordered),
                remarks[:SHOWN_REMARKS], len(warnings) + sum(part.remark_count for part in ordered))


def export(rconvert: str, inputs: Iterable[Input]) -> Iterator[list[str | None]]:
    """Each run's rows, from the first input that holds it, and that input's path."""
    exported: set[str] = set()
    for each in sorted(inputs):
        new_runs = {run for member, run in each.runs.items() if member not in exported}
        exported.update(each.runs)
        table = run_tool([rconvert, each.path, "--to=csv", "--output=-"]).output
        path = printable(each.path)
        rows = read_table(table, "backslashreplace")
        run_column = next(rows).index("run")
        for row in rows:
            if row[run_column] in new_runs:
                yield [cell or None for cell in (*row, path)]


# ---- On the driver ----

def report_flaws(job: argparse.Namespace, inputs: RDD[Input], total: int) -> tuple[set[int], int]:
    """Names the flawed inputs. Gives the numbers of those without runs, and the exit status."""
    flawed = inputs.filter(lambda each: each.state != "whole" or not each.runs).map(
        lambda each: (each.number, each.state, each.cause, bool(each.runs))).collect()
    for _, state, cause, _ in flawed:
        if state != "whole":
            say(f"{state}: {cause}")
    states = Counter(state for _, state, _, _ in flawed)
    unreadable = f"{states['unreadable']} of {total} inputs"
    if states["unreadable"] and not job.skip_bad:
        raise FleetError(f"{unreadable} cannot be read; --skip-bad goes on without them")
    if states["unreadable"]:
        say(f"skipped {unreadable}")
    left_out = {number for number, _, _, has_runs in flawed if not has_runs}
    if len(left_out) == total:
        raise FleetError("no input holds a run that could be read" if job.started is None else
                         "the inputs: no run has a start in that range of UTC")
    return left_out, PARTIAL if states["unreadable"] or states["partial"] else DONE


def find_leaders(inputs: RDD[Input]) -> dict[Place, Place]:
    """For the inputs that a chain of shared runs connects, the place of the first of them."""
    holders = inputs.flatMap(lambda each: [(member, each.place) for member in each.runs])
    links = holders.groupByKey().values().map(sorted).flatMap(
        lambda places: [(places[0], place) for place in places[1:]])
    leaders: dict[Place, Place] = {}

    def leader_of(place: Place) -> Place:
        while (above := leaders.get(place, place)) != place:
            leaders[place] = leaders.get(above, above)
            place = leaders[place]
        return place

    for link in links.distinct().collect():
        first, second = sorted(map(leader_of, link))
        leaders[second] = first
    return {place: leader_of(place) for place in leaders}


def deal(inputs: RDD[Input], total: int, left_out: set[int]) -> RDD[tuple[Place, Iterable[Input]]]:
    """Batches that rmerge takes whenever it would take all inputs at once.

    Inputs that share a run meet in one batch, since a sum cannot give the run back. Those that
    begin with different events meet only in the last merge, since the input that connects their
    events may be anywhere.
    """
    count = inputs.getNumPartitions()
    shared = inputs.context.broadcast((find_leaders(inputs), left_out))

    def assign(each: Input) -> list[tuple[Place, Input]]:
        leaders, skipped = shared.value
        number, event = leaders.get(each.place, each.place)
        return [] if each.number in skipped else [((number * count // total, event), each)]

    return inputs.flatMap(assign).groupByKey(count, lambda place: place[0])


def merge_as_tree(job: argparse.Namespace, batches: RDD[tuple[Place, Iterable[Input]]]) -> Part:
    parts = batches.mapValues(lambda batch: collapse(job, batch))
    while (count := parts.getNumPartitions()) > 1:
        parts = (parts.map(lambda pair: ((pair[0][0] // FAN_IN, pair[0][1]), pair[1]))
                 .groupByKey(math.ceil(count / FAN_IN), lambda place: place[0])
                 .mapValues(lambda group: merge(job, group)))
    return merge(job, parts.values().collect(), job.output)


def write_parquet(job: argparse.Namespace, spark: SparkSession,
                  batches: RDD[tuple[Place, Iterable[Input]]]) -> None:
    sample = run_tool([job.rconvert, "-", "--from=folded", "--to=csv"], b"main 1\n").output
    columns = [*next(read_table(sample)), "input"]
    rows = batches.values().flatMap(lambda batch: export(job.rconvert, batch))
    texts = spark.createDataFrame(rows, ", ".join(f"`{name}` string" for name in columns),
                                  verifySchema=False)
    table = texts.select([texts[name].cast(COLUMN_TYPES.get(name, "string")) for name in columns])
    staging = os.path.join(os.path.dirname(job.parquet), f".fleet_merge-{uuid.uuid4().hex}")
    try:
        table.write.parquet(f"file:{staging}")
        os.rename(staging, job.parquet)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def merge_fleet(job: argparse.Namespace, spark: SparkSession, paths: list[str]) -> int:
    context = spark.sparkContext
    total = len(paths)
    wanted = job.partitions or max(context.defaultParallelism, total // INPUTS_PER_PARTITION)
    inputs = context.parallelize(list(enumerate(paths)), min(wanted, total)).mapPartitions(
        lambda numbered: survey(job, numbered)).cache()
    left_out, status = report_flaws(job, inputs, total)
    batches = deal(inputs, total, left_out)
    whole = merge_as_tree(job, batches)
    for remark in whole.remarks:
        say(remark)
    if whole.remark_count > len(whole.remarks):
        say(f"{whole.remark_count - len(whole.remarks)} more remarks are not shown")
    say(f"merged {counted(whole.run_count, 'run')} from "
        f"{counted(total - len(left_out), 'input')} into {job.output}")
    if job.parquet:
        write_parquet(job, spark, batches)
        say(f"wrote {job.parquet}")
    return status


def run_on_spark(job: argparse.Namespace, paths: list[str]) -> int:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

    # Under ANSI rules, a number that does not fit its column is an error and not NULL.
    settings = SparkConf().set("spark.sql.ansi.enabled", "true")
    settings.setIfMissing("spark.log.level", "WARN")
    with SparkSession.builder.config(conf=settings).getOrCreate() as spark:
        try:
            return merge_fleet(job, spark, paths)
        except Exception as error:
            # What a task raised on its last try comes back as text within a Java stack trace.
            if raised := re.search(r"^\S*FleetError: (.*)", str(error), re.MULTILINE):
                raise FleetError(raised[1]) from None
            raise


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "fleet_merge", "spark-submit [SPARK OPTIONS] fleet_merge.py -o OUTPUT INPUT...",
        __doc__.splitlines()[0].replace(". ", ".\n"), EPILOGUE, allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a profile of any format, or a folder of them")
    add("-o", "--output", required=True, metavar="FILE", help="the .res file to write")
    add("--files-from", action="append", default=[], metavar="LIST",
        help="read more inputs from LIST, one to a line")
    add("--collapse", default="all", metavar="KEY",
        help="keep one summed run per host or value of a label; KEY,KEY for several "
             "(default: all, for one run)")
    add("--started", metavar="FROM..TO",
        help="only runs that began then, in UTC, such as 09:00..17:00 of every day")
    add("--skip-bad", action="store_true", help="go on without the unreadable inputs")
    add("--parquet", metavar="DIR",
        help="also write the CSV export of every run as Parquet, into this new folder")
    add("--partitions", type=int, metavar="N",
        help=f"default: one per core, or per {INPUTS_PER_PARTITION} inputs if that is more")
    add("--rmerge", default="rmerge", metavar="PROGRAM", help="default: from the driver's PATH")
    add("--rconvert", metavar="PROGRAM", help="for --parquet; default: beside rmerge")
    job = parser.parse_intermixed_args()
    if not job.inputs and not job.files_from:
        parser.error("name the inputs")
    if "-" in (job.output, *job.inputs, *job.files_from):
        parser.error("Spark passes on neither standard input nor output, so name a file for -")
    if job.partitions is not None and job.partitions < 1:
        parser.error("--partitions needs a number above 0")
    return job


def find_program(name: str, option: str) -> str:
    if found := shutil.which(name):
        return os.path.abspath(found)
    raise FleetError(f"{name}: no such program; name it with {option}")


def prepare(job: argparse.Namespace) -> None:
    """Finds what would otherwise end the job only after all the work."""
    job.rmerge = find_program(job.rmerge, "--rmerge")
    outputs = [job.output]
    if job.parquet:
        job.parquet = os.path.abspath(job.parquet)
        outputs.append(job.parquet)
        beside = os.path.join(os.path.dirname(job.rmerge), "rconvert")
        job.rconvert = find_program(job.rconvert or beside, "--rconvert")
        if os.path.lexists(job.parquet):
            raise FleetError(f"{job.parquet}: exists already; --parquet needs a new folder")
    for path in outputs:
        if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
            raise FleetError(f"{path}: cannot write there")


def main() -> int:
    job = parse_arguments()
    try:
        prepare(job)
        return run_on_spark(job, find_paths(job))
    except FleetError as error:
        say(str(error))
        return USAGE if isinstance(error, UsageError) else FAILED


if __name__ == "__main__":
    sys.exit(main())
