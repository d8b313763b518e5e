/* The choice of a kernel method's width, ridge and number of bumps, by held-out scores. */
#ifndef BL_WEIGH_KERNEL_SEARCH_H
#define BL_WEIGH_KERNEL_SEARCH_H

#include "weigh/kernel_score.h"
#include "weigh/ratios.h"

enum {
    BL_FIRST_CENTRES = 100,
    BL_MORE_CENTRES = 400 /* tried unless the user gives a number */
};

typedef struct bl_kernel_candidate {
    int bumps;
    int width; /* steps from the widest */
    int ridge;
    bl_kernel_score score;
    const double *coefficients; /* a vector per fold; NULL before any trial */
    int64_t size;
} bl_kernel_candidate;

typedef struct bl_kernel_search {
    bl_pool *pool;
    const bl_kernel_method *method;
    const bl_shift *shift;
    bl_centres centres;
    double median;
    const uint8_t *unreached; /* per target row */
    double reached_share;     /* of the target; models are of the ratio to that part */
    int trials, lowest_ridge;
} bl_kernel_search;

/** Local. The width so many steps from the widest. */
double bl_kernel_width(const bl_kernel_search *s, int steps);

/** Local. */
bool bl_beats_no_shift(const bl_kernel_candidate *tried);

/** Collective. The sides' labels are their folds. best starts zeroed, and its coefficients are in
 * the search's pool. */
bool bl_choose_kernel_model(bl_kernel_search *s, const bl_table all[BL_SIDES], bool centres_given,
                            bl_kernel_candidate *best);

#endif
