/* pprof out: a column of values for each event, and a sample for each stack, thread and labels. */
#include "exporters/pprof/profile.h"
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "format_support/stack_limits.h"
#include "support/cancel.h"
#include "support/text.h"

#include <inttypes.h>

RES_DECLARE_EXPORTER(pprof);

static void profile_deinit(res_pprof_profile *profile)
{
    for (size_t i = 0; i < profile->columns.count; i++)
        res_vec_deinit(&profile->columns.items[i].values);
    res_vec_deinit(&profile->columns);
    res_vec_deinit(&profile->runs);
    res_vec_deinit(&profile->location_ids);
    res_fold_deinit(&profile->fold);
    res_arena_deinit(&profile->arena);
    res_pprof_stream_close(&profile->stream);
    res_catalog_destroy(profile->catalog);
}

static res_status list_runs(res_pprof_profile *profile, res_error *err)
{
    profile->is_returning = true;
    for (uint32_t i = 0; i < res_result_run_count(profile->result); i++) {
        if (!res_catalog_uses_run(profile->catalog, i))
            continue;
        const res_run *run = res_result_run(profile->result, i);
        profile->is_returning &= res_run_value(run, RES_PPROF_NAMES) != NULL;
        RES_TRY(res_vec_push(&profile->runs, run, err));
    }
    return RES_OK;
}

/* ---- Columns ---- */

static bool is_sampled(const res_event *event)
{
    return !(event->flags & RES_EVENT_COUNTED_ONLY);
}

static bool has_event_of_kind(const res_catalog *catalog, res_event_kind kind, uint32_t except)
{
    for (uint32_t i = 0; i < res_catalog_event_count(catalog); i++) {
        const res_event *event = res_catalog_event(catalog, i);
        if (i != except && event->kind == kind && is_sampled(event))
            return true;
    }
    return false;
}

static const char *type_of(const res_pprof_profile *profile, uint32_t index)
{
    const res_event *event = res_catalog_event(profile->catalog, index);
    bool is_the_cpu_time = event->kind == RES_KIND_CPU_TIME &&
                           !has_event_of_kind(profile->catalog, RES_KIND_CPU_TIME, index);
    return is_the_cpu_time && !profile->is_returning ? "cpu" : event->name;
}

/* pprof has only whole numbers. Gives a unit in which the event's values, times *factor, are. */
static const char *whole_unit(res_pprof_profile *profile, const res_event *event, int64_t *factor)
{
    int64_t size;
    int64_t parts = 1;
    res_dimension dimension = res_unit_dimension(event->unit, &size);
    for (uint32_t i = 0; i < event->scale; i++)
        parts *= 10;
    *factor = 1;
    if (parts == 1 && (profile->is_returning || dimension == RES_DIMENSION_OTHER))
        return event->unit;
    if (dimension == RES_DIMENSION_OTHER || size % parts != 0)
        return res_arena_printf(&profile->arena, "%s/%" PRId64, event->unit, parts);
    *factor = size / parts;
    return dimension == RES_DIMENSION_TIME ? "nanoseconds" : "bytes";
}

/* pprof knows no finer time, and would show VTune's ticks as bare numbers. */
static res_status round_to_nanoseconds(res_pprof_profile *profile, res_event *event,
                                       res_column *values, res_error *err)
{
    int64_t size;
    if (event->kind != RES_KIND_CPU_TIME ||
        res_unit_dimension(event->unit, &size) != RES_DIMENSION_TIME)
        return RES_OK;
    int64_t parts = 1;
    for (uint32_t i = 0; i < event->scale; i++)
        parts *= 10;
    if (parts <= size || parts % size != 0)
        return RES_OK;
    event->unit = "nanoseconds";
    event->scale = 0;
    res_remark(&profile->opts->listener, "%s: %s is rounded to whole nanoseconds",
               res_result_name(res_catalog_result(profile->catalog)), event->name);
    return res_fold_divide(&profile->fold, profile->catalog, values, (uint64_t)(parts / size), err);
}

/* Takes the values over. */
static res_status add_column(res_pprof_profile *profile, const res_event *event, const char *type,
                             const char *unit, res_column *values, res_error *err)
{
    if (!type || !unit)
        return res_fail_memory(err);
    if (!(profile->opts->flags & RES_EXPORT_SUM))
        RES_TRY(res_fold_divide(&profile->fold, profile->catalog, values, event->run_count, err));
    RES_TRY(res_vec_push(&profile->columns, ((res_pprof_column){type, unit, *values}), err));
    *values = (res_column){0};
    return RES_OK;
}

