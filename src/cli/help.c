#include "cli/help.h"

#include <string.h>

#include "cli/parse.h"

enum { LINE_WIDTH = 100, HELP_COLUMN = 30 };

void bl_print_overview(FILE *out)
{
    fputs("ballast corrects distribution shift and class imbalance in HDF5 data, on any number of\n"
          "MPI ranks and with the same bits on all of them.\n\n"
          "Usage: [mpirun | srun] ballast COMMAND [FLAGS]\n\nCommands:\n",
          out);
    const bl_command *command;
    for (int i = 0; (command = bl_command_at(i)); i++)
        fprintf(out, "  %-17s %s\n", command->name, command->purpose);
    fputs(
        "\nExamples:\n"
        "  ballast inspect -i train/\n"
        "  mpirun ballast weigh covariate -i 'train/*.h5' --target live/ -o weights.h5\n"
        "  mpirun ballast resample smote -i train/ -o balanced --shards 16\n\n"
        "`ballast COMMAND --help` lists a command's flags; `ballast --version` names the release.\n"
        "Exit codes: 0 done, 1 failure while running, 2 bad flags or input, 3 the data cannot\n"
        "support the correction.\n",
        out);
}

void bl_print_wrapped(const char *text, int indent, FILE *out)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_flag(const bl_flag *flag, FILE *out)
{
    int column = flag->letter ? fprintf(out, "  -%c", flag->letter) : fprintf(out, "    ");
    if (strlen(flag->name) > 1)
        column += fprintf(out, "%c --%s", flag->letter ? ',' : ' ', flag->name);
    if (flag->argument)
        column += fprintf(out, " %s", flag->argument);
    if (column + 2 > HELP_COLUMN)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    bl_print_wrapped(flag->help, HELP_COLUMN, out);
}

void bl_print_help(const bl_command *command, FILE *out)
{
    fprintf(out, "ballast %s: %s\n\nUsage: ballast %s%s%s %s\n\n", command->name, command->purpose,
            command->name, command->operands ? " " : "", command->operands ? command->operands : "",
            command->usage);
    if (command->describe) {
        command->describe(out);
        fputc('\n', out);
    }
    fputs("Flags:\n", out);
    const bl_flag *flags[BL_MAX_FLAGS];
    int count = bl_command_flags(command, flags);
    for (int i = 0; i < count; i++)
        print_flag(flags[i], out);
    fputs("\nExamples:\n", out);
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}
