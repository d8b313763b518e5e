#include "io/csv/value.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_NUMBER_BYTES = 512, GROUP_DIGITS = 3 };

static const char *const usual_marks[] = {"NA",   "N/A", "NaN",  "-NaN", "null", "?",
                                          "#N/A", "#NA", "<NA>", "\\N",  NULL};
static const char *const weak_marks[] = {"None",    "nil",    "missing", "n.a.",  "-",
                                         "--",      "\u2013", "\u2014",  ".",     "#DIV/0!",
                                         "#VALUE!", "#NULL!", "#NUM!",   "#REF!", NULL};
static const char *const minus_signs[] = {"-", "\u2212", NULL};
static const char *const group_gaps[] = {" ", "'", "\u2019", NULL};
static const char *const affixes[] = {"$", "\u20ac", "\u00a3", "\u00a5", "\u20b9", "%",  "(", ")",
                                      " ", "-",      "+",      "=",      "\u2212", "\"", "'", NULL};

/* The length of the entry that text starts with; 0 if there is none. */
static size_t prefix_among(const char *text, const char *const *list)
{
    for (; *list; list++)
        if (**list == *text && strncmp(text, *list, strlen(*list)) == 0)
            return strlen(*list);
    return 0;
}

static bool is_among(const char *text, const char *const *list,
                     int (*compare)(const char *, const char *))
{
    for (; *list; list++)
        if (compare(text, *list) == 0)
            return true;
    return false;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Rewrites a number as strtod wants it. */
typedef struct scanner {
    const char *from;
    char *to;
} scanner;

static int take_digits(scanner *scan)
{
    int count = 0;
    for (; is_digit(*scan->from); count++)
        *scan->to++ = *scan->from++;
    return count;
}

/* The digits before the decimal mark, perhaps in groups of three. Negative if the groups are bad.
 */
static int take_whole_part(scanner *scan, char decimal)
{
    char first = *scan->from;
    int digits = take_digits(scan);
    if (digits == 0 || digits > GROUP_DIGITS || first == '0')
        return digits;
    char other = decimal == '.' ? ',' : '.';
    for (;;) {
        size_t gap = *scan->from == other ? 1 : prefix_among(scan->from, group_gaps);
        if (gap == 0)
            return digits;
        scan->from += gap;
        if (take_digits(scan) != GROUP_DIGITS)
            return -1;
        digits += GROUP_DIGITS;
    }
}

static bool take_exponent(scanner *scan)
{
    *scan->to++ = 'e';
    scan->from++;
    if (*scan->from == '+' || *scan->from == '-')
        *scan->to++ = *scan->from++;
    return take_digits(scan) > 0;
}

static bool fits_int64(const char *digits, int count)
{
    static const char largest[] = "9223372036854775807";
    int most = (int)sizeof largest - 1;
    return count < most || (count == most && memcmp(digits, largest, (size_t)most) <= 0);
}

static bl_reading scan_number(const char *text, char decimal, char plain[MAX_NUMBER_BYTES])
{
    plain[0] = '\0';
    if (strnlen(text, MAX_NUMBER_BYTES) == MAX_NUMBER_BYTES)
        return BL_NO_NUMBER;
    size_t minus = prefix_among(text, minus_signs);
    scanner scan = {text + (minus ? minus : *text == '+'), plain};
    if (minus)
        *scan.to++ = '-';
    if (!is_digit(*scan.from) &&
        (strcasecmp(scan.from, "inf") == 0 || strcasecmp(scan.from, "infinity") == 0)) {
        memcpy(scan.to, "inf", sizeof "inf");
        return BL_REAL;
    }
    int whole = take_whole_part(&scan, decimal);
    int fraction = 0;
    bool has_mark = *scan.from == decimal;
    if (has_mark) {
        scan.from++;
        *scan.to++ = '.';
        fraction = take_digits(&scan);
    }
    int letter = tolower((unsigned char)*scan.from);
    bool has_exponent = letter == 'e' || (letter == 'd' && has_mark); /* Fortran's 1.0D+00 */
    if (whole < 0 || whole + fraction == 0 || (has_exponent && !take_exponent(&scan)) || *scan.from)
        return BL_NO_NUMBER;
    *scan.to = '\0';
    return !has_mark && !has_exponent && fits_int64(scan.to - whole, whole) ? BL_WHOLE : BL_REAL;
}

static bl_spelling readings_of(const char *text)
{
    char plain[MAX_NUMBER_BYTES];
    return bl_spelling_of_readings(scan_number(text, '.', plain), scan_number(text, ',', plain));
}

static bool is_formatted_number(const char *text)
{
    for (size_t gap; (gap = prefix_among(text, affixes)) > 0;)
        text += gap;
    size_t length = strlen(text);
    while (length > 0 && !is_digit(text[length - 1]))
        length--;
    const char *rest = text + length;
    for (size_t gap; (gap = prefix_among(rest, affixes)) > 0;)
        rest += gap;
    /* "5+" is the name of a range. */
    if (*rest || length == 0 || length >= MAX_NUMBER_BYTES || text[length] == '+')
        return false;
    char bare[MAX_NUMBER_BYTES];
    memcpy(bare, text, length);
    bare[length] = '\0';
    return readings_of(bare) != BL_SPELT_TEXT;
}

bl_spelling bl_spelling_of(const char *text, const char *const *marks)
{
    if (!*text)
        return BL_SPELT_BLANK;
    if (marks && is_among(text, marks, strcmp))
        return BL_SPELT_MARK;
    bl_spelling readings = readings_of(text);
    if (readings != BL_SPELT_TEXT)
        return readings;
    if (!marks && is_among(text, usual_marks, strcasecmp))
        return BL_SPELT_MARK;
    if (!marks && is_among(text, weak_marks, strcasecmp))
        return BL_SPELT_WEAK_MARK;
    return is_formatted_number(text) ? BL_SPELT_FORMATTED : BL_SPELT_TEXT;
}

double bl_csv_real(const char *text, char decimal)
{
    char plain[MAX_NUMBER_BYTES];
    return scan_number(text, decimal, plain) == BL_NO_NUMBER ? 0 : strtod(plain, NULL);
}

int64_t bl_csv_whole(const char *text, char decimal)
{
    char plain[MAX_NUMBER_BYTES];
    bool whole = scan_number(text, decimal, plain) == BL_WHOLE;
    return whole ? strtoll(plain, NULL, 10) : llrint(strtod(plain, NULL));
}
