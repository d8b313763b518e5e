/* Four consecutive stretches of b rows give a contrast: the sum over the outer two less that over
 * the inner two. Its variance per row is the same for every b if rows are independent, and grows
 * with b for as long as they are correlated. Sorting leaves it alone: a smooth trend cancels, and
 * the few steps between classes do not move a median. */
#include "stats/units.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "kernel/columns.h"
#include "stats/sample.h"

enum {
    MOST_COLUMNS = BL_LEVELLED_COLUMNS,
    LEVELS = 1 << 20, /* values become whole numbers up to this, whose sums are exact */
    SAMPLE_ROWS = 1024,
    TAIL_PARTS = 50, /* values beyond the outer 1 / TAIL_PARTS of each side are pulled in */
    MOST_CONTRASTS = 1024,
    FEWEST_CONTRASTS = 60, /* of a scale above the first few */
    FIRST_SCALES = 3,
    PAIRS = 4096,
    FEWEST_TIED_PAIRS = 32,
    REACHES_PER_RUN = 32,
    USUAL_RUNS = 40,
    FEWEST_RUNS = 5,
    FEWEST_ROWS = 64
};

/* The median of a squared normal deviate, and its relative error times the root of the count. */
static const double MEDIAN_SQUARE = 0.455, MEDIAN_NOISE = 2.33;
static const double SIGNIFICANT_ERRORS = 3.5, LEAST_GROWTH = 1.1;
/* A random walk's contrasts have about b^2 / rows of its variance; sorting leaves far less. */
static const double LEAST_OF_WALK = 0.03;
static const double UNSORTED_SHARE = 0.05;
/* In variances of a row, summed over the columns. Beyond it a model knows a run by its neighbours.
 */
static const double MOST_SHARED = 0.5;

typedef struct probe {
    bl_context *ctx;
    const bl_table *table;
    bl_levels levels;
    int scales; /* scale s has stretches of 2^s rows */
    double variance[MOST_COLUMNS];
    int64_t *contrast; /* scales x MOST_CONTRASTS x columns */
    int64_t run_sum[USUAL_RUNS][MOST_COLUMNS];
} probe;

static int64_t places_at(const probe *p, int scale)
{
    return p->table->rows.total >> (scale + 2);
}

/* Of the places for four stretches, one in this many is used. */
static int64_t spacing_at(const probe *p, int scale)
{
    return bl_divide_up(places_at(p, scale), MOST_CONTRASTS);
}

static int64_t *contrasts_at(const probe *p, int scale)
{
    return p->contrast + (int64_t)scale * MOST_CONTRASTS * p->levels.columns;
}

/* The probed columns of some rows, on every rank. */
static bool share_probed(const probe *p, bl_pool *pool, const int64_t *ids, int64_t count,
                         bl_table *out)
{
    double *values = BL_NEW(pool, double, count * p->levels.columns);
    *out = (bl_table){{.total = count, .count = count}, p->levels.columns, BALLAST_FLOAT64, values};
    if (!ids || !values)
        return false;
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < p->levels.columns && bl_layout_holds(p->table->rows, ids[i]); c++)
            values[i * p->levels.columns + c] =
                bl_value(p->table, ids[i] - p->table->rows.first, p->levels.column[c]);
    return bl_allreduce(p->ctx, values, count * (int64_t)bl_row_bytes(out), BL_OR_BYTES);
}

/* Whether the pairs that are still tied run one way in this column. If so, it breaks their ties. */
static bool is_sort_key(const bl_table *pairs, int column, bool *tied, int64_t *ties)
{
    int64_t rises = 0, falls = 0;
    for (int64_t i = 0; i < PAIRS; i++) {
        const double first = bl_value(pairs, 2 * i, column),
                     next = bl_value(pairs, 2 * i + 1, column);
        rises += tied[i] && first < next;
        falls += tied[i] && first > next;
    }
    if (rises + falls == 0 ||
        (double)BL_MIN(rises, falls) > UNSORTED_SHARE * (double)(rises + falls))
        return false;
    for (int64_t i = 0; i < PAIRS; i++)
        tied[i] &= bl_value(pairs, 2 * i, column) == bl_value(pairs, 2 * i + 1, column);
    *ties -= rises + falls;
    return true;
}

