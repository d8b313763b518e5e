/* bl_meet_margins: what the margins ask of the rows, and why they cannot be met if they cannot. */
#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "weigh/margin_cells.h"
#include "weigh/weights.h"

enum { NAMED_MARGINS = 5 };

static const double PROMISED_GAP = 1e-9;

/* A mean so near a column's least or greatest value, for its size, is that value rounded. */
static const double SAME_VALUE = 1e-13, SAME_FLOAT = 1e-7;

typedef struct fitting {
    bl_context *ctx;
    bl_pool *pool;
    const bl_margins *margins;
    bl_bounds bounds;
    bl_constraints constraints;
    const bl_margin_rows *rows; /* per margin */
    double *prior;              /* per row: of a sum of 1, and then 0 where no weight can go */
    bl_constraint_sums before;
    bl_entropy_fit fit;
    double *only_value; /* per mean: the one value that can have weight, or NaN */
    bool excludes;      /* some rows can have no weight */
} fitting;

static const char *cell_name(const fitting *job, int m, int level)
{
    const bl_margin *margin = &job->margins->each[m];
    return level < margin->count
               ? bl_phrase(job->pool, "%s = %.200s", margin->name, margin->levels[level].name)
               : bl_phrase(job->pool, "the %s values of %s",
                           level == margin->count + BL_OTHER_CELL ? "other" : "missing",
                           margin->name);
}

static const char *others_of(const fitting *job, int m)
{
    const bl_column *column = &job->constraints.table->column[job->margins->each[m].column];
    const bl_margin_rows *rows = &job->rows[m];
    const char *first = bl_level_name(job->pool, column, rows->least);
    return rows->least == rows->most
               ? bl_phrase(job->pool, "\"%.200s\"", first)
               : bl_phrase(job->pool, "such as \"%.200s\" and \"%.200s\"", first,
                           bl_level_name(job->pool, column, rows->most));
}

/* The levels of the margin and those of the rows must account for each other. */
static bool check_levels(const fitting *job, int m)
{
    bl_context *ctx = job->ctx;
    const bl_margin *margin = &job->margins->each[m];
    const int64_t other = job->rows[m].other;
    for (const bl_level *each = margin->levels; each < margin->levels + margin->count; each++)
        if (isnan(each->value) && each->share > 0 && other > 0)
            return bl_fail(
                ctx, BALLAST_ERR_INPUT,
                "the margins list %s = \"%.200s\", which the data lacks, and not what it "
                "has (%s); spell the levels as the data does",
                margin->name, each->name, others_of(job, m));
    if (other == 0 && margin->rest > 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the shares of %s add up to %.6g%%, and the data has no other level to take "
                       "the rest; mend them, so that they make 1 or 100%%",
                       margin->name, 100 * (1 - margin->rest));
    if (other > 0 && margin->rest > 0)
        bl_warn(ctx, "the values of %s that are not listed (%s) share the remaining %.6g%%",
                margin->name, others_of(job, m), 100 * margin->rest);
    else if (other > 0 && job->margins->of_target)
        bl_warn(ctx, "%" PRId64 " rows get no weight, as the target lacks their %s (%s)", other,
                margin->name, others_of(job, m));
    else if (other > 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%" PRId64 " rows have a value of %s that the margins do not list (%s), and "
                       "no share is left for it; list it, with a share of 0 if they are to have no "
                       "weight",
                       other, margin->name, others_of(job, m));
    return true;
}

/* Rows without a value keep the share that they have, and the levels divide the rest. */
static bool want_shares(fitting *job, int m)
{
    const bl_margin *margin = &job->margins->each[m];
    double *wanted = job->constraints.wanted + job->rows[m].first;
    const double *had = job->before.plain + job->rows[m].first;
    const double missing = fmax(had[margin->count + BL_MISSING_CELL], 0);
    if (!check_levels(job, m))
        return false;
    for (int i = 0; i < margin->count; i++)
        wanted[i] = margin->levels[i].share * (1 - missing);
    wanted[margin->count + BL_OTHER_CELL] = margin->rest * (1 - missing);
    wanted[margin->count + BL_MISSING_CELL] = missing;
    for (int i = 0; i < margin->count + BL_EXTRA_CELLS; i++) {
        if (wanted[i] > 0 && !(had[i] > 0))
            return bl_fail(job->ctx, BALLAST_ERR_UNCORRECTABLE,
                           "the margins cannot be met: %s is to have %.4g%% of the weight, but %s; "
                           "merge it with another level, or leave %s out",
                           cell_name(job, m, i), 100 * wanted[i],
                           had[i] < 0 ? "its prior weights add up to less than 0"
                                      : "no row with any weight has it",
                           margin->name);
        const double ratio = wanted[i] / had[i];
        if (had[i] > 0 && (ratio < job->bounds.low * (1 - PROMISED_GAP) ||
                           ratio > job->bounds.high * (1 + PROMISED_GAP)))
            return bl_fail(job->ctx, BALLAST_ERR_UNCORRECTABLE,
                           "the margins cannot be met: %s needs a mean factor of %.4g to go from "
                           "%.4g%% to %.4g%%; widen {bounds}, or merge it with another level",
                           cell_name(job, m, i), ratio, 100 * had[i], 100 * wanted[i]);
        job->excludes |= wanted[i] == 0 && had[i] != 0;
    }
    return true;
}