static res_status add_event(res_pprof_profile *profile, uint32_t index, bool wants_counts,
                            res_error *err)
{
    RES_AUTO_VEC res_column values = {0};
    RES_AUTO_VEC res_column counts = {0};
    const res_event *event = res_catalog_event(profile->catalog, index);
    const char *type = type_of(profile, index);
    bool is_main = index == profile->main_event;
    wants_counts &= !(event->flags & RES_EVENT_NO_COUNTS);
    RES_TRY(res_fold_event(&profile->fold, profile->catalog, index, &values,
                           wants_counts ? &counts : NULL, err));
    if (wants_counts) {
        const char *name =
            is_main ? "samples" : res_arena_printf(&profile->arena, "%s_samples", type);
        RES_TRY(add_column(profile, event, name, "count", &counts, err));
    }

    res_event whole = *event;
    RES_TRY(round_to_nanoseconds(profile, &whole, &values, err));
    int64_t factor;
    const char *unit = whole_unit(profile, &whole, &factor);
    for (size_t row = 0; row < values.count; row++)
        RES_TRY(res_multiply_checked(&values.items[row], factor, err));
    if (is_main)
        profile->main_column = profile->columns.count;
    return add_column(profile, event, type, unit, &values, err);
}

/* A returning profile keeps its default type, even one that reports pass over as empty. */
static void choose_main_event(res_pprof_profile *profile)
{
    const res_catalog *catalog = profile->catalog;
    uint32_t count = res_catalog_event_count(catalog);
    for (uint32_t i = count; profile->is_returning && !profile->opts->event && i-- > 0;) {
        if (res_catalog_event(catalog, i)->flags & RES_EVENT_DEFAULT)
            profile->main_event = i;
    }
    for (uint32_t i = 0; !is_sampled(res_catalog_event(catalog, profile->main_event)); i++)
        profile->main_event = i;
}

static res_status add_columns(res_pprof_profile *profile, res_error *err)
{
    const res_catalog *catalog = profile->catalog;
    bool wants_counts = !has_event_of_kind(catalog, RES_KIND_SAMPLES, RES_NOT_FOUND);
    choose_main_event(profile);
    for (uint32_t i = 0; i < res_catalog_event_count(catalog); i++) {
        if (is_sampled(res_catalog_event(catalog, i)))
            RES_TRY(add_event(profile, i, wants_counts, err));
    }
    return RES_OK;
}

/* ---- Samples ---- */

/* The parts of one sample, kept for the next. */
typedef struct sample_parts {
    RES_VEC(uint64_t) locations;
    res_column values;
    RES_VEC(Pprof__Label) labels;
    RES_VEC(Pprof__Label *) label_pointers;
} sample_parts;

static void sample_parts_deinit(sample_parts *parts)
{
    res_vec_deinit(&parts->locations);
    res_vec_deinit(&parts->values);
    res_vec_deinit(&parts->labels);
    res_vec_deinit(&parts->label_pointers);
}

static res_status add_location(res_pprof_profile *profile, sample_parts *parts, size_t location,
                               res_error *err)
{
    uint32_t *id = &profile->location_ids.items[location];
    if (!*id)
        *id = ++profile->location_count;
    return res_vec_push(&parts->locations, *id, err);
}

static res_status add_stack(res_pprof_profile *profile, sample_parts *parts, uint32_t stack,
                            res_error *err)
{
    const res_stack *stacks = res_result_stacks(profile->result);
    if (!stack && !profile->is_returning)
        return add_location(profile, parts, profile->location_ids.count - 1, err);
    for (; stack; stack = stacks[stack].parent)
        RES_TRY(add_location(profile, parts, stacks[stack].location, err));
    return RES_OK;
}

static res_status add_label(res_pprof_stream *stream, sample_parts *parts, res_label label,
                            res_error *err)
{
    if (label.text && !label.text[0])
        return RES_OK;
    Pprof__Label encoded = PPROF__LABEL__INIT;
    RES_TRY(res_pprof_stream_text(stream, label.key, &encoded.key, err));
    if (label.text) {
        RES_TRY(res_pprof_stream_text(stream, label.text, &encoded.str, err));
    } else {
        encoded.num = label.number;
        RES_TRY(res_pprof_stream_text(stream, label.unit, &encoded.num_unit, err));
        /* pprof drops a 0 that has no unit, and takes the key for a unit that is missing. */
        if (!encoded.num && !encoded.num_unit)
            encoded.num_unit = encoded.key;
    }
    return res_vec_push(&parts->labels, encoded, err);
}

