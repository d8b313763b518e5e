#include "table/cost.h"

#include <math.h>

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

static double outputs_of(bl_rows_spread table)
{
    return table.classes > 2 ? table.classes : 1;
}

bl_need bl_need_to_fit(const bl_fit_cost *cost, bl_rows_spread table, int folds)
{
    if (cost->most_rows > 0)
        table.rows = fmin(table.rows, cost->most_rows);
    double outputs = outputs_of(table), scores = outputs * folds;
    /* Folds share their passes over the rows, and so do outputs. */
    double effort = (0.75 + 0.25 * folds) * sqrt(outputs);
    bl_need work = bl_need_per_row(
        table, cost->row + cost->cell * table.columns + cost->score * scores + 8 * outputs,
        (cost->row_us + cost->cell_us * table.columns) * effort);
    double buffers = fmin(cost->buffer_mb * MB, 2 * MB + 3 * work.memory) +
                     cost->fold_mb * folds * MB +
                     fmin(cost->histogram_mb * table.columns * scores, 256) * MB;
    return bl_need_beside(buffers, 1, work);
}

bl_need bl_need_to_fit_centres(const bl_fit_cost *cost, bl_options *options, bl_rows_spread table,
                               int folds, double most)
{
    const double centres =
        cost->centres.option ? fmin((double)bl_option_integer(options, cost->centres.option), most)
                             : 0;
    bl_need usual = bl_need_to_fit(cost, table, folds);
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
                        (bl_need){0, seconds, seconds});
}

double bl_model_bytes(const bl_fit_cost *cost, bl_rows_spread table)
{
    return (cost->model_kb * 1e3 + 64 * table.columns) * outputs_of(table);
}