/* Leaves out the columns that the rows are sorted by, one within the ties of another. */
static bool drop_sort_keys(probe *p)
{
    BL_SCRATCH(scratch, p->ctx);
    const bl_stream stream = bl_stream_for(0, "series.pairs");
    int64_t *ids = BL_NEW(scratch, int64_t, 2 * (int64_t)PAIRS), ties = PAIRS;
    bool tied[PAIRS];
    for (int64_t i = 0; ids && i < PAIRS; i++) {
        const int64_t lag = (int64_t)1 << (i % p->scales);
        ids[2 * i] = bl_random_below(stream, i, 0, p->table->rows.total - lag);
        ids[2 * i + 1] = ids[2 * i] + lag;
        tied[i] = true;
    }
    bl_table pairs;
    if (!share_probed(p, scratch, ids, 2 * (int64_t)PAIRS, &pairs))
        return false;
    int place[MOST_COLUMNS];
    for (int c = 0; c < p->levels.columns; c++)
        place[c] = c;
    for (int c = 0; c < p->levels.columns && ties >= FEWEST_TIED_PAIRS; c++) {
        if (is_sort_key(&pairs, place[c], tied, &ties)) {
            p->levels.column[c] = p->levels.column[--p->levels.columns];
            place[c] = place[p->levels.columns];
            c = -1;
        }
    }
    return true;
}

static int32_t level_of(const probe *p, int c, double value)
{
    const double level = (value - p->levels.low[c]) * p->levels.gain[c];
    return (int32_t)BL_MIN(BL_MAX(level, 0), LEVELS);
}

static bool choose_levels(probe *p)
{
    BL_SCRATCH(scratch, p->ctx);
    bl_keyed sorted[SAMPLE_ROWS];
    bl_table shared;
    int64_t ids[SAMPLE_ROWS];
    const int64_t total = p->table->rows.total, rows = BL_MIN(total, SAMPLE_ROWS);
    for (int64_t i = 0; i < rows; i++)
        ids[i] = bl_random_permute(bl_stream_for(0, "series.sample"), i, total);
    if (!share_probed(p, scratch, ids, rows, &shared))
        return false;
    for (int c = 0; c < p->levels.columns; c++) {
        const int64_t count = bl_sort_shared_column(p->ctx, &shared, 1, c, sorted);
        if (count <= 0)
            continue;
        p->levels.low[c] = bl_double_of_key(sorted[count / TAIL_PARTS].key);
        const double range =
            bl_double_of_key(sorted[count - 1 - count / TAIL_PARTS].key) - p->levels.low[c];
        p->levels.gain[c] = isfinite(LEVELS / range) ? LEVELS / range : 0;
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < count; i++) {
            const double level = level_of(p, c, bl_double_of_key(sorted[i].key));
            sum += level / (double)count;
            squares += level * level / (double)count;
        }
        p->variance[c] = squares - sum * sum;
    }
    return bl_ok(p->ctx);
}

/* running[i] holds the sums over the first i rows of a block, which starts at the id `first`. */
static void add_block(const probe *p, int32_t (*running)[MOST_COLUMNS], int64_t first, int64_t rows)
{
    for (int scale = 0; scale < p->scales; scale++) {
        const int64_t length = (int64_t)1 << scale, spacing = spacing_at(p, scale);
        const int64_t last = BL_MIN((first + rows - 1) / (4 * length), places_at(p, scale) - 1);
        for (int64_t used = bl_divide_up(first / (4 * length), spacing); used * spacing <= last;
             used++) {
            int64_t *contrast = contrasts_at(p, scale) + used * p->levels.columns, edge[5];
            for (int e = 0; e < 5; e++)
                edge[e] = BL_MIN(BL_MAX((4 * used * spacing + e) * length - first, 0), rows);
            for (int c = 0; c < p->levels.columns; c++)
                contrast[c] += (int64_t)running[edge[4]][c] - running[edge[0]][c] -
                               2 * ((int64_t)running[edge[3]][c] - running[edge[1]][c]);
        }
    }
}

static void add_to_runs(probe *p, int32_t (*running)[MOST_COLUMNS], int64_t first, int64_t rows)
{
    const int64_t length = p->table->rows.total / USUAL_RUNS;
    for (int64_t run = first / length; run < USUAL_RUNS && run * length < first + rows; run++) {
        const int64_t from = BL_MAX(run * length - first, 0),
                      to = BL_MIN((run + 1) * length - first, rows);
        for (int c = 0; c < p->levels.columns; c++)
            p->run_sum[run][c] += running[to][c] - running[from][c];
    }
}

static bool sum_contrasts(bl_pool *pool, probe *p)
{
    const bl_table *table = p->table;
    const int64_t size = (int64_t)p->scales * MOST_CONTRASTS * p->levels.columns;
    int32_t(*running)[MOST_COLUMNS] = bl_alloc(pool, BL_BLOCK_ROWS + 1, sizeof *running);
    p->contrast = BL_NEW(pool, int64_t, size);
    float *spare =
        BL_NEW(pool, float, bl_holds_bytes(table) ? (int64_t)BL_BLOCK_ROWS * table->columns : 0);
    if (!running || !p->contrast || !spare)
        return false;
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        const int64_t rows = BL_MIN(BL_BLOCK_ROWS, table->rows.count - first);
        p->ctx->kernels->columns->run_levels(bl_cells_of(table, first, rows, spare), &p->levels,
                                             running);
        add_block(p, running, table->rows.first + first, rows);
        add_to_runs(p, running, table->rows.first + first, rows);
    }
    return bl_total(p->ctx, p->contrast, size) &&
           bl_total(p->ctx, *p->run_sum, (int64_t)USUAL_RUNS * MOST_COLUMNS);
}

