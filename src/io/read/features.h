/* Choosing the features, and making the table's columns of them. */
#ifndef BL_IO_READ_FEATURES_H
#define BL_IO_READ_FEATURES_H

#include "io/read/resolve.h"

/** Local. The option that messages about the features name. */
const char *bl_features_option_name(const bl_read_request *request);

/** Local. Set schema->features from the columns that the request's features name, by its exclude,
 * categorical and match. Those in the lists `taken` (label and weight) and `aside` (groups and
 * time) stay only if asked for by name or index; the latter still count in the indices of the
 * flags. */
bool bl_choose_features(bl_schema *schema, const bl_read_request *request, bl_sources columns,
                        const bl_sources taken[2], const bl_sources aside[2]);

/** Local, once their datasets have joined. Set the table's columns, type and image. */
bool bl_describe_features(bl_schema *schema, const bl_table *match, bool as_floats,
                          bl_table *table);

#endif
