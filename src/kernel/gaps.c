#include "kernel/gaps.h"

#include "kernel/simd_int.h"

#ifdef BL_SANITIZE
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif

enum { LANES = BL_F_LANES, SLOTS = BL_GROUP_SLOTS, OFFSET = BL_NARROW_LIMIT + 1 };

static const bl_code NARROW_CODE = BL_FASTEST_CODE;

/* A tile is some queries by some vectors of slots, and stays in registers. */
enum { MOST_QUERIES = 8, MOST_VECTORS = 4 };

INLINE int run_end(int first, int words)
{
    return first + BL_NARROW_RUN < words ? first + BL_NARROW_RUN : words;
}

/* Scales the two bytes from `half` on of each word to the radius, rounding towards zero. */
static void shorten(int8_t *bytes, int count, int half, int32_t squared)
{
    const double factor = BL_NARROW_RADIUS / sqrt(squared);
    for (int j = half; j < count; j += 4)
        for (int i = j; i < j + 2; i++)
            bytes[i] = (int8_t)(bytes[i] * factor);
}

/* Returns how many halves of the run were too long. */
INLINE int fit_run(int8_t *bytes, int count, int32_t *norm)
{
    int32_t all = 0, second = 0;
    for (int j = 0; j < count; j++)
        all += bytes[j] * bytes[j];
    for (int j = 2; all > BL_NARROW_RADIUS * BL_NARROW_RADIUS && j < count; j += 4)
        second += bytes[j] * bytes[j] + bytes[j + 1] * bytes[j + 1];
    const int32_t squared[2] = {all - second, second};
    int shortened = 0;
    for (int half = 0; half < 2; half++) {
        if (squared[half] > BL_NARROW_RADIUS * BL_NARROW_RADIUS) {
            shorten(bytes, count, 2 * half, squared[half]);
            shortened++;
        }
    }
    for (int j = 0; shortened && j < count; j++)
        *norm += bytes[j] * bytes[j];
    *norm += shortened ? 0 : all;
    return shortened;
}

static float encode_narrow(int words, const int16_t *point, int32_t factor, uint32_t *code)
{
    int32_t norm = 0, shortened = 0;
    int64_t moved = 0; /* squared, in 256ths */
    for (int first = 0; first < words; first += BL_NARROW_RUN) {
        const int count = 4 * (run_end(first, words) - first);
        int8_t bytes[4 * BL_NARROW_RUN] = {0};
        int32_t rests = 0;
        for (int j = 0; j < count; j++) {
            const int32_t scaled = point[4 * first + j] * factor + (1 << 15);
            const int32_t whole = scaled >> 16, rest = (scaled >> 8 & 255) - 128;
            const int32_t below = whole < BL_NARROW_LIMIT ? whole : BL_NARROW_LIMIT;
            bytes[j] = (int8_t)(below > -BL_NARROW_LIMIT ? below : -BL_NARROW_LIMIT);
            rests += rest * rest;
        }
        moved += rests;
        shortened += fit_run(bytes, count, &norm);
        uint8_t *out = (uint8_t *)(code + 1 + first);
        for (int j = 0; j < count; j++)
            out[j] = (uint8_t)(bytes[j] + OFFSET);
    }
    code[0] = (uint32_t)norm / 2;
    return (sqrtf((float)moved) + sqrtf(4.0F * (float)words)) / 255 +
           sqrtf((float)(2 * BL_NARROW_RUN * shortened));
}

static float encode(bl_code_format format, const int16_t *point, int32_t factor, uint32_t *code)
{
    if (format.narrow)
        return encode_narrow(format.words, point, factor, code);
    int32_t norm = 0;
    for (int j = 0; j < 2 * format.words; j++)
        norm += point[j] * point[j];
    code[0] = (uint32_t)norm / 2;
    memcpy(code + 1, point, (size_t)format.words * sizeof *code);
    return 0;
}

static void add(bl_code_format format, const uint32_t *code, int32_t *restrict sums)
{
    const uint8_t *bytes = (const uint8_t *)(code + 1);
    for (int j = 0; format.narrow && j < 4 * format.words; j++)
        sums[j] += bytes[j] - OFFSET;
    for (int j = 0; !format.narrow && j < 2 * format.words; j++) {
        int16_t half;
        memcpy(&half, bytes + 2 * j, sizeof half);
        sums[j] += half;
    }
}

