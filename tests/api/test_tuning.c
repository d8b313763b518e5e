/* The learners' options reach the learner in every job that takes them. */
#include <string.h>

#include "api/caller.h"
#include "model/trained.h"

enum { ROWS = 300 };

/* Of what was learned alone, since a summary may repeat the options. */
static uint64_t outcome(bl_context *ctx, const char *job, const ballast_inputs *inputs,
                        const char *const *options)
{
    ballast_result *result = NULL;
    assert_done(ctx, ballast_run(ctx, job, inputs, options, &result));
    json_object_del(result->summary, "steps");
    json_object_del(result->summary, "methods");
    json_object_del(result->summary, "advice");
    const uint64_t model = result->model ? digest_model(&result->model->fitted) : 0;
    return model ^ digest_and_destroy(ctx, result);
}

static uint64_t each_option_changes_the_fit(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    /* A job, and its options. The last has a second value after the bar. */
    static const char *const calls[][6] = {
        {"train", "learner=boost", "trees=2", "rate=0.1|0.2"},
        {"train", "learner=boost", "trees=2", "penalty=1|50"},
        {"train", "learner=squares", "penalty=1|50"},
        {"train", "learner=mlp", "width=16", "rate=0.005|0.02"},
        {"train", "learner=mlp", "width=16", "penalty=1|5"},
        {"train", "ensemble=easy", "members=2", "trees=2|3"},
        {"train", "ensemble=cascade", "members=2", "trees=2|3"},
        {"train", "ensemble=hard-negatives", "members=2", "trees=2|3"},
        {"train", "ensemble=rusboost", "members=2", "depth=1|2"},
        {"resample", "methods=iht", "trees=2|9"},
        {"resample", "methods=hard-negatives", "trees=2|9"},
        {"compare", "remedies=none", "folds=2", "trees=2|9"},
        {"compare", "remedies=threshold", "folds=2", "trees=2|9"},
        {"compare", "remedies=easy:members=2", "folds=2", "trees=2|9"},
        {"weigh covariate", "method=boost", "trees=2|3"},
        {"weigh label", "learner=boost", "trees=2|3"},
        {"diagnose", "learner=boost", "trees=2|3"}};
    ballast_table *source = uneven_table(pool, ROWS, 0), *target = uneven_table(pool, ROWS, 2);
    for (int i = 0; i < BL_COUNT(calls); i++) {
        const char *job = calls[i][0], *options[5];
        const bool paired = strstr(job, "weigh") || strcmp(job, "diagnose") == 0;
        const ballast_inputs inputs = {source, paired ? target : NULL};
        memcpy(options, calls[i] + 1, sizeof options);
        const char **last = options;
        while (last[1])
            last++;
        char **halves = bl_split(pool, *last, '|', NULL);
        *last = halves[0];
        const uint64_t first = outcome(ctx, job, &inputs, options);
        *last = bl_format(pool, "%.*s=%s", (int)strcspn(halves[0], "="), halves[0], halves[1]);
        if (outcome(ctx, job, &inputs, options) == first)
            fail_msg("%s has no effect on %s with %s", *last, job, options[0]);
    }
    ballast_table_destroy(source);
    ballast_table_destroy(target);
    return 0;
}

static void tuning(void **state)
{
    (void)state;
    if (SANITIZED)
        skip();
    on_threads(1, each_option_changes_the_fit, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tuning)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
