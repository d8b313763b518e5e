#include "io/write/destination.h"

#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "io/write/atomic.h"

bool bl_check_destination(bl_context *ctx, const bl_destination *destination,
                          const char *const *inputs)
{
    if (ctx->rank == 0)
        bl_check_path(ctx, destination->path, destination->force, inputs);
    return bl_agree(ctx);
}

bool bl_check_inputs_spared(bl_context *ctx, const bl_destination *destination,
                            const char *const *own_inputs)
{
    bl_check_not_input(ctx, destination->path, own_inputs);
    return bl_agree(ctx);
}

static int compare_file_names(const void *a, const void *b)
{
    const bl_shard *first = a;
    const bl_shard *second = b;
    int order = strcmp(basename(first->name), basename(second->name));
    return order != 0 ? order : strcmp(first->name, second->name);
}

bool bl_check_shard_names(bl_context *ctx, const bl_table *source)
{
    BL_SCRATCH(scratch, ctx);
    bl_shard *sorted = bl_copy(scratch, source->shards, source->shard_count, sizeof(bl_shard));
    if (!sorted)
        return false;
    qsort(sorted, (size_t)source->shard_count, sizeof *sorted, compare_file_names);
    for (int i = 1; i < source->shard_count; i++)
        if (strcmp(basename(sorted[i - 1].name), basename(sorted[i].name)) == 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "{per-shard} would give the outputs for %s and %s the same name; rename "
                           "one, or leave out {per-shard}",
                           sorted[i - 1].name, sorted[i].name);
    return true;
}
