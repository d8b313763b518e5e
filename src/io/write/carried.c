#include "io/write/carried.h"

#include <string.h>

#include "io/hdf5/stored.h"
#include "io/read/join.h"
#include "io/read/other_datasets.h"
#include "io/read/resolve.h"
#include "io/read/scan.h"
#include "io/read/side_files.h"
#include "io/write/flat.h"

enum { LISTED_BYTES = 1600 };

unsigned bl_member_at(hid_t type, size_t offset)
{
    unsigned found = 0;
    size_t start = 0;
    int members = H5Tget_nmembers(type);
    for (unsigned m = 0; (int)m < members; m++) {
        size_t at = H5Tget_member_offset(type, m);
        if (at >= start && at <= offset) {
            found = m;
            start = at;
        }
    }
    return found;
}

/* One candidate for each dataset of the schema, in its order. */
typedef struct choice {
    bl_pool *pool;
    bl_schema *schema;
    bl_carried_dataset *candidates;
    bool *named; /* per candidate: the job read it, or --carry names it */
    bl_carried *carried;
    const bl_other_datasets *others;
} choice;

static void want(const choice *chosen, const bl_source *sources, int count)
{
    int64_t d = 0;
    for (int i = 0; i < count; i++) {
        if (!sources[i].dataset)
            continue;
        while (chosen->candidates[d].dataset != sources[i].dataset)
            d = (d + 1) % chosen->schema->dataset_count;
        chosen->candidates[d].wanted[sources[i].field] = true;
        chosen->named[d] = true;
    }
}

static bool is_index(const choice *chosen, const bl_dataset *dataset)
{
    for (int64_t i = 0; i < chosen->others->index_count; i++)
        if (chosen->others->indexes[i] == dataset)
            return true;
    return false;
}

/* AnnData takes a column from another file only among its annotations of rows. */
static const char *path_in_output(const choice *chosen, const bl_dataset *dataset)
{
    const char *path = dataset->path;
    if (!*chosen->carried->record_home || !dataset->files->spec || bl_path_within(path, "/obs") ||
        bl_path_within(path, "/obsm") || bl_path_within(path, "/layers") ||
        bl_path_within(path, "/X"))
        return path;
    return bl_format(chosen->pool, "%s%s", dataset->format.rank == 1 ? "/obs" : "/obsm",
                     strrchr(path, '/'));
}

static bool list_candidates(choice *chosen, bool everything)
{
    const bl_schema *schema = chosen->schema;
    chosen->candidates = BL_NEW(chosen->pool, bl_carried_dataset, schema->dataset_count);
    chosen->named = BL_NEW(chosen->pool, bool, schema->dataset_count);
    if (!chosen->candidates || !chosen->named)
        return false;
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        const bl_dataset *dataset = schema->datasets[d];
        bool *wanted = BL_NEW(chosen->pool, bool, dataset->format.field_count);
        if (!wanted)
            return false;
        memset(wanted, everything || is_index(chosen, dataset),
               (size_t)dataset->format.field_count);
        chosen->candidates[d] =
            (bl_carried_dataset){dataset, wanted, path_in_output(chosen, dataset)};
    }
    const bl_source others[] = {schema->label, schema->weight, schema->fold_by, schema->time,
                                schema->split};
    want(chosen, schema->features, schema->feature_count);
    want(chosen, others, BL_COUNT(others));
    return bl_ok(chosen->pool->ctx);
}

static bool has_wanted_field(const bl_carried_dataset *each)
{
    return memchr(each->wanted, true, (size_t)each->dataset->format.field_count) != NULL;
}

/* Widen the choice to whole members and to the index, less those that hold references to the
 * input's objects. */
