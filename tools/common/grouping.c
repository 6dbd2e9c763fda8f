#include "common/grouping.h"

#include "support/run_properties.h"
#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>

#define LABEL_PREFIX "label:"

/* In the order of res_table_key, but for the last, which is a second spelling of RES_BY_LABEL. */
static const char *const names[] = {"function", "module", "line", "thread",  "process",   "run",
                                    "host",     "event",  "task", "program", "label:KEY", NULL};

static const char task_label[] = RES_LABEL_TASK; /* told from label:task by its address */

const char *grouping_parse(char *text, void *target)
{
    res_table_opts *by = target;
    *by = (res_table_opts){RES_SIZE(res_table_opts), .by = RES_BY_LABEL, .label = task_label};
    if (res_text_starts_with(text, LABEL_PREFIX) && text[strlen(LABEL_PREFIX)]) {
        by->label = text + strlen(LABEL_PREFIX);
        return NULL;
    }
    cli_choice choice = {names};
    const char *expected = cli_choose(text, &choice);
    by->by = choice.chosen <= RES_BY_PROGRAM ? choice.chosen : RES_BY_LABEL;
    return expected;
}

const char *grouping_name(const res_table_opts *by)
{
    return by->by == RES_BY_LABEL ? by->label : names[by->by];
}

bool grouping_is_task(const res_table_opts *by)
{
    return by->by == RES_BY_LABEL && by->label == task_label;
}

bool grouping_is_code(const res_table_opts *by)
{
    return grouping_has_function(by) || by->by == RES_BY_MODULE;
}

bool grouping_is_runs(const res_table_opts *by, const res_result *result)
{
    return by->by == RES_BY_RUN || by->by == RES_BY_HOST ||
           (by->by == RES_BY_LABEL && res_is_run_label(result, by->label));
}

bool grouping_has_function(const res_table_opts *by)
{
    return by->by == RES_BY_FUNCTION || by->by == RES_BY_LINE;
}

static bool has_id(const res_table_opts *by)
{
    return by->by == RES_BY_THREAD || by->by == RES_BY_PROCESS;
}

static const char *own_name(const res_table_opts *by, const res_row *row)
{
    return by->by == RES_BY_MODULE && *row->module ? row->module : row->name;
}

const char *grouping_row_name(const res_table_opts *by, const res_row *row)
{
    const char *name = own_name(by, row);
    return *name ? name : by->by == RES_BY_LABEL ? "[none]" : "[unknown]";
}

/* A label's own key could be the name of any other column. */
static const char *name_column(const res_table_opts *by)
{
    if (by->by == RES_BY_LABEL)
        return grouping_is_task(by) ? "task" : "label";
    return grouping_has_function(by) ? "function" : names[by->by];
}

void grouping_add_columns(grid *g, const res_table_opts *by)
{
    if (by->by == RES_BY_LINE) {
        grid_add_column(g, "file", GRID_NAME);
        grid_add_column(g, "line", GRID_FIGURE);
    }
    if (by->by != RES_BY_EVENT)
        grid_add_column(g, name_column(by), GRID_NAME);
    if (grouping_has_function(by))
        grid_add_column(g, "module", GRID_NAME);
    if (has_id(by))
        grid_add_column(g, by->by == RES_BY_THREAD ? "tid" : "pid", GRID_FIGURE);
}

static void add_number(grid *g, int64_t number)
{
    if (number == RES_NO_ID)
        grid_add(g, "");
    else
        grid_addf(g, "%" PRId64, number);
}

void grouping_add_cells(grid *g, const res_table_opts *by, const res_row *row)
{
    if (by->by == RES_BY_LINE) {
        grid_add(g, row->file);
        add_number(g, row->number);
    }
    if (by->by != RES_BY_EVENT)
        grid_add(g, own_name(by, row));
    if (grouping_has_function(by))
        grid_add(g, row->module);
    if (has_id(by))
        add_number(g, row->number);
}

void grouping_add_readable_columns(grid *g, const res_table_opts *by)
{
    char title[64];
    snprintf(title, sizeof title, "%s", grouping_name(by));
    title[0] = (char)toupper((unsigned char)title[0]);
    grid_add_column(g, title, GRID_NAME);
    if (by->by == RES_BY_LINE)
        grid_add_spare_column(g, "Function", GRID_NAME, GROUPING_SPARE_FUNCTION);
    if (grouping_has_function(by))
        grid_add_spare_column(g, "Module", GRID_NAME, GROUPING_SPARE_MODULE);
}

void grouping_add_readable_module(grid *g, const char *module)
{
    grid_add(g, res_text_equals(module, "[unknown]") ? "" : module);
    grid_decorate(g, STYLE_DIM, NULL);
}

void grouping_add_readable_cells(grid *g, const res_table_opts *by, const res_row *row)
{
    const char *name = grouping_row_name(by, row);
    if (by->by == RES_BY_LINE) {
        if (row->number == RES_NO_ID)
            grid_add(g, res_base_name(row->file));
        else
            grid_addf(g, "%s:%" PRId64, res_base_name(row->file), row->number);
    }
    if (by->by == RES_BY_RUN)
        grid_addf(g, "%.*s", GROUPING_RUN_DIGITS, name);
    else if (has_id(by) && row->number != RES_NO_ID)
        grid_addf(g, "%s (%" PRId64 ")", name, row->number);
    else
        grid_add(g, name);
    if (grouping_has_function(by))
        grouping_add_readable_module(g, row->module);
}
