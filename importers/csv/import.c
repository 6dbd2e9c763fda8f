/* Tables of functions or stacks: our own export, and what people type. This file makes the runs. */
#include "format_support/importer.h"

#include "format_support/text/table_header.h"
#include "importers/csv/cells.h"
#include "importers/csv/run.h"
#include "support/csv.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(csv);

bool res_csv_recognise(const res_input *input)
{
    res_text_header header;
    if (input->size >= 4 &&
        (!memcmp(input->bytes, "\xff\xfe", 2) || !memcmp(input->bytes, "\xfe\xff", 2)))
        return input->bytes[2] == 0 || input->bytes[3] == 0; /* UTF-16, to be refused by name */
    return res_table_header_find(input, &header);
}

typedef struct reader {
    res_csv_table table;
    res_csv_places places;
    res_csv_warnings warnings;
    res_writer *writer;
    res_run_id next_id;
    res_pool ids; /* those that the table gives */
    /* Of the current run. */
    res_arena arena;
    res_csv_run run;
    RES_VEC(const char *) command;
    RES_VEC(res_pair) labels;
    RES_VEC(res_pair) properties;
    RES_VEC(uint64_t) busy_ns;
    RES_VEC(res_run_id) members;
} reader;

static void reader_deinit(reader *r)
{
    res_csv_table_deinit(&r->table);
    res_csv_places_deinit(&r->places);
    res_pool_deinit(&r->ids);
    res_arena_deinit(&r->arena);
    res_vec_deinit(&r->command);
    res_vec_deinit(&r->labels);
    res_vec_deinit(&r->properties);
    res_vec_deinit(&r->busy_ns);
    res_vec_deinit(&r->members);
}

/* Sorting may have moved what an export writes in a run's first row. */
static size_t row_with(const reader *r, res_csv_rows rows, res_role role)
{
    for (size_t i = 0; i < rows.count; i++) {
        if (*res_csv_text(&r->table, rows.items[i], role))
            return rows.items[i];
    }
    return rows.items[0];
}

static res_status take_detail(reader *r, const res_list *parts, bool *is_valid, res_error *err)
{
    const char *name = res_list_item(parts, 0);
    const char *value = res_list_item(parts, 1);
    *is_valid = true;
    if (res_text_equals(name, RES_CSV_COMMAND))
        return res_vec_push(&r->command, value, err);
    if (res_text_equals(name, RES_CSV_PROPERTY))
        return res_vec_push(&r->properties, ((res_pair){value, res_list_item(parts, 2)}), err);
    if (res_text_equals(name, RES_CSV_MEMBER)) {
        res_run_id id = {0};
        *is_valid = res_run_id_parse(value, &id);
        return res_vec_push(&r->members, id, err);
    }
    if (res_text_equals(name, RES_CSV_BUSY)) {
        uint64_t busy_ns;
        *is_valid = res_csv_read_field(value, RES_CSV_U64, &busy_ns);
        return res_vec_push(&r->busy_ns, busy_ns, err);
    }
    *is_valid = res_csv_read_detail(res_csv_run_details, parts, &r->run);
    return RES_OK;
}

static res_status take_label(reader *r, const res_list *parts, bool *is_valid, res_error *err)
{
    *is_valid = parts->count == 2;
    return res_vec_push(&r->labels, ((res_pair){res_list_item(parts, 0), res_list_item(parts, 1)}),
                        err);
}

static res_status take_mark(reader *r, const res_list *parts, bool *is_valid, res_error *err)
{
    const char *mark = res_list_item(parts, 0);
    (void)err;
    *is_valid = res_name_is(mark, RES_CSV_UNFINISHED "|" RES_CSV_DAMAGED);
    r->run.outcome.flags |=
        res_name_is(mark, RES_CSV_DAMAGED) ? RES_RUN_DAMAGED : RES_RUN_UNFINISHED;
    return RES_OK;
}

typedef res_status item_reader(reader *r, const res_list *parts, bool *is_valid, res_error *err);

