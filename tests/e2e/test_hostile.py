"""Inputs made to hurt: every tool works or refuses in one line, within 1 GB and little time."""

import ctypes
import gzip
import os
import pty
import re
import resource
import subprocess
import tty
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS, fails, run
from perf_files import USER_CONTEXT, PerfFile

VIEWS = ["summary", "hotspots", "top-down", "bottom-up", "source", "runs", "html", "verify",
         "tasks", "metrics"]
FORMATS = ["res", "perf", "pprof", "csv", "folded", "speedscope", "firefox", "svg"]
USES = {
    **{view: ["rreport", view, "in"] for view in VIEWS},
    **{name: ["rconvert", "in", "--to", name, "-o", "-"] for name in FORMATS},
    "tree-csv": ["rreport", "top-down", "in", "--format", "csv"],
    "callers-json": ["rreport", "bottom-up", "in", "--format", "json"],
    "filter": ["rreport", "hotspots", "in", "--function", "x", "--by", "line"],
    "merge": ["rmerge", "-o", "-", "in"],
    "collapse": ["rmerge", "-o", "-", "--collapse", "all", "in"],
    "diff": ["rdiff", "in", "in"],
    "diff-html": ["rdiff", "in", "in", "--format", "html"],
}
HUGE = 2**63 - 1


