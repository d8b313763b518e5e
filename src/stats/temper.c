/* A class's cap is the weight at which a row would hold 1 / HANDFUL of the squared weights, were
 * all heavier rows cut down to it. So fewer than HANDFUL rows of a class are ever touched. */
#include <math.h>

#include "comm/collective.h"
#include "stats/sum.h"
#include "stats/units.h"

enum { HANDFUL = 16, MOST_STEPS = 2 * HANDFUL, ROWS_PER_CUT = 4, FEWEST_ROWS = 8 };

/* Weights are left alone up to this multiple of the cap, which ordinary long tails stay under. */
static const double SLACK = 2, ROUNDING = 1e-9;

typedef struct caps {
    const bl_table *table;
    int classes;
    double *cap; /* per class */
} caps;

static int class_of(const bl_table *table, int64_t row)
{
    return table->label ? table->label[row] : 0;
}

/* One Newton step from above. True if some cap fell; a failure shows in the context. */
static bool lower_caps(bl_context *ctx, const caps *b)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = b->table;
    bl_sum *squares = BL_NEW(scratch, bl_sum, b->classes);           /* of the rows below the cap */
    int64_t(*rows)[2] = bl_alloc(scratch, b->classes, sizeof *rows); /* below and above it */
    if (!squares || !rows)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int c = class_of(table, row);
        const double size = fabs(table->weight[row]);
        rows[c][size > b->cap[c]] += size > 0;
        if (size <= b->cap[c])
            bl_sum_add(&squares[c], size * size);
    }
    if (!bl_sum_reduce(ctx, squares, b->classes, NULL) ||
        !bl_total(ctx, *rows, 2 * (int64_t)b->classes))
        return false;
    bool moved = false;
    for (int c = 0; c < b->classes; c++) {
        const double room =
            fmin(HANDFUL, (double)(rows[c][0] + rows[c][1]) / ROWS_PER_CUT) - (double)rows[c][1];
        const double cap = sqrt(bl_sum_value(&squares[c]) / room);
        if (room > 0 && rows[c][0] + rows[c][1] >= FEWEST_ROWS && cap > 0 && cap < b->cap[c]) {
            b->cap[c] = cap;
            moved = true;
        }
    }
    return moved;
}

static int64_t count_above(bl_context *ctx, const caps *b, double factor)
{
    int64_t count = 0;
    for (int64_t row = 0; row < b->table->rows.count; row++)
        count += fabs(b->table->weight[row]) > factor * b->cap[class_of(b->table, row)];
    return bl_total_of(ctx, count);
}

bool bl_temper_weights(bl_context *ctx, bl_pool *pool, bl_table *table, int64_t *cut)
{
    BL_SCRATCH(scratch, ctx);
    *cut = 0;
    if (!table->weight)
        return true;
    caps b = {table, table->label ? table->classes.count : 1};
    if (!(b.cap = BL_NEW(scratch, double, b.classes)))
        return false;
    for (int c = 0; c < b.classes; c++)
        b.cap[c] = INFINITY;
    for (int step = 0; step < MOST_STEPS; step++)
        if (!lower_caps(ctx, &b) || count_above(ctx, &b, 1) == 0)
            break;
    *cut = count_above(ctx, &b, SLACK * (1 + ROUNDING));
    if (*cut == 0)
        return bl_ok(ctx);
    double *weight = BL_NEW(pool, double, table->rows.count);
    for (int64_t row = 0; weight && row < table->rows.count; row++) {
        const double most = SLACK * b.cap[class_of(table, row)];
        weight[row] = BL_MIN(BL_MAX(table->weight[row], -most), most);
    }
    table->weight = weight;
    return weight != NULL;
}
