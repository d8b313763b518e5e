/* Fitting a level: a frame round the rows, and a few steps of k-means on the codes of a sample.
 * The centres only decide how fast a search is, so they need not be good to the last step. */
#include <string.h>

#include "base/random.h"
#include "neighbor/level.h"

enum { ORIGIN_SAMPLE = 64, SAMPLE_PER_CELL = 16, SEEDS_PER_ROUND = 8, LLOYD_STEPS = 3 };

/* Below this, squares would underflow where the margins no longer cover it. */
static const double SMALLEST_STEP = 1e-140;

/* Fine codes cost a little more, so they must round this many times less. */
static const double FINE_GAIN = 1.5;

typedef struct fitting {
    bl_engine *engine;
    bl_level *level;
    bl_picks sample; /* in the engine's codes */
    bl_codes centres;
} fitting;

static void find_origin(const bl_space *space, bl_rows rows, double *origin)
{
    int64_t count = BL_MIN(rows.count, ORIGIN_SAMPLE);
    const void *first = rows.row[0].values;
    double share = 1.0 / (double)count;
    for (int64_t i = 1; i < count; i++) {
        const void *values = rows.row[i * rows.count / count].values;
        for (int j = 0; j < space->columns; j++)
            origin[j] +=
                (bl_row_value(values, rows.single, j) - bl_row_value(first, rows.single, j)) *
                share;
    }
    for (int c = 0; c < space->category_count; c++)
        origin[space->category[c]] = 0;
    for (int j = 0; j < space->columns; j++)
        origin[j] += bl_row_value(first, rows.single, j);
}

bl_frame bl_frame_round(const double *origin, bl_extent extent, bl_code code, int width)
{
    const int fraction_bits = bl_fraction_bits(code, bl_code_words(code, width));
    const double steps[] = {[BL_CODE_FINE] =
                                ldexp(extent.coordinate / BL_FINE_LIMIT, fraction_bits),
                            [BL_CODE_INT16] = sqrt(extent.squared_length) / BL_PACKED_RADIUS,
                            [BL_CODE_INT8] = extent.coordinate / BL_INT8_LIMIT,
                            [BL_CODE_SHORT] = BL_MAX(extent.coordinate / BL_SHORT_LIMIT,
                                                     sqrt(extent.squared_half) / BL_SHORT_RADIUS)};
    return (bl_frame){origin, BL_MAX(steps[code] * (1 + 1e-6), SMALLEST_STEP), code};
}

bool bl_fit_frame(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_code code, bl_frame *frame,
                  bl_extent *extent)
{
    double *origin = BL_NEW(pool, double, bl_space_padded(engine->space.columns));
    if (!origin)
        return false;
    find_origin(&engine->space, rows, origin);
    *extent = engine->distance->extent(&engine->space, origin, rows, engine->point);
    const bool finer = code == BL_CODE_INT16 && !engine->farthest &&
                       FINE_GAIN * (extent->coordinate / BL_FINE_LIMIT) <
                           sqrt(extent->squared_length) / BL_PACKED_RADIUS;
    *frame = bl_frame_round(origin, *extent, finer ? BL_CODE_FINE : code, engine->space.width);
    return true;
}

static bool new_panel(const fitting *fit, bl_pool *pool, int rows, bl_tile_panel *panel)
{
    bl_code code = fit->level->frame.code;
    int words = bl_code_words(code, fit->engine->space.width);
    int64_t slots = bl_panel_slots(rows);
    *panel = (bl_tile_panel){BL_NEW(pool, int32_t, slots * (words + 1)), slots, words, code};
    return panel->data != NULL;
}

static void use_centres(fitting *fit, bl_picks centres)
{
    fit->level->cells = centres.count;
    fit->level->centres.slots = bl_panel_slots(centres.count);
    fit->engine->tile->pack(centres, false, fit->level->centres);
}

