#include "resample/chain.h"

#include <limits.h>
#include <string.h>

#include "base/texts.h"
#include "energy/train.h"
#include "neighbor/search.h"
#include "resample/draw.h"

enum { MAX_STEPS = 64, MAX_SETTINGS = 8, MAX_CLUSTERS = 1 << 16 };

/* One step's settings as "name=value", starting from the sampler's defaults. */
typedef struct entry_list {
    const bl_sampler *sampler;
    const char *name[MAX_SETTINGS];
    const char *entry[MAX_SETTINGS + 1];
    bool given[MAX_SETTINGS];
    int count;
} entry_list;

static const char *text_before(bl_pool *pool, const char *text, const char *stops)
{
    return bl_format(pool, "%.*s", (int)strcspn(text, stops), text);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Commas part the steps, but also the items of a list: "under:strategy=0=9,1=5,tomek". */
static bool continues_list(const char *step, const char *word)
{
    const char *setting = strrchr(step, ':');
    return setting && !bl_sampler_named(word) &&
           (starts_with(setting, ":strategy=") || starts_with(setting, ":transforms="));
}

static char **split_steps(bl_pool *pool, const char *methods, int *count)
{
    int pieces = 0;
    char **piece = bl_split(pool, methods, ',', &pieces);
    *count = 0;
    for (int i = 0; piece && i < pieces; i++) {
        const char *word = text_before(pool, piece[i], ":");
        if (word && *count > 0 && continues_list(piece[*count - 1], word))
            piece[*count - 1] = bl_format(pool, "%s,%s", piece[*count - 1], piece[i]);
        else
            piece[(*count)++] = piece[i];
        if (!bl_ok(pool->ctx))
            return NULL;
    }
    return piece;
}

static bool refuse_method(bl_context *ctx, const char *name)
{
    const bl_sampler *nearest = bl_sampler_at(0);
    for (int i = 1; bl_sampler_at(i); i++)
        if (bl_name_distance(name, bl_sampler_at(i)->name) < bl_name_distance(name, nearest->name))
            nearest = bl_sampler_at(i);
    if (name[0] == '\0')
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "a method's name is missing; write it as in smote or smote,tomek");
    if (starts_with(name, "smote-n") || starts_with(name, "smoten"))
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "there is no method '%s'; smote itself votes on the columns that {categorical} names",
            name);
    return bl_fail(
        ctx, BALLAST_ERR_INPUT,
        "there is no method '%s'; the nearest name is %s, and the help on resample lists them all",
        name, nearest->name);
}

static bool list_defaults(bl_pool *pool, const bl_sampler *sampler, const char *strategy,
                          entry_list *list)
{
    *list = (entry_list){.sampler = sampler};
    int count = 0;
    char **defaults = sampler->settings ? bl_split(pool, sampler->settings, ':', &count) : NULL;
    for (int i = 0; defaults && i < count; i++)
        list->entry[list->count++] = defaults[i];
    if (sampler->family != BL_FAMILY_FOLLOW)
        list->entry[list->count++] = bl_format(pool, "strategy=%s", strategy);
    for (int i = 0; i < list->count && bl_ok(pool->ctx); i++)
        list->name[i] = text_before(pool, list->entry[i], "=");
    return bl_ok(pool->ctx);
}

static const char *joined(bl_pool *pool, const char *const *words, int count, const char *between)
{
    const char *text = count > 0 ? words[0] : "";
    for (int i = 1; text && i < count; i++)
        text = bl_format(pool, "%s%s%s", text, between, words[i]);
    return text ? text : "";
}

static bool override(bl_pool *pool, entry_list *list, const char *entry)
{
    const char *name = entry ? text_before(pool, entry, "=") : NULL;
    if (!name)
        return false;
    for (int i = 0; i < list->count; i++) {
        if (strcmp(list->name[i], name) != 0)
            continue;
        if (list->given[i])
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "%s is given twice for %s; flags go to the first step, and later steps "
                           "take their own, as in smote,enn:k=3",
                           name, list->sampler->name);
        list->given[i] = true;
        list->entry[i] = entry;
        return true;
    }
    return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "%s has no setting '%s'; it takes %s",
                   list->sampler->name, name, joined(pool, list->name, list->count, ", "));
}

/* Flags that the first step does not take stay unread, for bl_options_finish to refuse. */
static bool take_flags(bl_pool *pool, bl_options *flags, entry_list *list)
{
    bool has_folds = false;
    for (int i = 0; i < list->count; i++) {
        const char *name = list->name[i];
        if (!bl_option_given(flags, name))
            continue;
        bool is_switch = strstr(list->entry[i], "=false") != NULL;
        const char *value = !is_switch                      ? bl_option_text(flags, name, "")
                            : bl_option_switch(flags, name) ? "true"
                                                            : "false";
        if (!override(pool, list, bl_format(pool, "%s=%s", name, value)))
            return false;
        has_folds |= strcmp(name, "folds") == 0;
    }
    /* Job scripts give this flag to every command. */
    if (!has_folds && bl_option_text(flags, "folds", NULL))
        bl_warn(pool->ctx, "{folds} has no effect on %s", list->sampler->name);
    return true;
}

static unsigned read_transforms(bl_pool *pool, bl_options *options)
{
    static const char *const names[] = {"flip", "crop", "rotate", "light"};
    int count = 0;
    char **words = bl_split(pool, bl_option_text(options, "transforms", "flip"), ',', &count);
    unsigned set = 0;
    for (int i = 0; words && i < count; i++) {
        int found = 0;
        while (found < BL_COUNT(names) && strcmp(words[i], names[found]) != 0)
            found++;
        if (found == BL_COUNT(names))
            bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                              "there is no transform '%s'; choose from %s", words[i],
                              joined(pool, names, BL_COUNT(names), ", "));
        set |= 1U << found;
    }
    return set;
}

