#include "api/model.h"
#include "cli/models.h"
#include "io/write/predictions.h"

static const bl_flag flags[] = {
    {"label", "COL", "a field to keep out of the features; its values are not used",
     BL_FLAG_SETTING},
    {"weight", "COL", "weights that the rows already have, for a covariate model to multiply in",
     BL_FLAG_SETTING},
    {0}};

static void describe(FILE *out)
{
    fputs("A classifier writes /probability and /prediction, an outlier model /score, an energy\n"
          "model /log_density, and a saved covariate model /weight: one entry per input row.\n",
          out);
}

typedef struct classification {
    bl_job *job;
    const ballast_model *model;
    bl_record record;
} classification;

static const bl_result *classify(void *user, const bl_outlet *probabilities)
{
    classification *work = user;
    bl_job *job = work->job;
    if (bl_predict_into(job->ctx, work->model, &work->record.source->table, job->options,
                        probabilities, &job->result) != BALLAST_OK)
        return NULL;
    bl_phase(job->ctx, "write");
    work->record = bl_job_record(job, work->record.source, NULL);
    return job->result;
}

static bool run(bl_job *job)
{
    bl_destination destination;
    bl_input input;
    if (!bl_job_destination(job, &destination))
        return false;
    const ballast_model *model = bl_job_load_model(job, &destination);
    bl_read_request request = bl_job_source_request(job, BL_LABEL_OPTIONAL);
    request.streamed = true;
    if (request.label_optional)
        request.label = NULL;
    if (!model || !bl_job_read_for_model(job, model, request, &destination, &input))
        return false;
    if (model->kind != BL_MODEL_CLASSIFIER)
        return ballast_predict(job->ctx, model, &input.table, job->options, &job->result) ==
                   BALLAST_OK &&
               bl_job_write(job, &destination, &input, NULL);
    classification work = {job, model, {job->settings, job->summary, &input}};
    return bl_write_predictions(job->ctx, &destination, &work.record, &model->classes, classify,
                                &work);
}

static void print(const bl_job *job, FILE *out)
{
    enum { CLASSES_SHOWN = 20 };
    const json_t *classes = json_object_get(job->summary, "classes");
    fprintf(out, "Wrote /%s for %.0f rows.\n",
            classes ? "probability" : job->result->arrays[0].name, bl_job_number(job, "rows"));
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
    .order = 31,
    .purpose = "apply a model to rows",
    .usage = "-m MODEL -i SPEC -o PATH [FLAGS]",
    .examples =
        "mpirun ballast predict -m model.h5 -i live/ -o predictions.h5\n"
        "ballast predict -m model.h5 -i live.h5 --class-shares original --cost 1=20 -o out.h5",
    .flags = {bl_model_flags, bl_input_flags, bl_decision_flags, flags, bl_feature_flags,
              bl_seed_flags, bl_output_flags, bl_per_shard_flags},
    .describe = describe,
    .run = run,
    .print = print};
