/* Reading a stored summary that may be damaged or foreign: whatever is absent, or of another type,
 * reads as NaN or as empty. All local. Nothing here gives NULL; a failed allocation shows in the
 * context. */
#ifndef BL_REPORT_RECORD_H
#define BL_REPORT_RECORD_H

#include <math.h>

#include "base/json.h"
#include "base/pool.h"

typedef struct bl_series {
    int count;
    double *values;
} bl_series;

#define BL_SERIES(...) ((bl_series){BL_COUNT(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__}})

static inline double bl_at(bl_series series, int index)
{
    return index >= 0 && index < series.count ? series.values[index] : NAN;
}

/** count NaNs, in pool. */
bl_series bl_new_series(bl_pool *pool, size_t count);

/** The list of numbers under key, divided by unit. */
bl_series bl_series_at(bl_pool *pool, const json_t *object, const char *key, double unit);

/** The number under key in each object of a list. */
bl_series bl_series_across(bl_pool *pool, const json_t *list, const char *key);

/** The largest number in each of the lists under key. */
bl_series bl_series_of_maxima(bl_pool *pool, const json_t *object, const char *key);

/** series + factor * other. */
bl_series bl_series_plus(bl_pool *pool, bl_series series, double factor, bl_series other);
bl_series bl_series_magnitudes(bl_pool *pool, bl_series series);

/* Of the values that are not NaN; NaN, or a sum of 0, if there are none. */
double bl_series_max(bl_series series);
double bl_series_min(bl_series series);
double bl_series_sum(bl_series series);

/* These texts are in pool, and not yet escaped. */

const char *bl_words(bl_pool *pool, const char *format, ...) BL_PRINTF(2);

/** A few digits, with thousands set apart; a dash for NaN. */
const char *bl_number_words(bl_pool *pool, double value);
const char *bl_percent_words(bl_pool *pool, double share);

/** A text or a number as it is, such as a class; a list of them with blanks between. */
const char *bl_value_words(bl_pool *pool, const json_t *value);

/** A key as words: "log_loss" gives "log loss". */
const char *bl_spaced_words(bl_pool *pool, const char *key);

/** A new list with the name of each of a list of objects with "name" and "index". */
json_t *bl_feature_names(bl_pool *pool, const json_t *features);

#endif
