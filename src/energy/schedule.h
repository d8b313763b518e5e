/* The schedule that the networks of an energy model are trained on. */
#ifndef BL_ENERGY_SCHEDULE_H
#define BL_ENERGY_SCHEDULE_H

#include "learn/adam.h"

/* Training ends after so many rounds in a row that were worse on the watched rows. */
enum { BL_ENERGY_PATIENCE = 2 };

/** Local. The rate rises briefly, and falls in a line over the second half of the steps. */
bl_adam_settings bl_scheduled(int64_t step, int steps, double rate, double decay);

/** Local. It keeps a network smooth, and from fitting single rows. */
double bl_weight_decay(int dimensions, int64_t rows);

/** Local. Where the round ends that follows so many steps. */
int bl_end_of_round(int done, int steps);

#endif
