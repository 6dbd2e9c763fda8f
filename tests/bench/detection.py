"""How often five pairs that take turns find a change of 5%, and how often one that is not there."""

import contextlib
import csv
import io
import multiprocessing
import random
import sys
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from measure import output_of, print_header, print_row
from peers import SHARED, verdict

PAIRS = 5
XZ_BYTES = 400_000
TWIN_BYTES = 200_000  # for the many trials without a change


class Workload(NamedTuple):
    change: str
    row: str  # of rdiff, in which the change must show
    base: str
    changed: str


def disturb() -> None:
    """Computes and streams through memory, or sleeps, for up to a second at a time."""
    memory = bytearray(32 << 20)
    while True:
        end = time.monotonic() + random.random()
        while time.monotonic() < end:
            memory.reverse()
        time.sleep(random.random())


@contextlib.contextmanager
def neighbour() -> Iterator[None]:
    process = multiprocessing.Process(target=disturb, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def mix() -> Workload:
    output_of("gcc", "-O2", "-g", SHARED / "workloads" / "mix.c", "-o", "mix")
    return Workload("5% more work in `sort_keys` of `mix.c`", "sort_keys", "./mix 100", "./mix 105")


def xz() -> Workload:
    """The text is alike throughout, so that 5% more of it is about 5% more work."""
    sources = sorted(Path(csv.__file__).parent.glob("*.py"))
    lines = b"".join(path.read_bytes() for path in sources).splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    text = b"".join(lines)
    for percent in (100, 105):
        Path(f"text{percent}").write_bytes(text[:XZ_BYTES * percent // 100])
    return Workload("A 5% larger input to xz", "[total]", "xz -kf -T1 text100",
                    "xz -kf -T1 text105")


def trial(base: str, new: str) -> list[dict[str, str]]:
    output_of("rcollect", "-o", "pairs.res", "--repeat", PAIRS, "--together", "--versus", new,
              *base.split())
    return list(csv.DictReader(io.StringIO(output_of("rdiff", "pairs.res", "--format", "csv"))))


def finds_change(workload: Workload) -> bool:
    return any(row["function"] == workload.row and row["verdict"] == "slower" and
               row["event"] in ("cpu-clock", "cpu-time")
               for row in trial(workload.base, workload.changed))


def raises_alarm(command: str, twin: str) -> bool:
    """Any row of any event counts."""
    alarms = [row for row in trial(command, twin) if row["verdict"] in ("slower", "faster")]
    for row in alarms:
        print(f"bench: false alarm for {command}: {row['function']} in {row['event']}, "
              f"{row['change_percent']}%, p = {row['p_adjusted']}", file=sys.stderr)
    return bool(alarms)


def run(trials: int) -> None:
    workloads = [mix(), xz()]
    # Two that run at once must not write the same file.
    for name in ("twin1", "twin2"):
        Path(name).write_bytes(Path("text100").read_bytes()[:TWIN_BYTES])
    twins = [(workloads[0].base, workloads[0].base), ("xz -kf -T1 twin1", "xz -kf -T1 twin2")]
    print_header("Five pairs with `--together`", "Trials", "With a verdict", "Target")
    with neighbour():
        for workload in workloads:
            found = sum(finds_change(workload) for _ in range(trials))
            print_row(workload.change, trials, found,
                      verdict("at least 85%", 100 * found >= 85 * trials))
        count = trials * 5 // 2
        # xz takes a fraction of the time, so it gets most of them.
        alarms = sum(raises_alarm(*twins[number % 10 != 0]) for number in range(count))
        print_row("Identical sides, a tenth of them `mix.c` and the rest xz", count, alarms,
                  verdict("at most 5%", 100 * alarms <= 5 * count))
