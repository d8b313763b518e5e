#include "diagnose/compare.h"

#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "neighbor/search.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "table/points.h"
#include "weigh/clumps.h"
#include "weigh/weights.h"

enum { REPEATED_UP_TO_ROWS = 20000 };

static const ballast_option remedies_option = BL_TEXT_OPTION(
    "remedies",
    "none,threshold,class-weight,under,over,smote,smote+enn,easy,cascade,rusboost,isolation,one-"
    "class",
    BALLAST_LIST, NULL,
    "what to try: none, the learner on the rows as they are; threshold, the same model deciding "
    "where the metric is best; class-weight; a method or chain of resample, as in smote:k=3+tomek; "
    "an ensemble of train, as in easy:members=20 or hard-negatives-ensemble; or an outlier model "
    "of the common class, as in one-class:nu=0.05");
static const ballast_option learner_option =
    BL_LEARNER_OPTION("boost", "the classifier that the remedies serve");
static const ballast_option repeats_option = BL_INTEGER_OPTION(
    "repeats", NULL, 1, 100, "times that the folds are dealt; default 2, or 1 above 20,000 rows");

static int read_repeats(bl_options *options, int64_t rows)
{
    bl_options_default(options, &repeats_option, rows <= REPEATED_UP_TO_ROWS ? "2" : "1");
    return (int)bl_option_integer(options, &repeats_option);
}

static bool read_options(bl_pool *pool, const bl_table *table, bl_options *options,
                         bl_comparison *all)
{
    const char *list = bl_option_text(options, &remedies_option);
    all->objective = bl_option_objective(options);
    all->training = bl_option_training(options, &learner_option);
    all->repeats = table->time ? 1 : read_repeats(options, table->rows.total);
    all->missing = bl_option_missing(options, true);
    bool standardize = bl_option_standardize(options);
    if (!bl_options_finish(options,
                           table->time ? bl_phrase(pool, "compare with {time}") : "compare"))
        return false;
    const bl_remedy *remedies =
        bl_parse_remedies(pool, list, all->training.learner, standardize, &all->count);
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

static bool prepare(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_comparison *all)
{
    if (!table->label || table->columns == 0)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "remedies are compared on features and labels; check {features} and {label}");
    /* Imputing waits for the folds. */
    const bl_missing policy = all->missing == BL_MISSING_IMPUTE ? BL_MISSING_KEEP : all->missing;
    if (!bl_handle_missing(ctx, pool, table, policy, &all->table) ||
        !bl_warn_of_clumps(ctx, all->training.seed, &all->table) ||
        !bl_prepare_units(ctx, pool, &all->table, 1) ||
        !count_classes(ctx, pool, all->table.rows.total > table->rows.total, all))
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

/* Ends a step of one candidate. A fault of the data leaves it out; any other ends the job. */
static bool settle(bl_context *ctx, bl_pool *pool, size_t earlier_warnings,
                   bl_tried_remedy *candidate)
{
    if (!bl_agree(ctx)) {
        if (ctx->status != BALLAST_ERR_INPUT && ctx->status != BALLAST_ERR_UNCORRECTABLE)
            return false;
        candidate->failure = bl_format(pool, "%s", ctx->message);
        if (!candidate->failure)
            return false;
        bl_recover(ctx);
    }
    const char *first = json_string_value(json_array_get(ctx->warnings, earlier_warnings));
    if (first && !candidate->note)
        candidate->note = bl_format(pool, "%s", first);
    while (json_array_size(ctx->warnings) > earlier_warnings)
        json_array_remove(ctx->warnings, earlier_warnings);
    return bl_ok(ctx);
}

static bool screen(bl_context *ctx, bl_pool *pool, bl_comparison *all)
{
    bl_table seen = all->table;
    if (all->missing == BL_MISSING_IMPUTE)
        seen.values = NULL;
    for (int i = 0; i < all->count; i++) {
        bl_remedy_applies(ctx, all->candidates[i].remedy, &seen, all->objective);
        if (!settle(ctx, pool, json_array_size(ctx->warnings), &all->candidates[i]))
            return false;
    }
    return true;
}

static bool score_candidate(bl_context *ctx, bl_pool *pool, const bl_trial *trial, int split,
                            bl_tried_remedy *candidate)
{
    json_auto_t *figures = json_object();
    const size_t earlier_warnings = json_array_size(ctx->warnings);
    /* Hundreds of fits would each run the meter from start to end. */
    ballast_progress_fn *report = ctx->report;
    ctx->report = NULL;
    if (bl_try_remedy(ctx, candidate->remedy, trial, figures)) {
        candidate->scores[split] = bl_number_at(figures, trial->objective->name);
        candidate->roc_auc += bl_number_at(figures, "roc_auc");
        candidate->average_precision += bl_number_at(figures, "average_precision");
        if (!isfinite(candidate->scores[split]))
            bl_record_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "its %s is undefined on a fold",
                              trial->objective->name);
    }
    bl_phase(ctx, "compare");
    ctx->report = report;
    return settle(ctx, pool, earlier_warnings, candidate);
}

