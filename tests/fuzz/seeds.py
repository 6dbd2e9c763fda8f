"""A pytest plugin that keeps the inputs which the end-to-end tests make, as seeds for fuzzing.

They go to a folder for each target, below $RESULT_SEEDS.
"""

import contextlib
import gzip
import hashlib
import os
import struct
import subprocess
import zlib
from pathlib import Path
from typing import Any, Iterator

import pytest

import harness
import jit_files

MAX_BYTES = 24 << 10
BY_MAGIC = {b"R*M\x18": "res", b"PERF": "perf", b"2ELI": "perf", b"\x7fELF": "binary",
            b"SQLi": "vtune"}
BY_ENDING = {".pb": "pprof", ".gz": "pprof", ".csv": "csv", ".folded": "folded", ".xml": "analysis"}
TARGETS = os.environ["RESULT_TARGETS"].split()

# Findings descend from seeds and enter the project, where other people's files must not.
harness.CORPUS = Path("/nonexistent")


def keep(target: str, content: bytes) -> None:
    folder = Path(os.environ["RESULT_SEEDS"], target)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def chunks_of(file: bytes) -> bytes:
    """A finished .res file as fuzz_chunks takes it."""
    count, = struct.unpack("<I", file[-8:-4])
    fields, at = b"", 32
    for size, _, run, flags in struct.iter_unpack("<4I", file[-8 - 16 * count:-8]):
        message = subprocess.check_output(["zstd", "-qdc"], input=file[at:at + size])[9:]
        if message[:1] == b"\x10":  # the sequence number, after the file id
            message = message[2:]
        fields += varint((1 + 2 * run + flags) << 3 | 2) + varint(len(message)) + message
        at += size
    return fields


def keep_file(path: Path, test: str) -> None:
    content = path.read_bytes()
    tested = test.removeprefix("test_")
    target = BY_MAGIC.get(content[:4]) or (
        tested if tested in TARGETS else BY_ENDING.get(path.suffix))
    if tested == "inputs":
        keep("any", content)
    if tested == "trace_fields" and target == "perf":
        keep("perf-fields", content)
        keep("trace-format", content[content.find(b"name: "):])
    if target:
        keep(target, content)
    # Some inputs are damaged on purpose.
    with contextlib.suppress(OSError, EOFError, zlib.error, struct.error,
                             subprocess.CalledProcessError):
        if target == "res":
            keep("chunks", chunks_of(content))
        if target == "pprof":
            keep(target, gzip.decompress(content)[:MAX_BYTES])


@pytest.fixture(autouse=True)
def keep_inputs(request: Any, monkeypatch: Any) -> Iterator[None]:
    original = subprocess.run

    def run(words: list[str], **options: Any) -> Any:
        if Path(words[0]).parent == harness.BUILD / "bin":
            for word in words[1:]:
                if os.path.isfile(word) and 0 < os.path.getsize(word) <= MAX_BYTES:
                    keep_file(Path(word), request.module.__name__)
        return original(words, **options)

    monkeypatch.setattr(subprocess, "run", run)
    yield


