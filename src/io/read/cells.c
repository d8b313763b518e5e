#include "io/read/cells.h"

#include "io/read/rows.h"
#include "stats/sort.h"

typedef struct request {
    const bl_schema *schema;
    const bl_keyed *order; /* each row's id and its position in values, by id */
    int64_t rows;
    const int *features;
    int columns;
} request;

static bool read_dataset(const request *wanted, const bl_dataset *dataset, double *values)
{
    bl_context *ctx = wanted->schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    BL_ROW_READER(reader, ctx, dataset);
    char *row = bl_alloc(scratch, 1, dataset->format.row_bytes);
    for (int64_t i = 0; i < wanted->rows; i++) {
        if (!row || !bl_read_rows(&reader, (int64_t)wanted->order[i].key, 1, row))
            return false;
        for (int j = 0; j < wanted->columns; j++) {
            const bl_source *source = &wanted->schema->features[wanted->features[j]];
            if (source->dataset == dataset)
                values[wanted->order[i].id * wanted->columns + j] =
                    bl_element_real(bl_source_field(source), row + bl_source_offset(source));
        }
        bl_rows_reclaim(&dataset->format, row, 1);
    }
    return true;
}

bool bl_read_cells(const bl_input *input, const int64_t *ids, int64_t rows, const int *features,
                   int columns, double *values)
{
    const bl_schema *schema = input->schema;
    BL_SCRATCH(scratch, schema->pool->ctx);
    bl_keyed *order = BL_NEW(scratch, bl_keyed, rows);
    for (int64_t i = 0; order && i < rows; i++)
        order[i] = (bl_keyed){(uint64_t)ids[i], i};
    if (!order || !bl_sort_local(scratch->ctx, order, rows))
        return false;
    const request wanted = {schema, order, rows, features, columns};
    for (int j = 0; j < columns; j++) {
        const bl_dataset *dataset = schema->features[features[j]].dataset;
        int first = 0;
        while (schema->features[features[first]].dataset != dataset)
            first++;
        if (first == j && !read_dataset(&wanted, dataset, values))
            return false;
    }
    return true;
}
