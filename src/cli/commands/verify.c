#include "cli/summary.h"

enum { DIFFERENCES_SHOWN = 20 };

static void print(const bl_invocation *job, FILE *out)
{
    const json_t *differences = json_object_get(job->summary, "differences");
    const size_t count = json_array_size(differences);
    const bool repeated = bl_job_number(job, "reruns") > 0;
    if (count > 0)
        fprintf(out, "Not verified: %zu difference%s.\n", count, count > 1 ? "s" : "");
    else
        fprintf(out, "Verified: %s.\n",
                repeated ? "nothing has changed, and a rerun gives the same result"
                : bl_job_number(job, "inputs") > 0 ? "the output and its inputs are unchanged"
                                                   : "the output is unchanged");
    for (size_t i = 0; i < BL_MIN(count, DIFFERENCES_SHOWN); i++)
        fprintf(out, "  %s\n", json_string_value(json_array_get(differences, i)));
    if (count > DIFFERENCES_SHOWN)
        fprintf(out, "  and %zu more; --json lists them all\n", count - DIFFERENCES_SHOWN);
    if (count == 0)
        fprintf(out, "  output files  %.0f\n  input files   %.0f\n", bl_job_number(job, "files"),
                bl_job_number(job, "inputs"));
    if (count > 0 && !repeated && bl_given(job, "rerun"))
        fputs("The job was not rerun; that needs an unchanged output and inputs.\n", out);
}

static void judge(const bl_invocation *job)
{
    const json_t *differences = json_object_get(job->summary, "differences");
    const char *warning =
        json_string_value(json_array_get(json_object_get(job->summary, "warnings"), 0));
    if (json_array_size(differences) > 0)
        ballast_context_fail(job->context, BALLAST_ERR_INPUT,
                             bl_text(job, "%s%s%s%s",
                                     json_string_value(json_array_get(differences, 0)),
                                     json_array_size(differences) > 1 ? " (and more differs)" : "",
                                     warning ? "; " : "", warning ? warning : ""));
}

const bl_command bl_verify_command = {
    .name = "verify",
    .usage = "[--rerun] [FLAGS]",
    .notes = "The exit code is 0 if all match, and 2 otherwise.",
    .examples = "ballast verify weights.h5\n"
                "mpirun ballast verify balanced/ --rerun\n"
                "ballast verify run7/model.h5 --from run7 --moved /scratch/train=/archive/train",
    .print = print,
    .judge = judge};
