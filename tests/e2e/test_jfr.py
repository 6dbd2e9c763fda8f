"""Java Flight Recorder files."""

import gzip
import json
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import CORPUS, MS, PROGRAMS, fails, hotspots, need_shared, pprof_top, run
from tables import events, expected_files, expected_rows, exported, save, selves

# A field is NAME:TYPE. A * marks a key into the constants, and [] an array.
SAMPLE = "startTime:long sampledThread:*Thread stackTrace:*StackTrace state:*State"
TYPES = {
    "long": "", "int": "", "boolean": "", "double": "", "java.lang.String": "",
    "Symbol": "string:java.lang.String", "State": "name:java.lang.String",
    "FrameType": "description:java.lang.String", "Class": "name:*Symbol",
    "Thread": "osName:java.lang.String osThreadId:long javaName:java.lang.String",
    "Method": "type:*Class name:*Symbol descriptor:*Symbol",
    "Frame": "method:*Method lineNumber:int type:*FrameType",
    "StackTrace": "truncated:boolean frames:[]Frame",
    "jdk.ExecutionSample": SAMPLE, "profiler.WallClockSample": SAMPLE + " samples:int",
    "jdk.ObjectAllocationSample":
        "startTime:long eventThread:*Thread stackTrace:*StackTrace objectClass:*Class weight:long",
    "jdk.ThreadPark": "startTime:long duration:long stackTrace:*StackTrace",
    "jdk.ActiveSetting": "id:long name:java.lang.String value:java.lang.String",
    "jdk.ActiveRecording": "", "jdk.CPULoad": "load:double", "Circle": "inner:Circle"}


def number(value):
    value &= 2**64 - 1
    encoded = b""
    while value > 127 and len(encoded) < 8:
        encoded += bytes([value & 127 | 128])
        value >>= 7
    return encoded + bytes([value])


def encode(*values):
    """Bytes stay as they are, and a list gets its length."""
    def one(value):
        if isinstance(value, str):
            return b"\3" + number(len(value.encode())) + value.encode()
        if isinstance(value, list):
            return number(len(value)) + encode(*value)
        if isinstance(value, tuple):
            return encode(*value)
        return value if isinstance(value, bytes) else number(value)
    return b"".join(map(one, values))


def record(*values):
    body = encode(*values)
    return bytes((len(body) + 4 >> shift) & 127 | 128 * (shift < 21)
                 for shift in (0, 7, 14, 21)) + body


