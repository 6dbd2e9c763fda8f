/* One table with a row for each run, event, thread, label set, stack and line of the leaf.
 * What belongs to a whole run or event is written once, in its first row. */
#include "format_support/exporter.h"

#include "exporters/csv/cells.h"
#include "exporters/csv/homonyms.h"
#include "format_support/export_contents.h"
#include "format_support/path_table.h"
#include "format_support/stack_limits.h"
#include "support/cancel.h"
#include "support/csv.h"
#include "support/jit_names.h"
#include "support/run_properties.h"
#include "support/text.h"

#include <inttypes.h>

RES_DECLARE_EXPORTER(csv);

typedef struct row_key {
    const char *file; /* interned, so that equal files have equal pointers */
    uint32_t line;
    uint32_t path;
    uint32_t thread;
    uint32_t labels;
} row_key;

typedef struct row {
    row_key key;
    int64_t value;
    uint64_t count;
    bool is_blank; /* stands in for an event without samples, or a run without events */
} row;

typedef struct exporter {
    const res_result *result;
    res_catalog *catalog;
    FILE *out;
    const res_cancel *cancel;
    res_path_table paths;
    bool *is_homonym; /* by symbol */
    res_pool files;
    res_csv_cell cell;
    res_ids steps; /* of the current row's path, leaf first */
    RES_VEC(row) rows;
    /* By stack and by module: the number, from 1, of the last run that has listed it. */
    uint32_t *stack_marks;
    uint32_t *module_marks;
    /* What the current row belongs to. */
    const res_run *run;
    uint32_t run_number;
    const res_event *event; /* NULL in a run without events */
    uint32_t event_index;
    bool is_first_of_event;
    bool has_values_without_samples;
} exporter;

static void exporter_deinit(exporter *e)
{
    res_catalog_destroy(e->catalog);
    res_path_table_deinit(&e->paths);
    free(e->is_homonym);
    res_pool_deinit(&e->files);
    res_csv_cell_deinit(&e->cell);
    res_vec_deinit(&e->steps);
    res_vec_deinit(&e->rows);
    free(e->stack_marks);
    free(e->module_marks);
}

/* ---- Rows ---- */

/* In the order of their stacks, which is that of rows with equal values. */
static res_status number_paths(exporter *e, res_error *err)
{
    RES_TRY(res_path_table_init(&e->paths, e->catalog, err));
    for (uint32_t stack = 1, path; stack < res_result_stack_count(e->result); stack++)
        RES_TRY(res_path_finder_find(&e->paths.finder, stack, &path, err));
    return RES_OK;
}

static int compare_rows(const void *a, const void *b)
{
    const row *x = a;
    const row *y = b;
    if (x->value != y->value)
        return RES_COMPARE(y->value, x->value);
    if (x->key.path != y->key.path)
        return RES_COMPARE(x->key.path, y->key.path);
    if (x->key.thread != y->key.thread)
        return RES_COMPARE(x->key.thread, y->key.thread);
    if (x->key.labels != y->key.labels)
        return RES_COMPARE(x->key.labels, y->key.labels);
    return x->key.line != y->key.line ? RES_COMPARE(x->key.line, y->key.line)
                                      : strcmp(x->key.file, y->key.file);
}

static res_status gather_rows(exporter *e, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool keys = {0};
    size_t sum_count;
    const res_sum *sums = res_run_sums(e->run, e->event_index, &sum_count);
    e->rows.count = 0;
    for (size_t i = 0; i < sum_count; i++) {
        RES_TRY(res_cancel_check_at(e->cancel, i, err));
        row_key key = {"", 0, 0, sums[i].thread, sums[i].labels};
        if (sums[i].stack) {
            RES_TRY(res_path_finder_find(&e->paths.finder, sums[i].stack, &key.path, err));
            size_t count;
            uint32_t location = res_result_stacks(e->result)[sums[i].stack].location;
            const res_frame *leaf = res_catalog_frames(e->catalog, location, &count);
            key.file = leaf->file;
            key.line = leaf->line;
        }
        uint32_t id;
        RES_TRY(res_pool_intern_text(&e->files, &key.file, err));
        RES_TRY(res_pool_intern(&keys, &key, sizeof key, &id, err));
        if (id == e->rows.count)
            RES_TRY(res_vec_push(&e->rows, ((row){.key = key}), err));
        RES_TRY(res_add_checked(&e->rows.items[id].value, sums[i].value, err));
        RES_TRY(res_add_checked(&e->rows.items[id].count, sums[i].count, err));
        e->has_values_without_samples |= !sums[i].count && !(e->event->flags & RES_EVENT_NO_COUNTS);
    }
    res_vec_sort(&e->rows, compare_rows);
    return RES_OK;
}

