#include "diagnose/compare.h"

#include <math.h>

#include "neighbor/search.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "weigh/clumps.h"

enum { REPEATED_UP_TO_ROWS = 20000 };

static const ballast_option remedies_option = BL_TEXT_OPTION(
    "remedies",
    "none,threshold,class-weight,under,over,smote,smote+enn,easy,cascade,rusboost,isolation,one-"
    "class",
    BALLAST_LIST, NULL,
    "what to try: none, the learner on the rows as they are; threshold, the same model deciding "
    "where the metric is best; class-weight; a method or chain of resample, as in smote:k=3+tomek; "
    "an ensemble of train, as in easy:members=20 or hard-negatives-ensemble; or an outlier model "
    "of the common class, as in one-class:nu=0.05. With a target they are " BL_WEIGHTINGS
    ", as in tempered:power=0.25");
static const ballast_option learner_option =
    BL_LEARNER_OPTION("boost", "the learner that the remedies serve");
static const ballast_option repeats_option = BL_INTEGER_OPTION(
    "repeats", NULL, 1, 100, "times that the folds are dealt; default 2, or 1 above 20,000 rows");

static int read_repeats(bl_options *options, int64_t rows)
{
    bl_options_default(options, &repeats_option, rows <= REPEATED_UP_TO_ROWS ? "2" : "1");
    return (int)bl_option_integer(options, &repeats_option);
}

/* Gives the method of the weights. With a target the remedies are weights, and a loss judges them.
 */
static const char *read_weighing(bl_options *options, bool continuous)
{
    bl_options_default(options, &remedies_option, BL_WEIGHTINGS);
    if (!continuous)
        bl_options_default(options, &bl_metric_option, "log_loss");
    return bl_option_text(options, &bl_weighing_option);
}

static const char *read_remedies(bl_options *options, bool continuous)
{
    if (continuous)
        bl_options_default(options, &remedies_option, "none,smogn,smogn:ratio=1");
    return bl_option_text(options, &remedies_option);
}

static bool read_options(bl_pool *pool, const bl_table *table, bl_options *options,
                         bl_comparison *all)
{
    const char *list = read_remedies(options, table->response != NULL);
    all->objective = bl_option_objective(options, table->response != NULL);
    if (!all->objective)
        return false;
    all->training = bl_option_training(options, &learner_option);
    all->repeats = table->time ? 1 : read_repeats(options, table->rows.total);
    all->missing = bl_option_missing(options, true);
    all->goal = bl_option_goal(options);
    bool standardize = bl_option_standardize(options);
    if (!all->weighing && bl_option_given(options, &bl_weighing_option))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{method} finds weights for a target; add one, or choose the {learner}");
    if (!bl_options_finish(options,
                           table->time ? bl_phrase(pool, "compare with {time}") : "compare"))
        return false;
    const bl_remedy *remedies =
        all->weighing ? bl_parse_weightings(pool, list, all->training.learner, &all->count)
                      : bl_parse_remedies(pool, list, all->training.learner, standardize, all->goal,
                                          &all->count);
    const int most_splits = all->training.folds * all->repeats;
    all->chance = BL_NEW(pool, double, most_splits);
    all->candidates = BL_NEW(pool, bl_tried_remedy, all->count);
    for (int i = 0; remedies && all->candidates && i < all->count; i++)
        all->candidates[i] =
            (bl_tried_remedy){&remedies[i], .scores = BL_NEW(pool, double, most_splits)};
    return bl_ok(pool->ctx);
}

/* A table of counts was split into pieces, which mean nothing to the user. */
static const int64_t *rows_stood_for(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    const double *total = bl_class_weights(ctx, pool, table);
    int64_t *rows = BL_NEW(pool, int64_t, table->classes.count);
    for (int c = 0; total && rows && c < table->classes.count; c++)
        rows[c] = llrint(total[c]);
    return total ? rows : NULL;
}

