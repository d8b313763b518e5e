#include "cli/files.h"

#include "cli/sizing.h"
#include "io/checkpoint/checkpoints.h"

enum { MAX_SHARDS = 100000 };

const bl_flag bl_input_flags[] = {
    {"input", "SPEC", "a file, a folder or a quoted glob; repeatable", BL_FLAG_SETTING, 'i', true},
    {"checkpoint", "DIR", "save progress there, and resume from it", BL_FLAG_UNSTORED},
    {"checkpoint-every", "SECONDS", "the time between saves, default 600", BL_FLAG_UNSTORED},
    {"dry-run", NULL, "only estimate memory, output size and time, and give the #SBATCH lines",
     BL_FLAG_UNSTORED},
    {"ranks", "N", "for --dry-run: so many ranks, default as launched or as many as it needs",
     BL_FLAG_UNSTORED},
    {"node-cores", "N", "for --dry-run: the cores of a node, default this one's", BL_FLAG_UNSTORED},
    {"node-memory", "SIZE", "for --dry-run: its memory, such as 256G", BL_FLAG_UNSTORED},
    {"no-size-check", NULL, "start even if memory or disk seem too small", BL_FLAG_UNSTORED},
    {0}};

const bl_flag bl_feature_flags[] = {
    {"features", "COL[,COL...]",
     "the features, default /X. COL is [FILE:]/path[:FIELD|INDEX|A-B]; /group/* takes every "
     "numeric dataset in a group",
     BL_FLAG_SETTING},
    {"exclude", "LIST", "features to leave out, by name or index", BL_FLAG_SETTING},
    {"categorical", "LIST", "features that are categories, by name or index", BL_FLAG_SETTING},
    {"missing", "refuse|drop|impute|keep",
     "what to do about NaN and infinity; classifiers keep them by default, and all else refuses",
     BL_FLAG_OPTION},
    {0}};

const bl_flag bl_label_flags[] = {
    {"label", "COL", "the class of each row, default /y", BL_FLAG_SETTING},
    {"weight", "COL", "weights that the rows already have; they may be negative", BL_FLAG_SETTING},
    {0}};

const bl_flag bl_target_flags[] = {
    {"target", "SPEC", "the data that the model will meet, given as for -i", BL_FLAG_SETTING, 0,
     true},
    {"target-features", "COL[,COL...]", "its features, default as the source's", BL_FLAG_SETTING},
    {"target-label", "COL", "its labels, where they are used, default as the source's",
     BL_FLAG_SETTING},
    {"target-weight", "COL", "weights that its rows already have", BL_FLAG_SETTING},
    {0}};

const bl_flag bl_fold_flags[] = {{"folds", "N", "cross-fitting folds, default 5", BL_FLAG_OPTION},
                                 {0}};

const bl_flag bl_fold_by_flags[] = {
    {"fold-by", "COL", "rows with one value of COL are held out together; COL is no feature",
     BL_FLAG_SETTING},
    {0}};

const bl_flag bl_time_flags[] = {
    {"time", "COL", "hold out rows with a later COL than those fitted on; COL is no feature",
     BL_FLAG_SETTING},
    {0}};

const bl_flag bl_method_flags[] = {
    {"seed", "N", "the seed of every random draw, default 0", BL_FLAG_OPTION},
    {"scale", "standard|none", "how features are scaled for distances, default standard",
     BL_FLAG_OPTION},
    {0}};

const bl_flag bl_seed_flags[] = {
    {"seed", "N", "the seed of every random draw, default 0", BL_FLAG_OPTION}, {0}};

const bl_flag bl_output_flags[] = {
    {"output", "PATH", "where to write", BL_FLAG_UNSTORED, 'o'},
    {"force", NULL, "replace an earlier output", BL_FLAG_UNSTORED},
    {"compress", NULL, "compress the output with gzip", BL_FLAG_SETTING},
    {0}};

const bl_flag bl_per_shard_flags[] = {
    {"per-shard", NULL, "make -o a folder, with one file per input file", BL_FLAG_SETTING}, {0}};

