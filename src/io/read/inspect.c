#include "io/read/inspect.h"

#include <string.h>

#include "base/json.h"
#include "comm/collective.h"
#include "io/read/column_spec.h"
#include "io/read/conventions.h"
#include "io/read/features.h"
#include "io/read/guess.h"
#include "io/read/join.h"
#include "io/read/reference.h"
#include "table/classes.h"

enum { MAX_GUESSED_CLASSES = 100, MAX_NAMED_CELLS = 1 << 16, FILTER_NAME_BYTES = 40 };

static const char *type_text(bl_pool *pool, const bl_field *field)
{
    static const char *const kinds[] = {"int", "uint", "float", "string", "string", "other"};
    if (field->boolean || field->members.count)
        return field->boolean ? "bool" : "enum";
    if (!bl_field_is_number(field))
        return field->ragged_size ? "ragged" : kinds[field->kind];
    return bl_phrase(pool, "%s%zu%s%s", kinds[field->kind], 8 * field->size,
                     field->big_endian && field->size > 1 ? " big-endian" : "",
                     field->packing.scaled ? " packed" : "");
}

static json_t *storage_json(bl_pool *pool, hid_t file, const bl_catalog_entry *entry)
{
    static const char *const arrangements[] = {[BL_BY_COLUMNS] = "by columns",
                                               [BL_MASKED] = "masked",
                                               [BL_SPARSE_ROWS] = "sparse rows",
                                               [BL_SPARSE_COLUMNS] = "sparse columns"};
    const char *path = bl_stored_path(pool, entry->path, &entry->format, 0);
    BL_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
    BL_HANDLE properties = H5Dget_create_plist(dataset);
    json_t *words = json_array();
    if (arrangements[entry->format.arrangement])
        json_array_append_new(words, json_string(arrangements[entry->format.arrangement]));
    H5D_layout_t layout = H5Pget_layout(properties);
    if (layout == H5D_VIRTUAL || layout == H5D_CHUNKED)
        json_array_append_new(words, json_string(layout == H5D_VIRTUAL ? "virtual" : "chunked"));
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char name[FILTER_NAME_BYTES] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(properties, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        json_array_append_new(words, filter == H5Z_FILTER_DEFLATE ? json_string("gzip")
                                     : name[0]                    ? bl_json_text(name)
                                               : json_sprintf("filter %d", (int)filter));
    }
    return words;
}

static json_t *dataset_json(bl_context *ctx, hid_t file, const bl_catalog_entry *entry)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &entry->format;
    json_t *shape = json_array(), *names = json_array(), *types = json_array();
    for (int axis = 0; axis < format->rank; axis++)
        json_array_append_new(shape, json_integer((json_int_t)format->dims[axis]));
    bl_dataset dataset = {.path = entry->path, .format = *format};
    /* Names that cannot be read are reported if the dataset is chosen. */
    if ((bl_has_records(format) || format->rank == 2) && format->row_bytes <= MAX_NAMED_CELLS * 8 &&
        !bl_list_columns(scratch, file, &dataset))
        bl_take_input_fault(scratch);
    for (int i = 0; i < dataset.column_count; i++) {
        const bl_source *column = &dataset.columns[i];
        if (column->name) {
            json_array_append_new(names, bl_json_text(column->name));
            json_array_append_new(types, json_string(type_text(scratch, bl_source_field(column))));
        }
    }
    const char *type = bl_has_records(format) ? "compound"
                       : format->fields       ? type_text(scratch, format->fields)
                                              : "unreadable";
    return json_pack("{so so ss so so so}", "path", bl_json_text(entry->path), "shape", shape,
                     "type", type, "storage", storage_json(scratch, file, entry), "column_names",
                     names, "column_types", types);
}

/* The first file that has any rows, or else the last. */
static hid_t open_first_filled(bl_pool *pool, bl_file_set *files, bl_catalog *catalog)
{
    for (;; files->reference++) {
        hid_t file = bl_open_reference(pool->ctx, files);
        bool listed = file >= 0 && bl_catalog_of(pool, file, catalog);
        const bl_catalog_entry *main = listed ? bl_main_dataset(catalog) : NULL;
        files->has_reference = true;
        if (listed && ((main && main->format.dims[0]) || files->reference + 1 == files->count))
            return file;
        bl_h5_close(&file);
        if (!listed)
            return file;
    }
}

/* After a guess failed: true if only the input was at fault. */
static bool tolerate_input_fault(bl_pool *pool, bool aloud)
{
    bl_context *ctx = pool->ctx;
    bl_agree(ctx);
    const char *reason = bl_take_input_fault(pool);
    if (reason && aloud)
        bl_warn(ctx, "%s", reason);
    return reason != NULL;
}

static bool try_label(bl_pool *pool, const char *label, bool given, json_t *summary,
                      bl_inspection *inspection)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_input input;
    const bl_read_request request = {
        .specs = inspection->request.specs, .label = label, .label_kind = BL_LABEL_EITHER};
    const bool usual = strcmp(label, "/y") == 0;
    if (!bl_read_input(ctx, scratch, &request, &input))
        return !given && tolerate_input_fault(pool, usual);
    if (input.table.response) {
        if (given || usual) {
            inspection->request.label = label;
            json_object_set_new(summary, "continuous", json_true());
        }
        return true;
    }
    const bl_classes *classes = &input.table.classes;
    const int64_t *counts = bl_class_counts(ctx, scratch, &input.table);
    int present = 0;
    for (int c = 0; counts && c < classes->count; c++)
        present += counts[c] > 0;
    bool plausible = present >= 2 && present <= BL_MIN(MAX_GUESSED_CLASSES, input.schema->rows / 2);
    if (counts && (given || usual || plausible)) {
        inspection->request.label = label;
        inspection->classes_with_rows = present;
        json_object_set_new(summary, "classes", bl_classes_json(classes));
        json_object_set_new(summary, "counts", bl_json_integers(counts, classes->count));
    }
    return counts != NULL;
}

