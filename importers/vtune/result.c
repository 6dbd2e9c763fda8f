/* The CPU time of a VTune result: the samples of its database, with their threads and times. */
#include "importers/vtune/vtune.h"

#include "format_support/runs.h"
#include "importers/vtune/call_sites.h"
#include "importers/vtune/run_info.h"
#include "support/text.h"

/* Times and weights are in ticks of 1e-10 s. */
enum { TICKS_PER_NS = 10, TICK_DECIMALS = 10, MAX_KINDS_OF_DATA = 1024 };

#define TICKS_PER_SECOND 1e10

typedef struct time_range {
    int64_t start;
    int64_t end;
} time_range;

typedef struct reader {
    res_vtune_db db;
    res_vtune_call_sites sites;
    res_writer *writer;
    uint32_t run;
    res_vtune_table *weights, *attributes, *bands, *threads, *processes;
    res_map thread_of_band;
    RES_VEC(time_range) pauses; /* in order, and apart */
    RES_VEC(res_sample) samples;
    uint64_t paused_samples;
    double paused_ticks;
} reader;

static void reader_deinit(reader *r)
{
    res_vtune_call_sites_deinit(&r->sites);
    res_vtune_db_close(&r->db);
    res_map_deinit(&r->thread_of_band);
    res_vec_deinit(&r->pauses);
    res_vec_deinit(&r->samples);
}

static time_range range_of(const res_vtune_table *table)
{
    return (time_range){res_vtune_table_number(table, "start_tsc"),
                        res_vtune_table_number(table, "end_tsc")};
}

static int compare_starts(const void *a, const void *b)
{
    return RES_COMPARE(((const time_range *)a)->start, ((const time_range *)b)->start);
}

static res_status read_pauses(reader *r, res_error *err)
{
    res_vtune_table *table = res_vtune_table_open(&r->db, "dd_paused_range", "start_tsc end_tsc");
    while (res_vtune_table_next(table)) {
        time_range pause = range_of(table);
        if (pause.start >= 0 && pause.end >= pause.start)
            RES_TRY(res_vec_push(&r->pauses, pause, err));
    }
    res_vec_sort(&r->pauses, compare_starts);
    time_range *pauses = r->pauses.items;
    size_t kept = 0;
    for (size_t i = 0; i < r->pauses.count; i++) {
        if (!kept || pauses[i].start > pauses[kept - 1].end)
            pauses[kept++] = pauses[i];
        else if (pauses[i].end > pauses[kept - 1].end)
            pauses[kept - 1].end = pauses[i].end;
    }
    r->pauses.count = kept;
    return RES_OK;
}

static int compare_time_with_range(const void *key, const void *item)
{
    const time_range *range = item;
    int64_t time = *(const int64_t *)key;
    return (time > range->end) - (time < range->start);
}

static bool is_paused(const reader *r, int64_t time)
{
    return r->pauses.count && bsearch(&time, r->pauses.items, r->pauses.count,
                                      sizeof *r->pauses.items, compare_time_with_range);
}

static int32_t id_in(const res_vtune_table *table, const char *column)
{
    int64_t id = res_vtune_table_number(table, column);
    return id >= 0 && id <= INT32_MAX ? (int32_t)id : RES_NO_ID;
}

/* A band is a row of VTune's time line. */
static res_status find_thread(reader *r, int64_t band, uint32_t *id, res_error *err)
{
    if (res_map_get(&r->thread_of_band, (uint64_t)band, id))
        return RES_OK;
    *id = 0;
    res_vtune_table_seek(r->bands, band);
    if (res_vtune_table_seek(r->threads, res_vtune_table_number(r->bands, "dd_thread"))) {
        res_vtune_table_seek(r->processes, res_vtune_table_number(r->threads, "process"));
        RES_AUTO_FREE char *name = strdup(res_vtune_table_text(r->threads, "name"));
        if (!name)
            return res_fail_memory(err);
        char *tag = strstr(name, RES_VTUNE_TID_TAG);
        if (tag)
            *tag = '\0';
        res_thread thread = {id_in(r->processes, "pid"), id_in(r->threads, "thread_id"), name,
                             res_vtune_table_text(r->processes, "name")};
        RES_TRY(res_writer_add_thread(r->writer, r->run, &thread, id, err));
    }
    return res_map_put(&r->thread_of_band, (uint64_t)band, *id, err);
}

