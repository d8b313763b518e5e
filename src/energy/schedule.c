#include "energy/schedule.h"

#include <math.h>

enum {
    WARM_STEPS = 20,
    STEPS_PER_AVERAGED = 10, /* the running average remembers the last tenth of training */
    SHORTEST_ROUND = 25,
    ROUNDS_IN_ALL = 5 /* rounds double in length, up to this part of all steps */
};

bl_adam_settings bl_scheduled(int64_t step, int steps, double rate, double decay)
{
    const double left = 1 - (double)step / steps;
    const double pace = fmin(fmin((double)(step + 1) / WARM_STEPS, 2 * left), 1);
    return (bl_adam_settings){rate * pace, decay, 1 + (double)step / STEPS_PER_AVERAGED};
}

double bl_weight_decay(int dimensions, int64_t rows)
{
    return 2 * sqrt(dimensions / (double)rows);
}

int bl_end_of_round(int done, int steps)
{
    const int length = BL_MAX(BL_MIN(done, steps / ROUNDS_IN_ALL), SHORTEST_ROUND);
    return done + length + length / 2 > steps ? steps : done + length;
}
