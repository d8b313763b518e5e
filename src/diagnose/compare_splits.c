/* Every remedy on every split, as subjobs: first one deal of the folds, and then the others. */
#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "diagnose/compare.h"
#include "learn/errors.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "table/points.h"
#include "table/subjobs.h"
#include "weigh/weights.h"

/* What a split and a resampled copy of it take, with a search or a fit beside them. */
enum { COPIES_OF_ROW = 8, MORE_ROW_BYTES = 400 };
enum { DOUBLING_ROWS = 1 << 16 };

typedef struct outcome {
    struct {
        bool usable; /* the split; one with a single class on either side shows nothing */
        double chance, score, aside[BL_ASIDES];
    } figures;
    double missed;              /* the share of the true neighbours, by its worst search */
    const char *failure, *note; /* as in bl_tried_remedy */
} outcome;

typedef struct validation {
    bl_context *ctx;
    bl_pool *pool;
    bl_comparison *all;
    outcome *outcomes; /* splits x candidates */

    /* The stage at hand: some splits, on each of which a step tries one or two candidates. */
    int first_split, splits;
    int *step;                   /* per candidate, or -1 */
    ballast_progress_fn *report; /* the context's own */
    void *report_user;

    /* The split at hand. */
    bl_trial trial;
    bool usable;
    double chance;
} validation;

/* Ends a step of one candidate. A fault of the data leaves it out; any other ends the job. */
static bool settle(bl_pool *pool, size_t earlier_warnings, const char **failure, const char **note)
{
    bl_context *ctx = pool->ctx;
    if (!bl_agree(ctx)) {
        if (ctx->status != BALLAST_ERR_INPUT && ctx->status != BALLAST_ERR_UNCORRECTABLE)
            return false;
        *failure = bl_format(pool, "%s", ctx->message);
        if (!*failure)
            return false;
        bl_recover(ctx);
    }
    const char *first = json_string_value(json_array_get(ctx->warnings, earlier_warnings));
    if (first)
        *note = bl_format(pool, "%s", first);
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
        bl_tried_remedy *candidate = &all->candidates[i];
        bl_remedy_applies(ctx, candidate->remedy, &seen, all->objective);
        if (!settle(pool, json_array_size(ctx->warnings), &candidate->failure, &candidate->note))
            return false;
    }
    return true;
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

