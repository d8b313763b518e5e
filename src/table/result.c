#include "table/result.h"

#include <stdlib.h>
#include <string.h>

bl_result *bl_result_create(bl_context *ctx)
{
    bl_result *result = malloc(sizeof *result);
    if (result) {
        *result =
            (bl_result){.pool = {ctx, NULL}, .summary = json_object(), .settings = json_object()};
        if (result->summary && result->settings)
            return result;
    }
    ballast_result_destroy(result);
    bl_record_failure(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    return NULL;
}

void ballast_result_destroy(ballast_result *result)
{
    if (!result)
        return;
    bl_pool_clear(&result->pool);
    json_decref(result->summary);
    json_decref(result->settings);
    free(result->summary_text);
    free(result);
}

bool bl_result_add(bl_result *result, bl_array array)
{
    if (!array.values || result->array_count == BL_MAX_RESULT_ARRAYS)
        return bl_fail(result->pool.ctx, BALLAST_ERR_MEMORY, "no room for the result '%s'",
                       array.name);
    result->arrays[result->array_count++] = array;
    return true;
}

const bl_array *bl_result_find(const bl_result *result, const char *name)
{
    for (int i = 0; i < result->array_count; i++) {
        if (strcmp(result->arrays[i].name, name) == 0)
            return &result->arrays[i];
    }
    return NULL;
}

void bl_result_set(bl_result *result, const char *key, json_t *value)
{
    if (json_object_set_new(result->summary, key, value) != 0)
        bl_record_failure(result->pool.ctx, BALLAST_ERR_MEMORY, "no room for the figure '%s'", key);
}
