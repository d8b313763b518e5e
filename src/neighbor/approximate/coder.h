/* Rounding all rows to one grid. */
#ifndef BL_NEIGHBOR_APPROXIMATE_CODER_H
#define BL_NEIGHBOR_APPROXIMATE_CODER_H

#include "neighbor/approximate/task.h"

typedef struct bl_coder {
    bl_code_format format;
    bl_frame frame; /* of the int16 codes, from which narrow ones are made */
    int32_t factor; /* from those to these, in units of 2^-16 */
} bl_coder;

/** Local. The length of one integer unit. */
static inline double bl_coder_step(const bl_coder *coder)
{
    return coder->frame.step * 0x1p16 / coder->factor;
}

/** Collective. A coder of narrow codes, fitted to a sample of the nodes; in pool. */
bool bl_fit_coder(const bl_search_task *task, bl_pool *pool, bl_coder *coder);

/** Local. The coder of int16 codes with the same frame. */
bl_coder bl_widen_coder(const bl_search_task *task, bl_coder coder);

/** Local. errors, unless NULL, gets a bound on how far rounding moved each row, in steps. Rows far
 * outside the sample are moved further, but never away from each other. */
bool bl_code_rows(const bl_search_task *task, const bl_coder *coder, bl_rows rows, uint32_t *codes,
                  float *errors);

/** Local. How far the coder moves a typical coordinate of each row, in the metric's units; in pool,
 * and NULL on failure. */
double *bl_coding_noise(const bl_search_task *task, bl_pool *pool, const bl_coder *coder,
                        bl_rows rows);

/** Collective. Copies of at most `count` seeded rows of all ranks' `rows`, in pool, in an order
 * that does not depend on the ranks. Each has as its place its position in `rows` on this rank, or
 * -1. */
bool bl_draw_shared_rows(const bl_search_task *task, bl_pool *pool, bl_rows rows, bl_layout layout,
                         bl_stream stream, int64_t count, bl_rows *drawn);

#endif
