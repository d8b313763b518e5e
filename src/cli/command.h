/* Commands. commands/NAME.c defines `const bl_command bl_NAME_command`, and the build lists them;
 * parsing, help, --json, --stats, progress, warnings and exit codes are shared. */
#ifndef BL_CLI_COMMAND_H
#define BL_CLI_COMMAND_H

#include <stdio.h>

#include "base/options.h"
#include "table/result.h"

typedef enum bl_flag_role {
    BL_FLAG_OPTION,   /* passed on to the library as "name=value", and stored */
    BL_FLAG_SETTING,  /* read by the command itself, and stored */
    BL_FLAG_UNSTORED, /* read by the command itself; cannot change the result */
} bl_flag_role;

/* Lists of flags end with a zeroed entry. */
typedef struct bl_flag {
    const char *name;
    const char *argument; /* as shown in help; NULL for a switch */
    const char *help;
    bl_flag_role role;
    char letter;
    bool repeatable; /* a list of paths, which also takes the bare words that follow it */
} bl_flag;

enum { BL_MAX_FLAG_LISTS = 12 };

typedef struct bl_job bl_job;

typedef struct bl_command {
    const char *name;     /* "weigh covariate" */
    int order;            /* its place in the list of commands */
    const char *operands; /* bare words as shown in help, such as "METHOD"; NULL if none */
    const char *purpose;  /* one line */
    const char *usage;    /* what follows the name and the operands */
    const char *examples; /* whole command lines, one per line */
    /* --help, --json, --stats and --quiet are added to these. */
    const bl_flag *flags[BL_MAX_FLAG_LISTS];
    /** More help, such as a table of methods. May be NULL. */
    void (*describe)(FILE *out);
    /** Collective. Does the work and fills job->summary, with "rows" at least. */
    bool (*run)(bl_job *job);
    /** On rank 0, after success: the verdict, a few figures, and what to do next. */
    void (*print)(const bl_job *job, FILE *out);
} bl_command;

struct bl_job {
    bl_context *ctx;
    bl_pool *pool; /* lives until the program ends */
    const bl_command *command;
    const char **operands; /* NULL-terminated */
    int operand_count;
    const char **options; /* the BL_FLAG_OPTION flags that were given, for the library */
    bl_options flags;     /* every flag that was given, for the bl_option_ getters */
    bool *continues;      /* per entry of flags: a bare word that extends the flag before it */
    json_t *settings, *summary;
    ballast_result *result; /* destroyed when the program ends */
    double started;         /* by MPI_Wtime */
    struct bl_sizing *sizing;
};

/** Local. The last value of a flag, or fallback. */
const char *bl_job_text(const bl_job *job, const char *name, const char *fallback);

/** Local. Every value of a repeatable flag, NULL-terminated; NULL if there is none. */
const char **bl_job_list(bl_job *job, const char *name);

/** Local. Add "name=value", or a bare name, to job->options. */
bool bl_job_add_option(bl_job *job, const char *option);

/** Local. Merge job->result, if any, and the warnings so far into the summary and settings. */
void bl_job_collect(bl_job *job);

/** Local. A number of the summary; NaN if there is none. */
double bl_job_number(const bl_job *job, const char *key);

#endif
