#include <math.h>
#include <string.h>

#include "io/hdf5/format.h"
#include "support/harness.h"

static void every_float16_is_read_as_hdf5_reads_it_and_written_back(void **state)
{
    (void)state;
    enum { HALVES = 1 << 16 };
    static double expected[HALVES];
    for (size_t bits = 0; bits < HALVES; bits++)
        memcpy((char *)expected + 2 * bits, &(uint16_t){(uint16_t)bits}, 2);
    BL_HANDLE half = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    assert_true(H5Tconvert(half, H5T_NATIVE_DOUBLE, HALVES, expected, NULL, H5P_DEFAULT) >= 0);
    const bl_field field = {.kind = BL_KIND_FLOAT, .size = 2};
    for (int bits = 0; bits < HALVES; bits++) {
        uint16_t stored = (uint16_t)bits, again = 0;
        double value = bl_element_real(&field, &stored);
        assert_true(value == expected[bits] || (isnan(value) && isnan(expected[bits])));
        /* Less than half a step away, the value still rounds to the same bits. */
        bl_element_set_real(&field, &again, value * (1 - 0x1p-13));
        assert_true(again == stored || isnan(value));
    }
}

static void integers_are_rounded_and_clamped(void **state)
{
    (void)state;
    const bl_field field = {.kind = BL_KIND_SIGNED, .size = 2, .big_endian = true};
    const double given[] = {-1e9, -2.5, 258.4, 1e9};
    const uint8_t expected[][2] = {{0x80, 0}, {0xff, 0xfe}, {1, 2}, {0x7f, 0xff}};
    for (int i = 0; i < BL_COUNT(given); i++) {
        uint8_t stored[2];
        bl_element_set_real(&field, stored, given[i]);
        assert_memory_equal(stored, expected[i], sizeof stored);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float16_is_read_as_hdf5_reads_it_and_written_back),
        cmocka_unit_test(integers_are_rounded_and_clamped)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
