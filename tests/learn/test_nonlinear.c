/* What mlp and boost must both do. A case's argument is the learner. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "learn/crossfit.h"
#include "learn/holdout.h"
#include "learn/members.h"
#include "learn/tasks.h"
#include "support/harness.h"

/* The quadrant of the first two columns, or its parity, which no line can tell. A tenth of the
 * labels are drawn at random. */
static int make_quadrants(int64_t id, int columns, double *values, const void *argument)
{
    const int classes = *(const int *)argument;
    for (int c = 0; c < columns; c++)
        values[c] = uniform(id, c) - 0.4;
    int first = values[0] > 0, second = values[1] > 0;
    if (uniform(id, columns) < 0.1)
        return (int)(uniform(id, columns + 1) * classes);
    return classes == 2 ? first ^ second : 2 * first + second;
}

static bl_table quadrants(bl_pool *pool, int64_t rows, int classes)
{
    return make_table(pool, rows, 4, classes, BALLAST_FLOAT32, make_quadrants, &classes);
}

static bl_fit fitted(bl_pool *pool, const void *learner, bl_task task)
{
    bl_fit fit;
    assert_ok(pool->ctx, bl_fit_task(pool->ctx, pool, learner, &task, &fit));
    return fit;
}

static uint64_t digest_logits(bl_context *ctx, const bl_table *table, const bl_fit *fit)
{
    const int outputs = bl_outputs(fit->model.classes);
    for (int64_t i = 0; i < table->rows.count * outputs; i++)
        assert_true(isfinite(fit->held_out[0][i]));
    return digest_rows(ctx, table->rows, fit->held_out[0], (size_t)outputs * sizeof(double));
}

static double accuracy(bl_context *ctx, const bl_table *table, const double *logits)
{
    const int outputs = bl_outputs(table->classes.count);
    int64_t right = 0;
    for (int64_t row = 0; row < table->rows.count; row++, logits += outputs) {
        int best = outputs == 1 && logits[0] > 0;
        for (int k = 1; k < outputs; k++)
            best = logits[k] > logits[best] ? k : best;
        right += best == table->label[row];
    }
    assert_ok(ctx, bl_total(ctx, &right, 1));
    return (double)right / (double)table->rows.total;
}

static uint64_t fit_many_rows(bl_context *ctx, bl_pool *pool, const void *learner)
{
    bl_table table = quadrants(pool, 10007, 4);
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        weight[row] = 2.2 * uniform(table.rows.first + row, 9) - 0.1;
    table.weight = weight;
    bl_fit fit = fitted(pool, learner, task_of(pool, &table, 1, true));
    assert_true(accuracy(ctx, &table, fit.held_out[0]) > 0.88);
    return digest_logits(ctx, &table, &fit);
}

/* So many rows that a mini-batch has several blocks. Most have weight 0, which saves time. */
static uint64_t fit_large_batches(bl_context *ctx, bl_pool *pool, const void *learner)
{
    bl_table table = quadrants(pool, 140000, 2);
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row += 64)
        weight[row] = 64;
    table.weight = weight;
    bl_fit fit = fitted(pool, learner, task_of(pool, &table, 1, true));
    return digest_logits(ctx, &table, &fit);
}

static void batches_of_several_blocks_do_not_depend_on_ranks(void **state)
{
    (void)state;
    on_every_rank_count(fit_large_batches, &bl_mlp_learner);
}

static uint64_t fit_few_rows(bl_context *ctx, bl_pool *pool, const void *learner)
{
    bl_table table = quadrants(pool, 36, 2);
    bl_fit fit = fitted(pool, learner, task_of(pool, &table, 1, false));
    assert_true(accuracy(ctx, &table, fit.held_out[0]) > 0.75);
    return digest_logits(ctx, &table, &fit);
}

static void bits_do_not_depend_on_ranks_or_kernels(void **learner)
{
    on_every_rank_count(fit_many_rows, *learner);
    on_every_rank_count(fit_few_rows, *learner);
    on_every_kernel_set(fit_few_rows, *learner);
}

