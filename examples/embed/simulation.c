/* A simulation that rebalances its own events in memory, on its own communicator.
 *
 *     mpicc simulation.c $(pkg-config --cflags --libs ballast) && mpirun -n 3 ./a.out */
#include <ballast/ballast.h>
#include <stdio.h>
#include <stdlib.h>

enum { EVENTS = 3000, COLUMNS = 2 };

/* One event in 20 is signal. */
static void simulate(int64_t first, int64_t count, double *features, int64_t *labels)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t event = first + i;
        labels[i] = event % 20 == 0;
        features[i * COLUMNS] = (double)(event * 37 % 101) + 50.0 * (double)labels[i];
        features[i * COLUMNS + 1] = (double)(event * 61 % 103);
    }
}

static void report(MPI_Comm comm, int rank, const ballast_result *result)
{
    int64_t rows = 0, counts[2] = {0, 0};
    const int64_t *labels = ballast_result_array(result, "label", NULL, &rows, NULL);
    for (int64_t i = 0; i < rows; i++)
        counts[labels[i]]++;
    MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT64_T, MPI_SUM, comm);
    if (rank == 0)
        printf("%lld background and %lld signal events\n", (long long)counts[0],
               (long long)counts[1]);
}

static int rebalance(MPI_Comm comm)
{
    static double features[EVENTS * COLUMNS];
    static int64_t labels[EVENTS];
    int rank = 0, ranks = 1;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    int64_t first = (int64_t)EVENTS * rank / ranks;
    int64_t count = (int64_t)EVENTS * (rank + 1) / ranks - first;
    simulate(first, count, features, labels);

    ballast_context *context = NULL;
    ballast_table *table = NULL;
    ballast_result *result = NULL;
    const char *options[] = {"k=3", "seed=1", NULL};
    ballast_status status = ballast_context_create(comm, &context);
    if (status == BALLAST_OK)
        status = ballast_table_create(context, features, BALLAST_FLOAT64, count, COLUMNS, &table);
    if (status == BALLAST_OK)
        status = ballast_table_set_labels(context, table, labels);
    if (status == BALLAST_OK)
        status = ballast_resample(context, table, "smote", options, &result);
    if (status == BALLAST_OK)
        report(comm, rank, result);
    else if (rank == 0)
        fprintf(stderr, "%s\n", ballast_context_message(context));

    ballast_result_destroy(result);
    ballast_table_destroy(table);
    ballast_context_destroy(context);
    return status == BALLAST_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The last of several ranks stands for the part of a simulation that never meets ballast. */
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int takes_part = ranks == 1 || rank < ranks - 1;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, takes_part, rank, &comm);
    int code = takes_part ? rebalance(comm) : EXIT_SUCCESS;
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return code;
}
