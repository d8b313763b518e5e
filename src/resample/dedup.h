/* What a chain that starts with dedup tells of the groups that it found. */
#ifndef BL_RESAMPLE_DEDUP_H
#define BL_RESAMPLE_DEDUP_H

#include "resample/sampler.h"
#include "table/points.h"

extern const bl_sampler bl_dedup_sampler;

/** Collective, in place. `first` has the first row of each row's group in part, a table made of
 * some rows of whole. It becomes the same for whole, in pool: a passive row is its own first, and
 * any other that part lacks has -1. */
bool bl_widen_groups(bl_pool *pool, const bl_table *part, const bl_table *whole, int64_t **first);

/** Collective. The size of the group of each of these parents, in pool; NULL on failure. */
int64_t *bl_group_sizes(bl_pool *pool, bl_layout rows, const int64_t *first, const int64_t *parents,
                        int64_t count);

#endif
