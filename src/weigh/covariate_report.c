#include "weigh/covariate_report.h"

#include <math.h>

#include "base/elementary.h"

static const double MUCH_OUTSIDE = 0.5;
static const double SIGNIFICANT_ERRORS = 3;
/* A shift that was found is corrected if the AUC afterwards is below the first, or within noise of
 * 0.5 and below the second. */
static const double NOTABLE_AUC = 0.55, LARGE_AUC = 0.6, NOISE_ERRORS = 2;
static const double NOTABLE_KS = 0.1, NOTABLE_WORSENING = 0.03;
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
        return bl_phrase(pool, "%s alone separates them; %s", described, collect);
    const char *name = table->column[column].name;
    const char *word = name ? name : bl_format(pool, "%d", column);
    return word ? bl_phrase(pool,
                            "%s alone separates them; if it is a counter, a date or the like, "
                            "leave it out with {exclude=%s}",
                            described, word)
                : NULL;
}

bool bl_require_overlap(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    const double outside = findings->overlap.out_of_support;
    const double mean = findings->divergence.mean_ratio;
    if (!(outside > BL_MOST_OUTSIDE) && !bl_ratios_vanish(mean))
        return true;
    const char *remedy = overlap_remedy(scratch, findings);
    const char *evidence =
        outside > BL_MOST_OUTSIDE
            ? bl_format(scratch, "%.0f%% of the target lies where the source has next to no rows",
                        100 * outside)
            : bl_format(scratch, "the source's mean ratio is %.2g rather than 1", mean);
    return remedy && evidence &&
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "source and target barely overlap, so no weights can correct the shift: %s; %s "
                   "({allow-poor-overlap} writes weights regardless)",
                   evidence, remedy);
}

/* The column with the largest KS after weighting, of those where that is beyond chance and `least`;
 * -1 if there is none. */
static int worst_column(const bl_covariate_findings *findings, double least)
{
    const bl_column_gap *gaps = findings->gaps_after;
    int worst = -1;
    for (int j = 0; j < findings->source->columns; j++)
        if (gaps[j].ks > least + bl_ks_by_chance(gaps[j], findings->source->columns) &&
            (worst < 0 || gaps[j].ks > gaps[worst].ks))
            worst = j;
    return worst;
}

static double largest_ks_before(const bl_covariate_findings *findings)
{
    double largest = 0;
    for (int j = 0; j < findings->source->columns; j++)
        largest = fmax(largest, findings->gaps_before[j].ks);
    return largest;
}

static bool auc_worsened(const bl_covariate_findings *findings)
{
    const double noise = SIGNIFICANT_ERRORS * M_SQRT2 * findings->auc_after_se;
    return findings->found &&
           findings->auc_after > findings->auc_unweighted + fmax(noise, NOTABLE_WORSENING);
}

static bool match_worsened(const bl_covariate_findings *findings)
{
    return auc_worsened(findings) || worst_column(findings, largest_ks_before(findings)) >= 0;
}

static bool barely_overlap(const bl_covariate_findings *findings)
{
    return findings->overlap.out_of_support > MUCH_OUTSIDE ||
           (findings->found &&
            bl_sides_lie_apart(findings->overlap, findings->auc, findings->divergence.mean_ratio));
}

bool bl_require_better_match(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    if (!match_worsened(findings))
        return true;
    const int column = worst_column(findings, largest_ks_before(findings));
    const char *evidence =
        column < 0
            ? bl_format(
                  scratch,
                  "a classifier tells the sides apart with AUC %.2f with them, and %.2f without",
                  findings->auc_after, findings->auc_unweighted)
            : bl_format(scratch,
                        "the KS of %s is %.2f with them, and no column's is above %.2f without",
                        bl_describe_column(scratch, findings->source, column),
                        findings->gaps_after[column].ks, largest_ks_before(findings));
    return evidence &&
           bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "%sthe weights would leave the match worse than it was: %s; try %s{%s} or a "
                   "lower {clip} ({allow-poor-overlap} writes them regardless)",
                   barely_overlap(findings) ? "source and target barely overlap, and " : "",
                   evidence, findings->flexible ? "another " : "",
                   findings->flexible ? "method" : "method=auto");
}

/* Once a shift is known, weights must show that they removed it; until then it must show itself. */
static bool classifier_sees_shift(const bl_covariate_findings *findings)
{
    const double noise = 0.5 + NOISE_ERRORS * findings->auc_after_se;
    return findings->auc_after > NOTABLE_AUC &&
           (findings->found ? findings->auc_after > fmin(noise, LARGE_AUC)
                            : bl_gap_exceeds(findings->gap_after, SIGNIFICANT_ERRORS));
}

