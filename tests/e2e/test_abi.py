"""The libraries keep the interface of every release, and the check can tell when they do not."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need_program, run

TOY = {
    "libresult/include/result/toy.h": """
#include <stddef.h>
#define RES_VERSION_MAJOR 1
#define RES_VERSION_MINOR 0
#define RES_FLAG 1U
#define RES_NAME "toy"
typedef enum res_kind { RES_KIND_A = 0, RES_KIND_B = 1 } res_kind;
enum { RES_UNNAMED = 7 };
typedef struct res_opts { unsigned struct_size; int flags; const char *name; } res_opts;
typedef struct res_row { long self; long total; } res_row;
typedef struct res_toy res_toy;
res_kind res_toy_get(res_toy *toy, const res_opts *opts, res_row *row, int count);
""",
    "toy.c": """
#include <result/toy.h>
struct res_toy { int hidden; };
res_kind res_toy_get(res_toy *toy, const res_opts *opts, res_row *row, int count) { return 0; }
int res_old(void) { return 1; }
int res_new(void) { return 2; }
""",
    "exports.map": "RESULT_1.0 { global: res_toy_get; res_old; local: *; };"}


@pytest.fixture(autouse=True)
def abigail():
    need_program("abidiff")


def test_the_libraries_keep_to_the_baseline():
    run(sys.executable, ROOT / "abi" / "baseline.py", BUILD)


@pytest.mark.parametrize("path", sorted(ROOT.glob("abi/*/*.abi")),
                         ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_baseline_names_no_file_and_nothing_private(path):
    text = path.read_text()
    assert not re.search(r'="[^"]*(/|\.[ch]")', text)
    assert 'name="res_listener" size-in-bits' in text
    assert not re.search('name="res_(result|writer|catalog|arena)" size-in-bits', text)


def check_toy(*options, change=("", ""), debug="-g", status=0):
    assert any(change[0] in text for text in TOY.values())
    for path, text in TOY.items():
        Path(path).write_text(text.replace(*change))
    run("gcc", debug, "-shared", "-fPIC", "-Ilibresult/include", "toy.c", "-o", "lib/libresult.so",
        "-Wl,--version-script=exports.map")
    return run(sys.executable, "abi/baseline.py", ".", *options, status=status).stderr


@pytest.fixture
def toy():
    for folder in ("abi", "lib", "libresult/include/result"):
        Path(folder).mkdir(parents=True)
    shutil.copy(ROOT / "abi" / "baseline.py", "abi")
    shutil.copy(ROOT / "agent/include/result/task.h", "libresult/include/result")
    Path("lib/libresult-convert.so").symlink_to("libresult.so")
    check_toy("--renew")


def test_additions_pass(toy):
    for change in [("*name; }", "*name; res_kind kind; long more; }"),
                   ("RES_KIND_B = 1", "RES_KIND_B = 1, RES_KIND_C = 2"),
                   ("#define RES_FLAG", "#define RES_OTHER 2U\n#define RES_FLAG"),
                   ("local: *; };", "local: *; }; RESULT_1.1 { res_new; } RESULT_1.0;"),
                   ("int hidden;", "long other; char hidden;")]:
        check_toy(change=change)


def test_breaks_fail(toy):
    for change, cause in [
            (("int flags;", "int flags; long first;"), "res_opts"),
            (("int flags; const char *name;", "float flags; const char *name, *more;"), "flags"),
            (("int flags;", "int options;"), "flags"),
            (("long total;", "long total; long more;"), "res_row"),
            (("int count", "long count"), "res_toy_get"),
            (("RES_KIND_B = 1", "RES_KIND_B = 2"), "RES_KIND_B"),
            (("RES_UNNAMED = 7", "RES_UNNAMED = 8"), "RES_UNNAMED 7"),
            (("RES_FLAG 1U", "RES_FLAG 2U"), "RES_FLAG 1"),
            (('"toy"', '"game"'), 'RES_NAME "toy"'),
            ((" res_old;", ""), "res_old"),
            (("RESULT_1.0", "RESULT_2.0"), "res_old"),
            ((" res_old;", " res_old; res_new;"), "res_new is new")]:
        assert cause in check_toy(change=change, status=1)
    assert "build it with -g" in check_toy(debug="-g0", status=1)


def test_a_new_baseline_does_not_excuse_a_break_of_an_older_one(toy):
    broken = ("MINOR 0\n#define RES_FLAG 1U", "MINOR 1\n#define RES_FLAG 2U")
    check_toy("--renew", change=broken)
    complaint = check_toy(change=broken, status=1)
    assert "since 1.0: this constant changed" in complaint and "since 1.1" not in complaint
