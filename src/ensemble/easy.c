/* EasyEnsemble (Liu et al. 2009). */
#include "ensemble/ensemble.h"
#include "kernel/elementary.h"

enum { FEWEST_TO_AVERAGE = 5 };

static bool add_draw(bl_builder *builder, void *drawn)
{
    BL_SCRATCH(scratch, builder->ctx);
    bl_model member;
    return bl_draw_balanced(builder, builder->table, NULL, drawn) &&
           bl_fit_member(builder, scratch, drawn, &member);
}

static bool build(bl_builder *builder)
{
    BL_SCRATCH(scratch, builder->ctx);
    double *drawn = BL_NEW(scratch, double, builder->table->rows.count);
    builder->independent = builder->wanted >= FEWEST_TO_AVERAGE;
    return drawn && bl_run_rounds(builder, (bl_rounds){add_draw, NULL, drawn});
}

static bool average_probabilities(bl_context *ctx, const bl_tally *tally)
{
    int64_t cells = tally->rows * tally->model->classes;
    ctx->kernels->elementary->exp64(tally->scores, cells, tally->scores);
    for (int64_t at = 0; at < cells; at++)
        tally->total[at] += tally->scores[at];
    if (tally->member == tally->members - 1)
        ctx->kernels->elementary->log64(tally->total, cells, tally->total);
    return true;
}

const bl_ensemble bl_easy_ensemble = {
    {"easy", BALLAST_ENSEMBLE, "EasyEnsemble: the mean of fits on independent balanced draws",
     BALLAST_NEEDS_LABELS, BL_OPTIONS(BL_MEMBERS("10"))},
    .calibrated = true,
    .build = build,
    .count = average_probabilities};
