#include "io/read/shards.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "io/read/conventions.h"

enum { MAX_UNITED_NAMES = 1 << 20 };

typedef struct bl_changed_column {
    const bl_source *column;
    bl_translation translation;
} changed_column;

static bl_meaning meaning_of(bl_pool *pool, const bl_source *column, const char *file_name)
{
    const char *where = file_name ? bl_phrase(pool, "in %s", file_name) : "";
    return (bl_meaning){column->unit, column->categorical, column->names, where};
}

/* The column of `seen` that stands for expected's at index; files may order their fields freely. */
static const bl_source *counterpart_of(const bl_dataset *seen, const bl_dataset *expected,
                                       int index)
{
    const bl_source *column = &expected->columns[index];
    const int field = bl_format_find(&seen->format, bl_source_field(column)->name);
    int64_t position = column->element;
    for (int f = 0; f < field; f++)
        position += seen->format.cells * seen->format.fields[f].length;
    return &seen->columns[position];
}

bool bl_compare_meanings(bl_pool *pool, hid_t file, const char *name, bl_dataset *seen,
                         const bl_dataset *expected, bool *differs)
{
    if (!bl_list_columns(pool, file, seen))
        return false;
    const char *reference = bl_reference_file(expected->files);
    for (int i = 0; i < expected->column_count; i++) {
        const bl_source *column = &expected->columns[i], *other = counterpart_of(seen, expected, i);
        if (column->name && other->name && strcmp(column->name, other->name) != 0)
            return bl_fail(
                pool->ctx, BALLAST_ERR_INPUT,
                "%s in %s has the column '%s' where %s has '%s'; all files must have the "
                "same columns in the same order",
                seen->path, name, other->name, reference, column->name);
        bl_meaning usual = meaning_of(pool, column, NULL), own = meaning_of(pool, other, NULL);
        if (bl_same_meaning(&usual, &own))
            continue;
        *differs = true;
        usual = meaning_of(pool, column, reference);
        own = meaning_of(pool, other, name);
        if (!bl_check_units(pool->ctx, bl_describe_source(pool, column), &usual, &own))
            return false;
    }
    return true;
}

/* What other files say beyond the reference file travels as texts: the column's index, a letter
 * for the kind, and the unit or the category. */
enum { UNIT = 'u', CATEGORY = 'c' };

static bool note(bl_pool *pool, json_t *noted, bl_texts *notes, int index, char kind,
                 const char *text)
{
    char *line = bl_format(pool, "%d%c%s", index, kind, text);
    if (line && json_object_get(noted, line)) {
        bl_release(pool, line);
        return true;
    }
    json_object_set_new_nocheck(noted, line, json_true());
    return bl_texts_add(pool, notes, line);
}

static bool note_file(bl_pool *pool, const bl_dataset *dataset, const char *name, json_t *noted,
                      bl_texts *notes)
{
    BL_SCRATCH(scratch, pool->ctx);
    BL_HANDLE file = bl_h5_open(pool->ctx, name);
    bl_dataset seen = {.path = dataset->path};
    if (file < 0 || !bl_format_at(scratch, file, seen.path, &seen.format) ||
        !bl_list_columns(scratch, file, &seen))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "%s changed while it was being read", name);
    for (int i = 0; i < dataset->column_count && bl_ok(pool->ctx); i++) {
        const bl_source *own = counterpart_of(&seen, dataset, i), *usual = &dataset->columns[i];
        if (own->unit && !bl_same_text(own->unit, usual->unit))
            note(pool, noted, notes, i, UNIT, own->unit);
        const int64_t *known = own->names.count
                                   ? bl_match_texts(scratch, own->names.names, own->names.count,
                                                    usual->names.names, usual->names.count)
                                   : NULL;
        for (int c = 0; known && c < own->names.count; c++)
            if (known[c] < 0)
                note(pool, noted, notes, i, CATEGORY, own->names.names[c]);
        if (notes->count > MAX_UNITED_NAMES)
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                           "the files have over %d different categories for %s; give them all one "
                           "list, or leave it out",
                           MAX_UNITED_NAMES, dataset->path);
    }
    return bl_ok(pool->ctx);
}