class Chunk:
    """Ticks are milliseconds. `first_id` lets two chunks number their types differently."""

    def __init__(self, first_id=10, start_s=1000, **settings):
        self.ids = {name: first_id + i for i, name in enumerate(TYPES)}
        self.start_s = start_s
        self.pools = {name: {} for name in TYPES}  # most stay empty, as real ones may
        self.events = []
        for name, value in settings.items():
            owner = "jdk.ActiveRecording" if name == "event" else "jdk.ExecutionSample"
            self.add("jdk.ActiveSetting", self.ids[owner], name, value)

    def key(self, pool, *values):
        return self.pools[pool].setdefault(encode(*values), len(self.pools[pool]) + 1)

    def add(self, name, *values):
        self.events.append(record(self.ids[name], *values))
        return self

    def trace(self, *frames, truncated=0):
        """Frames come leaf first, as "CLASS METHOD LINE TYPE DESCRIPTOR"."""
        def frame(owner, name, line="-1", kind="Interpreted", descriptor="()V"):
            method = self.key("Method", self.key("Class", self.key("Symbol", owner)),
                              self.key("Symbol", name), self.key("Symbol", descriptor))
            return method, int(line), self.key("FrameType", kind)
        return self.key("StackTrace", truncated, [frame(*text.split(" ")) for text in frames])

    def sample(self, *frames, ms=1, state="RUNNABLE", batch=None, thread=("os", 7, "main"), **more):
        return self.add("profiler.WallClockSample" if batch else "jdk.ExecutionSample", ms,
                        self.key("Thread", *thread), self.trace(*frames, **more),
                        self.key("State", f"STATE_{state}"), batch or b"")

    def metadata(self):
        texts = {}

        def element(tag, children=(), **attributes):
            def index(text):
                return texts.setdefault(str(text), len(texts))
            return (index(tag), [(index(key), index(value)) for key, value in attributes.items()],
                    list(children))

        def field(name, kind):
            return element("field", name=name, **{"class": self.ids[kind.lstrip("*[]")]},
                           **({"constantPool": "true"} if "*" in kind else {}),
                           **({"dimension": 1} if "[" in kind else {}))
        root = element("root", [element("metadata", [
            element("class", [field(*text.split(":")) for text in fields.split()], name=name,
                    id=self.ids[name]) for name, fields in TYPES.items()])])
        return record(0, 0, 0, 0, list(texts), root)

    def bytes(self, generation=0):
        body = b"".join(self.events)
        constants = record(1, 0, 0, 0, 0, [
            (self.ids[name], [(key, value) for value, key in pool.items()])
            for name, pool in self.pools.items()])
        metadata = self.metadata()
        at = 68 + len(body)
        return struct.pack(">4sHH7qB2xB", b"FLR", 2, 1, at + len(constants) + len(metadata), at,
                           at + len(constants), self.start_s * 10**9, 10**9, 0, 1000, generation,
                           1) + body + constants + metadata


def file_of(*chunks):
    return save(b"".join(c.bytes() if isinstance(c, Chunk) else c for c in chunks), "app.jfr")


def totals(path):
    return {name: int(row["self"]) for name, row in events(path).items()}


@pytest.mark.parametrize("expected", expected_rows("jfr"),
                         ids=lambda row: f"{row['file']}-{row.get('event')}")
def test_corpus(expected):
    need_shared()
    rows = hotspots(CORPUS / "jfr" / expected["file"], "--event", expected["event"].split(":")[0])
    assert sum(int(row["self"]) for row in rows) == int(expected["total"])
    top = rows[0]
    name = top["function"] if top["module"] == "[java]" else f"{top['module']}.{top['function']}"
    assert (name, top["self"]) == (expected["top_function"], expected["top_self"])


@pytest.mark.parametrize("name", expected_files("jfr"))
def test_pprof_keeps_the_totals(name):
    need_shared()
    run("rconvert", CORPUS / "jfr" / name, "-o", "out.pb.gz")
    expected = [row for row in expected_rows("jfr") if row["file"] == name][-1]
    top = pprof_top("out.pb.gz", expected["event"].split(":")[0],
                    "-unit=B" if expected["unit"] == "bytes" else "-unit=count")
    assert sum(flat for flat, _ in top.values()) == int(expected["total"])


def test_frames():
    path = file_of(Chunk().sample("a/Util min 3 Inlined", "a/Main run 12 JIT", "a/Main main 5")
                   .sample(" do_syscall 0 Kernel (Lk;)L;", "libc.so.6 read 0 Native ()L;",
                           "java/io/File read0 -1 Native",
                           "a/Main$$Lambda$1+0x0000000800c00a00/4711 run", truncated=1))
    assert {(row["function"], row["module"], row["line"])
            for row in hotspots(path, "--by", "line")} == {
        ("a.Util.min", "[java]", "3"), ("a.Main.run", "[java]", "12"),
        ("a.Main.main", "[java]", "5"),
        ("do_syscall", "[kernel.kallsyms]", ""), ("read", "libc.so.6", ""),
        ("java.io.File.read0", "[java]", ""), ("a.Main$$Lambda$1.run", "[java]", "")}
    assert selves(path, "--no-inline")["a.Main.run"] == 1
    assert re.search(r"Cut stacks +1\b", run("rreport", path).stdout)


