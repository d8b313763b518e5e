"""The installed tree and the packages, used from outside the checkout."""

import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from launch import MPIEXEC, PROGRAM, ROOT
from support import run

BUILD = Path(PROGRAM).parent


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_example_builds_against_the_cmake_package(prefix, tmp_path):
    example = prefix / "share" / "ballast" / "examples" / "embed"
    run("cmake", "-G", "Ninja", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert (
        run(MPIEXEC, "-n", 4, tmp_path / "simulation") == "2850 background and 2850 signal events\n"
    )


def test_the_example_builds_with_pkg_config(prefix, tmp_path):
    folder = next(prefix.rglob("ballast.pc")).parent
    flags = run("pkg-config", "--cflags", "--libs", "ballast", PKG_CONFIG_PATH=str(folder)).split()
    run("mpicc", ROOT / "examples" / "embed" / "simulation.c", *flags, "-o", tmp_path / "example")
    libraries = f"{folder.parent}:{Path(shutil.which('mpicc')).parents[1]}/lib"
    assert "2850 signal" in run(tmp_path / "example", LD_LIBRARY_PATH=libraries)


def test_the_library_exports_the_header_and_needs_no_hdf5(prefix):
    library = next(prefix.rglob("libballast.so"))
    names = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()}
    header = (ROOT / "include" / "ballast" / "ballast.h").read_text()
    assert names == set(re.findall(r"\b(ballast_\w+)(?<!_fn)\(", header))
    assert "hdf5" not in run("ldd", library)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("resa", "resample"),
        ("weigh cov", "covariate"),
        ("weigh label --target-p", "--target-predictions"),
        ("resample smote --missing d", "drop"),
    ],
)
def test_completion(prefix, typed, offered):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ballast; echo "${COMPREPLY[@]}"'
    )
    completion = prefix / "share" / "bash-completion" / "completions" / "ballast"
    assert run(
        "bash", "-c", script, completion, prefix / "bin" / "ballast", *typed.split()
    ).split() == [offered]


def test_the_command_reference_and_the_man_page_are_up_to_date():
    run(sys.executable, ROOT / "scripts" / "make-manual.py", "--check")


def test_the_debian_package_runs_the_main_job(tmp_path):
    if not shutil.which("dpkg-shlibdeps") or "libmpi.so.40" not in run("ldd", PROGRAM):
        pytest.skip("a .deb needs dpkg-dev, and a build on the system's Open MPI")
    run("cpack", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("*.deb")
    assert "libhdf5" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/share/man/man1/ballast.1").exists()
    program = tmp_path / "root/usr/bin/ballast"
    assert str(ROOT) not in run("readelf", "-d", program)
    run(program, "generate", "clustered", "-o", "rare", "--rows", 3000, cwd=tmp_path)
    run(MPIEXEC, "-n", 2, program, "resample", "smote", "-i", "rare", "-o", "even.h5", cwd=tmp_path)


def test_the_source_archive_has_the_sources_and_no_build(tmp_path):
    run("cpack", "--config", "CPackSourceConfig.cmake", "-B", tmp_path, cwd=BUILD)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"CMakeLists.txt", "scripts/build.sh", "src/cli/main.c"} <= names
    assert not [name for name in names if name.startswith(("build/", ".git/", ".venv/"))]