static res_status read_list(reader *r, res_csv_rows rows, res_role role, item_reader *take,
                            res_error *err)
{
    size_t row = row_with(r, rows, role);
    res_list list;
    RES_TRY(res_list_split(&r->arena, res_csv_text(&r->table, row, role), ';', &list, err));
    for (size_t i = 0; i < list.count; i++) {
        res_list parts;
        bool is_valid;
        RES_TRY(res_list_split(&r->arena, list.items[i], '=', &parts, err));
        RES_TRY(take(r, &parts, &is_valid, err));
        if (!is_valid)
            return res_fail_at_cell(&r->table.sheet, row, r->table.at[role], err,
                                    "'%.60s' is nothing that an export writes here", list.items[i]);
    }
    return RES_OK;
}

/* A run cell is an id, or a name that becomes a label. */
static res_status identify(reader *r, size_t row, res_error *err)
{
    const res_csv_table *table = &r->table;
    const char *name = res_csv_text(table, row, RES_ROLE_RUN);
    res_run_id *id = &r->run.info.id;
    res_number number;
    if (res_run_id_parse(name + (*name == '\''), id)) {
        size_t known = r->ids.entries.count;
        uint32_t index;
        RES_TRY(res_pool_intern(&r->ids, id, sizeof *id, &index, err));
        return index == known ? RES_OK
                              : res_fail_at_cell(&table->sheet, row, table->at[RES_ROLE_RUN], err,
                                                 "this run has another host or other labels above");
    }
    if (table->is_ours && res_number_parse_any(name, false, &number) && number.is_abridged)
        return res_fail_at_cell(&table->sheet, row, table->at[RES_ROLE_RUN], err,
                                "a spreadsheet has turned the id into the number '%.60s'", name);
    *id = r->next_id;
    r->next_id = res_input_next_run_id(*id);
    return *name ? res_vec_push(&r->labels, ((res_pair){"run", name}), err) : RES_OK;
}

static res_status describe_run(reader *r, res_csv_rows rows, res_error *err)
{
    const res_csv_table *table = &r->table;
    size_t row = rows.items[0];
    res_arena_reset(&r->arena);
    r->command.count = r->labels.count = r->properties.count = r->busy_ns.count = r->members.count =
        0;
    r->run =
        (res_csv_run){{RES_SIZE(res_run_info), .host = res_csv_text(table, row, RES_ROLE_HOST)},
                      {RES_SIZE(res_run_outcome)}};
    RES_TRY(read_list(r, rows, RES_ROLE_RUN_DETAILS, take_detail, err));
    RES_TRY(read_list(r, rows, RES_ROLE_LABELS, take_label, err));
    RES_TRY(read_list(r, rows, RES_ROLE_PARTIAL, take_mark, err));
    for (size_t i = 0; i < table->run_labels.count; i++) {
        const res_named_column *column = &table->run_labels.items[i];
        res_pair label = {column->name,
                          res_csv_unguard(res_sheet_text(&table->sheet, row, column->column))};
        if (*label.value)
            RES_TRY(res_vec_push(&r->labels, label, err));
    }
    RES_TRY(identify(r, row, err));
    r->run.info.command = r->command.items;
    r->run.info.command_count = r->command.count;
    r->run.info.labels = r->labels.items;
    r->run.info.label_count = r->labels.count;
    r->run.outcome.busy_ns = r->busy_ns.items;
    r->run.outcome.busy_count = r->busy_ns.count;
    return RES_OK;
}

static res_status import_run(reader *r, res_csv_rows rows, res_error *err)
{
    uint32_t run;
    RES_TRY(describe_run(r, rows, err));
    RES_TRY(res_writer_begin_run(r->writer, &r->run.info, &run, err));
    RES_TRY(res_csv_places_set_modules(&r->places, row_with(r, rows, RES_ROLE_RUN_MODULES), err));
    RES_TRY(res_csv_add_events(&r->table, &r->places, run, rows, &r->warnings, err));
    for (size_t i = 0; i < r->properties.count; i++) {
        const res_pair *property = &r->properties.items[i];
        RES_TRY(res_writer_add_property(r->writer, run, property->key, property->value, err));
    }
    for (size_t i = 0; i < r->members.count; i++)
        RES_TRY(res_writer_add_member(r->writer, run, &r->members.items[i], err));
    return res_writer_end_run(r->writer, run, &r->run.outcome, err);
}

