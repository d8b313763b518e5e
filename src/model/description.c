#include "model/description.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/json.h"

static const char *const kinds[] = {"classifier", "scorer", "covariate", "regressor"};
static const char *const policies[] = {"refuse", "drop", "impute", "keep"};
static const char *const types[] = {"float32", "float64", "int8",   "int16",  "int32",
                                    "int64",   "uint8",   "uint16", "uint32", "uint64"};

static json_t *describe_classes(const bl_classes *classes)
{
    json_t *names = json_array();
    for (int j = 0; j < classes->count; j++)
        json_array_append_new(names, bl_json_text(classes->names[j]));
    return json_pack("{s:o, s:b, s:o*}", "names", names, "numeric", classes->numeric, "codes",
                     classes->codes ? bl_json_integers(classes->codes, classes->count) : NULL);
}

static json_t *describe_features(const ballast_model *model)
{
    json_t *features = json_array();
    for (int c = 0; c < model->fitted.columns; c++) {
        const bl_column *column = &model->column[c];
        json_array_append_new(
            features,
            json_pack("{s:o*, s:b, s:f, s:o*, s:o*}", "name",
                      column->name ? bl_json_text(column->name) : NULL, "categorical",
                      column->categorical, "fill", model->fill[c], "categories",
                      column->categories.count ? describe_classes(&column->categories) : NULL,
                      "unit", column->unit ? bl_json_text(column->unit) : NULL));
    }
    return features;
}

json_t *bl_describe_model(const ballast_model *model)
{
    const bl_model *fitted = &model->fitted;
    json_t *arrays = json_array();
    for (int64_t i = 0; i < fitted->array_count; i++) {
        const bl_model_array *array = &fitted->arrays[i];
        json_array_append_new(arrays,
                              json_pack("{s:s, s:s, s:[I, I]}", "name", array->name, "type",
                                        types[array->type], "shape", (json_int_t)array->rows,
                                        (json_int_t)array->columns));
    }
    json_t *description =
        json_pack("{s:s, s:s, s:s*, s:i, s:s, s:o, s:o}", "kind", kinds[model->kind], "learner",
                  fitted->learner, "ensemble", model->ensemble ? model->ensemble->about.name : NULL,
                  "folds", fitted->members, "missing", policies[model->missing], "features",
                  describe_features(model), "arrays", arrays);
    if (model->kind == BL_MODEL_CLASSIFIER) {
        int count = model->classes.count;
        json_object_set_new(description, "classes", describe_classes(&model->classes));
        json_object_set_new(description, "trained_shares",
                            bl_json_reals(model->trained_shares, count));
        json_object_set_new(description, "original_shares",
                            bl_json_reals(model->original_shares, count));
    }
    return description;
}

static int position_of(const char *text, const char *const *list, int count)
{
    while (count-- > 0 && strcmp(text, list[count]) != 0)
        continue;
    return count;
}

static bool read_classes(bl_pool *pool, json_t *described, bl_classes *classes)
{
    json_t *names = NULL, *codes = NULL;
    int numeric = 0;
    if (json_unpack(described, "{s:o, s:b, s?o}", "names", &names, "numeric", &numeric, "codes",
                    &codes))
        return false;
    int count = (int)json_array_size(names);
    const char **texts = BL_NEW(pool, const char *, count);
    int64_t *numbers = BL_NEW(pool, int64_t, count);
    *classes = (bl_classes){count, texts, numeric, codes ? numbers : NULL};
    for (int j = 0; texts && numbers && j < count; j++) {
        const char *name = json_string_value(json_array_get(names, (size_t)j));
        if (!name)
            return false;
        texts[j] = bl_format(pool, "%s", name);
        numbers[j] = json_integer_value(json_array_get(codes, (size_t)j));
    }
    return bl_ok(pool->ctx);
}

static bool read_features(bl_pool *pool, const json_t *features, ballast_model *model)
{
    int count = (int)json_array_size(features);
    bl_column *column = BL_NEW(pool, bl_column, count);
    double *fill = BL_NEW(pool, double, count);
    for (int c = 0; column && fill && c < count; c++) {
        const char *name = NULL;
        json_t *categories = NULL;
        int categorical = 0;
        if (json_unpack(json_array_get(features, (size_t)c), "{s?s, s:b, s:F, s?o}", "name", &name,
                        "categorical", &categorical, "fill", &fill[c], "categories", &categories) ||
            (categories && !read_classes(pool, categories, &column[c].categories)))
            return false;
        column[c].name = name ? bl_format(pool, "%s", name) : NULL;
        column[c].categorical = categorical;
        const char *unit = bl_text_at(json_array_get(features, (size_t)c), "unit");
        column[c].unit = *unit ? bl_format(pool, "%s", unit) : NULL;
    }
    model->column = column;
    model->fill = fill;
    model->fitted.columns = count;
    return bl_ok(pool->ctx) && count > 0;
}

