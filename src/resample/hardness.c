/* Instance hardness (Smith et al. 2014) and its mirror, hard negatives (Sung and Poggio 1998). A
 * row's score is the probability of its own class under a model that has not seen it. */
#include "learn/crossfit.h"
#include "resample/step.h"
#include "stats/sort.h"

static const ballast_option learner_option = BL_LEARNER_OPTION("boost", "the classifier");

/* Per row. With two classes it is the log-odds, which orders rows whose probability rounds to 1. */
static double *own_class_scores(const bl_step *step, bl_pool *pool)
{
    bl_table table = *step->table;
    table.weight = NULL;
    table.time = NULL;
    bl_training training = bl_option_training(step->settings->options, &learner_option);
    training.seed = bl_step_stream(step, "hardness.folds", 0).key;
    bl_fit fit;
    double *score = BL_NEW(pool, double, table.rows.count);
    if (!score || !bl_find_row_units(step->ctx, pool, &table) ||
        !bl_crossfit(step->ctx, pool, &training, &table, &fit))
        return NULL;
    int classes = table.classes.count;
    double *held_out = fit.held_out[0];
    if (classes > 2)
        bl_probabilities(step->ctx, held_out, table.rows.count, classes, held_out);
    for (int64_t row = 0; row < table.rows.count; row++)
        score[row] = classes > 2        ? held_out[row * classes + table.label[row]]
                     : table.label[row] ? held_out[row]
                                        : -held_out[row];
    return score;
}

static bool keep_by_hardness(bl_step *step, bool easiest)
{
    const double *score = own_class_scores(step, step->pool);
    uint64_t *key = BL_NEW(step->pool, uint64_t, step->table->rows.count);
    if (!score || !key)
        return false;
    for (int c = 0; c < step->table->classes.count; c++) {
        if (bl_step_growth(step, c) == 0)
            continue;
        bl_points members = bl_step_class(step, c);
        for (int64_t i = 0; i < members.count; i++)
            key[i] = bl_key_of_double(easiest ? -score[members.rows[i]] : score[members.rows[i]]);
        if (!bl_step_keep_lowest(step, members, key, step->targets.count[c]))
            return false;
    }
    return true;
}

static bool keep_easiest(bl_step *step)
{
    return keep_by_hardness(step, true);
}

static bool keep_hardest(bl_step *step)
{
    return keep_by_hardness(step, false);
}

static bl_need fitting(bl_options *options, bl_rows_spread table, double targeted_rows,
                       double added_rows)
{
    (void)targeted_rows;
    (void)added_rows;
    const bl_training training = bl_option_training(options, &learner_option);
    return bl_need_to_learn(training.learner, (bl_fit_size){table, training.folds});
}

const bl_sampler bl_iht_sampler = {
    {"iht", BALLAST_UNDER_SAMPLER, "keep the rows that a classifier finds easiest",
     BL_FEATURES_AND_LABELS, BL_OPTIONS(&learner_option, &bl_folds_option)},
    .run = keep_easiest,
    .takes_bytes = true,
    .fitting = fitting};

const bl_sampler bl_hard_negatives_sampler = {
    {"hard-negatives", BALLAST_UNDER_SAMPLER, "keep the rows that a classifier finds hardest",
     BL_FEATURES_AND_LABELS, BL_OPTIONS(&learner_option, &bl_folds_option)},
    .run = keep_hardest,
    .takes_bytes = true,
    .fitting = fitting};
