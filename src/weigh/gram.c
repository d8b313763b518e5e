#include "weigh/gram.h"

#include "weigh/weights.h"

bool bl_gram_create(bl_pool *pool, const bl_basis *basis, const bl_table *table, bl_moments *gram)
{
    return bl_moments_create(pool, basis->size, bl_absolute_weight(pool->ctx, table), gram) &&
           bl_ok(pool->ctx);
}

typedef struct gram_rows {
    const bl_basis *basis;
    const bl_table *table;
    const double *weights;
    double *rows; /* those of a block that count */
} gram_rows;

static int evaluate_block(void *user, int64_t block, int length, double *weights)
{
    const gram_rows *from = user;
    const bl_table *table = from->table;
    const int64_t first = block * BL_BLOCK_ROWS;
    int count = 0;
    for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++) {
        if (from->weights[row] == 0)
            continue;
        bl_table_rows(table, row, 1, from->rows + (int64_t)count * table->columns);
        weights[count++] = from->weights[row];
    }
    bl_basis_evaluate_first(from->basis, from->rows, count, length);
    return count;
}

bool bl_gram_sum(const bl_basis *basis, const bl_table *table, const double *weights,
                 const bl_moments *gram)
{
    BL_SCRATCH(scratch, basis->ctx);
    gram_rows from = {basis, table, weights,
                      BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS * table->columns)};
    const bl_moment_rows rows = {bl_divide_up(table->rows.count, BL_BLOCK_ROWS), evaluate_block,
                                 basis->values, &from};
    return from.rows && bl_moments_sum(basis->ctx, &rows, gram);
}
