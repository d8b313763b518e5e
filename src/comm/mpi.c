/* Ranks as MPI processes. */
#include "comm/collective.h"

int Csys2blacs_handle(MPI_Comm comm);

/* MPI's handles are integers or pointers, and are kept where other transports keep a pointer. */
typedef union handle {
    void *kept;
    MPI_Comm comm;
    MPI_Request request;
} handle;
_Static_assert(sizeof(handle) == sizeof(void *), "MPI's handles must fit a pointer");

static MPI_Comm comm_of(const bl_context *ctx)
{
    return (handle){ctx->link}.comm;
}

static bool ok(bl_context *ctx, int code)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return bl_lose_contact(ctx, "MPI failed: %s; check the nodes and the network", text);
}

static bool reduce(bl_context *ctx, void *items, int count, const bl_combining *how)
{
    const struct {
        MPI_Datatype type;
        MPI_Op op;
    } kinds[] = {[BL_SUM_INT64] = {MPI_UINT64_T, MPI_SUM}, [BL_MAX_INT64] = {MPI_INT64_T, MPI_MAX},
                 [BL_MAX_INT32] = {MPI_INT32_T, MPI_MAX},  [BL_MIN_INT32] = {MPI_INT32_T, MPI_MIN},
                 [BL_MAX_UINT8] = {MPI_UINT8_T, MPI_MAX},  [BL_MAX_DOUBLE] = {MPI_DOUBLE, MPI_MAX},
                 [BL_MIN_DOUBLE] = {MPI_DOUBLE, MPI_MIN},  [BL_MAX_FLOAT] = {MPI_FLOAT, MPI_MAX},
                 [BL_OR_BYTES] = {MPI_BYTE, MPI_BOR}};
    MPI_Datatype type = kinds[how->reduction].type;
    MPI_Op op = kinds[how->reduction].op;
    if (how->merge && !(ok(ctx, MPI_Type_contiguous((int)how->size, MPI_BYTE, &type)) &&
                        ok(ctx, MPI_Type_commit(&type)) &&
                        ok(ctx, MPI_Op_create((MPI_User_function *)how->merge, 1, &op))))
        return false;
    int code = (how->ranks_below ? MPI_Exscan : MPI_Allreduce)(MPI_IN_PLACE, items, count, type, op,
                                                               comm_of(ctx));
    if (how->merge) {
        MPI_Op_free(&op);
        MPI_Type_free(&type);
    }
    return ok(ctx, code);
}

static bool broadcast(bl_context *ctx, void *bytes, int size, int root)
{
    return ok(ctx, MPI_Bcast(bytes, size, MPI_BYTE, root, comm_of(ctx)));
}

static bool gather(bl_context *ctx, void *all, const int *sizes, const int *offsets)
{
    return ok(ctx, MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, sizes, offsets, MPI_BYTE,
                                  comm_of(ctx)));
}

static bool trade_counts(bl_context *ctx, const int64_t *out, int64_t *in)
{
    return ok(ctx, MPI_Alltoall(out, 1, MPI_INT64_T, in, 1, MPI_INT64_T, comm_of(ctx)));
}

static bool count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers)
{
    MPI_Comm node, members;
    sharers->process = 1;
    return ok(ctx,
              MPI_Comm_split_type(comm_of(ctx), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node)) &&
           ok(ctx, MPI_Comm_split(node, (int)(group % INT32_MAX), 0, &members)) &&
           ok(ctx, MPI_Comm_size(node, &sharers->node)) &&
           ok(ctx, MPI_Comm_size(members, &sharers->group)) && ok(ctx, MPI_Comm_free(&members)) &&
           ok(ctx, MPI_Comm_free(&node));
}

static bool post(bl_context *ctx, bl_message *message)
{
    handle made = {0};
    int code = message->outgoing ? MPI_Isend(message->bytes, (int)message->size, MPI_BYTE,
                                             message->peer, 0, comm_of(ctx), &made.request)
                                 : MPI_Irecv(message->bytes, (int)message->size, MPI_BYTE,
                                             message->peer, 0, comm_of(ctx), &made.request);
    message->link = made.kept;
    return ok(ctx, code);
}

static bool finish(bl_context *ctx, bl_message *message, bool wait)
{
    handle posted = {message->link};
    int done = wait;
    int code = wait ? MPI_Wait(&posted.request, MPI_STATUS_IGNORE)
                    : MPI_Test(&posted.request, &done, MPI_STATUS_IGNORE);
    return ok(ctx, code) && done;
}

static int blacs_handle(const bl_context *ctx)
{
    return Csys2blacs_handle(comm_of(ctx));
}

static void leave(bl_context *ctx)
{
    MPI_Comm comm = comm_of(ctx);
    MPI_Comm_free(&comm);
}

bool bl_join_mpi(bl_context *ctx, MPI_Comm comm)
{
    static const bl_transport mpi = {reduce, broadcast, gather, trade_counts, count_sharers,
                                     post,   finish,    NULL,   blacs_handle, leave};
    handle own = {0};
    bool joined = ok(ctx, MPI_Comm_dup(comm, &own.comm)) &&
                  ok(ctx, MPI_Comm_set_errhandler(own.comm, MPI_ERRORS_RETURN)) &&
                  ok(ctx, MPI_Comm_rank(own.comm, &ctx->rank)) &&
                  ok(ctx, MPI_Comm_size(own.comm, &ctx->ranks));
    ctx->transport = &mpi;
    ctx->link = own.kept;
    return joined;
}
