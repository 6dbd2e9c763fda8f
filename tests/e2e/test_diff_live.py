"""rdiff on programs that are recorded here and now."""

from pathlib import Path

import pytest
from pytest import approx

from comparing import diff, diff_rows
from harness import compile_program, run

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("perf_event")]

RUNS = 15


def test_a_rebuilt_and_renamed_binary_is_caught_and_the_function_ranked_first():
    old = compile_program("stages.c", "app-old")
    new = compile_program("stages.c", "rebuilt", "-DTARGET_MS=110", "-falign-functions=256")
    run("rcollect", "-o", "ab.res", "--repeat", RUNS, "--versus", new, old)
    first = diff_rows("ab.res", "--fail-above", "5", status=4)[1]
    assert (first["function"], first["presence"], first["verdict"]) == ("target", "both", "slower")
    assert float(first["change_percent"]) == approx(10, abs=4)


def test_one_program_at_two_rates_passes_the_gate():
    program = compile_program("stages.c", "app")
    for number in range(RUNS):
        for rate in ("500", "1000") if number % 2 else ("1000", "500"):
            Path(rate).mkdir(exist_ok=True)
            run("rcollect", "-F", rate, "-o", f"{rate}/{number}.res", program)
    rows = diff("500", "1000", "--fail-above", "5")
    assert float(rows["[total]"]["change_percent"]) == approx(0, abs=5)
    assert all(rows[name]["p_adjusted"] for name in ("prepare", "target", "finish"))
