#include "importers/benchmarks/suite.h"

#include "format_support/runs.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>

enum { MAX_METRICS = 64, MAX_REPETITIONS = 1 << 17, MAX_CELLS = 1 << 22 };

/* Leaves room to merge a hundred such files. */
static const double ROOMY_TOTAL = 9e16;

void res_suite_deinit(res_suite *suite)
{
    res_arena_deinit(&suite->texts);
    res_vec_deinit(&suite->notes);
    res_pool_deinit(&suite->row_keys);
    res_pool_deinit(&suite->names);
    res_vec_deinit(&suite->name_uses);
    res_vec_deinit(&suite->rows);
    res_vec_deinit(&suite->metrics);
    res_vec_deinit(&suite->values);
    res_vec_deinit(&suite->exit_statuses);
}

/* ---- Gathering ---- */

res_status res_suite_find_row(res_suite *suite, const char *name, int64_t number, uint32_t *row,
                              res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&suite->names, name, strlen(name), &id, err));
    int64_t key[] = {id, number};
    RES_TRY(res_pool_intern(&suite->row_keys, key, sizeof key, row, err));
    if (*row < suite->rows.count)
        return RES_OK;
    RES_TRY(res_vec_extend(&suite->name_uses, (size_t)id + 1, err));
    uint32_t use = ++suite->name_uses.items[id];
    name = use == 1 ? suite->names.entries.items[id]
                    : res_arena_printf(&suite->texts, "%s (%u)", name, use);
    return name ? res_vec_push(&suite->rows, name, err) : res_fail_memory(err);
}

res_status res_suite_find_metric(res_suite *suite, res_json_reader *json, res_suite_metric metric,
                                 uint32_t *index)
{
    for (*index = 0; *index < suite->metrics.count; ++*index) {
        const res_suite_metric *known = &suite->metrics.items[*index];
        if (!res_text_equals(known->name, metric.name))
            continue;
        if (!res_text_equals(known->unit, metric.unit))
            res_json_fail(json, RES_E_UNSUPPORTED, "%s has two units, %s and %s", metric.name,
                          known->unit, metric.unit);
        return json->status;
    }
    if (suite->metrics.count == MAX_METRICS)
        res_json_fail(json, RES_E_LIMIT, "past the limit of %d metrics", MAX_METRICS);
    RES_TRY(json->status);
    return res_vec_push(&suite->metrics, metric, json->err);
}

res_status res_suite_add_exit(res_suite *suite, size_t repetition, int64_t status, res_error *err)
{
    RES_TRY(res_vec_extend(&suite->exit_statuses, repetition + 1, err));
    if (!suite->exit_statuses.items[repetition])
        suite->exit_statuses.items[repetition] = status;
    return RES_OK;
}

void res_suite_read_start(res_suite *suite, res_json_reader *json)
{
    struct tm time = {0};
    int64_t start_ns;
    if (!strptime(res_json_string(json), "%Y-%m-%dT%H:%M:%S%z", &time))
        return;
    long offset = time.tm_gmtoff;
    if (!__builtin_mul_overflow(timegm(&time) - offset, 1000000000, &start_ns))
        suite->info.start_unix_ns = start_ns;
}

res_status res_suite_add_note(res_suite *suite, const char *note, res_error *err)
{
    return note ? res_vec_push(&suite->notes, note, err) : res_fail_memory(err);
}

/* ---- Laying the values out ---- */

/* The repetitions of one row in one metric. */
typedef struct series {
    uint32_t row;
    uint32_t metric;
    RES_VEC(res_number) numbers;
    const res_number *reported_mean;
    int64_t sum; /* of those written so far */
} series;

typedef struct column {
    size_t run_count;
    double magnitude; /* the sum of its rows' largest values */
    uint32_t decimals;
    uint32_t event; /* in the run that is being written */
} column;

typedef struct layout {
    res_suite *suite;
    res_writer *writer;
    RES_VEC(series) series;
    res_map series_by_key;
    column columns[MAX_METRICS];
    res_ids stacks; /* by row */
    size_t run_count;
} layout;

static void layout_deinit(layout *l)
{
    for (size_t i = 0; i < l->series.count; i++)
        res_vec_deinit(&l->series.items[i].numbers);
    res_vec_deinit(&l->series);
    res_map_deinit(&l->series_by_key);
    res_vec_deinit(&l->stacks);
}

static res_status add_value(layout *l, const res_suite_value *value, res_error *err)
{
    uint32_t index = (uint32_t)l->series.count;
    uint64_t key = res_pair_key(value->row, value->metric);
    if (!res_map_get(&l->series_by_key, key, &index)) {
        RES_TRY(res_vec_push(&l->series, ((series){value->row, value->metric}), err));
        RES_TRY(res_map_put(&l->series_by_key, key, index, err));
    }
    series *s = &l->series.items[index];
    if (value->is_mean) {
        s->reported_mean = &value->number;
        return RES_OK;
    }
    if (s->numbers.count == MAX_REPETITIONS)
        return res_fail(err, RES_E_LIMIT, "past the limit of %d repetitions", MAX_REPETITIONS);
    return res_vec_push(&s->numbers, value->number, err);
}

