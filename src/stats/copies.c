#include "stats/copies.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/frequency.h"
#include "stats/merge.h"
#include "stats/sample.h"
#include "stats/sort.h"
#include "stats/sum.h"

enum {
    SEARCHED_WHOLE = 1 << 17, /* rows; more are first searched for repeats in part */
    THINNING = 16,
    SAMPLE_VALUES = 1 << 19,
    MOST_SAMPLE_ROWS = 4096,
    SEVERAL = 8,     /* fewer identical rows lose nothing by being kept together */
    MOST_CELLS = 16, /* rows with one value, in a table of counts */
    MOST_PIECES = 1 << 18
};

/* Identical rows are a common value if chance would give this share of them, or if they are this
 * share of all the rows that repeat: copying spreads over many rows. */
static const double BY_CHANCE = 0.1, DOMINANT = 0.1;

static const double FULL_CELLS = 0.7;

/* All the rows that have one value. Their kind is their side, or in a lone table their class. */
typedef struct value_set {
    int64_t rows;
    int64_t draws; /* the rows, or the counts that they stand for, each up to SEVERAL */
    int32_t lowest_kind, highest_kind;
} value_set;

typedef struct row_values {
    bl_context *ctx;
    const bl_table *tables;
    int count;
    int64_t held, total; /* rows of all tables, on this rank and on all */
    uint64_t *hash;      /* per held row */
    value_set *set;

    /* A sample of all tables: its rows' hashes, and each column's finite values, in order. */
    int64_t sampled;
    bl_keyed *sampled_hash, *sorted;
    int64_t *finite;
} row_values;

static bool hash_rows(bl_pool *pool, const bl_table *tables, int count, row_values *c)
{
    *c = (row_values){.ctx = pool->ctx, .tables = tables, .count = count};
    for (int t = 0; t < count; t++) {
        c->held += tables[t].rows.count;
        c->total += tables[t].rows.total;
    }
    const bool widen =
        (tables[0].type == BALLAST_FLOAT64) != (tables[count - 1].type == BALLAST_FLOAT64);
    double *wide = BL_NEW(pool, double, tables->columns);
    uint64_t *next = c->hash = BL_NEW(pool, uint64_t, c->held);
    for (const bl_table *table = tables; wide && next && table < tables + count; table++) {
        for (int64_t row = 0; row < table->rows.count; row++) {
            bl_cells cells = {wide, false, 1, table->columns};
            if (widen)
                bl_table_rows(table, row, 1, wide);
            else
                cells = bl_cells_of(table, row, 1, (float *)wide);
            *next++ = XXH3_64bits(cells.values, bl_cells_bytes(cells));
        }
    }
    return bl_ok(pool->ctx);
}

/* How many rows have a row's value, itself included. */
typedef struct repeats {
    int64_t most;
    double mean;
} repeats;

/* Of many rows, some are chosen by their hash, which finds small sets if there are many, and some
 * by their place, which finds a large one. */
static bool measure_repeats(bl_context *ctx, const bl_table *tables, int count,
                            const uint64_t *hash, repeats *found)
{
    BL_SCRATCH(scratch, ctx);
    uint64_t *keys = NULL;
    int64_t chosen = 0, room = 0;
    const bool whole = tables[0].rows.total + tables[count - 1].rows.total <= 2 * SEARCHED_WHOLE;
    for (const bl_table *table = tables; table < tables + count; table++) {
        for (int64_t row = 0; row < table->rows.count; row++, hash++) {
            if (!whole && *hash % THINNING != 0 &&
                bl_mix_key((uint64_t)(table->rows.first + row)) % THINNING != 0)
                continue;
            if (chosen == room && !(keys = bl_grow(scratch, keys, &room, chosen + 1, sizeof *keys)))
                return false;
            keys[chosen++] = *hash;
        }
    }
    const int64_t *rows = bl_count_by_key(scratch, keys, chosen, &found->most);
    int64_t sums[2] = {chosen, 0};
    for (int64_t i = 0; rows && i < chosen; i++)
        sums[1] += BL_MIN(rows[i], MOST_CELLS);
    if (!rows || !bl_total(ctx, sums, 2))
        return false;
    found->mean = (double)sums[1] / (double)BL_MAX(sums[0], 1);
    return true;
}

static void merge_sets(void *into, const void *from)
{
    value_set *set = into;
    const value_set *other = from;
    *set = (value_set){set->rows + other->rows, set->draws + other->draws,
                       BL_MIN(set->lowest_kind, other->lowest_kind),
                       BL_MAX(set->highest_kind, other->highest_kind)};
}

