/* Gradient boosting of the log loss or the squared error: each round adds one tree per output, with
 * Newton steps as its leaves. */
#include "learn/boost.h"

#include <math.h>
#include <string.h>

#include "learn/boost_model.h"
#include "learn/gradients.h"
#include "learn/members.h"
#include "table/checkpoint.h"

enum {
    MOST_ROUNDS = 1000,
    MOST_TREES = 3000, /* many classes get fewer rounds, down to a tenth */
    BLIND_ROUNDS = 50, /* when there are too few rows to watch any */
    USUAL_DEPTH = 6,
    /* Deeper trees must leave a leaf so many rare rows, on average. Among many rows a quarter will
       do, since small leaves are refused one by one. */
    LEAF_ROWS = 256,
    LEAST_REGRESSION_LEAF = 12,
    MOST_HISTOGRAM_BYTES = 256 << 20,
    SHARED_TREE_BYTES = 8 << 20,
    FEWEST_MARKS = 31,
    ROWS_PER_MARK = 32,
    MARKS_IN_CACHE = 1 << 13, /* of all columns */
    MANY_ROWS = 100000,
    MANY_CELLS = 1 << 20,   /* from here on, splits are found on a sample */
    DOUBLING_ROWS = 1 << 14 /* take as long as totalling a tree's histograms */
};

static const bl_boost_settings quick_settings = {.rounds = 60, .depth = 4, .rate = 0.3};

/* In effective rows, each of which brings a curvature of at most 1/4. */
static const double least_curvature = 0.05;

/* Training stops after this / rate rounds without gain, but runs twice as long at least:
 * where no column tells anything alone, the first trees gain nothing. */
static const double patience_times_rate = 2;

static const ballast_option trees_option =
    BL_INTEGER_OPTION("trees", NULL, 1, 100000,
                      "the most trees for each class; training stops sooner once they no longer "
                      "help; default 1000, or fewer for many classes");
static const ballast_option depth_option = BL_INTEGER_OPTION(
    "depth", NULL, 1, BL_MAX_TREE_DEPTH, "the depth of a tree; default 6, or more for many rows");
static const ballast_option rate_option = BL_REAL_OPTION(
    "rate", NULL, 1e-4, 1, "the learning rate; default 0.1 to 0.3, rising with the rows");
static const ballast_option leaf_size_option = BL_INTEGER_OPTION(
    "leaf-size", NULL, 1, 1e15,
    "about the fewest rows in a leaf; rows that are already well predicted count for less");
static const ballast_option penalty_option =
    BL_REAL_OPTION("penalty", NULL, 1e-6, 1e12,
                   "the ridge on the values of leaves; default 1, or more for many rows");

/* The value of an option that has no fixed default. */
static double tuned(const bl_task *task, const ballast_option *option, double otherwise)
{
    return bl_option_given(task->tuning, option) ? bl_option_number(task->tuning, option)
                                                 : otherwise;
}

/* What the members share. */
typedef struct booster {
    bl_context *ctx;
    bl_boost_settings settings;
    int outputs;
    bl_bins bins;
    float *prior;       /* members x outputs */
    bl_forest *forests; /* per member */

    /* On the ranks that fit a member. */
    const bl_task *task;
    bl_tree_rows rows;
} booster;

/* One member's training. */
typedef struct run {
    int member;
    bl_boost_settings settings;
    bl_holdout holdout;
    bl_gradients gradients;
    bl_grower *grower;
    int trees_at_once;

    booster *shared;
    int round;
    bl_stopping watched;
    bool done;
} run;

/* With few rows, time goes to searching the bins, and fine ones would only fit noise. Many rows
 * grow deep trees, and many columns long histograms, which must be small to stay in the cache. */
static int marks_for(int64_t rows, int columns, bool quick)
{
    const int64_t by_rows = rows > MANY_ROWS ? BL_MAX_MARKS / 4 : rows / ROWS_PER_MARK;
    const int64_t marks = quick ? 0 : BL_MIN(by_rows, MARKS_IN_CACHE / BL_MAX(columns, 1));
    return (int)BL_MIN(BL_MAX(marks, FEWEST_MARKS), BL_MAX_MARKS);
}

static int depth_for(bool quick, int64_t rare_rows, int64_t bins)
{
    int depth = quick ? quick_settings.depth : USUAL_DEPTH;
    const int64_t leaf_rows = rare_rows > MANY_ROWS ? LEAF_ROWS / 4 : LEAF_ROWS;
    while (!quick && depth < BL_MAX_TREE_DEPTH && rare_rows >> (depth + 1) >= leaf_rows)
        depth++;
    while (depth > 2 && bins * (int64_t)sizeof(bl_pair) << (depth - 1) > MOST_HISTOGRAM_BYTES)
        depth--;
    return depth;
}