static bool want_mean(fitting *job, int m)
{
    const bl_margin *margin = &job->margins->each[m];
    const bl_margin_rows *rows = &job->rows[m];
    const bool constant = rows->least == rows->most;
    const double nearest =
        margin->mean - rows->least < rows->most - margin->mean ? rows->least : rows->most;
    job->only_value[rows->first] = NAN;
    if (fabs(margin->mean - nearest) <= (constant ? SAME_FLOAT : SAME_VALUE) * fabs(nearest)) {
        job->only_value[rows->first] = job->constraints.centre[rows->first] = nearest;
        job->excludes |= !constant;
    } else if (!(margin->mean > rows->least && margin->mean < rows->most)) {
        return bl_fail(
            job->ctx, BALLAST_ERR_UNCORRECTABLE,
            "the margins cannot be met: %s is to have a mean of %.7g, but its values run "
            "from %.7g to %.7g; check its unit, or leave it out",
            margin->name, margin->mean, rows->least, rows->most);
    }
    return constant || isnan(job->only_value[rows->first]) || job->bounds.low == 0 ||
           bl_fail(
               job->ctx, BALLAST_ERR_UNCORRECTABLE,
               "the margins cannot be met: a mean of %.7g for %s leaves no weight for its other "
               "values; start {bounds} at 0",
               margin->mean, margin->name);
}

static bool want_margins(fitting *job)
{
    const bl_margins *margins = job->margins;
    job->constraints.wanted[job->constraints.means] = 1;
    int gappy = 0, example = 0;
    for (int m = 0; m < margins->count; m++) {
        const bl_margin_rows *rows = &job->rows[m];
        const bl_margin *margin = &margins->each[m];
        if (margin->count == 0 ? rows->other == 0
                               : job->before.plain[rows->first + margin->count + BL_MISSING_CELL] >
                                     1 - PROMISED_GAP)
            return bl_fail(job->ctx, BALLAST_ERR_UNCORRECTABLE,
                           "the margins cannot be met: no row has a value of %s; leave it out",
                           margin->name);
        if (margin->count > 0 ? !want_shares(job, m) : !want_mean(job, m))
            return false;
        gappy += rows->missing > 0;
        example = rows->missing > job->rows[example].missing ? m : example;
    }
    if (gappy > 0)
        bl_warn(job->ctx,
                "%s is missing in %" PRId64 " rows%s; a margin holds among the rows that have a "
                "value",
                margins->each[example].name, job->rows[example].missing,
                gappy > 1 ? ", and other features in some" : "");
    return true;
}

static bool is_excluded(const fitting *job, int64_t row)
{
    const bl_constraints *constraints = &job->constraints;
    for (int g = 0; g < constraints->groups; g++)
        if (constraints->wanted[constraints->cell[row * constraints->groups + g]] == 0)
            return true;
    for (int j = 0; j < constraints->means; j++) {
        const double value = bl_value(constraints->table, row, constraints->column[j]);
        if (!isnan(job->only_value[j]) && isfinite(value) && value != job->only_value[j])
            return true;
    }
    return false;
}

/* The share, or the mean, that these sums give. They are of weights that add up to 1. */
static double reached(const fitting *job, const bl_constraint_sums *sums, int m, int level)
{
    const bl_margin *margin = &job->margins->each[m];
    const int first = job->rows[m].first;
    return margin->count == 0
               ? job->constraints.centre[first] + sums->plain[first] / sums->present[first]
               : sums->plain[first + level] /
                     (1 - sums->plain[first + margin->count + BL_MISSING_CELL]);
}

static double asked(const bl_margin *margin, int level)
{
    return margin->count == 0      ? margin->mean
           : level < margin->count ? margin->levels[level].share
                                   : margin->rest;
}

/* Of the margin's levels, the one with the largest gap. */
static int worst_level(const fitting *job, int m)
{
    const double *gap = job->fit.gap + job->rows[m].first;
    int worst = 0;
    for (int i = 0; i <= job->margins->each[m].count; i++)
        worst = gap[i] > gap[worst] ? i : worst;
    return worst;
}

