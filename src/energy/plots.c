#include "energy/plots.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "energy/gallery.h"
#include "learn/population.h"
#include "stats/sort.h"
#include "table/result.h"

enum { DRAWN = 1024, SHOWN = 250, BINS = 30, CELLS = 32 };
enum { DATA, MODEL, SIDES };
enum { X, Y, ENERGY, MEASURES };

static const char *const side_names[SIDES] = {"data", "model"};

/* Ranges leave out this share of the values at each end, and then widen by a tenth. */
static const double outlying = 0.005, margin = 0.1;

typedef struct cloud {
    double (*point)[MEASURES];
    int64_t count;
} cloud;

typedef struct span {
    double from, to;
} span;

/* The plane shows the first two columns, counting discrete ones last. */
static int shown_column(const bl_energy_space *space, int axis)
{
    int passed = 0;
    for (int discrete = 0; discrete <= 1; discrete++) {
        for (int j = 0; j < space->columns; j++) {
            if (space->axis[j].discrete == discrete && passed++ == axis)
                return j;
        }
    }
    return 0;
}

/* Collective. All of a small table's rows, on every rank. */
static bool share_cloud(bl_context *ctx, bl_pool *pool, const bl_energy_fit *fit,
                        const bl_table *table, cloud *out)
{
    const int64_t count = table->rows.count;
    double *score = BL_NEW(pool, double, count);
    double(*own)[MEASURES] = bl_alloc(pool, count, sizeof *own);
    if (!score || !own || !bl_density_score(ctx, &fit->density, table, score))
        return false;
    for (int64_t row = 0; row < count; row++) {
        own[row][X] = bl_value(table, row, shown_column(&fit->density.space, X));
        own[row][Y] = bl_value(table, row, shown_column(&fit->density.space, Y));
        own[row][ENERGY] = fit->log_z - score[row];
    }
    out->point = bl_allgather(ctx, pool, own, count, sizeof *own, &out->count);
    return out->point != NULL;
}

static bool span_of(bl_context *ctx, const cloud *clouds, int measure, span *range)
{
    bl_keyed sorted[SIDES * DRAWN] = {{0}};
    int count = 0;
    for (int side = 0; side < SIDES; side++) {
        for (int64_t i = 0; i < clouds[side].count; i++, count++)
            sorted[count] = (bl_keyed){bl_key_of_double(clouds[side].point[i][measure]), count};
    }
    if (!bl_sort_local(ctx, sorted, count))
        return false;
    const int skipped = (int)(outlying * count);
    const double low = bl_double_of_key(sorted[skipped].key);
    const double high = bl_double_of_key(sorted[count - 1 - skipped].key);
    const double extra = high > low ? margin * (high - low) : 1;
    *range = (span){low - extra, high + extra};
    return true;
}

static double cell_centre(span range, int cell)
{
    return range.from + (range.to - range.from) * (cell + 0.5) / CELLS;
}

static json_t *histograms(const cloud *clouds, span range)
{
    json_t *energies =
        json_pack("{so}", "range", bl_json_reals((double[]){range.from, range.to}, 2));
    for (int side = 0; side < SIDES; side++) {
        int64_t counts[BINS] = {0};
        for (int64_t i = 0; i < clouds[side].count; i++) {
            double place = (clouds[side].point[i][ENERGY] - range.from) / (range.to - range.from);
            counts[(int)fmin(fmax(place * BINS, 0), BINS - 1)]++;
        }
        json_object_set_new(energies, side_names[side], bl_json_integers(counts, BINS));
    }
    return energies;
}

static bool exact_grid(bl_context *ctx, const bl_energy_fit *fit, const span *range, double *grid)
{
    const int x = shown_column(&fit->density.space, X);
    double centres[CELLS * CELLS][2];
    for (int cell = 0; cell < CELLS * CELLS; cell++) {
        centres[cell][x] = cell_centre(range[X], cell % CELLS);
        centres[cell][1 - x] = cell_centre(range[Y], cell / CELLS);
    }
    const bl_table table = {
        .rows.count = CELLS * CELLS, .columns = 2, .type = BALLAST_FLOAT64, .values = centres};
    if (!bl_density_score(ctx, &fit->density, &table, grid))
        return false;
    for (int cell = 0; cell < CELLS * CELLS; cell++)
        grid[cell] = bl_exp(grid[cell] - fit->log_z);
    return true;
}

/* With more columns the density of two has no closed form, so each sample adds a Gaussian that is
 * one cell wide. */
