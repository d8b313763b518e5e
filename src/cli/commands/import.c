#include <string.h>

#include "cli/files.h"
#include "io/csv/import.h"
#include "io/write/atomic.h"

static const bl_flag flags[] = {
    {"label", "NAME|INDEX|none", "the column of classes, default the last", BL_FLAG_SETTING},
    {"exclude", "LIST", "columns to leave out, by name or index", BL_FLAG_SETTING},
    {"categorical", "LIST", "columns that are categories though they hold numbers",
     BL_FLAG_SETTING},
    {"delimiter", "CHAR", "what separates the columns: one character, tab or space",
     BL_FLAG_SETTING},
    {"decimal", ".|,", "the decimal mark", BL_FLAG_SETTING},
    {"date-order", "dmy|mdy", "whether the day or the month comes first in 01/02/2024",
     BL_FLAG_SETTING},
    {"skip-rows", "N", "lines above the header or the first row", BL_FLAG_SETTING},
    {"header", NULL, "the first row holds names", BL_FLAG_SETTING},
    {"no-header", NULL, "the first row holds data", BL_FLAG_SETTING},
    {"keep-totals", NULL, "a last row that starts with Total holds data", BL_FLAG_SETTING},
    {"encoding", "NAME", "such as UTF-16 or WINDOWS-1252, default UTF-8", BL_FLAG_SETTING},
    {"missing-values", "LIST", "the texts that mean no value, instead of NA, ?, null and the like",
     BL_FLAG_SETTING},
    {"shards", "N", "make -o a folder of N equal files", BL_FLAG_SETTING},
    {0}};

static void describe(FILE *out)
{
    fputs("The features go to /X and the label to /y. Text columns become categories, dates\n"
          "seconds since 1970, and missing values NaN. Several files are joined in the order\n"
          "given; columns count from 0.\n"
          "The delimiter, decimal mark, title rows and header are found from the file. Where it\n"
          "is ambiguous, import stops and names the flag that settles it.\n",
          out);
}

/* 0 if the flag is not given. */
static char character_flag(bl_job *job, const char *name)
{
    static const struct {
        const char *word;
        char character;
    } words[] = {{"tab", '\t'},      {"\\t", '\t'},  {"space", ' '}, {"comma", ','},
                 {"semicolon", ';'}, {"point", '.'}, {"dot", '.'}};
    const char *text = bl_job_text(job, name, "");
    for (int i = 0; i < BL_COUNT(words); i++)
        if (strcmp(text, words[i].word) == 0)
            return words[i].character;
    if (strlen(text) > 1 || strpbrk(text, "\"\r\n"))
        bl_record_failure(job->ctx, BALLAST_ERR_INPUT,
                          "--%s takes one plain character, or tab, space, comma or semicolon, and "
                          "not '%s'",
                          name, text);
    return text[0];
}

static bool read_hints(bl_job *job, bl_csv_hints *hints)
{
    bool header = bl_option_switch(&job->flags, "header");
    bool no_header = bl_option_switch(&job->flags, "no-header");
    const char *marks = bl_job_text(job, "missing-values", NULL);
    *hints = (bl_csv_hints){
        .decimal = character_flag(job, "decimal"),
        .skip_rows = bl_option_integer(&job->flags, "skip-rows", -1, 0, INT32_MAX),
        .keep_totals = bl_option_switch(&job->flags, "keep-totals"),
        .marks = marks ? (const char *const *)bl_split(job->pool, marks, ',', NULL) : NULL};
    hints->delimiter = character_flag(job, "delimiter");
    const char *order = bl_job_text(job, "date-order", NULL);
    if (order && strcmp(order, "dmy") != 0 && strcmp(order, "mdy") != 0)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "--date-order takes dmy or mdy, and not '%s'",
                       order);
    if (order)
        hints->date_order = order[0] == 'd' ? BL_DAY_FIRST : BL_MONTH_FIRST;
    if (header || no_header)
        hints->header = header ? BL_HEADER_PRESENT : BL_HEADER_ABSENT;
    if (header && no_header)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "give --header or --no-header, not both");
    if (hints->decimal && !strchr(".,", hints->decimal))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "--decimal takes . or , and not '%c'",
                       hints->decimal);
    return bl_ok(job->ctx);
}

/* Its name, or its index in a file without a header. */
static json_t *column_json(const bl_csv_table *table, int column)
{
    const char **names = table->share.shape.names;
    return names && *names[column] ? bl_json_text(names[column]) : json_integer(column);
}

