/* Resampled rows on a plane: one picture each for those kept, dropped and new. */
#include <string.h>

#include "report/sections.h"

static const double HUNDRED = 100, MARGIN = 0.04;

/* The rarest class comes first. */
static const bl_style group_styles[] = {{BL_VERMILION, NULL, NULL, 1, BL_MARKER_UP, 2.5},
                                        {BL_BLUE, NULL, NULL, 1, BL_MARKER_CIRCLE, 2.3, true},
                                        {BL_GREEN, NULL, NULL, 1, BL_MARKER_SQUARE, 2.2},
                                        {"#222", NULL, NULL, 1, BL_MARKER_CROSS, 2.1, true}};
static const bl_style backdrop_style = {"#D4D4D4", NULL, NULL, 1, BL_MARKER_CIRCLE, 2.2};

static bl_axis axis_of(bl_pool *pool, const json_t *projection, int component)
{
    const json_t *clouds = json_object_get(projection, "clouds");
    double low = NAN, high = NAN;
    for (size_t i = 0; i < json_array_size(clouds); i++) {
        const bl_series at =
            bl_series_at(pool, json_array_get(clouds, i), component ? "y" : "x", HUNDRED);
        low = fmin(low, bl_series_min(at));
        high = fmax(high, bl_series_max(at));
    }
    const double explained = bl_at(bl_series_at(pool, projection, "explained", 1), component);
    const double margin = high > low ? MARGIN * (high - low) : 1;
    return (bl_axis){low - margin, high + margin,
                     bl_words(pool, "component %d (%s of the variance)", component + 1,
                              bl_percent_words(pool, rint(100 * explained) / 100))};
}

static bool holds(const json_t *cloud, const char *rows)
{
    return strcmp(bl_text_at(cloud, "rows"), rows) == 0;
}

static bl_style style_of(const json_t *cloud)
{
    return group_styles[(int)fmin(fmax(bl_number_at(cloud, "group"), 0),
                                  BL_COUNT(group_styles) - 1)];
}

static void draw_cloud(const bl_panel *panel, bl_style style, const json_t *cloud)
{
    bl_pool *pool = panel->page->pool;
    bl_draw_marks(panel, style, bl_series_at(pool, cloud, "x", HUNDRED),
                  bl_series_at(pool, cloud, "y", HUNDRED));
}

static void draw_rows(bl_page *page, const json_t *projection, const char *rows, const char *title)
{
    bl_pool *pool = page->pool;
    const json_t *clouds = json_object_get(projection, "clouds");
    const size_t count = json_array_size(clouds);
    const bool kept = strcmp(rows, "kept") == 0;
    size_t own = 0;
    for (size_t i = 0; i < count; i++)
        own += holds(json_array_get(clouds, i), rows);
    if (own == 0)
        return;
    const bl_panel panel =
        bl_begin_plot(page, title, axis_of(pool, projection, 0), axis_of(pool, projection, 1));
    for (size_t i = 0; !kept && i < count; i++)
        if (holds(json_array_get(clouds, i), "kept"))
            draw_cloud(&panel, backdrop_style, json_array_get(clouds, i));
    double key = own > 2 ? 14 : panel.left;
    for (size_t i = count; i-- > 0;) {
        const json_t *cloud = json_array_get(clouds, i), *name = json_object_get(cloud, "class");
        if (!holds(cloud, rows))
            continue;
        draw_cloud(&panel, style_of(cloud), cloud);
        const char *text = !json_is_string(name)
                               ? (bl_number_at(cloud, "group") > 0 ? "other classes" : "rows")
                               : bl_words(pool, "class %s", json_string_value(name));
        key = bl_draw_key(&panel, key, style_of(cloud), bl_shorten(pool, text, own > 2 ? 74 : 130));
    }
    bl_figure_end(page, kept ? "" : "The kept rows are in grey.");
}

void bl_draw_projection(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *projection = json_object_get(page->plots, "projection");
    const double copied = bl_number_at(page->summary, "copied");
    const double made = bl_number_at(page->summary, "synthetic");
    if (!projection)
        return;
    bl_section_begin(
        page, "Where the rows lie",
        bl_words(pool,
                 "A seeded sample, on the first two principal components of %s standardised "
                 "features. Rare classes get as many points as common ones, so the "
                 "pictures show where rows are, and not how many.",
                 bl_number_words(pool, bl_number_at(projection, "features"))));
    draw_rows(page, projection, "kept",
              bl_words(pool, "Kept: %s rows",
                       bl_number_words(pool, bl_number_at(page->summary, "kept"))));
    draw_rows(page, projection, "dropped",
              bl_words(pool, "Dropped: %s rows",
                       bl_number_words(pool, bl_number_at(page->summary, "dropped"))));
    draw_rows(page, projection, "new",
              bl_words(pool, "New: %s %s", bl_number_words(pool, copied + made),
                       made > 0 ? "rows" : "copies"));
    bl_section_end(page);
}
