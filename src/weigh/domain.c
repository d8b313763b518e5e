#include "weigh/domain.h"

#include <math.h>

#include "core/exchange.h"
#include "learn/task.h"
#include "weigh/weights.h"

enum { AUC_ROWS = 100000, PROBE_FOLDS = 2 };

/* Appends this rank's part of a side's sample, and adds 1 / its effective size to *noise. */
static bool sample_scores(bl_context *ctx, bl_stream stream, const bl_table *table,
                          const double *scores, bool positive, bl_scored *rows, int64_t *count,
                          double *noise)
{
    BL_SCRATCH(scratch, ctx);
    bl_table sample = {.rows = bl_layout_of(ctx, BL_MIN(table->rows.total, AUC_ROWS))};
    const int64_t held = sample.rows.count;
    const int64_t *ids = bl_sample_ids(scratch, stream, sample.rows, table->rows.total);
    double *score = BL_NEW(scratch, double, held), *weight = BL_NEW(scratch, double, held);
    if (!ids || !score || !weight ||
        !bl_fetch(ctx, table->rows, scores, sizeof *score, ids, held, score) ||
        (table->weight &&
         !bl_fetch(ctx, table->rows, table->weight, sizeof *weight, ids, held, weight)))
        return false;
    sample.weight = table->weight ? weight : NULL;
    bl_weight_sums sums;
    if (!bl_weight_sums_of(ctx, &sample, NULL, &sums))
        return false;
    *noise += 1 / bl_effective_size(sums);
    for (int64_t i = 0; i < held; i++) {
        const double share = sums.prior > 0 ? bl_row_weight(&sample, i) / sums.prior : 0;
        rows[(*count)++] = (bl_scored){score[i], positive ? share : 0, positive ? 0 : share};
    }
    return true;
}

static bool measure_auc(bl_context *ctx, const bl_task *task, bl_domain *domain)
{
    BL_SCRATCH(scratch, ctx);
    const bl_stream stream = bl_stream_for(task->seed, "domain.auc");
    const int64_t room = bl_divide_up(AUC_ROWS, ctx->ranks) + 2 * (int64_t)BL_BLOCK_ROWS;
    bl_scored *rows = BL_NEW(scratch, bl_scored, BL_SIDES * room);
    int64_t count = 0;
    double noise = 0;
    for (int side = 0; side < BL_SIDES; side++)
        if (!rows ||
            !sample_scores(ctx, bl_substream(stream, side), task->part[side].table,
                           domain->log_ratio[side], side == BL_TARGET, rows, &count, &noise))
            return false;
    domain->auc_se = sqrt(noise / 12);
    if (!bl_rank_scores(ctx, rows, count, &domain->ranking))
        return false;
    domain->auc = domain->ranking.roc_auc;
    return true;
}

static bool fit_domain(bl_context *ctx, bl_pool *pool, const bl_learner *learner,
                       const bl_task *task, bl_domain *domain)
{
    bl_fit fit;
    bl_affine line;
    if (!bl_fit_task(ctx, pool, learner, task, &fit) ||
        !bl_calibrate_affine(ctx, task, fit.held_out, &line))
        return false;
    *domain = (bl_domain){.model = fit.model, .calibration = line};
    for (int side = 0; side < BL_SIDES; side++) {
        double *logits = domain->log_ratio[side] = fit.held_out[side];
        for (int64_t row = 0; row < task->part[side].table->rows.count; row++)
            logits[row] = line.slope * logits[row] + line.offset;
    }
    return measure_auc(ctx, task, domain);
}

bool bl_fit_domain(bl_context *ctx, bl_pool *pool, const bl_training *training,
                   const bl_table sides[BL_SIDES], bl_domain *domain)
{
    BL_SCRATCH(scratch, ctx);
    bl_task task;
    if (!bl_domain_task(ctx, scratch, training, &sides[BL_SOURCE], &sides[BL_TARGET], &task) ||
        !fit_domain(ctx, pool, training->learner, &task, domain))
        return false;
    /* Between two densities the loss cannot fall below 0. */
    if (domain->calibration.loss < 0)
        return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                       "the prior weights are negative on balance in a whole region, so there is "
                       "no density ratio to estimate; leave that region out, or check --weight "
                       "and --target-weight");
    return true;
}

bool bl_probe_domain(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table sides[BL_SIDES],
                     bl_domain *domain)
{
    BL_SCRATCH(scratch, ctx);
    const bl_training training = {.learner = &bl_boost_learner, .folds = PROBE_FOLDS, .seed = seed};
    bl_task task = {.parts = BL_SIDES, .classes = 2, .folds = PROBE_FOLDS, .quick = true};
    task.seed = seed;
    *domain = (bl_domain){.auc = NAN, .auc_se = NAN};
    /* Not bl_domain_task, whose refusals are for what the user gave rather than for a sample. */
    for (int side = 0; side < BL_SIDES; side++) {
        bl_weight_sums sums;
        const uint8_t *fold = bl_assign_folds(ctx, scratch, &training, &sides[side]);
        if (!fold || !bl_weight_sums_of(ctx, &sides[side], NULL, &sums))
            return false;
        if (!(sums.prior > 0))
            return true;
        const double half = (double)(sides[0].rows.total + sides[1].rows.total) / 2;
        task.part[side] = (bl_part){&sides[side], NULL, side, half / sums.prior, fold};
    }
    return fit_domain(ctx, pool, training.learner, &task, domain);
}

bool bl_sample_sides(bl_context *ctx, bl_pool *pool, uint64_t seed, int64_t rows,
                     const bl_table sides[BL_SIDES], bl_table sample[BL_SIDES])
{
    for (int side = 0; side < BL_SIDES; side++) {
        sample[side] = sides[side];
        if (sides[side].rows.total > rows &&
            !bl_table_sample(ctx, pool, &sides[side], seed, rows, &sample[side]))
            return false;
    }
    return true;
}
