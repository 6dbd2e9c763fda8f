/* Firefox Profiler JSON out: puts one event's samples on a track for each thread, run by run. */
#include "exporters/firefox/profile.h"
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "format_support/stack_limits.h"
#include "support/advice.h"
#include "support/cancel.h"
#include "support/event_choice.h"
#include "support/handles.h"

#include <sys/param.h>

RES_DECLARE_EXPORTER(firefox);

static void profile_deinit(res_firefox_profile *profile)
{
    res_vec_deinit(&profile->libraries.modules);
    res_map_deinit(&profile->libraries.rows);
    res_map_deinit(&profile->pid_uses);
    res_map_deinit(&profile->tid_uses);
    res_arena_deinit(&profile->arena);
    res_catalog_destroy(profile->catalog);
}

typedef RES_VEC(res_firefox_track) track_list;

static void track_list_deinit(track_list *tracks)
{
    for (size_t i = 0; i < tracks->count; i++) {
        res_vec_deinit(&tracks->items[i].samples);
        res_vec_deinit(&tracks->items[i].spans);
    }
    res_vec_deinit(tracks);
}

/* The viewer knows weights in milliseconds, in bytes, and plain numbers that it calls samples. */
static void choose_weights(res_firefox_profile *profile)
{
    const res_event *event = res_catalog_event(profile->catalog, profile->event);
    res_dimension dimension = res_unit_dimension(event->unit, &profile->weight_factor);
    profile->weight_scale = event->scale;
    for (; profile->weight_scale && profile->weight_factor % 10 == 0; profile->weight_scale--)
        profile->weight_factor /= 10;
    profile->weight_type = dimension == RES_DIMENSION_BYTES ? "bytes" : "samples";
    if (dimension == RES_DIMENSION_TIME &&
        profile->weight_scale + RES_FIREFOX_MS_SCALE <= RES_MAX_SCALE) {
        profile->is_cpu_time = event->kind == RES_KIND_CPU_TIME && !profile->weight_scale;
        profile->weight_type = "tracing-ms";
        profile->weight_scale += RES_FIREFOX_MS_SCALE;
    }
}

/* ---- Time lines ---- */

static res_status add_block_to_tracks(const res_firefox_profile *profile,
                                      const res_run_sources *sources, const res_block *block,
                                      track_list *tracks, res_error *err)
{
    for (size_t i = 0; i < block->sample_count; i++) {
        const res_sample *from = &block->samples[i];
        const res_event_source *source = sources->items;
        while (source < sources->items + sources->count && source->event != from->event)
            source++;
        if (source == sources->items + sources->count)
            continue;
        res_firefox_sample sample = {0, from->value, from->stack};
        RES_TRY(res_add_checked(&sample.time_ns, from->time_ns, err));
        RES_TRY(res_multiply_checked(&sample.value, source->factor, err));
        RES_TRY(res_multiply_checked(&sample.value, profile->weight_factor, err));
        RES_TRY(res_vec_push(&tracks->items[from->thread].samples, sample, err));
    }
    for (size_t i = 0; i < block->span_count; i++)
        RES_TRY(res_vec_push(&tracks->items[block->spans[i].thread].spans, block->spans[i], err));
    return RES_OK;
}

/* The run's own origin, unless it is unknown or something came before it. */
static uint64_t find_origin(const res_run *run, const track_list *tracks)
{
    uint64_t origin = res_run_get_info(run)->origin_ns;
    if (!origin)
        origin = UINT64_MAX;
    for (const res_firefox_track *track = tracks->items; track < tracks->items + tracks->count;
         track++) {
        for (size_t i = 0; i < track->samples.count; i++)
            origin = MIN(origin, (uint64_t)track->samples.items[i].time_ns);
        for (size_t i = 0; i < track->spans.count; i++)
            origin = MIN(origin, track->spans.items[i].time_ns);
    }
    return origin;
}

/* Moves a track so that `origin` falls on `start_ns`, and extends the profile to its end. */
static res_status move_track(res_firefox_profile *profile, res_firefox_track *track,
                             uint64_t origin, int64_t start_ns, res_error *err)
{
    for (size_t i = 0; i < track->samples.count; i++) {
        int64_t *time_ns = &track->samples.items[i].time_ns;
        *time_ns -= (int64_t)origin;
        RES_TRY(res_add_checked(time_ns, start_ns, err));
        profile->end_ns = MAX(profile->end_ns, *time_ns);
    }
    for (size_t i = 0; i < track->spans.count; i++) {
        res_span *span = &track->spans.items[i];
        int64_t time_ns = start_ns;
        RES_TRY(res_add_checked(&time_ns, span->time_ns - origin, err));
        span->time_ns = (uint64_t)time_ns;
        RES_TRY(res_add_checked(&time_ns, span->duration_ns, err));
        profile->end_ns = MAX(profile->end_ns, time_ns);
    }
    return RES_OK;
}