static bool gather_notes(bl_pool *pool, const bl_dataset *dataset, bl_texts *all)
{
    BL_SCRATCH(scratch, pool->ctx);
    json_auto_t *noted = json_object();
    bl_texts own = {0};
    const bl_file_set *files = dataset->files;
    const bl_layout share = bl_even_share(pool->ctx, files->count);
    for (const bl_shard *shard = files->shards + share.first;
         shard < files->shards + share.first + share.count; shard++)
        if (shard->rows > 0 && !note_file(scratch, dataset, shard->name, noted, &own))
            return false;
    if (!bl_texts_gather(pool, &own, all))
        return false;
    bl_sort_naturally(all->items, all->count);
    return true;
}

static bool add_unit(bl_pool *pool, bl_source *column, const char *unit, bl_field *field)
{
    const char *common = column->unit ? bl_common_unit(pool, column->unit, unit) : unit;
    if (!common)
        return bl_check_units(pool->ctx, bl_describe_source(pool, column),
                              &(bl_meaning){column->unit, .where = "in one file"},
                              &(bl_meaning){unit, .where = "in another"});
    if (column->unit) {
        field->size = 8;
        field->kind = field->kind == BL_KIND_UNSIGNED ? BL_KIND_SIGNED : field->kind;
    }
    column->new_unit |= common != column->unit;
    column->unit = common;
    return true;
}

static bool add_categories(bl_pool *pool, bl_source *column, const bl_texts *names, bl_field *field)
{
    if (!bl_add_names(pool, &column->names, names->items, (int)names->count))
        return false;
    column->categorical = column->new_names = true;
    if (field->members.count)
        field->members = column->names;
    const double last = (double)column->names.codes[column->names.count - 1];
    for (double lowest = 0, highest = 0; field->size < 8; field->size *= 2) {
        bl_field_range(field, &lowest, &highest);
        if (field->kind == BL_KIND_FLOAT ? field->size >= 4 : last <= highest)
            break;
    }
    return true;
}

bool bl_unite_meanings(bl_pool *pool, bl_dataset *dataset, bl_field *fields)
{
    BL_SCRATCH(scratch, pool->ctx);
    bl_texts notes = {0};
    bl_texts *added = BL_NEW(scratch, bl_texts, dataset->column_count);
    if (!added || !gather_notes(pool, dataset, &notes))
        return false;
    for (int64_t i = 0; i < notes.count && bl_ok(pool->ctx); i++) {
        if (i > 0 && strcmp(notes.items[i], notes.items[i - 1]) == 0)
            continue;
        char *kind = NULL;
        bl_source *column = &dataset->columns[strtol(notes.items[i], &kind, 10)];
        if (*kind == UNIT)
            add_unit(pool, column, kind + 1, &fields[column->field]);
        else
            bl_texts_add(scratch, &added[column->index], kind + 1);
    }
    for (bl_source *column = dataset->columns;
         column < dataset->columns + dataset->column_count && bl_ok(pool->ctx); column++)
        if (added[column->index].count > 0 && bl_field_is_number(&fields[column->field]))
            add_categories(pool, column, &added[column->index], &fields[column->field]);
    return bl_ok(pool->ctx);
}

bool bl_conversion_of(bl_pool *pool, hid_t file, const char *name, const bl_row_format *format,
                      const bl_dataset *dataset, bl_conversion *conversion)
{
    *conversion = (bl_conversion){pool->ctx, dataset, format, name};
    bl_dataset seen = {.path = dataset->path, .format = *format};
    if (!dataset->translated)
        return true;
    conversion->changed = BL_NEW(pool, changed_column, dataset->column_count);
    if (!conversion->changed || !bl_list_columns(pool, file, &seen))
        return false;
    for (int i = 0; i < dataset->column_count; i++) {
        const bl_source *column = &dataset->columns[i];
        const bl_meaning own = meaning_of(pool, counterpart_of(&seen, dataset, i), NULL);
        bl_meaning common = meaning_of(pool, column, NULL);
        changed_column *next = &conversion->changed[conversion->changed_count];
        next->column = column;
        if (bl_same_meaning(&own, &common) || !bl_field_is_number(bl_source_field(column)))
            continue;
        if (!bl_reconcile(pool, dataset->path, &own, &common, false, &next->translation))
            return false;
        conversion->changed_count += bl_translates(&next->translation);
    }
    return true;
}

static bool refuse(const bl_conversion *work, const char *difference)
{
    return bl_fail(
        work->ctx, BALLAST_ERR_INPUT,
        "the files store %s with different %s, so the rows of %s cannot share one dataset "
        "with the others; store it alike in all files, or leave it out",
        work->dataset->path, difference, work->name);
}

