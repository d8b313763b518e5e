
#include "io/read/convention_pandas.h"
#include "io/write/convention.h"
#include "io/write/object.h"

bool bl_put_categories(bl_context *ctx, hid_t file, const char *path, int column,
                       const bl_classes *categories)
{
    BL_SCRATCH(scratch, ctx);
    const char *names = bl_format(scratch, "categories_%d", column);
    const char *codes = bl_format(scratch, "codes_%d", column);
    bool from_zero = true;
    for (int c = 0; categories->codes && c < categories->count; c++)
        from_zero &= categories->codes[c] == c;
    return bl_ok(ctx) &&
           bl_put_texts(ctx, file, path, names, categories->names, categories->count) &&
           (from_zero ||
            bl_put_integers(ctx, file, path, codes, categories->codes, categories->count));
}

static bool put_units(const bl_amending *work, const bl_carried_dataset *carried)
{
    const bl_dataset *dataset = carried->dataset;
    const char **units = BL_NEW(work->pool, const char *, dataset->column_count);
    bool changed = false, alike = true;
    for (int i = 0; units && i < dataset->column_count; i++) {
        units[i] = dataset->columns[i].unit ? dataset->columns[i].unit : "";
        changed |= dataset->columns[i].new_unit;
        alike &= bl_same_text(units[i], units[0]);
    }
    if (!changed)
        return units != NULL;
    bl_context *ctx = work->pool->ctx;
    return alike
               ? bl_put_fixed_text(ctx, work->to, carried->path, "units", *units, H5T_CSET_ASCII)
               : bl_put_texts(ctx, work->to, carried->path, "units", units, dataset->column_count);
}

static bool put_new_names(const bl_amending *work, const bl_carried_dataset *carried)
{
    bl_context *ctx = work->pool->ctx;
    const bl_dataset *dataset = carried->dataset;
    int64_t *marked = BL_NEW(work->pool, int64_t, dataset->column_count), count = 0;
    bool changed = false;
    for (int i = 0; marked && i < dataset->column_count; i++) {
        const bl_source *column = &dataset->columns[i];
        if (column->categorical)
            marked[count++] = i;
        if (column->new_names && !column->legend && !bl_source_field(column)->members.count)
            changed = bl_put_categories(ctx, work->to, carried->path, i, &column->names);
    }
    return bl_ok(ctx) && (!changed || bl_put_integers(ctx, work->to, carried->path, "categorical",
                                                      marked, count));
}

static bool amend(const bl_amending *work, const bl_carried_dataset *carried)
{
    const bl_place at = bl_place_of(work->pool, work->from, carried->dataset->path);
    return !carried->dataset->translated || carried->dataset->format.compound ||
           bl_is_in_frame(&at) || (put_units(work, carried) && put_new_names(work, carried));
}

const bl_writing_convention bl_plain_writer = {amend};
