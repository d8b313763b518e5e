/* Reading --remedies. */
#include <ctype.h>
#include <string.h>

#include "diagnose/remedy.h"

enum { MAX_REMEDIES = 200 };

static const char *const plain_names[] = {[BL_REMEDY_NONE] = "none",
                                          [BL_REMEDY_THRESHOLD] = "threshold",
                                          [BL_REMEDY_CLASS_WEIGHT] = "class-weight"};

/* A name and what it stands for; `value` is what `train` calls it. */
typedef struct known_name {
    const char *name, *value;
    bl_remedy_kind kind;
} known_name;

typedef struct catalogue {
    known_name *entries;
    int64_t count, capacity;
    bl_texts names;
} catalogue;

static void know(bl_pool *pool, catalogue *known, known_name entry)
{
    known->entries =
        bl_grow(pool, known->entries, &known->capacity, known->count + 1, sizeof entry);
    if (known->entries && bl_texts_add(pool, &known->names, entry.name))
        known->entries[known->count++] = entry;
}

/* A name that a sampler shares with an ensemble or a learner means the sampler. */
static bool list_known(bl_pool *pool, catalogue *known)
{
    for (int i = 0; i < BL_COUNT(plain_names); i++)
        know(pool, known, (known_name){plain_names[i], NULL, (bl_remedy_kind)i});
    for (int i = 0; bl_sampler_at(i); i++)
        know(pool, known, (known_name){bl_sampler_at(i)->name, NULL, BL_REMEDY_SAMPLER});
    for (int i = 0; bl_ensemble_at(i); i++) {
        const char *value = bl_ensemble_at(i)->name;
        const char *name = bl_sampler_named(value) ? bl_format(pool, "%s-ensemble", value) : value;
        know(pool, known, (known_name){name, value, BL_REMEDY_ENSEMBLE});
    }
    for (int i = 0; bl_scorer_at(i); i++) {
        const char *name = bl_scorer_at(i)->name;
        if (!bl_scorer_at(i)->evaluate)
            know(pool, known, (known_name){name, name, BL_REMEDY_OUTLIERS});
    }
    return bl_ok(pool->ctx);
}

static const known_name *look_up(const catalogue *known, const char *text)
{
    size_t length = strcspn(text, ":+");
    for (int64_t i = 0; i < known->count; i++) {
        const char *name = known->entries[i].name;
        if (strlen(name) == length && strncmp(name, text, length) == 0)
            return &known->entries[i];
    }
    return NULL;
}

static bool read_chain(bl_pool *pool, bool standardize, bl_remedy *remedy)
{
    char *methods = bl_format(pool, "%s", remedy->name);
    if (!methods)
        return false;
    /* A plus before a digit belongs to a number, as in 1e+3. */
    for (char *at = methods; *at; at++)
        if (*at == '+' && !isdigit((unsigned char)at[1]))
            *at = ',';
    remedy->methods = methods;
    bl_options defaults;
    if (!bl_options_open(pool->ctx, pool, NULL, NULL, &defaults) ||
        !bl_chain_parse(pool->ctx, pool, methods, &defaults, &remedy->chain))
        return false;
    remedy->chain.standardize = standardize;
    return true;
}

static bool take_settings(bl_pool *pool, bl_remedy *remedy)
{
    if (remedy->name[strcspn(remedy->name, ":+")] == '+')
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{remedies} has '%s', but + joins samplers only; part remedies with commas",
                       remedy->name);
    char **words = bl_split(pool, remedy->name, ':', NULL);
    for (int i = 1; words && words[i]; i++) {
        const char *name = bl_format(pool, ",%.*s,", (int)strcspn(words[i], "="), words[i]);
        if (name && (remedy->kind < BL_REMEDY_ENSEMBLE || !strstr(",members,nu,centres,", name)))
            return bl_fail(
                pool->ctx, BALLAST_ERR_INPUT,
                "%s takes no setting '%s'; the help on compare shows some that remedies take",
                words[0], words[i]);
        bl_texts_add(pool, &remedy->train, words[i]);
    }
    return bl_ok(pool->ctx);
}

static bool read_recipe(bl_pool *pool, const known_name *entry, const bl_learner *learner,
                        bl_remedy *remedy)
{
    const char *fits = entry->kind == BL_REMEDY_OUTLIERS ? entry->value : learner->name;
    bl_texts_add(pool, &remedy->train, bl_format(pool, "learner=%s", fits));
    if (entry->kind == BL_REMEDY_CLASS_WEIGHT)
        bl_texts_add(pool, &remedy->train, "class-weight=balanced");
    if (entry->kind == BL_REMEDY_ENSEMBLE)
        bl_texts_add(pool, &remedy->train, bl_format(pool, "ensemble=%s", entry->value));
    bl_options options;
    return (entry->kind == BL_REMEDY_SAMPLER || take_settings(pool, remedy)) && bl_ok(pool->ctx) &&
           bl_options_open(pool->ctx, pool, remedy->train.items, NULL, &options) &&
           bl_read_recipe(pool, &options, &remedy->recipe);
}

/* Commas part the remedies, but also the items of a setting: "under:strategy=0=9,1=5". */
static bool split_names(bl_pool *pool, const catalogue *known, const char *list, bl_texts *names)
{
    char **pieces = bl_split(pool, list, ',', NULL);
    for (; pieces && *pieces && bl_ok(pool->ctx); pieces++) {
        const char **last = names->count > 0 ? &names->items[names->count - 1] : NULL;
        if (look_up(known, *pieces))
            bl_texts_add(pool, names, *pieces);
        else if (last && (strstr(*last, ":strategy=") || strstr(*last, ":transforms=")))
            *last = bl_format(pool, "%s,%s", *last, *pieces);
        else
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "there is no remedy '%s'; the nearest names are %s, and the help on "
                           "compare lists them all",
                           *pieces, bl_nearest_texts(pool, *pieces, &known->names));
    }
    if (names->count == 0 || names->count > MAX_REMEDIES)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{remedies} names %d remedies; give 1 to %d, as in none,smote,easy",
                       (int)names->count, MAX_REMEDIES);
    for (int64_t i = 0; i < names->count && bl_ok(pool->ctx); i++)
        for (int64_t j = 0; j < i; j++)
            if (strcmp(names->items[i], names->items[j]) == 0)
                return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                               "{remedies} names %s twice; list it once, and join the steps of a "
                               "chain with +, as in smote+tomek",
                               names->items[i]);
    return bl_ok(pool->ctx);
}

bl_remedy *bl_parse_remedies(bl_pool *pool, const char *list, const bl_learner *learner,
                             bool standardize, int *count)
{
    catalogue known = {0};
    bl_texts names = {0};
    if (!list_known(pool, &known) || !split_names(pool, &known, list, &names))
        return NULL;
    *count = (int)names.count;
    bl_remedy *remedies = BL_NEW(pool, bl_remedy, *count);
    for (int i = 0; remedies && i < *count; i++) {
        const known_name *entry = look_up(&known, names.items[i]);
        remedies[i] = (bl_remedy){names.items[i], entry->kind};
        if ((entry->kind == BL_REMEDY_SAMPLER && !read_chain(pool, standardize, &remedies[i])) ||
            !read_recipe(pool, entry, learner, &remedies[i]))
            return NULL;
    }
    return remedies;
}
