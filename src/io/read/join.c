#include "io/read/join.h"

#include <inttypes.h>

#include "comm/collective.h"
#include "io/read/catalog.h"
#include "io/read/conventions.h"
#include "io/read/shards.h"

enum { TALL_BAND_BYTES = 1 << 28 };

/* What the files say of one dataset. Only int64, merged over files and ranks by the maximum. */
typedef struct dataset_facts {
    int64_t unfit, differs, packed, repacked, translated;
    bl_access access;
} dataset_facts;

typedef struct field_facts {
    int64_t size_as[BL_KIND_OTHER + 1];
    int64_t float_lacks; /* the bytes by which the narrowest float falls short of a float64 */
    int64_t missing_text;
} field_facts;

typedef struct joining {
    bl_schema *schema;
    bl_pool *scratch;
    bl_file_set *files;
    bl_dataset **datasets;
    int64_t count;
    bl_need need;
    dataset_facts *facts;
    field_facts *fields;    /* those of each dataset in turn */
    int64_t *rows;          /* per file */
    bl_dimension dimension; /* of the file at hand */
} joining;

/* A dataset as one file has it. */
typedef struct file_dataset {
    bl_pool *pool;
    hid_t file;
    const char *name, *reference; /* "/X in a.h5", and the reference file */
    bl_dataset dataset;
} file_dataset;

static int family_of(const bl_field *field)
{
    return bl_field_is_number(field) ? 0 : bl_field_is_text(field) ? 1 : 2;
}

static bool compare_fields(const file_dataset *seen, const bl_row_format *expected,
                           field_facts *facts)
{
    bl_context *ctx = seen->pool->ctx;
    const bl_row_format *format = &seen->dataset.format;
    bool same_shape =
        format->cells == expected->cells &&
        (format->arrangement == BL_BY_CHARACTERS) == (expected->arrangement == BL_BY_CHARACTERS);
    for (int axis = 1; format->rank == expected->rank && axis < format->rank; axis++)
        same_shape &= format->dims[axis] == expected->dims[axis];
    if (!same_shape)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s has the shape %s, but in %s it has %s; all files must have the same "
                       "columns",
                       seen->name, bl_describe_shape(seen->pool, format), seen->reference,
                       bl_describe_shape(seen->pool, expected));
    for (int f = 0; f < expected->field_count; f++) {
        const bl_field *wanted = &expected->fields[f];
        int found = bl_format_find(format, wanted->name);
        if (found < 0 && wanted->name)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s lacks the field '%s', which it has in %s; all files must have the "
                           "same columns",
                           seen->name, wanted->name, seen->reference);
        const bl_field *field = found < 0 ? NULL : &format->fields[found];
        if (!field || family_of(field) != family_of(wanted) || field->length != wanted->length)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s holds another kind of value%s%s than in %s, such as text for "
                           "numbers; store it alike in all files",
                           seen->name, wanted->name ? " in " : "", wanted->name ? wanted->name : "",
                           seen->reference);
        int64_t *size = &facts[f].size_as[field->kind];
        *size = BL_MAX(*size, (int64_t)field->size);
        facts[f].missing_text |= field->packing.missing_text != NULL;
        if (field->kind == BL_KIND_FLOAT && !field->packing.scaled)
            facts[f].float_lacks = BL_MAX(facts[f].float_lacks, 8 - (int64_t)field->size);
    }
    return true;
}

static bool count_rows(joining *work, const file_dataset *seen, int position)
{
    const bl_row_format *format = &seen->dataset.format;
    int64_t *rows = &work->rows[position], own = (int64_t)format->dims[0];
    if (format->rank == 0 || own < 0)
        return bl_fail(seen->pool->ctx, BALLAST_ERR_INPUT, "%s has no rows to count", seen->name);
    if (*rows < 0)
        *rows = own;
    if (*rows == own || work->need == BL_PER_ROW)
        return *rows == own;
    const bl_dataset *counted = work->datasets[0];
    for (int64_t i = work->schema->dataset_count; i-- > 0;)
        if (work->schema->datasets[i]->files == work->files)
            counted = work->schema->datasets[i];
    return bl_fail(
        seen->pool->ctx, BALLAST_ERR_INPUT,
        "%s has %" PRId64 " rows, but %s has %" PRId64
        "; datasets that are read together must be equally long ({exclude} leaves one out)",
        seen->name, own, counted->path, *rows);
}

