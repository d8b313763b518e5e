/* Distributed k-means, with the same bits on any number of ranks. */
#ifndef BL_NEIGHBOR_KMEANS_H
#define BL_NEIGHBOR_KMEANS_H

#include "base/random.h"
#include "neighbor/search.h"

typedef struct bl_clusters {
    /* One float64 row per cluster, in the standard layout, with the points' columns and units: the
     * members' mean, or their commonest category. A cluster that lost all its members keeps its
     * last centre. bl_find_neighbors takes the table as base or as queries. */
    bl_table centres;
    int64_t *cluster; /* for each of this rank's points: the id of the nearest centre */
    int steps;
} bl_clusters;

/** Collective. k-means++ seeding in growing batches, then at most 300 Lloyd steps, until the
 * centres' summed squared movement is at most 1e-4 times the mean column variance. count runs
 * from 1 to the number of points on all ranks. The result is in pool. */
bool bl_kmeans(bl_context *ctx, bl_pool *pool, bl_points points, bl_metric metric, int64_t count,
               bl_stream stream, bl_clusters *clusters);

#endif
