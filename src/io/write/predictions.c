#include "io/write/predictions.h"

#include "io/write/convention.h"
#include "io/write/object.h"
#include "io/write/output.h"
#include "io/write/sink.h"

typedef struct predictions {
    bl_layout rows;
    bl_classifying *classify;
    void *user;
} predictions;

static bool put_class_names(bl_context *ctx, hid_t file, const void *user)
{
    const bl_classes *classes = user;
    if (!bl_put_texts(ctx, file, "/probability", "classes", classes->names, classes->count))
        return false;
    /* Predictions that are codes take their names along, for wherever they meet labels. */
    return (classes->numeric && !classes->codes) ||
           (bl_put_integers(ctx, file, "/prediction", "categorical", &(int64_t){0}, 1) &&
            bl_put_categories(ctx, file, "/prediction", 0, classes));
}

static bool put_probabilities(void *sink, const double *rows, int64_t count)
{
    return bl_sink_put(sink, rows, count);
}

static bool put_predictions(bl_output *output, void *user)
{
    const predictions *work = user;
    BL_SINK(sink, output, 0, work->rows);
    const bl_result *result = work->classify(work->user, &(bl_outlet){put_probabilities, &sink});
    return result && bl_sink_end(&sink) &&
           bl_put_rows(output, 1, work->rows, bl_result_find(result, "prediction")->values);
}

bool bl_write_predictions(bl_context *ctx, const bl_destination *destination,
                          const bl_record *record, const bl_classes *classes,
                          bl_classifying *classify, void *user)
{
    predictions work = {record->source->table.rows, classify, user};
    const bl_output_dataset datasets[] = {
        bl_plain_dataset("/probability", BALLAST_FLOAT64, work.rows.total, classes->count),
        bl_plain_dataset("/prediction", BALLAST_INT64, work.rows.total, 0)};
    bl_contents contents = {datasets, BL_COUNT(datasets), put_predictions,
                            &work,    put_class_names,    classes};
    return bl_write_output(ctx, destination, record, &contents);
}

static bool put_feature_names(bl_context *ctx, hid_t file, const void *user)
{
    const ballast_model *model = user;
    BL_SCRATCH(scratch, ctx);
    const int columns = model->fitted.columns;
    const char **names = BL_NEW(scratch, const char *, columns);
    for (int j = 0; names && j < columns; j++) {
        names[j] = model->column[j].name;
        if (!names[j])
            return true;
    }
    return names && bl_put_texts(ctx, file, "/X", "feature_names", names, columns);
}

bool bl_write_drawn_rows(bl_context *ctx, const bl_destination *destination,
                         const bl_record *record, const bl_result *result,
                         const ballast_model *model)
{
    return bl_write_decorated_arrays(ctx, destination, record, result->arrays, result->array_count,
                                     put_feature_names, model);
}
