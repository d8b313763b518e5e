#include "weigh/covariate_report.h"

#include <math.h>

#include "core/elementary.h"
#include "core/texts.h"

static const double SOME_OUTSIDE = 0.05, MUCH_OUTSIDE = 0.5, MOST_OUTSIDE = 0.75;
static const double NO_MEAN_RATIO = 0.01, SEPARABLE_AUC = 0.98;
static const double SIGNIFICANT_ERRORS = 3, NOTABLE_AUC = 0.55;
static const double NOTABLE_CLIPPED_MASS = 0.1, LARGE_RATIO = 10;

/* The remedy for poor overlap; in pool, or NULL on failure. */
static const char *overlap_remedy(bl_pool *pool, const bl_covariate_findings *findings)
{
    const bl_table *table = findings->source;
    const int column = findings->overlap.separating_column;
    const char *collect = "collect source rows where the target is";
    if (column < 0)
        return collect;
    const char *described = bl_describe_column(pool, table, column);
    if (table->columns == 1)
        return bl_format(pool, "%s alone separates them; %s", described, collect);
    const char *name = table->column[column].name;
    const char *word = name ? bl_shell_word(pool, name) : bl_format(pool, "%d", column);
    return word ? bl_format(pool,
                            "%s alone separates them; if it is a counter, a date or the like, "
                            "leave it out with --exclude %s",
                            described, word)
                : NULL;
}

bool bl_require_overlap(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    const double outside = findings->overlap.out_of_support;
    const double mean = findings->divergence.mean_ratio;
    if (!(outside > MOST_OUTSIDE) && !(mean < NO_MEAN_RATIO))
        return true;
    const char *remedy = overlap_remedy(scratch, findings);
    const char *evidence =
        outside > MOST_OUTSIDE
            ? bl_format(scratch, "%.0f%% of the target lies where the source has next to no rows",
                        100 * outside)
            : bl_format(scratch, "the source's mean ratio is %.2g rather than 1", mean);
    return remedy && evidence &&
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "source and target barely overlap, so no weights can correct the shift: %s; %s "
                   "(--allow-poor-overlap writes weights regardless)",
                   evidence, remedy);
}

static bool barely_overlap(const bl_covariate_findings *findings)
{
    return findings->overlap.out_of_support > MUCH_OUTSIDE || findings->auc > SEPARABLE_AUC ||
           findings->divergence.mean_ratio < NO_MEAN_RATIO;
}

static bool above_chance(double auc, double se)
{
    return auc > 0.5 + SIGNIFICANT_ERRORS * se;
}

static bool shift_remains(const bl_covariate_findings *findings)
{
    return findings->auc_after > NOTABLE_AUC &&
           above_chance(findings->auc_after, findings->auc_after_se);
}

static void warn_of_overlap(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    const double percent = 100 * findings->overlap.out_of_support;
    const char *remedy = overlap_remedy(scratch, findings);
    if (remedy && barely_overlap(findings))
        bl_warn(ctx,
                "source and target barely overlap, so these weights do not correct the shift: a "
                "classifier tells them apart with AUC %.3f, and %.0f%% of the target lies where "
                "the source has next to no rows; %s",
                findings->auc, percent, remedy);
    else if (remedy && findings->overlap.out_of_support > SOME_OUTSIDE)
        bl_warn(ctx,
                "the overlap is partial: %.0f%% of the target lies where the source has next to no "
                "rows, and no weight can stand in for it; %s",
                percent, remedy);
}

static void warn_of_weights(bl_context *ctx, const bl_covariate_findings *findings)
{
    if (shift_remains(findings))
        bl_warn(ctx,
                "some shift remains: a fresh classifier still tells the weighted source from the "
                "target with AUC %.2f%s",
                findings->auc_after, findings->flexible ? "" : "; try --method auto");
    if (findings->clipped_mass > NOTABLE_CLIPPED_MASS)
        bl_warn(ctx,
                "clipping at %g removed %.0f%% of the weight; a higher --clip corrects more, but "
                "leaves noisier weights",
                findings->clip, 100 * findings->clipped_mass);

    /* The index ignores scale, so it is no alarm while even the largest weights are modest. */
    const double rows = (double)findings->source->rows.total;
    const double reliable = BL_MIN(0.7, 1 - M_LN10 / bl_log(rows));
    const double largest = findings->tail.largest / findings->divergence.mean_ratio;
    if (findings->tail.index > reliable && largest > LARGE_RATIO &&
        findings->tail.largest < findings->clip)
        bl_warn(ctx,
                "the ratios have a heavy tail (Pareto index %.2f): a few rows decide weighted "
                "means, which are then unreliable; use a lower --clip",
                findings->tail.index);
}

static json_t *features_json(const bl_covariate_findings *findings)
{
    json_t *list = json_array();
    for (int j = 0; j < findings->source->columns; j++) {
        const char *name = findings->source->column[j].name;
        json_array_append_new(list,
                              json_pack("{si so so so so so}", "index", j, "name",
                                        name ? bl_json_text(name) : json_null(), "smd",
                                        bl_json_real(findings->mean_gaps[j].before), "smd_after",
                                        bl_json_real(findings->mean_gaps[j].after), "ks",
                                        bl_json_real(findings->gaps_before[j].ks), "ks_after",
                                        bl_json_real(findings->gaps_after[j].ks)));
    }
    return list;
}

static const char *verdict_of(const bl_covariate_findings *findings)
{
    if (barely_overlap(findings))
        return "poor_overlap";
    if (shift_remains(findings) || findings->overlap.out_of_support > SOME_OUTSIDE)
        return "partly_corrected";
    return above_chance(findings->auc, findings->auc_se) ? "corrected" : "no_shift";
}

void bl_report_covariate(bl_context *ctx, const bl_covariate_findings *findings, bl_result *result)
{
    const struct {
        const char *key;
        double value;
    } figures[] = {{"auc", findings->auc},
                   {"auc_after", findings->auc_after},
                   {"auc_after_se", findings->auc_after_se},
                   {"kl", findings->divergence.kl},
                   {"kl_se", findings->divergence.kl_se},
                   {"mean_ratio", findings->divergence.mean_ratio},
                   {"clipped", findings->clipped},
                   {"clipped_mass", findings->clipped_mass},
                   {"pareto_index", findings->tail.index},
                   {"out_of_support", findings->overlap.out_of_support}};
    bl_result_set(result, "verdict", json_string(verdict_of(findings)));
    for (int i = 0; i < BL_COUNT(figures); i++)
        bl_result_set(result, figures[i].key, bl_json_real(figures[i].value));
    bl_result_set(result, "features", features_json(findings));
    warn_of_overlap(ctx, findings);
    if (!barely_overlap(findings))
        warn_of_weights(ctx, findings);
}