static res_status write_run(res_firefox_profile *profile, const res_run_sources *sources,
                            const char *title, res_error *err)
{
    const res_run *run = res_result_run(profile->result, sources->items->run);
    size_t thread_count;
    const res_thread *threads = res_run_threads(run, &thread_count);
    RES_SCOPED(track_list_deinit) track_list tracks = {0};
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    const res_block *block;
    RES_TRY(res_vec_extend(&tracks, thread_count, err));
    RES_TRY(res_timeline_open(profile->result, sources->items->run, &timeline, err));
    RES_TRY(res_timeline_next(timeline, &block, err));
    while (block) {
        RES_TRY(res_cancel_check(&profile->opts->cancel, err));
        RES_TRY(add_block_to_tracks(profile, sources, block, &tracks, err));
        RES_TRY(res_timeline_next(timeline, &block, err));
    }

    uint64_t origin = find_origin(run, &tracks);
    int64_t start_ns = profile->end_ns;
    for (size_t i = 0; i < thread_count; i++)
        RES_TRY(move_track(profile, &tracks.items[i], origin, start_ns, err));
    return res_firefox_write_threads(profile, threads, tracks.items, thread_count, title, err);
}

static res_status write_timelines(res_firefox_profile *profile, res_error *err)
{
    bool has_several = res_catalog_event(profile->catalog, profile->event)->run_count > 1;
    for (res_run_sources at = {0}; res_next_run_sources(profile->catalog, profile->event, &at);) {
        char title[32] = "";
        if (has_several)
            snprintf(title, sizeof title, " (run %u)", at.items->run + 1);
        RES_TRY(write_run(profile, &at, title, err));
    }
    return RES_OK;
}

/* ---- Sums ---- */

/* A stack takes as long as its value where that is a time, and else a millisecond. */
static res_status append_sum(const res_firefox_profile *profile, res_firefox_track *track,
                             res_firefox_sample sample, res_error *err)
{
    if (track->samples.count) {
        const res_firefox_sample *last = &track->samples.items[track->samples.count - 1];
        bool is_duration = profile->is_cpu_time && last->value > 0;
        sample.time_ns = last->time_ns;
        RES_TRY(res_add_checked(&sample.time_ns, is_duration ? last->value : RES_FIREFOX_NS_PER_MS,
                                err));
    }
    return res_vec_push(&track->samples, sample, err);
}

static res_status write_sums(res_firefox_profile *profile, res_error *err)
{
    RES_SCOPED(res_fold_deinit) res_fold fold = {RES_FOLD_THREADS, &profile->opts->cancel};
    RES_SCOPED(track_list_deinit) track_list tracks = {0};
    RES_AUTO_VEC res_column values = {0};
    uint64_t run_count = res_catalog_event(profile->catalog, profile->event)->run_count;
    RES_TRY(res_fold_event(&fold, profile->catalog, profile->event, &values, NULL, err));
    for (size_t row = 0; row < values.count; row++)
        RES_TRY(res_multiply_checked(&values.items[row], profile->weight_factor, err));
    if (!(profile->opts->flags & RES_EXPORT_SUM))
        RES_TRY(res_fold_divide(&fold, profile->catalog, &values, run_count, err));

    RES_TRY(res_vec_extend(&tracks, fold.threads.count, err));
    for (size_t row = 0; row < values.count; row++) {
        res_firefox_sample sample = {0, values.items[row], fold.rows.items[row].stack};
        if (sample.value)
            RES_TRY(append_sum(profile, &tracks.items[fold.rows.items[row].thread], sample, err));
    }
    return res_firefox_write_threads(profile, fold.threads.items, tracks.items, tracks.count, "",
                                     err);
}

static void remark_on_losses(const res_firefox_profile *profile)
{
    const res_listener *listener = &profile->opts->listener;
    const char *name = res_result_name(profile->result);
    if (!profile->has_timeline)
        res_remark(listener,
                   "%s: has no time line, so each stack is one weighted sample at a made-up time",
                   name);
    if (!profile->opts->event && res_catalog_event_count(profile->catalog) > 1)
        res_remark(listener,
                   "%s: the Firefox Profiler shows one event, here %s; " RES_ADVICE_PICK_EVENT,
                   name, res_catalog_event(profile->catalog, profile->event)->name);
}

static res_status fail_for_no_samples(const res_firefox_profile *profile, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED, "%s: has no samples of %s to show",
                    res_result_name(profile->result),
                    res_catalog_event(profile->catalog, profile->event)->name);
}

res_status res_firefox_export(const res_result *result, const res_export_opts *opts, FILE *out,
                              res_error *err)
{
    RES_SCOPED(profile_deinit) res_firefox_profile profile = {result, opts, .json.out = out};
    res_json *json = &profile.json;
    RES_TRY(res_export_catalog(result, opts, &profile.catalog, &profile.event, err));
    if (!res_catalog_event(profile.catalog, profile.event)->run_count)
        return fail_for_no_samples(&profile, err);
    RES_TRY(res_export_check_deepest(profile.catalog, err));
    profile.has_timeline = res_export_has_timeline(profile.catalog);
    choose_weights(&profile);

    res_json_open(json, NULL, '{');
    res_firefox_write_meta(&profile);
    res_json_open(json, "threads", '[');
    RES_TRY(profile.has_timeline ? write_timelines(&profile, err) : write_sums(&profile, err));
    res_json_close(json, ']');
    if (!profile.tid_uses.count)
        return fail_for_no_samples(&profile, err);
    res_firefox_write_libraries(&profile);
    res_json_literal(json, "pages", "[]");
    res_json_literal(json, "counters", "[]");
    res_json_close(json, '}');
    putc('\n', out);
    remark_on_losses(&profile);
    return json->lacked_memory ? res_fail_memory(err) : RES_OK;
}
