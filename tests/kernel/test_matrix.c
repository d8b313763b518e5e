#include <math.h>

#include "check.h"
#include "kernel/matrix.h"

enum { MOST_ROWS = 19, MOST_INNER = 33, MOST_COLUMNS = 144, UNTOUCHED = 77 };

static void check_product(const bl_kernels *set, const bl_product *p)
{
    const int size = p->rows * p->columns;
    p->out[size] = UNTOUCHED;
    set->matrix->multiply(p);
    for (int i = 0; i < p->rows; i++) {
        for (int j = 0; j < p->columns; j++) {
            float sum = p->start ? p->start[j] : 0;
            for (int k = 0; k < p->inner; k++)
                sum = fmaf(p->left[i * p->row_step + k * p->inner_step],
                           p->right[k * p->columns + j], sum);
            CHECK(p->out[i * p->columns + j] == sum);
        }
    }
    CHECK(p->out[size] == UNTOUCHED);
}

static void test_every_shape(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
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

int main(void)
{
    return check_every_set(test_every_shape);
}
