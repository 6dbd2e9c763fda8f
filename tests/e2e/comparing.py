"""Sets of runs as typed tables, and what rdiff makes of them."""

import csv
import random

from harness import read_csv, run
from tables import save

PROGRAM = {"parse": 400, "solve": 1000, "render": 250, "write": 120, "load": 60}


def noisy(means, count, seed, noise=0.01, host="a"):
    """Runs as (host, values by function)."""
    rng = random.Random(seed)
    return [(host, {name: round(rng.gauss(mean, abs(mean) * noise), 3)
                    for name, mean in means.items()}) for _ in range(count)]


def table(name, runs, ms_a_sample=None, **columns):
    """Saves runs. Further columns have one value throughout."""
    lines = [["run", "host", "function", "cpu_ms", *["samples"] * bool(ms_a_sample), *columns]]
    for number, (host, values) in enumerate(runs):
        lines += [[f"r{number}", host, function, value,
                   *([round(value / ms_a_sample)] if ms_a_sample else []), *columns.values()]
                  for function, value in values.items()]
    return save("".join(",".join(map(str, line)) + "\n" for line in lines), name)


def in_pairs(name, runs, first=0):
    """Saves runs that name their pairs, as those of rcollect --versus do."""
    return save("run,host,function,cpu_ms,pair\n" + "".join(
        f"r{number},{host},{function},{value},p{number}\n"
        for number, (host, values) in enumerate(runs, first)
        for function, value in values.items()), name)


OWN_COLUMNS = """run host process thread event unit stack function module file line samples value
    counted pid tid labels sample_labels partial run_count event_index stack_modules stack_symbols
    stack_files stack_inlined event_details run_details run_modules""".split()
MS = 1_000_000
MIB = 1 << 20


def recorded(name, seed, means=PROGRAM, count=8, noise=0.01, unsampled_ms=0, kernel_ms=0, wait_ms=0,
             mib=100, is_exact=True, event="cpu-clock", counted_ms=None, **details):
    """Saves runs as rcollect would have recorded them, in our own CSV."""
    rng = random.Random(-seed - 0.5)
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, OWN_COLUMNS)
        writer.writeheader()
        for _, values in noisy(means, count, seed, noise):
            user_ms = sum(values.values()) + unsampled_ms
            elapsed_ms = (user_ms + kernel_ms + wait_ms) * rng.gauss(1.02, noise / 4)
            exact = dict(flags=12, user_ns=round(user_ms * MS * rng.gauss(1, noise / 10)),
                         system_ns=kernel_ms * MS, max_rss_bytes=round(mib * rng.gauss(MIB, 5000)))
            facts = {"elapsed_ns": round(elapsed_ms * MS)} | (exact if is_exact else {}) | details
            first = {"run_details": ";".join(f"{key}={value}" for key, value in facts.items()),
                     "event_details": f"total={sum(round(ms * MS) for ms in values.values())}" +
                                      ";flags=4" * event.endswith(":u"),
                     "counted": counted_ms and counted_ms * MS}
            run_id = f"{rng.getrandbits(128):032x}"
            for function, ms in values.items():
                writer.writerow(first | dict(
                    run=run_id, event=event, unit="nanoseconds" if "clock" in event else "count",
                    stack=function, function=function, module="app", stack_modules="app",
                    samples=round(ms), value=round(ms * MS), run_count=1, event_index=0))
                first = {}
    return name


def sides(changes=None, count=8, **options):
    """The program, and the program with some means changed."""
    return (table("base.csv", noisy(PROGRAM, count, 1), **options),
            table("new.csv", noisy(PROGRAM | (changes or {}), count, 2), **options))


def diff_rows(*arguments, status=0):
    return read_csv(run("rdiff", *arguments, "--format", "csv", status=status).stdout)


def diff(*arguments, key="function", status=0):
    """The rows of the first event."""
    rows = diff_rows(*arguments, status=status)
    return {row[key]: row for row in rows if row["event"] == rows[0]["event"]}


def verdicts(*arguments, **options):
    return {name: row["verdict"] for name, row in diff(*arguments, **options).items()}
