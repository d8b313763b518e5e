#include "base/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/texts.h"

enum { NEAR_MISS = 2 };

const ballast_option bl_seed_option =
    BL_INTEGER_OPTION("seed", "0", 0, 0x1p63, "the seed of every random draw");
const ballast_option bl_memory_option = BL_TEXT_OPTION(
    "memory", NULL, BALLAST_TEXT, "SIZE",
    "what one rank may hold, such as 2G; larger inputs are streamed, with the same result; default "
    "what Slurm, the control group or the node allows",
    .flags = BALLAST_SAME_RESULT);
const ballast_option bl_scratch_option =
    BL_TEXT_OPTION("scratch", NULL, BALLAST_PATH, "DIR",
                   "a folder on a disk to stream through; default $TMPDIR or /tmp, /var/tmp, or "
                   "the output's folder",
                   .flags = BALLAST_SAME_RESULT);

bool bl_options_add(bl_options *options, const char *name, const char *value)
{
    bl_entry *entries = bl_grow(options->pool, options->entries, &options->capacity,
                                options->count + 1, sizeof *entries);
    if (!entries)
        return false;
    options->entries = entries;
    if (name && value)
        entries[options->count++] = (bl_entry){name, value};
    return name && value;
}

bl_options *bl_options_open(bl_pool *pool, const ballast_method *job, const char *const *texts)
{
    /* Never NULL, as loops add the count to it. */
    const bl_options empty = {pool, job, BL_NEW(pool, bl_entry, 0)};
    bl_options *options = empty.entries ? bl_copy(pool, &empty, 1, sizeof empty) : NULL;
    for (; options && texts && *texts; texts++) {
        const char *sign = strchrnul(*texts, '=');
        const bool continues = *sign && sign > *texts && sign[-1] == '+';
        if (!bl_options_add(options,
                            bl_format(pool, "%.*s", (int)(sign - *texts) - continues, *texts),
                            sign + (*sign == '=')))
            return NULL;
        options->entries[options->count - 1].continues = continues;
    }
    return options;
}

bl_options *bl_options_copy(bl_pool *pool, const bl_options *options)
{
    const bl_options copy = {pool, options->job,
                             bl_copy(pool, options->entries, options->count, sizeof(bl_entry)),
                             options->count, options->count};
    return copy.entries ? bl_copy(pool, &copy, 1, sizeof copy) : NULL;
}

bool bl_option_given(const bl_options *options, const ballast_option *option)
{
    return bl_option_value(options, &(ballast_option){option->name}) != NULL;
}

void bl_options_default(bl_options *options, const ballast_option *option, const char *value)
{
    if (!bl_option_given(options, option))
        bl_options_add(options, option->name, value);
}

const char *bl_option_value(const bl_options *options, const ballast_option *option)
{
    const char *last = option->fallback;
    for (int64_t i = 0; options && i < options->count; i++)
        last =
            strcmp(options->entries[i].name, option->name) == 0 ? options->entries[i].value : last;
    return last;
}

static const char *take(bl_options *options, const ballast_option *option)
{
    for (int64_t i = 0; options && i < options->count; i++)
        options->entries[i].read |= strcmp(options->entries[i].name, option->name) == 0;
    return bl_option_value(options, option);
}

static void note(const bl_options *options, const ballast_option *option, json_t *value)
{
    if (options && options->settings &&
        !(option->flags & (BALLAST_SAME_RESULT | BALLAST_IN_MEMORY)))
        json_object_set_new(options->settings, option->name, value);
    else
        json_decref(value);
}

bool bl_option_switch(bl_options *options, const ballast_option *option)
{
    const char *text = take(options, option);
    const bool on = text && (!*text || strcmp(text, "true") == 0);
    if (text && !on && strcmp(text, "false") != 0)
        bl_record_failure(options->pool->ctx, BALLAST_ERR_INPUT,
                          "{%s} is a switch and cannot be '%s'; give its bare name", option->name,
                          text);
    note(options, option, json_boolean(on));
    return on;
}