static bool settle_fields(bl_context *ctx, const bl_carried_dataset *each)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &each->dataset->format;
    BL_HANDLE type = bl_format_type(format);
    if (!format->compound) {
        each->wanted[0] = each->wanted[0] && bl_can_flatten(type);
        return true;
    }
    bool *member_wanted = BL_NEW(scratch, bool, H5Tget_nmembers(type));
    unsigned *member_of = BL_NEW(scratch, unsigned, format->field_count);
    if (!member_wanted || !member_of)
        return false;
    const bool any = has_wanted_field(each);
    for (int f = 0; f < format->field_count; f++) {
        member_of[f] = bl_member_at(type, format->fields[f].offset);
        member_wanted[member_of[f]] |= each->wanted[f] || (any && format->fields[f].aside);
    }
    for (int f = 0; f < format->field_count; f++) {
        BL_HANDLE member = H5Tget_member_type(type, member_of[f]);
        each->wanted[f] = member_wanted[member_of[f]] && bl_can_flatten(member);
    }
    return true;
}

static bool has_member_at(bl_context *ctx, const bl_carried_dataset *group, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &group->dataset->format;
    for (int m = 0; format->members[0] && m < bl_member_count(format); m++)
        if (bl_same_text(bl_stored_path(scratch, group->path, format, m), path))
            return true;
    return false;
}

static bool collide(bl_context *ctx, const bl_carried_dataset *a, const bl_carried_dataset *b)
{
    if (a->dataset->files != b->dataset->files)
        return bl_path_within(a->path, b->path) || bl_path_within(b->path, a->path);
    return (a->dataset->format.members[0] && has_member_at(ctx, a, b->path)) ||
           (b->dataset->format.members[0] && has_member_at(ctx, b, a->path));
}

/* A dataset that the job read takes the place of any other at its path. */
static bool is_displaced(const choice *chosen, int64_t d)
{
    const bl_dataset *dataset = chosen->candidates[d].dataset;
    for (int64_t e = 0; e < chosen->schema->dataset_count; e++) {
        const bl_dataset *other = chosen->candidates[e].dataset;
        if (e == d || !chosen->named[e] || bl_is_in_record(other->path) ||
            !collide(chosen->pool->ctx, &chosen->candidates[d], &chosen->candidates[e]))
            continue;
        if (chosen->named[d])
            bl_record_failure(chosen->pool->ctx, BALLAST_ERR_INPUT,
                              "%s of %s and %s of %s would have the same place in the output; "
                              "rename one of them",
                              dataset->path, bl_reference_file(dataset->files), other->path,
                              bl_reference_file(other->files));
        return true;
    }
    return false;
}

/* A field of records has nowhere to list categories that the reference file does not know of. */
static bool check_new_names(bl_pool *pool, const bl_carried_dataset *each)
{
    const bl_dataset *dataset = each->dataset;
    for (const bl_source *column = dataset->columns;
         dataset->translated && column < dataset->columns + dataset->column_count; column++)
        if (column->new_names && each->wanted[column->field] && !column->legend &&
            dataset->format.compound && !bl_source_field(column)->members.count)
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "%s has categories in some files but none in %s; give first a file that "
                           "has them, or name what to keep with {carry}",
                           bl_describe_source(pool, column), bl_reference_file(dataset->files));
    return true;
}

static bool decide(const choice *chosen, int64_t d)
{
    bl_carried *carried = chosen->carried;
    const bl_carried_dataset *candidate = &chosen->candidates[d];
    const bl_dataset *dataset = candidate->dataset;
    if (!settle_fields(chosen->pool->ctx, candidate) || !check_new_names(chosen->pool, candidate))
        return false;
    if (!has_wanted_field(candidate) || bl_is_in_record(dataset->path) || is_displaced(chosen, d))
        return bl_texts_add(chosen->pool, &carried->left_out, dataset->path);
    carried->each[carried->count++] = *candidate;
    for (int f = 0; f < dataset->format.field_count; f++)
        if (!candidate->wanted[f] && !bl_texts_add(chosen->pool, &carried->left_out,
                                                   bl_format(chosen->pool, "%s:%s", dataset->path,
                                                             dataset->format.fields[f].name)))
            return false;
    return true;
}

static bool is_carried(const bl_carried *carried, const char *path)
{
    for (int i = 0; i < carried->count; i++)
        if (strcmp(carried->each[i].path, path) == 0)
            return true;
    return false;
}

