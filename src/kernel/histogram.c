#include "kernel/histogram.h"

#include "kernel/simd.h"

enum {
    STRIP_COLUMNS = 8, /* whose histograms' addresses fit the registers */
    BAND_COLUMNS = 64,
    CHUNK_ROWS = 64 /* stay in the first cache from one strip to the next */
};

typedef struct chunk {
    const int32_t *rows;
    const int32_t *next; /* as many rows, to prefetch: those of a deep node lie far apart */
    int64_t count;
} chunk;

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Inlined with a constant width. */
__attribute__((always_inline)) static inline void add_strip(const bl_binned *table, int column,
                                                            int width, chunk rows,
                                                            const bl_pair *pairs,
                                                            bl_pair *histogram)
{
    bl_pair *sums[STRIP_COLUMNS];
    for (int c = 0; c < width; c++)
        sums[c] = histogram + table->first_bin[column + c];
    const uint8_t *bins = table->bins + column;
    const int64_t stride = table->columns;
    for (int64_t i = 0; i < rows.count; i++) {
        if (column == 0)
            __builtin_prefetch(pairs + rows.next[i]);
        __builtin_prefetch(bins + rows.next[i] * stride);
        const uint8_t *row = bins + rows.rows[i] * stride;
        bl_pair pair = pairs[rows.rows[i]];
#pragma GCC unroll 8
        for (int c = 0; c < width; c++)
            sums[c][row[c]] += pair;
    }
}

static void add_band(const bl_binned *table, int column, int end, const int32_t *rows,
                     int64_t count, const bl_pair *pairs, bl_pair *histogram)
{
    for (int64_t first = 0; first < count; first += CHUNK_ROWS) {
        chunk part = {.rows = rows + first, .count = smaller(count - first, CHUNK_ROWS)};
        part.next = rows + smaller(first + part.count, count - part.count);
        int c = column;
        for (; c + STRIP_COLUMNS <= end; c += STRIP_COLUMNS)
            add_strip(table, c, STRIP_COLUMNS, part, pairs, histogram);
        for (; c + 3 <= end; c += 3)
            add_strip(table, c, 3, part, pairs, histogram);
        for (; c < end; c++)
            add_strip(table, c, 1, part, pairs, histogram);
    }
}

/* A wide table is taken in bands, whose histograms fit the second cache. */
static void add(const bl_binned *table, const int32_t *rows, int64_t count, const bl_pair *pairs,
                bl_pair *histogram)
{
    for (int column = 0; column < table->columns; column += BAND_COLUMNS)
        add_band(table, column, (int)smaller(column + BAND_COLUMNS, table->columns), rows, count,
                 pairs, histogram);
}

static void subtract(bl_pair *restrict from, const bl_pair *sums, int64_t count)
{
    int64_t *values = (int64_t *)from;
    for (int64_t i = 0; i < 2 * count; i++)
        values[i] -= ((const int64_t *)sums)[i];
}

/* AVX2 has no such conversion, but each half fits the digits of a constant. */
INLINE double to_double(int64_t value)
{
#if defined(BL_ISA_AVX2)
    const uint64_t high = (uint64_t)value >> 32 ^ UINT64_C(0x4530000080000000);
    const uint64_t low = ((uint64_t)value & UINT32_MAX) | UINT64_C(0x4330000000000000);
    double upper = 0, lower = 0;
    memcpy(&upper, &high, sizeof upper);
    memcpy(&lower, &low, sizeof lower);
    return (upper - (0x1p84 + 0x1p63 + 0x1p52)) + lower;
#else
    return (double)value;
#endif
}

static int best_cut(bl_cut_search *search, const bl_pair *sums, int count, const uint8_t *allowed)
{
    enum { MOST_BINS = 256, GROUP = 16 };
    int64_t left[MOST_BINS][2];
    double above[MOST_BINS], below[MOST_BINS];
    bl_pair sum = {0, 0};
    const int padded = (count + GROUP - 1) / GROUP * GROUP;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        sum += sums[i];
        memcpy(left[i], &sum, sizeof sum);
    }
    for (int i = count; i < padded; i++)
        memcpy(left[i], &sum, sizeof sum);
    const double ridge = search->ridge, least = search->least_curvature + ridge;
    const double gradient = (double)search->total[0],
                 curvature = (double)search->total[1] + 2 * ridge;
    double best = search->score;
    int64_t hopeful = 0;
    for (int i = 0; i < padded; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): set up to padded */
        const double g_left = to_double(left[i][0]), g_right = gradient - g_left;
        const double h_left = to_double(left[i][1]) + ridge, h_right = curvature - h_left;
        const double both = g_left * g_left * h_right + g_right * g_right * h_left;
        above[i] = ((h_left < least) | (h_right < least)) ? 0 : both;
        below[i] = h_left * h_right;
        hopeful |= above[i] > best * below[i] ? 1 : 0;
    }
    if (!hopeful) /* which spares most columns the divisions */
        return 0;
    for (int i = 0; allowed && i < padded; i++)
        above[i] = i < count && allowed[i] ? above[i] : 0;
    bl_vd highest = vd_set(best);
    for (int i = 0; i < padded; i += BL_D_LANES) {
        const bl_vd score = vd_load(above + i) / vd_load(below + i);
        vd_store(above + i, score);
        highest = vd_if_less(highest, score, score, highest);
    }
    double lane[BL_D_LANES];
    vd_store(lane, highest);
    for (int i = 0; i < BL_D_LANES; i++)
        best = lane[i] > best ? lane[i] : best;
    for (int i = 0; best > search->score && i < count; i++)
        if (above[i] == best) {
            search->score = best;
            return i + 1;
        }
    return 0;
}

const struct bl_histogram_kernels BL_KERNELS(histogram) = {add, subtract, best_cut};
