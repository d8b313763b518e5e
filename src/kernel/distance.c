#include "kernel/distance.h"

#include "kernel/simd_eight.h"

_Static_assert((int)GROUP == BL_SPACE_PADDING, "rows are padded to whole groups");

enum { PREFETCH_ROWS = 8, PREFETCH_PAIRS = 3 };

/* The slack that covers every float64 rounding on the way to a code. */
static const double RELATIVE_SLACK = 1e-9, STEP_SLACK = 0.01;

INLINE lanes scaled_difference(lanes a, lanes b, const double *scale)
{
    for (int p = 0; p < PARTS; p++)
        a.part[p] = (a.part[p] - b.part[p]) * vd_load(scale + p * BL_D_LANES);
    return a;
}

INLINE void add_squares(lanes *sum, lanes terms)
{
    for (int p = 0; p < PARTS; p++)
        sum->part[p] += terms.part[p] * terms.part[p];
}

INLINE void squared_of_types(const bl_space *space, bl_rows queries, bool single_a, bl_rows base,
                             bool single_b, const bl_row_pair *pairs, int count, double *out)
{
    int whole = space->columns / GROUP * GROUP, rest = space->columns % GROUP;
    const double *scale = space->scale;
    for (int i = 0; i < count; i++) {
        const void *a = queries.row[pairs[i].query].values, *b = base.row[pairs[i].base].values;
        /* Rows come in no order of memory, so each pair asks for a later one. */
        const bl_row_pair later = pairs[i + PREFETCH_PAIRS < count ? i + PREFETCH_PAIRS : i];
        const char *next_a = queries.row[later.query].values, *next_b = base.row[later.base].values;
        lanes sum = {0};
        for (int j = 0; j < whole; j += GROUP) {
            __builtin_prefetch(next_a + j * (single_a ? 4 : 8), 0, 2);
            __builtin_prefetch(next_b + j * (single_b ? 4 : 8), 0, 2);
            add_squares(&sum, scaled_difference(load(a, single_a, j, GROUP),
                                                load(b, single_b, j, GROUP), scale + j));
        }
        if (rest)
            add_squares(&sum, scaled_difference(load(a, single_a, whole, rest),
                                                load(b, single_b, whole, rest), scale + whole));
        out[i] = fold(sum);
    }
    for (int i = 0; space->category_count > 0 && i < count; i++) {
        const void *a = queries.row[pairs[i].query].values, *b = base.row[pairs[i].base].values;
        int differing = 0;
        for (int c = 0; c < space->category_count; c++)
            differing += bl_row_value(a, single_a, space->category[c]) !=
                         bl_row_value(b, single_b, space->category[c]);
        out[i] += space->mismatch * differing;
    }
}

static void squared(const bl_space *space, bl_rows queries, bl_rows base, const bl_row_pair *pairs,
                    int count, double *out)
{
    if (queries.single && base.single)
        squared_of_types(space, queries, true, base, true, pairs, count, out);
    else
        squared_of_types(space, queries, queries.single, base, base.single, pairs, count, out);
}

static int bucket_of(const bl_space *space, double code)
{
    return fabs(code) < 0x1p62 ? (int)((uint64_t)(int64_t)code & (space->buckets - 1U)) : 0;
}

/* Two rows in different buckets end up `mismatch` apart, squared; any others coincide. */
static void embed_categories(const bl_space *space, const double *origin, const void *values,
                             bool single, double *out)
{
    double side = sqrt(space->mismatch / 2);
    memset(out + space->columns, 0,
           (size_t)(bl_space_padded(space->width) - space->columns) * sizeof *out);
    for (int c = 0; c < space->category_count; c++) {
        double *indicators = out + space->columns + c * space->buckets;
        indicators[bucket_of(space, bl_row_value(values, single, space->category[c]))] = side;
        indicators[bucket_of(space, origin[space->category[c]])] -= side;
    }
}

