/* Condensed nearest neighbours (Hart 1968). Hart adds one row at a time; here the class is visited
 * in a fixed number of rounds, which is the same thing for a class no larger than that. */
#include "resample/condense.h"

enum { ROUNDS = 64 };

bool bl_sample_cnn(bl_step *step, int label)
{
    return bl_condense_class(step, label, ROUNDS);
}