def cap():
    """CPU time does not grow with the machine's load. A sanitizer reserves terabytes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    if not SANITIZERS:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def outcome(use):
    """None if it worked, else the line with which it refused."""
    tool, *words = USES[use]
    done = subprocess.run([BUILD / "bin" / tool, *words], stdin=subprocess.DEVNULL, timeout=300,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=cap)
    errors = done.stderr.decode()
    assert done.returncode in (0, 1, 3), f"{use}: {done.returncode} {errors}"
    assert not re.search("out of memory|Cannot allocate|Sanitizer|runtime error", errors), use
    return errors.splitlines()[-1] if done.returncode == 1 else None


# ---- Making inputs ----

def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(**fields):
    """Fields are named _NUMBER. A list repeats one."""
    parts = []
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            is_number = isinstance(value, int)
            parts += [varint(int(name[1:]) << 3 | (0 if is_number else 2)),
                      varint(value) if is_number else varint(len(value)) + value]
    return b"".join(parts)


def zstd(content):
    return run("zstd", "-c", f"--stream-size={len(content)}", input=content, text=False).stdout


def result_of(*chunks):
    """A .res file that lacks only its index. It borrows the header, and so the id, of another."""
    header = (ROOT / "tests/golden/v1.0-unfinished.res").read_bytes()[:32]
    return header + b"".join(zstd(b"\x09" + header[20:28] + message(_2=sequence) + chunk)
                             for sequence, chunk in enumerate(chunks))


BEGIN = message(_4=message(_2=b"x" * 16, _14=message(_1=b"cpu-clock", _2=b"nanoseconds", _11=1)))
STEP = b"\2"  # a difference of 1


def chain(depth, names, sampled_at_every_depth=False, inlined=1, value=1, samples=1):
    """A stack of `depth` locations that take the names in turn, each `inlined` frames deep."""
    count = len(names)
    ids = [varint(i + 1) for i in range(count)]
    sum_count = depth if sampled_at_every_depth else 1
    return result_of(BEGIN, message(
        _7=message(_1=1, _2=names), _9=message(_1=1, _2=STEP * count),
        _10=message(_1=1, _2=STEP * count),
        _11=message(_1=(STEP + bytes(inlined - 1)) * count, _2=b"".join(i * inlined for i in ids)),
        _12=message(_1=1, _2=b"".join(ids[i % count] for i in range(depth)), _3=b"\1"),
        _19=message(_3=STEP * depth if sampled_at_every_depth else varint(2 * depth),
                    _6=varint(samples), _7=varint(2 * value)),
        _6=message(_12=message(_1=samples * sum_count, _2=2 * value * sum_count))))


def numbered(count):
    return [b"f%d" % i for i in range(count)]


def packed_perf(record, megabytes):
    """A perf.data file whose compressed records repeat `record`."""
    file = PerfFile()
    file.sample(5, 0x1000, file.chain(USER_CONTEXT, 0x1000))
    frame = zstd(record(file) * ((1 << 20) // len(record(file))))
    for _ in range(megabytes // 64):
        file.record(81, 0, frame * 64)
    return Path(file.write("in")).read_bytes()


def perf_with(change):
    file = PerfFile()
    file.sample(5, 0x1000, file.chain(USER_CONTEXT, 0x1000))
    change(file)
    return Path(file.write("in")).read_bytes()


PROFILE = message(_1=message(_1=1, _2=2), _6=[b"", b"cpu", b"ns"])

# Each is refused by whatever reads it, with these words.
REFUSED = {
    "res: one chunk that inflates": (lambda: result_of(bytes(17 << 20)), "no run"),
    "res: many chunks that inflate": (lambda: result_of(BEGIN, *[
        message(_12=message(_1=1 + (i << 22), _2=bytes(1 << 22), _3=b"\1")) for i in range(10)]),
        "limit"),
    "pprof: gzip of strings": (lambda: gzip.compress(PROFILE) + 400 * gzip.compress(
        message(_6=bytes(1 << 20))), "limit"),
    "pprof: gzip of empty strings": (lambda: gzip.compress(PROFILE) + 100 * gzip.compress(
        message(_6=b"") * (1 << 20)), "limit"),
    "pprof: a lying length": (lambda: PROFILE + b"\x12" + varint(2**62), "byte"),
    "perf: zstd of samples": (lambda: packed_perf(lambda file: file.records[1], 1 << 15), "limit"),
    "perf: zstd of names": (lambda: packed_perf(lambda file: file.records[0], 1 << 15), "limit"),
    "perf: a sum past 64 bits": (lambda: perf_with(lambda file: [
        file.sample(6, 0x1000, file.chain(), period=HUGE) for _ in range(2)]), "64 bits"),
    "csv: a name of 2 MB": (lambda: b"function,calls\n" + b"x" * (2 << 20) + b",1\n", "limit"),
    "csv: a line of 70 MB": (lambda: b'function,calls\nf,1\n"' + b"x" * (70 << 20), "limit"),
    "csv: a million columns": (lambda: b"function,calls\nf,1" + b",1" * 10**6, "limit"),
    "csv: 20 million frames": (lambda: b"stack,calls\n" + b"a;" * 20_000_000 + b"b,1\n", "limit"),
    "csv: a huge exponent": (lambda: b"function,calls\nf,1e999\n", "line 2"),
    "folded: a sum past 64 bits": (lambda: b"a;b %d\na;c %d\n" % (HUGE, HUGE), "64 bits"),
    "folded: 30 million frames": (lambda: b"a 1\n" + b"a;" * 30_000_000 + b"b 1\n", "limit"),
}

# Each is read. Uses that would have to spell out far more than it holds may refuse it.
READ = {
    "a deep stack": lambda: chain(100_000, numbered(7)),
    "a deep stack of distinct names": lambda: chain(30_000, numbered(30_000)),
    "a sample at every depth": lambda: chain(100_000, numbered(1000), True),
    "a recursion sampled at every depth": lambda: chain(200_000, [b"f"], True),
    "deep inlining at every depth": lambda: chain(100_000, numbered(3), inlined=1024),
    "a long name": lambda: chain(2, [b"<(" * (1 << 18) + b")>" * (1 << 18)]),
    "a long name at every depth": lambda: chain(10_000, [b"x" * (1 << 20)]),
    "a deep stack that claims many samples": lambda: chain(8000, [b"f"], value=HUGE, samples=HUGE),
    "the largest value": lambda: chain(2, [b"f"], value=HUGE),
    "perf: a lying chain": lambda: perf_with(
        lambda file: file.sample(6, 0x1000, file.pack("Q", 2**61))),
    "perf: the end of time": lambda: perf_with(
        lambda file: file.sample(2**64 - 2, 0x1000, file.chain())),
    "perf: a map of everything": lambda: perf_with(
        lambda file: file.map(0, 2**64 - 1, 2**64 - 1, "/app")),
}


def cases(inputs, *heavy):
    return [pytest.param(name, marks=[pytest.mark.full] * any(word in name for word in heavy))
            for name in inputs]


@pytest.mark.parametrize("name", cases(REFUSED, "million frames", "empty", "many chunks"))
def test_refused(name):
    make, words = REFUSED[name]
    Path("in").write_bytes(make())
    for use in ("hotspots", "res"):
        assert re.search(f": in[: ].*{words}", outcome(use) or "it worked"), use


@pytest.mark.parametrize("name", cases(READ, "distinct", "recursion", "claims", "inlining"))
def test_every_use_works_or_names_its_limit(name):
    Path("in").write_bytes(READ[name]())
    refusals = {use: line for use in USES if (line := outcome(use))}
    assert not refusals.keys() & {"hotspots", "verify", "res", "merge", "collapse"}
    for use in refusals.keys() - {"tasks", "metrics"}:  # these inputs have none
        assert re.search("in: .*(limit|64 bits|line numbers)", refusals[use]), use


def test_entities_in_an_analysis_are_not_expanded():
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    Path("bomb.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a name="&e10;"/>')
    message = fails("rcollect", "--analysis", "bomb.xml", "true", status=125, preexec_fn=cap)
    assert re.search("bomb.xml.*(DTD|DOCTYPE)", message)


# ---- Paths ----

def test_a_fifo_that_an_input_names_is_never_opened():
    """inotify reports even an open that does not block. Devices pass the same check."""
    libc = ctypes.CDLL(None)
    os.mkfifo("fifo")
    path = os.path.abspath("fifo")
    os.symlink(path, "link")
    watch = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(watch, b"fifo", 0x20) > 0  # IN_OPEN

    file = PerfFile()
    for start, name in enumerate([path, os.path.abspath("link"), "/fifo", "/../fifo"], 1):
        file.map(start << 16, 0x1000, 0, name)
        file.sample(5, start << 16, file.chain(USER_CONTEXT, start << 16))
    table = f"function,module,file,line,calls\nf,{path},{path},1,1\ng,link,link,1,1\n"
    for content in (Path(file.write("in")).read_bytes(), table.encode()):
        Path("in").write_bytes(content)
        for use in USES:
            outcome(use)
        run("rconvert", "in", "--symfs", ".", "-o", "out.res")
        run("rconvert", "out.res", "--symfs", ".", "-o", "out.csv")
        run("rreport", "html", "in", "--embed-source", "--source-dir", ".")
    with pytest.raises(BlockingIOError):
        os.read(watch, 4096)
    os.close(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK))
    assert os.read(watch, 4096), "the watch does see an open"
    os.close(watch)


# ---- Terminals ----

ESCAPES = "N\x1b]0title\x07\x1b[2J\x9b2J\u202e\x08\x7fN"
COLOUR_OR_PROGRESS = re.compile("\x1b\\[\\d+m|\r(r[a-z]+: \\d+%)?\x1b\\[K")


def on_terminal(*words):
    """The status, and all that reaches the terminal. The word TERMINAL stands for its path."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    tool, *words = [os.ttyname(theirs) if word == "TERMINAL" else word for word in words]
    shown = b""
    with subprocess.Popen([BUILD / "bin" / tool, *words], stdin=subprocess.DEVNULL, stdout=theirs,
                          stderr=theirs) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        with pytest.raises(OSError, match="Input/output"):  # how a terminal says that it was closed
            while True:
                shown += screen.read(1 << 16)
    return process.returncode, COLOUR_OR_PROGRESS.sub("", shown.decode(errors="surrogateescape"))


