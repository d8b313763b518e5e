#include "io/csv/date.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* %Y takes a year of fewer digits too, which would be the year 24 rather than 2024. */
enum { TM_FIRST_YEAR = 1900, FIRST_YEAR = 1000, MOST_FORMS = 12 };

/* 24-01-02 is left out, as its year could be at either end. */
static const char *const day_forms[][MOST_FORMS] = {
    [BL_ANY_ORDER] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
                      "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y"},
    [BL_DAY_FIRST] = {"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"},
    [BL_MONTH_FIRST] = {"%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%m/%d/%y"}};
static const char *const time_forms[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};

/* Adds the time of day that text holds, with any fraction and zone. */
static bool add_time(const char *text, bl_date *date)
{
    struct tm time = {0};
    const char *rest = NULL;
    for (const char *const *form = time_forms; *form && !rest; form++)
        rest = strptime(text, *form, &time);
    if (!rest)
        return false;
    char *end = (char *)rest;
    double fraction = *rest == '.' ? strtod(rest, &end) : 0;
    rest = end + (*end == ' ');
    if (*rest && strcmp(rest, "UTC") != 0 && strcmp(rest, "GMT") != 0) {
        rest = strptime(rest, "%z", &time);
        if (!rest || *rest)
            return false;
    }
    date->seconds +=
        (double)((time.tm_hour * 60 + time.tm_min) * 60 + time.tm_sec - time.tm_gmtoff);
    date->seconds += fraction;
    return fraction < 1;
}

static bool read_as(const char *text, const char *form, bl_date *date)
{
    struct tm day = {0};
    const char *rest = strptime(text, form, &day);
    if (!rest || day.tm_year + TM_FIRST_YEAR < FIRST_YEAR)
        return false;
    bool short_year = strchr(form, 'y') != NULL;
    /* 1/2/3 and 1.2.10 are more likely codes or versions. */
    if (short_year && (!isdigit((unsigned char)rest[-2]) ||
                       (strchr(form, '.') && rest - text < (int)strlen("01.02.24"))))
        return false;
    int month = day.tm_mon;
    *date = (bl_date){(double)timegm(&day), short_year};
    size_t gap = strspn(rest, "T, ");
    /* timegm turns 31 April into 1 May. */
    return day.tm_mon == month && (!*rest || (gap > 0 && add_time(rest + gap, date)));
}

bool bl_csv_date(const char *text, bl_date_order order, bl_date *date)
{
    for (const char *const *form = day_forms[order]; *form; form++)
        if (read_as(text, *form, date))
            return true;
    return false;
}
