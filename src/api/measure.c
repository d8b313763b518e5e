/* What the calls on a context have cost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "base/spill.h"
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
    const double work = bl_cpu_seconds() - ctx->seconds_not_working;
    int64_t microseconds = (int64_t)(work * 1e6);
    int64_t most[] = {peak_resident_bytes(),
                      ctx->ledger->most_held,
                      ctx->bytes_sent,
                      ctx->collectives,
                      ctx->messages,
                      microseconds,
                      0,
                      0};
    bl_spill_tally(ctx->ledger->spill, &most[6], &most[7]);
    if (!bl_allreduce(ctx, seconds, BL_MAX_PHASES, BL_MAX_DOUBLE) ||
        !bl_allreduce(ctx, most, BL_COUNT(most), BL_MAX_INT64) || !bl_total(ctx, &microseconds, 1))
        return NULL;
    json_t *phases = json_object();
    for (int i = 0; i < ctx->phase_count; i++)
        json_object_set_new(phases, ctx->phases[i].name, json_real(seconds[i]));
    return json_pack(
        "{s:i, s:s, s:o, s:I, s:I, s:I, s:I, s:I, s:f, s:f, s:I, s:I}", "ranks", ctx->ranks, "isa",
        ctx->kernels->name, "phases", phases, "peak_rss_bytes", (json_int_t)most[0],
        "peak_array_bytes", (json_int_t)most[1], "bytes_sent", (json_int_t)most[2], "collectives",
        (json_int_t)most[3], "messages", (json_int_t)most[4], "work_seconds",
        1e-6 * (double)most[5], "mean_work_seconds", 1e-6 * (double)microseconds / ctx->ranks,
        "peak_scratch_bytes", (json_int_t)most[6], "streamed_bytes", (json_int_t)most[7]);
}

ballast_status ballast_context_measure(ballast_context *context, ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    json_auto_t *figures = made ? measure(context) : NULL;
    if (figures)
        json_object_update(made->summary, figures);
    return bl_call_end(context, made, result);
}
