#include <string.h>

#include "check.h"
#include "kernel/branches.h"

enum { ROWS = BL_DESCENT_ROWS, COLUMNS = 5, MOST_NODES = 4000, DEPTH = 14 };

static uint8_t bins[COLUMNS * ROWS], masks[MOST_NODES][BL_BIN_MASK_BYTES];
static bl_branch nodes[MOST_NODES];
static int64_t offsets[MOST_NODES];
static uint64_t state = 1;

static int below(int limit)
{
    return (int)((next_value(&state) + 1) / 2 * limit) % limit;
}

static int goes_right(int node, int bin)
{
    return masks[node][bin / 8] >> bin % 8 & 1;
}

/* A node splits with the chance `split`, and then by any set of bins with the chance `scattered`.
 */
static void make_tree(int split, int scattered)
{
    int depth[MOST_NODES] = {0}, count = 1;
    memset(masks, 0, sizeof masks);
    for (int n = 0; n < count; n++) {
        nodes[n] = (bl_branch){.child = n, .span = UINT8_MAX};
        offsets[n] = (int64_t)below(COLUMNS) * ROWS;
        if (depth[n] == DEPTH || count + 2 > MOST_NODES ||
            below(100) >= (depth[n] < 3 && split ? 100 : split))
            continue;
        nodes[n] = (bl_branch){count, (uint8_t)below(256), (uint8_t)below(255),
                               .scattered = below(100) < scattered};
        for (int bin = 0; bin < 256; bin++) {
            const int right =
                nodes[n].scattered ? below(2) : (bin - nodes[n].first + 256) % 256 > nodes[n].span;
            masks[n][bin / 8] |= (uint8_t)(right << bin % 8);
        }
        depth[count] = depth[count + 1] = depth[n] + 1;
        count += 2;
    }
    for (int n = count - 1; n >= 0; n--)
        for (int c = nodes[n].child; c > n && c < nodes[n].child + 2; c++) {
            nodes[n].height =
                nodes[c].height < nodes[n].height ? nodes[n].height : nodes[c].height + 1;
            nodes[n].any_scattered |= nodes[n].scattered || nodes[c].any_scattered;
        }
}

static void check_descent(const bl_kernels *set, int upper_levels, int count)
{
    static int32_t leaf[ROWS];
    set->branches->descend((bl_branches){nodes, offsets, masks[0], sizeof masks[0]}, 0,
                           upper_levels, bins, count, leaf);
    for (int row = 0; row < count; row++) {
        int at = 0;
        while (nodes[at].child != at)
            at = nodes[at].child + goes_right(at, bins[offsets[at] + row]);
        CHECK(leaf[row] == at);
    }
}

static void check_partition(const bl_kernels *set, int count)
{
    static int32_t order[ROWS], spare[ROWS];
    for (int i = 0; i < count; i++)
        order[i] = 2 * i;
    int64_t left = set->branches->partition(masks[0], bins, 2, order, count, spare);
    int64_t next[2] = {0, left};
    for (int64_t i = 0; i < count; i++)
        CHECK(order[next[goes_right(0, bins[4 * i])]++] == 2 * i);
    CHECK(next[0] == left && next[1] == count);
}

static void test_all(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
    const int splits[] = {0, 55, 70, 75, 100};
    for (int trial = 0; trial < 15; trial++) {
        make_tree(splits[trial % 5], trial / 5 * 50);
        check_descent(set, set->branches->upper_levels((bl_branches){nodes}, 0), ROWS);
        for (int levels = 0; levels <= 10; levels++) /* 10 full levels fill all exits */
            check_descent(set, levels, ROWS - 131 * trial);
        check_partition(set, 145 * trial);
    }
}

int main(void)
{
    for (size_t i = 0; i < sizeof bins; i++)
        bins[i] = (uint8_t)below(256);
    return check_every_set(test_all);
}
