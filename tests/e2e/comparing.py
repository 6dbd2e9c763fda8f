"""Sets of runs as typed tables, and what rdiff makes of them."""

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


def sides(changes=None, count=8, **options):
    """The program, and the program with some means changed."""
    return (table("base.csv", noisy(PROGRAM, count, 1), **options),
            table("new.csv", noisy(PROGRAM | (changes or {}), count, 2), **options))


def diff_rows(*arguments, status=0):
    return read_csv(run("rdiff", *arguments, "--format", "csv", status=status).stdout)


def diff(*arguments, key="function", status=0):
    return {row[key]: row for row in diff_rows(*arguments, status=status)}


def verdicts(*arguments, **options):
    return {name: row["verdict"] for name, row in diff(*arguments, **options).items()}
