#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/json.h"

/* Braces count in the format alone, so that a name from the user's data stays as it is. */
void bl_compose(const bl_context *ctx, char *text, const char *format, va_list arguments)
{
    static const char marks[] = "\x0e\x0f";
    char marked[BL_MESSAGE_BYTES], plain[BL_MESSAGE_BYTES];
    snprintf(marked, sizeof marked, "%s", format);
    for (char *brace = marked; (brace = strpbrk(brace, "{}"));)
        *brace = marks[*brace == '}'];
    vsnprintf(plain, sizeof plain, marked, arguments);
    *text = '\0';
    bool in_braces = false;
    for (char *rest = plain, *piece; (piece = strsep(&rest, marks)); in_braces = !in_braces) {
        const size_t used = strlen(text), room = BL_MESSAGE_BYTES - used;
        const char after_name = piece[strspn(piece, "abcdefghijklmnopqrstuvwxyz-")];
        const bool is_option = in_braces && (!after_name || after_name == '=');
        if (is_option && ctx->spell) {
            const char *name = strsep(&piece, "=");
            ctx->spell(ctx->spell_user, name, piece, text + used, room);
        } else {
            snprintf(text + used, room, is_option ? "\"%s\"" : "%s", piece);
        }
    }
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double bl_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double bl_cpu_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

void bl_record_failure(bl_context *ctx, ballast_status status, const char *format, ...)
{
    if (!bl_ok(ctx))
        return;
    va_list arguments;
    va_start(arguments, format);
    bl_compose(ctx, ctx->message, format, arguments);
    va_end(arguments);
    ctx->status = status;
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
    bl_compose(ctx, text, format, arguments);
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
    bl_compose(ctx, text, format, arguments);
    va_end(arguments);
    ctx->notify(ctx->notify_user, text);
}

void bl_phase(bl_context *ctx, const char *name)
{
    if (ctx->phase_held)
        return;
    double now = bl_now();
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
        double now = bl_now();
        if (!ctx->stop_noticed)
            ctx->stop_noticed_at = now;
        if (now - ctx->stop_noticed_at >= ctx->stop_patience)
            bl_stop(ctx);
    }
    ctx->stop_noticed = requested;
    return bl_ok(ctx);
}
