/* A job's options: "name=value" strings, read through typed getters. All local.
 *
 * A job reads everything it takes before it starts work, then calls bl_options_finish. A getter
 * that meets a bad value records the failure and returns the default, so only that last call
 * needs a check. Values read, defaults included, are noted in `settings`, to be stored. */
#ifndef BL_BASE_OPTIONS_H
#define BL_BASE_OPTIONS_H

#include "base/pool.h"

typedef struct bl_options {
    bl_context *ctx;
    const char *const *entries;
    int count;
    bool *read;
    json_t *settings; /* borrowed; may be NULL */
} bl_options;

/** entries is NULL or NULL-terminated, and borrowed. Of a repeated name the last counts. */
bool bl_options_open(bl_context *ctx, bl_pool *pool, const char *const *entries, json_t *settings,
                     bl_options *options);

/** The value of an entry that has this name, empty for a bare name; otherwise NULL. */
const char *bl_entry_value(const char *entry, const char *name);

bool bl_option_given(const bl_options *options, const char *name);
bool bl_option_switch(bl_options *options, const char *name);
const char *bl_option_text(bl_options *options, const char *name, const char *fallback);
int64_t bl_option_integer(bl_options *options, const char *name, int64_t fallback, int64_t min,
                          int64_t max);
double bl_option_real(bl_options *options, const char *name, double fallback, double min,
                      double max);

/** The position of the value in choices, written "all|mode"; fallback if those are NULL. */
int bl_option_choice(bl_options *options, const char *name, const char *choices, int fallback);

/** choices, which may be empty, with one name more, in pool. NULL for NULL, and on failure. */
const char *bl_add_choice(bl_pool *pool, const char *choices, const char *name);

/** The option "seed". */
uint64_t bl_option_seed(bl_options *options);

/** False if a getter failed, or if an option was never read and so does not apply to `job`. */
bool bl_options_finish(const bl_options *options, const char *job);

/** Whole-string parses, for values inside lists. Reals are finite. */
bool bl_parse_integer(const char *text, int64_t *value);
bool bl_parse_real(const char *text, double *value);

#endif
