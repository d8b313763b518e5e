/* Options as flags, and jobs as command lines. */
#ifndef BL_CLI_SPELLING_H
#define BL_CLI_SPELLING_H

#include "cli/command.h"

/** The letter of an option's short flag, or 0. */
char bl_flag_letter(const char *name);

/** For ballast_context_set_spelling. */
ballast_spell_fn bl_spell_flag;

/** The text as one word of a shell command. */
const char *bl_word(const bl_invocation *job, const char *text);

/** The flags for a JSON list of options from position `first` on, each after a blank. */
const char *bl_spell_options(const bl_invocation *job, const ballast_method *method,
                             const json_t *options, size_t first);

/** The command line for one of the calls that a job suggests. */
const char *bl_spell_call(const bl_invocation *job, const json_t *call);

#endif
