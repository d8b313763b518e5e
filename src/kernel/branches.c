#include "kernel/branches.h"

#include "kernel/simd.h"

enum { MOST_UPPER_LEVELS = 12, MOST_EXITS = 1024, CHUNK_ROWS = 1024 };

/* All rows pass so many upper nodes in the time that they take for one lower level. */
enum { NODES_PER_LEVEL = BL_F_LANES == 16 ? 64 : BL_F_LANES == 8 ? 40 : 20 };

INLINE int bit_of(const uint8_t *mask, unsigned bin)
{
    return mask[bin / 8] >> bin % 8 & 1;
}

INLINE int is_beyond(const bl_branch *node, uint8_t bin)
{
    return (uint8_t)(bin - node->first) > node->span;
}

/* Leaves 0 for a bin whose bit is not set, and more for the others. */
static void look_up_bits(const uint8_t *mask, const uint8_t *bins, int count, uint8_t *out)
{
    int i = 0;
#if defined(BL_ISA_AVX512) || defined(BL_ISA_AVX2)
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)mask));
    const __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)mask + 1));
    const __m256i bits = _mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201));
    const __m256i nibble = _mm256_set1_epi8(15);
    for (; i + 32 <= count; i += 32) {
        const __m256i bin = _mm256_loadu_si256((const __m256i *)(bins + i));
        const __m256i byte = _mm256_srli_epi16(bin, 3) & nibble;
        _mm256_storeu_si256((__m256i *)(out + i),
                            _mm256_blendv_epi8(_mm256_shuffle_epi8(low, byte),
                                               _mm256_shuffle_epi8(high, byte), bin) &
                                _mm256_shuffle_epi8(bits, bin & nibble));
    }
#elif defined(BL_ISA_NEON)
    const uint8x16x2_t table = {{vld1q_u8(mask), vld1q_u8(mask + 16)}};
    for (; i + 16 <= count; i += 16) {
        const uint8x16_t bin = vld1q_u8(bins + i);
        vst1q_u8(out + i, vqtbl2q_u8(table, bin >> 3) & vdupq_n_u8(1) << (bin & 7));
    }
#endif
    for (; i < count; i++)
        out[i] = (uint8_t)bit_of(mask, bins[i]);
}

static int upper_levels(bl_branches tree, int32_t root)
{
    int32_t queue[2 * MOST_EXITS];
    int best = 0, lowest = 0, splits = 0;
    queue[0] = root;
    for (int level = 1, next = 0; level <= MOST_UPPER_LEVELS && level <= tree.node[root].height;
         level++) {
        for (const int end = 2 * splits + 1; next < end; next++) {
            const bl_branch node = tree.node[queue[next]];
            if (node.height == 0)
                continue;
            if (++splits == MOST_EXITS)
                return best;
            queue[2 * splits - 1] = node.child;
            queue[2 * splits] = node.child + 1;
        }
        if (splits - level * NODES_PER_LEVEL < lowest) {
            lowest = splits - level * NODES_PER_LEVEL;
            best = level;
        }
    }
    return best;
}

/* For each row, the number of the exit by which it would leave the upper levels from some node.
 * Most nodes have exits that agree in the high byte, and leave that unset. */
typedef struct exit_numbers {
    _Alignas(64) uint8_t low[BL_DESCENT_ROWS];
    uint8_t high[BL_DESCENT_ROWS + 64];
} exit_numbers;

typedef struct top {
    bl_branches tree;
    const uint8_t *bins;
    int count, exits;
    int32_t exit[MOST_EXITS]; /* their nodes */
    exit_numbers spare[MOST_UPPER_LEVELS];
    _Alignas(64) uint8_t bits[BL_DESCENT_ROWS];
} top;

/* One byte of the numbers on one side of a node: an array, or if that is NULL the same for all. */
typedef struct side {
    const uint8_t *each;
    uint8_t all;
} side;

