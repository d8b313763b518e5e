#include "cli/forecast.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 1 << 24, SHORTEST_MINUTES = 10 };

/* What is asked of Slurm, over the estimates. */
static const double MEMORY_MARGIN = 1.3, TIME_MARGIN = 4;
/* The estimates come from one machine, where MPI needs no buffers for a network. */
static const double FABRIC_MEBIBYTES = 200;

static const char *size_text(bl_pool *pool, double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (bytes /= 1024; bytes >= 1000 && unit + 1 < BL_COUNT(units); bytes /= 1024)
        unit++;
    const char *text = bl_format(pool, "%.*f %s", bytes < 10, bytes, units[unit]);
    return text ? text : "";
}

static const char *time_text(bl_pool *pool, double seconds)
{
    const char *text = seconds < 100      ? bl_format(pool, "%.0f s", ceil(seconds))
                       : seconds < 6000   ? bl_format(pool, "%.0f min", seconds / 60)
                       : seconds < 360000 ? bl_format(pool, "%.0f h", seconds / 3600)
                                          : bl_format(pool, "%.0f days", seconds / 86400);
    return text ? text : "";
}

/* The fewest ranks from `ranks` on, in steps of about a tenth, that each need at most `memory`; 0
 * if there are none. They are a multiple of `unit`. */
static int ranks_to_fit(bl_job *job, const bl_workload *load, int ranks, int unit, double memory)
{
    bl_cost cost;
    for (; ranks <= MOST_RANKS && bl_cost_of(job, load, ranks, &cost);
         ranks += unit * (1 + ranks / unit / 10))
        if (cost.need.memory * MEMORY_MARGIN <= memory)
            return ranks;
    return 0;
}

static const char *memory_obstacle(bl_job *job, const bl_cost *cost, const bl_capacity *capacity)
{
    bl_pool *pool = job->pool;
    return bl_format(pool,
                     "on %d rank%s the job needs at least %s of memory per rank, but %s leaves "
                     "each %s; use more nodes or ask for more memory (--dry-run says how much)",
                     job->ctx->ranks, job->ctx->ranks == 1 ? "" : "s",
                     size_text(pool, cost->least_memory), capacity->limit,
                     size_text(pool, capacity->memory));
}

const char *bl_find_obstacle(bl_job *job, const bl_workload *load, const bl_capacity *capacity)
{
    bl_cost cost;
    double free_bytes = INFINITY;
    const bl_destination *destination = load->destination;
    if (!bl_cost_of(job, load, job->ctx->ranks, &cost) ||
        (destination && !bl_measure_free_space(job->ctx, destination->path, &free_bytes)))
        return NULL;
    if (cost.least_memory > capacity->memory)
        return memory_obstacle(job, &cost, capacity);
    if (!destination || cost.least_output_bytes <= free_bytes)
        return NULL;
    return bl_format(job->pool,
                     "%s needs at least %s, but its disk has only %s of space left; free some, "
                     "write elsewhere, or use --compress (or --no-size-check, if the disk "
                     "compresses by itself)",
                     destination->path, size_text(job->pool, cost.least_output_bytes),
                     size_text(job->pool, free_bytes));
}

bool bl_check_forecast_flags(bl_job *job)
{
    static const char *const names[] = {"ranks", "node-cores", "node-memory"};
    for (int i = 0; i < BL_COUNT(names); i++)
        if (bl_option_given(&job->flags, names[i]) && !bl_option_given(&job->flags, "dry-run"))
            return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                           "--%s only describes a launch to --dry-run; add that, or leave it out "
                           "and choose the ranks with mpirun -n or srun -n",
                           names[i]);
    return true;
}

/* As Slurm writes it: mebibytes, unless K, M, G or T follows. */
static double read_node_memory(bl_job *job, double fallback)
{
    const char *text = bl_job_text(job, "node-memory", NULL);
    if (!text)
        return fallback;
    static const char units[] = "KMGT";
    char *rest = NULL;
    double number = strtod(text, &rest);
    rest += strspn(rest, " ");
    const char *unit = strchr(units, *rest ? toupper((unsigned char)*rest++) : 'M');
    if (unit && number > 0 && number < 1e15 &&
        (!*rest || strcasecmp(rest, "B") == 0 || strcasecmp(rest, "iB") == 0))
        return ldexp(number, 10 * (int)(unit - units + 1));
    bl_record_failure(job->ctx, BALLAST_ERR_INPUT,
                      "--node-memory is '%s'; write a size such as 256G or 192000M", text);
    return fallback;
}

typedef struct launch {
    int ranks, per_node;
    double node_memory;
    bl_cost cost;
} launch;

/* Ranks that were asked for are spread over as many nodes as they need. Otherwise nodes are added
 * until the job fits, and cores are left idle only if that is not enough. */