def named_everywhere():
    rows = [f"{ESCAPES}{run % 2},{ESCAPES},{ESCAPES},{ESCAPES},{ESCAPES},{ESCAPES};{ESCAPES},"
            f"{ESCAPES},{ESCAPES},{ESCAPES},1,1,{5 + run},{run}" for run in range(4)]
    header = "host,process,thread,event,unit,stack,function,module,file,line,samples,value,run"
    return "\n".join([header, *rows]).encode()


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "TERMINAL"])
def test_no_tool_passes_escapes_to_a_terminal(output):
    Path("in").write_bytes(named_everywhere())
    diff = ["rdiff", "in", "--split", "host"]
    texts = [["rconvert", "in", "--to", name] for name in ("csv", "folded", "firefox", "svg")]
    texts += [["rreport", "html", "in"], ["rreport", "in", "--format", "xml"]]
    texts += [[*diff, "--format", name] for name in ("text", "csv", "json", "markdown")]
    refused = [["rconvert", "in", "--to", name] for name in ("res", "perf", "pprof")]
    refused += [["rmerge", "in"], [*diff, "--format", "html"]]
    for words in texts + refused:
        status, shown = on_terminal(*words, "-o", output)
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\udc80-\udcff]", shown), words
        assert (status, "title" in shown) == ((0, True) if words in texts else (2, False)), words
    status, shown = on_terminal("rcollect", "-o", output, "true")
    assert status == 125 and "terminal" in shown


def test_remarks_and_refusals_pass_no_escapes():
    file = PerfFile()
    file.map(0x1000, 0x1000, 0, "/" + ESCAPES)
    file.sample(5, 0x1000, file.chain(USER_CONTEXT, 0x1000))
    file.write("perf.data")
    Path(ESCAPES).write_bytes(named_everywhere())
    Path("bad.csv").write_text(f"function,calls\nf,1\ng,2\nh,{ESCAPES}\n")
    for words in (["rconvert", "perf.data"], ["rconvert", ESCAPES], ["rconvert", "bad.csv"],
                  ["rmerge", "-o", "out.res", "--skip-bad", ESCAPES, "bad.csv"],
                  ["rreport", ESCAPES, "--event", "other"], ["rdiff", ESCAPES, "perf.data"],
                  ["rcollect", ESCAPES]):
        shown = on_terminal(*words)[1]
        assert r"\x1b]0title" in shown and not re.search("[\x07\x08\x1b\x9b\u202e]", shown), words
