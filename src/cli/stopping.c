#include "cli/stopping.h"

#include <signal.h>
#include <sys/stat.h>

#include "comm/collective.h"
#include "io/checkpoint/checkpoints.h"

static const double usual_interval = 600, longest_interval = 1e9;

static volatile sig_atomic_t caught;

/* Launchers may deliver a signal twice, so a repeat means nothing, except from the keyboard. */
static void note_signal(int number)
{
    caught = number;
    if (number == SIGINT)
        signal(SIGINT, SIG_DFL);
}

static int was_signalled(void *unused)
{
    (void)unused;
    return caught;
}

void bl_catch_signals(void)
{
    signal(SIGUSR1, note_signal);
    signal(SIGTERM, note_signal);
    if (signal(SIGINT, note_signal) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
}

void bl_pass_on_interrupt(void)
{
    if (caught == SIGINT)
        raise(SIGINT);
}

static bool is_output(bl_job *job, const char *folder)
{
    struct stat a, b;
    return stat(folder, &a) == 0 && stat(bl_job_text(job, "output", ""), &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool open_checkpoints(bl_job *job)
{
    bl_context *ctx = job->ctx;
    const char *folder = bl_job_text(job, "checkpoint", NULL);
    double interval =
        bl_option_real(&job->flags, "checkpoint-every", usual_interval, 0, longest_interval);
    if (!folder && bl_option_given(&job->flags, "checkpoint-every"))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "--checkpoint-every has no folder to save in; add --checkpoint DIR");
    /* A dry run would count as finished, and clear the folder. */
    if (!folder || !bl_ok(ctx) || bl_option_given(&job->flags, "dry-run"))
        return bl_ok(ctx);
    if (!bl_checkpoints_open(ctx, job->pool, folder, interval, job->settings))
        return false;
    if (ctx->rank == 0 && is_output(job, folder))
        bl_record_failure(
            ctx, BALLAST_ERR_INPUT,
            "--checkpoint and -o both name %s; give the checkpoint a folder of its own", folder);
    return bl_agree(ctx);
}

void bl_heed_signals(bl_context *ctx)
{
    ballast_context_set_stop(ctx, was_signalled, NULL);
}

bool bl_job_make_stoppable(bl_job *job)
{
    if (!open_checkpoints(job))
        return false;
    bl_heed_signals(job->ctx);
    return true;
}

void bl_job_close_checkpoints(bl_job *job)
{
    bl_context *ctx = job->ctx;
    if (ctx->status == BALLAST_STOPPED && ctx->store)
        snprintf(ctx->message, sizeof ctx->message,
                 "stopped by a signal; the same command will resume from %s",
                 bl_job_text(job, "checkpoint", ""));
    else if (ctx->status == BALLAST_STOPPED)
        snprintf(ctx->message, sizeof ctx->message,
                 "stopped by a signal, and wrote nothing; with --checkpoint DIR a job can resume");
    bl_checkpoints_close(ctx);
}