static bool examine(joining *work, hid_t file, int position, int64_t index, field_facts *fields)
{
    bl_context *ctx = work->scratch->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_dataset *expected = work->datasets[index];
    const char *file_name = work->files->shards[position].name;
    file_dataset seen = {scratch, file, bl_format(scratch, "%s in %s", expected->path, file_name),
                         bl_reference_file(work->files), .dataset = {.path = expected->path}};
    /* While this is open, opening it again costs little. */
    BL_HANDLE held = H5Oopen(file, expected->path, H5P_DEFAULT);
    (void)held;
    const bl_row_format *format = &seen.dataset.format;
    if (!bl_format_at(scratch, file, expected->path, &seen.dataset.format)) {
        if (bl_ok(ctx) && work->rows[position] < 0 && bl_file_is_empty(ctx, file))
            work->rows[position] = 0;
        if (work->rows[position] == 0)
            return bl_ok(ctx);
        if (work->files->counted && work->need == BL_PER_ROW)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s lacks %s, which has a value for each row of %s", file_name,
                           expected->path, seen.reference);
        return work->need != BL_OPTIONAL &&
               bl_fail_missing_dataset(ctx, file, file_name, "its option", expected->path);
    }
    bl_measure_rows(ctx, file, &work->dimension, &seen.dataset.format);
    if (!seen.name || !count_rows(work, &seen, position))
        return false;
    if (format->dims[0] == 0)
        return true;
    /* A job may be sized on a file that has only the shape of its data. */
    seen.dataset.format.gaps_allowed |= work->schema->outline;
    dataset_facts *facts = &work->facts[index];
    bool translated = false;
    if (!compare_fields(&seen, &expected->format, fields) ||
        (position != work->files->reference && expected->columns && format->rank <= 2 &&
         !bl_compare_meanings(scratch, file, file_name, &seen.dataset, expected, &translated)))
        return false;
    facts->translated |= translated;
    const bl_packing *packing = &format->fields->packing,
                     *usual = &expected->format.fields->packing;
    facts->differs |= translated || !bl_formats_equal(format, &expected->format);
    for (int f = 0; f < format->field_count; f++)
        facts->packed |= format->fields[f].packing.scaled || format->fields[f].packing.filled;
    facts->repacked |= packing->scale != usual->scale || packing->offset != usual->offset;
    return bl_check_storage(work->schema->pool, file, expected->path, format, seen.name,
                            &facts->access, &work->schema->files);
}

static bool examine_file(joining *work, int position)
{
    bl_context *ctx = work->scratch->ctx;
    const bl_shard *shard = &work->files->shards[position];
    BL_HANDLE file = bl_h5_open(ctx, shard->name);
    if (file < 0 || !bl_texts_add(work->schema->pool, &work->schema->files, shard->name))
        return false;

    work->rows[position] = work->files->counted ? shard->rows : -1;
    work->dimension = (bl_dimension){0};

    field_facts *fields = work->fields;
    for (int64_t i = 0; i < work->count; fields += work->datasets[i++]->format.field_count) {
        if (examine(work, file, position, i, fields))
            continue;
        if (ctx->status == BALLAST_ERR_MEMORY || (work->need != BL_OPTIONAL && !bl_ok(ctx)))
            return false;
        work->facts[i].unfit = true;
        if (!bl_ok(ctx))
            bl_recover(ctx);
    }
    return true;
}

/* The narrowest kind and size that hold every value seen. */
static void widen_field(const field_facts *facts, bl_field *field)
{
    const int64_t *size_as = facts->size_as;
    int64_t as_signed = size_as[BL_KIND_SIGNED], as_unsigned = size_as[BL_KIND_UNSIGNED];
    if (bl_field_is_text(field)) {
        field->kind = size_as[BL_KIND_VARIABLE_TEXT] ? BL_KIND_VARIABLE_TEXT : BL_KIND_FIXED_TEXT;
        field->size = (size_t)size_as[field->kind];
        if (facts->missing_text && !field->packing.missing_text)
            field->packing = (bl_packing){.filled = true, .missing_text = "nan"};
    } else if (size_as[BL_KIND_FLOAT]) {
        field->kind = BL_KIND_FLOAT;
        field->members = (bl_classes){0};
        int64_t for_integers = 2 * BL_MAX(as_signed, as_unsigned);
        field->size = BL_MAX(size_as[BL_KIND_FLOAT], for_integers) <= 4 ? 4 : 8;
    } else if (bl_field_is_number(field)) {
        field->kind = as_signed ? BL_KIND_SIGNED : BL_KIND_UNSIGNED;
        field->size = (size_t)BL_MIN(BL_MAX(as_signed, as_unsigned * (as_signed ? 2 : 1)), 8);
    }
}

static bool join(joining *work, bl_dataset *dataset, const dataset_facts *facts,
                 const field_facts *fields)
{
    bl_schema *schema = work->schema;
    dataset->joined = true;
    dataset->uniform = !facts->differs;
    dataset->packed = facts->packed;
    dataset->repacked = facts->repacked;
    dataset->translated = facts->translated;
    dataset->access = facts->access;
    if (!BL_APPEND(schema->pool, schema->datasets, schema->dataset_count, schema->dataset_capacity,
                   dataset))
        return false;
    if (dataset->access.band_bytes > TALL_BAND_BYTES)
        bl_warn(schema->pool->ctx,
                "%s has chunks so tall that a rank must hold %" PRId64
                " MiB to read any row; h5repack can give it chunks of fewer rows",
                dataset->path, dataset->access.band_bytes >> 20);
    if (dataset->uniform)
        return true;
    bl_row_format *format = &dataset->format;
    bl_field *wanted = bl_copy(work->scratch, format->fields, format->field_count, sizeof *wanted);
    dataset->least_bits = BL_NEW(schema->pool, uint8_t, format->field_count);
    if (!wanted || !dataset->least_bits)
        return false;
    for (int f = 0; f < format->field_count; f++)
        widen_field(&fields[f], &wanted[f]);
    if (dataset->repacked)
        *wanted = (bl_field){.kind = BL_KIND_FLOAT, .size = 8};
    for (int f = 0; f < format->field_count; f++) {
        const int64_t least = 8 - fields[f].float_lacks;
        if (wanted[f].kind == BL_KIND_FLOAT && least < (int64_t)wanted[f].size)
            dataset->least_bits[f] = (uint8_t)(8 * least);
    }
    return (!dataset->translated || bl_unite_meanings(schema->pool, dataset, wanted)) &&
           bl_format_widen(schema->pool, format, wanted);
}

