/* Neighbours among rows whose columns are all categorical, by the value difference metric: two
 * categories are as far apart as their class shares, summed over the classes, and the squares of
 * these distances add over the columns. */
#include "resample/neighborhoods.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/exchange.h"
#include "stats/merge.h"
#include "stats/sort.h"

enum { BATCH_BYTES = 1 << 20 };

/* A tally is the number of classes, and then a category's rows in each. */
static void merge_tallies(void *into, const void *from)
{
    int64_t *sum = into;
    for (int64_t c = 1; c <= sum[0]; c++)
        sum[c] += ((const int64_t *)from)[c];
}

/* The global tallies of the column's categories on this rank, and each row's place among them. */
static int64_t *tally_column(bl_context *ctx, bl_pool *pool, const bl_table *table, int column,
                             const int64_t **category)
{
    int64_t rows = table->rows.count, count = 0;
    int width = 1 + table->classes.count;
    uint64_t *keys = BL_NEW(pool, uint64_t, rows);
    for (int64_t row = 0; keys && row < rows; row++)
        keys[row] = bl_key_of_double(bl_value(table, row, column));
    const int64_t *place = *category = keys ? bl_number_keys(pool, keys, rows, rows, &count) : NULL;
    uint64_t *distinct = BL_NEW(pool, uint64_t, count);
    int64_t *tallies = BL_NEW(pool, int64_t, count * width);
    if (!place || !distinct || !tallies)
        return NULL;
    for (int64_t row = 0; row < rows; row++) {
        distinct[place[row]] = keys[row];
        tallies[place[row] * width] = table->classes.count;
        tallies[place[row] * width + 1 + table->label[row]]++;
    }
    const size_t bytes = (size_t)width * sizeof *tallies;
    return bl_merge_by_key(ctx, distinct, tallies, count, bytes, merge_tallies) ? tallies : NULL;
}

/* For each row of the table among the points: the shares of the first `shares` classes in its
 * category, column by column. */
static double *profile_rows(bl_context *ctx, bl_pool *pool, bl_points points, int shares)
{
    const bl_table *table = points.table;
    int classes = table->classes.count;
    double *profiles = BL_NEW(pool, double, table->rows.count * table->columns * shares);
    for (int j = 0; profiles && j < table->columns; j++) {
        BL_SCRATCH(scratch, ctx);
        const int64_t *category, *tallies = tally_column(ctx, scratch, table, j, &category);
        if (!tallies)
            return NULL;
        for (int64_t i = 0; i < bl_point_count(points); i++) {
            int64_t row = bl_point_row(points, i);
            const int64_t *in_class = tallies + category[row] * (1 + classes) + 1;
            int64_t all = 0;
            for (int c = 0; c < classes; c++)
                all += in_class[c];
            for (int c = 0; c < shares; c++)
                profiles[(row * table->columns + j) * shares + c] =
                    (double)in_class[c] / (double)all;
        }
    }
    return profiles;
}

/* With two classes both shares differ by the same amount, so the metric is a Euclidean one. */
static bool search_two_classes(bl_context *ctx, bl_pool *pool, const bl_search *search,
                               bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    bl_table shares = *search->base.table;
    double *twice = BL_NEW(scratch, double, shares.columns);
    shares.type = BALLAST_FLOAT64;
    shares.column = BL_NEW(scratch, bl_column, shares.columns);
    shares.values = profile_rows(ctx, scratch, search->base, 1);
    if (!bl_ok(ctx))
        return false;
    for (int j = 0; j < shares.columns; j++)
        twice[j] = 2;
    bl_search euclidean = *search;
    euclidean.base.table = &shares;
    euclidean.queries.table = &shares;
    euclidean.metric = (bl_metric){.scale = twice};
    return bl_find_neighbors(ctx, pool, &euclidean, found);
}

typedef struct profiled {
    int64_t id;
    double shares[];
} profiled;

/* Points with their profiles, dealt evenly to the ranks. */
typedef struct profile_list {
    bl_layout rows;
    int columns, classes;
    size_t bytes; /* of one */
    char *records;
} profile_list;

static const profiled *profile_at(const profile_list *list, int64_t i)
{
    return (const profiled *)(list->records + (size_t)i * list->bytes);
}

