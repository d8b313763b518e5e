/* Copies are found by a hash of 128 bits. The first of each then looks for a few rows of other
 * groups within the radius. A row that finds fewer has met them all, and takes no further part. The
 * others look again once their groups are joined, which at least halves those groups. Which rows
 * they find depends on the ranks, but the groups at the end do not. */
#include "neighbor/linkage.h"

#include <string.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "neighbor/search.h"
#include "stats/components.h"
#include "stats/repeats.h"

enum { LINKS = 8 };

static int64_t *find_copies(bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t(*hashes)[2] = bl_alloc(scratch, table->rows.count, sizeof *hashes);
    double *values = BL_NEW(scratch, double, table->columns);
    if (!hashes || !values)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++) {
        bl_table_rows(table, row, 1, values);
        for (int j = 0; j < table->columns; j++)
            values[j] += 0.0; /* -0 becomes 0 */
        const XXH128_hash_t hash = XXH3_128bits(values, (size_t)table->columns * sizeof *values);
        memcpy(hashes[row], &hash, sizeof *hashes);
    }
    return bl_first_with_hash(pool, table->rows, (const int64_t(*)[2])hashes);
}

typedef struct linkage {
    bl_context *ctx;
    bl_points all;
    bl_metric metric;
    double radius;
    int64_t *root;
    uint8_t *open; /* the row may still have a neighbour in another group */
} linkage;

/* Of the open rows, those that are first in their groups, or those outside one group. */
static bl_points open_rows(const linkage *work, bl_pool *pool, bool only_roots, int64_t but)
{
    const bl_layout rows = work->all.table->rows;
    uint8_t *chosen = BL_NEW(pool, uint8_t, rows.count);
    for (int64_t row = 0; chosen && row < rows.count; row++)
        chosen[row] = work->open[row] && work->root[row] != but &&
                      (!only_roots || work->root[row] == rows.first + row);
    return bl_points_where(pool, work->all, chosen);
}

/* With `closing`, the base has all the open rows. */
static bool link_to(const linkage *work, bl_points base, bl_points queries, bool closing)
{
    bl_context *ctx = work->ctx;
    BL_SCRATCH(scratch, ctx);
    const int k = (int)BL_MIN(LINKS, bl_total_of(ctx, base.count) - 1);
    const bl_search search = {
        base, queries, work->metric, k, .group = work->root, .radius = work->radius};
    bl_neighbors found;
    if (!bl_ok(ctx) || !bl_find_neighbors(ctx, scratch, &search, &found))
        return false;
    bl_release(scratch, found.squared_distance);
    int64_t count = 0;
    for (int64_t i = 0; i < queries.count * k; i++)
        count += found.id[i] >= 0;
    int64_t(*links)[2] = bl_alloc(scratch, count, sizeof *links);
    count = 0;
    for (int64_t q = 0; links && q < queries.count; q++) {
        const int64_t *met = found.id + q * k;
        for (int j = 0; j < k && met[j] >= 0; j++) {
            links[count][0] = work->root[queries.rows[q]];
            links[count][1] = met[j];
            count += j == 0 || met[j] != met[j - 1];
        }
        work->open[queries.rows[q]] = !closing || met[k - 1] >= 0;
    }
    bl_release(scratch, found.id);
    return links && bl_join_components(ctx, work->all.table->rows, work->root, links, count);
}

/* The pieces of a dense group are mostly joined by their first rows alone, which costs little. */
static bool link_roots(const linkage *work, int64_t rows)
{
    for (;;) {
        BL_SCRATCH(scratch, work->ctx);
        const bl_points roots = open_rows(work, scratch, true, -1);
        const int64_t count = bl_total_of(work->ctx, roots.count);
        if (count < 2 || count > rows / 2)
            return bl_ok(work->ctx);
        if (!link_to(work, roots, roots, false))
            return false;
        rows = count;
    }
}

/* The root of a group that has most of the rows, if it has more than one; else -1. */
static int64_t largest_group(const linkage *work, bl_points open)
{
    BL_SCRATCH(scratch, work->ctx);
    const bl_layout rows = work->all.table->rows;
    int64_t *roots = BL_NEW(scratch, int64_t, open.count);
    int64_t *size = BL_NEW(scratch, int64_t, rows.count), most = 2, largest = -1;
    for (int64_t i = 0; roots && i < open.count; i++)
        roots[i] = work->root[open.rows[i]];
    if (!roots || !size || !bl_add_at(work->ctx, rows, size, roots, NULL, open.count))
        return -1;
    for (int64_t row = 0; row < rows.count; row++)
        most = BL_MAX(most, size[row]);
    bl_allreduce(work->ctx, &most, 1, BL_MAX_INT64);
    for (int64_t row = 0; row < rows.count; row++)
        largest = size[row] == most ? rows.first + row : largest;
    bl_allreduce(work->ctx, &largest, 1, BL_MAX_INT64);
    return largest;
}

/* A link has two ends, so one group need not look: the largest, whose rows would visit most ranks.
 */
static bool link_near_rows(const linkage *work)
{
    for (;;) {
        BL_SCRATCH(scratch, work->ctx);
        const bl_points open = open_rows(work, scratch, false, -1);
        const bl_points asking = open_rows(work, scratch, false, largest_group(work, open));
        int64_t counts[] = {open.count, asking.count};
        if (!bl_total(work->ctx, counts, BL_COUNT(counts)))
            return false;
        if (counts[0] < 2 || counts[1] == 0)
            return true;
        if (!link_to(work, open, asking, true) || !link_roots(work, counts[0]))
            return false;
    }
}

int64_t *bl_link_rows(bl_pool *pool, const bl_table *table, bl_metric metric, double radius)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t *root = find_copies(pool, table);
    if (!root || radius == 0)
        return root;
    uint8_t *open = BL_NEW(scratch, uint8_t, table->rows.count);
    for (int64_t row = 0; open && row < table->rows.count; row++)
        open[row] = root[row] == table->rows.first + row;
    return open && link_near_rows(&(linkage){pool->ctx, {table}, metric, radius, root, open})
               ? root
               : NULL;
}

bl_need bl_need_to_link(bl_rows_spread table, double radius)
{
    const bl_need copies = bl_need_per_row(table, 100, 0.15 + 0.001 * table.columns);
    if (radius == 0)
        return copies;
    bl_need search = bl_need_to_search(table, table.rows, LINKS, NULL);
    search.slowest *= 2;
    return bl_need_then(copies, bl_need_beside(26 * bl_rows_per_rank(table), 1, search));
}
