#include "base/options.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"

bool bl_options_open(bl_context *ctx, bl_pool *pool, const char *const *entries, json_t *settings,
                     bl_options *options)
{
    int count = 0;
    while (entries && entries[count])
        count++;
    *options = (bl_options){ctx, entries, count, BL_NEW(pool, bool, count), settings};
    return options->read != NULL;
}

const char *bl_entry_value(const char *entry, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || (entry[length] && entry[length] != '='))
        return NULL;
    return entry + length + (entry[length] == '=');
}

static const char *take(bl_options *options, const char *name)
{
    const char *last = NULL;
    for (int i = 0; i < options->count; i++) {
        const char *value = bl_entry_value(options->entries[i], name);
        if (value) {
            options->read[i] = true;
            last = value;
        }
    }
    return last;
}

static void note(const bl_options *options, const char *name, json_t *value)
{
    if (options->settings)
        json_object_set_new(options->settings, name, value);
    else
        json_decref(value);
}

bool bl_option_given(const bl_options *options, const char *name)
{
    for (int i = 0; i < options->count; i++) {
        if (bl_entry_value(options->entries[i], name))
            return true;
    }
    return false;
}

bool bl_option_switch(bl_options *options, const char *name)
{
    const char *text = take(options, name);
    bool on = text && (!*text || strcmp(text, "true") == 0);
    if (text && !on && strcmp(text, "false") != 0)
        bl_record_failure(options->ctx, BALLAST_ERR_INPUT,
                          "%s is a switch and cannot be '%s'; give its bare name", name, text);
    note(options, name, json_boolean(on));
    return on;
}

const char *bl_option_text(bl_options *options, const char *name, const char *fallback)
{
    const char *text = take(options, name);
    text = text ? text : fallback;
    if (text)
        note(options, name, bl_json_text(text));
    return text;
}

int64_t bl_option_integer(bl_options *options, const char *name, int64_t fallback, int64_t min,
                          int64_t max)
{
    const char *text = take(options, name);
    int64_t value = fallback;
    if (text && (!bl_parse_integer(text, &value) || value < min || value > max)) {
        bl_record_failure(options->ctx, BALLAST_ERR_INPUT,
                          "{%s} cannot be '%s'; give a whole number from %" PRId64 " to %" PRId64,
                          name, text, min, max);
        return fallback;
    }
    note(options, name, json_integer(value));
    return value;
}

double bl_option_real(bl_options *options, const char *name, double fallback, double min,
                      double max)
{
    const char *text = take(options, name);
    double value = fallback;
    if (text && (!bl_parse_real(text, &value) || value < min || value > max)) {
        bl_record_failure(options->ctx, BALLAST_ERR_INPUT,
                          "{%s} cannot be '%s'; give a number from %g to %g", name, text, min, max);
        return fallback;
    }
    note(options, name, bl_json_real(value));
    return value;
}

int bl_option_choice(bl_options *options, const char *name, const char *choices, int fallback)
{
    BL_SCRATCH(scratch, options->ctx);
    const char *text = take(options, name);
    char **list = choices ? bl_split(scratch, choices, '|', NULL) : NULL;
    for (int i = 0; list && list[i]; i++) {
        if (text ? strcmp(text, list[i]) == 0 : i == fallback) {
            note(options, name, json_string(list[i]));
            return i;
        }
    }
    if (text && list)
        bl_record_failure(options->ctx, BALLAST_ERR_INPUT, "{%s} cannot be '%s'; choose from %s",
                          name, text, choices);
    return fallback;
}

const char *bl_add_choice(bl_pool *pool, const char *choices, const char *name)
{
    return choices ? bl_format(pool, "%s%s%s", choices, *choices ? "|" : "", name) : NULL;
}

uint64_t bl_option_seed(bl_options *options)
{
    return (uint64_t)bl_option_integer(options, "seed", 0, 0, INT64_MAX);
}

bool bl_options_finish(const bl_options *options, const char *job)
{
    for (int i = 0; i < options->count; i++) {
        size_t length = strcspn(options->entries[i], "=");
        if (!options->read[i])
            return bl_fail(options->ctx, BALLAST_ERR_INPUT,
                           "{%.*s} does not apply to %s; leave it out", (int)length,
                           options->entries[i], job);
    }
    return bl_ok(options->ctx);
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
