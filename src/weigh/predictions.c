#include "weigh/predictions.h"

#include <math.h>

#include "kernel/elementary.h"
#include "learn/single_fit.h"
#include "stats/moments.h"

static const double LEAST_PROBABILITY = 1e-12;
/* Probabilities that were saved in half precision, or printed with two decimals, still pass. */
static const double ROUNDING = 0.05;

static bool predict_sides(bl_pool *pool, const bl_fit *fit, const bl_table *target,
                          const uint8_t *target_fold, bl_prediction_pair *pair)
{
    pair->model = fit->model;
    pair->target_fold = target_fold;
    pair->source = (bl_predictions){.table = pair->task.part->table, .scores = fit->held_out[0]};
    pair->target = (bl_predictions){
        .table = target, .scores = bl_predict(pool->ctx, pool, &fit->model, target, target_fold)};
    return pair->target.scores != NULL;
}

bool bl_learn_predictions(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_table *source, const bl_table *target, bl_prediction_pair *pair)
{
    bl_table tables[2] = {*source, *target};
    tables[1].label = NULL;
    uint8_t *fold[2];
    bl_fit fit;
    if (!bl_label_task(ctx, pool, training, source, &pair->task) ||
        !bl_deal_folds(ctx, pool, tables, 2, training->seed, training->folds, fold))
        return false;
    pair->task.part->fold = fold[0];
    return bl_fit_task(ctx, pool, training->learner, &pair->task, &fit) &&
           predict_sides(pool, &fit, target, fold[1], pair);
}

bool bl_relearn_predictions(bl_pool *pool, bl_refits *refits, const bl_replica *replica,
                            const uint8_t *target_fold, bl_prediction_pair *pair)
{
    bl_fit fit;
    return bl_fit_replica(refits, pool, replica, &pair->task, &fit) &&
           predict_sides(pool, &fit, &replica->tables[1], target_fold, pair);
}

static bool harden(bl_pool *pool, bl_predictions *side, int k)
{
    if (side->choice)
        return true;
    int32_t *choice = BL_NEW(pool, int32_t, side->table->rows.count);
    if (!choice)
        return false;
    int outputs = bl_outputs(k);
    for (int64_t row = 0; row < side->table->rows.count; row++) {
        const double *logits = side->scores + row * outputs;
        choice[row] = outputs == 1 ? logits[0] > 0 : bl_likeliest(logits, outputs);
    }
    side->choice = choice;
    side->scores = NULL;
    return true;
}

bool bl_harden_predictions(bl_pool *pool, bl_prediction_pair *pair)
{
    int k = pair->source.table->classes.count;
    return harden(pool, &pair->source, k) && harden(pool, &pair->target, k);
}

/* How to read the columns of either side. */
typedef struct reading {
    bl_pool *pool;
    const bl_classes *declared;
    int kept;
    const int *position; /* of each declared class among those kept, or -1 */
    bool whole;
} reading;

static bool read_probabilities(const reading *r, const bl_table *table, const char *side,
                               int64_t row, double *probability)
{
    bl_table_rows(table, row, 1, probability);
    if (table->columns == 1) {
        probability[1] = probability[0];
        probability[0] = 1 - probability[1];
    }
    double total = 0, least = 0;
    for (int j = 0; j < r->declared->count; j++) {
        total += probability[j];
        least = BL_MIN(least, probability[j]);
    }
    if (least > -1e-6 && fabs(total - 1) <= ROUNDING)
        return true;
    return bl_fail(r->pool->ctx, BALLAST_ERR_INPUT,
                   "the %s's predictions in %s are not probabilities, which lie between 0 and 1 "
                   "and add up to 1; if they are logits or margins, apply a softmax first",
                   side, bl_describe_row(r->pool, table, row));
}

