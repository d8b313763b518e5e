#include "io/write/write.h"

#include <stdlib.h>
#include <string.h>

#include "io/write/atomic.h"
#include "io/write/sink.h"

bool bl_check_destination(bl_context *ctx, const bl_destination *destination,
                          const char *const *inputs)
{
    if (ctx->rank == 0)
        bl_check_path(ctx, destination->path, destination->force, inputs);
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
                           "--per-shard would give the outputs for %s and %s the same name; rename "
                           "one, or leave out --per-shard",
                           sorted[i - 1].name, sorted[i].name);
    return true;
}

bl_output_dataset bl_plain_dataset(const char *path, ballast_type type, int64_t rows,
                                   int64_t columns)
{
    bl_h5_start();
    const hid_t types[] = {
        [BALLAST_FLOAT32] = H5T_NATIVE_FLOAT, [BALLAST_FLOAT64] = H5T_NATIVE_DOUBLE,
        [BALLAST_INT8] = H5T_NATIVE_INT8,     [BALLAST_INT16] = H5T_NATIVE_INT16,
        [BALLAST_INT32] = H5T_NATIVE_INT32,   [BALLAST_INT64] = H5T_NATIVE_INT64,
        [BALLAST_UINT8] = H5T_NATIVE_UINT8,   [BALLAST_UINT16] = H5T_NATIVE_UINT16,
        [BALLAST_UINT32] = H5T_NATIVE_UINT32, [BALLAST_UINT64] = H5T_NATIVE_UINT64};
    size_t row_bytes = bl_type_size(type) * (size_t)BL_MAX(columns, 1);
    return (bl_output_dataset){.path = path,
                               .type = types[type],
                               .rank = columns > 0 ? 2 : 1,
                               .dims = {(hsize_t)rows, (hsize_t)columns},
                               .form = {row_bytes, row_bytes}};
}

typedef struct array_list {
    const bl_array *arrays;
    bl_decorator *decorate;
    const void *user;
} array_list;

static bool put_arrays(bl_output *output, void *user)
{
    const bl_array *arrays = ((const array_list *)user)->arrays;
    for (int d = 0; d < output->contents->count; d++) {
        if (!bl_put_rows(output, d, arrays[d].rows, arrays[d].values))
            return false;
        bl_progress(output->ctx, d + 1, output->contents->count);
    }
    return true;
}

static bool decorate_arrays(bl_context *ctx, hid_t file, const void *user)
{
    const array_list *list = user;
    return !list->decorate || list->decorate(ctx, file, list->user);
}

bool bl_write_decorated_arrays(bl_context *ctx, const bl_destination *destination,
                               const bl_record *record, const bl_array *arrays, int array_count,
                               bl_decorator *decorate, const void *user)
{
    BL_SCRATCH(scratch, ctx);
    bl_output_dataset *datasets = BL_NEW(scratch, bl_output_dataset, array_count);
    for (int d = 0; datasets && d < array_count; d++)
        datasets[d] = bl_plain_dataset(bl_format(scratch, "/%s", arrays[d].name), arrays[d].type,
                                       arrays[d].rows.total, arrays[d].columns);
    array_list list = {arrays, decorate, user};
    bl_contents contents = {datasets, array_count, put_arrays, decorate_arrays, &list};
    return bl_write_output(ctx, destination, record, &contents);
}

bool bl_write_arrays(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                     const bl_array *arrays, int array_count)
{
    return bl_write_decorated_arrays(ctx, destination, record, arrays, array_count, NULL, NULL);
}
