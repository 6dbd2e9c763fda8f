"""How time and memory grow: each job at one size, and at ten times that size."""

import random
import re
import shutil
import struct
from pathlib import Path
from typing import Callable

from measure import (Command, agree, copy_as_runs, output_of, print_header, print_row, race,
                     report)

CODE_START = 0x400000
USER_CONTEXT = 2**64 - 512


def write_recording(path: Path, samples: int = 100_000, processes: int = 1, threads: int = 1,
                    depth: int = 20, code_bytes: int = 1 << 16) -> Path:
    """A perf.data in pipe form, whose samples share 2,000 call chains of 4,096 addresses."""
    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

    chance = random.Random(1)
    chains = [struct.pack(f"<{depth + 2}Q", depth + 1, USER_CONTEXT,
                          *(CODE_START + code_bytes // 4096 * chance.randrange(4096)
                            for _ in range(depth)))
              for _ in range(2000)]
    fields = 1 | 2 | 4 | 32  # address, thread, time and call chain
    with open(path, "wb") as file:
        file.write(b"PERFILE2" + struct.pack("<Q", 16))
        file.write(record(64, struct.pack("<IIQQQQQ16x", 1, 64, 0, 1000000, fields, 0, 1 << 18)))
        for number in range(processes * threads):
            pid, tid = 100 + number // threads * threads, 100 + number
            trailer = struct.pack("<iiQ", pid, tid, 1)
            file.write(record(3, struct.pack("<ii8s", pid, tid, b"app") + trailer))
            if pid == tid:
                file.write(record(1, struct.pack("<iiQQQ16s", pid, pid, CODE_START, code_bytes, 0,
                                                 b"/absent/app") + trailer))
        for turn in range(samples):
            number = turn % (processes * threads)
            chain = chance.choice(chains)
            file.write(record(9, chain[16:24] + struct.pack(
                "<iiQ", 100 + number // threads * threads, 100 + number, 2 + turn * 1000) + chain))
            if turn % 1000 == 999:
                file.write(record(68, b""))
    return path


def importing(**sizes: int) -> Command:
    name = "-".join(f"{key}{value}" for key, value in sizes.items())
    data = write_recording(Path(f"growth/{name}.data"), **sizes)
    return ["rconvert", data, "-o", data.with_suffix(".res")]


def importing_with_dwarf(units: int) -> Command:
    """The program is one object file of 100 local functions, linked in again and again."""
    folder = Path(f"growth/units{units}")
    folder.mkdir()
    source = "".join(f"""
        struct pair{i} {{ long first, second; }};
        static inline long product{i}(struct pair{i} p) {{ return p.first * p.second + {i}; }}
        __attribute__((used)) static long sum{i}(struct pair{i} *pairs, int count) {{
            long sum = 0;
            while (count--) sum += product{i}(pairs[count]);
            return sum;
        }}""" for i in range(100))
    (folder / "unit.c").write_text(source)
    output_of("cc", "-O2", "-g", "-c", folder / "unit.c", "-o", folder / "unit.o")
    output_of("cc", "-nostdlib", "-static", "-Wl,-e,0", *[folder / "unit.o"] * units,
              "-o", folder / "app")
    [code_bytes] = re.findall(r"^\.text +(\d+)", output_of("size", "-A", folder / "app"), re.M)
    data = write_recording(folder / "perf.data", samples=20_000, code_bytes=int(code_bytes))
    command: Command = ["rconvert", data, "--symfs", folder, "-o", folder / "app.res"]
    output_of(*command)
    agree("whether inlined calls were found", True,
          any(row["function"] == "product0" for row in report(folder / "app.res")))
    return command


def importing_cpuprofile(megabytes: int, tree_percent: int) -> Command:
    """The rest of the file is samples. The tree's nodes share 20,000 functions."""
    chance = random.Random(1)
    path = Path(f"growth/{megabytes}.cpuprofile")
    tree_bytes = megabytes * 10_000 * tree_percent
    with open(path, "w") as file:
        nodes = 0
        file.write('{"nodes":[')
        while file.tell() < tree_bytes:
            for number in range(nodes, nodes + 100):
                function = chance.randrange(20_000)
                parent = f',"parent":{chance.randrange(number // 2, number)}' if number else ""
                file.write(f'{"," if number else ""}{{"id":{number},"callFrame":{{"functionName":'
                           f'"f{function}","scriptId":"7","url":"file:///src/m{function // 50}.js",'
                           f'"lineNumber":{function % 50},"columnNumber":4}}{parent}}}')
            nodes += 100
        ids = ",".join(str(chance.randrange(nodes)) for _ in range(100_000))
        deltas = ",".join(str(chance.randrange(100, 200)) for _ in range(100_000))
        repeats = max(1, (megabytes * 1_000_000 - tree_bytes) // len(ids + deltas))
        file.write(f'],"samples":[{",".join([ids] * repeats)}]')
        file.write(f',"timeDeltas":[{",".join([deltas] * repeats)}]}}')
    return ["rconvert", path, "-o", path.with_suffix(".res")]


def importing_perf_script(megabytes: int, new_frames: int) -> Command:
    """Samples of 5,000 functions: one of 2,000 call chains, and then frames drawn at random."""
    chance = random.Random(1)

    def frame() -> str:
        number, offset = chance.randrange(5000), chance.randrange(256)
        return (f"\t{CODE_START + 256 * number + offset:16x} app::Table::method{number}+{offset:#x}"
                f" (/usr/lib/libpart{number % 20}.so)\n")

    chains = ["".join(frame() for _ in range(chance.randrange(5, 35))) for _ in range(2000)]
    path = Path(f"growth/script{megabytes}.txt")
    samples = size = 0
    with open(path, "w") as file:
        while size < megabytes * 1_000_000:
            leaves = "".join(frame() for _ in range(new_frames))
            size += file.write(f"app {100 + samples % 8:5} [001] {10 + samples / 1000:12.6f}: "
                               f"   1000000 cpu-clock: \n{leaves}{chance.choice(chains)}\n")
            samples += 1
    command: Command = ["rconvert", path, "-o", path.with_suffix(".res")]
    output_of(*command)
    agree("the number of samples", report(path.with_suffix(".res"), "--by", "event")[0]["samples"],
          str(samples))
    return command


def reporting(**sizes: int) -> Command:
    command = importing(**sizes)
    output_of(*command)
    return ["rreport", "hotspots", command[-1]]


def viewing(view: str, functions: int, stacks: int, repeats: int = 1) -> Command:
    path = Path(f"growth/{functions}-{stacks}-{repeats}.res")
    output_of("write_stacks", path, functions, stacks, repeats)
    return ["rreport", view, path]


def runs_folder(count: int) -> Path:
    folder = Path(f"growth/runs{count}")
    if not folder.exists():
        folder.mkdir()
        data = write_recording(Path("growth/run.data"), samples=1000)
        output_of("rconvert", data, "-o", "growth/run.pb.gz")
        copy_as_runs(Path("growth/run.pb.gz"), folder, count)
    return folder


def merging(count: int, *options: str) -> Command:
    return ["rmerge", *options, "-o", f"growth/merged{count}.res", runs_folder(count)]


def reporting_runs(count: int) -> Command:
    output_of(*merging(count))
    merged = Path(f"growth/merged{count}.res")
    agree("the number of runs", int(report(merged)[0]["runs"]), count)
    return ["rreport", "hotspots", merged]


def comparing(count: int) -> Command:
    runs = sorted(runs_folder(2 * count).iterdir())
    sides = [f"growth/{side}{count}.res" for side in ("base", "new")]
    for number, side in enumerate(sides):
        output_of("rmerge", "-o", side, *runs[number::2])
    return ["rdiff", *sides]


JOBS: list[tuple[str, int, Callable[[int], Command]]] = [
    ("import: samples", 100_000, lambda size: importing(samples=size)),
    ("import: threads", 2_000, lambda size: importing(threads=size)),
    ("import: processes", 2_000, lambda size: importing(processes=size)),
    ("import: stack depth", 50, lambda size: importing(samples=20_000, depth=size)),
    ("import: units of DWARF", 500, importing_with_dwarf),
    ("import: MB of .cpuprofile, mostly samples", 20, lambda size: importing_cpuprofile(size, 5)),
    ("import: MB of .cpuprofile, mostly nodes", 20, lambda size: importing_cpuprofile(size, 90)),
    ("import: MB of perf script text", 20, lambda size: importing_perf_script(size, 1)),
    ("import: the same, no two stacks alike", 20, lambda size: importing_perf_script(size, 5)),
    ("report: samples", 100_000, lambda size: reporting(samples=size)),
    ("report: samples, split by CPU use", 100_000,
     lambda size: viewing("hotspots", 1000, 2000, size // 2000)),
    ("report: functions and stacks", 10_000, lambda size: viewing("hotspots", size, 10 * size)),
    ("summary: functions and stacks", 10_000, lambda size: viewing("summary", size, 10 * size)),
    ("bottom-up: functions and stacks", 10_000, lambda size: viewing("bottom-up", size, 10 * size)),
    ("report: stack depth", 50, lambda size: reporting(samples=20_000, depth=size)),
    ("merge: runs", 100, merging),
    ("merge --collapse: runs", 100, lambda size: merging(size, "--collapse", "all")),
    ("report: runs", 100, reporting_runs),
    ("compare: runs a side", 50, comparing),
]


def run(rounds: int) -> None:
    print_header("Job and what grows", "Size", "Cost", "At ten times the size", "Time grows")
    for title, size, prepare in JOBS:
        shutil.rmtree("growth", ignore_errors=True)
        Path("growth").mkdir()
        small, large = race([prepare(size), prepare(10 * size)], min(rounds, 3))
        print_row(title, f"{size:,}", small, large, f"{large.seconds / small.seconds:.1f}×")
    shutil.rmtree("growth")