static uint64_t spoil_a_fold(bl_context *ctx, bl_pool *pool, const void *learner)
{
    const bl_table table = quadrants(pool, 2000, 2);
    const bl_fit fit = fitted(pool, learner, task_of(pool, &table, 2, false));
    assert_true(accuracy(ctx, &table, fit.held_out[0]) > 0.9);

    bl_table spoiled = table;
    int32_t *label = bl_copy(pool, table.label, table.rows.count, sizeof *label);
    for (int64_t row = 0; row < table.rows.count; row += 2)
        label[row] = 1 - label[row];
    spoiled.label = label;
    const bl_fit other = fitted(pool, learner, task_of(pool, &spoiled, 2, false));
    /* The spoiled fold is scored as well as before, and so the other one as badly. */
    int64_t right[2] = {0};
    for (int64_t row = 0; row < table.rows.count; row++)
        right[row % 2] += (other.held_out[0][row] > 0) == table.label[row];
    assert_ok(ctx, bl_total(ctx, right, 2));
    assert_true(right[0] > 900 && right[1] < 100);
    return 0;
}

static void a_member_learns_parity_without_the_labels_of_its_own_fold(void **learner)
{
    on_two_ranks(spoil_a_fold, *learner);
}

typedef struct bits {
    int64_t zeros;
    double zero, one;
} bits;

static int make_bits(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns;
    const bits *b = argument;
    values[0] = id < b->zeros ? b->zero : b->one;
    values[1] = 0.1;
    return 0;
}

/* Net source shares of 3/4 and 1/4 against equal ones, far from 0, beside a constant column. */
static uint64_t subtract_rows(bl_context *ctx, bl_pool *pool, const void *learner)
{
    bl_table source =
        make_table(pool, 10000, 2, 0, BALLAST_FLOAT64, make_bits, &(bits){6000, 1e9, 1e9 + 1});
    bl_table target =
        make_table(pool, 5000, 2, 0, BALLAST_FLOAT64, make_bits, &(bits){2500, 1e9, 1e9 + 1});
    double *weight = BL_NEW(pool, double, source.rows.count);
    for (int64_t row = 0; row < source.rows.count; row++)
        weight[row] = source.rows.first + row < 9000 ? 1 : -1;
    source.weight = weight;
    bl_task task;
    assert_ok(ctx, bl_domain_task(ctx, pool, &(bl_training){learner, 2}, &source, &target, &task));
    const bl_fit fit = fitted(pool, learner, task);
    const double *mean = bl_predict(ctx, pool, &fit.model, &source, NULL);
    assert_ok(ctx, mean);
    for (int64_t row = 0; row < source.rows.count; row++)
        assert_near(mean[row], log(source.rows.first + row < 6000 ? 2.0 / 3 : 2), 0.15);
    return 0;
}

static void negative_weights_keep_their_sign(void **learner)
{
    on_two_ranks(subtract_rows, *learner);
}

/* One row in 200 is of class 1, which has category 7 and a high first value. Values that are far
 * out tell nothing. */
static int make_rare(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns, (void)argument;
    int rare = id % 200 < 2 && uniform(id, 0) < 0.5;
    values[1] = rare ? 7 : floor(20 * uniform(id, 1));
    values[0] = rare ? 1.5 + uniform(id, 2) : uniform(id, 2) * (values[1] == 7 ? 1 : 3);
    values[2] = id % 500 == 3 ? 1e30 : uniform(id, 3);
    return rare;
}

static uint64_t find_rare_rows(bl_context *ctx, bl_pool *pool, const void *learner)
{
    static const bl_column columns[] = {{0}, {.categorical = true}, {0}};
    bl_table table = make_table(pool, 20000, 3, 2, BALLAST_FLOAT32, make_rare, NULL);
    table.column = columns;
    const bl_fit fit = fitted(pool, learner, task_of(pool, &table, 2, false));
    assert_true(accuracy(ctx, &table, fit.held_out[0]) > 0.9995);
    return 0;
}

static void a_rare_class_is_found_among_categories_and_outliers(void **learner)
{
    on_two_ranks(find_rare_rows, *learner);
}

