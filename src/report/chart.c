#include "report/chart.h"

enum { MAX_TICKS = 24, TICK_LENGTH = 5, PLOT_WIDTH = 400, PLOT_HEIGHT = 350 };

const bl_style bl_before_style = {BL_ORANGE, "5 3", "#FCEFD4", 1.6, BL_MARKER_SQUARE, 3.6, true};
const bl_style bl_after_style = {BL_BLUE, NULL, NULL, 2, BL_MARKER_CIRCLE, 3.8};
const bl_style bl_target_style = {"#000", NULL, NULL, 1, BL_MARKER_CIRCLE, 2.4};
const bl_style bl_guide_style = {BL_GREY, "2 3", NULL, 1};

typedef struct ticks {
    int count;
    double at[MAX_TICKS], step;
} ticks;

double bl_axis_value(bl_axis axis, double along)
{
    return axis.logarithmic ? axis.low * pow(axis.high / axis.low, along)
                            : axis.low + along * (axis.high - axis.low);
}

static double along_axis(bl_axis axis, double value)
{
    const double along = axis.logarithmic ? log(value / axis.low) / log(axis.high / axis.low)
                                          : (value - axis.low) / (axis.high - axis.low);
    return fmin(fmax(along, 0), 1);
}

double bl_pixel_x(const bl_panel *panel, double x)
{
    return panel->left + panel->width * along_axis(panel->x, x);
}

double bl_pixel_y(const bl_panel *panel, double y)
{
    return panel->top + panel->height * (1 - along_axis(panel->y, y));
}

static void mend(bl_axis *axis)
{
    if (!isfinite(axis->high - axis->low) || !(axis->high > axis->low)) {
        axis->low = 0;
        axis->high = 1;
    }
    axis->logarithmic = axis->logarithmic && axis->low > 0 && isfinite(axis->high / axis->low);
}

static void add_tick(ticks *list, bl_axis axis, double value)
{
    const double slack = 1e-9 * (axis.logarithmic ? value : axis.high - axis.low);
    if (value >= axis.low - slack && value <= axis.high + slack && list->count < MAX_TICKS)
        list->at[list->count++] = value;
}

static ticks ticks_of(bl_axis axis, double wanted)
{
    ticks list = {0};
    const double decades = axis.logarithmic ? log10(axis.high / axis.low) : 0;
    if (decades > 0.7) {
        const double stride = ceil(decades / (wanted + 1)), first = floor(log10(axis.low) / stride);
        for (int i = 0; i < MAX_TICKS; i++) {
            const double power = pow(10, (first + i) * stride);
            add_tick(&list, axis, power);
            add_tick(&list, axis, decades < 2.4 ? 2 * power : NAN);
            add_tick(&list, axis, decades < 2.4 ? 5 * power : NAN);
        }
        return list;
    }
    const double rough = (axis.high - axis.low) / wanted, power = pow(10, floor(log10(rough)));
    list.step = power * (rough > 7 * power     ? 10
                         : rough > 3 * power   ? 5
                         : rough > 1.4 * power ? 2
                                               : 1);
    for (int i = 0; i < MAX_TICKS; i++)
        add_tick(&list, axis, (floor(axis.low / list.step) + i) * list.step + 0.0);
    return list;
}

static const char *tick_words(bl_pool *pool, bl_axis axis, const ticks *list, int index)
{
    const double value = list->at[index], unit = list->step > 0 ? list->step : value;
    if (axis.percent)
        return bl_words(pool, "%.6g%%", 100 * value);
    if (value == 0 || unit < 1000 || fabs(value) >= 1e9)
        return bl_words(pool, "%.10g", value);
    return unit < 2e5 ? bl_words(pool, "%.8gk", value / 1e3) : bl_words(pool, "%.8gM", value / 1e6);
}

