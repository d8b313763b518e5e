/* Making and destroying contexts, on either transport. */
#include "base/context.h"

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

ballast_status ballast_context_create(MPI_Comm comm, ballast_context **context)
{
    if (!context)
        return BALLAST_ERR_INPUT;
    *context = NULL;
    bl_context made = {0};
    if (MPI_Comm_dup(comm, &made.comm) != MPI_SUCCESS ||
        MPI_Comm_set_errhandler(made.comm, MPI_ERRORS_RETURN) != MPI_SUCCESS ||
        MPI_Comm_rank(made.comm, &made.rank) != MPI_SUCCESS ||
        MPI_Comm_size(made.comm, &made.ranks) != MPI_SUCCESS)
        return BALLAST_ERR_MPI;

    bl_context *ctx = malloc(sizeof *ctx);
    made.warnings = json_array();
    if (!ctx || !made.warnings)
        bl_record_failure(&made, BALLAST_ERR_MEMORY, "out of memory");
    if (!bl_agree(&made) || !ctx) {
        free(ctx);
        json_decref(made.warnings);
        MPI_Comm_free(&made.comm);
        return made.status;
    }
    *ctx = made;
    *context = ctx;
    choose_kernels(ctx);
    bl_agree(ctx);
    return ctx->status;
}

void ballast_context_destroy(ballast_context *context)
{
    if (!context)
        return;
    json_decref(context->warnings);
    free(context->checkpoint);
    MPI_Comm_free(&context->comm);
    free(context);
}
