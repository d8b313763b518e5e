/* Sums whose bits depend on the set of terms alone, not on their order or their ranks.
 *
 * A term is cut into 26-bit digits at fixed binary positions, and each position is summed as an
 * integer. The five highest positions seen are kept, which is at least 104 bits below the largest
 * term, with room for 2^37 terms. Adding costs a few nanoseconds, so hot loops sum one block of
 * the layout in plain doubles and add the block's result. */
#ifndef BL_STATS_SUM_H
#define BL_STATS_SUM_H

#include "base/context.h"

enum { BL_SUM_DIGITS = 5 };

/* All zero bits is an empty sum. */
typedef struct bl_sum {
    int64_t lowest; /* position of digits[0] */
    int64_t digits[BL_SUM_DIGITS];
} bl_sum;

/** Local. A term that is not finite makes the sum NaN. */
void bl_sum_add(bl_sum *sum, double term);

/** Local. sums[i] += terms[i]. */
void bl_sum_add_each(bl_sum *sums, const double *terms, int64_t count);

/** Local. */
void bl_sum_merge(bl_sum *sum, const bl_sum *other);
double bl_sum_value(const bl_sum *sum);

/** Collective. Makes each sum global, and gives its value in totals unless that is NULL. */
bool bl_sum_reduce(bl_context *ctx, bl_sum *sums, int64_t count, double *totals);

/** Collective. The same for one sum, whose value it gives; 0 on failure. */
double bl_sum_total(bl_context *ctx, bl_sum sum);

/** Collective. In place: each sum over the ranks below this one. */
bool bl_sum_before(bl_context *ctx, bl_sum *sums, int count);

/** Collective. The sum of all ranks' terms; 0 on failure. */
double bl_sum_all(bl_context *ctx, const double *terms, int64_t count);

/** Local. For wide, hot sums (histograms, network gradients) that have a global bound: the largest
 * power of two by which terms may be scaled and rounded to int64, so that bl_total cannot overflow
 * while the terms' absolute values add up to at most bound. */
double bl_fixed_point_scale(double bound);

#endif
