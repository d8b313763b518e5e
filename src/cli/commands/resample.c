#include <string.h>

#include "cli/files.h"
#include "cli/summary.h"
#include "io/read/cells.h"
#include "resample/chain.h"
#include "resample/projection.h"

enum { MAX_CLASSES_SHOWN = 12 };

static const bl_flag step_flags[] = {
    {"strategy", "S",
     "which classes change, and how far: auto (the default), minority, majority, all, "
     "not-minority, "
     "not-majority, a ratio such as 0.5, or CLASS=COUNT,...; for cleaners also CLASS,...",
     BL_FLAG_OPTION},
    {"k", "N", "neighbours", BL_FLAG_OPTION, 'k'},
    {"danger-k", "N", "neighbours that grade a row as in danger", BL_FLAG_OPTION},
    {"kind", "KIND", "the variant: borderline 1|2, nearmiss 1|2|3, enn, renn and allknn all|mode",
     BL_FLAG_OPTION},
    {"replace", NULL, "under draws with replacement", BL_FLAG_OPTION},
    {"out-step", "X", "how far svm-smote moves safe rows away from a neighbour", BL_FLAG_OPTION},
    {"clusters", "N", "clusters of kmeans-smote", BL_FLAG_OPTION},
    {"threshold", "X",
     "kmeans-smote: the share of a cluster that a class must hold; ncr: the size, in minorities, "
     "that a class must exceed",
     BL_FLAG_OPTION},
    {"shrinkage", "X", "a factor on the width of noise", BL_FLAG_OPTION},
    {"transforms", "LIST", "what augment may do: flip, crop, rotate, light", BL_FLAG_OPTION},
    {"estimator", "NAME", "how energy fits its density, as for train", BL_FLAG_OPTION},
    {"iterations", "N", "training steps of energy", BL_FLAG_OPTION},
    {"pool-k", "N", "rows that nearmiss 3 pools for each minority row", BL_FLAG_OPTION},
    {"voting", "soft|hard", "centroids keeps the centres, or the rows nearest them",
     BL_FLAG_OPTION},
    {"learner", "NAME", "the classifier of iht and hard-negatives", BL_FLAG_OPTION},
    {"passes", "N", "the most passes of renn", BL_FLAG_OPTION},
    {"allow-minority", NULL, "allknn goes on when a class falls below the minority",
     BL_FLAG_OPTION},
    {"seed-rows", "N", "rows of each class that cnn and oss start from", BL_FLAG_OPTION},
    {"rows", "N", "rows that weighted draws, default as many as it is given", BL_FLAG_OPTION},
    {0}};

static const bl_flag row_flags[] = {
    {"time", "COL", "a column to carry for train --time; it is no feature", BL_FLAG_SETTING},
    {"weight", "COL", "the weights that weighted follows; other methods only carry them",
     BL_FLAG_SETTING},
    {"split", "COL=VALUE",
     "resample these rows only; the rest pass through, and are never parents or neighbours",
     BL_FLAG_SETTING},
    {"carry", "COL[,COL...]|none",
     "other per-row data to keep aligned, default all; a new row takes its parent's value",
     BL_FLAG_SETTING},
    {"shards", "N", "make -o a folder of N equal parts, with index.h5 as a view of them all",
     BL_FLAG_SETTING},
    {"shuffle", NULL, "shuffle all rows by the seed; the default with --shards", BL_FLAG_OPTION},
    {"no-shuffle", NULL, "kept rows come first, in input order, and new rows follow",
     BL_FLAG_SETTING},
    {0}};

static void describe(FILE *out)
{
    static const char *const headings[] = {
        [BL_FAMILY_ADD] = "Methods that add rows",
        [BL_FAMILY_DROP] = "Methods that drop rows",
        [BL_FAMILY_CLEAN] = "Cleaners, which take no count",
        [BL_FAMILY_FOLLOW] = "For trainers that take no weights",
    };
    const bl_sampler *sampler;
    for (int i = 0; (sampler = bl_sampler_at(i)); i++) {
        if (i == 0 || sampler->family != bl_sampler_at(i - 1)->family)
            fprintf(out, "%s:\n", headings[sampler->family]);
        fprintf(out, "  %-15s %-*s%s\n", sampler->name, sampler->settings ? 50 : 0,
                sampler->summary, sampler->settings ? sampler->settings : "");
    }
    fputs(
        "\nThe last column gives each method's settings with their defaults. A chain runs left to\n"
        "right and has at most one step that makes new rows. Flags go to the first step, and any\n"
        "step takes its own settings, as in smote:k=5,enn:k=3:kind=mode.\n",
        out);
}

static bool choose_order(bl_job *job, const bl_destination *destination)
{
    bool shuffle = bl_option_given(&job->flags, "shuffle");
    bool keep_order = bl_option_given(&job->flags, "no-shuffle");
    if (shuffle && keep_order)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "--shuffle and --no-shuffle contradict each other; leave one out");
    return shuffle || keep_order || destination->shards == 0 || bl_job_add_option(job, "shuffle");
}

