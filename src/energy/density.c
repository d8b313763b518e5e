#include "energy/density.h"

#include <math.h>

#include "base/elementary.h"

static bool score_points(bl_context *ctx, const bl_density *density, const bl_table *table,
                         double *log_density)
{
    BL_SCRATCH(scratch, ctx);
    const int d = density->space.columns;
    const double log_gaussian_volume = d * bl_log(2 * M_PI) / 2;
    float *points = BL_NEW(scratch, float, BL_BLOCK_ROWS *d);
    bl_energy_field field;
    if (!points || !bl_field_for(scratch, d, density->base, density->network, &field))
        return false;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        const int count = (int)BL_MIN(table->rows.count - row, BL_BLOCK_ROWS);
        float tilt[BL_BLOCK_ROWS] = {0}, base[BL_BLOCK_ROWS];
        if (!bl_space_encode(ctx, &density->space, table, row, count, points, log_density + row))
            return false;
        bl_frames_density(ctx, &field.frames, points, count, base);
        if (density->network)
            bl_field_tilt(ctx, &field, points, NULL, count, tilt, NULL);
        for (int i = 0; i < count; i++)
            log_density[row + i] += (double)tilt[i] + (double)base[i] - log_gaussian_volume;
    }
    return true;
}

bool bl_density_score(bl_context *ctx, const bl_density *density, const bl_table *table,
                      double *log_density)
{
    if (density->codec.code == 0)
        return score_points(ctx, density, table, log_density);
    BL_SCRATCH(scratch, ctx);
    double *log_ratio = BL_NEW(scratch, double, table->rows.count);
    bl_table codes;
    if (!log_ratio || !bl_codec_encode(scratch, &density->codec, table, &codes, log_ratio) ||
        !score_points(ctx, density, &codes, log_density))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        log_density[row] += log_ratio[row];
    return true;
}

bl_figure bl_density_mean_score(bl_context *ctx, const bl_density *density, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    double *scores = BL_NEW(scratch, double, table->rows.count);
    const bool scored = scores && bl_density_score(ctx, density, table, scores);
    return scored ? bl_weighted_mean(ctx, table, NULL, scores) : (bl_figure){NAN, NAN};
}
