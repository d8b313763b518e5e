#include "cli/cost.h"

#include <math.h>
#include <string.h>

#include "cli/cost_resample.h"
#include "diagnose/compare.h"
#include "diagnose/diagnose.h"
#include "neighbor/neighbors.h"

static const double MB = 1e6;

/* The program with its libraries, and what MPI and the exchanges keep for each other rank. */
static const double PROGRAM_BYTES = 26e6, PARALLEL_BYTES = 5e6, PEER_BYTES = 1e3;

/* Bytes a second through one rank, and through the whole file system. */
static const double RANK_BANDWIDTH = 500e6, TOTAL_BANDWIDTH = 20e9, GZIP_BANDWIDTH = 40e6;

static const double RECORD_BYTES = 25e3, SEGMENT_BYTES = 16 << 20;

/* A command's model adds to cost what the job needs beside its inputs. */
typedef struct sizing {
    bl_job *job;
    bl_pool *pool;
    const bl_workload *load;
    bl_options options;
    bl_rows_spread source, both; /* both has the other input's rows too */
    bl_cost *cost;
} sizing;

static void add(const sizing *work, bl_need need)
{
    work->cost->need = bl_need_then(work->cost->need, need);
}

static void write_rows(const sizing *work, double rows, double row_bytes)
{
    work->cost->output_rows = rows;
    work->cost->output_bytes = work->cost->least_output_bytes = rows * row_bytes;
}

static bool size_group_weights(sizing *work)
{
    add(work, bl_need_per_row(work->source, 20, 0.1));
    write_rows(work, work->source.rows, 8);
    work->cost->least_memory = 8 * bl_fewest_rows(work->source);
    return true;
}

static bool size_label_weights(sizing *work)
{
    size_group_weights(work);
    double outputs = work->source.classes;
    bl_need fitting = {0};
    if (!bl_option_given(&work->job->flags, "predictions")) {
        bl_training training = bl_option_training(&work->options, "logistic");
        if (!bl_ok(work->job->ctx))
            return false;
        fitting = bl_need_to_fit(training.learner->name, work->source, training.folds);
    }
    add(work, bl_need_then(fitting, bl_need_per_row(work->both, 16 + 12 * outputs, 0.3 * outputs)));
    return true;
}

/* 0 if the flag is not given. The method itself checks its range. */
static double asked_centres(sizing *work, double most)
{
    return fmin((double)bl_option_integer(&work->options, "centres", 0, INT64_MIN, INT64_MAX),
                most);
}

/* Each entry of a target row's list is then sorted and counted. */
static bl_need need_of_votes(sizing *work, double target)
{
    double k = (double)bl_option_integer(&work->options, "k", 5, INT64_MIN, INT64_MAX) + 1;
    return bl_need_then(bl_need_to_search(work->source, target, k - 1),
                        bl_need_per_row(bl_with_rows(work->source, target), 56 * k, 0.05 * k));
}

static bl_need need_of_ratios(sizing *work, const char *method, bl_rows_spread both, int folds)
{
    both.classes = 2;
    double target = both.rows - work->source.rows;
    bl_need fitting =
        strcmp(method, "knn") == 0
            ? need_of_votes(work, target)
            : bl_need_to_fit_centres(method, both, folds, asked_centres(work, target / 2));
    /* The report on the weights looks at samples. */
    bl_rows_spread sample = bl_with_rows(both, fmin(both.rows, 40000));
    bl_need reporting =
        bl_need_per_row(sample, 100 + 3 * sample.row_bytes, 10 + sample.columns / 3);
    return bl_need_beside(24 * bl_rows_per_rank(both), 1,
                          bl_need_then(fitting, bl_need_beside(4 * MB, 1, reporting)));
}

static bool size_covariate_weights(sizing *work)
{
    size_group_weights(work);
    write_rows(work, work->source.rows, 16);
    add(work, need_of_ratios(work, bl_option_text(&work->options, "method", "auto"), work->both,
                             bl_option_folds(&work->options)));
    return true;
}

