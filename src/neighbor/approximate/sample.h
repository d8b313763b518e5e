/* The queries on which recall is measured, and their exact search. */
#ifndef BL_NEIGHBOR_APPROXIMATE_SAMPLE_H
#define BL_NEIGHBOR_APPROXIMATE_SAMPLE_H

#include "neighbor/approximate/coder.h"
#include "neighbor/lists.h"

/* The same on every rank, but for the rows' places, which are among this rank's queries. */
typedef struct bl_recall_sample {
    bl_rows rows;
    double *kth; /* per row: the squared distance to its true k-th neighbour */
} bl_recall_sample;

typedef struct bl_measured_recall {
    double mean, error;
} bl_measured_recall;

/** Local. How many queries it takes to tell whether this recall is met. */
double bl_recall_sample_size(double recall, double k);

/** Collective. From the codes of this rank's base and their errors; in pool. */
bool bl_search_sample(const bl_search_task *task, bl_pool *pool, const bl_coder *coder,
                      const uint32_t *codes, const float *errors, bl_recall_sample *sample);

/** Collective. lists are those of the sample's rows on this rank, in the sample's order. */
bool bl_measure_recall(bl_context *ctx, const bl_recall_sample *sample, bl_lists lists,
                       bl_measured_recall *recall);

#endif
