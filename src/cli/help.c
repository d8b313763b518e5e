#include "cli/help.h"

#include <string.h>

#include "cli/parse.h"
#include "cli/spelling.h"

enum { LINE_WIDTH = 100, HELP_COLUMN = 30 };

static const char *summary_of(const ballast_method *job)
{
    return job->summary ? job->summary : job->base->summary;
}

void bl_print_overview(FILE *out)
{
    fputs("ballast corrects distribution shift and class imbalance in HDF5 data, on any number of\n"
          "MPI ranks and with the same bits on all of them.\n\n"
          "Usage: [mpirun | srun] ballast COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (const ballast_method *const *each = ballast_file_jobs(); *each; each++)
        fprintf(out, "  %-17s %s\n", (*each)->name, summary_of(*each));
    fputs(
        "\nExamples:\n"
        "  ballast inspect -i train/\n"
        "  mpirun ballast weigh covariate -i 'train/*.h5' --target live/ -o weights.h5\n"
        "  mpirun ballast resample smote -i train/ -o balanced --shards 16\n\n"
        "`ballast COMMAND --help` lists a command's flags; `ballast --version` names the release.\n"
        "Exit codes: 0 done, 1 failure while running, 2 bad flags or input, 3 the data cannot\n"
        "support the correction, 75 stopped, and can resume.\n",
        out);
}

void bl_print_wrapped(const char *text, int indent, FILE *out)
{
    int column = indent;
    for (bool joined = false; *text;) {
        int length = (int)strcspn(text, " ");
        /* Only a long list is broken after its commas. */
        if (indent + length > LINE_WIDTH || joined)
            length = BL_MIN(length, (int)strcspn(text, ",") + 1);
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent && !joined ? " " : "", length, text);
        joined = text[length] != ' ';
        text += length + !joined;
    }
    fputc('\n', out);
}

/* owners is empty for a flag of the job itself. */
static void print_flag(const bl_invocation *job, const ballast_option *flag, const char *owners,
                       FILE *out)
{
    const char letter = bl_flag_letter(flag->name), *placeholder = bl_placeholder(flag);
    int column = letter ? fprintf(out, "  -%c", letter) : fprintf(out, "    ");
    if (flag->name[1])
        column += fprintf(out, "%c --%s", letter ? ',' : ' ', flag->name);
    if (placeholder)
        column += fprintf(out, " %s", placeholder);
    if (flag->words && (flag->type == BALLAST_INTEGER || flag->type == BALLAST_REAL))
        column += fprintf(out, "|%s", flag->words);
    if (column + 2 > HELP_COLUMN)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    bl_print_wrapped(bl_text(job, "%s%s%s%s%s", owners, *owners ? ": " : "", flag->help,
                             flag->fallback ? "; default " : "",
                             flag->fallback ? flag->fallback : ""),
                     HELP_COLUMN, out);
}

/* Each kind once, though several options may choose among it. */
static void print_methods(const ballast_method *job, FILE *out)
{
    static const char *const headings[] = {
        [BALLAST_CLASSIFIER] = "Classifiers",
        [BALLAST_SCORER] = "Learners that need no labels",
        [BALLAST_ENSEMBLE] = "Ensembles",
        [BALLAST_RATIO_METHOD] = "Other methods",
        [BALLAST_SHARE_METHOD] = "Methods",
        [BALLAST_ENERGY_ESTIMATOR] = "Estimators of energy models",
        [BALLAST_OVER_SAMPLER] = "Methods that add rows",
        [BALLAST_UNDER_SAMPLER] = "Methods that drop rows",
        [BALLAST_CLEANER] = "Cleaners, which take no count",
        [BALLAST_WEIGHTED_SAMPLER] = "For trainers that take no weights",
        [BALLAST_EXAMPLE] = "Names",
        [BALLAST_MATCHING_SAMPLER] = "Methods that match a distribution"};
    const ballast_option *option;
    bool listed[BL_COUNT(headings)] = {0};
    const ballast_method *method, *other;
    for (int i = 0; (option = ballast_option_at(job, i, NULL)); i++) {
        for (int m = 0; (method = ballast_method_at(option, m)); m++) {
            if (listed[method->kind])
                continue;
            listed[method->kind] = true;
            fprintf(out, "%s:\n", headings[method->kind]);
            for (int n = m; (other = ballast_method_at(option, n)); n++)
                if (other->kind == method->kind)
                    fprintf(out, "  %-15s %s\n", other->name, other->summary);
            fputc('\n', out);
        }
    }
}

static bool reads_alike(const ballast_option *a, const ballast_option *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->help, b->help) == 0 &&
           strcmp(a->fallback ? a->fallback : "", b->fallback ? b->fallback : "") == 0;
}

/* The methods that have the option at `index` or one that reads alike; NULL if that is not the
 * first. */
static const char *owners_of(const bl_invocation *job, int index)
{
    const ballast_option *option = ballast_option_at(job->job, index, NULL), *other;
    const ballast_method *owner;
    const char *owners = "";
    for (int i = 0; (other = ballast_option_at(job->job, i, &owner)); i++) {
        if (!reads_alike(option, other))
            continue;
        if (i < index)
            return NULL;
        if (!strstr(bl_text(job, " %s,", owners), bl_text(job, " %s,", owner->name)))
            owners = bl_text(job, "%s%s%s", owners, *owners ? ", " : "", owner->name);
    }
    return owners;
}

static void print_flags(const bl_invocation *job, FILE *out)
{
    const ballast_option *option;
    const ballast_method *owner;
    fputs("Flags:\n", out);
    for (int i = 0; (option = ballast_option_at(job->job, i, &owner)); i++)
        if (owner->kind == BALLAST_JOB && !(option->flags & BALLAST_OPERAND))
            print_flag(job, option, "", out);
    for (option = bl_program_flags; option->name; option++)
        print_flag(job, option, "", out);
    const char *heading = "\nFlags of methods:\n";
    for (int i = 0; (option = ballast_option_at(job->job, i, &owner)); i++) {
        const char *owners = owner->kind == BALLAST_JOB ? NULL : owners_of(job, i);
        if (owners) {
            fputs(heading, out);
            heading = "";
            print_flag(job, option, owners, out);
        }
    }
}

void bl_print_help(const bl_invocation *job, FILE *out)
{
    const bl_command *command = bl_command_for(job->job);
    const ballast_option *operand = bl_operand_of(job->job);
    fprintf(out, "ballast %s: %s\n\nUsage: ballast %s%s%s %s\n\n", job->name, summary_of(job->job),
            job->name, operand ? " " : "", operand ? bl_placeholder(operand) : "", command->usage);
    if (operand)
        bl_print_wrapped(bl_text(job, "%s: %s.", bl_placeholder(operand), operand->help), 0, out);
    if (command->notes)
        bl_print_wrapped(command->notes, 0, out);
    fputs(operand || command->notes ? "\n" : "", out);
    print_methods(job->job, out);
    print_flags(job, out);
    fputs("\nExamples:\n", out);
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}
