#include "cli/predictions.h"

#include <math.h>

#include "core/classes.h"
#include "weigh/predictions.h"

enum { REMEMBERED_VALUES = 4096 };

/* Where a stored integer stands among named ones, or -1. */
static int position_of_code(const bl_classes *named, double code)
{
    for (int i = 0; i < named->count; i++)
        if (code == (named->codes ? (double)named->codes[i] : i))
            return i;
    return -1;
}

/* Text stands for the label that reads the same. A bare number stands for the label with that
 * value, or, where labels are names, with that code or position. */
static bool find_class(bl_pool *pool, const bl_classes *classes, const bl_table *table,
                       const char *side, int64_t row, int *found)
{
    const bl_classes *texts = &table->column[0].categories;
    double value = bl_value(table, row, 0);
    int text = position_of_code(texts, value);
    const char *name = text >= 0 ? texts->names[text] : bl_format(pool, "%.0f", value);
    if (!name)
        return false;
    *found = bl_class_find(classes, name);
    if (*found < 0 && text < 0 && !classes->numeric)
        *found = position_of_code(classes, value);
    return *found >= 0 || bl_fail_predicted_class(pool, table, side, row, name);
}

bool bl_predicted_positions(bl_job *job, const bl_classes *classes, const char *side,
                            bl_table *table, bool *hard)
{
    *hard = false;
    if (table->columns == 1 && !bl_values_are_whole(job->ctx, table, hard))
        return false;
    if (!*hard)
        return true;
    BL_SCRATCH(scratch, job->ctx);
    float *positions = BL_NEW(job->pool, float, table->rows.count);
    struct {
        double value;
        int position;
        bool known;
    } *seen = bl_alloc(scratch, REMEMBERED_VALUES, sizeof *seen);
    if (!positions || !seen)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double value = bl_value(table, row, 0);
        positions[row] = NAN;
        if (!isfinite(value))
            continue;
        uint64_t slot = (uint64_t)fmin(fabs(value), 0x1p62) % REMEMBERED_VALUES;
        if ((!seen[slot].known || seen[slot].value != value) &&
            !find_class(scratch, classes, table, side, row, &seen[slot].position))
            return false;
        seen[slot].known = true;
        seen[slot].value = value;
        positions[row] = (float)seen[slot].position;
    }
    table->type = BALLAST_FLOAT32;
    table->values = positions;
    return true;
}

void bl_read_as_predictions(bl_read_request *request, const char *predictions)
{
    request->features = predictions;
    request->exclude = request->categorical = request->fold_by = NULL;
    request->match = NULL;
}
