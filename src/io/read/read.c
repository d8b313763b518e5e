#include "io/read/read.h"

#include <string.h>

#include "comm/collective.h"
#include "io/read/catalog.h"
#include "io/read/column_spec.h"
#include "io/read/digest.h"
#include "io/read/features.h"
#include "io/read/join.h"
#include "io/read/reference.h"
#include "io/read/roles.h"
#include "io/read/side_files.h"
#include "io/read/values.h"

enum { LABEL, WEIGHT, FOLD_BY, TIME, PARENT, ORIGIN, SPLIT, ROLES };
enum { STRETCH_ROWS = 1024, OUTLINE_ROWS = 4096 * STRETCH_ROWS };

typedef struct reading {
    bl_context *ctx;
    bl_pool *scratch;
    const bl_read_request *request;
    bl_schema *schema;
    bl_table *table;
    bl_role roles[ROLES];
    bool optional[ROLES];
    const char *split_value;
} reading;

/* After a step on an optional column: if the input was at fault, do without the column. */
static bool drop_if_optional(reading *work, int role, bool aloud)
{
    bl_context *ctx = work->ctx;
    if (bl_agree(ctx))
        return true;
    const char *reason = work->optional[role] ? bl_take_input_fault(work->scratch) : NULL;
    if (!reason)
        return false;
    if (aloud)
        bl_warn(ctx, "reading without %s: %s", role == LABEL ? "labels" : "groups", reason);
    work->roles[role].columns.count = 0;
    return true;
}

static bool find_role(reading *work, int role, const char *option, const char *text, bool optional)
{
    work->roles[role].option = option;
    work->optional[role] = optional;
    /* What the target inherits from the source cannot come from the source's side file. */
    if (!text || (optional && strstr(text, ":/")))
        return true;
    if (bl_find_columns(work->schema, option, text, &work->roles[role].columns))
        bl_role_check(work->ctx, &work->roles[role], role != WEIGHT && role != TIME, role == LABEL);
    return drop_if_optional(work, role, role == FOLD_BY);
}

static bool find_columns(reading *work)
{
    const bl_read_request *request = work->request;
    const bool target = request->is_target;
    const char *split = NULL;
    if (request->split &&
        !bl_parse_condition(work->scratch, "split", request->split, &split, &work->split_value))
        return false;
    /* The features choose the reference file and are the first mistake reported, though which of
     * them stay depends on the label and weight. */
    bl_sources features = {0};
    if (request->features && !bl_find_columns(work->schema, bl_features_option_name(request),
                                              request->features, &features))
        return false;
    const char *label_option = target ? "target-label" : "label";
    if (!find_role(work, LABEL, request->label_option ? request->label_option : label_option,
                   request->label, request->label_optional) ||
        !find_role(work, WEIGHT, target ? "target-weight" : "weight", request->weight, false) ||
        !find_role(work, FOLD_BY, "fold-by", request->fold_by, target) ||
        !find_role(work, TIME, "time", request->time, false) ||
        !find_role(work, PARENT, BL_PARENTS, request->parents ? BL_PARENTS : NULL, true) ||
        !find_role(work, ORIGIN, BL_ORIGINS, request->parents ? BL_ORIGINS : NULL, true) ||
        !find_role(work, SPLIT, "split", split, false))
        return false;
    const bl_sources taken[] = {work->roles[LABEL].columns, work->roles[WEIGHT].columns};
    const bl_sources aside[] = {work->roles[FOLD_BY].columns, work->roles[TIME].columns};
    return !request->features || bl_choose_features(work->schema, request, features, taken, aside);
}

/* With no column taken from the input itself, its main dataset says how many rows it has. */
static bl_dataset *main_dataset(reading *work)
{
    bl_file_set *files = work->schema->file_sets[0];
    for (int i = files->reference; i < files->count; i++) {
        BL_HANDLE file = bl_open_shared(work->ctx, files, i);
        bl_catalog catalog;
        if (file < 0 || !bl_catalog_of(work->scratch, file, &catalog))
            return NULL;
        const bl_catalog_entry *entry = bl_main_dataset(&catalog);
        if (entry)
            return bl_find_dataset(work->schema, files, "features", entry->path);
    }
    bl_record_failure(work->ctx, BALLAST_ERR_INPUT, "%s holds no dataset with rows",
                      files->shards->name);
    return NULL;
}

