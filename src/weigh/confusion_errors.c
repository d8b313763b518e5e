/* The inverse of the confusion matrix maps a row's prediction to the shares that this row alone
 * suggests. Their mean is the solution over the target, a unit vector over a class of the source,
 * and the source's shares over all of it. A row's pull is its weighted distance from such a mean.
 */
#include <string.h>

#include "kernel/dense.h"
#include "stats/figure.h"
#include "stats/sum.h"
#include "weigh/confusion.h"
#include "weigh/weights.h"

typedef enum pull_kind { ON_TARGET, ON_CLASSES, ON_SOURCE, PULL_KINDS } pull_kind;

typedef struct pulls {
    bl_sum *squares; /* per class */
    bl_sum
        *bundles; /* if rows have units: per bundle, the pull on each class and then the weight */
    double rows;  /* Kish's */
} pulls;

typedef struct scatter {
    const bl_confusion *confusion;
    const double *solution;
    double source_total;
    int stride;
    double *inverse_transposed;
    double *suggested, *pull, *block; /* work space */
    pulls of[PULL_KINDS];
} scatter;

static void suggest_shares(const bl_context *ctx, const scatter *s, const bl_predictions *side,
                           int64_t first, int rows)
{
    int k = s->confusion->classes;
    if (side->choice) {
        for (int64_t i = 0; i < rows; i++)
            memcpy(s->suggested + i * s->stride,
                   s->inverse_transposed + (int64_t)side->choice[first + i] * s->stride,
                   (size_t)k * sizeof(double));
        return;
    }
    ctx->kernels->dense->multiply(&(bl_dense_job){.rows = rows,
                                                  .depth = k,
                                                  .columns = s->stride,
                                                  .a = side->scores + first * k,
                                                  .a_row_step = k,
                                                  .a_depth_step = 1,
                                                  .b = s->inverse_transposed,
                                                  .b_stride = s->stride,
                                                  .out = s->suggested,
                                                  .out_stride = s->stride});
}

static void find_pull(const scatter *s, pull_kind kind, const bl_table *table, int64_t row,
                      const double *suggested)
{
    const bl_confusion *confusion = s->confusion;
    const int k = confusion->classes, own = kind == ON_CLASSES ? table->label[row] : -1;
    const double weight = bl_row_weight(table, row);
    if (kind == ON_TARGET)
        for (int j = 0; j < k; j++)
            s->pull[j] = weight / confusion->target_total * (suggested[j] - s->solution[j]);
    else if (kind == ON_SOURCE)
        for (int j = 0; j < k; j++)
            s->pull[j] = weight / s->source_total *
                         (suggested[j] - confusion->class_total[j] / s->source_total);
    else
        for (int j = 0; j < k; j++)
            s->pull[j] = weight * BL_MAX(s->solution[own], 0) / confusion->class_total[own] *
                         (suggested[j] - (j == own));
    s->pull[k] = weight;
}

static void add_block(const scatter *s, pull_kind kind, const bl_table *table, int64_t first,
                      int rows)
{
    const int64_t k = s->confusion->classes;
    memset(s->block, 0, (size_t)k * sizeof *s->block);
    for (int64_t i = 0; i < rows; i++) {
        find_pull(s, kind, table, first + i, s->suggested + i * s->stride);
        for (int j = 0; j < k; j++)
            s->block[j] += s->pull[j] * s->pull[j];
        if (table->unit)
            bl_sum_add_each(s->of[kind].bundles + bl_bundle_of(table, first + i) * (k + 1), s->pull,
                            k + 1);
    }
    bl_sum_add_each(s->of[kind].squares, s->block, k);
}

/* The kinds from `from` up to `to` come from this side. */
static bool sum_pulls(bl_pool *pool, scatter *s, const bl_predictions *side, pull_kind from,
                      pull_kind to)
{
    bl_context *ctx = pool->ctx;
    const bl_table *table = side->table;
    const int64_t k = s->confusion->classes, count = table->rows.count;
    const int64_t size = k + (table->unit ? BL_BUNDLES * (k + 1) : 0);
    bl_sum *sums = BL_NEW(pool, bl_sum, (to - from) * size);
    const bl_weight_sums weights = bl_weight_sums_of(ctx, table, NULL);
    if (!sums)
        return false;
    for (pull_kind kind = from; kind < to; kind++) {
        bl_sum *own = sums + (kind - from) * size;
        s->of[kind] = (pulls){own, table->unit ? own + k : NULL, bl_effective_size(weights)};
    }
    for (int64_t first = 0; first < count; first += BL_BLOCK_ROWS) {
        const int rows = (int)BL_MIN(BL_BLOCK_ROWS, count - first);
        suggest_shares(ctx, s, side, first, rows);
        for (pull_kind kind = from; kind < to; kind++)
            add_block(s, kind, table, first, rows);
        bl_progress(ctx, (from == ON_TARGET ? count : 0) + first + rows, 2 * count);
    }
    return bl_sum_reduce(ctx, sums, (to - from) * size, NULL);
}

/* As a mean of 0 that has these pulls. */
static bl_mean mean_of_pulls(const scatter *s, pull_kind kind, int j)
{
    const pulls *own = &s->of[kind];
    const int64_t k = s->confusion->classes;
    const double total = kind == ON_TARGET ? s->confusion->target_total : s->source_total;
    double weight[BL_BUNDLES], weighted[BL_BUNDLES];
    for (int64_t b = 0; own->bundles && b < BL_BUNDLES; b++) {
        weight[b] = bl_sum_value(&own->bundles[b * (k + 1) + k]);
        weighted[b] = bl_sum_value(&own->bundles[b * (k + 1) + j]) * total;
    }
    bl_mean mean = own->bundles ? bl_mean_of_bundles(weight, weighted) : (bl_mean){0};
    mean.rows = own->rows;
    mean.variance = bl_sum_value(&own->squares[j]) * own->rows;
    return mean;
}

bool bl_confusion_errors(bl_context *ctx, const bl_predictions *source,
                         const bl_predictions *target, const bl_confusion *confusion,
                         const double *solution, double *errors, double *change_errors)
{
    BL_SCRATCH(scratch, ctx);
    int k = confusion->classes;
    int64_t stride = bl_dense_padded(k);
    scatter s = {.confusion = confusion, .solution = solution, .stride = (int)stride};
    s.inverse_transposed = BL_NEW(scratch, double, k *stride);
    s.suggested = BL_NEW(scratch, double, BL_BLOCK_ROWS *stride);
    s.pull = BL_NEW(scratch, double, k + 1);
    s.block = BL_NEW(scratch, double, k);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < k; i++) {
        s.source_total += confusion->class_total[i];
        for (int64_t j = 0; j < k; j++)
            s.inverse_transposed[j * stride + i] = confusion->inverse.matrix[i * k + j];
    }
    if (!sum_pulls(scratch, &s, source, ON_CLASSES, PULL_KINDS) ||
        !sum_pulls(scratch, &s, target, ON_TARGET, ON_CLASSES))
        return false;
    for (int j = 0; j < k; j++) {
        const bl_mean to = mean_of_pulls(&s, ON_TARGET, j),
                      within = mean_of_pulls(&s, ON_CLASSES, j),
                      from = mean_of_pulls(&s, ON_SOURCE, j);
        errors[j] = bl_difference(&to, &within).se;
        change_errors[j] = bl_tested_difference(&to, &from).se;
    }
    return true;
}
