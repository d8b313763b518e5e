#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *bl_json_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *bl_json_reals(const double *values, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, bl_json_real(values[i]));
    return list;
}

json_t *bl_json_matrix(const double *values, int rows, int columns)
{
    json_t *matrix = json_array();
    for (int64_t row = 0; row < rows; row++)
        json_array_append_new(matrix, bl_json_reals(values + row * columns, columns));
    return matrix;
}

json_t *bl_json_integers(const int64_t *values, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

json_t *bl_json_text(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value || !text ? NULL : strdup(text);
    if (ascii) {
        for (char *c = ascii; *c; c++) {
            if ((unsigned char)*c > 127)
                *c = '?';
        }
        value = json_string(ascii);
        free(ascii);
    }
    return value;
}

const char *bl_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t bl_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double bl_number_of(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double bl_number_at(const json_t *object, const char *key)
{
    return bl_number_of(json_object_get(object, key));
}
