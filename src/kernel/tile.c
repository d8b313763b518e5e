#include "kernel/tile.h"

#include "kernel/simd_int.h"

/* With a check around each access, the unrolled tiles would take half a minute to compile. */
#ifdef BL_SANITIZE
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* A tile is QUERIES queries by one or two vectors of slots, and stays in registers. */
enum { LANES = BL_F_LANES, GROUP = BL_PANEL_GROUP, QUERIES = LANES == 16 ? 8 : 4 };

typedef struct query_group {
    const uint32_t *words[QUERIES];
    const uint16_t *row;
    int count; /* queries left, from this group on */
} query_group;

typedef struct tile {
    bl_vi score[QUERIES][2];
} tile;

INLINE int32_t *slot_data(bl_tile_panel panel, uint64_t slot)
{
    return panel.data + slot / GROUP * GROUP * (panel.words + 1) + slot % GROUP;
}

/* Stores bytes as signed. Queries keep their 128, so this returns what that adds to a product. */
INLINE int32_t pack_bytes(const uint32_t *code, int words, int32_t *out)
{
    int32_t sum = 0;
    for (int w = 0; w < words; w++) {
        uint32_t pairs = (code[w] & 0x00FF00FFU) + (code[w] >> 8 & 0x00FF00FFU);
        sum += (int32_t)((pairs & 0xFFFFU) + (pairs >> 16)) - 4 * 128;
        out[w * GROUP] = (int32_t)(code[w] ^ 0x80808080U);
    }
    return 128 * sum;
}

INLINE void pack_halves(const uint32_t *code, int words, bool negate, int32_t *out)
{
    for (int w = 0; w < words; w++) {
        uint32_t negated = (-code[w] & 0xFFFFU) | -(code[w] & 0xFFFF0000U);
        out[w * GROUP] = (int32_t)(negate ? negated : code[w]);
    }
}

static void pack(bl_picks rows, bool negate, bl_tile_panel panel)
{
    for (int slot = 0; slot < rows.count; slot++) {
        const uint32_t *code = rows.codes->words + rows.row[slot] * rows.codes->stride;
        int32_t *out = slot_data(panel, slot), half_norm = rows.codes->norm[rows.row[slot]] / 2;
        if (panel.code == BL_CODE_INT8) {
            out[0] = -half_norm - pack_bytes(code, panel.words, out + GROUP);
        } else {
            out[0] = negate ? half_norm : bl_panel_roundings(panel) - half_norm;
            pack_halves(code, panel.words, negate, out + GROUP);
        }
    }
    for (int slot = rows.count; slot % GROUP != 0; slot++) {
        int32_t *out = slot_data(panel, slot);
        for (int w = 0; w <= panel.words; w++)
            out[w * GROUP] = w == 0 ? BL_EMPTY_SCORE : 0;
    }
}

/* The last group is filled up, in `spare`, with its last query. */
INLINE query_group group_at(bl_picks queries, int first, uint16_t *spare)
{
    query_group group = {.row = queries.row + first, .count = queries.count - first};
    if (group.count < QUERIES) {
        for (int q = 0; q < QUERIES; q++)
            spare[q] = group.row[q < group.count ? q : group.count - 1];
        group.row = spare;
    }
    UNROLL
    for (int q = 0; q < QUERIES; q++)
        group.words[q] = queries.codes->words + group.row[q] * queries.codes->stride;
    return group;
}

