/* How well a model predicts: its curves, its calibration and its mistakes. */
#include "report/listing.h"
#include "report/sections.h"

static const bl_style curve_style = {BL_BLUE, NULL, NULL, 2};

void bl_draw_roc(const bl_panel *panel, bl_style style, const json_t *curves)
{
    bl_pool *pool = panel->page->pool;
    const bl_series x = bl_series_at(pool, curves, "false_positive_rate", 1);
    const bl_series y = bl_series_at(pool, curves, "recall", 1);
    bl_draw_line(panel, style, BL_SERIES(0, bl_at(x, 0)), BL_SERIES(0, bl_at(y, 0)));
    bl_draw_line(panel, style, x, y);
}

/* With more than two classes the stored figure is a mean, and so not that of the curve. */
static void draw_keys(const bl_panel *panel, const char *figure, const char *key)
{
    const bl_page *page = panel->page;
    const bool two = json_array_size(json_object_get(page->summary, "classes")) == 2;
    const char *text =
        two ? bl_words(page->pool, "%s %.3f", figure, bl_number_at(page->summary, key)) : "model";
    bl_draw_key(panel, bl_draw_key(panel, panel->left, curve_style, text), bl_guide_style,
                "chance");
}

static void draw_curves(bl_page *page, const json_t *curves)
{
    bl_pool *pool = page->pool;
    const char *caption = bl_words(pool, "Class %s against the rest.", bl_text_at(curves, "class"));
    bl_panel panel = bl_begin_plot(page, "ROC curve", (bl_axis){0, 1, "false positive rate"},
                                   (bl_axis){0, 1.02, "recall"});
    bl_draw_line(&panel, bl_guide_style, BL_SERIES(0, 1), BL_SERIES(0, 1));
    bl_draw_roc(&panel, curve_style, curves);
    draw_keys(&panel, "AUC", "roc_auc");
    bl_figure_end(page, caption);

    const bl_series precision = bl_series_at(pool, curves, "precision", 1);
    const bl_series recall = bl_series_at(pool, curves, "recall", 1);
    const double base_rate = bl_at(precision, precision.count - 1);
    panel = bl_begin_plot(page, "Precision and recall", (bl_axis){0, 1, "recall"},
                          (bl_axis){0, 1.02, "precision"});
    bl_draw_line(&panel, bl_guide_style, BL_SERIES(0, 1), BL_SERIES(base_rate, base_rate));
    bl_draw_line(&panel, curve_style, recall, precision);
    draw_keys(&panel, "average precision", "average_precision");
    bl_figure_end(page, caption);
}

static void draw_calibration(bl_page *page, const json_t *bins)
{
    const bl_series stated = bl_series_across(page->pool, bins, "stated");
    const bl_series observed = bl_series_across(page->pool, bins, "observed");
    const bl_series weight = bl_series_across(page->pool, bins, "weight");
    const bl_panel panel =
        bl_begin_plot(page, "Calibration", (bl_axis){-0.03, 1.03, "stated probability"},
                      (bl_axis){-0.03, 1.03, "observed share"});
    const double heaviest = bl_series_max(weight);
    bl_draw_line(&panel, bl_guide_style, BL_SERIES(0, 1), BL_SERIES(0, 1));
    bl_draw_line(&panel, (bl_style){BL_BLUE, .width = 1.2}, stated, observed);
    for (int b = 0; b < stated.count; b++) {
        bl_style style = bl_after_style;
        style.radius = 2.2 + 5 * sqrt(fmin(fmax(bl_at(weight, b) / heaviest, 0), 1));
        bl_draw_marks(&panel, style, BL_SERIES(bl_at(stated, b)), BL_SERIES(bl_at(observed, b)));
    }
    bl_draw_key(&panel, bl_draw_key(&panel, panel.left, bl_after_style, "model"), bl_guide_style,
                "calibrated");
    bl_figure_end(page, "For the second of two classes, or else the predicted one. Larger points "
                        "hold more rows.");
}

static void draw_classes(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *classes = json_object_get(page->summary, "per_class");
    const json_t *names = json_object_get(page->summary, "classes");
    const bl_table_column columns[] = {
        {"rows", bl_series_across(pool, classes, "weight")},
        {"precision", bl_series_across(pool, classes, "precision"), true},
        {"recall", bl_series_across(pool, classes, "recall"), true},
        {"F1", bl_series_across(pool, classes, "f1")},
        {0}};
    if (!classes)
        return;
    bl_section_begin(page, "The classes", "");
    bl_draw_confusion(page);
    bl_draw_listing(page, &(bl_listing){"Each class",
                                        "",
                                        names,
                                        {"precision", columns[1].values},
                                        {"recall", columns[2].values},
                                        .axis.percent = true,
                                        .interest = bl_series_plus(pool, columns[3].values, -2,
                                                                   columns[3].values),
                                        .interesting = "with the lowest F1"});
    bl_put_table(page, "class", names, columns);
    bl_section_end(page);
}

static void draw_ranges(bl_page *page, const json_t *ranges)
{
    bl_pool *pool = page->pool;
    const bl_series from = bl_series_across(pool, ranges, "from"),
                    to = bl_series_across(pool, ranges, "to");
    const bl_series label = bl_series_across(pool, ranges, "label");
    const bl_table_column columns[] = {
        {"rows", bl_series_across(pool, ranges, "weight")},
        {"mean label", label},
        {"mean prediction", bl_series_across(pool, ranges, "prediction")},
        {"RMSE", bl_series_across(pool, ranges, "rmse")},
        {0}};
    const bl_series predicted = columns[2].values;
    const double low = fmin(bl_series_min(from), bl_series_min(predicted));
    const double high = fmax(bl_series_max(to), bl_series_max(predicted));
    json_auto_t *names = json_array();
    for (int i = 0; i < from.count; i++)
        json_array_append_new(
            names, bl_json_text(bl_words(pool, "%s to %s", bl_number_words(pool, bl_at(from, i)),
                                         bl_number_words(pool, bl_at(to, i)))));
    bl_section_begin(page, "Along the label", "");
    const bl_panel panel =
        bl_begin_plot(page, "Prediction against label", (bl_axis){low, high, "mean label"},
                      (bl_axis){low, high, "mean prediction"});
    bl_draw_line(&panel, bl_guide_style, BL_SERIES(low, high), BL_SERIES(low, high));
    bl_draw_line(&panel, (bl_style){BL_BLUE, .width = 1.2}, label, predicted);
    bl_draw_marks(&panel, bl_after_style, label, predicted);
    bl_draw_key(&panel, bl_draw_key(&panel, panel.left, bl_after_style, "model"), bl_guide_style,
                "exact");
    bl_figure_end(
        page, "For each tenth of the label's range. Noise draws predictions towards the middle.");
    bl_draw_listing(page,
                    &(bl_listing){"Error by label", "", names, .after = {"RMSE", columns[3].values},
                                  .axis.title = "root mean squared error", .bars = true});
    bl_put_table(page, "label", names, columns);
    bl_section_end(page);
}

void bl_draw_evaluation(bl_page *page)
{
    const json_t *curves = json_object_get(page->plots, "ranking");
    const json_t *bins = json_object_get(page->plots, "calibration");
    if (curves || bins) {
        bl_section_begin(page, "Over all thresholds", "");
        if (curves)
            draw_curves(page, curves);
        if (bins)
            draw_calibration(page, bins);
        bl_section_end(page);
    }
    if (json_object_get(page->plots, "ranges"))
        draw_ranges(page, json_object_get(page->plots, "ranges"));
    draw_classes(page);
}
