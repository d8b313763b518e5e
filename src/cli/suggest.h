/* Command lines that a job suggests, quoted for the shell. All local; texts are in the job's pool,
 * and NULL on failure. */
#ifndef BL_CLI_SUGGEST_H
#define BL_CLI_SUGGEST_H

#include "cli/command.h"

/** line with " --name value" appended, or " -n value" for a name of one letter. A NULL line or
 * value, from an earlier failure, gives NULL. */
const char *bl_append_flag(const bl_job *job, const char *line, const char *name,
                           const char *value);

/** line with those of the flags in names, written "input,label", that the job was given. They must
 * take values. */
const char *bl_repeat_flags(bl_job *job, const char *line, const char *names);

#endif