static bool join_datasets(reading *work)
{
    bl_schema *schema = work->schema;
    int64_t room = schema->feature_count + 1, count = 0;
    for (int role = 0; role < ROLES; role++)
        room += work->roles[role].columns.count;
    bl_dataset **required = BL_NEW(work->scratch, bl_dataset *, room);
    if (!required)
        return false;
    for (int i = 0; i < schema->feature_count; i++)
        required[count++] = schema->features[i].dataset;
    for (int role = 0; role < ROLES; role++)
        for (int64_t i = 0; !work->optional[role] && i < work->roles[role].columns.count; i++)
            required[count++] = work->roles[role].columns.items[i].dataset;
    bool counts_input = false;
    for (int64_t i = 0; i < count; i++)
        counts_input |= required[i]->files == schema->file_sets[0];
    if (!counts_input && !(required[count++] = main_dataset(work)))
        return false;
    if (!bl_join_datasets(schema, required, count, BL_REQUIRED) ||
        !bl_join_columns(schema, schema->features, schema->feature_count))
        return false;
    for (int role = 0; role < ROLES; role++) {
        const bl_sources *columns = &work->roles[role].columns;
        if (!bl_join_columns(schema, columns->items, columns->count) &&
            !drop_if_optional(work, role, role < PARENT))
            return false;
    }
    return true;
}

static bool finish_roles(reading *work)
{
    bl_pool *pool = work->schema->pool;
    bl_table *table = work->table;
    bl_role *roles = work->roles;
    if (roles[LABEL].columns.count &&
        !bl_finish_labels(pool, &roles[LABEL], work->request->label_kind, work->request->match,
                          table)) {
        table->response = NULL;
        table->label = NULL;
        table->classes = (bl_classes){0};
        if (!drop_if_optional(work, LABEL, true))
            return false;
    }
    bl_source *sources[ROLES] = {[LABEL] = &work->schema->label,
                                 [WEIGHT] = &work->schema->weight,
                                 [FOLD_BY] = &work->schema->fold_by,
                                 [TIME] = &work->schema->time,
                                 [SPLIT] = &work->schema->split};
    for (int role = 0; role < ROLES; role++)
        if (sources[role] && roles[role].columns.count)
            *sources[role] = roles[role].columns.items[0];
    return (!roles[WEIGHT].columns.count || bl_finish_weights(pool, &roles[WEIGHT], table)) &&
           (!roles[FOLD_BY].columns.count || bl_finish_fold_keys(pool, &roles[FOLD_BY], table)) &&
           (!roles[TIME].columns.count || bl_finish_times(pool, &roles[TIME], table)) &&
           (!roles[PARENT].columns.count || !roles[ORIGIN].columns.count ||
            bl_finish_parents(pool, &roles[PARENT], &roles[ORIGIN], table)) &&
           (!roles[SPLIT].columns.count ||
            bl_finish_split(pool, &roles[SPLIT], work->split_value, table));
}

/* Room for `before` extractors, and then those of the roles; count includes both. */
static bl_extractor *role_extractors(reading *work, int64_t before, int64_t *count)
{
    int64_t room = before;
    for (int role = 0; role < ROLES; role++)
        room += work->roles[role].columns.count;
    bl_extractor *extractors = BL_NEW(work->scratch, bl_extractor, room);
    *count = before;
    for (int role = 0; extractors && role < ROLES; *count += work->roles[role++].columns.count)
        if (!bl_role_extractors(work->scratch, &work->roles[role], work->table->rows.count,
                                role == WEIGHT, role == LABEL, extractors + *count))
            return NULL;
    return extractors;
}

static bool read_values(reading *work)
{
    bl_schema *schema = work->schema;
    bl_table *table = work->table;
    bl_decoder *decoder = NULL;
    bl_extractor *feature_extractors = BL_NEW(work->scratch, bl_extractor, schema->feature_count);
    int64_t feature_extractor_count = 0, count = 0;
    if (schema->feature_count > 0 && !work->request->describe_only) {
        decoder = bl_decoder_of(schema, table, work->request->copies_integers);
        if (!work->request->streamed)
            table->values = bl_alloc(schema->pool, table->rows.count, bl_row_bytes(table));
        if (bl_ok(work->ctx))
            feature_extractor_count =
                bl_feature_extractors(decoder, work->scratch, table, feature_extractors);
    }
    bl_extractor *extractors =
        bl_ok(work->ctx) ? role_extractors(work, feature_extractor_count, &count) : NULL;
    if (!extractors)
        return false;
    memcpy(extractors, feature_extractors, (size_t)feature_extractor_count * sizeof *extractors);
    for (int64_t i = 0; i < schema->dataset_count; i++)
        if (!bl_scan_dataset(schema, schema->datasets[i], extractors, count))
            return false;
    return finish_roles(work) &&
           (!decoder || bl_finish_features(decoder, extractors, feature_extractor_count,
                                           work->request->match, table));
}

