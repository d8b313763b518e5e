/* Identical rows. Only the k lowest ids of a group can be anyone's neighbours, and one search
 * answers for all of it, so a million copies cost no more than a few. All local. */
#ifndef BL_NEIGHBOR_DUPLICATES_H
#define BL_NEIGHBOR_DUPLICATES_H

#include "neighbor/engine.h"

typedef struct bl_duplicates {
    int64_t (*places)[2]; /* of a row set aside, and of the first row like it */
    int64_t count;
} bl_duplicates;

/** Keeps the first `keep` of each group in rows, in order. duplicates is in pool, and leaves out
 * rows that have no list. */
bool bl_remove_duplicates(const bl_engine *engine, bl_pool *pool, int keep, bl_rows *rows,
                          bl_duplicates *duplicates);

/** Gives the rows set aside their lists. */
void bl_answer_duplicates(bl_duplicates duplicates, bl_lists lists);

#endif
