/* Every job with every method, as the catalogue lists them. No method is named here. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "api/caller.h"
#include "ballast/io.h"

enum { ROWS = 540, MOST_OPTIONS = 16, MAPPED_BYTES = 1 << 16 };

/* Each is given wherever it applies. */
static const char *const cheap[] = {"iterations=3", "trees=3",   "members=2",     "centres=16",
                                    "folds=2",      "repeats=1", "rows=300",      "refine=1",
                                    "layers=1",     "width=16",  "remedies=none", "epochs=1"};

/* How a table holds its rows. The last two are the same images. */
typedef enum holding { MEASUREMENTS, BYTES, WIDENED_BYTES } holding;

/* A job, and the methods chosen on one way down its tree. */
typedef struct choice {
    const ballast_method *job;
    unsigned traits;
    int count;
    bool variant; /* of a method whose model is tried with the last of its own methods */
    char options[MOST_OPTIONS][64];
    holding source, target;
    bool brief; /* a job repeats only the last method of a list that an earlier job has walked */
} choice;

typedef void choice_check(const choice *chosen);

/* How often each job has succeeded; only rank 0 writes. */
static int successes[64];

/* The rows are read-only and end at a page that cannot be read, so a job that writes to borrowed
 * rows, or reads beyond them, crashes. */