static bool class_mix_of(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_class_mix *mix)
{
    double *share = bl_class_weights(ctx, pool, table);
    const bl_weight_sums sums = bl_weight_sums_of(ctx, table, NULL);
    if (!share || !bl_ok(ctx))
        return false;
    *mix = (bl_class_mix){table->classes.count, 0, share, bl_effective_size(sums)};
    for (int c = 0; sums.prior > 0 && c < mix->classes; c++) {
        share[c] /= sums.prior;
        mix->present += share[c] > 0;
    }
    return true;
}

static bool cut(bl_context *ctx, bl_pool *pool, const bl_table *table, const uint8_t *fold_of,
                int fold, bl_trial *trial)
{
    uint8_t *keep = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; keep && row < table->rows.count; row++)
        keep[row] = fold_of[row] == fold;
    if (!keep || !bl_table_filter(ctx, pool, table, keep, &trial->test))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        keep[row] = table->time ? fold_of[row] < fold : fold_of[row] != fold;
    return bl_table_filter(ctx, pool, table, keep, &trial->train);
}

static bool impute(bl_context *ctx, bl_pool *pool, bl_trial *trial)
{
    const void *unfilled = trial->train.values;
    const double *fill = bl_imputed_values(ctx, pool, &trial->train);
    bool ok = fill && bl_fill_missing(pool, &trial->train, fill, &trial->train) &&
              bl_fill_missing(pool, &trial->test, fill, &trial->test);
    bl_release(pool, unfilled);
    return ok;
}

/* A split with a single class on either side shows nothing, and is passed over. */
static bool run_split(bl_context *ctx, bl_pool *pool, bl_comparison *all, const uint8_t *fold_of,
                      int number)
{
    BL_SCRATCH(scratch, ctx);
    bl_trial trial = {
        .objective = all->objective,
        .commonest = all->commonest,
        .seed = bl_random_bits(bl_stream_for(all->training.seed, "compare.fit"), number, 0)};
    bl_class_mix train, test;
    if (!cut(ctx, scratch, &all->table, fold_of,
             number % all->training.folds + (all->table.time != NULL), &trial) ||
        !class_mix_of(ctx, scratch, &trial.train, &train) ||
        !class_mix_of(ctx, scratch, &trial.test, &test))
        return false;
    if (train.present < 2 || test.present < 2)
        return true;
    if (all->missing == BL_MISSING_IMPUTE && !impute(ctx, scratch, &trial))
        return false;
    all->chance[all->splits] = all->objective->chance(&test);
    const int64_t steps = (int64_t)all->training.folds * all->repeats * all->count;
    for (int i = 0; i < all->count; i++) {
        if (!all->candidates[i].failure &&
            !score_candidate(ctx, pool, &trial, all->splits, &all->candidates[i]))
            return false;
        bl_progress(ctx, (int64_t)number * all->count + i + 1, steps);
    }
    all->splits++;
    return true;
}

/* With times the folds are periods in order, after a first one that is never tested. */
static uint8_t *deal_folds(bl_context *ctx, bl_pool *pool, const bl_comparison *all, int repeat)
{
    const bl_table *table = &all->table;
    const int folds = all->training.folds;
    const uint64_t seed =
        bl_random_bits(bl_stream_for(all->training.seed, "compare.deal"), repeat, 0);
    uint8_t *period = NULL;
    if (!table->time)
        return bl_folds_of(ctx, pool, table, seed, folds);
    if (!bl_deal_buckets(ctx, pool, table, 1, seed, &period))
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        period[row] = (uint8_t)((BL_BUCKETS - 1 - period[row]) * (folds + 1) / BL_BUCKETS);
    return period;
}

static bool cross_validate(bl_context *ctx, bl_pool *pool, bl_comparison *all)
{
    const int folds = all->training.folds, planned = folds * all->repeats;
    for (int repeat = 0; repeat < all->repeats; repeat++) {
        BL_SCRATCH(scratch, ctx);
        const uint8_t *fold_of = deal_folds(ctx, scratch, all, repeat);
        for (int fold = 0; fold < folds; fold++)
            if (!fold_of || !run_split(ctx, pool, all, fold_of, repeat * folds + fold))
                return false;
    }
    if (all->splits < 2)
        return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                       "only %d of %d splits have weight in two classes on both sides; check "
                       "{fold-by}, {time} and {weight}, or use fewer {folds}",
                       all->splits, planned);
    if (all->splits < planned)
        bl_warn(ctx, "passed over %d of %d splits, which had under two classes on one side",
                planned - all->splits, planned);
    for (int i = 0; i < all->count; i++)
        if (!all->candidates[i].failure)
            return true;
    return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE, "no remedy could run; %s: %s",
                   all->candidates[0].remedy->name, all->candidates[0].failure);
}

