#include "api/call.h"
#include "kernel/kernels.h"

const char *ballast_version(void)
{
    return BL_VERSION;
}

const char *ballast_context_message(const ballast_context *context)
{
    return context ? context->message : "no context could be made: memory or MPI failed";
}

void ballast_context_set_progress(ballast_context *context, ballast_progress_fn *report, void *user)
{
    context->report = report;
    context->report_user = user;
}

void ballast_context_set_stop(ballast_context *context, ballast_stop_fn *should_stop, void *user)
{
    context->should_stop = should_stop;
    context->stop_user = user;
}

void ballast_context_set_spelling(ballast_context *context, ballast_spell_fn *spell, void *user)
{
    context->spell = spell;
    context->spell_user = user;
}

void ballast_context_set_notice(ballast_context *context, ballast_notice_fn *notify, void *user)
{
    context->notify = notify;
    context->notify_user = user;
}

const char *ballast_context_kernels(const ballast_context *context)
{
    return context->kernels->name;
}

int ballast_context_rank(const ballast_context *context)
{
    return context->rank;
}

int ballast_context_ranks(const ballast_context *context)
{
    return context->ranks;
}

void ballast_context_fail(ballast_context *context, ballast_status status, const char *message)
{
    /* Within a call, a failure that the ranks have agreed on stands. */
    if (!context->in_call && context->failure_agreed)
        bl_recover(context);
    bl_record_failure(context, status, "%s", message);
}

ballast_status ballast_context_agree(ballast_context *context)
{
    bl_call_enter(context);
    return bl_call_leave(context);
}
