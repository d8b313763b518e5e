#include "kernel/tile.h"

#include "kernel/simd_int.h"
#ifdef BL_ISA_AMX
#include "kernel/tile_amx.h"
#endif

/* With a check around each access, the unrolled tiles would take half a minute to compile. */
#ifdef BL_SANITIZE
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* A tile is QUERIES queries by one or two vectors of slots, and stays in registers. */
enum { LANES = BL_F_LANES, GROUP = BL_PANEL_GROUP, QUERIES = LANES == 1 ? 4 : LANES == 8 ? 6 : 8 };

/* Each half of a short sum is lifted to the middle of the range of 16 bits. Only in an empty slot
 * do both reach its bottom. */
enum { SHORT_LIFT = 1 << 15, SHORT_EMPTY = 2 * INT16_MIN };

static const bl_code BYTES = BL_FASTEST_CODE;

/* Never in a set without bytes, which so compiles nothing for them. */
INLINE bool in_bytes(bl_tile_panel panel)
{
    return bl_code_is_bytes(BYTES) && bl_code_is_bytes(panel.code);
}

INLINE int32_t lift_of(bl_code code)
{
    return code == BL_CODE_SHORT ? SHORT_LIFT : 0;
}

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

/* Stores bytes as signed, and gives the slot's constant. That also takes away what BL_BYTE_ZERO,
 * which queries keep, adds to a product. */
