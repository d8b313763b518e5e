#include "io/csv/import.h"

#include <string.h>

#include "io/jobs/job.h"
#include "io/write/atomic.h"

static const ballast_option files_option =
    BL_TEXT_OPTION("files", NULL, BALLAST_PATHS, "FILE.csv...",
                   "the files, which are joined in the order given; their columns count from 0",
                   .flags = BALLAST_OPERAND);
static const ballast_option label_option = BL_TEXT_OPTION(
    "label", NULL, BALLAST_TEXT, "NAME|INDEX|none", "the column of classes; default the last");
static const ballast_option delimiter_option =
    BL_TEXT_OPTION("delimiter", NULL, BALLAST_TEXT, "CHAR",
                   "what separates the columns: one character, tab or space");
static const ballast_option decimal_option =
    BL_TEXT_OPTION("decimal", NULL, BALLAST_TEXT, ".|,", "the decimal mark");
static const ballast_option date_order_option = BL_CHOICE_OPTION(
    "date-order", NULL, "dmy|mdy", "whether the day or the month comes first in 01/02/2024");
static const ballast_option skip_rows_option =
    BL_INTEGER_OPTION("skip-rows", NULL, 0, INT32_MAX, "lines above the header or the first row");
static const ballast_option header_option = BL_SWITCH_OPTION("header", "the first row holds names");
static const ballast_option no_header_option =
    BL_SWITCH_OPTION("no-header", "the first row holds data");
static const ballast_option keep_totals_option =
    BL_SWITCH_OPTION("keep-totals", "a last row that starts with Total holds data");
static const ballast_option encoding_option = BL_TEXT_OPTION(
    "encoding", NULL, BALLAST_TEXT, "NAME", "such as UTF-16 or WINDOWS-1252; default UTF-8");
static const ballast_option missing_values_option =
    BL_TEXT_OPTION("missing-values", NULL, BALLAST_LIST, NULL,
                   "the texts that mean no value, instead of NA, ?, null and the like");

/* 0 if the option is not given. */
static char read_character(const bl_file_run *job, const ballast_option *option)
{
    static const struct {
        const char *word;
        char character;
    } words[] = {{"tab", '\t'},      {"\\t", '\t'},  {"space", ' '}, {"comma", ','},
                 {"semicolon", ';'}, {"point", '.'}, {"dot", '.'}};
    const char *text = bl_job_has(job, option) ? bl_job_text(job, option) : "";
    for (int i = 0; i < BL_COUNT(words); i++)
        if (strcmp(text, words[i].word) == 0)
            return words[i].character;
    if (strlen(text) > 1 || strpbrk(text, "\"\r\n"))
        bl_record_failure(
            job->ctx, BALLAST_ERR_INPUT,
            "{%s} takes one plain character, or tab, space, comma or semicolon, and not '%s'",
            option->name, text);
    return text[0];
}

static bool read_hints(bl_file_run *job, bl_csv_hints *hints)
{
    bool header = bl_job_has(job, &header_option);
    bool no_header = bl_job_has(job, &no_header_option);
    const char *marks = bl_job_text(job, &missing_values_option);
    *hints = (bl_csv_hints){
        .decimal = read_character(job, &decimal_option),
        .skip_rows = bl_job_has(job, &skip_rows_option)
                         ? bl_option_integer(job->given, &skip_rows_option)
                         : -1,
        .keep_totals = bl_job_has(job, &keep_totals_option),
        .marks = marks ? (const char *const *)bl_split(job->pool, marks, ',', NULL) : NULL};
    hints->delimiter = read_character(job, &delimiter_option);
    const char *order = bl_job_text(job, &date_order_option);
    if (order)
        hints->date_order = order[0] == 'd' ? BL_DAY_FIRST : BL_MONTH_FIRST;
    if (header || no_header)
        hints->header = header ? BL_HEADER_PRESENT : BL_HEADER_ABSENT;
    if (header && no_header)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "give {header} or {no-header}, not both");
    if (hints->decimal && !strchr(".,", hints->decimal))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "{decimal} takes . or , and not '%c'",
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

static bool import(bl_file_run *job, const bl_csv_request *request)
{
    bl_csv_table table;
    bl_phase(job->ctx, "read");
    if (!bl_csv_study(job->pool, request, &table))
        return false;
    summarise(&table, job->summary);
    return bl_csv_write(&table, job->destination, bl_job_record(job, NULL, NULL));
}

static bool run(bl_file_run *job)
{
    bl_csv_request request = {.names = bl_option_list(job->given, &files_option),
                              .encoding = bl_job_text(job, &encoding_option),
                              .choices = {bl_job_text(job, &label_option),
                                          bl_job_text(job, &bl_exclude_option),
                                          bl_job_text(job, &bl_categorical_option)}};
    if (!request.names)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no CSV file was named; name one or more");
    while (request.names[request.count])
        request.count++;
    if (!read_hints(job, &request.hints) || !bl_job_describe_output(job) ||
        !bl_check_destination(job->ctx, job->destination, request.names))
        return false;
    if (request.encoding)
        request.workspace = bl_workspace_create(job->pool, job->destination->path);
    if (bl_ok(job->ctx))
        import(job, &request);
    return bl_workspace_remove(job->ctx, request.workspace);
}

const bl_file_job bl_import_files = {
    {"import", BALLAST_JOB, "convert CSV or TSV files to HDF5",
     .options =
         BL_OPTIONS(&files_option, &label_option, &bl_exclude_option, &bl_categorical_option,
                    &delimiter_option, &decimal_option, &date_order_option, &skip_rows_option,
                    &header_option, &no_header_option, &keep_totals_option, &encoding_option,
                    &missing_values_option, BL_OUTPUT_OPTIONS, &bl_shards_option)},
    run};
