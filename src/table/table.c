#include "table/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"

size_t bl_type_size(ballast_type type)
{
    static const size_t sizes[] = {
        [BALLAST_FLOAT32] = 4, [BALLAST_FLOAT64] = 8, [BALLAST_INT8] = 1,  [BALLAST_INT16] = 2,
        [BALLAST_INT32] = 4,   [BALLAST_INT64] = 8,   [BALLAST_UINT8] = 1, [BALLAST_UINT16] = 2,
        [BALLAST_UINT32] = 4,  [BALLAST_UINT64] = 8};
    return sizes[type];
}

/* Bytes may alias anything, so only `restrict` lets these be vectorised. */
static void widen_to_doubles(const uint8_t *restrict bytes, int64_t count, double *restrict out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = bytes[i];
}

static void widen_to_floats(const uint8_t *restrict bytes, int64_t count, float *restrict out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = bytes[i];
}

void bl_table_rows(const bl_table *table, int64_t row, int64_t count, double *out)
{
    int64_t first = row * table->columns, cells = count * table->columns;
    if (table->type == BALLAST_FLOAT32) {
        for (int64_t i = 0; i < cells; i++)
            out[i] = ((const float *)table->values)[first + i];
    } else if (bl_holds_bytes(table)) {
        widen_to_doubles((const uint8_t *)table->values + first, cells, out);
    } else if (cells > 0) {
        memcpy(out, (const double *)table->values + first, (size_t)cells * sizeof *out);
    }
}

void bl_table_floats(const bl_table *table, int64_t row, int64_t count, float *out)
{
    int64_t first = row * table->columns, cells = count * table->columns;
    if (table->type == BALLAST_FLOAT64) {
        for (int64_t i = 0; i < cells; i++)
            out[i] = (float)((const double *)table->values)[first + i];
    } else if (bl_holds_bytes(table)) {
        widen_to_floats((const uint8_t *)table->values + first, cells, out);
    } else if (cells > 0) {
        memcpy(out, (const float *)table->values + first, (size_t)cells * sizeof *out);
    }
}

bl_cells bl_cells_of(const bl_table *table, int64_t row, int64_t count, float *spare)
{
    if (!bl_holds_bytes(table))
        return (bl_cells){(const char *)table->values + (size_t)row * bl_row_bytes(table),
                          table->type == BALLAST_FLOAT32, count, table->columns};
    bl_table_floats(table, row, count, spare);
    return (bl_cells){spare, true, count, table->columns};
}

bool bl_table_widen(bl_pool *pool, const bl_table *table, bl_table *out)
{
    const bl_table source = *table; /* out may be the table itself */
    *out = source;
    if (!bl_holds_bytes(&source) || !source.values)
        return true;
    float *values = BL_NEW(pool, float, source.rows.count *source.columns);
    if (!values)
        return false;
    bl_table_floats(&source, 0, source.rows.count, values);
    out->type = BALLAST_FLOAT32;
    out->values = values;
    return true;
}

const char *bl_describe_row(bl_pool *pool, const bl_table *table, int64_t row)
{
    int64_t id = bl_input_id(table, row);
    for (int i = 0; i < table->shard_count; i++) {
        const bl_shard *shard = &table->shards[i];
        if (id < shard->first + shard->rows)
            return bl_phrase(pool, "row %" PRId64 " of %s", id - shard->first, shard->name);
    }
    return bl_phrase(pool, "row %" PRId64, id);
}

const char *bl_describe_column(bl_pool *pool, const bl_table *table, int column)
{
    const char *name = table->column[column].name;
    return name ? bl_phrase(pool, "column %d (%s)", column, name)
                : bl_phrase(pool, "column %d", column);
}

void bl_take_row_roles(bl_pool *pool, const bl_table *table, const int64_t *ids, bl_table *out)
{
    const bl_layout rows = table->rows;
    const int64_t count = out->rows.count;
    out->label = bl_fetch_optional(pool, rows, table->label, sizeof *out->label, ids, count);
    out->response =
        bl_fetch_optional(pool, rows, table->response, sizeof *out->response, ids, count);
    out->weight = bl_fetch_optional(pool, rows, table->weight, sizeof *out->weight, ids, count);
    out->fold_key =
        bl_fetch_optional(pool, rows, table->fold_key, sizeof *out->fold_key, ids, count);
    out->passive = bl_fetch_optional(pool, rows, table->passive, sizeof *out->passive, ids, count);
    out->parent = bl_fetch_optional(pool, rows, table->parent, sizeof *out->parent, ids, count);
    out->synthetic = bl_fetch_optional(pool, rows, table->synthetic, 1, ids, count);
    out->time = bl_fetch_optional(pool, rows, table->time, sizeof *out->time, ids, count);
    out->unit = bl_fetch_optional(pool, rows, table->unit, sizeof *out->unit, ids, count);
    out->copies = bl_fetch_optional(pool, rows, table->copies, sizeof *out->copies, ids, count);
}

bool bl_table_take(bl_context *ctx, bl_pool *pool, const bl_table *table, const int64_t *ids,
                   int64_t total, bl_table *out)
{
    bl_table taken = *table;
    taken.rows = bl_layout_of(ctx, total);
    taken.caller_rows = NULL;
    taken.feed = NULL;
    taken.columns = table->feed ? 0 : table->columns;
    int64_t count = taken.rows.count;
    taken.values =
        bl_fetch_optional(pool, table->rows, table->values, bl_row_bytes(table), ids, count);
    bl_take_row_roles(pool, table, ids, &taken);
    taken.input_id = table->input_id ? bl_fetch_optional(pool, table->rows, table->input_id,
                                                         sizeof *ids, ids, count)
                                     : bl_copy(pool, ids, count, sizeof *ids);
    *out = taken;
    return bl_agree(ctx);
}

bool bl_table_sample(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                     int64_t rows, bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    bl_layout layout = bl_layout_of(ctx, BL_MIN(rows, table->rows.total));
    int64_t *ids = BL_NEW(scratch, int64_t, layout.count);
    if (!ids)
        return false;
    bl_stream stream = bl_stream_for(seed, "table.sample");
    for (int64_t i = 0; i < layout.count; i++)
        ids[i] = bl_random_permute(stream, layout.first + i, table->rows.total);
    return bl_table_take(ctx, pool, table, ids, layout.total, out);
}

bool bl_table_project(bl_pool *pool, const bl_table *table, const int *features, int count,
                      bl_table *out)
{
    const bl_table source = *table;
    *out = source;
    table = &source; /* out may be the table itself */
    bool whole = count == table->columns;
    for (int j = 0; features && j < count; j++)
        whole = whole && features[j] == j;
    if (whole || !features)
        return true;
    out->columns = count;
    size_t size = bl_type_size(table->type);
    bl_column *column = BL_NEW(pool, bl_column, count);
    char *values = bl_alloc(pool, table->rows.count * count, size);
    if (!column || !values)
        return false;
    out->column = column;
    out->values = values;
    for (int j = 0; j < count; j++)
        column[j] = table->column[features[j]];
    for (int64_t row = 0; row < table->rows.count; row++) {
        const char *from = (const char *)table->values + (size_t)row * bl_row_bytes(table);
        for (int j = 0; j < count; j++, values += size)
            memcpy(values, from + (size_t)features[j] * size, size);
    }
    return true;
}
