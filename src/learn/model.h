/* A fitted model: a learner's name and named arrays, the same on every rank. It holds no other
 * state, so it can be saved and loaded without knowing the learner. All local. */
#ifndef BL_LEARN_MODEL_H
#define BL_LEARN_MODEL_H

#include "table/state.h"

typedef struct bl_model_array {
    const char *name; /* a '/' separates the name of an inner model from that of its array */
    ballast_type type;
    int64_t rows, columns; /* row-major; a vector has one column */
    const void *values;
} bl_model_array;

/* In place of a number of classes, for a continuous label. Its one logit is the prediction. */
enum { BL_REGRESSION = 1 };

typedef struct bl_model {
    const char *learner;
    int columns; /* of the tables that it takes */
    int classes;
    int members; /* one per fold; member k has not seen fold k, unless it is the only one */
    bl_model_array *arrays;
    int64_t array_count, array_capacity;
} bl_model;

/** Logits per row: one for two classes (the log-odds of the second), else one per class. */
static inline int bl_outputs(int classes)
{
    return classes == 2 ? 1 : classes;
}

/** The list grows in pool. The name and the values are borrowed, and must live as long. */
bool bl_model_add(bl_pool *pool, bl_model *model, bl_model_array array);

/** bl_model_add for each of several initialisers of a bl_model_array. */
#define BL_MODEL_ADD(pool, model, ...)                                                             \
    bl_model_add_all(pool, model, (const bl_model_array[]){__VA_ARGS__, {0}})
bool bl_model_add_all(bl_pool *pool, bl_model *model, const bl_model_array *arrays);

/** The array with this name; NULL if there is none. */
const bl_model_array *bl_model_find(const bl_model *model, const char *name);

/** The array with this name, type and shape, where a negative size matches any. A model that lacks
 * it is damaged: the result is then NULL, and the failure is recorded. */
const bl_model_array *bl_model_get(bl_context *ctx, const bl_model *model, const char *name,
                                   ballast_type type, int64_t rows, int64_t columns);

/** The values of that array, or NULL likewise. */
const void *bl_model_values(bl_context *ctx, const bl_model *model, const char *name,
                            ballast_type type, int64_t rows, int64_t columns);

/** Fails unless the model takes so many features. */
bool bl_model_takes(bl_context *ctx, const bl_model *model, int columns);

/** Record that the array with this name makes no sense, and return false. */
bool bl_model_damaged(bl_context *ctx, const bl_model *model, const char *name);

/** Add the arrays of inner as "LEARNER/NAME", copying them into pool. */
bool bl_model_nest(bl_pool *pool, bl_model *model, const bl_model *inner);

/** The inverse: a view, in pool, of the inner model of this learner; it has no arrays if there is
 * none. */
bool bl_model_inner(bl_pool *pool, const bl_model *model, const char *learner, bl_model *inner);

/** Name its arrays as part of a saved state. Loading replaces them by new ones, in pool. */
void bl_model_describe(bl_state *state, bl_pool *pool, bl_model *model);

#endif
