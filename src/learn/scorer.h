/* Learners that need no labels, and give each row one number. */
#ifndef BL_LEARN_SCORER_H
#define BL_LEARN_SCORER_H

#include "base/options.h"
#include "learn/model.h"
#include "table/result.h"
#include "table/table.h"

typedef struct bl_scorer {
    const char *name, *summary;
    const char *output; /* the array that predict writes */
    double threshold;   /* rows that score at least this count as strange */
    /** Local; may be NULL. Reads the learner's own options, and returns its settings in pool. */
    const void *(*read_options)(bl_pool *pool, bl_options *options);
    /** Collective. Adds arrays, in pool, to model, whose other members are set, and what it found
     * to the JSON object `fit`. The table's values are finite. */
    bool (*fit)(bl_context *ctx, bl_pool *pool, const bl_table *table, const void *settings,
                uint64_t seed, bl_model *model, json_t *fit);
    /** Local. One number for each of this rank's rows. The model may come from a damaged file. */
    bool (*score)(bl_context *ctx, const bl_model *model, const bl_table *table, double *scores);
    /** Collective. Reads its options and adds its own figures to the summary. If NULL, the scores
     * are judged against the labels, as those of the last class. */
    bool (*evaluate)(bl_context *ctx, const bl_model *model, const bl_table *table,
                     bl_options *options, bl_result *result);
} bl_scorer;

extern const bl_scorer bl_isolation_scorer, bl_one_class_scorer, bl_energy_scorer;

#endif
