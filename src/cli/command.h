/* What the program adds to each job of ballast/io.h: examples, and a summary for people.
 * commands/NAME.c defines `const bl_command bl_NAME_command`, and the build lists them. A job that
 * has none still runs, and prints its verdict. */
#ifndef BL_CLI_COMMAND_H
#define BL_CLI_COMMAND_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#include "ballast/io.h"

#define BL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define BL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* One command line, and what came of it. Its texts live until the program ends. */
typedef struct bl_invocation {
    ballast_context *context;
    const char *name;          /* of the job, as it was typed */
    const ballast_method *job; /* NULL if there is none of that name */
    const char **options;      /* for the library */
    bool json, stats, quiet, help;
    ballast_result *result;
    json_t *summary;
} bl_invocation;

typedef struct bl_command {
    const char *name;
    const char *usage;    /* what follows the name and the operands */
    const char *notes;    /* a paragraph of help; may be NULL */
    const char *examples; /* whole command lines, one per line */
    /** On rank 0, after success: the verdict, a few figures, and what to do next. May be NULL. */
    void (*print)(const bl_invocation *job, FILE *out);
    /** May be NULL. Before printing, adds the command lines that the job suggests to its summary.
     */
    void (*suggest)(const bl_invocation *job, const json_t *calls);
    /** May be NULL. After printing, fails if what the job found out is bad news. */
    void (*judge)(const bl_invocation *job);
} bl_command;

/** Never NULL. */
const bl_command *bl_command_for(const ballast_method *job);

/** NULL if there is none. */
const ballast_method *bl_job_named(const char *name);

/** The option that bare words go to; NULL if there is none. */
const ballast_option *bl_operand_of(const ballast_method *job);

/** What stands for an option's value in help; NULL for a switch. */
const char *bl_placeholder(const ballast_option *option);

/** The last value of an option; NULL if it was not given. */
const char *bl_given(const bl_invocation *job, const char *name);

/** Formatted text; empty, and the job fails, if memory runs out. */
const char *bl_text(const bl_invocation *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A member of a JSON object; the empty text or NaN if there is none of that type. */
static inline const char *bl_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double bl_member_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : (double)NAN;
}

static inline double bl_job_number(const bl_invocation *job, const char *key)
{
    return bl_member_number(job->summary, key);
}

#endif
