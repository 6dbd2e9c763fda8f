/* speedscope out: one event, as a sampled profile for each thread. One run with a time line keeps
 * the order of its samples. */
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "format_support/export_sums.h"
#include "format_support/path_table.h"
#include "format_support/stack_limits.h"
#include "support/cancel.h"
#include "support/handles.h"
#include "support/json.h"
#include "support/text.h"

#include <inttypes.h>

RES_DECLARE_EXPORTER(speedscope);

/* Each sample spells its stack out, so in order they may take far more than the sums do. */
enum { MAX_ORDERED_FRAMES = 1 << 26 };

typedef struct entry {
    int64_t value;
    uint32_t path;
} entry;

typedef RES_VEC(entry) track;

typedef struct exporter {
    const res_export_opts *opts;
    res_catalog *catalog;
    uint32_t event;
    res_path_table paths;
    res_ids depths; /* by path */
    res_fold fold;
    const res_thread *threads;
    RES_VEC(track) tracks; /* by thread */
    uint64_t frame_total;
    uint64_t negative_count;
    bool is_ordered;

    const char *unit;
    int64_t factor;
    uint32_t scale;
    res_json json;
    res_map frame_of_symbol;
    res_ids symbols; /* by frame */
    res_ids stack;
} exporter;

static void forget_tracks(exporter *e)
{
    for (size_t i = 0; i < e->tracks.count; i++)
        res_vec_deinit(&e->tracks.items[i]);
    res_vec_deinit(&e->tracks);
    e->frame_total = e->negative_count = 0;
}

static void exporter_deinit(exporter *e)
{
    forget_tracks(e);
    res_path_table_deinit(&e->paths);
    res_vec_deinit(&e->depths);
    res_fold_deinit(&e->fold);
    res_map_deinit(&e->frame_of_symbol);
    res_vec_deinit(&e->symbols);
    res_vec_deinit(&e->stack);
    res_catalog_destroy(e->catalog);
}

static void choose_unit(exporter *e, const res_event *event)
{
    static const char *const units[] = {[RES_DIMENSION_OTHER] = "none",
                                        [RES_DIMENSION_TIME] = "nanoseconds",
                                        [RES_DIMENSION_BYTES] = "bytes"};
    e->unit = units[res_unit_dimension(event->unit, &e->factor)];
    for (e->scale = event->scale; e->scale && e->factor % 10 == 0; e->scale--)
        e->factor /= 10;
}

/* ---- Gathering ---- */

/* The viewer refuses a file with a negative weight. */
static res_status append(exporter *e, uint32_t thread, uint32_t stack, int64_t value,
                         res_error *err)
{
    e->negative_count += value < 0;
    if (value <= 0)
        return RES_OK;
    entry fresh = {value};
    RES_TRY(res_path_finder_find(&e->paths.finder, stack, &fresh.path, err));
    RES_TRY(res_vec_extend(&e->tracks, (size_t)thread + 1, err));
    track *own = &e->tracks.items[thread];
    if (own->count && own->items[own->count - 1].path == fresh.path)
        return res_add_checked(&own->items[own->count - 1].value, value, err);
    while (e->depths.count <= fresh.path) {
        uint32_t path = (uint32_t)e->depths.count;
        uint32_t depth = path ? e->depths.items[res_path_table_at(&e->paths, path)->parent] + 1 : 0;
        RES_TRY(res_vec_push(&e->depths, depth, err));
    }
    e->frame_total += e->depths.items[fresh.path];
    return res_vec_push(own, fresh, err);
}

static res_status append_block(exporter *e, const res_event_source *source, const res_block *block,
                               res_error *err)
{
    RES_TRY(res_cancel_check(&e->opts->cancel, err));
    for (const res_sample *at = block->samples; at < block->samples + block->sample_count; at++) {
        int64_t value = at->value;
        if (at->event != source->event)
            continue;
        RES_TRY(res_multiply_checked(&value, source->factor, err));
        RES_TRY(res_multiply_checked(&value, e->factor, err));
        RES_TRY(append(e, at->thread, at->stack, value, err));
    }
    return RES_OK;
}

