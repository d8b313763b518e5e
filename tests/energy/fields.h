/* Energies for tests. All local; the memory is in pool. */
#ifndef TESTS_ENERGY_FIELDS_H
#define TESTS_ENERGY_FIELDS_H

#include "energy/field.h"
#include "support/harness.h"

/** Parameters of a tilt with hills and valleys of about `height`. */
float *bumpy_tilt(bl_pool *pool, int dimensions, uint64_t seed, double height);

/** Parameters of the tilt shift . z, which makes the model a Gaussian around shift. */
float *linear_tilt(bl_pool *pool, int dimensions, const float *shift);

bl_energy_field *field_of(bl_pool *pool, int dimensions, const float *parameters);

float *normal_values(bl_pool *pool, int64_t count, uint64_t seed);

#endif
