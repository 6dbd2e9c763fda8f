import os
import shutil
import signal
import subprocess

import pytest

from browsers import browser, visitor  # noqa: F401
from harness import KEPT, absent

# The tests share one symbol cache, which is never the user's own.
os.environ["XDG_CACHE_HOME"] = str(KEPT / "cache")
os.environ.pop("RESULT_NO_CACHE", None)

# Under nohup or in the background, commands would inherit these as ignored. A handler is not
# inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--browser", action="store_true", help="test the pages in Chromium too")
    parser.addoption("--full", action="store_true", help="run the heavy checks and --browser too")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        return config.getoption("--full") or all(
            config.getoption(f"--{name}") for name in ("browser", "full")
            if item.get_closest_marker(name))

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_make_parametrize_id(val, argname):
    """A file's contents make a poor name, and gzip's hold the time: workers would disagree."""
    return argname if isinstance(val, (bytes, bytearray)) else None


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, with a home of its own for perf's build-id cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("COLUMNS", "NO_COLOR", "DEBUGINFOD_URLS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def perf_event():
    """For tests that record. perf is the judge of whether this machine allows it."""
    if not shutil.which("perf"):
        absent("perf is not installed")
    probe = subprocess.run(["perf", "stat", "-e", "cpu-clock:u", "true"], capture_output=True)
    if probe.returncode != 0:
        absent("perf_event_open is not permitted here")


@pytest.fixture(scope="session")
def perf_record(perf_event, tmp_path_factory):
    """For tests in which perf records. Some builds refuse stacks to an ordinary user."""
    probe = subprocess.run(["perf", "record", "--no-bpf-event", "-N", "-g", "-e", "cpu-clock",
                            "true"], cwd=tmp_path_factory.mktemp("probe"), capture_output=True)
    if probe.returncode != 0:
        absent("perf record is not permitted here")