INLINE int32_t pack_bytes(const uint32_t *code, int words, int32_t half_norm, int32_t *out)
{
    int32_t sum[2] = {0}, first_norm = 0;
    for (int w = 0; w < words; w++) {
        int value[4];
        for (int i = 0; i < 4; i++)
            value[i] = bl_byte_value((uint8_t)(code[w] >> 8 * i));
        sum[0] += value[0] + value[1];
        sum[1] += value[2] + value[3];
        first_norm += value[0] * value[0] + value[1] * value[1];
    }
    for (int w = 0; w < words; w++)
        out[w * GROUP] = (int32_t)(code[w] ^ BL_BYTE_ZERO * 0x01010101U);
    if (BYTES != BL_CODE_SHORT)
        return -half_norm - BL_BYTE_ZERO * (sum[0] + sum[1]);
    const uint32_t low = SHORT_LIFT / 2 - first_norm / 2 - BL_BYTE_ZERO * sum[0];
    const uint32_t high = SHORT_LIFT / 2 - (half_norm - first_norm / 2) - BL_BYTE_ZERO * sum[1];
    return (int32_t)((low & 0xFFFFU) | high << 16);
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
        if (bl_code_is_bytes(panel.code)) {
            out[0] = pack_bytes(code, panel.words, half_norm, out + GROUP);
        } else {
            out[0] = negate ? half_norm : bl_panel_roundings(panel) - half_norm;
            pack_halves(code, panel.words, negate, out + GROUP);
        }
    }
    const int32_t empty = panel.code == BL_CODE_SHORT ? (int32_t)0x80008000U : BL_EMPTY_SCORE;
    for (int slot = rows.count; slot % GROUP != 0; slot++) {
        int32_t *out = slot_data(panel, slot);
        for (int w = 0; w <= panel.words; w++)
            out[w * GROUP] = w == 0 ? empty : 0;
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

/* Products over a range of words. Unless the code is fine, the slots' constants are included, and
 * with them the lift. */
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
            sum[q][v] = vi_sum_start(code == BL_CODE_FINE ? vi_set(0) : vi_load(base[v]), code);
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
            product.score[q][v] = vi_sum_value(sum[q][v < vectors ? v : 0], code);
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

INLINE void lower_short_scores(int32_t *scores, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        scores[i] = scores[i] == SHORT_EMPTY ? BL_EMPTY_SCORE : scores[i] - SHORT_LIFT;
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
#ifdef BL_ISA_AMX
    if (amx_pays(panel.code, panel.words, queries.count)) {
        amx_score(panel, queries, scores);
        return;
    }
#endif
    if (panel.code == BL_CODE_FINE)
        score_as(panel, BL_CODE_FINE, queries, scores);
    else if (in_bytes(panel))
        score_as(panel, BYTES, queries, scores);
    else
        score_as(panel, BL_CODE_INT16, queries, scores);
    if (panel.code == BL_CODE_SHORT)
        lower_short_scores(scores, queries.count * panel.slots);
}

/* The thresholds of one group of queries, lifted as the scores are. */
typedef struct gates {
    int32_t least[QUERIES], half_norm[QUERIES];
    const int32_t *slot_least;
    bool both;
} gates;

INLINE void open_gates(gates *gate, bl_code code, const query_group *group,
                       const int32_t *query_least, const int32_t *norm)
{
    for (int q = 0; q < QUERIES; q++) {
        const int32_t least = query_least[group->row[q]] + lift_of(code);
        gate->least[q] = code == BL_CODE_SHORT && least <= SHORT_EMPTY ? SHORT_EMPTY + 1 : least;
        gate->half_norm[q] = (norm[group->row[q]] >> 1) + lift_of(code);
    }
    __asm__(""
            : "+m"(gate->least), "+m"(gate->half_norm)); /* a vector is spread from memory for free,
                                                            unlike from a register */
}

/* A score as the slot's own threshold takes it. */
INLINE bl_vi for_slot(const gates *gate, int q, bl_vi score)
{
    return vi_sub(score, vi_set(gate->half_norm[q]));
}

/* Most tiles have no survivor, so one test covers the tile. A difference that wraps can only make
 * it pass needlessly. */
INLINE bool any_passes(const tile *product, const gates *gate, int slot, int vectors)
{
    bl_vi excess = vi_set(-1), best[2] = {vi_set(INT32_MIN), vi_set(INT32_MIN)};
    UNROLL
    for (int q = 0; q < QUERIES; q++) {
        bl_vi highest = vectors == 2 ? vi_max(product->score[q][0], product->score[q][1])
                                     : product->score[q][0];
        excess = vi_max(excess, vi_sub(highest, vi_set(gate->least[q])));
        for (int v = 0; gate->both && v < vectors; v++)
            best[v] = vi_max(best[v], for_slot(gate, q, product->score[q][v]));
    }
    for (int v = 0; gate->both && v < vectors; v++)
        excess = vi_max(excess, vi_sub(best[v], vi_load(gate->slot_least + slot + v * LANES)));
    return vi_at_least_bits(excess, vi_set(0)) != 0;
}

INLINE bl_hit *filter_tile(bl_tile_panel panel, bl_code code, const query_group *group,
                           const gates *gate, int slot, int vectors, bl_hit *next)
{
    tile product = multiply(panel, code, group, slot, vectors);
    if (!any_passes(&product, gate, slot, vectors))
        return next;
    UNROLL
    for (int q = 0; q < QUERIES; q++) {
        uint32_t mask = 0;
        for (int v = 0; v < vectors; v++) {
            uint32_t bits = vi_at_least_bits(product.score[q][v], vi_set(gate->least[q]));
            if (gate->both)
                bits |= vi_at_least_bits(for_slot(gate, q, product.score[q][v]),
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
    uint16_t spare[QUERIES];
    bl_hit *next = hits;
    for (int first = 0; first < queries.count; first += QUERIES) {
        query_group group = group_at(queries, first, spare);
        gates gate = {.slot_least = slot_least, .both = both};
        open_gates(&gate, code, &group, query_least, queries.codes->norm);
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
    if (in_bytes(panel))
        return filter_as(panel, BYTES, queries, query_least, both, slot_least, hits);
    if (panel.code == BL_CODE_FINE)
        return filter_as(panel, BL_CODE_FINE, queries, query_least, both, slot_least, hits);
    return filter_as(panel, BL_CODE_INT16, queries, query_least, both, slot_least, hits);
}

static int filter(bl_tile_panel panel, bl_picks queries, const int32_t *query_least,
                  const int32_t *slot_least, bl_hit *hits)
{
#ifdef BL_ISA_AMX
    if (amx_pays(panel.code, panel.words, queries.count))
        return amx_filter(panel, queries, query_least, slot_least, hits);
#endif
    return slot_least ? filter_sides(panel, queries, query_least, true, slot_least, hits)
                      : filter_sides(panel, queries, query_least, false, NULL, hits);
}

/* The base's rows come in no order, so each pair asks for a later one's. */
static void products(const uint32_t *queries, const uint32_t *base, int64_t stride,
                     const bl_row_pair *pairs, int count, int32_t *out)
{
    enum { AHEAD = 4 };
    for (int i = 0; i < count; i++) {
        const int32_t *a = (const int32_t *)queries + pairs[i].query * stride;
        const int32_t *b = (const int32_t *)base + pairs[i].base * stride;
        const uint32_t *later = base + pairs[i + AHEAD < count ? i + AHEAD : i].base * stride;
        bl_vi_sum sum = vi_sum_start(vi_set(0), BL_CODE_INT16);
        for (int64_t w = 0; w < stride; w += GROUP) {
            __builtin_prefetch(later + w);
            for (int lane = 0; lane < GROUP; lane += LANES)
                sum = vi_sum_add(sum, vi_load(a + w + lane), vi_load(b + w + lane), BL_CODE_INT16);
        }
        out[i] = vi_total(vi_sum_value(sum, BL_CODE_INT16));
    }
}

static double pair_cycles(bl_code code, int words)
{
#ifdef BL_ISA_AMX
    if (amx_pays(code, words, AMX_SIDE))
        return amx_pair_cycles(words);
#endif
    (void)code;
    const double per_word = BYTES == BL_CODE_INT8 ? 0.55 : LANES == 8 ? 0.65 : 1;
    return (per_word * words + 2) / LANES;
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
    BL_FASTEST_CODE, pair_cycles, pack, score, filter,
    products,        highest,     kth,  reach, 2 * LANES < GROUP ? 2 * LANES : GROUP};
