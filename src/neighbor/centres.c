/* Each rank sums its own members of a group and sends the result to the owner of the centre. The
 * sums are 128-bit integers, so their order cannot matter. */
#include "neighbor/centres.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/merge.h"
#include "stats/sort.h"

__extension__ typedef __int128 wide_sum;

typedef struct partial_sum {
    int64_t group, members;
    wide_sum column[];
} partial_sum;

typedef struct vote {
    int64_t group;
    uint64_t category; /* as a sort key */
    int64_t members;
} vote;

int *bl_centre_exponents(bl_context *ctx, bl_pool *pool, bl_points points,
                         const bl_moments *moments)
{
    BL_SCRATCH(scratch, ctx);
    int columns = points.table->columns;
    double *largest = BL_NEW(scratch, double, 2 * columns);
    int *exponents = BL_NEW(pool, int, 2 * columns);
    if (!largest || !exponents)
        return NULL;
    for (int64_t i = 0; i < bl_point_count(points); i++)
        for (int j = 0; j < columns; j++) {
            double value = bl_value(points.table, bl_point_row(points, i), j);
            if (!bl_is_gross(moments, j, value))
                largest[j] = BL_MAX(largest[j], fabs(value));
            largest[columns + j] = BL_MAX(largest[columns + j], fabs(value));
        }
    if (!bl_allreduce(ctx, largest, 2 * (int64_t)columns, BL_MAX_DOUBLE))
        return NULL;
    for (int j = 0; j < 2 * columns; j++) {
        frexp(largest[j], &exponents[j]);
        exponents[j] = BL_MIN(62 - exponents[j], 1023);
    }
    return exponents;
}

/* Sends records that begin with their group to its owner. */
static void *send_to_owners(bl_context *ctx, bl_pool *pool, const void *records, int64_t count,
                            size_t size, bl_layout layout, int64_t *received)
{
    int *owner = BL_NEW(pool, int, count);
    for (int64_t i = 0; owner && i < count; i++)
        owner[i] = bl_layout_owner(ctx, layout.total,
                                   *(const int64_t *)((const char *)records + i * size));
    return owner ? bl_exchange(ctx, pool, records, count, size, owner, received) : NULL;
}

/* Sums the values that the first exponents keep in range or, if `gross`, the others. */
static char *sum_own_members(bl_pool *pool, bl_points points, const int *exponents, bool gross,
                             const int64_t *group, int64_t groups, size_t size, int64_t *distinct)
{
    int columns = points.table->columns;
    int64_t count = bl_point_count(points);
    const int64_t *number = bl_number_keys(pool, (const uint64_t *)group, count, groups, distinct);
    char *partials = number ? bl_alloc(pool, *distinct, size) : NULL;
    double *factor = BL_NEW(pool, double, 2 * columns), *row = BL_NEW(pool, double, columns);
    if (!partials || !factor || !row)
        return NULL;
    for (int j = 0; j < 2 * columns; j++)
        factor[j] = ldexp(1, exponents[j]);
    for (int64_t i = 0; i < count; i++) {
        partial_sum *sum = (partial_sum *)(partials + number[i] * size);
        sum->group = group[i];
        sum->members++;
        bl_table_rows(points.table, bl_point_row(points, i), 1, row);
        for (int j = 0; j < columns; j++)
            if ((fabs(row[j] * factor[j]) >= 0x1p62) == gross)
                sum->column[j] += (int64_t)(row[j] * factor[gross * columns + j]);
    }
    return partials;
}

static bool move_to_means(bl_context *ctx, bl_points points, const int *exponents, bool gross,
                          const int64_t *group, bl_layout layout, double *centres)
{
    BL_SCRATCH(scratch, ctx);
    int columns = points.table->columns;
    size_t size = sizeof(partial_sum) + (size_t)columns * sizeof(wide_sum);
    int64_t count = 0;
    const char *partials =
        sum_own_members(scratch, points, exponents, gross, group, layout.total, size, &count);
    if (partials)
        partials = send_to_owners(ctx, scratch, partials, count, size, layout, &count);
    wide_sum *total = BL_NEW(scratch, wide_sum, layout.count * columns);
    int64_t *members = BL_NEW(scratch, int64_t, layout.count);
    if (!partials || !total || !members)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const partial_sum *part = (const partial_sum *)(partials + i * size);
        int64_t centre = part->group - layout.first;
        members[centre] += part->members;
        for (int j = 0; j < columns; j++)
            total[centre * columns + j] += part->column[j];
    }
    for (int64_t centre = 0; centre < layout.count; centre++)
        for (int j = 0; members[centre] > 0 && j < columns; j++) {
            int64_t mean = (int64_t)(total[centre * columns + j] / members[centre]);
            double *value = &centres[centre * columns + j];
            *value = ldexp((double)mean, -exponents[gross * columns + j]) + (gross ? *value : 0);
        }
    return true;
}

static int compare_votes(const void *left, const void *right)
{
    const vote *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->category > b->category) - (a->category < b->category);
}

/* Leaves one vote for each group and category, in order, and returns how many. */
static int64_t tally(vote *votes, int64_t count)
{
    int64_t ordered = 1, distinct = 0;
    while (ordered < count && compare_votes(&votes[ordered - 1], &votes[ordered]) <= 0)
        ordered++;
    if (ordered < count)
        qsort(votes, (size_t)count, sizeof *votes, compare_votes);
    for (int64_t i = 0; i < count; i++) {
        if (distinct > 0 && compare_votes(&votes[distinct - 1], &votes[i]) == 0)
            votes[distinct - 1].members += votes[i].members;
        else
            votes[distinct++] = votes[i];
    }
    return distinct;
}

static bool move_to_modes(bl_context *ctx, bl_points points, int column, const int64_t *group,
                          bl_layout layout, double *centres)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = bl_point_count(points), most = 0;
    vote *votes = BL_NEW(scratch, vote, count);
    if (!votes)
        return false;
    for (int64_t i = 0; i < count; i++) {
        double category = bl_value(points.table, bl_point_row(points, i), column);
        votes[i] = (vote){group[i], bl_key_of_double(category), 1};
    }
    votes = send_to_owners(ctx, scratch, votes, tally(votes, count), sizeof *votes, layout, &count);
    if (!votes)
        return false;
    count = tally(votes, count);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && votes[i].group == votes[i - 1].group && votes[i].members <= most)
            continue;
        most = votes[i].members;
        centres[(votes[i].group - layout.first) * points.table->columns + column] =
            bl_double_of_key(votes[i].category);
    }
    return true;
}

bool bl_move_centres(bl_context *ctx, bl_points points, const int *exponents, const int64_t *group,
                     bl_layout layout, double *centres)
{
    const bl_table *table = points.table;
    /* On the grid that a gross outlier needs, the other values would all round to 0. */
    const size_t bytes = (size_t)table->columns * sizeof *exponents;
    const bool any_gross = memcmp(exponents, exponents + table->columns, bytes) != 0;
    if (!move_to_means(ctx, points, exponents, false, group, layout, centres) ||
        (any_gross && !move_to_means(ctx, points, exponents, true, group, layout, centres)))
        return false;
    for (int j = 0; table->column && j < table->columns; j++)
        if (table->column[j].categorical && !move_to_modes(ctx, points, j, group, layout, centres))
            return false;
    return true;
}
