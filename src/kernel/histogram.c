#include "kernel/histogram.h"

#include <string.h>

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

static int64_t partition(const uint8_t *bins, const uint8_t *goes_right, int32_t *rows,
                         int64_t count, int32_t *spare)
{
    int64_t right = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t row = rows[i];
        rows[i - right] = row;
        spare[right] = row;
        right += goes_right[bins[row]];
    }
    memcpy(rows + count - right, spare, (size_t)right * sizeof *rows);
    return count - right;
}

const struct bl_histogram_kernels BL_KERNELS(histogram) = {.add = add, .partition = partition};
