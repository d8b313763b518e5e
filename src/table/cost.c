#include "table/cost.h"

#include <math.h>

static const double MB = 1e6, FLOPS = 6e10;

/* Of one step of a collective, on a cluster's network or within a node. */
static const double LATENCY = 3e-6, BYTES_PER_SECOND = 4e9;

static double rare_share_of(const bl_shape *shape)
{
    int64_t largest = 0, rare = 0, all = 0;
    for (int c = 0; shape->counts && c < shape->classes.count; c++) {
        rare = BL_MAX(rare, BL_MIN(largest, shape->counts[c]));
        largest = BL_MAX(largest, shape->counts[c]);
        all += shape->counts[c];
    }
    return rare > 0 ? (double)rare / (double)all : 1 / fmax(2, shape->classes.count);
}

bl_rows_spread bl_spread_of(const bl_shape *shape, int ranks)
{
    return (bl_rows_spread){(double)shape->rows,
                            shape->columns,
                            shape->row_bytes,
                            shape->classes.count,
                            ranks,
                            rare_share_of(shape),
                            {shape->image[0], shape->image[1], shape->image[2]}};
}

bl_rows_spread bl_with_rows(bl_rows_spread table, double rows)
{
    table.rows = rows;
    return table;
}

bl_rows_spread bl_widened(bl_rows_spread table)
{
    table.row_bytes *= table.row_bytes == table.columns ? sizeof(float) : 1;
    return table;
}

double bl_widening_bytes(bl_rows_spread table)
{
    const double row_bytes = bl_widened(table).row_bytes;
    return row_bytes > table.row_bytes ? bl_rows_per_rank(table) * row_bytes : 0;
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

bl_need bl_need_time(double seconds, double longest)
{
    return (bl_need){0, seconds, seconds * longest};
}

double bl_seconds_to_total(double bytes, int ranks)
{
    return ranks > 1 ? LATENCY * (1 + ilogb(ranks)) + bytes / BYTES_PER_SECOND : 0;
}

static double outputs_of(bl_rows_spread table)
{
    return table.classes > 2 ? table.classes : 1;
}

bl_need bl_need_to_fit(const bl_fit_cost *cost, bl_fit_size size)
{
    if (cost->most_rows > 0)
        size.table.rows = fmin(size.table.rows, cost->most_rows);
    const bl_rows_spread table = size.table;
    double outputs = outputs_of(table), scores = outputs * size.folds;
    /* Folds share their passes over the rows, and so do outputs. */
    double effort = (0.75 + 0.25 * size.folds) * sqrt(outputs);
    bl_need work = bl_need_per_row(
        table, cost->row + cost->cell * table.columns + cost->score * scores + 8 * outputs,
        (cost->row_us + cost->cell_us * table.columns) * effort);
    if (cost->steps) {
        const bl_need steps = cost->steps(size);
        work = bl_need_then(work, bl_need_beside(work.memory, 1, steps));
    }
    double buffers = fmin(cost->buffer_mb * MB, 2 * MB + 3 * work.memory) +
                     fmin(cost->histogram_mb * table.columns * scores, 256) * MB;
    return bl_need_beside(buffers, 1, work);
}

bl_need bl_need_to_fit_centres(const bl_fit_cost *cost, bl_fit_size size, double most)
{
    const bl_rows_spread table = size.table;
    const int folds = size.folds;
    const double centres =
        cost->centres.option
            ? fmin((double)bl_option_integer(size.options, cost->centres.option), most)
            : 0;
    bl_need usual = bl_need_to_fit(cost, size);
    if (centres <= cost->centres.usual)
        return usual;
    double rows = bl_rows_per_rank(bl_with_rows(
        table, cost->centres.sample_rows > 0 ? fmin(table.rows, cost->centres.sample_rows * centres)
                                             : table.rows));
    double square = centres * centres;
    double bytes =
        (centres - cost->centres.usual) *
            (rows * cost->centres.row + 8 * BL_BLOCK_ROWS + 16 * table.columns) +
        square * (cost->centres.own_square +
                  (cost->centres.square + cost->centres.fold_square * folds) / table.ranks);
    double seconds =
        square *
        (cost->centres.grams * rows + cost->centres.solves * folds * centres / 3 / table.ranks) /
        FLOPS;
    return bl_need_then(bl_need_beside(bytes, centres / cost->centres.usual, usual),
                        bl_need_time(seconds, 1));
}

double bl_model_bytes(const bl_fit_cost *cost, bl_fit_size size)
{
    return (cost->model_kb * 1e3 + 64 * size.table.columns) * outputs_of(size.table) +
           (cost->model_bytes ? cost->model_bytes(size) : 0);
}
