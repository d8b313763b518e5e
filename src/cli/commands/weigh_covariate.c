#include <math.h>
#include <string.h>

#include "cli/models.h"
#include "cli/summary.h"
#include "report/record.h"
#include "weigh/covariate.h"

enum { SHOWN_FEATURES = 3 };

static const bl_flag flags[] = {
    {"method", "NAME", "how to estimate the ratio, default auto; see below", BL_FLAG_OPTION},
    {"clip", "C|none", "the largest ratio that is kept, default 20", BL_FLAG_OPTION},
    {"no-normalize", NULL, "do not divide the weights by their mean", BL_FLAG_OPTION},
    {"allow-poor-overlap", NULL, "write weights even if source and target barely overlap",
     BL_FLAG_OPTION},
    {"centres", "N",
     "kernel centres of ulsif, kliep and kmm; default 100, or 400 if that is better",
     BL_FLAG_OPTION},
    {"k", "N", "neighbours of knn, default 5", BL_FLAG_OPTION, 'k'},
    {"estimator", "NAME", "how energy fits its densities, default ade", BL_FLAG_OPTION},
    {"steps", "T", "layers of energy's sampler, default 3; 0 is quicker", BL_FLAG_OPTION},
    {"iterations", "N", "training steps of each of energy's fits, default 1500", BL_FLAG_OPTION},
    {0}};

static void describe(FILE *out)
{
    fputs("Methods:\n", out);
    for (int i = 0; bl_learner_at(i); i++)
        fprintf(out, "  %-9s %s\n", bl_learner_at(i)->name, bl_learner_at(i)->summary);
    for (int i = 0; bl_covariate_method_at(i); i++)
        fprintf(out, "  %-9s %s\n", bl_covariate_method_at(i)->name,
                bl_covariate_method_at(i)->summary);
}

/* Labels serve only to keep their column out of the features, so the default one is not read when
 * it cannot be among them: it may well hold a regression target, which is no class. */
static bl_read_request without_idle_label(const bl_job *job, bl_read_request request)
{
    if (request.label_optional && !bl_option_given(&job->flags, "features") &&
        !bl_option_given(&job->flags, "target-features") && !bl_option_given(&job->flags, "label"))
        request.label = NULL;
    return request;
}

static bool run(bl_job *job)
{
    bl_destination destination, model;
    bl_input source, target;
    bl_read_request request =
        without_idle_label(job, bl_job_learning_request(job, BL_LABEL_OPTIONAL));
    if (!bl_job_list(job, "target"))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no target was named; add --target SPEC");
    if (!bl_job_destination(job, &destination) ||
        !bl_job_model_destination(job, &destination, &model) ||
        !bl_job_read(job, &request, &destination, &source))
        return false;
    request = without_idle_label(job, bl_job_target_request(job, &source.table));
    return bl_job_read(job, &request, &destination, &target) &&
           ballast_weigh_covariate(job->ctx, &source.table, &target.table, job->options,
                                   &job->result) == BALLAST_OK &&
           bl_job_save_model(job, &model, &source, &target) &&
           bl_job_write(job, &destination, &source, &target);
}

static void print_method(const bl_job *job, FILE *out)
{
    const json_t *chosen = json_object_get(json_object_get(job->summary, "fit"), "chosen");
    fprintf(out, "  method           %s", bl_text_at(job->summary, "method"));
    for (size_t i = 0; i < json_array_size(chosen); i++)
        fprintf(out, "%s%s", i ? " + " : ", which chose ",
                json_string_value(json_array_get(chosen, i)));
    fputc('\n', out);
}

static void print_figures(const bl_job *job, FILE *out)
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
    fprintf(out, "  out of support   %.1f%% of the target\n",
            100 * bl_job_number(job, "out_of_support"));
}

static void print_moved_features(const bl_job *job, FILE *out)
{
    const json_t *features = json_object_get(job->summary, "features");
    const json_t *shown[SHOWN_FEATURES] = {0};
    for (size_t i = 0; i < json_array_size(features); i++) {
        const json_t *feature = json_array_get(features, i);
        for (int place = 0; place < SHOWN_FEATURES && feature; place++) {
            if (shown[place] && bl_number_at(feature, "ks") <= bl_number_at(shown[place], "ks"))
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
            fprintf(out, "column %.0f", bl_number_at(shown[place], "index"));
        fprintf(out, ": KS %.2f before, %.2f after\n", bl_number_at(shown[place], "ks"),
                bl_number_at(shown[place], "ks_after"));
    }
}

static void print(const bl_job *job, FILE *out)
{
    const char *verdict = bl_text_at(job->summary, "verdict");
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
    .order = 10,
    .purpose = "weights that make the source's features stand for the target's",
    .usage = "-i SPEC --target SPEC -o PATH [FLAGS]",
    .examples = "ballast weigh covariate -i train.h5 --target live.h5 -o weights.h5\n"
                "mpirun ballast weigh covariate -i 'train/*.h5' --target live/ --per-shard -o "
                "weights\n"
                "mpirun ballast weigh covariate -i mc/ --weight /w --target data/ --method boost "
                "--clip 10 -o weights.h5",
    .flags = {bl_input_flags, bl_target_flags, flags, bl_save_model_flags, bl_output_flags,
              bl_per_shard_flags, bl_feature_flags, bl_label_flags, bl_fold_flags, bl_fold_by_flags,
              bl_method_flags},
    .describe = describe,
    .run = run,
    .print = print};
