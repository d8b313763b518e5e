/* In a round, each root hangs itself under the lowest one that it is linked to. A root that stays
 * and gains nothing has only lower neighbours afterwards, so two rounds halve the components that
 * have links. Each step towards the new roots doubles in length, so long chains take few. */
#include "stats/components.h"

#include "base/stretches.h"
#include "comm/collective.h"
#include "stats/repeats.h"

static bool hang_roots(bl_context *ctx, bl_layout rows, int64_t *root, int64_t (*links)[2],
                       int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *low = BL_NEW(scratch, int64_t, count), *high = BL_NEW(scratch, int64_t, count);
    for (int64_t i = 0; low && high && i < count; i++) {
        low[i] = BL_MIN(links[i][0], links[i][1]);
        high[i] = BL_MAX(links[i][0], links[i][1]);
    }
    return low && high && bl_lower_at(ctx, rows, root, high, low, count);
}

/* Rows point to earlier ones, so one pass follows every path as far as it stays on this rank. */
static void shorten_own_paths(bl_layout rows, int64_t *root)
{
    for (int64_t row = 0; row < rows.count; row++)
        if (root[row] >= rows.first)
            root[row] = root[root[row] - rows.first];
}

static bool point_at_roots(bl_context *ctx, bl_layout rows, int64_t *root)
{
    BL_SCRATCH(scratch, ctx);
    if (!bl_streams(ctx))
        shorten_own_paths(rows, root);
    int64_t *moving = BL_NEW(scratch, int64_t, rows.count), count = 0;
    int64_t *next = BL_NEW(scratch, int64_t, rows.count);
    if (!moving || !next)
        return false;
    for (int64_t row = 0; row < rows.count; row++)
        if (root[row] != rows.first + row)
            moving[count++] = row;
    while (bl_total_of(ctx, count) > 0) {
        for (int64_t i = 0; i < count; i++)
            next[i] = root[moving[i]];
        if (!bl_fetch_repeated(ctx, rows, root, next, count, next))
            return false;
        const int64_t asked = count;
        count = 0;
        for (int64_t i = 0; i < asked; i++) {
            const int64_t row = moving[count] = moving[i];
            count += root[row] != next[i];
            root[row] = next[i];
        }
    }
    return bl_ok(ctx);
}

bool bl_join_components(bl_context *ctx, bl_layout rows, int64_t *root, int64_t (*links)[2],
                        int64_t count)
{
    while (bl_total_of(ctx, count) > 0) {
        if (!hang_roots(ctx, rows, root, links, count) || !point_at_roots(ctx, rows, root) ||
            !bl_fetch_repeated(ctx, rows, root, *links, 2 * count, *links))
            return false;
        const int64_t before = count;
        count = 0;
        for (int64_t i = 0; i < before; i++) {
            links[count][0] = links[i][0];
            links[count][1] = links[i][1];
            count += links[i][0] != links[i][1];
        }
    }
    return bl_ok(ctx);
}
