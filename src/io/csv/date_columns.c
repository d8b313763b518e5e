/* The dates of io/csv/columns.h. */
#include "io/csv/columns.h"

static const bl_spellings others = ~(BL_DATE_SPELLINGS | BL_MISSING_SPELLINGS);

/* The order that a column's own values show, as 31/01/2024 does. */
static bl_date_order order_shown(const bl_csv_profile *profile, int c)
{
    int64_t day_first = bl_csv_count(profile, c, BL_SPELT(BL_SPELT_DAY_FIRST));
    int64_t month_first = bl_csv_count(profile, c, BL_SPELT(BL_SPELT_MONTH_FIRST));
    if (day_first + month_first == 0)
        return BL_ANY_ORDER;
    return day_first >= month_first ? BL_DAY_FIRST : BL_MONTH_FIRST;
}

static bool check_dates(const bl_csv_profile *profile, int c, bl_date_order order)
{
    BL_SCRATCH(scratch, profile->share->ctx);
    const bl_spellings doubtful = BL_SPELT(BL_SPELT_EITHER_FIRST);
    const bl_spellings contrary =
        BL_SPELT(order == BL_DAY_FIRST ? BL_SPELT_MONTH_FIRST : BL_SPELT_DAY_FIRST);
    if (bl_csv_count(profile, c, others) > 0)
        return bl_csv_refuse_stray(
            profile, c, others,
            bl_phrase(scratch,
                      "which otherwise holds dates; mend it, list it in {missing-values}"));
    if (order == BL_ANY_ORDER && bl_csv_count(profile, c, doubtful) > 0)
        return bl_csv_refuse_stray(
            profile, c, doubtful,
            bl_phrase(scratch, "where the day or the month could come first; say which "
                               "with {date-order=dmy} or {date-order=mdy}"));
    if (bl_csv_count(profile, c, contrary) > 0)
        return bl_csv_refuse_stray(
            profile, c, contrary,
            profile->hints->date_order
                ? bl_phrase(scratch,
                            "which has day and month the other way round; check {date-order}")
                : "though other dates have day and month the other way round; mend it");
    if (profile->tallies[c].short_years > 0) {
        bl_warn(scratch->ctx,
                "%s has dates that end in a year of two digits, taken as 1969 to 2068",
                bl_csv_describe_column(scratch, &profile->share->shape, c));
    }
    return true;
}

bool bl_csv_find_dates(const bl_csv_profile *profile, bl_csv_columns *columns)
{
    for (int j = 0; j < columns->feature_count; j++) {
        int c = columns->features[j];
        bl_csv_column *column = &columns->all[c];
        int64_t dates = bl_csv_count(profile, c, BL_DATE_SPELLINGS);
        if (column->categorical || dates == 0 || dates < bl_csv_count(profile, c, others))
            continue;
        column->kind = BL_CSV_DATE;
        column->missing = bl_csv_count(profile, c, BL_MISSING_SPELLINGS);
        column->date_order =
            profile->hints->date_order ? profile->hints->date_order : order_shown(profile, c);
        if (!check_dates(profile, c, column->date_order))
            return false;
    }
    return true;
}
