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

static void check_cut(const bl_kernels *set, int count, const uint8_t *allowed)
{
    const bl_pair *sums = pairs + count;
    bl_cut_search search = {.ridge = 50, .least_curvature = 3.0 * count};
    for (int i = 0; i <= count; i++)
        search.total += sums[i];
    bl_pair left = {0, 0};
    double best = 0;
    int cut = 0;
    for (int i = 0; i < count; i++) {
        left += sums[i];
        const bl_pair right = search.total - left;
        const double score = (double)left[0] * (double)left[0] / (double)(left[1] + 50) +
                             (double)right[0] * (double)right[0] / (double)(right[1] + 50);
        if (score > best && left[1] >= 3L * count && right[1] >= 3L * count &&
            (!allowed || allowed[i])) {
            best = score;
            cut = i + 1;
        }
    }
    CHECK(set->histogram->best_cut(&search, sums, count, allowed) == cut);
    CHECK(search.score >= best * (1 - 1e-12) && search.score <= best * (1 + 1e-12));
    CHECK(set->histogram->best_cut(&search, sums, count, allowed) == 0);
}

static void test_all(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
    for (int columns = 1; columns <= MOST_COLUMNS; columns += 19)
        check_sums(set, columns);
    uint8_t allowed[BINS];
    for (int bin = 0; bin < BINS; bin++)
        allowed[bin] = bin % 3 == 0;
    for (int count = 1; count < BINS; count++)
        check_cut(set, count, count % 2 ? NULL : allowed);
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
