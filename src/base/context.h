/* The context, and how failures travel.
 *
 * Internal functions return true on success. One that fails records why with bl_fail and returns
 * false, on its own rank alone if need be. Every collective in comm/ carries the news of a
 * failure, and the way out of the library is one, so the other ranks meet the failure at their next
 * collective and nobody is left waiting. From then on collectives return false without
 * communicating. Code that posts messages or calls ScaLAPACK must call bl_agree first. */
#ifndef BL_BASE_CONTEXT_H
#define BL_BASE_CONTEXT_H

#include <jansson.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ballast/ballast.h"

#define BL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define BL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define BL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { BL_MESSAGE_BYTES = 2048, BL_MAX_PHASES = 48 };

typedef struct bl_phase_time {
    const char *name;
    double seconds;
} bl_phase_time;

typedef struct ballast_context {
    const struct bl_transport *transport;
    void *link, *tools[2]; /* the transport's own */
    int rank, ranks;
    int ranks_before; /* of the whole job, while this context stands for a group of its ranks */
    const struct bl_kernels *kernels;

    ballast_status status;
    bool failure_agreed, in_call;
    char message[BL_MESSAGE_BYTES];
    json_t *warnings;

    ballast_progress_fn *report;
    void *report_user;
    bl_phase_time phases[BL_MAX_PHASES];
    int phase_count, phase;
    bool phase_held; /* bl_phase changes nothing */
    double phase_started;
    int64_t collectives, messages, bytes_sent; /* by this rank, as comm/collective.c counts them */
    int64_t pairs_compared;
    double seconds_not_working; /* of bl_cpu_seconds, spent waiting in comm/ */
    struct bl_ledger *ledger;   /* see pool.h; may be NULL */
    void (*notify)(void *user, const char *text);
    void *notify_user;
    ballast_spell_fn *spell;
    void *spell_user;

    ballast_stop_fn *should_stop;
    void *stop_user;
    bool stop_noticed;
    double stop_noticed_at;
    double stop_patience;                     /* seconds that a stop waits for a chance to save */
    struct bl_store *store;                   /* see checkpoint.h; may be NULL */
    struct bl_checkpoint_request *checkpoint; /* for jobs in memory; NULL, or from malloc */
} bl_context;

/** Local. Seconds on a clock that never goes back. */
double bl_now(void);

/** Local. Seconds for which the calling thread has run. */
double bl_cpu_seconds(void);

/** Local. vsnprintf into BL_MESSAGE_BYTES, for all words that users read. The format names an
 * option as {name} or {name=value}, and the client spells that in its own way. */
void bl_compose(const bl_context *ctx, char *text, const char *format, va_list arguments);

/** Local. Keeps the first failure only. The message gives the cause, then the remedy, in lower
 * case and with no final stop: "class 1 has 3 rows, too few for k = 5; use {k=2} or less". */
void bl_record_failure(bl_context *ctx, ballast_status status, const char *format, ...)
    BL_PRINTF(3);

static inline bool bl_failed(void)
{
    return false;
}

/* A macro, so that compilers see that `return bl_fail(...)` returns false. */
#define bl_fail(ctx, status, ...) (bl_record_failure(ctx, status, __VA_ARGS__), bl_failed())

/* The same for a function that returns a pointer. */
#define bl_fail_null(ctx, status, ...) (bl_record_failure(ctx, status, __VA_ARGS__), NULL)

/** Local. True while this rank knows of no failure. */
static inline bool bl_ok(const bl_context *ctx)
{
    return ctx->status == BALLAST_OK;
}

/** Local. Forget an agreed failure, on every rank, to carry on without the step that failed. */
void bl_recover(bl_context *ctx);

/** Local, but every rank must give the same text: warnings are stored in outputs. Repeats are
 * dropped. */
void bl_warn(bl_context *ctx, const char *format, ...) BL_PRINTF(2);

/** Local. Tell the user something that is no part of the result; only rank 0 is heard. */
void bl_notice(const bl_context *ctx, const char *format, ...) BL_PRINTF(2);

/** Local. Charge time and progress to name, a string literal, until the next call. Jobs name
 * their phases; engines below them only call bl_progress. */
void bl_phase(bl_context *ctx, const char *name);

/** Local, and cheap enough to call once per round or iteration. Gives bl_go_on's verdict. */
bool bl_progress(bl_context *ctx, int64_t done, int64_t total);

/** Local. bl_ok, after turning a request to stop into a failure. Collectives and bl_progress do
 * that too, so only a loop that runs for seconds without a collective need look at the verdict. */
bool bl_go_on(bl_context *ctx);

/** Local. Whether this rank was asked to stop; and the failure that stops the job. */
bool bl_stop_requested(const bl_context *ctx);
void bl_stop(bl_context *ctx);

#endif
