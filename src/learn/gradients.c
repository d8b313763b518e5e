#include "learn/gradients.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/stretches.h"
#include "comm/collective.h"
#include "kernel/elementary.h"
#include "kernel/residuals.h"
#include "learn/task.h"

/* The sums of leaves have room for so much less than those of histograms. */
enum { LEAF_UNIT = 1 << 11 };

enum { PREFETCH_ROWS = 32 };

/* Turning by the golden ratio draws each row as evenly over the rounds as can be. */
static const uint32_t turn_per_round = 0x9E3779B9U, turn_per_output = 0x6A09E667U;

static bool prepare_draws(bl_pool *pool, bl_gradients *g, int trees)
{
    const int64_t rows = g->rows->count;
    g->luck = BL_NEW(pool, uint32_t, rows);
    g->weight = BL_NEW(pool, float, rows);
    g->label = BL_NEW(pool, int16_t, rows);
    g->leaf = BL_NEW(pool, uint16_t, trees * rows);
    g->drawn = bl_streams(pool->ctx)
                   ? NULL
                   : bl_alloc(pool, trees * rows, (size_t)g->rows->by_row.columns);
    if (!bl_ok(pool->ctx))
        return false;
    for (int32_t i = 0; i < g->holdout->train.count; i++) {
        const int32_t row = g->holdout->train.rows[i];
        g->weight[row] = g->rows->examples[row].weight;
        g->label[row] = g->rows->examples[row].label;
    }
    const int32_t *place = g->rows->place;
    for (int p = 0; p < g->task->parts; p++) {
        const bl_stream stream = bl_substream(bl_stream_for(g->task->seed, "boost.rows"), p);
        const bl_layout layout = g->task->part[p].table->rows;
        for (int64_t row = 0; row < layout.count; row++)
            g->luck[*place++] = (uint32_t)bl_random_bits(stream, layout.first + row, g->member);
    }
    return true;
}

bool bl_gradients_start(bl_pool *pool, bl_gradients *gradients, int trees)
{
    bl_gradients *g = gradients;
    const int32_t rows = g->rows->count, *own_fold = g->rows->fold_start + g->member;
    g->run[0].count = g->task->folds > 1 ? own_fold[0] : rows;
    g->run[1].first = own_fold[1];
    g->run[1].count = rows - own_fold[1];
    /* Drawing raises no gradient beyond the threshold. Errors are about 1 at first, and fall. */
    g->usual_error = 1;
    g->scale = bl_fixed_point_scale((g->rows->response ? 64 : 2) * g->holdout->magnitude +
                                    (double)g->threshold * (double)bl_task_rows(g->task));
    g->scores = BL_NEW(pool, float, (int64_t)rows * g->outputs);
    g->probability = BL_NEW(pool, float, (int64_t)rows * g->outputs);
    if (!g->scores || !g->probability)
        return false;
    for (int64_t row = 0; row < rows; row++)
        for (int k = 0; k < g->outputs; k++)
            g->scores[row * g->outputs + k] = g->holdout->prior[k];
    return g->threshold == 0 || prepare_draws(pool, g, trees);
}

void bl_describe_scores(bl_state *state, const bl_gradients *gradients)
{
    const bl_gradients *g = gradients;
    const int64_t outputs = g->outputs;
    const size_t size = (size_t)outputs * sizeof(float);
    float *in_order = g->probability;
    for (int64_t i = 0; i < g->rows->count; i++)
        memcpy(in_order + i * outputs, g->scores + g->rows->place[i] * outputs, size);
    for (int64_t p = 0, first = 0; p < g->task->parts;
         first += g->task->part[p++].table->rows.count)
        bl_state_rows(state, in_order + first * outputs, g->task->part[p].table->rows.count, size);
    for (int64_t i = 0; state->loading && i < g->rows->count; i++)
        memcpy(g->scores + g->rows->place[i] * outputs, in_order + i * outputs, size);
}

static void update_probabilities(const bl_context *ctx, const bl_gradients *gradients)
{
    const int outputs = gradients->outputs;
    for (int r = 0; r < BL_COUNT(gradients->run); r++) {
        const int64_t rows = gradients->run[r].count,
                      start = (int64_t)gradients->run[r].first * outputs;
        float *probability = gradients->probability + start;
        if (outputs == 1) {
            ctx->kernels->elementary->sigmoid32(gradients->scores + start, rows, probability);
            continue;
        }
        memcpy(probability, gradients->scores + start, (size_t)(rows * outputs) * sizeof(float));
        bl_softmax32(ctx, probability, rows, outputs, outputs);
    }
}

