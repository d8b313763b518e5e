/* EasyEnsemble (Liu et al. 2009). */
#include "ensemble/ensemble.h"
#include "kernel/elementary.h"

enum { FEWEST_TO_AVERAGE = 5 };

static bool add_draw(bl_committee *committee, void *drawn)
{
    BL_SCRATCH(scratch, committee->ctx);
    bl_model member;
    return bl_draw_balanced(committee, committee->table, NULL, drawn) &&
           bl_fit_member(committee, scratch, drawn, &member);
}

static bool build(bl_committee *committee)
{
    BL_SCRATCH(scratch, committee->ctx);
    double *drawn = BL_NEW(scratch, double, committee->table->rows.count);
    committee->independent = committee->wanted >= FEWEST_TO_AVERAGE;
    return drawn && bl_fill_committee(committee, (bl_rounds){add_draw, NULL, drawn});
}

static bool average_probabilities(bl_context *ctx, const bl_tally *tally)
{
    int64_t cells = tally->rows * tally->model->classes;
    ctx->kernels->elementary->exp64(tally->opinion, cells, tally->opinion);
    for (int64_t at = 0; at < cells; at++)
        tally->total[at] += tally->opinion[at];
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