/* Products over a range of words. Unless the code is fine, the slots' constants are included. */
INLINE tile multiply_words(bl_tile_panel panel, bl_code code, const query_group *group, int slot,
                           int vectors, int64_t first, int64_t end)
{
    const int32_t *base[2] = {slot_data(panel, slot),
                              slot_data(panel, slot + (vectors - 1) * LANES)};
    bl_vi_sum sum[QUERIES][2];
    UNROLL
    for (int q = 0; q < QUERIES; q++)
        for (int v = 0; v < vectors; v++)
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): vectors is 1 or 2 */
            sum[q][v] = vi_sum_start(code == BL_CODE_FINE ? vi_set(0) : vi_load(base[v]));
    int64_t w = first;
    do {
        bl_vi rows[2] = {vi_load(base[0] + (w + 1) * GROUP), vi_load(base[1] + (w + 1) * GROUP)};
        UNROLL
        for (int q = 0; q < QUERIES; q++) {
            bl_vi query = vi_set((int32_t)group->words[q][w]);
            for (int v = 0; v < vectors; v++)
                sum[q][v] = vi_sum_add(sum[q][v], query, rows[v], code);
        }
    } while (++w < end);
    tile product;
    UNROLL
    for (int q = 0; q < QUERIES; q++)
        for (int v = 0; v < 2; v++)
            product.score[q][v] = vi_sum_value(sum[q][v < vectors ? v : 0]);
    return product;
}

INLINE tile multiply(bl_tile_panel panel, bl_code code, const query_group *group, int slot,
                     int vectors)
{
    if (code != BL_CODE_FINE)
        return multiply_words(panel, code, group, slot, vectors, 0, panel.words);
    int shift = 2 * bl_fraction_bits(code, panel.words);
    tile total;
    for (int q = 0; q < QUERIES; q++)
        for (int v = 0; v < 2; v++)
            total.score[q][v] = vi_load(slot_data(panel, slot + v * (vectors - 1) * LANES));
    for (int first = 0; first < panel.words; first += BL_FINE_WORDS) {
        int end = first + BL_FINE_WORDS < panel.words ? first + BL_FINE_WORDS : panel.words;
        tile part = multiply_words(panel, code, group, slot, vectors, first, end);
        for (int q = 0; q < QUERIES; q++)
            for (int v = 0; v < 2; v++)
                total.score[q][v] = vi_add_shifted(total.score[q][v], part.score[q][v], shift);
    }
    return total;
}

INLINE void score_tile(bl_tile_panel panel, bl_code code, const query_group *group, int slot,
                       int vectors, int32_t *scores)
{
    tile product = multiply(panel, code, group, slot, vectors);
    UNROLL
    for (int q = 0; q < QUERIES; q++)
        for (int v = 0; q < group->count && v < vectors; v++)
            vi_store(scores + q * panel.slots + slot + v * LANES, product.score[q][v]);
}

INLINE void score_as(bl_tile_panel panel, bl_code code, bl_picks queries, int32_t *scores)
{
    uint16_t spare[QUERIES];
    for (int first = 0; first < queries.count; first += QUERIES) {
        query_group group = group_at(queries, first, spare);
        int slot = 0;
        for (; slot + 2 * LANES <= panel.slots; slot += 2 * LANES)
            score_tile(panel, code, &group, slot, 2, scores + first * panel.slots);
        if (slot < panel.slots)
            score_tile(panel, code, &group, slot, 1, scores + first * panel.slots);
    }
}

static void score(bl_tile_panel panel, bl_picks queries, int32_t *scores)
{
    if (LANES == 16 && panel.code == BL_CODE_INT8)
        score_as(panel, BL_CODE_INT8, queries, scores);
    else if (LANES == 16 && panel.code == BL_CODE_INT16_FUSED)
        score_as(panel, BL_CODE_INT16_FUSED, queries, scores);
    else if (panel.code == BL_CODE_FINE)
        score_as(panel, BL_CODE_FINE, queries, scores);
    else
        score_as(panel, BL_CODE_INT16, queries, scores);
}

typedef struct gates {
    const int32_t *query_least, *slot_least, *norm;
    bool both;
} gates;

INLINE bl_vi least_of(const gates *gate, const query_group *group, int q)
{
    return vi_set(gate->query_least[group->row[q]]);
}

/* A score as the slot's own threshold takes it. */
INLINE bl_vi for_slot(const gates *gate, const query_group *group, int q, bl_vi score)
{
    return vi_sub(score, vi_set(gate->norm[group->row[q]] >> 1));
}

