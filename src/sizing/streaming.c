#include "sizing/streaming.h"

#include <libgen.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/spill.h"

/* For the buffers of a pass, the pages of files that it is at, and what is not in pools. */
static const double LEAST_ROOM = 32 << 20;

static bool can_stream(const bl_estimate *estimate)
{
    return bl_own_option(&estimate->job->about, bl_memory_option.name);
}

bool bl_measure_memory(bl_estimate *estimate, bool beside_caller)
{
    bl_context *ctx = estimate->options->pool->ctx;
    bl_capacity *capacity = &estimate->capacity;
    if (!bl_measure_capacity(ctx, capacity))
        return false;
    const char *text = bl_option_value(estimate->options, &bl_memory_option);
    if (!text)
        return true;
    if (!bl_parse_size(text, &capacity->given))
        return bl_fail(ctx, BALLAST_ERR_INPUT, "{memory} is '%s'; write a size such as 2G or 1500M",
                       text);
    capacity->excused = beside_caller ? capacity->held : 0;
    if (capacity->given + capacity->excused < capacity->memory) {
        capacity->memory = capacity->given + capacity->excused;
        capacity->limit = bl_phrase(estimate->options->pool, "{memory}");
    }
    return bl_ok(ctx);
}

/* Negative for a folder that cannot be written, or that is itself in memory. */
static double free_space_in(const char *folder)
{
    struct statfs disk;
    if (!folder || access(folder, W_OK | X_OK) != 0 || statfs(folder, &disk) != 0 ||
        disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC)
        return -1;
    return disk.f_blocks > 0 ? (double)disk.f_bavail * (double)disk.f_bsize : (double)INFINITY;
}

/* The first that has the space wanted, or else the one with most; NULL if none can be used. */
static const char *choose_folder(bl_pool *pool, const bl_estimate *estimate, double wanted,
                                 double *space)
{
    const char *named = bl_option_value(estimate->options, &bl_scratch_option), *best = NULL;
    char *output = estimate->output ? bl_format(pool, "%s", estimate->output) : NULL;
    const char *usual[] = {getenv("TMPDIR"), output ? dirname(output) : NULL, "/var/tmp"};
    *space = -1;
    for (int i = 0; i < (named ? 1 : BL_COUNT(usual)) && *space < wanted; i++) {
        const double found = free_space_in(named ? named : usual[i]);
        if (found > *space) {
            *space = found;
            best = named ? named : usual[i];
        }
    }
    return best;
}

static double unpooled_bytes(const bl_estimate *estimate)
{
    return estimate->capacity.held +
           fmax(estimate->load.source.cache_bytes, estimate->load.target.cache_bytes);
}

static void find_folder(bl_pool *pool, const bl_estimate *estimate, const bl_cost *cost,
                        bl_streaming *plan)
{
    const bl_capacity *capacity = &estimate->capacity;
    const char *named = bl_option_value(estimate->options, &bl_scratch_option);
    double space;
    plan->folder = choose_folder(pool, estimate, cost->need.memory * capacity->node_ranks, &space);
    const double least = (cost->least_memory - capacity->memory) * capacity->node_ranks;
    plan->possible = plan->folder && least <= space;
    if (plan->possible)
        return;
    plan->hindrance =
        plan->folder
            ? bl_phrase(pool, "%s has only %s free", plan->folder, bl_size_text(pool, space))
        : named ? bl_phrase(pool, "%s is no folder on a disk that can be written", named)
                : "no folder on a disk was found for that";
    if (named ? plan->expected || !plan->folder : capacity->given > 0 && plan->expected)
        plan->refusal = bl_phrase(pool,
                                  "to stream, each rank needs about %s of scratch space, but %s; "
                                  "name another with {scratch=DIR}",
                                  bl_size_text(pool, cost->need.memory), plan->hindrance);
}

bl_streaming bl_plan_streaming(bl_pool *pool, const bl_estimate *estimate, const bl_cost *cost)
{
    const bl_capacity *capacity = &estimate->capacity;
    /* Mapped files take address space as memory does. */
    if (!can_stream(estimate) || cost->least_memory > capacity->address_space)
        return (bl_streaming){0};
    const double need = cost->need.memory + capacity->excused;
    const double least = unpooled_bytes(estimate) + LEAST_ROOM + cost->need.resident;
    const bool asked =
        capacity->given > 0 || bl_option_given(estimate->options, &bl_scratch_option);
    bl_streaming plan = {.expected = need > capacity->memory};
    if (plan.expected && capacity->memory < least) {
        /* In steps, since what a process holds at its start varies a little. */
        const double enough = 8 * ceil((fmin(least, need) - capacity->excused) / 0x1p23 + 0.25);
        if (capacity->given > 0)
            plan.refusal = bl_phrase(
                pool,
                "%s leaves each rank %s, too little for this job%s; give {memory=%.0fM} or more",
                capacity->limit, bl_size_text(pool, capacity->memory - capacity->excused),
                cost->need.resident > LEAST_ROOM ? ", whose search for neighbours cannot stream"
                                                 : "",
                enough);
    } else if (asked || 2 * need > capacity->memory) {
        find_folder(pool, estimate, cost, &plan);
    }
    plan.expected &= plan.possible;
    return plan;
}

bool bl_keep_within_memory(const bl_estimate *estimate)
{
    bl_context *ctx = estimate->options->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_capacity *capacity = &estimate->capacity;
    bl_cost cost;
    if (!can_stream(estimate) || !bl_cost_on(estimate, ctx->ranks, &cost))
        return bl_ok(ctx);
    const bl_streaming plan = bl_plan_streaming(scratch, estimate, &cost);
    const double room = fmax(capacity->memory - unpooled_bytes(estimate), LEAST_ROOM);
    const bl_budget budget = {.room = (int64_t)room,
                              .resident = (int64_t)(capacity->memory * capacity->process_ranks),
                              .tight = plan.expected,
                              .lenient = capacity->given == 0,
                              .folder = plan.folder};
    return !plan.possible || bl_spill_begin(ctx, &ctx->ledger->spill, &budget);
}

void bl_forecast_streaming(const bl_estimate *estimate, int ranks, json_t *summary)
{
    BL_SCRATCH(scratch, estimate->options->pool->ctx);
    const double given = estimate->capacity.given;
    bl_cost cost;
    if (!bl_cost_on(estimate, given > 0 ? ranks : scratch->ctx->ranks, &cost))
        return;
    const bool streams =
        given > 0 ? cost.need.memory > given : bl_plan_streaming(scratch, estimate, &cost).expected;
    json_object_set_new(summary, "streams",
                        !streams ? json_null()
                                 : json_string(given > 0 ? "as planned" : "as launched"));
    json_object_set_new(summary, "streamed_bytes_per_rank",
                        json_integer(streams ? (json_int_t)fmin(cost.need.memory, 0x1p62) : 0));
}
