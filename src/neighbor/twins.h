/* Identical rows. Only the k lowest ids of a group can be anyone's neighbours, and one search
 * answers for all of it, so a million copies cost no more than a few. All local. */
#ifndef BL_NEIGHBOR_TWINS_H
#define BL_NEIGHBOR_TWINS_H

#include "neighbor/engine.h"

typedef struct bl_twin_rows {
    int64_t (*places)[2]; /* of a row set aside, and of the first row like it */
    int64_t count;
} bl_twin_rows;

/** Keeps the first `keep` of each group in rows, in order. twins is in pool. */
bool bl_set_twins_aside(const bl_engine *engine, bl_pool *pool, int keep, bl_rows *rows,
                        bl_twin_rows *twins);

/** Gives the rows set aside their lists. */
void bl_answer_twins(bl_twin_rows twins, bl_lists lists);

#endif