def keep_binaries(scratch: Path) -> None:
    small = ["-nostdlib", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro,--build-id=none"]
    for compiler, source, *flags in [
            ("gcc", "symbols/chain.c", "-gdwarf-3"), ("gcc", "symbols/chain.c", "-gdwarf-5", "-gz"),
            ("clang", "symbols/chain.c", "-gdwarf-5"), ("gcc", "symbols/stubs.c"),
            ("g++", "symbols/names.cpp", "-DINLINE="), ("gcc", "aarch64_frames.s"),
            ("gcc", "unwinding.c")]:
        built = harness.compile_program(source, scratch, *small, *flags, compiler=compiler)
        keep("binary", built.read_bytes())


def go_table(magic: int) -> bytes:
    """Of Go 1.18 or 1.20: a function with one inlined call, whose tree follows the header."""
    is_new = magic == 0xfffffff1
    tree = struct.pack("<5I", *([0, 7, 1, 9, 0] if is_new else [0, 0, 0, 7, 1]))
    values = b"\0" + b"\2\x40\0" + b"\x0c\x40\0" + b"\0\x10\2\x30\0"
    entry = struct.pack(f"<{9 + is_new}I4B7I", 0, 0, 0, 0, 1, 1, 4, 3, *[0] * (1 + is_new),
                        0, 0, 0, 4, 0, 0, 7, 0, 0, 0, 72)
    parts = [tree, b"main.f\0main.g\0", bytes(4), b"a.go\0", values]
    starts = [72 + sum(map(len, parts[:count])) for count in range(1, 6)]
    return (struct.pack("<I4B8Q", magic, 0, 0, 1, 8, 1, 1, 0x200, *starts) + b"".join(parts)
            + struct.pack("<3I", 0, 12, 64) + entry)


def keep_native_tables(scratch: Path) -> None:
    def shell(command: str) -> bytes:
        subprocess.run(command, shell=True, check=True, cwd=scratch)
        return (scratch / "a").read_bytes()

    scratch.mkdir(parents=True, exist_ok=True)
    chain = ("-O2 -nostdlib -shared -fPIC -Wl,-z,noseparate-code,-z,norelro "
             f"{harness.PROGRAMS}/symbols/chain.c")
    for magic in (0xfffffff0, 0xfffffff1):
        keep("go-table", go_table(magic))
        (scratch / "table").write_bytes(go_table(magic))
        keep("binary", shell(f"gcc {chain} -o a && objcopy --add-section .gopclntab=table a"))
    keep("binary", shell(f"gcc -g {chain} -o a && cp a b && dwz -5 -m common a b"))
    for version in (4, 5):
        keep("dwarf-package", shell(
            f"clang -gdwarf-{version} -gsplit-dwarf {chain} -o a && llvm-dwp chain.dwo -o a.dwp && "
            "for name in $(readelf -SW a.dwp | grep -o '[.]debug_[a-z_.]*'); do "
            "llvm-objcopy --dump-section $name=part a.dwp && "
            "llvm-objcopy --add-section $name=part a; done"))


def code_attachment(machine: int, content: bytes) -> bytes:
    """Two ranges, of which the second is inlined, and a name for the first address."""
    fields = [(4, content), (5, b"f"), (5, b"f.c"), (6, b"\0\0"), (7, b"\1\1"), (8, b"\3\5"),
              (9, b"\0\1"), (10, bytes([4, len(content) - 4])), (11, b"\0\1"), (12, b"\x40"),
              (13, b"\0")]
    return b"\x08" + varint(machine) + b"\x10\x40\x18\x40" + b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def pytest_sessionstart() -> None:
    for path in (harness.ROOT / "tests" / "golden").glob("*.res"):
        keep_file(path, "")
    keep("symbol-table", b"1000 T _text\n1040 t _ZN1a1bEi\n1080 T _etext\n2000 t f\t[m]\n")
    keep("perf-map", b"1000 80 JS:*f file:///a%20b.js:1:2\n0x1040 0x1000 py::g:/b.py\r\n"
                     b"1000 8 A$$Lambda$1/0x0000000800c03000.f()\n2000 8 A::f()[Tier0]\n")
    for v8 in (False, True):
        dump = jit_files.Jitdump(v8=v8)
        dump.lines(1, 0x1000, (0, 3, "a.js"), (4, 5, "a.js"))
        dump.frames(1, 16, 24)
        dump.load(1, 0x1000, "JS:*f a.js:1:1", bytes(16))
        dump.move(2, 0x1000, 0x2000, 16)
        keep("jitdump", dump.content)
    for path in (harness.ROOT / "analyses").glob("*.xml"):
        keep("analysis", path.read_bytes())
    for text in (b"max(a - 1.5e3, -b) / min(a * (b + 2), 0)", b"GenuineIntel,6,85,4",
                 b"0x00000000410fd0c1", b"cpu_core/event=0x3c,umask=0,name=a/u"):
        keep("analysis", text)
    keep_native_tables(Path(os.environ["RESULT_SEEDS"], "tables"))
    # A loop, a call of the function itself, bytes that are no instruction, and a return.
    keep("code", code_attachment(62, bytes.fromhex("f0ff0f90 75fa e8f5ffffff 06 c3")))
    keep("code", code_attachment(183, bytes.fromhex("000400f1e1ffff54feffff97ffffffffc0035fd6")))
    keep("unwind", bytes(range(256)))
    keep("agent", bytes(range(256)))
    keep_binaries(Path(os.environ["RESULT_SEEDS"], "built"))
