/* What the tests of learners make their tasks from. */
#ifndef TESTS_LEARN_TASKS_H
#define TESTS_LEARN_TASKS_H

#include "learn/learner.h"

double uniform(int64_t id, int draw);

/** Rows take turns in the folds. */
bl_task task_of(bl_pool *pool, const bl_table *table, int folds, bool quick);

#endif