bool bl_job_describe_destination(bl_job *job, bl_destination *destination)
{
    *destination =
        (bl_destination){.path = bl_job_text(job, "output", NULL),
                         .force = bl_option_switch(&job->flags, "force"),
                         .compress = bl_option_switch(&job->flags, "compress"),
                         .per_shard = bl_option_switch(&job->flags, "per-shard"),
                         .shards = (int)bl_option_integer(&job->flags, "shards", 0, 1, MAX_SHARDS)};
    if (!destination->path)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no output was named; add -o PATH");
    return bl_ok(job->ctx);
}

bool bl_job_destination(bl_job *job, bl_destination *destination)
{
    /* Inputs named outright are caught here; those behind folders and globs, once they are read. */
    return bl_job_describe_destination(job, destination) &&
           bl_check_destination(job->ctx, destination, bl_job_list(job, "input"));
}

bl_read_request bl_job_source_request(bl_job *job, bl_label_need need)
{
    return (bl_read_request){.specs = bl_job_list(job, "input"),
                             .features = bl_job_text(job, "features", "/X"),
                             .exclude = bl_job_text(job, "exclude", NULL),
                             .categorical = bl_job_text(job, "categorical", NULL),
                             .label = bl_job_text(job, "label", "/y"),
                             .label_optional = need == BL_LABEL_OPTIONAL &&
                                               !bl_option_given(&job->flags, "label"),
                             .weight = bl_job_text(job, "weight", NULL),
                             .fold_by = bl_job_text(job, "fold-by", NULL),
                             .time = bl_job_text(job, "time", NULL),
                             .split = bl_job_text(job, "split", NULL)};
}

bl_read_request bl_job_learning_request(bl_job *job, bl_label_need need)
{
    bl_read_request request = bl_job_source_request(job, need);
    request.parents = true;
    return request;
}

bl_read_request bl_job_target_request(bl_job *job, const bl_table *source)
{
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_OPTIONAL);
    request.specs = bl_job_list(job, "target");
    request.is_target = true;
    request.features = bl_job_text(job, "target-features", request.features);
    request.label = bl_job_text(job, "target-label", request.label);
    request.label_optional = !bl_option_given(&job->flags, "target-label");
    request.weight = bl_job_text(job, "target-weight", NULL);
    request.split = NULL;
    request.match = source;
    return request;
}

static bool read_input(bl_job *job, const bl_read_request *request,
                       const bl_destination *destination, bl_input *input)
{
    if (!request->specs)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       request->is_target ? "no target was named; add --target SPEC"
                                          : "no input was named; add -i SPEC");
    bl_phase(job->ctx, "read");
    if (!bl_job_read_sized(job, *request, destination, input) ||
        !bl_checkpoints_note_input(job->ctx, input))
        return false;
    if (!json_object_get(job->summary, "rows"))
        json_object_set_new(job->summary, "rows", json_integer(input->table.rows.total));
    if (destination && destination->per_shard && !request->is_target &&
        !bl_check_shard_names(job->ctx, &input->table))
        return false;
    return !destination || bl_check_destination(job->ctx, destination, input->files);
}

bool bl_job_read(bl_job *job, const bl_read_request *request, const bl_destination *destination,
                 bl_input *input)
{
    return read_input(job, request, destination, input) && bl_job_admit(job, input, NULL);
}

const bl_carried *bl_job_read_carried(bl_job *job, const bl_read_request *request,
                                      const bl_destination *destination, bl_input *input)
{
    if (!read_input(job, request, destination, input))
        return NULL;
    const bl_carried *carried =
        bl_choose_carried(job->ctx, job->pool, input, bl_job_text(job, "carry", NULL), destination);
    return carried && bl_job_admit(job, input, carried) && bl_digest_carried(carried) ? carried
                                                                                      : NULL;
}

bl_record bl_job_record(bl_job *job, const bl_input *source, const bl_input *target)
{
    bl_job_collect(job);
    return (bl_record){job->settings, job->summary, source, target};
}

bool bl_job_write(bl_job *job, const bl_destination *destination, const bl_input *source,
                  const bl_input *target)
{
    bl_phase(job->ctx, "write");
    bl_record record = bl_job_record(job, source, target);
    return bl_write_arrays(job->ctx, destination, &record, job->result->arrays,
                           job->result->array_count);
}