typedef uint8_t bytes __attribute__((vector_size(BL_F_LANES > 4 ? 4 * BL_F_LANES : 16)));
typedef int8_t signed_bytes __attribute__((vector_size(sizeof(bytes))));

INLINE bytes load_bytes(const uint8_t *from)
{
    bytes some;
    memcpy(&some, from, sizeof some);
    return some;
}

INLINE bytes if_above(bytes a, signed_bytes limit, bytes yes, bytes no)
{
#if defined(BL_ISA_AVX512)
    return (bytes)_mm512_mask_blend_epi8(_mm512_cmpgt_epi8_mask((__m512i)a, (__m512i)limit),
                                         (__m512i)no, (__m512i)yes);
#else
    return no ^ ((no ^ yes) & (bytes)((signed_bytes)a > limit));
#endif
}

INLINE void choose_between(bl_branch node, const uint8_t *bins, int64_t count, side left,
                           side right, uint8_t *out)
{
    const bytes zero = {0}, shift = zero + (uint8_t)(128 - node.first);
    const signed_bytes limit = (signed_bytes)(zero + (uint8_t)(node.span - 128));
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i += sizeof(bytes)) {
        const bytes chosen = if_above(load_bytes(bins + i) + shift, limit,
                                      right.each ? load_bytes(right.each + i) : zero + right.all,
                                      left.each ? load_bytes(left.each + i) : zero + left.all);
        memcpy(out + i, &chosen, sizeof chosen);
    }
}

/* Inlined for each kind of sides. */
INLINE void choose(bl_branch node, const uint8_t *bins, int count, side left, side right,
                   uint8_t *out)
{
    if (left.each && right.each)
        choose_between(node, bins, count, left, right, out);
    else if (left.each)
        choose_between(node, bins, count, left, (side){NULL, right.all}, out);
    else if (right.each)
        choose_between(node, bins, count, (side){NULL, left.all}, right, out);
    else
        choose_between(node, bins, count, (side){NULL, left.all}, (side){NULL, right.all}, out);
}

/* Of the exits from first up to end: their byte at `shift`, in an array only if they differ there.
 */
INLINE side side_of(const uint8_t *each, int first, int end, int shift)
{
    return (side){first >> shift != (end - 1) >> shift ? each : NULL, (uint8_t)(first >> shift)};
}

static void find_exits(top *t, int32_t at, int levels, exit_numbers *out)
{
    bl_branch node = t->tree.node[at];
    const int first = t->exits;
    if (levels == 0 || node.height == 0) {
        t->exit[t->exits++] = at;
        return;
    }
    find_exits(t, node.child, levels - 1, out);
    const int middle = t->exits;
    exit_numbers *other = middle - first > 1 ? &t->spare[levels - 1] : out;
    find_exits(t, node.child + 1, levels - 1, other);

    const uint8_t *bins = t->bins + t->tree.offset[at];
    if (node.scattered) {
        look_up_bits(t->tree.masks + at * t->tree.mask_stride, bins, t->count, t->bits);
        bins = t->bits;
        node.first = node.span = 0;
    }
    const int end = t->exits;
    choose(node, bins, t->count, side_of(out->low, first, middle, 0),
           side_of(other->low, middle, end, 0), out->low);
    if (first >> 8 != (end - 1) >> 8)
        choose(node, bins, t->count, side_of(out->high, first, middle, 8),
               side_of(other->high, middle, end, 8), out->high);
}

/* All rows descend a level at a time, so that their loads overlap and nothing branches on them. */
INLINE void step_down(bl_branches tree, const uint8_t *bins, int64_t count, bool scattered,
                      int32_t *restrict leaf)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        const uint32_t at = (uint32_t)leaf[i];
        const uint8_t bin = (bins + i)[tree.offset[at]];
        leaf[i] = tree.node[at].child + (scattered ? bit_of(tree.masks + at * tree.mask_stride, bin)
                                                   : is_beyond(&tree.node[at], bin));
    }
}