static bool count_classes(bl_context *ctx, bl_pool *pool, bool split, bl_comparison *all)
{
    const bl_classes *classes = &all->table.classes;
    const int64_t *counts = all->counts =
        split ? rows_stood_for(ctx, pool, &all->table) : bl_class_counts(ctx, pool, &all->table);
    /* Making the task refuses labels, weights and fold keys that no classifier could use. */
    BL_SCRATCH(scratch, ctx);
    all->units = counts ? bl_count_units(ctx, pool, &all->table) : NULL;
    if (!all->units || !bl_label_task(ctx, scratch, &all->training, &all->table, &(bl_task){0}))
        return false;
    for (int c = 0; c < classes->count; c++)
        all->commonest = counts[c] > counts[all->commonest] ? c : all->commonest;
    all->rarest = all->commonest;
    for (int c = 0; c < classes->count; c++) {
        if (c == all->commonest || counts[c] == 0)
            continue;
        all->second_largest =
            BL_MAX(all->second_largest, BL_MIN(all->units[c], all->units[all->commonest]));
        all->rarest = counts[c] <= counts[all->rarest] ? c : all->rarest;
    }
    const char *name = classes->names[all->commonest];
    return all->second_largest >= 2 ||
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "only class %s has more than 1 independent row, so no remedy can be "
                   "both fitted and tested; label more rows, or look for outliers with "
                   "ballast train {learner=isolation} {class=%s}",
                   name, name);
}

static bool count_units(bl_context *ctx, bl_pool *pool, bl_comparison *all)
{
    BL_SCRATCH(scratch, ctx);
    all->units = bl_count_units(ctx, pool, &all->table);
    if (!all->units || !bl_label_task(ctx, scratch, &all->training, &all->table, &(bl_task){0}))
        return false;
    all->second_largest = *all->units;
    return *all->units >= all->training.folds ||
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "there are only %d independent rows for %d folds; label more rows, or use fewer "
                   "{folds}",
                   (int)*all->units, all->training.folds);
}

static bool prepare(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_comparison *all)
{
    if (!(table->label || table->response) || table->columns == 0)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "remedies are compared on features and labels; check {features} and {label}");
    /* Imputing waits for the folds. */
    const bl_missing policy = all->missing == BL_MISSING_IMPUTE ? BL_MISSING_KEEP : all->missing;
    if (!bl_handle_missing(ctx, pool, table, policy, &all->table) ||
        !bl_warn_of_clumps(ctx, all->training.seed, &all->table) ||
        !bl_prepare_units(ctx, pool, &all->table, 1))
        return false;
    if (table->response)
        return count_units(ctx, pool, all);
    if (!count_classes(ctx, pool, all->table.rows.total > table->rows.total, all))
        return false;
    if (all->second_largest < all->training.folds) {
        all->training.folds = (int)all->second_largest;
        bl_warn(ctx,
                "used %d folds, since the second largest class has only that many independent rows",
                all->training.folds);
    }
    if (all->objective->of_last_class && table->classes.count == 2 &&
        all->counts[1] > 2 * all->counts[0])
        bl_warn(ctx,
                "%s is that of the last class, %s, which is the common one; balanced_accuracy, mcc "
                "and roc_auc treat the classes alike",
                all->objective->name, table->classes.names[1]);
    return true;
}

static json_t *candidate_json(const bl_comparison *all, const bl_tried_remedy *one)
{
    const int splits = all->splits - one->spared;
    const double reach = one->interval_t * one->se;
    if (one->failure)
        return json_pack("{s:o, s:o}", "remedy", bl_json_text(one->remedy->name), "reason",
                         bl_json_text(one->failure));
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:o, s:o, s:o, s:o*}", "remedy",
        bl_json_text(one->remedy->name), "mean", bl_json_real(one->mean), "se",
        bl_json_real(one->se), "interval",
        bl_json_reals((double[]){one->mean - reach, one->mean + reach}, 2), "behind",
        bl_json_real(one->behind), "behind_se", bl_json_real(one->behind_se), "tied_with_best",
        one->tied_with_best, "above_chance", one->above_chance, "below_chance", one->below_chance,
        "scores", bl_json_reals(one->scores, splits), bl_aside_metric(all->objective, 0),
        bl_json_real(one->aside[0] / splits), bl_aside_metric(all->objective, 1),
        bl_json_real(one->aside[1] / splits), "note", one->note ? bl_json_text(one->note) : NULL);
}