/* Lowers each sample row's squared distance to its nearest seed, and returns their sum. */
static int64_t approach(const fitting *fit, bl_tile_panel sample, bl_picks seeds, int64_t *squared)
{
    const bl_engine *engine = fit->engine;
    engine->tile->score(sample, seeds, engine->scores);
    for (int s = 0; s < seeds.count; s++) {
        const int32_t *scores = engine->scores + s * sample.slots;
        int32_t half_norm = engine->codes.norm[seeds.row[s]] / 2;
        for (int i = 0; i < fit->sample.count; i++) {
            int64_t distance = BL_MAX(half_norm - scores[i], 0);
            squared[i] = BL_MIN(squared[i], distance);
        }
    }
    int64_t total = 0;
    for (int i = 0; i < fit->sample.count; i++)
        total += squared[i];
    return total;
}

/* k-means++, several seeds a round. The first is the farthest row, so that an outlier cannot keep
 * all the others in one corner of the frame. */
static bool seed_centres(fitting *fit, int cells)
{
    BL_SCRATCH(scratch, fit->engine->ctx);
    bl_tile_panel sample;
    int64_t *squared = BL_NEW(scratch, int64_t, fit->sample.count);
    if (!squared || !new_panel(fit, scratch, fit->sample.count, &sample))
        return false;
    fit->engine->tile->pack(fit->sample, false, sample);
    for (int i = 0; i < fit->sample.count; i++)
        squared[i] = INT64_MAX;
    uint16_t seeds[BL_MAX_CELLS] = {0};
    bl_stream stream = bl_stream_for(0, "neighbor.cells");
    int count = 1;
    for (int known = 0; count < cells;) {
        bl_picks added = {fit->sample.codes, seeds + known, count - known};
        int64_t total = approach(fit, sample, added, squared), passed = 0;
        if (total == 0)
            break;
        known = count;
        int more = BL_MIN(BL_MIN(known, SEEDS_PER_ROUND), cells - known);
        double offset = bl_random_uniform(stream, known, 0);
        for (int i = 0; i < fit->sample.count && count < known + more; i++) {
            passed += squared[i];
            if (squared[i] > 0 && (double)passed * more >= (double)total * (count - known + offset))
                seeds[count++] = (uint16_t)i;
        }
    }
    use_centres(fit, (bl_picks){fit->sample.codes, seeds, count});
    return true;
}

static void add_code(const uint32_t *words, bool bytes, int width, int32_t *restrict sum)
{
    const uint8_t *code = (const uint8_t *)words;
    for (int j = 0; bytes && j < width; j++)
        sum[j] += bl_byte_value(code[j]);
    for (int j = 0; !bytes && j < width; j++) {
        int16_t coordinate = 0;
        memcpy(&coordinate, code + 2 * j, sizeof coordinate);
        sum[j] += coordinate;
    }
}

/* Returns the squared length. Rounding towards zero keeps the mean inside the frame. */
static int64_t store_mean(const int32_t *sum, int members, bool bytes, int width, uint32_t *words)
{
    uint8_t *code = (uint8_t *)words;
    int64_t norm = 0;
    for (int j = 0; j < width; j++) {
        int16_t coordinate = (int16_t)((float)sum[j] / (float)members);
        norm += coordinate * coordinate;
        if (bytes)
            code[j] = (uint8_t)(coordinate + BL_BYTE_ZERO);
        else
            memcpy(code + 2 * j, &coordinate, sizeof coordinate);
    }
    return norm;
}

static void count_members(const fitting *fit, int *members)
{
    const bl_engine *engine = fit->engine;
    engine->tile->score(fit->level->centres, fit->sample, engine->scores);
    engine->tile->highest(engine->scores, (int)fit->level->centres.slots, fit->sample.count,
                          engine->nearest);
    for (int i = 0; i < fit->sample.count; i++)
        members[engine->nearest[i]]++;
}

