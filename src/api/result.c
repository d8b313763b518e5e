#include "table/result.h"

const void *ballast_result_array(const ballast_result *result, const char *name, ballast_type *type,
                                 int64_t *local_rows, int64_t *columns)
{
    const bl_array *array = result && name ? bl_result_find(result, name) : NULL;
    if (!array)
        return NULL;
    if (type)
        *type = array->type;
    if (local_rows)
        *local_rows = array->rows.count;
    if (columns)
        *columns = BL_MAX(1, array->columns);
    return array->values;
}

const char *ballast_result_summary(const ballast_result *result)
{
    return result ? result->summary_text : NULL;
}

double ballast_result_number(const ballast_result *result, const char *key)
{
    return bl_number_at(result ? result->summary : NULL, key);
}
