/* The rows that a weighted table stands for, as learners without labels need them. */
#ifndef BL_LEARN_POPULATION_H
#define BL_LEARN_POPULATION_H

#include "stats/frequency.h"

typedef struct bl_population {
    bl_table table; /* with weights above 0 */
    int64_t rows;   /* the sum of the weights if they are counts, else the table's rows */
    bool counted;
} bl_population;

/** Collective. For a table with weights and finite values; in pool. Negative weights are cancelled
 * against those of rows nearby, and no row keeps more than half of all weight. */
bool bl_population_of(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                      bl_population *population);

/** Collective. At most `most` rows of that population, or of a table without weights. They are
 * shuffled, without weights and in pool. */
bool bl_sample_population(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                          int64_t most, bl_table *sample);

#endif
