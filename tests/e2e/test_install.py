"""Installed tools and libraries, and other projects that use them."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS, absent, need_program, read_csv, run

full = pytest.mark.full
pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="nobody installs a build with sanitizers")

STATIC_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(client C)
{}
add_executable(write_profile write_profile.c)
target_link_libraries(write_profile result::result_static)
if(TARGET result::convert_static)
  add_executable(top_ten top_ten.c)
  target_link_libraries(top_ten result::convert_static)
endif()
"""


def repository():
    if not (ROOT / ".git").exists():
        absent("this is no git clone")
    return ROOT


def cmake(source, folder, *options, **run_options):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options, **run_options)
    run("cmake", "--build", folder, timeout=1800, **run_options)


def install_the_build(folder):
    run("cmake", "--install", BUILD, "--prefix", "/opt/result",
        env={**os.environ, "DESTDIR": str(folder)})
    return (folder / "opt" / "result").rename(folder / "moved here")


def install_a_clone(folder):
    clone = folder / "clone"
    run("git", "clone", repository(), clone)
    multiarch = run("gcc", "-print-multiarch").stdout.strip()
    cmake(clone, clone / "build", f"-DCMAKE_INSTALL_PREFIX={folder}/prefix",
          f"-DCMAKE_INSTALL_LIBDIR=lib/{multiarch}")
    run("cmake", "--install", clone / "build")
    shutil.rmtree(clone)
    return folder / "prefix"


def install_the_package(folder):
    """Into a root of its own, with a copy of this machine's list of packages for dpkg to check the
    dependencies against."""
    need_program("dpkg-shlibdeps")
    run("cpack", "-B", folder, cwd=BUILD)
    root = folder / "root"
    database = root / "var/lib/dpkg"
    for part in ("info", "updates", "triggers"):
        (database / part).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", database)
    # Its scripts only run ldconfig, which here must leave the machine's own cache alone.
    (folder / "ldconfig").symlink_to(need_program("true"))
    run("dpkg", f"--root={root}", f"--log={folder / 'log'}", "--force-not-root",
        "--force-script-chrootless", "--install", *folder.glob("*.deb"),
        env={**os.environ, "PATH": f"{folder}:/usr/sbin:/usr/bin:/sbin:/bin"})
    return root / "usr"


@pytest.fixture(scope="module", params=[install_the_build,
                                        pytest.param(install_a_clone, marks=full),
                                        pytest.param(install_the_package, marks=full)])
def prefix(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("install").resolve())


@pytest.fixture
def libdir(prefix, monkeypatch):
    folder = next(prefix.rglob("libresult.so")).parent
    monkeypatch.setenv("PKG_CONFIG_PATH", str(folder / "pkgconfig"))
    return folder


@pytest.fixture
def examples(prefix):
    return shutil.copytree(prefix / "share/doc/libresult/examples/library", Path("examples"))


def needed(program):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", program).stdout)


def check_examples(folder, **options):
    run(f"{folder}/write_profile", "demo.res", **options)
    assert run(f"{folder}/top_ten", "demo.res", **options).stdout.split() == [
        "75000000", "nanoseconds", "parse", "25000000", "nanoseconds", "main"]


def test_the_tools_record_merge_convert_and_compare(prefix, libdir):
    def tool(name, *words):
        return run(prefix / "bin" / name, *words).stdout

    def report(*words):
        return read_csv(tool("rreport", *words, "--format", "csv"))

    run("gcc", "-O2", "-g", f"-I{prefix}/include", "-o", "polling",
        prefix / "share/doc/libresult/examples/polling.c", "-ldl")
    shipped = prefix / "share/libresult/analyses/hotspots.xml"
    tool("rcollect", "-o", "one.res", "--analysis", "hotspots", "./polling", 5000)
    tool("rcollect", "-o", "two.res", "--analysis", shipped, "./polling", 5000)
    tool("rmerge", "-o", "both.res", "one.res", "two.res")
    tool("rconvert", "both.res", "--to", "pprof")
    assert [(row["task"], row["count"]) for row in report("tasks", "both.res", "--sum")] == [
        ("wasted polls", "10000")]
    assert "CPUs busy" in tool("rreport", "metrics", "both.res")
    assert "receive_burst" in {row["function"] for row in report("hotspots", "both.pb.gz")}
    assert read_csv(tool("rdiff", "one.res", "two.res", "--format", "csv"))[0]["function"] == \
        "[total]"

    agent = tool("rcollect", "printenv", "RESULT_AGENT").strip()
    assert Path(agent) == libdir / "libresult" / "libresult-agent.so"
    loaded = re.findall(r"libresult\S* => (.*) \(", run("ldd", prefix / "bin" / "rreport").stdout)
    assert [Path(path).resolve().parent for path in loaded] == [libdir, libdir]


def test_nothing_leads_back_to_the_checkout(prefix, libdir):
    for path in [*libdir.rglob("*.pc"), *libdir.rglob("*.cmake")]:
        assert not re.search(f"{re.escape(str(ROOT))}/|/clone/", path.read_text()), path
    for path in [*prefix.glob("bin/*"), libdir / "libresult-convert.so", BUILD / "bin" / "rdiff"]:
        folders = re.search(r"\(RUNPATH\).*\[(.*)\]", run("readelf", "-d", path).stdout)[1]
        assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), path


def test_data_and_manuals_are_there(prefix):
    for path in ["libresult/result.proto", "libresult/analyses/analysis.xsd",
                 "libresult/spark/fleet_merge.py", "doc/libresult/README.md",
                 "doc/libresult/docs/format.md"]:
        assert (prefix / "share" / path).is_file()
    tools = sorted(prefix.glob("bin/*"))
    assert [tool.name for tool in tools] == ["rcollect", "rconvert", "rdiff", "rmerge", "rreport"]
    for tool in tools:
        assert list(prefix.glob(f"share/man/man1/{tool.name}.1*"))
        assert (prefix / "share/bash-completion/completions" / tool.name).is_file()


