/* Weights that give sources of unequal size a chosen say. */
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "table/classes.h"
#include "weigh/groups.h"

static const double COLDEST = 0.01, HOTTEST = 1e9;

/* Shares in proportion to size^exponent. */
static void temper(bl_groups *sources, double exponent)
{
    double largest = 0;
    for (int s = 0; s < sources->count; s++)
        largest = fmax(largest, sources->total[s]);
    for (int s = 0; s < sources->count; s++) {
        double size = sources->total[s] / largest;
        if (size > 0)
            sources->factor[s] = bl_pow(size, exponent) / size;
    }
}

/* "A,B,..." in the sources' order, or "SOURCE=SHARE,...". */
static bool apply_shares(bl_pool *pool, bl_groups *sources, const char *list)
{
    bl_context *ctx = pool->ctx;
    int count = sources->count;
    const char *const *texts =
        strchr(list, '=') ? bl_class_assignments(ctx, pool, &sources->used.classes, "shares", list)
                          : (const char *const *)bl_split(pool, list, ',', &count);
    if (!texts)
        return false;
    if (count != sources->count)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{shares} has %d value%s and there are %d sources; give one number for "
                       "each, SOURCE=SHARE pairs, or 'equal'",
                       count, count == 1 ? "" : "s", sources->count);
    return bl_groups_give_shares(ctx, sources, "shares", texts);
}

bool bl_weigh_volume(bl_context *ctx, const bl_table *table, bl_options *options, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bool tempered = bl_option_given(options, "temperature");
    if (tempered && bl_option_given(options, "shares"))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{shares} and {temperature} both set the sources' shares; give one of them");
    const char *shares = tempered ? NULL : bl_option_text(options, "shares", "equal");
    double exponent =
        tempered ? 1 / bl_option_real(options, "temperature", 1, COLDEST, HOTTEST) : 0;
    bl_missing missing = bl_option_missing(options);
    bl_option_seed(options);
    if (!bl_options_finish(options, "weigh volume"))
        return false;

    bl_phase(ctx, "weigh");
    bl_groups sources;
    if (!bl_groups_of(ctx, scratch, table, "source", missing, &sources))
        return false;
    if (sources.filled < 2)
        bl_warn(ctx, "there is only one source, so the weights change nothing; give each source "
                     "its own {input}, or name their column with {group}");
    if (!shares || strcmp(shares, "equal") == 0)
        temper(&sources, exponent);
    else if (!apply_shares(scratch, &sources, shares))
        return false;
    return bl_groups_publish(ctx, &sources, "groups", "group_weight", result);
}