static res_status measure_series(layout *l, res_error *err)
{
    size_t only_means = 0;
    for (series *s = l->series.items; s < l->series.items + l->series.count; s++) {
        column *c = &l->columns[s->metric];
        only_means += !s->numbers.count;
        if (!s->numbers.count)
            RES_TRY(res_vec_push(&s->numbers, *s->reported_mean, err));
        double largest = 0;
        for (const res_number *n = s->numbers.items; n < s->numbers.items + s->numbers.count; n++)
            largest = fmax(largest, fabs((double)n->digits) * pow(10, n->exponent));
        c->magnitude += largest;
        c->run_count = MAX(c->run_count, s->numbers.count);
        l->run_count = MAX(l->run_count, c->run_count);
    }
    if (l->series.count * l->run_count > MAX_CELLS)
        return res_fail(err, RES_E_LIMIT,
                        "benchmarks times metrics times repetitions is past the limit of %d",
                        MAX_CELLS);
    return only_means ? res_suite_add_note(l->suite,
                                           "where only a mean is listed, it counts as one "
                                           "repetition, which cannot be tested",
                                           err)
                      : RES_OK;
}

static res_status lay_out(layout *l, res_error *err)
{
    const res_suite *suite = l->suite;
    for (size_t i = 0; i < suite->values.count; i++)
        RES_TRY(add_value(l, &suite->values.items[i], err));
    RES_TRY(measure_series(l, err));
    for (size_t i = 0; i < suite->metrics.count; i++) {
        column *c = &l->columns[i];
        c->decimals = suite->metrics.items[i].decimals;
        while (c->decimals &&
               c->magnitude * (double)c->run_count * pow(10, c->decimals) > ROOMY_TOTAL)
            c->decimals--;
    }
    RES_TRY(res_vec_extend(&l->stacks, suite->rows.count, err));
    for (size_t i = 0; i < suite->rows.count; i++)
        RES_TRY(res_writer_add_named_stack(l->writer, &(res_call){suite->rows.items[i]}, 1,
                                           &l->stacks.items[i], err));
    return RES_OK;
}

/* ---- Writing ---- */

static res_status add_events(layout *l, uint32_t run, size_t repetition, bool wants_first,
                             res_error *err)
{
    const res_suite *suite = l->suite;
    for (size_t i = 0; i < suite->metrics.count; i++) {
        const res_suite_metric *metric = &suite->metrics.items[i];
        column *c = &l->columns[i];
        bool is_first = suite->first_metric && res_text_equals(metric->name, suite->first_metric);
        res_event event = {RES_SIZE(res_event), .flags = is_first ? RES_EVENT_DEFAULT : 0,
                           .name = metric->name, .unit = metric->unit, .scale = c->decimals};
        if (is_first == wants_first && repetition < c->run_count)
            RES_TRY(res_writer_add_event(l->writer, run, &event, &c->event, err));
    }
    return RES_OK;
}

/* A repetition is one sample. Past its last one a row gets its mean with no sample: tables and
 * tests leave that out, and whatever divides by the number of runs still gets the mean. */
static res_status add_cell(layout *l, uint32_t run, size_t repetition, series *s, res_error *err)
{
    const column *c = &l->columns[s->metric];
    res_sum sum = {.count = repetition < s->numbers.count, .stack = l->stacks.items[s->row]};
    uint64_t rounded = 0;
    if (repetition >= c->run_count)
        return RES_OK;
    if (!sum.count) {
        __int128 total = s->sum;
        int64_t count = MAX((int64_t)s->numbers.count, 1);
        sum.value = (int64_t)(total * (repetition + 1) / count - total * repetition / count);
    } else if (res_number_to_value(&s->numbers.items[repetition], c->decimals, &sum.value,
                                   &rounded)) {
        RES_TRY(res_add_checked(&s->sum, sum.value, err));
    } else {
        return res_fail(err, RES_E_OVERFLOW, "a value of %s does not fit in 64 bits",
                        l->suite->rows.items[s->row]);
    }
    return res_writer_add_sum(l->writer, run, c->event, &sum, err);
}

static res_status write_run(layout *l, size_t repetition, res_error *err)
{
    const res_suite *suite = l->suite;
    uint32_t run;
    RES_TRY(res_writer_begin_run(l->writer, &suite->info, &run, err));
    RES_TRY(res_writer_add_property(l->writer, run, RES_PROPERTY_INDEPENDENT_ROWS, "yes", err));
    RES_TRY(add_events(l, run, repetition, true, err));
    RES_TRY(add_events(l, run, repetition, false, err));
    for (size_t i = 0; i < l->series.count; i++)
        RES_TRY(add_cell(l, run, repetition, &l->series.items[i], err));
    for (size_t i = 0; repetition == 0 && i < suite->notes.count; i++)
        RES_TRY(res_note_in_run(suite->input, l->writer, run, err, "%s", suite->notes.items[i]));
    res_run_outcome outcome = {RES_SIZE(res_run_outcome)};
    if (repetition < suite->exit_statuses.count) {
        outcome.flags = RES_RUN_EXITED;
        outcome.exit_status = suite->exit_statuses.items[repetition];
    }
    return res_writer_end_run(l->writer, run, &outcome, err);
}

res_status res_suite_write(res_suite *suite, res_writer *writer, res_error *err)
{
    if (!suite->values.count)
        return res_fail(err, RES_E_FORMAT, "holds no measurements%s%s",
                        suite->notes.count ? ": " : "",
                        suite->notes.count ? suite->notes.items[0] : "");
    RES_SCOPED(layout_deinit) layout l = {suite, writer};
    RES_TRY(lay_out(&l, err));
    suite->info.id = res_input_run_id(suite->input);
    for (size_t repetition = 0; repetition < l.run_count; repetition++) {
        RES_TRY(write_run(&l, repetition, err));
        suite->info.id = res_input_next_run_id(suite->info.id);
    }
    return RES_OK;
}
