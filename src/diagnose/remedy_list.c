/* Reading the list of remedies. */
#include <ctype.h>
#include <string.h>

#include "diagnose/remedy.h"

enum { MAX_REMEDIES = 200 };

static const char *const plain_names[] = {[BL_REMEDY_NONE] = "none",
                                          [BL_REMEDY_THRESHOLD] = "threshold",
                                          [BL_REMEDY_CLASS_WEIGHT] = "class-weight"};

typedef struct known_name {
    const char *name;
    bl_remedy_kind kind;
    const ballast_method *method; /* of an ensemble or an outlier model */
} known_name;

typedef struct catalogue {
    known_name *entries;
    int64_t count, capacity;
    bl_texts names;
} catalogue;

static void know(bl_pool *pool, catalogue *known, known_name entry)
{
    if (bl_texts_add(pool, &known->names, entry.name))
        (void)BL_APPEND(pool, known->entries, known->count, known->capacity, entry);
}

/* A name that a sampler shares with an ensemble or a learner means the sampler. */
static bool list_known(bl_pool *pool, catalogue *known)
{
    const ballast_method *const *each;
    for (int i = 0; i < BL_COUNT(plain_names); i++)
        know(pool, known, (known_name){plain_names[i], (bl_remedy_kind)i});
    for (each = bl_samplers; *each; each++)
        know(pool, known, (known_name){(*each)->name, BL_REMEDY_SAMPLER});
    for (each = bl_ensembles; *each; each++) {
        const char *ending = bl_method_named(bl_samplers, (*each)->name) ? "-ensemble" : "";
        know(pool, known,
             (known_name){bl_format(pool, "%s%s", (*each)->name, ending), BL_REMEDY_ENSEMBLE,
                          *each});
    }
    for (each = bl_scorers; *each; each++)
        if (!((const bl_scorer *)*each)->evaluate)
            know(pool, known, (known_name){(*each)->name, BL_REMEDY_OUTLIERS, *each});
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

static bool read_chain(bl_pool *pool, bool standardize, bl_goal *goal, bl_remedy *remedy)
{
    char *methods = bl_format(pool, "%s", remedy->name);
    if (!methods)
        return false;
    /* A plus before a digit belongs to a number, as in 1e+3. */
    for (char *at = methods; *at; at++)
        if (*at == '+' && !isdigit((unsigned char)at[1]))
            *at = ',';
    remedy->methods = methods;
    bl_options *options = bl_options_open(pool, NULL, NULL);
    if (!options || !bl_options_add(options, bl_methods_option.name, methods) ||
        !bl_chain_parse(options, &remedy->chain))
        return false;
    remedy->chain.standardize = standardize;
    remedy->chain.goal = goal;
    return true;
}

static bool take_settings(bl_pool *pool, const ballast_method *method, bl_remedy *remedy)
{
    if (remedy->name[strcspn(remedy->name, ":+")] == '+')
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{remedies} has '%s', but + joins samplers only; part remedies with commas",
                       remedy->name);
    char **words = bl_split(pool, remedy->name, ':', NULL);
    for (int i = 1; words && words[i]; i++) {
        const char *name = bl_format(pool, "%.*s", (int)strcspn(words[i], "="), words[i]);
        if (name && !(method && bl_own_option(method, name)))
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
    const ballast_method *fits =
        entry->kind == BL_REMEDY_OUTLIERS ? entry->method : &learner->about;
    bl_texts_add(pool, &remedy->train, bl_format(pool, "learner=%s", fits->name));
    for (int i = 0; fits == &learner->about && fits->options && fits->options[i]; i++)
        if (bl_option_given(learner->tuning, fits->options[i]))
            bl_texts_add(pool, &remedy->train,
                         bl_format(pool, "%s=%s", fits->options[i]->name,
                                   bl_option_value(learner->tuning, fits->options[i])));
    if (entry->kind == BL_REMEDY_CLASS_WEIGHT)
        bl_texts_add(pool, &remedy->train, "class-weight=balanced");
    if (entry->kind == BL_REMEDY_ENSEMBLE)
        bl_texts_add(pool, &remedy->train, bl_format(pool, "ensemble=%s", entry->method->name));
    if (entry->kind != BL_REMEDY_SAMPLER && !take_settings(pool, entry->method, remedy))
        return false;
    bl_options *options = bl_options_open(pool, NULL, remedy->train.items);
    if (!options || !bl_read_recipe(options, &remedy->recipe))
        return false;
    if (!remedy->recipe.learner)
        return true;
    bl_learner bold = *remedy->recipe.learner;
    bold.bold = true;
    return (remedy->recipe.learner = bl_copy(pool, &bold, 1, sizeof bold)) != NULL;
}

/* Commas part the remedies, but also the items of a setting: "under:strategy=0=9,1=5". */
static bool split_names(bl_pool *pool, const catalogue *known, const char *list, bl_texts *names)
{
    char **pieces = bl_split(pool, list, ',', NULL);
    for (; pieces && *pieces && bl_ok(pool->ctx); pieces++) {
        const char **last = names->count > 0 ? &names->items[names->count - 1] : NULL;
        if (look_up(known, *pieces))
            bl_texts_add(pool, names, *pieces);
        else if (last &&
                 bl_step_ends_in_list(pool, strrchr(*last, '+') ? strrchr(*last, '+') + 1 : *last))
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
                             bool standardize, bl_goal *goal, int *count)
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
        if ((entry->kind == BL_REMEDY_SAMPLER &&
             !read_chain(pool, standardize, goal, &remedies[i])) ||
            !read_recipe(pool, entry, learner, &remedies[i]))
            return NULL;
    }
    return remedies;
}
