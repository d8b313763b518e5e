#include "cli/summary.h"

static void print(const bl_invocation *job, FILE *out)
{
    enum { CLASSES_SHOWN = 20 };
    const json_t *classes = json_object_get(job->summary, "classes");
    fprintf(out, "Wrote /%s for %.0f rows.\n",
            classes ? "probability" : ballast_result_array_name(job->result, 0),
            bl_job_number(job, "rows"));
    for (size_t j = 0; j < BL_MIN(json_array_size(classes), CLASSES_SHOWN); j++) {
        fprintf(out, "  %12.0f predicted as class ",
                json_number_value(json_array_get(json_object_get(job->summary, "counts"), j)));
        json_dumpf(json_array_get(classes, j), out, JSON_ENCODE_ANY);
        fputc('\n', out);
    }
    if (json_object_get(job->summary, "outliers"))
        fprintf(out, "%.0f of them score %g or more, and count as outliers.\n",
                bl_job_number(job, "outliers"), bl_job_number(job, "threshold"));
    if (json_object_get(job->summary, "ess"))
        fprintf(out, "The effective sample size is %.0f rows.\n", bl_job_number(job, "ess"));
}

const bl_command bl_predict_command = {
    .name = "predict",
    .usage = "-m MODEL -i SPEC -o PATH [FLAGS]",
    .notes = "A classifier writes /probability and /prediction, a regression /prediction, an "
             "outlier model /score, an energy "
             "model /log_density, and a saved covariate model /weight: one entry per input row.",
    .examples =
        "mpirun ballast predict -m model.h5 -i live/ -o predictions.h5\n"
        "ballast predict -m model.h5 -i live.h5 --class-shares original --cost 1=20 -o out.h5",
    .print = print};
