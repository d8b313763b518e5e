"""What a cluster brings with it: launchers, compilers, libraries, hardware threads and Lustre."""

import os
import subprocess

import numpy as np
import pytest
from launch import MPIEXEC, PROGRAM, ROOT, environment
from support import ballast, refused, run, save

IN_A_STEP = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"}


def attempt(*command, **variables):
    words = [str(word) for word in command]
    return subprocess.run(words, env=environment(**variables), capture_output=True, text=True)


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_tasks_that_mpi_sees_alone_give_one_message(tmp_path):
    """The wrapper leaves only what the launcher of another MPI would."""
    foreign = script(
        tmp_path / "foreign",
        'exec env -i PATH="$PATH" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" OMPI_MCA_pml=ob1 '
        'OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK="${PMIX_RANK:-$PMI_RANK}" "$@"',
    )
    job = [PROGRAM, "generate", "clustered", "--rows", 10, "-o", tmp_path / "out"]
    done = attempt(MPIEXEC, "-n", 2, foreign, *job)
    assert done.returncode == 2
    assert done.stderr.count("ballast: error: the launcher started 2 tasks") == 1
    assert not (tmp_path / "out").exists()
    assert "3 tasks" in refused("--version", env={"PMI_SIZE": "3"})


def test_slurm_counts_only_for_its_own_tasks(tmp_path):
    task = script(tmp_path / "task", 'export SLURM_TASK_PID=$$; exec "$@"')
    done = attempt(task, PROGRAM, "--version", **IN_A_STEP)
    assert (done.returncode, "srun --mpi=list" in done.stderr) == (2, True)
    run(task, PROGRAM, "--version", **IN_A_STEP, BALLAST_ALONE="1")
    ballast("--version", env=IN_A_STEP | {"SLURM_TASK_PID": str(os.getpid())})


@pytest.mark.parametrize(
    ("layout", "striped"), [("stripe_count:  1 s", 1), ("stripe_count:  16 s", 0)]
)
@pytest.mark.parametrize("name", ["command", "weigh", "rebalance"])
def test_job_scripts_stripe_a_default_folder_and_force_no_mpi(tmp_path, name, layout, striped):
    script(tmp_path / "lfs", f'[ "$1" = getstripe ] && echo "{layout}" || echo "lfs $*"')
    script(tmp_path / "srun", 'echo "srun $*"')
    job = [ROOT / "jobs" / f"{name}.sbatch", "x", "-o", "my runs/out"]
    told = attempt("bash", *job, PATH=f"{tmp_path}:{os.environ['PATH']}", SLURM_JOB_ID="1").stdout
    assert told.count("lfs setstripe -E 256M -c 1 -E -1 -c -1 my runs\n") == striped
    assert "srun " in told and "--mpi" not in told


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_does_not_compile(flag):
    folders = [f"-I{ROOT}/src", f"-I{os.path.dirname(PROGRAM)}/generated"]
    done = attempt("cc", flag, *folders, "-fsyntax-only", ROOT / "src" / "kernel" / "kernels.c")
    assert done.returncode and "fast math would lose" in done.stderr


def test_cmake_refuses_fast_math_and_a_sleef_without_cinz(tmp_path):
    configure = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DBALLAST_KERNELS_ONLY=ON"]
    assert "-Ofast would lose" in attempt(*configure, "-DCMAKE_C_FLAGS=-Ofast").stderr
    (tmp_path / "sleef.h").write_text(
        "#define SLEEF_VERSION_MAJOR 4\n#define SLEEF_VERSION_MINOR 0\n"
    )
    told = attempt(*configure, "-DCMAKE_C_FLAGS=", f"-DSLEEF_INCLUDE_DIR={tmp_path}").stderr
    assert "SLEEF 4.0 will not do" in told


def test_a_dry_run_counts_cores_and_not_hardware_threads(tmp_path):
    for cpu in range(6):
        (tmp_path / f"cpu{cpu}" / "topology").mkdir(parents=True)
        siblings = tmp_path / f"cpu{cpu}" / "topology" / "thread_siblings_list"
        siblings.write_text(f"{cpu % 3},{cpu % 3 + 3}\n")
    table = save(tmp_path / "in.h5", y=np.arange(10) % 2)
    job = ["weigh", "class", "-i", table, "-o", tmp_path / "out", "--dry-run", "--ranks", 12]
    private = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = f"mount --bind {tmp_path} /sys/devices/system/cpu"
    if attempt(*private, mount).returncode:
        pytest.skip("no private mount can be made here")
    told = run(*private, f'{mount} && "$@"', "sh", PROGRAM, *job, HWLOC_SYNTHETIC="pu:1")
    assert "--ntasks-per-node=3" in told


def test_open_mpi_is_started_only_where_there_may_be_other_ranks():
    """It is told to use a component that it lacks, so starting it fails."""
    if "libmpi.so.40" not in run("ldd", PROGRAM):
        pytest.skip("other MPIs are always started")
    bare = ["env", "-i", f"LD_LIBRARY_PATH={os.environ.get('LD_LIBRARY_PATH', '')}"]
    bare += ["OMPI_MCA_pml=absent"]
    run(*bare, PROGRAM, "--version")
    for sign in ("OMPI_COMM_WORLD_SIZE=1", "PMIX_VERSION=4", "SLURM_JOB_ID=1"):
        assert "absent" in attempt(*bare, sign, PROGRAM, "--version").stderr
