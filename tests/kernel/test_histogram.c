#include "check.h"
#include "kernel/histogram.h"

enum { ROWS = 7000, LISTED = ROWS / 3, MOST_COLUMNS = 77, BINS = 256 };

static uint8_t bins[ROWS * MOST_COLUMNS];
static bl_pair pairs[ROWS];
static int32_t rows[LISTED];

static void check_sums(const bl_kernels *set, int columns)
{
    static bl_pair histogram[MOST_COLUMNS * BINS];
    int32_t first_bin[MOST_COLUMNS];
    for (int c = 0; c < columns; c++)
        first_bin[c] = c * BINS;
    set->histogram->add(&(bl_binned){bins, columns, first_bin}, rows, LISTED, pairs, histogram);
    for (int i = 0; i < LISTED; i++) {
        for (int c = 0; c < columns; c++)
            histogram[c * BINS + bins[rows[i] * columns + c]] -= pairs[rows[i]];
    }
    for (int i = 0; i < MOST_COLUMNS * BINS; i++)
        CHECK(histogram[i][0] == 0 && histogram[i][1] == 0);
}

static void check_partition(const bl_kernels *set, int count)
{
    static int32_t order[LISTED], spare[LISTED];
    uint8_t goes_right[BINS];
    for (int bin = 0; bin < BINS; bin++)
        goes_right[bin] = bin % 3 == 0;
    for (int i = 0; i < count; i++)
        order[i] = rows[i];
    int64_t left = set->histogram->partition(bins, goes_right, order, count, spare);
    int64_t next[2] = {0, left};
    for (int i = 0; i < count; i++)
        CHECK(order[next[goes_right[bins[rows[i]]]]++] == rows[i]);
    CHECK(next[0] == left && next[1] == count);
}

static void test_all(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
    for (int columns = 1; columns <= MOST_COLUMNS; columns += 19)
        check_sums(set, columns);
    check_partition(set, 0);
    check_partition(set, 1);
    check_partition(set, LISTED);
}

int main(void)
{
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof bins; i++)
        bins[i] = (uint8_t)(128 + 128 * next_value(&state));
    for (int i = 0; i < ROWS; i++)
        pairs[i] = (bl_pair){(int64_t)(1e15 * next_value(&state)), i};
    for (int i = 0; i < LISTED; i++)
        rows[i] = 3 * i + (next_value(&state) > 0);
    return check_every_set(test_all);
}
