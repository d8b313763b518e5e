/* Energies for tests. The memory is in pool. */
#ifndef TESTS_ENERGY_FIELDS_H
#define TESTS_ENERGY_FIELDS_H

#include "energy/train.h"
#include "support/harness.h"

/** Parameters of a tilt with hills and valleys of about `height`. */
float *bumpy_tilt(bl_pool *pool, int dimensions, uint64_t seed, double height);

/** Parameters of the tilt shift . z, which makes the model a Gaussian around shift. */
float *linear_tilt(bl_pool *pool, int dimensions, const float *shift);

/** Three Gaussians with unequal shares and oblique axes. */
bl_base_mixture oblique_gaussians(bl_pool *pool, int dimensions);

bl_energy_field *field_of(bl_pool *pool, int dimensions, bl_base_mixture base,
                          const float *parameters);

typedef struct integrals {
    double log_z, mean[2];
    double covariance[3]; /* its lower triangle */
} integrals;

/** Of a field in two dimensions, on a grid. */
integrals integrate_plane(const bl_context *ctx, bl_energy_field *field, bl_base_mixture base);

/** With all the data in the first frame, and a gradient of 0. */
bl_contrast contrast_for(bl_pool *pool, const float *data, bl_moves moves, bl_proposal *proposal,
                         bl_chains *chains);

/** Collective. words are options, with blanks between them. */
bool train_energy(bl_pool *pool, const bl_table *table, const char *words, bl_energy_fit *fit);

float *normal_values(bl_pool *pool, int64_t count, uint64_t seed);

#endif
