#include "kernel/convolution.h"

#include "kernel/matrix.h"
#include "kernel/simd.h"

#if defined(BL_SOFT_FMA)
#include "kernel/matrix_soft.h"

static void add_runs(const bl_window_product *p, int64_t column, int64_t first_row, int64_t rows,
                     float sums[][BL_MATRIX_LANES])
{
    panel right;
    for (int64_t r = 0; r < p->runs; r++) {
        for (int64_t k = 0; k < p->length; k += RUN) {
            const float *left = p->left + bl_offset(p->left_runs, r) + k * p->left_step;
            fill_panel(&right, p->right + bl_offset(p->right_runs, r) + k * p->right_step + column,
                       p->right_step, p->length - k);
            for (int64_t i = 0; i < rows; i++)
                add_run(&right, left + bl_offset(p->left_rows, first_row + i), p->left_step,
                        sums[i]);
        }
    }
}

static void multiply(const bl_window_product *p)
{
    enum { ROWS = 64 };
    float sums[ROWS][BL_MATRIX_LANES];
    for (int64_t column = 0; column < p->columns; column += BL_MATRIX_LANES) {
        for (int64_t first = 0; first < p->rows; first += ROWS) {
            const int64_t rows = p->rows - first < ROWS ? p->rows - first : ROWS;
            for (int64_t i = 0; i < rows; i++) {
                const float *start =
                    p->continues ? p->out + bl_offset(p->out_rows, first + i) : p->start;
                for (int j = 0; j < BL_MATRIX_LANES; j++)
                    sums[i][j] = start ? start[column + j] : 0;
            }
            add_runs(p, column, first, rows, sums);
            for (int64_t i = 0; i < rows; i++) {
                float *out = p->out + bl_offset(p->out_rows, first + i) + column;
                for (int j = 0; j < BL_MATRIX_LANES; j++)
                    out[j] = bl_ended(p->ending, sums[i][j], out[j]);
            }
        }
    }
}
#else
/* The tiles of matrix.c, but a narrow one takes the nine weights of a channel at once. */
enum { TILE_VECTORS = BL_REGISTERS / 8, TILE_ROWS = 6, NARROW_ROWS = 9 };

typedef bl_vf tile[NARROW_ROWS][TILE_VECTORS];

/* Over rows i and vectors v. Unrolled, so that with constant sizes the sums stay in registers. */
// clang-format off
#define FOR_TILE                                                                                   \
    _Pragma("GCC unroll 9") for (int i = 0; i < rows; i++)                                         \
    _Pragma("GCC unroll 4") for (int64_t v = 0; v < vectors; v++)
// clang-format on

INLINE void add_runs(const bl_window_product *p, int64_t row, int64_t column, int rows, int vectors,
                     tile sums)
{
    const float *left[NARROW_ROWS];
#pragma GCC unroll 9
    for (int i = 0; i < rows; i++)
        left[i] = p->left + bl_offset(p->left_rows, row + i);
    int64_t r = 0;
    do {
        const float *right = p->right + bl_offset(p->right_runs, r) + column;
        int64_t at = bl_offset(p->left_runs, r);
        const int64_t end = at + p->length * p->left_step;
        do {
            FOR_TILE sums[i][v] =
                vf_fma(vf_set(left[i][at]), vf_load(right + v * BL_F_LANES), sums[i][v]);
            right += p->right_step;
            at += p->left_step;
        } while (at != end);
    } while (++r < p->runs);
}

INLINE float *place_of(const bl_window_product *p, int64_t row, int64_t column, int64_t vector)
{
    return p->out + bl_offset(p->out_rows, row) + column + vector * BL_F_LANES;
}

