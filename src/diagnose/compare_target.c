/* Comparing weights for a target: none, tempered and full. Each is scored on held-out source rows
 * under the full weights, which stand for the target without its labels (Sugiyama et al. 2007). */
#include <string.h>

#include "comm/exchange.h"
#include "diagnose/compare.h"
#include "neighbor/search.h"

extern const bl_job bl_weigh_covariate_job;

static const double USUAL_POWER = 0.5;

const ballast_option bl_weighing_option = BL_TEXT_OPTION(
    "method", "auto", BALLAST_TEXT, "METHOD",
    "with a target: how weigh covariate finds the weights, as in logistic or boost:clip=10");

static bool read_power(bl_context *ctx, const char *name, double *power)
{
    static const char with_power[] = "tempered:power=";
    *power = strcmp(name, "none") == 0 ? 0 : strcmp(name, "full") == 0 ? 1 : USUAL_POWER;
    if (*power != USUAL_POWER || strcmp(name, "tempered") == 0 ||
        (strncmp(name, with_power, strlen(with_power)) == 0 &&
         bl_parse_real(name + strlen(with_power), power) && *power > 0 && *power < 1))
        return true;
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "with a target, {remedies} cannot have '%s'; choose from none, tempered, "
                   "tempered:power=P with P between 0 and 1, and full",
                   name);
}

bl_remedy *bl_parse_weightings(bl_pool *pool, const char *list, const bl_learner *learner,
                               int *count)
{
    const bl_remedy *plain = bl_parse_remedies(pool, "none", learner, true, NULL, count);
    char **names = plain ? bl_split(pool, list, ',', count) : NULL;
    bl_remedy *remedies = names ? BL_NEW(pool, bl_remedy, *count) : NULL;
    for (int i = 0; remedies && i < *count; i++) {
        remedies[i] = *plain;
        remedies[i].name = names[i];
        if (!read_power(pool->ctx, names[i], &remedies[i].power))
            return NULL;
        for (int j = 0; j < i; j++)
            if (remedies[j].power == remedies[i].power)
                return bl_fail_null(pool->ctx, BALLAST_ERR_INPUT,
                                    "{remedies} names %s twice; list it once", names[i]);
    }
    return remedies;
}

static bool list_settings(bl_pool *pool, const char *weighing, bl_texts *texts)
{
    char **words = bl_split(pool, weighing, ':', NULL);
    for (int i = 0; words && words[i]; i++)
        bl_texts_add(pool, texts, i == 0 ? bl_format(pool, "method=%s", words[i]) : words[i]);
    return bl_ok(pool->ctx);
}

/* Poor overlap is a reason to advise against weights, and not to give no advice. */
static bl_options *weighing_options(bl_pool *pool, const bl_options *given)
{
    bl_texts texts = {0};
    const ballast_option *const *shared =
        BL_OPTIONS(&bl_seed_option, &bl_scale_option, &bl_missing_or_keep_option);
    for (; *shared; shared++)
        if (bl_option_given(given, *shared) && strcmp(bl_option_value(given, *shared), "keep") != 0)
            bl_texts_add(
                pool, &texts,
                bl_format(pool, "%s=%s", (*shared)->name, bl_option_value(given, *shared)));
    const ballast_method *job = &bl_weigh_covariate_job.about;
    bl_options *options =
        bl_texts_add(pool, &texts, "allow-poor-overlap") &&
                list_settings(pool, bl_option_value(given, &bl_weighing_option), &texts)
            ? bl_options_open(pool, job, texts.items)
            : NULL;
    if (options && bl_option_given(options, bl_own_option(job, "power")))
        return bl_fail_null(pool->ctx, BALLAST_ERR_INPUT,
                            "the power is what is compared; list each as in "
                            "{remedies=none,tempered:power=0.25,full}");
    return options && bl_options_check(options) ? options : NULL;
}

static bool take_weights(bl_pool *pool, const bl_result *weights, const bl_table *source,
                         bl_comparison *all, bl_result *result)
{
    static const char *const keys[] = {"method", "verdict",   "ess",
                                       "auc",    "auc_after", "out_of_support"};
    json_t *figures = json_object();
    for (int i = 0; i < BL_COUNT(keys); i++)
        json_object_set(figures, keys[i], json_object_get(weights->summary, keys[i]));
    bl_result_set(result, "weights", figures);

    const double *weight = bl_result_find(weights, "weight")->values;
    double *ratio = BL_NEW(pool, double, source->rows.count);
    for (int64_t row = 0; ratio && row < source->rows.count; row++)
        ratio[row] = bl_row_weight(source, row) != 0 ? weight[row] / bl_row_weight(source, row) : 0;
    const bl_table *used = &all->table;
    static const bl_column column = {"ratio"};
    all->ratios = (bl_table){used->rows, 1, BALLAST_FLOAT64, ratio, .column = &column};
    if (ratio && used->input_id)
        all->ratios.values = bl_fetch_optional(pool, source->rows, ratio, sizeof *ratio,
                                               used->input_id, used->rows.count);
    return bl_ok(pool->ctx);
}

