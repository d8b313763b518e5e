#include "weigh/replicas.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "base/random.h"
#include "comm/collective.h"
#include "stats/merge.h"
#include "stats/units.h"
#include "table/checkpoint.h"
#include "weigh/weights.h"

enum { MOST_ATTEMPTS = 5, FEW_UNITS = 30 };

/* Beyond this mean, a Poisson number is a normal one for the purpose of an error. */
static const double LARGEST_EXACT_MEAN = 50;

const ballast_option bl_replicas_option = BL_INTEGER_OPTION(
    "replicas", NULL, 2, 10000,
    "also redo the job N times on resampled rows; the scatter of any weighted statistic over "
    "/replica_weight is its error");

int bl_option_replicas(bl_options *options)
{
    return (int)bl_option_integer(options, &bl_replicas_option);
}

/* A group that spans both tables is drawn equally often in both. */
static bool key_rows(bl_pool *pool, uint64_t seed, int side, bl_drawn_rows *rows)
{
    const bl_table *table = &rows->table;
    const bool by_unit = table->unit && !rows->counts;
    const bl_stream stream =
        bl_substream(bl_stream_for(seed, "replicas.draw"), by_unit ? 0 : side + 1);
    uint64_t *key = BL_NEW(pool, uint64_t, table->rows.count);
    for (int64_t row = 0; key && row < table->rows.count; row++)
        key[row] = bl_random_bits(stream, by_unit ? table->unit[row] : table->rows.first + row, 0);
    rows->key = key;
    return key != NULL;
}

bool bl_plan_replicas(bl_pool *pool, bl_options *options, const bl_table *tables, int count,
                      const bool *split, bl_replicas *replicas)
{
    *replicas = (bl_replicas){bl_option_replicas(options), count, bl_option_seed(options)};
    for (int t = 0; t < BL_MIN(count, BL_MAX_TABLES); t++) {
        replicas->rows[t] = (bl_drawn_rows){
            tables[t], .counts = split[t] && !tables[t].fold_key ? tables[t].weight : NULL};
        if (!key_rows(pool, replicas->seed, t, &replicas->rows[t]))
            return false;
    }
    return true;
}

static uint64_t bits_of(uint64_t key, int replica, int attempt)
{
    return bl_mix_key(key + (uint64_t)(replica * MOST_ATTEMPTS + attempt) * 0x9e3779b97f4a7c15U);
}

