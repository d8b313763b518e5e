/* How much of the target lies where the source has next to no rows. No weight can supply it. */
#ifndef BL_WEIGH_OVERLAP_H
#define BL_WEIGH_OVERLAP_H

#include "weigh/balance.h"

typedef struct bl_overlap {
    double out_of_support; /* a share of the target's weight */
    int separating_column; /* one that tells the sides apart by itself, or -1 */
} bl_overlap;

/** Collective. The larger of two estimates: the share of the target that is farther from the
 * source's rows than those are from each other, and the largest share beyond the source's range
 * in one column, which distances in many columns can miss. gaps are those of the same sides. */
bool bl_measure_overlap(bl_context *ctx, uint64_t seed, bool scale, const bl_table sides[BL_SIDES],
                        const bl_column_gap *gaps, bl_overlap *overlap);

/** Local. The standard error of a share out of support, measured on these sides. */
double bl_overlap_error(double share, const bl_table sides[BL_SIDES]);

#endif