static bool convert_text(const bl_conversion *work, const bl_field *from, const char *source,
                         const bl_field *to, char *target)
{
    size_t length = 0;
    const char *text = bl_element_text(from, source, &length);
    if (to->packing.missing_text && bl_element_is_missing(from, source)) {
        text = to->packing.missing_text;
        length = strlen(text);
    }
    return bl_element_set_text(to, target, text, length) ||
           bl_fail(work->ctx, BALLAST_ERR_MEMORY, "out of memory for the texts of %s",
                   work->dataset->path);
}

static bool convert_number(const bl_conversion *work, const bl_field *from, const char *source,
                           const bl_field *to, char *target)
{
    /* A value stays as it is stored where it can, even a missing one. */
    const bool missing = from->packing.filled && bl_element_is_missing(from, source);
    if (work->dataset->repacked) {
        bl_element_set_real(to, target, bl_element_real(from, source));
    } else if (bl_field_is_integer(to)) {
        bl_element_set_integer(to, target, bl_element_integer(from, source));
    } else {
        const bl_field bare = {.kind = to->kind, .size = to->size, .big_endian = to->big_endian};
        bl_element_set_real(&bare, target, (double)bl_element_stored(from, source));
    }
    if (missing && !to->packing.masked && !bl_element_is_missing(to, target))
        bl_element_set_real(to, target, NAN);
    return missing || !bl_field_is_long(from) ||
           bl_element_stored(from, source) == bl_element_stored(to, target) ||
           refuse(work, "types, of which none holds all its integers");
}

static bool convert_field(const bl_conversion *work, const bl_field *to, const char *rows,
                          int64_t count, char *out)
{
    const bl_row_format *format = work->format, *wanted = &work->dataset->format;
    const bl_field *from = &format->fields[bl_format_find(format, to->name)];
    if (to->kind == BL_KIND_OTHER && (to->pointers || from->size != to->size))
        return refuse(work, "types");
    const bool filled = (from->packing.filled || to->packing.filled) && !to->packing.masked;
    for (int64_t i = 0; i < count * wanted->cells * to->length; i++) {
        const char *source = rows + bl_element_offset(format, from, i);
        char *target = out + bl_element_offset(wanted, to, i);
        if (to->kind == BL_KIND_OTHER)
            memcpy(target, source, to->size);
        else if (!(bl_field_is_text(to) ? convert_text : convert_number)(work, from, source, to,
                                                                         target))
            return false;
        if (filled && bl_element_is_missing(from, source) != bl_element_is_missing(to, target))
            return refuse(work,
                          bl_field_is_text(to) ? "texts for None" : "_FillValue or missing_value");
    }
    return true;
}

static bool translate(const bl_conversion *work, const changed_column *changed, char *at)
{
    const bl_field *field = bl_source_field(changed->column);
    const bl_unit_change *change = &changed->translation.change;
    const double old = bl_element_real(field, at);
    if (isnan(old))
        return true;
    if (changed->translation.rescales && bl_field_is_long(field)) {
        int64_t value = bl_element_integer(field, at);
        if (!change->exact || __builtin_mul_overflow(value, change->times, &value) ||
            __builtin_add_overflow(value, change->whole_plus, &value))
            return refuse(work, "units, and the finest cannot hold all its times");
        bl_element_set_integer(field, at, value);
    } else {
        bl_element_set_real(field, at, bl_translate(&changed->translation, old));
    }
    if (!isnan(bl_translate(&changed->translation, old)))
        return !bl_element_is_missing(field, at) || refuse(work, "_FillValue or valid_range");
    BL_SCRATCH(scratch, work->ctx);
    return bl_fail(work->ctx, BALLAST_ERR_INPUT,
                   "%s in %s holds %.15g, which is no category of any file; give all files one "
                   "list, as one `ballast import` of them does",
                   bl_describe_source(scratch, changed->column), work->name, old);
}

bool bl_convert_rows(const bl_conversion *conversion, const char *rows, int64_t count, char *out)
{
    const bl_row_format *wanted = &conversion->dataset->format;
    for (int f = 0; f < wanted->field_count; f++)
        if (!convert_field(conversion, &wanted->fields[f], rows, count, out))
            return false;
    for (int c = 0; c < conversion->changed_count; c++) {
        const changed_column *changed = &conversion->changed[c];
        char *at = out + bl_source_offset(changed->column);
        for (int64_t i = 0; i < count; i++, at += wanted->row_bytes)
            if (!translate(conversion, changed, at))
                return false;
    }
    return true;
}
