/* A model's description: all of it but the values of its arrays. Local. */
#ifndef BL_IO_WRITE_MODEL_JSON_H
#define BL_IO_WRITE_MODEL_JSON_H

#include "model/trained.h"

/** A new JSON object. */
json_t *bl_describe_model(const ballast_model *model);

/** The inverse, in pool, with arrays that have no values yet. False if the description makes no
 * sense; a failure is recorded only for lack of memory. */
bool bl_model_described(bl_pool *pool, json_t *description, ballast_model *model);

#endif
