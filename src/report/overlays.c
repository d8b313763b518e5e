/* Each feature's histograms laid over each other, with their ratio to the target below. */
#include "report/chart.h"
#include "report/sections.h"

enum { WIDTH = 400, LEFT = 62, RIGHT = 18, TOP = 52, UPPER = 190, LOWER = 76, UNFOLDED = 12 };
enum { AXIS_ROOM = 44, CATEGORY_ROOM = 86 };

static const double MILLION = 1e6, RATIO_REACH = 2.3;

typedef struct histogram {
    bl_series share, se;
    double missing;
} histogram;

static histogram histogram_at(bl_pool *pool, const json_t *feature, const char *key)
{
    const json_t *stored = json_object_get(feature, key);
    return (histogram){bl_series_at(pool, stored, "share", MILLION),
                       bl_series_at(pool, stored, "se", MILLION),
                       bl_number_at(stored, "missing") / MILLION};
}

static bl_series bin_centres(const bl_panel *panel, int bins)
{
    const bl_series x = bl_new_series(panel->page->pool, (size_t)bins);
    for (int b = 0; b < x.count; b++)
        x.values[b] = bl_axis_value(panel->x, (b + 0.5) / bins);
    return x;
}

static void draw_points(const bl_panel *panel, bl_style style, bl_series y, bl_series se)
{
    bl_pool *pool = panel->page->pool;
    const bl_series x = bin_centres(panel, y.count);
    style.width = 1;
    style.radius = 2.4;
    bl_draw_segments(panel, style, x, bl_series_plus(pool, y, -1, se), x,
                     bl_series_plus(pool, y, 1, se));
    bl_draw_marks(panel, style, x, y);
}

static void draw_shares(bl_panel *panel, histogram source, histogram weighted, histogram target)
{
    const bl_series tops = bl_series_plus(panel->page->pool, target.share, 1, target.se);
    panel->y = (bl_axis){.title = "share per bin", .percent = true};
    panel->y.low = fmin(0, fmin(bl_series_min(source.share), bl_series_min(weighted.share)));
    panel->y.high = 1.08 * fmax(bl_series_max(tops),
                                fmax(bl_series_max(source.share), bl_series_max(weighted.share)));
    bl_style before = bl_before_style, after = bl_after_style;
    before.shape = after.shape = BL_MARKER_NONE;
    bl_draw_steps(panel, before, source.share);
    bl_draw_axes(panel);
    double key = bl_draw_key(panel, panel->left, before, "source");
    if (weighted.share.count) {
        bl_draw_steps(panel, after, weighted.share);
        key = bl_draw_key(panel, key, after, "weighted source");
    }
    for (int b = 0; b < target.share.count; b++)
        target.share.values[b] = bl_at(target.se, b) > 0 ? target.share.values[b] : NAN;
    draw_points(panel, bl_target_style, target.share, target.se);
    bl_draw_key(panel, key, bl_target_style, "target");
}

/* A ratio that is off the scale becomes a triangle that points to it. */
static void draw_ratio(const bl_panel *panel, bl_style style, histogram over, histogram target)
{
    bl_pool *pool = panel->page->pool;
    const size_t bins = (size_t)over.share.count;
    const bl_series ratio = bl_new_series(pool, bins), se = bl_new_series(pool, bins);
    const bl_series beyond = bl_new_series(pool, bins);
    for (int b = 0; b < BL_MIN(ratio.count, BL_MIN(se.count, beyond.count)); b++) {
        const double value = bl_at(over.share, b) / bl_at(target.share, b);
        ratio.values[b] = value < RATIO_REACH ? value : NAN;
        beyond.values[b] = value >= RATIO_REACH ? 0.95 * RATIO_REACH : NAN;
        se.values[b] = bl_at(over.se, b) / bl_at(target.share, b);
    }
    draw_points(panel, style, ratio, se);
    style.shape = BL_MARKER_UP;
    draw_points(panel, style, beyond, (bl_series){0});
}

static void draw_ratios(bl_panel *panel, histogram source, histogram weighted, histogram target)
{
    const int bins = target.share.count;
    bl_panel even = *panel;
    even.x = (bl_axis){0, bins};
    for (int b = 0; b < bins; b++) {
        const double noise = bl_at(target.se, b) / bl_at(target.share, b);
        bl_draw_box(&even, (bl_style){"none", .tint = "#DDD"}, BL_SERIES(b, b + 1),
                    BL_SERIES(1 - noise, 1 + noise));
    }
    bl_draw_axes(panel);
    bl_draw_line(&even, (bl_style){"#222", .width = 0.8}, BL_SERIES(0, bins), BL_SERIES(1, 1));
    draw_ratio(panel, bl_before_style, source, target);
    draw_ratio(panel, bl_after_style, weighted, target);
}

