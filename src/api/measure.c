/* What the calls on a context have cost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "comm/collective.h"
#include "kernel/kernels.h"

/* getrusage would count the peak of the process that forked this one, too. */
static int64_t peak_resident_bytes(void)
{
    long long kibibytes = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtoll(line + 6, NULL, 10);
    }
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

static json_t *measure(bl_context *ctx)
{
    if (ctx->phase_count > 0)
        bl_phase(ctx, ctx->phases[ctx->phase].name);
    double seconds[BL_MAX_PHASES] = {0};
    for (int i = 0; i < ctx->phase_count; i++)
        seconds[i] = ctx->phases[i].seconds;
    int64_t bytes[2] = {peak_resident_bytes(), ctx->bytes_sent};
    if (!bl_allreduce(ctx, seconds, BL_MAX_PHASES, BL_MAX_DOUBLE) ||
        !bl_allreduce(ctx, bytes, 2, BL_MAX_INT64))
        return NULL;
    json_t *phases = json_object();
    for (int i = 0; i < ctx->phase_count; i++)
        json_object_set_new(phases, ctx->phases[i].name, json_real(seconds[i]));
    return json_pack("{s:i, s:s, s:o, s:I, s:I}", "ranks", ctx->ranks, "isa", ctx->kernels->name,
                     "phases", phases, "peak_rss_bytes", (json_int_t)bytes[0], "bytes_sent",
                     (json_int_t)bytes[1]);
}

ballast_status ballast_context_measure(ballast_context *context, ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    json_auto_t *figures = made ? measure(context) : NULL;
    if (figures)
        json_object_update(made->summary, figures);
    return bl_call_end(context, made, result);
}
