/* The events of one run, and their values. */
#include "importers/csv/run.h"

#include "importers/csv/cells.h"
#include "support/text.h"

typedef struct event {
    res_csv_event stated;
    bool has_details;
    int64_t position; /* in the run */
    res_scale scale;
    bool has_values;
    bool lacks_counts;
    bool has_counter;
    int64_t total;
    size_t first_row;
    uint32_t index; /* in the writer */
} event;

typedef struct reader {
    res_csv_table *table;
    res_csv_places *places;
    res_csv_warnings *warnings;
    uint32_t run;
    res_pool keys;
    RES_VEC(event) events; /* by key */
    res_arena arena;
} reader;

static void reader_deinit(reader *r)
{
    res_pool_deinit(&r->keys);
    res_vec_deinit(&r->events);
    res_arena_deinit(&r->arena);
}

static bool is_long(const res_csv_table *table)
{
    return table->at[RES_ROLE_EVENT] != RES_NO_COLUMN;
}

static res_status begin_event(reader *r, size_t row, const res_named_column *values, res_error *err)
{
    const res_csv_table *table = r->table;
    if (r->events.count == RES_MAX_EVENTS)
        return res_fail_at_cell(&table->sheet, row, values->column, err,
                                "a run has more than the limit of %u events", RES_MAX_EVENTS);
    const char *unit = res_csv_text(table, row, RES_ROLE_UNIT);
    if (!*unit)
        unit = table->sheet.columns.items[values->column].unit;
    event added = {.first_row = row,
                   .position =
                       is_long(table) ? (int64_t)r->events.count : values - table->values.items};
    res_event *about = &added.stated.event;
    *about = (res_event){RES_SIZE(res_event), .unit = unit ? unit : "count",
                         .name = is_long(table) ? res_csv_text(table, row, RES_ROLE_EVENT)
                                                : values->name};
    if (!table->is_ours)
        about->kind = res_csv_kind(about->name, about->unit);
    int64_t run_count = 1;
    RES_TRY(res_sheet_integer(&table->sheet, row, table->at[RES_ROLE_RUN_COUNT], INT64_MAX,
                              &run_count, err));
    about->run_count = (uint64_t)run_count;
    RES_TRY(res_sheet_integer(&table->sheet, row, table->at[RES_ROLE_EVENT_INDEX], RES_MAX_EVENTS,
                              &added.position, err));
    return res_vec_push(&r->events, added, err);
}

/* NULL for a cell that says nothing. In a long table, a row without a value still has an event. */
static res_status find_event(reader *r, size_t row, const res_named_column *values, event **out,
                             res_error *err)
{
    const res_csv_table *table = r->table;
    const res_sheet *sheet = &table->sheet;
    uint32_t key[] = {(uint32_t)values->column, res_sheet_id(sheet, row, table->at[RES_ROLE_EVENT]),
                      res_sheet_id(sheet, row, table->at[RES_ROLE_UNIT]),
                      res_sheet_id(sheet, row, table->at[RES_ROLE_EVENT_INDEX])};
    bool has_value = res_sheet_has_value(sheet, row, values->column);
    *out = NULL;
    if (!has_value && !key[1] && !key[3])
        return RES_OK;
    if (is_long(table) && !key[1] && !key[3])
        return res_fail_at_cell(sheet, row, table->at[RES_ROLE_EVENT], err, "the event is missing");
    uint32_t id;
    RES_TRY(res_pool_intern(&r->keys, key, sizeof key, &id, err));
    if (id == r->events.count)
        RES_TRY(begin_event(r, row, values, err));
    *out = &r->events.items[id];
    return RES_OK;
}

/* ---- First pass: what the events are ---- */

