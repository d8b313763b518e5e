/* Units of time as CF spells them: "hours" for durations, "hours since 2024-01-31 12:00" for dates
 * of the Gregorian calendar. All local. */
#ifndef BL_IO_READ_TIME_UNIT_H
#define BL_IO_READ_TIME_UNIT_H

#include "base/pool.h"

/* new = old * times / over + plus, where times or over is 1. */
typedef struct bl_unit_change {
    int64_t times, over;
    double plus;
    bool exact; /* integers stay integers, and whole_plus is plus */
    int64_t whole_plus;
} bl_unit_change;

/** NULL is none. */
bool bl_is_time_unit(const char *unit);

/** False unless both are durations, or both are dates. */
bool bl_change_of_unit(const char *from, const char *to, bl_unit_change *change);

/** The coarsest unit from a's origin in which whole numbers of both are whole: a itself, or a text
 * in pool. NULL if there is no change between them. */
const char *bl_common_unit(bl_pool *pool, const char *a, const char *b);

#endif
