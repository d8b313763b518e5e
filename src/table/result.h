/* What a job returns: named arrays, a summary and the settings it ran with. All local. */
#ifndef BL_TABLE_RESULT_H
#define BL_TABLE_RESULT_H

#include "base/json.h"
#include "base/pool.h"
#include "comm/layout.h"

enum { BL_MAX_RESULT_ARRAYS = 16 };

typedef struct bl_array {
    const char *name;
    ballast_type type;
    bl_layout rows;
    int64_t columns; /* 0 for a plain vector */
    const void *values;
    int image[3]; /* as in a table */
} bl_array;

typedef struct ballast_result {
    bl_pool pool; /* owns the arrays */
    bl_array arrays[BL_MAX_RESULT_ARRAYS];
    int array_count;
    /* Both are stored in outputs, so they must not depend on ranks, kernels or time. */
    json_t *summary, *settings;
    const struct bl_plan *plan;               /* of a resampling job */
    const struct bl_model *fitted;            /* of a job that was asked to keep what it fitted */
    const ballast_model *model;               /* the same, with what predicting needs */
    const struct ballast_table *aligned_with; /* if the arrays have a row for each of its rows */
    const char *verdict;
    char *summary_text;
} bl_result;

/** NULL on failure; ballast_result_destroy frees it. */
bl_result *bl_result_create(bl_context *ctx);

/** array.values must live in result->pool; NULL there, from a failed step, gives false. */
bool bl_result_add(bl_result *result, bl_array array);

/** NULL if there is none. */
const bl_array *bl_result_find(const bl_result *result, const char *name);

/** Set a key of the summary, taking over the reference to value. */
void bl_result_set(bl_result *result, const char *key, json_t *value);

#endif