static bool settle_rows(joining *work)
{
    bl_file_set *files = work->files;
    bl_schema *schema = work->schema;
    int64_t total = 0;
    for (int i = 0; i < files->count; i++) {
        files->shards[i].first = total;
        files->shards[i].rows = work->rows[i];
        if (__builtin_add_overflow(total, work->rows[i], &total) || total > INT64_C(1) << 48)
            return bl_fail(schema->pool->ctx, BALLAST_ERR_INPUT,
                           "%s claims an impossible number of rows, and may be corrupt",
                           files->shards[i].name);
    }
    files->counted = true;
    if (schema->rows >= 0 && total != schema->rows)
        return bl_fail(schema->pool->ctx, BALLAST_ERR_INPUT,
                       "%s:%s has %" PRId64 " rows, but the input has %" PRId64
                       "; a column from another file needs one value for each input row",
                       files->spec ? files->spec : files->shards->name, work->datasets[0]->path,
                       total, schema->rows);
    schema->rows = total;
    if (total == 0)
        return bl_fail(schema->pool->ctx, BALLAST_ERR_INPUT, "%s has no rows in %s%s",
                       work->datasets[0]->path, files->shards->name,
                       files->count > 1 ? " or in any other file" : "");
    return true;
}

static bool examine_files(joining *work)
{
    bl_context *ctx = work->scratch->ctx;
    int64_t files = work->files->count, field_count = 0;
    for (int64_t i = 0; i < work->count; i++)
        field_count += work->datasets[i]->format.field_count;
    /* All three travel in one array. */
    const size_t words =
        ((size_t)work->count * sizeof(dataset_facts) + (size_t)field_count * sizeof(field_facts)) /
        sizeof(int64_t);
    work->rows = BL_NEW(work->scratch, int64_t, files + (int64_t)words);
    if (!work->rows)
        return false;
    work->facts = (dataset_facts *)(work->rows + files);
    work->fields = (field_facts *)(work->facts + work->count);
    const bl_layout share = bl_even_share(ctx, files);
    for (int64_t i = share.first; i < share.first + share.count; i++)
        if (!examine_file(work, (int)i))
            return false;
    if (!bl_allreduce(ctx, work->rows, files + (int64_t)words, BL_MAX_INT64) || !settle_rows(work))
        return false;
    const field_facts *fields = work->fields;
    for (int64_t i = 0; i < work->count; fields += work->datasets[i++]->format.field_count)
        if (!work->facts[i].unfit && !join(work, work->datasets[i], &work->facts[i], fields))
            return false;
    return true;
}

bool bl_join_datasets(bl_schema *schema, bl_dataset *const *datasets, int64_t count, bl_need need)
{
    BL_SCRATCH(scratch, schema->pool->ctx);
    bl_dataset **waiting = BL_NEW(scratch, bl_dataset *, schema->known_count);
    for (int64_t set = 0; waiting && set < schema->file_set_count; set++) {
        joining work = {schema, scratch, schema->file_sets[set], waiting, .need = need};
        for (int64_t i = 0; i < count; i++) {
            bool wanted = datasets[i]->files == work.files && !datasets[i]->joined;
            for (int64_t j = work.count; wanted && j-- > 0;)
                wanted = waiting[j] != datasets[i];
            if (wanted)
                waiting[work.count++] = datasets[i];
        }
        if (work.count > 0 && !examine_files(&work))
            return false;
    }
    return waiting != NULL;
}

bool bl_join_columns(bl_schema *schema, bl_source *columns, int64_t count)
{
    BL_SCRATCH(scratch, schema->pool->ctx);
    bl_dataset **datasets = BL_NEW(scratch, bl_dataset *, count);
    for (int64_t i = 0; datasets && i < count; i++)
        datasets[i] = columns[i].dataset;
    if (!datasets || !bl_join_datasets(schema, datasets, count, BL_REQUIRED))
        return false;
    for (int64_t i = 0; i < count; i++) {
        bl_source *column = &columns[i];
        const bl_source *united = &column->dataset->columns[column->index];
        column->unit = united->unit;
        column->names = united->names;
        column->categorical |= united->categorical;
    }
    return true;
}
