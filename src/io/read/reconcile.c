#include "io/read/reconcile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/texts.h"
#include "io/read/dictionary.h"

/* Categories that the other side has no number for count down from here, as a float32 can. */
#define FIRST_UNKNOWN_NUMBER (-0x1p23)

typedef struct bl_value_pair {
    double from, to;
} value_pair;

static int64_t code_at(const bl_classes *classes, int64_t position)
{
    return classes->codes ? classes->codes[position] : position;
}

bool bl_same_meaning(const bl_meaning *a, const bl_meaning *b)
{
    bool same = bl_same_text(a->unit, b->unit) && a->names.count == b->names.count;
    for (int i = 0; same && i < a->names.count; i++)
        same = code_at(&a->names, i) == code_at(&b->names, i) &&
               strcmp(a->names.names[i], b->names.names[i]) == 0;
    return same;
}

static bool units_differ(const bl_meaning *a, const bl_meaning *b)
{
    return a->unit && b->unit && strcmp(a->unit, b->unit) != 0;
}

bool bl_check_units(bl_context *ctx, const char *column, const bl_meaning *a, const bl_meaning *b)
{
    return !units_differ(a, b) || bl_change_of_unit(a->unit, b->unit, &(bl_unit_change){0}) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s has the unit '%s' %s, but '%s' %s; store it in one unit, spelt alike, or "
                   "leave it out",
                   column, a->unit, a->where, b->unit, b->where);
}

bool bl_add_names(bl_pool *pool, bl_classes *classes, const char *const *names, int count)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int64_t *position = bl_match_texts(scratch, names, count, classes->names, classes->count);
    bl_classes all = {classes->count, BL_NEW(pool, const char *, classes->count + count),
                      classes->numeric || classes->count == 0};
    int64_t *codes = BL_NEW(pool, int64_t, classes->count + count);
    if (!position || !all.names || !codes)
        return false;
    for (int c = 0; c < classes->count; c++) {
        all.names[c] = classes->names[c];
        codes[c] = code_at(classes, c);
    }
    for (int64_t c = 0, number = 0; c < count; c++) {
        if (position[c] >= 0)
            continue;
        all.numeric &= bl_is_plain_integer(names[c], &number);
        codes[all.count] = all.count > 0 ? codes[all.count - 1] + 1 : 0;
        all.names[all.count++] = names[c];
    }
    all.codes = codes;
    *classes = all;
    return true;
}

