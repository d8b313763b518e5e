/* Weights for the rare values of a continuous label, after DenseWeight (Steininger et al. 2021).
 * That subtracts the density from a constant, which tells a rare value little from a very rare one.
 * These mix even weights with inverse densities, so the weighted labels are partly uniform. */
#include "stats/rarity.h"
#include "stats/sum.h"
#include "weigh/replicas.h"
#include "weigh/weights.h"

enum { PLOTTED_BINS = 32 };

static const ballast_option alpha_option = BL_REAL_OPTION(
    "alpha", "0.25", 0, 1,
    "the share of the weight that is spread evenly over the label's range: 0 changes nothing, and "
    "1 gives inverse densities");

static bool plot_labels(const bl_table *table, const bl_rarity *rarity, const double *factor,
                        bl_result *result)
{
    bl_sum sums[2 * PLOTTED_BINS] = {0};
    double share[2 * PLOTTED_BINS];
    const double total = bl_weight_sums_of(result->pool.ctx, table, NULL).prior;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int bin = (int)(bl_rarity_position(rarity, table->response[row]) * PLOTTED_BINS /
                              BL_RARITY_POINTS);
        bl_sum_add(&sums[bin], bl_row_weight(table, row) / total);
        bl_sum_add(&sums[PLOTTED_BINS + bin], bl_row_weight(table, row) * factor[row] / total);
    }
    if (!bl_sum_reduce(result->pool.ctx, sums, BL_COUNT(sums), share))
        return false;
    bl_result_set(result, "plots",
                  json_pack("{s:{s:[f, f], s:o, s:o}}", "labels", "range", rarity->low,
                            rarity->high, "before", bl_json_reals(share, PLOTTED_BINS), "after",
                            bl_json_reals(share + PLOTTED_BINS, PLOTTED_BINS)));
    return true;
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = result->aligned_with = inputs->table;
    BL_SCRATCH(scratch, ctx);
    const double alpha = bl_option_real(options, &alpha_option);
    const bl_missing missing = bl_option_missing(options, false);
    bl_option_seed(options);
    if (!bl_options_finish(options, "weigh rare"))
        return false;

    bl_phase(ctx, "weigh");
    bl_table used = *table;
    bl_rarity rarity;
    if ((missing == BL_MISSING_DROP && !bl_handle_missing(ctx, scratch, table, missing, &used)) ||
        !bl_require_weight(ctx, &used, "input") || !bl_rarity_of(ctx, &used, &rarity))
        return false;
    double *factor = BL_NEW(scratch, double, used.rows.count);
    for (int64_t row = 0; factor && row < used.rows.count; row++)
        factor[row] = bl_rarity_at(&rarity, used.response[row]);
    if (!factor || !bl_scale_to_mean_one(ctx, &used, factor))
        return false;
    for (int64_t row = 0; row < used.rows.count; row++)
        factor[row] = 1 - alpha + alpha * factor[row];
    bl_result_set(result, "alpha", bl_json_real(alpha));
    bl_result_set(result, "bandwidth", bl_json_real(rarity.bandwidth));
    return plot_labels(&used, &rarity, factor, result) &&
           bl_publish_weights(ctx, table, &used, factor, result);
}

const bl_job bl_weigh_rare_job = {
    {"weigh rare", BALLAST_JOB, "weights that give the rare values of a continuous label more say",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_LABELS | BALLAST_NEEDS_CONTINUOUS_LABELS |
         BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS | BALLAST_TAKES_NO_FEATURES,
     BL_OPTIONS(&alpha_option, &bl_missing_option, &bl_replicas_option, &bl_seed_option)},
    run,
    bl_size_weights};