static void descend(bl_branches tree, int32_t root, int upper, const uint8_t *bins, int count,
                    int32_t *leaf)
{
    top t;
    t.tree = tree, t.bins = bins, t.count = count, t.exits = 0;
    exit_numbers exits;
    memset(exits.low, 0, (size_t)count);
    memset(exits.high, 0, (size_t)count);
    find_exits(&t, root, upper, &exits);
    int levels = 0;
    bool scattered = false;
    for (int e = 0; e < t.exits; e++) {
        const bl_branch *node = &tree.node[t.exit[e]];
        levels = node->height > levels ? node->height : levels;
        scattered |= node->any_scattered;
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        leaf[i] = t.exit[exits.low[i] | exits.high[i] << 8];
    for (; levels > 0; levels--)
        if (scattered)
            step_down(tree, bins, count, true, leaf);
        else
            step_down(tree, bins, count, false, leaf);
}

/* Deals rows to left and right, and returns how many went right. left may lie at or before rows,
 * and both may be written as far as if all rows went there. */
static int deal(const int32_t *rows, const uint8_t *goes_right, int count, int32_t *left,
                int32_t *right)
{
    int i = 0, rights = 0;
#if defined(BL_ISA_AVX512)
    for (; i + 16 <= count; i += 16) {
        const __m128i flags = _mm_loadu_si128((const __m128i *)(goes_right + i));
        const __mmask16 mask = _mm_test_epi8_mask(flags, flags);
        const __m512i some = _mm512_loadu_si512(rows + i);
        _mm512_storeu_si512(left + i - rights, _mm512_maskz_compress_epi32((__mmask16)~mask, some));
        _mm512_storeu_si512(right + rights, _mm512_maskz_compress_epi32(mask, some));
        rights += __builtin_popcount(mask);
    }
#elif defined(BL_ISA_AVX2)
    static const int32_t set_lanes[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    while (i + 16 <= count) {
        const __m128i flags = _mm_loadu_si128((const __m128i *)(goes_right + i));
        unsigned lefts = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(flags, _mm_setzero_si128()));
        for (int part = 0; part < 4; part++, i += 4, lefts >>= 4) {
            const __m128 some = _mm_loadu_ps((const float *)(rows + i));
            _mm_storeu_ps(
                (float *)(left + i - rights),
                _mm_permutevar_ps(some, _mm_loadu_si128((const __m128i *)set_lanes[lefts & 15])));
            _mm_storeu_ps(
                (float *)(right + rights),
                _mm_permutevar_ps(some, _mm_loadu_si128((const __m128i *)set_lanes[~lefts & 15])));
            rights += __builtin_popcount(~lefts & 15);
        }
    }
#endif
    for (; i < count; i++) {
        const int32_t row = rows[i];
        left[i - rights] = right[rights] = row;
        rights += goes_right[i] != 0;
    }
    return rights;
}

/* The bins are fetched first, so that no store waits for a load that misses the cache. */
static int64_t partition(const uint8_t *mask, const uint8_t *column, int64_t stride, int32_t *rows,
                         int64_t count, int32_t *spare)
{
    uint8_t goes_right[CHUNK_ROWS];
    int64_t rights = 0;
    for (int64_t first = 0; first < count; first += CHUNK_ROWS) {
        const int size = (int)(count - first < CHUNK_ROWS ? count - first : CHUNK_ROWS);
#pragma GCC unroll 4
        for (int i = 0; i < size; i++)
            goes_right[i] = column[rows[first + i] * stride];
        look_up_bits(mask, goes_right, size, goes_right);
        rights += deal(rows + first, goes_right, size, rows + first - rights, spare + rights);
    }
    memcpy(rows + count - rights, spare, (size_t)rights * sizeof *rows);
    return count - rights;
}

const struct bl_branches_kernels BL_KERNELS(branches) = {upper_levels, descend, partition};
