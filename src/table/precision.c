#include "table/precision.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"

enum { HALF_DIGITS = 11, HALF_LEAST_EXPONENT = -14, HALF_LARGEST = 65504, SINGLE_LAST_BITS = 15 };

/* What a column's values show. Only int32, merged over ranks by the maximum. */
typedef struct evidence {
    int32_t beyond_half, beyond_single; /* some value is no float of that width */
    int32_t fills_single;               /* some fraction needs the last digits of a float32 */
    int32_t fills_half[2]; /* the largest 64 + e and 64 - e over the exponents e of fractions that
                              need the last digit of a float16 */
} evidence;

/* Adding a number whose last digit is that of a float16 does the rounding. */
static double round_to_half(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int exponent = BL_MAX((int)(bits >> 52 & 0x7ff), 1023 + HALF_LEAST_EXPONENT);
    bits = (uint64_t)(exponent + DBL_MANT_DIG - HALF_DIGITS) << 52;
    double shift = 0;
    memcpy(&shift, &bits, sizeof shift);
    return copysign(fabs(value) + shift - shift, value);
}

double bl_round_to_width(double value, int bits)
{
    if (bits == 16 && fabs(value) < HALF_LARGEST + 16)
        return round_to_half(value);
    return bits <= 32 && bits > 0 && fabs(value) <= FLT_MAX ? (double)(float)value : value;
}

static bool rounds_to(double fine, double coarse)
{
    return fine != rint(fine) && coarse != 0 &&
           (bl_round_to_width(fine, 32) == coarse || bl_round_to_width(fine, 16) == coarse);
}

int bl_level_of_other_width(const double *levels, int count, int above, double value)
{
    for (int at = BL_MAX(above - 1, 0); at <= above && at < count; at++)
        if (rounds_to(levels[at], value) || rounds_to(value, levels[at]))
            return at;
    return -1;
}

static void examine_value(double value, evidence *seen)
{
    const float single = (float)value;
    seen->beyond_single |= single != value;
    seen->beyond_half |= fabs(value) > HALF_LARGEST || round_to_half(value) != value;
    if (fabs(value) >= 0x1p23 || value == (double)(int32_t)value)
        return;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    seen->fills_single |= (bits & SINGLE_LAST_BITS) != 0;
    if (!seen->beyond_half && bits >> (FLT_MANT_DIG - HALF_DIGITS) & 1) {
        const int exponent = (int)(bits >> 23 & 0xff) - 127;
        seen->fills_half[0] = BL_MAX(seen->fills_half[0], 64 + exponent);
        seen->fills_half[1] = BL_MAX(seen->fills_half[1], 64 - exponent);
    }
}

/* A column leaves the search once it is known to need its table's whole width, which for most is
 * at the first row. */
static bool examine(bl_context *ctx, const bl_table *table, evidence *seen)
{
    BL_SCRATCH(scratch, ctx);
    int *open = BL_NEW(scratch, int, table->columns);
    int count = bl_holds_bytes(table) ? 0 : table->columns; /* which fit every width */
    if (!open)
        return false;
    for (int j = 0; j < count; j++)
        open[j] = j;
    const bool single = table->type != BALLAST_FLOAT64;
    for (int64_t row = 0; count > 0 && row < table->rows.count; row++) {
        int kept = 0;
        for (int i = 0; i < count; i++) {
            const int j = open[i];
            const double value = bl_value(table, row, j);
            if (isfinite(value))
                examine_value(value, &seen[j]);
            if (!(single ? seen[j].beyond_half : seen[j].beyond_single))
                open[kept++] = j;
        }
        count = kept;
    }
    const int64_t fields = (int64_t)(sizeof *seen / sizeof(int32_t)) * table->columns;
    return bl_allreduce(ctx, seen, fields, BL_MAX_INT32);
}

/* Whole numbers and grids such as quarters fit a narrow float without having been rounded to it.
 * A grid needs the last digit at one exponent at most, and rounding does at all of them. */
static int width_of(const bl_table *table, int column, evidence seen)
{
    const bl_column *stored = &table->column[column];
    if (stored->integer)
        return 64;
    if (!seen.beyond_half &&
        (stored->float_bits == 16 || seen.fills_half[0] + seen.fills_half[1] > 2 * 64))
        return 16;
    const bool declared = table->type != BALLAST_FLOAT64 || stored->float_bits > 0;
    return !seen.beyond_single && (declared || seen.fills_single) ? 32 : 64;
}

bool bl_common_precision(bl_context *ctx, bl_pool *pool, const bl_table *const tables[2],
                         bl_precision *common)
{
    BL_SCRATCH(scratch, ctx);
    const int columns = tables[0]->columns;
    evidence *seen[2] = {BL_NEW(scratch, evidence, columns), BL_NEW(scratch, evidence, columns)};
    *common = (bl_precision){.bits = BL_NEW(pool, uint8_t, columns)};
    if (!bl_ok(ctx) || !examine(ctx, tables[0], seen[0]) || !examine(ctx, tables[1], seen[1]))
        return false;
    for (int j = 0; j < columns; j++) {
        const int bits =
            BL_MIN(width_of(tables[0], j, seen[0][j]), width_of(tables[1], j, seen[1][j]));
        common->bits[j] = (uint8_t)bits;
        for (int t = 0; t < 2; t++)
            common->finer[t] |=
                (bits == 16 && seen[t][j].beyond_half) || (bits == 32 && seen[t][j].beyond_single);
    }
    return true;
}

void bl_round_rows(const bl_table *table, const uint8_t *bits, void *values)
{
    for (int64_t row = 0, at = 0; row < table->rows.count; row++) {
        for (int j = 0; j < table->columns; j++, at++)
            if (table->type == BALLAST_FLOAT64 || bits[j] == 16)
                bl_set_cell(table, values, at,
                            bl_round_to_width(bl_cell(table, values, at), bits[j]));
    }
}
