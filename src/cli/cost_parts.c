#include "cli/cost_parts.h"

#include <math.h>
#include <string.h>

static const double MB = 1e6, FLOPS = 6e10;

bl_rows_spread bl_spread_of(const bl_shape *shape, int ranks)
{
    return (bl_rows_spread){(double)shape->rows, shape->columns, shape->row_bytes,
                            shape->classes.count, ranks};
}

bl_rows_spread bl_with_rows(bl_rows_spread table, double rows)
{
    table.rows = rows;
    return table;
}

double bl_rows_per_rank(bl_rows_spread table)
{
    return fmin(table.rows, ceil(table.rows / BL_BLOCK_ROWS / table.ranks) * BL_BLOCK_ROWS);
}

double bl_fewest_rows(bl_rows_spread table)
{
    return fmax(0, table.rows / table.ranks - (table.ranks > 1 ? 2 * BL_BLOCK_ROWS : 0));
}

bl_need bl_need_then(bl_need first, bl_need second)
{
    return (bl_need){fmax(first.memory, second.memory), first.seconds + second.seconds,
                     first.slowest + second.slowest};
}

bl_need bl_need_beside(double bytes, double times, bl_need work)
{
    return (bl_need){work.memory + bytes, work.seconds * times, work.slowest * times};
}

bl_need bl_need_per_row(bl_rows_spread table, double bytes, double microseconds)
{
    double rows = bl_rows_per_rank(table), seconds = rows * microseconds * 1e-6;
    return (bl_need){rows * bytes, seconds, seconds};
}

/* What ranks spend on working together: rows move to the rank of their region and answers come
 * back, queries visit in bounded rounds, and every rank holds the outline of all regions. */
static double sharing_bytes(bl_rows_spread base, double queries, double list_bytes)
{
    if (base.ranks == 1)
        return 0;
    double own = bl_rows_per_rank(base);
    double rounds = fmin(24 * MB, 4 * queries * (base.row_bytes + list_bytes));
    double outline = fmin(base.ranks * 32.0, base.rows / 4) * (450 + 2 * base.columns);
    return 1.2 * own * (base.row_bytes + 40) + queries * list_bytes + rounds + outline;
}

bl_need bl_need_to_search(bl_rows_spread base, double queries, double k)
{
    double own = bl_rows_per_rank(base), asked = bl_rows_per_rank(bl_with_rows(base, queries));
    double list_bytes = 16 * (k + 1), code_bytes = base.columns <= 512 ? 1.5 : 2;
    double index =
        own * (72 + code_bytes * base.columns) + asked * 8 + sharing_bytes(base, asked, list_bytes);
    double memory = asked * list_bytes + fmax(index, asked * 16 * k);

    double building = own * (0.4 + 0.02 * base.columns) * 1e-6;
    double per_query = (0.8 + 0.15 * base.columns) * (0.8 + 0.07 * k) * 1e-6;
    double pruned = asked * per_query * pow(base.rows / 1e5, 0.25);
    double exhaustive = asked * base.rows * (16 + base.columns) * 4e-12;
    return (bl_need){memory, building + pruned, building + fmax(pruned, exhaustive)};
}

/* A score is one output of one fold's member. */
typedef struct fit_rate {
    const char *name;
    double buffer_mb;        /* on each rank, once there are rows enough to fill it */
    double histogram_mb;     /* per column and score */
    double row, cell, score; /* bytes for each row, and for each of its values and scores */
    double row_us, cell_us;  /* microseconds, likewise */
    double most_rows;        /* it fits a sample of so many; 0 for all rows */
    double model_kb;         /* per output */
} fit_rate;

