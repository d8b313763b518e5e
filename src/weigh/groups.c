#include "weigh/groups.h"

#include <math.h>

#include "stats/frequency.h"
#include "table/classes.h"
#include "weigh/weights.h"

/* Shares that were typed to add up to 1 may miss it by this. */
static const double ROUNDING = 1e-9;

bool bl_groups_of(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *noun,
                  bl_missing missing, bl_groups *groups)
{
    *groups = (bl_groups){.noun = noun, .input = table, .used = *table};
    groups->count = table->classes.count;
    if ((missing == BL_MISSING_DROP &&
         !bl_handle_missing(ctx, pool, table, missing, &groups->used)) ||
        !bl_require_weight(ctx, &groups->used, "input"))
        return false;
    groups->rows = bl_class_counts(ctx, pool, &groups->used);
    groups->total = groups->rows ? bl_class_weights(ctx, pool, &groups->used) : NULL;
    groups->factor = BL_NEW(pool, double, groups->count);
    if (!groups->total || !groups->factor)
        return false;

    int first_empty = -1;
    for (int g = groups->count - 1; g >= 0; g--) {
        if (groups->total[g] < 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the prior weights of %s %s add up to %g, so it has no share to change; "
                           "remove its rows, or give them a positive sum",
                           noun, table->classes.names[g], groups->total[g]);
        groups->filled += groups->total[g] > 0;
        first_empty = groups->total[g] > 0 ? first_empty : g;
    }
    int others = groups->count - groups->filled - 1;
    if (first_empty >= 0)
        bl_warn(ctx, "%s %s has no rows, or none with weight, and gets no share%s", noun,
                table->classes.names[first_empty],
                others > 0 ? "; the same goes for the others whose weight is 0" : "");
    return true;
}

static bool read_number(bl_context *ctx, const bl_groups *groups, int group, const char *option,
                        const char *text, double *number)
{
    return (bl_parse_real(text, number) && *number >= 0) ||
           bl_fail(ctx, BALLAST_ERR_INPUT, "{%s} gives '%s' for %s %s; use a number, 0 or more",
                   option, text, groups->noun, groups->used.classes.names[group]);
}

bool bl_groups_give_shares(bl_context *ctx, bl_groups *groups, const char *option,
                           const char *const *texts)
{
    double listed = 0, unlisted_total = 0;
    for (int g = 0; g < groups->count; g++) {
        double share = 0;
        if (!texts[g])
            unlisted_total += groups->total[g];
        else if (!read_number(ctx, groups, g, option, texts[g], &share))
            return false;
        if (share > 0 && groups->total[g] == 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "{%s} gives a share of %g to %s %s, which is empty, and weights cannot "
                           "make rows; give it 0",
                           option, share, groups->noun, groups->used.classes.names[g]);
        groups->factor[g] = share > 0 ? share / groups->total[g] : 0;
        listed += share;
    }
    if (unlisted_total > 0 && listed > 1 + ROUNDING)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{%s} adds up to %g and leaves nothing for the rest; use fractions of 1, or "
                       "list every %s",
                       option, listed, groups->noun);
    for (int g = 0; g < groups->count; g++)
        if (!texts[g] && groups->total[g] > 0 && listed < 1 - ROUNDING)
            groups->factor[g] = (1 - listed) / unlisted_total;
    return true;
}

bool bl_groups_publish(bl_context *ctx, bl_groups *groups, const char *names_key,
                       const char *factors_key, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    int count = groups->count;
    double *before = bl_copy(scratch, groups->total, count, sizeof *before);
    double *after = BL_NEW(scratch, double, count);
    if (!before || !after)
        return false;
    bl_scale_to_sum_one(before, count);
    double mean = 0;
    for (int g = 0; g < count; g++)
        mean += before[g] * groups->factor[g];
    if (!(mean > 0) || !isfinite(mean))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "these settings give the rows a mean weight of %g; give some %s that has "
                       "rows a positive number of ordinary size",
                       mean, groups->noun);
    for (int g = 0; g < count; g++) {
        groups->factor[g] = groups->total[g] > 0 ? groups->factor[g] / mean : 0;
        after[g] = before[g] * groups->factor[g];
    }
    bl_result_set(result, names_key, bl_classes_json(&groups->used.classes));
    bl_result_set(result, "counts", bl_json_integers(groups->rows, count));
    bl_result_set(result, "shares_before", bl_json_reals(before, count));
    bl_result_set(result, "shares_after", bl_json_reals(after, count));
    bl_result_set(result, factors_key, bl_json_reals(groups->factor, count));
    return bl_publish_class_weights(ctx, groups->input, &groups->used, groups->factor, result);
}

double *bl_class_costs(bl_context *ctx, bl_pool *pool, const bl_classes *classes, const char *list)
{
    BL_SCRATCH(scratch, ctx);
    const char **texts = bl_class_assignments(ctx, scratch, classes, "cost", list);
    double *cost = BL_NEW(pool, double, classes->count);
    bl_groups groups = {.noun = "class", .used.classes = *classes};
    for (int j = 0; texts && cost && j < classes->count; j++) {
        cost[j] = 1.0;
        if (texts[j] && !read_number(ctx, &groups, j, "cost", texts[j], &cost[j]))
            return NULL;
    }
    return texts ? cost : NULL;
}
