/* Making and destroying contexts, on either transport. */
#include "base/context.h"

#include <pthread.h>
#include <stdlib.h>

#include "comm/collective.h"
#include "kernel/kernels.h"

static void choose_kernels(bl_context *ctx)
{
    const char *forced = getenv("BALLAST_ISA");
    ctx->kernels = forced && *forced ? bl_kernels_named(forced) : bl_kernels_available(0);
    if (ctx->kernels)
        return;
    ctx->kernels = bl_kernels_available(0);
    bl_record_failure(ctx, BALLAST_ERR_INPUT,
                      "BALLAST_ISA is '%s', which is not a kernel set that this CPU can run; "
                      "unset it, or use %s or portable",
                      forced, ctx->kernels->name);
}

/* Not yet a rank of anything. NULL for lack of memory. */
static bl_context *new_context(void)
{
    bl_context *ctx = calloc(1, sizeof *ctx);
    if (ctx && (ctx->warnings = json_array()) && (ctx->ledger = bl_open_ledger())) {
        choose_kernels(ctx);
        return ctx;
    }
    ballast_context_destroy(ctx);
    return NULL;
}

void ballast_context_destroy(ballast_context *context)
{
    if (!context)
        return;
    if (context->transport)
        context->transport->leave(context);
    json_decref(context->warnings);
    bl_close_ledger(context->ledger);
    free(context->checkpoint);
    free(context);
}

#if BALLAST_HAS_MPI
ballast_status ballast_context_create(MPI_Comm comm, ballast_context **context)
{
    if (!context)
        return BALLAST_ERR_INPUT;
    /* A rank without memory must still tell the others. */
    bl_context stand_in = {.status = BALLAST_ERR_MEMORY};
    *context = new_context();
    bl_context *ctx = *context ? *context : &stand_in;
    if (bl_join_mpi(ctx, comm))
        bl_agree(ctx);
    const ballast_status status = ctx->status;
    if (status == BALLAST_ERR_MEMORY)
        ctx->transport->leave(ctx);
    if (status == BALLAST_ERR_MEMORY || status == BALLAST_ERR_MPI) {
        ctx->transport = NULL;
        ballast_context_destroy(*context);
        *context = NULL;
    }
    return status;
}

ballast_status ballast_context_create_fortran(MPI_Fint comm, ballast_context **context)
{
    return ballast_context_create(MPI_Comm_f2c(comm), context);
}
#endif

ballast_status ballast_context_create_threads(int ranks, ballast_context **contexts)
{
    if (ranks < 1 || !contexts)
        return BALLAST_ERR_INPUT;
    /* Jansson would seed its hashes at its first object, which not every build does safely. */
    json_object_seed(0);
    int made = 0;
    for (int rank = 0; rank < ranks; rank++)
        made += (contexts[rank] = new_context()) != NULL;
    if (made == ranks && bl_join_threads(contexts, ranks)) {
        for (int rank = 0; rank < ranks; rank++)
            contexts[rank]->failure_agreed = !bl_ok(contexts[rank]);
        return contexts[0]->status;
    }
    for (int rank = 0; rank < ranks; rank++) {
        ballast_context_destroy(contexts[rank]);
        contexts[rank] = NULL;
    }
    return BALLAST_ERR_MEMORY;
}

/* No rank begins until all threads have started, so that either all do the work or none. */
typedef struct launch {
    pthread_mutex_t gate;
    ballast_status status;
    ballast_rank_fn *work;
    void *user;
} launch;

typedef struct worker {
    launch *common;
    bl_context *ctx;
    pthread_t thread;
    ballast_status status;
} worker;

static void *run_worker(void *argument)
{
    worker *self = argument;
    launch *common = self->common;
    pthread_mutex_lock(&common->gate);
    pthread_mutex_unlock(&common->gate);
    if (common->status == BALLAST_OK)
        self->status = common->work(self->ctx, common->user);
    /* At once, which frees any rank that still waits for this one. */
    ballast_context_destroy(self->ctx);
    return NULL;
}

ballast_status ballast_run_on_threads(int ranks, ballast_rank_fn *work, void *user)
{
    if (ranks < 1 || !work)
        return BALLAST_ERR_INPUT;
    bl_context **contexts = calloc((size_t)ranks, sizeof(bl_context *));
    worker *workers = calloc((size_t)ranks, sizeof *workers);
    if (!contexts || !workers) {
        free(contexts);
        free(workers);
        return BALLAST_ERR_MEMORY;
    }
    launch common = {PTHREAD_MUTEX_INITIALIZER, ballast_context_create_threads(ranks, contexts),
                     work, user};
    int started = 0;
    pthread_mutex_lock(&common.gate);
    while (started < ranks && common.status == BALLAST_OK) {
        workers[started] = (worker){&common, contexts[started]};
        if (pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]) == 0)
            started++;
        else
            common.status = BALLAST_ERR_MEMORY;
    }
    pthread_mutex_unlock(&common.gate);
    ballast_status status = common.status;
    for (int rank = 0; rank < started; rank++) {
        pthread_join(workers[rank].thread, NULL);
        status = status == BALLAST_OK ? workers[rank].status : status;
    }
    for (int rank = started; rank < ranks; rank++)
        ballast_context_destroy(contexts[rank]);
    free(workers);
    free(contexts);
    return status;
}