static uint64_t watch_one_of_few_groups(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { GROUPS = 8 };
    bl_table table = quadrants(pool, 2000, 2);
    uint64_t *group = BL_NEW(pool, uint64_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        group[row] = (uint64_t)(table.rows.first + row) % GROUPS;
    table.fold_key = group;
    assert_ok(ctx, bl_prepare_units(ctx, pool, &table, 1));
    bl_task task = task_of(pool, &table, 1, false);
    for (task.seed = 0; task.seed < 20; task.seed++) {
        int32_t count;
        const bl_training_row *examples = bl_examples_of(ctx, pool, &task, &count);
        bl_holdout holdout;
        assert_ok(ctx, bl_holdout_of(ctx, pool, &task, examples, count, 0, true, &holdout));
        bool watched[GROUPS] = {0};
        for (int32_t i = 0; i < holdout.watch.count; i++)
            watched[group[holdout.watch.rows[i]]] = true;
        for (int32_t i = 0; i < holdout.train.count; i++)
            assert_false(watched[group[holdout.train.rows[i]]]);
        assert_true(holdout.watching);
        assert_int_equal(holdout.train.count + holdout.watch.count, count);
    }
    return 0;
}

static void whole_groups_are_watched_even_if_there_are_few(void **state)
{
    (void)state;
    on_two_ranks(watch_one_of_few_groups, NULL);
}

static uint64_t fit_next_to_nothing(bl_context *ctx, bl_pool *pool, const void *learner)
{
    for (int rows = 1; rows <= 4; rows++) {
        bl_table table = quadrants(pool, rows, 4);
        bl_fit fit = fitted(pool, learner, task_of(pool, &table, 5, false));
        digest_logits(ctx, &table, &fit);
    }
    return 0;
}

static void empty_folds_and_classes_give_finite_logits(void **learner)
{
    on_two_ranks(fit_next_to_nothing, *learner);
}

static uint64_t damage_each_index(bl_context *ctx, bl_pool *pool, const void *learner)
{
    const bl_table table = quadrants(pool, 100, 2);
    const bl_fit fit = fitted(pool, learner, task_of(pool, &table, 2, true));
    for (int64_t a = 0; a < fit.model.array_count; a++) {
        bl_model_array *array = &fit.model.arrays[a], sound = *array;
        if (array->type != BALLAST_INT32)
            continue;
        for (int trial = 0; trial < 6; trial++) {
            int32_t *values = bl_copy(pool, sound.values, sound.rows, sizeof *values);
            values[(sound.rows - 1) * (trial / 2) / 2] = trial % 2 ? INT32_MAX : INT32_MIN;
            array->values = values;
            assert_null(bl_predict(ctx, pool, &fit.model, &table, NULL));
            assert_failure(ctx, BALLAST_ERR_INPUT, array->name);
        }
        *array = sound;
    }
    return 0;
}

static void damaged_models_are_refused(void **learner)
{
    on_two_ranks(damage_each_index, *learner);
}

static uint64_t score_without_a_model(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_learner *learner = argument;
    const bl_table table = quadrants(pool, 600, 4);
    const bl_task task = task_of(pool, &table, 3, true);
    const bl_fit whole = fitted(pool, learner, task);
    bl_fit scored = {bl_blank_model(learner, &task)};
    bl_members members;
    assert_ok(ctx, learner->begin(pool, pool, &task, &members));
    members.outcome = &scored;
    assert_ok(ctx, bl_fit_members(pool, &task, &members, 1, false));
    assert_int_equal(scored.model.array_count, 0);
    assert_int_equal(digest_logits(ctx, &table, &scored), digest_logits(ctx, &table, &whole));
    return digest_logits(ctx, &table, &scored);
}

static void members_scored_one_by_one_give_the_logits_of_their_model(void **learner)
{
    on_both_transports(score_without_a_model, *learner);
}

#define FOR_BOTH(test)                                                                             \
    {"mlp: " #test, test, NULL, NULL, (void *)&bl_mlp_learner},                                    \
    {                                                                                              \
        "boost: " #test, test, NULL, NULL, (void *)&bl_boost_learner                               \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_BOTH(bits_do_not_depend_on_ranks_or_kernels),
        cmocka_unit_test(batches_of_several_blocks_do_not_depend_on_ranks),
        FOR_BOTH(a_member_learns_parity_without_the_labels_of_its_own_fold),
        FOR_BOTH(negative_weights_keep_their_sign),
        FOR_BOTH(a_rare_class_is_found_among_categories_and_outliers),
        cmocka_unit_test(whole_groups_are_watched_even_if_there_are_few),
        FOR_BOTH(empty_folds_and_classes_give_finite_logits),
        FOR_BOTH(members_scored_one_by_one_give_the_logits_of_their_model),
        FOR_BOTH(damaged_models_are_refused)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
