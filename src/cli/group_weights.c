#include "cli/group_weights.h"

#include <string.h>

#include "cli/summary.h"
#include "report/record.h"

enum { MAX_LISTED = 20, MAX_NAME_WIDTH = 40 };

bl_read_request bl_job_featureless_request(bl_job *job)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_REQUIRED);
    if (strcmp(bl_job_text(job, "missing", ""), "drop") != 0)
        request.features = request.exclude = request.categorical = NULL;
    request.streamed = true;
    return request;
}

bool bl_label_by_input_flag(bl_job *job, const bl_input *input, bl_table *table)
{
    const char **names = BL_NEW(job->pool, const char *, job->flags.count);
    int32_t *source_of_spec = BL_NEW(job->pool, int32_t, job->flags.count);
    int32_t *label = BL_NEW(job->pool, int32_t, table->rows.count);
    if (!bl_ok(job->ctx))
        return false;
    int specs = 0, sources = 0;
    for (int i = 0; i < job->flags.count; i++) {
        const char *spec = bl_entry_value(job->flags.entries[i], "input");
        if (!spec)
            continue;
        if (!job->continues[i])
            names[sources++] = spec;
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

static const json_t *entry(const bl_job *job, const char *key, size_t index)
{
    return json_array_get(json_object_get(job->summary, key), index);
}

const char *bl_job_name_at(const bl_job *job, const char *key, size_t index)
{
    return bl_value_words(job->pool, entry(job, key, index));
}

void bl_print_group_weights(const bl_job *job, const bl_group_listing *listing, FILE *out)
{
    size_t count = json_array_size(json_object_get(job->summary, listing->names));
    size_t listed = BL_MIN(count, MAX_LISTED), width = strlen(listing->heading);
    for (size_t i = 0; i < listed; i++) {
        size_t length = strlen(bl_job_name_at(job, listing->names, i));
        width = BL_MIN(BL_MAX(width, length), MAX_NAME_WIDTH);
    }
    bl_print_verdict(job, out);
    fprintf(out, "  %-*s  %10s  %10s  %10s%s\n", (int)width, listing->heading, "weight",
            "share now", "weighted", listing->interval ? "  95% interval" : "");
    for (size_t i = 0; i < listed; i++) {
        fprintf(out, "  %-*s  %10.4f  %10.4f  %10.4f", (int)width,
                bl_job_name_at(job, listing->names, i),
                json_number_value(entry(job, listing->weight, i)),
                json_number_value(entry(job, listing->before, i)),
                json_number_value(entry(job, listing->after, i)));
        if (listing->interval) {
            const json_t *ends = entry(job, listing->interval, i);
            fprintf(out, "  %.4f to %.4f", json_number_value(json_array_get(ends, 0)),
                    json_number_value(json_array_get(ends, 1)));
        }
        fputc('\n', out);
    }
    if (listed < count)
        fprintf(out, "  and %zu more, which --json lists\n", count - listed);
    const double ess = bl_job_number(job, "ess"), rows = bl_job_number(job, "rows");
    fprintf(out, "  effective rows: %.0f of %.0f (%.0f%%)\n", ess, rows, 100 * ess / rows);
    bl_print_report_hint(job, out);
}
