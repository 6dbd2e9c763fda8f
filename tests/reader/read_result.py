"""A second reader of .res files, written from docs/format.md and sharing no code with libresult.

Usage: read_result.py FILE. Prints each run's self and total per event and function as CSV.
Of a file that is not whole it reads the intact beginning, and exits with 3.
"""

import csv
import struct
import subprocess
import sys
from collections import Counter, defaultdict
from importlib import import_module
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Iterator

# Imported by name, since Debian has no type stubs for them.
xxhash, zstandard, descriptors, factory = map(import_module, (
    "xxhash", "zstandard", "google.protobuf.descriptor_pb2", "google.protobuf.message_factory"))

# The columns that figures need, each table's first one first. A + marks a delta column.
TABLES = {"strings": ["text"], "modules": ["path"], "functions": ["+name", "linkage_name"],
          "locations": ["+file_offset", "module"], "stacks": ["location", "parent_distance"]}
# Neither changes a run's own figures: 1 is for sums and intervals over runs, and 2 for counters.
FEATURES = {1, 2}


def demand(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"refused: {complaint}")


def check(data: bytes) -> int:
    return int(xxhash.xxh64_intdigest(data)) & 0xFFFFFFFF


def read_chunks(data: bytes) -> tuple[list[Any], bool]:
    """The chunks up to the first fault, and whether just their index follows."""
    schema = subprocess.check_output(["protoc", "-o/dev/stdout", "result.proto"],
                                     cwd=Path(__file__).resolve().parents[2] / "proto")
    message = factory.GetMessages(descriptors.FileDescriptorSet.FromString(schema).file)
    demand(data[:16] == b"\x52\x2a\x4d\x18\x18\0\0\0RESULT\r\n" and len(data) >= 32, "no header")
    major, _, file_id, header_check = struct.unpack_from("<HHQI", data, 16)
    demand(header_check == check(data[:28]), "the header fails its check")
    demand(major == 1, "another major version; upgrade")
    chunks: list[Any] = []
    entries: list[tuple[int, int]] = []
    rest = data[32:]
    while rest.startswith(b"\x28\xb5\x2f\xfd"):
        inflater = zstandard.ZstdDecompressor().decompressobj()
        try:
            demand(0 <= zstandard.frame_content_size(rest) <= 16 << 20, "a chunk's size")
            content = inflater.decompress(rest)
        except zstandard.ZstdError:
            break
        if not inflater.eof:
            break
        chunk = message["result.v1.Chunk"].FromString(content)
        if (chunk.file_id, chunk.sequence) != (file_id, len(chunks)):
            break
        demand(set(chunk.required) <= FEATURES, "an unknown feature is required; upgrade")
        frame, rest = rest[:len(rest) - len(inflater.unused_data)], inflater.unused_data
        entries.append((len(frame), check(frame)))
        chunks.append(chunk)
    size = 24 + 16 * len(chunks)
    return chunks, (len(rest) == size
                    and rest[:16] == struct.pack("<IIQ", 0x184D2A53, size - 8, file_id)
                    and list(struct.iter_unpack("<II8x", rest[16:-8])) == entries
                    and rest[-8:] == struct.pack("<II", len(chunks), check(rest[:-4])))


def rows(part: Any, *names: str) -> Iterator[tuple[Any, ...]]:
    count, columns = len(getattr(part, names[0].lstrip("+"))), []
    for name in names:
        column = list(getattr(part, name.lstrip("+"))) or [0] * count
        column *= count if len(column) == 1 else 1
        demand(len(column) == count, f"the length of column {name}")
        columns.append([s % 2**64 for s in accumulate(column)] if name[0] == "+" else column)
    return zip(*columns)


def figures(chunks: list[Any]) -> Iterator[tuple[object, ...]]:
    tables: dict[str, list[Any]] = {name: [(0, 0)] for name in TABLES}
    chains: dict[int, list[int]] = {}
    sums, samples = (defaultdict[tuple[int, int], list[Any]](list) for _ in range(2))

    def text(string: int) -> str:
        return bytes(tables["strings"][string][0] or b"").decode(errors="surrogateescape")

    def functions(stack: int) -> Iterator[str]:
        """From the leaf to the root."""
        while stack:
            location, distance = tables["stacks"][stack]
            demand(0 < distance <= stack, f"the parent of stack {stack}")
            path = text(tables["modules"][tables["locations"][location][1]][0])
            module = (path.rpartition("/")[2].strip("[]") or "unknown") if location else "lost"
            for name, linkage in (tables["functions"][f] for f in chains.get(location, [0])):
                yield text(name) or text(linkage) or f"[{module}]"
            stack -= distance

    for chunk in chunks:
        for name, table in tables.items():
            for part in getattr(chunk, name):
                demand(part.first_id == len(table), f"a gap in the {name}")
                table.extend(rows(part, *TABLES[name]))
        for part in chunk.frames:
            for location, chain in groupby(rows(part, "+location", "function"), itemgetter(0)):
                demand(location not in chains, f"two chains for location {location}")
                chains[location] = [function for _, function in chain]
        for part in chunk.sums:
            sums[part.run, part.event] += rows(part, "+stack", "count", "value")
        for part in chunk.samples:
            for _, event, stack, value in rows(part, "+time_ns", "event", "+stack", "value"):
                samples[part.run, event].append((stack, 1, value))
    ends = {end.run: end for chunk in chunks for end in chunk.run_end}
    for begin in sorted((b for chunk in chunks for b in chunk.run_begin), key=lambda b: int(b.run)):
        run = begin.run
        source = samples if run not in ends and any(r == run for r, _ in samples) else sums
        for number, event in enumerate(begin.events):
            if run in ends:
                total = ends[run].totals[number]
                demand([sum(row[i] for row in sums[run, number]) for i in (1, 2)]
                       == [total.count, total.value], f"the totals of run {run}")
            own, with_callees = Counter[str](), Counter[str]()
            for stack, _, value in source[run, number]:
                names = list(functions(stack)) or ["[unknown]"]
                own[names[0]] += value
                with_callees.update(dict.fromkeys(names, value))
            for name, value in sorted(with_callees.items()):
                yield (begin.id.hex(), event.name.decode(errors="surrogateescape"), event.scale,
                       name, own[name], value)


def main() -> int:
    chunks, has_index = read_chunks(Path(sys.argv[1]).read_bytes())
    try:
        report = list(figures(chunks))
    except IndexError:
        sys.exit("refused: an id that is used does not exist")
    with open(1, "w", encoding="utf-8", errors="surrogateescape", newline="") as out:
        csv.writer(out).writerows([("run", "event", "scale", "function", "self", "total"), *report])
    whole_runs = sum(not end.flags & 3 for chunk in chunks for end in chunk.run_end)
    return 0 if has_index and whole_runs == sum(len(chunk.run_begin) for chunk in chunks) else 3


if __name__ == "__main__":
    sys.exit(main())
