#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    const char *path = bl_given(job, "output");
    const json_t *label = json_object_get(job->summary, "label");
    fprintf(out, "Imported %.0f rows of %.0f features to %s.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"), path);
    if (json_is_integer(label))
        fprintf(out, "  label           column %.0f\n", json_number_value(label));
    else
        fprintf(out, "  label           %s\n",
                json_is_null(label) ? "none" : json_string_value(label));
    fprintf(out, "  header          %s\n  categorical     %zu\n  missing values  %.0f\n",
            json_is_true(json_object_get(job->summary, "header")) ? "yes" : "no",
            json_array_size(json_object_get(job->summary, "categorical")),
            bl_job_number(job, "missing"));
    size_t dates = json_array_size(json_object_get(job->summary, "dates"));
    if (dates > 0)
        fprintf(out, "  dates           %zu, as seconds since 1970-01-01\n", dates);
    const char *word = bl_word(job, path);
    fprintf(out, "Next: ballast inspect -i %s\n", word);
}

const bl_command bl_import_command = {
    .name = "import",
    .usage = "-o OUT.h5 [FLAGS]",
    .notes = "The features go to /X and the label to /y. Text columns become categories, dates "
             "seconds since 1970, and missing values NaN. The delimiter, decimal mark, title rows "
             "and header are found from the file. Where it is ambiguous, import stops and names "
             "the flag that settles it.",
    .examples = "ballast import bank.csv -o bank.h5\n"
                "ballast import export.csv --label fraud --exclude id --decimal , -o table.h5\n"
                "mpirun ballast import day*.tsv -o table --shards 16",
    .print = print};
