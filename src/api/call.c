#include "api/call.h"

#include <string.h>

#include "base/spill.h"
#include "base/texts.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "model/trained.h"
#include "report/verdict.h"
#include "table/classes.h"
#include "table/state.h"
#include "weigh/replicas.h"

enum { NEAR_MISS = 2 };

bool bl_call_enter(bl_context *ctx)
{
    if (!ctx)
        return false;
    /* A failure not yet agreed comes from ballast_context_fail, and must still travel. */
    if (ctx->failure_agreed)
        bl_recover(ctx);
    return ctx->in_call = true;
}

ballast_status bl_call_leave(bl_context *ctx)
{
    if (!ctx)
        return BALLAST_ERR_INPUT;
    bl_agree(ctx);
    if (ctx->ledger) {
        bl_spill_end(ctx->ledger->spill);
        ctx->ledger->room = 0;
    }
    ctx->in_call = false;
    return ctx->status;
}

bool bl_call_needs(bl_context *ctx, const void *argument, const char *name)
{
    return argument || bl_fail(ctx, BALLAST_ERR_INPUT, "the argument '%s' is NULL", name);
}

bl_result *bl_call_begin(bl_context *ctx, ballast_result **out)
{
    if (out)
        *out = NULL;
    return bl_call_enter(ctx) && bl_call_needs(ctx, out, "result") ? bl_result_create(ctx) : NULL;
}

static bool return_to_caller(bl_context *ctx, bl_result *result, bl_layout rows)
{
    const bl_layout own = bl_layout_of(ctx, rows.total);
    int64_t moved = own.count != rows.count;
    if (!bl_total(ctx, &moved, 1))
        return false;
    for (int i = 0; moved && i < result->array_count; i++) {
        bl_array *array = &result->arrays[i];
        size_t size = bl_type_size(array->type) * (size_t)BL_MAX(1, array->columns);
        void *values = bl_alloc(&result->pool, rows.count, size);
        if (!values || !bl_reslice(ctx, array->values, array->rows.count, size, values, rows.count))
            return false;
        array->values = values;
        array->rows = rows;
    }
    return true;
}

ballast_status bl_call_end(bl_context *ctx, bl_result *result, ballast_result **out)
{
    if (result && bl_ok(ctx)) {
        if (result->aligned_with && result->aligned_with->caller_rows)
            return_to_caller(ctx, result, *result->aligned_with->caller_rows);
        bl_result_set(result, "warnings", json_copy(ctx->warnings));
        result->verdict = json_object_get(result->summary, "command")
                              ? bl_verdict_of(&result->pool, result->summary)
                              : "";
        result->summary_text = json_dumps(result->summary, 0);
        if (!result->summary_text)
            bl_record_failure(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    }
    if (ctx)
        json_array_clear(ctx->warnings);
    const ballast_status status = bl_call_leave(ctx);
    if (status == BALLAST_OK)
        *out = result;
    else
        ballast_result_destroy(result);
    return status;
}

bool bl_same_on_all_ranks(bl_context *ctx, int64_t value, const char *what)
{
    int64_t extremes[2] = {value, ~value};
    if (!bl_allreduce(ctx, extremes, 2, BL_MAX_INT64))
        return false;
    return extremes[0] == ~extremes[1] ||
           bl_fail(ctx, BALLAST_ERR_INPUT, "the ranks passed different %s; pass the same on all",
                   what);
}

const void *bl_call_find_job(bl_context *ctx, const ballast_method *const *jobs, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    const void *job = bl_call_needs(ctx, name, "job") ? bl_method_named(jobs, name) : NULL;
    if (job || !name)
        return job;
    const char *first = bl_phrase(scratch, "%.*s", (int)strcspn(name, " "), name), *family = "";
    const char *advice = "the help lists them";
    for (; *jobs; jobs++) {
        const char *known = (*jobs)->name, *space = strchr(known, ' ');
        if (space && space == known + strlen(first) && strncmp(known, first, strlen(first)) == 0)
            family = bl_phrase(scratch, "%s,%s", family, space);
        if (bl_name_distance(known, space ? name : first) <= NEAR_MISS)
            advice = bl_phrase(scratch, "did you mean '%s'?", known);
    }
    if (*family)
        bl_record_failure(ctx, BALLAST_ERR_INPUT, "'%s' must be followed by one of%s", first,
                          family + 1);
    bl_record_failure(ctx, BALLAST_ERR_INPUT, "there is no job '%s'; %s", first, advice);
    return NULL;
}

bl_options *bl_call_options(bl_pool *pool, const ballast_method *job, const char *const *texts)
{
    uint64_t hash = bl_hash_more(0, job->name, strlen(job->name));
    for (int i = 0; texts && texts[i]; i++)
        hash = bl_hash_more(hash, texts[i], strlen(texts[i]));
    bl_options *options = bl_options_open(pool, job, texts);
    return bl_same_on_all_ranks(pool->ctx, (int64_t)hash, "options") && bl_options_check(options)
               ? options
               : NULL;
}

bl_options *bl_options_for_base(const bl_options *options, const ballast_method *outer)
{
    bl_options *passed = bl_options_open(options->pool, outer->base, NULL);
    for (int64_t i = 0; passed && i < options->count; i++) {
        const bl_entry *each = &options->entries[i];
        if (!bl_own_option(outer, each->name) && !bl_options_add(passed, each->name, each->value))
            return NULL;
    }
    return passed;
}

static bool check_label(bl_context *ctx, unsigned traits, const bl_table *table)
{
    if (traits & BALLAST_NEEDS_CONTINUOUS_LABELS)
        return bl_require_response(ctx, table);
    return !table || !table->response || traits & BALLAST_TAKES_CONTINUOUS_LABELS ||
           !(traits & (BALLAST_NEEDS_LABELS | BALLAST_TAKES_LABELS)) ||
           bl_require_labels(ctx, table);
}

bool bl_run_job(const bl_job *job, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    bl_context *ctx = result->pool.ctx;
    options->settings = result->settings;
    bl_result_set(result, "command", json_string(job->about.name));
    return check_label(ctx, job->about.traits, inputs->table) &&
           bl_run_with_replicas(job, inputs, options, result) &&
           bl_keep_covariate_model(ctx, inputs->table, options, result);
}
