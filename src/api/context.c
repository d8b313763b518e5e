#include "base/context.h"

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
