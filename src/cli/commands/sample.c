#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    const char *path = bl_word(job, bl_given(job, "output"));
    fprintf(out, "Drew %.0f rows of %.0f columns into /X.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"));
    fprintf(out, "Next: see how they differ from real rows: ballast diagnose -i %s --target REAL\n",
            path);
}

const bl_command bl_sample_command = {
    .name = "sample",
    .usage = "-m MODEL -o PATH [FLAGS]",
    .notes = "Writes /X: independent rows, with the columns and units of those that the model was "
             "trained on, and images in their shape. The model comes from ballast train --learner "
             "energy.",
    .examples = "ballast sample -m density.h5 --rows 10000 -o drawn.h5\n"
                "mpirun ballast sample -m density.h5 --rows 1e7 --seed 1 --shards 16 -o drawn",
    .print = print};
