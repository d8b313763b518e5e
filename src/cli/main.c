#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/texts.h"
#include "cli/help.h"
#include "cli/launcher.h"
#include "cli/outcome.h"
#include "cli/parse.h"
#include "cli/progress.h"
#include "cli/stopping.h"
#include "comm/collective.h"
#include "io/checkpoint/checkpoints.h"
#include "kernel/kernels.h"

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

static bl_context *json_context;

/* Few results of Jansson are checked, and a key must not drop out of a record unnoticed. */
static void *allocate_json(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        bl_record_failure(json_context, BALLAST_ERR_MEMORY,
                          "out of memory; use more nodes, or ask for more memory per task");
    return memory;
}

static void print_notice(void *unused, const char *text)
{
    (void)unused;
    fprintf(stderr, "%sballast: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}

static void spell_flag(void *user, const char *name, const char *value, char *text, size_t room)
{
    const char *word = value ? bl_shell_word(user, value) : NULL;
    name = strcmp(name, "input") == 0 ? "i" : strcmp(name, "output") == 0 ? "o" : name;
    snprintf(text, room, "%s%s%s%s", name[1] ? "--" : "-", name, word ? " " : "", word ? word : "");
}

static void run_command(bl_job *job)
{
    bl_context *ctx = job->ctx;
    bl_meter meter = bl_meter_start();
    job->started = meter.started;
    ctx->notify = ctx->rank == 0 ? print_notice : NULL;
    if (ctx->rank == 0 && !bl_option_switch(&job->flags, "quiet"))
        ballast_context_set_progress(ctx, bl_meter_report, &meter);
    json_object_set_new(job->summary, "command", json_string(job->command->name));
    if (bl_job_make_stoppable(job))
        job->command->run(job);
    ballast_context_set_stop(ctx, NULL, NULL);
    ballast_context_set_progress(ctx, NULL, NULL);
    bl_meter_clear(&meter);
    if (bl_agree(ctx) && ctx->store)
        json_object_set_new(job->summary, "checkpoint", bl_checkpoints_tally(ctx));
    bl_job_close_checkpoints(job);
    if (!bl_ok(ctx))
        return;
    bl_print_outcome(job);
    const json_t *warnings = json_object_get(job->summary, "warnings");
    for (size_t i = 0; ctx->rank == 0 && i < json_array_size(warnings); i++)
        fprintf(stderr, "ballast: warning: %s\n", json_string_value(json_array_get(warnings, i)));
}

static void run_words(bl_job *job, const char **words)
{
    bl_context *ctx = job->ctx;
    bool speaks = ctx->rank == 0;
    bool wants_help = words[0] && strcmp(words[0], "help") == 0;
    words += wants_help;
    if (!words[0] || is_help(words[0]) || (strcmp(words[0], "weigh") == 0 && is_help(words[1]))) {
        bool asked = wants_help || words[0];
        if (speaks)
            bl_print_overview(asked ? stdout : stderr);
        if (!asked)
            bl_record_failure(ctx, BALLAST_ERR_INPUT, "no command was given; choose one above");
    } else if (strcmp(words[0], "--version") == 0) {
        if (speaks)
            printf("ballast %s (%s kernels)\n", ballast_version(), ctx->kernels->name);
    } else if (bl_parse_command_line(job, words)) {
        if (!wants_help && !bl_option_switch(&job->flags, "help"))
            run_command(job);
        else if (speaks)
            bl_print_help(job->command, stdout);
    }
}

int main(int argc, char **argv)
{
    /* A file-size limit then fails the write, which is reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    bl_catch_signals();
    /* Without a launcher Open MPI would start a daemon, which takes longer than a small job, and
     * make a scratch folder that concurrent runs race for. */
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK")) {
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    }
    MPI_Init(&argc, &argv);

    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bl_context *ctx = NULL;
    bool resumable = false, speaks = rank == 0;
    ballast_status status = ballast_context_create(MPI_COMM_WORLD, &ctx);
    if (status == BALLAST_OK) {
        json_context = ctx;
        json_set_alloc_funcs(allocate_json, free);
        BL_SCRATCH(pool, ctx);
        ballast_context_set_spelling(ctx, spell_flag, pool);
        bl_job job = {
            .ctx = ctx, .pool = pool, .settings = json_object(), .summary = json_object()};
        if (bl_check_launcher(ctx, &speaks))
            run_words(&job, (const char **)argv + 1);
        bl_agree(ctx);
        status = ctx->status;
        resumable = bl_option_given(&job.flags, "checkpoint");
        ballast_result_destroy(job.result);
        json_decref(job.settings);
        json_decref(job.summary);
    }
    if (status != BALLAST_OK && (speaks || status == BALLAST_ERR_MPI))
        fprintf(stderr, "ballast: %s%s\n",
                status == BALLAST_STOPPED ? "" : "error: ", ballast_context_message(ctx));
    fflush(stdout);
    if (status == BALLAST_ERR_MPI)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    ballast_context_destroy(ctx);
    MPI_Finalize();
    if (status == BALLAST_STOPPED)
        bl_pass_on_interrupt();
    return exit_code(status, resumable);
}
