#include "report/listing.h"

#include "stats/sort.h"

enum { MAX_ROWS = 24, WIDTH = 608, NAME_ROOM = 190, TOP = 52, BOTTOM = 44 };

typedef struct shown_rows {
    int count;
    int index[MAX_ROWS];
} shown_rows;

static shown_rows choose_rows(bl_pool *pool, const bl_listing *listing)
{
    const int count = (int)json_array_size(listing->names);
    const bool sorted = listing->always_sorted || count > MAX_ROWS;
    shown_rows rows = {0};
    bl_keyed *order = BL_NEW(pool, bl_keyed, count);
    for (int i = 0; order && i < count; i++) {
        const double interest = sorted ? fmax(bl_at(listing->interest, i), -INFINITY) : 0;
        order[i] = (bl_keyed){~bl_key_of_double(interest), i};
    }
    if (!order || !bl_sort_local(pool->ctx, order, count))
        return rows;
    for (; rows.count < BL_MIN(count, MAX_ROWS); rows.count++)
        rows.index[rows.count] = (int)order[rows.count].id;
    return rows;
}

static bl_series of_rows(bl_pool *pool, const shown_rows *rows, bl_series all)
{
    const bl_series some = bl_new_series(pool, (size_t)rows->count);
    for (int i = 0; i < some.count; i++)
        some.values[i] = bl_at(all, rows->index[i]);
    return some;
}

static bl_listed listed_rows(bl_pool *pool, const shown_rows *rows, bl_listed all)
{
    return (bl_listed){all.label, of_rows(pool, rows, all.value), of_rows(pool, rows, all.low),
                       of_rows(pool, rows, all.high)};
}

static bl_axis fit_axis(const bl_listing *listing, const bl_listed both[2])
{
    bl_axis axis = listing->axis;
    axis.low = axis.high = listing->without_zero ? NAN : 0;
    for (int s = 0; s < 2; s++) {
        axis.low = fmin(axis.low, fmin(bl_series_min(both[s].value), bl_series_min(both[s].low)));
        axis.high =
            fmax(axis.high, fmax(bl_series_max(both[s].value), bl_series_max(both[s].high)));
    }
    if (listing->guide) {
        axis.low = fmin(axis.low, listing->guide_at);
        axis.high = fmax(axis.high, listing->guide_at);
    }
    const double span = axis.high - axis.low, room = (listing->bars ? 0.2 : 0.05) * span;
    axis.high += room;
    axis.low -= !listing->bars ? 0.03 * span : axis.low < 0 ? 0.02 * span : 0;
    return axis;
}

static bl_series row_centres(bl_pool *pool, int count, double shift)
{
    const bl_series y = bl_new_series(pool, (size_t)count);
    for (int i = 0; i < y.count; i++)
        y.values[i] = count - i - 0.5 + shift;
    return y;
}

static bl_style bar_style(bl_style style)
{
    return (bl_style){style.colour, NULL, style.tint ? style.tint : "#4D9CC9", 1.2};
}

static void draw_bars(const bl_panel *panel, bl_style style, bl_listed bars, bl_series y,
                      double half)
{
    bl_pool *pool = panel->page->pool;
    for (int i = 0; i < y.count; i++) {
        const double value = bl_at(bars.value, i), end = fmax(fmax(value, bl_at(bars.high, i)), 0);
        bl_draw_box(panel, style, BL_SERIES(0, value),
                    BL_SERIES(bl_at(y, i) - half, bl_at(y, i) + half));
        bl_put_label(panel->page,
                     (bl_label){bl_pixel_x(panel, end) + 5, bl_pixel_y(panel, bl_at(y, i)) + 4,
                                .size = 11.5},
                     (panel->x.percent ? bl_percent_words : bl_number_words)(pool, value));
    }
    bl_draw_segments(panel, (bl_style){"#000", .width = 1.5}, bars.low, y, bars.high, y);
}