/* ---- Cells. Each is written behind a comma. ---- */

static res_status write_text(const exporter *e, const char *text, res_error *err)
{
    fputc(',', e->out);
    return res_csv_write_text(e->out, text, err);
}

static void write_count(const exporter *e, bool is_known, uint64_t count)
{
    fputc(',', e->out);
    if (is_known)
        fprintf(e->out, "%" PRIu64, count);
}

/* `value` may be NULL. */
static void write_value(const exporter *e, const int64_t *value)
{
    char number[RES_DECIMAL_SIZE];
    fprintf(e->out, ",%s", value ? res_decimal_format(*value, e->event->scale, 1, number) : "");
}

typedef enum frame_field { NAMES, MODULES, SYMBOLS, FILES, INLINING } frame_field;

static const char *describe_step(const exporter *e, const res_path *step, frame_field wanted)
{
    const res_symbol *symbol = res_catalog_symbol(e->catalog, step->symbol);
    switch (wanted) {
    case NAMES:
        return symbol->name;
    case MODULES:
        return symbol->module;
    case SYMBOLS:
        return res_text_equals(symbol->linkage_name, symbol->name) ? "" : symbol->linkage_name;
    case FILES:
        /* A script's functions are told from their runtime's by their files. */
        return e->is_homonym[step->symbol] || res_file_is_script(symbol->file) ||
                       res_text_equals(symbol->module, "[JIT]")
                   ? symbol->file
                   : "";
    default:
        return step->is_inlined ? RES_CSV_INLINED : "";
    }
}

static res_status write_frames(exporter *e, frame_field wanted, res_error *err)
{
    for (size_t i = e->steps.count; i-- > 0;) {
        const res_path *step = res_path_table_at(&e->paths, e->steps.items[i]);
        RES_TRY(res_csv_cell_add(&e->cell, describe_step(e, step, wanted), err));
    }
    return res_csv_cell_write(&e->cell, e->out, err);
}

static res_status write_labels(exporter *e, uint32_t label_set, res_error *err)
{
    const res_run_info *info = res_run_get_info(e->run);
    for (size_t i = 0; i < info->label_count; i++)
        RES_TRY(res_csv_cell_add_parts(&e->cell, info->labels[i].key, info->labels[i].value, NULL,
                                       err));
    RES_TRY(res_csv_cell_write(&e->cell, e->out, err));

    size_t count;
    const res_label *labels = res_result_labels(e->result, label_set, &count);
    for (size_t i = 0; i < count; i++) {
        char number[RES_DECIMAL_SIZE];
        const char *text = labels[i].text;
        RES_TRY(
            res_csv_cell_add_parts(&e->cell, labels[i].key,
                                   text ? text : res_decimal_format(labels[i].number, 0, 1, number),
                                   text ? NULL : labels[i].unit, err));
    }
    return res_csv_cell_write(&e->cell, e->out, err);
}

static res_status write_marks(exporter *e, res_error *err)
{
    uint32_t flags = res_run_get_outcome(e->run)->flags;
    if (flags & RES_RUN_UNFINISHED)
        RES_TRY(res_csv_cell_add(&e->cell, RES_CSV_UNFINISHED, err));
    if (flags & RES_RUN_DAMAGED)
        RES_TRY(res_csv_cell_add(&e->cell, RES_CSV_DAMAGED, err));
    return res_csv_cell_write(&e->cell, e->out, err);
}

static res_status add_event_details(exporter *e, res_error *err)
{
    const res_counter *counter = res_run_counter(e->run, e->event_index);
    res_csv_event stated = {.event = *e->event,
                            .total = res_run_total(e->run, e->event_index)->value};
    if (counter)
        stated.counter = *counter;
    return res_csv_cell_add_details(&e->cell, res_csv_event_details, &stated, err);
}

static res_status add_run_details(exporter *e, res_error *err)
{
    res_csv_run stated = {*res_run_get_info(e->run), *res_run_get_outcome(e->run)};
    stated.outcome.flags &= ~(RES_RUN_PARTIAL | RES_RUN_SWITCHES);
    RES_TRY(res_csv_cell_add_details(&e->cell, res_csv_run_details, &stated, err));
    for (size_t i = 0; i < stated.info.command_count; i++)
        RES_TRY(
            res_csv_cell_add_parts(&e->cell, RES_CSV_COMMAND, stated.info.command[i], NULL, err));
    for (size_t i = 0; i < stated.outcome.busy_count; i++) {
        char number[RES_DECIMAL_SIZE];
        snprintf(number, sizeof number, "%" PRIu64, stated.outcome.busy_ns[i]);
        RES_TRY(res_csv_cell_add_parts(&e->cell, RES_CSV_BUSY, number, NULL, err));
    }
    size_t count;
    const res_run_id *members = res_run_members(e->run, &count);
    for (size_t i = 0; i < count; i++) {
        char id[RES_RUN_ID_TEXT_SIZE];
        RES_TRY(res_csv_cell_add_parts(&e->cell, RES_CSV_MEMBER, res_run_id_format(&members[i], id),
                                       NULL, err));
    }
    const res_pair *properties = res_run_properties(e->run, &count);
    for (size_t i = 0; i < count; i++)
        RES_TRY(res_csv_cell_add_parts(&e->cell, RES_CSV_PROPERTY, properties[i].key,
                                       properties[i].value, err));
    return RES_OK;
}

