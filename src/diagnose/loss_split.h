/* Why a fixed model's loss changed (DISDE; Cai, Namkoong and Yadlowsky 2023). The two sides' losses
 * are compared on the density that they share, proportional to p q / (p + q): what differs there is
 * due to y given x, and the rest to x. */
#ifndef BL_DIAGNOSE_LOSS_SPLIT_H
#define BL_DIAGNOSE_LOSS_SPLIT_H

#include "stats/figure.h"
#include "weigh/domain.h"

typedef struct bl_loss_split {
    bl_figure mean[BL_SIDES];
    bl_figure change; /* x + y_given_x */
    bl_figure x;      /* source_to_shared + shared_to_target */
    bl_figure y_given_x, source_to_shared, shared_to_target;
} bl_loss_split;

/** Local. The factor that takes each row of a side to the shared density, given its ratio p/q; in
 * pool, or NULL on failure. */
double *bl_shared_factors(bl_pool *pool, int side, const double *ratio, int64_t rows);

/** Collective. From each row's ratio p/q and loss. The errors take the ratios as given. */
bool bl_split_loss(bl_context *ctx, const bl_table sides[BL_SIDES], double *const ratio[BL_SIDES],
                   double *const loss[BL_SIDES], bl_loss_split *split);

#endif
