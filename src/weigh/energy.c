/* The ratio of two learned densities. Each fold's rows are scored by energy models of the source
 * and the target that were trained without them, each divided by its own Z. */
#include <string.h>

#include "energy/cost.h"
#include "energy/data.h"
#include "energy/train.h"
#include "table/picture.h"
#include "table/points.h"
#include "weigh/covariate.h"
#include "weigh/domain.h"

typedef struct side {
    const bl_table *table;
    const uint8_t *fold;
    double sign; /* of its log density in the log ratio */
    double *log_ratio;
} side;

static bool add_log_density(bl_context *ctx, const bl_energy_fit *fit, double sign, int fold,
                            const side *scored)
{
    BL_SCRATCH(scratch, ctx);
    double *score = BL_NEW(scratch, double, scored->table->rows.count);
    if (!score || !bl_density_score(ctx, &fit->density, scored->table, score))
        return false;
    for (int64_t row = 0; row < scored->table->rows.count; row++) {
        if (scored->fold[row] == fold)
            scored->log_ratio[row] += sign * (score[row] - fit->log_z);
    }
    return true;
}

/* Fits one side without one fold, and scores that fold's rows of both sides. */
static bool fit_fold(bl_context *ctx, const side *sides, const side *trained, int fold,
                     const bl_energy_settings *settings, bl_stream stream)
{
    BL_SCRATCH(scratch, ctx);
    uint8_t *keep = BL_NEW(scratch, uint8_t, trained->table->rows.count);
    for (int64_t row = 0; keep && row < trained->table->rows.count; row++)
        keep[row] = trained->fold[row] != fold;
    bl_table rows;
    bl_energy_fit fit;
    return keep && bl_table_filter(ctx, scratch, trained->table, keep, &rows) &&
           bl_energy_train(ctx, scratch, &rows, settings, stream, &fit) &&
           add_log_density(ctx, &fit, trained->sign, fold, &sides[0]) &&
           add_log_density(ctx, &fit, trained->sign, fold, &sides[1]);
}

/* The errors of two codecs would swamp the ratio, so the source's serves both sides. */
static bool encode_alike(bl_pool *pool, const bl_energy_settings *settings, uint64_t seed,
                         bl_table tables[2])
{
    bl_codec codec;
    if (!bl_check_images(pool->ctx, "the source's", tables[0].image, "the target's", &tables[1]) ||
        !bl_prepare_codec(pool, &tables[0], settings, bl_stream_for(seed, "energy.ratio.codec"),
                          &codec))
        return false;
    for (int t = 0; t < 2; t++) /* or a fold might get a codec of its own after all */
        memset(tables[t].image, 0, sizeof tables->image);
    return codec.code == 0 || (bl_codec_encode(pool, &codec, &tables[0], &tables[0], NULL) &&
                               bl_codec_encode(pool, &codec, &tables[1], &tables[1], NULL));
}

/* In many dimensions the two densities err by more than they differ, so their log ratio is treated
 * as a classifier's logit. */
static bool calibrate(bl_context *ctx, const bl_shift *shift, const side *sides, json_t *fit)
{
    BL_SCRATCH(scratch, ctx);
    const bl_training training = {.folds = shift->folds, .seed = shift->seed};
    bl_task task;
    bl_affine line;
    if (!bl_domain_task(ctx, scratch, &training, shift->source, shift->target, &task) ||
        !bl_calibrate_ratios(ctx, &task, (double *[]){sides[0].log_ratio, sides[1].log_ratio},
                             &line))
        return false;
    bl_report_calibration(fit, line);
    return true;
}

static bool estimate(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios)
{
    BL_SCRATCH(scratch, ctx);
    const bl_energy_settings settings = bl_option_energy(shift->options);
    bl_table tables[] = {*shift->source, *shift->target};
    const side sides[] = {
        {&tables[0], shift->source_fold, -1, BL_NEW(scratch, double, shift->source->rows.count)},
        {&tables[1], shift->target_fold, 1, BL_NEW(scratch, double, shift->target->rows.count)}};
    if (!sides[0].log_ratio || !sides[1].log_ratio ||
        !encode_alike(scratch, &settings, shift->seed, tables))
        return false;
    for (int fold = 0; fold < shift->folds; fold++) {
        /* Both sides share their random numbers, so that some of their errors cancel. */
        const bl_stream stream = bl_substream(bl_stream_for(shift->seed, "energy.ratio"), fold);
        if (!fit_fold(ctx, sides, &sides[0], fold, &settings, stream) ||
            !fit_fold(ctx, sides, &sides[1], fold, &settings, stream))
            return false;
    }
    if (!calibrate(ctx, shift, sides, ratios->fit))
        return false;
    ratios->source = bl_ratios_of_logs(ctx, pool, sides[0].log_ratio, shift->source->rows.count);
    ratios->target = bl_ratios_of_logs(ctx, pool, sides[1].log_ratio, shift->target->rows.count);
    return bl_ok(ctx);
}

const bl_covariate_method bl_energy_method = {
    {"energy", BALLAST_RATIO_METHOD,
     "divide two learned densities; slow, and best in few dimensions", BALLAST_NEEDS_COMPLETE_ROWS,
     BL_ENERGY_OPTIONS},
    .cost = BL_ENERGY_COST,
    .form = BL_SHIFT_RAW,
    .estimate = estimate};
