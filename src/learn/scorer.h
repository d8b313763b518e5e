/* Learners that need no labels, and give each row one number. */
#ifndef BL_LEARN_SCORER_H
#define BL_LEARN_SCORER_H

#include "learn/model.h"
#include "table/cost.h"
#include "table/result.h"

typedef struct bl_scorer {
    ballast_method about;
    bl_fit_cost cost;
    const char *output; /* the array that predict writes */
    double threshold;   /* rows that score at least this count as strange */
    /** Collective. Adds arrays, in pool, to model, whose other members are set, and what it found
     * to the JSON object `fit`. The table's values are finite. */
    bool (*fit)(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_options *options,
                uint64_t seed, bl_model *model, json_t *fit);
    /** Local. One number for each of this rank's rows. The model may come from a damaged file. */
    bool (*score)(bl_context *ctx, const bl_model *model, const bl_table *table, double *scores);
    /** Collective. Reads its options and adds its own figures to the summary. If NULL, the scores
     * are judged against the labels, as those of the last class. */
    bool (*evaluate)(bl_context *ctx, const bl_model *model, const bl_table *table,
                     bl_options *options, bl_result *result);
} bl_scorer;

#endif