INLINE void multiply_tile(const bl_window_product *p, int64_t row, int64_t column, int rows,
                          int vectors)
{
    const bl_vf zero = vf_set(0), leak = vf_set(BL_LEAK);
    tile sums;
    if (p->continues)
        FOR_TILE sums[i][v] = vf_load(place_of(p, row + i, column, v));
    else if (p->start)
        FOR_TILE sums[i][v] = vf_load(p->start + column + v * BL_F_LANES);
    else
        FOR_TILE sums[i][v] = zero;
    add_runs(p, row, column, rows, vectors, sums);
    if (p->ending == BL_ACTIVATED)
        FOR_TILE sums[i][v] = vf_max(sums[i][v], sums[i][v] * leak);
    else if (p->ending == BL_TIMES_SLOPE)
        FOR_TILE sums[i][v] = vf_if_less(zero, vf_load(place_of(p, row + i, column, v)), sums[i][v],
                                         sums[i][v] * leak);
    FOR_TILE vf_store(place_of(p, row + i, column, v), sums[i][v]);
}

/* Takes tiles from this row on, and gives the first row that is left. Each size has a function of
 * its own, since in one large function GCC runs out of registers. */
#define TILES(name, height, vectors)                                                               \
    static __attribute__((noinline)) int64_t name(const bl_window_product *restrict p,             \
                                                  int64_t row, int64_t column)                     \
    {                                                                                              \
        for (; row + (height) <= p->rows; row += (height))                                         \
            multiply_tile(p, row, column, height, vectors);                                        \
        return row;                                                                                \
    }