static ballast_table *guarded_table(bl_pool *pool, unsigned traits, holding held, int seed,
                                    char **mapped)
{
    bl_context *ctx = pool->ctx;
    bl_layout rows = {ROWS};
    rows.count = ballast_share(ctx, ROWS, &rows.first);
    *mapped = mmap(NULL, 2 * (size_t)MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    float *values = (float *)(*mapped + MAPPED_BYTES) - rows.count * COLUMNS;
    int64_t *labels = BL_NEW(pool, int64_t, rows.count);
    double *weights = BL_NEW(pool, double, rows.count);
    assert_int_equal(mprotect(*mapped, MAPPED_BYTES, PROT_READ | PROT_WRITE), 0);
    make_rows(rows, seed, values, labels);
    double *quantities = BL_NEW(pool, double, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        quantities[i] = (double)labels[i] + (double)values[i * COLUMNS];
    uint8_t *bytes = (uint8_t *)(*mapped + MAPPED_BYTES) - rows.count * COLUMNS;
    /* Backwards, so that each value is read before a byte lands on it. */
    for (int64_t at = rows.count * COLUMNS - 1; held != MEASUREMENTS && at >= 0; at--)
        bytes[at] = (uint8_t)fmin(fmax(100 + 40 * (double)values[at], 0), 255);
    assert_int_equal(mprotect(*mapped, MAPPED_BYTES, PROT_READ), 0);
    for (int64_t i = 0; i < rows.count; i++)
        weights[i] = 1 + (double)labels[i];
    ballast_table *table = NULL;
    assert_done(
        ctx, held == MEASUREMENTS
                 ? ballast_table_borrow(ctx, values, BALLAST_FLOAT32, rows.count, COLUMNS, &table)
                 : ballast_table_borrow(ctx, bytes, BALLAST_UINT8, rows.count, COLUMNS, &table));
    if (held == WIDENED_BYTES)
        assert_ok(ctx, bl_table_widen(pool, table, table));
    assert_true(bl_holds_bytes(table) == (held == BYTES));
    assert_done(ctx, ballast_table_set_labels(ctx, table, labels));
    if (traits & BALLAST_NEEDS_CONTINUOUS_LABELS)
        assert_done(ctx, ballast_table_set_continuous_labels(ctx, table, quantities));
    if (traits & BALLAST_NEEDS_WEIGHTS)
        assert_done(ctx, ballast_table_set_weights(ctx, table, weights));
    if (traits & BALLAST_NEEDS_IMAGES || held != MEASUREMENTS)
        assert_done(ctx, ballast_table_set_image(ctx, table, 2, 2, 1));
    return table;
}

static const char *name_in(bl_pool *pool, const char *option)
{
    return bl_format(pool, "%.*s", (int)strcspn(option, "="), option);
}

/* options has room for the cheap ones, and keeps those that the job took. */
static ballast_status run_cheaply(bl_pool *pool, const ballast_method *job,
                                  const ballast_inputs *inputs, const char **options, int chosen,
                                  ballast_result **result)
{
    int count = chosen;
    for (int i = 0; i < BL_COUNT(cheap); i++)
        if (ballast_find_option(job, name_in(pool, cheap[i])))
            options[count++] = cheap[i];
    for (;;) {
        options[count] = NULL;
        const ballast_status status = ballast_run(pool->ctx, job->name, inputs, options, result);
        int idle = chosen;
        while (idle < count &&
               !strstr(ballast_context_message(pool->ctx),
                       bl_format(pool, "\"%s\" does not apply", name_in(pool, options[idle]))))
            idle++;
        if (idle == count)
            return status;
        options[idle] = options[--count];
    }
}

static void check_estimate(bl_context *ctx, const ballast_method *job, const ballast_inputs *inputs,
                           const char *const *options)
{
    ballast_result *estimate = NULL;
    const ballast_status status = ballast_estimate(ctx, job->name, inputs, options, &estimate);
    if (!inputs->table) {
        assert_refused(ctx, status, "cannot be estimated");
        return;
    }
    assert_done(ctx, status);
    const double bytes = ballast_result_number(estimate, "memory_per_rank_bytes");
    const double seconds = ballast_result_number(estimate, "estimated_seconds");
    assert_true(bytes > 1e6 && bytes < 1e9 && seconds >= 0 && seconds < 1e3);
    assert_non_null(strstr(ballast_result_verdict(estimate), "Nothing was run"));
    ballast_result_destroy(estimate);
}

static uint64_t note_success(bl_context *ctx, const ballast_method *job, ballast_result *result)
{
    for (int j = 0; ctx->rank == 0 && ballast_jobs()[j]; j++)
        successes[j] += ballast_jobs()[j] == job;
    const char *verdict = ballast_result_verdict(result);
    const char *page = ballast_result_report(ctx, result);
    assert_true(strlen(verdict) > 10 && !strstr(verdict, "nan") && !strstr(verdict, "  "));
    assert_non_null(strstr(page, "</html>"));
    return digest_result(ctx, result) ^ digest_bytes(page, strlen(page));
}

/* Not every job suits every model, but some job does. */
static uint64_t use_model(bl_pool *pool, const ballast_model *model, const ballast_table *table)
{
    bl_context *ctx = pool->ctx;
    uint64_t digest = 0;
    for (const ballast_method *const *job = ballast_jobs(); *job; job++) {
        if (!((*job)->traits & (BALLAST_NEEDS_MODEL | BALLAST_TAKES_MODEL)))
            continue;
        const ballast_inputs inputs = {(*job)->traits & BALLAST_NEEDS_TABLE ? table : NULL,
                                       .model = model};
        const char *options[MOST_OPTIONS];
        ballast_result *result = NULL;
        const ballast_status status = run_cheaply(pool, *job, &inputs, options, 0, &result);
        if (status != BALLAST_OK) {
            assert_refused(ctx, status, "model");
            continue;
        }
        digest = 31 * digest + note_success(ctx, *job, result);
        ballast_result_destroy(result);
        check_estimate(ctx, *job, &inputs, options);
    }
    assert_true(digest != 0);
    return digest;
}

static uint64_t run_choice(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const choice *chosen = argument;
    const ballast_method *job = chosen->job;
    char *mapped[2];
    ballast_table *source = guarded_table(pool, chosen->traits, chosen->source, 0, &mapped[0]);
    ballast_table *target = guarded_table(pool, chosen->traits, chosen->target, 1, &mapped[1]);
    const ballast_inputs inputs = {
        job->traits & BALLAST_NEEDS_TABLE ? source : NULL,
        job->traits & (BALLAST_NEEDS_TARGET | BALLAST_TAKES_TARGET) ? target : NULL};
    const char *options[2 * MOST_OPTIONS];
    for (int i = 0; i < chosen->count; i++)
        options[i] = chosen->options[i];
    ballast_result *result = NULL;
    assert_done(ctx, run_cheaply(pool, job, &inputs, options, chosen->count, &result));
    check_estimate(ctx, job, &inputs, options);
    /* A result must outlive its inputs. */
    ballast_table_destroy(source);
    munmap(mapped[0], 2 * (size_t)MAPPED_BYTES);
    uint64_t digest = note_success(ctx, job, result);
    if (ballast_result_model(result) && !chosen->variant)
        digest ^= use_model(pool, ballast_result_model(result), target);
    ballast_result_destroy(result);
    ballast_table_destroy(target);
    munmap(mapped[1], 2 * (size_t)MAPPED_BYTES);
    return digest;
}

static const ballast_method *seen[1024];

static bool is_new(const ballast_method *method)
{
    const ballast_method **slot = seen;
    while (*slot && *slot != method)
        slot++;
    const bool unseen = !*slot;
    *slot = method;
    return unseen;
}

/* Runs each method below this one, or else this one itself. */
static void descend(const choice *above, const ballast_method *method, choice_check *check)
{
    bool leaf = true;
    for (const ballast_option *const *each = method->options; each && *each; each++) {
        const ballast_method *below;
        for (int m = 0; (below = ballast_method_at(*each, m)); m++) {
            choice next = *above;
            next.traits |= below->traits;
            next.variant |= next.count > 0 && ballast_method_at(*each, m + 1);
            snprintf(next.options[next.count++], sizeof *next.options, "%s=%s", (*each)->name,
                     below->name);
            if (!next.brief || is_new(below) || !ballast_method_at(*each, m + 1))
                descend(&next, below, check);
            leaf = false;
        }
    }
    for (int i = -1; leaf && is_first_process() && i < above->count; i++)
        printf("%s%c", i < 0 ? above->job->name : above->options[i],
               i + 1 < above->count ? ' ' : '\n');
    fflush(stdout);
    if (leaf)
        check(above);
}

static void check_every_choice(choice_check *check, bool brief)
{
    memset((void *)seen, 0, sizeof seen);
    memset(successes, 0, sizeof successes);
    const ballast_method *const *jobs = ballast_jobs();
    for (int j = 0; jobs[j]; j++)
        if (!(jobs[j]->traits & BALLAST_NEEDS_MODEL) && !(jobs[j]->traits & BALLAST_TAKES_MODEL))
            descend(&(choice){jobs[j], jobs[j]->traits, .brief = brief}, jobs[j], check);
    for (int j = 0; is_first_process() && jobs[j]; j++)
        if (successes[j] == 0)
            fail_msg("%s never ran", jobs[j]->name);
}

static void check_transports(const choice *chosen)
{
    if (SANITIZED)
        on_threads(2, run_choice, chosen);
    else
        on_both_transports(run_choice, chosen);
}

static void every_job_with_every_method(void **state)
{
    (void)state;
    check_every_choice(check_transports, SANITIZED);
}

static uint64_t run_held(const choice *chosen, int ranks, holding source, holding target)
{
    choice held = *chosen;
    held.source = source;
    held.target = target;
    return on_threads(ranks, run_choice, &held);
}

/* Bytes end at the guard page too, so to read them as floats is a crash at the least. */
static void check_bytes(const choice *chosen)
{
    const uint64_t bytes = run_held(chosen, 1, BYTES, BYTES);
    if (SANITIZED)
        return;
    if (run_held(chosen, 1, WIDENED_BYTES, WIDENED_BYTES) != bytes)
        fail_msg("bytes give other bits than the same values as float32");
    if (run_held(chosen, 3, BYTES, WIDENED_BYTES) != bytes)
        fail_msg("bytes give other bits on 3 ranks, and beside a target of float32");
}

static void every_method_takes_bytes_as_it_does_floats(void **state)
{
    (void)state;
    check_every_choice(check_bytes, true);
}

static bool among_words(const char *words, const char *text, size_t length)
{
    for (const char *word = words; word; word = strchr(word, '|') ? strchr(word, '|') + 1 : NULL)
        if (strcspn(word, "|") == length && strncmp(word, text, length) == 0)
            return true;
    return false;
}

static bool default_is_valid(const ballast_option *option)
{
    const char *text = option->fallback;
    char *end = NULL;
    const double number = strtod(text, &end);
    const ballast_method *method;
    switch (option->type) {
    case BALLAST_SWITCH:
        return false;
    case BALLAST_INTEGER:
    case BALLAST_REAL:
        if (!*end && number >= option->least && number <= option->most)
            return option->type == BALLAST_REAL || number == (double)(int64_t)number;
        return among_words(option->words, text, strlen(text));
    case BALLAST_CHOICE:
        return among_words(option->words, text, strlen(text));
    case BALLAST_METHOD:
        for (int m = 0; (method = ballast_method_at(option, m)); m++)
            if (strcmp(method->name, text) == 0)
                return true;
        return false;
    default:
        for (; option->words && *text; text += strcspn(text, ","), text += *text == ',')
            if (!among_words(option->words, text, strcspn(text, ",")))
                return false;
        return true;
    }
}

static const char *fault_of(const ballast_method *job, const ballast_option *option)
{
    const bool chooses = option->type == BALLAST_METHOD || option->type == BALLAST_CHAIN;
    const bool number = option->type == BALLAST_INTEGER || option->type == BALLAST_REAL;
    const ballast_method *method;
    for (int m = 0; (method = ballast_method_at(option, m)); m++) {
        if (!method->summary || !*method->summary || method->kind == BALLAST_JOB)
            return "has a method without a summary or a kind";
        for (int earlier = 0; earlier < m; earlier++)
            if (strcmp(ballast_method_at(option, earlier)->name, method->name) == 0)
                return "has two methods of one name";
    }
    if (option->name[strspn(option->name, "abcdefghijklmnopqrstuvwxyz-")])
        return "has a name that messages cannot spell";
    if ((ballast_find_option(job, option->name)->type == BALLAST_SWITCH) !=
        (option->type == BALLAST_SWITCH))
        return "is a switch for one method only";
    return !option->help || !*option->help                     ? "has no help"
           : option->fallback && !default_is_valid(option)     ? "has a bad default"
           : number && !(option->least < option->most)         ? "has no range"
           : option->type == BALLAST_CHOICE && !option->words  ? "has no words"
           : chooses != (ballast_method_at(option, 0) != NULL) ? "does not fit its methods"
                                                               : NULL;
}

static void descriptors_are_sound(void **state)
{
    (void)state;
    const ballast_method *const *lists[] = {ballast_jobs(), ballast_file_jobs()};
    for (int list = 0; list < BL_COUNT(lists); list++) {
        for (const ballast_method *const *job = lists[list]; *job; job++) {
            assert_non_null((*job)->summary ? (*job)->summary : (*job)->base->summary);
            const ballast_method *owner;
            const ballast_option *option;
            for (int i = 0; (option = ballast_option_at(*job, i, &owner)); i++)
                if (fault_of(*job, option))
                    fail_msg("in %s, the option %s of %s %s", (*job)->name, option->name,
                             owner->name, fault_of(*job, option));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_are_sound), cmocka_unit_test(every_job_with_every_method),
        cmocka_unit_test(every_method_takes_bytes_as_it_does_floats)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