def test_every_encoding_of_a_string():
    chunk = Chunk()
    units = struct.unpack("<4H", "é😀€".encode("utf-16-le"))
    names = [b"\0", b"\1", b"\2" + number(chunk.key("java.lang.String", "pooled")),
             b"\4" + encode(list(units)), b"\5\2\xe9a"]
    for tid, name in enumerate(names, 1):
        chunk.sample("A f", thread=("os", tid, name))
    assert {row["tid"]: row["thread"] for row in hotspots(file_of(chunk), "--by", "thread")} == {
        "1": "os", "2": "os", "3": "pooled", "4": "é😀€", "5": "éa"}


def test_each_chunk_has_its_own_types_constants_and_period():
    path = file_of(Chunk(period="10 ms").sample("A late", ms=900).sample("A early", ms=100),
                   Chunk(first_id=500, start_s=1001, period="20 ms").sample("B other"))
    assert selves(path, "--event", "cpu") == {"A.early": 10 * MS, "A.late": 10 * MS,
                                              "B.other": 20 * MS}
    assert selves(path, "--event", "jdk.ExecutionSample", "--time", "0.5:1") == {"A.late": 1}
    assert "'cpu' is an estimate" in run("rreport", path).stderr


@pytest.mark.parametrize("settings, times", [
    ({"event": "cpu", "interval": "0"}, {"cpu": 30 * MS}),
    ({"event": "itimer", "interval": "1000000"}, {"cpu": 3 * MS}),
    ({"event": "wall", "interval": "0"}, {"wall-clock": 150 * MS}),
    ({"event": "cpu", "interval": "1000000", "wall": "20000000"},
     {"cpu": MS, "wall-clock": 40 * MS}),
    ({"event": "cache-misses", "interval": "1000000"}, {}), ({}, {})], ids=str)
def test_samples_become_the_time_that_they_stand_for(settings, times):
    """async-profiler states its settings in its first chunk only."""
    path = file_of(Chunk(**settings).sample("A f", state="DEFAULT"),
                   Chunk().sample("A f").sample("A f", state="SLEEPING"))
    assert totals(path) == {"jdk.ExecutionSample": 3, **times}
    assert ("are only counted" in run("rreport", path).stderr) == (not times)


def test_wall_samples_have_a_state():
    path = file_of(Chunk(event="wall", interval=str(MS)).sample("A work", batch=1)
                   .sample("A sleep", state="SLEEPING", batch=40))
    assert totals(path) == {"wall-clock": 41 * MS, "profiler.WallClockSample": 41}
    assert selves(path, "--event", "wall-clock", "--label", "state=waiting") == {"A.sleep": 40 * MS}


def test_allocations_locks_and_other_events():
    chunk = Chunk()
    for name, size in [("[[B", 2**40), ("[Ljava/lang/String;", 20), ("java/util/Set", 3)]:
        chunk.add("jdk.ObjectAllocationSample", 1, 0, chunk.trace("A f"),
                  chunk.key("Class", chunk.key("Symbol", name)), size)
    chunk.add("jdk.ThreadPark", 1, 25, 999).add("jdk.CPULoad", bytes(8))
    path = file_of(chunk)
    assert totals(path) == {"jdk.ObjectAllocationSample": 2**40 + 23, "jdk.ThreadPark": 25 * MS}
    assert [selves(path, "--label", f"class={name}")["A.f"]
            for name in ("byte[][]", "java.lang.String[]", "java.util.Set")] == [2**40, 20, 3]
    remarks = run("rreport", path).stderr
    assert "left out 1 event of other types, such as jdk.CPULoad" in remarks
    assert "no stack for 1 sample" in remarks


GOOD = Chunk().sample("A f").bytes()
BAD = Chunk().sample("A lost").add("jdk.ExecutionSample").bytes()


