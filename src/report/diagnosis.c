/* A diagnosis with its evidence, and a comparison of remedies. */
#include <string.h>

#include "report/listing.h"
#include "report/sections.h"

static void put_evidence(bl_page *page)
{
    const json_t *evidence = json_object_get(page->summary, "evidence");
    bl_section_begin(page, "Findings", "");
    fputs("<table class='findings'><tr><th>check</th><th>result</th><th>evidence</th></tr>\n",
          page->out);
    for (size_t i = 0; i < json_array_size(evidence); i++) {
        const json_t *entry = json_array_get(evidence, i);
        const char *status = bl_text_at(entry, "status");
        bl_put_row(page, strcmp(status, "found") == 0 ? "found" : "",
                   (const char *[]){bl_spaced_words(page->pool, bl_text_at(entry, "finding")),
                                    status, bl_text_at(entry, "text"), NULL});
    }
    fputs("</table>\n", page->out);
    bl_section_end(page);
}

static bl_listed with_errors(bl_pool *pool, const char *label, bl_series value, bl_series se)
{
    return (bl_listed){label, value, bl_series_plus(pool, value, -1, se),
                       bl_series_plus(pool, value, 1, se)};
}

static void draw_loss(bl_page *page, const json_t *loss)
{
    bl_pool *pool = page->pool;
    const char *name = json_object_get(page->summary, "continuous") ? "squared error" : "log loss";
    json_auto_t *names =
        json_pack("[sss]", "in all", "from shifted features", "from changed labels");
    json_auto_t *parts = json_pack("[O?O?O?]", json_object_get(loss, "change"),
                                   json_object_get(loss, "x"), json_object_get(loss, "y_given_x"));
    bl_draw_listing(
        page,
        &(bl_listing){"Why the loss changes",
                      bl_words(pool,
                               "A model of the source has a %s of %s there, and %s on the target.",
                               name, bl_number_words(pool, bl_number_at(loss, "source")),
                               bl_number_words(pool, bl_number_at(loss, "target"))),
                      names,
                      .after = with_errors(pool, "± one standard error",
                                           bl_series_across(pool, parts, "value"),
                                           bl_series_across(pool, parts, "se")),
                      .axis.title = bl_words(pool, "change in %s", name), .guide = "no change"});
}

void bl_draw_diagnosis(bl_page *page)
{
    const json_t *loss = json_object_get(page->summary, "loss");
    const json_t *groups = json_object_get(page->summary, "groups");
    const bl_series shares = bl_series_at(page->pool, page->summary, "group_shares", 1);
    put_evidence(page);
    if (loss || groups || json_object_get(page->summary, "classes")) {
        bl_section_begin(page, "The evidence", "");
        bl_draw_priors(page);
        if (loss)
            draw_loss(page, loss);
        bl_draw_listing(page, &(bl_listing){"Sources",
                                            "",
                                            groups,
                                            {"share", shares},
                                            .axis = {.title = "share of the rows", .percent = true},
                                            .bars = true,
                                            .interest = shares,
                                            .interesting = "largest"});
        bl_section_end(page);
    }
    bl_draw_balance(page);
}

static void put_remarks(bl_page *page, const char *list, const char *key, const char *lead)
{
    const json_t *entries = json_object_get(page->summary, list);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (*bl_text_at(entry, key))
            bl_put_element(page, "p class='remark'",
                           bl_words(page->pool, "%s%s: %s", bl_text_at(entry, "remedy"), lead,
                                    bl_text_at(entry, key)));
    }
}

void bl_draw_comparison(bl_page *page)
{
    bl_pool *pool = page->pool;
    const json_t *ranking = json_object_get(page->summary, "ranking");
    const char *metric = bl_spaced_words(pool, bl_text_at(page->summary, "metric"));
    const bool continuous = json_object_get(page->summary, "continuous") != NULL;
    const bl_table_column columns[] = {
        {metric, bl_series_across(pool, ranking, "mean")},
        {"±", bl_series_across(pool, ranking, "se")},
        {"behind the best", bl_series_across(pool, ranking, "behind")},
        {"±", bl_series_across(pool, ranking, "behind_se")},
        {continuous ? "RMSE" : "ROC AUC",
         bl_series_across(pool, ranking, continuous ? "rmse" : "roc_auc")},
        {continuous ? "balanced RMSE" : "average precision",
         bl_series_across(pool, ranking, continuous ? "balanced_rmse" : "average_precision")},
        {0}};
    const bl_series tied = bl_series_across(pool, ranking, "mean"),
                    worse = bl_series_across(pool, ranking, "mean");
    json_auto_t *names = json_array();
    for (int i = 0; i < BL_MIN(tied.count, worse.count); i++) {
        const json_t *entry = json_array_get(ranking, (size_t)i);
        json_array_append_new(names, bl_json_text(bl_text_at(entry, "remedy")));
        (json_is_true(json_object_get(entry, "tied_with_best")) ? worse : tied).values[i] = NAN;
    }
    const bool lower_wins = json_is_false(json_object_get(page->summary, "higher_is_better"));
    const double chance = bl_number_at(page->summary, "chance");
    bl_section_begin(page, "The ranking", "");
    bl_draw_listing(
        page,
        &(bl_listing){"Remedies, the best first",
                      "Bars are one standard error. Ties are judged on the same folds for all, "
                      "so two remedies can differ although their bars overlap.",
                      names, with_errors(pool, "clearly behind", worse, columns[1].values),
                      with_errors(pool, "within noise of the best", tied, columns[1].values),
                      .axis.title = bl_words(pool, "%s (%s is better)", metric,
                                             lower_wins ? "lower" : "higher"),
                      .without_zero = true, .guide = isnan(chance) ? NULL : "chance",
                      .guide_at = chance, .interesting = "best"});
    put_remarks(page, "left_out", "reason", " was left out");
    put_remarks(page, "ranking", "note", "");
    bl_put_table(page, "remedy", names, columns);
    bl_section_end(page);
}