/* Slots hold signed bytes. Queries keep their offset, so this notes what that adds to products. */
INLINE void remove_offsets(bl_code_format format, int32_t *group)
{
    for (int first = 0; first < format.words; first += BL_NARROW_RUN) {
        const int end = run_end(first, format.words);
        uint32_t pairs[SLOTS] = {0};
        for (int w = first; w < end; w++) {
            uint32_t *row = (uint32_t *)group + (bl_row_of_words(format) + w) * SLOTS;
            for (int s = 0; s < SLOTS; s++) {
                pairs[s] += (row[s] & 0x00FF00FFU) + (row[s] >> 8 & 0x00FF00FFU);
                row[s] = (row[s] + 0x01010101U * (128 - OFFSET)) ^ 0x80808080U;
            }
        }
        for (int s = 0; s < SLOTS; s++) {
            const int32_t low =
                OFFSET * ((int32_t)(pairs[s] & 0xFFFF) - 2 * OFFSET * (end - first));
            const int32_t high = OFFSET * ((int32_t)(pairs[s] >> 16) - 2 * OFFSET * (end - first));
            group[BL_ROW_OF_OFFSETS * SLOTS + s] += low + high;
            group[(BL_ROW_OF_RUN_OFFSETS + first / BL_NARROW_RUN) * SLOTS + s] =
                (int32_t)(((uint32_t)-low & 0xFFFF) | (uint32_t)-high << 16);
        }
    }
}

static void pack(bl_code_format format, const uint32_t *const *codes, int count, int32_t *group)
{
    int32_t *words = group + bl_row_of_words(format) * SLOTS;
    for (int s = 0; s < SLOTS; s++) {
        const uint32_t *code = codes[s < count ? s : 0];
        group[BL_ROW_OF_HALF_NORMS * SLOTS + s] = (int32_t)code[0] + 1;
        group[BL_ROW_OF_OFFSETS * SLOTS + s] = (int32_t)code[0] + 1;
        for (int w = 0; w < format.words; w++)
            words[w * SLOTS + s] = (int32_t)code[1 + w];
    }
    if (format.narrow)
        remove_offsets(format, group);
}

/* An unrolled loop. */
#define EACH(index, count) UNROLL for (int(index) = 0; (index) < (count); (index)++)

/* Where a tile reads, and where it stores its gaps less the queries' half norms. */
typedef struct tile {
    const uint32_t *const *query;
    const int32_t *slots[MOST_VECTORS]; /* in the first row of their group */
    int64_t row, words;                 /* where the coordinates start, and their number */
    int32_t *gaps;
} tile;

