#include "cli/models.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/sizing.h"
#include "io/checkpoint/checkpoints.h"
#include "io/write/model_file.h"

const bl_flag bl_model_flags[] = {
    {"model", "FILE", "a model that ballast wrote", BL_FLAG_SETTING, 'm'}, {0}};

const bl_flag bl_decision_flags[] = {
    {"missing", "refuse|drop|impute",
     "what to do about NaN and infinity; default as in training, whose values impute puts in",
     BL_FLAG_OPTION},
    {"class-shares", "CLASS=SHARE,...|original",
     "move the probabilities to these class shares, or to those that the training data had before "
     "resampling and class weights",
     BL_FLAG_OPTION},
    {"cost", "CLASS=COST,...",
     "what missing a row of each class costs, default 1; decide for the least", BL_FLAG_OPTION},
    {0}};

const bl_flag bl_save_model_flags[] = {
    {"save-model", "FILE", "also keep the classifier, so that predict can weight new rows",
     BL_FLAG_UNSTORED},
    {0}};

/* Neither need exist yet, so their folders are compared. */
static bool same_place(bl_pool *pool, const char *a, const char *b)
{
    char *copies[4] = {bl_format(pool, "%s", a), bl_format(pool, "%s", b), bl_format(pool, "%s", a),
                       bl_format(pool, "%s", b)};
    struct stat first, second;
    return bl_ok(pool->ctx) && strcmp(basename(copies[0]), basename(copies[1])) == 0 &&
           stat(dirname(copies[2]), &first) == 0 && stat(dirname(copies[3]), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool bl_job_model_destination(bl_job *job, const bl_destination *output, bl_destination *model)
{
    *model =
        (bl_destination){bl_job_text(job, "save-model", NULL), output->force, output->compress};
    if (!model->path)
        return true;
    if (same_place(job->pool, model->path, output->path))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "--save-model and -o name the same file; give the model a name of its own");
    bool own = false;
    if (!bl_checkpoints_claimed(job->ctx, model->path, &own))
        return false;
    model->force |= own;
    return bl_check_destination(job->ctx, model, NULL) && bl_job_add_option(job, "keep-model");
}

bool bl_job_save_model(bl_job *job, const bl_destination *destination, const bl_input *source,
                       const bl_input *target)
{
    json_object_del(job->result->settings, "keep-model");
    if (!destination->path)
        return true;
    bl_phase(job->ctx, "write");
    bl_record record = bl_job_record(job, source, target);
    return bl_check_destination(job->ctx, destination, source->files) &&
           bl_check_destination(job->ctx, destination, target->files) &&
           bl_checkpoints_claim(job->ctx, destination->path) &&
           bl_write_model(job->ctx, destination, &record, job->result->model);
}

const ballast_model *bl_job_load_model(bl_job *job, const bl_destination *destination)
{
    const char *path = bl_job_text(job, "model", NULL);
    if (!path) {
        bl_record_failure(job->ctx, BALLAST_ERR_INPUT, "no model was named; add -m FILE");
        return NULL;
    }
    if (destination && !bl_check_destination(job->ctx, destination, (const char *[]){path, NULL}))
        return NULL;
    bl_phase(job->ctx, "read");
    const ballast_model *model = bl_read_model(job->ctx, job->pool, path);
    const char *checksum = model ? bl_model_checksum(job->pool, model) : NULL;
    if (!checksum)
        return NULL;
    json_object_set_new(job->settings, "model-checksum", json_string(checksum));
    return model;
}

bool bl_job_read_for_model(bl_job *job, const ballast_model *model, bl_read_request request,
                           const bl_destination *destination, bl_input *input)
{
    bl_table columns = {
        .columns = model->fitted.columns, .column = model->column, .classes = model->classes};
    request.match = &columns;
    return bl_job_size_model(job, model) && bl_job_read(job, &request, destination, input);
}