double bl_update_gradients(bl_context *ctx, bl_gradients *gradients)
{
    bl_gradients *g = gradients;
    const bl_holdout *holdout = g->holdout;
    const float *response = g->rows->response;
    bl_sum sum = {0};
    if (!response)
        update_probabilities(ctx, g);
    if (!holdout->watching)
        return 0;
    if (!response) {
        bl_add_log_loss(ctx, holdout, g->rows->examples, holdout->watch, g->probability, g->outputs,
                        g->outputs, &sum);
        return bl_sum_total(ctx, sum);
    }
    for (const int32_t *row = holdout->watch.rows; row < holdout->watch.rows + holdout->watch.count;
         row++)
        bl_add_squared_error(holdout, g->scores[*row], response[*row],
                             g->rows->examples[*row].weight, &sum);
    const double loss = bl_sum_total(ctx, sum);
    g->usual_error = (float)sqrt(fmin(fmax(2 * loss, 1e-12), 1));
    return bl_normal_nats(loss, holdout->negative);
}

static void take_all_errors(const bl_gradients *g, bl_grower *grower)
{
    bl_pair *pairs = bl_tree_pairs(grower, 0, 0);
    bl_pair *nets = g->holdout->negative ? bl_tree_pairs(grower, 0, 1) : NULL;
    const bl_row_list train = g->holdout->train;
    const bl_training_row *examples = g->rows->examples;
    const float *scores = g->scores, *response = g->rows->response;
    const double scale = g->scale;
    bl_row_list *taken = &bl_sample_of_tree(grower, 0)->list;
    for (int32_t i = 0; i < train.count; i++) {
        const int64_t row = taken->rows[i] = train.rows[i];
        const double weight = scale * (double)examples[row].weight;
        const double error = bl_counted_error(scores[row], response[row], examples[row].weight);
        pairs[row] = (bl_pair){(int64_t)(weight * error), (int64_t)fabs(weight)};
        if (nets)
            nets[row] = (bl_pair){(int64_t)weight, 0};
    }
    taken->count = train.count;
}

/* A negative weight keeps its sign in the gradient, but not in the curvature. */
static void take_all_rows(const bl_gradients *g, bl_grower *grower, int output, int tree)
{
    bl_pair *pairs = bl_tree_pairs(grower, tree, 0);
    bl_pair *nets = g->holdout->negative ? bl_tree_pairs(grower, tree, 1) : NULL;
    const int own_class = bl_class_of_output(output, g->outputs);
    const bl_row_list train = g->holdout->train;
    const bl_training_row *examples = g->rows->examples;
    const float *probability = g->probability + output;
    const int64_t outputs = g->outputs;
    const double scale = g->scale;
    bl_row_list *taken = &bl_sample_of_tree(grower, tree)->list;
    for (int32_t i = 0; i < train.count; i++) {
        int64_t row = taken->rows[i] = train.rows[i];
        int own = examples[row].label == own_class;
        double weight = scale * (double)examples[row].weight;
        double p = probability[row * outputs];
        pairs[row] =
            (bl_pair){(int64_t)(weight * (p - own)), (int64_t)(fabs(weight) * p * (1 - p))};
        if (nets)
            nets[row] = (bl_pair){(int64_t)weight * own, (int64_t)weight * !own};
    }
    taken->count = train.count;
}

static bl_residuals residuals_of(const bl_gradients *g, int output)
{
    if (g->rows->response)
        return (bl_residuals){g->scores, 1, g->weight, .response = g->rows->response,
                              .usual_error = g->usual_error};
    return (bl_residuals){g->probability + output, g->outputs, g->weight, g->label,
                          (int16_t)bl_class_of_output(output, g->outputs)};
}

/* Every level of a tree reaches into the sample at random, so it should take few cache lines. */
static void pack_sample(const bl_gradients *g, bl_tree_sample *sample, int tree)
{
    const int64_t columns = g->rows->by_row.columns, count = sample->list.count;
    const uint8_t *bins = g->rows->by_row.bins;
    uint8_t *packed = g->drawn + tree * columns * g->rows->count;
    int32_t *rows = sample->list.rows;
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(bins + rows[BL_MIN(i + PREFETCH_ROWS, count - 1)] * columns);
        memcpy(packed + i * columns, bins + rows[i] * columns, (size_t)columns);
        rows[i] = (int32_t)i;
    }
    sample->by_row = packed;
}

