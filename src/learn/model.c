#include "learn/model.h"

#include <string.h>

#include "table/table.h"

bool bl_model_add(bl_pool *pool, bl_model *model, bl_model_array array)
{
    return array.name && array.values &&
           BL_APPEND(pool, model->arrays, model->array_count, model->array_capacity, array);
}

bool bl_model_add_all(bl_pool *pool, bl_model *model, const bl_model_array *arrays)
{
    while (arrays->name && bl_model_add(pool, model, *arrays))
        arrays++;
    return !arrays->name;
}

const bl_model_array *bl_model_find(const bl_model *model, const char *name)
{
    for (int64_t i = 0; i < model->array_count; i++)
        if (strcmp(model->arrays[i].name, name) == 0)
            return &model->arrays[i];
    return NULL;
}

const bl_model_array *bl_model_get(bl_context *ctx, const bl_model *model, const char *name,
                                   ballast_type type, int64_t rows, int64_t columns)
{
    const bl_model_array *array = bl_model_find(model, name);
    if (array && array->type == type && (rows < 0 || array->rows == rows) &&
        (columns < 0 || array->columns == columns))
        return array;
    bl_model_damaged(ctx, model, name);
    return NULL;
}

const void *bl_model_values(bl_context *ctx, const bl_model *model, const char *name,
                            ballast_type type, int64_t rows, int64_t columns)
{
    const bl_model_array *array = bl_model_get(ctx, model, name, type, rows, columns);
    return array ? array->values : NULL;
}

bool bl_model_takes(bl_context *ctx, const bl_model *model, int columns)
{
    return columns == model->columns ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the model takes %d features, but the rows have %d; choose the same columns as "
                   "in training",
                   model->columns, columns);
}

bool bl_model_damaged(bl_context *ctx, const bl_model *model, const char *name)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the %s model is damaged: its array '%s' is missing or wrong; train it again",
                   model->learner, name);
}

bool bl_model_nest(bl_pool *pool, bl_model *model, const bl_model *inner)
{
    for (int64_t i = 0; i < inner->array_count; i++) {
        bl_model_array array = inner->arrays[i];
        array.name = bl_format(pool, "%s/%s", inner->learner, array.name);
        array.values =
            bl_copy(pool, array.values, array.rows * array.columns, bl_type_size(array.type));
        if (!bl_model_add(pool, model, array))
            return false;
    }
    return true;
}

bool bl_model_inner(bl_pool *pool, const bl_model *model, const char *learner, bl_model *inner)
{
    *inner = (bl_model){.learner = learner,
                        .columns = model->columns,
                        .classes = model->classes,
                        .members = model->members};
    const size_t length = strlen(learner);
    for (int64_t i = 0; i < model->array_count; i++) {
        bl_model_array array = model->arrays[i];
        if (strncmp(array.name, learner, length) != 0 || array.name[length] != '/')
            continue;
        array.name += length + 1;
        if (!bl_model_add(pool, inner, array))
            return false;
    }
    return true;
}

void bl_model_describe(bl_state *state, bl_pool *pool, bl_model *model)
{
    int64_t count = model->array_count;
    BL_STATE(state, count);
    if (state->loading)
        model->array_count = 0;
    for (int64_t i = 0; i < count && bl_ok(state->ctx); i++) {
        bl_model_array array = state->loading ? (bl_model_array){0} : model->arrays[i];
        BL_STATE(state, array.type);
        BL_STATE(state, array.rows);
        BL_STATE(state, array.columns);
        array.name = bl_state_text(state, pool, array.name);
        array.values = bl_state_copy(state, pool, array.values, array.rows * array.columns,
                                     bl_type_size(array.type));
        if (state->loading)
            bl_model_add(pool, model, array);
    }
}
