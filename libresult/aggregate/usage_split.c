/* Splits a table's self values by how well the CPUs were used at each sample. */
#include "aggregate/cpu_load.h"
#include "aggregate/keys.h"
#include "aggregate/table.h"
#include "support/handles.h"
#include "support/run_properties.h"
#include "support/text.h"

#include <result/utilization.h>

#define NO_TIMELINE "the result has no time line"
#define SHORT_TIMELINE "part of the time line is missing"

struct res_usage_split {
    res_usage_shares *rows;
    size_t row_count;
    uint32_t flags;
    uint32_t cpu_count;
    const char *obstacle;
};

/* From this time on, until the next. A sample shows that a CPU ran, so none of them is idle. */
typedef struct phase {
    uint64_t time_ns;
    res_usage usage;
} phase;

typedef struct splitter {
    res_usage_split *split;
    const res_catalog *catalog;
    const res_table *table;
    res_table_opts opts;
    res_usage *steady; /* by run: its only kind of utilization, or idle if it has several */
    res_keys keys;     /* set up for the first time line */
    RES_VEC(res_usage_shares) by_key;

    /* The run whose time line is being read. */
    const res_run *run;
    res_event_source source;
    uint32_t run_key;
    res_map running; /* tids */
    RES_VEC(phase) phases;
    size_t last_phase;
    RES_VEC(res_sample) waiting; /* samples that the switches have not reached yet */
    res_ids waiting_keys;
} splitter;

void res_usage_split_destroy(res_usage_split *split)
{
    if (split)
        free(split->rows);
    free(split);
}

RES_DEFINE_SCOPED(res_usage_split, res_usage_split_destroy)

static void splitter_deinit(splitter *s)
{
    free(s->steady);
    res_keys_deinit(&s->keys);
    res_vec_deinit(&s->by_key);
    res_map_deinit(&s->running);
    res_vec_deinit(&s->phases);
    res_vec_deinit(&s->waiting);
    res_vec_deinit(&s->waiting_keys);
}

/* ---- One run's time line ---- */

static res_status begin_phase(splitter *s, uint64_t time_ns, uint64_t busy, res_error *err)
{
    phase next = {time_ns, res_usage_of(busy ? busy : 1, s->run->info.cpu_count)};
    if (s->phases.count) {
        phase last = s->phases.items[s->phases.count - 1];
        if (last.usage == next.usage)
            return RES_OK;
        next.time_ns = time_ns > last.time_ns ? time_ns : last.time_ns;
    }
    return res_vec_push(&s->phases, next, err);
}

static res_usage usage_at(splitter *s, uint64_t time_ns)
{
    const phase *phases = s->phases.items;
    size_t low = phases[s->last_phase].time_ns <= time_ns ? s->last_phase : 0;
    size_t high = s->phases.count;
    /* Samples come in order, so the next phase usually lies ahead. */
    if (low + 1 < high && phases[low + 1].time_ns > time_ns)
        high = low + 1;
    while (low + 1 < high) {
        size_t middle = low + (high - low) / 2;
        *(phases[middle].time_ns <= time_ns ? &low : &high) = middle;
    }
    s->last_phase = low;
    return phases[low].usage;
}

/* In the usual table, a key is a symbol. That saves setting up the keys of all frames. */
static bool has_symbol_keys(const splitter *s)
{
    return s->opts.by == RES_BY_FUNCTION && s->opts.calls == RES_CALLS_ALL;
}

static res_status find_key(splitter *s, const res_sample *sample, uint32_t *key, res_error *err)
{
    res_sum sum = {.thread = sample->thread, .stack = sample->stack, .labels = sample->labels};
    if (has_symbol_keys(s))
        *key = s->catalog->frames.items[res_stack_chain(s->catalog, sample->stack).first].function;
    else if (res_keys_follow_runs(&s->keys))
        *key = s->run_key;
    else
        RES_TRY(res_keys_of_sum(&s->keys, s->run, &sum, key, err));
    return RES_OK;
}

static res_status place_sample(splitter *s, const res_sample *sample, uint32_t key, res_error *err)
{
    int64_t value = sample->value;
    if (key == RES_NOT_FOUND)
        return RES_OK;
    RES_TRY(res_vec_extend(&s->by_key, (size_t)key + 1, err));
    RES_TRY(res_multiply_checked(&value, s->source.factor, err));
    return res_add_checked(&s->by_key.items[key].self[usage_at(s, sample->time_ns)], value, err);
}

/* Keys are found in a loop of their own, in which their cache misses overlap. */
static res_status place_waiting(splitter *s, uint64_t known_ns, res_error *err)
{
    size_t done = 0;
    RES_TRY(res_vec_extend(&s->waiting_keys, s->waiting.count, err));
    for (; done < s->waiting.count && s->waiting.items[done].time_ns <= known_ns; done++)
        RES_TRY(find_key(s, &s->waiting.items[done], &s->waiting_keys.items[done], err));
    for (size_t i = 0; i < done; i++)
        RES_TRY(place_sample(s, &s->waiting.items[i], s->waiting_keys.items[i], err));
    s->waiting.count -= done;
    if (done)
        memmove(s->waiting.items, s->waiting.items + done, s->waiting.count * sizeof(res_sample));
    return RES_OK;
}