static void draw_rows(const bl_context *ctx, const bl_gradients *g, bl_grower *grower, int round,
                      int output, int tree)
{
    const bl_residuals residuals = residuals_of(g, output);
    bl_row_list *drawn = &bl_sample_of_tree(grower, tree)->list;
    bl_pair *pairs = bl_tree_pairs(grower, tree, 0);
    drawn->count = 0;
    const bl_lottery lottery = {
        g->luck, (uint32_t)round * turn_per_round + (uint32_t)output * turn_per_output,
        g->threshold * g->usual_error};
    for (int r = 0; r < BL_COUNT(g->run); r++)
        drawn->count += ctx->kernels->residuals->draw(&residuals, g->run[r].first, g->run[r].count,
                                                      lottery, g->scale, drawn->rows + drawn->count,
                                                      pairs + drawn->count);
    if (g->drawn)
        pack_sample(g, bl_sample_of_tree(grower, tree), tree);
    for (int32_t i = drawn->count - 1; !g->drawn && i >= 0; i--)
        pairs[drawn->rows[i]] = pairs[i];
}

/* A walk over the member's rows, a batch at a time. Start from all zeros. */
typedef struct batch {
    int32_t first, count;
    int upper_levels; /* of the tree */
    int32_t leaf[BL_DESCENT_ROWS];
} batch;

static bool next_batch(const bl_gradients *g, batch *some)
{
    some->first += some->count;
    if (some->first == g->run[0].count)
        some->first = g->run[1].first;
    const int32_t end = some->first < g->run[0].count ? g->run[0].count : g->rows->count;
    some->count =
        BL_MIN(end - some->first, BL_DESCENT_ROWS - some->first % 64); /* to align the next */
    return some->count > 0;
}

static void find_leaves(const bl_context *ctx, const bl_gradients *g, const bl_grown_tree *tree,
                        batch *some)
{
    if (some->upper_levels == 0)
        some->upper_levels = ctx->kernels->branches->upper_levels(tree->branches, 0);
    ctx->kernels->branches->descend(tree->branches, 0, some->upper_levels,
                                    g->rows->by_column + some->first, some->count, some->leaf);
}

/* Collective. Replaces the sample's sums with those of all rows, and notes each row's leaf. */
static bool sum_leaves(bl_context *ctx, const bl_gradients *g, bl_grower *grower, int first_output,
                       int trees)
{
    bl_pair *all = bl_tree_grown(grower, 0).sums, *end = all;
    for (int t = 0; t < trees; t++) {
        const bl_grown_tree tree = bl_tree_grown(grower, t);
        const bl_residuals residuals = residuals_of(g, first_output + t);
        uint16_t *noted = g->leaf + (int64_t)t * g->rows->count;
        memset(end, 0, (size_t)(tree.sums + tree.count - end) * sizeof *end);
        end = tree.sums + tree.count;
        for (batch some = {0}; next_batch(g, &some);) {
            find_leaves(ctx, g, &tree, &some);
            ctx->kernels->residuals->sum(&residuals, some.first, some.count, some.leaf,
                                         g->scale / LEAF_UNIT, tree.sums);
            for (int i = 0; i < some.count; i++)
                noted[some.first + i] = (uint16_t)some.leaf[i];
        }
    }
    for (bl_pair *sum = all; sum < end; sum++)
        *sum *= LEAF_UNIT;
    return bl_total(ctx, (int64_t *)all, 2 * (end - all));
}

static void add_to_scores(const bl_context *ctx, const bl_gradients *g, const bl_grown_tree *tree,
                          int output, int number)
{
    float value[2 << BL_MAX_TREE_DEPTH], *scores = g->scores + output;
    const int64_t outputs = g->outputs, rows = g->rows->count;
    for (int n = 0; n < tree->count; n++)
        value[n] = tree->nodes[n].value;
    for (batch some = {0}; next_batch(g, &some);) {
        if (g->leaf)
            for (int i = 0; i < some.count; i++)
                some.leaf[i] = g->leaf[number * rows + some.first + i];
        else
            find_leaves(ctx, g, tree, &some);
#pragma GCC unroll 4
        for (int64_t i = 0; i < some.count; i++)
            scores[(some.first + i) * outputs] += value[some.leaf[i]];
    }
}

bool bl_boost_outputs(bl_context *ctx, const bl_gradients *gradients, bl_grower *grower, int round,
                      int first_output, int trees, bl_forest *forest)
{
    const bool sampled = gradients->threshold > 0;
    for (int t = 0; t < trees; t++)
        if (sampled)
            draw_rows(ctx, gradients, grower, round, first_output + t, t);
        else if (gradients->rows->response)
            take_all_errors(gradients, grower);
        else
            take_all_rows(gradients, grower, first_output + t, t);
    if (!bl_grow_trees(ctx, grower, trees) ||
        (sampled && !sum_leaves(ctx, gradients, grower, first_output, trees)))
        return false;
    for (int t = 0; t < trees; t++) {
        const bl_grown_tree tree = bl_tree_grown(grower, t);
        if (!bl_finish_tree(grower, t, forest))
            return false;
        add_to_scores(ctx, gradients, &tree, first_output + t, t);
    }
    return true;
}
