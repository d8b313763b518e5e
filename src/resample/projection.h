/* A small sample of the kept, dropped and new rows of a plan, projected on a plane for reports. */
#ifndef BL_RESAMPLE_PROJECTION_H
#define BL_RESAMPLE_PROJECTION_H

#include "resample/plan.h"

/* Some columns of some rows. */
typedef struct bl_cell_list {
    const int64_t *ids;
    int64_t rows;
    const int *features;
    int columns;
} bl_cell_list;

/* Supplies the cells of a table that holds no values. */
typedef struct bl_cell_source {
    /** Local. Fills rows x columns values, for any ids of the table. */
    bool (*read)(const void *user, bl_cell_list cells, double *values);
    const void *user;
} bl_cell_source;

/** Collective. Sets "projection" in plots, unless fewer than two features are numbers. source is
 * NULL if the table has its values; without them, plan must only keep and copy rows. */
bool bl_project_plan(bl_context *ctx, const bl_table *table, const bl_plan *plan, uint64_t seed,
                     const bl_cell_source *source, json_t *plots);

#endif