static res_status read_sample(reader *r, int64_t row, int64_t time, int64_t band, res_error *err)
{
    res_sample sample = {(uint64_t)time / TICKS_PER_NS,
                         res_vtune_table_number(r->weights, "duration"), .cpu = RES_NO_ID};
    if (sample.value < 0 || time < 0)
        return res_fail(err, RES_E_CORRUPT,
                        "table cpu_data_agg_data, row %" PRId64
                        ": the sample's duration or time is no whole number from 0 up",
                        row);
    if (is_paused(r, time)) {
        r->paused_samples++;
        r->paused_ticks += (double)sample.value;
        return RES_OK;
    }
    res_vtune_table_seek(r->attributes, res_vtune_table_number(r->weights, "attr"));
    RES_TRY(res_vtune_stack(&r->sites, res_vtune_table_number(r->attributes, "callsite"),
                            &sample.stack, err));
    RES_TRY(find_thread(r, band, &sample.thread, err));
    return res_vec_push(&r->samples, sample, err);
}

/* Each row of cpu_data_agg_band is a stretch of one thread's time, and names its samples. */
static res_status read_samples(reader *r, res_error *err)
{
    res_vtune_db *db = &r->db;
    res_vtune_table *stretches = res_vtune_table_open(
        db, "cpu_data_agg_band", "end_tsc data_start_rowid data_end_rowid __bucket_idx");
    r->weights = res_vtune_table_open(db, "cpu_data_agg_data", "duration attr");
    r->attributes = res_vtune_table_open(db, "dd_sample", "callsite");
    r->bands = res_vtune_table_open(db, "dd_band", "?dd_thread");
    r->threads = res_vtune_table_open(db, "dd_thread", "thread_id name ?process");
    r->processes = res_vtune_table_open(db, "dd_process", "?pid ?name");
    RES_TRY(res_vtune_db_check(db, err));
    if (stretches && (!r->weights || !r->attributes))
        return res_fail(err, RES_E_CORRUPT, "table %s: it is missing",
                        r->weights ? "dd_sample" : "cpu_data_agg_data");
    while (res_vtune_table_next(stretches)) {
        int64_t time = res_vtune_table_number(stretches, "end_tsc");
        int64_t band = res_vtune_table_number(stretches, "__bucket_idx");
        int64_t last = res_vtune_table_number(stretches, "data_end_rowid");
        for (int64_t row = res_vtune_table_number(stretches, "data_start_rowid");
             row <= last && row < INT64_MAX && res_vtune_table_seek(r->weights, row); row++) {
            /* A row takes more than a byte, so the stretches must be sharing theirs. */
            if (r->samples.count > db->input->size)
                return res_fail(err, RES_E_CORRUPT,
                                "table cpu_data_agg_band: its rows name the same samples again");
            RES_TRY(read_sample(r, row, time, band, err));
        }
    }
    return res_vtune_db_check(db, err);
}

/* Without CPU time, a total of 0 would pass for the truth about a result that has other samples. */
static res_status refuse_other_samples(reader *r, res_error *err)
{
    while (res_vtune_table_next(r->attributes)) {
        if (res_vtune_table_number(r->attributes, "callsite") >= 0)
            return res_fail(err, RES_E_UNSUPPORTED,
                            "the result has no samples of CPU time, and its others, such as those "
                            "of hardware events, are not read; give the output of: vtune -report "
                            "hotspots -format csv -r FOLDER");
    }
    return res_vtune_db_check(&r->db, err);
}

static res_status note_unread_events(reader *r, res_error *err)
{
    res_vtune_table *types = res_vtune_table_open(&r->db, "dd_sample_event_type", "?name");
    res_vtune_table *names = res_vtune_table_open(&r->db, "dd_sample_event_name", "?value");
    char example[64] = "";
    uint64_t count = 0;
    while (res_vtune_table_next(types)) {
        /* Newer versions keep the names in a table of their own. */
        bool is_apart = res_vtune_table_seek(names, res_vtune_table_number(types, "name"));
        const char *name =
            is_apart ? res_vtune_table_text(names, "value") : res_vtune_table_text(types, "name");
        if (!res_text_equals(name, "Samples") && !count++)
            snprintf(example, sizeof example, "%s", name);
    }
    return count ? res_note_in_run(r->db.input, r->writer, r->run, err,
                                   "only CPU time is read, and not %" PRIu64
                                   " hardware event%s, such as %s",
                                   count, res_plural(count), example)
                 : RES_OK;
}

static bool has_rows(reader *r, const char *kind, const char *ending)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s", kind, ending);
    return res_vtune_table_next(res_vtune_table_open(&r->db, name, "?attr"));
}

