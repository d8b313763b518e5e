#include "weigh/margin_cells.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "table/state.h"

/* A hash table of a margin's levels, by value. */
typedef struct lookup {
    int bits;
    struct level_slot {
        double value; /* NaN if the slot is free */
        int level;
    } * slots;
} lookup;

/* The value's slot, or else a free one. */
static inline struct level_slot *slot_of(lookup table, double value)
{
    uint64_t key;
    memcpy(&key, &(double){value + 0.0}, sizeof key);
    uint64_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15U >> (64 - table.bits);
    while (table.slots[at].value != value && !isnan(table.slots[at].value))
        at = (at + 1) & (((uint64_t)1 << table.bits) - 1);
    return &table.slots[at];
}

static lookup make_lookup(bl_pool *pool, const bl_margin *margin)
{
    lookup table = {.bits = 1};
    while (1 << table.bits < 8 * margin->count)
        table.bits++;
    table.slots = BL_NEW(pool, struct level_slot, 1 << table.bits);
    for (int i = 0; table.slots && i < 1 << table.bits; i++)
        table.slots[i] = (struct level_slot){NAN, margin->count + BL_OTHER_CELL};
    for (int i = 0; table.slots && i < margin->count; i++)
        if (!isnan(margin->levels[i].value))
            *slot_of(table, margin->levels[i].value) =
                (struct level_slot){margin->levels[i].value, i};
    return table;
}

static const char *name_of(bl_pool *pool, const bl_margins *margins)
{
    uint64_t hash = 0;
    for (const bl_margin *each = margins->each; each < margins->each + margins->count; each++) {
        hash = bl_hash_more(hash, (double[]){each->column, each->count, each->mean},
                            3 * sizeof(double));
        for (int i = 0; i < each->count; i++)
            hash = bl_hash_more(hash, (double[]){each->levels[i].value, each->levels[i].share},
                                2 * sizeof(double));
    }
    return bl_phrase(pool, "margins %" PRIx64, hash);
}

static bool number_constraints(bl_pool *pool, const bl_margins *margins, bl_margin_rows *found,
                               bl_constraints *out)
{
    out->column = BL_NEW(pool, int, margins->count);
    out->centre = BL_NEW(pool, double, margins->count);
    out->first = BL_NEW(pool, int, margins->count + 2);
    if (!bl_ok(pool->ctx))
        return false;
    for (int m = 0; m < margins->count; m++) {
        if (margins->each[m].count > 0)
            continue;
        found[m].first = out->means;
        out->column[out->means] = margins->each[m].column;
        out->centre[out->means++] = margins->each[m].mean;
    }
    out->count = out->means;
    for (int m = 0; m < margins->count && out->count <= BL_MAX_CONSTRAINTS; m++) {
        if (margins->each[m].count == 0)
            continue;
        found[m].first = out->first[out->groups++] = out->count;
        out->count += margins->each[m].count + BL_EXTRA_CELLS;
    }
    if (out->groups == 0)
        out->first[out->groups++] = out->count++;
    out->first[out->groups] = out->count;
    if (out->count > BL_MAX_CONSTRAINTS)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "there are more than %d means and levels to meet; leave out the columns "
                       "with the most categories",
                       BL_MAX_CONSTRAINTS);
    out->wanted = BL_NEW(pool, double, out->count);
    out->cell = BL_NEW(pool, uint16_t, out->table->rows.count * out->groups);
    return bl_ok(pool->ctx);
}

static void place_row(const bl_margins *margins, const lookup *lookups, int64_t row,
                      const bl_constraints *constraints, bl_margin_rows *found)
{
    const bl_table *table = constraints->table;
    uint16_t *cell = constraints->cell + row * constraints->groups;
    const bool counts = bl_row_weight(table, row) != 0;
    *cell = (uint16_t)constraints->first[0];
    for (int m = 0; m < margins->count; m++) {
        const int levels = margins->each[m].count;
        const double value = bl_value(table, row, margins->each[m].column);
        const int level = !isfinite(value) ? levels + BL_MISSING_CELL
                          : levels > 0     ? slot_of(lookups[m], value)->level
                                           : BL_OTHER_CELL;
        if (levels > 0)
            *cell++ = (uint16_t)(found[m].first + level);
        if (level < levels || !counts)
            continue;
        if (!isfinite(value)) {
            found[m].missing++;
            continue;
        }
        found[m].other++;
        found[m].least = BL_MIN(found[m].least, value + 0.0);
        found[m].most = BL_MAX(found[m].most, value + 0.0);
    }
}

static void merge_rows(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const bl_margin_rows *a = from;
    for (bl_margin_rows *b = into; b < (bl_margin_rows *)into + *count; a++, b++)
        *b = (bl_margin_rows){b->first, a->missing + b->missing, a->other + b->other,
                              fmin(a->least, b->least), fmax(a->most, b->most)};
}

bl_margin_rows *bl_place_rows(bl_context *ctx, bl_pool *pool, const bl_table *table,
                              const bl_margins *margins, bl_constraints *constraints)
{
    BL_SCRATCH(scratch, ctx);
    *constraints = (bl_constraints){table, name_of(pool, margins)};
    bl_margin_rows *found = BL_NEW(pool, bl_margin_rows, margins->count);
    lookup *lookups = BL_NEW(scratch, lookup, margins->count);
    if (!found || !lookups || !number_constraints(pool, margins, found, constraints))
        return NULL;
    for (int m = 0; m < margins->count; m++) {
        found[m].least = INFINITY;
        found[m].most = -INFINITY;
        lookups[m] = make_lookup(scratch, &margins->each[m]);
    }
    for (int64_t row = 0; bl_ok(ctx) && row < table->rows.count; row++)
        place_row(margins, lookups, row, constraints, found);
    return bl_combine(ctx, found, margins->count, sizeof *found, merge_rows, false) ? found : NULL;
}
