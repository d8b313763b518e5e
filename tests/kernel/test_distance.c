/* Exact distances against long double, and codes against the bounds that the filter relies on. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "kernel/distance.h"

enum { ROWS = 12, MOST_COLUMNS = 72, MOST_WIDTH = 96, STRIDE = MOST_WIDTH / 2 };

typedef struct sample {
    double wide[ROWS][MOST_COLUMNS], scale[MOST_COLUMNS], origin[MOST_COLUMNS];
    float narrow[ROWS][MOST_COLUMNS];
    bl_row row[ROWS];
    bl_rows rows;
    bl_space space;
} sample;

typedef struct coded {
    uint32_t words[ROWS * STRIDE];
    int32_t norm[ROWS];
    float error[ROWS];
    double outside[ROWS];
} coded;

/* The last row lies far outside the others. With categories, column 0 is one. */
static void make_sample(sample *data, int columns, bool single, int categories)
{
    static const int category[] = {0};
    uint64_t state = (uint64_t)columns;
    memset(data, 0, sizeof *data);
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < columns; j++) {
            double value = next_value(&state) * (i == ROWS - 1 ? 40 : 1);
            data->narrow[i][j] = (float)(j < categories ? rint(9 * value) : 1000 + value);
            data->wide[i][j] = data->narrow[i][j];
        }
        data->row[i].values = single ? (void *)data->narrow[i] : (void *)data->wide[i];
    }
    for (int j = 0; j < columns; j++) {
        data->scale[j] = j < categories ? 0 : 1.5 + next_value(&state);
        data->origin[j] = j < categories ? 1 : 1000;
    }
    data->rows = (bl_rows){data->row, ROWS, single};
    data->space =
        (bl_space){columns, data->scale, categories, category, 0.7, 8, columns + 8 * categories};
}

static double true_squared(const sample *data, int a, int b)
{
    long double sum = 0;
    for (int j = 0; j < data->space.columns; j++) {
        long double difference = data->wide[a][j] - data->wide[b][j];
        sum += j < data->space.category_count
                   ? data->space.mismatch * (difference != 0)
                   : difference * difference * data->scale[j] * data->scale[j];
    }
    return (double)sum;
}

static void check_distances(const bl_kernels *set, const bl_kernels *portable, const sample *data)
{
    bl_row_pair pairs[ROWS];
    double found[ROWS], expected[ROWS];
    for (int i = 0; i < ROWS; i++)
        pairs[i] = (bl_row_pair){i, i * 5 % ROWS};
    set->distance->squared(&data->space, data->rows, data->rows, pairs, ROWS, found);
    portable->distance->squared(&data->space, data->rows, data->rows, pairs, ROWS, expected);
    for (int i = 0; i < ROWS; i++) {
        CHECK(found[i] == expected[i]);
        CHECK(fabs(found[i] - true_squared(data, i, pairs[i].base)) <= 1e-14 * found[i]);
    }
}

static int coordinate(const coded *codes, bl_code code, int row, int j)
{
    const uint32_t *words = codes->words + row * STRIDE;
    return bl_code_is_bytes(code) ? bl_byte_value((uint8_t)(words[j / 4] >> j % 4 * 8))
                                  : (int16_t)(words[j / 2] >> j % 2 * 16);
}

static coded encode(const bl_kernels *set, const sample *data, const bl_frame *frame)
{
    coded out = {{0}};
    double scratch[MOST_WIDTH];
    set->distance->encode(&data->space, frame, data->rows, scratch,
                          &(bl_codes){out.words, STRIDE, out.norm, out.error, out.outside});
    return out;
}