/* More rows bear larger steps and deeper trees. */
static bl_boost_settings complete(const bl_task *task, int64_t bins, const bl_holdout *holdout,
                                  bl_boost_settings settings)
{
    const bool quick = task->quick;
    settings.depth =
        (int)tuned(task, &depth_option,
                   settings.depth ? settings.depth : depth_for(quick, holdout->rare_rows, bins));
    settings.rate = tuned(task, &rate_option, settings.rate);
    if (settings.rate == 0) {
        const double boldness = task->averaged ? 2 : 1;
        const double rate = boldness * fmin(sqrt(sqrt((double)holdout->rare_rows)) / 80, 0.3);
        const double least = !task->bold || !holdout->watching ? 0.1 : task->averaged ? 0.5 : 0.3;
        settings.rate = quick ? quick_settings.rate : fmax(rate, least);
    }
    if (settings.rounds == 0) {
        int most =
            BL_MIN(BL_MAX(MOST_TREES / bl_outputs(task->classes), MOST_ROUNDS / 10), MOST_ROUNDS);
        if (quick)
            most = quick_settings.rounds;
        settings.rounds = holdout->watching ? most : BLIND_ROUNDS;
    }
    settings.rounds = (int)tuned(task, &trees_option, settings.rounds);
    return settings;
}

/* The gradient from which on a row is sure to be in a tree's sample; 0 to take all rows. In
 * effective rows it rises with the root of the rare ones, and so does the size of the sample. */
static float threshold_for(const bl_holdout *holdout, int columns)
{
    if (holdout->negative || holdout->rows * columns < MANY_CELLS)
        return 0;
    const double rare = fmin((double)holdout->rare_rows, holdout->effective_rows);
    return (float)(fmin(sqrt(rare) / 300, 4) * holdout->magnitude / holdout->effective_rows);
}

/* The trees of a round do not depend on each other, so some can share their collectives. */
static int trees_at_once(const bl_context *ctx, const booster *b, const run *r)
{
    const int64_t rows = bl_task_rows(b->task) / ctx->ranks;
    const int64_t bins = (int64_t)bl_first_bin(&b->bins, b->bins.columns)
                         << (r->settings.depth - 1);
    const int64_t sample = threshold_for(&r->holdout, b->bins.columns) > 0 ? b->bins.columns : 0;
    const int64_t bytes =
        (rows + bins) * (int64_t)sizeof(bl_pair) * (r->holdout.negative ? 2 : 1) + rows * sample;
    return ctx->ranks == 1 ? 1 : (int)BL_MIN(BL_MAX(SHARED_TREE_BYTES / bytes, 1), b->outputs);
}

static bool start_run(bl_pool *pool, booster *b, run *r)
{
    const bl_holdout *holdout = &r->holdout;
    const int trees = trees_at_once(pool->ctx, b, r);
    r->gradients =
        (bl_gradients){b->task,   &b->rows,   holdout,
                       r->member, b->outputs, .threshold = threshold_for(holdout, b->bins.columns)};
    if (!bl_gradients_start(pool, &r->gradients, trees))
        return false;

    double unit = r->gradients.scale * holdout->magnitude / holdout->effective_rows;
    /* Deeper trees choose among more splits, and need more shrinking where those find noise. */
    double ridge = fmax(sqrt(fmin((double)holdout->rare_rows, holdout->effective_rows)) / 6, 1);
    /* Among many rows, leaves that the ridge would silence only multiply the histograms to send. */
    double least = holdout->rare_rows > MANY_ROWS ? ridge : least_curvature;
    if (b->rows.response) /* where a row's curvature is 1, and never falls */
        least = fmax(least, fmin(LEAST_REGRESSION_LEAF, holdout->effective_rows / 64));
    ridge = tuned(b->task, &penalty_option, ridge);
    /* Histograms count no rows, so a size is turned into the curvature of as many at the start. */
    const double rare = fmin((double)holdout->rare_rows / holdout->effective_rows, 0.5);
    if (bl_option_given(b->task->tuning, &leaf_size_option))
        least = bl_option_number(b->task->tuning, &leaf_size_option) *
                (b->rows.response ? 1 : rare * (1 - rare));
    bl_tree_plan plan = {.rows = &b->rows,
                         .most_rows = holdout->train.count,
                         .trees = trees,
                         .rule = {&b->bins, holdout->negative ? 2 : 1, ridge * unit, least * unit,
                                  pool->ctx->kernels->histogram},
                         .depth = r->settings.depth,
                         .rate = r->settings.rate};
    r->trees_at_once = plan.trees;
    r->grower = bl_grower_for(pool, &plan);
    return r->grower != NULL;
}

