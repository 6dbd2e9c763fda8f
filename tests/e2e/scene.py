"""The result that tests/programs/write_scene.c writes, for the tests of the exporters."""

import functools
import re
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, compile_program, run

KERNEL_FUNCTION = 'do_"odd"\\\\xff'


def clock_values(run_number=0):
    return [1_000_000 + i for i in range(30 + run_number)]


@functools.cache
def written_folder():
    kept = tempfile.TemporaryDirectory()
    folder = Path(kept.name)
    sanitizers = re.search("^RESULT_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text(),
                           re.MULTILINE)[1]
    program = compile_program("write_scene.c", folder / "write_scene",
                              f"-I{ROOT}/libresult/include", f"-L{BUILD}/lib", "-lresult",
                              f"-Wl,-rpath,{BUILD}/lib",
                              *([f"-fsanitize={sanitizers}"] if sanitizers else []))
    run(program, folder / "one.res", 1)
    run(program, folder / "three.res", 3)
    run("rmerge", "-o", folder / "merged.res", folder / "three.res")
    return kept


def scene(name):
    """The path of one.res, three.res (three time lines) or merged.res (their sums)."""
    return Path(written_folder().name) / name