static bool refuse_margins(const fitting *job)
{
    const int count = job->margins->count;
    double *gap = BL_NEW(job->pool, double, count), largest = 0;
    for (int m = 0; gap && m < count; m++)
        gap[m] = job->fit.gap[job->rows[m].first + worst_level(job, m)];
    const char *list = "";
    for (int named = 0; gap && named < BL_MIN(count, NAMED_MARGINS); named++) {
        int m = 0;
        for (int other = 0; other < count; other++)
            m = gap[other] > gap[m] ? other : m;
        largest = fmax(largest, gap[m]);
        if (gap[m] < largest / 10)
            break;
        const bl_margin *margin = &job->margins->each[m];
        const int level = worst_level(job, m);
        list =
            bl_phrase(job->pool, "%s%s%s%s off its %.6g by %.2g", list, named ? ", " : "",
                      margin->count ? "" : "the mean of ",
                      margin->count ? cell_name(job, m, level) : margin->name, asked(margin, level),
                      fabs(reached(job, &job->fit.sums, m, level) - asked(margin, level)));
        gap[m] = -1;
    }
    const bool bounded = job->bounds.low > 0 || isfinite(job->bounds.high);
    return bl_fail(job->ctx, BALLAST_ERR_UNCORRECTABLE,
                   "the margins cannot be met together: the search ends with %s; %sleave one of "
                   "these features out, or merge levels",
                   list, bounded ? bl_phrase(job->pool, "widen {bounds}, ") : "");
}

static void list_margins(const fitting *job, json_t *listing)
{
    for (int m = 0; m < job->margins->count; m++) {
        const bl_margin *margin = &job->margins->each[m];
        const int lines = margin->count + (margin->count == 0 || job->rows[m].other > 0);
        for (int i = 0; i < lines; i++) {
            json_t *level = margin->count == 0  ? json_null()
                            : i < margin->count ? bl_json_text(margin->levels[i].name)
                                                : json_string("(other)");
            json_array_append_new(listing,
                                  json_pack("{so so so so so}", "feature",
                                            bl_json_text(margin->name), "level", level, "before",
                                            bl_json_real(reached(job, &job->before, m, i)),
                                            "target", bl_json_real(asked(margin, i)), "after",
                                            bl_json_real(reached(job, &job->fit.sums, m, i))));
        }
    }
}

static bool prepare(fitting *job, const bl_table *table)
{
    bl_context *ctx = job->ctx;
    const double total = bl_weight_sums_of(ctx, table, NULL).prior;
    if (!(job->rows = bl_place_rows(ctx, job->pool, table, job->margins, &job->constraints)))
        return false;
    job->prior = BL_NEW(job->pool, double, table->rows.count);
    job->only_value = BL_NEW(job->pool, double, job->constraints.means);
    if (!bl_constraint_sums_create(job->pool, &job->constraints, &job->before))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        job->prior[row] = bl_row_weight(table, row) / total;
    if (!bl_sum_constraints(ctx, &job->constraints, job->prior, &job->before) || !want_margins(job))
        return false;
    /* A mean's centre may have moved to a value of its column. */
    if (job->constraints.means > 0 &&
        !bl_sum_constraints(ctx, &job->constraints, job->prior, &job->before))
        return false;
    for (int64_t row = 0; job->excludes && row < table->rows.count; row++)
        job->prior[row] = is_excluded(job, row) ? 0 : job->prior[row];
    return true;
}

bool bl_meet_margins(bl_context *ctx, bl_pool *pool, const bl_table *table,
                     const bl_margins *margins, bl_bounds bounds, json_t *listing,
                     bl_margin_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    fitting job = {ctx, scratch, margins, bounds};
    if (!prepare(&job, table) ||
        !bl_balance_entropy(ctx, scratch, &job.constraints, job.prior, bounds, &job.fit))
        return false;
    if (!job.fit.met)
        return refuse_margins(&job);
    *fit = (bl_margin_fit){job.fit.factor, .steps = job.fit.steps};
    bl_adopt(pool, scratch, fit->factor);
    for (int64_t row = 0; row < table->rows.count; row++)
        fit->factor[row] = job.prior[row] == 0 ? 0 : fit->factor[row];
    for (int j = 0; j < job.constraints.count; j++)
        fit->max_gap = fmax(fit->max_gap, job.fit.gap[j]);
    if (fit->max_gap > PROMISED_GAP)
        bl_warn(ctx,
                "the margins are met only to %.1g, as some of them nearly follow from the others",
                fit->max_gap);
    if (listing)
        list_margins(&job, listing);
    return bl_ok(ctx);
}