#define STRIP(name, height, vectors)                                                               \
    TILES(name##_tiles, height, vectors)                                                           \
    TILES(name##_fours, 4, vectors)                                                                \
    TILES(name##_twos, 2, vectors)                                                                 \
    TILES(name##_ones, 1, vectors)                                                                 \
    static void name(const bl_window_product *p, int64_t column)                                   \
    {                                                                                              \
        const int64_t row = name##_fours(p, name##_tiles(p, 0, column), column);                   \
        name##_ones(p, name##_twos(p, row, column), column);                                       \
    }

STRIP(wide_strip, TILE_ROWS, TILE_VECTORS)
STRIP(double_strip, NARROW_ROWS, 2)
STRIP(single_strip, NARROW_ROWS, 1)

static void multiply(const bl_window_product *p)
{
    int64_t column = 0;
    for (; column + TILE_VECTORS * BL_F_LANES <= p->columns; column += TILE_VECTORS * BL_F_LANES)
        wide_strip(p, column);
    if (TILE_VECTORS * BL_F_LANES <= BL_MATRIX_LANES)
        return;
    for (; column + 2 * BL_F_LANES <= p->columns; column += 2 * BL_F_LANES)
        double_strip(p, column);
    if (column < p->columns)
        single_strip(p, column);
}
#endif

static float *pixel_of(bl_pixels plane, int64_t y, int64_t x)
{
    return plane.values + y * plane.line + x * plane.pixel;
}

static void pool(bl_pixels large, bl_pixels small, int64_t channels, float *choices)
{
    for (int64_t y = 0; y < small.height; y++) {
        for (int64_t x = 0; x < small.width; x++, choices += channels) {
            const int64_t right = 2 * x + 1 < large.width ? large.pixel : 0;
            const int64_t down = 2 * y + 1 < large.height ? large.line : 0;
            const int64_t places[] = {0, right, down, down + right};
            const float *from = pixel_of(large, 2 * y, 2 * x);
            float *to = pixel_of(small, y, x);
            int64_t c = 0;
            for (; c + BL_F_LANES <= channels; c += BL_F_LANES) {
                bl_vf most = vf_load(from + c), choice = vf_set(0);
                for (int k = 1; k < 4; k++) {
                    const bl_vf value = vf_load(from + places[k] + c);
                    choice = vf_if_less(most, value, vf_set((float)k), choice);
                    most = vf_max(value, most);
                }
                vf_store(to + c, most);
                vf_store(choices + c, choice);
            }
            for (; c < channels; c++) {
                int choice = 0;
                for (int k = 1; k < 4; k++)
                    choice = from[places[choice] + c] < from[places[k] + c] ? k : choice;
                to[c] = from[places[choice] + c];
                choices[c] = (float)choice;
            }
        }
    }
}

static void unpool(bl_pixels large, bl_pixels small, int64_t channels, const float *choices)
{
    for (int64_t y = 0; y < large.height; y++) {
        for (int64_t x = 0; x < large.width; x++) {
            const float place = (float)(2 * (y & 1) + (x & 1));
            const float *chosen = choices + ((y >> 1) * small.width + (x >> 1)) * channels;
            const float *from = pixel_of(small, y >> 1, x >> 1);
            float *to = pixel_of(large, y, x);
            int64_t c = 0;
            for (; c + BL_F_LANES <= channels; c += BL_F_LANES) {
                const bl_vf gap = vf_load(chosen + c) - vf_set(place);
                vf_store(to + c, vf_if_less(gap * gap, vf_set(1), vf_load(from + c), vf_set(0)));
            }
            for (; c < channels; c++)
                to[c] = chosen[c] == place ? from[c] : 0;
        }
    }
}

INLINE void copy(float *to, const float *from, int64_t count)
{
    int64_t c = 0;
    for (; c + BL_F_LANES <= count; c += BL_F_LANES)
        vf_store(to + c, vf_load(from + c));
    for (; c < count; c++)
        to[c] = from[c];
}

INLINE void add(float *to, const float *from, int64_t count)
{
    int64_t c = 0;
    for (; c + BL_F_LANES <= count; c += BL_F_LANES)
        vf_store(to + c, vf_load(to + c) + vf_load(from + c));
    for (; c < count; c++)
        to[c] += from[c];
}

static void repeat(bl_pixels large, bl_pixels small, int64_t channels, int shift)
{
    const bool whole_lines = shift == 0 && large.pixel == channels && small.pixel == channels;
    for (int64_t y = 0; y < large.height; y++) {
        if (whole_lines)
            copy(pixel_of(large, y, 0), pixel_of(small, y, 0), large.width * channels);
        for (int64_t x = 0; !whole_lines && x < large.width; x++)
            copy(pixel_of(large, y, x), pixel_of(small, y >> shift, x >> shift), channels);
    }
}

static void collect(bl_pixels large, bl_pixels small, int64_t channels, int shift)
{
    if (shift == 0) {
        repeat(small, large, channels, 0); // NOLINT(readability-suspicious-call-argument)
        return;
    }
    for (int64_t y = 0; y < large.height; y++) {
        for (int64_t x = 0; x < large.width; x++) {
            if ((x | y) & 1)
                add(pixel_of(small, y >> 1, x >> 1), pixel_of(large, y, x), channels);
            else
                copy(pixel_of(small, y >> 1, x >> 1), pixel_of(large, y, x), channels);
        }
    }
}

static void add_rows(const float *values, int64_t rows, int64_t step, int64_t columns, float *sums)
{
    for (int64_t i = 0; i < rows; i++)
        add(sums, values + i * step, columns);
}

static void times_slope(float *values, const float *derivatives, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = bl_ended(BL_TIMES_SLOPE, derivatives[i], values[i]);
}

typedef float four __attribute__((vector_size(4 * sizeof(float))));

INLINE void transpose_four(const float *values, int64_t step, float *out, int64_t out_step)
{
    four rows[4];
    for (int i = 0; i < 4; i++)
        memcpy(&rows[i], values + i * step, sizeof *rows);
    for (int j = 0; j < 4; j++) {
        const four column = {rows[0][j], rows[1][j], rows[2][j], rows[3][j]};
        memcpy(out + j * out_step, &column, sizeof column);
    }
}

/* In bands of rows, so that whole cache lines are written. */
static void transpose(const float *values, int64_t rows, int64_t columns, int64_t step, float *out,
                      int64_t out_step)
{
    enum { BAND = 16 };
    const int64_t banded = rows / BAND * BAND, fours = columns / 4 * 4;
    for (int64_t band = 0; band < banded; band += BAND) {
        for (int64_t j = 0; j < fours; j += 4) {
            for (int64_t i = band; i < band + BAND; i += 4)
                transpose_four(values + i * step + j, step, out + j * out_step + i, out_step);
        }
    }
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = i < banded ? fours : 0; j < columns; j++)
            out[j * out_step + i] = values[i * step + j];
    }
}

const struct bl_convolution_kernels BL_KERNELS(convolution) = {.multiply = multiply,
                                                               .pool = pool,
                                                               .unpool = unpool,
                                                               .repeat = repeat,
                                                               .collect = collect,
                                                               .add_rows = add_rows,
                                                               .times_slope = times_slope,
                                                               .transpose = transpose};
