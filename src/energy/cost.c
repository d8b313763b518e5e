#include "energy/cost.h"

#include "energy/data.h"
#include "energy/frames_fit.h"

static bl_codec codec_of(bl_fit_size size)
{
    return bl_codec_for((int)size.table.columns, size.table.image,
                        (int)bl_option_integer(size.options, &bl_code_option));
}

double bl_energy_model_bytes(bl_fit_size size)
{
    const bl_codec codec = codec_of(size);
    const int d = bl_modelled_columns(&codec);
    const int most = (int)bl_option_integer(size.options, &bl_gaussians_option);
    return 8.0 * (1 + bl_count_frames(BL_MAX(d, 1), size.table.rows, most)) *
               bl_gaussian_values(d) +
           (codec.code > 0 ? 4 * (double)bl_codec_size(&codec) : 0);
}

/* Every rank holds its lanes' rows, Adam's state, and the maps of one batch. */
static bl_need need_of_codec(const bl_codec *codec, int iterations, bl_rows_spread table)
{
    const double product_seconds = 2.5e-11, bytes_per_parameter = 44, bytes_per_value = 500;
    const double parameters = (double)bl_codec_size(codec), batch = bl_codec_batch(codec);
    const double row_seconds = product_seconds * bl_codec_products(codec);
    const int64_t lanes = bl_count_lanes((int64_t)table.rows, BL_CODEC_LANES);
    const double lane_seconds = 3 * batch * row_seconds + 1e-9 * parameters;
    const double step = (double)bl_divide_up(lanes, table.ranks) * lane_seconds +
                        2e-9 * parameters + bl_seconds_to_total(8 * parameters, table.ranks);
    return bl_need_beside(table.row_bytes * bl_rows_per_rank(table) +
                              bytes_per_parameter * parameters +
                              bytes_per_value * batch * codec->columns,
                          1,
                          bl_need_time(BL_CODEC_STEPS_PER_ITERATION * (double)iterations * step +
                                           2 * row_seconds * bl_rows_per_rank(table),
                                       1));
}

/* A step takes a batch from each lane, whatever the rows, and passes over it for each layer and
 * each leap. */
bl_need bl_need_of_energy_steps(bl_fit_size size)
{
    const double judging_seconds = 0.45;
    const bl_energy_settings settings = bl_option_energy(size.options);
    const bl_codec codec = codec_of(size);
    const double sides = size.of_sides ? 2 : 1;
    const bl_rows_spread side = bl_with_rows(size.table, size.table.rows / sides);
    const int64_t lanes = bl_count_lanes((int64_t)side.rows, BL_ENERGY_LANES);
    const double layer = settings.dynamics.kind == BL_GENERALIZED ? 0.7 : 0.35;
    const double batch =
        (0.6e-3 + 1.1e-5 * bl_modelled_columns(&codec)) *
        (1 + layer * settings.dynamics.layers + 0.2 * settings.moves.count * settings.moves.leaps);
    const double steps = settings.iterations * (double)bl_divide_up(lanes, size.table.ranks);
    const double points = 8.0 * bl_modelled_columns(&codec);
    const bl_need tilts =
        bl_need_beside(points * bl_rows_per_rank(size.table), 1,
                       bl_need_time(sides * size.folds * (steps * batch + judging_seconds), 1));
    return codec.code > 0 ? bl_need_then(need_of_codec(&codec, settings.iterations, side), tilts)
                          : tilts;
}
