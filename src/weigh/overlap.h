/* How much of the target lies where the source has next to no rows. No weight can supply it. */
#ifndef BL_WEIGH_OVERLAP_H
#define BL_WEIGH_OVERLAP_H

#include "weigh/balance.h"

/* Shares out of support that are worth a word, and that rule weights out. */
#define BL_SOME_OUTSIDE 0.05
#define BL_MOST_OUTSIDE 0.75

typedef struct bl_overlap {
    double out_of_support; /* a share of the target's weight; 0 if within noise of that */
    double se;
    int separating_column; /* one that tells the sides apart by itself, or -1 */
} bl_overlap;

/** Collective. The larger of two estimates: the share of the target that is farther from the
 * source's rows than those are from each other, and the largest share beyond the source's range
 * in one column, which distances in many columns can miss. gaps are those of the same sides. */
bool bl_measure_overlap(bl_context *ctx, uint64_t seed, bool scale, const bl_table sides[BL_SIDES],
                        const bl_column_gap *gaps, bl_overlap *overlap);

/** Local. Whether the source's mean ratio says that it has next to nothing of the target. */
bool bl_ratios_vanish(double mean_ratio);

/** Local. Whether a classifier shows the sides to lie apart. A high AUC alone does not: it also
 * comes of a narrow target that lies well inside the source. */
bool bl_sides_lie_apart(bl_overlap overlap, double auc, double mean_ratio);

#endif
