#include "stats/folds.h"

#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/merge.h"
#include "stats/sort.h"

enum {
    MOST_BUNDLES = 2048,
    FEWEST_BUNDLES = 256,
    MOST_CELLS = 1 << 18,
    TIME_SAMPLE_ROWS = 1 << 16
};

/* A stratum is a class of a table, or a whole table without labels. */
typedef struct assignment {
    bl_context *ctx;
    const bl_table *tables;
    int count;
    bl_stream stream;
    int parts;    /* folds or buckets */
    bool in_turn; /* folds are dealt in turn, and buckets as stretches */
    int64_t strata;
    int64_t first_stratum[BL_MAX_TABLES];
    int64_t *size; /* rows per stratum */

    /* Units are dealt in seeded bundles, so that every rank can work out where all of them go. */
    int64_t bundles;
    int64_t *rows; /* bundles x strata */
} assignment;

static int64_t stratum_of(const assignment *d, int t, int64_t row)
{
    return d->first_stratum[t] + (d->tables[t].label ? d->tables[t].label[row] : 0);
}

/* The rows of each stratum are shuffled and dealt, going on where the last stratum ended. */
static bool assign_rows(assignment *d, uint8_t **part)
{
    BL_SCRATCH(scratch, d->ctx);
    int64_t *next = BL_NEW(scratch, int64_t, d->strata),
            *start = BL_NEW(scratch, int64_t, d->strata);
    bl_stream *order = BL_NEW(scratch, bl_stream, d->strata);
    if (!next || !start || !order)
        return false;
    for (int t = 0; t < d->count; t++)
        for (int64_t row = 0; row < d->tables[t].rows.count; row++)
            d->size[stratum_of(d, t, row)] = ++next[stratum_of(d, t, row)];
    if (!bl_total(d->ctx, d->size, d->strata) || !bl_total_before(d->ctx, next, (int)d->strata))
        return false;
    for (int64_t s = 0; s < d->strata; s++) {
        start[s] = s > 0 ? start[s - 1] + d->size[s - 1] : 0;
        order[s] = bl_substream(d->stream, s);
    }
    for (int t = 0; t < d->count; t++) {
        for (int64_t row = 0; row < d->tables[t].rows.count; row++) {
            const int64_t s = stratum_of(d, t, row);
            const int64_t place = bl_random_permute(order[s], next[s]++, d->size[s]);
            part[t][row] = (uint8_t)(d->in_turn ? (start[s] + place) % d->parts
                                                : (place * d->parts + d->parts / 2) / d->size[s]);
        }
    }
    return true;
}

static double share_of(const assignment *d, int64_t bundle, int64_t stratum)
{
    return (double)d->rows[bundle * d->strata + stratum] / (double)BL_MAX(d->size[stratum], 1);
}

/* The stratum that a bundle holds the largest share of. */
static int64_t main_stratum(const assignment *d, int64_t bundle)
{
    int64_t best = 0;
    for (int64_t s = 1; s < d->strata; s++)
        best = share_of(d, bundle, s) > share_of(d, bundle, best) ? s : best;
    return best;
}

/* Larger bundles first, each to the fold that has least of what it brings. The order is shaken, so
 * that another seed gives other folds. */
static bool place_in_folds(const assignment *d, uint8_t *fold)
{
    BL_SCRATCH(scratch, d->ctx);
    bl_keyed *order = BL_NEW(scratch, bl_keyed, d->bundles);
    double *load = BL_NEW(scratch, double, d->parts * d->strata), total[BL_MAX_FOLDS] = {0};
    for (int64_t b = 0; order && b < d->bundles; b++) {
        const double size = share_of(d, b, main_stratum(d, b));
        order[b] =
            (bl_keyed){~bl_key_of_double(size * (1 + bl_random_uniform(d->stream, b, 0))), b};
    }
    if (!order || !load || !bl_sort_local(d->ctx, order, d->bundles))
        return false;
    for (int64_t i = 0; i < d->bundles; i++) {
        const int64_t b = order[i].id;
        double clash[BL_MAX_FOLDS] = {0};
        for (int64_t s = 0; s < d->strata; s++)
            for (int k = 0; d->rows[b * d->strata + s] > 0 && k < d->parts; k++)
                clash[k] += load[s * d->parts + k] * share_of(d, b, s);
        int best = 0;
        for (int k = 1; k < d->parts; k++)
            if (clash[k] < clash[best] || (clash[k] == clash[best] && total[k] < total[best]))
                best = k;
        for (int64_t s = 0; s < d->strata; s++) {
            load[s * d->parts + best] += share_of(d, b, s);
            total[best] += share_of(d, b, s);
        }
        fold[b] = (uint8_t)best;
    }
    return true;
}

/* Bundles line up by their main stratum, and take the bucket at which their middle stands. */
static bool place_in_buckets(const assignment *d, uint8_t *bucket)
{
    BL_SCRATCH(scratch, d->ctx);
    double *length = BL_NEW(scratch, double, d->strata),
           *passed = BL_NEW(scratch, double, d->strata);
    if (!length || !passed)
        return false;
    for (int64_t b = 0; b < d->bundles; b++)
        length[main_stratum(d, b)] += share_of(d, b, main_stratum(d, b));
    for (int64_t b = 0; b < d->bundles; b++) {
        const int64_t s = main_stratum(d, b);
        const double own = share_of(d, b, s);
        bucket[b] =
            own > 0 ? (uint8_t)fmin((passed[s] + own / 2) / length[s] * d->parts, d->parts - 1) : 0;
        passed[s] += own;
    }
    return true;
}

