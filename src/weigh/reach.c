/* Target rows that the source cannot reach. A model whose ratios must average 1 would hand their
 * share to whichever source rows its basis sees least, so kernel methods fit without them. */
#include "weigh/basis.h"

#include "comm/collective.h"
#include "learn/single_fit.h"

/* Target rows in a cell that the source leaves empty. The tail of an ordinary shift often has a few
 * cells with the smaller number, so those count only if they hold a large share between them. */
static const double CONCLUSIVE_ROWS = 60, SUGGESTIVE_ROWS = 10, LARGE_SHARE = 0.2;

/* cell may be NULL. */
static bool count_cells(const bl_basis *basis, const bl_table *table, int64_t *counts, int *cell)
{
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        int rows = (int)BL_MIN(BL_BLOCK_ROWS, table->rows.count - first);
        bl_basis_evaluate(basis, (const double *)table->values + first * table->columns, rows);
        for (int64_t i = 0; i < rows; i++) {
            const int nearest = bl_likeliest(basis->values + i * basis->stride, basis->bumps);
            counts[nearest] += bl_row_weight(table, first + i) != 0;
            if (cell)
                cell[first + i] = nearest;
        }
    }
    return bl_total(basis->ctx, counts, basis->bumps);
}

uint8_t *bl_find_unreached(bl_pool *pool, const bl_basis *basis, const bl_table *source,
                           const bl_table *target)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t *in_source = BL_NEW(scratch, int64_t, basis->bumps);
    int64_t *in_target = BL_NEW(scratch, int64_t, basis->bumps);
    double *evidence = BL_NEW(scratch, double, basis->bumps);
    int *cell = BL_NEW(scratch, int, target->rows.count);
    uint8_t *unreached = BL_NEW(pool, uint8_t, target->rows.count);
    if (!bl_ok(pool->ctx) || !count_cells(basis, source, in_source, NULL) ||
        !count_cells(basis, target, in_target, cell))
        return NULL;
    double sizes = (double)source->rows.total / (double)target->rows.total;
    double suspect = 0;
    for (int j = 0; j < basis->bumps; j++) {
        double rows = (double)in_target[j];
        if (rows * sizes > BL_UNREACHED_RATIO * (double)in_source[j])
            evidence[j] = rows * BL_MIN(sizes, 1);
        suspect += evidence[j] >= SUGGESTIVE_ROWS ? rows : 0;
    }
    bool widespread = suspect >= LARGE_SHARE * (double)target->rows.total;
    for (int64_t row = 0; row < target->rows.count; row++)
        unreached[row] = evidence[cell[row]] >= (widespread ? SUGGESTIVE_ROWS : CONCLUSIVE_ROWS);
    return unreached;
}
