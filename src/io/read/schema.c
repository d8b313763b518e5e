#include "io/read/schema.h"

#include "io/read/catalog.h"
#include "io/read/resolve.h"
#include "io/read/side_files.h"
#include "io/read/survey.h"

bl_source *bl_schema_resolve(bl_schema *schema, const char *flag, const char *text, int *count)
{
    bl_sources columns = {0};
    if (!bl_find_columns(schema, flag, text, &columns) ||
        !bl_join_columns(schema, columns.items, columns.count) || !bl_check_side_files(schema))
        return NULL;
    *count = (int)columns.count;
    return columns.items;
}

const char **bl_join_other_datasets(bl_schema *schema)
{
    bl_pool *pool = schema->pool;
    BL_SCRATCH(scratch, pool->ctx);
    bl_file_set *files = schema->file_sets[0];
    const bl_shard *reference = &files->shards[files->reference];
    BL_HANDLE file = bl_h5_open(pool->ctx, reference->name);
    bl_catalog catalog;
    if (file < 0 || !bl_catalog_of(scratch, file, &catalog))
        return NULL;
    bl_dataset **candidates = BL_NEW(scratch, bl_dataset *, catalog.count);
    const char **left_out = BL_NEW(pool, const char *, catalog.count + 1);
    int64_t count = 0, left = 0;
    for (int64_t i = 0; i < catalog.count && bl_ok(pool->ctx); i++) {
        const bl_catalog_entry *entry = &catalog.entries[i];
        if (entry->format.rank == 0 || (int64_t)entry->format.dims[0] != reference->rows) {
            left_out[left++] = bl_format(pool, "%s", entry->path);
            continue;
        }
        candidates[count] = bl_find_dataset(schema, files, "--carry", entry->path);
        count += candidates[count] && !candidates[count]->joined;
    }
    if (!bl_ok(pool->ctx) || !bl_join_datasets(schema, candidates, count, false))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (!candidates[i]->joined)
            left_out[left++] = candidates[i]->path;
    }
    bl_sort_naturally(left_out, left);
    return left_out;
}
