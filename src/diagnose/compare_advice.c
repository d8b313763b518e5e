/* What to make of a ranking. Texts are built in a pool, whose failure shows in the context. */
#include <inttypes.h>

#include "diagnose/compare.h"

enum { FEW_ROWS = 100, MANY_ROWS = 1000, IMBALANCED_FROM = 2 };

static double imbalance(const bl_comparison *all)
{
    return (double)all->counts[all->commonest] / (double)all->counts[all->rarest];
}

/* Lower is simpler. A moved threshold is the untreated model, so where a class is rare it needs
 * only the better score. */
static int effort(const bl_comparison *all, const bl_remedy *remedy)
{
    if (remedy->kind == BL_REMEDY_THRESHOLD && imbalance(all) >= IMBALANCED_FROM)
        return 0;
    return 2 * (int)remedy->kind + remedy->chain.reads_features;
}

/* NULL if none beats guessing. */
static const bl_tried_remedy *simplest_of_the_best(const bl_comparison *all)
{
    const bl_tried_remedy *choice = NULL;
    for (int i = 0; i < all->ranked; i++) {
        const bl_tried_remedy *one = &all->candidates[i];
        if (one->above_chance &&
            (!choice ||
             (one->tied_with_best && effort(all, one->remedy) < effort(all, choice->remedy))))
            choice = one;
    }
    return choice;
}

/* Errors are in the label's own units, which may be of any size. */
static const char *score_words(bl_pool *pool, const bl_comparison *all, double score)
{
    return bl_phrase(pool, all->table.response ? "%.4g" : "%.3f", score);
}

static const char *verdict(bl_pool *pool, const bl_comparison *all, const bl_tried_remedy *choice)
{
    const bl_tried_remedy *best = all->candidates;
    const char *metric = all->objective->name, *name = best->remedy->name;
    const char *mean = score_words(pool, all, best->mean), *se = score_words(pool, all, best->se);
    if (!choice)
        return bl_format(pool,
                         "No remedy is clearly better than guessing: the best %s is %s +- %s, "
                         "and chance is %s.",
                         metric, mean, se, score_words(pool, all, all->mean_chance));
    const char *lead = bl_format(pool, "The best %s is %s +- %s, with %s", metric, mean, se, name);
    int tied = 0;
    for (int i = 1; i < all->ranked; i++)
        tied += all->candidates[i].tied_with_best;
    if (!lead || tied == 0)
        return lead ? bl_format(pool, "%s%s.", lead, all->ranked > 1 ? ", clearly ahead" : "")
                    : NULL;
    if (choice == best)
        return bl_format(pool, "%s; its lead over %d other%s is noise.", lead, tied,
                         tied == 1 ? "" : "s");
    return bl_format(pool, "%s, but its lead of %s +- %s over %s is noise.", lead,
                     score_words(pool, all, choice->behind),
                     score_words(pool, all, choice->behind_se), choice->remedy->name);
}

/* One row against 100 and 1,000 against 100,000 have the same ratio, and different troubles. */
static const char *about_counts(bl_pool *pool, const bl_comparison *all)
{
    const int64_t rare = all->counts[all->rarest], common = all->counts[all->commonest];
    /* Given groups and copies are one example each. A run of a series holds many. */
    const bool grouped = all->table.fold_key || all->table.copies;
    const int64_t examples = grouped ? all->units[all->rarest] : rare;
    const char *among =
        examples < rare ? bl_format(pool, ", in %" PRId64 " independent groups", examples) : "";
    const char *meaning =
        examples < FEW_ROWS
            ? "too few examples, whatever the ratio. No remedy adds information, and the scores "
              "rest on those few, so labelling more will help most"
        : imbalance(all) < IMBALANCED_FROM ? "nearly balanced, so there is little to remedy"
        : examples < MANY_ROWS
            ? "enough to learn its outline, though more examples would still help "
              "and small differences stay hidden"
            : "enough examples to learn it as it is, so the ratio mostly "
              "misplaces the threshold";
    return bl_format(pool, "Class %s has %" PRId64 " row%s against %" PRId64 " (1 to %.*f)%s: %s.",
                     all->table.classes.names[all->rarest], rare, rare == 1 ? "" : "s", common,
                     imbalance(all) < 10, imbalance(all), among ? among : "", meaning);
}