static bool too_noisy_to_confirm(const bl_covariate_findings *findings)
{
    return findings->found && 0.5 + NOISE_ERRORS * findings->auc_after_se > LARGE_AUC;
}

/* -1 if no column is left far from the target's. */
static int unmatched_column(const bl_covariate_findings *findings)
{
    const int column = findings->found ? worst_column(findings, 0) : -1;
    return column >= 0 && findings->gaps_after[column].ks > NOTABLE_KS &&
                   !findings->source->column[column].categorical
               ? column
               : -1;
}

static void warn_of_overlap(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    const double percent = 100 * findings->overlap.out_of_support;
    const char *remedy = overlap_remedy(scratch, findings);
    if (match_worsened(findings) && !barely_overlap(findings))
        bl_warn(ctx,
                "these weights do not correct the shift: they leave the match worse than it was");
    else if (remedy && barely_overlap(findings))
        bl_warn(ctx,
                "source and target barely overlap, so these weights do not correct the shift: a "
                "classifier tells them apart with AUC %.3f, and %.0f%% of the target lies where "
                "the source has next to no rows; %s",
                findings->auc, percent, remedy);
    else if (remedy && findings->overlap.out_of_support > BL_SOME_OUTSIDE)
        bl_warn(ctx,
                "the overlap is partial: %.0f%% of the target lies where the source has next to no "
                "rows, and no weight can stand in for it; %s",
                percent, remedy);
}

static void warn_of_weights(bl_context *ctx, const bl_covariate_findings *findings)
{
    BL_SCRATCH(scratch, ctx);
    const char *remedy = findings->flexible ? "" : bl_phrase(scratch, "; try {method=auto}");
    const int column = unmatched_column(findings);
    if (classifier_sees_shift(findings))
        bl_warn(ctx,
                "some shift remains: a fresh classifier still tells the weighted source from the "
                "target with AUC %.2f%s",
                findings->auc_after, remedy);
    else if (column >= 0)
        bl_warn(ctx, "some shift remains: %s still has a KS of %.2f%s",
                bl_describe_column(scratch, findings->source, column),
                findings->gaps_after[column].ks, remedy);
    else if (too_noisy_to_confirm(findings))
        bl_warn(ctx,
                "some shift may remain: the weighted rows are too few, or too much alike, for a "
                "fresh classifier to check the match (AUC %.2f +- %.2f)",
                findings->auc_after, findings->auc_after_se);
    if (findings->clipped_mass > NOTABLE_CLIPPED_MASS)
        bl_warn(ctx,
                "clipping at %g removed %.0f%% of the weight; a higher {clip} corrects more, but "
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
                "means, which are then unreliable; use a lower {clip}",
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
    if (barely_overlap(findings) || match_worsened(findings))
        return "poor_overlap";
    if (classifier_sees_shift(findings) || too_noisy_to_confirm(findings) ||
        unmatched_column(findings) >= 0 || findings->overlap.out_of_support > BL_SOME_OUTSIDE)
        return "partly_corrected";
    return findings->found ? "corrected" : "no_shift";
}

void bl_report_covariate(bl_context *ctx, const bl_covariate_findings *findings, bl_result *result)
{
    bl_result_set(result, "verdict", json_string(verdict_of(findings)));
    bl_result_set(result, "auc", bl_json_real(findings->auc));
    bl_result_set(result, "auc_after", bl_json_real(findings->auc_after));
    bl_result_set(result, "auc_after_se", bl_json_real(findings->auc_after_se));
    bl_result_set(result, "kl", bl_json_real(findings->divergence.kl));
    bl_result_set(result, "kl_se", bl_json_real(findings->divergence.kl_se));
    bl_result_set(result, "mean_ratio", bl_json_real(findings->divergence.mean_ratio));
    bl_result_set(result, "clipped", bl_json_real(findings->clipped));
    bl_result_set(result, "clipped_mass", bl_json_real(findings->clipped_mass));
    bl_result_set(result, "pareto_index", bl_json_real(findings->tail.index));
    bl_result_set(result, "out_of_support", bl_json_real(findings->overlap.out_of_support));
    bl_result_set(result, "features", features_json(findings));
    warn_of_overlap(ctx, findings);
    if (!barely_overlap(findings))
        warn_of_weights(ctx, findings);
}
