#include "io/jobs/sources.h"

#include <string.h>

bool bl_label_by_source(const bl_file_run *job, const bl_input *input, bl_table *table)
{
    const char **names = BL_NEW(job->pool, const char *, job->given->count);
    int32_t *source_of_spec = BL_NEW(job->pool, int32_t, job->given->count);
    int32_t *label = BL_NEW(job->pool, int32_t, table->rows.count);
    if (!bl_ok(job->ctx))
        return false;
    int specs = 0, sources = 0;
    for (int i = 0; i < job->given->count; i++) {
        const bl_entry *entry = &job->given->entries[i];
        if (strcmp(entry->name, bl_input_option.name) != 0)
            continue;
        if (!entry->continues || sources == 0)
            names[sources++] = entry->value;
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
