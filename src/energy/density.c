#include "energy/density.h"

#include <math.h>

#include "base/elementary.h"

enum { AXIS_VALUES = sizeof(bl_energy_axis) / sizeof(double) };

bool bl_density_store(bl_pool *pool, const bl_density *density, bl_model *model)
{
    const int d = density->space.columns;
    const bl_network network = bl_tilt_network(d);
    const int8_t hamiltonian = density->dynamics.hamiltonian;
    return BL_MODEL_ADD(
        pool, model, {"axes", BALLAST_FLOAT64, d, AXIS_VALUES, density->space.axis},
        {"factor", BALLAST_FLOAT64, d, d, density->space.factor},
        {"network", BALLAST_FLOAT32, bl_network_size(&network), 1, density->network},
        {"sampler", BALLAST_FLOAT32, bl_proposal_rows(density->dynamics), d, density->sampler},
        {"hamiltonian", BALLAST_INT8, 1, 1, bl_copy(pool, &hamiltonian, 1, sizeof hamiltonian)},
        {"step", BALLAST_FLOAT64, 1, 1, bl_copy(pool, &density->step, 1, sizeof(double))});
}

/* As bl_model_get, for floats that must all be finite. */
static const bl_model_array *get_finite(bl_context *ctx, const bl_model *model, const char *name,
                                        ballast_type type, int64_t rows, int columns)
{
    const bl_model_array *array = bl_model_get(ctx, model, name, type, rows, columns);
    if (!array)
        return NULL;
    const bl_table cells = {.columns = 1, .type = type, .values = array->values};
    for (int64_t at = 0; at < array->rows * array->columns; at++) {
        if (!isfinite(bl_value(&cells, at, 0))) {
            bl_model_damaged(ctx, model, name);
            return NULL;
        }
    }
    return array;
}

static bool load_space(bl_context *ctx, const bl_model *model, bl_energy_space *space)
{
    const int d = model->columns;
    const bl_model_array *axes = get_finite(ctx, model, "axes", BALLAST_FLOAT64, d, AXIS_VALUES);
    const bl_model_array *factor = get_finite(ctx, model, "factor", BALLAST_FLOAT64, d, d);
    if (!axes || !factor)
        return false;
    *space = (bl_energy_space){d, axes->values, factor->values};
    for (int j = 0; j < d; j++) {
        const bl_energy_axis *axis = &space->axis[j];
        if (axis->sd <= 0 || axis->warp.width <= 0 || axis->warp.strength < 0)
            return bl_model_damaged(ctx, model, "axes");
        if (space->factor[j * d + j] <= 0)
            return bl_model_damaged(ctx, model, "factor");
    }
    return true;
}

bool bl_density_load(bl_context *ctx, const bl_model *model, bl_density *density)
{
    if (!load_space(ctx, model, &density->space))
        return false;
    const bl_network shape = bl_tilt_network(model->columns);
    const bl_model_array *network =
        get_finite(ctx, model, "network", BALLAST_FLOAT32, bl_network_size(&shape), 1);
    const bl_model_array *sampler =
        get_finite(ctx, model, "sampler", BALLAST_FLOAT32, -1, model->columns);
    const int8_t *hamiltonian = bl_model_values(ctx, model, "hamiltonian", BALLAST_INT8, 1, 1);
    const bl_model_array *step = get_finite(ctx, model, "step", BALLAST_FLOAT64, 1, 1);
    if (!network || !sampler || !hamiltonian || !step)
        return false;
    const int64_t layers = sampler->rows - bl_proposal_rows((bl_dynamics){0});
    if (layers < 0 || layers > BL_MAX_DYNAMICS_LAYERS)
        return bl_model_damaged(ctx, model, "sampler");
    density->network = network->values;
    density->dynamics = (bl_dynamics){(int)layers, *hamiltonian != 0};
    density->sampler = sampler->values;
    density->step = *(const double *)step->values;
    return true;
}

bool bl_density_score(bl_context *ctx, const bl_density *density, const bl_table *table,
                      double *log_density)
{
    BL_SCRATCH(scratch, ctx);
    const int d = density->space.columns;
    const double log_gaussian_volume = d * bl_log(2 * M_PI) / 2;
    float *points = BL_NEW(scratch, float, BL_BLOCK_ROWS *d);
    bl_energy_field field;
    if (!points || !bl_field_for(scratch, d, density->network, &field))
        return false;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        const int count = (int)BL_MIN(table->rows.count - row, BL_BLOCK_ROWS);
        float tilt[BL_BLOCK_ROWS];
        if (!bl_space_encode(ctx, &density->space, table, row, count, points, log_density + row))
            return false;
        bl_field_tilt(ctx, &field, points, count, tilt, NULL);
        for (int i = 0; i < count; i++)
            log_density[row + i] +=
                (double)tilt[i] - (double)bl_half_square(points + i * d, d) - log_gaussian_volume;
    }
    return true;
}

bl_figure bl_density_mean_score(bl_context *ctx, const bl_density *density, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    double *scores = BL_NEW(scratch, double, table->rows.count);
    const bool scored = scores && bl_density_score(ctx, density, table, scores);
    return scored ? bl_weighted_mean(ctx, table, NULL, scores) : (bl_figure){NAN, NAN};
}