static void name_categories(const bl_panel *panel, const json_t *categories, int bins)
{
    bl_page *page = panel->page;
    const double bottom = panel->top + panel->height, pitch = panel->width / bins;
    for (int b = 0; b < bins; b++) {
        const json_t *name = json_array_get(categories, (size_t)b);
        const double x = panel->left + pitch * (b + 0.5);
        const char *text = name ? bl_value_words(page->pool, name) : "other";
        const bool upright = json_is_number(json_array_get(categories, 0)) || bins < 5;
        bl_put_label(page,
                     upright && (name || bins < 9)
                         ? (bl_label){x, bottom + 16, "middle", fmax(pitch, 30), 11.5}
                         : (bl_label){x + 3, bottom + 10, "end", 90, 11.5, -50},
                     text);
    }
}

static const char *caption_of(bl_page *page, const json_t *feature, histogram source,
                              histogram target)
{
    bl_pool *pool = page->pool;
    const json_t *features = json_object_get(page->summary, "features");
    const char *caption = "";
    for (size_t j = 0; j < json_array_size(features); j++) {
        const json_t *gaps = json_array_get(features, j);
        if (bl_number_at(gaps, "index") != bl_number_at(feature, "index"))
            continue;
        caption = isnan(bl_number_at(gaps, "ks_after"))
                      ? bl_words(pool, "KS distance %.3f.", bl_number_at(gaps, "ks"))
                      : bl_words(pool, "KS distance %.3f before, %.3f after.",
                                 bl_number_at(gaps, "ks"), bl_number_at(gaps, "ks_after"));
    }
    if (!(source.missing + target.missing > 0))
        return caption;
    return bl_words(pool, "%s Missing in %s of the source and %s of the target.", caption,
                    bl_percent_words(pool, source.missing), bl_percent_words(pool, target.missing));
}

static void draw_overlay(bl_page *page, const json_t *feature, const char *name)
{
    bl_pool *pool = page->pool;
    const json_t *categories = json_object_get(feature, "categories");
    histogram source = histogram_at(pool, feature, "source");
    histogram weighted = histogram_at(pool, feature, "weighted");
    histogram target = histogram_at(pool, feature, "target");
    const int last = target.share.count - 1;
    if (categories && bl_at(source.se, last) == 0 && bl_at(target.se, last) == 0) {
        source.share.count = target.share.count = BL_MIN(last, source.share.count);
        weighted.share.count = BL_MIN(last, weighted.share.count);
    }
    const bl_series range = bl_series_at(pool, feature, "range", 1);
    const bl_axis x = {bl_at(range, 0), bl_at(range, 1), categories ? NULL : name,
                       json_is_true(json_object_get(feature, "logarithmic")),
                       .unticked = categories != NULL};
    bl_panel upper = {page, LEFT, TOP, WIDTH - LEFT - RIGHT, UPPER, x};
    bl_panel lower = {
        page, LEFT, TOP + UPPER + 6, upper.width, LOWER, x, {0, RATIO_REACH, "÷ target"}};
    upper.x.title = NULL;
    upper.x.unlabelled = true;
    const bool named = json_is_string(json_array_get(categories, 0));
    bl_figure_begin(page, WIDTH, lower.top + LOWER + (named ? CATEGORY_ROOM : AXIS_ROOM), name);
    draw_shares(&upper, source, weighted, target);
    draw_ratios(&lower, source, weighted, target);
    if (categories)
        name_categories(&lower, categories, target.share.count);
    bl_figure_end(page, caption_of(page, feature, source, target));
}

void bl_draw_overlays(bl_page *page)
{
    const json_t *features = json_object_get(page->plots, "features");
    const size_t count = json_array_size(features);
    json_auto_t *names = bl_feature_names(page->pool, features);
    if (count == 0)
        return;
    bl_section_begin(page, "Each feature, the most shifted first",
                     "The lower panels divide by the target, so 1 is a match; the grey band is the "
                     "target's own noise, and a triangle is off the scale. Bars are one standard "
                     "error. The end bins hold the tails. Large tables are drawn from a seeded "
                     "sample of their rows.");
    for (size_t j = 0; j < count; j++) {
        if (j == UNFOLDED)
            fprintf(page->out,
                    "<details><summary>The next %zu features</summary><div class='figures'>\n",
                    count - j);
        draw_overlay(page, json_array_get(features, j),
                     bl_value_words(page->pool, json_array_get(names, j)));
    }
    if (count > UNFOLDED)
        fputs("</div></details>\n", page->out);
    bl_section_end(page);
}