static void check_bounds(const sample *data, const bl_frame *frame, const coded *codes, int query)
{
    const bool is_short = frame->code == BL_CODE_SHORT;
    double half[2] = {0};
    for (int j = 0; j < data->space.width; j++)
        half[j / 2 % 2] += pow(coordinate(codes, frame->code, query, j), 2);
    CHECK(half[0] + half[1] == codes->norm[query]);
    CHECK(!is_short || sqrt(fmax(half[0], half[1])) <= BL_SHORT_ROUNDED);
    CHECK((codes->outside[query] > 0) == (query == ROWS - 1) || data->space.columns < 3);
    for (int member = 0; member < ROWS - 1; member++) {
        double squared = 0, errors = codes->error[query] + codes->error[member];
        for (int j = 0; j < data->space.width; j++)
            squared += pow(coordinate(codes, frame->code, query, j) -
                               coordinate(codes, frame->code, member, j),
                           2);
        double truth = sqrt(true_squared(data, query, member)), outside = codes->outside[query];
        CHECK(hypot(fmax(sqrt(squared) - errors, 0) * frame->step, outside) <= truth);
        CHECK(data->space.category_count > 0 ||
              (sqrt(squared) + errors) * frame->step + outside * (is_short ? sqrt(2) : 1) >= truth);
    }
}

static void check_codes(const bl_kernels *set, const bl_kernels *portable, const sample *data,
                        bl_code code)
{
    double scratch[MOST_WIDTH];
    bl_rows members = bl_rows_part(data->rows, 0, ROWS - 1);
    bl_extent extent = set->distance->extent(&data->space, data->origin, members, scratch);
    bl_extent plain = portable->distance->extent(&data->space, data->origin, members, scratch);
    CHECK(extent.coordinate == plain.coordinate && extent.squared_length == plain.squared_length);
    CHECK(extent.farthest == plain.farthest && extent.squared_half == plain.squared_half);
    double step = code == BL_CODE_INT8 ? extent.coordinate / 126
                  : code == BL_CODE_SHORT
                      ? fmax(extent.coordinate / 78, sqrt(extent.squared_half) / 177)
                      : sqrt(extent.squared_length) / 16000;
    bl_frame frame = {data->origin, step, code};
    coded found = encode(set, data, &frame), expected = encode(portable, data, &frame);
    CHECK(memcmp(found.words, expected.words, sizeof found.words) == 0);
    for (int query = 0; query < ROWS; query++) {
        CHECK(found.error[query] == expected.error[query] &&
              found.outside[query] == expected.outside[query]);
        check_bounds(data, &frame, &found, query);
    }
}

/* Every coordinate lies just past a half step, so rounding makes both halves too long. */
static void check_short_rounding(const bl_kernels *set)
{
    enum { WIDTH = 512 };
    static double values[WIDTH], scale[WIDTH], origin[WIDTH], scratch[WIDTH];
    static uint32_t words[WIDTH / 4];
    static coded out;
    for (int j = 0; j < WIDTH; j++) {
        scale[j] = 1;
        values[j] = 10.51 + (j < 256);
    }
    set->distance->encode(&(bl_space){.columns = WIDTH, .scale = scale, .width = WIDTH},
                          &(bl_frame){origin, 1, BL_CODE_SHORT}, (bl_rows){&(bl_row){values}, 1},
                          scratch, &(bl_codes){words, 0, out.norm, out.error, out.outside});
    double moved = 0;
    for (int j = 0; j < WIDTH; j++)
        moved += pow(values[j] - bl_byte_value(((const uint8_t *)words)[j]), 2);
    CHECK(out.outside[0] == 0 && sqrt(moved) <= out.error[0]);
    CHECK(out.norm[0] <= 2 * BL_SHORT_ROUNDED * BL_SHORT_ROUNDED);
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    static sample data;
    check_short_rounding(set);
    for (int columns = 1; columns <= MOST_COLUMNS; columns += columns < 18 ? 1 : 9)
        for (int variant = 0; variant < 4; variant++) {
            make_sample(&data, columns, variant % 2, variant / 2);
            check_distances(set, portable, &data);
            check_codes(set, portable, &data, BL_CODE_INT16);
            check_codes(set, portable, &data, BL_CODE_INT8);
            check_codes(set, portable, &data, BL_CODE_SHORT);
        }
}

int main(void)
{
    return check_every_set(test);
}
