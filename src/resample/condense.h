/* Condensing a class against the minority: what cnn and oss share. */
#ifndef BL_RESAMPLE_CONDENSE_H
#define BL_RESAMPLE_CONDENSE_H

#include "resample/step.h"

extern const ballast_option bl_seed_rows_option;

/** Collective. A store starts as the minority and the step's seed rows, drawn from the class. Row i
 * of the class is visited in round i mod rounds, and those that the store misclassifies join it
 * when their round ends. The class keeps its stored rows.
 *
 * The store gains only rows of this class, so a row that it classifies rightly stays right, and
 * one visit to each is enough. */
bool bl_condense_class(bl_step *step, int label, int rounds);

#endif
