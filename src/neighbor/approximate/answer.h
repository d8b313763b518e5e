/* From the nodes' lists to those of the queries, with exact distances. */
#ifndef BL_NEIGHBOR_APPROXIMATE_ANSWER_H
#define BL_NEIGHBOR_APPROXIMATE_ANSWER_H

#include "neighbor/approximate/cells.h"
#include "neighbor/approximate/task.h"
#include "neighbor/lists.h"

typedef struct bl_graph {
    bl_nodes nodes;
    bl_label_lists lists;
    const int64_t *id;       /* per node: that of a member's row */
    const int64_t *position; /* per query on this rank: that of its node */
} bl_graph;

/** Collective. A list in pool for each of the queries, whose places say which of the task's they
 * are. It leaves out the query itself, and has BL_NO_ROW on top if too few rows were found. */
bool bl_answer_queries(const bl_search_task *task, bl_pool *pool, const bl_graph *graph,
                       bl_rows queries, bl_lists *lists);

#endif
