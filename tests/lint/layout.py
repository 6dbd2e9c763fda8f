"""Checks that the code keeps to the map in docs/development.md.

    layout.py ROOT [BUILD]

It reports includes that point the wrong way, type names that two headers define and, given a build
folder, source files that call each other in a circle.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# What each part may include besides its own files, the support code and the public headers.
# A `*` makes a part of each file or folder there, so that those cannot include each other.
CAPTURE = ["capture/records", "capture/unwind", "capture/symbols"]
COLLECTOR = [*CAPTURE, "agent", "tools/common", "tools/analysis", "tools/rcollect"]
MAY_INCLUDE: dict[str, list[str]] = {
    "support": [],
    "libresult": [],
    "agent": [],
    "capture/symbols": [],
    "capture/unwind": ["capture/symbols"],
    "capture/records": CAPTURE,
    "format_support": [],
    "importers/*": [*CAPTURE, "format_support"],
    "exporters/*": [*CAPTURE, "format_support"],
    "libconvert": [*CAPTURE, "format_support", "importers", "exporters"],
    "tools/common": [],
    "tools/analysis": ["tools/common"],
    "tools/page": ["tools/common"],
    "tools/rcollect/events": COLLECTOR,
    "tools/rcollect/targets": [*COLLECTOR, "tools/rcollect/events"],
    "tools/rcollect/agent": [*COLLECTOR, "tools/rcollect/events"],
    "tools/rcollect/wall": [*COLLECTOR, "tools/rcollect/events", "tools/rcollect/targets",
                            "tools/rcollect/agent"],
    "tools/rcollect/runtimes": [*COLLECTOR, "tools/rcollect/targets"],
    "tools/rcollect/recording": [*COLLECTOR, "tools/rcollect/events", "tools/rcollect/targets",
                                 "tools/rcollect/agent", "tools/rcollect/wall",
                                 "tools/rcollect/runtimes"],
    "tools/rcollect/main.c": [*COLLECTOR, "tools/rcollect/events", "tools/rcollect/targets",
                              "tools/rcollect/recording", "tools/rcollect/wall",
                              "tools/rcollect/runtimes"],
    "tools/rcollect": ["tools/common", "tools/analysis"],
    "tools/*": ["tools/common", "tools/analysis", "tools/page"],
}
FOLDERS = sorted({Path(rule).parts[0] for rule in MAY_INCLUDE})
# The core's public headers are for all. These are for what lies above the core and capture.
CONVERT_HEADERS = ("result/convert.h", "result/addresses.h")
CONVERT_USERS = ("format_support", "importers", "exporters", "libconvert", "tools")


def part_of(path: Path) -> tuple[str, list[str]]:
    """The part that a file belongs to, and what that part may include."""
    for rule, allowed in MAY_INCLUDE.items():
        depth = len(Path(rule).parts)
        head = Path(*path.parts[:depth])
        if len(head.parts) == depth and head.match(rule):
            return str(head), allowed
    return str(path), []


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """The project's file that an include names. None for a generated one or the system's."""
    for folder in (source.parent, Path(), Path(source.parts[0]), Path("libresult"), Path("tools")):
        found = (root / folder / name).resolve()
        if found.is_file() and found.is_relative_to(root):
            return found.relative_to(root)
    return None


def wrong_includes(root: Path, sources: list[Path]) -> Iterator[str]:
    for source in sources:
        part, allowed = part_of(source)
        for number, line in enumerate((root / source).read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*["<](.+?)[">]', line)
            if not include:
                continue
            if include[1] in CONVERT_HEADERS and source.parts[0] not in CONVERT_USERS:
                yield f"{source}:{number}: {part} may not include {include[1]}"
            header = resolve(root, source, include[1])
            if header is None:
                continue
            other = part_of(header)[0]
            if not {other, header.parts[0]} & {part, "support", *allowed}:
                yield f"{source}:{number}: {part} may not include {header}"


def repeated_types(root: Path, sources: list[Path]) -> Iterator[str]:
    headers_by_type = defaultdict(list)
    for header in (source for source in sources if source.suffix == ".h"):
        text = (root / header).read_text()
        for name in re.findall(r"^(?:typedef )?(?:struct|enum|union) (\w+) \{", text, re.M):
            headers_by_type[name].append(str(header))
    for name, headers in headers_by_type.items():
        if len(headers) > 1:
            yield f"{name} is defined in {' and '.join(headers)}"


def calls_between(build: Path, sources: list[Path]) -> dict[Path, set[Path]]:
    """For each source file, the files whose symbols its object uses."""
    source_by_name = {source.as_posix(): source for source in sources}
    defined: dict[str, Path] = {}
    used: dict[Path, list[str]] = defaultdict(list)
    for found in build.glob("*/CMakeFiles/*.dir/**/*.c.o"):
        # CMake spells ".." as "__".
        folder, _, _, *rest = found.relative_to(build).with_suffix("").parts
        source = source_by_name.get("/".join(rest[1:] if rest[0] == "__" else [folder, *rest]))
        if source is None:
            continue
        listing = subprocess.run(["nm", "--extern-only", "--portability", found], check=True,
                                 capture_output=True, text=True).stdout
        for symbol, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                used[source].append(symbol)
            else:
                defined[symbol] = source
    return {source: {defined[symbol] for symbol in symbols if symbol in defined}
            for source, symbols in used.items()}


def circles(calls: dict[Path, set[Path]]) -> Iterator[str]:
    if not calls:
        yield "the build folder holds no objects"
    while True:
        try:
            graphlib.TopologicalSorter(calls).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "these files call each other: " + " -> ".join(map(str, circle))
            calls[circle[0]].remove(circle[1])


def main() -> int:
    root = Path(sys.argv[1]).resolve()
    sources = sorted(path.relative_to(root) for folder in FOLDERS
                     for path in (root / folder).rglob("*.[ch]"))
    faults = [*wrong_includes(root, sources), *repeated_types(root, sources)]
    if len(sys.argv) > 2:
        faults += circles(calls_between(Path(sys.argv[2]), sources))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