static bool size_neighbors(sizing *work)
{
    double k = bl_option_neighbor_count(&work->options);
    bool queried = bl_option_given(&work->job->flags, "query");
    double queries = queried ? (double)work->load->other.rows : work->source.rows;
    add(work, bl_need_to_search(work->source, queries, k));
    write_rows(work, queries, 16 * k);
    work->cost->least_memory = 16 * k * bl_fewest_rows(bl_with_rows(work->source, queries));
    return true;
}

/* Features that are not in memory, and all carried data, pass through segments and a scratch file.
 */
static bool size_resampling(sizing *work)
{
    bl_context *ctx = work->job->ctx;
    const bl_workload *load = work->load;
    bl_cost *cost = work->cost;
    bl_chain chain;
    bl_chain_cost planned;
    if (!bl_chain_parse(ctx, work->pool, work->job->operands[0], &work->options, &chain) ||
        !bl_cost_of_chain(ctx, &chain, &load->source, work->source.ranks, &planned))
        return false;
    write_rows(work, planned.rows, load->carried_bytes + BL_PLAN_BYTES);
    cost->least_output_bytes = planned.least_rows * (load->carried_bytes + BL_PLAN_BYTES);
    cost->least_memory = planned.least_memory;

    bool loaded = chain.reads_features && load->widest_carried <= load->source.row_bytes;
    double gathered = loaded ? 8 : load->widest_carried;
    double segment = fmin(SEGMENT_BYTES, bl_rows_per_rank(work->source) * gathered);
    bool spills = segment == SEGMENT_BYTES && gathered > 8;
    bl_rows_spread output = bl_with_rows(work->source, planned.rows);
    bl_need writing = bl_need_per_row(output, BL_PLAN_BYTES + (spills ? 12 : 0), 0);
    writing.memory += planned.value_bytes + 3 * MB + segment;
    if (spills) {
        writing.memory +=
            fmin(SEGMENT_BYTES, bl_rows_per_rank(output) * gathered) * (output.ranks > 1 ? 2 : 1);
        cost->scratch_bytes = planned.rows * gathered;
    }
    add(work, bl_need_then(planned.need, writing));
    return true;
}

static bl_need need_of_recipe(const bl_recipe *recipe, bl_rows_spread table, const int64_t *counts)
{
    if (recipe->scorer)
        return bl_need_to_fit(recipe->scorer->name, table, 1);
    if (!recipe->ensemble || !counts)
        return bl_need_to_fit(recipe->learner->name, table, 1);
    double all = 0, smallest = INFINITY;
    for (int c = 0; c < (int)table.classes; c++) {
        all += (double)counts[c];
        smallest = counts[c] > 0 ? fmin(smallest, (double)counts[c]) : smallest;
    }
    bl_rows_spread draw = bl_with_rows(table, table.rows * fmin(1, table.classes * smallest / all));
    bool stumps = recipe->ensemble == &bl_rusboost_ensemble && recipe->learner == &bl_boost_learner;
    return bl_need_beside(bl_rows_per_rank(table) * (16 + 8 * table.classes) +
                              bl_rows_per_rank(draw) * table.row_bytes,
                          recipe->members * (stumps ? 0.02 : 1),
                          bl_need_to_fit(recipe->learner->name, draw, 1));
}

static bool size_training(sizing *work)
{
    bl_recipe recipe;
    if (!bl_read_recipe(work->pool, &work->options, &recipe))
        return false;
    /* The search for copies, and the rows set aside to calibrate on. */
    const double calibrating = bl_rows_per_rank(work->source) * (24 + work->source.row_bytes / 8);
    add(work, recipe.scorer ? bl_need_to_fit_centres(recipe.scorer->name, work->source, 1,
                                                     asked_centres(work, work->source.rows))
                            : bl_need_beside(calibrating, 1,
                                             need_of_recipe(&recipe, work->source,
                                                            work->load->source.counts)));
    work->cost->output_bytes =
        bl_model_bytes(recipe.scorer ? recipe.scorer->name : recipe.learner->name, work->source) *
        (recipe.ensemble ? recipe.members : 1);
    return true;
}