static void summarise(const bl_csv_table *table, json_t *summary)
{
    const bl_csv_columns *columns = &table->columns;
    json_t *categorical = json_array();
    json_auto_t *dates = json_array();
    int64_t missing = 0;
    for (int j = 0; j < columns->feature_count; j++) {
        const bl_csv_column *column = &columns->all[columns->features[j]];
        missing += column->missing;
        if (column->kind == BL_CSV_TEXT || column->categorical)
            json_array_append_new(categorical, column_json(table, columns->features[j]));
        if (column->kind == BL_CSV_DATE)
            json_array_append_new(dates, column_json(table, columns->features[j]));
    }
    json_object_set_new(summary, "rows", json_integer(table->profile.rows.total));
    json_object_set_new(summary, "columns", json_integer(columns->feature_count));
    json_object_set_new(summary, "label",
                        columns->label < 0 ? json_null() : column_json(table, columns->label));
    json_object_set_new(summary, "categorical", categorical);
    if (json_array_size(dates) > 0)
        json_object_set(summary, "dates", dates);
    json_object_set_new(summary, "missing", json_integer(missing));
    json_object_set_new(summary, "header", json_boolean(table->share.shape.names));
    json_object_set_new(summary, "delimiter",
                        bl_json_text((char[]){table->share.files[0].delimiter, '\0'}));
    json_object_set_new(summary, "decimal", json_stringn(&columns->decimal, 1));
}

static bool import(bl_job *job, const bl_csv_request *request, const bl_destination *destination)
{
    bl_csv_table table;
    bl_phase(job->ctx, "read");
    if (!bl_csv_study(job->pool, request, &table))
        return false;
    summarise(&table, job->summary);
    return bl_csv_write(&table, destination, bl_job_record(job, NULL, NULL));
}

static bool run(bl_job *job)
{
    bl_csv_request request = {.names = job->operands,
                              .count = job->operand_count,
                              .encoding = bl_job_text(job, "encoding", NULL),
                              .choices = {bl_job_text(job, "label", NULL),
                                          bl_job_text(job, "exclude", NULL),
                                          bl_job_text(job, "categorical", NULL)}};
    if (job->operand_count == 0)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "no CSV file was named; write: ballast import FILE.csv -o OUT.h5");
    bl_destination destination;
    if (!read_hints(job, &request.hints) || !bl_job_describe_destination(job, &destination) ||
        !bl_check_destination(job->ctx, &destination, request.names))
        return false;
    if (request.encoding)
        request.workspace = bl_workspace_create(job->pool, destination.path);
    if (bl_ok(job->ctx))
        import(job, &request, &destination);
    return bl_workspace_remove(job->ctx, request.workspace);
}

static void print(const bl_job *job, FILE *out)
{
    const char *path = bl_job_text(job, "output", "");
    const json_t *label = json_object_get(job->summary, "label");
    fprintf(out, "Imported %.0f rows of %.0f features to %s.\n", bl_job_number(job, "rows"),
            bl_job_number(job, "columns"), path);
    if (json_is_integer(label))
        fprintf(out, "  label           column %.0f\n", json_number_value(label));
    else
        fprintf(out, "  label           %s\n",
                json_is_null(label) ? "none" : json_string_value(label));
    fprintf(out, "  header          %s\n  categorical     %zu\n  missing values  %.0f\n",
            json_is_true(json_object_get(job->summary, "header")) ? "yes" : "no",
            json_array_size(json_object_get(job->summary, "categorical")),
            bl_job_number(job, "missing"));
    size_t dates = json_array_size(json_object_get(job->summary, "dates"));
    if (dates > 0)
        fprintf(out, "  dates           %zu, as " BL_DATE_UNIT "\n", dates);
    const char *word = bl_shell_word(job->pool, path);
    if (word)
        fprintf(out, "Next: ballast inspect -i %s\n", word);
}

const bl_command bl_import_command = {
    .name = "import",
    .order = 85,
    .operands = "FILE.csv...",
    .purpose = "convert CSV or TSV files to HDF5",
    .usage = "-o OUT.h5 [FLAGS]",
    .examples = "ballast import bank.csv -o bank.h5\n"
                "ballast import export.csv --label fraud --exclude id --decimal , -o table.h5\n"
                "mpirun ballast import day*.tsv -o table --shards 16",
    .flags = {flags, bl_output_flags},
    .describe = describe,
    .run = run,
    .print = print};
