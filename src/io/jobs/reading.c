/* How a job reads its inputs, and sizes itself as it does: see io/jobs/job.h. */
#include <math.h>

#include "io/checkpoint/checkpoints.h"
#include "io/jobs/job.h"
#include "sizing/streaming.h"

static bl_label_kind label_kind(const bl_file_run *job)
{
    const ballast_method *base = job->given->job->base;
    const unsigned traits = base ? base->traits : BALLAST_TAKES_CONTINUOUS_LABELS;
    if (traits & BALLAST_NEEDS_CONTINUOUS_LABELS || bl_job_has(job, &bl_continuous_option))
        return BL_LABEL_CONTINUOUS;
    return traits & BALLAST_TAKES_CONTINUOUS_LABELS                 ? BL_LABEL_EITHER
           : traits & (BALLAST_NEEDS_LABELS | BALLAST_TAKES_LABELS) ? BL_LABEL_CLASSES
                                                                    : BL_LABEL_UNUSED;
}

bl_read_request bl_job_source_request(const bl_file_run *job, bl_label_need need)
{
    return (bl_read_request){.specs = bl_option_list(job->given, &bl_input_option),
                             .features = bl_job_text(job, &bl_features_option),
                             .exclude = bl_job_text(job, &bl_exclude_option),
                             .categorical = bl_job_text(job, &bl_categorical_option),
                             .label = bl_job_text(job, &bl_label_option),
                             .label_kind = label_kind(job),
                             .label_optional =
                                 need == BL_LABEL_OPTIONAL && !bl_job_has(job, &bl_label_option),
                             .weight = bl_job_text(job, &bl_weight_option),
                             .fold_by = bl_job_text(job, &bl_fold_by_option),
                             .time = bl_job_text(job, &bl_time_option),
                             .split = bl_job_text(job, &bl_split_option)};
}

bl_read_request bl_job_learning_request(const bl_file_run *job, bl_label_need need)
{
    bl_read_request request = bl_job_source_request(job, need);
    request.parents = true;
    return request;
}

bl_read_request bl_job_target_request(const bl_file_run *job, const bl_table *source)
{
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_OPTIONAL);
    request.specs = bl_option_list(job->given, &bl_target_option);
    request.is_target = true;
    if (bl_job_has(job, &bl_target_features_option))
        request.features = bl_job_text(job, &bl_target_features_option);
    request.label_optional = !bl_job_has(job, &bl_target_label_option);
    if (!request.label_optional)
        request.label = bl_job_text(job, &bl_target_label_option);
    request.weight = bl_job_text(job, &bl_target_weight_option);
    request.match = source;
    return request;
}

/* One for each option of paths. Later reads add a column or two, which costs leave out. */
static int inputs_to_size(const bl_file_run *job)
{
    int count = 0;
    for (const ballast_option *const *each = job->given->job->options; job->estimate.job && *each;
         each++)
        count += (*each)->type == BALLAST_PATHS && bl_job_has(job, *each);
    return count;
}

static bl_shape *shape_being_read(bl_file_run *job)
{
    return job->sized_inputs == 0 ? &job->estimate.load.source : &job->estimate.load.target;
}

static void weigh_datasets(const bl_schema *schema, bl_shape *shape)
{
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        const bl_dataset *dataset = schema->datasets[d];
        const bl_row_format *format = &dataset->format;
        shape->file_bytes +=
            bl_is_sparse(format) ? format->sparse_row_bytes : (double)format->row_bytes;
        shape->cache_bytes = fmax(shape->cache_bytes, (double)dataset->access.band_bytes);
    }
}

/* A variable-length value counts as its pointer, which is less than a file spends on it. */
static void weigh_carried(const bl_carried *carried, bl_workload *load)
{
    for (const bl_carried_dataset *each = carried->each; each < carried->each + carried->count;
         each++) {
        const bl_row_format *format = &each->dataset->format;
        double bytes = format->sparse_row_bytes;
        for (int f = 0; !bl_is_sparse(format) && f < format->field_count; f++)
            if (each->wanted[f])
                bytes += (double)(format->cells * format->fields[f].length) *
                         (double)format->fields[f].size;
        load->carried_bytes += bytes;
        load->widest_carried = fmax(load->widest_carried, bytes);
    }
}

static bool check_fit(bl_file_run *job)
{
    if (bl_job_has(job, &bl_dry_run_option))
        return true;
    const char *obstacle = bl_job_has(job, &bl_no_size_check_option)
                               ? NULL
                               : bl_find_obstacle(job->pool, &job->estimate);
    if (obstacle)
        bl_record_failure(job->ctx, BALLAST_ERR_MEMORY, "%s", obstacle);
    else if (bl_ok(job->ctx))
        bl_keep_within_memory(&job->estimate);
    return bl_ok(job->ctx);
}

static bool admit_shape(void *user, const bl_table *table)
{
    bl_file_run *job = user;
    *shape_being_read(job) = bl_shape_of(table, job->holds_features);
    return check_fit(job);
}

/* False if the job cannot fit, or if a dry run has seen its last input. carried may be NULL. */
static bool admit(bl_file_run *job, const bl_input *input, const bl_carried *carried)
{
    if (job->sized_inputs == inputs_to_size(job))
        return true;
    bl_shape *shape = shape_being_read(job);
    *shape = bl_shape_of(&input->table, job->holds_features);
    shape->counts = bl_estimate_classes(job->pool, &input->table);
    weigh_datasets(input->schema, shape);
    if (carried)
        weigh_carried(carried, &job->estimate.load);
    if (!shape->counts)
        return false;
    if (++job->sized_inputs < inputs_to_size(job) || !bl_job_has(job, &bl_dry_run_option))
        return check_fit(job);
    bl_forecast(&job->estimate, job->given, job->summary);
    return false;
}

static bool read_input(bl_file_run *job, bl_read_request request, bl_input *input)
{
    bl_context *ctx = job->ctx;
    if (!request.specs)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       request.is_target ? "no target was named; add {target=SPEC}"
                                         : "no input was named; add {input=SPEC}");
    bl_phase(ctx, "read");
    if (job->sized_inputs < inputs_to_size(job)) {
        job->holds_features = !request.describe_only && !request.streamed;
        request.outline = bl_job_has(job, &bl_dry_run_option);
        request.admit = admit_shape;
        request.user = job;
        if (job->sized_inputs == 0 && !bl_measure_memory(&job->estimate, false))
            return false;
    }
    if (!bl_read_input(ctx, job->pool, &request, input) || !bl_checkpoints_note_input(ctx, input))
        return false;
    if (!json_object_get(job->summary, "rows"))
        bl_result_set(job->result, "rows", json_integer(input->table.rows.total));
    return !job->destination || ((!job->destination->per_shard || request.is_target ||
                                  bl_check_shard_names(ctx, &input->table)) &&
                                 bl_check_inputs_spared(ctx, job->destination, input->files));
}

bool bl_job_read(bl_file_run *job, bl_read_request request, bl_input *input)
{
    return read_input(job, request, input) && admit(job, input, NULL);
}

const bl_carried *bl_job_read_carried(bl_file_run *job, bl_read_request request, const char *carry,
                                      bl_input *input)
{
    const bl_carried *carried =
        read_input(job, request, input)
            ? bl_choose_carried(job->ctx, job->pool, input, carry, job->destination)
            : NULL;
    return carried && admit(job, input, carried) && bl_digest_carried(carried) ? carried : NULL;
}
