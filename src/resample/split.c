#include "resample/split.h"

#include <math.h>

#include "base/pool.h"

/* How far a division may stray, in standard errors of a random sample. */
static const double CELL_LEEWAY = 2, SLICE_LEEWAY = 2.5;
enum { MOST_STRAY_ROWS = BL_NEIGHBORHOOD_ROWS / 2 }; /* of a slice */

/* How far a choice may be moved for the sake of its slice: while that costs no repeat, then back to
 * the ideal, and last as far as its quota goes. */
enum { FREE, IDEAL, WHOLE, LIMITS };

/* A lower half's quota, before rounding. */
typedef struct choice {
    double chosen;
    double low[LIMITS], high[LIMITS];
} choice;

typedef struct slice {
    double wanted, chosen;
    double excess; /* of the chosen over the ideal */
    double leeway, room;
    double fraction; /* of a row, which rounding hands from cell to cell */
} slice;

static double clamp(double value, double low, double high)
{
    return BL_MIN(BL_MAX(value, low), high);
}

/* Of the lower half's quota, if both the reference and the output were random samples. */
static double standard_error(double wanted, double known, double share)
{
    return sqrt(wanted * share * (1 - share) * BL_MAX(1, wanted / known));
}

static choice choose(const bl_cell_split *split, bool exact)
{
    const double wanted = (double)split->wanted;
    const double known = (double)(split->reference[0] + split->reference[1]);
    const double lower = (double)split->members[0], upper = (double)split->members[1];
    const double share = known > 0 ? (double)split->reference[0] / known : lower / (lower + upper);
    const double ideal = wanted * share;
    if (lower == 0 || upper == 0) {
        const double forced = lower == 0 ? 0 : wanted;
        return (choice){forced, {forced, forced, forced}, {forced, forced, forced}};
    }
    const double leeway = exact ? 0
                          : BL_MIN(wanted, known) <= BL_NEIGHBORHOOD_ROWS
                              ? wanted
                              : CELL_LEEWAY * standard_error(wanted, known, share);
    const double least = BL_MAX(0, ideal - leeway), most = BL_MIN(wanted, ideal + leeway);
    const double low = clamp(BL_MIN(lower, wanted - upper), least, most);
    const double high = clamp(BL_MAX(lower, wanted - upper), least, most);
    /* Where rows must repeat, they had best do so equally often. */
    const double even = wanted * lower / (lower + upper);
    const bool evenly = wanted > lower + upper && lower + upper <= BL_NEIGHBORHOOD_ROWS;
    const double chosen = clamp(evenly ? even : ideal, low, high);
    return (choice){chosen, {low, ideal, 0}, {high, ideal, wanted}};
}

static double room_of(const choice *own, double excess, int limit)
{
    return BL_MAX(0, excess > 0 ? own->chosen - own->low[limit] : own->high[limit] - own->chosen);
}

static void cancel_excess(const bl_cell_split *splits, choice *choices, int64_t count,
                          slice *slices, int slice_count, int limit)
{
    for (int64_t i = 0; i < count; i++) {
        slice *all = &slices[splits[i].slice];
        all->room += room_of(&choices[i], all->excess, limit);
    }
    for (int64_t i = 0; i < count; i++) {
        const slice *all = &slices[splits[i].slice];
        if (all->room > 0)
            choices[i].chosen -=
                room_of(&choices[i], all->excess, limit) * clamp(all->excess / all->room, -1, 1);
    }
    for (slice *all = slices; all < slices + slice_count; all++) {
        all->excess -= clamp(all->excess, -all->room, all->room);
        all->room = 0;
    }
}

static void cancel_errors(const bl_cell_split *splits, choice *choices, int64_t count,
                          const bl_slice_rows *rows, slice *slices, int slice_count)
{
    for (int64_t i = 0; i < count; i++) {
        slices[splits[i].slice].wanted += (double)splits[i].wanted;
        slices[splits[i].slice].chosen += choices[i].chosen;
    }
    for (int s = 0; s < slice_count; s++) {
        const double known = (double)(rows[s].half[0] + rows[s].half[1]);
        if (known == 0)
            continue;
        slices[s].excess = slices[s].chosen - slices[s].wanted * (double)rows[s].half[0] / known;
        slices[s].leeway =
            fmin(SLICE_LEEWAY * standard_error(slices[s].wanted, known, 0.5), MOST_STRAY_ROWS);
    }
    for (int limit = FREE; limit < LIMITS; limit++) {
        cancel_excess(splits, choices, count, slices, slice_count, limit);
        for (int s = 0; limit == FREE && s < slice_count; s++)
            slices[s].excess = fabs(slices[s].excess) > slices[s].leeway ? slices[s].excess : 0;
    }
}

bool bl_divide_quotas(bl_context *ctx, bl_cell_split *splits, int64_t count,
                      const bl_slice_rows *slices, int slice_count, bl_stream stream)
{
    BL_SCRATCH(scratch, ctx);
    choice *choices = BL_NEW(scratch, choice, count);
    slice *each = BL_NEW(scratch, slice, BL_MAX(slice_count, 1));
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < count; i++)
        choices[i] = choose(&splits[i], slice_count == 0);
    if (slice_count > 0)
        cancel_errors(splits, choices, count, slices, each, slice_count);
    for (int s = 0; s < BL_MAX(slice_count, 1); s++)
        each[s].fraction = bl_random_uniform(stream, s, 0);
    for (int64_t i = 0; i < count; i++) {
        double *fraction = &each[splits[i].slice].fraction;
        const double chosen = clamp(choices[i].chosen, 0, (double)splits[i].wanted);
        splits[i].lower = (int64_t)chosen;
        *fraction += chosen - (double)splits[i].lower;
        splits[i].lower += *fraction >= 1;
        *fraction -= *fraction >= 1;
    }
    return true;
}
