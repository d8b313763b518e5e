#include "stats/units.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "stats/merge.h"
#include "table/classes.h"
#include "table/points.h"

enum { MOST_ROUNDS = 8, FEW_COPIES_IN = 20 };

/* Runs are halved, so many times at most, until each class is in so many: the first of a lone table
 * and the second of a side. A class of few rows needs only one run for every ROWS_PER_RUN. */
enum { MOST_HALVINGS = 6, RUNS_TO_LEARN = 16, RUNS_TO_TEST = 3, ROWS_PER_RUN = 16 };

/* Arrays have an entry for each of this rank's rows of one table, and then of the other. A row's
 * joint id counts through the tables likewise. */
typedef struct linking {
    bl_context *ctx;
    bl_table *tables;
    int count;
    int64_t held, total;
    int64_t *id;
    int64_t *leader; /* the lowest joint id among the rows that it is linked to */
    bool linked;     /* some row is */
} linking;

static bool start_linking(bl_pool *pool, linking *l)
{
    l->id = BL_NEW(pool, int64_t, l->held);
    for (int64_t t = 0, i = 0, before = 0; l->id && t < l->count;
         before += l->tables[t++].rows.total)
        for (int64_t row = 0; row < l->tables[t].rows.count; row++)
            l->id[i++] = before + l->tables[t].rows.first + row;
    l->leader = l->id ? bl_copy(pool, l->id, l->held, sizeof *l->id) : NULL;
    return l->leader != NULL;
}

/* Keys from the tables' fold keys, or their parents; NULL if neither table has any. A group may
 * span the tables, but each table counts its own parents. */
static uint64_t *given_keys(bl_pool *pool, const linking *l, bool parents)
{
    const bl_table *first = l->tables, *last = first + l->count - 1;
    if (parents ? !first->parent && !last->parent : !first->fold_key && !last->fold_key)
        return NULL;
    uint64_t *keys = BL_NEW(pool, uint64_t, l->held);
    for (int64_t t = 0, i = 0; keys && t < l->count; t++) {
        const uint64_t *given = parents ? (const uint64_t *)first[t].parent : first[t].fold_key;
        for (int64_t row = 0; row < first[t].rows.count; row++, i++)
            keys[i] = given ? given[row] + (parents ? (uint64_t)t << 62 : 0)
                            : bl_mix_key(~(uint64_t)l->id[i]);
    }
    return keys;
}

/* Passes leaders along the links of two sets of keys, either of which may be NULL, until they rest.
 * Links that go on longer chain most rows together; the second set then has the last word. */
static bool follow_links(linking *l, const uint64_t *keys, const uint64_t *other)
{
    BL_SCRATCH(scratch, l->ctx);
    const uint64_t *sets[] = {keys, other};
    int64_t *before = BL_NEW(scratch, int64_t, keys && other ? l->held : 0), moved = 1;
    for (int round = 0; before && moved && round < MOST_ROUNDS; round++) {
        for (int s = 0; s < 2; s++) {
            if (s == 1 && keys && other)
                memcpy(before, l->leader, (size_t)l->held * sizeof *before);
            if (sets[s] && !bl_merge_by_key(l->ctx, sets[s], l->leader, l->held, sizeof *l->leader,
                                            bl_merge_lowest))
                return false;
        }
        moved = keys && other && memcmp(before, l->leader, (size_t)l->held * sizeof *before) != 0;
        if (!bl_total(l->ctx, &moved, 1))
            return false;
    }
    return before != NULL;
}

/* Per row, how many have its leader; in pool. *largest gets the most. */
static int64_t *sizes_of(bl_pool *pool, const linking *l, int64_t *largest)
{
    return bl_count_by_key(pool, (const uint64_t *)l->leader, l->held, largest);
}

static bool link_repeats(bl_pool *pool, linking *l, const uint64_t *copies, const uint64_t *parents)
{
    BL_SCRATCH(scratch, l->ctx);
    int64_t largest = 0;
    const int64_t *size = follow_links(l, copies, parents) ? sizes_of(scratch, l, &largest) : NULL;
    l->linked = largest > 1;
    for (int t = 0; size && l->linked && t < l->count; t++) {
        float *own = BL_NEW(pool, float, l->tables[t].rows.count);
        for (int64_t row = 0; own && row < l->tables[t].rows.count; row++)
            own[row] = (float)*size++;
        l->tables[t].copies = own;
    }
    return bl_ok(l->ctx);
}

