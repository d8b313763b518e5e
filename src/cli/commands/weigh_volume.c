#include <string.h>

#include "cli/group_weights.h"

static const bl_flag flags[] = {
    {"group", "COL", "the source of each row; without it, each -i is one source", BL_FLAG_SETTING},
    {"shares", "equal|A,B,...",
     "the sources' shares, default equal: a number for each in order, or SOURCE=SHARE pairs",
     BL_FLAG_OPTION},
    {"temperature", "T",
     "shares in proportion to size^(1/T): 1 changes nothing, 2 is usual, and more nears equal",
     BL_FLAG_OPTION},
    {0}};

/* Label each row with the -i that named its file. */
static bool label_by_flag(bl_job *job, const bl_input *input, bl_table *table)
{
    const char **names = BL_NEW(job->pool, const char *, job->flags.count);
    int32_t *source_of_spec = BL_NEW(job->pool, int32_t, job->flags.count);
    int32_t *label = BL_NEW(job->pool, int32_t, table->rows.count);
    if (!bl_ok(job->ctx))
        return false;
    static const char input_flag[] = "input=";
    int specs = 0, sources = 0;
    for (int i = 0; i < job->flags.count; i++) {
        if (strncmp(job->flags.entries[i], input_flag, strlen(input_flag)) != 0)
            continue;
        if (!job->continues[i])
            names[sources++] = job->flags.entries[i] + strlen(input_flag);
        source_of_spec[specs++] = sources - 1;
    }
    int shard = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        while (table->rows.first + row >= table->shards[shard].first + table->shards[shard].rows)
            shard++;
        label[row] = source_of_spec[input->shard_spec[shard]];
    }
    table->classes = (bl_classes){.count = sources, .names = names};
    table->label = label;
    return true;
}

static bool run(bl_job *job)
{
    bl_read_request request = bl_job_featureless_request(job);
    request.label = bl_option_text(&job->flags, "group", NULL);
    if (!request.label && !request.features) {
        /* Their length is all that is needed of them. */
        request.features = bl_option_text(&job->flags, "features", "/X");
        request.describe_only = true;
    }
    bl_destination destination;
    bl_input input;
    if (!bl_job_destination(job, &destination) || !bl_job_read(job, &request, &destination, &input))
        return false;
    bl_table table = input.table;
    return (request.label || label_by_flag(job, &input, &table)) &&
           ballast_weigh_volume(job->ctx, &table, job->options, &job->result) == BALLAST_OK &&
           bl_job_write(job, &destination, &input, NULL);
}

static void print(const bl_job *job, FILE *out)
{
    fputs("Weighed each row by its source.\n", out);
    bl_print_group_weights(
        job,
        &(bl_group_listing){"source", "groups", "shares_before", "shares_after", "group_weight"},
        out);
}

const bl_command bl_weigh_volume_command = {
    .name = "weigh volume",
    .order = 13,
    .purpose = "weights that keep a large source from drowning out small ones",
    .usage = "-i SPEC [-i SPEC...] -o PATH [FLAGS]",
    .examples = "ballast weigh volume -i simulated/ -i measured/ -o weights.h5\n"
                "ballast weigh volume -i web/ -i books/ -i forum/ --shares 5,3,2 -o weights.h5\n"
                "mpirun ballast weigh volume -i train/ --group /site --temperature 2 -o weights.h5",
    .flags = {bl_input_flags, flags, bl_label_flags, bl_output_flags, bl_per_shard_flags,
              bl_feature_flags, bl_seed_flags},
    .run = run,
    .print = print};
