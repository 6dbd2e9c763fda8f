"""The result that tests/programs/write_scene.c writes, for the tests of the exporters."""

import functools

from harness import KEPT, library_client, run

KERNEL_FUNCTION = 'do_"odd"\\\\xff'


def clock_values(run_number=0):
    return [1_000_000 + i for i in range(30 + run_number)]


@functools.cache
def write_scenes():
    for name, run_count in (("one.res", 1), ("three.res", 3)):
        run(library_client("write_scene.c"), KEPT / name, run_count)
    run("rmerge", "-o", KEPT / "merged.res", KEPT / "three.res")


def scene(name):
    """The path of one.res, three.res (three time lines) or merged.res (their sums)."""
    write_scenes()
    return KEPT / name
