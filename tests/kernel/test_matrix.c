#include <math.h>

#include "check.h"
#include "kernel/matrix.h"
#include "kernel/simd.h"

enum { MOST_ROWS = 19, MOST_INNER = 70, MOST_COLUMNS = 144, UNTOUCHED = 77 };

static int same_float(float a, float b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void check_product(const bl_kernels *set, const bl_product *p)
{
    const int size = p->rows * p->columns;
    p->out[size] = UNTOUCHED;
    set->matrix->multiply(p);
    for (int i = 0; i < p->rows; i++) {
        for (int j = 0; j < p->columns; j++) {
            float sum = p->start ? p->start[j] : 0;
            for (int k = 0; k < p->inner; k++) {
                const float left = p->left[i * p->row_step + k * p->inner_step];
                const float portable = vf_fma(left, p->right[k * p->columns + j], sum);
                sum = fmaf(left, p->right[k * p->columns + j], sum);
                CHECK(same_float(portable, sum));
            }
            CHECK(same_float(p->out[i * p->columns + j], sum));
        }
    }
    CHECK(p->out[size] == UNTOUCHED);
}

static void test_every_shape(const bl_kernels *set)
{
    static float values[MOST_INNER * MOST_COLUMNS + 2], out[MOST_ROWS * MOST_COLUMNS + 1];
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = (float)next_value(&state);
    for (int rows = 0; rows <= MOST_ROWS; rows++) {
        for (int columns = BL_MATRIX_LANES; columns <= MOST_COLUMNS; columns += 32) {
            int inner = (rows * 7 + columns) % (MOST_INNER + 1);
            bl_product product = {rows, inner, columns, values, inner, 1, values + 1, NULL, out};
            check_product(set, &product);
            product.row_step = 1;
            product.inner_step = rows;
            product.start = values + 2;
            check_product(set, &product);
        }
    }
}

/* Each sum lies so near the middle of two floats that rounding to float64 first would hide on which
 * side. The scales reach overflow and subnormal numbers. */
static void test_near_ties(const bl_kernels *set)
{
    float right[BL_MATRIX_LANES], start[BL_MATRIX_LANES], out[BL_MATRIX_LANES + 1];
    for (int scale = -150; scale <= 128; scale++) {
        const float left = ldexpf(1 + 0x1p-20F, scale / 2 - 12);
        for (int lane = 0; lane < BL_MATRIX_LANES; lane++) {
            for (int j = 0; j < BL_MATRIX_LANES; j++) {
                const float sign = scale & 1 ? -1 : 1;
                right[j] = j == lane ? sign * ldexpf(1 - 0x1p-20F, scale - scale / 2 - 12) : 0;
                start[j] = ldexpf(1 + (float)(1 + j % 3) * 0x1p-23F, scale);
            }
            check_product(set,
                          &(bl_product){1, 1, BL_MATRIX_LANES, &left, 1, 1, right, start, out});
        }
    }
}

/* Values of few bits make exact ties, and those of any size leave the range of float32. */
static void test_rough_values(const bl_kernels *set)
{
    enum { ROWS = 3, INNER = 5, COUNT = (INNER + 2) * BL_MATRIX_LANES };
    float values[COUNT], out[ROWS * BL_MATRIX_LANES + 1];
    const float *right = values + BL_MATRIX_LANES, *start = values + COUNT - BL_MATRIX_LANES;
    uint64_t state = 2;
    for (int trial = 0; trial < 3000; trial++) {
        const int bits = 1 + trial % 24, scale = (int)(90 * next_value(&state));
        for (int i = 0; i < COUNT; i++)
            values[i] = (float)ldexp(rint(ldexp(next_value(&state), bits)),
                                     scale - bits + (int)(12 * next_value(&state)));
        check_product(set, &(bl_product){ROWS, INNER, BL_MATRIX_LANES, values, INNER, 1, right,
                                         trial % 5 ? NULL : start, out});
    }
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
    test_every_shape(set);
    test_near_ties(set);
    test_rough_values(set);
}

int main(void)
{
    return check_every_set(test);
}
