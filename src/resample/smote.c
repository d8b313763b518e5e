/* SMOTE (Chawla et al. 2002), with its forms for mixed and for all-categorical columns. */
#include "resample/interpolate.h"

const bl_sampler bl_smote_sampler = {{"smote", BALLAST_OVER_SAMPLER,
                                      "interpolate between neighbours of one class",
                                      BL_FEATURES_AND_LABELS, BL_OPTIONS(BL_NEIGHBORS("5"))},
                                     .each_class = bl_interpolate_class,
                                     .cost = {BL_TARGETED_ROWS, BL_TARGETED_ROWS, 1}};
