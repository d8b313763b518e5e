#include "generate/examples.h"

#include <math.h>

#include "base/elementary.h"

enum { CLUSTERS = 64, COMPONENTS = 8, CLASSES = 10, MOVED_COLUMNS = 4, MAX_LATENT = 64 };

typedef struct bl_example_row {
    bl_stream stream;
    int64_t id, draws;
    int columns;
    bool target;
    const double *shape;

    double *x;
    int label;
    double log_ratio;
} example_row;

static double next_normal(example_row *row)
{
    return bl_random_normal(row->stream, row->id, row->draws++);
}

static double next_uniform(example_row *row)
{
    return bl_random_uniform(row->stream, row->id, row->draws++);
}

static int next_choice(example_row *row, const double *shares, int count)
{
    double left = next_uniform(row);
    int choice = 0;
    while (choice + 1 < count && left >= shares[choice])
        left -= shares[choice++];
    return choice;
}

static double *normals(bl_pool *pool, bl_stream stream, int64_t count)
{
    double *values = BL_NEW(pool, double, count);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = bl_random_normal(stream, i, 0);
    return values;
}

static int latent_dimensions(int columns)
{
    return BL_MIN(MAX_LATENT, BL_MAX(2, columns / 4));
}

/* Per cluster: its centre, then its basis. */
static double *prepare_clustered(bl_pool *pool, bl_stream stream, int columns)
{
    return normals(pool, stream, (int64_t)CLUSTERS * (1 + latent_dimensions(columns)) * columns);
}

static void draw_clustered(example_row *row)
{
    int latent = latent_dimensions(row->columns);
    int64_t cluster = (int64_t)(next_uniform(row) * CLUSTERS);
    const double *centre = row->shape + cluster * (1 + latent) * row->columns;
    for (int c = 0; c < row->columns; c++)
        row->x[c] = centre[c] + 0.05 * next_normal(row);
    for (int l = 0; l < latent; l++) {
        double z = next_normal(row);
        if (l == 0)
            row->label = z + 0.6 * next_normal(row) > 1.5;
        for (int c = 0; c < row->columns; c++)
            row->x[c] += 0.5 / sqrt(latent) * z * centre[(l + 1) * row->columns + c];
    }
}

static void draw_isotropic(example_row *row)
{
    row->label = next_uniform(row) < 0.1;
    for (int c = 0; c < row->columns; c++)
        row->x[c] = next_normal(row) + row->label * 1.5 / sqrt(row->columns);
}

/* One rule for both sides, so that the shift is purely covariate. */
static void draw_label(example_row *row)
{
    double score = row->x[0] - 0.7 * row->x[1] * row->x[1] + 0.5 * row->x[2] + 0.5;
    row->label = next_uniform(row) * (1.0 + bl_exp(-2.0 * score)) < 1.0;
}

/* The source is standard normal; the target's first `moved` columns have this mean and sd. */
static void draw_gaussian(example_row *row, int moved, double mean, double sd)
{
    moved = BL_MIN(moved, row->columns);
    row->log_ratio = -moved * bl_log(sd);
    for (int c = 0; c < row->columns; c++) {
        double z = next_normal(row), in_target = (z - mean) / sd;
        row->x[c] = row->target && c < moved ? mean + sd * z : z;
        row->log_ratio += c < moved ? 0.5 * (z * z - in_target * in_target) : 0.0;
    }
    draw_label(row);
}

static void draw_mean(example_row *row)
{
    draw_gaussian(row, row->columns, 0.8 / sqrt(row->columns), 1.0);
}

