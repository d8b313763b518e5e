/* Groups of ranks that work apart from each other, each as if it were the whole job. */
#ifndef BL_COMM_GROUPS_H
#define BL_COMM_GROUPS_H

#include "base/context.h"

typedef struct bl_group {
    int index, count;
    int first; /* of the group's ranks, among all */

    bl_context *ctx; /* NULL unless the ranks were split; this and the rest are for the way back */
    void *link;
    int ranks;
} bl_group;

/** Local. The first of the ranks that form group `index` of `count`; ranks for index == count. */
int bl_group_first(int ranks, int count, int index);

/** Local. The index of the group that a rank belongs to. */
int bl_group_of(int ranks, int count, int rank);

/** Collective. From here to the end of the enclosing block, ctx stands for one of `count` groups of
 * consecutive ranks, at most one for each rank. A failure shows in the context. One that happens in
 * a group reaches the others at the first collective after the block. */
#define BL_IN_GROUP(name, ctx, count)                                                              \
    __attribute__((cleanup(bl_leave_group), unused)) const bl_group name =                         \
        bl_enter_group(ctx, count)

bl_group bl_enter_group(bl_context *ctx, int count);
void bl_leave_group(const bl_group *group);

#endif
