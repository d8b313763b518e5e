#include "table/band.h"

#include "comm/exchange.h"

enum { BAND_BYTES = 1 << 20, MAX_BAND_ROWS = 1 << 16, REMEMBERED_IDS = 1 << 12 };

bl_bands bl_bands_of(const bl_context *ctx, int64_t total, int64_t length)
{
    int64_t most_blocks = bl_divide_up(bl_divide_up(total, BL_BLOCK_ROWS), ctx->ranks);
    int64_t most_rows = BL_MIN(total, most_blocks * BL_BLOCK_ROWS);
    return (bl_bands){bl_layout_of(ctx, total), length, bl_divide_up(most_rows, length)};
}

int64_t bl_band_length(size_t row_bytes)
{
    int64_t fitting = BAND_BYTES / (int64_t)BL_MAX(row_bytes, 1);
    return BL_MAX(1, BL_MIN(fitting, MAX_BAND_ROWS));
}

bl_band bl_band_at(bl_bands bands, int64_t round)
{
    int64_t row = BL_MIN(round * bands.length, bands.rows.count);
    return (bl_band){row, BL_MIN(bands.length, bands.rows.count - row)};
}

bl_table bl_table_of_band(const bl_table *table, bl_band band, const void *values)
{
    return (bl_table){.rows = {table->rows.total, table->rows.first + band.row, band.count},
                      .columns = table->columns,
                      .type = table->type,
                      .values = values,
                      .column = table->column,
                      .image = {table->image[0], table->image[1], table->image[2]}};
}

bool bl_visit_table(const bl_table *table, bl_band range, int64_t length, bl_table_visitor *visit,
                    void *user)
{
    if (!table->values && table->feed)
        return table->feed->visit(table->feed, range, length, visit, user);
    for (int64_t row = range.row, end = row + range.count; row < end; row += length) {
        const char *values = (const char *)table->values + (size_t)row * bl_row_bytes(table);
        bl_table band = bl_table_of_band(table, (bl_band){row, BL_MIN(length, end - row)}, values);
        if (!visit(user, &band, row))
            return false;
    }
    return true;
}

/* An id that comes again soon is asked for once. New rows repeat their few parents many times, and
 * the ranks that hold a rare class would otherwise serve every one of those requests. */
static int64_t list_remote(bl_layout layout, const int64_t *ids, int64_t count, int64_t *remote,
                           int64_t *place)
{
    int64_t listed = 0, latest[REMEMBERED_IDS] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (ids[i] < 0 || bl_layout_holds(layout, ids[i]))
            continue;
        int64_t *slot = &latest[ids[i] % REMEMBERED_IDS];
        if (*slot >= listed || remote[*slot] != ids[i]) {
            *slot = listed;
            remote[listed++] = ids[i];
        }
        place[i] = *slot;
    }
    return listed;
}

const char **bl_locate(bl_context *ctx, bl_pool *pool, bl_layout layout, const void *records,
                       size_t size, const int64_t *ids, int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    const char **found = BL_NEW(pool, const char *, count);
    int64_t *remote = BL_NEW(scratch, int64_t, count), *place = BL_NEW(scratch, int64_t, count);
    if (!found || !remote || !place)
        return NULL;
    int64_t remote_count = list_remote(layout, ids, count, remote, place);
    char *copies = bl_alloc(pool, remote_count, size);
    if (!copies || !bl_fetch(ctx, layout, records, size, remote, remote_count, copies))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (bl_layout_holds(layout, ids[i]))
            found[i] = (const char *)records + (size_t)(ids[i] - layout.first) * size;
        else if (ids[i] >= 0)
            found[i] = copies + (size_t)place[i] * size;
    }
    return found;
}
