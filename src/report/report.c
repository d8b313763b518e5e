#include "report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/texts.h"
#include "report/sections.h"
#include "report/verdict.h"

enum { LISTED_INPUTS = 20 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
    "style-src "
    "'unsafe-inline'\">\n<style>\n"
    "body{font:15px/1.45 Helvetica,Arial,sans-serif;color:#222;background:#fff;max-width:1232px;"
    "margin:0 auto;padding:24px;overflow-wrap:anywhere}\n"
    "h1{font-size:25px;line-height:1.25;margin:2px 0 14px;max-width:46em}\n"
    "h2{font-size:19px;margin:30px 0 8px;padding-top:12px;border-top:1px solid #ccc}\n"
    "p{max-width:62em;margin:8px 0;white-space:pre-line}.job{color:#555;margin:0}\n"
    ".warning{border-left:5px solid " BL_VERMILION ";background:#FCEFE6;padding:8px 12px}\n"
    ".remark{flex:1 0 100%;max-width:none;margin:0;color:#555}\n"
    "dl{display:flex;flex-wrap:wrap;gap:10px 34px;margin:18px 0}\n"
    "dt{color:#555;font-size:13px}dd{margin:0;font-size:21px}.settings dd{font-size:15px}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:14px 16px;align-items:flex-start}\n"
    "figure{margin:0;max-width:100%;break-inside:avoid}svg{display:block;width:100%}\n"
    "figcaption{font-size:13px;color:#555;padding:0 12px}\n"
    "a{color:" BL_BLUE
    ";white-space:nowrap}details{flex:1 0 100%}summary{cursor:pointer;color:" BL_BLUE "}\n"
    "table{border-collapse:collapse;margin:6px 0}th{color:#555;font-weight:normal}\n"
    "td,th{text-align:left;vertical-align:top;padding:4px 22px 4px 0;border-bottom:1px solid "
    "#e4e4e4}\n"
    ".numbers tr>*+*{text-align:right}.found td{font-weight:bold}\n"
    ".findings td:not(:last-child){white-space:nowrap}\n"
    "pre{background:#f3f3f3;padding:10px 12px;white-space:pre-wrap;margin:8px 0}\n"
    "@media "
    "print{body{padding:0;zoom:.8}a,details:not([open]){display:none}h2,h2+p{break-after:avoid}}\n"
    "</style>\n";

static void put_term(bl_page *page, const char *term, const char *value)
{
    fputs("<div>", page->out);
    bl_put_element(page, "dt", term);
    bl_put_element(page, "dd", value);
    fputs("</div>", page->out);
}

/* To the second digit of the error. */
static const char *with_error(bl_pool *pool, double value, double se)
{
    const int decimals = (int)fmin(fmax(1 - floor(log10(se)), 0), 12);
    return bl_words(pool, "%.*f ± %.*f", decimals, value, decimals, se);
}

static void put_key_figures(bl_page *page)
{
    static const struct {
        const char *key, *label;
        bool percent;
    } figures[] = {{"rows", "rows"},
                   {"target_rows", "target rows"},
                   {"output_rows", "rows written"},
                   {"columns", "columns"},
                   {"ess", "effective rows"},
                   {"replicas", "replicas"},
                   {"auc", "domain AUC"},
                   {"auc_after", "domain AUC after"},
                   {"kl", "KL divergence, nats"},
                   {"clipped", "rows clipped", true},
                   {"out_of_support", "target out of support", true},
                   {"expectation", "expected in the target"},
                   {"accuracy", "accuracy", true},
                   {"balanced_accuracy", "balanced accuracy", true},
                   {"f1", "F1"},
                   {"mcc", "MCC"},
                   {"roc_auc", "ROC AUC"},
                   {"average_precision", "average precision"},
                   {"brier", "Brier score"},
                   {"log_loss", "log loss"},
                   {"rmse", "RMSE"},
                   {"mae", "MAE"},
                   {"r2", "R²"},
                   {"balanced_rmse", "balanced RMSE"},
                   {"log_likelihood", "log-likelihood, nats a row"},
                   {"outliers", "outliers"},
                   {"mean_nearest_distance", "mean distance to the nearest"},
                   {"exact_matches", "rows with an exact match"}};
    bl_pool *pool = page->pool;
    fputs("<dl>\n", page->out);
    for (int i = 0; i < BL_COUNT(figures); i++) {
        const char *key = figures[i].key;
        const json_t *holder = json_object_get(page->summary, key)
                                   ? page->summary
                                   : json_object_get(page->summary, "fit");
        const double value = bl_number_at(holder, key);
        const double se = bl_number_at(holder, bl_words(pool, "%s_se", key));
        if (isnan(value))
            continue;
        const char *text = (figures[i].percent ? bl_percent_words : bl_number_words)(pool, value);
        put_term(page, figures[i].label, se > 0 ? with_error(pool, value, se) : text);
    }
    fputs("</dl>\n", page->out);
}

static void put_outcome(bl_page *page, const char *name)
{
    bl_pool *pool = page->pool;
    const json_t *warnings = json_object_get(page->summary, "warnings");
    const char *job = bl_words(pool, "ballast %s · %s", bl_text_at(page->summary, "command"), name);
    bl_put_element(page, "title", job);
    fputs("</head><body>\n", page->out);
    bl_put_element(page, "p class='job'", job);
    bl_put_element(page, "h1", bl_verdict_of(pool, page->summary));
    for (size_t i = 0; i < json_array_size(warnings); i++)
        bl_put_element(
            page, "p class='warning'",
            bl_words(pool, "Warning: %s.", bl_value_words(pool, json_array_get(warnings, i))));
    bl_put_element(page, "p", bl_text_at(page->summary, "advice"));
    put_key_figures(page);
}

static void put_plots(bl_page *page)
{
    static const struct {
        const char *command;
        void (*draw)(bl_page *page);
    } jobs[] = {{"weigh covariate", bl_draw_covariate_weights},
                {"weigh label", bl_draw_label_weights},
                {"weigh class", bl_draw_class_weights},
                {"weigh rare", bl_draw_rare_weights},
                {"weigh volume", bl_draw_volume_weights},
                {"weigh margins", bl_draw_margin_weights},
                {"resample", bl_draw_resampling},
                {"diagnose", bl_draw_diagnosis},
                {"compare", bl_draw_comparison},
                {"evaluate", bl_draw_evaluation},
                {"train", bl_draw_training},
                {"predict", bl_draw_predictions}};
    for (int i = 0; i < BL_COUNT(jobs); i++)
        if (strcmp(bl_text_at(page->summary, "command"), jobs[i].command) == 0)
            jobs[i].draw(page);
}

static void put_inputs(bl_page *page, const json_t *inputs)
{
    const size_t count = json_array_size(inputs);
    if (count == 0)
        return;
    fputs("<table><tr><th>input</th><th>file</th><th>rows</th><th>digest</th></tr>\n", page->out);
    for (size_t i = 0; i < BL_MIN(count, LISTED_INPUTS); i++) {
        const json_t *input = json_array_get(inputs, i);
        bl_put_row(page, "",
                   (const char *[]){bl_text_at(input, "role"), bl_text_at(input, "name"),
                                    bl_number_words(page->pool, bl_number_at(input, "rows")),
                                    bl_text_at(input, "digest"), NULL});
    }
    fputs("</table>\n", page->out);
    if (count > LISTED_INPUTS)
        fprintf(page->out, "<p>%zu more are in /ballast/inputs.</p>\n", count - LISTED_INPUTS);
    if (json_object_get(page->settings, "per-shard"))
        bl_put_element(page, "p",
                       "Each file of this output lists its own source; this is one of them.");
}

static void put_settings(bl_page *page)
{
    const char *key;
    const json_t *value;
    fputs("<dl class='settings'>\n", page->out);
    json_object_foreach((json_t *)page->settings, key, value)
    {
        if (strcmp(key, "words") != 0)
            put_term(page, key, bl_value_words(page->pool, value));
    }
    fputs("</dl>\n", page->out);
}

static void put_command(bl_page *page)
{
    const json_t *words = json_object_get(page->settings, "words");
    if (json_array_size(words) == 0)
        return;
    bl_put_element(
        page, "p",
        "In the folder where the job ran, this gives the same result on any number of ranks:");
    fputs("<pre id='command'>ballast", page->out);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word =
            bl_shell_word(page->pool, bl_value_words(page->pool, json_array_get(words, i)));
        fputc(' ', page->out);
        bl_put_text(page, word ? word : "");
    }
    fputs(" -o OUT</pre>\n", page->out);
}

const char *bl_report_page(bl_pool *pool, const bl_report_source *source)
{
    BL_SCRATCH(scratch, pool->ctx);
    json_auto_t *name = bl_json_text(source->name);
    bl_page page = {scratch, source->settings, source->summary,
                    json_object_get(source->summary, "plots")};
    page.out = open_memstream(&page.text, &page.size);
    bool whole = page.out != NULL;
    if (whole) {
        fputs(head, page.out);
        put_outcome(&page, bl_value_words(scratch, name));
        put_plots(&page);
        bl_put_element(&page, "h2", "To reproduce it");
        put_inputs(&page, source->inputs);
        put_settings(&page);
        put_command(&page);
        fputs("</body></html>\n", page.out);
        whole = !ferror(page.out);
        whole = fclose(page.out) == 0 && whole;
    }
    const char *text = whole ? bl_copy(pool, page.text, (int64_t)page.size + 1, 1) : NULL;
    free(page.text);
    if (!whole)
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY, "no memory left for the page");
    return bl_ok(pool->ctx) ? text : NULL;
}