static res_status read_details(reader *r, size_t row, event *to, res_error *err)
{
    const res_csv_table *table = r->table;
    size_t column = table->at[RES_ROLE_EVENT_DETAILS];
    res_list details;
    RES_TRY(res_list_split(&r->arena, res_csv_text(table, row, RES_ROLE_EVENT_DETAILS), ';',
                           &details, err));
    if (details.count && to->has_details)
        return res_fail_at_cell(&table->sheet, row, column, err,
                                "this run's event is in the table twice, and would count twice");
    to->has_details |= details.count > 0;
    for (size_t i = 0; i < details.count; i++) {
        res_list pair;
        RES_TRY(res_list_split(&r->arena, details.items[i], '=', &pair, err));
        if (!res_csv_read_detail(res_csv_event_details, &pair, &to->stated) ||
            to->stated.event.scale > RES_MAX_SCALE)
            return res_fail_at_cell(&table->sheet, row, column, err, "'%.60s' is out of range",
                                    details.items[i]);
    }
    return RES_OK;
}

static res_status survey_number(reader *r, size_t row, size_t column, event *to, res_number *number,
                                res_error *err)
{
    const res_sheet *sheet = &r->table->sheet;
    RES_TRY(res_sheet_number(sheet, row, column, to->stated.event.unit, number, err));
    if (number->is_abridged && r->table->is_ours)
        return res_fail_at_cell(sheet, row, column, err,
                                "'%.60s' has lost digits in a spreadsheet; format the column as a "
                                "number before saving, or use the exported file",
                                res_sheet_text(sheet, row, column));
    r->warnings->abridged += number->is_abridged;
    res_scale_include(&to->scale, number);
    return RES_OK;
}

static res_status survey_cell(reader *r, size_t row, const res_named_column *values, event *to,
                              res_error *err)
{
    const res_csv_table *table = r->table;
    const res_sheet *sheet = &table->sheet;
    size_t samples = table->at[RES_ROLE_SAMPLES];
    res_number number;
    RES_TRY(read_details(r, row, to, err));
    if (res_sheet_has_value(sheet, row, table->at[RES_ROLE_COUNTED]))
        RES_TRY(survey_number(r, row, table->at[RES_ROLE_COUNTED], to, &number, err));
    if (!res_sheet_has_value(sheet, row, values->column))
        return RES_OK;
    RES_TRY(survey_number(r, row, values->column, to, &number, err));
    to->has_values = true;
    /* The samples are those behind the first column of values. */
    if (samples == values->column)
        to->lacks_counts |= number.exponent < 0 || number.digits < 0;
    else
        to->lacks_counts |= values != table->values.items || samples == RES_NO_COLUMN ||
                            (number.digits && !res_sheet_has_value(sheet, row, samples));
    return RES_OK;
}

static int compare_positions(const void *a, const void *b)
{
    const event *first = *(event *const *)a;
    const event *second = *(event *const *)b;
    return first->position != second->position ? RES_COMPARE(first->position, second->position)
                                               : RES_COMPARE(first, second);
}

static res_status declare_events(reader *r, res_error *err)
{
    RES_AUTO_VEC RES_VEC(event *) order = {0};
    for (size_t i = 0; i < r->events.count; i++)
        RES_TRY(res_vec_push(&order, &r->events.items[i], err));
    res_vec_sort(&order, compare_positions);
    for (size_t i = 0; i < order.count; i++) {
        event *each = order.items[i];
        res_event about = each->stated.event;
        if (about.scale < res_scale_decimals(&each->scale))
            about.scale = res_scale_decimals(&each->scale);
        if (each->lacks_counts)
            about.flags |= RES_EVENT_NO_COUNTS;
        if (!each->has_values && !each->has_details)
            about.flags |= RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS;
        /* An edit may have added decimals, which the stated total must follow. */
        for (; each->stated.event.scale < about.scale; each->stated.event.scale++)
            RES_TRY(res_multiply_checked(&each->stated.total, 10, err));
        each->stated.event = about;
        res_status status =
            res_writer_add_event(r->places->writer, r->run, &about, &each->index, err);
        if (status != RES_OK) {
            res_sheet_locate(&r->table->sheet, each->first_row, RES_NO_COLUMN, err);
            return status;
        }
    }
    return RES_OK;
}

/* ---- Second pass: their values ---- */

