/* Ranks as MPI processes. */
#include <pthread.h>
#include <string.h>

#include "comm/collective.h"

int Csys2blacs_handle(MPI_Comm comm);

enum { ENVELOPE_TYPE, ENVELOPE_OP }; /* the context's tools */

/* MPI's handles are integers or pointers, and are kept where other transports keep a pointer. */
typedef union handle {
    void *kept;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Datatype type;
    MPI_Op op;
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

/* An operation is told nothing but its datatype, so the merge under way is an attribute of that. */
static int merge_key;
static pthread_once_t merge_key_made = PTHREAD_ONCE_INIT;

static void make_merge_key(void)
{
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &merge_key, NULL);
}

static void merge_envelopes(const void *from, void *into, const int *count, void *type)
{
    bl_combine_fn **merge = NULL;
    int found = 0;
    MPI_Type_get_attr(*(MPI_Datatype *)type, merge_key, (void *)&merge, &found);
    for (int i = 0; found && i < *count; i++)
        bl_merge_envelopes((const bl_envelope *)from + i, (bl_envelope *)into + i, *merge);
}

static bool make_tools(bl_context *ctx, size_t size, bl_combine_fn *merge, MPI_Datatype *type,
                       MPI_Op *op)
{
    return ok(ctx, MPI_Type_contiguous((int)size, MPI_BYTE, type)) &&
           ok(ctx, MPI_Type_commit(type)) &&
           ok(ctx, MPI_Op_create((MPI_User_function *)merge, 1, op));
}

static bool meet(bl_context *ctx, bl_envelope *envelope, bl_combine_fn *merge)
{
    MPI_Datatype type = (handle){ctx->tools[ENVELOPE_TYPE]}.type;
    return ok(ctx, MPI_Type_set_attr(type, merge_key, (void *)&merge)) &&
           ok(ctx, MPI_Allreduce(MPI_IN_PLACE, envelope, 1, type,
                                 (handle){ctx->tools[ENVELOPE_OP]}.op, comm_of(ctx)));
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
    if (!how->standard && !make_tools(ctx, how->size, how->merge, &type, &op))
        return false;
    int code = (how->ranks_below ? MPI_Exscan : MPI_Allreduce)(MPI_IN_PLACE, items, count, type, op,
                                                               comm_of(ctx));
    if (!how->standard) {
        MPI_Op_free(&op);
        MPI_Type_free(&type);
    }
    return ok(ctx, code);
}

static bool broadcast(bl_context *ctx, void *bytes, int size, int root)
{
    return ok(ctx, MPI_Bcast(bytes, size, MPI_BYTE, root, comm_of(ctx)));
}

static bool total_shares(bl_context *ctx, int64_t *values, const int *shares, int first)
{
    if (!ok(ctx,
            MPI_Reduce_scatter(MPI_IN_PLACE, values, shares, MPI_UINT64_T, MPI_SUM, comm_of(ctx))))
        return false;
    memmove(values + first, values, (size_t)shares[ctx->rank] * sizeof *values);
    return true;
}

static bool split(bl_context *ctx, int first)
{
    handle made = {0};
    if (!ok(ctx, MPI_Comm_split(comm_of(ctx), first, 0, &made.comm)))
        return false;
    ctx->link = made.kept;
    return true;
}

static void rejoin(bl_context *ctx)
{
    MPI_Comm comm = comm_of(ctx);
    MPI_Comm_free(&comm);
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

/* A receive always names its sender. Across nodes, one from any source can hang in MPICH on UCX. */
static bool post(bl_context *ctx, bl_message *message)
{
    handle made = {0};
    MPI_Comm comm = comm_of(ctx);
    const int size = (int)message->size, tag = message->notice;
    MPI_Status from = {.MPI_SOURCE = message->peer};
    if (message->notice && !message->outgoing &&
        !ok(ctx, MPI_Probe(MPI_ANY_SOURCE, tag, comm, &from)))
        return false;
    int code =
        message->outgoing
            ? MPI_Isend(message->bytes, size, MPI_BYTE, message->peer, tag, comm, &made.request)
            : MPI_Irecv(message->bytes, size, MPI_BYTE, from.MPI_SOURCE, tag, comm, &made.request);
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
    return BALLAST_HAS_SCALAPACK ? Csys2blacs_handle(comm_of(ctx)) : -1;
}

static void leave(bl_context *ctx)
{
    MPI_Type_free(&(handle){ctx->tools[ENVELOPE_TYPE]}.type);
    MPI_Op_free(&(handle){ctx->tools[ENVELOPE_OP]}.op);
    rejoin(ctx);
}

bool bl_join_mpi(bl_context *ctx, MPI_Comm comm)
{
    static const bl_transport mpi = {meet,   reduce, broadcast, total_shares, count_sharers, split,
                                     rejoin, post,   finish,    NULL,         blacs_handle,  leave};
    pthread_once(&merge_key_made, make_merge_key);
    handle own = {0}, type = {0}, op = {0};
    bool joined = ok(ctx, MPI_Comm_dup(comm, &own.comm)) &&
                  ok(ctx, MPI_Comm_set_errhandler(own.comm, MPI_ERRORS_RETURN)) &&
                  ok(ctx, MPI_Comm_rank(own.comm, &ctx->rank)) &&
                  ok(ctx, MPI_Comm_size(own.comm, &ctx->ranks)) &&
                  make_tools(ctx, sizeof(bl_envelope), merge_envelopes, &type.type, &op.op);
    ctx->transport = &mpi;
    ctx->link = own.kept;
    ctx->tools[ENVELOPE_TYPE] = type.kept;
    ctx->tools[ENVELOPE_OP] = op.kept;
    return joined;
}
