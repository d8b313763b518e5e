/* The classes' spectra before and after `resample match`. */
#include "report/sections.h"

static const double MILLION = 1e6, LOWEST_SHARE = 1e-4;

static const bl_style class_styles[] = {{BL_BLUE, NULL, NULL, 2.4, BL_MARKER_CIRCLE, 4, true},
                                        {BL_VERMILION, "7 3", NULL, 2, BL_MARKER_UP, 3},
                                        {BL_GREEN, "2 3", NULL, 2, BL_MARKER_SQUARE, 3},
                                        {BL_ORANGE, "9 3 2 3", NULL, 2, BL_MARKER_CROSS, 3},
                                        {"#222", NULL, NULL, 1, BL_MARKER_CIRCLE, 2}};

static bl_panel begin_categories(bl_page *page, const char *title, const json_t *categories,
                                 bl_series *x)
{
    *x = bl_new_series(page->pool, json_array_size(categories));
    const bl_panel panel = bl_begin_plot(page, title, (bl_axis){0, x->count, .unticked = true},
                                         (bl_axis){0, 1, "share of the class", .percent = true});
    for (int b = 0; b < x->count; b++) {
        x->values[b] = b + 0.5;
        bl_put_label(page,
                     (bl_label){bl_pixel_x(&panel, b + 0.5), panel.top + panel.height + 16,
                                "middle", panel.width / x->count, 11.5},
                     bl_value_words(page->pool, json_array_get(categories, (size_t)b)));
    }
    return panel;
}

static void draw_stage(bl_page *page, const json_t *plot, const char *stage)
{
    bl_pool *pool = page->pool;
    const json_t *categories = json_object_get(plot, "categories");
    const json_t *curves = json_object_get(plot, stage);
    const size_t count = BL_MIN(json_array_size(curves), (size_t)BL_COUNT(class_styles));
    const char *name = bl_text_at(plot, "name");
    const char *title = bl_words(pool, "Column %s, %s", name, stage);
    bl_series x = bl_series_at(pool, plot, "x", 1);
    const bl_panel panel =
        categories
            ? begin_categories(page, title, categories, &x)
            : bl_begin_plot(page, title, (bl_axis){bl_series_min(x), bl_series_max(x), name},
                            (bl_axis){LOWEST_SHARE, 1, "share at or above", .logarithmic = true});
    double key = panel.left;
    for (size_t i = 0; i < count; i++) {
        const json_t *curve = json_array_get(curves, i);
        const bl_series share = bl_series_at(pool, curve, "share", MILLION);
        bl_style style = class_styles[i];
        style.shape = categories ? style.shape : BL_MARKER_NONE;
        for (int b = 0; !categories && b < share.count; b++)
            share.values[b] = fmax(share.values[b], LOWEST_SHARE);
        (categories ? bl_draw_marks : bl_draw_line)(&panel, style, x, share);
        key = bl_draw_key(&panel, key, style,
                          bl_shorten(pool, bl_text_at(curve, "class"), 300 / (double)count - 30));
    }
    bl_figure_end(page, "");
}

void bl_draw_spectra(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *match = json_object_get(page->summary, "match");
    const json_t *plots = json_object_get(page->plots, "spectra");
    if (!match)
        return;
    bl_section_begin(page, "The spectra",
                     bl_words(pool,
                              "Each class was matched to class %s. A curve shows the share of a "
                              "class at or above a value, so matched classes lie on one curve. At "
                              "most five classes and twelve categories are drawn.",
                              bl_text_at(match, "reference")));
    for (size_t j = 0; j < json_array_size(plots); j++) {
        draw_stage(page, json_array_get(plots, j), "before");
        draw_stage(page, json_array_get(plots, j), "after");
    }
    bl_put_table(
        page, "class", json_object_get(page->summary, "classes"),
        (bl_table_column[]){{"largest KS before", bl_series_of_maxima(pool, match, "ks_before")},
                            {"after", bl_series_of_maxima(pool, match, "ks_after")},
                            {"repeats", bl_series_at(pool, match, "repeats", 1)},
                            {"most copies", bl_series_at(pool, match, "most_copies", 1)},
                            {"uncovered", bl_series_at(pool, match, "uncovered", 1), true},
                            {0}});
    bl_section_end(page);
}
