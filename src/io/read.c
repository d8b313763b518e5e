#include "io/read.h"

#include <string.h>

#include "io/catalog.h"
#include "io/column_spec.h"
#include "io/digest.h"
#include "io/features.h"
#include "io/roles.h"
#include "io/side_files.h"
#include "io/survey.h"
#include "io/values.h"

enum { LABEL, WEIGHT, FOLD_BY, SPLIT, ROLES };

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
static bool forgive(reading *work, int role, bool aloud)
{
    bl_context *ctx = work->ctx;
    if (bl_agree(ctx))
        return true;
    if (!work->optional[role] || ctx->status != BALLAST_ERR_INPUT)
        return false;
    const char *reason = bl_format(work->scratch, "%s", ctx->message);
    bl_recover(ctx);
    if (aloud && reason)
        bl_warn(ctx, "reading without %s: %s", role == LABEL ? "labels" : "groups", reason);
    work->roles[role].columns.count = 0;
    return reason != NULL;
}

static bool find_role(reading *work, int role, const char *flag, const char *text, bool optional)
{
    work->roles[role].flag = flag;
    work->optional[role] = optional;
    /* What the target inherits from the source cannot come from the source's side file. */
    if (!text || (optional && strstr(text, ":/")))
        return true;
    if (bl_find_columns(work->schema, flag, text, &work->roles[role].columns))
        bl_role_check(work->ctx, &work->roles[role], role != WEIGHT, role == LABEL);
    return forgive(work, role, role == FOLD_BY);
}

static bool find_columns(reading *work)
{
    const bl_read_request *request = work->request;
    const bool target = request->is_target;
    const char *split = NULL;
    if (request->split &&
        !bl_parse_condition(work->scratch, "--split", request->split, &split, &work->split_value))
        return false;
    /* The features choose the reference file and are the first mistake reported, though which of
     * them stay depends on the label and weight. */
    bl_sources features = {0};
    if (request->features &&
        !bl_find_columns(work->schema, target ? "--target-features" : "--features",
                         request->features, &features))
        return false;
    if (!find_role(work, LABEL, target ? "--target-label" : "--label", request->label,
                   request->label_optional) ||
        !find_role(work, WEIGHT, target ? "--target-weight" : "--weight", request->weight, false) ||
        !find_role(work, FOLD_BY, "--fold-by", request->fold_by, target) ||
        !find_role(work, SPLIT, "--split", split, false))
        return false;
    const bl_sources taken[] = {work->roles[LABEL].columns, work->roles[WEIGHT].columns};
    return !request->features ||
           bl_choose_features(work->schema, request, features, taken, BL_COUNT(taken));
}

/* With no column taken from the input itself, its main dataset says how many rows it has. */
static bl_dataset *main_dataset(reading *work)
{
    bl_file_set *files = work->schema->file_sets[0];
    for (int i = files->reference; i < files->count; i++) {
        BL_HANDLE file = bl_h5_open(work->ctx, files->shards[i].name);
        bl_catalog catalog;
        if (file < 0 || !bl_catalog_of(work->scratch, file, &catalog))
            return NULL;
        const bl_catalog_entry *entry = bl_main_dataset(&catalog);
        if (entry)
            return bl_find_dataset(work->schema, files, "--features", entry->path);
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
    if (!bl_join_datasets(schema, required, count, true))
        return false;
    for (int role = 0; role < ROLES; role++) {
        const bl_sources *columns = &work->roles[role].columns;
        if (work->optional[role] && !bl_join_columns(schema, columns->items, columns->count) &&
            !forgive(work, role, true))
            return false;
    }
    return true;
}

static bool finish_roles(reading *work)
{
    bl_pool *pool = work->schema->pool;
    bl_table *table = work->table;
    const bl_role *roles = work->roles;
    if (roles[LABEL].columns.count &&
        !bl_finish_labels(pool, &roles[LABEL], work->request->match, table)) {
        table->label = NULL;
        table->classes = (bl_classes){0};
        if (!forgive(work, LABEL, true))
            return false;
    }
    bl_source *sources[ROLES] = {&work->schema->label, &work->schema->weight,
                                 &work->schema->fold_by, &work->schema->split};
    for (int role = 0; role < ROLES; role++)
        if (roles[role].columns.count)
            *sources[role] = roles[role].columns.items[0];
    return (!roles[WEIGHT].columns.count || bl_finish_weights(pool, &roles[WEIGHT], table)) &&
           (!roles[FOLD_BY].columns.count || bl_finish_fold_keys(pool, &roles[FOLD_BY], table)) &&
           (!roles[SPLIT].columns.count ||
            bl_finish_split(pool, &roles[SPLIT], work->split_value, table));
}

static bool read_values(reading *work)
{
    bl_schema *schema = work->schema;
    bl_table *table = work->table;
    int64_t room = schema->feature_count;
    for (int role = 0; role < ROLES; role++)
        room += work->roles[role].columns.count;
    bl_tap *taps = BL_NEW(work->scratch, bl_tap, room);
    if (!taps)
        return false;
    bool with_features = schema->feature_count > 0 && !work->request->describe_only;
    int64_t feature_taps = with_features ? bl_feature_taps(schema, work->scratch, table, taps) : 0;
    if (feature_taps < 0)
        return false;
    int64_t count = feature_taps;
    for (int role = 0; role < ROLES; count += work->roles[role++].columns.count)
        if (!bl_role_taps(work->scratch, &work->roles[role], table->rows.count, role == WEIGHT,
                          role == LABEL, taps + count))
            return false;
    for (int64_t i = 0; i < schema->dataset_count; i++)
        if (!bl_scan_dataset(schema, schema->datasets[i], taps, count))
            return false;
    return finish_roles(work) &&
           (!with_features ||
            bl_finish_features(schema, taps, feature_taps, work->request->match, table));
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
    if (!schema || !find_columns(&work) || !join_datasets(&work))
        return false;
    const bl_file_set *files = schema->file_sets[0];
    input->table = (bl_table){.rows = bl_layout_of(ctx, schema->rows),
                              .shards = files->shards,
                              .shard_count = files->count};
    if ((schema->feature_count && !bl_describe_features(schema, request->match, &input->table)) ||
        !read_values(&work) || !bl_check_side_files(schema))
        return false;
    for (int64_t i = 0; i < schema->file_set_count; i++)
        if (!sum_digests(schema, schema->file_sets[i]))
            return false;
    input->digests = files->digests;
    input->shard_spec = files->shard_spec;
    /* A copy, since the schema's own list moves as more datasets join. */
    input->files =
        bl_copy(pool, (const void *)schema->files.items, schema->files.count + 1, sizeof(char *));
    return bl_agree(ctx);
}
