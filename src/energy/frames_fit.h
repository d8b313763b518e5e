/* Fitting the mixture that the tilt corrects, by stochastic expectation maximisation. */
#ifndef BL_ENERGY_FRAMES_FIT_H
#define BL_ENERGY_FRAMES_FIT_H

#include "energy/data.h"
#include "energy/frames.h"

/** Local. How many Gaussians so many training rows can bear, up to `most`; 0 in place of one. */
int bl_count_frames(int dimensions, double rows, int most);

/** Collective. The mixture is in pool. It is empty unless the watched rows gain more over the
 * standard Gaussian than a batch of importance weights can make up. Short of that the tilt does
 * better alone, since it need not undo the mixture's seams. */
bool bl_fit_frames(bl_pool *pool, const bl_energy_data *data, int most, bl_stream stream,
                   bl_base_mixture *base);

#endif
