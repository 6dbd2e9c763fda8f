/* Folded stacks: one event, a line for each stack of names, in byte order. */
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "format_support/export_sums.h"
#include "format_support/path_table.h"
#include "format_support/stack_limits.h"
#include "support/cancel.h"
#include "support/handles.h"
#include "support/text.h"

#include <inttypes.h>

RES_DECLARE_EXPORTER(folded);

typedef struct exporter {
    res_catalog *catalog;
    res_fold fold;
    res_column row_values;
    res_path_table paths;
    res_column path_values;
    res_pool lines; /* paths that are spelled alike share one */
    res_column line_values;
    res_ids symbols; /* of the current path, leaf first */
    RES_VEC(char) text;
    bool has_respelled;
} exporter;

static void exporter_deinit(exporter *e)
{
    res_catalog_destroy(e->catalog);
    res_fold_deinit(&e->fold);
    res_vec_deinit(&e->row_values);
    res_path_table_deinit(&e->paths);
    res_vec_deinit(&e->path_values);
    res_pool_deinit(&e->lines);
    res_vec_deinit(&e->line_values);
    res_vec_deinit(&e->symbols);
    res_vec_deinit(&e->text);
}

/* The format has no escapes. ':' for ';' is what other tools write. */
static res_status append_frame(exporter *e, const char *name, res_error *err)
{
    if (e->text.count)
        RES_TRY(res_vec_push(&e->text, ';', err));
    size_t start = e->text.count;
    name = *name ? name : "[unknown]";
    RES_TRY(res_vec_append(&e->text, name, strlen(name), err));
    for (size_t i = start; i < e->text.count; i++) {
        char *letter = &e->text.items[i];
        bool makes_comment = i == 0 && *letter == '#' && (name[1] == ' ' || !name[1]);
        if (*letter == ';')
            *letter = ':';
        else if (makes_comment || (unsigned char)*letter < ' ' || *letter == '\x7f')
            *letter = '_';
        e->has_respelled |= *letter != name[i - start];
    }
    return RES_OK;
}

static res_status spell_path(exporter *e, uint32_t path, res_error *err)
{
    e->symbols.count = e->text.count = 0;
    for (; path; path = res_path_table_at(&e->paths, path)->parent)
        RES_TRY(res_vec_push(&e->symbols, res_path_table_at(&e->paths, path)->symbol, err));
    for (size_t i = e->symbols.count; i-- > 0;)
        RES_TRY(append_frame(e, res_catalog_symbol(e->catalog, e->symbols.items[i])->name, err));
    return RES_OK;
}

static res_status gather_paths(exporter *e, res_error *err)
{
    RES_TRY(res_path_table_init(&e->paths, e->catalog, err));
    for (size_t row = 0; row < e->row_values.count; row++) {
        RES_TRY(res_cancel_check_at(e->fold.cancel, row, err));
        uint32_t path;
        if (!e->row_values.items[row])
            continue;
        RES_TRY(res_path_finder_find(&e->paths.finder, e->fold.rows.items[row].stack, &path, err));
        RES_TRY(res_column_add(&e->path_values, path, e->row_values.items[row], err));
    }
    return RES_OK;
}

static res_status gather_lines(exporter *e, res_error *err)
{
    RES_TRY(gather_paths(e, err));
    for (uint32_t path = 0; path < e->path_values.count; path++) {
        uint32_t line;
        RES_TRY(res_cancel_check_at(e->fold.cancel, path, err));
        if (!e->path_values.items[path])
            continue;
        RES_TRY(spell_path(e, path, err));
        RES_TRY(res_pool_intern(&e->lines, e->text.items, e->text.count, &line, err));
        RES_TRY(res_column_add(&e->line_values, line, e->path_values.items[path], err));
    }
    return RES_OK;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static res_status write_lines(const exporter *e, uint32_t scale, FILE *out, bool *has_negative,
                              res_error *err)
{
    RES_AUTO_VEC RES_VEC(const char *) sorted = {0};
    RES_TRY(res_vec_append(&sorted, e->lines.entries.items, e->lines.entries.count, err));
    res_vec_sort(&sorted, compare_lines);
    for (size_t i = 0; i < sorted.count; i++) {
        char number[RES_DECIMAL_SIZE];
        int64_t value = e->line_values.items[res_pool_entry_id(sorted.items[i])];
        RES_TRY(res_cancel_check_at(e->fold.cancel, i, err));
        *has_negative |= value < 0;
        if (value)
            fprintf(out, "%s %s\n", sorted.items[i], res_decimal_format(value, scale, 1, number));
    }
    return RES_OK;
}

static void remark_on_contents(const exporter *e, const res_event *event,
                               const res_export_opts *opts)
{
    const char *name = res_result_name(res_catalog_result(e->catalog));
    char runs[64] = "";
    char events[64] = "";
    uint32_t others = res_catalog_event_count(e->catalog) - 1;
    if (event->run_count > 1)
        snprintf(runs, sizeof runs, ", as the %s of %" PRIu64 " runs",
                 opts->flags & RES_EXPORT_SUM ? "sum" : "mean", event->run_count);
    if (others)
        snprintf(events, sizeof events, "%u other event%s, ", others, res_plural(others));
    res_remark(&opts->listener,
               "%s: folded stacks hold %s (%s)%s; left out: %sthreads, modules, lines and labels",
               name, event->name, event->unit, runs, events);
    if (e->has_respelled)
        res_remark(&opts->listener, "%s: in names, ';' became ':' and control characters '_'",
                   name);
    if (!e->lines.entries.count)
        res_remark(&opts->listener, "%s: no stack has a value other than 0", name);
}

res_status res_folded_export(const res_result *result, const res_export_opts *opts, FILE *out,
                             res_error *err)
{
    RES_SCOPED(exporter_deinit) exporter e = {.fold.cancel = &opts->cancel};
    uint32_t index;
    RES_TRY(res_export_catalog(result, opts, &e.catalog, &index, err));
    RES_TRY(res_export_check_sampled(e.catalog, "folded stacks", NULL, err));
    RES_TRY(res_export_check_depth(e.catalog, true, err));
    const res_event *event = res_catalog_event(e.catalog, index);
    if (event->flags & RES_EVENT_COUNTED_ONLY)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: %s was only counted, so it has no stacks",
                        res_result_name(result), event->name);
    RES_TRY(res_fold_event(&e.fold, e.catalog, index, &e.row_values, NULL, err));
    if (!(opts->flags & RES_EXPORT_SUM))
        RES_TRY(res_fold_divide(&e.fold, e.catalog, &e.row_values, event->run_count, err));
    RES_TRY(gather_lines(&e, err));
    bool has_negative = false;
    RES_TRY(write_lines(&e, event->scale, out, &has_negative, err));
    remark_on_contents(&e, event, opts);
    if (has_negative)
        res_remark(&opts->listener, "%s: some weights are negative, which most viewers skip",
                   res_result_name(result));
    return RES_OK;
}
