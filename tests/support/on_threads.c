/* on-threads RANKS JOB [NAME=VALUE...] runs a job on files with threads for ranks, of which two
 * cores can hold a thousand. It prints the job's summary, and on a second line what --stats would.
 * It fails as the program does.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "ballast/io.h"

enum { EXIT_BAD_INPUT = 2 };

static _Atomic int started;

static ballast_status run_rank(ballast_context *context, void *user)
{
    const char *const *words = user;
    started++;
    ballast_result *result = NULL, *stats = NULL;
    ballast_status status = ballast_run_on_files(context, words[0], words + 1, &result);
    if (status == BALLAST_OK)
        status = ballast_context_measure(context, &stats);
    if (ballast_context_rank(context) == 0 && status == BALLAST_OK)
        printf("%s\n%s\n", ballast_result_summary(result), ballast_result_summary(stats));
    else if (ballast_context_rank(context) == 0)
        fprintf(stderr, "ballast: error: %s\n", ballast_context_message(context));
    ballast_result_destroy(result);
    ballast_result_destroy(stats);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_BAD_INPUT;
    signal(SIGXFSZ, SIG_IGN);
    ballast_skip_hdf5_clean_up();
    const ballast_status status =
        ballast_run_on_threads((int)strtol(argv[1], NULL, 10), run_rank, (void *)(argv + 2));
    if (!started)
        fputs("ballast: error: cannot start that many threads, or no memory for them\n", stderr);
    return status == BALLAST_OK          ? EXIT_SUCCESS
           : status == BALLAST_ERR_INPUT ? EXIT_BAD_INPUT
                                         : EXIT_FAILURE;
}
