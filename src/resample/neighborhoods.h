/* Neighbour searches as resamplers need them: checked against the rows there are, with labels. */
#ifndef BL_RESAMPLE_NEIGHBORHOODS_H
#define BL_RESAMPLE_NEIGHBORHOODS_H

#include "resample/step.h"

/* k neighbours for each query, nearest first. */
typedef struct bl_neighborhoods {
    bl_points queries;
    int k;
    int64_t *id;
    int32_t *label;
    int32_t *votes; /* per class, for bl_neighbor_vote */
} bl_neighborhoods;

/** Local. Fails if the setting called `setting`, at k, is above `most`. holder ("class 1") has
 * `rows` rows. */
bool bl_check_k(const bl_step *step, const char *setting, int k, int64_t most, const char *holder,
                int64_t rows);

/** Local. bl_check_k for k neighbours among all other rows, and among the class's other rows. */
bool bl_check_k_in_table(const bl_step *step, const char *setting, int k);
bool bl_check_k_in_class(const bl_step *step, int label);

static inline bl_points bl_step_rows(const bl_step *step)
{
    return (bl_points){.table = step->table};
}

/** Local. The rows of the targeted classes and of the class `also` (or -1), in pool. */
bl_points bl_targeted_rows(const bl_step *step, bl_pool *pool, int also);

/** Collective. The k nearest of base to each query, by the step's metric; arrays in pool. */
bool bl_find_neighborhoods(const bl_step *step, bl_pool *pool, bl_points base, bl_points queries,
                           int k, bl_neighborhoods *around);

/** Local. The query's own label. */
int32_t bl_query_label(const bl_neighborhoods *around, int64_t query);

/** Local. How many of the query's first k neighbours have another label than its own. */
int bl_foreign_neighbors(const bl_neighborhoods *around, int64_t query, int k);

/** Local. The commonest label, or the smallest of several, among the query's first k neighbours,
 * and the query itself if it has a vote. */
int32_t bl_neighbor_vote(const bl_neighborhoods *around, int64_t query, int k, bool query_votes);

/** Collective. Per row of the table, in pool: 1 if any rank lists its id, else 0. Negative ids are
 * skipped. NULL on failure. */
uint8_t *bl_mark_rows(const bl_step *step, bl_pool *pool, const int64_t *ids, int64_t count);

/** Local. A search by the step's metric, in which the seed orders rows at one distance. */
bl_search bl_step_search(const bl_step *step, bl_points base, bl_points queries, int k);

/** Collective. bl_find_neighbors, except that each query makes a draw of its own among identical
 * rows. Otherwise the same few of them would vote for all. Base and queries are rows of the step's
 * table. The lists are in pool. */
bool bl_find_drawn_neighbors(const bl_step *step, bl_pool *pool, bl_search search,
                             bl_neighbors *found);

/** Collective. bl_find_neighbors by the value difference metric, for columns that are all
 * categorical. The queries must be among the base, whose whole table gives the class shares. */
bool bl_find_nominal_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search,
                               bl_neighbors *found);

#endif
