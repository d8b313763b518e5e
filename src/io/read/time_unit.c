#include "io/read/time_unit.h"

#include <string.h>
#include <strings.h>
#include <time.h>

__extension__ typedef __int128 nanoseconds;

#define SECOND INT64_C(1000000000)

/* Each divides the next. */
static const struct {
    const char *words[3];
    int64_t length;
} steps[] = {{{"nanoseconds", "ns", "nsec"}, 1},        {{"microseconds", "us", "usec"}, 1000},
             {{"milliseconds", "ms", "msec"}, 1000000}, {{"seconds", "s", "secs"}, SECOND},
             {{"minutes", "min", "mins"}, 60 * SECOND}, {{"hours", "h", "hrs"}, 3600 * SECOND},
             {{"days", "d", "day"}, 86400 * SECOND}};

typedef struct time_unit {
    int step;
    const char *since; /* the text after the step; empty for a duration */
    nanoseconds origin;
} time_unit;

static bool spells(const char *text, size_t length, const char *word)
{
    const size_t whole = strlen(word);
    const bool singular = length + 1 == whole && whole > 2 && word[length] == 's';
    return (length == whole || singular) &&
           (whole > 2 ? strncasecmp(text, word, length) : strncmp(text, word, length)) == 0;
}

/* The text after what format matches, or all of it. A failed strptime may have changed fields. */
static const char *take(const char *text, const char *format, struct tm *date)
{
    struct tm tried = *date;
    const char *rest = strptime(text, format, &tried);
    if (rest)
        *date = tried;
    return rest ? rest : text;
}

static bool parse_origin(const char *text, nanoseconds *origin)
{
    struct tm date = {0};
    const char *rest = strptime(text, " since %Y-%m-%d", &date);
    if (!rest)
        return false;
    rest = take(take(rest + (*rest == 'T'), " %H:%M", &date), ":%S", &date);
    int64_t fraction = 0;
    if (*rest == '.')
        for (int64_t worth = SECOND / 10; *++rest >= '0' && *rest <= '9'; worth /= 10)
            fraction += worth * (*rest - '0');
    rest = take(take(rest, " UTC", &date), " %z", &date);
    const int64_t ahead = date.tm_gmtoff;
    *origin = (nanoseconds)(timegm(&date) - ahead) * SECOND + fraction;
    return *rest == '\0';
}

static bool parse(const char *text, time_unit *unit)
{
    const size_t length = text ? strcspn(text, " ") : 0;
    for (int step = 0; length > 0 && step < BL_COUNT(steps); step++) {
        for (int w = 0; w < BL_COUNT(steps[step].words); w++) {
            if (!spells(text, length, steps[step].words[w]))
                continue;
            *unit = (time_unit){step, text + length};
            return !*unit->since || parse_origin(unit->since, &unit->origin);
        }
    }
    return false;
}

bool bl_is_time_unit(const char *unit)
{
    return parse(unit, &(time_unit){0});
}

static bool parse_alike(const char *a_text, const char *b_text, time_unit *a, time_unit *b)
{
    return parse(a_text, a) && parse(b_text, b) && !*a->since == !*b->since;
}

bool bl_change_of_unit(const char *from, const char *to, bl_unit_change *change)
{
    time_unit a, b;
    if (!parse_alike(from, to, &a, &b))
        return false;
    const int64_t old = steps[a.step].length, new = steps[b.step].length;
    const nanoseconds whole = (a.origin - b.origin) / new, rest = (a.origin - b.origin) % new;
    *change = (bl_unit_change){BL_MAX(old / new, 1), BL_MAX(new / old, 1),
                               (double)whole + (double)rest / (double)new,
                               old >= new &&rest == 0 && whole == (int64_t)whole, (int64_t)whole};
    return true;
}

const char *bl_common_unit(bl_pool *pool, const char *a_text, const char *b_text)
{
    time_unit a, b;
    if (!parse_alike(a_text, b_text, &a, &b))
        return NULL;
    int step = BL_MIN(a.step, b.step);
    while ((a.origin - b.origin) % steps[step].length != 0)
        step--;
    return step == a.step ? a_text : bl_format(pool, "%s%s", steps[step].words[0], a.since);
}
