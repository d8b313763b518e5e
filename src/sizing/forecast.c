#include "sizing/forecast.h"

#include <math.h>

#include "sizing/streaming.h"

enum { MOST_RANKS = 1 << 24, SHORTEST_MINUTES = 10 };

/* What is asked of Slurm, over the estimates. */
static const double MEMORY_MARGIN = 1.3, TIME_MARGIN = 4, MOST_TIME_MARGIN = 10;
/* The estimates come from one machine, where MPI needs no buffers for a network. */
static const double FABRIC_MEBIBYTES = 200;

const ballast_option bl_ranks_option =
    BL_INTEGER_OPTION("ranks", NULL, 1, MOST_RANKS,
                      "for a dry run: so many ranks; default as launched, or as many as it needs",
                      .flags = BALLAST_SAME_RESULT);
const ballast_option bl_node_cores_option = BL_INTEGER_OPTION(
    "node-cores", NULL, 1, MOST_RANKS, "for a dry run: the cores of a node; default this one's",
    .flags = BALLAST_SAME_RESULT);
const ballast_option bl_node_memory_option =
    BL_TEXT_OPTION("node-memory", NULL, BALLAST_TEXT, "SIZE",
                   "for a dry run: its memory, such as 256G", .flags = BALLAST_SAME_RESULT);

/* A job that is given its memory streams the rest. */
static bool cost_on(const bl_estimate *estimate, int ranks, bl_cost *cost)
{
    if (!bl_cost_on(estimate, ranks, cost))
        return false;
    if (estimate->capacity.given > 0)
        cost->need.memory = fmin(cost->need.memory, estimate->capacity.given);
    return true;
}

/* The fewest ranks from `ranks` on, in steps of about a tenth, that each need at most `memory`; 0
 * if there are none. They are a multiple of `unit`. */
static int ranks_to_fit(const bl_estimate *estimate, int ranks, int unit, double memory)
{
    bl_cost cost;
    for (; ranks <= MOST_RANKS && cost_on(estimate, ranks, &cost);
         ranks += unit * (1 + ranks / unit / 10))
        if (cost.need.memory * MEMORY_MARGIN <= memory)
            return ranks;
    return 0;
}

const char *bl_find_obstacle(bl_pool *pool, const bl_estimate *estimate)
{
    bl_context *ctx = pool->ctx;
    const bl_capacity *capacity = &estimate->capacity;
    bl_cost cost;
    double free_bytes = INFINITY;
    if (!bl_cost_on(estimate, ctx->ranks, &cost) ||
        (estimate->output && !bl_measure_free_space(ctx, estimate->output, &free_bytes)))
        return NULL;
    const bl_streaming streaming = bl_plan_streaming(pool, estimate, &cost);
    if (streaming.refusal)
        return streaming.refusal;
    if (cost.least_memory > capacity->memory && !streaming.possible)
        return bl_phrase(
            pool,
            "on %d rank%s the job needs at least %s of memory per rank, but %s leaves "
            "each %s; use more nodes or ask for more memory ({dry-run} says how much)%s",
            ctx->ranks, ctx->ranks == 1 ? "" : "s", bl_size_text(pool, cost.least_memory),
            capacity->limit, bl_size_text(pool, capacity->memory),
            streaming.hindrance
                ? bl_phrase(pool, ", or stream through {scratch=DIR}: %s", streaming.hindrance)
                : "");
    if (cost.least_output_bytes <= free_bytes)
        return NULL;
    return bl_phrase(
        pool,
        "%s needs at least %s, but its disk has only %s of space left; free some, write elsewhere, "
        "or use {compress} (or {no-size-check}, if the disk compresses by itself)",
        estimate->output, bl_size_text(pool, cost.least_output_bytes),
        bl_size_text(pool, free_bytes));
}

static double read_node_memory(bl_options *options, double bytes)
{
    const char *text = bl_option_text(options, &bl_node_memory_option);
    if (text && !bl_parse_size(text, &bytes))
        bl_record_failure(options->pool->ctx, BALLAST_ERR_INPUT,
                          "{node-memory} is '%s'; write a size such as 256G or 192000M", text);
    return bytes;
}

typedef struct launch {
    int ranks, per_node;
    double node_memory;
    bl_cost cost;
} launch;

/* Ranks that were asked for are spread over as many nodes as they need. Otherwise nodes are added
 * until the job fits, and cores are left idle only if that is not enough. */
