/* Classes and sources, before and after: for weights, resampling, training and predictions. */
#include "report/listing.h"
#include "report/sections.h"

static const double NORMAL_95 = 1.96;

static bl_listed listed_at(const bl_page *page, const char *label, const char *key)
{
    const bl_series values = bl_series_at(page->pool, page->summary, key, 1);
    return (bl_listed){values.count ? label : NULL, values};
}

static void draw_bars(bl_page *page, const char *names, bl_listing listing)
{
    const bool paired = listing.before.label && listing.after.label;
    const bl_series change =
        bl_series_plus(page->pool, listing.after.value, -1, listing.before.value);
    listing.names = json_object_get(page->summary, names);
    listing.bars = true;
    listing.interest = paired                ? bl_series_magnitudes(page->pool, change)
                       : listing.after.label ? listing.after.value
                                             : listing.before.value;
    listing.interesting = paired ? "that change most" : "largest";
    if (listing.before.label || listing.after.label)
        bl_draw_listing(page, &listing);
}

/* From the stored interval, or else from the standard error. */
static bl_listed target_priors(const bl_page *page)
{
    bl_pool *pool = page->pool;
    bl_listed target = listed_at(page, "target", "target_prior");
    const bl_series se = bl_series_at(pool, page->summary, "target_prior_se", 1);
    const json_t *intervals = json_object_get(page->summary, "target_prior_interval");
    if (json_is_null(intervals))
        return target;
    target.low = bl_series_plus(pool, target.value, -NORMAL_95, se);
    target.high = bl_series_plus(pool, target.value, NORMAL_95, se);
    for (int c = 0; intervals && c < BL_MIN(target.low.count, target.high.count); c++) {
        const json_t *ends = json_array_get(intervals, (size_t)c);
        target.low.values[c] = json_number_value(json_array_get(ends, 0));
        target.high.values[c] = json_number_value(json_array_get(ends, 1));
    }
    return target;
}

void bl_draw_priors(bl_page *page)
{
    const bl_listed target = target_priors(page);
    draw_bars(page, "classes",
              (bl_listing){"Class shares",
                           target.low.count > 0 ? "The lines are 95% intervals." : "",
                           .before = listed_at(page, "source", "source_prior"), .after = target,
                           .axis = {.title = "share of the rows", .percent = true}});
}

void bl_draw_label_weights(bl_page *page)
{
    const bl_listed target = target_priors(page);
    bl_section_begin(page, "The classes",
                     "The target's shares are inferred from what a classifier predicts there, and "
                     "from the mistakes that it makes on held-out source rows.");
    bl_draw_priors(page);
    bl_draw_confusion(page);
    bl_put_table(page, "class", json_object_get(page->summary, "classes"),
                 (bl_table_column[]){{"source", listed_at(page, "", "source_prior").value, true},
                                     {"target", target.value, true},
                                     {"from", target.low, true},
                                     {"to", target.high, true},
                                     {"weight", listed_at(page, "", "class_weight").value},
                                     {0}});
    bl_section_end(page);
}

static void draw_group_weights(bl_page *page, const char *noun, const char *names,
                               const char *weights)
{
    const bl_listed before = listed_at(page, "before weighting", "shares_before");
    const bl_listed after = listed_at(page, "after", "shares_after");
    const bl_listed weight = listed_at(page, "weight", weights);
    bl_section_begin(page, bl_words(page->pool, "Each %s", noun), "");
    draw_bars(page, names,
              (bl_listing){"Shares", "", .before = before, .after = after,
                           .axis = {.title = "share of the total weight", .percent = true}});
    draw_bars(page, names,
              (bl_listing){"Weights", "", .after = weight, .axis.title = "factor on each row"});
    bl_put_table(page, noun, json_object_get(page->summary, names),
                 (bl_table_column[]){{"rows", listed_at(page, "", "counts").value},
                                     {"before", before.value, true},
                                     {"after", after.value, true},
                                     {"weight", weight.value},
                                     {0}});
    bl_section_end(page);
}

void bl_draw_class_weights(bl_page *page)
{
    draw_group_weights(page, "class", "classes", "class_weight");
}

void bl_draw_volume_weights(bl_page *page)
{
    draw_group_weights(page, "source", "groups", "group_weight");
}

void bl_draw_resampling(bl_page *page)
{
    const bl_listed before = listed_at(page, "before", "counts_before");
    const bl_listed after = listed_at(page, "after", "counts_after");
    bl_draw_spectra(page);
    if (before.label) {
        bl_section_begin(page, "The classes", "");
        draw_bars(page, "classes",
                  (bl_listing){"Class counts", "", .before = before, .after = after,
                               .axis.title = "rows"});
        bl_put_table(page, "class", json_object_get(page->summary, "classes"),
                     (bl_table_column[]){{"before", before.value}, {"after", after.value}, {0}});
        bl_section_end(page);
    }
    bl_draw_projection(page);
}

void bl_draw_training(bl_page *page)
{
    const bl_listed trained = listed_at(page, "as trained", "trained_shares");
    bl_draw_energy_model(page);
    if (!trained.label)
        return;
    bl_section_begin(page, "The classes", "");
    draw_bars(
        page, "classes",
        (bl_listing){"Class shares", "The model's probabilities are for the shares as trained.",
                     .before = listed_at(page, "original", "original_shares"), .after = trained,
                     .axis = {.title = "share of the total weight", .percent = true}});
    bl_section_end(page);
}

void bl_draw_predictions(bl_page *page)
{
    const bl_listed counts = listed_at(page, "predicted", "counts");
    if (!counts.label)
        return;
    bl_section_begin(page, "The classes", "");
    draw_bars(page, "classes",
              (bl_listing){"Predicted classes", "", .after = counts, .axis.title = "rows"});
    bl_section_end(page);
}
