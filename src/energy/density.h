/* A fitted energy model, the same on every rank. Its arrays are borrowed. A row goes through the
 * codec if there is one, and then into the space. */
#ifndef BL_ENERGY_DENSITY_H
#define BL_ENERGY_DENSITY_H

#include "energy/coder.h"
#include "energy/proposal.h"
#include "energy/space.h"
#include "learn/model.h"
#include "stats/figure.h"

typedef struct bl_density {
    bl_energy_space space;
    const float *network; /* the tilt's parameters; NULL scores rows with a tilt of 0 */
    bl_dynamics dynamics;
    const float *sampler; /* the proposal's parameters */
    double step;          /* for Metropolis moves */
    bl_base_mixture base;
    bl_codec codec;
} bl_density;

/** Local. Put the arrays into a model, and view them there or in pool. */
bool bl_density_store(bl_pool *pool, const bl_density *density, bl_model *model);
bool bl_density_load(bl_pool *pool, const bl_model *model, bl_density *density);

/** Local. For each of this rank's rows: the log density in the table's units, plus log Z. With a
 * codec it is an estimate, which on average is too low. */
bool bl_density_score(bl_context *ctx, const bl_density *density, const bl_table *table,
                      double *log_density);

/** Collective. The weighted mean of those scores, and its standard error; NaN on failure. */
bl_figure bl_density_mean_score(bl_context *ctx, const bl_density *density, const bl_table *table);

#define BL_DEFAULT_REFINEMENT 16

/** Local. A table of `total` independent rows, in pool: float64, or images as bytes. Each is a draw
 * of the learned sampler, followed by `refinement` jumps to other draws and as many Hamiltonian
 * moves, all under Metropolis's rule. A row does not depend on total. */
bool bl_density_sample(bl_context *ctx, bl_pool *pool, const bl_density *density, int64_t total,
                       int refinement, bl_stream stream, bl_table *out);

#endif
