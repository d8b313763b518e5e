#include "report/record.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bl_series bl_new_series(bl_pool *pool, size_t count)
{
    double *values = BL_NEW(pool, double, (int64_t)count);
    for (size_t i = 0; values && i < count; i++)
        values[i] = NAN;
    return (bl_series){values ? (int)count : 0, values};
}

bl_series bl_series_at(bl_pool *pool, const json_t *object, const char *key, double unit)
{
    const json_t *list = json_object_get(object, key);
    const bl_series series = bl_new_series(pool, json_array_size(list));
    for (int i = 0; i < series.count; i++)
        series.values[i] = bl_number_of(json_array_get(list, (size_t)i)) / unit;
    return series;
}

bl_series bl_series_across(bl_pool *pool, const json_t *list, const char *key)
{
    const bl_series series = bl_new_series(pool, json_array_size(list));
    for (int i = 0; i < series.count; i++)
        series.values[i] = bl_number_at(json_array_get(list, (size_t)i), key);
    return series;
}

bl_series bl_series_of_maxima(bl_pool *pool, const json_t *object, const char *key)
{
    const json_t *lists = json_object_get(object, key);
    const bl_series most = bl_new_series(pool, json_array_size(lists));
    for (int i = 0; i < most.count; i++) {
        const json_t *list = json_array_get(lists, (size_t)i);
        for (size_t j = 0; j < json_array_size(list); j++)
            most.values[i] = fmax(most.values[i], bl_number_of(json_array_get(list, j)));
    }
    return most;
}

bl_series bl_series_plus(bl_pool *pool, bl_series series, double factor, bl_series other)
{
    const bl_series sum = bl_new_series(pool, (size_t)series.count);
    for (int i = 0; i < sum.count; i++)
        sum.values[i] = bl_at(series, i) + factor * bl_at(other, i);
    return sum;
}

bl_series bl_series_magnitudes(bl_pool *pool, bl_series series)
{
    const bl_series sizes = bl_new_series(pool, (size_t)series.count);
    for (int i = 0; i < sizes.count; i++)
        sizes.values[i] = fabs(bl_at(series, i));
    return sizes;
}

double bl_series_max(bl_series series)
{
    double most = NAN;
    for (int i = 0; i < series.count; i++)
        most = fmax(most, series.values[i]);
    return most;
}

double bl_series_min(bl_series series)
{
    double least = NAN;
    for (int i = 0; i < series.count; i++)
        least = fmin(least, series.values[i]);
    return least;
}

double bl_series_sum(bl_series series)
{
    double sum = 0;
    for (int i = 0; i < series.count; i++)
        sum += isnan(series.values[i]) ? 0 : series.values[i];
    return sum;
}

const char *bl_words(bl_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY, "no memory left for the report's text");
        return "";
    }
    const char *copy = bl_copy(pool, text, length + 1, 1);
    free(text);
    return copy ? copy : "";
}

const char *bl_number_words(bl_pool *pool, double value)
{
    const double size = fabs(value);
    if (!isfinite(value))
        return "–";
    if (size < 999.5 || size >= 1e15)
        return bl_words(pool, "%.3g", value + 0.0);
    const long long whole = llround(size);
    return bl_words(pool, "%s,%03lld",
                    bl_number_words(pool, copysign(floor((double)whole / 1000), value)),
                    whole % 1000);
}

const char *bl_percent_words(bl_pool *pool, double share)
{
    return bl_words(pool, "%s%s", bl_number_words(pool, 100 * share), isfinite(share) ? "%" : "");
}

const char *bl_value_words(bl_pool *pool, const json_t *value)
{
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_integer(value))
        return bl_words(pool, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return bl_words(pool, "%.12g", json_real_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    const char *list = "";
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (strlen(list) > BL_MESSAGE_BYTES)
            return bl_words(pool, "%s and %zu more", list, json_array_size(value) - i);
        list = bl_words(pool, "%s%s%s", list, i ? " " : "",
                        bl_value_words(pool, json_array_get(value, i)));
    }
    return list;
}

json_t *bl_feature_names(bl_pool *pool, const json_t *features)
{
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(features); i++) {
        const json_t *feature = json_array_get(features, i);
        const char *name = bl_text_at(feature, "name");
        json_array_append_new(
            names,
            bl_json_text(*name ? name
                               : bl_words(pool, "column %.0f", bl_number_at(feature, "index"))));
    }
    return names;
}

const char *bl_spaced_words(bl_pool *pool, const char *key)
{
    char *words = bl_format(pool, "%s", key);
    for (char *c = words; c && (c = strchr(c, '_'));)
        *c = ' ';
    return words ? words : "";
}