static bool sort_out_the_rest(const choice *chosen)
{
    const bl_other_datasets *others = chosen->others;
    bl_carried *carried = chosen->carried;
    for (int64_t i = 0; i < others->legends.count; i++)
        if (!is_carried(carried, others->legends.items[i]))
            bl_texts_add(chosen->pool, &carried->legends, others->legends.items[i]);
    for (int64_t i = 0; i < others->left_out.count; i++)
        bl_texts_add(chosen->pool, &carried->left_out, others->left_out.items[i]);
    return bl_ok(chosen->pool->ctx);
}

/* A long list takes several warnings, so that none is cut short. */
static void warn_of_left_out(bl_context *ctx, const char *why, const bl_texts *left_out)
{
    for (int64_t next = 0; next < left_out->count;) {
        char list[BL_MESSAGE_BYTES];
        int used = 0;
        for (; next < left_out->count && used < LISTED_BYTES; next++)
            used += snprintf(list + used, sizeof list - (size_t)used, "%s%.300s", used ? ", " : "",
                             left_out->items[next]);
        bl_warn(ctx, "left out of the output (%s): %s", why, list);
    }
}

static const bl_source *resolve_carry(bl_schema *schema, const char *carry, int *count)
{
    bl_sources columns = {0};
    if (!bl_find_columns(schema, "carry", carry, &columns) ||
        !bl_join_columns(schema, columns.items, columns.count) || !bl_check_side_files(schema))
        return NULL;
    const bl_source *sources = columns.items;
    *count = (int)columns.count;
    for (int i = 0; i < *count; i++) {
        if (bl_is_in_record(sources[i].dataset->path)) {
            bl_record_failure(schema->pool->ctx, BALLAST_ERR_INPUT,
                              "{carry} cannot take %s, as the output has a /ballast of its own; "
                              "look it up through the new /ballast/parent",
                              sources[i].dataset->path);
            return NULL;
        }
    }
    return sources;
}

bool bl_digest_carried(const bl_carried *carried)
{
    bl_schema *schema = carried->input->schema;
    for (int i = 0; i < carried->count; i++) {
        bl_dataset *dataset = (bl_dataset *)carried->each[i].dataset;
        bl_file_set *files = dataset->files;
        int64_t count = 0;
        while (files->digested[count] && strcmp(files->digested[count], dataset->path) != 0)
            count++;
        if (files->digested[count] || dataset->format.row_bytes == 0)
            continue;
        bl_texts paths = {files->digested, count, count + 1};
        if (!bl_texts_add(schema->pool, &paths, dataset->path) ||
            !bl_add_digests_as_cut(schema, dataset, files->shards, files->count, files->digests))
            return false;
        files->digested = paths.items;
    }
    return true;
}

const bl_carried *bl_choose_carried(bl_context *ctx, bl_pool *pool, const bl_input *input,
                                    const char *carry, const bl_destination *destination)
{
    bl_other_datasets others;
    choice chosen = {pool, input->schema, .carried = BL_NEW(pool, bl_carried, 1), &others};
    int named_count = 0;
    const bl_source *named = NULL;
    if (carry && strcmp(carry, "none") != 0)
        named = resolve_carry(chosen.schema, carry, &named_count);
    if (!bl_ok(ctx) || !bl_join_other_datasets(chosen.schema, !carry, &others) ||
        !bl_check_inputs_spared(ctx, destination, chosen.schema->files.items))
        return NULL;
    chosen.carried->record_home = others.anndata ? BL_ANNDATA_RECORD_HOME : "";
    if (!list_candidates(&chosen, !carry))
        return NULL;
    want(&chosen, named, named_count);
    chosen.carried->input = input;
    chosen.carried->each = BL_NEW(pool, bl_carried_dataset, chosen.schema->dataset_count);
    for (int64_t d = 0; d < chosen.schema->dataset_count && bl_ok(ctx); d++)
        decide(&chosen, d);
    if (!bl_ok(ctx) || !sort_out_the_rest(&chosen))
        return NULL;
    warn_of_left_out(ctx, "not one entry per row, or not carried", &chosen.carried->left_out);
    warn_of_left_out(ctx, "in later files, but not in the first", &others.later_only);
    return chosen.carried;
}
