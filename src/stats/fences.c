#include "stats/fences.h"

#include <math.h>

#include "base/random.h"
#include "stats/sample.h"

enum {
    MOST_ROWS = 1024,
    LEAST_ROWS = 128,
    SAMPLE_VALUES = 1 << 17,
    LEAST_VARYING = 8,   /* values off the median that it takes to show a spread */
    SMOOTH_VALUES = 20,  /* distinct values that make a bulk continuous */
    SENTINEL_VALUES = 3, /* distinct outliers that may repeat any number of times */
    STRAY_PARTS = 50,    /* other outliers are at most one part in this many */
    GAP = 10,
    WIDE_GAP = 100
};

/* Each table has its part of the sample by its rows. */
static bool share_sample(bl_context *ctx, bl_pool *pool, const bl_table *tables[2],
                         bl_table *shared)
{
    const int64_t total = tables[0]->rows.total + (tables[1] ? tables[1]->rows.total : 0);
    const int64_t affordable = SAMPLE_VALUES / BL_MAX(tables[0]->columns, 1);
    const int64_t wanted = BL_MIN(BL_MIN(BL_MAX(affordable, LEAST_ROWS), MOST_ROWS), total);
    for (int t = 0; t < 2 && tables[t]; t++) {
        const int64_t rows = bl_divide_up(wanted * tables[t]->rows.total, BL_MAX(total, 1));
        if (!bl_share_sample(ctx, pool, tables[t], bl_stream_for(0, "fences.sample"), rows,
                             &shared[t]))
            return false;
    }
    return true;
}

/* The distances from the median in ascending order, by merging the two halves. */
static void sort_distances(const bl_keyed *sorted, int count, double *distance)
{
    const double median = bl_double_of_key(sorted[count / 2].key);
    for (int i = 0, below = count / 2 - 1, above = count / 2; i < count; i++) {
        const double down = below >= 0 ? median - bl_double_of_key(sorted[below].key) : HUGE_VAL;
        const double up = above < count ? bl_double_of_key(sorted[above].key) - median : HUGE_VAL;
        distance[i] = BL_MIN(down, up);
        if (above == count || (below >= 0 && down < up))
            below--;
        else
            above++;
    }
}

/* The bulk is at least half of the values, and ends at the first wide gap that has only sentinels
 * and strays beyond it. Many different values beyond a gap are a cluster, and belong to the bulk.
 * A bulk of a few levels says little about its reach, so it takes a wider gap. */
static double fence_distance(const double *distance, int count)
{
    int central = 0, distinct = 0;
    for (int i = 0; i < count; i++) {
        central += distance[i] == 0;
        distinct += i == 0 || distance[i] != distance[i - 1];
    }
    for (int last = 0, inside = 0; last < count; last++) {
        inside += last == 0 || distance[last] != distance[last - 1];
        const int varying = last + 1 - central, beyond = count - 1 - last;
        const double fence = (inside >= SMOOTH_VALUES ? GAP : WIDE_GAP) * distance[last];
        if (varying < LEAST_VARYING || beyond > BL_MIN(last, 2 * varying) ||
            (beyond > 0 && distance[last + 1] <= fence) ||
            distinct - inside > SENTINEL_VALUES + varying / STRAY_PARTS)
            continue;
        /* Strays of every magnitude leave no gap. */
        return BL_MIN(fence, WIDE_GAP * distance[last - varying / STRAY_PARTS]);
    }
    return HUGE_VAL;
}

bool bl_fences_of_sample(bl_context *ctx, const bl_keyed *sorted, int count, double *low,
                         double *high)
{
    BL_SCRATCH(scratch, ctx);
    double *distance = BL_NEW(scratch, double, count);
    if (!distance)
        return false;
    sort_distances(sorted, count, distance);
    const double reach = fence_distance(distance, count);
    *low = bl_double_of_key(sorted[count / 2].key) - reach;
    *high = bl_double_of_key(sorted[count / 2].key) + reach;
    return true;
}

bool bl_find_fences(bl_context *ctx, const bl_table *table, const bl_table *other, double *low,
                    double *high)
{
    BL_SCRATCH(scratch, ctx);
    bl_table shared[2] = {0};
    bl_keyed *sorted = BL_NEW(scratch, bl_keyed, MOST_ROWS + 2);
    if (!sorted || !share_sample(ctx, scratch, (const bl_table *[]){table, other}, shared))
        return false;
    for (int j = 0; j < table->columns; j++) {
        const bool categorical = table->column && table->column[j].categorical;
        const int count = categorical ? 0 : (int)bl_sort_shared_column(ctx, shared, 2, j, sorted);
        low[j] = -HUGE_VAL;
        high[j] = HUGE_VAL;
        if (count < 0 || (count > 0 && !bl_fences_of_sample(ctx, sorted, count, &low[j], &high[j])))
            return false;
    }
    return true;
}