const char *bl_option_text(bl_options *options, const ballast_option *option)
{
    const char *text = take(options, option);
    if (text)
        note(options, option, bl_json_text(text));
    return text;
}

/* What stands in place of a number in range. */
static double other_than_number(bl_options *options, const ballast_option *option)
{
    const char *text = bl_option_text(options, option);
    if (!text || (option->words && strcmp(text, option->words) == 0))
        return text ? -1 : 0;
    const char *range =
        option->least == -INFINITY ? ""
        : option->most >= 0x1p62
            ? bl_phrase(options->pool, " of %.15g or more", option->least)
            : bl_phrase(options->pool, " from %.15g to %.15g", option->least, option->most);
    bl_record_failure(options->pool->ctx, BALLAST_ERR_INPUT,
                      "{%s} cannot be '%s'; give a %snumber%s%s%s", option->name, text,
                      option->type == BALLAST_INTEGER ? "whole " : "", range,
                      option->words ? ", or " : "", option->words ? option->words : "");
    return fmax(option->least, 0);
}

int64_t bl_option_integer(bl_options *options, const ballast_option *option)
{
    const char *text = take(options, option);
    int64_t value = 0;
    if (!text || !bl_parse_integer(text, &value) || (double)value < option->least ||
        (double)value > option->most)
        return (int64_t)other_than_number(options, option);
    note(options, option, json_integer(value));
    return value;
}

double bl_option_real(bl_options *options, const ballast_option *option)
{
    const char *text = take(options, option);
    double value = 0;
    if (!text || !bl_parse_real(text, &value) || value < option->least || value > option->most)
        return other_than_number(options, option);
    note(options, option, bl_json_real(value));
    return value;
}

uint64_t bl_option_seed(bl_options *options)
{
    return (uint64_t)bl_option_integer(options, &bl_seed_option);
}

static int find_word(bl_options *options, const ballast_option *option, const char *text)
{
    const char *word = option->words;
    for (int position = 0; *word; position++) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncmp(text, word, length) == 0)
            return position;
        word += length + (word[length] == '|');
    }
    bl_record_failure(options->pool->ctx, BALLAST_ERR_INPUT,
                      "{%s} cannot be '%s'; choose from %s (%s)", option->name, text, option->words,
                      option->help);
    return 0;
}

int bl_option_choice(bl_options *options, const ballast_option *option)
{
    const char *text = bl_option_text(options, option);
    return text ? find_word(options, option, text) : 0;
}

unsigned bl_option_set(bl_options *options, const ballast_option *option)
{
    const char *text = bl_option_text(options, option);
    unsigned set = 0;
    for (char **each = text && option->words ? bl_split(options->pool, text, ',', NULL) : NULL;
         each && *each; each++)
        set |= 1U << find_word(options, option, *each);
    return set;
}

const void *bl_option_method(bl_options *options, const ballast_option *option)
{
    const char *text = bl_option_text(options, option), *choices = "";
    const ballast_method *method = NULL;
    for (int i = 0; text && (method = ballast_method_at(option, i)); i++)
        if (strcmp(method->name, text) == 0)
            break;
    if (method)
        bl_options_take(options, method);
    if (method || !text)
        return method;
    for (int i = 0; (method = ballast_method_at(option, i)); i++)
        choices = bl_phrase(options->pool, "%s%s%s", choices, i ? "|" : "", method->name);
    bl_record_failure(options->pool->ctx, BALLAST_ERR_INPUT, "{%s} cannot be '%s'; choose from %s",
                      option->name, text, choices);
    return ballast_method_at(option, 0);
}

double bl_option_number(bl_options *options, const ballast_option *option)
{
    switch (option->type) {
    case BALLAST_SWITCH:
        return bl_option_switch(options, option);
    case BALLAST_INTEGER:
        return (double)bl_option_integer(options, option);
    case BALLAST_REAL:
        return bl_option_real(options, option);
    case BALLAST_CHOICE:
        return bl_option_choice(options, option);
    case BALLAST_METHOD:
        bl_option_method(options, option);
        return 0;
    default:
        return bl_option_set(options, option);
    }
}

