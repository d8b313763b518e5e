#include "report/gallery.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A line of a BMP file must fill whole words, which it does with a multiple of 4 images. */
enum { ACROSS = 8, MOST_SIDE = 256, HEADER_BYTES = 54 };

static const double FIGURE_WIDTH = 400, MARGIN = 12, TITLE_HEIGHT = 30;

typedef struct bitmap {
    int width, height;
    uint8_t *file; /* BMP: a header, then blue, green and red, from the bottom line up */
    int bytes;
} bitmap;

static bitmap white_bitmap(bl_pool *pool, int width, int height)
{
    const int bytes = HEADER_BYTES + 3 * width * height;
    const int32_t fields[] = {bytes, 0, HEADER_BYTES, 40, width, height, 1 + (24 << 16)};
    uint8_t *file = BL_NEW(pool, uint8_t, bytes);
    if (!file)
        return (bitmap){0};
    file[0] = 'B';
    file[1] = 'M';
    for (int at = 0; at < (int)sizeof fields; at++)
        file[2 + at] = (uint8_t)(fields[at / 4] >> (8 * (at % 4)));
    memset(file + HEADER_BYTES, UINT8_MAX, (size_t)(bytes - HEADER_BYTES));
    return (bitmap){width, height, file, bytes};
}

/* A bitmap's length is a multiple of 3, so it needs no padding. */
static void put_base64(FILE *out, bitmap picture)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (const uint8_t *in = picture.file; in < picture.file + picture.bytes; in += 3) {
        for (int shift = 18; shift >= 0; shift -= 6)
            fputc(digits[((in[0] << 16 | in[1] << 8 | in[2]) >> shift) & 63], out);
    }
}

static int side_of(const json_t *gallery, const char *key)
{
    const json_int_t length = json_integer_value(json_object_get(gallery, key));
    return length > 0 && length <= MOST_SIDE ? (int)length : 0;
}

/* The images, with a white line beside and below each. */
static bitmap lay_out(bl_pool *pool, const json_t *gallery, const char *digits)
{
    const int height = side_of(gallery, "height"), width = side_of(gallery, "width");
    const int channels = side_of(gallery, "channels"), size = height * width * channels;
    const int count =
        size > 0 ? (int)BL_MIN(strlen(digits) / 2 / (size_t)size, ACROSS * ACROSS) : 0;
    if (count == 0)
        return (bitmap){0};
    const bitmap grid =
        white_bitmap(pool, ACROSS * (width + 1), (count + ACROSS - 1) / ACROSS * (height + 1));
    for (int at = 0; grid.file && at < count * height * width; at++) {
        const int image = at / (height * width);
        const int x = image % ACROSS * (width + 1) + at % width;
        const int y = image / ACROSS * (height + 1) + at / width % height;
        uint8_t *pixel = grid.file + HEADER_BYTES + 3 * ((grid.height - 1 - y) * grid.width + x);
        for (int c = 0; c < 3; c++) {
            const char *value = digits + 2 * (at * channels + c % channels);
            pixel[2 - c] = (uint8_t)strtol((char[]){value[0], value[1], 0}, NULL, 16);
        }
    }
    return grid;
}

void bl_draw_gallery(bl_page *page, const json_t *gallery)
{
    const bitmap grid = lay_out(page->pool, gallery, bl_text_at(gallery, "pixels"));
    if (!grid.file)
        return;
    const double zoom = (FIGURE_WIDTH - 2 * MARGIN) / fmax(grid.width, grid.height);
    bl_figure_begin(page, FIGURE_WIDTH, TITLE_HEIGHT + zoom * grid.height + MARGIN, "Samples");
    fprintf(page->out,
            "<image x='%g' y='%g' width='%.1f' height='%.1f' style='image-rendering:pixelated' "
            "href='data:image/bmp;base64,",
            MARGIN, TITLE_HEIGHT, zoom * grid.width, zoom * grid.height);
    put_base64(page->out, grid);
    fputs("'/>\n", page->out);
    bl_figure_end(page, "The model's first draws, not picked.");
}