static res_status follow_switches(splitter *s, const res_block *block, res_error *err)
{
    for (size_t i = 0; i < block->switch_count; i++) {
        const res_switch *change = &block->switches[i];
        uint32_t tid = (uint32_t)s->run->threads.items[change->thread].tid;
        if (change->kind == RES_SWITCH_IN)
            RES_TRY(res_map_put(&s->running, tid, 0, err));
        else
            res_map_remove(&s->running, tid);
        RES_TRY(begin_phase(s, change->time_ns, s->running.count, err));
    }
    return RES_OK;
}

static res_status estimate_phases(splitter *s, res_error *err)
{
    RES_SCOPED(res_cpu_load_deinit) res_cpu_load load = {0};
    RES_TRY(
        res_cpu_load_estimate(&load, s->catalog->result, s->source.run, &s->catalog->cancel, err));
    if (!load.windows.count)
        s->split->obstacle = "the result has neither thread switches nor samples of time";
    for (size_t i = 0; i < load.windows.count; i++) {
        res_window window = load.windows.items[i];
        uint64_t busy = (window.cpu_ns + load.window_ns / 2) / load.window_ns;
        RES_TRY(begin_phase(s, window.index * load.window_ns, busy, err));
    }
    return RES_OK;
}

static res_status read_timeline(splitter *s, bool has_switches, res_error *err)
{
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    RES_TRY(res_timeline_open(s->catalog->result, s->source.run, &timeline, err));
    bool has_met_switch = false;
    for (const res_block *block;;) {
        RES_TRY(res_cancel_check(&s->catalog->cancel, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
        if (!block)
            break;
        for (size_t i = 0; i < block->sample_count; i++) {
            if (block->samples[i].event == s->source.event)
                RES_TRY(res_vec_push(&s->waiting, block->samples[i], err));
        }
        if (!has_switches) {
            RES_TRY(place_waiting(s, UINT64_MAX, err));
        } else if (block->switch_count) {
            has_met_switch = true;
            RES_TRY(follow_switches(s, block, err));
            RES_TRY(place_waiting(s, block->switches[block->switch_count - 1].time_ns, err));
        }
    }
    if (has_switches && !has_met_switch)
        s->split->obstacle = SHORT_TIMELINE;
    return place_waiting(s, UINT64_MAX, err);
}

static res_status split_run(splitter *s, res_event_source source, res_error *err)
{
    s->source = source;
    s->run = s->catalog->result->runs.items[source.run];
    s->phases.count = s->last_phase = 0;
    res_map_deinit(&s->running);
    if (!has_symbol_keys(s) && !s->keys.catalog)
        RES_TRY(res_keys_init(&s->keys, s->catalog, &s->opts, err));
    if (s->keys.catalog)
        RES_TRY(res_keys_enter_run(&s->keys, s->run, &s->run_key, err));
    RES_TRY(begin_phase(s, 0, 0, err));
    bool has_switches = s->run->outcome.busy_count > 0;
    if (!has_switches)
        RES_TRY(estimate_phases(s, err));
    return s->split->obstacle ? RES_OK : read_timeline(s, has_switches, err);
}

/* ---- All runs ---- */

/* The most CPUs that can have been busy at once. */
static uint64_t peak_of(const res_run *run)
{
    uint64_t peak = run->outcome.busy_count;
    if (!peak)
        return run->outcome.thread_count ? run->outcome.thread_count : run->info.cpu_count;
    while (--peak > 0 && run->outcome.busy_ns[peak] == 0)
        continue;
    return peak;
}

static res_usage steady_usage(const res_run *run)
{
    res_usage lowest = res_usage_of(1, run->info.cpu_count);
    return res_usage_of(peak_of(run), run->info.cpu_count) == lowest ? lowest : RES_USAGE_IDLE;
}

/* Finds every obstacle that shows without reading a time line. */
static void survey_runs(splitter *s, const res_matched_event *matched)
{
    const res_sources *sources = &matched->sources;
    res_usage_split *split = s->split;
    bool lacks_cpu_count = false;
    if (!sources->count || (matched->event.flags & RES_EVENT_COUNTED_ONLY))
        split->obstacle = "the event was not sampled";
    for (size_t i = 0; i < sources->count; i++) {
        const res_run *run = s->catalog->result->runs.items[sources->items[i].run];
        res_usage *steady = &s->steady[sources->items[i].run];
        *steady = steady_usage(run);
        lacks_cpu_count |= !run->info.cpu_count;
        split->flags |= run->outcome.busy_count ? 0 : RES_UTILIZATION_ESTIMATED;
        if (!split->obstacle && res_run_took_turns(run))
            split->obstacle = "the runs took turns on the same CPUs";
        if (!split->obstacle && *steady == RES_USAGE_IDLE && !res_run_has_timeline(run))
            split->obstacle = NO_TIMELINE;
        if (i && run->info.cpu_count != split->cpu_count)
            split->flags |= RES_UTILIZATION_MIXED_CPUS;
        if (run->info.cpu_count > split->cpu_count)
            split->cpu_count = run->info.cpu_count;
    }
    if (!split->obstacle && lacks_cpu_count)
        split->obstacle = "the result does not say how many CPUs there were";
}

/* What tells a row from the others, in our keys and in the table's alike. */
static res_status identify(const splitter *s, const res_row *row, res_bytes *id, res_error *err)
{
    int64_t numbers[] = {row->symbol, row->number};
    const char *text = s->opts.by == RES_BY_MODULE ? row->module
                       : s->opts.by == RES_BY_LINE ? res_base_name(row->file)
                                                   : row->name;
    id->count = 0;
    RES_TRY(res_vec_append(id, numbers, sizeof numbers, err));
    return res_vec_append(id, text, strlen(text), err);
}

static void move_symbols_to_rows(splitter *s)
{
    for (size_t i = 0; i < s->split->row_count; i++) {
        uint32_t symbol = res_table_row(s->table, i)->symbol;
        if (symbol < s->by_key.count)
            s->split->rows[i] = s->by_key.items[symbol];
    }
}

static res_status move_keys_to_rows(splitter *s, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool ids = {0};
    RES_AUTO_VEC res_ids keys = {0}; /* by id */
    RES_AUTO_VEC res_bytes text = {0};
    uint32_t id;
    for (uint32_t key = 0; key < s->by_key.count; key++) {
        if (memcmp(&s->by_key.items[key], &(res_usage_shares){0}, sizeof(res_usage_shares)) == 0)
            continue;
        RES_TRY(identify(s, &s->keys.rows.items[key], &text, err));
        RES_TRY(res_pool_intern(&ids, text.items, text.count, &id, err));
        if (id == keys.count)
            RES_TRY(res_vec_push(&keys, key, err));
    }
    for (size_t i = 0; keys.count && i < s->split->row_count; i++) {
        RES_TRY(identify(s, res_table_row(s->table, i), &text, err));
        if (res_pool_find(&ids, text.items, text.count, &id))
            s->split->rows[i] = s->by_key.items[keys.items[id]];
    }
    return RES_OK;
}

/* Adds the steady runs, and checks that the time lines account for the rest. */
static res_status finish_row(splitter *s, const res_row *row, res_usage_shares *shares,
                             res_error *err)
{
    for (size_t i = 0; i < row->cell_count; i++) {
        res_usage steady = s->steady[row->cells[i].run];
        if (steady != RES_USAGE_IDLE)
            RES_TRY(res_add_checked(&shares->self[steady], row->cells[i].self, err));
    }
    int64_t self = 0;
    for (size_t usage = 0; usage < RES_USAGE_COUNT; usage++)
        RES_TRY(res_add_checked(&self, shares->self[usage], err));
    if (self != row->self)
        s->split->obstacle = SHORT_TIMELINE;
    return RES_OK;
}

res_status res_usage_split_create(const res_table *table, res_usage_split **out, res_error *err)
{
    res_table_origin origin = res_table_get_origin(table);
    const res_catalog *catalog = origin.catalog;
    const res_matched_event *matched = &catalog->events.items[origin.event];
    RES_SCOPED(res_usage_split_destroy_scoped) res_usage_split *split = NULL;
    RES_TRY(res_allocate(&split, 1, err));
    RES_SCOPED(splitter_deinit) splitter s = {split, catalog, table, *origin.opts};
    const res_sources *sources = &matched->sources;
    split->row_count = res_table_row_count(table);
    RES_TRY(res_allocate(&split->rows, split->row_count, err));
    RES_TRY(res_allocate(&s.steady, catalog->result->runs.count, err));
    survey_runs(&s, matched);
    for (size_t i = 0; i < sources->count && !split->obstacle; i++) {
        if (s.steady[sources->items[i].run] == RES_USAGE_IDLE)
            RES_TRY(split_run(&s, sources->items[i], err));
    }
    if (has_symbol_keys(&s))
        move_symbols_to_rows(&s);
    else
        RES_TRY(move_keys_to_rows(&s, err));
    for (size_t i = 0; i < split->row_count && !split->obstacle; i++)
        RES_TRY(finish_row(&s, res_table_row(table, i), &split->rows[i], err));
    *out = RES_TAKE(split);
    return RES_OK;
}

const char *res_usage_split_obstacle(const res_usage_split *split)
{
    return split->obstacle;
}

uint32_t res_usage_split_flags(const res_usage_split *split)
{
    return split->flags;
}

uint32_t res_usage_split_cpu_count(const res_usage_split *split)
{
    return split->cpu_count;
}

const res_usage_shares *res_usage_split_row(const res_usage_split *split, size_t index)
{
    return !split->obstacle && index < split->row_count ? &split->rows[index] : NULL;
}