/* Groups that share copies become one, unless a few stray copies would chain many of them. */
static bool link_groups(linking *l, const uint64_t *groups)
{
    BL_SCRATCH(scratch, l->ctx);
    const bool repeats = l->linked;
    const uint64_t *repeat = bl_copy(scratch, l->leader, l->held, sizeof *repeat);
    int64_t alone = 0, joined = 0;
    l->linked = true;
    memcpy(l->leader, l->id, (size_t)l->held * sizeof *l->id);
    if (!repeat || !follow_links(l, NULL, groups))
        return false;
    if (!repeats)
        return true;
    const int64_t *given = bl_copy(scratch, l->leader, l->held, sizeof *given);
    if (!given || !sizes_of(scratch, l, &alone) || !follow_links(l, repeat, groups) ||
        !sizes_of(scratch, l, &joined))
        return false;
    if (joined > alone && joined > l->total / FEW_COPIES_IN)
        memcpy(l->leader, given, (size_t)l->held * sizeof *given);
    return true;
}

/* In place: leaders become numbers from 0, in order. led[t] gets how many start in table t. */
static bool number_leaders(linking *l, uint8_t *leads, int64_t *led)
{
    BL_SCRATCH(scratch, l->ctx);
    const uint64_t *keys = bl_copy(scratch, l->leader, l->held, sizeof *keys);
    int64_t *number = memcpy(l->leader, l->id, (size_t)l->held * sizeof *number);
    if (!keys || !bl_merge_by_key(l->ctx, keys, number, l->held, sizeof *number, bl_merge_lowest))
        return false;
    int64_t next[BL_MAX_TABLES] = {0};
    for (int64_t t = 0, i = 0; t < l->count; t++)
        for (int64_t row = 0; row < l->tables[t].rows.count; row++, i++)
            next[t] = led[t] += leads[i] = number[i] == l->id[i];
    if (!bl_total(l->ctx, led, BL_MAX_TABLES) || !bl_total_before(l->ctx, next, BL_MAX_TABLES))
        return false;
    next[1] += led[0];
    for (int64_t t = 0, i = 0; t < l->count; t++)
        for (int64_t row = 0; row < l->tables[t].rows.count; row++, i++)
            number[i] = leads[i] ? next[t]++ : INT64_MAX;
    return bl_merge_by_key(l->ctx, keys, number, l->held, sizeof *number, bl_merge_lowest);
}

/* Copies may hide a series or feign one, so it is sought among the rows that lead. */
static bool find_run_length(bl_context *ctx, const bl_table *table, const uint8_t *leads,
                            int64_t led, bool unalike, int64_t *length)
{
    BL_SCRATCH(scratch, ctx);
    bl_table leaders = {table->rows, table->columns, table->type, table->values};
    return (table->rows.total - led <= table->rows.total / FEW_COPIES_IN ||
            bl_table_filter(ctx, scratch, &leaders, leads, &leaders)) &&
           bl_run_length(ctx, &leaders, unalike, length);
}

/* Runs are of equal length, to within one. */
static int64_t run_of(int64_t place, int64_t places, int64_t runs)
{
    return (int64_t)((__uint128_t)place * (uint64_t)runs / (uint64_t)BL_MAX(places, 1));
}

static void cut_into_runs(const linking *l, const int64_t *led, const int64_t *runs, int64_t *unit)
{
    for (int64_t i = 0; i < l->held; i++)
        unit[i] = l->leader[i] < led[0] ? run_of(l->leader[i], led[0], runs[0])
                                        : runs[0] + run_of(l->leader[i] - led[0], led[1], runs[1]);
    for (int t = 0; t < l->count; t++) {
        l->tables[t].unit = unit + (t > 0 ? l->tables[0].rows.count : 0);
        l->tables[t].unit_count = runs[0] + runs[1];
    }
}

static bool class_lacks_runs(bl_context *ctx, const bl_table *table, int64_t wanted)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t *rows = bl_class_counts(ctx, scratch, table),
                  *units = bl_count_units(ctx, scratch, table);
    for (int c = 0; rows && units && c < table->classes.count; c++)
        if (units[c] < BL_MIN(wanted, rows[c] / ROWS_PER_RUN))
            return true;
    return false;
}

static bool store_units(bl_pool *pool, const linking *l, const int64_t *led, int64_t *runs)
{
    int64_t *unit = BL_NEW(pool, int64_t, l->held);
    bool halved = true;
    for (int round = 0; unit && halved; round++) {
        cut_into_runs(l, led, runs, unit);
        halved = false;
        for (int t = 0; t < l->count && round < MOST_HALVINGS; t++) {
            if (l->tables[t].label && runs[t] < led[t] &&
                class_lacks_runs(l->ctx, &l->tables[t],
                                 l->count > 1 ? RUNS_TO_TEST : RUNS_TO_LEARN)) {
                runs[t] = BL_MIN(2 * runs[t], led[t]);
                halved = true;
            }
        }
    }
    return bl_ok(l->ctx);
}

