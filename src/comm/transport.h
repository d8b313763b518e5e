/* What carries bytes between ranks: MPI, or threads of one process. Only collective.c calls these
 * operations, and counts them; it also agrees on failures and keeps each size below INT_MAX bytes.
 * An operation that fails has called bl_lose_contact. */
#ifndef BL_COMM_TRANSPORT_H
#define BL_COMM_TRANSPORT_H

#include "comm/envelope.h"

/* The ranks that share this rank's node, those of them that give the same group, and its process.
 */
typedef struct bl_sharers {
    int node, group, process;
} bl_sharers;

/* One half of a message. Between two ranks, sends and receives pair up in the order in which they
 * are posted. A half of size 0 is skipped. */
typedef struct bl_message {
    void *bytes;
    int64_t size; /* below 2 GiB; a receive may have more room than is sent */
    int peer;
    bool outgoing;
    /* Pairs up with notices only. A receive takes one from any rank, and posting it may wait until
     * one is sent. */
    bool notice;

    bool finished;
    bool delivered; /* this and the rest are the transport's */
    int rank;
    void *link;
} bl_message;

typedef struct bl_transport {
    /* Collective, and in place. */
    bool (*meet)(bl_context *ctx, bl_envelope *envelope, bl_combine_fn *merge);
    bool (*reduce)(bl_context *ctx, void *items, int count, const bl_combining *how);
    bool (*broadcast)(bl_context *ctx, void *bytes, int size, int root);
    /* The ranks' shares follow each other, and a rank gets the totals of its own, at `first`. */
    bool (*total_shares)(bl_context *ctx, int64_t *values, const int *shares, int first);
    bool (*count_sharers)(bl_context *ctx, uint64_t group, bl_sharers *sharers);
    /* Collective, and then local: into the group that begins at rank `first`, and out of it. */
    bool (*split)(bl_context *ctx, int first);
    void (*rejoin)(bl_context *ctx);
    /* Local. Without `wait`, finish only moves messages along, and may give false to say that it
     * must be called again. */
    bool (*post)(bl_context *ctx, bl_message *message);
    bool (*finish)(bl_context *ctx, bl_message *message, bool wait);
    void (*take_turns)(bl_context *ctx, bool begin); /* may be NULL */
    int (*blacs_handle)(const bl_context *ctx);      /* may be NULL */
    /* Collective on MPI, and local on threads. */
    void (*leave)(bl_context *ctx);
} bl_transport;

/** Local. Records a failure that cannot be agreed on, nor recovered from, and returns false. */
#define bl_lose_contact(ctx, ...)                                                                  \
    ((ctx)->failure_agreed = true, (ctx)->status = BALLAST_OK,                                     \
     bl_fail(ctx, BALLAST_ERR_MPI, __VA_ARGS__))

#if BALLAST_HAS_MPI
/** Collective. Makes ctx a rank of a duplicate of comm. */
bool bl_join_mpi(bl_context *ctx, MPI_Comm comm);
#endif

/** Local. Makes the contexts the ranks of one team of threads. False for lack of memory. */
bool bl_join_threads(bl_context *const *contexts, int ranks);

#endif