static int compare_pairs(const void *left, const void *right)
{
    const value_pair *a = left, *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

/* From the number that a name spells to its code or, if `to_positions`, its position. */
static bool pair_numbers(bl_pool *pool, const bl_classes *classes, bool to_positions,
                         bl_translation *translation)
{
    value_pair *pairs = BL_NEW(pool, value_pair, classes->count);
    int count = 0;
    for (int c = 0; pairs && c < classes->count; c++)
        if (bl_parse_real(classes->names[c], &pairs[count].from))
            pairs[count++].to = to_positions ? c : (double)code_at(classes, c);
    if (pairs)
        qsort(pairs, (size_t)count, sizeof *pairs, compare_pairs);
    translation->pairs = pairs;
    translation->count = count;
    return pairs != NULL;
}

static bool refuse_text(bl_context *ctx, const char *column, const bl_meaning *text,
                        const bl_meaning *numbers)
{
    return bl_fail(
        ctx, BALLAST_ERR_INPUT,
        "%s holds text %s but numbers %s; store it alike, or leave it out with {exclude}", column,
        text->where, numbers->where);
}

static bool names_to_codes(bl_pool *pool, const bl_classes *own, bl_classes *common,
                           bl_translation *translation)
{
    BL_SCRATCH(scratch, pool->ctx);
    if (!bl_add_names(pool, common, own->names, own->count))
        return false;
    const int64_t *position =
        bl_match_texts(scratch, own->names, own->count, common->names, common->count);
    value_pair *pairs = BL_NEW(pool, value_pair, own->count);
    for (int c = 0; position && pairs && c < own->count; c++)
        pairs[c] = (value_pair){(double)code_at(own, c), (double)common->codes[position[c]]};
    translation->pairs = pairs;
    translation->count = own->count;
    return position && pairs;
}

/* Bare numbers are names if any name looks like one. If none does, they can only be the codes,
 * unless those were made up for texts, or the numbers have a unit. */
static bool numbers_to_codes(bl_pool *pool, const char *column, const bl_meaning *own,
                             bl_meaning *common, bool open, bl_translation *translation)
{
    bl_classes *names = &common->names;
    if (!pair_numbers(pool, names, false, translation))
        return false;
    if (translation->count == 0)
        return (names->codes && !own->unit) || refuse_text(pool->ctx, column, common, own);
    if (!open)
        return true;
    if (!bl_add_names(pool, names, (const char *[]){"(other numbers)"}, 1))
        return false;
    translation->unknown = (double)names->codes[names->count - 1];
    return true;
}

static bool names_to_numbers(bl_pool *pool, const char *column, const bl_meaning *own,
                             const bl_meaning *common, bl_translation *translation)
{
    const bl_classes *names = &own->names;
    value_pair *pairs = BL_NEW(pool, value_pair, names->count);
    int numbers = 0;
    for (int c = 0; pairs && c < names->count; c++) {
        pairs[c].from = (double)code_at(names, c);
        if (bl_parse_real(names->names[c], &pairs[c].to))
            numbers++;
        else
            pairs[c].to = FIRST_UNKNOWN_NUMBER - c;
    }
    if (!pairs)
        return false;
    if (numbers < names->count && (!common->categorical || (numbers == 0 && !names->codes)))
        return refuse_text(pool->ctx, column, own, common);
    translation->pairs = pairs;
    translation->count = numbers > 0 ? names->count : 0;
    return true;
}

bool bl_reconcile(bl_pool *pool, const char *column, const bl_meaning *own, bl_meaning *common,
                  bool open, bl_translation *translation)
{
    *translation = (bl_translation){.unknown = NAN};
    bl_unit_change *change = &translation->change;
    if (!bl_check_units(pool->ctx, column, common, own))
        return false;
    translation->rescales = units_differ(own, common) &&
                            bl_change_of_unit(own->unit, common->unit, change) &&
                            (change->times != change->over || change->plus != 0);
    if (bl_same_text(own->unit, BL_BARE_CODES) || bl_same_text(common->unit, BL_BARE_CODES))
        return true;
    if (own->names.count > 0 && common->names.count > 0)
        return names_to_codes(pool, &own->names, &common->names, translation);
    if (common->names.count > 0)
        return numbers_to_codes(pool, column, own, common, open, translation);
    return own->names.count == 0 || names_to_numbers(pool, column, own, common, translation);
}

double bl_translate(const bl_translation *translation, double value)
{
    const bl_unit_change *change = &translation->change;
    if (translation->rescales)
        return value * (double)change->times / (double)change->over + change->plus;
    if (translation->count == 0 || isnan(value))
        return value;
    int low = 0;
    for (int high = translation->count; low < high;) {
        int middle = low + (high - low) / 2;
        if (translation->pairs[middle].from < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low < translation->count && translation->pairs[low].from == value
               ? translation->pairs[low].to
               : translation->unknown;
}

int64_t *bl_match_classes(bl_pool *pool, const bl_classes *own, const bl_classes *known)
{
    int64_t *position = bl_match_texts(pool, own->names, own->count, known->names, known->count);
    bl_translation by_number = {.unknown = -1};
    if (!position || !pair_numbers(pool, known, true, &by_number))
        return NULL;
    for (int c = 0; own->numeric && !known->numeric && c < own->count; c++) {
        const int64_t number = strtoll(own->names[c], NULL, 10);
        if (position[c] < 0)
            position[c] = by_number.count > 0 ? (int64_t)bl_translate(&by_number, (double)number)
                                              : bl_position_of_code(known, number);
    }
    return position;
}