static res_status add_labels(res_pprof_profile *profile, sample_parts *parts, res_folded_row row,
                             res_error *err)
{
    const res_thread *thread = &profile->fold.threads.items[row.thread];
    const res_label of_thread[] = {{RES_PPROF_LABEL_THREAD, thread->name},
                                   {RES_PPROF_LABEL_PROCESS, thread->process_name},
                                   {RES_PPROF_LABEL_TID, .number = thread->tid},
                                   {RES_PPROF_LABEL_PID, .number = thread->pid}};
    for (size_t i = 0; i < RES_COUNT_OF(of_thread); i++) {
        if (of_thread[i].number != RES_NO_ID)
            RES_TRY(add_label(&profile->stream, parts, of_thread[i], err));
    }
    size_t count;
    const res_label *own = res_result_labels(profile->result, row.labels, &count);
    for (size_t i = 0; i < count; i++)
        RES_TRY(add_label(&profile->stream, parts, own[i], err));
    for (size_t i = 0; i < parts->labels.count; i++)
        RES_TRY(res_vec_push(&parts->label_pointers, &parts->labels.items[i], err));
    return RES_OK;
}

static res_status write_sample(res_pprof_profile *profile, sample_parts *parts, size_t row,
                               res_error *err)
{
    bool has_value = false;
    parts->locations.count = parts->values.count = 0;
    parts->labels.count = parts->label_pointers.count = 0;
    for (size_t i = 0; i < profile->columns.count; i++) {
        const res_column *column = &profile->columns.items[i].values;
        RES_TRY(res_vec_push(&parts->values, row < column->count ? column->items[row] : 0, err));
        has_value |= parts->values.items[i] != 0;
    }
    if (!has_value)
        return RES_OK;
    RES_TRY(add_stack(profile, parts, profile->fold.rows.items[row].stack, err));
    RES_TRY(add_labels(profile, parts, profile->fold.rows.items[row], err));

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.location_id = parts->locations.items;
    sample.n_location_id = parts->locations.count;
    sample.value = parts->values.items;
    sample.n_value = parts->values.count;
    sample.label = parts->label_pointers.items;
    sample.n_label = parts->label_pointers.count;
    return res_pprof_stream_append(&profile->stream, sample, &sample, err);
}

static res_status write_samples(res_pprof_profile *profile, res_error *err)
{
    RES_SCOPED(sample_parts_deinit) sample_parts parts = {0};
    size_t location_count = res_result_location_count(profile->result);
    RES_TRY(res_vec_extend(&profile->location_ids, location_count + 1, err));
    for (size_t row = 0; row < profile->fold.rows.count; row++) {
        RES_TRY(res_cancel_check_at(&profile->opts->cancel, row, err));
        RES_TRY(write_sample(profile, &parts, row, err));
    }
    return RES_OK;
}

res_status res_pprof_export(const res_result *result, const res_export_opts *opts, FILE *out,
                            res_error *err)
{
    RES_SCOPED(profile_deinit)
    res_pprof_profile profile = {result, opts,
                                 .fold = {RES_FOLD_THREADS | RES_FOLD_LABELS, &opts->cancel}};
    RES_TRY(res_export_catalog(result, opts, &profile.catalog, &profile.main_event, err));
    RES_TRY(res_export_check_sampled(profile.catalog, "pprof", &opts->listener, err));
    RES_TRY(res_export_check_depth(profile.catalog, false, err));
    if (res_export_has_tasks(profile.catalog))
        res_remark(&opts->listener,
                   "%s: pprof cannot hold the durations of tasks; samples keep their task labels",
                   res_result_name(result));
    RES_TRY(list_runs(&profile, err));
    RES_TRY(add_columns(&profile, err));

    RES_TRY(res_pprof_stream_open(&profile.stream, out, err));
    RES_TRY(res_pprof_write_header(&profile, err));
    RES_TRY(write_samples(&profile, err));
    RES_TRY(res_pprof_write_symbols(&profile, err));
    return res_pprof_stream_finish(&profile.stream, err);
}