static bool gather_sets(bl_pool *pool, row_values *c, const bool *counted)
{
    value_set *next = c->set = BL_NEW(pool, value_set, c->held);
    for (int t = 0; next && t < c->count; t++) {
        const bl_table *table = &c->tables[t];
        for (int64_t row = 0; row < table->rows.count; row++) {
            const int32_t kind = c->count == 1 && table->label ? table->label[row] : t;
            *next++ = (value_set){1, counted[t] ? (int64_t)fmin(table->weight[row], SEVERAL) : 1,
                                  kind, kind};
        }
    }
    return c->set && bl_merge_by_key(c->ctx, c->hash, c->set, c->held, sizeof *c->set, merge_sets);
}

static bool sample_columns(bl_pool *pool, row_values *c)
{
    BL_SCRATCH(scratch, c->ctx);
    const int columns = c->tables->columns;
    const int64_t wanted = BL_MIN(SAMPLE_VALUES / columns + SEVERAL, MOST_SAMPLE_ROWS);
    bl_table shared[BL_MAX_TABLES] = {0};
    for (int t = 0; t < c->count; t++)
        if (!bl_share_sample(c->ctx, scratch, &c->tables[t], bl_stream_for(0, "copies.sample"),
                             wanted, &shared[t]))
            return false;
    row_values sample;
    if (!hash_rows(scratch, shared, c->count, &sample))
        return false;
    const int64_t rows = c->sampled = sample.held;
    c->sampled_hash = BL_NEW(pool, bl_keyed, rows);
    c->sorted = BL_NEW(pool, bl_keyed, rows * columns);
    c->finite = BL_NEW(pool, int64_t, columns);
    for (int64_t i = 0; c->sampled_hash && i < rows; i++)
        c->sampled_hash[i] = (bl_keyed){sample.hash[i], i};
    for (int j = 0; bl_ok(c->ctx) && j < columns; j++)
        c->finite[j] = bl_sort_shared_column(c->ctx, shared, c->count, j, c->sorted + j * rows);
    return bl_ok(c->ctx) && bl_sort_local(c->ctx, c->sampled_hash, rows);
}

static int64_t count_equal(const bl_keyed *sorted, int64_t count, uint64_t key)
{
    return bl_keys_below(sorted, count, key + 1) - bl_keys_below(sorted, count, key);
}

static int64_t sampled_with(const row_values *c, int column, double value)
{
    return isfinite(value) ? count_equal(c->sorted + column * c->sampled, c->finite[column],
                                         bl_key_of_double(value))
                           : c->sampled - c->finite[column];
}

/* A value that only these rows have owes its frequency to them. A fraction is then a measurement
 * that was copied. A whole number may be a level, if chance explains that all else agrees too. */
static bool is_common(const row_values *c, const bl_table *table, int64_t row, int64_t held)
{
    const value_set set = c->set[held];
    if (set.draws >= SEVERAL && set.lowest_kind != set.highest_kind)
        return true;
    const int64_t own = count_equal(c->sampled_hash, c->sampled, c->hash[held]);
    const double least = BY_CHANCE * (double)set.rows / (double)c->total;
    double chance = 1;
    bool level = false;
    for (int j = 0; j < table->columns && chance >= least; j++) {
        const double value = bl_value(table, row, j);
        const int64_t found = sampled_with(c, j, value);
        if (found == own && own > 0 && !level && !(value > floor(value)))
            level = true;
        else
            chance *= found > own ? (double)found / (double)c->sampled : 0;
    }
    return chance >= least &&
           (!level || (double)(set.draws - 1) * bl_log(chance) >= bl_log(BY_CHANCE));
}

bool bl_find_copies(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count,
                    const uint64_t **keys)
{
    BL_SCRATCH(scratch, ctx);
    row_values c;
    repeats found;
    *keys = NULL;
    if (!hash_rows(scratch, tables, count, &c) ||
        !measure_repeats(ctx, tables, count, c.hash, &found))
        return false;
    if (found.most <= 1)
        return true;
    if (!gather_sets(scratch, &c, (const bool[BL_MAX_TABLES]){false}) ||
        !sample_columns(scratch, &c))
        return false;
    int64_t repeated = 0, copies = 0;
    for (int64_t i = 0; i < c.held; i++)
        repeated += c.set[i].rows > 1;
    repeated = bl_total_of(ctx, repeated);
    for (int64_t t = 0, i = 0; t < count; t++) {
        for (int64_t row = 0; row < tables[t].rows.count; row++, i++) {
            const value_set set = c.set[i];
            if (set.rows == 1)
                continue;
            if ((set.rows >= SEVERAL && (double)set.rows > DOMINANT * (double)repeated) ||
                is_common(&c, &tables[t], row, i))
                c.hash[i] += bl_mix_key((uint64_t)((tables[t].rows.first + row + 1) * count + t));
            else
                copies++;
        }
    }
    if (bl_total_of(ctx, copies) > 0) {
        *keys = c.hash;
        bl_adopt(pool, scratch, c.hash);
    }
    return bl_ok(ctx);
}

