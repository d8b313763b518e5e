#include "ensemble/ensemble.h"

#include <math.h>

#include "kernel/elementary.h"
#include "learn/single_fit.h"
#include "stats/frequency.h"
#include "table/checkpoint.h"
#include "table/classes.h"

// clang-format off
#define ENSEMBLES(X) \
    X(bl_easy_ensemble) \
    X(bl_cascade_ensemble) \
    X(bl_rusboost_ensemble) \
    X(bl_hard_negatives_ensemble)
// clang-format on

BL_METHOD_LIST(bl_ensembles, bl_ensemble, ENSEMBLES);

uint64_t bl_member_seed(const bl_builder *builder)
{
    return bl_random_bits(bl_stream_for(builder->seed, "ensemble.member"), builder->members,
                          builder->rejected);
}

bool bl_add_member(bl_builder *builder, const bl_model *member, double weight)
{
    bl_model numbered = *member;
    numbered.learner = bl_format(builder->pool, "%d", builder->members);
    builder->member_weight[builder->members++] = weight;
    builder->rejected = 0;
    bl_progress(builder->ctx, builder->members, builder->wanted);
    return numbered.learner && bl_model_nest(builder->pool, builder->model, &numbered);
}

bool bl_fit_member(bl_builder *builder, bl_pool *pool, const double *drawn, bl_model *member)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_training training = {builder->learner, 1, bl_member_seed(builder)};
    bl_table rows;
    if (!bl_take_drawn(ctx, scratch, builder->table, drawn, &rows))
        return false;
    if (builder->plain)
        rows.weight = NULL;
    return (builder->plain || bl_balance_classes(builder, scratch, &rows)) &&
           bl_fit_once(ctx, pool, &training, &rows, builder->independent, member) &&
           bl_add_member(builder, member, 1.0);
}

typedef struct growth {
    bl_builder *builder;
    bl_rounds rounds;
} growth;

static void describe(bl_state *state, void *user)
{
    const growth *work = user;
    bl_builder *builder = work->builder;
    BL_STATE(state, builder->members);
    BL_STATE(state, builder->wanted);
    BL_STATE(state, builder->rejected);
    bl_state_shared(state, builder->member_weight, builder->members, sizeof(double));
    bl_model_describe(state, builder->pool, builder->model);
    if (work->rounds.describe)
        work->rounds.describe(state, work->rounds.user);
}

bool bl_run_rounds(bl_builder *builder, bl_rounds rounds)
{
    BL_LOOP(loop);
    growth work = {builder, rounds};
    if (!bl_loop_open(builder->ctx, &loop, "ensemble", describe, &work))
        return false;
    while (builder->members < builder->wanted)
        if (!rounds.run(builder, rounds.user) || !bl_loop_pause(&loop))
            return false;
    return bl_loop_finish(&loop);
}

/* A class's size is its rows, or the sum of its weights if those are counts. */
static bool plan_classes(bl_pool *pool, bl_builder *builder)
{
    bl_context *ctx = builder->ctx;
    const bl_table *table = builder->table;
    const int classes = table->classes.count;
    const int64_t *rows = bl_class_counts(ctx, pool, table);
    const bl_signed_weight *weight = bl_signed_class_weights(ctx, pool, table, NULL);
    bl_class_plan *plan = BL_NEW(pool, bl_class_plan, classes);
    double *size = BL_NEW(pool, double, classes);
    const bool counts = bl_weights_are_counts(ctx, table);
    if (!bl_ok(ctx))
        return false;
    int least = 0;
    for (int j = 0; j < classes; j++) {
        size[j] = counts ? weight[j].positive : (double)rows[j];
        if (rows[j] > 0 && (rows[least] == 0 || size[j] < size[least]))
            least = j;
    }
    builder->plain = !table->weight;
    for (int j = 0; j < classes; j++) {
        if (rows[j] == 0)
            continue;
        /* Weights that cancel take more rows to tell as much. */
        const bl_signed_weight own = weight[j];
        const double gross = (own.positive + own.negative) / (own.positive - own.negative);
        const double all = (double)rows[j], dilution = gross * gross;
        const double hardest = BL_MAX(rint(all * (size[least] / size[j])), (double)rows[least]);
        plan[j] = (bl_class_plan){rows[j], own, (int64_t)BL_MIN(size[least] * dilution, all),
                                  (int64_t)BL_MIN(hardest * dilution, all)};
        builder->plain &= builder->shares[j] == builder->shares[least];
    }
    builder->plan = plan;
    builder->minority = least;
    return true;
}

bool bl_ensemble_fit(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                     const bl_learner *learner, const bl_table *table, const double *shares,
                     uint64_t seed, int members, bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    *model = (bl_model){learner->about.name, table->columns, table->classes.count, 1};
    bl_table rows;
    bl_builder builder = {.ctx = ctx,
                          .pool = pool,
                          .table = &rows,
                          .learner = learner,
                          .seed = seed,
                          .wanted = members,
                          .shares = shares,
                          .model = model,
                          .member_weight = BL_NEW(pool, double, members)};
    if (!bl_without_weightless_rows(ctx, scratch, table, &rows) || !plan_classes(scratch, &builder))
        return false;
    return ensemble->build(&builder) && BL_MODEL_ADD(pool, model,
                                                     {"member_weight", BALLAST_FLOAT64,
                                                      builder.members, 1, builder.member_weight});
}

static bool count_member(bl_context *ctx, const bl_ensemble *ensemble, const bl_table *table,
                         bl_tally *tally)
{
    BL_SCRATCH(scratch, ctx);
    const char *number = bl_format(scratch, "%d", tally->member);
    bl_model member;
    if (!number || !bl_model_inner(scratch, tally->model, number, &member))
        return false;
    member.learner = tally->model->learner;
    tally->scores = bl_fit_log_probabilities(ctx, scratch, &member, table);
    return tally->scores && ensemble->count(ctx, tally);
}

double *bl_ensemble_probabilities(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                                  const bl_model *model, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    int classes = model->classes;
    int64_t cells = table->rows.count * classes;
    const bl_model_array *weights =
        bl_model_get(ctx, model, "member_weight", BALLAST_FLOAT64, -1, 1);
    double *total = BL_NEW(pool, double, cells);
    bl_tally tally = {model, table->rows.count, .total = total,
                      .memory = BL_NEW(scratch, double, cells)};
    if (!weights || !total || !tally.memory)
        return NULL;
    for (tally.members = (int)weights->rows; tally.member < tally.members; tally.member++) {
        tally.weight = ((const double *)weights->values)[tally.member];
        if (!count_member(ctx, ensemble, table, &tally))
            return NULL;
    }
    for (double *row = total; row < total + cells; row += classes) {
        double most = row[bl_likeliest(row, classes)];
        for (int j = 0; j < classes; j++)
            row[j] -= most;
    }
    ctx->kernels->elementary->exp64(total, cells, total);
    for (double *row = total; row < total + cells; row += classes)
        bl_scale_to_sum_one(row, classes);
    return total;
}
