#include <math.h>

#include "cli/models.h"
#include "cli/predictions.h"
#include "cli/summary.h"

static const bl_flag flags[] = {
    {"predictions", "COL",
     "in place of a model: predicted classes, one probability per class, or one score for the last",
     BL_FLAG_SETTING},
    {"threshold", "T",
     "a single score this high predicts the last class; default 0.5 for probabilities, else 0",
     BL_FLAG_OPTION},
    {"class", "VALUE", "for a model that scores outliers: the ordinary class, default the larger",
     BL_FLAG_OPTION},
    {"output", "PATH", "also store the figures, for ballast report", BL_FLAG_UNSTORED, 'o'},
    {0}};

static bool read_predictions(bl_job *job, const char *column, const bl_destination *destination,
                             bl_input *input, bl_table *table)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_REQUIRED);
    bl_read_as_predictions(&request, column);
    if (!bl_job_read(job, &request, destination, input))
        return false;
    *table = input->table;
    bool hard = false;
    /* With a threshold, whole numbers are scores too. */
    return bl_option_given(&job->flags, "threshold") ||
           (bl_add_predicted_classes(job, table) &&
            bl_predicted_positions(job, &table->classes, "input", table, &hard) &&
            (!hard || bl_job_add_option(job, "hard")));
}

static bool run(bl_job *job)
{
    const char *predictions = bl_job_text(job, "predictions", NULL);
    if (!predictions == !bl_option_given(&job->flags, "model"))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "give either -m MODEL or --predictions COL");
    bl_destination named;
    const bl_destination *destination = bl_option_given(&job->flags, "output") ? &named : NULL;
    if (destination && !bl_job_destination(job, &named))
        return false;
    const ballast_model *model = predictions ? NULL : bl_job_load_model(job, destination);
    bl_input input;
    bl_table table;
    if (predictions) {
        if (!read_predictions(job, predictions, destination, &input, &table))
            return false;
    } else {
        if (!model)
            return false;
        bl_label_need need =
            model->kind == BL_MODEL_CLASSIFIER ? BL_LABEL_REQUIRED : BL_LABEL_OPTIONAL;
        if (!bl_job_read_for_model(job, model, bl_job_source_request(job, need), destination,
                                   &input))
            return false;
        table = input.table;
    }
    return ballast_evaluate(job->ctx, model, &table, job->options, &job->result) == BALLAST_OK &&
           (!destination || bl_job_write(job, destination, &input, NULL));
}

static void print(const bl_job *job, FILE *out)
{
    static const char *const metrics[] = {
        "accuracy", "balanced_accuracy", "precision",         "recall", "f1",      "g_mean",
        "mcc",      "roc_auc",           "average_precision", "brier",  "log_loss"};
    bl_print_verdict(job, out);
    if (json_object_get(job->summary, "log_likelihood")) {
        fputs("Next: compare it with another model's on the same rows; higher is better.\n", out);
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
    .order = 32,
    .purpose = "exact metrics of a model, or of your own predictions",
    .usage = "-i SPEC (-m MODEL | --predictions COL) [FLAGS]",
    .examples = "mpirun ballast evaluate -m model.h5 -i test/\n"
                "ballast evaluate -i test.h5 --predictions scores.h5:/score --weight /w --json",
    .flags = {bl_input_flags, bl_model_flags, flags, bl_decision_flags, bl_feature_flags,
              bl_label_flags, bl_seed_flags, bl_output_flags},
    .run = run,
    .print = print};
