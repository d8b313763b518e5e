#include "neighbor/approximate/split.h"

#include <math.h>
#include <string.h>

enum { LLOYD_STEPS = 4, BLOCK_CODES = 48 };

typedef struct clustering {
    const bl_gaps_kernels *kernels;
    bl_code_format format;
    int centres;
    const int32_t *groups;
    int32_t *sums, *members; /* per centre */
} clustering;

static void add_to_nearest(const clustering *all, const uint32_t *const *codes, int count)
{
    const int32_t unused[BL_COMPARED_SLOTS] = {0};
    int32_t gaps[BLOCK_CODES * BL_COMPARED_SLOTS], least[BLOCK_CODES];
    int nearest[BLOCK_CODES] = {0};
    uint64_t near[2][BLOCK_CODES];
    bl_gap_block block = {{0}, 0, codes, count, unused, unused, gaps, near[0], near[1]};
    for (int first = 0; first < all->centres; first += BL_COMPARED_SLOTS) {
        const int slots = BL_MIN(BL_COMPARED_SLOTS, all->centres - first);
        block.groups = (int)bl_divide_up(slots, BL_GROUP_SLOTS);
        for (int g = 0; g < block.groups; g++)
            block.group[g] =
                all->groups + (first / BL_GROUP_SLOTS + g) * (int64_t)bl_group_size(all->format);
        all->kernels->compare(all->format, &block);
        for (int q = 0; q < count; q++) {
            const int32_t *gap = gaps + q * BL_COMPARED_SLOTS;
            int32_t low = INT32_MAX;
            for (int s = 0; s < slots; s++)
                low = BL_MIN(low, gap[s]);
            if (first > 0 && low >= least[q])
                continue;
            least[q] = low;
            for (nearest[q] = first; *gap != low; gap++)
                nearest[q]++;
        }
    }
    for (int q = 0; q < count; q++) {
        all->members[nearest[q]]++;
        all->kernels->add(all->format, codes[q],
                          all->sums + (int64_t)nearest[q] * bl_code_width(all->format));
    }
}

/* Clears the sums too. A centre without members stays where it is. */
static void move_centre(const clustering *all, int centre, int16_t *mean, uint32_t *code)
{
    const int width = bl_code_width(all->format);
    int32_t *sums = all->sums + (int64_t)centre * width;
    if (all->members[centre] == 0)
        return;
    const double share = 1.0 / all->members[centre], shift = 0x1.8p52;
    for (int j = 0; j < width; j++)
        mean[j] = (int16_t)(sums[j] * share + shift - shift);
    all->kernels->encode(all->format, mean, 1 << 16, code);
    memset(sums, 0, (size_t)width * sizeof *sums);
    all->members[centre] = 0;
}

bool bl_split_codes(bl_context *ctx, bl_code_format format, const uint32_t *const *codes,
                    int64_t count, int centres, int64_t first_label, int32_t *groups)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t size = bl_code_size(format), width = bl_code_width(format);
    const clustering all = {ctx->kernels->gaps,
                            format,
                            centres,
                            groups,
                            BL_NEW(scratch, int32_t, centres * width),
                            BL_NEW(scratch, int32_t, centres)};
    uint32_t *moved = BL_NEW(scratch, uint32_t, centres * size);
    int16_t *mean = BL_NEW(scratch, int16_t, width);
    if (!bl_ok(ctx))
        return false;
    const uint32_t *centre[BL_CELL_SLOTS];
    for (int c = 0; c < centres; c++)
        centre[c] = memcpy(moved + c * size, codes[c], (size_t)size * sizeof *moved);
    bl_pack_groups(ctx, format, centre, centres, first_label, groups);
    for (int step = 0; step < LLOYD_STEPS; step++) {
        for (int64_t first = 0; first < count; first += BLOCK_CODES)
            add_to_nearest(&all, codes + first, (int)BL_MIN(BLOCK_CODES, count - first));
        for (int c = 0; c < centres; c++)
            move_centre(&all, c, mean, moved + c * size);
        bl_pack_groups(ctx, format, centre, centres, first_label, groups);
    }
    return bl_go_on(ctx);
}
