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
EXAMPLES = ROOT / "examples"
BALANCED = "2850 background and 2850 signal events\n"
KNOW_OF_MPI = {"comm/mpi.c", "comm/transport.h", "api/ranks.c"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def link_flags(prefix, package):
    folder = next(prefix.rglob("ballast.pc")).parent
    flags = run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=str(folder)).split()
    mpi = Path(shutil.which("mpicc")).parents[1] / "lib"
    return [*flags, f"-Wl,-rpath,{folder.parent}:{mpi}"]


def exports(library):
    lines = run("nm", "-D", "--defined-only", library).splitlines()
    return {line.split()[-1] for line in lines if " A " not in line}


def declared(header):
    text = header.read_text() if header.exists() else ""
    return {f"{name}@@BALLAST_0" for name in re.findall(r"\b(ballast_\w+)(?<!_fn)\(", text)}


def test_the_example_builds_against_the_cmake_package(prefix, tmp_path):
    example = shutil.copytree(prefix / "share" / "ballast" / "examples" / "embed", tmp_path / "src")
    project = example / "CMakeLists.txt"
    # As a project written for the first release asks for it; and once more with the file library.
    project.write_text(
        re.sub(r"\(ballast [\d.]+", "(ballast 0.1", project.read_text())
        + "add_executable(with_files simulation.c)\n"
        + "target_link_libraries(with_files PRIVATE -Wl,--no-as-needed ballast::io)\n"
    )
    run("cmake", "-G", "Ninja", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(MPIEXEC, "-n", 4, tmp_path / "simulation") == BALANCED
    assert "hdf5" not in run("ldd", tmp_path / "simulation")
    assert run(tmp_path / "with_files") == BALANCED


@pytest.mark.parametrize("package", ["ballast", "ballast-io"])
def test_the_example_builds_with_pkg_config(prefix, tmp_path, package):
    source, program = EXAMPLES / "embed" / "simulation.c", tmp_path / "example"
    run("mpicc", source, "-Wl,--no-as-needed", *link_flags(prefix, package), "-o", program)
    assert run(program) == BALANCED
    assert ("hdf5" in run("ldd", program)) == (package == "ballast-io")


def test_the_fortran_example_runs_on_several_ranks(prefix, tmp_path):
    if "libmpi.so.40" not in run("ldd", PROGRAM):
        pytest.skip("the Fortran compiler is installed for the system's Open MPI only")
    source, flags = EXAMPLES / "fortran" / "simulation.f90", link_flags(prefix, "ballast")
    run("mpifort", "-std=f2008", "-Wall", "-Werror", source, *flags, cwd=tmp_path)
    assert run(MPIEXEC, "-n", 3, tmp_path / "a.out") == BALANCED


def test_each_library_exports_its_header(prefix):
    headers = prefix / "include" / "ballast"
    names = exports(next(prefix.rglob("libballast.so")))
    private = {name for name in names if re.fullmatch(r"bl_\w+@@BALLAST_PRIVATE_[\d.]+", name)}
    assert names - private == declared(headers / "ballast.h")
    assert exports(next(prefix.rglob("libballast_io.so"))) == declared(headers / "io.h")


def test_the_library_has_no_static_variables():
    """But for a key that it registers with MPI once, which holds nothing of a job."""
    symbols = run("objdump", "-t", BUILD / "libballast_internal.a")
    writable = re.findall(r" O (?:\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*).* (\S+)$", symbols, re.M)
    assert not [name for name in writable if not re.match(r"__|merge_key", name)]


def test_without_mpi_and_hdf5_the_library_gives_the_same_bits(prefix, tmp_path):
    """Only the sources that ask what the build has are compiled again, so no other may know MPI."""
    for path in (ROOT / "src").rglob("*.[ch]"):
        code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
        if re.search(r"\bMPI_|<mpi\.h>", code):
            name = str(path.relative_to(ROOT / "src"))
            assert name in KNOW_OF_MPI or name.startswith("cli/"), name
    build, plain = tmp_path / "build", tmp_path / "plain"
    options = {
        "BALLAST_WITH_MPI": "OFF",
        "BALLAST_WITH_HDF5": "OFF",
        "BALLAST_WERROR": "ON",
        "BUILD_TESTING": "OFF",
        "CMAKE_C_COMPILER_LAUNCHER": f"{ROOT}/tests/support/reuse-object.sh;{BUILD}",
        "CMAKE_SHARED_LINKER_FLAGS": "-Wl,--no-undefined",
    }
    run(
        "cmake", "-G", "Ninja", "-S", ROOT, "-B", build, *(f"-D{k}={v}" for k, v in options.items())
    )
    assert not re.search("MPI_C|HDF5_|SCALAPACK|POPT", (build / "CMakeCache.txt").read_text())
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", plain)
    assert not re.search("mpi|scalapack|hdf5", run("ldd", next(plain.rglob("libballast.so"))))
    assert not (plain / "bin").exists()

    source = EXAMPLES / "threads" / "weights.c"
    run("cc", source, *link_flags(plain, "ballast"), "-o", tmp_path / "without")
    run("mpicc", source, *link_flags(prefix, "ballast"), "-o", tmp_path / "with")
    printed = run(tmp_path / "without", 3)
    assert printed == run(tmp_path / "with", 1)
    assert float(printed.split()[-1]) == pytest.approx(7 / 12, abs=0.03)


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