/* Finds mistakes before any data is read, and learns what must be read. */
static bool check_chain(bl_job *job, bl_chain *chain)
{
    if (job->operand_count != 1)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "resample takes one method or chain, with no blanks in it, as in `ballast "
                       "resample smote,tomek -i train/ -o balanced.h5`; --help lists the methods");
    bl_options options;
    return bl_options_open(job->ctx, job->pool, job->options, NULL, &options) &&
           bl_chain_parse(job->ctx, job->pool, job->operands[0], &options, chain) &&
           bl_options_finish(&options, chain->steps[0].sampler->name);
}

static bool read_cells(const void *input, bl_cell_list cells, double *values)
{
    return bl_read_cells(input, cells.ids, cells.rows, cells.features, cells.columns, values);
}

static bool add_plots(const bl_job *job, const bl_input *input, uint64_t seed, bool streamed)
{
    const bl_cell_source files = {read_cells, input};
    json_auto_t *plots = json_object();
    bl_phase(job->ctx, "project");
    bl_result_set(job->result, "plots", json_incref(plots));
    return bl_project_plan(job->ctx, &input->table, job->result->plan, seed,
                           streamed ? &files : NULL, plots);
}

static bool run(bl_job *job)
{
    bl_context *ctx = job->ctx;
    bl_chain chain;
    bl_destination destination;
    if (!check_chain(job, &chain) || !bl_job_destination(job, &destination) ||
        !choose_order(job, &destination) || !bl_job_add_option(job, "plan-only"))
        return false;

    bl_read_request request =
        bl_job_source_request(job, chain.needs_labels ? BL_LABEL_REQUIRED : BL_LABEL_OPTIONAL);
    request.copies_integers = true;
    request.describe_only = chain.missing == BL_MISSING_KEEP;
    request.streamed = !chain.reads_features && chain.missing == BL_MISSING_DROP && !request.split;
    bl_input input;
    const bl_carried *carried = bl_job_read_carried(job, &request, &destination, &input);
    if (!carried ||
        ballast_resample(ctx, &input.table, job->operands[0], job->options, &job->result) !=
            BALLAST_OK ||
        !add_plots(job, &input, chain.seed, request.describe_only || request.streamed))
        return false;

    bl_phase(ctx, "write");
    json_object_del(job->result->settings, "plan-only");
    bl_record record = bl_job_record(job, &input, NULL);
    return bl_write_rows(ctx, &destination, &record, carried, job->result);
}

static void print_classes(const bl_job *job, FILE *out)
{
    const json_t *classes = json_object_get(job->summary, "classes");
    const json_t *before = json_object_get(job->summary, "counts_before");
    const json_t *after = json_object_get(job->summary, "counts_after");
    size_t count = json_array_size(classes);
    if (count > 0)
        fprintf(out, "  %-16s %14s %14s\n", "class", "before", "after");
    for (size_t c = 0; c < BL_MIN(count, MAX_CLASSES_SHOWN); c++) {
        const json_t *name = json_array_get(classes, c);
        if (json_is_string(name))
            fprintf(out, "  %-16s", json_string_value(name));
        else
            fprintf(out, "  %-16lld", (long long)json_integer_value(name));
        fprintf(out, " %14.0f %14.0f\n", json_number_value(json_array_get(before, c)),
                json_number_value(json_array_get(after, c)));
    }
    if (count > MAX_CLASSES_SHOWN)
        fprintf(out, "  and %zu more; --json lists them all\n", count - MAX_CLASSES_SHOWN);
}

static void print(const bl_job *job, FILE *out)
{
    bl_print_verdict(job, out);
    print_classes(job, out);
    bl_print_report_hint(job, out);
    if (strstr(job->operands[0], "weighted"))
        fputs("Next: train on it without weights, since the draw has already applied them.\n", out);
    else
        fputs("Next: train on it, and test on rows that were not resampled. Training with the\n"
              "weights /ballast/restore_weight restores the input's class shares.\n",
              out);
}

const bl_command bl_resample_command = {
    .name = "resample",
    .order = 30,
    .operands = "METHOD[,METHOD...]",
    .purpose = "rebalance the classes by adding, dropping or cleaning rows",
    .usage = "-i SPEC -o PATH [FLAGS]",
    .examples = "ballast resample under -i train.h5 -o balanced.h5\n"
                "mpirun ballast resample smote,tomek -i train/ -o balanced --shards 16\n"
                "ballast resample smote -k 3 --strategy 0.5 --split /fold=0 -i all.h5 -o out.h5\n"
                "ballast resample under:strategy=0.2,smote,enn:kind=mode -i train/ -o out.h5\n"
                "ballast resample weighted --weight weights.h5:/weight -i train/ -o drawn.h5",
    .flags = {bl_input_flags, bl_output_flags, step_flags, row_flags, bl_feature_flags,
              bl_label_flags, bl_fold_flags, bl_fold_by_flags, bl_method_flags},
    .describe = describe,
    .run = run,
    .print = print};
