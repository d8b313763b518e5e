#include "io/write/sparse_rows.h"

#include <string.h>

#include "comm/collective.h"
#include "io/hdf5/sparse.h"

static const char *const members[] = {"data", "indices", "indptr"};

bool bl_sparse_rows_of(bl_pool *pool, const bl_transfer *transfer, const char *path, bl_layout rows,
                       const char *whole_pointers, bl_output_dataset *datasets, int *count,
                       bl_sparse_rows *matrix)
{
    datasets += *count;
    *matrix = (bl_sparse_rows){pool,   transfer, datasets,
                               *count, rows,     .ends = BL_NEW(pool, int64_t, rows.count)};
    for (int m = 0; m < BL_MAX_MEMBERS; m++)
        datasets[m] = bl_plain_dataset(bl_format(pool, "%s/%s", path, members[m]),
                                       m == BL_INDICES ? BALLAST_INT32 : BALLAST_INT64, 0, 0);
    datasets[BL_VALUES].type = transfer->type;
    datasets[BL_VALUES].form =
        (bl_flat_form){transfer->format.cell_bytes, transfer->format.cell_bytes};
    if (whole_pointers) {
        datasets[BL_WHOLE_POINTERS] =
            bl_plain_dataset(whole_pointers, BALLAST_INT64, rows.total + 1, 0);
        datasets[BL_WHOLE_POINTERS].view_path = datasets[BL_POINTERS].path;
        datasets[BL_POINTERS].view_path = whole_pointers;
    }
    *count += BL_MAX_MEMBERS + (whole_pointers != NULL);
    return bl_ok(pool->ctx);
}

static bool count_entries(void *user, const void *rows, int64_t count)
{
    bl_sparse_rows *matrix = user;
    const bl_row_format *format = &matrix->transfer->format;
    for (const char *row = rows; count-- > 0; row += format->row_bytes) {
        matrix->entries.count += bl_list_entries(format, row, matrix->transfer->columns);
        matrix->ends[matrix->counted++] = matrix->entries.count;
    }
    return true;
}

/* The entries of the whole matrix before one of this rank's rows, or after the last. */
static int64_t entries_before(const bl_sparse_rows *matrix, int64_t row)
{
    return matrix->entries.first + (row > 0 ? matrix->ends[row - 1] : 0);
}

/* The output's first dataset has an entry for each row. */
static int64_t first_row_of(const bl_output *output, int part)
{
    return bl_part_first(output, 0, part);
}

bool bl_measure_sparse_rows(const bl_output *output, bl_sparse_rows *matrix, bl_row_maker *make,
                            void *maker)
{
    const int64_t parts = output->parts;
    int64_t *entry_cuts = BL_NEW(matrix->pool, int64_t, 3 * parts);
    if (!entry_cuts || !make(maker, count_entries, matrix) ||
        !bl_number_items(output->ctx, matrix->entries.count, &matrix->entries))
        return false;
    int64_t *pointer_cuts = entry_cuts + parts, *row_cuts = pointer_cuts + parts;
    for (int part = 0; part < parts; part++) {
        row_cuts[part] = first_row_of(output, part);
        pointer_cuts[part] = row_cuts[part] + part;
        if (bl_layout_holds(matrix->rows, row_cuts[part] - 1))
            entry_cuts[part] = entries_before(matrix, row_cuts[part] - matrix->rows.first);
    }
    bl_output_dataset *datasets = matrix->datasets;
    datasets[BL_VALUES].dims[0] = datasets[BL_INDICES].dims[0] = (hsize_t)matrix->entries.total;
    datasets[BL_VALUES].cuts = datasets[BL_INDICES].cuts = entry_cuts;
    datasets[BL_POINTERS].dims[0] = (hsize_t)matrix->rows.total + (hsize_t)parts;
    datasets[BL_POINTERS].cuts = pointer_cuts;
    if (datasets[BL_POINTERS].view_path)
        datasets[BL_WHOLE_POINTERS].cuts = row_cuts;
    return bl_total(output->ctx, entry_cuts, parts);
}

static bool put_entries(void *user, const void *rows, int64_t count)
{
    bl_sparse_rows *matrix = user;
    BL_SCRATCH(scratch, matrix->pool->ctx);
    const bl_row_format *format = &matrix->transfer->format;
    const size_t size = format->cell_bytes;
    const int64_t room =
        entries_before(matrix, matrix->counted + count) - entries_before(matrix, matrix->counted);
    char *values = bl_alloc(scratch, room, size);
    int32_t *indices = BL_NEW(scratch, int32_t, room);
    int64_t found = 0;
    matrix->counted += count;
    for (const char *row = rows; values && indices && count-- > 0; row += format->row_bytes) {
        const int32_t *columns = matrix->transfer->columns;
        const int32_t entries = bl_list_entries(format, row, matrix->transfer->columns);
        for (int32_t i = 0; found + entries <= room && i < entries; i++) {
            indices[found + i] = columns[i];
            memcpy(values + (size_t)(found + i) * size, row + (size_t)columns[i] * size, size);
        }
        found += entries;
    }
    if (found != room)
        return bl_fail(scratch->ctx, BALLAST_ERR_INPUT,
                       "%s changed while it was being read; run again when it is complete",
                       matrix->transfer->dataset->path);
    return bl_sink_put(matrix->values, values, found) &&
           bl_sink_put(matrix->indices, indices, found);
}

/* Each row gives where it ends. The 0 that starts a part comes from the row before it, or rank 0.
 */
static bool put_pointers(bl_output *output, const bl_sparse_rows *matrix, int member, int parts)
{
    BL_SCRATCH(scratch, output->ctx);
    const int64_t *cuts = matrix->datasets[BL_VALUES].cuts;
    int64_t *pointers = BL_NEW(scratch, int64_t, matrix->rows.count + parts);
    int64_t count = output->ctx->rank == 0;
    int part = 0;
    for (int64_t row = 0; pointers && row < matrix->rows.count; row++) {
        const int64_t id = matrix->rows.first + row;
        while (part + 1 < parts && first_row_of(output, part + 1) <= id)
            part++;
        pointers[count++] = entries_before(matrix, row + 1) - cuts[part];
        for (; part + 1 < parts && first_row_of(output, part + 1) == id + 1; part++)
            pointers[count++] = 0;
    }
    bl_layout layout;
    return pointers && bl_number_items(output->ctx, count, &layout) &&
           bl_put_rows(output, matrix->first_dataset + member, layout, pointers);
}

bool bl_put_sparse_rows(bl_output *output, bl_sparse_rows *matrix, bl_row_maker *make, void *maker)
{
    BL_SINK(values, output, matrix->first_dataset + BL_VALUES, matrix->entries);
    BL_SINK(indices, output, matrix->first_dataset + BL_INDICES, matrix->entries);
    bl_sparse_rows writing = *matrix;
    writing.values = &values;
    writing.indices = &indices;
    writing.counted = 0;
    return make(maker, put_entries, &writing) && bl_sink_end(&values) && bl_sink_end(&indices) &&
           put_pointers(output, matrix, BL_POINTERS, output->parts) &&
           (!matrix->datasets[BL_POINTERS].view_path ||
            put_pointers(output, matrix, BL_WHOLE_POINTERS, 1));
}
