#include "cli/summary.h"

static void print_errors(const bl_invocation *job, FILE *out)
{
    static const char *const metrics[] = {"rmse", "mae", "r2", "bias", "balanced_rmse"};
    for (int i = 0; i < BL_COUNT(metrics); i++)
        if (!isnan(bl_job_number(job, metrics[i])))
            fprintf(out, "  %-18s %.5g +- %.2g\n", metrics[i], bl_job_number(job, metrics[i]),
                    bl_job_number(job, bl_text(job, "%s_se", metrics[i])));
    bl_print_report_hint(job, out);
    fputs("Next: if rare values are missed by too much, ballast compare --metric balanced_rmse "
          "ranks the remedies.\n",
          out);
}

static void print(const bl_invocation *job, FILE *out)
{
    static const char *const metrics[] = {
        "accuracy", "balanced_accuracy", "precision",         "recall", "f1",      "g_mean",
        "mcc",      "roc_auc",           "average_precision", "brier",  "log_loss"};
    bl_print_verdict(job, out);
    if (json_object_get(job->summary, "log_likelihood")) {
        fputs("Next: compare it with another model's on the same rows; higher is better.\n", out);
        return;
    }
    if (json_object_get(job->summary, "rmse")) {
        print_errors(job, out);
        return;
    }
    size_t classes = json_array_size(json_object_get(job->summary, "classes"));
    for (int i = 0; i < BL_COUNT(metrics); i++) {
        if (!isnan(bl_job_number(job, metrics[i])))
            fprintf(out, "  %-18s %.4f\n", metrics[i], bl_job_number(job, metrics[i]));
    }
    fprintf(out, "Precision, recall and f1 are %s.\n",
            classes == 2 ? "those of the last class" : "means over the classes");
    bl_print_report_hint(job, out);
    fputs("Next: if a rare class is missed too often, ballast compare ranks the remedies.\n", out);
}

const bl_command bl_evaluate_command = {
    .name = "evaluate",
    .usage = "-i SPEC (-m MODEL | --predictions COL) [FLAGS]",
    .examples = "mpirun ballast evaluate -m model.h5 -i test/\n"
                "ballast evaluate -i test.h5 --predictions scores.h5:/score --weight /w --json",
    .print = print};