static void smoothed_grid(cloud samples, const span *range, double *grid)
{
    for (int64_t i = 0; i < samples.count; i++) {
        double bump[2][CELLS];
        for (int axis = X; axis <= Y; axis++) {
            const double width = (range[axis].to - range[axis].from) / CELLS;
            for (int cell = 0; cell < CELLS; cell++) {
                double gap = (samples.point[i][axis] - cell_centre(range[axis], cell)) / width;
                bump[axis][cell] = bl_exp(-gap * gap / 2) / (width * sqrt(2 * M_PI));
            }
        }
        for (int cell = 0; cell < CELLS * CELLS; cell++)
            grid[cell] += bump[X][cell % CELLS] * bump[Y][cell / CELLS] / (double)samples.count;
    }
}

static json_t *plane(const cloud *clouds, const span *range, const double *grid)
{
    json_t *out =
        json_pack("{sososo}", "x_range", bl_json_reals((double[]){range[X].from, range[X].to}, 2),
                  "y_range", bl_json_reals((double[]){range[Y].from, range[Y].to}, 2), "density",
                  bl_json_matrix(grid, CELLS, CELLS));
    for (int side = 0; side < SIDES; side++) {
        json_t *points = json_array();
        for (int64_t i = 0; i < BL_MIN(clouds[side].count, SHOWN); i++)
            json_array_append_new(points, bl_json_reals(clouds[side].point[i], 2));
        json_object_set_new(out, side_names[side], points);
    }
    return out;
}

static bool add_plane(bl_context *ctx, const bl_energy_fit *fit, const bl_table *table,
                      const cloud *clouds, const span *range, json_t *plots)
{
    BL_SCRATCH(scratch, ctx);
    double grid[CELLS * CELLS] = {0};
    if (table->columns > 2)
        smoothed_grid(clouds[MODEL], range, grid);
    else if (!exact_grid(ctx, fit, range, grid))
        return false;
    json_t *shown = plane(clouds, range, grid);
    json_object_set_new(plots, "plane", shown);
    json_object_set_new(shown, "exact", json_boolean(table->columns == 2));
    for (int axis = X; axis <= Y; axis++) {
        const int j = shown_column(&fit->density.space, axis);
        const char *name = table->column[j].name;
        name = name ? name : bl_format(scratch, "column %d", j);
        json_object_set_new(shown, axis == X ? "x_name" : "y_name", bl_json_text(name ? name : ""));
    }
    return bl_ok(ctx);
}

/* samples are codes, if there is a codec. */
static bool add_gallery(bl_context *ctx, const bl_codec *codec, bl_table samples, json_t *plots)
{
    BL_SCRATCH(scratch, ctx);
    bl_table images = samples;
    samples.rows = bl_layout_of(ctx, BL_GALLERY_IMAGES);
    if (codec->code > 0 && !bl_codec_decode(scratch, codec, &samples, (bl_stream){0}, &images))
        return false;
    json_object_set_new(plots, "gallery", bl_gallery(ctx, codec, &images));
    return bl_ok(ctx);
}

bool bl_energy_plots(bl_context *ctx, const bl_energy_fit *fit, const bl_table *table,
                     uint64_t seed, json_t *plots)
{
    BL_SCRATCH(scratch, ctx);
    const bl_codec *codec = &fit->density.codec;
    bl_energy_fit inner = *fit;
    bl_table data, samples;
    cloud clouds[SIDES];
    span range[MEASURES];
    inner.density.codec.code = 0;
    if (!bl_sample_population(ctx, scratch, table, seed, DRAWN, &data) ||
        (codec->code > 0 && !bl_codec_encode(scratch, codec, &data, &data, NULL)) ||
        !bl_density_sample(ctx, scratch, &inner.density, DRAWN, BL_DEFAULT_REFINEMENT,
                           bl_stream_for(seed, "energy.plots"), &samples) ||
        !share_cloud(ctx, scratch, &inner, &data, &clouds[DATA]) ||
        !share_cloud(ctx, scratch, &inner, &samples, &clouds[MODEL]))
        return false;
    for (int measure = 0; measure < MEASURES; measure++) {
        if (!span_of(ctx, clouds, measure, &range[measure]))
            return false;
    }
    json_t *energies = histograms(clouds, range[ENERGY]);
    json_object_set_new(energies, "of_codes", json_boolean(codec->code > 0));
    json_object_set_new(plots, "energies", energies);
    if (codec->image[0] > 0)
        return add_gallery(ctx, codec, samples, plots);
    return codec->code > 0 || table->columns < 2 ||
           add_plane(ctx, fit, table, clouds, range, plots);
}
