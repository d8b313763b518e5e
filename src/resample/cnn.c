/* Condensed nearest neighbours (Hart 1968). Hart adds one row at a time; here the class is visited
 * in a fixed number of rounds, which is the same thing for a class no larger than that. */
#include "resample/condense.h"

enum { ROUNDS = 64 };

static bool sample(bl_step *step, int label)
{
    return bl_condense_class(step, label, ROUNDS);
}

const bl_sampler bl_cnn_sampler = {
    {"cnn", BALLAST_CLEANER, "keep just enough rows to classify the rest", BL_FEATURES_AND_LABELS,
     BL_OPTIONS(BL_NEIGHBORS("1"), &bl_seed_rows_option)},
    .each_class = sample,
    .cost = {BL_SPARED_ROWS, BL_SPARED_ROWS, ROUNDS, 8}};
