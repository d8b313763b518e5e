/* How much work an approximate search is given, and when an exact one is better. All local. Work is
 * counted in visits of a node to a cell. */
#ifndef BL_NEIGHBOR_APPROXIMATE_EFFORT_H
#define BL_NEIGHBOR_APPROXIMATE_EFFORT_H

#include "neighbor/approximate/sample.h"
#include "neighbor/approximate/votes.h"
#include "table/cost.h"

typedef struct bl_search_size {
    double members, queries, strangers;
    double width, k, recall;
} bl_search_size;

typedef struct bl_effort {
    int list_length, cell_rows;
    int first_visits, most_visits; /* of each node */
} bl_effort;

/** most_visits is 0 if the search should be exact from the start. */
bl_effort bl_effort_for(bl_search_size size);

/** On data that is not unusually hard. */
bl_need bl_need_to_approximate(bl_search_size size, bl_rows_spread base);

/* How far a search has come. A node is allowed more visits than it may find votes for. */
typedef struct bl_course {
    int allowed; /* in all */
    /* After the last round, and after the one before: */
    double made[2]; /* visits, on average */
    bl_measured_recall recall[2];

    int lean_rounds; /* that made few of the visits allowed */
    int flat_rounds; /* that should have made good many of the misses, and did not */
} bl_course;

bool bl_goal_is_met(bl_measured_recall measured, double recall);

/** The visits allowed in the next round; 0 if the goal is out of reach. */
int bl_next_visits(bl_effort effort, const bl_course *course, double recall);

/** Who votes for them. */
bl_voters bl_next_voters(bl_effort effort, const bl_course *course, int k, int visits);

/** Notes a round. */
void bl_advance_course(bl_course *course, int allowed, double made, bl_measured_recall recall);

#endif