def test_pkg_config_with_shared_libraries(libdir, examples, monkeypatch):
    # No other library's development files are needed.
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", "/nonexistent")
    run("make", "-C", examples)
    assert "libresult.so.1" in needed(examples / "write_profile")
    check_examples(examples, env={"LD_LIBRARY_PATH": str(libdir)})
    assert "libdw" not in run("ldd", libdir / "libresult.so").stdout


def test_pkg_config_with_static_libraries(libdir, examples):
    """The programs define each name that the libraries use within, as a trap."""
    for example, library in [("write_profile", "libresult.a"), ("top_ten", "libresult-convert.a")]:
        inner = set(re.findall(r" [tdrb] (\w+)$", run("nm", libdir / library).stdout, re.M))
        names = [name for name in inner if re.match(r"res_|cplus_|[a-z]+__", name)]
        assert any("__descriptor" in name for name in names)
        with open(examples / f"{example}.c", "a") as source:
            source.writelines(f'int own_{name} __asm__("{name}") = 1;\n' for name in names)
    run("make", "-C", examples, "STATIC=1")
    assert needed(examples / "top_ten") == []
    check_examples(examples)


def test_find_package(prefix, examples):
    cmake(examples, "shared", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "libresult-convert.so.1" in needed("shared/top_ten")
    check_examples("shared")

    project = examples / "CMakeLists.txt"
    project.write_text(STATIC_PROJECT.format("find_package(result 1 REQUIRED COMPONENTS convert)"))
    cmake(examples, "static", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert not [name for name in needed("static/top_ten") if "libresult" in name]
    check_examples("static")

    for wanted, cause in [("2", "compatible"), ("COMPONENTS other", "no component other")]:
        project.write_text(STATIC_PROJECT.format(f"find_package(result {wanted} REQUIRED)"))
        assert cause in run("cmake", "static", status=1).stderr


@full
@pytest.mark.parametrize("prefix", [install_the_package], indirect=True)
def test_the_package_depends_on_what_its_files_load(prefix, libdir):
    control = run("dpkg-query", f"--root={prefix.parent}", "--status", "libresult").stdout
    assert "Status: install ok installed" in control
    depends = {item.split()[0] for item in re.search("^Depends: (.*)", control, re.M)[1].split(",")}
    files = [*prefix.glob("bin/*"), *libdir.rglob("*.so")]
    names = {name for path in files for name in needed(path) if not name.startswith("libresult")}
    multiarch = run("gcc", "-print-multiarch").stdout.strip()
    owners = run("dpkg-query", "--search", *(f"*/lib/{multiarch}/{name}" for name in names)).stdout
    assert depends == {line.split(":")[0] for line in owners.splitlines()}
    assert gzip.decompress((prefix / "share/man/man1/rdiff.1.gz").read_bytes()).startswith(b".TH")


@full
def test_fetch_content_builds_the_libraries_and_leaves_the_project_alone():
    cmake(ROOT / "examples" / "library", "build", f"-DLIBRESULT_GIT={repository()}")
    check_examples("build")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("build/CMakeCache.txt").read_text()
    commands = run("ninja", "-C", "build", "-t", "commands").stdout
    own = next(line for line in commands.splitlines() if line.endswith("/top_ten.c"))
    assert [word[:2] for word in own.split() if re.match("-[DWOfs]", word)] == []
    assert not re.search("/(tools|tests|agent)/|matrix", commands.replace(str(ROOT), ""))
    run("cmake", "--install", "build", "--prefix", "prefix")
    assert not Path("prefix").exists()


@full
def test_the_core_alone_needs_two_libraries():
    Path("known").mkdir()
    for module in ("libzstd", "libprotobuf-c"):
        folder = run("pkg-config", "--variable=pcfiledir", module).stdout.strip()
        shutil.copy(f"{folder}/{module}.pc", "known")
    shutil.copy(ROOT / "examples" / "library" / "write_profile.c", ".")
    Path("CMakeLists.txt").write_text(STATIC_PROJECT.format(
        f'set(RESULT_CONVERT OFF)\nadd_subdirectory("{ROOT}" result)'))
    cmake(".", "build", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_C_FLAGS=-fexceptions",
          env={**os.environ, "PKG_CONFIG_LIBDIR": str(Path("known").resolve())})
    assert not re.search("csv|json|iberty", run("ninja", "-C", "build", "-t", "commands").stdout)
    run("build/write_profile", "demo.res")
    assert "parse" in run("rreport", "hotspots", "demo.res").stdout


def test_dev_names_the_packages_that_it_may_not_install():
    """With a PATH that has no sudo, and a dpkg that knows only gcc."""
    Path("bin").mkdir()
    for program in ("bash", "dirname", "grep"):
        Path("bin", program).symlink_to(shutil.which(program))
    Path("bin/dpkg-query").write_text('#!/bin/sh\n[ "$4" = gcc ] && echo installed\n')
    Path("bin/dpkg-query").chmod(0o755)
    done = subprocess.run([ROOT / "dev", "build"], env={"PATH": str(Path("bin").resolve())},
                          capture_output=True, text=True)
    advice = done.stderr.splitlines()[-1].split()
    assert done.returncode == 1 and "Have root run this" in done.stderr
    assert advice[0] == "apt-get" and {"cmake", "libdw-dev"} < set(advice) and "gcc" not in advice