/* Waits, tasks, frames and the like. */
static res_status note_unread_data(reader *r, res_error *err)
{
    res_vtune_table *kinds = res_vtune_table_open(&r->db, "_schema_instance_tables", "?name");
    char list[256] = "";
    for (int i = 0; i < MAX_KINDS_OF_DATA && res_vtune_table_next(kinds); i++) {
        const char *kind = res_vtune_table_text(kinds, "name");
        if (res_name_is(kind, "cpu data|cpu usage data|global elapsed time data") ||
            (!has_rows(r, kind, "_agg_data") && !has_rows(r, kind, "")))
            continue;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", kind);
    }
    return *list ? res_note_in_run(r->db.input, r->writer, r->run, err,
                                   "only CPU time is read, and not VTune's %s", list)
                 : RES_OK;
}

static res_status note_losses(reader *r, res_run_outcome *outcome, res_error *err)
{
    res_vtune_db *db = &r->db;
    if (r->paused_samples)
        RES_TRY(res_note_in_run(
            db->input, r->writer, r->run, err,
            "left out %" PRIu64 " sample%s (%.3f s of CPU time) taken while VTune was paused",
            r->paused_samples, res_plural(r->paused_samples), r->paused_ticks / TICKS_PER_SECOND));
    else if (!r->samples.count)
        RES_TRY(res_note_in_run(db->input, r->writer, r->run, err, "VTune took no samples"));
    RES_TRY(note_unread_events(r, err));
    RES_TRY(note_unread_data(r, err));
    uint64_t surplus = res_vtune_db_surplus(db);
    RES_TRY(res_vtune_db_check(db, err));
    if (surplus || db->lost_rows)
        outcome->flags |= RES_RUN_DAMAGED;
    if (surplus)
        RES_TRY(res_note_in_run(db->input, r->writer, r->run, err,
                                "byte %" PRIu64 ": the database ends here, and the %" PRIu64
                                " bytes behind it are not read",
                                (uint64_t)db->input->size - surplus, surplus));
    if (db->lost_rows)
        RES_TRY(res_note_in_run(db->input, r->writer, r->run, err,
                                "table %s, row %" PRId64 ": it is missing, like %" PRIu64
                                " row%s in all that others refer to",
                                db->lost_table, db->lost_row, db->lost_rows,
                                res_plural(db->lost_rows)));
    return RES_OK;
}

static time_range read_elapsed(reader *r)
{
    res_vtune_table *table =
        res_vtune_table_open(&r->db, "global_elapsed_time_data", "?start_tsc ?end_tsc");
    time_range whole = {0};
    while (res_vtune_table_next(table)) {
        time_range part = range_of(table);
        if (part.start < 0 || part.end <= part.start)
            continue;
        whole.start = whole.end && whole.start < part.start ? whole.start : part.start;
        whole.end = whole.end > part.end ? whole.end : part.end;
    }
    return whole;
}

static int compare_samples(const void *a, const void *b)
{
    const res_sample *first = a;
    const res_sample *second = b;
    return first->time_ns != second->time_ns ? RES_COMPARE(first->time_ns, second->time_ns)
                                             : RES_COMPARE(first->thread, second->thread);
}

res_status res_vtune_import_result(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {.writer = writer};
    RES_TRY(res_vtune_db_open(&r.db, input, err));
    RES_TRY(res_vtune_call_sites_init(&r.sites, &r.db, writer, err));
    RES_TRY(read_pauses(&r, err));

    time_range elapsed = read_elapsed(&r);
    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input),
                         .origin_ns = (uint64_t)elapsed.start / TICKS_PER_NS,
                         .tool = RES_VTUNE_TOOL};
    const char *unread;
    RES_TRY(res_vtune_read_run_info(&r.db, &info, &unread, err));
    RES_TRY(res_writer_begin_run(writer, &info, &r.run, err));
    res_event cpu_time = {RES_SIZE(res_event), .name = "CPU Time", .unit = "seconds",
                          .scale = TICK_DECIMALS, .kind = RES_KIND_CPU_TIME};
    uint32_t event;
    RES_TRY(res_writer_add_event(writer, r.run, &cpu_time, &event, err));

    RES_TRY(read_samples(&r, err));
    if (!r.samples.count && !r.paused_samples)
        RES_TRY(refuse_other_samples(&r, err));
    res_vec_sort(&r.samples, compare_samples);
    for (size_t i = 0; i < r.samples.count; i++)
        RES_TRY(res_writer_add_sample(writer, r.run, &r.samples.items[i], err));

    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               .elapsed_ns =
                                   (uint64_t)(elapsed.end - elapsed.start) / TICKS_PER_NS};
    while (res_vtune_table_next(r.threads))
        outcome.thread_count++;
    if (unread)
        RES_TRY(res_note_in_run(input, writer, r.run, err,
                                "its file %s cannot be read as VTune's XML, and is left out",
                                unread));
    RES_TRY(note_losses(&r, &outcome, err));
    return res_writer_end_run(writer, r.run, &outcome, err);
}
