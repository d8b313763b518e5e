/* The confusion matrix. Many classes are drawn in blocks, with a list of the worst mistakes. */
#include "report/listing.h"
#include "report/sections.h"

enum { MAX_BLOCKS = 50, MAX_NAMED = 25, MAX_NUMBERED = 10, MISTAKES = 12, NAME_ROOM = 100 };

typedef struct matrix {
    const json_t *rows, *names; /* rows[predicted][true] */
    int classes, block, blocks; /* classes per block, and blocks per side */
    bl_series total;            /* per true class */
} matrix;

/* Of the rows of a true class, the share that was predicted so. */
static double share_at(const matrix *table, int predicted, int actual)
{
    const json_t *row = json_array_get(table->rows, (size_t)predicted);
    const double total = bl_at(table->total, actual);
    return total != 0 ? json_number_value(json_array_get(row, (size_t)actual)) / total : 0;
}

static const char *name_of(bl_pool *pool, const matrix *table, int index)
{
    return bl_value_words(pool, json_array_get(table->names, (size_t)index));
}

static double block_share(const matrix *table, int row, int column)
{
    const int first = column * table->block, end = BL_MIN(first + table->block, table->classes);
    double sum = 0;
    for (int i = row * table->block; i < BL_MIN((row + 1) * table->block, table->classes); i++)
        for (int j = first; j < end; j++)
            sum += share_at(table, i, j);
    return sum / (end - first);
}

static void draw_cells(const bl_panel *panel, const matrix *table)
{
    bl_page *page = panel->page;
    const double side = panel->width / table->blocks;
    for (int row = 0; row < table->blocks; row++) {
        for (int column = 0; column < table->blocks; column++) {
            const double share = block_share(table, row, column);
            const double level = table->classes <= MAX_NUMBERED ? share : sqrt(share);
            const double x = panel->left + side * column, y = panel->top + side * row;
            if (level > 0.02)
                fprintf(page->out, "<path d='M%.1f %.1fh%.1fv%.1fh-%.1fz' fill='%s'/>", x, y, side,
                        side, side, bl_shade(page, level));
            if (table->classes <= MAX_NUMBERED)
                bl_put_label(page,
                             (bl_label){x + side / 2, y + side / 2 + 4, "middle",
                                        .size = side > 50 ? 14 : 11,
                                        .colour = level > 0.65 ? "#fff" : NULL},
                             bl_words(page->pool, "%.*f%%", side > 50, 100 * share));
        }
    }
}

static void draw_matrix(bl_page *page, const matrix *table)
{
    const int stride =
        (int)ceil((double)table->blocks / (table->blocks > MAX_NAMED ? 10 : MAX_NAMED));
    const double size = table->blocks > 4 ? 400 : 260, side = size / table->blocks;
    double widest = 0;
    for (int b = 0; b < table->blocks; b += stride)
        widest = fmax(widest, bl_label_width(name_of(page->pool, table, b * table->block)));
    widest = fmin(widest, NAME_ROOM);
    const bool slanted = widest > side * stride - 2;
    const double below = slanted ? 0.8 * widest + 34 : 38;
    bl_panel panel = {page, widest + 38, 36, size, size, {.unticked = true}, {.unticked = true}};
    bl_figure_begin(page, panel.left + size + 20, panel.top + size + below + 8, "Confusion matrix");
    draw_cells(&panel, table);
    bl_draw_axes(&panel);
    for (int b = 0; b < table->blocks; b += stride) {
        const char *name = name_of(page->pool, table, b * table->block);
        const double along = side * (b + 0.5), bottom = panel.top + size;
        bl_put_label(page, (bl_label){panel.left - 6, panel.top + along + 4, "end", NAME_ROOM},
                     name);
        bl_put_label(page,
                     slanted
                         ? (bl_label){panel.left + along + 3, bottom + 12, "end", NAME_ROOM, 0, -50}
                         : (bl_label){panel.left + along, bottom + 16, "middle", NAME_ROOM},
                     name);
    }
    bl_put_label(page, (bl_label){panel.left + size / 2, panel.top + size + below, "middle", 0, 13},
                 "true class");
    bl_put_label(page, (bl_label){20, panel.top + size / 2, "middle", 0, 13, -90},
                 "predicted class");
    bl_figure_end(page, bl_words(page->pool, "Each column adds up to 100%%; darker is more.%s",
                                 table->block == 1
                                     ? ""
                                     : bl_words(page->pool, " A square joins %d classes each way.",
                                                table->block)));
}

static void draw_mistakes(bl_page *page, const matrix *table)
{
    struct mistake {
        double share;
        int predicted, actual;
    } worst[MISTAKES + 1] = {{0}};
    for (int i = 0; i < table->classes; i++) {
        for (int j = 0; j < table->classes; j++) {
            const struct mistake next = {i == j ? 0 : share_at(table, i, j), i, j};
            int place = MISTAKES;
            for (; place > 0 && worst[place - 1].share < next.share; place--)
                worst[place] = worst[place - 1];
            worst[place] = next;
        }
    }
    json_auto_t *names = json_array();
    double shares[MISTAKES];
    int count = 0;
    for (; count < MISTAKES && worst[count].share > 0; count++) {
        shares[count] = worst[count].share;
        json_array_append_new(
            names, bl_json_text(bl_words(page->pool, "%s → %s",
                                         name_of(page->pool, table, worst[count].actual),
                                         name_of(page->pool, table, worst[count].predicted))));
    }
    bl_draw_listing(page,
                    &(bl_listing){"The commonest mistakes", "", names,
                                  .after = {"true → predicted", {count, shares}},
                                  .axis = {.title = "share of the true class", .percent = true},
                                  .bars = true});
}

void bl_draw_confusion(bl_page *page)
{
    matrix table = {json_object_get(page->summary, "confusion"),
                    json_object_get(page->summary, "classes")};
    table.total = bl_new_series(page->pool, json_array_size(table.rows));
    table.classes = table.total.count;
    for (int j = 0; j < table.classes; j++)
        table.total.values[j] = 0;
    for (int i = 0; i < table.classes; i++) {
        const json_t *row = json_array_get(table.rows, (size_t)i);
        if (json_array_size(row) != (size_t)table.classes)
            return;
        for (int j = 0; j < table.classes; j++)
            table.total.values[j] += json_number_value(json_array_get(row, (size_t)j));
    }
    if (table.classes == 0)
        return;
    table.block = (table.classes + MAX_BLOCKS - 1) / MAX_BLOCKS;
    table.blocks = (table.classes + table.block - 1) / table.block;
    draw_matrix(page, &table);
    if (table.classes > MAX_NUMBERED)
        draw_mistakes(page, &table);
}
