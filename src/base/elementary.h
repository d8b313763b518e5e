/* Elementary functions with the same bits on every CPU, which libm's do not have. From <math.h>
 * results may use only what IEEE 754 fixes exactly: sqrt, fma, fabs, floor, rint, ldexp and the
 * like. These take about 20 ns; loops over rows use the array forms in kernel/elementary.h. */
#ifndef BL_BASE_ELEMENTARY_H
#define BL_BASE_ELEMENTARY_H

double bl_exp(double x);
double bl_expm1(double x);
double bl_log(double x);
double bl_log1p(double x);
double bl_pow(double base, double exponent);
double bl_sin(double x);
double bl_cos(double x);

#endif
