/* What the writer too must know of pandas. Local; texts are in the place's pool. */
#ifndef BL_IO_READ_CONVENTION_PANDAS_H
#define BL_IO_READ_CONVENTION_PANDAS_H

#include "io/read/convention.h"

/** Whether the place is a dataset of a frame or a series, in either format. */
bool bl_is_in_frame(const bl_place *at);

/** bl_unpickle for an attribute, whose name may be NULL. */
json_t *bl_pandas_pickle(const bl_place *at, const char *path, const char *name);

/** The attribute that gives the NumPy type of a field of such a dataset. */
const char *bl_pandas_type_attribute(const bl_place *at, const bl_field *field);

/** The attribute that gives the text that stands for None there. */
const char *bl_pandas_none_attribute(const bl_place *at, const bl_field *field);

/** NumPy's abbreviation for a unit that pandas' columns have, such as "ms". */
const char *bl_pandas_time_step(const char *unit);

/** The labels of an index of the fixed format, which is one dataset or two for each level. */
const char **bl_read_pandas_index(const bl_place *at, const char *path, int64_t *count);

#endif
