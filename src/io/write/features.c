#include "io/write/features.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "io/write/parts.h"

typedef struct bl_stored_feature {
    int feature;
    const bl_field *field;
    size_t offset;
} bl_stored_feature;

static int compare_places(const void *a, const void *b)
{
    const bl_stored_feature *first = a;
    const bl_stored_feature *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return first->feature - second->feature;
}

static bool find_features(bl_pool *pool, const bl_schema *schema, bl_stored_features *features)
{
    const bl_row_format *format = &features->transfer->format;
    for (int j = 0; j < schema->feature_count; j++)
        features->count += schema->features[j].dataset == features->transfer->dataset;
    features->unmasks = features->count > 0 && features->plan->imputed &&
                        format->arrangement == BL_MASKED && format->fields->length == 0;
    features->stored = BL_NEW(pool, bl_stored_feature, features->count);
    if (!features->stored)
        return false;
    features->count = 0;
    for (int j = 0; j < schema->feature_count; j++) {
        const bl_source *source = &schema->features[j];
        if (source->dataset != features->transfer->dataset ||
            format->fields[source->field].length == 0)
            continue;
        const bl_field *field = &format->fields[source->field];
        features->stored[features->count++] =
            (bl_stored_feature){j, field, bl_element_offset(format, field, source->element)};
    }
    qsort(features->stored, (size_t)features->count, sizeof *features->stored, compare_places);
    return true;
}

static bool has_wide_value(const bl_stored_features *features)
{
    for (int i = 0; i < features->count; i++) {
        const bl_stored_feature *stored = &features->stored[i];
        int64_t rows = bl_field_is_long(stored->field) ? features->table->rows.count : 0;
        for (int64_t row = 0; row < rows; row++)
            if (fabs(bl_value(features->table, row, stored->feature)) >= 0x1p53)
                return true;
    }
    return false;
}

static bool makes_values(const bl_plan *plan)
{
    for (int64_t row = 0; row < plan->rows.count; row++)
        if (plan->origin[row] >= BL_ORIGIN_INTERPOLATED)
            return true;
    return false;
}

/* Whether the rows are the features and nothing else, in a type that HDF5 converts to at speed. */
static bool fills_rows(const bl_stored_features *features)
{
    const bl_transfer *transfer = features->transfer;
    const bl_field *field = &transfer->format.fields[0];
    H5T_class_t kind = H5Tget_class(transfer->type);
    /* Floats that the table has widened or rounded would not come back with their own bits. */
    bool plain = kind == H5T_INTEGER
                     ? (H5Tget_sign(transfer->type) == H5T_SGN_2) == (field->kind == BL_KIND_SIGNED)
                     : kind == H5T_FLOAT && field->size == bl_type_size(features->table->type) &&
                           !(transfer->dataset->least_bits && *transfer->dataset->least_bits);
    if (!plain || field->big_endian || field->packing.scaled || field->packing.filled ||
        features->count != transfer->format.cells)
        return false;
    for (int i = 0; i < features->count; i++)
        if (features->stored[i].offset != (size_t)i * field->size)
            return false;
    return true;
}

bool bl_stored_features_of(bl_pool *pool, const bl_input *input, const bl_transfer *transfer,
                           const bl_plan *plan, bl_stored_features *features)
{
    *features = (bl_stored_features){transfer, plan, &input->table};
    if (!input->table.values)
        return true;
    const bl_source *label = &input->schema->label;
    if (input->table.response && label->dataset == transfer->dataset &&
        transfer->format.fields[label->field].length > 0) {
        features->label = label;
        features->labels = bl_realize_response(pool, plan, &input->table);
    }
    if (!bl_ok(pool->ctx) || !find_features(pool, input->schema, features))
        return false;
    if (features->count == 0)
        return true;
    int64_t found[] = {has_wide_value(features), makes_values(plan)};
    int *list = BL_NEW(pool, int, features->count);
    if (!list || !bl_total(pool->ctx, found, BL_COUNT(found)))
        return false;
    features->whole = found[0] == 0 && fills_rows(features);
    if (!features->whole && found[1] == 0)
        return true;
    /* Such a dataset cannot tell which of its parents' values are missing, or has no dense
     * partners.
     */
    const bool blind = bl_is_sparse(&transfer->format) ||
                       (transfer->format.arrangement == BL_MASKED && plan->imputed);
    features->wide = found[0] > 0 && !blind;
    for (int i = 0; i < features->count; i++)
        list[i] = features->stored[i].feature;
    features->realizer = bl_realizer_of(pool, plan, &input->table, list, features->count);
    return features->realizer != NULL;
}

size_t bl_working_row_bytes(const bl_stored_features *features)
{
    size_t realized = (size_t)features->count * bl_type_size(features->table->type);
    return BL_MAX(realized, features->transfer->form.row_bytes);
}

