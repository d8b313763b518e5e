/* A model's description: all of it but the values of its arrays. Local. */
#ifndef BL_MODEL_DESCRIPTION_H
#define BL_MODEL_DESCRIPTION_H

#include "model/trained.h"

/** A new JSON object. */
json_t *bl_describe_model(const ballast_model *model);

/** The inverse, in pool, with arrays that have no values yet. False if the description makes no
 * sense; a failure is recorded only for lack of memory. */
bool bl_model_described(bl_pool *pool, json_t *description, ballast_model *model);

/** What tells one model from another, and a flipped bit from a parameter: a hash of the description
 * and the arrays. description is NULL for the model's own. In pool; NULL on failure. */
const char *bl_model_checksum(bl_pool *pool, const json_t *description, const ballast_model *model);

static inline size_t bl_model_row_bytes(const bl_model_array *array)
{
    return (size_t)array->columns * bl_type_size(array->type);
}

#endif