/* Rows come in no order of memory, so each one asks for a later one. */
INLINE void embed(const bl_space *space, const double *origin, bl_rows rows, int64_t row,
                  double *restrict out)
{
    bool single = rows.single;
    int columns = space->columns, j = 0;
    const double *scale = space->scale;
    const int64_t ahead = row + (columns > 128 ? PREFETCH_ROWS / 4 : PREFETCH_ROWS);
    const char *later = rows.row[ahead < rows.count ? ahead : row].values;
    const int size = single ? 4 : 8;
    __builtin_prefetch(later + columns * size - 1);
    const void *values = rows.row[row].values;
    for (; j + GROUP <= columns; j += GROUP) {
        __builtin_prefetch(later + j * size);
        lanes part = scaled_difference(load(values, single, j, GROUP),
                                       load(origin, false, j, GROUP), scale + j);
        for (int p = 0; p < PARTS; p++)
            vd_store(out + j + p * BL_D_LANES, part.part[p]);
    }
    if (j < columns) {
        lanes part = scaled_difference(load_some(values, single, j, columns - j),
                                       load(origin, false, j, GROUP), scale + j);
        for (int p = 0; p < PARTS; p++)
            vd_store(out + j + p * BL_D_LANES, part.part[p]);
    }
    if (space->category_count > 0)
        embed_categories(space, origin, values, single, out);
}

INLINE lanes squares_of(const double *point, int width)
{
    lanes sum = {0};
    for (int j = 0; j < width; j += GROUP)
        add_squares(&sum, load(point, false, j, GROUP));
    return sum;
}

/* The lanes of one half of a short code, added up. */
INLINE double fold_half(lanes sum, int half)
{
    double lane[GROUP];
    memcpy(lane, &sum, sizeof lane);
    return (lane[2 * half] + lane[2 * half + 4]) + (lane[2 * half + 1] + lane[2 * half + 5]);
}

INLINE double longer_half(lanes sum)
{
    double first = fold_half(sum, 0), second = fold_half(sum, 1);
    return first > second ? first : second;
}

static bl_extent extent(const bl_space *space, const double *origin, bl_rows rows, double *scratch)
{
    int width = bl_space_padded(space->width);
    bl_extent found = {0};
    bl_vd high = vd_set(0), low = vd_set(0);
    for (int64_t i = 0; i < rows.count; i++) {
        embed(space, origin, rows, i, scratch);
        for (int j = 0; j < width; j += BL_D_LANES) {
            bl_vd value = vd_load(scratch + j);
            high = vd_if_less(high, value, value, high);
            low = vd_if_less(value, low, value, low);
        }
        lanes squares = squares_of(scratch, width);
        double length = fold(squares);
        if (length > found.squared_half && longer_half(squares) > found.squared_half)
            found.squared_half = longer_half(squares);
        if (length > found.squared_length || isnan(length)) {
            found.squared_length = length;
            found.farthest = i;
        }
    }
    double lane[BL_D_LANES];
    vd_store(lane, vd_if_less(high, -low, -low, high));
    for (int i = 0; i < BL_D_LANES; i++)
        found.coordinate = fmax(found.coordinate, lane[i]);
    return found;
}

/* Moves point to the nearest one with no coordinate beyond limit, and returns how far. */
INLINE double move_into_cube(double *point, int width, double limit)
{
    lanes moved = {0};
    for (int j = 0; j < width; j += GROUP) {
        lanes part = load(point, false, j, GROUP);
        for (int p = 0; p < PARTS; p++) {
            bl_vd inside = clamp(part.part[p], vd_set(-limit), vd_set(limit));
            vd_store(point + j + p * BL_D_LANES, inside);
            part.part[p] -= inside;
        }
        add_squares(&moved, part);
    }
    return sqrt(fold(moved));
}

/* Gives the point the origin's shared categories, and returns the squared distance that it moves.
 */
static double move_to_shared(const bl_space *space, const bl_frame *frame, const void *values,
                             bool single, double *point)
{
    int differing = 0;
    for (uint64_t left = frame->shared; left; left &= left - 1) {
        const int c = __builtin_ctzll(left), column = space->category[c];
        const double code = bl_row_value(values, single, column);
        double *indicators = point + space->columns + c * space->buckets;
        indicators[bucket_of(space, code)] = 0;
        indicators[bucket_of(space, frame->origin[column])] = 0;
        differing += code != frame->origin[column];
    }
    return space->mismatch * differing;
}

/* The same for the balls of a short frame. */
INLINE double move_into_balls(double *point, int width, double radius)
{
    const lanes squares = squares_of(point, width);
    double moved = 0;
    for (int half = 0; half < 2 && longer_half(squares) > radius * radius; half++) {
        const double length = fmax(sqrt(fold_half(squares, half)), radius), share = radius / length;
        for (int j = 2 * half; j < width; j += 4) {
            point[j] *= share;
            point[j + 1] *= share;
        }
        moved += (length - radius) * (length - radius);
    }
    return sqrt(moved);
}