/* Most tiles have no survivor, so one test covers the tile. A difference that wraps can only make
 * it pass needlessly. */
INLINE bool any_passes(const tile *product, const query_group *group, const gates *gate, int slot,
                       int vectors)
{
    bl_vi excess = vi_set(-1), best[2] = {vi_set(INT32_MIN), vi_set(INT32_MIN)};
    UNROLL
    for (int q = 0; q < QUERIES; q++) {
        bl_vi highest = vectors == 2 ? vi_max(product->score[q][0], product->score[q][1])
                                     : product->score[q][0];
        excess = vi_max(excess, vi_sub(highest, least_of(gate, group, q)));
        for (int v = 0; gate->both && v < vectors; v++)
            best[v] = vi_max(best[v], for_slot(gate, group, q, product->score[q][v]));
    }
    for (int v = 0; gate->both && v < vectors; v++)
        excess = vi_max(excess, vi_sub(best[v], vi_load(gate->slot_least + slot + v * LANES)));
    return vi_at_least_bits(excess, vi_set(0)) != 0;
}

INLINE bl_hit *filter_tile(bl_tile_panel panel, bl_code code, const query_group *group,
                           const gates *gate, int slot, int vectors, bl_hit *next)
{
    tile product = multiply(panel, code, group, slot, vectors);
    if (!any_passes(&product, group, gate, slot, vectors))
        return next;
    UNROLL
    for (int q = 0; q < QUERIES; q++) {
        uint32_t mask = 0;
        for (int v = 0; v < vectors; v++) {
            uint32_t bits = vi_at_least_bits(product.score[q][v], least_of(gate, group, q));
            if (gate->both)
                bits |= vi_at_least_bits(for_slot(gate, group, q, product.score[q][v]),
                                         vi_load(gate->slot_least + slot + v * LANES));
            mask |= bits << v * LANES;
        }
        *next = (bl_hit){group->row[q], (uint16_t)slot, mask};
        next += (mask != 0) & (q < group->count);
    }
    return next;
}

INLINE int filter_as(bl_tile_panel panel, bl_code code, bl_picks queries,
                     const int32_t *query_least, bool both, const int32_t *slot_least, bl_hit *hits)
{
    const gates gate = {query_least, slot_least, queries.codes->norm, both};
    uint16_t spare[QUERIES];
    bl_hit *next = hits;
    for (int first = 0; first < queries.count; first += QUERIES) {
        query_group group = group_at(queries, first, spare);
        int slot = 0;
        for (; slot + 2 * LANES <= panel.slots; slot += 2 * LANES)
            next = filter_tile(panel, code, &group, &gate, slot, 2, next);
        if (slot < panel.slots)
            next = filter_tile(panel, code, &group, &gate, slot, 1, next);
    }
    return (int)(next - hits);
}

INLINE int filter_sides(bl_tile_panel panel, bl_picks queries, const int32_t *query_least,
                        bool both, const int32_t *slot_least, bl_hit *hits)
{
    if (LANES == 16 && panel.code == BL_CODE_INT8)
        return filter_as(panel, BL_CODE_INT8, queries, query_least, both, slot_least, hits);
    if (LANES == 16 && panel.code == BL_CODE_INT16_FUSED)
        return filter_as(panel, BL_CODE_INT16_FUSED, queries, query_least, both, slot_least, hits);
    if (panel.code == BL_CODE_FINE)
        return filter_as(panel, BL_CODE_FINE, queries, query_least, both, slot_least, hits);
    return filter_as(panel, BL_CODE_INT16, queries, query_least, both, slot_least, hits);
}

static int filter(bl_tile_panel panel, bl_picks queries, const int32_t *query_least,
                  const int32_t *slot_least, bl_hit *hits)
{
    return slot_least ? filter_sides(panel, queries, query_least, true, slot_least, hits)
                      : filter_sides(panel, queries, query_least, false, NULL, hits);
}