/* The test rows come to stand for the target. */
static bool weigh_for_target(bl_pool *pool, bl_table ratios, const bl_table *table,
                             const uint8_t *fold_of, int fold, bl_trial *trial)
{
    bl_trial parts;
    ratios.time = table->time;
    if (!cut(pool->ctx, pool, &ratios, fold_of, fold, &parts))
        return false;
    double *weight = BL_NEW(pool, double, trial->test.rows.count);
    for (int64_t row = 0; weight && row < trial->test.rows.count; row++)
        weight[row] = bl_row_weight(&trial->test, row) * bl_value(&parts.test, row, 0);
    trial->test.weight = weight;
    trial->ratio = parts.train.values;
    return weight != NULL;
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

/* With times the folds are periods in order, after a first one that is never tested. */
static uint8_t *deal_folds(bl_context *ctx, bl_pool *pool, const bl_comparison *all,
                           const bl_table *table, int repeat)
{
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

static bool size_up_classes(validation *v)
{
    BL_SCRATCH(scratch, v->ctx);
    bl_class_mix train, test;
    if (!class_mix_of(v->ctx, scratch, &v->trial.train, &train) ||
        !class_mix_of(v->ctx, scratch, &v->trial.test, &test))
        return false;
    v->usable = train.present >= 2 && test.present >= 2;
    v->chance = v->usable ? v->trial.objective->chance(&test) : 0;
    return true;
}

static bool size_up_values(validation *v)
{
    const bl_trial *trial = &v->trial;
    const bl_mean train = bl_mean_of(v->ctx, &trial->train, NULL, trial->train.response);
    const bl_mean test = bl_mean_of(v->ctx, &trial->test, NULL, trial->test.response);
    json_auto_t *figures = json_object();
    v->usable =
        !isnan(train.value + test.value) && bl_label_varies(&train) && bl_label_varies(&test);
    if (v->usable)
        bl_measure_constant(v->ctx, &trial->test, trial->objective->balanced, figures);
    v->chance = v->usable ? bl_number_at(figures, trial->objective->name) : 0;
    return bl_ok(v->ctx);
}

static bool make_split(void *user, bl_pool *pool, const bl_marked_table *rows, int setup)
{
    validation *v = user;
    const int split = v->first_split + setup;
    bl_context *ctx = v->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_comparison *all = v->all;
    const bl_table *table = &rows->table;
    const int folds = all->training.folds;
    v->trial = (bl_trial){
        .objective = all->objective,
        .commonest = all->commonest,
        .pool = pool,
        .seed = bl_random_bits(bl_stream_for(all->training.seed, "compare.fit"), split, 0)};
    const uint8_t *fold_of = deal_folds(ctx, scratch, all, table, split / folds);
    const int fold = split % folds + (table->time != NULL);
    if (!fold_of || !cut(ctx, pool, table, fold_of, fold, &v->trial) ||
        (all->weighing &&
         !weigh_for_target(pool, rows[1].table, table, fold_of, fold, &v->trial)) ||
        !(table->response ? size_up_values(v) : size_up_classes(v)))
        return false;
    return !v->usable || all->missing != BL_MISSING_IMPUTE || impute(ctx, pool, &v->trial);
}

static outcome *outcome_of(const validation *v, int split, int candidate)
{
    return &v->outcomes[(int64_t)split * v->all->count + candidate];
}

static bool score(validation *v, const bl_remedy *remedy, outcome *out)
{
    bl_context *ctx = v->ctx;
    const char *metric = v->trial.objective->name;
    json_auto_t *figures = json_object();
    const size_t earlier_warnings = json_array_size(ctx->warnings);
    /* A remedy's many fits would each run the meter from start to end. */
    ballast_progress_fn *report = ctx->report;
    ctx->report = NULL;
    bl_goal *goal = v->all->goal;
    const double lowest = goal->measured; /* of earlier stages, which all ranks know */
    if (bl_try_remedy(ctx, remedy, &v->trial, figures)) {
        out->figures.score = bl_number_at(figures, metric);
        for (int a = 0; a < BL_ASIDES; a++)
            out->figures.aside[a] = bl_number_at(figures, bl_aside_metric(v->trial.objective, a));
        if (!isfinite(out->figures.score))
            bl_record_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "its %s is undefined on a fold",
                              metric);
    }
    ctx->report = report;
    out->missed = 1 - goal->measured;
    goal->measured = lowest;
    return settle(v->pool, earlier_warnings, &out->failure, &out->note);
}

/* A candidate is spared once these ranks know that it is left out, unless it shares a step, whose
 * checkpoints must not depend on the ranks. */
static bool try_candidate(validation *v, int split, int candidate)
{
    outcome *out = outcome_of(v, split, candidate);
    out->figures.usable = v->usable;
    out->figures.chance = v->chance;
    const bl_remedy *remedy = v->all->candidates[candidate].remedy;
    bool wanted = v->usable;
    for (int earlier = 0; earlier < split && !bl_fits_plainly(remedy); earlier++)
        wanted &= !outcome_of(v, earlier, candidate)->failure;
    return !wanted || score(v, remedy, out);
}

static bool run_step(void *user, int setup, int step)
{
    validation *v = user;
    for (int i = 0; i < v->all->count; i++)
        if (v->step[i] == step && !try_candidate(v, v->first_split + setup, i))
            return false;
    return true;
}

static void describe_outcome(bl_state *state, const validation *v, outcome *out)
{
    const char **const texts[] = {&out->failure, &out->note};
    BL_STATE(state, out->figures);
    if (bl_may_approximate(v->all->goal))
        BL_STATE(state, out->missed);
    for (int i = 0; i < BL_COUNT(texts); i++) {
        bool present = *texts[i] != NULL;
        BL_STATE(state, present);
        if (present)
            *texts[i] = bl_state_text(state, v->pool, *texts[i]);
    }
}

static void describe_step(bl_state *state, void *user, int setup, int step)
{
    const validation *v = user;
    for (int i = 0; i < v->all->count; i++)
        if (v->step[i] == step)
            describe_outcome(state, v, outcome_of(v, v->first_split + setup, i));
}

/* Each candidate that was tried says whether the split could be used. */
static void add_split(bl_comparison *all, const outcome *outcomes)
{
    const outcome *tried = outcomes;
    while (!tried->figures.usable)
        if (++tried == outcomes + all->count)
            return;
    all->chance[all->splits] = tried->figures.chance;
    for (int i = 0; i < all->count; i++) {
        bl_tried_remedy *candidate = &all->candidates[i];
        candidate->spared += candidate->outclassed;
        if (candidate->failure || candidate->outclassed)
            continue;
        candidate->scores[all->splits] = outcomes[i].figures.score;
        all->goal->measured = fmin(all->goal->measured, 1 - outcomes[i].missed);
        for (int a = 0; a < BL_ASIDES; a++)
            candidate->aside[a] += outcomes[i].figures.aside[a];
        candidate->failure = outcomes[i].failure;
        candidate->note = candidate->note ? candidate->note : outcomes[i].note;
    }
    all->splits++;
}

/* Returns the number of steps. Remedies that share a fit share a step. */
static int plan_steps(const validation *v)
{
    int steps = 0, plain_step = -1;
    for (int i = 0; i < v->all->count; i++) {
        const bl_tried_remedy *candidate = &v->all->candidates[i];
        if (candidate->failure || candidate->outclassed)
            v->step[i] = -1;
        else if (bl_fits_plainly(candidate->remedy))
            v->step[i] = plain_step = plain_step < 0 ? steps++ : plain_step;
        else
            v->step[i] = steps++;
    }
    return steps;
}

static void report_stage(void *user, const char *phase, double fraction)
{
    const validation *v = user;
    const int planned = v->all->training.folds * v->all->repeats;
    v->report(v->report_user, phase, (v->first_split + fraction * v->splits) / planned);
}

static bool run_stage(validation *v, int first_split, int splits)
{
    bl_context *ctx = v->ctx;
    bl_comparison *all = v->all;
    const bl_subjobs subjobs = {.rows = {{all->table}, {all->ratios}},
                                .tables = all->weighing ? 2 : 1,
                                .setups = splits,
                                .steps = plan_steps(v),
                                .user = v,
                                .prepare = make_split,
                                .run = run_step,
                                .describe = describe_step,
                                .steps_differ = true,
                                .row_bytes = COPIES_OF_ROW * (double)bl_row_bytes(&all->table) +
                                             MORE_ROW_BYTES,
                                .doubling_rows = DOUBLING_ROWS};
    if (splits == 0 || subjobs.steps == 0)
        return true;
    v->first_split = first_split;
    v->splits = splits;
    ctx->report = v->report ? report_stage : NULL;
    ctx->report_user = v;
    const bool done = bl_run_subjobs(ctx, &subjobs);
    ctx->report = v->report;
    ctx->report_user = v->report_user;
    for (int split = first_split; done && split < first_split + splits; split++)
        add_split(all, outcome_of(v, split, 0));
    return done;
}

static bool require_a_candidate(bl_context *ctx, const bl_comparison *all)
{
    for (int i = 0; i < all->count; i++)
        if (!all->candidates[i].failure)
            return true;
    return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE, "no remedy could run; %s: %s",
                   all->candidates[0].remedy->name, all->candidates[0].failure);
}

bool bl_cross_validate(bl_context *ctx, bl_pool *pool, bl_comparison *all)
{
    const int folds = all->training.folds, planned = folds * all->repeats;
    validation v = {ctx, pool, all, .report = ctx->report, .report_user = ctx->report_user};
    if (!screen(ctx, pool, all) || !(v.step = BL_NEW(pool, int, all->count)) ||
        !(v.outcomes = BL_NEW(pool, outcome, (int64_t)planned * all->count)) ||
        !run_stage(&v, 0, folds))
        return false;
    if (all->splits == folds && planned > folds)
        bl_mark_outclassed(all);
    if (!run_stage(&v, folds, planned - folds) || !require_a_candidate(ctx, all))
        return false;
    if (all->splits < 2)
        return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                       "only %d of %d splits have weight in two labels on both sides; check "
                       "{fold-by}, {time} and {weight}, or use fewer {folds}",
                       all->splits, planned);
    if (all->splits < planned)
        bl_warn(ctx, "passed over %d of %d splits, which had under two labels on one side",
                planned - all->splits, planned);
    return bl_ok(ctx);
}
