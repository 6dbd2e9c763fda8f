/* What a profile says about itself: sample types, period, times and comments. */
#include "exporters/pprof/profile.h"

#include "format_support/export_origin.h"
#include "support/text.h"

#include <inttypes.h>

enum { NS_PER_SECOND = 1000000000, MAX_RUN_COMMENTS = 20 };

/* ---- Comments ---- */

typedef struct comment_list {
    res_pprof_profile *profile;
    res_pool texts;
} comment_list;

static void comment_list_deinit(comment_list *comments)
{
    res_pool_deinit(&comments->texts);
}

/* Says each text once. NULL is a text for which memory ran out. */
static res_status add_comment(comment_list *comments, const char *text, res_error *err)
{
    if (!text)
        return res_fail_memory(err);
    size_t said_before = comments->texts.entries.count;
    RES_TRY(res_pool_intern_text(&comments->texts, &text, err));
    if (comments->texts.entries.count == said_before)
        return RES_OK;
    int64_t index;
    RES_TRY(res_pprof_stream_text(&comments->profile->stream, text, &index, err));
    return res_pprof_stream_append(&comments->profile->stream, comment, index, err);
}

#define say_formatted(comments, err, ...)                                                          \
    add_comment(comments, res_arena_printf(&(comments)->profile->arena, __VA_ARGS__), err)

static res_status comment_on_values(comment_list *comments, const char *title, const char *key,
                                    res_error *err)
{
    const res_pprof_profile *profile = comments->profile;
    size_t limit = comments->texts.entries.count + MAX_RUN_COMMENTS;
    for (size_t i = 0; i < profile->runs.count; i++) {
        const char *value = res_run_value(profile->runs.items[i], key);
        if (comments->texts.entries.count == limit)
            return say_formatted(comments, err, "%s: only the first %d are listed", title,
                                 MAX_RUN_COMMENTS);
        if (value && value[0])
            RES_TRY(say_formatted(comments, err, "%s: %s", title, value));
    }
    return RES_OK;
}

static res_status comment_on_losses(comment_list *comments, res_error *err)
{
    const res_pprof_profile *profile = comments->profile;
    res_run_outcome all = {0};
    for (size_t i = 0; i < profile->runs.count; i++) {
        const res_run_outcome *outcome = res_run_get_outcome(profile->runs.items[i]);
        all.flags |= outcome->flags;
        RES_TRY(res_add_checked(&all.lost_samples, outcome->lost_samples, err));
        RES_TRY(res_add_checked(&all.throttles, outcome->throttles, err));
        RES_TRY(res_add_checked(&all.cut_stacks, outcome->cut_stacks, err));
    }
    if (all.lost_samples)
        RES_TRY(say_formatted(comments, err, "Lost samples: %" PRIu64, all.lost_samples));
    if (all.throttles)
        RES_TRY(say_formatted(comments, err, "Throttled: %" PRIu64 " time%s", all.throttles,
                              res_plural(all.throttles)));
    if (all.cut_stacks)
        RES_TRY(say_formatted(comments, err, "Cut stacks: %" PRIu64, all.cut_stacks));
    if (res_catalog_event(profile->catalog, profile->main_event)->flags & RES_EVENT_NO_KERNEL)
        RES_TRY(add_comment(comments, RES_PPROF_SAYS_NO_KERNEL, err));
    if (all.flags & RES_RUN_PARTIAL)
        RES_TRY(add_comment(comments, RES_PPROF_SAYS_PARTIAL, err));
    return RES_OK;
}

static res_status comment_on_properties(comment_list *comments, const res_run *run, res_error *err)
{
    size_t count;
    const res_pair *properties = res_run_properties(run, &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(properties[i].key, RES_PPROF_COMMENT) ||
            res_text_equals(properties[i].key, RES_PROPERTY_NOTE))
            RES_TRY(add_comment(comments, properties[i].value, err));
    }
    return RES_OK;
}

static res_status write_comments(res_pprof_profile *profile, res_error *err)
{
    RES_SCOPED(comment_list_deinit) comment_list comments = {profile};
    uint64_t run_count = res_catalog_event(profile->catalog, profile->main_event)->run_count;
    size_t left_out = res_result_run_count(profile->result) - profile->runs.count;
    RES_TRY(comment_on_values(&comments, "Command", "command", err));
    RES_TRY(comment_on_values(&comments, "Host", "host", err));
    if (run_count > 1)
        RES_TRY(say_formatted(&comments, err, "%s of %" PRIu64 " runs",
                              profile->opts->flags & RES_EXPORT_SUM ? "Sum" : "Mean", run_count));
    if (left_out)
        RES_TRY(say_formatted(&comments, err, "Left out: %zu damaged or unfinished run%s", left_out,
                              res_plural(left_out)));
    RES_TRY(comment_on_losses(&comments, err));
    for (size_t i = 0; i < profile->runs.count; i++)
        RES_TRY(comment_on_properties(&comments, profile->runs.items[i], err));
    return RES_OK;
}

