#include "io/write/parts.h"

#include <string.h>

#include "io/read/file_list.h"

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

int64_t bl_part_first(const bl_output *output, int dataset, int part)
{
    int64_t total = (int64_t)output->contents->datasets[dataset].dims[0];
    if (part == output->parts)
        return total;
    if (output->contents->datasets[dataset].cuts)
        return output->contents->datasets[dataset].cuts[part];
    if (output->destination->per_shard)
        return output->record->source->table.shards[part].first;
    return total / output->parts * part + BL_MIN(part, total % output->parts);
}

int64_t bl_part_rows(const bl_output *output, int dataset, int part)
{
    return bl_part_first(output, dataset, part + 1) - bl_part_first(output, dataset, part);
}

const char *bl_dataset_path(const bl_output *output, int dataset, int part)
{
    const bl_output_dataset *described = &output->contents->datasets[dataset];
    return part == BL_INDEX_PART && described->view_path ? described->view_path : described->path;
}

const char *bl_part_name(bl_pool *pool, const bl_output *output, int part)
{
    if (output->destination->per_shard)
        return basename(output->record->source->table.shards[part].name);
    return bl_format(pool, BL_PART_NAME, part);
}

const char *bl_part_path(bl_pool *pool, const bl_output *output, int part)
{
    if (!bl_is_folder(output->destination))
        return output->built;
    const char *name = bl_part_name(pool, output, part);
    return name ? bl_format(pool, "%s/%s", output->built, name) : NULL;
}

const char *bl_stage_path(bl_pool *pool, const bl_output *output, int part)
{
    return bl_format(pool, "%s/stage-%d", output->workspace, part);
}