static bool settle_label(bl_schema *schema, const bl_catalog *catalog, int64_t rows,
                         json_t *summary, bl_inspection *inspection)
{
    if (inspection->request.label)
        return try_label(schema->pool, inspection->request.label, true, summary, inspection);
    bl_texts labels = {0};
    if (!bl_guess_labels(schema, catalog, rows, &labels))
        return tolerate_input_fault(schema->pool, false);
    for (int64_t i = 0; i < labels.count && !inspection->request.label; i++)
        if (strcmp(labels.items[i], inspection->request.features) != 0 &&
            !try_label(schema->pool, labels.items[i], false, summary, inspection))
            return false;
    return true;
}

/* The text for --exclude that keeps a group's datasets of other lengths out; NULL if it has none.
 */
static const char *other_lengths(bl_pool *pool, const bl_sources *columns, int64_t rows)
{
    const char *list = NULL;
    for (const bl_source *column = columns->items; column < columns->items + columns->count;
         column++) {
        if (column->field > 0 || column->element > 0 ||
            (int64_t)column->dataset->format.dims[0] == rows)
            continue;
        const char *path = bl_escape_name(pool, column->dataset->path);
        list = list && path ? bl_format(pool, "%s,%s", list, path) : path;
    }
    return list;
}

static bool check_features(bl_schema *schema, bl_sources columns, const bl_read_request *request)
{
    bl_sources label = {0};
    return (!request->label || bl_find_columns(schema, "label", request->label, &label)) &&
           bl_choose_features(schema, request, columns, (bl_sources[2]){label},
                              (bl_sources[2]){{0}}) &&
           bl_join_columns(schema, schema->features, schema->feature_count);
}

static void add_totals(const bl_schema *schema, json_t *summary, bl_inspection *inspection)
{
    const bl_file_set *files = schema->file_sets[0];
    json_t *list = json_array();
    for (int i = 0; i < files->count; i++)
        json_array_append_new(
            list, json_pack("{so so}", "name", bl_json_text(files->shards[i].name), "rows",
                            files->counted ? json_integer(files->shards[i].rows) : json_null()));
    inspection->rows = BL_MAX(schema->rows, 0);
    json_object_set_new(summary, "rows", json_integer(inspection->rows));
    json_object_set_new(summary, "columns",
                        json_integer(inspection->request.features ? schema->feature_count : 0));
    json_t *categorical = json_array();
    for (int j = 0; inspection->request.features && j < schema->feature_count; j++)
        if (schema->features[j].categorical)
            json_array_append_new(categorical, schema->features[j].name
                                                   ? bl_json_text(schema->features[j].name)
                                                   : json_integer(j));
    json_object_set_new(summary, "categorical", categorical);
    json_object_set_new(summary, "files", list);
    json_object_set_new(summary, "shown", bl_json_text(bl_reference_file(files)));
}

bool bl_inspect(bl_pool *pool, const bl_read_request *request, json_t *summary,
                bl_inspection *inspection)
{
    bl_context *ctx = pool->ctx;
    *inspection = (bl_inspection){.request = *request};
    bl_read_request *found = &inspection->request;
    bl_schema *schema = bl_schema_create(pool, request->specs);
    bl_catalog catalog = {0};
    BL_HANDLE file =
        schema ? open_first_filled(pool, schema->file_sets[0], &catalog) : H5I_INVALID_HID;
    if (file < 0)
        return false;
    json_t *datasets = json_array();
    json_object_set_new(summary, "datasets", datasets);
    const bl_file_set *files = schema->file_sets[0];
    for (const bl_catalog_entry *entry = catalog.entries; entry < catalog.entries + catalog.count;
         entry++) {
        json_array_append_new(datasets, dataset_json(ctx, file, entry));
        if (!entry->format.fields &&
            !bl_fail_missing_dataset(ctx, file, bl_reference_file(files), "features",
                                     entry->path) &&
            !tolerate_input_fault(pool, true))
            return false;
    }
    bl_row_format matrix;
    if (bl_group_kind_of(ctx, file, "/X") == BL_GROUP_SPARSE &&
        !bl_format_at(pool, file, "/X", &matrix))
        bl_warn(ctx, "/X is a sparse matrix whose shape or encoding is missing or wrong");

    int64_t rows = 0;
    bl_sources columns = {0};
    if (!request->features)
        found->features = bl_guess_features(pool, file, &catalog, &rows);
    if (found->features && bl_find_columns(schema, "features", found->features, &columns)) {
        if (request->features)
            rows = (int64_t)columns.items->dataset->format.dims[0];
        if (!request->features && !request->exclude)
            found->exclude = other_lengths(pool, &columns, rows);
        if (!settle_label(schema, &catalog, rows, summary, inspection))
            return false;
        check_features(schema, columns, found);
    }
    if (!bl_agree(ctx)) {
        found->features = NULL;
        if (request->features || request->exclude || !tolerate_input_fault(pool, true))
            return false;
    }
    add_totals(schema, summary, inspection);
    return true;
}
