/* Lets a group of ranks call off the work of the others, which it meets at no collective. The other
 * groups take that as a request to stop, so they save what they can. */
#ifndef BL_COMM_RECALL_H
#define BL_COMM_RECALL_H

#include "base/pool.h"

typedef struct bl_recall bl_recall;

/** Collective, before the ranks enter so many groups. In pool, and NULL on failure; if not, every
 * rank must call bl_recall_end. */
bl_recall *bl_recall_begin(bl_pool *pool, int groups);

/** After the groups are left, even on failure. Says whether the others should stop too, and waits
 * for their word. */
void bl_recall_end(bl_recall *recall, bool raise);

#endif
