#include "io/write/output.h"

#include <sys/stat.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "io/hdf5/plain_file.h"
#include "io/write/atomic.h"
#include "io/write/file.h"
#include "io/write/record.h"
#include "io/write/sink.h"

static int owner_of(const bl_output *output, int part)
{
    return part % output->ctx->ranks;
}

static bool count_parts(bl_output *output)
{
    const bl_destination *destination = output->destination;
    output->parts = BL_MAX(destination->shards, 1);
    if (!destination->per_shard)
        return true;
    const bl_input *source = output->record->source;
    bool aligned = source && destination->shards == 0;
    for (int d = 0; aligned && d < output->contents->count; d++)
        aligned = (int64_t)output->contents->datasets[d].dims[0] == source->table.rows.total;
    if (!aligned)
        return bl_fail(output->ctx, BALLAST_ERR_INPUT,
                       "{per-shard} needs an output with one row per input row; leave it out");
    output->parts = source->table.shard_count;
    return bl_check_shard_names(output->ctx, &source->table);
}

static bool open_workspace(bl_output *output)
{
    bl_context *ctx = output->ctx;
    output->workspace = bl_workspace_create(output->pool, output->destination->path);
    if (!output->workspace)
        return false;
    output->built = bl_format(output->pool, "%s/output", output->workspace);
    if (output->built && ctx->rank == 0 && bl_is_folder(output->destination) &&
        mkdir(output->built, 0777) != 0)
        bl_fail_output(output);
    if (ctx->rank == 0 && bl_ok(ctx))
        output->lists = bl_digest_long_lists(output);
    return bl_broadcast(ctx, &output->lists, sizeof output->lists, 0);
}

static bool lay_out(bl_output *output)
{
    int64_t count = (int64_t)output->parts * output->contents->count;
    output->offsets = BL_NEW(output->pool, int64_t, count);
    if (!output->offsets)
        return false;
    for (int part = output->ctx->rank; part < output->parts; part += output->ctx->ranks)
        if (!bl_lay_out_part(output, part))
            return false;
    return bl_total(output->ctx, output->offsets, count);
}

static const char *part_path(bl_pool *pool, const void *output, int part)
{
    return bl_part_path(pool, output, part);
}

static const char *stage_path(bl_pool *pool, const void *output, int part)
{
    return bl_stage_path(pool, output, part);
}

static bool write_edges(const bl_output *output)
{
    const char *name = output->destination->path;
    int staged = 0;
    for (int d = 0; d < output->contents->count; d++)
        staged += bl_is_staged(output, d);
    return (staged == 0 || bl_write_edges(&output->stage_edges, stage_path, output, name, false)) &&
           (staged == output->contents->count ||
            bl_write_edges(&output->part_edges, part_path, output, name, true));
}

/* Each node flushes its own cache. Owners flush the parts that were staged. */
static bool flush_rows(const bl_output *output)
{
    BL_SCRATCH(scratch, output->ctx);
    bool *flushed = BL_NEW(scratch, bool, output->parts);
    for (int64_t i = 0; flushed && i < output->written_count; i++) {
        int part = output->written[i].part;
        if (flushed[part] || bl_is_staged(output, output->written[i].dataset))
            continue;
        flushed[part] = true;
        const char *path = bl_part_path(scratch, output, part);
        if (path && !bl_flush_path(path))
            return bl_fail_output(output);
    }
    return bl_ok(output->ctx);
}

/* The digests of this rank's parts: for each in turn, one per dataset. */
static bl_digest *collect_digests(bl_pool *pool, const bl_output *output)
{
    bl_context *ctx = output->ctx;
    int datasets = output->contents->count;
    int *owner = BL_NEW(pool, int, output->written_count);
    bl_digest *digests =
        BL_NEW(pool, bl_digest, bl_divide_up(output->parts, ctx->ranks) * datasets);
    if (!owner || !digests)
        return NULL;
    for (int64_t i = 0; i < output->written_count; i++)
        owner[i] = owner_of(output, output->written[i].part);
    int64_t count;
    const bl_written *mine = bl_exchange(ctx, pool, output->written, output->written_count,
                                         sizeof(bl_written), owner, &count);
    if (!mine)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        bl_digest_merge(&digests[(int64_t)(mine[i].part / ctx->ranks) * datasets + mine[i].dataset],
                        mine[i].digest);
    return digests;
}

static bool finish_index(const bl_output *output)
{
    BL_SCRATCH(scratch, output->ctx);
    bl_digest *totals = BL_NEW(scratch, bl_digest, output->contents->count);
    if (!totals)
        return false;
    for (int64_t i = 0; i < output->written_count; i++)
        bl_digest_merge(&totals[output->written[i].dataset], output->written[i].digest);
    return bl_digest_total(output->ctx, totals, output->contents->count) &&
           (output->ctx->rank != 0 || bl_write_index(output, totals));
}

static bool finish(const bl_output *output)
{
    bl_context *ctx = output->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_digest *digests =
        write_edges(output) && flush_rows(output) ? collect_digests(scratch, output) : NULL;
    if (!digests)
        return false;
    for (int part = ctx->rank; part < output->parts; part += ctx->ranks) {
        if (!bl_finish_part(output, part, digests))
            return false;
        digests += output->contents->count;
    }
    return output->destination->shards == 0 || finish_index(output);
}

static bool publish(const bl_output *output)
{
    const bl_destination *destination = output->destination;
    if (bl_is_folder(destination) && !bl_flush_path(output->built))
        return bl_fail_output(output);
    return bl_publish(output->ctx, output->built, destination->path, destination->force);
}

bool bl_write_output(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                     const bl_contents *contents)
{
    BL_SCRATCH(scratch, ctx);
    if (!bl_agree(ctx))
        return false;
    bl_phase(ctx, "write");
    bl_output output = {ctx,
                        scratch,
                        destination,
                        record,
                        contents,
                        .part_edges = {scratch},
                        .stage_edges = {scratch}};
    if (count_parts(&output) && open_workspace(&output) &&
        (!contents->measure || contents->measure(&output, contents->user)) && lay_out(&output) &&
        contents->fill(&output, contents->user))
        finish(&output);
    /* A job that publishes must finish, or the scheduler would start it again. */
    ctx->should_stop = NULL;
    if (bl_agree(ctx) && ctx->rank == 0)
        publish(&output);
    return bl_workspace_remove(ctx, output.workspace);
}
