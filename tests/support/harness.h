/* For cmocka tests of distributed code. A test program starts as 7 MPI processes, and runs each
 * case on the first 1, 2, 4 and 7 of them, and on 3 threads of the first. So one launch covers
 * every rank count and both transports. A case must not call MPI, nor write to static variables. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "learn/model.h"
#include "table/result.h"
#include "table/table.h"

/* Sanitized builds are slow, and look for bad accesses, not for other bits: they run on 1 thread
 * and on 3 processes only. */
#ifdef BL_SANITIZE
enum { SANITIZED = 1 };
#else
enum { SANITIZED = 0 };
#endif

/** Asserts what it likes, and returns a digest of its results (or 0). pool is cleared after it. */
typedef uint64_t distributed_case(bl_context *ctx, bl_pool *pool, const void *argument);

/** Each gives the digest, after asserting that all ranks have the same. At most 7 processes. */
uint64_t on_processes(int ranks, distributed_case *run, const void *argument);
uint64_t on_threads(int ranks, distributed_case *run, const void *argument);

/** Asserts that the digest is the same on 2 processes and on 3 threads: for long lists of jobs. */
void on_both_transports(distributed_case *run, const void *argument);

/** Asserts that the digest is the same on every rank count. */
void on_every_rank_count(distributed_case *run, const void *argument);

/** Asserts that the digest is the same on every kernel set that this CPU has, on 2 ranks. */
void on_every_kernel_set(distributed_case *run, const void *argument);

/** Once, on 2 ranks, for slower checks of accuracy. */
void on_two_ranks(distributed_case *run, const void *argument);

/** From now on threads take turns during a case, as direct calls to HDF5 or to src/io require. */
void cases_call_hdf5(void);

/** For a test that starts threads of its own, and need not do so in every process. */
bool is_first_process(void);

/** The body of main. Only rank 0 prints progress; a failed assertion ends all ranks. */
int run_distributed_tests(const struct CMUnitTest *tests, int count);

/** Asserts success, showing the context's message otherwise. */
#define assert_ok(ctx, call)                                                                       \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_at(ctx, __FILE__, __LINE__);                                                      \
    } while (0)
_Noreturn void fail_at(const bl_context *ctx, const char *file, int line);

/** Collective. Asserts that the ranks agree on this failure, with `words` in the message, and then
 * recovers from it. */
void assert_failure(bl_context *ctx, ballast_status status, const char *words);

void assert_near(double actual, double expected, double tolerance);

/** Collective. Digests of distributed records, and of a result's arrays and summary. */
uint64_t digest_rows(bl_context *ctx, bl_layout rows, const void *records, size_t size);
uint64_t digest_result(bl_context *ctx, const bl_result *result);

/** Local. */
uint64_t digest_bytes(const void *bytes, size_t size);
uint64_t digest_model(const bl_model *model);

/** Writes the values of row id, and returns its class. */
typedef int row_maker(int64_t id, int columns, double *values, const void *argument);

/** Local. This rank's part of a generated table, in pool. Classes are named "0", "1" and so on;
 * with 0 classes there are no labels. */
bl_table make_table(bl_pool *pool, int64_t rows, int columns, int classes, ballast_type type,
                    row_maker *make, const void *argument);

/* A test that hands a distributed_case, as its state, to the file's run_case. */
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, run_case, NULL, NULL, &(distributed_case *)                                         \
        {                                                                                          \
            name                                                                                   \
        }                                                                                          \
    }

#endif
