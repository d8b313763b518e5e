#include "neighbor/engine.h"

#include <math.h>

/* A batch of wide rows must still be long enough to repay reading a leaf. */
enum { SHORTEST_BATCH = 128, BATCH_BYTES = 4 << 20 };

bool bl_engine_codes(const bl_engine *engine, bl_pool *pool, int count, bl_codes *codes)
{
    int64_t stride = bl_space_padded(engine->space.width) / 2;
    stride = stride > BL_PANEL_GROUP ? bl_panel_slots(stride) : stride; /* whole cache lines */
    /* Eight rows are read side by side, and must not share cache sets. */
    stride += stride % 256 == 0 ? 16 : 0;
    *codes = (bl_codes){.words = BL_NEW(pool, uint32_t, count * stride),
                        .stride = stride,
                        .norm = BL_NEW(pool, int32_t, count),
                        .error = BL_NEW(pool, float, count),
                        .outside = BL_NEW(pool, double, count)};
    return bl_ok(engine->ctx);
}

bool bl_engine_open(bl_context *ctx, bl_pool *pool, const bl_search *search, bl_engine *engine)
{
    /* A row finds itself like any other, and is taken out of its list at the end. */
    *engine = (bl_engine){.ctx = ctx,
                          .distance = ctx->kernels->distance,
                          .tile = ctx->kernels->tile,
                          .k = search->k +
                               (search->base.table == search->queries.table && !search->group),
                          .farthest = search->farthest,
                          .linking = search->group != NULL,
                          .bound = search->group ? search->radius * search->radius : INFINITY,
                          .silent = search->silent};
    if (!bl_space_of(pool, search->base.table, search->metric, &engine->space))
        return false;
    int width = bl_space_padded(engine->space.width);
    int batch = BL_MIN(BL_LONGEST_BATCH, BL_MAX(SHORTEST_BATCH, BATCH_BYTES / (2 * width)));
    engine->batch = batch = batch / BL_PANEL_GROUP * BL_PANEL_GROUP;
    engine->identity = BL_NEW(pool, uint16_t, batch);
    engine->scores = BL_NEW(pool, int32_t, batch * BL_MAX_CELLS);
    engine->nearest = BL_NEW(pool, uint8_t, batch);
    engine->least = BL_NEW(pool, int32_t, batch);
    engine->visitors = BL_NEW(pool, uint16_t, BL_VISITOR_STRIDE * BL_MAX_CELLS);
    engine->hits = BL_NEW(pool, bl_hit, batch * BL_SCAN_SLOTS / engine->tile->slots_per_hit + 1);
    engine->point = BL_NEW(pool, double, width);
    if (!bl_engine_codes(engine, pool, batch, &engine->codes))
        return false;
    for (int i = 0; i < batch; i++)
        engine->identity[i] = (uint16_t)i;
    return true;
}

bl_rows bl_sample_rows(bl_pool *pool, bl_rows rows, int64_t count, double offset)
{
    const bl_rows sample = {BL_NEW(pool, bl_row, count), count, rows.single};
    for (int64_t i = 0; sample.row && i < count; i++) {
        const int64_t at = (int64_t)(((double)i + offset) * (double)rows.count / (double)count);
        sample.row[i] = (bl_row){rows.row[at].values, rows.row[at].id, i};
    }
    return sample;
}

int64_t bl_common_group(bl_rows rows)
{
    for (int64_t i = 1; i < rows.count; i++)
        if (rows.row[i].id != rows.row->id)
            return -1;
    return rows.count > 0 ? rows.row->id : -1;
}

bl_rows bl_rows_seeking(bl_rows queries, bl_lists lists, bl_rows members, bl_row *out)
{
    const int64_t group = bl_common_group(members);
    bl_rows seeking = {out, 0, queries.single};
    for (int64_t i = 0; out && i < queries.count; i++) {
        out[seeking.count] = queries.row[i];
        seeking.count += bl_seeks_link(lists, &queries.row[i], group);
    }
    return seeking;
}

bl_picks bl_engine_encode(bl_engine *engine, const bl_frame *frame, bl_rows batch)
{
    engine->distance->encode(&engine->space, frame, batch, engine->point, &engine->codes);
    return (bl_picks){&engine->codes, engine->identity, (int)batch.count};
}

bl_lists bl_engine_room(const bl_engine *engine, bl_pool *pool, int64_t count)
{
    uint8_t *status = engine->loop ? BL_NEW(pool, uint8_t, count) : NULL;
    if (engine->loop && !status)
        return (bl_lists){0};
    return (bl_lists){BL_NEW(pool, bl_candidate, count * engine->k), engine->k, status};
}

bl_lists bl_engine_lists(const bl_engine *engine, bl_pool *pool, int64_t count)
{
    bl_lists lists = bl_engine_room(engine, pool, count);
    for (int64_t i = 0; lists.entries && i < count; i++)
        bl_list_reset(bl_list_at(lists, i), lists.k, engine->bound);
    return lists;
}

static void report_progress(const bl_engine *engine)
{
    const double steps = 1e6;
    double here = (double)engine->work_done / (double)BL_MAX(engine->work_total, 1);
    double share = engine->share_before + (1 - engine->share_before) * here;
    bl_progress(engine->ctx, (int64_t)(share * steps), (int64_t)steps);
}

bool bl_engine_advance(bl_engine *engine, int64_t work)
{
    engine->work_done += work;
    if (work > 0 && !engine->silent)
        report_progress(engine);
    return bl_go_on(engine->ctx);
}
