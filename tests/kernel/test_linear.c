#include <math.h>
#include <string.h>

#include "kernel/check.h"
#include "kernel/linear.h"

enum { ROWS = BL_TILE_ROWS, MOST_COLUMNS = 37, STRIDE = 80, MOST_CLASSES = 7, SKIPPED = 1 };

static int same_bits(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

static void test_tiles(const bl_linear_kernels *linear, int columns)
{
    static double wide[ROWS * MOST_COLUMNS];
    static float narrow[ROWS * MOST_COLUMNS], tile[2][ROWS * STRIDE], turned[STRIDE * ROWS];
    double centre[MOST_COLUMNS], scale[MOST_COLUMNS];
    uint64_t state = (uint64_t)columns;
    for (int j = 0; j < columns; j++) {
        centre[j] = next_value(&state);
        scale[j] = 4 * next_value(&state);
    }
    for (int i = 0; i < ROWS * columns; i++)
        wide[i] = narrow[i] = (float)next_value(&state);
    memset(tile, 0, sizeof tile);
    const bl_scaling scaling = {columns, centre, scale, 3};
    linear->scale32(&scaling, narrow, ROWS, tile[0], STRIDE);
    linear->scale64(&scaling, wide, ROWS, tile[1], STRIDE);
    CHECK(same_bits(tile[0], tile[1], sizeof tile[0]));

    linear->square(tile[0], STRIDE, columns, columns);
    linear->transpose(tile[0], STRIDE, 2 * columns, turned);
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < columns; j++) {
            float input = (float)fmin(fmax((wide[i * columns + j] - centre[j]) * scale[j], -3), 3);
            CHECK(turned[j * ROWS + i] == input);
            CHECK(turned[(columns + j) * ROWS + i] == 0.5F * input * input);
        }
    }

    static uint8_t bytes[ROWS * MOST_COLUMNS];
    for (int i = 0; i < ROWS * columns; i++)
        narrow[i] = bytes[i] = (uint8_t)(7 * i);
    memset(tile, 0, sizeof tile);
    const bl_scaling loose = {columns, centre, scale, 500};
    linear->scale8(&loose, bytes, ROWS, tile[0], STRIDE);
    linear->scale32(&loose, narrow, ROWS, tile[1], STRIDE);
    CHECK(same_bits(tile[0], tile[1], sizeof tile[0]));
}

/* Checks one row's derivatives against libm, and returns its loss. */
static double check_row(const float *logits, const float *slopes, int outputs,
                        const bl_tile_targets *targets, int i)
{
    const double weight = targets->fold[i] == SKIPPED ? 0 : targets->weight[i];
    const int label = (int)targets->label[i], first = outputs == 1;
    double logit[MOST_CLASSES] = {0}, total = first;
    for (int o = 0; o < outputs; o++) {
        logit[first + o] = logits[o * ROWS + i];
        total += exp(logit[first + o]);
    }
    for (int o = 0; o < outputs; o++) {
        double expected = weight * (exp(logit[first + o]) / total - (label == first + o));
        CHECK(fabs(slopes[o * ROWS + i] - expected) < 1e-6);
    }
    return weight * (log(total) - logit[label]);
}

static void test_loss(const bl_kernels *set, const bl_kernels *portable, int classes, double reach)
{
    const int outputs = classes == 2 ? 1 : classes;
    float logits[MOST_CLASSES * ROWS] = {0}, slopes[2][MOST_CLASSES * ROWS];
    bl_tile_targets targets;
    uint64_t state = (uint64_t)classes;
    for (int i = 0; i < ROWS; i++) {
        targets.label[i] = (float)(i % classes);
        targets.fold[i] = (float)(i % 5);
        targets.weight[i] = (float)(0.5 + next_value(&state));
    }
    for (int i = 0; i < outputs * ROWS; i++)
        logits[i] = (float)(reach * next_value(&state));
    memcpy(slopes[0], logits, sizeof logits);
    memcpy(slopes[1], logits, sizeof logits);
    const double loss = set->linear->log_loss(slopes[0], outputs, &targets, SKIPPED);
    CHECK(loss == portable->linear->log_loss(slopes[1], outputs, &targets, SKIPPED));
    CHECK(same_bits(slopes[0], slopes[1], sizeof logits));

    double expected = 0;
    for (int i = 0; i < ROWS; i++)
        expected += check_row(logits, slopes[0], outputs, &targets, i);
    CHECK(fabs(loss - expected) < 2e-7 * expected);
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    for (int columns = 1; columns <= MOST_COLUMNS; columns += 3)
        test_tiles(set->linear, columns);
    for (int classes = 2; classes <= MOST_CLASSES; classes++) {
        test_loss(set, portable, classes, 3);
        test_loss(set, portable, classes, 200);
    }
}

int main(void)
{
    return check_every_set(test);
}