/* factor scales the point to the code's units, each of which is `unit` steps. What shrinking it
 * takes away counts as rounding. Gives the squares of the code. */
INLINE lanes round_point(const double *point, int width, double factor, double shrink, bool bytes,
                         double unit, const bl_codes *out, int64_t row)
{
    const bl_vd shift = vd_set(0x1.8p52); /* adding it leaves no bits for a fraction */
    char *code = (char *)(out->words + row * out->stride);
    lanes norm = {0}, error = {0};
    for (int j = 0; j < width; j += GROUP) {
        lanes rest = load(point, false, j, GROUP), whole;
        for (int p = 0; p < PARTS; p++) {
            bl_vd steps = rest.part[p] * vd_set(factor);
            whole.part[p] = (steps * vd_set(shrink) + shift) - shift;
            rest.part[p] = steps - whole.part[p];
        }
        add_squares(&norm, whole);
        add_squares(&error, rest);
        store_codes(whole, bytes, code + (bytes ? j : 2 * j));
    }
    out->norm[row] = (int32_t)(fold(norm) * unit * unit);
    out->error[row] = sqrtf((float)fold(error)) * (float)unit + (float)STEP_SLACK;
    return norm;
}

INLINE void encode_as(const bl_space *space, const bl_frame *frame, bl_rows rows, bl_code code,
                      double *scratch, const bl_codes *out)
{
    static const int limit[] = {[BL_CODE_FINE] = BL_FINE_LIMIT,
                                [BL_CODE_INT16] = BL_INT16_RADIUS,
                                [BL_CODE_INT8] = BL_INT8_LIMIT,
                                [BL_CODE_SHORT] = BL_SHORT_LIMIT};
    int width = bl_space_padded(space->width);
    double unit = 1.0 / (1 << bl_fraction_bits(code, bl_code_words(code, space->width)));
    double size = frame->step * unit * limit[code], to_units = 1 / (frame->step * unit);
    for (int64_t i = 0; i < rows.count; i++) {
        embed(space, frame->origin, rows, i, scratch);
        const double apart =
            frame->shared ? move_to_shared(space, frame, rows.row[i].values, rows.single, scratch)
                          : 0;
        double factor = to_units, outside = 0;
        if (code != BL_CODE_INT16) {
            outside = move_into_cube(scratch, width, size);
        } else {
            double length = fold(squares_of(scratch, width));
            if (length > size * size) {
                outside = sqrt(length) - size;
                factor = BL_INT16_RADIUS / sqrt(length);
            }
        }
        if (code == BL_CODE_SHORT) {
            double further = move_into_balls(scratch, width, frame->step * BL_SHORT_RADIUS);
            outside = sqrt(outside * outside + further * further);
        }
        lanes norm = round_point(scratch, width, factor, 1, bl_code_is_bytes(code), unit, out, i);
        for (int times = 1;
             code == BL_CODE_SHORT && longer_half(norm) > BL_SHORT_ROUNDED * BL_SHORT_ROUNDED;
             times++)
            norm = round_point(scratch, width, factor, 1 - times / 64.0, true, unit, out, i);
        outside = apart > 0 ? sqrt(apart + outside * outside) : outside;
        outside -= RELATIVE_SLACK * (outside + size);
        out->outside[i] = outside > 0 ? outside : 0;
    }
}

static void encode(const bl_space *space, const bl_frame *frame, bl_rows rows, double *scratch,
                   const bl_codes *out)
{
    const bl_space own_space = *space; /* copies, which the stores of bytes cannot alias */
    const bl_codes own_out = *out;
    if (frame->code == BL_CODE_INT8)
        encode_as(&own_space, frame, rows, BL_CODE_INT8, scratch, &own_out);
    else if (frame->code == BL_CODE_SHORT)
        encode_as(&own_space, frame, rows, BL_CODE_SHORT, scratch, &own_out);
    else if (frame->code == BL_CODE_FINE)
        encode_as(&own_space, frame, rows, BL_CODE_FINE, scratch, &own_out);
    else
        encode_as(&own_space, frame, rows, BL_CODE_INT16, scratch, &own_out);
}

const struct bl_distance_kernels BL_KERNELS(distance) = {squared, extent, encode};
