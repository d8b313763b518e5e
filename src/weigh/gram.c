#include "weigh/gram.h"

#include <string.h>

#include "comm/collective.h"
#include "kernel/dense.h"
#include "stats/sum.h"
#include "weigh/weights.h"

/* A band of this many basis functions, for a block of rows, stays in the second-level cache. */
enum { BAND = 128 };

/* Not a power of two, so that the rows of a band do not compete for the same cache sets. */
enum { BAND_STRIDE = BAND + 8 };

bool bl_gram_create(bl_pool *pool, const bl_basis *basis, const bl_table *table, bl_gram *gram)
{
    gram->scale = bl_fixed_point_scale(bl_absolute_weight(pool->ctx, table));
    gram->count = (int64_t)basis->size * (basis->size + 1) / 2;
    gram->entries = BL_NEW(pool, int64_t, gram->count);
    return bl_ok(pool->ctx);
}

typedef struct gram_space {
    double *rows, *weights; /* those of a block that count */
    double *weighted, *product;
} gram_space;

/* The rows from `top` on of the triangle, a square at a time. */
static void add_band(const bl_basis *basis, const gram_space *space, int count, int top,
                     bl_gram *gram)
{
    const bl_dense_kernels *dense = basis->ctx->kernels->dense;
    int height = BL_MIN(BAND, basis->size - top);
    for (int64_t r = 0; r < count; r++)
        for (int i = 0; i < height; i++)
            space->weighted[r * BAND_STRIDE + i] =
                space->weights[r] * basis->values[r * basis->stride + top + i];
    for (int left = 0; left <= top; left += BAND) {
        dense->multiply(&(bl_dense_job){.rows = height,
                                        .depth = count,
                                        .columns = BL_MIN(BAND, basis->stride - left),
                                        .a = space->weighted,
                                        .a_row_step = 1,
                                        .a_depth_step = BAND_STRIDE,
                                        .b = basis->values + left,
                                        .b_stride = basis->stride,
                                        .out = space->product,
                                        .out_stride = BAND_STRIDE});
        for (int64_t i = 0, row = top; i < height; i++, row++)
            dense->add_rounded(gram->entries + row * (row + 1) / 2 + left,
                               space->product + i * BAND_STRIDE, BL_MIN(BAND, row - left + 1));
    }
}

bool bl_gram_sum(const bl_basis *basis, const bl_table *table, const double *weights, bl_gram *gram)
{
    BL_SCRATCH(scratch, basis->ctx);
    gram_space space = {.rows = BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS * table->columns),
                        .weights = BL_NEW(scratch, double, BL_BLOCK_ROWS),
                        .weighted = BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS *BAND_STRIDE),
                        .product = BL_NEW(scratch, double, (int64_t)BAND *BAND_STRIDE)};
    if (!bl_ok(basis->ctx))
        return false;
    memset(gram->entries, 0, (size_t)gram->count * sizeof *gram->entries);
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        int64_t end = BL_MIN(first + BL_BLOCK_ROWS, table->rows.count);
        int count = 0;
        for (int64_t row = first; row < end; row++) {
            if (weights[row] == 0)
                continue;
            bl_table_rows(table, row, 1, space.rows + (int64_t)count * table->columns);
            space.weights[count++] = weights[row] * gram->scale;
        }
        bl_basis_evaluate(basis, space.rows, count);
        for (int top = 0; count > 0 && top < basis->size; top += BAND)
            add_band(basis, &space, count, top, gram);
    }
    return bl_total(basis->ctx, gram->entries, gram->count);
}

void bl_gram_unpack(const bl_gram *gram, int n, double divisor, double *matrix)
{
    const int64_t *entry = gram->entries;
    double factor = 1 / (gram->scale * divisor);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++)
            matrix[i * n + j] = matrix[j * n + i] = (double)*entry++ * factor;
}
