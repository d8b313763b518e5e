#ifndef BL_CLI_HELP_H
#define BL_CLI_HELP_H

#include "cli/command.h"

void bl_print_overview(FILE *out);
void bl_print_help(const bl_invocation *job, FILE *out);

/** Lines of text that start at column indent, where the cursor is. */
void bl_print_wrapped(const char *text, int indent, FILE *out);

#endif
