/* How well a kernel method's models fit the rows that they did not see. */
#ifndef BL_WEIGH_KERNEL_SCORE_H
#define BL_WEIGH_KERNEL_SCORE_H

#include "weigh/kernel_ratio.h"

enum { BL_MAX_RIDGES = 8 };

typedef struct bl_kernel_score {
    double gain, error; /* the held-out score's lead over r = 1, and its standard error */
} bl_kernel_score;

/** Collective. One score for each of the fit's ridges. */
bool bl_score_kernel_fit(const bl_kernel_fit *fit, bool by_likelihood, bl_kernel_score *scores);

#endif