static const fit_rate FIT_RATES[] = {
    /* The first also stands for names that are not listed. */
    {"auto", 17, 0.1, 80, 4, 10, 25, 1.5, 0, 2000},
    {"logistic", 2, 0, 2, 0, 3, 0.25, 0.025, 0, 1},
    {"squares", 2, 0, 2, 0, 3, 0.4, 0.06, 0, 2},
    {"boost", 4, 0.1, 56, 1, 10, 8, 1.2, 0, 2000},
    {"mlp", 17, 0, 32, 4, 3, 14, 0.3, 0, 50},
    {"isolation", 2, 0, 8, 0, 0, 0.3, 0.005, 0, 500},
    {"one-class", 4, 0, 1050, 4, 0, 22, 0.03, 102400, 50},
    {"energy", 12, 0, 16, 4, 0, 40, 2, 0, 200},
    {"ulsif", 20, 0.2, 40, 4, 0, 25, 0.1, 0, 0},
    {"kliep", 12, 0.2, 40, 4, 0, 40, 0.1, 0, 0},
    {"kmm", 20, 0.2, 40, 4, 0, 25, 0.1, 0, 0}};

static const fit_rate *rate_of(const char *name)
{
    for (int i = 0; i < BL_COUNT(FIT_RATES); i++)
        if (strcmp(FIT_RATES[i].name, name) == 0)
            return &FIT_RATES[i];
    return FIT_RATES;
}

static double outputs_of(bl_rows_spread table)
{
    return table.classes > 2 ? table.classes : 1;
}

bl_need bl_need_to_fit(const char *name, bl_rows_spread table, int folds)
{
    const fit_rate *rate = rate_of(name);
    if (rate->most_rows > 0)
        table.rows = fmin(table.rows, rate->most_rows);
    double outputs = outputs_of(table), scores = outputs * folds;
    /* Folds share their passes over the rows, and so do outputs. */
    double effort = (0.75 + 0.25 * folds) * sqrt(outputs);
    bl_need work = bl_need_per_row(
        table, rate->row + rate->cell * table.columns + rate->score * scores + 8 * outputs,
        (rate->row_us + rate->cell_us * table.columns) * effort);
    double buffers = fmin(rate->buffer_mb * MB, 2 * MB + 3 * work.memory) +
                     fmin(rate->histogram_mb * table.columns * scores, 256) * MB;
    return bl_need_beside(buffers, 1, work);
}

/* What follows from the number of centres, m, where FIT_RATES holds for the usual one. */
typedef struct centre_rate {
    const char *name;
    double usual;
    double sample_rows, row; /* rows fitted on, or 0 for all, and bytes in each, for every centre */
    double square, fold_square, shared_square; /* bytes for each of m x m numbers */
    double grams, solves; /* passes that take m x m steps a row, and factorisations */
} centre_rate;

static const centre_rate CENTRE_RATES[] = {{"ulsif", 400, 0, 0, 12, 4, 8, 3, 20},
                                           {"kmm", 400, 0, 0, 20, 0, 8, 5, 5},
                                           {"kliep", 400},
                                           {"one-class", 256, 400, 4, 8, 0, 0, 0, 10}};

bl_need bl_need_to_fit_centres(const char *name, bl_rows_spread table, int folds, double centres)
{
    const centre_rate *rate = NULL;
    for (int i = 0; i < BL_COUNT(CENTRE_RATES); i++)
        rate = strcmp(CENTRE_RATES[i].name, name) == 0 ? &CENTRE_RATES[i] : rate;
    bl_need usual = bl_need_to_fit(name, table, folds);
    if (!rate || centres <= rate->usual)
        return usual;
    double rows = bl_rows_per_rank(bl_with_rows(
        table, rate->sample_rows > 0 ? fmin(table.rows, rate->sample_rows * centres) : table.rows));
    double square = centres * centres;
    double bytes =
        (centres - rate->usual) * (rows * rate->row + 8 * BL_BLOCK_ROWS + 16 * table.columns) +
        square * (rate->square + rate->fold_square * folds + rate->shared_square / table.ranks);
    double seconds =
        square * (rate->grams * rows + rate->solves * folds * centres / 3 / table.ranks) / FLOPS;
    return bl_need_then(bl_need_beside(bytes, centres / rate->usual, usual),
                        (bl_need){0, seconds, seconds});
}

double bl_model_bytes(const char *name, bl_rows_spread table)
{
    return (rate_of(name)->model_kb * 1e3 + 64 * table.columns) * outputs_of(table);
}