static const char *about_values(bl_pool *pool, const bl_comparison *all)
{
    return all->objective->balanced
               ? "This metric counts each tenth of the label's range alike, so a gain in it is "
                 "paid for in the rmse of all rows."
               : bl_phrase(pool, "This metric counts all rows alike; if the label's rare values "
                                 "matter more, add {metric=balanced_rmse}.");
}

/* The value of --cost, fitted on all rows; empty if the threshold is best left alone. */
static const char *cost_list(bl_context *ctx, bl_pool *pool, const bl_comparison *all)
{
    bl_table rows = all->table;
    if (all->missing == BL_MISSING_IMPUTE &&
        !bl_handle_missing(ctx, pool, &all->table, all->missing, &rows))
        return NULL;
    const double *cost = bl_threshold_costs(ctx, pool, all->training.learner, &rows, all->objective,
                                            all->training.seed);
    const char *list = cost ? "" : NULL;
    for (int c = 0; list && c < rows.classes.count; c++)
        if (cost[c] != 1)
            list = bl_format(pool, "%s%s%s=%.6g", list, *list ? "," : "", rows.classes.names[c],
                             cost[c]);
    return list;
}

/* Adds the options of predict to the list, and returns the sentence that names them. */
static const char *about_deciding(bl_context *ctx, bl_pool *pool, const bl_comparison *all,
                                  const bl_remedy *remedy, json_t *options)
{
    const char *flag = "cost", *value = "";
    if (all->objective->judges == BL_JUDGES_PROBABILITIES && remedy->kind > BL_REMEDY_THRESHOLD) {
        flag = "class-shares";
        value = "original";
    } else if (all->objective->judges == BL_JUDGES_DECISIONS &&
               remedy->kind == BL_REMEDY_THRESHOLD) {
        value = cost_list(ctx, pool, all);
    }
    if (!value || !*value)
        return value;
    const char *option = bl_format(pool, "%s=%s", flag, value);
    if (!option)
        return NULL;
    json_array_append_new(options, bl_json_text(option));
    return bl_phrase(pool, ", and give {%s=%s} to predict and evaluate", flag, value);
}

static const char *recommend(bl_context *ctx, bl_pool *pool, const bl_comparison *all,
                             const bl_tried_remedy *choice, bl_result *result)
{
    const bl_remedy *remedy = choice->remedy;
    json_t *train = json_array(), *predict = json_array();
    bl_result_set(result, "steps",
                  json_pack("{s:o?, s:o, s:o}", "resample",
                            remedy->methods ? bl_json_text(remedy->methods) : NULL, "train", train,
                            "predict", predict));
    const char *deciding = about_deciding(ctx, pool, all, remedy, predict);
    if (!deciding)
        return NULL;
    for (int64_t i = 0; i < remedy->train.count; i++)
        json_array_append_new(train, bl_json_text(remedy->train.items[i]));
    if (remedy->recipe.scorer)
        json_array_append_new(
            train,
            bl_json_text(bl_phrase(pool, "class=%s", all->table.classes.names[all->commonest])));
    if (remedy->kind <= BL_REMEDY_THRESHOLD)
        return bl_format(pool, "Train on the rows as they are%s.", deciding);
    return bl_format(pool, "Use %s%s%s.", remedy->name,
                     choice == all->candidates ? "" : ", the simplest of those that do as well",
                     deciding);
}

bool bl_advise_remedy(bl_context *ctx, const bl_comparison *comparison, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_tried_remedy *choice = simplest_of_the_best(comparison);
    const char *found = verdict(scratch, comparison, choice);
    const char *counts =
        (comparison->table.response ? about_values : about_counts)(scratch, comparison);
    bl_result_set(result, "steps", json_null());
    const char *action =
        choice ? recommend(ctx, scratch, comparison, choice, result)
               : bl_phrase(scratch, "Rebalancing cannot make a signal: look for better features, "
                                    "more rows or another {learner} first.");
    const char *advice = counts && action ? bl_format(scratch, "%s %s", counts, action) : NULL;
    if (!found || !advice)
        return false;
    bl_result_set(result, "recommended", choice ? bl_json_text(choice->remedy->name) : json_null());
    bl_result_set(result, "verdict", bl_json_text(found));
    bl_result_set(result, "advice", bl_json_text(advice));
    return true;
}