/* A row meets a model's parameters once each, or a few of them in each tree. */
static bl_need need_of_scoring(const sizing *work, double row_bytes)
{
    const bl_model *fitted = &work->load->model->fitted;
    double bytes = 0;
    for (int64_t i = 0; i < fitted->array_count; i++) {
        const bl_model_array *array = &fitted->arrays[i];
        bytes += (double)(array->rows * array->columns) * (double)bl_type_size(array->type);
    }
    double microseconds = 0.05 + 0.005 * fitted->columns + 0.004 * sqrt(bytes);
    return bl_need_beside(2 * bytes, 1, bl_need_per_row(work->source, row_bytes, microseconds));
}

static bool size_prediction(sizing *work)
{
    const ballast_model *model = work->load->model;
    bool weighs = model->kind == BL_MODEL_COVARIATE;
    double numbers = model->kind == BL_MODEL_CLASSIFIER ? model->classes.count + 1 : weighs ? 2 : 1;
    double band =
        fmin(8 << 20, bl_rows_per_rank(work->source) * (work->source.row_bytes + 8 * numbers));
    add(work, bl_need_beside(2 * band, 1, need_of_scoring(work, weighs ? 25 : 9)));
    write_rows(work, work->source.rows, 8 * numbers);
    work->cost->least_memory = 8 * bl_fewest_rows(work->source);
    return true;
}

static bool size_evaluation(sizing *work)
{
    double classes = fmax(2, work->source.classes);
    if (work->load->model)
        add(work, need_of_scoring(work, 4 + 16 * classes));
    add(work, bl_need_per_row(work->source, 64 + 8 * classes, 0.15 * classes));
    return true;
}

/* The models are fitted on samples; labels and weights are counted over all rows. */
static bool size_diagnosis(sizing *work)
{
    add(work, bl_need_per_row(work->both, 16, 0.1));
    double most = (double)bl_option_sample_rows(&work->options);
    double target = (double)work->load->other.rows;
    bl_training training = bl_option_training(&work->options, "auto");
    if (target == 0 || !bl_ok(work->job->ctx))
        return true;
    bl_rows_spread sample =
        bl_with_rows(work->both, fmin(most, work->source.rows) + fmin(most, target));
    add(work, bl_need_beside(bl_rows_per_rank(sample) * (sample.row_bytes + 32), 1,
                             need_of_ratios(work, training.learner->name, sample, training.folds)));
    return true;
}

/* A remedy's own failure only leaves it out of the comparison. */
static bl_need need_of_remedy(const sizing *work, const bl_remedy *remedy)
{
    const bl_shape *input = &work->load->source;
    bl_context trying = *work->job->ctx;
    bl_chain_cost planned;
    if (!remedy->methods ||
        !bl_cost_of_chain(&trying, &remedy->chain, input, work->source.ranks, &planned))
        return need_of_recipe(&remedy->recipe, work->source, input->counts);
    bl_rows_spread resampled = bl_with_rows(work->source, planned.rows);
    double table_bytes = bl_rows_per_rank(resampled) * (resampled.row_bytes + BL_PLAN_BYTES + 4);
    return bl_need_then(
        planned.need,
        bl_need_beside(table_bytes, 1, need_of_recipe(&remedy->recipe, resampled, NULL)));
}