static void summarize(const bl_comparison *all, bl_result *result)
{
    json_t *ranking = json_array(), *left_out = json_array();
    for (int i = 0; i < all->count; i++)
        json_array_append_new(i < all->ranked ? ranking : left_out,
                              candidate_json(all, &all->candidates[i]));
    if (all->table.response) {
        bl_result_set(result, "continuous", json_true());
    } else {
        bl_result_set(result, "classes", bl_classes_json(&all->table.classes));
        bl_result_set(result, "counts", bl_json_integers(all->counts, all->table.classes.count));
    }
    bl_result_set(result, "units",
                  bl_json_integers(all->units, BL_MAX(all->table.classes.count, 1)));
    bl_result_set(result, "metric", json_string(all->objective->name));
    bl_result_set(result, "higher_is_better", json_boolean(!bl_is_loss(all->objective)));
    bl_result_set(result, "learner", json_string(all->training.learner->about.name));
    bl_result_set(result, "folds", json_integer(all->training.folds));
    bl_result_set(result, "repeats", json_integer(all->repeats));
    bl_result_set(result, "chance", bl_json_real(all->mean_chance));
    bl_result_set(result, "critical_t", bl_json_real(all->critical_t));
    bl_result_set(result, "ranking", ranking);
    bl_result_set(result, "left_out", left_out);
    bl_report_recall(all->goal, result->summary);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = inputs->table;
    BL_SCRATCH(scratch, ctx);
    bl_comparison all = {0};
    if (inputs->target)
        all.weighing = read_weighing(options, table->response != NULL);
    bl_phase(ctx, "compare");
    if (!read_options(scratch, table, options, &all) || !prepare(ctx, scratch, table, &all) ||
        (all.weighing && !bl_weigh_for_target(scratch, inputs, options, &all, result)))
        return false;
    bl_phase(ctx, "compare");
    if (!bl_cross_validate(ctx, scratch, &all))
        return false;
    bl_rank_candidates(&all);
    bl_result_set(result, "rows", json_integer(table->rows.total));
    summarize(&all, result);
    return (all.weighing ? bl_advise_weighting : bl_advise_remedy)(ctx, &all, result);
}

/* Each split copies the rows into a training and a test table. Scoring the test rows is taken to
 * cost what learning from them would. */
static void cost(bl_sizing *sizing)
{
    const bool weighs = sizing->load->target.rows > 0 && read_weighing(sizing->options, true);
    if (weighs)
        bl_size_weighing(sizing);
    const bl_training training = bl_option_training(sizing->options, &learner_option);
    const double splits = read_repeats(sizing->options, sizing->load->source.rows) * training.folds;
    const char *list = read_remedies(sizing->options, sizing->load->source.continuous);
    int count = 0;
    const bl_remedy *remedies =
        weighs ? bl_parse_weightings(sizing->pool, list, training.learner, &count)
               : bl_parse_remedies(sizing->pool, list, training.learner, true,
                                   bl_option_goal(sizing->options), &count);
    const double split_bytes = bl_rows_per_rank(sizing->source) * (sizing->source.row_bytes + 24);
    bool moves_threshold = false; /* and so makes the fit that `none` needs */
    for (int i = 0; remedies && i < count; i++)
        moves_threshold |= remedies[i].kind == BL_REMEDY_THRESHOLD;
    for (int i = 0; remedies && i < count; i++)
        if (remedies[i].kind != BL_REMEDY_NONE || !moves_threshold)
            bl_sizing_add(sizing, bl_need_beside(split_bytes, splits,
                                                 bl_need_of_remedy(sizing, &remedies[i])));
}

const bl_job bl_compare_job = {
    {"compare", BALLAST_JOB, "cross-validate the remedies for rare labels, and say which to use",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_LABELS | BALLAST_TAKES_TARGET | BALLAST_TAKES_TIMES |
         BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS | BALLAST_TAKES_CONTINUOUS_LABELS,
     BL_OPTIONS(&remedies_option, &bl_metric_option, &learner_option, &bl_weighing_option,
                &repeats_option, &bl_missing_or_keep_option, &bl_folds_option, &bl_seed_option,
                &bl_scale_option, &bl_recall_option)},
    run,
    cost};