static void lloyd_step(fitting *fit, int32_t *sums)
{
    const bl_engine *engine = fit->engine;
    int width = bl_space_padded(engine->space.width), members[BL_MAX_CELLS] = {0}, kept = 0;
    bool bytes = bl_code_is_bytes(fit->level->frame.code);
    int fraction_bits = bl_fraction_bits(fit->level->frame.code, fit->level->centres.words);
    count_members(fit, members);
    memset(sums, 0, (size_t)fit->level->cells * width * sizeof *sums);
    for (int i = 0; i < fit->sample.count; i++)
        add_code(engine->codes.words + i * engine->codes.stride, bytes, width,
                 sums + (int64_t)engine->nearest[i] * width);
    for (int64_t c = 0; c < fit->level->cells; c++)
        if (members[c] > 0) {
            int64_t norm = store_mean(sums + c * width, members[c], bytes, width,
                                      fit->centres.words + kept * fit->centres.stride);
            fit->centres.norm[kept] = (int32_t)(norm >> 2 * fraction_bits);
            kept++;
        }
    use_centres(fit, (bl_picks){&fit->centres, engine->identity, kept});
}

/* Orders the centres by always stepping to the nearest one left, and drops those without members.
 */
static bl_picks chain_centres(fitting *fit, uint16_t *order)
{
    const bl_engine *engine = fit->engine;
    bl_picks chain = {&fit->centres, order, fit->level->cells};
    memcpy(order, engine->identity, (size_t)chain.count * sizeof *order);
    engine->tile->score(fit->level->centres, chain, engine->scores);
    for (int next = 1; next < chain.count; next++) {
        const int32_t *scores = engine->scores + order[next - 1] * fit->level->centres.slots;
        int best = next;
        for (int c = next + 1; c < chain.count; c++)
            best = scores[order[c]] > scores[order[best]] ? c : best;
        uint16_t chosen = order[best];
        order[best] = order[next];
        order[next] = chosen;
    }
    use_centres(fit, chain);
    int members[BL_MAX_CELLS] = {0}, kept = 0;
    count_members(fit, members);
    for (int c = 0; c < chain.count; c++)
        if (members[c] > 0)
            order[kept++] = order[c];
    chain.count = kept;
    use_centres(fit, chain);
    return chain;
}

static bool measure_gaps(const fitting *fit, bl_pool *pool, bl_picks centres)
{
    const bl_engine *engine = fit->engine;
    int64_t slots = fit->level->centres.slots;
    float *gap = fit->level->gap = BL_NEW(pool, float, centres.count *slots);
    engine->tile->score(fit->level->centres, centres, engine->scores);
    for (int c = 0; gap && c < centres.count; c++) {
        int32_t half_norm =
            centres.codes->norm[centres.row[c]] / 2 + bl_panel_blur(fit->level->centres);
        for (int64_t at = c * slots; at < (c + 1) * slots; at++)
            gap[at] = sqrtf(2 * (float)(half_norm - engine->scores[at]));
    }
    return gap != NULL;
}

bool bl_level_fit(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_code code, int cells,
                  bl_level *level)
{
    BL_SCRATCH(scratch, engine->ctx);
    *level = (bl_level){.encloses = true};
    fitting fit = {.engine = engine, .level = level};
    int64_t wanted = BL_MAX(cells * SAMPLE_PER_CELL, rows.count / 16);
    bl_extent extent;
    int64_t count = BL_MIN(rows.count, BL_MIN(wanted, engine->batch));
    bl_rows sample = {BL_NEW(scratch, bl_row, count), count, rows.single};
    int32_t *sums = BL_NEW(scratch, int32_t, (int64_t)cells * bl_space_padded(engine->space.width));
    if (!bl_engine_codes(engine, scratch, cells, &fit.centres) ||
        !bl_fit_frame(engine, pool, rows, code, &level->frame, &extent) ||
        !new_panel(&fit, pool, cells, &level->centres))
        return false;
    for (int64_t i = 0; i < count; i++)
        sample.row[i] = rows.row[(extent.farthest + i * rows.count / count) % rows.count];
    level->length = sqrt(extent.squared_length) / level->frame.step;
    fit.sample = bl_engine_encode(engine, &level->frame, sample);
    if (!seed_centres(&fit, cells))
        return false;
    for (int step = 0; step < LLOYD_STEPS; step++)
        lloyd_step(&fit, sums);
    uint16_t order[BL_MAX_CELLS];
    return measure_gaps(&fit, pool, chain_centres(&fit, order));
}
