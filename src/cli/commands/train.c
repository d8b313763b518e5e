#include <string.h>

#include "base/texts.h"
#include "cli/models.h"
#include "cli/summary.h"
#include "io/hdf5/stored.h"
#include "io/write/model_file.h"
#include "table/classes.h"
#include "weigh/weights.h"

static const bl_flag flags[] = {
    {"learner", "NAME", "see above; default auto, or boost in an ensemble", BL_FLAG_OPTION},
    {"class-weight", "none|balanced", "weigh the classes to equal totals", BL_FLAG_OPTION},
    {"cost", "CLASS=COST,...", "weigh each class by what missing one of its rows costs",
     BL_FLAG_OPTION},
    {"ensemble", "NAME", "see above", BL_FLAG_OPTION},
    {"members", "N", "the fits in an ensemble, or the trees of an isolation forest",
     BL_FLAG_OPTION},
    {"class", "VALUE", "train a learner without labels on this class alone", BL_FLAG_OPTION},
    {"nu", "SHARE", "one-class: the share of rows taken for outliers, default 0.1", BL_FLAG_OPTION},
    {"centres", "N", "one-class: kernel centres, default 256", BL_FLAG_OPTION},
    {"estimator", "ade|cd|pcd|score|nce", "energy: how it is fitted, default ade", BL_FLAG_OPTION},
    {"sampler", "hmc|langevin", "energy: the sampler's layers, default langevin", BL_FLAG_OPTION},
    {"steps", "T", "energy: how many such layers, default 3; 0 leaves them out", BL_FLAG_OPTION},
    {"iterations", "N", "energy: training steps, default 1500", BL_FLAG_OPTION},
    {"rate", "R", "energy: the learning rate, default 0.005", BL_FLAG_OPTION},
    {0}};

static void describe(FILE *out)
{
    fputs("Learners:\n", out);
    for (int i = 0; bl_learner_at(i); i++)
        fprintf(out, "  %-15s %s\n", bl_learner_at(i)->name, bl_learner_at(i)->summary);
    fputs("\nLearners that need no labels:\n", out);
    for (int i = 0; bl_scorer_at(i); i++)
        fprintf(out, "  %-15s %s\n", bl_scorer_at(i)->name, bl_scorer_at(i)->summary);
    fputs("\nEnsembles:\n", out);
    for (int i = 0; bl_ensemble_at(i); i++)
        fprintf(out, "  %-15s %s\n", bl_ensemble_at(i)->name, bl_ensemble_at(i)->summary);
}

/* Rows that ballast resampled remember the class counts that they came from. */
static bool recall_original_shares(bl_job *job, const bl_table *table, ballast_model *model)
{
    json_auto_t *stored = bl_stored_json(job->ctx, table->shards[0].name, "summary");
    json_auto_t *classes = bl_classes_json(&model->classes);
    const json_t *before = json_object_get(stored, "counts_before");
    if (!before || !json_equal(classes, json_object_get(stored, "classes")))
        return bl_ok(job->ctx);
    double *shares = BL_NEW(job->pool, double, model->classes.count);
    if (!shares)
        return false;
    for (int j = 0; j < model->classes.count; j++)
        shares[j] = json_number_value(json_array_get(before, (size_t)j));
    bl_scale_to_sum_one(shares, model->classes.count);
    model->original_shares = shares;
    return true;
}

static bool run(bl_job *job)
{
    bl_destination destination;
    bl_input input;
    bool unlabelled =
        bl_scorer_named(bl_job_text(job, "learner", "")) && !bl_option_given(&job->flags, "class");
    bl_read_request request =
        bl_job_learning_request(job, unlabelled ? BL_LABEL_OPTIONAL : BL_LABEL_REQUIRED);
    if (!bl_job_destination(job, &destination) ||
        !bl_job_read(job, &request, &destination, &input) ||
        ballast_train(job->ctx, &input.table, job->options, &job->result) != BALLAST_OK)
        return false;
    ballast_model model = *ballast_result_model(job->result);
    if (model.kind == BL_MODEL_CLASSIFIER) {
        if (!recall_original_shares(job, &input.table, &model))
            return false;
        bl_result_set(job->result, "original_shares",
                      bl_json_reals(model.original_shares, model.classes.count));
    }
    bl_phase(job->ctx, "write");
    bl_record record = bl_job_record(job, &input, NULL);
    return bl_write_model(job->ctx, &destination, &record, &model);
}

static void print_density(const json_t *fit, const char *path, FILE *out)
{
    const double kept = json_number_value(json_object_get(fit, "log_likelihood"));
    const double start = json_number_value(json_object_get(fit, "start_log_likelihood"));
    if (bl_integer_at(fit, "kept_iteration") == 0)
        fprintf(out,
                "The model is the Gaussian that training starts from, since nothing later fitted "
                "the held-out rows better: about %.2f nats a row.\n",
                kept);
    else
        fprintf(out,
                "Held-out rows have a log-likelihood of about %.2f nats, against %.2f under the "
                "Gaussian that training starts from.\n",
                kept, start);
    if (path)
        fprintf(out, "Draw new rows with ballast sample -m %s --rows N -o OUT\n", path);
}

static void print(const bl_job *job, FILE *out)
{
    const ballast_model *model = ballast_result_model(job->result);
    const char *path = bl_shell_word(job->pool, bl_job_text(job, "output", ""));
    bl_print_verdict(job, out);
    fprintf(out, "  features  %d\n", model->fitted.columns);
    if (strcmp(model->fitted.learner, bl_energy_scorer.name) == 0) {
        print_density(json_object_get(job->summary, "fit"), path, out);
        bl_print_report_hint(job, out);
    }
    if (!json_equal(json_object_get(job->summary, "trained_shares"),
                    json_object_get(job->summary, "original_shares")) &&
        model->kind == BL_MODEL_CLASSIFIER)
        fputs("Its probabilities are for the rebalanced classes; add --class-shares original to "
              "move them back.\n",
              out);
    if (path)
        fprintf(
            out,
            "Next: ballast evaluate -m %s -i HELD_OUT, or ballast predict -m %s -i NEW -o OUT\n",
            path, path);
}

const bl_command bl_train_command = {
    .name = "train",
    .order = 30,
    .purpose = "fit a classifier, an outlier model or a density",
    .usage = "-i SPEC -o MODEL [FLAGS]",
    .examples =
        "mpirun ballast train -i train/ --weight weights.h5:/weight --learner boost -o model.h5\n"
        "ballast train -i train.h5 --ensemble easy -o model.h5\n"
        "ballast train -i train.h5 --learner isolation --class 0 -o model.h5",
    .flags = {bl_input_flags, flags, bl_feature_flags, bl_label_flags, bl_fold_by_flags,
              bl_time_flags, bl_seed_flags, bl_output_flags},
    .describe = describe,
    .run = run,
    .print = print};