static bool link_rows(bl_pool *pool, bl_pool *scratch, linking *l)
{
    const uint64_t *copies = NULL;
    const bl_table *first = l->tables, *last = first + l->count - 1;
    if (first->columns > 0 && !bl_find_copies(l->ctx, scratch, l->tables, l->count, &copies))
        return false;
    if (!copies && !first->parent && !last->parent && !first->fold_key && !last->fold_key)
        return true;
    if (!start_linking(scratch, l))
        return false;
    const uint64_t *parents = given_keys(scratch, l, true), *groups = given_keys(scratch, l, false);
    return bl_ok(l->ctx) && (!(copies || parents) || link_repeats(pool, l, copies, parents)) &&
           (!groups || link_groups(l, groups));
}

static bool find_units(bl_context *ctx, bl_pool *pool, bl_table *tables, int count)
{
    BL_SCRATCH(scratch, ctx);
    bool split[BL_MAX_TABLES];
    if (!bl_split_counts(ctx, pool, tables, count, split))
        return false;
    linking l = {ctx, tables, count};
    for (int t = 0; t < count; t++) {
        l.held += tables[t].rows.count;
        l.total += tables[t].rows.total;
        tables[t].unit = NULL;
        tables[t].copies = NULL;
    }
    int64_t led[BL_MAX_TABLES] = {0}, runs[BL_MAX_TABLES] = {0};
    if (!link_rows(pool, scratch, &l))
        return false;
    uint8_t *leads = BL_NEW(scratch, uint8_t, l.linked ? l.held : 0);
    if (!leads || (l.linked && !number_leaders(&l, leads, led)))
        return false;
    for (int t = 0; t < count; t++) {
        int64_t length = 1;
        led[t] = l.linked ? led[t] : tables[t].rows.total;
        const uint8_t *own = leads + (l.linked && t > 0 ? tables[0].rows.count : 0);
        if (tables[t].columns > 0 && !tables[t].fold_key && !split[t] &&
            !find_run_length(ctx, &tables[t], own, led[t], count > 1, &length))
            return false;
        runs[t] = bl_divide_up(led[t], length);
    }
    for (int t = 0; t < count; t++)
        tables[t].unit_count = runs[0] + runs[1];
    return runs[0] + runs[1] == l.total ||
           ((l.linked || start_linking(scratch, &l)) && store_units(pool, &l, led, runs));
}

bool bl_prepare_units(bl_context *ctx, bl_pool *pool, bl_table *tables, int count)
{
    if (tables->unit_count == 0 && !find_units(ctx, pool, tables, count))
        return false;
    for (int t = 0; t < count; t++) {
        int64_t cut = 0;
        if (!bl_temper_weights(ctx, pool, &tables[t], &cut))
            return false;
        if (cut > 0)
            bl_warn(ctx,
                    "%" PRId64 " row%s of the %s would outweigh all the others, and so count%s for "
                    "less in fitting and testing; check {%s}",
                    cut, cut == 1 ? "" : "s",
                    count == 1 ? "input"
                    : t == 0   ? "source"
                               : "target",
                    cut == 1 ? "s" : "", t == 0 ? "weight" : "target-weight");
    }
    return true;
}

bool bl_find_row_units(bl_context *ctx, bl_pool *pool, bl_table *table)
{
    const double *weight = table->weight;
    table->weight = NULL;
    const bool found = bl_prepare_units(ctx, pool, table, 1);
    table->weight = weight;
    return found;
}

int64_t *bl_count_units(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count, classes = table->label ? table->classes.count : 1;
    int64_t *count = BL_NEW(pool, int64_t, classes);
    uint64_t *keys = BL_NEW(scratch, uint64_t, table->unit ? rows : 0);
    int64_t *first = BL_NEW(scratch, int64_t, table->unit ? rows : 0);
    if (!count || !keys || !first)
        return NULL;
    for (int64_t row = 0; table->unit && row < rows; row++) {
        keys[row] = (uint64_t)(table->unit[row] * classes + (table->label ? table->label[row] : 0));
        first[row] = table->rows.first + row;
    }
    if (table->unit && !bl_merge_by_key(ctx, keys, first, rows, sizeof *first, bl_merge_lowest))
        return NULL;
    for (int64_t row = 0; row < rows; row++)
        count[table->label ? table->label[row] : 0] +=
            !table->unit || first[row] == table->rows.first + row;
    return bl_total(ctx, count, classes) ? count : NULL;
}
