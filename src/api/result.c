#include "api/call.h"
#include "model/trained.h"
#include "report/report.h"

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

const char *ballast_result_array_name(const ballast_result *result, int index)
{
    return result && index >= 0 && index < result->array_count ? result->arrays[index].name : NULL;
}

const char *ballast_result_verdict(const ballast_result *result)
{
    return result ? result->verdict : NULL;
}

const ballast_model *ballast_result_model(const ballast_result *result)
{
    return result ? result->model : NULL;
}

/* A failure is this rank's alone, so it counts as agreed and does not reach the next call. */
const char *ballast_result_report(ballast_context *context, ballast_result *result)
{
    if (!result || !context || (!bl_ok(context) && !context->failure_agreed))
        return NULL;
    bl_recover(context);
    result->pool.ctx = context;
    const char *page = bl_report_page(
        &result->pool, &(bl_report_source){"in memory", result->settings, result->summary});
    context->failure_agreed = !bl_ok(context);
    return page;
}

int ballast_model_features(const ballast_model *model)
{
    return model ? model->fitted.columns : 0;
}
