#include "learn/errors.h"

#include <math.h>

#include "base/json.h"
#include "comm/collective.h"
#include "stats/figure.h"
#include "stats/frequency.h"

enum { RANGES = 10 };

/* The rows with equal ranges of the label for classes. */
typedef struct ranges {
    bl_table table;
    double low, width;
    const double *weight; /* per range */
    double *factor;       /* per row: gives all ranges the same weight */
} ranges;

static bool cut_into_ranges(bl_pool *pool, const bl_table *table, ranges *out)
{
    bl_context *ctx = pool->ctx;
    const int64_t rows = table->rows.count;
    double ends[2] = {-INFINITY, -INFINITY};
    for (int64_t row = 0; row < rows; row++) {
        if (bl_row_weight(table, row) != 0) {
            ends[0] = BL_MAX(ends[0], -table->response[row]);
            ends[1] = BL_MAX(ends[1], table->response[row]);
        }
    }
    int32_t *range = BL_NEW(pool, int32_t, rows);
    *out = (ranges){*table, .factor = BL_NEW(pool, double, rows)};
    if (!bl_allreduce(ctx, ends, 2, BL_MAX_DOUBLE))
        return false;
    out->low = -ends[0] + 0.0;
    out->width = (ends[1] - out->low) / RANGES;
    for (int64_t row = 0; out->width > 0 && row < rows; row++)
        range[row] =
            (int32_t)fmin(fmax((table->response[row] - out->low) / out->width, 0), RANGES - 1);
    out->table.response = NULL;
    out->table.label = range;
    out->table.classes = (bl_classes){RANGES};
    if (!(out->weight = bl_class_weights(ctx, pool, &out->table)))
        return false;
    double total = 0;
    for (int r = 0; r < RANGES; r++)
        total += out->weight[r];
    for (int64_t row = 0; row < rows; row++)
        out->factor[row] = out->weight[range[row]] > 0 ? total / out->weight[range[row]] : 0;
    return total > 0 ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the weights add up to %g, but metrics need a positive total; check {weight}",
                   total);
}

static void set_figure(bl_pool *pool, json_t *figures, const char *key, bl_figure figure)
{
    json_object_set_new(figures, key, bl_json_real(figure.value));
    json_object_set_new(figures, bl_phrase(pool, "%s_se", key), bl_json_real(figure.se));
}

static bl_figure root_of(bl_figure square)
{
    const double root = sqrt(square.value);
    return (bl_figure){root, root == 0 ? 0 : square.se / (2 * root)};
}

/* Its two means come from the same rows, so its error is that of each row's pull on both. */
static bl_figure explained_share(bl_context *ctx, const bl_table *table, const double *square,
                                 double mean_square, double *work)
{
    const double centre = bl_weighted_mean(ctx, table, NULL, table->response).value;
    for (int64_t row = 0; row < table->rows.count; row++)
        work[row] = (table->response[row] - centre) * (table->response[row] - centre);
    const double variance = bl_weighted_mean(ctx, table, NULL, work).value;
    for (int64_t row = 0; row < table->rows.count; row++)
        work[row] = (square[row] - mean_square / variance * work[row]) / variance;
    return (bl_figure){1 - mean_square / variance, bl_weighted_mean(ctx, table, NULL, work).se};
}

static bool set_plots(bl_pool *pool, const ranges *by, const double *label, const double *predicted,
                      const double *square, json_t *figures)
{
    const double *values[] = {label, predicted, square}, *mean[BL_COUNT(values)];
    for (int i = 0; i < BL_COUNT(values); i++)
        if (!(mean[i] = bl_class_means(pool->ctx, pool, &by->table, values[i])))
            return false;
    json_t *list = json_array();
    for (int r = 0; r < RANGES; r++)
        if (by->weight[r] > 0)
            json_array_append_new(list, json_pack("{so so so so so so}", "from",
                                                  bl_json_real(by->low + r * by->width), "to",
                                                  bl_json_real(by->low + (r + 1) * by->width),
                                                  "weight", bl_json_real(by->weight[r]), "label",
                                                  bl_json_real(mean[0][r]), "prediction",
                                                  bl_json_real(mean[1][r]), "rmse",
                                                  bl_json_real(sqrt(mean[2][r]))));
    json_object_set_new(figures, "plots", json_pack("{so}", "ranges", list));
    return true;
}

bool bl_measure_errors(bl_context *ctx, const bl_table *table, const double *predicted,
                       json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count;
    double *error = BL_NEW(scratch, double, rows), *square = BL_NEW(scratch, double, rows);
    ranges by;
    if (!error || !square || !cut_into_ranges(scratch, table, &by))
        return false;
    for (int64_t row = 0; row < rows; row++) {
        error[row] = bl_row_weight(table, row) != 0 ? predicted[row] - table->response[row] : 0;
        square[row] = error[row] * error[row];
    }
    const bl_figure mean_square = bl_weighted_mean(ctx, table, NULL, square);
    const bl_figure bias = bl_weighted_mean(ctx, table, NULL, error);
    for (int64_t row = 0; row < rows; row++)
        error[row] = fabs(error[row]);
    set_figure(scratch, figures, "rmse", root_of(mean_square));
    set_figure(scratch, figures, "mae", bl_weighted_mean(ctx, table, NULL, error));
    set_figure(scratch, figures, "r2",
               by.width > 0 ? explained_share(ctx, table, square, mean_square.value, error)
                            : (bl_figure){NAN, NAN});
    set_figure(scratch, figures, "bias", bias);
    set_figure(scratch, figures, "balanced_rmse",
               root_of(bl_weighted_mean(ctx, table, by.factor, square)));
    return set_plots(scratch, &by, table->response, predicted, square, figures);
}

bool bl_measure_constant(bl_context *ctx, const bl_table *table, bool balanced, json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    double *predicted = BL_NEW(scratch, double, table->rows.count);
    ranges by = {0};
    if (!predicted || (balanced && !cut_into_ranges(scratch, table, &by)))
        return false;
    const double mean = bl_weighted_mean(ctx, table, by.factor, table->response).value;
    for (int64_t row = 0; row < table->rows.count; row++)
        predicted[row] = mean;
    return bl_measure_errors(ctx, table, predicted, figures);
}