/* Collective. Judges the trees so far, and either ends the run or adds one for each output. */
static bool boost_round(bl_context *ctx, booster *b, run *r)
{
    const int patience = (int)ceil(patience_times_rate / r->settings.rate);
    const double loss = bl_update_gradients(ctx, &r->gradients);
    if (r->holdout.watching)
        bl_note_loss(&r->watched, loss);
    r->done =
        r->round == r->settings.rounds || (r->watched.idle >= patience && r->round >= 2 * patience);
    for (int k = 0; !r->done && k < b->outputs; k += r->trees_at_once) {
        const int trees = BL_MIN(r->trees_at_once, b->outputs - k);
        if (!bl_boost_outputs(ctx, &r->gradients, r->grower, r->round, k, trees,
                              &b->forests[r->member]))
            return false;
    }
    return bl_progress(ctx, r->round++, r->settings.rounds);
}

static void describe(bl_state *state, void *user)
{
    run *r = user;
    booster *b = r->shared;
    BL_STATE(state, r->round);
    BL_STATE(state, r->watched);
    BL_STATE(state, r->done);
    bl_forest_describe(state, &b->forests[r->member]);
    if (!r->done)
        bl_describe_scores(state, &r->gradients);
}

/* Collective. Grows the member's forest. */
static bool boost_rounds(bl_context *ctx, booster *b, run *r)
{
    BL_LOOP(loop);
    if (!bl_loop_open(ctx, &loop, "boost", describe, r))
        return false;
    while (!r->done)
        if (!boost_round(ctx, b, r) || !bl_loop_pause(&loop))
            return false;
    if (!bl_loop_finish(&loop))
        return false;
    if (r->holdout.watching)
        bl_forest_truncate(&b->forests[r->member], (int64_t)r->watched.best_round * b->outputs);
    return true;
}

static bool bin_rows(void *user, bl_pool *pool, const bl_task *task)
{
    booster *b = user;
    b->task = task;
    return bl_tree_rows_of(pool, task, &b->bins, &b->rows);
}

static bool fit_member(void *user, int member)
{
    booster *b = user;
    bl_context *ctx = b->ctx;
    BL_SCRATCH(scratch, ctx);
    run r = {.member = member, .shared = b};
    if (!bl_holdout_of(ctx, scratch, b->task, b->rows.examples, b->rows.count, member,
                       b->settings.rounds == 0, &r.holdout))
        return false;
    for (int k = 0; k < b->outputs; k++)
        b->prior[member * b->outputs + k] = r.holdout.prior[k] + r.holdout.correction[k];
    if (r.holdout.rare_rows == 0) /* one class at most, so nothing to tell apart */
        return true;
    r.settings =
        complete(b->task, bl_first_bin(&b->bins, b->bins.columns), &r.holdout, b->settings);
    return start_run(scratch, b, &r) && boost_rounds(ctx, b, &r);
}

static void describe_member(bl_state *state, void *user, int member)
{
    const booster *b = user;
    bl_state_shared(state, b->prior + (int64_t)member * b->outputs, b->outputs, sizeof *b->prior);
    bl_forest_describe(state, &b->forests[member]);
}

static bool store(void *user, bl_pool *pool, int first, bl_model *model)
{
    const booster *b = user;
    bl_forest *forests = b->forests + first;
    const bool stored =
        bl_bins_store(pool, &b->bins, model) &&
        bl_boost_store(pool, forests, b->prior + (int64_t)first * b->outputs, model);
    for (int k = 0; k < model->members; k++)
        bl_release(forests[k].pool, forests[k].nodes);
    return stored;
}

static double row_bytes_of(double rows, double columns, int outputs)
{
    return 60 + 8.0 * outputs + 2 * columns + (rows * columns < MANY_CELLS ? 0 : 12 + columns);
}

static bool begin_boost(bl_pool *pool, bl_pool *scratch, const bl_task *task, bl_members *members)
{
    const int outputs = bl_outputs(task->classes);
    booster *b = BL_NEW(scratch, booster, 1);
    if (!b)
        return false;
    *b = (booster){.ctx = pool->ctx,
                   .outputs = outputs,
                   .prior = BL_NEW(pool, float, (int64_t)task->folds *outputs),
                   .forests = BL_NEW(scratch, bl_forest, task->folds)};
    for (int member = 0; b->forests && member < task->folds; member++)
        b->forests[member].pool = scratch;
    *members = (bl_members){
        b,
        bin_rows,
        fit_member,
        describe_member,
        store,
        .row_bytes = row_bytes_of((double)bl_task_rows(task), task->part->table->columns, outputs),
        .doubling_rows = DOUBLING_ROWS};
    return bl_ok(pool->ctx) &&
           bl_bins_fit(pool->ctx, pool, task,
                       marks_for(bl_task_rows(task), task->part->table->columns, task->quick),
                       &b->bins);
}