@pytest.mark.parametrize("parts, count, remark", [
    ([GOOD, GOOD[:-1]], 1, f"byte {len(GOOD)}: the chunk is cut short"),
    ([GOOD, b"junk"], 1, "no chunk of a flight recording begins here; left out 4 bytes"),
    ([GOOD, BAD, GOOD], 2, f"run past its end; left out {len(BAD)} bytes"),
    ([Chunk().sample("A f").bytes(generation=3)], 1, "was not finished")], ids=range(4))
def test_intact_chunks_are_kept(parts, count, remark):
    path = file_of(*parts)
    assert remark in run("rreport", path, status=3).stderr
    assert [(row["function"], int(row["self"])) for row in hotspots(path, status=3)] == [
        ("A.f", count)]


def with_constant(pool, value):
    chunk = Chunk()
    chunk.key(pool, value)
    return chunk


def with_one_long_name():
    chunk = Chunk()
    owner = chunk.key("Class", chunk.key("Symbol", "x" * 100_000))
    frames = [(chunk.key("Method", owner, chunk.key("Symbol", "f"), 9 + i), 0, 0)
              for i in range(900)]
    return chunk.add("jdk.ExecutionSample", 0, 0, chunk.key("StackTrace", 0, frames), 0)


@pytest.mark.parametrize("content, cause", [
    (GOOD[:40], "byte 0: the file ends within a chunk's header"),
    (GOOD[:4] + b"\0\0\0\x09" + GOOD[8:], "byte 0: the format has version 0.9"),
    (GOOD[:16] + bytes(16) + GOOD[32:], "byte 0: the chunk was never finished"),
    (GOOD[:56] + bytes(8) + GOOD[64:], "byte 0: the chunk's header has impossible"),
    (GOOD[:68] + bytes(4) + GOOD[72:], "byte 68: a record has the impossible size 0"),
    (GOOD[:72] + b"\x7f" + GOOD[73:], "byte 73: an event has the type 127"),
    (Chunk().sample("A f", ms=-2**62), "an event has an impossible time"),
    (with_constant("Symbol", b"\x09"), "a string has the unknown encoding 9"),
    (with_constant("StackTrace", (0, 2**31)), "runs past the end of its chunk"),
    (with_constant("Circle", b""), "nested deeper than the limit of 32"),
    (with_one_long_name(), "limit of 256 steps for each byte"),
    (Chunk().add("jdk.CPULoad", bytes(8)), "has no samples")], ids=range(12))
def test_refusals(content, cause):
    message = fails("rreport", file_of(content))
    assert message.startswith("rreport: app.jfr: ") and cause in message


def judged_stacks(path, event):
    """Each stack's weight as the JDK's own reader has it."""
    text = run("jfr", "print", "--json", "--stack-depth", "2048", "--events", event, path).stdout
    stacks = Counter()
    for values in (each["values"] for each in json.loads(text)["recording"]["events"]):
        methods = [frame["method"] for frame in (values["stackTrace"] or {"frames": []})["frames"]]
        names = [re.sub(r"[+./]\d.*", "", method["type"]["name"]).replace("/", ".") + "."
                 + method["name"] for method in reversed(methods)]
        stacks[";".join(names)] += values.get("weight", 1)
    return stacks


@pytest.mark.full
def test_a_fresh_recording_agrees_with_the_jdk():
    run("java", "-XX:StartFlightRecording=filename=app.jfr,settings=profile",
        PROGRAMS / "Sorter.java")
    packed = save(gzip.compress(Path("app.jfr").read_bytes()), "app.jfr.gz")
    rows = exported(packed)
    for event in ("jdk.ExecutionSample", "jdk.ObjectAllocationSample"):
        ours = Counter()
        for row in rows:
            if row["event"] == event:
                ours[row["stack"]] += int(row["value"])
        assert ours == judged_stacks("app.jfr", event)
        assert any("Sorter.sortOnce" in stack for stack in ours)
    assert totals(packed)["cpu"] == 10 * MS * totals(packed)["jdk.ExecutionSample"]