static res_status add_modules_of(exporter *e, uint32_t stack, res_error *err)
{
    const res_stack *stacks = res_result_stacks(e->result);
    for (; stack && e->stack_marks[stack] != e->run_number; stack = stacks[stack].parent) {
        e->stack_marks[stack] = e->run_number;
        uint32_t id = res_result_location(e->result, stacks[stack].location)->module;
        const res_module *module = res_result_module(e->result, id);
        if (e->module_marks[id] == e->run_number || (!*module->build_id && !module->flags))
            continue;
        e->module_marks[id] = e->run_number;
        char flags[RES_DECIMAL_SIZE];
        uint32_t symbol = res_leaf_symbol(e->catalog, stack);
        RES_TRY(res_csv_cell_add_parts(&e->cell, res_catalog_symbol(e->catalog, symbol)->module,
                                       module->build_id,
                                       res_decimal_format(module->flags, 0, 1, flags), err));
    }
    return RES_OK;
}

/* Functions match across runs by their module's build id, and by its being the program. */
static res_status add_run_modules(exporter *e, res_error *err)
{
    for (uint32_t event = 0; event < res_run_event_count(e->run); event++) {
        size_t count;
        const res_sum *sums = res_run_sums(e->run, event, &count);
        for (size_t i = 0; i < count; i++)
            RES_TRY(add_modules_of(e, sums[i].stack, err));
    }
    return RES_OK;
}

/* An id may consist of digits and one e, which a spreadsheet would round as a number. */
static void write_run_id(const exporter *e)
{
    char id[RES_RUN_ID_TEXT_SIZE];
    const char *rest = res_run_id_format(&res_run_get_info(e->run)->id, id);
    rest += strspn(rest, "0123456789");
    rest += *rest == 'e';
    rest += strspn(rest, "0123456789");
    fprintf(e->out, "%s%s", *rest ? "" : "'", id);
}

/* From run to counted. */
static res_status write_figures(exporter *e, const row *each, const res_thread *thread,
                                res_error *err)
{
    const res_event *event = e->event;
    const res_symbol *leaf =
        res_catalog_symbol(e->catalog, res_path_table_at(&e->paths, each->key.path)->symbol);
    write_run_id(e);
    RES_TRY(write_text(e, res_run_get_info(e->run)->host, err));
    RES_TRY(write_text(e, thread->process_name, err));
    RES_TRY(write_text(e, thread->name, err));
    RES_TRY(write_text(e, event ? event->name : "", err));
    RES_TRY(write_text(e, event ? event->unit : "", err));
    RES_TRY(write_frames(e, NAMES, err));
    RES_TRY(write_text(e, each->is_blank ? "" : leaf->name, err));
    RES_TRY(write_text(e, each->is_blank ? "" : leaf->module, err));
    RES_TRY(write_text(e, each->key.file, err));
    write_count(e, each->key.line != 0, each->key.line);
    write_count(e, event && !(event->flags & (RES_EVENT_NO_COUNTS | RES_EVENT_COUNTED_ONLY)),
                each->count);
    const res_counter *counter =
        event && e->is_first_of_event ? res_run_counter(e->run, e->event_index) : NULL;
    const int64_t *counted = counter ? &counter->value : NULL;
    write_value(e, !event || (event->flags & RES_EVENT_COUNTED_ONLY) ? counted : &each->value);
    write_value(e, counted);
    return RES_OK;
}