static bool list_profiles(bl_context *ctx, bl_pool *pool, bl_points points, const double *profiles,
                          profile_list *list)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = points.table;
    int64_t width = (int64_t)table->columns * table->classes.count;
    *list = (profile_list){.columns = table->columns,
                           .classes = table->classes.count,
                           .bytes = sizeof(profiled) + (size_t)width * sizeof(double)};
    char *records = bl_alloc(scratch, bl_point_count(points), list->bytes);
    if (!records)
        return false;
    for (int64_t i = 0; i < bl_point_count(points); i++) {
        profiled *record = (profiled *)(records + (size_t)i * list->bytes);
        record->id = table->rows.first + bl_point_row(points, i);
        memcpy(record->shares, profiles + bl_point_row(points, i) * width,
               (size_t)width * sizeof(double));
    }
    list->records =
        bl_rebalance(ctx, pool, records, bl_point_count(points), list->bytes, &list->rows);
    return list->records != NULL;
}

/* The first of equal distances stays ahead. */
static void offer_batch(const profile_list *batch, const profiled *query, int k, int64_t *id,
                        double *distance)
{
    for (int64_t i = 0; i < batch->rows.count; i++) {
        const profiled *other = profile_at(batch, i);
        double sum = 0;
        for (int64_t j = 0, at = 0; j < batch->columns && sum < distance[k - 1]; j++) {
            double gap = 0;
            for (int c = 0; c < batch->classes; c++, at++)
                gap += fabs(query->shares[at] - other->shares[at]);
            sum += gap * gap;
        }
        if (sum >= distance[k - 1] || other->id == query->id)
            continue;
        int place = k - 1;
        for (; place > 0 && distance[place - 1] > sum; place--) {
            distance[place] = distance[place - 1];
            id[place] = id[place - 1];
        }
        distance[place] = sum;
        id[place] = other->id;
    }
}

/* Every rank sees the base go by in shuffled batches, and compares it with its share of the
 * queries. */
static bool scan_base(bl_context *ctx, const profile_list *base, const profile_list *queries,
                      bl_stream order, bl_neighbors *lists)
{
    BL_SCRATCH(scratch, ctx);
    int64_t batch_rows = 1 + BATCH_BYTES / (int64_t)base->bytes;
    profile_list batch = *base;
    batch.records = bl_alloc(scratch, batch_rows, base->bytes);
    int64_t *ids = BL_NEW(scratch, int64_t, batch_rows);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < lists->count * lists->k; i++)
        lists->squared_distance[i] = INFINITY;
    for (int64_t first = 0; first < base->rows.total; first += batch_rows) {
        batch.rows.count = BL_MIN(batch_rows, base->rows.total - first);
        for (int64_t i = 0; i < batch.rows.count; i++)
            ids[i] = bl_random_permute(order, first + i, base->rows.total);
        if (!bl_fetch_shared(ctx, base->rows, base->records, base->bytes, ids, batch.rows.count,
                             batch.records))
            return false;
        for (int64_t q = 0; q < lists->count; q++)
            offer_batch(&batch, profile_at(queries, q), lists->k, lists->id + q * lists->k,
                        lists->squared_distance + q * lists->k);
        bl_progress(ctx, first + batch.rows.count, base->rows.total);
    }
    return true;
}

static bl_neighbors new_lists(bl_pool *pool, int64_t count, int k)
{
    return (bl_neighbors){count, k, BL_NEW(pool, int64_t, count * k),
                          BL_NEW(pool, double, count *k)};
}

bool bl_find_nominal_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search,
                               bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    int classes = search->base.table->classes.count;
    if (classes == 2)
        return search_two_classes(ctx, pool, search, found);
    profile_list base;
    profile_list queries;
    const double *profiles = profile_rows(ctx, scratch, search->base, classes);
    if (!profiles || !list_profiles(ctx, scratch, search->base, profiles, &base) ||
        !list_profiles(ctx, scratch, search->queries, profiles, &queries))
        return false;
    bl_release(scratch, profiles);
    bl_neighbors lists = new_lists(scratch, queries.rows.count, search->k);
    *found = new_lists(pool, bl_point_count(search->queries), search->k);
    size_t k = (size_t)search->k;
    return bl_ok(ctx) && scan_base(ctx, &base, &queries, (bl_stream){search->tie_key}, &lists) &&
           bl_reslice(ctx, lists.id, lists.count, k * sizeof(int64_t), found->id, found->count) &&
           bl_reslice(ctx, lists.squared_distance, lists.count, k * sizeof(double),
                      found->squared_distance, found->count);
}
