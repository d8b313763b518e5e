/* RUSBoost (Seiffert et al. 2010), in the SAMME form for any number of classes. The classes start
 * with equal weight, and draws follow the weights. So a member is fitted to the same weights that
 * it is judged on, which is what keeps it better than chance. */

#include "base/elementary.h"
#include "ensemble/ensemble.h"
#include "learn/boost.h"
#include "learn/crossfit.h"
#include "learn/single_fit.h"
#include "stats/sum.h"

enum { MOST_REJECTED = 5 };

/* Boosting wants a weak learner, so `boost` here is a single stump. */
static bool fit_weak(const bl_builder *builder, bl_pool *pool, const bl_table *weighted,
                     const double *drawn, bl_model *member)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_training training = {builder->learner, 1, bl_member_seed(builder)};
    bl_table rows;
    bl_task task;
    if (!bl_take_drawn(ctx, scratch, weighted, drawn, &rows))
        return false;
    if (builder->learner->fit != bl_boost_learner.fit)
        return bl_fit_once(ctx, pool, &training, &rows, false, member);
    return bl_label_task(ctx, scratch, &training, &rows, &task) &&
           bl_boost_fit(ctx, pool, &task, (bl_boost_settings){1, 1, 1.0}, member);
}

/* Marks the rows that member gets wrong, and gives their share of the weight and the total. */
static bool find_errors(bl_context *ctx, const bl_table *weighted, const bl_model *member,
                        uint8_t *wrong, double *error, double *total)
{
    BL_SCRATCH(scratch, ctx);
    const double *probability = bl_fit_probabilities(ctx, scratch, member, weighted);
    bl_sum sums[2] = {{0}};
    double totals[2];
    int classes = weighted->classes.count;
    for (int64_t row = 0; probability && row < weighted->rows.count; row++) {
        wrong[row] = bl_likeliest(probability + row * classes, classes) != weighted->label[row];
        bl_sum_add(&sums[wrong[row]], weighted->weight[row]);
    }
    if (!bl_sum_reduce(ctx, sums, 2, totals))
        return false;
    *total = totals[0] + totals[1];
    *error = totals[1] / *total;
    return true;
}

typedef struct boosting {
    bl_table weighted;
    double *weight, *drawn;
    uint8_t *wrong;
    int rivals; /* classes with rows, less one */
} boosting;

static void describe(bl_state *state, void *user)
{
    const boosting *b = user;
    bl_state_rows(state, b->weight, b->weighted.rows.count, sizeof *b->weight);
}

static bool boost_once(bl_builder *builder, void *user)
{
    BL_SCRATCH(scratch, builder->ctx);
    const boosting *b = user;
    bl_model member;
    double error, total;
    if (!bl_draw_balanced(builder, &b->weighted, NULL, b->drawn) ||
        !fit_weak(builder, scratch, &b->weighted, b->drawn, &member) ||
        !find_errors(builder->ctx, &b->weighted, &member, b->wrong, &error, &total))
        return false;
    if (error <= 0) {
        builder->wanted = builder->members + 1;
        double decisive = 1;
        for (int i = 0; i < builder->members; i++)
            decisive += builder->member_weight[i];
        return bl_add_member(builder, &member, decisive);
    }
    double odds = (1 - error) / error * b->rivals;
    if (!(odds > 1)) {
        if (++builder->rejected == MOST_REJECTED)
            builder->wanted = builder->members;
        return true;
    }
    for (int64_t row = 0; row < b->weighted.rows.count; row++)
        b->weight[row] *= (b->wrong[row] ? odds : 1.0) / total;
    return bl_add_member(builder, &member, bl_log(odds));
}

/* The rival-th class with rows, other than `own`. */
static int32_t rival_of(const bl_builder *builder, int32_t own, int64_t rival)
{
    int32_t j = 0;
    while (j == own || builder->plan[j].rows == 0 || rival-- > 0)
        j++;
    return j;
}

/* A negative weight would grow without bound. Taking weight from one class decides the same as
 * giving it to all others, so such a row goes to a random rival, with the weight for all of them.
 */
static void start_weights(const bl_builder *builder, const boosting *b, int32_t *label)
{
    const bl_table *table = builder->table;
    const bl_stream stream = bl_stream_for(builder->seed, "rusboost.rival");
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int32_t own = label[row] = table->label[row];
        const bl_signed_weight all = builder->plan[own].weight;
        b->weight[row] =
            bl_row_weight(table, row) / (all.positive - all.negative) * builder->shares[own];
        if (b->weight[row] < 0) {
            const int64_t rival = bl_random_below(stream, table->rows.first + row, 0, b->rivals);
            label[row] = rival_of(builder, own, rival);
            b->weight[row] *= -b->rivals;
        }
    }
}

static bool build(bl_builder *builder)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = builder->table;
    int64_t count = table->rows.count;
    boosting b = {*table, BL_NEW(scratch, double, count), BL_NEW(scratch, double, count),
                  BL_NEW(scratch, uint8_t, count), -1};
    int32_t *label = BL_NEW(scratch, int32_t, count);
    if (!bl_ok(ctx))
        return false;
    for (int j = 0; j < table->classes.count; j++)
        b.rivals += builder->plan[j].rows > 0;
    start_weights(builder, &b, label);
    b.weighted.weight = b.weight;
    b.weighted.label = label;
    if (!bl_run_rounds(builder, (bl_rounds){boost_once, describe, &b}))
        return false;
    return builder->members > 0 ||
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "RUSBoost's first learner is no better than chance; try {ensemble=easy}");
}

static bool vote(bl_context *ctx, const bl_tally *tally)
{
    (void)ctx;
    int classes = tally->model->classes;
    for (int64_t at = 0; at < tally->rows * classes; at += classes)
        tally->total[at + bl_likeliest(tally->scores + at, classes)] += tally->weight;
    return true;
}

const bl_ensemble bl_rusboost_ensemble = {
    {"rusboost", BALLAST_ENSEMBLE,
     "RUSBoost: AdaBoost on balanced draws, of stumps if the learner is boost",
     BALLAST_NEEDS_LABELS, BL_OPTIONS(BL_MEMBERS("50"))},
    .boost_effort = 0.005,
    .count = vote,
    .build = build};
