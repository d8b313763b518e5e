/* Short vectors, added in a fixed order, so that every rank and CPU gets the same bits. Local. */
#ifndef BL_LINALG_VECTOR_H
#define BL_LINALG_VECTOR_H

#include <stdint.h>

/** The sum of a[i] * b[i]. */
double bl_dot(const double *a, const double *b, int n);

/** y += factor * x. */
void bl_add_multiple(double *restrict y, double factor, const double *restrict x, int64_t n);

#endif
