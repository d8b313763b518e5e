#include "energy/lanes.h"

#include "comm/exchange.h"

enum { MOST_LANE_ROWS = 1 << 17 };

static int64_t id_at(const bl_places *places, int64_t place)
{
    return bl_random_permute(places->order, places->first + place % places->count,
                             places->table.rows.total);
}

bool bl_take_places(bl_pool *pool, const bl_places *places, int64_t most, bl_table *out)
{
    const bl_layout layout = bl_layout_of(pool->ctx, BL_MIN(places->count, most));
    int64_t *ids = BL_NEW(pool, int64_t, layout.count);
    for (int64_t i = 0; ids && i < layout.count; i++)
        ids[i] = id_at(places, layout.first + i);
    return ids && bl_table_take(pool->ctx, pool, &places->table, ids, layout.total, out);
}

/* Collective. Each rank fills one lane, with `count` rows. */
static bool deal_lane(bl_pool *pool, const bl_places *places, int64_t count, bl_lane *lane)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_table *table = &places->table;
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    void *values = bl_alloc(pool, count, bl_row_bytes(table));
    if (!ids || !values)
        return false;
    for (int64_t i = 0; i < count; i++)
        ids[i] = id_at(places, lane->index * count + i);
    lane->table = (bl_table){{count, 0, count}, table->columns, table->type, values};
    return bl_fetch(pool->ctx, table->rows, table->values, bl_row_bytes(table), ids, count, values);
}

int64_t bl_count_lanes(int64_t rows, int fewest)
{
    return BL_MAX(bl_divide_up(rows, MOST_LANE_ROWS), fewest);
}

bool bl_deal_lanes(bl_pool *pool, const bl_places *places, int fewest, bl_lanes *lanes)
{
    const int64_t count = bl_count_lanes(places->count, fewest);
    const int64_t rounds = bl_divide_up(count, pool->ctx->ranks);
    *lanes = (bl_lanes){count, bl_divide_up(places->count, count), BL_NEW(pool, bl_lane, rounds)};
    for (int64_t round = 0; lanes->lane && round < rounds; round++) {
        bl_lane *lane = &lanes->lane[round];
        lane->index = pool->ctx->rank * rounds + round;
        lanes->own += lane->index < count;
        if (!deal_lane(pool, places, lane->index < count ? lanes->rows : 0, lane))
            return false;
    }
    return lanes->lane != NULL;
}
