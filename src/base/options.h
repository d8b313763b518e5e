/* The options that a job was given, read through their descriptors. All local.
 *
 * A job reads what applies before it starts work, and then calls bl_options_finish. A getter that
 * meets a bad value records the failure and returns a harmless one, so only that last call needs a
 * check. Values read, defaults included, are noted in `settings`, to be stored. */
#ifndef BL_BASE_OPTIONS_H
#define BL_BASE_OPTIONS_H

#include "base/catalogue.h"

typedef struct bl_entry {
    const char *name, *value; /* the value of a bare name is empty */
    bool continues;           /* written as name+=value */
    bool read;
} bl_entry;

typedef struct bl_options {
    bl_pool *pool;
    const ballast_method *job; /* that they were given to */
    bl_entry *entries;
    int64_t count, capacity;
    json_t *settings; /* borrowed; may be NULL */
} bl_options;

extern const ballast_option bl_seed_option, bl_memory_option, bl_scratch_option;

/* A job that lists these streams what does not fit in its memory. It need not read them, as
 * sizing/streaming.h does. */
#define BL_STREAMING_OPTIONS &bl_memory_option, &bl_scratch_option

/** From "name=value" texts, which are NULL or NULL-terminated, and borrowed. In pool; NULL on
 * failure. Of a repeated name the last counts. */
bl_options *bl_options_open(bl_pool *pool, const ballast_method *job, const char *const *texts);

/** A copy, in pool, that can be read without a trace in the original; NULL on failure. */
bl_options *bl_options_copy(bl_pool *pool, const bl_options *options);

/** As if it had been given. A NULL value, from a failed allocation, gives false. */
bool bl_options_add(bl_options *options, const char *name, const char *value);

/** The same unless it was given, for a default that depends on something else. */
void bl_options_default(bl_options *options, const ballast_option *option, const char *value);

/** Fails on a name that is nowhere in the job's tree, and on a bad value of the job's own options
 * or of those of a method that they name. Reads nothing. */
bool bl_options_check(const bl_options *options);

/** False if a getter failed, or if an option was never read and so does not apply to `subject`. */
bool bl_options_finish(const bl_options *options, const char *subject);

/* The getters. With NULL options they give the default. Without value or default they give NULL or
 * 0, and for the word that stands for a number, -1. */
bool bl_option_given(const bl_options *options, const ballast_option *option);
bool bl_option_switch(bl_options *options, const ballast_option *option);
const char *bl_option_text(bl_options *options, const ballast_option *option);
int64_t bl_option_integer(bl_options *options, const ballast_option *option);
double bl_option_real(bl_options *options, const ballast_option *option);
uint64_t bl_option_seed(bl_options *options);

/** The position of the value among the option's words. */
int bl_option_choice(bl_options *options, const ballast_option *option);

/** For a list: a bit for the position of each item among the words; 0 if there are no words. */
unsigned bl_option_set(bl_options *options, const ballast_option *option);

/** The descriptor that the value names, after bl_options_take for it. */
const void *bl_option_method(bl_options *options, const ballast_option *option);

/** Reads an option of any type. Gives what its getter does as a number, or 0 for a text. */
double bl_option_number(bl_options *options, const ballast_option *option);

/** Reads all that a method declares, so that it can use the getters later without a check. */
void bl_options_take(bl_options *options, const ballast_method *method);

/** The value or default as it is written, without reading it; NULL if there is none. */
const char *bl_option_value(const bl_options *options, const ballast_option *option);

/** Every value of an option that may be repeated, NULL-terminated; NULL if there is none. */
const char **bl_option_list(const bl_options *options, const ballast_option *option);

/** Whole-string parses, for values inside lists. Reals are finite. */
bool bl_parse_integer(const char *text, int64_t *value);
bool bl_parse_real(const char *text, double *value);

/** Bytes as Slurm writes them: mebibytes, unless K, M, G or T follows. */
bool bl_parse_size(const char *text, double *bytes);

#endif
