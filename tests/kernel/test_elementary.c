#include <float.h>
#include <math.h>
#include <string.h>

#include "kernel/check.h"
#include "kernel/elementary.h"

enum { COUNT = 1003 }; /* not a whole number of vectors */

typedef void over_doubles(const double *in, int64_t count, double *out);
typedef void over_floats(const float *in, int64_t count, float *out);

static void compare64(over_doubles *set, over_doubles *portable, double (*libm)(double),
                      const double *in)
{
    double out[COUNT], expected[COUNT];
    set(in, COUNT, out);
    portable(in, COUNT, expected);
    for (int i = 0; i < COUNT; i++)
        CHECK(out[i] == expected[i] &&
              fabs(out[i] - libm(in[i])) <= 2 * DBL_EPSILON * fabs(out[i]));
}

static void compare32(over_floats *set, over_floats *portable, double (*libm)(double),
                      const double *wide)
{
    float in[COUNT], out[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        in[i] = (float)wide[i];
    set(in, COUNT, out);
    portable(in, COUNT, expected);
    for (int i = 0; i < COUNT; i++)
        CHECK(out[i] == expected[i] && fabs(out[i] - libm(in[i])) <= FLT_EPSILON * fabsf(out[i]));
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    double any[COUNT], positive[COUNT];
    uint64_t state = 1;
    for (int i = 0; i < COUNT; i++) {
        any[i] = 40 * next_value(&state);
        positive[i] = ldexp(1.5 + next_value(&state), i % 100 - 50);
    }
    const bl_elementary_kernels *ours = set->elementary, *plain = portable->elementary;
    compare64(ours->exp64, plain->exp64, exp, any);
    compare64(ours->log64, plain->log64, log, positive);
    compare64(ours->log1p64, plain->log1p64, log1p, positive);
    compare32(ours->exp32, plain->exp32, exp, any);
    compare32(ours->log32, plain->log32, log, positive);
}

int main(void)
{
    return check_every_set(test);
}
