/* The most likely shares of a mixture whose components are fixed: EM, sped up by extrapolating
 * along its last two steps (SQUAREM; Varadhan and Roland 2008). */
#ifndef BL_WEIGH_MIXTURE_H
#define BL_WEIGH_MIXTURE_H

#include "base/pool.h"

/** Collective. The mean log-likelihood at shares, and the EM step from there. The shares are not
 * negative, but need not add up to 1. */
typedef bool bl_mixture_step(void *user, const double *shares, double *likelihood, double *next);

typedef struct bl_mixture {
    int size;
    bl_mixture_step *step;
    void *user;
    /* Done when a plain step moves no share by least_change, or gains less than least_gain. */
    double least_change, least_gain;
    int max_steps;

    int steps;
    bool converged;
} bl_mixture;

/** Collective. Moves shares from the start to the maximum, and sets steps and converged. */
bool bl_fit_mixture(bl_context *ctx, bl_mixture *mixture, double *shares);

#endif