bool bl_weigh_for_target(bl_pool *pool, const ballast_inputs *inputs, const bl_options *options,
                         bl_comparison *all, bl_result *result)
{
    BL_SCRATCH(scratch, pool->ctx);
    bl_table sides[] = {*inputs->table, *inputs->target};
    for (int side = 0; side < BL_COUNT(sides); side++) {
        sides[side].label = NULL;
        sides[side].response = NULL;
        sides[side].time = NULL;
    }
    bl_result_set(result, "target_rows", json_integer(inputs->target->rows.total));
    bl_options *own = weighing_options(scratch, options);
    bl_result *weights = own ? bl_result_create(pool->ctx) : NULL;
    const bool done = weights &&
                      bl_weigh_covariate_job.run(pool->ctx, &(ballast_inputs){&sides[0], &sides[1]},
                                                 own, weights) &&
                      take_weights(pool, weights, inputs->table, all, result);
    ballast_result_destroy(weights);
    return done;
}

void bl_size_weighing(bl_sizing *sizing)
{
    bl_sizing weighing = *sizing;
    weighing.cost = (bl_cost){0};
    if ((weighing.options = weighing_options(sizing->pool, sizing->options)))
        bl_weigh_covariate_job.cost(&weighing);
    bl_sizing_add(sizing, weighing.cost.need);
}

/* The rule of one standard error. Weights cost little to apply, so a test that asks for proof of
 * their gain would forgo too much of it. */
static const bl_tried_remedy *lightest_near_the_best(const bl_comparison *all)
{
    const bl_tried_remedy *choice = all->candidates;
    for (const bl_tried_remedy *one = choice; one < all->candidates + all->ranked; one++)
        if (one->behind <= one->behind_se && one->remedy->power < choice->remedy->power)
            choice = one;
    return choice;
}

static const bl_tried_remedy *lightest(const bl_comparison *all)
{
    const bl_tried_remedy *choice = all->candidates;
    for (const bl_tried_remedy *one = choice; one < all->candidates + all->ranked; one++)
        choice = one->remedy->power < choice->remedy->power ? one : choice;
    return choice;
}

static const char *verdict(bl_pool *pool, const bl_comparison *all, const bl_tried_remedy *choice)
{
    const bl_tried_remedy *best = all->candidates, *plain = lightest(all);
    const char *lead =
        bl_phrase(pool, "The best %s expected on the target is %.4g +- %.2g, with %s",
                  all->objective->name, best->mean, best->se, best->remedy->name);
    if (plain == best)
        return bl_phrase(pool, "%s%s.", lead, best->remedy->power == 0 ? " of the weights" : "");
    return bl_phrase(pool, "%s%s its lead over %s is %.2g +- %.2g.", lead,
                     choice == plain ? ", but" : ";", plain->remedy->name, plain->behind,
                     plain->behind_se);
}

static void set_steps(bl_pool *pool, const bl_comparison *all, const bl_remedy *remedy,
                      bl_result *result)
{
    bl_texts settings = {0};
    json_t *weigh = remedy->power > 0 ? json_array() : json_null(), *train = json_array();
    if (remedy->power > 0 && list_settings(pool, all->weighing, &settings) && remedy->power < 1)
        bl_texts_add(pool, &settings, bl_format(pool, "power=%.15g", remedy->power));
    for (int64_t i = 0; i < settings.count; i++)
        json_array_append_new(weigh, bl_json_text(settings.items[i]));
    for (int64_t i = 0; i < remedy->train.count; i++)
        json_array_append_new(train, bl_json_text(remedy->train.items[i]));
    bl_result_set(
        result, "steps",
        json_pack("{s:o, s:n, s:o, s:[]}", "weigh", weigh, "resample", "train", train, "predict"));
}

bool bl_advise_weighting(bl_context *ctx, const bl_comparison *all, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const char *shift = bl_text_at(json_object_get(result->summary, "weights"), "verdict");
    const bool apart = strcmp(shift, "poor_overlap") == 0;
    const bl_tried_remedy *choice = apart ? lightest(all) : lightest_near_the_best(all);
    const bl_remedy *remedy = choice->remedy;
    const char *found = apart ? "Source and target barely overlap, so these scores say little "
                                "about the target, and weights cannot correct the shift."
                        : strcmp(shift, "no_shift") == 0
                            ? "No shift was found, so the weights change nothing."
                            : verdict(scratch, all, choice);
    const char *action =
        remedy->power == 0 ? "Train on the rows as they are."
        : remedy->power == 1
            ? "Train with the full weights."
            : bl_phrase(scratch, "Train with the weights to the power %g.", remedy->power);
    const char *doubt = apart ? "Collect or label rows where the target is."
                        : all->candidates->above_chance
                            ? "The scores assume that labels follow from the features in the "
                              "target as they do in the source."
                            : "No model is clearly better than guessing on the target.";
    set_steps(scratch, all, remedy, result);
    bl_result_set(result, "recommended", bl_json_text(remedy->name));
    bl_result_set(result, "verdict", bl_json_text(found));
    bl_result_set(result, "advice", bl_json_text(bl_phrase(scratch, "%s %s", doubt, action)));
    return bl_ok(ctx);
}