static void draw_x_axis(const bl_panel *panel)
{
    bl_page *page = panel->page;
    const double bottom = panel->top + panel->height;
    ticks list = ticks_of(panel->x, panel->width / 60);
    if (list.count > 0 &&
        bl_label_width(tick_words(page->pool, panel->x, &list, list.count - 1)) > 45)
        list = ticks_of(panel->x, panel->width / 120);
    for (int i = 0; !panel->x.unticked && i < list.count; i++) {
        const double x = bl_pixel_x(panel, list.at[i]);
        fprintf(page->out, "<path d='M%.1f %.1fv%dM%.1f %.1fv-%d' stroke='#222'/>", x, panel->top,
                TICK_LENGTH, x, bottom, TICK_LENGTH);
        if (!panel->x.unlabelled)
            bl_put_label(page, (bl_label){x, bottom + 16, "middle"},
                         tick_words(page->pool, panel->x, &list, i));
    }
    if (panel->x.title)
        bl_put_label(
            page,
            (bl_label){panel->left + panel->width / 2, bottom + 35, "middle", panel->width, 13},
            panel->x.title);
}

static void draw_y_axis(const bl_panel *panel)
{
    bl_page *page = panel->page;
    const ticks list = ticks_of(panel->y, panel->height / 42);
    for (int i = 0; !panel->y.unticked && i < list.count; i++) {
        const double y = bl_pixel_y(panel, list.at[i]);
        fprintf(page->out, "<path d='M%.1f %.1fh%dM%.1f %.1fh-%d' stroke='#222'/>", panel->left, y,
                TICK_LENGTH, panel->left + panel->width, y, TICK_LENGTH);
        bl_put_label(page, (bl_label){panel->left - 5, y + 4, "end"},
                     tick_words(page->pool, panel->y, &list, i));
    }
    if (panel->y.title)
        bl_put_label(page,
                     (bl_label){panel->left - 46, panel->top + panel->height / 2, "middle",
                                panel->height + 30, 13, -90},
                     panel->y.title);
}

void bl_draw_axes(bl_panel *panel)
{
    mend(&panel->x);
    mend(&panel->y);
    fprintf(panel->page->out,
            "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='none' stroke='#222'/>\n",
            panel->left, panel->top, panel->width, panel->height);
    draw_x_axis(panel);
    draw_y_axis(panel);
}

bl_panel bl_begin_plot(bl_page *page, const char *title, bl_axis x, bl_axis y)
{
    bl_panel panel = {page, 62, 52, PLOT_WIDTH - 80, PLOT_HEIGHT - 96, x, y};
    bl_figure_begin(page, PLOT_WIDTH, PLOT_HEIGHT, title);
    bl_draw_axes(&panel);
    return panel;
}

static void begin_path(const bl_panel *panel, bl_style style, const char *fill)
{
    fprintf(panel->page->out, "<path fill='%s' stroke='%s' stroke-width='%g'", fill ? fill : "none",
            style.colour, style.width);
    if (style.dash)
        fprintf(panel->page->out, " stroke-dasharray='%s'", style.dash);
    fputs(" d='", panel->page->out);
}

static void end_path(const bl_panel *panel)
{
    fputs("'/>\n", panel->page->out);
}

static void put_point(const bl_panel *panel, char command, double x, double y)
{
    fprintf(panel->page->out, "%c%.1f %.1f", command, bl_pixel_x(panel, x), bl_pixel_y(panel, y));
}

void bl_draw_line(const bl_panel *panel, bl_style style, bl_series x, bl_series y)
{
    begin_path(panel, style, NULL);
    for (int i = 0, drawn = 0; i < x.count; i++)
        if (!isnan(bl_at(x, i) + bl_at(y, i)))
            put_point(panel, drawn++ ? 'L' : 'M', bl_at(x, i), bl_at(y, i));
    end_path(panel);
}

void bl_draw_segments(const bl_panel *panel, bl_style style, bl_series x0, bl_series y0,
                      bl_series x1, bl_series y1)
{
    style.dash = NULL;
    begin_path(panel, style, NULL);
    for (int i = 0; i < x0.count; i++) {
        if (isnan(bl_at(x0, i) + bl_at(y0, i) + bl_at(x1, i) + bl_at(y1, i)))
            continue;
        put_point(panel, 'M', bl_at(x0, i), bl_at(y0, i));
        put_point(panel, 'L', bl_at(x1, i), bl_at(y1, i));
    }
    end_path(panel);
}

