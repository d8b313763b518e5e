#include "shapes.h"

#include <math.h>

/* SplitMix64's mixer: far cheaper than the product's generator, and every rank makes every row. */
static uint64_t mix(uint64_t seed, int64_t a, int64_t b)
{
    uint64_t z = seed + 0x9E3779B97F4A7C15U * (uint64_t)(a + 1) + 0xD1B54A32D192ED03U * (uint64_t)b;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

static double noise(uint64_t seed, int64_t id, int column)
{
    uint64_t bits = mix(seed, id, column);
    return ((double)(bits >> 32) + (double)(bits & UINT32_MAX)) * 0x1p-31 - 2;
}

static double value_of(const recipe *data, int64_t id, int j)
{
    double own = noise(data->seed, id, j);
    int64_t draw = (int64_t)(mix(data->seed, id, -1) >> 1);
    switch (data->shape) {
    case CLUSTERED:
        return 3 * noise(1, draw % 20, j) + (j < 3 ? 0.5 : 0.02) * own;
    case LATTICE:
        return rint(2 * own);
    case DUPLICATED:
        return noise(1, draw % 2 ? 0 : draw % 600, j);
    case OFFSET:
        return 1e6 + own;
    case UNEVEN:
        return ldexp(own, 20 - j * 13 % 41);
    case OUTLIERS:
        return draw % 100 ? own : ldexp(own, (int)(draw / 100 % 100));
    case NESTED:
        return 1e4 * noise(1, draw % 3, j) + noise(2, draw % 300, j) + 1e-3 * own;
    case SORTED:
        return (double)id * (j + 1);
    case TINY:
        return ldexp(own, -530 - (int)(draw % 12));
    case SLOPED:
        return 0.1 * own + noise(data->seed, id, -2 - j % 11) - noise(data->seed, id, -20 - j % 7);
    case CATEGORICAL:
        return j % 2 == 0 ? own : rint(own * (j + 2 < data->columns ? 3 : 2000));
    case GROUPED:
        return j % 2 == 0 ? own / 4 : rint(own * 1.2) + (own > 2 ? 64 : 0);
    default:
        return own;
    }
}

static int make_row(int64_t id, int columns, double *values, const void *argument)
{
    const recipe *data = argument;
    for (int j = 0; j < columns; j++) {
        double value = value_of(data, id, j) + (j == 0 ? data->shift : 0);
        values[j] = data->type == BALLAST_FLOAT32 ? (float)value : value;
    }
    return (int)(id % 3);
}

bl_table table_of(bl_pool *pool, const recipe *data)
{
    bl_table table = make_table(pool, data->rows, data->columns, 3, data->type, make_row, data);
    bl_column *column = BL_NEW(pool, bl_column, data->columns);
    assert_non_null(column);
    for (int j = 1; data->shape >= CATEGORICAL && j < data->columns; j += 2)
        column[j].categorical = true;
    table.column = column;
    return table;
}

double *all_rows_of(bl_pool *pool, const recipe *data)
{
    double *values = BL_NEW(pool, double, data->rows * data->columns);
    assert_non_null(values);
    for (int64_t id = 0; id < data->rows; id++)
        make_row(id, data->columns, values + id * data->columns, data);
    return values;
}