/* Leaves `is_ordered` unset if the samples are too many. */
static res_status gather_timeline(exporter *e, const res_event_source *source, res_error *err)
{
    const res_result *result = res_catalog_result(e->catalog);
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    size_t count;
    e->threads = res_run_threads(res_result_run(result, source->run), &count);
    RES_TRY(res_timeline_open(result, source->run, &timeline, err));
    while (e->frame_total <= MAX_ORDERED_FRAMES) {
        const res_block *block;
        RES_TRY(res_timeline_next(timeline, &block, err));
        e->is_ordered = !block;
        if (!block)
            break;
        RES_TRY(append_block(e, source, block, err));
    }
    return RES_OK;
}

static res_status gather_sums(exporter *e, uint64_t run_count, res_error *err)
{
    RES_AUTO_VEC res_column values = {0};
    forget_tracks(e);
    RES_TRY(res_fold_event(&e->fold, e->catalog, e->event, &values, NULL, err));
    e->threads = e->fold.threads.items;
    for (size_t row = 0; row < values.count; row++)
        RES_TRY(res_multiply_checked(&values.items[row], e->factor, err));
    if (!(e->opts->flags & RES_EXPORT_SUM))
        RES_TRY(res_fold_divide(&e->fold, e->catalog, &values, run_count, err));
    for (size_t row = 0; row < values.count; row++) {
        res_folded_row key = e->fold.rows.items[row];
        RES_TRY(res_cancel_check_at(&e->opts->cancel, row, err));
        RES_TRY(append(e, key.thread, key.stack, values.items[row], err));
    }
    return RES_OK;
}

/* ---- Writing ---- */

static res_status write_stack(exporter *e, uint32_t path, res_error *err)
{
    for (; path; path = res_path_table_at(&e->paths, path)->parent) {
        uint32_t symbol = res_path_table_at(&e->paths, path)->symbol;
        uint32_t frame = (uint32_t)e->symbols.count;
        if (!res_map_get(&e->frame_of_symbol, symbol, &frame)) {
            RES_TRY(res_map_put(&e->frame_of_symbol, symbol, frame, err));
            RES_TRY(res_vec_push(&e->symbols, symbol, err));
        }
        RES_TRY(res_vec_push(&e->stack, frame, err));
    }
    res_json_open(&e->json, NULL, '[');
    while (e->stack.count)
        res_json_decimal(&e->json, NULL, e->stack.items[--e->stack.count], 0);
    res_json_close(&e->json, ']');
    return RES_OK;
}

static void write_thread_name(exporter *e, const res_thread *thread)
{
    const char *event = res_catalog_event(e->catalog, e->event)->name;
    const char *name = *thread->name ? thread->name : thread->tid > 0 ? "thread" : event;
    char *text;
    if (asprintf(&text, thread->tid > 0 ? "%s (%d)" : "%s", name, thread->tid) < 0)
        text = NULL;
    res_json_text(&e->json, "name", text);
    free(text);
}

static res_status write_profile(exporter *e, const res_thread *thread, const track *entries,
                                int64_t total, res_error *err)
{
    res_json *json = &e->json;
    res_json_open(json, NULL, '{');
    res_json_text(json, "type", "sampled");
    write_thread_name(e, thread);
    res_json_text(json, "unit", e->unit);
    res_json_literal(json, "startValue", "0");
    res_json_decimal(json, "endValue", total, e->scale);
    res_json_open(json, "samples", '[');
    for (size_t i = 0; i < entries->count; i++) {
        RES_TRY(res_cancel_check_at(&e->opts->cancel, i, err));
        RES_TRY(write_stack(e, entries->items[i].path, err));
    }
    res_json_close(json, ']');
    res_json_open(json, "weights", '[');
    for (size_t i = 0; i < entries->count; i++)
        res_json_decimal(json, NULL, entries->items[i].value, e->scale);
    res_json_close(json, ']');
    res_json_close(json, '}');
    return RES_OK;
}

