#include "base/elementary.h"

#include <sleef.h>

/* SLEEF's "cinz" family needs no FMA and agrees across all its vector widths. */

double bl_exp(double x)
{
    return Sleef_cinz_expd1_u10purec(x);
}

double bl_expm1(double x)
{
    return Sleef_cinz_expm1d1_u10purec(x);
}

double bl_log(double x)
{
    return Sleef_cinz_logd1_u10purec(x);
}

double bl_log1p(double x)
{
    return Sleef_cinz_log1pd1_u10purec(x);
}

double bl_sin(double x)
{
    return Sleef_cinz_sind1_u10purec(x);
}

double bl_cos(double x)
{
    return Sleef_cinz_cosd1_u10purec(x);
}

double bl_pow(double base, double exponent)
{
    return Sleef_cinz_powd1_u10purec(base, exponent);
}