static bool is_auto(bl_options *options, const char *name)
{
    return strcmp(bl_option_text(options, name, "auto"), "auto") == 0;
}

static bool read_settings(bl_pool *pool, const entry_list *list, bl_settings *settings)
{
    const bl_sampler *sampler = list->sampler;
    bl_options own;
    if (!bl_options_open(pool->ctx, pool, list->entry, NULL, &own))
        return false;
    *settings = (bl_settings){
        .sampler = sampler,
        .text =
            bl_format(pool, "%s:%s", sampler->name, joined(pool, list->entry, list->count, ":")),
    };
    settings->strategy = bl_option_text(&own, "strategy", NULL);
    settings->k = (int)bl_option_integer(&own, "k", 1, 1, BL_MAX_NEIGHBORS);
    settings->danger_k = (int)bl_option_integer(&own, "danger-k", 1, 1, BL_MAX_NEIGHBORS);
    settings->pool_k = (int)bl_option_integer(&own, "pool-k", 1, 1, BL_MAX_NEIGHBORS);
    settings->kind = sampler->kinds ? bl_option_choice(&own, "kind", sampler->kinds, 0) : 0;
    settings->passes = (int)bl_option_integer(&own, "passes", 1, 1, INT_MAX);
    settings->clusters = (int)bl_option_integer(&own, "clusters", 1, 1, MAX_CLUSTERS);
    settings->seed_rows = bl_option_integer(&own, "seed-rows", 1, 1, BL_MAX_DRAWS);
    settings->rows =
        is_auto(&own, "rows") ? -1 : bl_option_integer(&own, "rows", 1, 1, BL_MAX_DRAWS);
    settings->threshold =
        is_auto(&own, "threshold") ? -1 : bl_option_real(&own, "threshold", 0, 0, 1e9);
    settings->shrinkage = bl_option_real(&own, "shrinkage", 0, 0, 1e3);
    settings->out_step = bl_option_real(&own, "out-step", 0, 0, 1e3);
    settings->replace = bl_option_switch(&own, "replace");
    settings->allow_minority = bl_option_switch(&own, "allow-minority");
    settings->soft_voting = bl_option_choice(&own, "voting", "hard|soft", 0) == 1;
    settings->transforms = read_transforms(pool, &own);
    if (bl_option_given(&own, "learner"))
        settings->training = bl_option_training(&own, "logistic");
    if (bl_option_given(&own, "estimator"))
        settings->energy = bl_energy_options(pool, &own);
    return bl_options_finish(&own, sampler->name);
}

/* flags is NULL for all but the first step. */
static bool parse_step(bl_pool *pool, const char *text, bl_options *flags, bool after_adding,
                       bl_settings *settings)
{
    int count = 0;
    char **words = bl_split(pool, text, ':', &count);
    if (!words)
        return false;
    const char *name = words[0];
    const bl_sampler *sampler = bl_sampler_named(name);
    if (!sampler)
        return refuse_method(pool->ctx, name);

    /* Once rows are added there is no minority left to spare. */
    bool cleans_all = after_adding && sampler->family == BL_FAMILY_CLEAN;
    entry_list list;
    if (!list_defaults(pool, sampler, cleans_all ? "all" : "auto", &list) ||
        (flags && !take_flags(pool, flags, &list)))
        return false;
    for (int i = 1; i < count; i++)
        if (!override(pool, &list, words[i]))
            return false;
    return read_settings(pool, &list, settings);
}

static bool makes_rows(const bl_settings *step)
{
    return step->sampler->family == BL_FAMILY_ADD || step->soft_voting;
}

static bool parse_steps(bl_context *ctx, bl_pool *pool, const char *methods, bl_options *options,
                        bl_chain *chain)
{
    char **texts = split_steps(pool, methods, &chain->count);
    if (!texts)
        return false;
    if (chain->count > MAX_STEPS)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "the chain has %d steps; use at most %d",
                       chain->count, MAX_STEPS);
    chain->steps = BL_NEW(pool, bl_settings, chain->count);
    const bl_sampler *maker = NULL;
    for (int i = 0; chain->steps && i < chain->count; i++) {
        bl_settings *step = &chain->steps[i];
        if (!parse_step(pool, texts[i], i == 0 ? options : NULL,
                        maker && maker->family == BL_FAMILY_ADD, step))
            return false;
        if (maker && makes_rows(step))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s and %s both make new rows, and a chain may have one such step; run "
                           "them as two jobs",
                           maker->name, step->sampler->name);
        if (makes_rows(step))
            maker = step->sampler;
        chain->reads_features |= !step->sampler->ignores_features;
        chain->needs_labels |= step->sampler->family != BL_FAMILY_FOLLOW;
    }
    return bl_ok(ctx);
}

bool bl_chain_parse(bl_context *ctx, bl_pool *pool, const char *methods, bl_options *options,
                    bl_chain *chain)
{
    *chain = (bl_chain){0};
    if (!parse_steps(ctx, pool, methods, options, chain))
        return false;
    chain->seed = bl_option_seed(options);
    chain->standardize = bl_option_standardize(options);
    chain->shuffle = bl_option_switch(options, "shuffle");
    chain->missing = bl_option_missing(options);
    if (!chain->reads_features && chain->missing == BL_MISSING_REFUSE)
        chain->missing = BL_MISSING_KEEP;
    return bl_ok(ctx);
}