bool bl_boost_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_boost_settings settings,
                  bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    bl_members members;
    if (!begin_boost(pool, scratch, task, &members))
        return false;
    ((booster *)members.fitting)->settings = settings;
    bl_fit fit = {bl_blank_model(&bl_boost_learner, task)};
    members.outcome = &fit;
    const bool done = bl_fit_members(pool, task, &members, 1, true);
    *model = fit.model;
    return done;
}

static bool fit_boost(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    return bl_boost_fit(ctx, pool, task, (bl_boost_settings){0}, &fit->model);
}

/* What a member of a fit is expected to grow. */
typedef struct outlook {
    double rows;  /* of those that it trains on, on one rank */
    double drawn; /* the share of those in a tree's sample */
    double bins, splits, trees, most_trees;
    int depth;
} outlook;

/* At the default rate, fits of sides stop after about 90 rounds. Those of classes go on the longer
 * the more rows there are to learn from, for 100 to 500. A lower rate takes as many more. */
static outlook outlook_for(bl_fit_size size)
{
    const bl_rows_spread table = size.table;
    const double share = size.folds > 1 ? 1 - 1.0 / size.folds : 1;
    const int64_t bins = (int64_t)table.columns *
                         (marks_for((int64_t)table.rows, (int)table.columns, size.quick) + 2);
    const bl_holdout holdout = {.rare_rows = (int64_t)(share * table.rows * table.rare_share),
                                .rows = (int64_t)(share * table.rows),
                                .magnitude = share * table.rows,
                                .effective_rows = share * table.rows,
                                .watching = true};
    bl_task task = {.classes = (int)fmax(table.classes, 2), .quick = size.quick};
    const double usual_rate = complete(&task, bins, &holdout, (bl_boost_settings){0}).rate;
    task.tuning = size.options;
    task.bold = size.bold;
    const bl_boost_settings settings = complete(&task, bins, &holdout, (bl_boost_settings){0});
    const double usual =
        size.of_sides ? 90 : fmin(28 * sqrt(sqrt((double)holdout.rare_rows + 1)), 500);
    const double rounds = usual * usual_rate / settings.rate;
    const double threshold = threshold_for(&holdout, (int)table.columns);
    return (outlook){.drawn = threshold > 0 ? fmin(table.rare_share / threshold, 1) : 1,
                     .rows = share * bl_rows_per_rank(table),
                     .bins = (double)bins,
                     .splits =
                         fmin(ldexp(0.6, BL_MIN(settings.depth, 10)), share * table.rows / 32),
                     .trees = bl_outputs(task.classes) * fmin(rounds, settings.rounds),
                     .most_trees = (double)bl_outputs(task.classes) * settings.rounds,
                     .depth = settings.depth};
}

/* Each level of a tree sums histograms over the rows, and each split searches all their bins. */
static bl_need need_of_member(bl_fit_size size)
{
    const outlook fit = outlook_for(size);
    const int ranks = size.table.ranks;
    const double histogram_bytes = fit.bins * sizeof(bl_pair);
    const double tree =
        1e-9 * fit.rows * (6 + fit.depth * (0.6 + fit.drawn * (1 + 0.25 * size.table.columns))) +
        2e-9 * fit.splits * fit.bins / fmin(ranks, fmax(fit.splits / fit.depth, 1)) +
        2 * fit.depth * bl_seconds_to_total(fit.splits * histogram_bytes / (4 * fit.depth), ranks);
    return bl_need_beside(ldexp(histogram_bytes, fit.depth - 1) * (ranks > 1 ? 1.5 : 1), 1,
                          bl_need_time(fit.trees * tree, fit.most_trees / fit.trees));
}

static double forest_bytes(bl_fit_size size)
{
    const outlook fit = outlook_for(size);
    return size.folds * fit.trees * (2 * fit.splits + 1) * sizeof(bl_tree_node);
}

/* Every rank holds the forests as they grew, and again in the model. */
static bl_need need_of_rounds(bl_fit_size size)
{
    const double row_bytes = row_bytes_of(size.table.rows, size.table.columns,
                                          bl_outputs((int)fmax(size.table.classes, 2)));
    return bl_need_beside(1.5 * forest_bytes(size), 1,
                          bl_need_of_members(size, row_bytes, DOUBLING_ROWS, need_of_member));
}

const bl_learner bl_boost_learner = {
    {"boost", BALLAST_CLASSIFIER,
     "gradient-boosted trees: sharp edges, skewed columns and categories", BALLAST_NEEDS_LABELS,
     BL_OPTIONS(&trees_option, &depth_option, &rate_option, &leaf_size_option, &penalty_option)},
    .cost = {.buffer_mb = 4,
             .row_us = 0.1,
             .cell_us = 0.02,
             .steps = need_of_rounds,
             .model_bytes = forest_bytes},
    .stops_early = true,
    .fit = fit_boost,
    .begin = begin_boost,
    .predict = bl_boost_predict,
    .rescale = bl_boost_rescale};
