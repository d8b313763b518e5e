/* The shares and the means of weigh margins. */
#include "report/listing.h"
#include "report/sections.h"

static void draw_shares(bl_page *page, const json_t *shares, const json_t *names)
{
    const bl_series before = bl_series_across(page->pool, shares, "before");
    const bl_series after = bl_series_across(page->pool, shares, "after");
    bl_section_begin(page, "The shares", "");
    bl_draw_listing(
        page, &(bl_listing){"Shares", "", names, .before = {"before weighting", before},
                            .after = {"after", after},
                            .axis = {.title = "share of the weight", .percent = true}, .bars = true,
                            .interest = bl_series_magnitudes(
                                page->pool, bl_series_plus(page->pool, after, -1, before)),
                            .interesting = "that change most"});
    bl_put_table(
        page, "level", names,
        (bl_table_column[]){{"before", before, true},
                            {"target", bl_series_across(page->pool, shares, "target"), true},
                            {"after", after, true},
                            {0}});
    bl_section_end(page);
}

static void draw_means(bl_page *page, const json_t *means, const json_t *names)
{
    bl_section_begin(page, "The means", "");
    bl_put_table(page, "feature", names,
                 (bl_table_column[]){{"before", bl_series_across(page->pool, means, "before")},
                                     {"target", bl_series_across(page->pool, means, "target")},
                                     {"after", bl_series_across(page->pool, means, "after")},
                                     {0}});
    bl_section_end(page);
}

void bl_draw_margin_weights(bl_page *page)
{
    const json_t *margins = json_object_get(page->summary, "margins");
    json_auto_t *shares = json_array(), *levels = json_array();
    json_auto_t *means = json_array(), *features = json_array();
    for (size_t i = 0; i < json_array_size(margins); i++) {
        json_t *margin = json_array_get(margins, i);
        const char *feature = bl_text_at(margin, "feature");
        const char *level = json_string_value(json_object_get(margin, "level"));
        json_array_append(level ? shares : means, margin);
        json_array_append_new(
            level ? levels : features,
            bl_json_text(level ? bl_words(page->pool, "%s = %s", feature, level) : feature));
    }
    if (json_array_size(shares) > 0)
        draw_shares(page, shares, levels);
    if (json_array_size(means) > 0)
        draw_means(page, means, features);
}