static res_status add_counter(reader *r, size_t row, event *to, res_error *err)
{
    size_t column = r->table->at[RES_ROLE_COUNTED];
    if (!res_sheet_has_value(&r->table->sheet, row, column))
        return RES_OK;
    if (to->has_counter)
        return res_fail_at_cell(&r->table->sheet, row, column, err,
                                "an event's whole-run counter belongs in one of its rows only");
    to->has_counter = true;
    res_counter counter = to->stated.counter;
    RES_TRY(res_sheet_value(&r->table->sheet, row, column, &to->stated.event, &counter.value, err));
    return res_writer_add_counter(r->places->writer, r->run, to->index, &counter, err);
}

static res_status add_sum(reader *r, size_t row, size_t column, event *to, res_sum sum,
                          res_error *err)
{
    res_sheet *sheet = &r->table->sheet;
    const res_event *about = &to->stated.event;
    int64_t count = 0;
    RES_TRY(res_sheet_value(sheet, row, column, about, &sum.value, err));
    if (!(about->flags & RES_EVENT_NO_COUNTS))
        RES_TRY(
            res_sheet_integer(sheet, row, r->table->at[RES_ROLE_SAMPLES], INT64_MAX, &count, err));
    sum.count = (uint64_t)count;
    /* The row of an event without samples. */
    if (is_long(r->table) && !sum.value && !count &&
        !*res_csv_text(r->table, row, RES_ROLE_FUNCTION) && !sum.stack && !sum.thread)
        return RES_OK;
    res_status status = res_add_checked(&to->total, sum.value, err);
    if (status == RES_OK)
        status = res_writer_add_sum(r->places->writer, r->run, to->index, &sum, err);
    if (status != RES_OK)
        res_sheet_locate(sheet, row, column, err);
    return status;
}

static res_status add_row(reader *r, size_t row, res_error *err)
{
    const res_csv_table *table = r->table;
    res_sum place = {0};
    bool is_placed = false;
    for (size_t i = 0; i < table->values.count; i++) {
        size_t column = table->values.items[i].column;
        event *to;
        RES_TRY(find_event(r, row, &table->values.items[i], &to, err));
        if (!to)
            continue;
        RES_TRY(add_counter(r, row, to, err));
        if (to->stated.event.flags & RES_EVENT_COUNTED_ONLY)
            return RES_OK;
        if (!res_sheet_has_value(&table->sheet, row, column))
            continue;
        if (!is_placed)
            RES_TRY(res_csv_places_add(r->places, r->run, row, &place, err));
        is_placed = true;
        RES_TRY(add_sum(r, row, column, to, place, err));
    }
    r->warnings->without_value +=
        !is_placed && (!table->is_ours || *res_csv_text(table, row, RES_ROLE_EVENT));
    return RES_OK;
}

/* Each event of an export has details, so one without them has lost that row. */
static uint64_t count_changed(const reader *r)
{
    uint64_t count = 0;
    for (const event *each = r->events.items; each && each < r->events.items + r->events.count;
         each++)
        count += !each->has_details || each->total != each->stated.total;
    return count;
}

res_status res_csv_add_events(res_csv_table *table, res_csv_places *places, uint32_t run,
                              res_csv_rows rows, res_csv_warnings *warnings, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {table, places, warnings, run};
    for (size_t i = 0; i < rows.count; i++) {
        for (size_t j = 0; j < table->values.count; j++) {
            event *found;
            RES_TRY(find_event(&r, rows.items[i], &table->values.items[j], &found, err));
            if (found)
                RES_TRY(survey_cell(&r, rows.items[i], &table->values.items[j], found, err));
        }
    }
    RES_TRY(declare_events(&r, err));
    for (size_t i = 0; i < rows.count; i++)
        RES_TRY(add_row(&r, rows.items[i], err));
    if (table->at[RES_ROLE_EVENT_DETAILS] != RES_NO_COLUMN)
        warnings->changed += count_changed(&r);
    return RES_OK;
}