static res_status write_row(exporter *e, const row *each, res_error *err)
{
    size_t thread_count;
    const res_thread *thread = &res_run_threads(e->run, &thread_count)[each->key.thread];
    e->steps.count = 0;
    for (uint32_t path = each->key.path; path; path = res_path_table_at(&e->paths, path)->parent)
        RES_TRY(res_vec_push(&e->steps, path, err));

    RES_TRY(write_figures(e, each, thread, err));
    write_count(e, thread->pid >= 0, (uint64_t)thread->pid);
    write_count(e, thread->tid >= 0, (uint64_t)thread->tid);
    RES_TRY(write_labels(e, each->key.labels, err));
    RES_TRY(write_marks(e, err));
    write_count(e, e->event != NULL, e->event ? e->event->run_count : 0);
    write_count(e, e->event != NULL, e->event_index);
    for (frame_field wanted = MODULES; wanted <= INLINING; wanted++)
        RES_TRY(write_frames(e, wanted, err));

    bool is_first_of_run = e->is_first_of_event && e->event_index == 0;
    RES_TRY(e->is_first_of_event && e->event ? add_event_details(e, err) : RES_OK);
    RES_TRY(res_csv_cell_write(&e->cell, e->out, err));
    RES_TRY(is_first_of_run ? add_run_details(e, err) : RES_OK);
    RES_TRY(res_csv_cell_write(&e->cell, e->out, err));
    RES_TRY(is_first_of_run ? add_run_modules(e, err) : RES_OK);
    RES_TRY(res_csv_cell_write(&e->cell, e->out, err));
    fputs("\r\n", e->out);
    e->is_first_of_event = false;
    return RES_OK;
}

static res_status write_run(exporter *e, res_error *err)
{
    static const row blank = {.key.file = "", .is_blank = true};
    uint32_t event_count = res_run_event_count(e->run);
    for (e->event_index = 0; e->event_index < event_count || !e->event_index; e->event_index++) {
        e->event = event_count ? res_run_event(e->run, e->event_index) : NULL;
        e->is_first_of_event = true;
        e->rows.count = 0;
        if (e->event)
            RES_TRY(gather_rows(e, err));
        if (!e->rows.count)
            RES_TRY(write_row(e, &blank, err));
        for (size_t i = 0; i < e->rows.count && !ferror(e->out); i++) {
            RES_TRY(res_cancel_check_at(e->cancel, i, err));
            RES_TRY(write_row(e, &e->rows.items[i], err));
        }
    }
    return RES_OK;
}

/* In the table, only its id tells a run's rows from another's. */
static res_status check_run_ids(const res_result *result, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool ids = {0};
    const res_run *run;
    for (uint32_t i = 0, first; (run = res_result_run(result, i)); i++) {
        const res_run_id *id = &res_run_get_info(run)->id;
        char text[RES_RUN_ID_TEXT_SIZE];
        RES_TRY(res_pool_intern(&ids, id, sizeof *id, &first, err));
        if (first != i)
            return res_fail(err, RES_E_MISMATCH, "%s: two runs have the id %s",
                            res_result_name(result), res_run_id_format(id, text));
    }
    return RES_OK;
}

res_status res_csv_export(const res_result *result, const res_export_opts *opts, FILE *out,
                          res_error *err)
{
    RES_SCOPED(exporter_deinit) exporter e = {
        .result = result, .out = out, .cancel = &opts->cancel};
    /* No listener: the catalog would tell of runs that it leaves out, but all are written. */
    res_export_opts quiet = {RES_SIZE(res_export_opts), .flags = opts->flags,
                             .cancel = opts->cancel};
    RES_TRY(check_run_ids(result, err));
    RES_TRY(res_export_catalog(result, &quiet, &e.catalog, NULL, err));
    RES_TRY(res_export_check_depth(e.catalog, true, err));
    RES_TRY(number_paths(&e, err));
    RES_TRY(res_allocate(&e.is_homonym, res_catalog_symbol_count(e.catalog), err));
    RES_TRY(res_csv_find_homonyms(e.catalog, e.is_homonym, err));
    RES_TRY(res_allocate(&e.stack_marks, res_result_stack_count(result), err));
    RES_TRY(res_allocate(&e.module_marks, res_result_module_count(result), err));

    fputs(RES_CSV_HEADER "\r\n", out);
    bool has_tasks = false;
    bool has_timeline = false;
    uint32_t run_count = res_result_run_count(result);
    for (e.run_number = 1; e.run_number <= run_count; e.run_number++) {
        e.run = res_result_run(result, e.run_number - 1);
        has_tasks |= res_run_task_count(e.run) > 0;
        has_timeline |= res_run_has_timeline(e.run);
        RES_TRY(res_cancel_check(e.cancel, err));
        RES_TRY(write_run(&e, err));
        res_progress(&opts->listener, e.run_number, run_count);
    }
    if (e.has_values_without_samples && res_rows_are_independent(result, RES_BY_FUNCTION))
        res_remark(&opts->listener,
                   "%s: a row with 0 samples was not measured in its run, and holds its mean",
                   res_result_name(result));
    if (has_tasks || has_timeline)
        res_remark(&opts->listener, "%s: the table holds sums; left out: %s%s%s",
                   res_result_name(result), has_timeline ? "the time line" : "",
                   has_timeline && has_tasks ? " and " : "",
                   has_tasks ? "the totals of tasks" : "");
    return RES_OK;
}
