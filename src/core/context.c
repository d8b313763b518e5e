#include "core/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/result.h"

void bl_record_failure(bl_context *ctx, ballast_status status, const char *format, ...)
{
    if (!bl_ok(ctx))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(ctx->message, sizeof ctx->message, format, arguments);
    va_end(arguments);
    ctx->status = status;
}

bool bl_mpi_ok(bl_context *ctx, int code)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    /* With MPI itself broken there is no agreeing; each rank reports what it saw. */
    ctx->failure_agreed = true;
    return bl_fail(ctx, BALLAST_ERR_MPI, "MPI failed: %s; check the nodes and the network", text);
}

bool bl_agree(bl_context *ctx)
{
    if (ctx->failure_agreed)
        return false;
    /* A lack of memory comes first, as callers may forgive bad input and would hide it. */
    const int nobody = 2 * ctx->ranks;
    int culprit =
        bl_go_on(ctx) ? nobody : ctx->rank + (ctx->status == BALLAST_ERR_MEMORY ? 0 : ctx->ranks);
    if (!bl_mpi_ok(ctx, MPI_Allreduce(MPI_IN_PLACE, &culprit, 1, MPI_INT, MPI_MIN, ctx->comm)))
        return false;
    if (culprit == nobody)
        return true;

    culprit %= ctx->ranks;
    int status = (int)ctx->status;
    if (bl_mpi_ok(ctx, MPI_Bcast(&status, 1, MPI_INT, culprit, ctx->comm)) &&
        bl_mpi_ok(ctx, MPI_Bcast(ctx->message, BL_MESSAGE_BYTES, MPI_CHAR, culprit, ctx->comm)))
        ctx->status = (ballast_status)status;
    ctx->failure_agreed = true;
    return false;
}

void bl_recover(bl_context *ctx)
{
    if (ctx->status == BALLAST_ERR_MPI)
        return;
    ctx->status = BALLAST_OK;
    ctx->failure_agreed = false;
    ctx->message[0] = '\0';
}

void bl_warn(bl_context *ctx, const char *format, ...)
{
    char text[BL_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    json_t *warning = bl_json_text(text);
    for (size_t i = 0; i < json_array_size(ctx->warnings); i++) {
        if (json_equal(json_array_get(ctx->warnings, i), warning)) {
            json_decref(warning);
            return;
        }
    }
    if (json_array_append_new(ctx->warnings, warning) != 0)
        bl_record_failure(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
}

void bl_notice(const bl_context *ctx, const char *format, ...)
{
    if (!ctx->notify)
        return;
    char text[BL_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ctx->notify(text);
}

void bl_phase(bl_context *ctx, const char *name)
{
    double now = MPI_Wtime();
    if (ctx->phase_count > 0)
        ctx->phases[ctx->phase].seconds += now - ctx->phase_started;
    ctx->phase_started = now;

    int phase = 0;
    while (phase < ctx->phase_count && strcmp(ctx->phases[phase].name, name) != 0)
        phase++;
    if (phase == BL_MAX_PHASES)
        return;
    if (phase == ctx->phase_count)
        ctx->phases[ctx->phase_count++] = (bl_phase_time){name, 0.0};
    ctx->phase = phase;
    bl_progress(ctx, 0, 1);
}

bool bl_progress(bl_context *ctx, int64_t done, int64_t total)
{
    if (ctx->report && ctx->phase_count > 0 && total > 0)
        ctx->report(ctx->report_user, ctx->phases[ctx->phase].name,
                    (double)BL_MIN(done, total) / (double)total);
    return bl_go_on(ctx);
}

bool bl_stop_requested(const bl_context *ctx)
{
    return ctx->should_stop && ctx->should_stop(ctx->stop_user);
}

void bl_stop(bl_context *ctx)
{
    bl_record_failure(ctx, BALLAST_STOPPED, "stopped on request");
}

bool bl_go_on(bl_context *ctx)
{
    bool requested = bl_stop_requested(ctx);
    if (requested) {
        double now = MPI_Wtime();
        if (!ctx->stop_noticed)
            ctx->stop_noticed_at = now;
        if (now - ctx->stop_noticed_at >= ctx->stop_patience)
            bl_stop(ctx);
    }
    ctx->stop_noticed = requested;
    return bl_ok(ctx);
}
