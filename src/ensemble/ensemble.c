#include "ensemble/ensemble.h"

#include <string.h>

#include "core/checkpoint.h"
#include "core/classes.h"
#include "core/collective.h"
#include "kernel/elementary.h"
#include "learn/single_fit.h"
#include "weigh/weights.h"

static const bl_ensemble *const ensembles[] = {&bl_easy_ensemble, &bl_cascade_ensemble,
                                               &bl_rusboost_ensemble, &bl_hard_negatives_ensemble};

const bl_ensemble *bl_ensemble_at(int index)
{
    return index < BL_COUNT(ensembles) ? ensembles[index] : NULL;
}

const bl_ensemble *bl_ensemble_named(const char *name)
{
    for (int i = 0; i < BL_COUNT(ensembles); i++) {
        if (strcmp(ensembles[i]->name, name) == 0)
            return ensembles[i];
    }
    return NULL;
}

uint64_t bl_member_seed(const bl_committee *committee)
{
    return bl_random_bits(bl_stream_for(committee->seed, "ensemble.member"), committee->members, 0);
}

bool bl_draw_balanced(const bl_committee *committee, const uint8_t *eligible, uint8_t *chosen)
{
    bl_context *ctx = committee->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = committee->table;
    int classes = table->classes.count;
    int64_t *total = BL_NEW(scratch, int64_t, classes), *place = BL_NEW(scratch, int64_t, classes);
    bl_stream *order = BL_NEW(scratch, bl_stream, classes);
    if (!total || !place || !order)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        total[table->label[row]] += !eligible || eligible[row];
    for (int j = 0; j < classes; j++) {
        place[j] = total[j];
        order[j] = bl_substream(bl_stream_for(bl_member_seed(committee), "ensemble.draw"), j);
    }
    if (!bl_total(ctx, total, classes) || !bl_total_before(ctx, place, classes))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        int j = table->label[row];
        chosen[row] =
            (!eligible || eligible[row]) && bl_random_permute(order[j], place[j]++, total[j]) <
                                                committee->class_rows[committee->minority];
    }
    return true;
}

bool bl_add_member(bl_committee *committee, const bl_model *member, double weight)
{
    bl_model numbered = *member;
    numbered.learner = bl_format(committee->pool, "%d", committee->members);
    committee->member_weight[committee->members++] = weight;
    bl_progress(committee->ctx, committee->members, committee->wanted);
    return numbered.learner && bl_model_nest(committee->pool, committee->model, &numbered);
}

bool bl_fit_member(bl_committee *committee, bl_pool *pool, const uint8_t *chosen, bl_model *member)
{
    bl_context *ctx = committee->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_training training = {committee->learner, 1, bl_member_seed(committee)};
    bl_table rows;
    return bl_table_filter(ctx, scratch, committee->table, chosen, &rows) &&
           bl_fit_once(ctx, pool, &training, &rows, committee->independent, member) &&
           bl_add_member(committee, member, 1.0);
}

typedef struct growth {
    bl_committee *committee;
    bl_rounds rounds;
} growth;

static void describe(bl_state *state, void *user)
{
    const growth *work = user;
    bl_committee *committee = work->committee;
    BL_STATE(state, committee->members);
    BL_STATE(state, committee->wanted);
    bl_state_shared(state, committee->member_weight, committee->members, sizeof(double));
    bl_model_describe(state, committee->pool, committee->model);
    if (work->rounds.describe)
        work->rounds.describe(state, work->rounds.user);
}

bool bl_fill_committee(bl_committee *committee, bl_rounds rounds)
{
    BL_UNIT(unit);
    growth work = {committee, rounds};
    if (!bl_unit_open(committee->ctx, &unit, "ensemble", describe, &work))
        return false;
    while (committee->members < committee->wanted)
        if (!rounds.run(committee, rounds.user) || !bl_unit_pause(&unit))
            return false;
    return bl_unit_finish(&unit);
}

bool bl_ensemble_fit(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                     const bl_learner *learner, const bl_table *table, uint64_t seed, int members,
                     bl_model *model)
{
    int classes = table->classes.count;
    *model = (bl_model){learner->name, table->columns, classes, 1};
    bl_committee committee = {ctx,
                              pool,
                              table,
                              learner,
                              seed,
                              members,
                              .class_rows = bl_class_counts(ctx, pool, table),
                              .model = model,
                              .member_weight = BL_NEW(pool, double, members)};
    if (!bl_ok(ctx))
        return false;
    const int64_t *rows = committee.class_rows;
    for (int j = 0; j < classes; j++) {
        if (rows[j] > 0 && (rows[committee.minority] == 0 || rows[j] < rows[committee.minority]))
            committee.minority = j;
    }
    return ensemble->build(&committee) &&
           bl_model_add(pool, model,
                        (bl_model_array){"member_weight", BALLAST_FLOAT64, committee.members, 1,
                                         committee.member_weight});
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
    tally->opinion = bl_fit_log_probabilities(ctx, scratch, &member, table);
    return tally->opinion && ensemble->count(ctx, tally);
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
