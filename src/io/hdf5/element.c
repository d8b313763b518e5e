/* The single values of io/hdf5/format.h. */
#include "io/hdf5/format.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bytes are taken from the low end");

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_FRACTION_BITS = 10 };

static inline uint64_t load_bits(const void *at, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

static void store_bits(const bl_field *field, void *at, uint64_t bits)
{
    if (field->big_endian)
        bits = __builtin_bswap64(bits << (64 - 8 * field->size));
    memcpy(at, &bits, field->size);
}

static inline int64_t sign_extended(uint64_t bits, size_t size)
{
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline double float_of_bits(uint64_t bits, size_t size)
{
    double wide = 0;
    if (size == 8) {
        memcpy(&wide, &bits, sizeof wide);
        return wide;
    }
    if (size == 4) {
        float single = 0;
        uint32_t low = (uint32_t)bits;
        memcpy(&single, &low, sizeof single);
        return (double)single;
    }
    uint64_t magnitude = bits & (HALF_SIGN - 1);
    uint64_t rebiased = (magnitude << 42) + ((uint64_t)(1023 - 15) << 52);
    memcpy(&wide, &rebiased, sizeof wide);
    if (magnitude >= HALF_INFINITY)
        wide = magnitude == HALF_INFINITY ? (double)INFINITY : (double)NAN;
    else if (magnitude < 1 << HALF_FRACTION_BITS)
        wide = (double)magnitude * 0x1p-24;
    return copysign(wide, 0.5 - (double)(bits >> 15));
}

static uint64_t half_bits(double value)
{
    uint64_t sign = signbit(value) ? HALF_SIGN : 0;
    if (!(fabs(value) < 65520))
        return sign | (isnan(value) ? HALF_NAN : HALF_INFINITY);
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    /* The leading bit, and a carry out of the fraction, both add to the exponent. */
    uint64_t digits = (uint64_t)rint(ldexp(fabs(value), HALF_FRACTION_BITS - exponent));
    return sign | (((uint64_t)(exponent + 14) << HALF_FRACTION_BITS) + digits);
}

static uint64_t bits_of_float(double value, size_t size)
{
    float single = (float)value;
    if (size == 2)
        return half_bits(value);
    return size == 4 ? load_bits(&single, 4, false) : load_bits(&value, 8, false);
}

/* Inlined with constants, which makes each loop a plain load and conversion. */
static inline __attribute__((always_inline)) void decode_as(const bl_field *field, size_t size,
                                                            bool swap, const char *restrict at,
                                                            size_t stride, int64_t count,
                                                            double *restrict values)
{
    if (field->kind == BL_KIND_FLOAT) {
        for (int64_t i = 0; i < count; i++, at += stride)
            values[i] = float_of_bits(load_bits(at, size, swap), size);
    } else if (field->kind == BL_KIND_SIGNED) {
        for (int64_t i = 0; i < count; i++, at += stride)
            values[i] = (double)sign_extended(load_bits(at, size, swap), size);
    } else {
        for (int64_t i = 0; i < count; i++, at += stride)
            values[i] = (double)load_bits(at, size, swap);
    }
}

static inline __attribute__((always_inline)) void decode(const bl_field *field, size_t size,
                                                         const char *at, size_t stride,
                                                         int64_t count, double *values)
{
    if (!field->big_endian && stride == size)
        decode_as(field, size, false, at, size, count, values);
    else
        decode_as(field, size, field->big_endian, at, stride, count, values);
}

bool bl_field_add_fill(bl_pool *pool, bl_field *field, long double fill)
{
    bl_packing *packing = &field->packing;
    if (isnan(fill))
        return true;
    long double *fills = BL_NEW(pool, long double, packing->fill_count + 1);
    if (!fills)
        return false;
    for (int i = 0; i < packing->fill_count; i++)
        fills[i] = packing->fills[i];
    /* A fill value may have been given in a wider type than the values have. */
    if (field->kind == BL_KIND_FLOAT)
        fill = float_of_bits(bits_of_float((double)fill, field->size), field->size);
    fills[packing->fill_count++] = fill;
    packing->fills = fills;
    packing->filled = true;
    return true;
}

long double bl_element_stored(const bl_field *field, const void *at)
{
    if (field->kind == BL_KIND_FLOAT)
        return float_of_bits(load_bits(at, field->size, field->big_endian), field->size);
    int64_t bits = bl_element_integer(field, at);
    return field->kind == BL_KIND_SIGNED ? (long double)bits : (long double)(uint64_t)bits;
}

static void blank_missing(const bl_field *field, const char *at, size_t stride, int64_t count,
                          double *values)
{
    const bl_packing *packing = &field->packing;
    for (int f = 0; f < packing->fill_count; f++) {
        const double rounded = (double)packing->fills[f];
        if (field->size < 8 || field->kind == BL_KIND_FLOAT) {
            for (int64_t i = 0; i < count; i++)
                values[i] = values[i] == rounded ? (double)NAN : values[i];
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            if (values[i] == rounded &&
                bl_element_stored(field, at + (size_t)i * stride) == packing->fills[f])
                values[i] = NAN;
    }
    for (int64_t i = 0; packing->bounded && i < count; i++)
        if (values[i] < packing->lowest || values[i] > packing->highest)
            values[i] = NAN;
    for (int64_t i = 0; packing->masked && i < count; i++)
        if (at[(size_t)i * stride + field->size])
            values[i] = NAN;
}

bool bl_element_is_missing(const bl_field *field, const void *at)
{
    if (bl_field_is_number(field))
        return isnan(bl_element_real(field, at));
    if (field->packing.masked)
        return ((const char *)at)[field->size] != 0;
    const char *missing = field->packing.missing_text;
    size_t length = 0;
    const char *text = missing ? bl_element_text(field, at, &length) : NULL;
    return text && length == strlen(missing) && memcmp(text, missing, length) == 0;
}

void bl_elements_real(const bl_field *field, const void *at, size_t stride, int64_t count,
                      double *values)
{
    if (field->size == 8)
        decode(field, 8, at, stride, count, values);
    else if (field->size == 4)
        decode(field, 4, at, stride, count, values);
    else if (field->size == 2)
        decode(field, 2, at, stride, count, values);
    else
        decode(field, 1, at, stride, count, values);

    const bl_packing *packing = &field->packing;
    if (packing->filled)
        blank_missing(field, at, stride, count, values);
    for (int64_t i = 0; packing->scaled && i < count; i++)
        values[i] = values[i] * packing->scale + packing->offset;
}

double bl_element_real(const bl_field *field, const void *at)
{
    if (field->kind == BL_KIND_FLOAT && !field->packing.filled && !field->packing.scaled) {
        if (field->size == 4)
            return float_of_bits(load_bits(at, 4, field->big_endian), 4);
        if (field->size == 8)
            return float_of_bits(load_bits(at, 8, field->big_endian), 8);
    }
    double value = 0;
    bl_elements_real(field, at, 0, 1, &value);
    return value;
}

void bl_field_range(const bl_field *field, double *lowest, double *highest)
{
    bool is_signed = field->kind == BL_KIND_SIGNED;
    double beyond = ldexp(1, 8 * (int)field->size - is_signed);
    *lowest = is_signed ? -beyond : 0;
    *highest = field->size == 8 ? nextafter(beyond, 0) : beyond - 1;
}

void bl_element_set_real(const bl_field *field, void *at, double value)
{
    const bl_packing *packing = &field->packing;
    if (packing->scaled)
        value = (value - packing->offset) / packing->scale;
    if (packing->fill_count > 0 && isnan(value)) {
        const long double fill = packing->fills[0];
        value = (double)fill;
        if (bl_field_is_long(field) && fill >= -0x1p63L && fill < 0x1p64L) {
            store_bits(field, at, fill < 0 ? (uint64_t)(int64_t)fill : (uint64_t)fill);
            return;
        }
    }
    if (field->kind == BL_KIND_FLOAT) {
        store_bits(field, at, bits_of_float(value, field->size));
        return;
    }
    double lowest = 0, highest = 0;
    bl_field_range(field, &lowest, &highest);
    value = isnan(value) ? 0 : fmin(fmax(rint(value), lowest), highest);
    store_bits(field, at, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
}

int64_t bl_element_integer(const bl_field *field, const void *at)
{
    /* The common sizes get a load of fixed width. */
    uint64_t bits = field->size == 8   ? load_bits(at, 8, field->big_endian)
                    : field->size == 4 ? load_bits(at, 4, field->big_endian)
                    : field->size == 2 ? load_bits(at, 2, field->big_endian)
                                       : load_bits(at, 1, false);
    return field->kind == BL_KIND_SIGNED ? sign_extended(bits, field->size) : (int64_t)bits;
}

void bl_element_set_integer(const bl_field *field, void *at, int64_t value)
{
    store_bits(field, at, (uint64_t)value);
}

const char *bl_element_text(const bl_field *field, const void *at, size_t *length)
{
    const char *text = at;
    if (field->kind == BL_KIND_VARIABLE_TEXT) {
        memcpy((void *)&text, at, sizeof text);
        *length = text ? strlen(text) : 0;
        return text ? text : "";
    }
    *length = strnlen(text, field->size);
    while (*length > 0 && text[*length - 1] == ' ')
        --*length;
    return text;
}

bool bl_element_set_text(const bl_field *field, void *at, const char *text, size_t length)
{
    if (field->kind == BL_KIND_FIXED_TEXT) {
        memset(at, 0, field->size);
        memcpy(at, text, BL_MIN(length, field->size));
        return true;
    }
    char *copy = H5allocate_memory(length + 1, true);
    if (copy)
        memcpy(copy, text, length);
    memcpy(at, (const void *)&copy, sizeof copy);
    return copy != NULL;
}
