/* A density as the arrays of a model. */
#include <math.h>
#include <string.h>

#include "energy/density.h"

enum {
    AXIS_VALUES = sizeof(bl_energy_axis) / sizeof(double),
    CODED_VALUES = sizeof(bl_coded_column) / sizeof(double)
};

/* A program that knows no base mixture must not take this network for the whole model. */
static const char *network_name(const bl_density *density)
{
    return density->base.count > 0 ? "correction" : "network";
}

static bool store_codec(bl_pool *pool, const bl_codec *codec, bl_model *model)
{
    const int32_t *image = bl_copy(pool, codec->image, 3, sizeof *image);
    if (codec->image[0] > 0 && !BL_MODEL_ADD(pool, model, {"image", BALLAST_INT32, 3, 1, image}))
        return false;
    return codec->code == 0 ||
           BL_MODEL_ADD(
               pool, model,
               {"coded_columns", BALLAST_FLOAT64, codec->columns, CODED_VALUES, codec->column},
               {"smooth", BALLAST_INT8, 1, 1, bl_copy(pool, &(int8_t){codec->smooth}, 1, 1)},
               {"codec", BALLAST_FLOAT32, bl_codec_size(codec), 1, codec->parameters});
}

bool bl_density_store(bl_pool *pool, const bl_density *density, bl_model *model)
{
    const int d = density->space.columns;
    const bl_network network = bl_tilt_network(d);
    const bl_proposal_layout layout = bl_proposal_layout_of(d, density->dynamics);
    const int8_t kind = (int8_t)density->dynamics.kind;
    if (!store_codec(pool, &density->codec, model))
        return false;
    if (density->base.count > 0 && !BL_MODEL_ADD(pool, model,
                                                 {"gaussians", BALLAST_FLOAT64, density->base.count,
                                                  bl_gaussian_values(d), density->base.gaussians}))
        return false;
    return BL_MODEL_ADD(
        pool, model, {"axes", BALLAST_FLOAT64, d, AXIS_VALUES, density->space.axis},
        {"factor", BALLAST_FLOAT64, d, d, density->space.factor},
        {network_name(density), BALLAST_FLOAT32, bl_network_size(&network), 1, density->network},
        {"sampler", BALLAST_FLOAT32, layout.lean / d, d, density->sampler},
        {"guidance", BALLAST_FLOAT32, layout.size - layout.lean, 1, density->sampler + layout.lean},
        {"hamiltonian", BALLAST_INT8, 1, 1, bl_copy(pool, &kind, 1, sizeof kind)},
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

static bool load_image(bl_context *ctx, const bl_model *model, int32_t *image)
{
    if (!bl_model_find(model, "image"))
        return true;
    const int32_t *stored = bl_model_values(ctx, model, "image", BALLAST_INT32, 3, 1);
    if (!stored)
        return false;
    memcpy(image, stored, 3 * sizeof *image);
    return (image[0] > 0 && image[1] > 0 &&
            (double)image[0] * image[1] * image[2] == model->columns) ||
           bl_model_damaged(ctx, model, "image");
}

static bool load_codec(bl_context *ctx, const bl_model *model, bl_codec *codec)
{
    codec->columns = model->columns;
    if (!bl_model_find(model, "codec"))
        return true;
    const bl_model_array *axes = bl_model_get(ctx, model, "axes", BALLAST_FLOAT64, -1, -1);
    const bl_model_array *columns =
        get_finite(ctx, model, "coded_columns", BALLAST_FLOAT64, model->columns, CODED_VALUES);
    const int8_t *smooth = bl_model_values(ctx, model, "smooth", BALLAST_INT8, 1, 1);
    if (!axes || !columns || !smooth)
        return false;
    if (axes->rows < 1 || axes->rows > BL_MAX_CODE)
        return bl_model_damaged(ctx, model, "axes");
    codec->code = (int)axes->rows;
    codec->column = columns->values;
    codec->smooth = *smooth != 0;
    for (int j = 0; j < codec->columns; j++) {
        if (codec->column[j].scale <= 0 || codec->column[j].lowest > codec->column[j].highest)
            return bl_model_damaged(ctx, model, "coded_columns");
    }
    const bl_model_array *parameters =
        get_finite(ctx, model, "codec", BALLAST_FLOAT32, bl_codec_size(codec), 1);
    codec->parameters = parameters ? parameters->values : NULL;
    return parameters != NULL;
}

static bool load_space(bl_context *ctx, const bl_model *model, int d, bl_energy_space *space)
{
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

/* Without guidance, the layers follow the energy's force alone. */
static bool load_sampler(bl_pool *pool, const bl_model *model, bl_density *density)
{
    bl_context *ctx = pool->ctx;
    const int d = density->space.columns;
    const bl_model_array *sampler = get_finite(ctx, model, "sampler", BALLAST_FLOAT32, -1, d);
    const int8_t *kind = bl_model_values(ctx, model, "hamiltonian", BALLAST_INT8, 1, 1);
    if (!sampler || !kind)
        return false;
    const int64_t layers = sampler->rows - 2 * BL_LEARNED_COMPONENTS;
    if (layers < 0 || layers > BL_MAX_DYNAMICS_LAYERS)
        return bl_model_damaged(ctx, model, "sampler");
    if (*kind < 0 || *kind > BL_GENERALIZED)
        return bl_model_damaged(ctx, model, "hamiltonian");
    density->dynamics = (bl_dynamics){(int)layers, (bl_dynamics_kind)*kind};
    const bl_proposal_layout layout = bl_proposal_layout_of(d, density->dynamics);
    float *parameters = BL_NEW(pool, float, layout.size);
    if (!parameters)
        return false;
    density->sampler = memcpy(parameters, sampler->values, (size_t)layout.lean * sizeof(float));
    if (!bl_model_find(model, "guidance"))
        return true;
    const bl_model_array *guidance =
        get_finite(ctx, model, "guidance", BALLAST_FLOAT32, layout.size - layout.lean, 1);
    if (guidance)
        memcpy(parameters + layout.lean, guidance->values, (size_t)guidance->rows * sizeof(float));
    return guidance != NULL;
}

static bool load_base(bl_context *ctx, const bl_model *model, int d, bl_base_mixture *base)
{
    if (!bl_model_find(model, "gaussians"))
        return true;
    const bl_model_array *array =
        get_finite(ctx, model, "gaussians", BALLAST_FLOAT64, -1, bl_gaussian_values(d));
    if (!array)
        return false;
    bool sound = array->rows <= BL_MAX_FRAMES;
    *base = (bl_base_mixture){(int)array->rows, array->values};
    for (int64_t k = 0; sound && k < array->rows; k++) {
        const double *gaussian = base->gaussians + k * array->columns;
        for (int j = 0; j < d; j++)
            sound &= gaussian[0] > 0 && gaussian[1 + d + j * d + j] > 0;
    }
    return sound || bl_model_damaged(ctx, model, "gaussians");
}

bool bl_density_load(bl_pool *pool, const bl_model *model, bl_density *density)
{
    bl_context *ctx = pool->ctx;
    *density = (bl_density){0};
    if (!load_image(ctx, model, density->codec.image) || !load_codec(ctx, model, &density->codec))
        return false;
    const int d = bl_modelled_columns(&density->codec);
    if (!load_space(ctx, model, d, &density->space) || !load_base(ctx, model, d, &density->base) ||
        !load_sampler(pool, model, density))
        return false;
    const bl_network shape = bl_tilt_network(d);
    const bl_model_array *network =
        get_finite(ctx, model, network_name(density), BALLAST_FLOAT32, bl_network_size(&shape), 1);
    const bl_model_array *step = get_finite(ctx, model, "step", BALLAST_FLOAT64, 1, 1);
    if (!network || !step)
        return false;
    density->network = network->values;
    density->step = *(const double *)step->values;
    return true;
}
