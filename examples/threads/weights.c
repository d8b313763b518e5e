/* Weighs a sample towards a shifted one, on threads. It needs no MPI, and prints the same for any
 * number of threads.
 *
 *     cc weights.c $(pkg-config --cflags --libs ballast) && ./a.out 4 */
#include <ballast/ballast.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, COLUMNS = 2 };

typedef struct work {
    double source[ROWS][COLUMNS], target[ROWS][COLUMNS];
    double weights[ROWS];
    atomic_int arrived;
} work;

/* One thread passes all the rows, and so gets all the weights. The library spreads the work. */
static ballast_status weigh(ballast_context *context, void *user)
{
    work *job = user;
    const int64_t rows = job->arrived++ == 0 ? ROWS : 0;
    const char *options[] = {"method=ulsif", "centres=20", NULL};
    ballast_table *source = NULL, *target = NULL;
    ballast_result *result = NULL;
    ballast_status status =
        ballast_table_create(context, job->source, BALLAST_FLOAT64, rows, COLUMNS, &source);
    if (status == BALLAST_OK)
        status =
            ballast_table_create(context, job->target, BALLAST_FLOAT64, rows, COLUMNS, &target);
    if (status == BALLAST_OK)
        status = ballast_weigh_covariate(context, source, target, options, &result);
    if (status == BALLAST_OK) {
        const double *weights = ballast_result_array(result, "weight", NULL, NULL, NULL);
        for (int64_t row = 0; row < rows; row++)
            job->weights[row] = weights[row];
    } else if (rows > 0) {
        fprintf(stderr, "%s\n", ballast_context_message(context));
    }
    ballast_result_destroy(result);
    ballast_table_destroy(target);
    ballast_table_destroy(source);
    return status;
}

int main(int argc, char **argv)
{
    static work job;
    for (int row = 0; row < ROWS; row++) {
        const double x = (row * 37 % 1009 + 0.5) / 1009, y = (row * 611 % 1013 + 0.5) / 1013;
        job.source[row][0] = x;
        job.source[row][1] = y;
        job.target[row][0] = y * (1.5 - 0.5 * y);
        job.target[row][1] = x;
    }
    if (ballast_run_on_threads(argc > 1 ? atoi(argv[1]) : 2, weigh, &job) != BALLAST_OK)
        return EXIT_FAILURE;
    double sum = 0, total = 0;
    for (int row = 0; row < ROWS; row++) {
        sum += job.weights[row] * job.source[row][0];
        total += job.weights[row];
    }
    printf("the weighted mean is %.17g\n", sum / total);
    return EXIT_SUCCESS;
}