/* Sets that have no sums of bytes add their products to those of int16. */
INLINE bl_vi_sum add_products(bl_vi_sum sum, bl_vi query, bl_vi slots, bl_code code, bool narrow)
{
    if (!narrow || code != BL_CODE_INT16)
        return vi_sum_add(sum, query, slots, code);
#if defined(BL_ISA_NEON)
    const int8x16_t a = vreinterpretq_s8_s32(query), b = vreinterpretq_s8_s32(slots);
    sum.low = vpadalq_s16(sum.low, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    sum.high = vpadalq_s16(sum.high, vmull_high_s8(a, b));
#elif defined(BL_ISA_PORTABLE)
    for (int bits = 0; bits < 32; bits += 8)
        sum += (query >> bits & 127) * (int8_t)(slots >> bits);
#endif
    return sum;
}

/* Short sums take one run of words, and start from what undoes the queries' offset in it. */
INLINE void subtract_products(const tile *t, int queries, int vectors, bool narrow, int64_t w,
                              int64_t end)
{
    const bl_code code = narrow ? NARROW_CODE : BL_CODE_INT16;
    const bool in_runs = code == BL_CODE_SHORT;
    const int64_t run = w / BL_NARROW_RUN;
    const uint32_t *query[MOST_QUERIES];
    const int32_t *first[MOST_VECTORS];
    bl_vi_sum sum[MOST_QUERIES][MOST_VECTORS];
    EACH (v, vectors)
        first[v] = t->slots[v] + t->row * SLOTS;
    EACH (q, queries) {
        query[q] = t->query[q] + 1;
        EACH (v, vectors)
            sum[q][v] = vi_sum_start(
                in_runs ? vi_load(t->slots[v] + (BL_ROW_OF_RUN_OFFSETS + run) * SLOTS) : vi_set(0),
                code);
    }
    do {
        bl_vi slots[MOST_VECTORS];
        EACH (v, vectors)
            slots[v] = vi_load(first[v] + w * SLOTS);
        EACH (q, queries) {
            const bl_vi word = vi_set((int32_t)query[q][w]);
            EACH (v, vectors)
                sum[q][v] = add_products(sum[q][v], word, slots[v], code, narrow);
        }
    } while (++w < end);
    int32_t *const gaps = t->gaps;
    EACH (v, vectors) {
        const int32_t *from =
            run ? gaps + v * LANES
                : t->slots[v] + (in_runs ? BL_ROW_OF_HALF_NORMS : BL_ROW_OF_OFFSETS) * SLOTS;
        EACH (q, queries)
            vi_store(gaps + q * BL_COMPARED_SLOTS + v * LANES,
                     vi_sub(vi_load(from + (run ? q * BL_COMPARED_SLOTS : 0)),
                            vi_sum_value(sum[q][v], code)));
    }
}

INLINE void multiply(const tile *t, int queries, int vectors, bool narrow)
{
    if (!narrow)
        subtract_products(t, queries, vectors, false, 0, t->words);
    else if (NARROW_CODE != BL_CODE_SHORT)
        subtract_products(t, queries, vectors, true, 0, t->words);
    else
        for (int w = 0; w < t->words; w += BL_NARROW_RUN)
            subtract_products(t, queries, vectors, true, w, run_end(w, (int)t->words));
}

/* Each shape is a function of its own, which leaves its loop all the registers. */
#define TILE(name, queries, vectors)                                                               \
    static __attribute__((noinline)) void name(const tile *t, bool narrow)                         \
    {                                                                                              \
        multiply(t, queries, vectors, narrow);                                                     \
    }

typedef struct shape {
    void (*multiply)(const tile *t, bool narrow);
    int queries, vectors;
} shape;

#if defined(BL_ISA_AVX512)
TILE(one_group, 8, 1)
TILE(two_groups, 8, 2)
TILE(three_groups, 6, 3)
TILE(four_groups, 6, 4)
static const shape shapes[] = {
    {one_group, 8, 1}, {two_groups, 8, 2}, {three_groups, 6, 3}, {four_groups, 6, 4}};
#define SHAPE_FOR(groups) shapes[(groups)-1]
#else
enum { QUERIES = LANES == 8 ? 6 : 4 };
TILE(two_vectors, QUERIES, 2)
#define SHAPE_FOR(groups) ((shape){two_vectors, QUERIES, 2})
#endif

INLINE void finish_gaps(const bl_gap_block *block, int query, const int32_t *products)
{
    const bl_vi less = vi_set(-(int32_t)block->query[query][0]),
                limit = vi_set(block->query_limit[query]);
    uint64_t near_query = 0, near_slot = 0;
    for (int slot = 0; slot < block->groups * SLOTS; slot += LANES) {
        const bl_vi gap = vi_sub(vi_load(products + slot), less);
        vi_store(block->gaps + query * BL_COMPARED_SLOTS + slot, gap);
        near_query |= (uint64_t)vi_at_least_bits(limit, gap) << slot;
        near_slot |= (uint64_t)vi_at_least_bits(vi_load(block->slot_limit + slot), gap) << slot;
    }
    block->near_query[query] = near_query;
    block->near_slot[query] = near_slot;
}

static void compare(bl_code_format format, const bl_gap_block *given)
{
    const bl_gap_block block = *given; /* a copy, which the stores cannot alias */
    const shape form = SHAPE_FOR(block.groups);
    _Alignas(64) int32_t products[MOST_QUERIES * BL_COMPARED_SLOTS];
    const uint32_t *query[MOST_QUERIES];
    tile t = {query, {0}, bl_row_of_words(format), format.words};
    for (int first = 0; first < block.queries; first += form.queries) {
        /* A last tile is filled up with the last query. */
        const int count =
            block.queries - first < form.queries ? block.queries - first : form.queries;
        for (int q = 0; q < form.queries; q++)
            query[q] = block.query[first + (q < count ? q : count - 1)];
        for (int q = first + count; q < first + 2 * count && q < block.queries; q++)
            for (int w = 0; w < format.words + 16 && w < 128; w += 16)
                __builtin_prefetch(block.query[q] + (w < format.words ? w : format.words));
        for (int slot = 0; slot < block.groups * SLOTS; slot += form.vectors * LANES) {
            for (unsigned v = 0; v < (unsigned)form.vectors; v++)
                t.slots[v] = block.group[(slot + v * LANES) / SLOTS] + (slot + v * LANES) % SLOTS;
            t.gaps = products + slot;
            form.multiply(&t, format.narrow);
        }
        for (int q = 0; q < count; q++)
            finish_gaps(&block, first + q, products + q * BL_COMPARED_SLOTS);
    }
}

const struct bl_gaps_kernels BL_KERNELS(gaps) = {encode, add, pack, compare};
