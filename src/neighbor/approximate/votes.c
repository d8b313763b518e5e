/* A node's ballot names the cells of the entries of its list. The entries of a list are also its
 * width, and the nearer a voter and the nearer what it names, the more a vote weighs. */
#include "neighbor/approximate/votes.h"

#include <string.h>

#include "comm/collective.h"

_Static_assert(BL_MOST_VOTES >= BL_MOST_VOTERS * BL_MOST_VOTERS, "a tally holds every vote");

static uint32_t *labels_of(bl_pool *pool, bl_label_lists lists, bl_batch batch, bl_voters voters)
{
    int entry[BL_MOST_VOTERS];
    for (int i = 0; i < voters.count; i++)
        entry[i] = i * voters.reach / voters.count;
    uint32_t *label = BL_NEW(pool, uint32_t, batch.count * voters.count);
    for (int64_t node = 0; label && node < batch.count; node++)
        for (int i = 0; i < voters.count; i++)
            label[node * voters.count + i] =
                (uint32_t)lists.key[(batch.first + node) * lists.length + entry[i]];
    return label;
}

/* Each round has its own multiplier, so that no two cells share their votes for long. */
static bl_tally *open_tally(bl_pool *pool, int voters, int visited)
{
    bl_tally *tally = BL_NEW(pool, bl_tally, 1);
    if (!tally)
        return NULL;
    tally->multiplier = 0x9E3779B1U * (2U * (uint32_t)visited + 1);
    /* The mean weight is under a quarter of the most. */
    const double half = voters / 4.0, most = (double)INT16_MAX / (voters * voters) * 4;
    for (int v = 0; v < voters; v++)
        for (int i = 0; i < voters; i++)
            tally->weight[tally->votes++] = (int16_t)(most / ((1 + v / half) * (1 + i / half)));
    return tally;
}

static void cast_votes(bl_tally *tally, void *const *ballots, int voters)
{
    uint32_t *name = tally->name;
    for (int v = 0; v < voters; v++) {
        for (int i = 0; i < voters; i += BL_LIST_STEP, name += BL_LIST_STEP) {
            if (ballots[v])
                memcpy(name, (const uint32_t *)ballots[v] + i, BL_LIST_STEP * sizeof *name);
            else
                memset(name, 0xFF, BL_LIST_STEP * sizeof *name);
        }
    }
}

int64_t bl_vote_for_cells(bl_context *ctx, bl_layout nodes, bl_label_lists lists, bl_voters voters,
                          const uint32_t *own, bl_cell_lists visited, bl_cell_lists next)
{
    BL_SCRATCH(scratch, ctx);
    int64_t elected = 0;
    const int width = voters.count;
    bl_tally *tally = open_tally(scratch, width, visited.length);
    uint32_t *ballots = labels_of(scratch, lists, (bl_batch){0, nodes.count}, voters);
    if (!tally || !ballots || !bl_look_up_words(ctx, nodes, own, ballots, nodes.count * width))
        return 0;
    const size_t bytes = width * sizeof *ballots;
    for (bl_batch batch = bl_batches(ctx, nodes.count, width * (bytes + 128));
         bl_next_batch(ctx, &batch);) {
        BL_SCRATCH(part, ctx);
        const uint32_t *labels = labels_of(part, lists, batch, voters);
        bl_lookup found;
        if (!labels ||
            !bl_look_up(part, nodes, ballots, bytes, labels, batch.count * width, &found))
            return 0;
        for (int64_t i = 0, node = batch.first; i < batch.count; i++, node++) {
            cast_votes(tally, found.record + i * width, width);
            for (int v = 0; i + 1 < batch.count && v < width; v++) {
                const char *later = found.record[(i + 1) * width + v];
                for (size_t at = 0; later && at < bytes; at += 60)
                    __builtin_prefetch(later + at);
            }
            uint32_t *cell = next.cell + node * next.length;
            const int count = ctx->kernels->ranking->elect(
                tally, visited.cell + node * visited.length, visited.length, next.length, cell);
            for (int c = count; c < next.length; c++)
                cell[c] = BL_NO_POSITION;
            elected += count;
        }
    }
    return bl_total_of(ctx, elected);
}
