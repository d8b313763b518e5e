#include <string.h>

#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    const char *folder = bl_given(job, "output");
    bool shifted = json_is_true(json_object_get(job->summary, "shifted"));
    fprintf(out, "Wrote %.0f rows of %.0f columns to %s%s.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"), shifted ? "each of source and target in " : "", folder);
    const char *word = bl_word(job, folder);
    if (shifted)
        fprintf(out, "Next: ballast weigh %s -i %s/source --target %s/target -o weights.h5\n",
                strcmp(bl_given(job, "example"), "prior") == 0 ? "label" : "covariate", word, word);
    else
        fprintf(out, "Next: ballast resample smote -i %s -o balanced.h5\n", word);
}

const bl_command bl_generate_command = {
    .name = "generate",
    .usage = "-o DIR [FLAGS]",
    .notes = "A shifted pair goes to DIR/source and DIR/target.",
    .examples = "ballast generate mean -o shifted --rows 100000 --cols 16\n"
                "mpirun ballast generate clustered -o imbalanced --rows 1e7 --shards 64",
    .print = print};