void bl_options_take(bl_options *options, const ballast_method *method)
{
    for (int i = 0; method->options && method->options[i]; i++)
        bl_option_number(options, method->options[i]);
}

const char **bl_option_list(const bl_options *options, const ballast_option *option)
{
    bl_texts values = {0};
    for (int64_t i = 0; i < options->count; i++)
        if (strcmp(options->entries[i].name, option->name) == 0)
            bl_texts_add(options->pool, &values, options->entries[i].value);
    return values.items;
}

static bool refuse_name(const bl_options *options, const char *name)
{
    const char *nearest = NULL, *job = options->job->name;
    int least = strlen(name) > NEAR_MISS + 1 ? NEAR_MISS + 1 : 0;
    const ballast_option *option;
    for (int i = 0; (option = ballast_option_at(options->job, i, NULL)); i++) {
        if (bl_name_distance(name, option->name) < least) {
            least = bl_name_distance(name, option->name);
            nearest = option->name;
        }
    }
    return bl_fail(options->pool->ctx, BALLAST_ERR_INPUT, "%s has no option {%s}; %s", job, name,
                   nearest ? bl_phrase(options->pool, "did you mean {%s}?", nearest)
                           : "its help lists those that it takes");
}

bool bl_options_check(const bl_options *options)
{
    BL_SCRATCH(scratch, options->pool->ctx);
    for (int64_t i = 0; i < options->count; i++)
        if (!ballast_find_option(options->job, options->entries[i].name))
            return refuse_name(options, options->entries[i].name);
    bl_options *copy = bl_options_copy(scratch, options);
    const ballast_method *owner;
    const ballast_option *option;
    for (int i = 0; copy && (option = ballast_option_at(options->job, i, &owner)); i++)
        if (owner->kind == BALLAST_JOB)
            bl_option_number(copy, option);
    return bl_ok(scratch->ctx);
}

/* "; it is for boost, mlp", if those are methods in the job's tree. */
static const char *name_owners(const bl_options *options, const char *name)
{
    const char *owners = "";
    const ballast_method *owner;
    const ballast_option *option;
    for (int i = 0; options->job && (option = ballast_option_at(options->job, i, &owner)); i++)
        if (owner->kind != BALLAST_JOB && strcmp(option->name, name) == 0 &&
            !strstr(bl_phrase(options->pool, "%s,", owners),
                    bl_phrase(options->pool, " %s,", owner->name)))
            owners = bl_phrase(options->pool, "%s%s %s", owners, *owners ? "," : ", as it is for",
                               owner->name);
    return owners;
}

bool bl_options_finish(const bl_options *options, const char *subject)
{
    for (const bl_entry *each = options->entries; each < options->entries + options->count; each++)
        if (!each->read && strcmp(each->name, bl_memory_option.name) != 0 &&
            strcmp(each->name, bl_scratch_option.name) != 0)
            return bl_fail(options->pool->ctx, BALLAST_ERR_INPUT,
                           "{%s} does not apply to %s; leave it out%s", each->name, subject,
                           name_owners(options, each->name));
    return bl_ok(options->pool->ctx);
}

bool bl_parse_integer(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && !*end)
        return errno == 0;
    /* People write large counts as 1e6. */
    double real = 0.0;
    if (!bl_parse_real(text, &real) || real != floor(real) || fabs(real) >= 0x1p53)
        return false;
    *value = (int64_t)real;
    return true;
}

bool bl_parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool bl_parse_size(const char *text, double *bytes)
{
    static const char units[] = "KMGT";
    char *rest = NULL;
    const double number = strtod(text, &rest);
    rest += strspn(rest, " ");
    const char *unit = strchr(units, *rest ? toupper((unsigned char)*rest++) : 'M');
    if (!unit || !(number > 0 && number < 1e15) ||
        (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        return false;
    *bytes = ldexp(number, 10 * (int)(unit - units + 1));
    return true;
}
