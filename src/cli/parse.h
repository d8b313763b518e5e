/* From the words of a command line to a job and its options. Every rank comes to the same answer.
 */
#ifndef BL_CLI_PARSE_H
#define BL_CLI_PARSE_H

#include "cli/command.h"

/* The program's own flags, which every command takes; the list ends with a zeroed entry. */
extern const ballast_option bl_program_flags[];

/** words is NULL-terminated and follows the program's name. An unknown job or flag is passed on,
 * for the library to refuse; any other fault goes to ballast_context_fail. */
void bl_parse_command_line(bl_invocation *job, const char **words);

#endif
