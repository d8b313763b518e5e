#include "resample/spectra.h"

#include <math.h>

#include "comm/collective.h"

enum { PLOTTED_AXES = 6, PLOTTED_CATEGORIES = 12, PLOT_STRIDE = BL_GRID_BINS / 64 };

/* Shares are stored as whole millionths, which print short. */
static const double MILLION = 1e6;

const double *bl_spectrum_of(bl_pool *pool, const bl_grid *grid, bl_points points,
                             const int64_t *times)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t bins = 0, total = 0;
    for (int j = 0; j < grid->axis_count; j++)
        bins += grid->axes[j].bins;
    int64_t *counts = BL_NEW(scratch, int64_t, bins), *own = counts;
    double *shares = BL_NEW(pool, double, bins);
    if (!bl_ok(pool->ctx))
        return NULL;
    for (int j = 0; j < grid->axis_count; own += grid->axes[j++].bins)
        for (int64_t i = 0; i < points.count; i++)
            own[grid->axes[j].bin[points.rows[i]]] += times ? times[i] : 1;
    if (!bl_total(pool->ctx, counts, bins))
        return NULL;
    for (int b = 0; b < grid->axes->bins; b++)
        total += counts[b];
    for (int64_t b = 0; b < bins; b++)
        shares[b] = (double)counts[b] / (double)total;
    return shares;
}

void bl_spectrum_distances(const bl_grid *grid, const double *spectrum, const double *reference,
                           double *distances)
{
    for (int j = 0; j < grid->axis_count; j++) {
        double gap = 0;
        distances[j] = 0;
        for (int b = 0; b < grid->axes[j].bins; b++) {
            gap = (grid->axes[j].categorical ? 0 : gap) + (*spectrum++ - *reference++);
            distances[j] = fmax(distances[j], fabs(gap));
        }
    }
}

static json_t *category_json(const bl_column *column, double code)
{
    return code >= 0 && code < column->categories.count
               ? bl_json_text(column->categories.names[(int)code])
               : bl_json_real(code);
}

json_t *bl_spectrum_plots(const bl_grid *grid, const bl_table *table)
{
    json_t *plots = json_array();
    for (int j = 0; j < BL_MIN(grid->axis_count, PLOTTED_AXES); j++) {
        const bl_grid_axis *axis = &grid->axes[j];
        json_t *at = json_array();
        for (int b = 0; axis->categorical && b < BL_MIN(axis->bins, PLOTTED_CATEGORIES); b++)
            json_array_append_new(at, category_json(&table->column[j], axis->start[b]));
        for (int b = 0; !axis->categorical && b < axis->bins; b += PLOT_STRIDE)
            json_array_append_new(at, bl_json_real(axis->start[b]));
        json_array_append_new(
            plots, json_pack("{so so s[] s[]}", "name", bl_json_text(table->column[j].name),
                             axis->categorical ? "categories" : "x", at, "before", "after"));
    }
    return plots;
}

/* A curve has each category's share, or the share at or above each position. */
void bl_plot_spectrum(json_t *plots, const bl_grid *grid, const char *stage, const char *name,
                      const double *spectrum)
{
    for (size_t j = 0; j < json_array_size(plots); spectrum += grid->axes[j++].bins) {
        const bl_grid_axis *axis = &grid->axes[j];
        json_t *curve = json_array();
        double above = 1;
        for (int b = 0; b < axis->bins; above -= spectrum[b++])
            if (axis->categorical ? b < PLOTTED_CATEGORIES : b % PLOT_STRIDE == 0)
                json_array_append_new(
                    curve,
                    json_integer(llrint(MILLION * (axis->categorical ? spectrum[b] : above))));
        json_array_append_new(json_object_get(json_array_get(plots, j), stage),
                              json_pack("{so so}", "class", bl_json_text(name), "share", curve));
    }
}