/* A row of whole numbers names a class by its position, or by a 1 among zeros. */
static bool read_choice(const reading *r, const bl_table *table, const char *side, int64_t row,
                        double *work, int32_t *choice)
{
    double value = bl_value(table, row, 0);
    if (table->columns > 1) {
        if (!read_probabilities(r, table, side, row, work))
            return false;
        for (int j = 0; j < table->columns; j++)
            value = work[j] == 1 ? j : value;
    }
    bool known = value >= 0 && value < r->declared->count;
    *choice = known ? r->position[(int)value] : -1;
    return *choice >= 0 || bl_fail_predicted_class(r->pool, table, side, row,
                                                   known ? r->declared->names[(int)value]
                                                         : bl_format(r->pool, "%.0f", value));
}

bool bl_fail_predicted_class(bl_pool *pool, const bl_table *table, const char *side, int64_t row,
                             const char *name)
{
    return name && bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "%s (%s) is predicted to be class %s, which has no labelled rows; add "
                           "some, or write the predictions with the labels' own values",
                           bl_describe_row(pool, table, row), side, name);
}

static void write_logits(const reading *r, double *probability, double *logits)
{
    for (int j = 0; j < r->declared->count; j++)
        if (r->position[j] >= 0)
            probability[r->position[j]] = BL_MAX(probability[j], LEAST_PROBABILITY);
    if (bl_outputs(r->kept) == 1)
        logits[0] = probability[1] / probability[0];
    else
        for (int j = 0; j < r->kept; j++)
            logits[j] = probability[j];
}

static bool read_side(const reading *r, const bl_table *table, const char *side,
                      bl_predictions *out)
{
    int64_t rows = table->rows.count, outputs = bl_outputs(r->kept);
    double *work = BL_NEW(r->pool, double, r->declared->count);
    int32_t *choice = r->whole ? BL_NEW(r->pool, int32_t, rows) : NULL;
    double *scores = r->whole ? NULL : BL_NEW(r->pool, double, rows *outputs);
    if (!work || !(choice || scores))
        return false;
    *out = (bl_predictions){.table = table, .choice = choice, .scores = scores};
    for (int64_t row = 0; row < rows; row++) {
        if (choice ? !read_choice(r, table, side, row, work, &choice[row])
                   : !read_probabilities(r, table, side, row, work))
            return false;
        if (scores)
            write_logits(r, work, scores + row * outputs);
    }
    if (scores)
        r->pool->ctx->kernels->elementary->log64(scores, rows * outputs, scores);
    return true;
}

/* With more columns than classes, labels that count from 0 show which class is missing. */
static bool fail_columns(bl_context *ctx, const bl_classes *classes, int columns)
{
    int absent = 0;
    int64_t value = 0;
    for (int j = 0; classes->numeric && j < classes->count; j++)
        absent += bl_parse_integer(classes->names[j], &value) && value == absent;
    if (classes->numeric && columns > classes->count && absent > 0 && value < columns)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the predictions have %d columns, but class %d has no rows in the source, "
                       "so no share can be estimated for it; add labelled rows of it",
                       columns, absent);
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the predictions have %d column%s of probabilities and the source has %d "
                   "classes; give one column per class in ascending order, or predicted classes",
                   columns, columns == 1 ? "" : "s", classes->count);
}

bool bl_given_predictions(bl_context *ctx, bl_pool *pool, const bl_classes *declared,
                          const bl_table *source, const bl_table *target, bl_prediction_pair *pair)
{
    const bool source_whole = bl_all_whole(ctx, source), target_whole = bl_all_whole(ctx, target);
    int *position = BL_NEW(pool, int, declared->count);
    if (!bl_ok(ctx))
        return false;
    reading r = {.pool = pool, .declared = declared, .position = position};
    r.whole = source_whole && target_whole;
    int columns = source->columns;
    if (columns != declared->count && !(columns == 1 && (r.whole || declared->count == 2)))
        return fail_columns(ctx, declared, columns);
    if (source_whole != target_whole)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the %s's predictions are classes and the %s's are probabilities; give the "
                       "same output of the same model for both",
                       source_whole ? "source" : "target", source_whole ? "target" : "source");
    for (int j = 0; j < declared->count; j++) {
        bool kept =
            r.kept < source->classes.count && source->classes.names[r.kept] == declared->names[j];
        position[j] = kept ? r.kept++ : -1;
    }
    return read_side(&r, source, "source", &pair->source) &&
           read_side(&r, target, "target", &pair->target);
}
