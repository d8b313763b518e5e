#include "learn/metrics.h"

#include <float.h>
#include <math.h>

#include "base/elementary.h"
#include "learn/ranking.h"
#include "stats/sum.h"
#include "table/result.h"

enum { CALIBRATION_BINS = 10 };

typedef struct confusion {
    int classes;
    double *cell; /* [predicted][true] */
    double *actual, *predicted;
    double total, right;
} confusion;

static void set_real(json_t *figures, const char *key, double value)
{
    json_object_set_new(figures, key, bl_json_real(value));
}

static double share(double part, double whole)
{
    return whole != 0 ? part / whole : 0.0;
}

static bool count_confusion(bl_context *ctx, bl_pool *pool, const bl_table *table,
                            const int32_t *predicted, confusion *counts)
{
    BL_SCRATCH(scratch, ctx);
    int k = table->classes.count;
    *counts = (confusion){k, BL_NEW(pool, double, (int64_t)k *k), BL_NEW(pool, double, k),
                          BL_NEW(pool, double, k)};
    bl_sum *sums = BL_NEW(scratch, bl_sum, (int64_t)k * k);
    if (!sums || !counts->cell || !counts->actual || !counts->predicted)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        bl_sum_add(&sums[predicted[row] * k + table->label[row]], bl_row_weight(table, row));
    if (!bl_sum_reduce(ctx, sums, (int64_t)k * k, counts->cell))
        return false;
    for (int i = 0; i < k; i++) {
        for (int j = 0; j < k; j++) {
            counts->predicted[i] += counts->cell[i * k + j];
            counts->actual[j] += counts->cell[i * k + j];
        }
        counts->right += counts->cell[i * k + i];
        counts->total += counts->predicted[i];
    }
    return counts->total > 0 ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the weights add up to %g, but metrics need a positive total; check {weight}",
                   counts->total);
}

static double matthews(const confusion *counts)
{
    double both = 0.0, actual = 0.0, predicted = 0.0;
    for (int j = 0; j < counts->classes; j++) {
        double t = counts->actual[j] / counts->total, u = counts->predicted[j] / counts->total;
        both += t * u;
        actual += t * (1 - t);
        predicted += u * (1 - u);
    }
    /* The shares carry rounding, so a side with one class leaves dust rather than 0. */
    bool varies = actual > 4 * DBL_EPSILON && predicted > 4 * DBL_EPSILON;
    return varies ? (counts->right / counts->total - both) / sqrt(actual * predicted) : 0.0;
}

static void set_decision_figures(const confusion *counts, json_t *figures)
{
    int k = counts->classes, present = 0, averaged = 0;
    double recalls = 0.0, log_recalls = 0.0, means[3] = {0};
    json_t *per_class = json_array();
    for (int j = 0; j < k; j++) {
        double right = counts->cell[j * k + j];
        double precision = share(right, counts->predicted[j]);
        double recall = share(right, counts->actual[j]);
        double f1 = share(2 * right, counts->predicted[j] + counts->actual[j]);
        if (counts->actual[j] != 0) {
            present++;
            recalls += recall;
            log_recalls += bl_log(recall);
        }
        if (k == 2 ? j == 1 : counts->actual[j] != 0 || counts->predicted[j] != 0) {
            averaged++;
            means[0] += precision;
            means[1] += recall;
            means[2] += f1;
        }
        json_array_append_new(per_class,
                              json_pack("{s:f, s:f, s:f, s:f}", "weight", counts->actual[j],
                                        "precision", precision, "recall", recall, "f1", f1));
    }
    set_real(figures, "accuracy", counts->right / counts->total);
    set_real(figures, "balanced_accuracy", recalls / present);
    set_real(figures, "precision", means[0] / averaged);
    set_real(figures, "recall", means[1] / averaged);
    set_real(figures, "f1", means[2] / averaged);
    set_real(figures, "g_mean", bl_exp(log_recalls / present));
    set_real(figures, "mcc", matthews(counts));
    json_object_set_new(figures, "confusion", bl_json_matrix(counts->cell, k, k));
    json_object_set_new(figures, "per_class", per_class);
}

static double score_of(const bl_decisions *decisions, int classes, int64_t row, int j)
{
    if (!decisions->single)
        return decisions->score[row * classes + j];
    return j == 1 ? decisions->score[row] : 1 - decisions->score[row];
}