/* A run that is named only in its first row, as merged cells are saved, would become two. */
static res_status refuse_gaps(const res_csv_table *table, res_error *err)
{
    size_t column = table->at[RES_ROLE_RUN];
    bool first_is_named = res_sheet_id(&table->sheet, 0, column);
    for (size_t row = 1; row < table->sheet.rows.count; row++) {
        if ((res_sheet_id(&table->sheet, row, column) != 0) != first_is_named)
            return res_fail_at_cell(&table->sheet, first_is_named ? row : 0, column, err,
                                    "is empty, but other rows name their run");
    }
    return RES_OK;
}

/* Numbers the runs in the order in which they first appear. */
static res_status number_runs(const res_csv_table *table, uint32_t *runs, size_t *run_count,
                              res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool keys = {0};
    RES_AUTO_VEC res_ids key = {0};
    RES_TRY(res_vec_extend(&key, 2 + table->run_labels.count, err));
    for (size_t row = 0; row < table->sheet.rows.count; row++) {
        key.items[0] = res_sheet_id(&table->sheet, row, table->at[RES_ROLE_RUN]);
        key.items[1] = res_sheet_id(&table->sheet, row, table->at[RES_ROLE_HOST]);
        for (size_t i = 0; i < table->run_labels.count; i++)
            key.items[2 + i] = res_sheet_id(&table->sheet, row, table->run_labels.items[i].column);
        RES_TRY(res_pool_intern(&keys, key.items, key.count * sizeof *key.items, &runs[row], err));
    }
    *run_count = keys.entries.count;
    return RES_OK;
}

static res_status import_runs(reader *r, res_error *err)
{
    size_t row_count = r->table.sheet.rows.count;
    size_t run_count;
    RES_AUTO_FREE uint32_t *runs = NULL;
    RES_AUTO_FREE uint32_t *sorted = NULL;
    RES_AUTO_FREE size_t *starts = NULL;
    RES_TRY(res_allocate(&runs, row_count, err));
    RES_TRY(res_allocate(&sorted, row_count, err));
    RES_TRY(number_runs(&r->table, runs, &run_count, err));
    RES_TRY(res_allocate(&starts, run_count + 1, err));
    for (size_t row = 0; row < row_count; row++)
        starts[runs[row]]++;
    for (size_t run = 0; run < run_count; run++)
        starts[run + 1] += starts[run];
    for (size_t row = row_count; row-- > 0;)
        sorted[--starts[runs[row]]] = (uint32_t)row;
    for (size_t run = 0; run < run_count; run++)
        RES_TRY(import_run(r, (res_csv_rows){sorted + starts[run], starts[run + 1] - starts[run]},
                           err));
    return RES_OK;
}

static void report_warnings(const reader *r, const res_input *input)
{
    const struct {
        uint64_t count;
        const char *text;
    } warnings[] = {
        {r->warnings.without_value, "rows that were skipped for having no value"},
        {r->warnings.abridged, "values written like 1.23E+11, which may have lost digits"},
        {r->warnings.changed,
         "events whose rows were edited, removed or rounded, and no longer add "
         "up to the exported total"},
        {r->places.renamed, "stacks that do not end with their row's function, which was ignored"},
    };
    for (size_t i = 0; i < RES_COUNT_OF(warnings); i++) {
        if (warnings[i].count)
            res_remark(&input->opts.listener, "%s: %s: %" PRIu64, input->name, warnings[i].text,
                       warnings[i].count);
    }
    res_remark_rounded(&input->opts.listener, input->name, r->table.sheet.rounded);
}

res_status res_csv_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {.writer = writer, .next_id = res_input_run_id(input)};
    res_text_header header;
    if (!res_table_header_find(input, &header)) {
        res_lines first = res_lines_of(input);
        if (res_lines_next(&first))
            RES_TRY(res_lines_check(&first, err));
        return res_fail(err, RES_E_FORMAT,
                        "%s: none of the first %u lines is a header such as function,cpu_ms",
                        input->name, RES_HEAD_LINES);
    }
    RES_TRY(res_csv_table_load(&r.table, &header, err));
    RES_TRY(refuse_gaps(&r.table, err));
    RES_TRY(res_csv_places_init(&r.places, &r.table, writer, err));
    RES_TRY(import_runs(&r, err));
    report_warnings(&r, input);
    return RES_OK;
}