/* ---- The other fields ---- */

static res_status encode_type(res_pprof_stream *stream, const char *type, const char *unit,
                              Pprof__ValueType *encoded, res_error *err)
{
    pprof__value_type__init(encoded);
    RES_TRY(res_pprof_stream_text(stream, type, &encoded->type, err));
    return res_pprof_stream_text(stream, unit, &encoded->unit, err);
}

static res_status set_times(const res_pprof_profile *profile, Pprof__Profile *header,
                            res_error *err)
{
    int64_t timed_runs = 0;
    for (size_t i = 0; i < profile->runs.count; i++) {
        const res_run *run = profile->runs.items[i];
        int64_t start = res_run_get_info(run)->start_unix_ns;
        uint64_t elapsed = res_run_get_outcome(run)->elapsed_ns;
        if (start && (!header->time_nanos || start < header->time_nanos))
            header->time_nanos = start;
        RES_TRY(res_add_checked(&header->duration_nanos, elapsed, err));
        if (elapsed)
            timed_runs += (int64_t)res_run_weight(run);
    }
    if (timed_runs && !(profile->opts->flags & RES_EXPORT_SUM))
        header->duration_nanos /= timed_runs;
    return RES_OK;
}

static res_status set_own_period(res_pprof_profile *profile, Pprof__Profile *header, res_error *err)
{
    const res_event *event = res_catalog_event(profile->catalog, profile->main_event);
    const res_pprof_column *column = &profile->columns.items[profile->main_column];
    if (event->period && event->period <= INT64_MAX && res_text_equals(event->unit, column->unit))
        header->period = (int64_t)event->period;
    else if (event->frequency_hz && res_text_equals(column->unit, "nanoseconds"))
        header->period = (int64_t)(NS_PER_SECOND / event->frequency_hz);
    return encode_type(&profile->stream, column->type, column->unit, header->period_type, err);
}

/* Like pprof's own merge, this takes them from the first profile. */
static res_status set_imported_fields(res_pprof_profile *profile, Pprof__Profile *header,
                                      res_error *err)
{
    res_pprof_stream *stream = &profile->stream;
    const res_run *run = profile->runs.items[0];
    const char *period = res_run_value(run, RES_PPROF_PERIOD);
    header->period = period ? strtoll(period, NULL, 10) : 0;
    RES_TRY(encode_type(stream, res_run_value(run, RES_PPROF_PERIOD_TYPE),
                        res_run_value(run, RES_PPROF_PERIOD_UNIT), header->period_type, err));
    RES_TRY(res_pprof_stream_text(stream, res_run_value(run, RES_PPROF_DROP_FRAMES),
                                  &header->drop_frames, err));
    RES_TRY(res_pprof_stream_text(stream, res_run_value(run, RES_PPROF_KEEP_FRAMES),
                                  &header->keep_frames, err));
    return res_pprof_stream_text(stream, res_run_value(run, RES_PPROF_DOC_URL), &header->doc_url,
                                 err);
}

res_status res_pprof_write_header(res_pprof_profile *profile, res_error *err)
{
    res_pprof_stream *stream = &profile->stream;
    /* Nothing refers to it, so pprof shows it nowhere, and drops it from a profile that it edits.
     */
    char origin[RES_ORIGIN_SIZE];
    int64_t unused;
    RES_TRY(
        res_pprof_stream_text(stream, res_origin_format(profile->catalog, origin), &unused, err));

    Pprof__ValueType type;
    for (size_t i = 0; i < profile->columns.count; i++) {
        const res_pprof_column *column = &profile->columns.items[i];
        RES_TRY(encode_type(stream, column->type, column->unit, &type, err));
        RES_TRY(res_pprof_stream_append(stream, sample_type, &type, err));
    }

    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.period_type = &type;
    RES_TRY(profile->is_returning ? set_imported_fields(profile, &header, err)
                                  : set_own_period(profile, &header, err));
    RES_TRY(set_times(profile, &header, err));
    RES_TRY(res_pprof_stream_text(stream, profile->columns.items[profile->main_column].type,
                                  &header.default_sample_type, err));
    RES_TRY(res_pprof_stream_write(stream, &header, err));
    return write_comments(profile, err);
}
