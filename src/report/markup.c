#include "report/markup.h"

#include <ctype.h>
#include <string.h>

enum { MAX_TABLE_ROWS = 2000 };

static const double LABEL_SIZE = 12.5;

void bl_put_text(bl_page *page, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(page->out, "&#%d;", *text);
        else if ((unsigned char)*text < ' ' && !strchr("\n\t", *text))
            fputs("\uFFFD", page->out);
        else
            fputc(*text, page->out);
    }
}

void bl_put_element(bl_page *page, const char *tag, const char *text)
{
    if (!*text)
        return;
    fprintf(page->out, "<%s>", tag);
    bl_put_text(page, text);
    fprintf(page->out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void bl_put_row(bl_page *page, const char *kind, const char *const *cells)
{
    fprintf(page->out, "<tr class='%s'>", kind);
    for (; *cells; cells++) {
        fputs("<td>", page->out);
        bl_put_text(page, *cells);
        fputs("</td>", page->out);
    }
    fputs("</tr>\n", page->out);
}

void bl_section_begin(bl_page *page, const char *heading, const char *introduction)
{
    fputs("<section>\n", page->out);
    bl_put_element(page, "h2", heading);
    bl_put_element(page, "p", introduction);
    fputs("<div class='figures'>\n", page->out);
}

void bl_section_end(bl_page *page)
{
    fputs("</div>\n</section>\n", page->out);
}

void bl_figure_begin(bl_page *page, double width, double height, const char *title)
{
    fprintf(page->out, "<figure style='width:%.0fpx'>", width);
    fflush(page->out);
    page->figure_start = page->size;
    page->figure_title = title;
    fprintf(page->out,
            "<svg viewBox='0 0 %.0f %.0f' role='img' font-family='Helvetica,Arial,sans-serif' "
            "font-size='%g' fill='#222'>",
            width, height, LABEL_SIZE);
    bl_put_element(page, "title", title);
    fprintf(page->out, "<rect width='%.0f' height='%.0f' fill='#fff'/>\n", width, height);
    bl_put_label(page, (bl_label){12, 20, .room = width - 24, .size = 15, .bold = true}, title);
}

static void put_save_link(bl_page *page, const char *svg)
{
    fputs("<a download='", page->out);
    for (const char *c = page->figure_title; *c; c++)
        fputc(isalnum((unsigned char)*c) ? *c : '_', page->out);
    fputs(".svg' href=\"data:image/svg+xml,%3Csvg xmlns='http%3A%2F%2Fwww.w3.org%2F2000%2Fsvg'",
          page->out);
    for (const char *c = svg + strlen("<svg"); *c; c++) {
        if (isalnum((unsigned char)*c) || strchr(" '=.,-/()", *c))
            fputc(*c, page->out);
        else
            fprintf(page->out, "%%%02X", (unsigned char)*c);
    }
    fputs("\">Save as SVG</a>", page->out);
}

void bl_figure_end(bl_page *page, const char *caption)
{
    BL_SCRATCH(scratch, page->pool->ctx);
    fputs("</svg>", page->out);
    const char *svg = fflush(page->out) == 0 && !ferror(page->out)
                          ? bl_format(scratch, "%s", page->text + page->figure_start)
                          : NULL;
    fputs("\n<figcaption>", page->out);
    bl_put_text(page, caption);
    fputc(' ', page->out);
    if (svg)
        put_save_link(page, svg);
    fputs("</figcaption></figure>\n", page->out);
}

/* Of one byte of UTF-8, in ems. The first byte of a character has all its width. These are the
 * widths of DejaVu Sans, which is wider than Helvetica and stands in for it on many Linux systems.
 */
static double width_of(char byte)
{
    const unsigned char code = (unsigned char)byte;
    if (code >= 0x80)
        return code < 0xC0 ? 0 : code < 0xE3 ? 0.68 : 1;
    if (strchr(" .,:;'!|/()-fijlrt", byte))
        return strchr("()rt", byte) ? 0.41 : 0.33;
    return strchr("mwMW%@<>=+#", byte) ? 0.92 : isupper(code) ? 0.73 : 0.63;
}

double bl_label_width(const char *text)
{
    double width = 0;
    for (; *text; text++)
        width += LABEL_SIZE * width_of(*text);
    return width;
}

/* Paths and numbered names differ at their ends, so the middle goes. */
const char *bl_shorten(bl_pool *pool, const char *text, double room)
{
    if (bl_label_width(text) <= room + 1)
        return text;
    const double half = (room / LABEL_SIZE - 1) / 2;
    size_t head = 0, tail = strlen(text);
    for (double used = 0;
         text[head] && (used + width_of(text[head]) <= half || width_of(text[head]) == 0); head++)
        used += width_of(text[head]);
    size_t start = tail;
    for (double used = 0; start > head && (used += width_of(text[start - 1])) <= half; start--)
        tail = width_of(text[start - 1]) > 0 ? start - 1 : tail;
    return bl_words(pool, "%.*s…%s", (int)head, text, text + tail);
}

void bl_put_label(bl_page *page, bl_label label, const char *text)
{
    const double zoom = (label.size > 0 ? label.size / LABEL_SIZE : 1) * (label.bold ? 1.07 : 1);
    const char *shown = label.room > 0 ? bl_shorten(page->pool, text, label.room / zoom) : text;
    fprintf(page->out, "<text x='%.1f' y='%.1f'", label.x, label.y);
    if (label.anchor)
        fprintf(page->out, " text-anchor='%s'", label.anchor);
    if (label.size > 0)
        fprintf(page->out, " font-size='%g'", label.size);
    if (label.colour)
        fprintf(page->out, " fill='%s'", label.colour);
    if (label.angle != 0)
        fprintf(page->out, " transform='rotate(%g %.1f %.1f)'", label.angle, label.x, label.y);
    fputs(label.bold ? " font-weight='bold'>" : ">", page->out);
    bl_put_text(page, shown);
    if (shown != text)
        bl_put_element(page, "title", text);
    fputs("</text>\n", page->out);
}

void bl_put_table(bl_page *page, const char *noun, const json_t *names,
                  const bl_table_column *columns)
{
    const size_t count = json_array_size(names), listed = BL_MIN(count, MAX_TABLE_ROWS);
    if (count == 0)
        return;
    fprintf(page->out,
            "<details><summary>The numbers for each %s</summary>\n<table class='numbers'><tr>",
            noun);
    bl_put_element(page, "th", noun);
    for (const bl_table_column *column = columns; column->heading; column++)
        bl_put_element(page, "th", column->values.count ? column->heading : "");
    for (size_t i = 0; i < listed; i++) {
        BL_SCRATCH(scratch, page->pool->ctx);
        fputs("</tr><tr><td>", page->out);
        bl_put_text(page, bl_value_words(scratch, json_array_get(names, i)));
        fputs("</td>", page->out);
        for (const bl_table_column *column = columns; column->heading; column++)
            if (column->values.count)
                bl_put_element(page, "td",
                               (column->percent ? bl_percent_words : bl_number_words)(
                                   scratch, bl_at(column->values, (int)i)));
    }
    fputs("</tr></table>\n", page->out);
    if (listed < count)
        fprintf(page->out, "<p>%zu more are in /ballast/summary.</p>\n", count - listed);
    fputs("</details>\n", page->out);
}