/* The variance per row of one column's contrasts. Steps between classes inflate their mean square,
 * and discrete values can inflate their median, so the smaller counts. */
static double variance_at(const probe *p, int c, int scale, int64_t count)
{
    bl_keyed sizes[MOST_CONTRASTS];
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const double contrast = (double)contrasts_at(p, scale)[i * p->levels.columns + c];
        sizes[i] = (bl_keyed){bl_key_of_double(contrast * contrast), i};
        squares += contrast * contrast;
    }
    squares /= (double)count;
    if (scale > 0 && bl_sort_local(p->ctx, sizes, count))
        squares = fmin(squares, bl_double_of_key(sizes[count / 2].key) / MEDIAN_SQUARE);
    return ldexp(squares, -scale - 2);
}

/* The stretch at which a column's variance has done most of its growing; 0 if it does not grow. */
static int64_t reach_of(const probe *p, int c)
{
    double variance[64], most = 0;
    for (int scale = 0; scale < p->scales; scale++) {
        const int64_t count = bl_divide_up(places_at(p, scale), spacing_at(p, scale));
        const double noise = MEDIAN_NOISE / sqrt((double)count);
        const double walk = ldexp(p->variance[c], 2 * scale) / (double)p->table->rows.total;
        variance[scale] = variance_at(p, c, scale, count);
        if (variance[scale] > variance[0] * LEAST_GROWTH * bl_exp(SIGNIFICANT_ERRORS * noise) &&
            variance[scale] > LEAST_OF_WALK * walk)
            most = BL_MAX(most, variance[scale]);
    }
    for (int scale = 1; most > 0 && scale < p->scales; scale++)
        if (variance[scale] >= (variance[0] + most) / 2)
            return (int64_t)1 << scale;
    return 0;
}

/* What the means of neighbouring runs have in common, when the table is cut into so many. */
static double shared_by_neighbors(const probe *p, int runs)
{
    const int joined = USUAL_RUNS / runs;
    const int64_t length = p->table->rows.total / USUAL_RUNS * joined;
    double shared = 0;
    for (int c = 0; c < p->levels.columns; c++) {
        double mean[USUAL_RUNS] = {0}, centre = 0, far = 0, near = 0;
        for (int run = 0; run < USUAL_RUNS; run++)
            mean[run / joined] += (double)p->run_sum[run][c] / (double)length;
        for (int run = 0; run < runs; run++)
            centre += mean[run] / runs;
        for (int run = 0; run < runs; run++) {
            far += (mean[run] - centre) * (mean[run] - centre);
            near += run > 0 ? (mean[run] - mean[run - 1]) * (mean[run] - mean[run - 1]) / 2 : 0;
        }
        shared += p->variance[c] > 0 ? (far - near) / (runs - 1) / p->variance[c] : 0;
    }
    return shared;
}

bool bl_run_length(bl_context *ctx, const bl_table *table, bool unalike, int64_t *length)
{
    BL_SCRATCH(scratch, ctx);
    probe p = {ctx, table, {BL_MIN(table->columns, MOST_COLUMNS), LEVELS}, FIRST_SCALES};
    *length = 1;
    if (table->rows.total < FEWEST_ROWS)
        return true;
    while (places_at(&p, p.scales) >= FEWEST_CONTRASTS)
        p.scales++;
    for (int c = 0; c < p.levels.columns; c++)
        p.levels.column[c] = (int)((int64_t)c * table->columns / p.levels.columns);
    if (!drop_sort_keys(&p) || !choose_levels(&p) || !sum_contrasts(scratch, &p))
        return false;
    int64_t reach = 0;
    for (int c = ctx->rank; c < p.levels.columns; c += ctx->ranks) {
        const int64_t own = reach_of(&p, c);
        reach = BL_MAX(reach, own);
    }
    if (!bl_allreduce(ctx, &reach, 1, BL_MAX_INT64))
        return false;
    if (reach == 0)
        return true;
    int runs = USUAL_RUNS;
    *length = BL_MIN(reach * REACHES_PER_RUN, bl_divide_up(table->rows.total, runs));
    if (*length == reach * REACHES_PER_RUN)
        return true;
    while (unalike && runs > FEWEST_RUNS && shared_by_neighbors(&p, runs) > MOST_SHARED)
        runs /= 2;
    *length = bl_divide_up(table->rows.total, runs);
    return true;
}
