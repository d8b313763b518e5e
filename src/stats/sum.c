#include "stats/sum.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"

enum {
    DIGIT_BITS = 26,
    TERM_DIGITS = 3, /* 53 bits, shifted by up to 25 */
    EXPONENT_BIAS = 1075,
    NOT_FINITE = 1000 /* a position above that of any double */
};
static const int64_t digit_mask = ((int64_t)1 << DIGIT_BITS) - 1;

/* Positions never carry into each other, so dropping low ones is the same whenever it happens. */
static void raise_to(bl_sum *sum, int64_t lowest)
{
    int64_t dropped = lowest - sum->lowest;
    for (int i = 0; i < BL_SUM_DIGITS; i++)
        sum->digits[i] = i + dropped < BL_SUM_DIGITS ? sum->digits[i + dropped] : 0;
    sum->lowest = lowest;
}

static inline void add_term(bl_sum *sum, double term)
{
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = bits & (((uint64_t)1 << 52) - 1);
    if (exponent == 0x7ff) {
        raise_to(sum, NOT_FINITE);
        return;
    }
    if (exponent > 0)
        mantissa |= (uint64_t)1 << 52;
    else
        exponent = 1;

    int position = exponent / DIGIT_BITS, shift = exponent % DIGIT_BITS;
    if (position + TERM_DIGITS - BL_SUM_DIGITS > sum->lowest)
        raise_to(sum, position + TERM_DIGITS - BL_SUM_DIGITS);
    int64_t sign = 1 - 2 * (int64_t)(bits >> 63);
    uint64_t upper = mantissa >> (DIGIT_BITS - shift);
    const int64_t digits[TERM_DIGITS] = {(int64_t)(mantissa << shift) & digit_mask,
                                         (int64_t)upper & digit_mask,
                                         (int64_t)(upper >> DIGIT_BITS)};
    int64_t at = position - sum->lowest;
    for (int i = 0; i < TERM_DIGITS; i++) {
        if (at + i >= 0)
            sum->digits[at + i] += sign * digits[i];
    }
}

void bl_sum_add(bl_sum *sum, double term)
{
    add_term(sum, term);
}

void bl_sum_add_each(bl_sum *sums, const double *terms, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        add_term(&sums[i], terms[i]);
}

void bl_sum_merge(bl_sum *sum, const bl_sum *other)
{
    if (other->lowest > sum->lowest)
        raise_to(sum, other->lowest);
    int64_t dropped = sum->lowest - other->lowest;
    for (int i = 0; i + dropped < BL_SUM_DIGITS; i++)
        sum->digits[i] += other->digits[i + dropped];
}

/* Afterwards only the top digit can be negative. */
static void carry(int64_t *digits)
{
    for (int i = 0; i + 1 < BL_SUM_DIGITS; i++) {
        digits[i + 1] += digits[i] >> DIGIT_BITS;
        digits[i] &= digit_mask;
    }
}

double bl_sum_value(const bl_sum *sum)
{
    if (sum->lowest == NOT_FINITE)
        return NAN;
    bl_sum plain = *sum;
    carry(plain.digits);
    bool negative = plain.digits[BL_SUM_DIGITS - 1] < 0;
    if (negative) {
        for (int i = 0; i < BL_SUM_DIGITS; i++)
            plain.digits[i] = -plain.digits[i];
        carry(plain.digits);
    }
    double value = 0.0, unit = 1.0;
    for (int i = 0; i < BL_SUM_DIGITS; i++) {
        value += (double)plain.digits[i] * unit;
        unit *= (double)(digit_mask + 1);
    }
    return ldexp(negative ? -value : value, (int)plain.lowest * DIGIT_BITS - EXPONENT_BIAS);
}

static void merge_sums(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    for (int i = 0; i < *count; i++)
        bl_sum_merge((bl_sum *)into + i, (const bl_sum *)from + i);
}

bool bl_sum_reduce(bl_context *ctx, bl_sum *sums, int64_t count, double *totals)
{
    if (!bl_combine(ctx, sums, count, sizeof *sums, merge_sums, false))
        return false;
    for (int64_t i = 0; totals && i < count; i++)
        totals[i] = bl_sum_value(&sums[i]);
    return true;
}

double bl_sum_total(bl_context *ctx, bl_sum sum)
{
    return bl_sum_reduce(ctx, &sum, 1, NULL) ? bl_sum_value(&sum) : 0;
}

bool bl_sum_before(bl_context *ctx, bl_sum *sums, int count)
{
    return bl_combine(ctx, sums, count, sizeof *sums, merge_sums, true);
}

double bl_sum_all(bl_context *ctx, const double *terms, int64_t count)
{
    bl_sum sum = {0};
    for (int64_t i = 0; i < count; i++)
        add_term(&sum, terms[i]);
    return bl_sum_total(ctx, sum);
}

double bl_fixed_point_scale(double bound)
{
    int exponent = 0;
    frexp(bound, &exponent);
    /* One spare bit takes the rounding of the terms. */
    return ldexp(1.0, BL_MIN(62 - exponent, 1000));
}
