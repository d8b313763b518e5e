/* Models as bytes. */
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "model/description.h"

static size_t array_bytes(const bl_model_array *array)
{
    return (size_t)array->rows * bl_model_row_bytes(array);
}

size_t ballast_model_pack(const ballast_model *model, void *bytes, size_t room)
{
    bl_context alone = {0};
    BL_SCRATCH(scratch, &alone);
    json_auto_t *description = model ? bl_describe_model(model) : NULL;
    const char *checksum = description ? bl_model_checksum(scratch, description, model) : NULL;
    char *text = checksum ? json_dumps(description, JSON_COMPACT) : NULL;
    if (!text)
        return 0;
    size_t size = strlen(text) + strlen(checksum) + 2;
    for (int64_t i = 0; i < model->fitted.array_count; i++)
        size += array_bytes(&model->fitted.arrays[i]);
    char *end = size <= room ? stpcpy(stpcpy(bytes, text) + 1, checksum) + 1 : NULL;
    for (int64_t i = 0; end && i < model->fitted.array_count; i++)
        end = mempcpy(end, model->fitted.arrays[i].values, array_bytes(&model->fitted.arrays[i]));
    free(text);
    return size;
}

static bool unpack(bl_pool *pool, const char *text, const char *end, ballast_model *model)
{
    const char *zero = memchr(text, 0, (size_t)(end - text));
    const char *at = zero ? memchr(zero + 1, 0, (size_t)(end - zero - 1)) : NULL;
    json_auto_t *description = at ? json_loads(text, 0, NULL) : NULL;
    if (!at++ || !bl_model_described(pool, description, model))
        return false;
    for (int64_t i = 0; i < model->fitted.array_count; i++) {
        bl_model_array *array = &model->fitted.arrays[i];
        if ((double)array->rows * (double)bl_model_row_bytes(array) > (double)(end - at) ||
            !(array->values = bl_copy(pool, at, array->rows, bl_model_row_bytes(array))))
            return false;
        at += array_bytes(array);
    }
    const char *found = bl_model_checksum(pool, description, model);
    return at == end && found && strcmp(found, zero + 1) == 0;
}

ballast_status ballast_model_unpack(ballast_context *context, const void *bytes, size_t size,
                                    ballast_result **result)
{
    bl_result *made = bl_call_begin(context, result);
    ballast_model *model = made && bl_call_needs(context, bytes, "bytes")
                               ? BL_NEW(&made->pool, ballast_model, 1)
                               : NULL;
    if (model && unpack(&made->pool, bytes, (const char *)bytes + size, model))
        made->model = model;
    else if (model)
        bl_record_failure(
            context, BALLAST_ERR_INPUT,
            "the model is damaged, or needs a newer ballast; copy it again, or train it again");
    return bl_call_end(context, made, result);
}