bool bl_make_features(bl_context *ctx, const bl_stored_features *features, bl_band band, char *rows)
{
    hid_t type = bl_plain_dataset(NULL, features->table->type, 0, 0).type;
    size_t values = (size_t)band.count * (size_t)features->count;
    return bl_realize_rows(ctx, features->realizer, band.row, band.count, rows) &&
           (H5Tconvert(type, features->transfer->type, values, rows, NULL, H5P_DEFAULT) >= 0 ||
            bl_h5_fail(ctx, BALLAST_ERR_IO, "cannot convert to the type of %s",
                       features->transfer->dataset->path));
}

static void patch_text(const bl_stored_features *features, const bl_stored_feature *stored,
                       char *row, double code)
{
    const char *text = features->table->column[stored->feature].categories.names[(int64_t)code];
    if (stored->field->kind == BL_KIND_VARIABLE_TEXT) {
        bl_flat_set_text(&features->transfer->form, row, stored->offset, text);
        return;
    }
    size_t length;
    const char *old = bl_element_text(stored->field, row + stored->offset, &length);
    if (length != strlen(text) || memcmp(old, text, length) != 0)
        bl_element_set_text(stored->field, row + stored->offset, text, strlen(text));
}

/* False, with nothing changed, if either parent's value is missing. */
static bool interpolate_exactly(const bl_field *field, char *at, const char *partner, double step)
{
    if (isnan(bl_element_real(field, at)) || isnan(bl_element_real(field, partner)))
        return false;
    uint64_t flip = field->kind == BL_KIND_SIGNED ? UINT64_C(1) << 63 : 0;
    uint64_t from = (uint64_t)bl_element_integer(field, at) ^ flip;
    uint64_t to = (uint64_t)bl_element_integer(field, partner) ^ flip;
    bl_element_set_integer(field, at, (int64_t)(bl_interpolate_exactly(from, to, step) ^ flip));
    return true;
}

/* A value that has not changed keeps its bits, which the table may not have held. */
static void patch_row(const bl_stored_features *features, const void *realized, const char *partner,
                      double step, char *row)
{
    for (int i = 0; i < features->count; i++) {
        const bl_stored_feature *stored = &features->stored[i];
        double value = bl_cell(features->table, realized, i);
        char *at = row + stored->offset;
        if (isnan(value))
            continue;
        if (bl_field_is_text(stored->field)) {
            patch_text(features, stored, row, value);
            continue;
        }
        uint64_t parents = 0;
        const bool guarded = stored->field->packing.filled;
        if (guarded)
            memcpy(&parents, at, stored->field->size);
        const bool exact = partner && bl_field_is_long(stored->field) &&
                           bl_realizer_interpolates(features->realizer, i) &&
                           interpolate_exactly(stored->field, at, partner + stored->offset, step);
        if (!exact && value != bl_element_real(stored->field, at))
            bl_element_set_real(stored->field, at, value);
        /* A new value must not be one that stands for a missing one, or lies out of bounds. */
        if (guarded && bl_element_is_missing(stored->field, at))
            memcpy(at, &parents, stored->field->size);
    }
}

static void set_unless_missing(const bl_field *field, char *at, double value)
{
    long double stored = 0;
    bl_element_set_real(field, &stored, value);
    if (!bl_element_is_missing(field, &stored))
        memcpy(at, &stored, field->size);
}

static void patch_labels(const bl_stored_features *features, bl_band band, char *rows)
{
    const bl_row_format *format = &features->transfer->format;
    const bl_field *field = &format->fields[features->label->field];
    char *at = rows + bl_element_offset(format, field, features->label->element);
    for (int64_t row = band.row; row < band.row + band.count; row++) {
        if (features->plan->origin[row] == BL_ORIGIN_INTERPOLATED)
            set_unless_missing(field, at, features->labels[row]);
        at += features->transfer->form.row_bytes;
    }
}

bool bl_patch_features(bl_context *ctx, const bl_stored_features *features, bl_band band,
                       const char *const *partners, char *rows)
{
    const bl_plan *plan = features->plan;
    for (int64_t i = 0; features->unmasks && i < band.count; i++)
        if (plan->origin[band.row + i] >= BL_ORIGIN_INTERPOLATED)
            rows[i] = 0;
    if (features->label)
        patch_labels(features, band, rows);
    if (!features->realizer)
        return true;
    BL_SCRATCH(scratch, ctx);
    size_t size = (size_t)features->count * bl_type_size(features->table->type);
    char *realized = bl_alloc(scratch, band.count, size);
    if (!realized || !bl_realize_rows(ctx, features->realizer, band.row, band.count, realized))
        return false;
    for (int64_t i = 0; i < band.count; i++) {
        int origin = (uint8_t)plan->origin[band.row + i];
        if (origin < BL_ORIGIN_INTERPOLATED)
            continue;
        const char *partner = partners && origin == BL_ORIGIN_INTERPOLATED ? partners[i] : NULL;
        patch_row(features, realized + (size_t)i * size, partner, plan->step[band.row + i],
                  rows + (size_t)i * features->transfer->form.row_bytes);
    }
    return true;
}