static json_t *candidate_json(const bl_comparison *all, const bl_tried_remedy *one)
{
    const int splits = all->splits;
    const double reach = all->interval_t * one->se;
    if (one->failure)
        return json_pack("{s:o, s:o}", "remedy", bl_json_text(one->remedy->name), "reason",
                         bl_json_text(one->failure));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:o, s:o, s:o, s:o*}", "remedy",
                     bl_json_text(one->remedy->name), "mean", bl_json_real(one->mean), "se",
                     bl_json_real(one->se), "interval",
                     bl_json_reals((double[]){one->mean - reach, one->mean + reach}, 2), "behind",
                     bl_json_real(one->behind), "behind_se", bl_json_real(one->behind_se),
                     "tied_with_best", one->tied_with_best, "above_chance", one->above_chance,
                     "below_chance", one->below_chance, "scores",
                     bl_json_reals(one->scores, splits), "roc_auc",
                     bl_json_real(one->roc_auc / splits), "average_precision",
                     bl_json_real(one->average_precision / splits), "note",
                     one->note ? bl_json_text(one->note) : NULL);
}

static void summarize(const bl_comparison *all, bl_result *result)
{
    json_t *ranking = json_array(), *left_out = json_array();
    for (int i = 0; i < all->count; i++)
        json_array_append_new(i < all->ranked ? ranking : left_out,
                              candidate_json(all, &all->candidates[i]));
    bl_result_set(result, "classes", bl_classes_json(&all->table.classes));
    bl_result_set(result, "counts", bl_json_integers(all->counts, all->table.classes.count));
    bl_result_set(result, "units", bl_json_integers(all->units, all->table.classes.count));
    bl_result_set(result, "metric", json_string(all->objective->name));
    bl_result_set(result, "higher_is_better",
                  json_boolean(all->objective->judges != BL_JUDGES_PROBABILITIES));
    bl_result_set(result, "learner", json_string(all->training.learner->about.name));
    bl_result_set(result, "folds", json_integer(all->training.folds));
    bl_result_set(result, "repeats", json_integer(all->repeats));
    bl_result_set(result, "chance", bl_json_real(all->mean_chance));
    bl_result_set(result, "critical_t", bl_json_real(all->critical_t));
    bl_result_set(result, "ranking", ranking);
    bl_result_set(result, "left_out", left_out);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = inputs->table;
    BL_SCRATCH(scratch, ctx);
    bl_comparison all = {0};
    bl_phase(ctx, "compare");
    if (!read_options(scratch, table, options, &all) || !prepare(ctx, scratch, table, &all) ||
        !screen(ctx, scratch, &all) || !cross_validate(ctx, scratch, &all))
        return false;
    bl_rank_candidates(&all);
    bl_result_set(result, "rows", json_integer(table->rows.total));
    summarize(&all, result);
    return bl_advise_remedy(ctx, &all, result);
}

/* Each split copies the rows into a training and a test table. */
static void cost(bl_sizing *sizing)
{
    const bl_training training = bl_option_training(sizing->options, &learner_option);
    const double splits =
        read_repeats(sizing->options, sizing->load->source.rows) * (training.folds - 1);
    const char *list = bl_option_text(sizing->options, &remedies_option);
    int count = 0;
    const bl_remedy *remedies =
        bl_parse_remedies(sizing->pool, list, training.learner, true, &count);
    const double split_bytes = bl_rows_per_rank(sizing->source) * (sizing->source.row_bytes + 24);
    for (int i = 0; remedies && i < count; i++)
        bl_sizing_add(sizing,
                      bl_need_beside(split_bytes, splits, bl_need_of_remedy(sizing, &remedies[i])));
}

const bl_job bl_compare_job = {
    {"compare", BALLAST_JOB, "cross-validate the remedies for rare classes, and say which to use",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_LABELS | BALLAST_TAKES_TIMES | BALLAST_TAKES_WEIGHTS |
         BALLAST_TAKES_FOLD_KEYS,
     BL_OPTIONS(&remedies_option, &bl_metric_option, &learner_option, &repeats_option,
                &bl_missing_or_keep_option, &bl_folds_option, &bl_seed_option, &bl_scale_option)},
    run,
    cost};
