#include "base/texts.h"
#include "cli/models.h"
#include "io/write/predictions.h"

static const bl_flag flags[] = {
    {"rows", "N", "rows to draw, default 1000", BL_FLAG_OPTION},
    {"refine", "N",
     "Metropolis-corrected jumps and moves for each row, default 16; 0 gives the learned sampler's "
     "own draws",
     BL_FLAG_OPTION},
    {"shards", "N", "make -o a folder of N equal parts", BL_FLAG_SETTING},
    {0}};

static void describe(FILE *out)
{
    fputs("Writes /X: independent rows, with the columns and units of those that the model was\n"
          "trained on. The model comes from ballast train --learner energy.\n",
          out);
}

static bool run(bl_job *job)
{
    bl_destination destination;
    if (!bl_job_destination(job, &destination))
        return false;
    const ballast_model *model = bl_job_load_model(job, &destination);
    if (!model || ballast_sample(job->ctx, model, job->options, &job->result) != BALLAST_OK)
        return false;
    bl_phase(job->ctx, "write");
    const bl_record record = bl_job_record(job, NULL, NULL);
    return bl_write_drawn_rows(job->ctx, &destination, &record, job->result, model);
}

static void print(const bl_job *job, FILE *out)
{
    const char *path = bl_shell_word(job->pool, bl_job_text(job, "output", ""));
    fprintf(out, "Drew %.0f rows of %.0f columns into /X.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"));
    if (path)
        fprintf(out,
                "Next: see how they differ from real rows: ballast diagnose -i %s --target REAL\n",
                path);
}

const bl_command bl_sample_command = {
    .name = "sample",
    .order = 33,
    .purpose = "draw new rows from an energy model",
    .usage = "-m MODEL -o PATH [FLAGS]",
    .examples = "ballast sample -m density.h5 --rows 10000 -o drawn.h5\n"
                "mpirun ballast sample -m density.h5 --rows 1e7 --seed 1 --shards 16 -o drawn",
    .flags = {bl_model_flags, flags, bl_seed_flags, bl_output_flags},
    .describe = describe,
    .run = run,
    .print = print};
