/* From the words of a command line to a job. All local; every rank comes to the same answer. */
#ifndef BL_CLI_PARSE_H
#define BL_CLI_PARSE_H

#include "cli/command.h"

enum { BL_MAX_FLAGS = 64 };

/** All commands, in the order of the help; NULL past the end. */
const bl_command *bl_command_at(int index);

/** Fills flags with the command's own and the shared ones, and gives their number. Of two with
 * one name the first counts, so a command can reword a shared flag. */
int bl_command_flags(const bl_command *command, const bl_flag *flags[BL_MAX_FLAGS]);

/** words is NULL-terminated and follows the program's name. The setting "words" is the same command
 * line in a standard order, without the flags that cannot change the result. */
bool bl_parse_command_line(bl_job *job, const char **words);

/** For a job that tells `-i a b` from `-i a -i b`: make the stored words do so too. */
void bl_store_input_groups(bl_job *job);

#endif