static bool plan_launch(bl_job *job, const bl_workload *load, const bl_capacity *here, launch *plan)
{
    bl_options *flags = &job->flags;
    int cores = (int)bl_option_integer(flags, "node-cores", here->node_cores, 1, MOST_RANKS);
    int asked = (int)bl_option_integer(flags, "ranks", 0, 1, MOST_RANKS);
    double memory = plan->node_memory = read_node_memory(job, here->node_memory);
    int ranks = asked ? asked : bl_option_given(flags, "node-cores") ? cores : job->ctx->ranks;
    if (!bl_cost_of(job, load, ranks, &plan->cost))
        return false;
    double sharing = floor(memory / (plan->cost.need.memory * MEMORY_MARGIN));
    plan->per_node = BL_MIN(cores, ranks);
    if (asked || sharing >= plan->per_node) {
        plan->ranks = ranks;
        plan->per_node = (int)fmin(plan->per_node, sharing);
        return plan->per_node > 0 ||
               bl_fail(job->ctx, BALLAST_ERR_MEMORY,
                       "with --ranks %d each needs about %s, too much for a node of %s; ask for "
                       "more ranks, or leave --ranks out to have them chosen",
                       ranks, size_text(job->pool, plan->cost.need.memory),
                       size_text(job->pool, memory));
    }
    for (int tasks = cores; tasks > 0; tasks /= 2) {
        plan->per_node = tasks;
        plan->ranks = ranks_to_fit(job, load, tasks, tasks, memory / tasks);
        if (plan->ranks > 0)
            return bl_cost_of(job, load, plan->ranks, &plan->cost);
    }
    return bl_fail(job->ctx, BALLAST_ERR_MEMORY,
                   "no number of nodes with %s each can hold this job; use larger nodes",
                   size_text(job->pool, memory));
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
    double minutes = fmax(SHORTEST_MINUTES, ceil(plan->cost.need.seconds * TIME_MARGIN / 60));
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

static void print_output(const bl_job *job, FILE *out)
{
    double bytes = bl_job_number(job, "output_bytes"), rows = bl_job_number(job, "output_rows");
    if (bytes == 0)
        return;
    bool less = rows > 0 && bl_job_number(job, "least_output_bytes") < 0.9 * bytes - 1e6;
    fprintf(out, "  output           %s%s", less ? "up to " : "", size_text(job->pool, bytes));
    if (rows > 0)
        fprintf(out, ", %.0f rows", rows);
    if (bl_job_number(job, "scratch_bytes") > 0)
        fprintf(out, ", and %s beside it while it is written",
                size_text(job->pool, bl_job_number(job, "scratch_bytes")));
    fputc('\n', out);
}

static void print_forecast(const bl_job *job, FILE *out)
{
    bl_pool *pool = job->pool;
    double ranks = bl_job_number(job, "ranks"), seconds = bl_job_number(job, "estimated_seconds");
    fprintf(out, "Dry run; nothing was written. For %.0f rows on %.0f rank%s, expect:\n",
            bl_job_number(job, "rows"), ranks, ranks == 1 ? "" : "s");
    fprintf(out, "  memory per rank  %s\n",
            size_text(pool, bl_job_number(job, "memory_per_rank_bytes")));
    print_output(job, out);
    fprintf(out, "  time             roughly %s", time_text(pool, seconds));
    if (bl_job_number(job, "slowest_seconds") > 2 * seconds + 1)
        fprintf(out, ", or up to %s if the rows have no clusters to prune by",
                time_text(pool, bl_job_number(job, "slowest_seconds")));
    fputc('\n', out);
    const char *refusal = json_string_value(json_object_get(job->summary, "refusal"));
    if (refusal)
        fprintf(out, "As launched here it would be refused: %s.\n", refusal);
    fputs("Next: put these lines in the job script, and run it without --dry-run.\n", out);
    const json_t *lines = json_object_get(job->summary, "sbatch");
    for (size_t i = 0; i < json_array_size(lines); i++)
        fprintf(out, "%s\n", json_string_value(json_array_get(lines, i)));
}

bool bl_forecast(bl_job *job, const bl_workload *load, const bl_capacity *capacity)
{
    launch plan;
    if (!plan_launch(job, load, capacity, &plan))
        return false;
    const char *obstacle = bl_find_obstacle(job, load, capacity);
    const bl_cost *cost = &plan.cost;
    int nodes = (int)bl_divide_up(plan.ranks, plan.per_node);
    json_t *summary = job->summary;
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
    json_object_set_new(summary, "sbatch", sbatch_lines(job->pool, &plan, nodes));
    bl_command reworded = *job->command;
    reworded.print = print_forecast;
    const bl_command *kept = bl_copy(job->pool, &reworded, 1, sizeof reworded);
    job->command = kept ? kept : job->command;
    return bl_ok(job->ctx);
}
