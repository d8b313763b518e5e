#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/launcher.h"
#include "cli/outcome.h"
#include "cli/parse.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/spelling.h"

enum { EXIT_BAD_INPUT = 2, EXIT_UNCORRECTABLE = 3, EXIT_RESUMABLE = 75 };

static int exit_code(ballast_status status, bool resumable)
{
    switch (status) {
    case BALLAST_OK:
        return EXIT_SUCCESS;
    case BALLAST_ERR_INPUT:
        return EXIT_BAD_INPUT;
    case BALLAST_ERR_UNCORRECTABLE:
        return EXIT_UNCORRECTABLE;
    case BALLAST_STOPPED:
        return resumable ? EXIT_RESUMABLE : EXIT_FAILURE;
    default:
        return EXIT_FAILURE;
    }
}

static bool is_help(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static ballast_context *json_context;

/* Few results of Jansson are checked, and a key must not drop out of a record unnoticed. */
static void *allocate_json(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        ballast_context_fail(json_context, BALLAST_ERR_MEMORY,
                             "out of memory; use more nodes, or ask for more memory per task");
    return memory;
}

static void print_notice(void *unused, const char *text)
{
    (void)unused;
    fprintf(stderr, "%sballast: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}

static ballast_status run_command(bl_invocation *job)
{
    ballast_context *context = job->context;
    const bool speaks = ballast_context_rank(context) == 0;
    bl_meter meter = bl_meter_start();
    ballast_context_set_notice(context, speaks ? print_notice : NULL, NULL);
    ballast_context_set_progress(context, speaks && !job->quiet ? bl_meter_report : NULL, &meter);
    ballast_context_set_stop(context, bl_was_signalled, NULL);
    ballast_status status = ballast_run_on_files(context, job->name, job->options, &job->result);
    ballast_context_set_stop(context, NULL, NULL);
    ballast_context_set_progress(context, NULL, NULL);
    bl_meter_clear(&meter);

    ballast_result *stats = NULL;
    if (status == BALLAST_OK && job->stats)
        status = ballast_context_measure(context, &stats);
    if (status != BALLAST_OK)
        return status;
    if (speaks)
        bl_print_outcome(job, bl_meter_elapsed(&meter), stats);
    ballast_result_destroy(stats);
    status = ballast_context_agree(context);
    const json_t *warnings = json_object_get(job->summary, "warnings");
    for (size_t i = 0; status == BALLAST_OK && i < json_array_size(warnings); i++)
        fprintf(stderr, "ballast: warning: %s\n", json_string_value(json_array_get(warnings, i)));
    return status;
}

static ballast_status run_words(bl_invocation *job, const char **words)
{
    const bool speaks = ballast_context_rank(job->context) == 0;
    const bool wants_help = words[0] && strcmp(words[0], "help") == 0;
    words += wants_help;
    if (!words[0] || is_help(words[0]) || (strcmp(words[0], "weigh") == 0 && is_help(words[1]))) {
        const bool asked = wants_help || words[0];
        if (speaks)
            bl_print_overview(asked ? stdout : stderr);
        if (!asked)
            ballast_context_fail(job->context, BALLAST_ERR_INPUT,
                                 "no command was given; choose one above");
    } else if (strcmp(words[0], "--version") == 0) {
        if (speaks)
            printf("ballast %s (%s kernels)\n", ballast_version(),
                   ballast_context_kernels(job->context));
    } else {
        bl_parse_command_line(job, words);
        const ballast_status status = ballast_context_agree(job->context);
        if (status != BALLAST_OK || !job->job || !(wants_help || job->help))
            return status == BALLAST_OK ? run_command(job) : status;
        if (speaks)
            bl_print_help(job, stdout);
    }
    return ballast_context_agree(job->context);
}

static void print_failure(const bl_invocation *job, ballast_status status)
{
    const char *folder = bl_given(job, "checkpoint");
    if (status != BALLAST_STOPPED)
        fprintf(stderr, "ballast: error: %s\n", ballast_context_message(job->context));
    else if (folder && !bl_given(job, "dry-run"))
        fprintf(stderr, "ballast: stopped by a signal; the same command will resume from %s\n",
                folder);
    else
        fputs("ballast: stopped by a signal, and wrote nothing; with --checkpoint DIR a job can "
              "resume\n",
              stderr);
}

int main(int argc, char **argv)
{
    /* A file-size limit then fails the write, which is reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    bl_catch_signals();
    ballast_skip_hdf5_clean_up();
    bl_invocation job = {0};
    ballast_status status = bl_join_ranks(&argc, &argv, &job.context);
    bool speaks = bl_is_first_rank();
    if (status == BALLAST_OK) {
        json_context = job.context;
        json_set_alloc_funcs(allocate_json, free);
        ballast_context_set_spelling(job.context, bl_spell_flag, NULL);
        status = bl_check_launcher(&job, &speaks) ? run_words(&job, (const char **)argv + 1)
                                                  : BALLAST_ERR_INPUT;
    }
    if (status != BALLAST_OK && (speaks || status == BALLAST_ERR_MPI))
        print_failure(&job, status);
    fflush(stdout);
    if (status == BALLAST_ERR_MPI)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    ballast_result_destroy(job.result);
    bl_leave_ranks(job.context);
    if (status == BALLAST_STOPPED)
        bl_pass_on_interrupt();
    return exit_code(status, bl_given(&job, "checkpoint"));
}