static void highest(const int32_t *scores, int slots, int count, uint8_t *positions)
{
    for (int i = 0; i < count; i++, scores += slots) {
        bl_vi best = vi_load(scores);
        for (int slot = LANES; slot < slots; slot += LANES)
            best = vi_max(best, vi_load(scores + slot));
        best = vi_set(vi_largest(best));
        uint64_t found = 0;
        for (int slot = 0; slot < slots; slot += LANES)
            found |= (uint64_t)vi_at_least_bits(vi_load(scores + slot), best) << slot;
        positions[i] = (uint8_t)__builtin_ctzll(found);
    }
}

/* Ranks the highest scores of FOLDED interleaved parts. Few of the top k share a part. */
static int32_t kth_of_parts(const int32_t *scores, int slots, int k)
{
    enum { FOLDED = 2 * GROUP };
    int32_t best[FOLDED], rank[FOLDED];
    for (int part = 0; part < FOLDED; part += LANES) {
        bl_vi high = vi_set(BL_EMPTY_SCORE);
        for (int slot = part; slot < slots; slot += FOLDED)
            high = vi_max(high, vi_load(scores + slot));
        vi_store(best + part, high);
    }
    for (int part = 0; part < FOLDED; part += LANES) {
        bl_vi count = vi_set(0), own = vi_load(best + part);
        UNROLL
        for (int other = 0; other < FOLDED; other++)
            count = vi_count_at_least(count, vi_set(best[other]), own);
        vi_store(rank + part, count);
    }
    int32_t value = BL_EMPTY_SCORE;
    for (int part = 0; part < FOLDED; part++) {
        int32_t offered = rank[part] >= k ? best[part] : BL_EMPTY_SCORE;
        value = offered > value ? offered : value;
    }
    return value;
}

static int32_t kth(const int32_t *scores, int slots, int k)
{
    if (k <= 12)
        return kth_of_parts(scores, slots, k);
    int32_t high = BL_EMPTY_SCORE;
    for (int slot = 0; slot < slots; slot++)
        high = scores[slot] > high ? scores[slot] : high;
    /* Bisects the depth below the highest score as a float's bits, for a relative precision. */
    int32_t value = BL_EMPTY_SCORE;
    for (uint32_t low = 0x3F000000, top = 0x4F000000; top - low > 1U << 16;) {
        uint32_t middle = low + (top - low) / 2;
        float depth = 0;
        memcpy(&depth, &middle, sizeof depth);
        int64_t deep = high - (int64_t)depth;
        int32_t trial = deep > BL_EMPTY_SCORE ? (int32_t)deep : BL_EMPTY_SCORE, reached = 0;
        for (int slot = 0; slot < slots; slot++)
            reached += scores[slot] >= trial;
        value = reached >= k ? trial : value;
        top = reached >= k ? middle : top;
        low = reached >= k ? low : middle;
    }
    return value;
}

static uint64_t reach(bl_ball ball, int slots, const float *radius, const float *gap)
{
    bl_vi half_norm = vi_set(ball.norm / 2), best = vi_set(ball.best);
    bl_vf own = vf_set(ball.radius);
    uint64_t missed = 0;
    for (int slot = 0; slot < slots; slot += LANES) {
        bl_vi scores = vi_load(ball.scores + slot);
        bl_vf half_squared = vi_to_float(vi_sub(half_norm, scores));
        bl_vf touching = own + vf_load(radius + slot);
        unsigned apart = vf_less_bits(touching * touching, half_squared + half_squared);
        unsigned behind =
            vf_less_bits(own * vf_load(gap + slot), vi_to_float(vi_sub(best, scores)));
        missed |= (uint64_t)(apart | behind) << slot;
    }
    return ~missed;
}

const struct bl_tile_kernels BL_KERNELS(tile) = {
    vi_best_code, pack, score, filter, highest, kth, reach, 2 * LANES < GROUP ? 2 * LANES : GROUP};