/* Each split copies the rows into a training and a test table. */
static bool size_comparison(sizing *work)
{
    bl_training training = bl_option_training(&work->options, "boost");
    double repeats = bl_option_repeats(&work->options, work->load->source.rows);
    const char *list = bl_option_text(&work->options, "remedies", BL_DEFAULT_REMEDIES);
    int count = 0;
    const bl_remedy *remedies =
        bl_ok(work->job->ctx) ? bl_parse_remedies(work->pool, list, training.learner, true, &count)
                              : NULL;
    double split_bytes = bl_rows_per_rank(work->source) * (work->source.row_bytes + 24);
    for (int i = 0; remedies && i < count; i++)
        add(work, bl_need_beside(split_bytes, repeats * (training.folds - 1),
                                 need_of_remedy(work, &remedies[i])));
    return remedies != NULL;
}

typedef struct command_model {
    const char *command;
    bool (*size)(sizing *work);
} command_model;

static const command_model MODELS[] = {
    {"weigh covariate", size_covariate_weights},
    {"weigh label", size_label_weights},
    {"weigh class", size_group_weights},
    {"weigh volume", size_group_weights},
    {"resample", size_resampling},
    {"neighbors", size_neighbors},
    {"train", size_training},
    {"predict", size_prediction},
    {"evaluate", size_evaluation},
    {"diagnose", size_diagnosis},
    {"compare", size_comparison},
};

static void add_input(bl_cost *cost, const bl_shape *input, int ranks, bool copied)
{
    bl_rows_spread table = bl_spread_of(input, ranks);
    cost->need.memory += bl_rows_per_rank(table) * input->held_bytes * (copied ? 2 : 1);
    cost->least_memory += bl_fewest_rows(table) * input->held_bytes;
}

static void add_files(bl_cost *cost, const bl_workload *load, int ranks)
{
    if (!load->destination)
        cost->output_bytes = cost->least_output_bytes = 0;
    double moved = cost->output_bytes + 2 * cost->scratch_bytes +
                   (double)load->source.rows * load->source.file_bytes +
                   (double)load->other.rows * load->other.file_bytes;
    double seconds = moved / fmin(ranks * RANK_BANDWIDTH, TOTAL_BANDWIDTH);
    if (load->destination && load->destination->compress) {
        seconds += cost->output_bytes / (ranks * GZIP_BANDWIDTH);
        cost->scratch_bytes += cost->output_bytes;
        cost->least_output_bytes = 0;
    }
    if (load->destination)
        cost->output_bytes += RECORD_BYTES * (load->destination->shards + 1);
    cost->need = bl_need_then(cost->need, (bl_need){0, seconds, seconds});
}

bool bl_cost_of(bl_job *job, const bl_workload *load, int ranks, bl_cost *cost)
{
    BL_SCRATCH(scratch, job->ctx);
    *cost = (bl_cost){0};
    sizing work = {job, scratch, load, .source = bl_spread_of(&load->source, ranks), .cost = cost};
    work.both = bl_with_rows(work.source, (double)(load->source.rows + load->other.rows));
    if (!bl_options_open(job->ctx, scratch, job->options, NULL, &work.options))
        return false;
    for (int i = 0; i < BL_COUNT(MODELS); i++)
        if (strcmp(MODELS[i].command, job->command->name) == 0 && !MODELS[i].size(&work))
            return false;
    /* Labels are read as 8 bytes each. Dropping or imputing copies the table. */
    add(&work, bl_need_beside(fmax(load->source.cache_bytes, load->other.cache_bytes), 1,
                              bl_need_per_row(work.source, 8, 0)));
    const char *missing = bl_option_text(&work.options, "missing", "");
    bool copied = strcmp(missing, "drop") == 0 || strcmp(missing, "impute") == 0;
    add_input(cost, &load->source, ranks, copied);
    add_input(cost, &load->other, ranks, copied);
    add_files(cost, load, ranks);
    cost->need.memory += PROGRAM_BYTES + (ranks > 1 ? PARALLEL_BYTES + PEER_BYTES * ranks : 0);
    return bl_ok(job->ctx);
}
