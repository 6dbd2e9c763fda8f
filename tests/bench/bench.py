"""Measures the tools beside their peers, and at ten times the size. Prints Markdown tables."""

import argparse
import os
import platform
from pathlib import Path

import detection
import growth
import page
import peers
import symbol_cache
import wall

BUILD = Path(os.environ.get("RESULT_BUILD", Path(__file__).resolve().parents[2] / "build"))


def main() -> None:
    names = [*peers.JOBS, *symbol_cache.JOBS, *wall.JOBS, "growth"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB",
                        help=f"of {', '.join(names)}, or page or together, which run only when "
                             "named")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--trials", type=int, default=40, help="for each change, in together")
    arguments = parser.parse_args()
    jobs = arguments.jobs or names
    if not set(jobs) <= {*names, "page", "together"}:
        parser.error(f"the jobs are {', '.join(names)}, page and together")

    folder = BUILD.resolve() / "bench"
    os.environ["PATH"] = f"{folder.parent / 'bin'}:{folder}:{os.environ['PATH']}"
    # Keeps perf's copies of the binaries, and our symbol cache, out of the user's home.
    os.environ["PERF_BUILDID_DIR"] = str(folder / "build-ids")
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    os.environ.pop("RESULT_NO_CACHE", None)
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.chdir(folder)
    print(f"{os.cpu_count()} CPUs, {platform.machine()}, Linux {platform.release()}; "
          f"medians of {arguments.rounds} rounds")
    for group in (peers, symbol_cache, wall):
        if set(jobs) & set(group.JOBS):
            group.run([job for job in jobs if job in group.JOBS], arguments.rounds)
    if "page" in jobs:
        page.run(arguments.rounds)
    if "together" in jobs:
        detection.run(arguments.trials)
    if "growth" in jobs:
        growth.run(arguments.rounds)


if __name__ == "__main__":
    main()
