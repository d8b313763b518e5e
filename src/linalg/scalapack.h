/* The parts of BLACS, ScaLAPACK, LAPACK and OpenBLAS that the solver calls. ScaLAPACK installs no
 * header. Fortran passes the length of each character argument at the end. */
#ifndef BL_LINALG_SCALAPACK_H
#define BL_LINALG_SCALAPACK_H

#include <stddef.h>

void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *grid, const char *order, int rows, int columns);
void Cblacs_gridexit(int grid);

void pdpotrf_(const char *triangle, const int *n, double *a, const int *ia, const int *ja,
              const int *a_descriptor, int *info, size_t triangle_length);
void pdpotrs_(const char *triangle, const int *n, const int *count, const double *a, const int *ia,
              const int *ja, const int *a_descriptor, double *b, const int *ib, const int *jb,
              const int *b_descriptor, int *info, size_t triangle_length);
void pdgetrf_(const int *m, const int *n, double *a, const int *ia, const int *ja,
              const int *a_descriptor, int *pivots, int *info);
void pdgetrs_(const char *transpose, const int *n, const int *count, const double *a, const int *ia,
              const int *ja, const int *a_descriptor, const int *pivots, double *b, const int *ib,
              const int *jb, const int *b_descriptor, int *info, size_t transpose_length);

void dpotrf_(const char *triangle, const int *n, double *a, const int *a_stride, int *info,
             size_t triangle_length);
void dpotrs_(const char *triangle, const int *n, const int *count, const double *a,
             const int *a_stride, double *b, const int *b_stride, int *info,
             size_t triangle_length);
void dgetrf_(const int *m, const int *n, double *a, const int *a_stride, int *pivots, int *info);
void dgetrs_(const char *transpose, const int *n, const int *count, const double *a,
             const int *a_stride, const int *pivots, double *b, const int *b_stride, int *info,
             size_t transpose_length);

int openblas_get_num_threads(void);
void openblas_set_num_threads(int threads);

#endif
