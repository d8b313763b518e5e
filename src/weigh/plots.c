#include "weigh/plots.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "stats/sample.h"
#include "stats/sort.h"
#include "stats/sum.h"
#include "weigh/weights.h"

enum { PLOTTED_COLUMNS = 60, RANGE_ROWS = 1000, BINS = 32, NAMED_CATEGORIES = 15, RATIO_BINS = 40 };
enum { MISSING = BINS, SLOTS };

/* Shares are stored as whole millionths, which print short. */
static const double MILLION = 1e6;
/* The share of the values beyond each end of a range; the end bins take them. */
static const double OUTLYING = 0.005;
/* A positive column gets logarithmic bins if its median lies in this first part of its range. */
static const double SKEWED = 0.2;
static const double LOWEST_RATIO = 1e-4, HIGHEST_RATIO = 1e6, NARROWEST_RATIO = 1.25;

typedef struct binning {
    int column, bins;
    bool categorical, logarithmic;
    double from, to;
    double edge[BINS]; /* each bin's lower end, and infinity past the last; or each category */
} binning;

typedef struct tally {
    int64_t share, square;
} tally;

/* Collective. The plotted columns of at most RANGE_ROWS evenly spaced rows, on every rank. */
static bool share_plotted(bl_context *ctx, bl_pool *pool, const bl_table *table,
                          const binning *plans, int count, bl_table *out)
{
    const int64_t stride = BL_MAX(1, bl_divide_up(table->rows.total, RANGE_ROWS));
    double *own = BL_NEW(pool, double, (table->rows.count / stride + 1) * count);
    int64_t held = 0;
    for (int64_t row = 0; own && row < table->rows.count; row++) {
        if ((table->rows.first + row) % stride != 0)
            continue;
        for (int j = 0; j < count; j++)
            own[held * count + j] = bl_value(table, row, plans[j].column);
        held++;
    }
    *out = (bl_table){.columns = count, .type = BALLAST_FLOAT64};
    out->values = bl_allgather(ctx, pool, own, held, count * sizeof *own, &out->rows.count);
    return out->values != NULL;
}

static double value_at(const bl_keyed *sorted, int64_t position)
{
    return bl_double_of_key(sorted[position].key);
}

static void choose_range(const bl_keyed *sorted, int64_t count, binning *plan)
{
    const int64_t skipped = (int64_t)(OUTLYING * (double)count);
    const double low = count ? value_at(sorted, skipped) : 0;
    const double high = count ? value_at(sorted, count - 1 - skipped) : 0;
    bool whole = true;
    for (int64_t i = 0; i < count; i++)
        whole = whole && value_at(sorted, i) == rint(value_at(sorted, i));
    plan->bins = BINS;
    plan->from = low;
    plan->to = high;
    /* Narrow bins of whole numbers would take turns in being empty. */
    plan->logarithmic = low > (whole ? 9 : 0) && high > 10 * low &&
                        value_at(sorted, count / 2) - low < SKEWED * (high - low);
    if (!plan->logarithmic && (whole || high == low)) {
        const double width = ceil((high - low + 1) / BINS);
        plan->bins = (int)fmax(1, fmin(ceil((high - low + 1) / width), BINS));
        plan->from = low - 0.5;
        plan->to = plan->from + plan->bins * width;
    }
    for (int b = 1; b < BINS; b++) {
        const double along = (double)b / plan->bins;
        plan->edge[b] = plan->logarithmic ? low * bl_pow(high / low, along)
                                          : plan->from + along * (plan->to - plan->from);
        plan->edge[b] = b < plan->bins ? plan->edge[b] : INFINITY;
    }
}

/* The commonest categories, and a last bin for all others. */
static bool choose_categories(bl_context *ctx, const bl_keyed *sorted, int64_t count, binning *plan)
{
    bl_keyed runs[BL_SIDES * RANGE_ROWS];
    int distinct = 0;
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end].key == sorted[start].key)
            end++;
        runs[distinct++] = (bl_keyed){~(uint64_t)(end - start), start};
    }
    plan->bins = BL_MIN(distinct, NAMED_CATEGORIES) + 1;
    if (!bl_sort_local(ctx, runs, distinct))
        return false;
    for (int b = 0; b < plan->bins - 1; b++)
        plan->edge[b] = value_at(sorted, runs[b].id);
    return true;
}

static bool choose_bins(bl_context *ctx, const bl_table sample[BL_SIDES], binning *plans, int count)
{
    BL_SCRATCH(scratch, ctx);
    bl_table shared[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++)
        if (!share_plotted(ctx, scratch, &sample[side], plans, count, &shared[side]))
            return false;
    for (int j = 0; j < count; j++) {
        bl_keyed sorted[BL_SIDES * RANGE_ROWS] = {{0}};
        const int64_t finite = bl_sort_shared_column(ctx, shared, BL_SIDES, j, sorted);
        if (finite < 0)
            return false;
        if (!plans[j].categorical)
            choose_range(sorted, finite, &plans[j]);
        else if (!choose_categories(ctx, sorted, finite, &plans[j]))
            return false;
    }
    return true;
}

static int bin_of(const binning *plan, double value)
{
    int bin = 0;
    if (!isfinite(value))
        return MISSING;
    if (plan->categorical) {
        while (bin < plan->bins - 1 && plan->edge[bin] != value)
            bin++;
        return bin;
    }
    for (int step = BINS / 2; step > 0; step /= 2)
        bin += step * (value >= plan->edge[bin + step]);
    return bin;
}

