#include "sizing/streaming.h"

#include <errno.h>
#include <libgen.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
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
    capacity->resident = fmin(capacity->resident, capacity->given + capacity->excused);
    if (capacity->given + capacity->excused < capacity->memory) {
        capacity->memory = capacity->given + capacity->excused;
        capacity->limit = bl_phrase(estimate->options->pool, "{memory}");
    }
    return bl_ok(ctx);
}

static double feature_bytes(const bl_estimate *estimate, int ranks)
{
    const bl_shape *source = &estimate->load.source, *target = &estimate->load.target;
    return bl_rows_per_rank(bl_spread_of(source, ranks)) * source->row_bytes +
           bl_rows_per_rank(bl_spread_of(target, ranks)) * target->row_bytes;
}

/* All arrays, and the stages on which rows are put in order: those of a shuffle or a search, or of
 * the parents and partners of new rows. */
static double scratch_bytes(const bl_estimate *estimate, int ranks, const bl_cost *cost)
{
    const bool grows = cost->output_rows > (double)estimate->load.source.rows;
    return cost->need.memory +
           fmax(cost->need.memory, grows ? 2 * feature_bytes(estimate, ranks) : 0);
}

typedef struct disk {
    const char *folder;
    const char *fault; /* why it cannot be used, or NULL */
    double free_bytes;
} disk;

static disk disk_at(bl_pool *pool, const char *folder)
{
    struct statfs status;
    const char *inside = bl_phrase(pool, "%s/.", folder);
    if (access(inside, W_OK | X_OK) != 0 || statfs(inside, &status) != 0)
        return (disk){folder, bl_phrase(pool, "%s cannot be written (%s)", folder, strerror(errno)),
                      -1};
    if (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC)
        return (disk){folder, bl_phrase(pool, "%s is itself in memory", folder), -1};
    return (disk){folder, NULL,
                  status.f_blocks > 0 ? (double)status.f_bavail * (double)status.f_bsize
                                      : (double)INFINITY};
}

/* The first with the space wanted, or else the one with most. The output's is seldom local. */
static disk choose_disk(bl_pool *pool, const bl_estimate *estimate, double wanted)
{
    const char *named = bl_option_value(estimate->options, &bl_scratch_option);
    if (named)
        return disk_at(pool, named);
    const char *temporary = getenv("TMPDIR");
    char *output = estimate->output ? bl_format(pool, "%s", estimate->output) : NULL;
    const char *others[] = {"/var/tmp", output ? dirname(output) : NULL};
    disk best = disk_at(pool, temporary && *temporary ? temporary : "/tmp");
    for (int i = 0; i < BL_COUNT(others) && others[i] && best.free_bytes < wanted; i++) {
        const disk other = disk_at(pool, others[i]);
        if (other.free_bytes > best.free_bytes)
            best = other;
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
    /* The free space of a folder in use lacks what the job's own files have taken. */
    const char *in_use = pool->ctx->ledger ? bl_spill_folder(pool->ctx->ledger->spill) : NULL;
    if (in_use) {
        plan->folder = bl_phrase(pool, "%s", in_use);
        plan->possible = true;
        return;
    }
    const double wanted = scratch_bytes(estimate, pool->ctx->ranks, cost);
    const disk found = choose_disk(pool, estimate, wanted * capacity->node_ranks);
    const double least = (cost->least_memory - capacity->resident) * capacity->node_ranks;
    plan->folder = found.folder;
    plan->possible = !found.fault && least <= found.free_bytes;
    if (plan->possible)
        return;
    plan->hindrance = found.fault ? found.fault
                                  : bl_phrase(pool, "%s has only %s free", found.folder,
                                              bl_size_text(pool, found.free_bytes));
    /* A folder that was named in error is refused even where this input would not need it. */
    if (bl_option_given(estimate->options, &bl_scratch_option) ||
        (capacity->given > 0 && plan->expected))
        plan->refusal = bl_phrase(pool,
                                  "to stream, each rank needs up to %s of scratch space, but %s; "
                                  "name another folder with {scratch=DIR}",
                                  bl_size_text(pool, wanted), plan->hindrance);
}

bl_streaming bl_plan_streaming(bl_pool *pool, const bl_estimate *estimate, const bl_cost *cost)
{
    const bl_capacity *capacity = &estimate->capacity;
    /* Mapped files take address space as memory does. */
    if (!can_stream(estimate) || cost->least_memory > capacity->address_space)
        return (bl_streaming){0};
    const double need = cost->need.memory + capacity->excused;
    const double least = unpooled_bytes(estimate) + LEAST_ROOM;
    const bool asked =
        capacity->given > 0 || bl_option_given(estimate->options, &bl_scratch_option);
    bl_streaming plan = {.expected = need > capacity->resident};
    if (plan.expected && capacity->resident < least) {
        /* In steps, since what a process holds at its start varies a little. */
        const double enough = 8 * ceil((least - capacity->excused) / 0x1p23 + 0.25);
        if (capacity->given > 0)
            plan.refusal = bl_phrase(
                pool,
                "%s leaves each rank %s, too little even to stream; give {memory=%.0fM} or more",
                capacity->limit, bl_size_text(pool, capacity->resident - capacity->excused),
                enough);
    } else if (asked || 2 * need > capacity->resident) {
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
    const double room = fmax(capacity->resident - unpooled_bytes(estimate), LEAST_ROOM);
    ctx->ledger->room = (int64_t)fmin(fmin(room, capacity->address_space / 2), 0x1p62);
    bl_cost cost;
    if (!can_stream(estimate) || !bl_cost_on(estimate, ctx->ranks, &cost))
        return bl_ok(ctx);
    const bl_streaming plan = bl_plan_streaming(scratch, estimate, &cost);
    if (!plan.possible)
        return bl_ok(ctx);
    const bl_budget budget = {.room = (int64_t)room,
                              .resident = (int64_t)(capacity->resident * capacity->process_ranks),
                              .sharers = capacity->process_ranks,
                              .tight = plan.expected,
                              .lenient = capacity->given == 0,
                              .folder = plan.folder};
    return bl_spill_begin(ctx, &ctx->ledger->spill, &budget);
}

static json_t *json_bytes(double bytes)
{
    return json_integer((json_int_t)fmin(bytes, 0x1p62));
}

void bl_forecast_streaming(const bl_estimate *estimate, int ranks, json_t *summary)
{
    BL_SCRATCH(scratch, estimate->options->pool->ctx);
    const double given = estimate->capacity.given;
    ranks = given > 0 ? ranks : scratch->ctx->ranks;
    bl_cost cost;
    if (!bl_cost_on(estimate, ranks, &cost))
        return;
    const bool streams =
        given > 0 ? cost.need.memory > given : bl_plan_streaming(scratch, estimate, &cost).expected;
    const double wanted = scratch_bytes(estimate, ranks, &cost);
    const disk found = choose_disk(scratch, estimate, wanted * estimate->capacity.node_ranks);
    json_object_set_new(
        summary, "streaming",
        !streams ? json_null()
                 : json_pack("{s:b, s:o, s:o, s:o}", "planned", given > 0, "feature_bytes_per_rank",
                             json_bytes(feature_bytes(estimate, ranks)), "scratch_bytes_per_rank",
                             json_bytes(wanted), "folder",
                             found.fault ? json_null() : bl_json_text(found.folder)));
}
