#include <string.h>

#include "cli/summary.h"

enum { SHOWN_FEATURES = 3 };

static void print_method(const bl_invocation *job, FILE *out)
{
    const json_t *chosen = json_object_get(json_object_get(job->summary, "fit"), "chosen");
    fprintf(out, "  method           %s", bl_member_text(job->summary, "method"));
    for (size_t i = 0; i < json_array_size(chosen); i++)
        fprintf(out, "%s%s", i ? " + " : ", which chose ",
                json_string_value(json_array_get(chosen, i)));
    fputc('\n', out);
}

static void print_figures(const bl_invocation *job, FILE *out)
{
    const double ess = bl_job_number(job, "ess"), rows = bl_job_number(job, "rows");
    print_method(job, out);
    fprintf(out, "  domain AUC       %.3f before weighting, %.3f after (0.5: no difference)\n",
            bl_job_number(job, "auc"), bl_job_number(job, "auc_after"));
    fprintf(out, "  KL divergence    %.3f +- %.3f nats\n", bl_job_number(job, "kl"),
            bl_job_number(job, "kl_se"));
    fprintf(out, "  effective rows   %.0f of %.0f (%.0f%%)\n", ess, rows, 100 * ess / rows);
    fprintf(out, "  clipped          %.2f%% of the rows, losing %.1f%% of the weight\n",
            100 * bl_job_number(job, "clipped"), 100 * bl_job_number(job, "clipped_mass"));
    if (isfinite(bl_job_number(job, "pareto_index")))
        fprintf(out,
                "  tail index       %.2f (Pareto; above 0.7 unclipped ratios are unreliable)\n",
                bl_job_number(job, "pareto_index"));
    if (isfinite(bl_job_number(job, "max_gap")))
        fprintf(out, "  balanced         to a gap of %.1g in the means and shares\n",
                bl_job_number(job, "max_gap"));
    fprintf(out, "  out of support   %.1f%% of the target\n",
            100 * bl_job_number(job, "out_of_support"));
}

static void print_moved_features(const bl_invocation *job, FILE *out)
{
    const json_t *features = json_object_get(job->summary, "features");
    const json_t *shown[SHOWN_FEATURES] = {0};
    for (size_t i = 0; i < json_array_size(features); i++) {
        const json_t *feature = json_array_get(features, i);
        for (int place = 0; place < SHOWN_FEATURES && feature; place++) {
            if (shown[place] &&
                bl_member_number(feature, "ks") <= bl_member_number(shown[place], "ks"))
                continue;
            const json_t *displaced = shown[place];
            shown[place] = feature;
            feature = displaced;
        }
    }
    for (int place = 0; place < SHOWN_FEATURES && shown[place]; place++) {
        const char *name = json_string_value(json_object_get(shown[place], "name"));
        fprintf(out, "  %-16s ", place ? "" : "moved most");
        if (name)
            fputs(name, out);
        else
            fprintf(out, "column %.0f", bl_member_number(shown[place], "index"));
        fprintf(out, ": KS %.2f before, %.2f after\n", bl_member_number(shown[place], "ks"),
                bl_member_number(shown[place], "ks_after"));
    }
}

static void print(const bl_invocation *job, FILE *out)
{
    const char *verdict = bl_member_text(job->summary, "verdict");
    const bool shifted = strcmp(verdict, "no_shift") != 0;
    bl_print_verdict(job, out);
    print_figures(job, out);
    if (shifted)
        print_moved_features(job, out);
    bl_print_report_hint(job, out);
    if (!shifted)
        fputs("Next: train without weights; these change nothing that matters.\n", out);
    else if (strcmp(verdict, "poor_overlap") == 0)
        fputs("Next: collect source rows where the target is, or leave out the features that moved "
              "most.\n",
              out);
    else
        bl_print_weights_step(job, out);
}

const bl_command bl_weigh_covariate_command = {
    .name = "weigh covariate",
    .usage = "-i SPEC --target SPEC -o PATH [FLAGS]",
    .examples = "ballast weigh covariate -i train.h5 --target live.h5 -o weights.h5\n"
                "mpirun ballast weigh covariate -i 'train/*.h5' --target live/ --per-shard -o "
                "weights\n"
                "mpirun ballast weigh covariate -i mc/ --weight /w --target data/ --method boost "
                "--clip 10 -o weights.h5",
    .print = print};