/* The viewer opens on the heaviest thread. */
static res_status write_profiles(exporter *e, res_error *err)
{
    int64_t count = 0;
    int64_t heaviest = 0;
    int64_t heaviest_total = 0;
    res_json_open(&e->json, "profiles", '[');
    for (size_t thread = 0; thread < e->tracks.count; thread++) {
        const track *entries = &e->tracks.items[thread];
        int64_t total = 0;
        for (size_t i = 0; i < entries->count; i++)
            RES_TRY(res_add_checked(&total, entries->items[i].value, err));
        if (total > heaviest_total) {
            heaviest = count;
            heaviest_total = total;
        }
        if (total)
            RES_TRY(write_profile(e, &e->threads[thread], entries, total, err));
        count += total > 0;
    }
    res_json_close(&e->json, ']');
    res_json_decimal(&e->json, "activeProfileIndex", heaviest, 0);
    return RES_OK;
}

static void write_frames(exporter *e)
{
    res_json *json = &e->json;
    res_json_open(json, "shared", '{');
    res_json_open(json, "frames", '[');
    for (size_t i = 0; i < e->symbols.count; i++) {
        const res_symbol *symbol = res_catalog_symbol(e->catalog, e->symbols.items[i]);
        res_json_open(json, NULL, '{');
        res_json_text(json, "name", symbol->name);
        if (*symbol->file)
            res_json_text(json, "file", symbol->file);
        if (symbol->start_line && symbol->start_line <= INT64_MAX)
            res_json_decimal(json, "line", (int64_t)symbol->start_line, 0);
        res_json_close(json, '}');
    }
    res_json_close(json, ']');
    res_json_close(json, '}');
}

static void remark_on_contents(const exporter *e, const res_event *event)
{
    const char *name = res_result_name(res_catalog_result(e->catalog));
    const char *runs = event->run_count == 1             ? ""
                       : e->opts->flags & RES_EXPORT_SUM ? ", as the sum of the runs"
                                                         : ", as the mean of the runs";
    res_remark(&e->opts->listener, "%s: the file holds %s%s; left out: %s%smodules and labels",
               name, event->name, runs,
               res_catalog_event_count(e->catalog) > 1 ? "other events, " : "",
               e->is_ordered ? "" : "the order of samples, ");
    if (e->negative_count)
        res_remark(&e->opts->listener,
                   "%s: left out %" PRIu64 " negative value%s, which speedscope would refuse", name,
                   e->negative_count, res_plural(e->negative_count));
}

res_status res_speedscope_export(const res_result *result, const res_export_opts *opts, FILE *out,
                                 res_error *err)
{
    RES_SCOPED(exporter_deinit)
    exporter e = {opts, .fold = {RES_FOLD_THREADS, &opts->cancel}, .json.out = out};
    RES_TRY(res_export_catalog(result, opts, &e.catalog, &e.event, err));
    RES_TRY(res_export_check_depth(e.catalog, true, err));
    RES_TRY(res_path_table_init(&e.paths, e.catalog, err));
    const res_event *event = res_catalog_event(e.catalog, e.event);
    choose_unit(&e, event);
    size_t count;
    const res_event_source *sources = res_catalog_sources(e.catalog, e.event, &count);
    if (count == 1 && event->run_count == 1 && res_export_has_timeline(e.catalog))
        RES_TRY(gather_timeline(&e, sources, err));
    if (count && !e.is_ordered)
        RES_TRY(gather_sums(&e, event->run_count, err));
    if (!e.tracks.count)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: has no samples of %s to show",
                        res_result_name(result), event->name);

    res_json_open(&e.json, NULL, '{');
    res_json_text(&e.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    res_json_text(&e.json, "exporter", "libresult");
    res_json_text(&e.json, "name", res_base_name(res_result_name(result)));
    RES_TRY(write_profiles(&e, err));
    write_frames(&e);
    res_json_close(&e.json, '}');
    putc('\n', out);
    remark_on_contents(&e, event);
    return e.json.lacked_memory ? res_fail_memory(err) : RES_OK;
}
