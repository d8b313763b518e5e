#include <string.h>

#include "cli/summary.h"

enum { NAMES_SHOWN = 40, CLASSES_SHOWN = 20, LINE_WIDTH = 100, MAX_PATH_WIDTH = 48 };

/* Names come from the file, and must not steer the terminal. Returns the bytes printed. */
static int print_value(const json_t *value, FILE *out)
{
    if (json_is_integer(value))
        return fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    for (const char *at = text; *at; at++)
        fputc((unsigned char)*at < ' ' ? '?' : *at, out);
    return (int)strlen(text);
}

static void print_list(const json_t *list, const char *before, const char *between, FILE *out)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        fputs(i ? between : before, out);
        print_value(json_array_get(list, i), out);
    }
}

static void print_columns(const json_t *dataset, FILE *out)
{
    const json_t *names = json_object_get(dataset, "column_names");
    const json_t *types = json_object_get(dataset, "column_types");
    int width = LINE_WIDTH;
    for (size_t i = 0; i < BL_MIN(json_array_size(names), NAMES_SHOWN); i++) {
        const json_t *name = json_array_get(names, i), *type = json_array_get(types, i);
        fputs(i ? "," : "", out);
        if (width + (int)(json_string_length(name) + json_string_length(type)) + 4 > LINE_WIDTH - 2)
            width = fprintf(out, "\n     ");
        width += fprintf(out, " ") + 1;
        width += print_value(name, out);
        if (!json_equal(type, json_object_get(dataset, "type")))
            width += fprintf(out, " (%s)", json_string_value(type));
    }
    if (json_array_size(names) > NAMES_SHOWN)
        fprintf(out, "\n      and %zu more, which --json lists",
                json_array_size(names) - NAMES_SHOWN);
}

static void print_datasets(const json_t *datasets, FILE *out)
{
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(datasets); i++)
        width =
            BL_MAX(width, json_string_length(json_object_get(json_array_get(datasets, i), "path")));
    for (size_t i = 0; i < json_array_size(datasets); i++) {
        const json_t *dataset = json_array_get(datasets, i);
        fputs("  ", out);
        int used = print_value(json_object_get(dataset, "path"), out);
        fprintf(out, "%*s ", BL_MAX((int)BL_MIN(width, MAX_PATH_WIDTH) - used, 0), "");
        print_list(json_object_get(dataset, "shape"), " ", " x ", out);
        fputc(' ', out);
        print_value(json_object_get(dataset, "type"), out);
        print_list(json_object_get(dataset, "storage"), ", ", ", ", out);
        print_columns(dataset, out);
        fputc('\n', out);
    }
}

static void print_categorical(const json_t *names, FILE *out)
{
    if (json_array_size(names) > NAMES_SHOWN) {
        fprintf(out, "The file marks %zu of them as categories", json_array_size(names));
    } else {
        print_list(names, "The file marks these as categories: ", ", ", out);
    }
    fputs(json_array_size(names) ? ".\n" : "", out);
}

static void print_classes(const bl_invocation *job, FILE *out)
{
    const json_t *classes = json_object_get(job->summary, "classes");
    const json_t *counts = json_object_get(job->summary, "counts");
    if (json_object_get(job->summary, "continuous")) {
        print_value(json_object_get(job->summary, "label"), out);
        fputs(" is a continuous label.\n", out);
        return;
    }
    if (!classes) {
        fputs("No column looks like a label; --label COL counts the classes of one.\n", out);
        return;
    }
    fputs("Classes of ", out);
    print_value(json_object_get(job->summary, "label"), out);
    fputs(":\n", out);
    for (size_t i = 0; i < BL_MIN(json_array_size(classes), CLASSES_SHOWN); i++) {
        json_int_t rows = json_integer_value(json_array_get(counts, i));
        fprintf(out, "  %12" JSON_INTEGER_FORMAT " rows %6.2f%%  ", rows,
                100 * (double)rows / BL_MAX(bl_job_number(job, "rows"), (double)BL_MAX(rows, 1)));
        print_value(json_array_get(classes, i), out);
        fputc('\n', out);
    }
    if (json_array_size(classes) > CLASSES_SHOWN)
        fprintf(out, "  and %zu more, which --json lists\n",
                json_array_size(classes) - CLASSES_SHOWN);
}

static void print(const bl_invocation *job, FILE *out)
{
    const json_t *summary = job->summary, *datasets = json_object_get(summary, "datasets");
    size_t files = json_array_size(json_object_get(summary, "files"));
    print_value(json_object_get(summary, "shown"), out);
    if (files > 1)
        fprintf(out, ", one of %zu files,", files);
    fputs(json_array_size(datasets) ? " holds:\n" : " holds no datasets.\n", out);
    print_datasets(datasets, out);
    if (!json_object_get(summary, "features")) {
        fputs("\nNo table of numbers here can be read as it is.\n", out);
        return;
    }
    fputc('\n', out);
    print_value(json_object_get(summary, "features"), out);
    fprintf(out, " gives a table of %.0f x %.0f features.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"));
    print_categorical(json_object_get(summary, "categorical"), out);
    print_classes(job, out);
    fputs("\nTo read it:\n  ", out);
    print_value(json_object_get(summary, "flags"), out);
    if (json_object_get(summary, "command_line"))
        fputs("\nFor example:\n  ", out);
    print_value(json_object_get(summary, "command_line"), out);
    fputc('\n', out);
}

static void suggest(const bl_invocation *job, const json_t *calls)
{
    const char *flags =
        bl_spell_options(job, job->job, json_object_get(job->summary, "read_with"), 0);
    json_object_del(job->summary, "read_with");
    if (*flags)
        json_object_set_new(job->summary, "flags", json_string(flags + 1));
    if (calls)
        json_object_set_new(job->summary, "command_line",
                            json_string(bl_spell_call(job, json_array_get(calls, 0))));
}

const bl_command bl_inspect_command = {.name = "inspect",
                                       .usage = "-i SPEC [FLAGS]",
                                       .examples = "ballast inspect -i events.h5\n"
                                                   "ballast inspect -i train/ --label /events:type",
                                       .print = print,
                                       .suggest = suggest};
