/* How near each class's spectrum is to the reference's, column by column. */
#ifndef BL_RESAMPLE_SPECTRA_H
#define BL_RESAMPLE_SPECTRA_H

#include "base/json.h"
#include "resample/grid.h"

/** Collective. For each axis in turn, the share of the points in each bin; in pool, and NULL on
 * failure. Point i counts times[i] times, or once if times is NULL. */
const double *bl_spectrum_of(bl_pool *pool, const bl_grid *grid, bl_points points,
                             const int64_t *times);

/** Local. Per axis, the KS distance at the edges of its bins, or the largest gap between the
 * shares of a category. */
void bl_spectrum_distances(const bl_grid *grid, const double *spectrum, const double *reference,
                           double *distances);

/** Local. A new list, with the positions at which each of the first few axes is plotted. */
json_t *bl_spectrum_plots(const bl_grid *grid, const bl_table *table);

/** Local. Adds a class's curve to each of those plots, in the list `stage`. */
void bl_plot_spectrum(json_t *plots, const bl_grid *grid, const char *stage, const char *name,
                      const double *spectrum);

#endif