/* Above 0 and below 1. */
static double uniform_of(uint64_t bits)
{
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

/* none is the chance of 0. */
static double poisson_of(double uniform, double mean, double none)
{
    double times = 0;
    for (double chance = none; uniform >= chance && chance > 0; chance *= mean / ++times)
        uniform -= chance;
    return times;
}

/* The same for a mean of 1, without a branch that cannot be foreseen. */
static double unit_poisson_of(double uniform)
{
    const double none = 0.36787944117144233;
    return uniform < none * 65 / 24 ? (uniform >= none) + (uniform >= none * 2) +
                                          (uniform >= none * 5 / 2) + (uniform >= none * 8 / 3)
                                    : poisson_of(uniform, 1, none);
}

/* The mean of the draws of so many rows. */
static double draw_many(uint64_t bits, double rows, int attempt)
{
    if (rows > LARGEST_EXACT_MEAN)
        return fmax(1 + bl_random_normal((bl_stream){bits}, 0, 0) / sqrt(rows), 1 / rows);
    if (attempt == 0)
        return poisson_of(uniform_of(bits), rows, bl_exp(-rows)) / rows;
    double product = 1;
    for (int i = 0; i < (int)rows; i++)
        product *= uniform_of(bl_random_bits((bl_stream){bits}, i, 0));
    return -bl_log(product) / floor(rows);
}

void bl_draw_rows(const bl_drawn_rows *rows, int replica, int attempt, int64_t row, int64_t count,
                  double *times)
{
    const uint64_t *key = rows->key + row;
    if (attempt == 0 && !rows->counts) {
        for (int64_t i = 0; i < count; i++)
            times[i] = unit_poisson_of(uniform_of(bits_of(key[i], replica, 0)));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        times[i] = draw_many(bits_of(key[i], replica, attempt),
                             rows->counts ? fmax(rows->counts[row + i], 1) : 1, attempt);
}

bool bl_draw_replica(bl_pool *pool, const bl_replicas *replicas, int index, int attempt,
                     bl_replica *replica)
{
    const bl_stream stream = bl_stream_for(replicas->seed, "replicas.seed");
    *replica = (bl_replica){index, attempt, bl_random_bits(stream, index, attempt) >> 1};
    for (int t = 0; t < replicas->tables; t++) {
        const bl_drawn_rows *rows = &replicas->rows[t];
        const int64_t count = rows->table.rows.count;
        double *times = BL_NEW(pool, double, count);
        double *weight = rows->table.weight ? BL_NEW(pool, double, count) : times;
        if (!times || !weight)
            return false;
        bl_draw_rows(rows, index, attempt, 0, count, times);
        for (int64_t row = 0; rows->table.weight && row < count; row++) {
            weight[row] = times[row] * rows->table.weight[row];
            /* Counts stay whole, so that the job knows them for counts. */
            if (rows->counts && attempt == 0 && !rows->table.input_id)
                weight[row] = rint(weight[row]);
        }
        replica->tables[t] = rows->table;
        replica->tables[t].weight = weight;
        replica->times[t] = times;
    }
    return true;
}

typedef struct replication {
    bl_context *ctx;
    const bl_replicas *replicas;
    bl_reweigh_fn *reweigh;
    void *user;
    int64_t rows;
    double *all; /* rows x replicas; until the end, each block of rows is transposed */
    int redrawn;
    double began;

    /* The replica at hand. */
    bl_pool *pool;
    int index, attempts;
    const double *weight;

    ballast_progress_fn *report; /* the context's own */
    void *report_user;
} replication;

static void report_progress(void *user, const char *phase, double fraction)
{
    const replication *r = user;
    (void)fraction; /* a replica runs the meter many times */
    r->report(r->report_user, phase, (double)r->index / r->replicas->count);
}

static void describe(bl_state *state, void *user)
{
    replication *r = user;
    if (state->loading)
        r->weight = BL_NEW(r->pool, double, r->rows);
    BL_STATE(state, r->attempts);
    bl_state_rows(state, (double *)r->weight, r->rows, sizeof *r->weight);
}

/* What a replica warns of is about rows that the user does not have. */
static bool attempt_replica(replication *r)
{
    bl_context *ctx = r->ctx;
    const size_t earlier = json_array_size(ctx->warnings);
    bl_replica replica;
    bl_pool_clear(r->pool);
    r->weight = bl_draw_replica(r->pool, r->replicas, r->index, r->attempts++, &replica)
                    ? r->reweigh(r->user, r->pool, &replica)
                    : NULL;
    while (json_array_size(ctx->warnings) > earlier)
        json_array_remove(ctx->warnings, earlier);
    return bl_agree(ctx) && r->weight;
}

static bool weigh_replica(replication *r)
{
    bl_context *ctx = r->ctx;
    BL_LOOP(loop);
    r->attempts = 0;
    r->weight = NULL;
    if (!bl_loop_open(ctx, &loop, "replica", describe, r))
        return false;
    if (r->weight)
        return true;
    /* Many short replicas are worth saving as much as a long one. */
    loop.saved_at = r->began;
    while (!attempt_replica(r)) {
        if (ctx->status != BALLAST_ERR_INPUT && ctx->status != BALLAST_ERR_UNCORRECTABLE)
            return false;
        char reason[BL_MESSAGE_BYTES];
        memcpy(reason, ctx->message, sizeof reason);
        bl_recover(ctx);
        if (r->attempts == MOST_ATTEMPTS)
            return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                           "the job only just succeeds on these rows, and failed on %d resamplings "
                           "of them in a row, so it has no {replicas}. On the last, %s",
                           MOST_ATTEMPTS, reason);
    }
    return bl_loop_finish(&loop);
}

/* Whole pages are written at a time, which spares a streamed array a pass for each replica. */
enum { BLOCK_ROWS = 512 };

static void keep_replica(const replication *r)
{
    for (int64_t first = 0; first < r->rows; first += BLOCK_ROWS) {
        const int64_t rows = BL_MIN(BLOCK_ROWS, r->rows - first);
        memcpy(r->all + first * r->replicas->count + r->index * rows, r->weight + first,
               (size_t)rows * sizeof *r->all);
    }
}

static bool transpose_blocks(const replication *r)
{
    BL_SCRATCH(scratch, r->ctx);
    const int64_t count = r->replicas->count;
    double *copy = BL_NEW(scratch, double, BL_MIN(BLOCK_ROWS, r->rows) * count);
    for (int64_t first = 0; copy && first < r->rows; first += BLOCK_ROWS) {
        const int64_t rows = BL_MIN(BLOCK_ROWS, r->rows - first);
        double *block = r->all + first * count;
        memcpy(copy, block, (size_t)(rows * count) * sizeof *copy);
        for (int64_t row = 0; row < rows; row++)
            for (int64_t i = 0; i < count; i++)
                block[row * count + i] = copy[i * rows + row];
    }
    return copy != NULL;
}

static bool weigh_replicas(replication *r)
{
    for (; r->index < r->replicas->count; r->index++) {
        if (!weigh_replica(r))
            return false;
        keep_replica(r);
        r->redrawn += r->attempts > 1;
        bl_pool_clear(r->pool);
    }
    return bl_progress(r->ctx, 1, 1) && transpose_blocks(r);
}

static void warn_of_few_units(bl_context *ctx, const bl_replicas *replicas)
{
    BL_SCRATCH(scratch, ctx);
    for (int t = 0; t < replicas->tables; t++) {
        bl_table table = replicas->rows[t].table;
        table.label = NULL;
        const int64_t *units = bl_count_units(ctx, scratch, &table);
        if (units && *units < FEW_UNITS && !replicas->rows[t].counts)
            bl_warn(ctx,
                    "the %s has only %d independent rows, groups or runs to resample, so errors "
                    "from the replicas are rough, and tend to be too small",
                    replicas->tables == 1 ? "input"
                    : t == 0              ? "source"
                                          : "target",
                    (int)*units);
    }
}

bool bl_publish_replicas(const bl_replicas *replicas, bl_reweigh_fn *reweigh, void *user,
                         bl_result *result)
{
    bl_context *ctx = result->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_layout rows = result->aligned_with->rows;
    replication r = {.ctx = ctx,
                     .replicas = replicas,
                     .reweigh = reweigh,
                     .user = user,
                     .rows = rows.count,
                     .all = BL_NEW(&result->pool, double, rows.count * replicas->count),
                     .began = bl_now(),
                     .pool = scratch,
                     .report = ctx->report,
                     .report_user = ctx->report_user};
    warn_of_few_units(ctx, replicas);
    /* Failures are put aside from here on, so no rank may be on its way out. */
    if (!bl_agree(ctx))
        return false;
    bl_phase(ctx, "replicas");
    const bool held = ctx->phase_held;
    ctx->phase_held = true;
    ctx->report = r.report ? report_progress : NULL;
    ctx->report_user = &r;
    const bool done = weigh_replicas(&r);
    ctx->report = r.report;
    ctx->report_user = r.report_user;
    ctx->phase_held = held;
    if (!done)
        return false;
    if (r.redrawn > 0)
        bl_warn(ctx,
                "the job failed on %d of %d replicas, which were drawn again so that they leave no "
                "row out; it rests on few rows, and their errors may be too small",
                r.redrawn, replicas->count);
    bl_result_set(result, "replicas", json_integer(replicas->count));
    return bl_result_add(
        result, (bl_array){"replica_weight", BALLAST_FLOAT64, rows, replicas->count, r.all});
}

const double *bl_replica_weights(bl_pool *pool, const bl_replica *replica, const bl_table *input,
                                 const bl_table *used, const double *factor, bool to_mean_one)
{
    bl_context *ctx = pool->ctx;
    const bl_table *prepared = replica->tables;
    double *drawn = BL_NEW(pool, double, prepared->rows.count);
    for (int64_t row = 0; drawn && row < prepared->rows.count; row++)
        drawn[row] = replica->times[0][row] * factor[row];
    double *weight = drawn ? bl_join_counts(ctx, pool, prepared, used->rows, drawn) : NULL;
    const double *times =
        weight ? bl_join_counts(ctx, pool, prepared, used->rows, (double *)replica->times[0])
               : NULL;
    if (!times || (to_mean_one && !bl_scale_to_mean_one(ctx, used, weight)))
        return NULL;
    const bl_weight_sums sums =
        to_mean_one ? bl_weight_sums_of(ctx, used, times) : (bl_weight_sums){1, 1};
    const double growth = sums.final / sums.prior, dropped = 0;
    for (int64_t row = 0; row < used->rows.count; row++)
        weight[row] *= growth * bl_row_weight(used, row);
    return bl_align_with_input(ctx, pool, input, used, weight, sizeof *weight, &dropped);
}

typedef struct whole_job {
    const bl_job *job;
    ballast_inputs inputs;
    const bl_options *options;
} whole_job;

static const double *run_again(void *user, bl_pool *pool, const bl_replica *replica)
{
    const whole_job *whole = user;
    ballast_inputs inputs = whole->inputs;
    inputs.table = &replica->tables[0];
    inputs.target = inputs.target ? &replica->tables[1] : NULL;
    bl_options *options = bl_options_copy(pool, whole->options);
    if (!options || !bl_options_add(options, bl_seed_option.name,
                                    bl_format(pool, "%lld", (long long)replica->seed)))
        return NULL;
    bl_option_seed(options);
    bl_result *result = bl_result_create(pool->ctx);
    const double *weight = NULL;
    if (result && whole->job->run(pool->ctx, &inputs, options, result)) {
        weight = bl_result_find(result, "weight")->values;
        bl_adopt(pool, &result->pool, weight);
    }
    ballast_result_destroy(result);
    return weight;
}

/* Units are found once, on the rows as they were given: drawn rows would pass for counts. A job
 * splits true counts itself, and so must find its units again. */
static bool plan_for_inputs(bl_pool *pool, const whole_job *whole, bl_options *options,
                            bl_replicas *replicas)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *given[] = {whole->inputs.table, whole->inputs.target};
    const int count = given[1] ? 2 : 1;
    bl_table tables[BL_MAX_TABLES], found[BL_MAX_TABLES];
    bool split[BL_MAX_TABLES] = {false};
    bool has_features = !(whole->job->about.traits & BALLAST_TAKES_NO_FEATURES);
    for (int t = 0; t < count; t++)
        has_features &= given[t]->columns > 0 && !given[t]->feed;
    for (int t = 0; t < count; t++) {
        tables[t] = found[t] = *given[t];
        found[t].columns = has_features ? found[t].columns : 0;
        found[t].weight = NULL;
    }
    if ((has_features && !bl_split_counts(ctx, scratch, tables, count, split)) ||
        !bl_prepare_units(ctx, pool, found, count))
        return false;
    for (int t = 0; t < count; t++) {
        tables[t] = *given[t];
        tables[t].unit = found[t].unit;
        tables[t].copies = found[t].copies;
        tables[t].unit_count = split[0] || split[1] ? 0 : found[t].unit_count;
    }
    return bl_plan_replicas(pool, options, tables, count, split, replicas);
}

