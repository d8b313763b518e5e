#include "table/band.h"

#include "base/stretches.h"
#include "comm/exchange.h"

enum { BAND_BYTES = 1 << 20, MAX_BAND_ROWS = 1 << 16, REMEMBERED_IDS = 1 << 12, RUN_IDS = 1 << 10 };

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

static bool ascends(const int64_t *ids, int64_t count)
{
    for (int64_t i = 0, highest = 0; i < count; highest = BL_MAX(highest, ids[i]), i++)
        if (ids[i] >= 0 && ids[i] < highest)
            return false;
    return true;
}

/* The ids to fetch, and where each record will be among those, counted from 1. */
typedef struct requests {
    int64_t *ids, count;
    int64_t *place;
    int64_t latest[REMEMBERED_IDS];
} requests;

/* An id that comes again soon is asked for once. New rows repeat their few parents many times, and
 * the ranks that hold a rare class would otherwise serve every one of those requests. */
static int64_t request(requests *all, int64_t id, int64_t memory)
{
    int64_t *slot = &all->latest[id % REMEMBERED_IDS];
    if (*slot >= all->count || all->count - *slot > memory || all->ids[*slot] != id) {
        *slot = all->count;
        all->ids[all->count++] = id;
    }
    return *slot;
}

const char **bl_locate(bl_context *ctx, bl_pool *pool, bl_layout layout, const void *records,
                       size_t size, const int64_t *ids, int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    requests wanted = {BL_NEW(scratch, int64_t, count), 0, BL_NEW(scratch, int64_t, count)};
    if (!bl_ok(ctx))
        return NULL;
    /* A streamed array is read in place only where that is in order. */
    const int64_t stretch = bl_stretch_length(ctx, size);
    for (int64_t first = 0; first < count; first += RUN_IDS) {
        const int64_t end = BL_MIN(first + RUN_IDS, count);
        const bool in_place = layout.count / 2 <= stretch || ascends(ids + first, end - first);
        for (int64_t i = first; i < end; i++)
            if (ids[i] >= 0 && !(in_place && bl_layout_holds(layout, ids[i])))
                wanted.place[i] = 1 + request(&wanted, ids[i], stretch);
    }
    const size_t list_bytes = (size_t)count * sizeof(char *);
    const char **found = bl_alloc(pool, 1, list_bytes + (size_t)wanted.count * size);
    char *copies = found ? (char *)found + list_bytes : NULL;
    if (!found || !bl_fetch(ctx, layout, records, size, wanted.ids, wanted.count, copies))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (wanted.place[i] > 0)
            found[i] = copies + (size_t)(wanted.place[i] - 1) * size;
        else if (ids[i] >= 0)
            found[i] = (const char *)records + (size_t)(ids[i] - layout.first) * size;
    }
    return found;
}
