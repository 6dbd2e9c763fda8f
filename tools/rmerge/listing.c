#include "rmerge/listing.h"

#include "common/grid.h"
#include "support/handles.h"
#include "support/output.h"

#include <string.h>

/* What all rows of one input share. */
typedef struct finding {
    const char *path;
    const char *state;
    res_error cause;
} finding;

static res_status print(const grid *g, res_error *err)
{
    RES_SCOPED(res_output_close) res_output output = {0};
    RES_TRY(res_output_open(&output, "-", false, err));
    RES_TRY(grid_print_csv(g, output.stream, err));
    return res_output_commit(&output, err);
}

res_status listing_print_files(const inputs *list, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_column(&g, "path", GRID_TEXT);
    for (size_t i = 0; i < list->paths.count; i++)
        grid_add(&g, list->paths.items[i]);
    return print(&g, err);
}

static void add_to_cause(void *context, const char *remark)
{
    res_error *cause = context;
    size_t used = strlen(cause->message);
    snprintf(cause->message + used, sizeof cause->message - used, "%s%s", used ? "; " : "", remark);
}

/* `run` and `member` may be NULL. */
static void add_row(grid *g, const finding *found, const res_run *run, const res_run_id *member)
{
    char id[RES_RUN_ID_TEXT_SIZE];
    const res_event *event = run ? res_run_event(run, 0) : NULL;
    grid_add(g, found->path);
    grid_add(g, found->state);
    grid_add(g, run ? res_run_id_format(&res_run_get_info(run)->id, id) : "");
    grid_add(g, member ? res_run_id_format(member, id) : "");
    grid_add(g, event ? event->name : "");
    grid_add(g, event ? event->unit : "");
    grid_add(g, found->cause.message);
}

static void add_run(grid *g, const finding *found, const res_run *run)
{
    size_t count;
    const res_run_id *members = res_run_members(run, &count);
    if (!count)
        add_row(g, found, run, NULL);
    for (size_t i = 0; i < count; i++)
        add_row(g, found, run, &members[i]);
}

/* Leaves NULL if the filter picks no run. */
static res_status filter_runs(res_result **result, const res_filter *filter, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *whole = RES_TAKE(*result);
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    const res_writer_opts opts = {RES_SIZE(res_writer_opts), .flags = RES_WRITE_SUMS_ONLY};
    const res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .filter = filter};
    RES_TRY(res_writer_create_in_memory(res_result_name(whole), &opts, &writer, err));
    res_status status = res_writer_copy(writer, whole, &copy_opts, err);
    if (status == RES_OK)
        return res_writer_take_result(writer, result, err);
    return status == RES_E_MISMATCH ? RES_OK : status;
}

static res_status add_input(grid *g, const char *path, input_options *source, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    finding found = {path, "whole"};
    res_import_opts opts = input_import_opts(source, false);
    opts.listener = (res_listener){add_to_cause, NULL, &found.cause};
    res_status status = res_import_open(path, &opts, &result, &found.cause);
    if (status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    if (status != RES_OK || (res_result_flags(result) & RES_RESULT_PARTIAL)) {
        found.state = status == RES_OK ? "partial" : "unreadable";
        source->has_met_partial_input = true;
    } else {
        found.cause.message[0] = '\0';
    }
    if (result && input_filter(source))
        RES_TRY(filter_runs(&result, input_filter(source), err));
    if (!result || !res_result_run(result, 0))
        add_row(g, &found, NULL, NULL);
    for (uint32_t i = 0; result && res_result_run(result, i); i++)
        add_run(g, &found, res_result_run(result, i));
    return RES_OK;
}

res_status listing_print_runs(const inputs *list, input_options *source, res_error *err)
{
    static const grid_column columns[] = {{"path"},  {"state"}, {"run"},  {"member"},
                                          {"event"}, {"unit"},  {"cause"}};
    RES_SCOPED(grid_deinit) grid g = {0};
    res_listener listener = cli_listener();
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    for (size_t i = 0; i < list->paths.count; i++) {
        RES_TRY(add_input(&g, list->paths.items[i], source, err));
        res_progress(&listener, i + 1, list->paths.count);
    }
    return print(&g, err);
}
