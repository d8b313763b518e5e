#include "io/read/schema.h"

#include <inttypes.h>

const char *bl_describe_source(bl_pool *pool, const bl_source *source)
{
    const bl_dataset *dataset = source->dataset;
    const char *text = dataset->path;
    if (bl_has_records(&dataset->format) ||
        dataset->format.cells * bl_source_field(source)->length > 1)
        text = source->name ? bl_format(pool, "%s:%s", dataset->path, source->name)
                            : bl_format(pool, "%s:%" PRId64, dataset->path, source->element);
    return text ? text : "";
}
