#include "api/call.h"

#include <string.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "comm/exchange.h"

bool bl_same_on_all_ranks(bl_context *ctx, int64_t value, const char *what)
{
    int64_t extremes[2] = {value, ~value};
    if (!bl_allreduce(ctx, extremes, 2, BL_MAX_INT64))
        return false;
    return extremes[0] == ~extremes[1] ||
           bl_fail(ctx, BALLAST_ERR_INPUT, "the ranks passed different %s; pass the same on all",
                   what);
}

void bl_call_enter(bl_context *ctx)
{
    /* A failure not yet agreed belongs to the caller inside ballast, and must still travel. */
    if (ctx->failure_agreed)
        bl_recover(ctx);
}

ballast_status bl_call_leave(bl_context *ctx)
{
    bl_agree(ctx);
    return ctx->status;
}

bool bl_call_begin(bl_call *call, ballast_context *context, const char *const *options,
                   ballast_result **result)
{
    *call = (bl_call){.ctx = context, .out = result};
    if (result)
        *result = NULL;
    if (!context)
        return false;
    bl_call_enter(context);
    call->result = bl_result_create(context);
    if (!call->result || !bl_call_needs(call, result, "result") ||
        !bl_options_open(context, &call->result->pool, options, call->result->settings,
                         &call->options))
        return false;
    uint64_t hash = 0;
    for (int i = 0; i < call->options.count; i++)
        hash = XXH64(options[i], strlen(options[i]), hash);
    return bl_same_on_all_ranks(context, (int64_t)hash, "options");
}

bool bl_call_needs(bl_call *call, const void *argument, const char *name)
{
    return argument || bl_fail(call->ctx, BALLAST_ERR_INPUT, "the argument '%s' is NULL", name);
}

bool bl_call_needs_table(bl_call *call, const bl_table *table, const char *name)
{
    return bl_call_needs(call, table, name) && bl_call_takes_table(call->ctx, table, name);
}

static bool return_to_caller(bl_context *ctx, bl_result *result, bl_layout rows)
{
    for (int i = 0; i < result->array_count; i++) {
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

ballast_status bl_call_end(bl_call *call, const bl_table *aligned_with)
{
    bl_context *ctx = call->ctx;
    if (!ctx)
        return BALLAST_ERR_INPUT;
    if (bl_ok(ctx) && aligned_with && aligned_with->caller_rows)
        return_to_caller(ctx, call->result, *aligned_with->caller_rows);
    if (bl_ok(ctx)) {
        bl_result_set(call->result, "warnings", json_copy(ctx->warnings));
        call->result->summary_text = json_dumps(call->result->summary, 0);
        if (!call->result->summary_text)
            bl_record_failure(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    }
    json_array_clear(ctx->warnings);
    if (bl_call_leave(ctx) == BALLAST_OK)
        *call->out = call->result;
    else
        ballast_result_destroy(call->result);
    return ctx->status;
}