static void draw_values(const bl_panel *panel, const bl_listing *listing, const bl_listed both[2])
{
    bl_pool *pool = panel->page->pool;
    const int count = both[0].value.count;
    const bool paired = both[0].label && both[1].label;
    const bl_series centres = row_centres(pool, count, 0);
    double key = panel->left;
    if (!listing->bars)
        bl_draw_segments(panel, (bl_style){"#CCC", .width = 1.5}, both[0].value, centres,
                         both[1].value, centres);
    for (int s = 0; s < 2; s++) {
        bl_style style = s ? bl_after_style : bl_before_style;
        if (!both[s].label)
            continue;
        if (listing->bars) {
            style = bar_style(style);
            draw_bars(panel, style, both[s], row_centres(pool, count, paired ? 0.19 - 0.38 * s : 0),
                      paired ? 0.16 : 0.3);
        } else {
            bl_draw_segments(panel, style, both[s].low, centres, both[s].high, centres);
            bl_draw_marks(panel, style, both[s].value, centres);
        }
        key = bl_draw_key(panel, key, style, both[s].label);
    }
    if (!listing->guide)
        return;
    bl_draw_line(panel, bl_guide_style, BL_SERIES(listing->guide_at, listing->guide_at),
                 BL_SERIES(0, count));
    bl_draw_key(panel, key, bl_guide_style, listing->guide);
}

static void draw_overview(bl_page *page, const bl_listing *listing)
{
    const bl_listed both[2] = {{.value = listing->before.value}, {.value = listing->after.value}};
    bl_listing dots = *listing;
    dots.bars = false;
    bl_axis x = fit_axis(&dots, both), y = x;
    x.title = listing->before.label;
    y.title = listing->after.label;
    bl_panel panel = bl_begin_plot(
        page, bl_words(page->pool, "%s: all %zu", listing->title, json_array_size(listing->names)),
        x, y);
    const bl_series ends = BL_SERIES(panel.x.low, panel.x.high);
    bl_style style = bl_after_style;
    style.radius = 1.8;
    bl_draw_line(&panel, bl_guide_style, ends, ends);
    bl_draw_marks(&panel, style, both[0].value, both[1].value);
    bl_draw_key(&panel, panel.left, bl_guide_style, "equal");
    bl_figure_end(page, "One point each.");
}

void bl_draw_listing(bl_page *page, const bl_listing *listing)
{
    bl_pool *pool = page->pool;
    const shown_rows rows = choose_rows(pool, listing);
    const size_t count = json_array_size(listing->names);
    if (rows.count == 0)
        return;
    const bl_listed both[2] = {listed_rows(pool, &rows, listing->before),
                               listed_rows(pool, &rows, listing->after)};
    const bool paired = both[0].label && both[1].label;
    const double pitch = fmax(listing->bars && paired ? 32 : 20, fmin(130.0 / rows.count, 56));
    const char *names[MAX_ROWS];
    double widest = 20;
    for (int i = 0; i < rows.count; i++) {
        names[i] = bl_value_words(pool, json_array_get(listing->names, (size_t)rows.index[i]));
        widest = fmin(fmax(widest, bl_label_width(names[i])), NAME_ROOM);
    }
    bl_panel panel = {page,
                      widest + 22,
                      TOP,
                      WIDTH - widest - 42,
                      pitch * rows.count,
                      fit_axis(listing, both),
                      {0, rows.count, .unticked = true}};
    bl_figure_begin(page, WIDTH, TOP + panel.height + BOTTOM, listing->title);
    bl_draw_axes(&panel);
    for (int i = 0; i < rows.count; i++)
        bl_put_label(page,
                     (bl_label){panel.left - 7, TOP + pitch * (i + 0.5) + 4, "end", NAME_ROOM},
                     names[i]);
    draw_values(&panel, listing, both);
    bl_figure_end(page, count <= MAX_ROWS
                            ? listing->caption
                            : bl_words(pool, "%s Of %zu, these are the %d %s.", listing->caption,
                                       count, MAX_ROWS, listing->interesting));
    if (count > MAX_ROWS && paired && listing->interest.count)
        draw_overview(page, listing);
}