static void draw_spread(example_row *row)
{
    draw_gaussian(row, MOVED_COLUMNS, 0.25, 0.7);
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0.0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Centres on a circle of radius 4, in a plane that lies at random. */
static double *prepare_mixture(bl_pool *pool, bl_stream stream, int columns)
{
    double *u = normals(pool, stream, 2 * (int64_t)columns);
    double *centres = BL_NEW(pool, double, (int64_t)COMPONENTS *columns);
    if (!u || !centres)
        return NULL;
    double *v = u + columns;
    double overlap = dot(u, v, columns) / dot(u, u, columns);
    for (int c = 0; c < columns; c++)
        v[c] -= overlap * u[c];
    for (int k = 0; k < COMPONENTS; k++) {
        double along_u = 4.0 * bl_cos(2 * M_PI * k / COMPONENTS) / sqrt(dot(u, u, columns));
        double along_v = 4.0 * bl_sin(2 * M_PI * k / COMPONENTS) / sqrt(dot(v, v, columns));
        for (int c = 0; c < columns; c++)
            centres[k * columns + c] = along_u * u[c] + along_v * v[c];
    }
    return centres;
}

/* Gives the component, which is equally likely in the source and follows shares in the target. */
static int draw_component(example_row *row, const double *shares, int count, double centre_scale)
{
    int k = row->target ? next_choice(row, shares, count) : (int)(next_uniform(row) * count);
    for (int c = 0; c < row->columns; c++)
        row->x[c] = centre_scale * row->shape[k * row->columns + c] + next_normal(row);
    return k;
}

static void draw_mixture(example_row *row)
{
    static const double shares[COMPONENTS] = {0.22, 0.03, 0.22, 0.03, 0.22, 0.03, 0.22, 0.03};
    draw_component(row, shares, COMPONENTS, 1.0);
    double source = 0.0, target = 0.0;
    for (int k = 0; k < COMPONENTS; k++) {
        /* The centres have one length, so the rest of each density cancels. */
        double density = bl_exp(dot(row->x, row->shape + k * row->columns, row->columns));
        source += density / COMPONENTS;
        target += density * shares[k];
    }
    row->log_ratio = bl_log(target / source);
    draw_label(row);
}

/* The classes' centres, then the target's shares from a flat Dirichlet. */
static double *prepare_prior(bl_pool *pool, bl_stream stream, int columns)
{
    double *shape = normals(pool, stream, (int64_t)CLASSES * (columns + 1));
    if (!shape)
        return NULL;
    double *shares = shape + CLASSES * columns, total = 0.0;
    for (int k = 0; k < CLASSES; k++) {
        shares[k] = -bl_log(1.0 - bl_random_uniform(stream, k, 1));
        total += shares[k];
    }
    for (int k = 0; k < CLASSES; k++)
        shares[k] /= total;
    return shape;
}

static void draw_prior(example_row *row)
{
    const double *shares = row->shape + CLASSES * row->columns;
    row->label = draw_component(row, shares, CLASSES, 1.8 / sqrt(row->columns));
    row->log_ratio = bl_log(shares[row->label] * CLASSES);
}

#define EXAMPLE(name, summary, ...)                                                                \
    (&(const bl_example){{name, BALLAST_EXAMPLE, summary}, __VA_ARGS__}.about)

const ballast_method *const bl_examples[] = {
    EXAMPLE("clustered", "64 flat clusters; a tenth of the rows are class 1", false,
            prepare_clustered, draw_clustered),
    EXAMPLE("isotropic", "one Gaussian per class; a tenth of the rows are class 1", false, NULL,
            draw_isotropic),
    EXAMPLE("mean", "covariate shift: a Gaussian's mean moves", true, NULL, draw_mean),
    EXAMPLE("spread", "covariate shift: its mean and scales change", true, NULL, draw_spread),
    EXAMPLE("mixture", "covariate shift: the shares of 8 Gaussians change", true, prepare_mixture,
            draw_mixture),
    EXAMPLE("prior", "label shift: the shares of 10 classes change", true, prepare_prior,
            draw_prior),
    NULL};

bool bl_generate_example(bl_context *ctx, const bl_example_request *request, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_example *example = request->example;
    bl_layout rows = bl_layout_of(ctx, request->rows);
    int columns = request->columns;
    bl_stream stream = bl_stream_for(request->seed, "generate");
    example_row row = {.stream = bl_substream(stream, request->target),
                       .columns = columns,
                       .target = request->target,
                       .shape =
                           example->prepare ? example->prepare(scratch, stream, columns) : NULL,
                       .x = BL_NEW(scratch, double, columns)};
    float *x = bl_alloc(&result->pool, rows.count, (size_t)columns * sizeof *x);
    int32_t *y = BL_NEW(&result->pool, int32_t, rows.count);
    double *ratio = BL_NEW(&result->pool, double, rows.count);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < rows.count; i++) {
        if (i % BL_BLOCK_ROWS == 0 && !bl_progress(ctx, i, rows.count))
            return false;
        row.id = rows.first + i;
        row.draws = 0;
        example->draw(&row);
        for (int c = 0; c < columns; c++)
            x[i * columns + c] = (float)row.x[c];
        y[i] = row.label;
        ratio[i] = bl_exp(row.log_ratio);
    }
    return bl_result_add(result, (bl_array){"X", BALLAST_FLOAT32, rows, columns, x}) &&
           bl_result_add(result, (bl_array){"y", BALLAST_INT32, rows, 0, y}) &&
           (!example->shifted || request->target ||
            bl_result_add(result, (bl_array){"true_weight", BALLAST_FLOAT64, rows, 0, ratio}));
}

static const ballast_option example_option =
    BL_METHOD_OPTION("example", NULL, BL_AMONG(bl_examples),
                     "the data to make. Tables have X and y. A shifted pair has a source and a "
                     "target, and its source also has true_weight, the exact ratio",
                     .placeholder = "NAME", .flags = BALLAST_OPERAND);
static const ballast_option rows_option =
    BL_INTEGER_OPTION("rows", "100000", 1, 0x1p40, "rows, on each side of a shifted pair");
static const ballast_option columns_option = BL_INTEGER_OPTION("cols", "16", 3, 65536, "columns");

bool bl_read_example(bl_options *options, bl_result *result, bl_example_request *request)
{
    bl_options_default(options, &example_option, "");
    *request = (bl_example_request){.example = bl_option_method(options, &example_option)};
    request->rows = bl_option_integer(options, &rows_option);
    request->columns = (int)bl_option_integer(options, &columns_option);
    request->seed = bl_option_seed(options);
    if (!bl_options_finish(options, "generate"))
        return false;
    bl_result_set(result, "rows", json_integer(request->rows));
    bl_result_set(result, "columns", json_integer(request->columns));
    bl_result_set(result, "shifted", json_boolean(request->example->shifted));
    return true;
}

/* The arrays of a target follow those of its source, as "X_target" and "y_target". */
static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    (void)inputs;
    bl_example_request request;
    if (!bl_read_example(options, result, &request) || !bl_generate_example(ctx, &request, result))
        return false;
    const int of_source = result->array_count;
    request.target = request.example->shifted;
    if (request.target && !bl_generate_example(ctx, &request, result))
        return false;
    for (bl_array *array = result->arrays + of_source; array < result->arrays + result->array_count;
         array++)
        array->name = bl_phrase(&result->pool, "%s_target", array->name);
    return bl_ok(ctx);
}

const bl_job bl_generate_job = {
    {"generate", BALLAST_JOB, "example data with a known answer",
     .options = BL_OPTIONS(&example_option, &rows_option, &columns_option, &bl_seed_option)},
    run};
