#include "importers/perfstat/runs.h"

#include "format_support/runs.h"
#include "support/properties.h"

enum { WHOLE_SHARE = 10000 };

void res_stat_runs_deinit(res_stat_runs *runs)
{
    res_pool_deinit(&runs->texts);
    res_vec_deinit(&runs->joined);
    res_vec_deinit(&runs->rows);
}

/* ---- Writing ---- */

typedef struct total {
    res_event event;
    res_scale scale;
    uint32_t index;
} total;

typedef struct run_totals {
    RES_VEC(total) all;
    res_map repeats; /* by place and event: how often it was met */
    res_map indexes; /* by event and repeat */
} run_totals;

static void run_totals_deinit(run_totals *totals)
{
    res_vec_deinit(&totals->all);
    res_map_deinit(&totals->repeats);
    res_map_deinit(&totals->indexes);
}

/* An event that was asked for twice is listed twice in each place, and must not add up. */
static res_status assign_total(run_totals *totals, res_stat_row *row, res_error *err)
{
    uint32_t event = res_pool_entry_id(row->event);
    uint64_t in_place = res_pair_key(res_pool_entry_id(row->place), event);
    uint32_t repeat = 0;
    res_map_get(&totals->repeats, in_place, &repeat);
    RES_TRY(res_map_put(&totals->repeats, in_place, repeat + 1, err));
    if (!res_map_get(&totals->indexes, res_pair_key(event, repeat), &row->total)) {
        total added = {{RES_SIZE(res_event), .flags = RES_EVENT_COUNTED_ONLY | RES_EVENT_NO_COUNTS,
                        .name = row->event, .unit = row->unit}};
        row->total = (uint32_t)totals->all.count;
        RES_TRY(res_vec_push(&totals->all, added, err));
        RES_TRY(res_map_put(&totals->indexes, res_pair_key(event, repeat), row->total, err));
    }
    if (row->is_counted)
        res_scale_include(&totals->all.items[row->total].scale, &row->value);
    return RES_OK;
}

static res_status write_counter(res_stat_runs *runs, uint32_t run, const total *to,
                                const res_stat_row *row, res_error *err)
{
    res_counter counter = {0};
    uint64_t running = (uint64_t)row->running_ns;
    if (row->share > 0 && running < UINT64_MAX / WHOLE_SHARE)
        counter = (res_counter){0, running * WHOLE_SHARE / (uint64_t)row->share, running};
    if (row->unit != to->event.unit)
        return res_fail_at_line(runs->input, row->line, err, RES_E_CORRUPT,
                                "%s is in %s here, but in %s above", row->event, row->unit,
                                to->event.unit);
    if (!res_number_to_value(&row->value, to->event.scale, &counter.value, &runs->rounded))
        return res_fail_at_line(runs->input, row->line, err, RES_E_OVERFLOW,
                                "the value does not fit in 64 bits");
    return res_writer_add_counter(runs->writer, run, to->index, &counter, err);
}

static res_status write_run(res_stat_runs *runs, res_stat_row *rows, size_t count, res_error *err)
{
    RES_SCOPED(run_totals_deinit) run_totals totals = {0};
    for (size_t i = 0; i < count; i++)
        RES_TRY(assign_total(&totals, &rows[i], err));
    uint32_t run;
    res_run_info info = {RES_SIZE(res_run_info), .id = runs->next_id, .tool = "perf stat",
                         .command = &runs->command, .command_count = runs->command != NULL};
    runs->next_id = res_input_next_run_id(runs->next_id);
    runs->run_count++;
    RES_TRY(res_writer_begin_run(runs->writer, &info, &run, err));
    for (size_t i = 0; i < totals.all.count; i++) {
        total *each = &totals.all.items[i];
        each->event.scale = res_scale_decimals(&each->scale);
        RES_TRY(res_writer_add_event(runs->writer, run, &each->event, &each->index, err));
    }
    bool is_scaled = false; /* where no times can show it */
    for (size_t i = 0; i < count; i++) {
        is_scaled |= rows[i].share && rows[i].share < WHOLE_SHARE && !rows[i].running_ns;
        if (rows[i].is_counted)
            RES_TRY(write_counter(runs, run, &totals.all.items[rows[i].total], &rows[i], err));
    }
    /* It names no time zone, so it stays text. */
    if (runs->started)
        RES_TRY(
            res_writer_add_property(runs->writer, run, RES_PROPERTY_STARTED, runs->started, err));
    if (rows->is_mean)
        RES_TRY(res_writer_add_property(runs->writer, run, RES_PROPERTY_NOTE,
                                        "the counts are means over perf stat's own repeats", err));
    if (is_scaled)
        RES_TRY(res_note_in_run(
            runs->input, runs->writer, run, err,
            "some events were counted for a part of the time, and scaled up by perf"));
    if (runs->outcome.flags & RES_RUN_UNFINISHED)
        RES_TRY(res_note_in_run(runs->input, runs->writer, run, err,
                                "line %" PRIu64
                                ": the counts end without the elapsed time, so some may be missing",
                                rows[count - 1].line));
    runs->outcome.struct_size = sizeof runs->outcome;
    return res_writer_end_run(runs->writer, run, &runs->outcome, err);
}