void bl_draw_box(const bl_panel *panel, bl_style style, bl_series x, bl_series y)
{
    if (isnan(bl_at(x, 0) + bl_at(x, 1) + bl_at(y, 0) + bl_at(y, 1)))
        return;
    begin_path(panel, style, style.tint);
    for (int corner = 0; corner < 4; corner++)
        put_point(panel, corner ? 'L' : 'M', bl_at(x, corner / 2), bl_at(y, (corner + 1) / 2 % 2));
    fputc('z', panel->page->out);
    end_path(panel);
}

void bl_draw_steps(const bl_panel *panel, bl_style style, bl_series y)
{
    FILE *out = panel->page->out;
    begin_path(panel, style, style.tint);
    put_point(panel, 'M', panel->x.low, 0);
    for (int i = 0; i < y.count; i++)
        fprintf(out, "V%.1fH%.1f", bl_pixel_y(panel, bl_at(y, i)),
                panel->left + panel->width * (i + 1) / y.count);
    fprintf(out, "V%.1f", bl_pixel_y(panel, 0));
    end_path(panel);
}

static const char *outline(bl_pool *pool, bl_marker shape, double r)
{
    const double d = 2 * r;
    switch (shape) {
    case BL_MARKER_CIRCLE:
        return bl_words(pool, "m%g 0a%g %g 0 1 0 0 .01z", r, r, r);
    case BL_MARKER_SQUARE:
        return bl_words(pool, "m%g %gh%gv%gh%gz", -0.9 * r, -0.9 * r, 0.9 * d, 0.9 * d, -0.9 * d);
    case BL_MARKER_CROSS:
        return bl_words(pool, "m%g %gl%g %gm0 %gl%g %g", -r, -r, d, d, -d, -d, d);
    default:
        return bl_words(pool, "m0 %gl%g %gh%gz", -r, r, d, -d);
    }
}

void bl_draw_marks(const bl_panel *panel, bl_style style, bl_series x, bl_series y)
{
    const char *shape = outline(panel->page->pool, style.shape, style.radius);
    style.dash = NULL;
    style.width = fmin(style.width, style.hollow ? 1.5 : 0.5);
    begin_path(panel, style, style.hollow ? NULL : style.colour);
    for (int i = 0; i < x.count; i++) {
        if (isnan(bl_at(x, i) + bl_at(y, i)))
            continue;
        put_point(panel, 'M', bl_at(x, i), bl_at(y, i));
        fputs(shape, panel->page->out);
    }
    end_path(panel);
}

double bl_draw_key(const bl_panel *panel, double x, bl_style style, const char *text)
{
    enum { WIDTH = 18, HEIGHT = 10, GAP = 13, ROOM = 170 };
    const double width = style.shape ? HEIGHT : WIDTH;
    const bl_panel key = {panel->page, x, panel->top - 19, width, HEIGHT, {0, 1}, {0, 1}};
    if (style.shape)
        bl_draw_marks(&key, style, BL_SERIES(0.5), BL_SERIES(0.5));
    else if (style.tint)
        bl_draw_box(&key, style, BL_SERIES(0, 1), BL_SERIES(0, 1));
    else
        bl_draw_line(&key, style, BL_SERIES(0, 1), BL_SERIES(0.5, 0.5));
    bl_put_label(panel->page, (bl_label){x + width + 5, key.top + HEIGHT - 0.5, .room = ROOM},
                 text);
    return x + width + 5 + fmin(bl_label_width(text), ROOM) + GAP;
}

const char *bl_shade(bl_page *page, double level)
{
    const double t = fmin(fmax(level, 0), 1);
    return bl_words(page->pool, "#%02X%02X%02X", (int)(255 * (1 - t)), (int)(255 - 165 * t),
                    (int)(255 - 105 * t * t));
}
