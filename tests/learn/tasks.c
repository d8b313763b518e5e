#include "learn/tasks.h"

#include "base/random.h"

double uniform(int64_t id, int draw)
{
    return bl_random_uniform(bl_stream_for(0, "test"), id, draw);
}

bl_task task_of(bl_pool *pool, const bl_table *table, int folds, bool quick)
{
    uint8_t *fold = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; row < table->rows.count; row++)
        fold[row] = (uint8_t)((table->rows.first + row) % folds);
    return (bl_task){.part = {{table, table->label, 0, 1, fold}},
                     .parts = 1,
                     .classes = table->classes.count,
                     .folds = folds,
                     .quick = quick};
}