/* Collective. Sets `key` of each of histograms to the shares of the table's weight. */
static bool add_series(bl_context *ctx, const bl_table *table, const binning *plans,
                       const char *key, json_t *histograms)
{
    const int count = (int)json_array_size(histograms);
    const double scale = bl_fixed_point_scale(2);
    tally bins[PLOTTED_COLUMNS][SLOTS] = {{{0}}};
    const double absolute = bl_absolute_weight(ctx, table);
    for (int64_t row = 0; absolute > 0 && isfinite(absolute) && row < table->rows.count; row++) {
        const double share = bl_row_weight(table, row) / absolute;
        const tally term = {(int64_t)(share * scale), (int64_t)(share * share * scale)};
        for (int j = 0; j < count; j++) {
            tally *bin = &bins[j][bin_of(&plans[j], bl_value(table, row, plans[j].column))];
            *bin = (tally){bin->share + term.share, bin->square + term.square};
        }
    }
    if (!bl_total(ctx, &bins[0][0].share, 2 * (int64_t)count * SLOTS))
        return false;
    for (int j = 0; j < count; j++) {
        int64_t net = 0, share[SLOTS] = {0}, error[SLOTS] = {0};
        for (int b = 0; b < SLOTS; b++)
            net += bins[j][b].share;
        for (int b = 0; (double)net > scale / MILLION && b < SLOTS; b++) {
            share[b] = llrint(MILLION * (double)bins[j][b].share / (double)net);
            error[b] = llrint(MILLION * sqrt((double)bins[j][b].square * scale) / (double)net);
        }
        json_object_set_new(json_array_get(histograms, (size_t)j), key,
                            json_pack("{so so sI}", "share", bl_json_integers(share, plans[j].bins),
                                      "se", bl_json_integers(error, plans[j].bins), "missing",
                                      (json_int_t)share[MISSING]));
    }
    return true;
}

static json_t *category_name(const bl_classes *categories, double value)
{
    for (int c = 0; c < categories->count; c++)
        if (value == (categories->codes ? (double)categories->codes[c] : c))
            return bl_json_text(categories->names[c]);
    return bl_json_real(value);
}

static json_t *describe_bins(const bl_column *column, const binning *plan)
{
    json_t *histogram = json_pack("{si so?}", "index", plan->column, "name",
                                  column->name ? bl_json_text(column->name) : NULL);
    if (!plan->categorical) {
        json_object_set_new(histogram, "range", bl_json_reals((double[]){plan->from, plan->to}, 2));
        json_object_set_new(histogram, "logarithmic", json_boolean(plan->logarithmic));
        return histogram;
    }
    json_t *names = json_array();
    for (int b = 0; b < plan->bins - 1; b++)
        json_array_append_new(names, category_name(&column->categories, plan->edge[b]));
    json_object_set_new(histogram, "categories", names);
    return histogram;
}

json_t *bl_feature_histograms(bl_context *ctx, const bl_table sample[BL_SIDES],
                              const bl_table *after, const bl_column_gap *gaps)
{
    BL_SCRATCH(scratch, ctx);
    const int count = BL_MIN(sample->columns, PLOTTED_COLUMNS);
    binning *plans = BL_NEW(scratch, binning, count);
    bl_keyed *order = BL_NEW(scratch, bl_keyed, sample->columns);
    for (int j = 0; order && j < sample->columns; j++)
        order[j] = (bl_keyed){~bl_key_of_double(gaps[j].ks), j};
    if (!plans || !order || !bl_sort_local(ctx, order, sample->columns))
        return NULL;
    for (int j = 0; j < count; j++)
        plans[j] = (binning){.column = (int)order[j].id,
                             .categorical = sample->column[order[j].id].categorical};
    if (!choose_bins(ctx, sample, plans, count))
        return NULL;
    json_auto_t *histograms = json_array();
    for (int j = 0; j < count; j++)
        json_array_append_new(histograms, describe_bins(&sample->column[order[j].id], &plans[j]));
    const bool done = add_series(ctx, &sample[BL_SOURCE], plans, "source", histograms) &&
                      add_series(ctx, &sample[BL_TARGET], plans, "target", histograms) &&
                      add_series(ctx, after, plans, "weighted", histograms);
    return done ? json_incref(histograms) : NULL;
}

json_t *bl_ratio_histogram(bl_context *ctx, const double *log_ratio, int64_t count, double clip)
{
    /* How far the values reach below and above 0. */
    double reach[2] = {bl_log(NARROWEST_RATIO), bl_log(NARROWEST_RATIO)};
    for (int64_t row = 0; row < count; row++) {
        reach[0] = BL_MAX(-log_ratio[row], reach[0]);
        reach[1] = BL_MAX(log_ratio[row], reach[1]);
    }
    if (!bl_allreduce(ctx, reach, 2, BL_MAX_DOUBLE))
        return NULL;
    const double from = fmax(-reach[0], bl_log(LOWEST_RATIO));
    const double to = fmin(reach[1], bl_log(HIGHEST_RATIO)), per_unit = RATIO_BINS / (to - from);
    int64_t rows[RATIO_BINS] = {0};
    for (int64_t row = 0; row < count; row++) {
        const double place = (log_ratio[row] - from) * per_unit;
        rows[place > 0 ? (int)BL_MIN(place, RATIO_BINS - 1) : 0]++;
    }
    if (!bl_total(ctx, rows, RATIO_BINS))
        return NULL;
    return json_pack("{s[ff] so so}", "range", bl_exp(from), bl_exp(to), "clip", bl_json_real(clip),
                     "rows", bl_json_integers(rows, RATIO_BINS));
}

json_t *bl_domain_roc(const bl_domain *domain)
{
    json_t *curves = bl_ranking_curves(&domain->ranking);
    json_object_del(curves, "precision");
    return curves;
}
