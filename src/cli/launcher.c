#include "cli/launcher.h"

#include <stdlib.h>
#include <string.h>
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

/* Open MPI takes longer to start than a small job takes, and finds other ranks only by way of
 * variables that begin so. */
static bool is_surely_alone(void)
{
#ifdef OPEN_MPI
    const char *const signs[] = {"OMPI_COMM_WORLD_", "PMI", "SLURM_", "FLUX_", "ALPS_", "JSM_"};
    for (char **variable = environ; *variable; variable++)
        for (int i = 0; i < BL_COUNT(signs); i++)
            if (strncmp(*variable, signs[i], strlen(signs[i])) == 0)
                return false;
    return true;
#else
    return false;
#endif
}

static bool mpi_started;

ballast_status bl_join_ranks(int *argc, char ***argv, ballast_context **context)
{
    if (is_surely_alone())
        return ballast_context_create_threads(1, context);
    /* Without a launcher, as in a batch script, Open MPI would start a daemon and make a scratch
     * folder that concurrent runs race for. */
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK")) {
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    }
    MPI_Init(argc, argv);
    mpi_started = true;
    return ballast_context_create(MPI_COMM_WORLD, context);
}

bool bl_is_first_rank(void)
{
    int rank = 0;
    if (mpi_started)
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

void bl_leave_ranks(ballast_context *context)
{
    ballast_context_destroy(context);
    if (mpi_started)
        MPI_Finalize();
}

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