static int replicas_asked_of(const bl_job *job, bl_options *options)
{
    return bl_own_option(&job->about, bl_replicas_option.name) ? bl_option_replicas(options) : 0;
}

bool bl_run_with_replicas(const bl_job *job, const ballast_inputs *inputs, bl_options *options,
                          bl_result *result)
{
    BL_SCRATCH(scratch, result->pool.ctx);
    const int count = replicas_asked_of(job, options);
    if (!job->run(scratch->ctx, inputs, options, result))
        return false;
    whole_job whole = {job, *inputs, options};
    bl_replicas replicas;
    return count == 0 || bl_result_find(result, "replica_weight") ||
           (plan_for_inputs(scratch, &whole, options, &replicas) &&
            bl_publish_replicas(&replicas, run_again, &whole, result));
}

void bl_size_with_replicas(const bl_job *job, bl_sizing *sizing)
{
    const int count = replicas_asked_of(job, sizing->options);
    job->cost(sizing);
    if (count == 0)
        return;
    bl_cost *cost = &sizing->cost;
    const double bytes = 8.0 * count;
    const bl_need drawing = bl_need_per_row(sizing->both, 32, 0.02);
    const bl_need work = sizing->replica.seconds > 0 ? sizing->replica : cost->need;
    const bl_need each = bl_need_beside(drawing.memory, 1, bl_need_then(work, drawing));
    bl_sizing_add(sizing, bl_need_beside(bytes * bl_rows_per_rank(sizing->source), count, each));
    cost->least_memory += bytes * bl_fewest_rows(sizing->source);
    cost->output_bytes += bytes * cost->output_rows;
    cost->least_output_bytes += bytes * cost->output_rows;
}