/* Weights that are whole numbers may be a survey's, whose values then repeat unevenly. A table of
 * counts has each value once, or once for each level of a column that was not read. */
static bool holds_counts(bl_context *ctx, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    row_values c;
    repeats found;
    if (!bl_weights_are_counts(ctx, table) || !hash_rows(scratch, table, 1, &c))
        return false;
    for (int64_t row = 0; table->label && row < table->rows.count; row++)
        c.hash[row] += bl_mix_key((uint64_t)table->label[row]);
    for (int64_t row = 0; table->response && row < table->rows.count; row++)
        c.hash[row] += bl_mix_key(bl_key_of_double(table->response[row]));
    return measure_repeats(ctx, table, 1, c.hash, &found) && found.most <= MOST_CELLS &&
           found.mean >= FULL_CELLS * (double)found.most;
}

/* count[row] is how many draws a row may be split into. */
static bool split_rows(bl_context *ctx, bl_pool *pool, const double *count, bl_table *table,
                       bool *split)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count;
    const double draws = bl_sum_all(ctx, count, rows);
    double *weight = BL_NEW(scratch, double, rows);
    int64_t *times = BL_NEW(scratch, int64_t, rows);
    *split = draws > 0;
    if (!weight || !times || !*split)
        return bl_ok(ctx);
    const double piece = fmax(draws / MOST_PIECES, 1);
    for (int64_t row = 0; row < rows; row++) {
        times[row] = (int64_t)fmax(rint(count[row] / piece), 1);
        weight[row] = table->weight[row] / (double)times[row];
    }
    bl_layout layout;
    bl_table whole = *table;
    whole.weight = weight;
    const int64_t *own = bl_list_draws(ctx, scratch, table->rows, times, &layout);
    return own && bl_table_take(ctx, pool, &whole, own, layout.total, table);
}

bool bl_split_counts(bl_context *ctx, bl_pool *pool, bl_table *tables, int count, bool *split)
{
    BL_SCRATCH(scratch, ctx);
    bool counted[BL_MAX_TABLES] = {false};
    for (int t = 0; t < count; t++) {
        split[t] = false;
        counted[t] = holds_counts(ctx, &tables[t]);
    }
    if (!counted[0] && !counted[1])
        return bl_ok(ctx);
    row_values c;
    if (!hash_rows(scratch, tables, count, &c) || !gather_sets(scratch, &c, counted) ||
        !sample_columns(scratch, &c))
        return false;
    for (int64_t t = 0, first = 0; t < count; t++) {
        const int64_t rows = tables[t].rows.count;
        double *draws = BL_NEW(scratch, double, rows);
        for (int64_t row = 0; draws && counted[t] && row < rows; row++)
            if (tables[t].weight[row] > 1 && is_common(&c, &tables[t], row, first + row))
                draws[row] = tables[t].weight[row];
        if (!draws || (counted[t] && !split_rows(ctx, pool, draws, &tables[t], &split[t])))
            return false;
        first += rows;
    }
    return true;
}

typedef struct pieces {
    bl_sum total;
    int64_t count;
} pieces;

static void merge_pieces(void *into, const void *from)
{
    bl_sum_merge(&((pieces *)into)->total, &((const pieces *)from)->total);
    ((pieces *)into)->count += ((const pieces *)from)->count;
}

double *bl_join_counts(bl_context *ctx, bl_pool *pool, const bl_table *split, bl_layout rows,
                       double *values)
{
    BL_SCRATCH(scratch, ctx);
    if (!split->input_id)
        return values;
    const int64_t count = split->rows.count;
    pieces *all = BL_NEW(scratch, pieces, count);
    double *mean = BL_NEW(scratch, double, count), *joined = BL_NEW(pool, double, rows.count);
    for (int64_t i = 0; all && i < count; i++) {
        bl_sum_add(&all[i].total, values[i]);
        all[i].count = 1;
    }
    if (!all || !mean || !joined ||
        !bl_merge_by_key(ctx, (const uint64_t *)split->input_id, all, count, sizeof *all,
                         merge_pieces))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        mean[i] = bl_sum_value(&all[i].total) / (double)all[i].count;
    return bl_scatter(ctx, mean, sizeof *mean, split->input_id, count, rows, joined) ? joined
                                                                                     : NULL;
}
