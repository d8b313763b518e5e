#include "cli/launcher.h"

#include <stdlib.h>
#include <unistd.h>

/* The environment variables in which a launcher gives its count of tasks, and this one's number. */
typedef struct launcher {
    const char *count, *task;
    const char *process; /* if it has one, its task's process id */
} launcher;

/* Slurm is last, as the others run inside it. Its variables also reach whatever a batch script or
 * an interactive shell starts, so they count only for the task itself. */
static const launcher launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                     {"PMI_SIZE", "PMI_RANK"},
                                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_TASK_PID"}};

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static const launcher *find_launcher(void)
{
    for (const launcher *each = launchers; each < launchers + BL_COUNT(launchers); each++)
        if (getenv(each->count) && (!each->process || number_in(each->process) == getpid()))
            return each;
    return NULL;
}

bool bl_check_launcher(const bl_invocation *job, bool *speaks)
{
    const launcher *used = find_launcher();
    if (ballast_context_ranks(job->context) > 1 || !used || number_in(used->count) <= 1 ||
        getenv("BALLAST_ALONE"))
        return true;
    *speaks = number_in(used->task) == 0;
    /* A launcher kills its tasks once one has failed, and the first must get to speak. */
    if (!*speaks)
        sleep(1);
    ballast_context_fail(
        job->context, BALLAST_ERR_INPUT,
        bl_text(job,
                "the launcher started %ld tasks, but MPI sees each alone, so each would do the "
                "whole job; use the mpirun of the MPI that ballast was built with, or another "
                "type from `srun --mpi=list`. If they are meant as separate jobs, set "
                "BALLAST_ALONE=1",
                number_in(used->count)));
    return false;
}