static bool read_arrays(bl_pool *pool, const json_t *list, bl_model *fitted)
{
    fitted->array_count = fitted->array_capacity = (int64_t)json_array_size(list);
    fitted->arrays = BL_NEW(pool, bl_model_array, fitted->array_count);
    for (int64_t i = 0; fitted->arrays && i < fitted->array_count; i++) {
        const char *name = NULL, *type_name = NULL;
        json_int_t rows = 0, columns = 0;
        if (json_unpack(json_array_get(list, (size_t)i), "{s:s, s:s, s:[I, I]}", "name", &name,
                        "type", &type_name, "shape", &rows, &columns))
            return false;
        int type = position_of(type_name, types, BL_COUNT(types));
        if (type < 0 || rows < 0 || columns < 0 || rows > INT32_MAX || columns > INT32_MAX)
            return false;
        fitted->arrays[i] =
            (bl_model_array){bl_format(pool, "%s", name), (ballast_type)type, rows, columns, NULL};
    }
    return bl_ok(pool->ctx);
}

static const double *read_shares(bl_pool *pool, const json_t *list, int count)
{
    double *shares = json_array_size(list) == (size_t)count ? BL_NEW(pool, double, count) : NULL;
    for (int j = 0; shares && j < count; j++)
        shares[j] = json_number_value(json_array_get(list, (size_t)j));
    return shares;
}

static bool read_classifier(bl_pool *pool, const json_t *description, ballast_model *model)
{
    if (!read_classes(pool, json_object_get(description, "classes"), &model->classes))
        return false;
    int count = model->fitted.classes = model->classes.count;
    model->trained_shares =
        read_shares(pool, json_object_get(description, "trained_shares"), count);
    model->original_shares =
        read_shares(pool, json_object_get(description, "original_shares"), count);
    return count >= 2 && count <= BL_MAX_LEARNED_CLASSES && model->trained_shares &&
           model->original_shares;
}

bool bl_model_described(bl_pool *pool, json_t *description, ballast_model *model)
{
    const char *kind_name = NULL, *learner = NULL, *ensemble = NULL, *policy = NULL;
    json_t *features = NULL, *arrays = NULL;
    int folds = 0;
    if (json_unpack(description, "{s:s, s:s, s?s, s:i, s:s, s:o, s:o}", "kind", &kind_name,
                    "learner", &learner, "ensemble", &ensemble, "folds", &folds, "missing", &policy,
                    "features", &features, "arrays", &arrays))
        return false;
    int kind = position_of(kind_name, kinds, BL_COUNT(kinds));
    int missing = position_of(policy, policies, BL_COUNT(policies));
    bool known = kind == BL_MODEL_SCORER ? bl_method_named(bl_scorers, learner) != NULL
                                         : bl_method_named(bl_learners, learner) != NULL;
    if (kind < 0 || missing < 0 || !known || folds < 1 || folds > BL_MAX_FOLDS ||
        (ensemble && !bl_method_named(bl_ensembles, ensemble)))
        return false;
    *model = (ballast_model){.kind = (bl_model_kind)kind,
                             .fitted = {.learner = bl_format(pool, "%s", learner),
                                        .classes = kind == BL_MODEL_COVARIATE   ? 2
                                                   : kind == BL_MODEL_REGRESSOR ? BL_REGRESSION
                                                                                : 0,
                                        .members = folds},
                             .ensemble = ensemble ? bl_method_named(bl_ensembles, ensemble) : NULL,
                             .missing = (bl_missing)missing};
    return read_features(pool, features, model) && read_arrays(pool, arrays, &model->fitted) &&
           (kind != BL_MODEL_CLASSIFIER || read_classifier(pool, description, model));
}

const char *bl_model_checksum(bl_pool *pool, const json_t *description, const ballast_model *model)
{
    json_auto_t *own = description ? NULL : bl_describe_model(model);
    char *text = json_dumps(description ? description : own, JSON_COMPACT);
    uint64_t hash = text ? XXH64(text, strlen(text), 0) : 0;
    if (!text)
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY, "no memory left to describe the model");
    free(text);
    for (int64_t i = 0; i < model->fitted.array_count; i++) {
        const bl_model_array *array = &model->fitted.arrays[i];
        hash = XXH64(array->values, (size_t)array->rows * bl_model_row_bytes(array), hash);
    }
    return bl_ok(pool->ctx) ? bl_format(pool, "%016" PRIx64, hash) : NULL;
}