/* Evenly spaced stretches of this rank's rows. */
static bool sample_rows(bl_pool *pool, bl_table *table)
{
    if (table->rows.count <= OUTLINE_ROWS)
        return true;
    const int64_t stretches = OUTLINE_ROWS / STRETCH_ROWS;
    int64_t *ids = BL_NEW(pool, int64_t, OUTLINE_ROWS);
    for (int64_t i = 0; ids && i < OUTLINE_ROWS; i++)
        ids[i] =
            table->rows.first + i / STRETCH_ROWS * table->rows.count / stretches + i % STRETCH_ROWS;
    table->input_id = ids;
    table->rows.count = OUTLINE_ROWS;
    return ids != NULL;
}

static bool outline_dataset(const reading *work, const bl_dataset *dataset,
                            const bl_extractor *extractors, int64_t extractor_count)
{
    BL_SCRATCH(scratch, work->ctx);
    BL_ROW_READER(reader, work->ctx, dataset);
    const bl_table *table = work->table;
    bl_extractor *own = BL_NEW(scratch, bl_extractor, extractor_count);
    int64_t count = 0;
    for (int64_t i = 0; own && i < extractor_count; i++)
        if (extractors[i].source->dataset == dataset)
            own[count++] = extractors[i];
    for (int64_t row = 0; count > 0 && row < table->rows.count; row += STRETCH_ROWS) {
        bl_layout stretch = {table->rows.total, bl_input_id(table, row),
                             BL_MIN(STRETCH_ROWS, table->rows.count - row)};
        if (!bl_feed_extractors(&reader, stretch, own, count))
            return false;
        for (int64_t i = 0; i < count; i++)
            own[i].out = (int64_t *)own[i].out + stretch.count;
    }
    return own != NULL;
}

static bool read_outline(reading *work)
{
    bl_schema *schema = work->schema;
    int64_t count = 0;
    const bl_extractor *extractors =
        sample_rows(schema->pool, work->table) ? role_extractors(work, 0, &count) : NULL;
    for (int64_t i = 0; extractors && i < schema->dataset_count; i++)
        if (!outline_dataset(work, schema->datasets[i], extractors, count))
            return false;
    return extractors && finish_roles(work);
}

static bool sum_digests(const bl_schema *schema, bl_file_set *files)
{
    bl_texts paths = {0};
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        const bl_dataset *dataset = schema->datasets[d];
        if (dataset->files != files)
            continue;
        if (!bl_texts_add(schema->pool, &paths, dataset->path))
            return false;
        files->digested = paths.items;
        for (int i = 0; i < files->count; i++)
            bl_digest_merge(&files->digests[i], dataset->digests[i]);
    }
    return true;
}

bool bl_read_input(bl_context *ctx, bl_pool *pool, const bl_read_request *request, bl_input *input)
{
    BL_SCRATCH(scratch, ctx);
    *input = (bl_input){.schema = bl_schema_create(pool, request->specs)};
    bl_schema *schema = input->schema;
    reading work = {ctx, scratch, request, schema, &input->table};
    if (!schema)
        return false;
    schema->outline = request->outline;
    if (!find_columns(&work) || !join_datasets(&work))
        return false;
    const bl_file_set *files = schema->file_sets[0];
    input->table = (bl_table){.rows = bl_layout_of(ctx, schema->rows),
                              .shards = files->shards,
                              .shard_count = files->count};
    if ((schema->feature_count &&
         !bl_describe_features(schema, request->match, request->as_floats, &input->table)) ||
        (request->admit && !request->admit(request->user, &input->table)) ||
        !(request->outline ? read_outline(&work) : read_values(&work)) ||
        !bl_check_side_files(schema))
        return false;
    for (int64_t i = 0; !request->outline && i < schema->file_set_count; i++)
        if (!sum_digests(schema, schema->file_sets[i]))
            return false;
    input->digests = files->digests;
    input->shard_spec = files->shard_spec;
    /* A copy, since the schema's own list moves as more datasets join. */
    const char **own = BL_NEW(pool, const char *, schema->files.count + 1);
    for (int64_t i = 0; own && i < schema->files.count; i++)
        own[i] = schema->files.items[i];
    input->files = own;
    return bl_agree(ctx);
}
