/* Steering rows through a level. fit.c makes one. */
#include "neighbor/level.h"

#include <string.h>

/* Covers the float32 roundings of the radii and of the tests on them. */
static const double FLOAT_SLACK = 1 + 1e-5;

bl_picks bl_level_locate(bl_engine *engine, const bl_level *level, bl_rows batch)
{
    bl_picks all = bl_engine_encode(engine, &level->frame, batch);
    engine->tile->score(level->centres, all, engine->scores);
    engine->tile->highest(engine->scores, (int)level->centres.slots, all.count, engine->nearest);
    return all;
}

static void widen(const bl_engine *engine, const bl_level *level, int count, bl_spread *spread)
{
    int64_t squared[BL_MAX_CELLS] = {0};
    float error = spread->error;
    int blur = bl_panel_blur(level->centres);
    for (int i = 0; i < count; i++) {
        int cell = engine->nearest[i];
        int64_t score = engine->scores[i * level->centres.slots + cell];
        squared[cell] = BL_MAX(squared[cell], engine->codes.norm[i] - 2 * score + blur);
        error = BL_MAX(error, engine->codes.error[i]);
    }
    spread->error = error;
    for (int cell = 0; cell < level->cells; cell++) {
        float radius = (float)(sqrt((double)squared[cell]) * FLOAT_SLACK);
        spread->radius[cell] = BL_MAX(spread->radius[cell], radius);
    }
}

void bl_level_group(bl_engine *engine, const bl_level *level, bl_rows rows, bl_spread *spread,
                    uint8_t *cell, bl_row *out, int64_t *first)
{
    for (int64_t done = 0; done < rows.count; done += engine->batch) {
        int count = bl_level_locate(engine, level, bl_engine_batch(engine, rows, done)).count;
        memcpy(cell + done, engine->nearest, (size_t)count);
        if (spread)
            widen(engine, level, count, spread);
    }

    int64_t next[BL_MAX_CELLS] = {0};
    for (int64_t i = 0; i < rows.count; i++)
        next[cell[i]]++;
    first[0] = 0;
    for (int c = 0; c < level->cells; c++) {
        first[c + 1] = first[c] + next[c];
        next[c] = first[c];
    }
    for (int64_t i = 0; i < rows.count; i++)
        out[next[cell[i]]++] = rows.row[i];
}

uint64_t bl_level_reach(const bl_engine *engine, const bl_level *level, int row, double radius)
{
    if (radius < 0)
        return 0;
    int slots = (int)level->centres.slots;
    int nearest = engine->nearest[row];
    const int32_t *scores = engine->scores + row * slots;
    bl_ball ball = {scores, engine->codes.norm[row],
                    scores[nearest] - 2 * bl_panel_blur(level->centres),
                    (float)(radius * FLOAT_SLACK)};
    return engine->tile->reach(ball, slots, level->spread.radius, level->gap + nearest * slots) &
           UINT64_MAX >> (BL_MAX_CELLS - level->cells);
}

void bl_level_reach_all(bl_engine *engine, const bl_level *level, bl_rows queries, bl_lists lists,
                        uint64_t *reached)
{
    for (int64_t first = 0; first < queries.count; first += engine->batch) {
        bl_rows batch = bl_engine_batch(engine, queries, first);
        for (int i = 0; i < batch.count; i++)
            __builtin_prefetch(bl_list_at(lists, batch.row[i].place));
        bl_level_locate(engine, level, batch);
        for (int i = 0; i < batch.count; i++) {
            double bound = bl_list_at(lists, batch.row[i].place)->key;
            reached[first + i] =
                bl_level_reach(engine, level, i, bl_level_radius(engine, level, i, bound));
        }
    }
}

bl_rows bl_rows_reaching(bl_rows queries, const uint64_t *reached, int cell, bl_row *out)
{
    enum { STRETCH = 64 };
    int64_t count = 0;
    for (int64_t first = 0; first < queries.count; first += STRETCH) {
        uint64_t taken = 0, length = BL_MIN(STRETCH, queries.count - first);
        for (uint64_t i = 0; i < length; i++)
            taken |= (reached[first + i] >> cell & 1) << i;
        for (; taken; taken &= taken - 1)
            out[count++] = queries.row[first + __builtin_ctzll(taken)];
    }
    return (bl_rows){out, count, queries.single};
}
