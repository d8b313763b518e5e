/* The functions of ballast/io.h that read and write for jobs in memory. */
#include <stdlib.h>
#include <string.h>

#include "api/table.h"
#include "ballast/io.h"
#include "base/texts.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "io/checkpoint/checkpoints.h"
#include "io/hdf5/stored.h"
#include "io/jobs/job.h"
#include "io/write/model_file.h"
#include "table/classes.h"

static const ballast_method reading = {
    "reading a table",
    .options = BL_OPTIONS(BL_INPUT_OPTIONS, BL_LABEL_OPTIONS, &bl_continuous_option,
                          &bl_fold_by_option, &bl_time_option, &bl_split_option)};
static const ballast_method writing_arrays = {
    "writing a result", .options = BL_OPTIONS(BL_OUTPUT_OPTIONS, &bl_shards_option)};
static const ballast_method writing_model = {"writing a model",
                                             .options = BL_OPTIONS(BL_OUTPUT_OPTIONS)};

void ballast_skip_hdf5_clean_up(void)
{
    H5dont_atexit();
    H5open();
}

static bool read_table(bl_owned_table *owned, const ballast_inputs *like,
                       const char *const *options)
{
    bl_pool *pool = &owned->pool;
    /* The table keeps pointers into the options and into what it is matched to. */
    bl_texts texts = {0};
    for (; options && *options; options++)
        bl_texts_add(pool, &texts, bl_format(pool, "%s", *options));
    bl_file_run job = {pool->ctx, pool, bl_call_options(pool, &reading, texts.items)};
    if (!job.given)
        return false;
    bl_read_request request = bl_job_learning_request(&job, BL_LABEL_OPTIONAL);
    bl_table match;
    if (like && (like->model || like->table)) {
        match = like->model ? bl_model_columns(like->model) : *like->table;
        match.column = bl_copy_columns(pool, &match);
        match.classes = bl_copy_classes(pool, match.classes);
        request.match = &match;
        if (like->model)
            bl_request_label_of(like->model, &request);
    }
    bl_input input;
    if (!request.specs)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "no input was named; add {input=SPEC}");
    if (!bl_ok(pool->ctx) || !bl_read_input(pool->ctx, pool, &request, &input))
        return false;
    owned->table = input.table;
    owned->caller_rows = input.table.rows;
    return bl_recall_original_shares(pool, &owned->table);
}

ballast_status ballast_table_read(ballast_context *context, const ballast_inputs *like,
                                  const char *const *options, ballast_table **table)
{
    bl_owned_table *owned = bl_table_begin(context, table);
    if (owned) {
        bl_take_turns(context, true);
        read_table(owned, like, options);
        bl_take_turns(context, false);
    }
    return bl_table_end(context, owned, table);
}

static bool write_arrays(const bl_file_run *job, const bl_record *record, const bl_result *result)
{
    bl_array arrays[BL_MAX_RESULT_ARRAYS];
    for (int i = 0; i < result->array_count; i++) {
        bl_array *array = &arrays[i];
        *array = result->arrays[i];
        const size_t size = bl_type_size(array->type) * (size_t)BL_MAX(1, array->columns);
        array->values =
            bl_rebalance(job->ctx, job->pool, array->values, array->rows.count, size, &array->rows);
    }
    return bl_ok(job->ctx) &&
           bl_write_arrays(job->ctx, job->destination, record, arrays, result->array_count);
}

static ballast_status write_result(bl_context *ctx, const ballast_method *what,
                                   const bl_result *result, const char *const *options)
{
    BL_SCRATCH(scratch, ctx);
    if (!bl_call_enter(ctx) || !bl_call_needs(ctx, result, "result"))
        return bl_call_leave(ctx);
    bl_file_run job = {ctx, scratch, bl_call_options(scratch, what, options),
                       .should_stop = ctx->should_stop};
    const bl_record record = {result->settings, result->summary};
    if (what == &writing_model && !result->model)
        bl_record_failure(ctx, BALLAST_ERR_INPUT, "the result has no model; pass one of train");
    bl_take_turns(ctx, true);
    if (job.given && bl_job_open_output(&job))
        what == &writing_model ? bl_write_model(ctx, job.destination, &record, result->model)
                               : write_arrays(&job, &record, result);
    bl_take_turns(ctx, false);
    const ballast_status status = bl_call_leave(ctx);
    bl_job_heed_stops(&job);
    return status;
}

ballast_status ballast_result_write(ballast_context *context, const ballast_result *result,
                                    const char *const *options)
{
    return write_result(context, &writing_arrays, result, options);
}

ballast_status ballast_model_write(ballast_context *context, const ballast_result *result,
                                   const char *const *options)
{
    return write_result(context, &writing_model, result, options);
}

static void read_model(bl_context *ctx, const char *path, bl_result *result)
{
    result->model = bl_read_model(ctx, &result->pool, path);
    json_auto_t *summary = result->model ? bl_shared_json(ctx, path, "summary") : NULL;
    json_auto_t *settings = result->model ? bl_shared_json(ctx, path, "settings") : NULL;
    json_object_update(result->summary, summary);
    json_object_update(result->settings, settings);
    json_array_extend(ctx->warnings, json_object_get(summary, "warnings"));
}

ballast_status ballast_model_read(ballast_context *context, const char *path,
                                  ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    if (made && bl_call_needs(context, path, "path")) {
        bl_take_turns(context, true);
        read_model(context, path, made);
        bl_take_turns(context, false);
    }
    return bl_call_end(context, made, result);
}

static bool open_checkpoints(bl_pool *pool, const json_t *settings, uint64_t inputs)
{
    bl_context *ctx = pool->ctx;
    return bl_checkpoints_open(ctx, pool, ctx->checkpoint->folder, ctx->checkpoint->interval,
                               settings) &&
           bl_checkpoints_note_hash(ctx, inputs);
}

ballast_status ballast_context_set_checkpoint(ballast_context *context, const char *folder,
                                              double seconds)
{
    if (!bl_call_enter(context))
        return BALLAST_ERR_INPUT;
    const size_t bytes = folder ? strlen(folder) + 1 : 0;
    bl_checkpoint_request *request = folder ? malloc(sizeof *request + bytes) : NULL;
    if (request) {
        *request = (bl_checkpoint_request){open_checkpoints, bl_checkpoints_close, seconds};
        memcpy(request->folder, folder, bytes);
    } else if (folder) {
        bl_record_failure(context, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    }
    if (!(seconds >= 0))
        bl_record_failure(context, BALLAST_ERR_INPUT,
                          "the time between saves cannot be %g; give 0 or more seconds", seconds);
    bl_same_on_all_ranks(context, (int64_t)bl_hash_more(0, folder, bytes), "folders");
    const bool set = bl_call_leave(context) == BALLAST_OK;
    free(set ? context->checkpoint : request);
    context->checkpoint = set ? request : context->checkpoint;
    return context->status;
}