static bool plan_launch(const bl_estimate *estimate, bl_options *options, launch *plan)
{
    const bl_capacity *here = &estimate->capacity;
    const bool other_cores = bl_option_given(options, &bl_node_cores_option);
    int cores =
        other_cores ? (int)bl_option_integer(options, &bl_node_cores_option) : here->node_cores;
    int asked = (int)bl_option_integer(options, &bl_ranks_option);
    double memory = plan->node_memory = read_node_memory(options, here->node_memory);
    int ranks = asked ? asked : other_cores ? cores : options->pool->ctx->ranks;
    if (!cost_on(estimate, ranks, &plan->cost))
        return false;
    double sharing = floor(memory / (plan->cost.need.memory * MEMORY_MARGIN));
    plan->per_node = BL_MIN(cores, ranks);
    if (asked || sharing >= plan->per_node) {
        plan->ranks = ranks;
        plan->per_node = (int)fmin(plan->per_node, sharing);
        return plan->per_node > 0 ||
               bl_fail(options->pool->ctx, BALLAST_ERR_MEMORY,
                       "with {ranks=%d} each needs about %s, too much for a node of %s; ask for "
                       "more ranks, or leave {ranks} out to have them chosen",
                       ranks, bl_size_text(options->pool, plan->cost.need.memory),
                       bl_size_text(options->pool, memory));
    }
    for (int tasks = cores; tasks > 0; tasks /= 2) {
        plan->per_node = tasks;
        plan->ranks = ranks_to_fit(estimate, tasks, tasks, memory / tasks);
        if (plan->ranks > 0)
            return cost_on(estimate, plan->ranks, &plan->cost);
    }
    return bl_fail(options->pool->ctx, BALLAST_ERR_MEMORY,
                   "no number of nodes with %s each can hold this job; use larger nodes",
                   bl_size_text(options->pool, memory));
}

static void add_line(json_t *lines, const char *name, const char *value)
{
    json_array_append_new(lines, json_sprintf("#SBATCH --%s=%s", name, value ? value : ""));
}

static json_t *sbatch_lines(bl_pool *pool, const launch *plan, int nodes)
{
    int per_node = (int)bl_divide_up(plan->ranks, nodes);
    double per_rank = plan->cost.need.memory * MEMORY_MARGIN / 0x1p20 + FABRIC_MEBIBYTES;
    double mebibytes = fmin(ceil(per_node * per_rank), floor(plan->node_memory / 0x1p20));
    const bl_need *need = &plan->cost.need;
    double seconds =
        fmax(need->seconds * TIME_MARGIN, fmin(need->slowest, need->seconds * MOST_TIME_MARGIN));
    double minutes = fmax(SHORTEST_MINUTES, ceil(seconds / 60));
    json_t *lines = json_array();
    add_line(lines, "nodes", bl_format(pool, "%d", nodes));
    add_line(lines, "ntasks", bl_format(pool, "%d", plan->ranks));
    add_line(lines, "ntasks-per-node", bl_format(pool, "%d", per_node));
    add_line(lines, "mem", bl_format(pool, "%.0fM", mebibytes));
    add_line(lines, "time",
             bl_format(pool, "%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60)));
    return lines;
}

static json_t *json_count(double value)
{
    return json_integer((json_int_t)fmin(ceil(value), 0x1p62));
}

bool bl_forecast(const bl_estimate *estimate, bl_options *options, json_t *summary)
{
    launch plan;
    if (!plan_launch(estimate, options, &plan))
        return false;
    const char *obstacle = bl_find_obstacle(options->pool, estimate);
    const bl_cost *cost = &plan.cost;
    bl_forecast_streaming(estimate, plan.ranks, summary);
    int nodes = (int)bl_divide_up(plan.ranks, plan.per_node);
    json_object_set_new(summary, "dry_run", json_true());
    json_object_set_new(summary, "ranks", json_integer(plan.ranks));
    json_object_set_new(summary, "nodes", json_integer(nodes));
    json_object_set_new(summary, "memory_per_rank_bytes", json_count(cost->need.memory));
    json_object_set_new(summary, "least_memory_per_rank_bytes", json_count(cost->least_memory));
    json_object_set_new(summary, "output_rows", json_count(cost->output_rows));
    json_object_set_new(summary, "output_bytes", json_count(cost->output_bytes));
    json_object_set_new(summary, "least_output_bytes", json_count(cost->least_output_bytes));
    json_object_set_new(summary, "scratch_bytes", json_count(cost->scratch_bytes));
    json_object_set_new(summary, "estimated_seconds", bl_json_real(cost->need.seconds));
    json_object_set_new(summary, "slowest_seconds", bl_json_real(cost->need.slowest));
    json_object_set_new(summary, "refusal", obstacle ? bl_json_text(obstacle) : json_null());
    json_object_set_new(summary, "sbatch", sbatch_lines(options->pool, &plan, nodes));
    return bl_ok(options->pool->ctx);
}