/* Each class against the rest; the curves are those of the last class ranked. */
static bool set_ranking_figures(bl_context *ctx, const bl_table *table,
                                const bl_decisions *decisions, const confusion *counts,
                                json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    bl_scored *rows = BL_NEW(scratch, bl_scored, table->rows.count);
    if (!rows)
        return false;
    int k = counts->classes, ranked = 0, last = 0;
    double auc = 0.0, precision = 0.0;
    bl_ranking ranking = {0};
    for (int j = k == 2 ? 1 : 0; decisions->score && j < k; j++) {
        if (counts->actual[j] == 0)
            continue;
        for (int64_t row = 0; row < table->rows.count; row++) {
            double weight = bl_row_weight(table, row);
            bool positive = table->label[row] == j;
            rows[row] = (bl_scored){score_of(decisions, k, row, j), positive ? weight : 0.0,
                                    positive ? 0.0 : weight};
        }
        if (!bl_rank_scores(ctx, rows, table->rows.count, &ranking))
            return false;
        auc += ranking.roc_auc;
        precision += ranking.average_precision;
        ranked++;
        last = j;
        bl_progress(ctx, j + 1, k);
    }
    set_real(figures, "roc_auc", ranked ? auc / ranked : NAN);
    set_real(figures, "average_precision", ranked ? precision / ranked : NAN);
    if (ranking.points > 0) {
        json_t *curves = bl_ranking_curves(&ranking);
        json_object_set_new(curves, "class", bl_json_text(table->classes.names[last]));
        json_object_set_new(json_object_get(figures, "plots"), "ranking", curves);
    }
    return true;
}

typedef struct probability_sums {
    bl_sum brier, log_loss;
    /* Of the second class's probability, or of the predicted class's if there are more. */
    struct {
        bl_sum weight, stated, observed;
    } bin[CALIBRATION_BINS];
} probability_sums;

static void add_probabilities(const bl_table *table, const bl_decisions *decisions, int64_t row,
                              probability_sums *sums)
{
    int k = table->classes.count, truth = table->label[row];
    double weight = bl_row_weight(table, row), squares = 0.0;
    for (int j = k == 2 ? 1 : 0; j < k; j++) {
        double miss = score_of(decisions, k, row, j) - (j == truth);
        squares += miss * miss;
    }
    double right = BL_MAX(DBL_EPSILON, BL_MIN(1 - DBL_EPSILON, score_of(decisions, k, row, truth)));
    bl_sum_add(&sums->brier, weight * squares);
    bl_sum_add(&sums->log_loss, -weight * bl_log(right));

    int watched = k == 2 ? 1 : decisions->predicted[row];
    double stated = score_of(decisions, k, row, watched);
    int bin = BL_MAX(0, BL_MIN(CALIBRATION_BINS - 1, (int)(stated * CALIBRATION_BINS)));
    bl_sum_add(&sums->bin[bin].weight, weight);
    bl_sum_add(&sums->bin[bin].stated, weight * stated);
    bl_sum_add(&sums->bin[bin].observed, truth == watched ? weight : 0.0);
}

static bool set_probability_figures(bl_context *ctx, const bl_table *table,
                                    const bl_decisions *decisions, double total, json_t *figures)
{
    set_real(figures, "brier", NAN);
    set_real(figures, "log_loss", NAN);
    if (!decisions->score || !decisions->probabilities)
        return true;
    probability_sums sums = {{0}};
    for (int64_t row = 0; row < table->rows.count; row++)
        add_probabilities(table, decisions, row, &sums);
    if (!bl_sum_reduce(ctx, (bl_sum *)&sums, 2 + 3 * CALIBRATION_BINS, NULL))
        return false;
    set_real(figures, "brier", bl_sum_value(&sums.brier) / total);
    set_real(figures, "log_loss", bl_sum_value(&sums.log_loss) / total);
    json_t *bins = json_array();
    for (int b = 0; b < CALIBRATION_BINS; b++) {
        double weight = bl_sum_value(&sums.bin[b].weight);
        if (weight > 0)
            json_array_append_new(bins,
                                  json_pack("{s:f, s:f, s:f}", "weight", weight, "stated",
                                            bl_sum_value(&sums.bin[b].stated) / weight, "observed",
                                            bl_sum_value(&sums.bin[b].observed) / weight));
    }
    json_object_set_new(json_object_get(figures, "plots"), "calibration", bins);
    return true;
}

bool bl_measure_predictions(bl_context *ctx, const bl_table *table, const bl_decisions *decisions,
                            json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    confusion counts;
    if (!count_confusion(ctx, scratch, table, decisions->predicted, &counts))
        return false;
    set_decision_figures(&counts, figures);
    json_object_set_new(figures, "plots", json_object());
    return set_ranking_figures(ctx, table, decisions, &counts, figures) &&
           set_probability_figures(ctx, table, decisions, counts.total, figures);
}
