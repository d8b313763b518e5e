/* Class weights: balanced, by effective number, by cost, or to known shares. */
#include "base/elementary.h"
#include "table/classes.h"
#include "weigh/groups.h"
#include "weigh/replicas.h"
#include "weigh/weights.h"

typedef enum scheme { BALANCED, EFFECTIVE, NO_SCHEME } scheme;

static const ballast_option scheme_option =
    BL_CHOICE_OPTION("scheme", "balanced", "balanced|effective",
                     "balanced gives all classes equal shares; effective stops short of that, as "
                     "rows of a large class tell less and less");
static const ballast_option beta_option = BL_REAL_OPTION(
    "beta", "0.999", 0, 1, "of the effective scheme, from 0 (no weighting) to 1 (balanced)");
static const ballast_option cost_option =
    BL_TEXT_OPTION("cost", NULL, BALLAST_LIST, "CLASS=COST,...",
                   "what a mistake on a row of each class costs, 1 if not listed; multiplies any "
                   "scheme or shares");
static const ballast_option shares_option =
    BL_TEXT_OPTION("class-shares", NULL, BALLAST_LIST, "CLASS=SHARE,...",
                   "the classes' known shares in the target; those not listed split the rest");

/* The inverse of Cui et al.'s (1 - beta^rows) / (1 - beta), with its limits at both ends. */
static double per_effective_row(double beta, double rows)
{
    if (beta == 0)
        return 1;
    return beta == 1 ? 1 / rows : (beta - 1) / bl_expm1(rows * bl_log(beta));
}

static void apply_scheme(bl_groups *classes, scheme chosen, double beta)
{
    for (int j = 0; j < classes->count; j++) {
        if (classes->total[j] == 0)
            continue;
        if (chosen == EFFECTIVE)
            classes->factor[j] = per_effective_row(beta, (double)classes->rows[j]);
        else
            classes->factor[j] = chosen == BALANCED ? 1 / classes->total[j] : 1;
    }
}

static bool apply_shares(bl_pool *pool, bl_groups *classes, const char *list)
{
    const char **texts =
        bl_class_assignments(pool->ctx, pool, &classes->used.classes, "class-shares", list);
    return texts && bl_groups_give_shares(pool->ctx, classes, "class-shares", texts);
}

static bool apply_costs(bl_pool *pool, bl_groups *classes, const char *list)
{
    const double *cost = bl_class_costs(pool->ctx, pool, &classes->used.classes, list);
    for (int j = 0; cost && j < classes->count; j++)
        classes->factor[j] *= cost[j];
    return cost != NULL;
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = result->aligned_with = inputs->table;
    BL_SCRATCH(scratch, ctx);
    const char *costs = bl_option_text(options, &cost_option);
    const char *shares = bl_option_text(options, &shares_option);
    scheme chosen = NO_SCHEME;
    if (bl_option_given(options, &scheme_option) || (!costs && !shares))
        chosen = (scheme)bl_option_choice(options, &scheme_option);
    double beta = chosen == EFFECTIVE ? bl_option_real(options, &beta_option) : 0;
    bl_missing missing = bl_option_missing(options, false);
    bl_option_seed(options);
    if (!bl_options_finish(options,
                           chosen == EFFECTIVE
                               ? "weigh class"
                               : bl_phrase(scratch, "weigh class without {scheme=effective}")))
        return false;
    if (shares && chosen != NO_SCHEME)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "{scheme} and {class-shares} both set the classes' shares; give one of them");

    bl_phase(ctx, "weigh");
    bl_groups classes;
    if (!bl_groups_of(ctx, scratch, table, "class", missing, &classes))
        return false;
    if (classes.filled < 2)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "the input has only one class, so there is nothing to weigh it against; check {label}");
    if (!shares)
        apply_scheme(&classes, chosen, beta);
    return (!shares || apply_shares(scratch, &classes, shares)) &&
           (!costs || apply_costs(scratch, &classes, costs)) &&
           bl_groups_publish(ctx, &classes, "classes", "class_weight", result);
}

const bl_job bl_weigh_class_job = {
    {"weigh class", BALLAST_JOB,
     "weights that balance the classes, or follow their costs or known shares",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_LABELS | BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS |
         BALLAST_TAKES_NO_FEATURES,
     BL_OPTIONS(&scheme_option, &beta_option, &cost_option, &shares_option, &bl_missing_option,
                &bl_replicas_option, &bl_seed_option)},
    run,
    bl_size_weights};
