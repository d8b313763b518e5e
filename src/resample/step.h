/* One step of a chain, as its method sees it. A method clears `keep` for the rows that it drops and
 * calls bl_step_add for those that it makes. Ids are those of the step's own table. */
#ifndef BL_RESAMPLE_STEP_H
#define BL_RESAMPLE_STEP_H

#include "base/random.h"
#include "neighbor/search.h"
#include "resample/chain.h"
#include "resample/draft.h"
#include "resample/strategy.h"

struct bl_step {
    bl_context *ctx;
    bl_pool *pool; /* lives until the step ends */
    const bl_table *table;
    const bl_table *target; /* if the method needs one */
    const bl_chain_step *settings;
    int k;            /* its option of that name, if it has one */
    const char *name; /* of the method */
    bl_metric metric;
    bl_goal *goal;
    uint64_t seed;
    int index;       /* in the chain */
    json_t *figures; /* the summary, for what the method has to add; may be NULL */

    /* The classes, if the method needs labels. */
    const int64_t *count;
    bl_targets targets;
    int64_t *by_class, *class_start; /* this rank's rows, grouped */

    uint8_t *keep;           /* per row */
    int64_t *first_of_group; /* per row, in the pool, if the method finds duplicates */
    bl_draft *added;
    int64_t added_count, added_capacity;
};

/* Where a chain stands between two steps. */
typedef struct bl_chain_state {
    bl_draft draft;  /* in rows of the chain's first table; without recipes before the first step */
    int64_t *counts; /* per class, of which a table without labels has one */
    int64_t origins[BL_ORIGIN_MADE + 1];
    int64_t *first_of_group; /* as the chain's first step left it; may be NULL */
} bl_chain_state;

/** Collective. Runs step `index` of the chain on table, which holds the rows of before->draft. The
 * new draft is in pool, and after->counts must have room. */
bool bl_run_step(bl_pool *pool, const bl_chain *chain, int index, const bl_table *table,
                 bl_metric metric, const bl_chain_state *before, bl_chain_state *after);

/** Local. Random numbers for one purpose and class of this step. */
bl_stream bl_step_stream(const bl_step *step, const char *purpose, int label);

/** Local. The rows of a class. */
bl_points bl_step_class(const bl_step *step, int label);

/** Local. How many rows the class is to gain; negative if it is to lose some. */
static inline int64_t bl_step_growth(const bl_step *step, int label)
{
    return step->targets.count[label] - step->count[label];
}

static inline const char *bl_step_class_name(const bl_step *step, int label)
{
    return step->table->classes.names[label];
}

/** Local. Appends `total` rows in the standard layout, for the method to fill in at once. The
 * columns are copied; NULL stands for all in order. NULL on failure. */
bl_draft *bl_step_append(bl_step *step, int64_t total, const int *value_columns, int value_count);

/* Rows to be added: times[i] of them from parent i. */
typedef struct bl_additions {
    bl_origin origin;
    bl_points parents;
    const int64_t *times;
    const void *notes; /* per parent, what its rows need to know; may be NULL */
    size_t note_bytes;
    int value_count; /* as for bl_step_append */
    const int *value_columns;
} bl_additions;

/* This rank's share of the new rows. They are dealt evenly, wherever their parents are. */
typedef struct bl_new_rows {
    bl_layout rows;
    bl_row_recipe *recipe; /* with parent, label and origin set; the method may fill in the rest */
    double *values;        /* for the method to fill */
    const void **note;     /* per row: that of its parent */
} bl_new_rows;

/** Collective. Appends the rows in the order of their parents. The notes are put in pool. */
bool bl_step_add(bl_step *step, bl_pool *pool, const bl_additions *additions, bl_new_rows *made);

/** Collective. bl_step_add, with a parent drawn from the class uniformly and with replacement for
 * each row that it is to gain. Rows that are no copies get their parents' features as notes. */
bool bl_step_add_drawn(bl_step *step, bl_pool *pool, int label, bl_additions *additions,
                       bl_new_rows *made);

/** Collective. Grows the class by copies of rows drawn uniformly. */
bool bl_repeat_class(bl_step *step, int label);

/** Collective. Point i appears times[i] times in the output: it is kept or dropped, and copied.
 * Overwrites times. */
bool bl_step_repeat(bl_step *step, bl_points points, int64_t *times);

/** Collective. Of the points, keep only the `wanted` that have the lowest keys; the seed settles
 * ties. */
bool bl_step_keep_lowest(bl_step *step, bl_points points, const uint64_t *key, int64_t wanted);

#endif
