#include "resample/strategy.h"

#include <inttypes.h>
#include <string.h>

#include "base/options.h"
#include "resample/draw.h"
#include "table/classes.h"

typedef struct request {
    bl_context *ctx;
    const bl_sampler *sampler;
    const char *text;
    const bl_classes *classes;
    const int64_t *count;
    bool adds, cleans;
    bl_targets *targets;
} request;

static bool find_extremes(const request *ask)
{
    int present = 0;
    bl_targets *targets = ask->targets;
    for (int c = 0; c < ask->classes->count; c++) {
        if (ask->count[c] == 0)
            continue;
        if (present == 0 || ask->count[c] < ask->count[targets->minority])
            targets->minority = c;
        if (present == 0 || ask->count[c] > ask->count[targets->majority])
            targets->majority = c;
        present++;
    }
    if (present == 0)
        return bl_fail(ask->ctx, BALLAST_ERR_INPUT, "no rows are left for %s to resample",
                       ask->sampler->about.name);
    if (present == 1)
        return bl_fail(ask->ctx, BALLAST_ERR_INPUT,
                       "the rows have only one class, %s, and %s needs two or more; check {label}",
                       ask->classes->names[targets->majority], ask->sampler->about.name);
    return true;
}

static bool refuse(const request *ask)
{
    const char *forms =
        ask->cleans ? "auto, majority, all, not-minority, not-majority, or a list of classes"
        : ask->adds ? "auto, minority, all, not-minority, not-majority, a ratio above 0 and up to "
                      "1 such as 0.5, or CLASS=COUNT,..."
                    : "auto, majority, all, not-minority, not-majority, a ratio above 0 and up to "
                      "1 such as 0.5, or CLASS=COUNT,...";
    return bl_fail(ask->ctx, BALLAST_ERR_INPUT, "%s cannot take the strategy '%s'; use %s",
                   ask->sampler->about.name, ask->text, forms);
}

static void aim(const request *ask, int label, int64_t count)
{
    ask->targets->targeted[label] = ask->count[label] > 0;
    if (!ask->cleans && ask->count[label] > 0)
        ask->targets->count[label] = count;
}

/* The class that "auto" spares, and whose count the others are brought to. */
static int reference_class(const request *ask)
{
    return ask->adds ? ask->targets->majority : ask->targets->minority;
}

static bool is_word(const request *ask, const char *word)
{
    return strcmp(ask->text, word) == 0;
}

/* False if the text is none of the named strategies. */
static bool aim_by_name(const request *ask)
{
    int only = -1;
    int spared = -1;
    if (is_word(ask, "auto") || (is_word(ask, "all") && !ask->cleans))
        spared = reference_class(ask);
    else if (is_word(ask, "not-minority") || is_word(ask, "not minority"))
        spared = ask->targets->minority;
    else if (is_word(ask, "not-majority") || is_word(ask, "not majority"))
        spared = ask->targets->majority;
    else if (is_word(ask, ask->adds ? "minority" : "majority"))
        only = ask->adds ? ask->targets->minority : ask->targets->majority;
    else if (!is_word(ask, "all"))
        return false;
    for (int c = 0; c < ask->classes->count; c++)
        if (only < 0 ? c != spared : c == only)
            aim(ask, c, ask->count[reference_class(ask)]);
    return true;
}

static bool aim_at_ratio(const request *ask)
{
    double ratio = 0;
    if (!bl_parse_real(ask->text, &ratio) || ratio <= 0 || ratio > 1)
        return refuse(ask);
    int reference = reference_class(ask);
    double rows = (double)ask->count[reference];
    /* What is whole but for rounding counts as whole: 0.29 * 100 is below 29 in binary. */
    double exact = (ask->adds ? rows * ratio : rows / ratio) * (1 + 0x1p-50);
    int64_t goal = (int64_t)BL_MIN(exact, 0x1p62);
    bool reachable = false;
    for (int c = 0; c < ask->classes->count; c++) {
        int64_t count = ask->count[c];
        if (c == reference || count == 0 || (ask->adds ? count > goal : count < goal))
            continue;
        reachable = true;
        if (count != goal)
            aim(ask, c, goal);
    }
    return reachable ||
           bl_fail(ask->ctx, BALLAST_ERR_INPUT,
                   "the classes are already past the ratio %s (the smallest has %" PRId64
                   " rows and the largest %" PRId64 "); ask for a higher one",
                   ask->text, ask->count[ask->targets->minority],
                   ask->count[ask->targets->majority]);
}

static bool aim_at_count(const request *ask, int label, const char *text)
{
    const char *name = ask->classes->names[label];
    int64_t has = ask->count[label];
    int64_t goal = 0;
    if (!bl_parse_integer(text, &goal) || goal < 0 || goal > BL_MAX_DRAWS)
        return bl_fail(ask->ctx, BALLAST_ERR_INPUT,
                       "the count of class %s is '%s'; give a whole number from 0 to %" PRId64,
                       name, text, BL_MAX_DRAWS);
    if (has == 0 && goal > 0)
        return bl_fail(ask->ctx, BALLAST_ERR_INPUT,
                       "class %s has no rows to resample; leave it out of the strategy", name);
    if (ask->adds ? goal < has : goal > has)
        return bl_fail(ask->ctx, BALLAST_ERR_INPUT,
                       "class %s has %" PRId64
                       " rows and %s only %s rows, so it cannot reach %" PRId64 "; ask for %" PRId64
                       " or %s",
                       name, has, ask->sampler->about.name, ask->adds ? "adds" : "drops", goal, has,
                       ask->adds ? "more" : "fewer");
    aim(ask, label, goal);
    return true;
}

static bool aim_at_counts(const request *ask, bl_pool *pool)
{
    const char **texts = bl_class_assignments(ask->ctx, pool, ask->classes, "strategy", ask->text);
    for (int c = 0; texts && c < ask->classes->count; c++)
        if (texts[c] && !aim_at_count(ask, c, texts[c]))
            return false;
    return texts != NULL;
}

static bool aim_at_listed(const request *ask, bl_pool *pool)
{
    int count = 0;
    char **names = bl_split(pool, ask->text, ',', &count);
    if (!names)
        return false;
    for (int i = 0; i < count; i++) {
        int label = bl_class_find(ask->classes, names[i]);
        bool is_ratio = ask->classes->numeric && strchr(names[i], '.');
        if (label < 0 || is_ratio)
            return refuse(ask);
        aim(ask, label, 0);
    }
    return true;
}

bool bl_resolve_strategy(bl_context *ctx, bl_pool *pool, const bl_sampler *sampler,
                         const char *strategy, const bl_classes *classes, const int64_t *count,
                         bl_targets *targets)
{
    *targets = (bl_targets){.targeted = BL_NEW(pool, bool, classes->count),
                            .count = bl_copy(pool, count, classes->count, sizeof *count)};
    request ask = {.ctx = ctx,
                   .sampler = sampler,
                   .text = strategy,
                   .classes = classes,
                   .count = count,
                   .adds = sampler->about.kind == BALLAST_OVER_SAMPLER,
                   .cleans = sampler->about.kind == BALLAST_CLEANER,
                   .targets = targets};
    if (!bl_ok(ctx) || !find_extremes(&ask))
        return false;
    if (aim_by_name(&ask))
        return true;
    if (ask.cleans)
        return aim_at_listed(&ask, pool);
    return strchr(strategy, '=') ? aim_at_counts(&ask, pool) : aim_at_ratio(&ask);
}
