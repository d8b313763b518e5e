/* Weights that give sources of unequal size a chosen say. */
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "table/classes.h"
#include "weigh/groups.h"
#include "weigh/replicas.h"
#include "weigh/weights.h"

static const ballast_option shares_option =
    BL_TEXT_OPTION("shares", "equal", BALLAST_LIST, "equal|A,B,...",
                   "the sources' shares: a number for each in order, or SOURCE=SHARE pairs");
static const ballast_option temperature_option = BL_REAL_OPTION(
    "temperature", NULL, 0.01, 1e9,
    "shares in proportion to size^(1/T): 1 changes nothing, 2 is usual, and more nears equal",
    .placeholder = "T");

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

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = result->aligned_with = inputs->table;
    BL_SCRATCH(scratch, ctx);
    bool tempered = bl_option_given(options, &temperature_option);
    if (tempered && bl_option_given(options, &shares_option))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{shares} and {temperature} both set the sources' shares; give one of them");
    const char *shares = tempered ? NULL : bl_option_text(options, &shares_option);
    double exponent = tempered ? 1 / bl_option_real(options, &temperature_option) : 0;
    bl_missing missing = bl_option_missing(options, false);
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

const bl_job bl_weigh_volume_job = {
    {"weigh volume", BALLAST_JOB, "weights that keep a large source from drowning out small ones",
     BALLAST_NEEDS_TABLE | BALLAST_NEEDS_LABELS | BALLAST_TAKES_WEIGHTS | BALLAST_TAKES_FOLD_KEYS |
         BALLAST_TAKES_NO_FEATURES,
     BL_OPTIONS(&shares_option, &temperature_option, &bl_missing_option, &bl_replicas_option,
                &bl_seed_option)},
    run,
    bl_size_weights};