static bool assign_units(assignment *d, uint8_t **part)
{
    BL_SCRATCH(scratch, d->ctx);
    const int64_t units = d->tables->unit_count;
    d->bundles = BL_MIN(
        BL_MIN(BL_MAX(MOST_CELLS / BL_MAX(d->strata, 1), FEWEST_BUNDLES), MOST_BUNDLES), units);
    d->rows = BL_NEW(scratch, int64_t, d->bundles * d->strata);
    uint8_t *placed = BL_NEW(scratch, uint8_t, d->bundles);
    uint16_t *bundle[BL_MAX_TABLES] = {0};
    for (int t = 0; t < d->count; t++) {
        const bl_table *table = &d->tables[t];
        if (!(bundle[t] = BL_NEW(scratch, uint16_t, table->rows.count)) || !d->rows || !placed)
            return false;
        for (int64_t row = 0; row < table->rows.count; row++) {
            bundle[t][row] =
                (uint16_t)(bl_random_permute(d->stream, table->unit[row], units) % d->bundles);
            d->rows[bundle[t][row] * d->strata + stratum_of(d, t, row)] +=
                bl_row_weight(table, row) != 0;
        }
    }
    if (!bl_total(d->ctx, d->rows, d->bundles * d->strata))
        return false;
    for (int64_t cell = 0; cell < d->bundles * d->strata; cell++)
        d->size[cell % d->strata] += d->rows[cell];
    if (!(d->in_turn ? place_in_folds(d, placed) : place_in_buckets(d, placed)))
        return false;
    for (int t = 0; t < d->count; t++)
        for (int64_t row = 0; row < d->tables[t].rows.count; row++)
            part[t][row] = placed[bundle[t][row]];
    return true;
}

static bool deal(bl_pool *pool, assignment d, uint8_t **part)
{
    BL_SCRATCH(scratch, d.ctx);
    for (int t = 0; t < d.count; t++) {
        d.first_stratum[t] = d.strata;
        d.strata += d.tables[t].label ? d.tables[t].classes.count : 1;
        if (!(part[t] = BL_NEW(pool, uint8_t, d.tables[t].rows.count)))
            return false;
    }
    if (d.parts == 1)
        return true;
    d.size = BL_NEW(scratch, int64_t, d.strata);
    return d.size && (d.tables->unit ? assign_units(&d, part) : assign_rows(&d, part));
}

bool bl_deal_folds(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count, uint64_t seed,
                   int folds, uint8_t **fold)
{
    return deal(pool, (assignment){ctx, tables, count, bl_stream_for(seed, "fold"), folds, true},
                fold);
}

uint8_t *bl_folds_of(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                     int folds)
{
    uint8_t *fold = NULL;
    return bl_deal_folds(ctx, pool, table, 1, seed, folds, &fold) ? fold : NULL;
}

static void merge_earliest(void *into, const void *from)
{
    *(uint64_t *)into = BL_MIN(*(uint64_t *)into, *(const uint64_t *)from);
}

/* A row's bucket is the share of a sample that is later. A group has the time of its first row. */
static uint8_t *buckets_by_time(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count, sampled = BL_MIN(table->rows.total, TIME_SAMPLE_ROWS);
    uint64_t *time = bl_copy(scratch, table->time, rows, sizeof *time);
    uint64_t *drawn = BL_NEW(scratch, uint64_t, sampled);
    int64_t *ids = BL_NEW(scratch, int64_t, sampled);
    bl_keyed *sorted = BL_NEW(scratch, bl_keyed, sampled);
    uint8_t *bucket = BL_NEW(pool, uint8_t, rows);
    if (!time || !drawn || !ids || !sorted || !bucket)
        return NULL;
    for (int64_t i = 0; i < sampled; i++)
        ids[i] = bl_random_permute(bl_stream_for(0, "time.sample"), i, table->rows.total);
    if ((table->fold_key &&
         !bl_merge_by_key(ctx, table->fold_key, time, rows, sizeof *time, merge_earliest)) ||
        !bl_fetch_shared(ctx, table->rows, time, sizeof *time, ids, sampled, drawn))
        return NULL;
    for (int64_t i = 0; i < sampled; i++)
        sorted[i] = (bl_keyed){~drawn[i], i};
    if (!bl_sort_local(ctx, sorted, sampled))
        return NULL;
    for (int64_t row = 0; row < rows; row++)
        for (int step = BL_BUCKETS / 2; step > 0; step /= 2)
            if (~time[row] > sorted[((bucket[row] + step) * sampled - 1) / BL_BUCKETS].key)
                bucket[row] += step;
    return bucket;
}

bool bl_deal_buckets(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count,
                     uint64_t seed, uint8_t **bucket)
{
    if (count == 1 && tables->time)
        return (*bucket = buckets_by_time(ctx, pool, tables)) != NULL;
    return deal(pool, (assignment){ctx, tables, count, bl_stream_for(seed, "lot"), BL_BUCKETS},
                bucket);
}
