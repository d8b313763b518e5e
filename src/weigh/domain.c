#include "weigh/domain.h"

#include <math.h>

#include <string.h>

#include "learn/task.h"
#include "stats/sample.h"
#include "weigh/weights.h"

enum { AUC_ROWS = 100000, PROBE_FOLDS = 2, SURE_ERRORS = 3, DISAGREEMENT_ROWS = 2048 };

/* Models that differ by more on a row mostly agree that it is far out. */
static const double MOST_SCATTER = 1.5;

static bool measure_auc(bl_context *ctx, const bl_task *task, bl_domain *domain)
{
    BL_SCRATCH(scratch, ctx);
    bl_table scores[BL_SIDES], sample[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++) {
        const bl_table *table = task->part[side].table;
        scores[side] = (bl_table){table->rows, 1, BALLAST_FLOAT64, domain->log_ratio[side],
                                  .weight = table->weight};
    }
    if (!bl_sample_sides(ctx, scratch, task->seed, AUC_ROWS, scores, sample))
        return false;
    bl_scored *rows = BL_NEW(scratch, bl_scored, sample[0].rows.count + sample[1].rows.count);
    int64_t count = 0;
    double noise = 0;
    for (int side = 0; rows && side < BL_SIDES; side++) {
        const bl_weight_sums sums = bl_weight_sums_of(ctx, &sample[side], NULL);
        noise += 1 / fmin(bl_effective_size(sums), domain->gap.rows[side]);
        for (int64_t i = 0; i < sample[side].rows.count; i++) {
            const double share = sums.prior > 0 ? bl_row_weight(&sample[side], i) / sums.prior : 0;
            rows[count++] =
                (bl_scored){bl_value(&sample[side], i, 0), side == BL_TARGET ? share : 0,
                            side == BL_TARGET ? 0 : share};
        }
    }
    domain->auc_se = sqrt(noise / 12);
    if (!bl_rank_scores(ctx, rows, count, &domain->ranking))
        return false;
    domain->auc = domain->ranking.roc_auc;
    return true;
}

bool bl_calibrate_ratios(bl_context *ctx, const bl_task *task, double *const held_out[BL_SIDES],
                         bl_affine *line)
{
    if (!bl_calibrate_affine(ctx, task, held_out, line))
        return false;
    const double slope = line->slope, offset = line->offset;
    for (int side = 0; side < BL_SIDES; side++) {
        double *logits = held_out[side];
        for (int64_t row = 0; row < task->part[side].table->rows.count; row++)
            logits[row] = slope * logits[row] + offset;
    }
    bl_table sides[BL_SIDES];
    bl_task_tables(task, sides);
    return bl_reset_stray_ratios(ctx, sides, held_out);
}

void bl_report_calibration(json_t *fit, bl_affine line)
{
    json_object_set_new(fit, "calibration_slope", bl_json_real(line.slope));
    json_object_set_new(fit, "calibration_offset", bl_json_real(line.offset));
}

static bool fit_domain(bl_context *ctx, bl_pool *pool, const bl_learner *learner,
                       const bl_task *task, bl_domain *domain)
{
    bl_fit fit;
    bl_affine line;
    if (!bl_fit_task(ctx, pool, learner, task, &fit) ||
        !bl_calibrate_ratios(ctx, task, fit.held_out, &line))
        return false;
    *domain = (bl_domain){fit.model, line, {fit.held_out[BL_SOURCE], fit.held_out[BL_TARGET]}};
    bl_table sides[BL_SIDES];
    bl_task_tables(task, sides);
    domain->gap = bl_measure_score_gap(ctx, sides, domain->log_ratio);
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
    const double *ratio =
        bl_ratios_of_logs(ctx, scratch, domain->log_ratio[BL_SOURCE], sides->rows.count);
    const bl_weight_sums sums = bl_weight_sums_of(ctx, sides, ratio);
    /* Between two densities neither can be below 0. */
    if (domain->calibration.loss < 0 ||
        (sums.final < 0 && bl_gap_exceeds(domain->gap, SURE_ERRORS)))
        return bl_fail(
            ctx, BALLAST_ERR_UNCORRECTABLE,
            "the prior weights are negative on balance in a whole region, so there is no density "
            "ratio to estimate; leave that region out, or check {weight} and {target-weight}");
    return bl_ok(ctx);
}

bool bl_probe_domain(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table sides[BL_SIDES],
                     bl_domain *domain)
{
    BL_SCRATCH(scratch, ctx);
    bl_task task = {
        .parts = BL_SIDES, .classes = 2, .folds = PROBE_FOLDS, .seed = seed, .quick = true};
    bl_table tempered[BL_SIDES];
    *domain = (bl_domain){.auc = NAN, .auc_se = NAN};
    /* Not bl_domain_task, whose refusals are for what the user gave rather than for a sample. */
    for (int side = 0; side < BL_SIDES; side++) {
        tempered[side] = sides[side];
        tempered[side].label = NULL;
        if (!bl_temper_weights(ctx, scratch, &tempered[side], &(int64_t){0}))
            return false;
        const double total = bl_weight_sums_of(ctx, &tempered[side], NULL).prior;
        if (!(total > 0))
            return bl_ok(ctx);
        const double half = (double)(sides[0].rows.total + sides[1].rows.total) / 2;
        task.part[side] = (bl_part){&tempered[side], NULL, side, half / total};
    }
    return bl_deal_task(ctx, scratch, &task) &&
           fit_domain(ctx, pool, &bl_boost_learner, &task, domain);
}

double bl_auc_error(const bl_domain *domain, double column_noise)
{
    return fmax(domain->auc_se, sqrt(column_noise / 12));
}

/* The members' scatter is a jackknife estimate of the variance of a logit. Half of that is lost,
 * less what calibration wins back by shrinking. */
double bl_fitting_loss(bl_context *ctx, const bl_domain *domain, const bl_table *target)
{
    BL_SCRATCH(scratch, ctx);
    bl_table sample;
    if (!bl_sample_by_weight(ctx, scratch, target, 0, DISAGREEMENT_ROWS, NULL, &sample, NULL))
        return 0;
    const int64_t rows = sample.rows.count;
    const double *mean = bl_predict(ctx, scratch, &domain->model, &sample, NULL);
    uint8_t *member = BL_NEW(scratch, uint8_t, rows);
    double *scatter = BL_NEW(scratch, double, rows);
    for (int k = 0; bl_ok(ctx) && k < domain->model.members; k++) {
        const double *own =
            bl_predict(ctx, scratch, &domain->model, &sample, memset(member, k, (size_t)rows));
        for (int64_t row = 0; own && row < rows; row++)
            scatter[row] =
                fmin(scatter[row] + (own[row] - mean[row]) * (own[row] - mean[row]), MOST_SCATTER);
        bl_release(scratch, own);
    }
    const bl_weight_sums sums = bl_weight_sums_of(ctx, &sample, scatter);
    return sums.prior > 0 ? fabs(sums.final) / sums.prior * domain->calibration.slope / 2 : 0;
}

bool bl_sample_sides(bl_context *ctx, bl_pool *pool, uint64_t seed, int64_t rows,
                     const bl_table sides[BL_SIDES], bl_table sample[BL_SIDES])
{
    for (int side = 0; side < BL_SIDES; side++)
        if (!bl_sample_by_weight(ctx, pool, &sides[side], seed, rows, NULL, &sample[side], NULL))
            return false;
    return true;
}