/* Runs that a shell appended to one file have no line between them, but list the same rows. */
static size_t rows_per_run(const res_stat_runs *runs)
{
    const res_stat_row *rows = runs->rows.items;
    size_t count = runs->rows.count;
    size_t period = 1;
    while (period < count &&
           (rows[period].event != rows->event || rows[period].place != rows->place))
        period++;
    for (size_t i = period; i < count; i++) {
        if (rows[i].event != rows[i - period].event || rows[i].place != rows[i - period].place)
            return count;
    }
    return runs->started || runs->has_title || count % period ? count : period;
}

res_status res_stat_end_run(res_stat_runs *runs, res_error *err)
{
    size_t count = runs->rows.count;
    if (!count)
        return RES_OK;
    size_t period = rows_per_run(runs);
    size_t listed = 0;
    for (size_t first = 0; first < count; first += period, listed++)
        RES_TRY(write_run(runs, runs->rows.items + first, period, err));
    if (listed > 1)
        res_remark(&runs->input->opts.listener,
                   "%s: the same events are listed %zu times; each is a run", runs->input->name,
                   listed);
    runs->rows.count = 0;
    runs->started = runs->command = NULL;
    runs->has_title = false;
    runs->outcome = (res_run_outcome){0};
    return RES_OK;
}

/* ---- Gathering ---- */

res_status res_stat_join(res_stat_runs *runs, res_slice first, res_slice second, const char **out,
                         res_error *err)
{
    runs->joined.count = 0;
    RES_TRY(res_vec_append(&runs->joined, first.start, res_slice_size(first), err));
    if (runs->joined.count && !res_slice_is_empty(second))
        RES_TRY(res_vec_push(&runs->joined, ',', err));
    RES_TRY(res_vec_append(&runs->joined, second.start, res_slice_size(second), err));
    RES_TRY(res_vec_push(&runs->joined, '\0', err));
    *out = runs->joined.items;
    return res_pool_intern_text(&runs->texts, out, err);
}

res_status res_stat_add_comment(res_stat_runs *runs, res_slice line, res_error *err)
{
    if (!res_slice_skip(&line, RES_STAT_RUN_START))
        return RES_OK;
    RES_TRY(res_stat_end_run(runs, err));
    return res_stat_join(runs, line, (res_slice){0}, &runs->started, err);
}

res_status res_stat_add_row(res_stat_runs *runs, res_stat_row row, res_error *err)
{
    const res_stat_row *last = runs->rows.count ? &runs->rows.items[runs->rows.count - 1] : NULL;
    /* --summary repeats what the intervals add up to. */
    if (last && last->is_timed && !row.is_timed)
        return RES_OK;
    if (last && row.is_timed && (!last->is_timed || row.time_ns < last->time_ns))
        RES_TRY(res_stat_end_run(runs, err));
    row.unit = *row.unit ? row.unit : "count";
    row.value.suffix = "";
    RES_TRY(res_pool_intern_text(&runs->texts, &row.place, err));
    RES_TRY(res_pool_intern_text(&runs->texts, &row.event, err));
    RES_TRY(res_pool_intern_text(&runs->texts, &row.unit, err));
    return res_vec_push(&runs->rows, row, err);
}
