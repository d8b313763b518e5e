/* Making and reading the JSON values of summaries and records. All local. */
#ifndef BL_BASE_JSON_H
#define BL_BASE_JSON_H

#include <jansson.h>
#include <stdint.h>

/** New JSON values. A number that is not finite becomes null; bytes that are not UTF-8, '?'. */
json_t *bl_json_real(double value);
json_t *bl_json_reals(const double *values, int64_t count);
json_t *bl_json_matrix(const double *values, int rows, int columns);
json_t *bl_json_integers(const int64_t *values, int64_t count);
json_t *bl_json_text(const char *text);

/** NaN if value is no number. */
double bl_number_of(const json_t *value);

/** A member of an object; the empty text, 0 or NaN if there is none of that type. */
const char *bl_text_at(const json_t *object, const char *key);
int64_t bl_integer_at(const json_t *object, const char *key);
double bl_number_at(const json_t *object, const char *key);

#endif
