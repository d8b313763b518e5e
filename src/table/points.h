/* Subsets of a table that leave its rows where they are. */
#ifndef BL_TABLE_POINTS_H
#define BL_TABLE_POINTS_H

#include "table/table.h"

/* Some rows of a table, known by their ids in it. Values must be finite. */
typedef struct bl_points {
    const bl_table *table;
    const int64_t *rows; /* ascending positions on this rank; NULL means every row */
    int64_t count;       /* of rows, when given */
} bl_points;

/** Local. How many of the points are on this rank, and the position in the table of one. */
static inline int64_t bl_point_count(bl_points points)
{
    return points.rows ? points.count : points.table->rows.count;
}

static inline int64_t bl_point_row(bl_points points, int64_t point)
{
    return points.rows ? points.rows[point] : point;
}

/** Local. The points i with chosen[i] set, in pool. After a failure, which chosen may
 * signal by being NULL, there are none. */
bl_points bl_points_where(bl_pool *pool, bl_points points, const uint8_t *chosen);

/** Local. The points i with times[i] above 0, in pool; times is closed up to match them. */
bl_points bl_points_drawn(bl_pool *pool, bl_points points, int64_t *times);

/** Collective. A table of the points alone, in pool. */
bool bl_points_table(bl_context *ctx, bl_pool *pool, bl_points points, bl_table *out);

/** Collective. A table of the rows with keep[row] set, in order, in pool. */
bool bl_table_filter(bl_context *ctx, bl_pool *pool, const bl_table *table, const uint8_t *keep,
                     bl_table *out);

/** Local. The features of each point, as a table in pool holds them; NULL on failure. */
void *bl_points_values(bl_pool *pool, bl_points points);

#endif
