/* New rows between a seed and one of its neighbours: what the SMOTE family shares. Categorical
 * columns take a vote of the neighbours. All collective. */
#ifndef BL_RESAMPLE_INTERPOLATE_H
#define BL_RESAMPLE_INTERPOLATE_H

#include "resample/neighborhoods.h"

typedef struct bl_interpolation {
    int label;
    bl_points seeds;
    bl_points partners;   /* where a seed's k neighbours are sought; holds the seeds */
    bool any_class;       /* partners may be of other classes, and are then approached half way */
    double reach;         /* steps are uniform between 0 and this; negative to move away */
    double safe_distance; /* unless it is 0, no new row lies farther from its seed */
} bl_interpolation;

/** Local. Plain SMOTE: the whole class as seeds and as partners. */
bl_interpolation bl_interpolation_in_class(const bl_step *step, int label);

/** Seed i makes times[i] rows. Overwrites times. */
bool bl_interpolate(bl_step *step, const bl_interpolation *between, int64_t *times);

/** Seeds drawn uniformly make `total` rows. */
bool bl_interpolate_uniformly(bl_step *step, const bl_interpolation *between, int64_t total);

/** Plain SMOTE. */
bool bl_interpolate_class(bl_step *step, int label);

extern const ballast_option bl_danger_k_option;

/* Rows graded by how many of their danger-k neighbours are of another class. Those with no
 * neighbour of their own class are noise, and in neither set. */
typedef struct bl_grades {
    bl_points danger, safe; /* half or more; fewer */
    int64_t danger_total, safe_total;
} bl_grades;

/** The lists are in pool. */
bool bl_grade_rows(const bl_step *step, bl_pool *pool, bl_points rows, bl_grades *grades);

/** Warns that the class has no row near a border, and makes its rows by plain SMOTE. */
bool bl_interpolate_without_border(bl_step *step, int label);

#endif
