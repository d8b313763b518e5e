/* Covariate weights: the balance of the features, the ratios, and the domain classifier. */
#include "report/listing.h"
#include "report/sections.h"

static const double USUAL_SMD_LIMIT = 0.1;

void bl_draw_balance(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *features = json_object_get(page->summary, "features");
    json_auto_t *names = bl_feature_names(pool, features);
    const bool weighted = json_object_get(json_array_get(features, 0), "ks_after") != NULL;
    const json_t *after = weighted ? features : NULL;
    const bl_table_column columns[] = {{"mean difference", bl_series_across(pool, features, "smd")},
                                       {"after", bl_series_across(pool, after, "smd_after")},
                                       {"KS distance", bl_series_across(pool, features, "ks")},
                                       {"after", bl_series_across(pool, after, "ks_after")},
                                       {0}};
    if (json_array_size(features) == 0)
        return;
    bl_listing means = {
        .title = "Balance of the means",
        .caption = "The gap between source and target, in pooled standard deviations. Categories "
                   "have none.",
        .names = names,
        .before = {weighted ? "before weighting" : "source against target",
                   bl_series_magnitudes(pool, columns[0].values)},
        .after = {weighted ? "after" : NULL, bl_series_magnitudes(pool, columns[1].values)},
        .axis.title = "absolute standardised mean difference",
        .guide = "usual limit",
        .guide_at = USUAL_SMD_LIMIT,
        .always_sorted = true,
        .interesting = "that differ most"};
    bl_listing shapes = means;
    shapes.title = "Balance of the distributions";
    shapes.caption = "The largest gap between the cumulative distributions; for categories, the "
                     "total variation.";
    shapes.axis.title = "Kolmogorov–Smirnov distance";
    shapes.guide = NULL;
    shapes.before.value = shapes.interest = columns[2].values;
    shapes.after.value = columns[3].values;
    means.interest = means.before.value;
    bl_section_begin(page, "Balance", "");
    bl_draw_listing(page, &means);
    bl_draw_listing(page, &shapes);
    bl_put_table(page, "feature", names, columns);
    bl_section_end(page);
}

static void draw_ratio_histogram(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *stored = json_object_get(page->plots, "ratios");
    const bl_series rows = bl_series_at(pool, stored, "rows", 1);
    const bl_series range = bl_series_at(pool, stored, "range", 1);
    const double clip = bl_number_at(stored, "clip");
    if (rows.count == 0)
        return;
    const bl_axis bins = {bl_at(range, 0), bl_at(range, 1), "target density ÷ source density",
                          true};
    bl_axis x = bins;
    x.high = fmax(x.high, 1.3 * clip);
    const bl_panel panel = bl_begin_plot(page, "The weights, before clipping", x,
                                         (bl_axis){0.5, 2 * bl_series_max(rows), "rows", true});
    bl_panel filled = panel;
    filled.width = bl_pixel_x(&panel, bins.high) - panel.left;
    const bl_style bars = {BL_BLUE, NULL, "#0072B233", 1.5}, cut = {BL_VERMILION, "6 3", NULL, 1.8};
    bl_draw_steps(&filled, bars, rows);
    const double key = bl_draw_key(&panel, panel.left, bars, "source rows");
    bl_draw_line(&panel, cut, BL_SERIES(clip, clip), BL_SERIES(0, panel.y.high));
    if (!isnan(clip))
        bl_draw_key(&panel, key, cut, bl_words(pool, "clip at %g", clip));
    bl_figure_end(
        page, isnan(clip)
                  ? "Nothing was clipped."
                  : bl_words(pool, "The clip touches %s of the rows and removes %s of the weight.",
                             bl_percent_words(pool, bl_number_at(page->summary, "clipped")),
                             bl_percent_words(pool, bl_number_at(page->summary, "clipped_mass"))));
}

static void draw_domain_roc(bl_page *page)
{
    static const char *const curves[][3] = {{"roc", "auc", "before: AUC"},
                                            {"roc_after", "auc_after", "after: AUC"}};
    if (!json_object_get(page->plots, "roc"))
        return;
    const bool weighted = json_object_get(page->plots, "roc_after") != NULL;
    const bl_panel panel = bl_begin_plot(page, "Telling the target from the source",
                                         (bl_axis){0, 1, "source taken for target"},
                                         (bl_axis){0, 1, "target recognised"});
    bl_draw_line(&panel, bl_guide_style, BL_SERIES(0, 1), BL_SERIES(0, 1));
    double key = panel.left;
    for (int s = 0; s <= weighted; s++) {
        const json_t *curve = json_object_get(page->plots, curves[s][0]);
        const bl_style like = s ? bl_after_style : bl_before_style;
        const bl_style style = {like.colour, like.dash, NULL, 2};
        bl_draw_roc(&panel, style, curve);
        key = bl_draw_key(&panel, key, style,
                          bl_words(page->pool, "%s %.3f", weighted ? curves[s][2] : "AUC",
                                   bl_number_at(page->summary, curves[s][1])));
    }
    bl_figure_end(page, "The ROC curve of a classifier, on rows that it did not see. On the "
                        "diagonal it finds no difference.");
}

void bl_draw_covariate_weights(bl_page *page)
{
    bl_draw_overlays(page);
    bl_draw_balance(page);
    if (!page->plots)
        return;
    bl_section_begin(page, "The weights, and the shift that is left", "");
    draw_ratio_histogram(page);
    draw_domain_roc(page);
    bl_section_end(page);
}
