/* Results as text, so that tests can compare them. */
#include "fixtures.h"

#include <inttypes.h>

static void dump_place(FILE *out, const res_result *result, uint32_t location_id)
{
    const res_location *location = res_result_location(result, location_id);
    const res_module *module = res_result_module(result, location->module);
    fprintf(out, " <%s %s %s %u +%" PRIx64 " %u", module->path, module->build_id, module->anchor,
            module->flags, location->file_offset, location->flags);
    size_t count;
    const res_frame *frames = res_result_frames(result, location_id, &count);
    for (size_t i = 0; i < count; i++) {
        const res_function *f = res_result_function(result, frames[i].function);
        fprintf(out, " | %s %s %s:%" PRIu64 " %u at %s:%u", f->name, f->linkage_name, f->file,
                f->start_line, f->flags, frames[i].file, frames[i].line);
    }
    putc('>', out);
}

static void dump_key(FILE *out, const res_result *result, const res_run *run, uint32_t thread_id,
                     uint32_t labels_id, uint32_t stack)
{
    size_t count;
    const res_thread *thread = &res_run_threads(run, &count)[thread_id];
    fprintf(out, " thread %d/%d %s/%s", thread->pid, thread->tid, thread->process_name,
            thread->name);
    const res_label *labels = res_result_labels(result, labels_id, &count);
    for (size_t i = 0; i < count; i++) {
        if (labels[i].text)
            fprintf(out, " %s=%s", labels[i].key, labels[i].text);
        else
            fprintf(out, " %s=%" PRId64 "%s", labels[i].key, labels[i].number, labels[i].unit);
    }
    for (const res_stack *stacks = res_result_stacks(result); stack; stack = stacks[stack].parent)
        dump_place(out, result, stacks[stack].location);
    putc('\n', out);
}

static void dump_records(FILE *out, const res_run *run)
{
    const res_run_info *info = res_run_get_info(run);
    const res_run_outcome *end = res_run_get_outcome(run);
    char id[RES_RUN_ID_TEXT_SIZE];
    size_t count;
    fprintf(out, "run %s start %" PRId64 " origin %" PRIu64 " on %s, %s, %u x %s, %s by %s:",
            res_run_id_format(&info->id, id), info->start_unix_ns, info->origin_ns, info->host,
            info->architecture, info->cpu_count, info->cpu_model, info->kernel, info->tool);
    for (size_t i = 0; i < info->command_count; i++)
        fprintf(out, " %s", info->command[i]);
    putc('\n', out);
    for (size_t i = 0; i < info->label_count; i++)
        fprintf(out, "label %s=%s\n", info->labels[i].key, info->labels[i].value);
    const res_pair *properties = res_run_properties(run, &count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "property %s=%s\n", properties[i].key, properties[i].value);
    const res_run_id *members = res_run_members(run, &count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "member %s\n", res_run_id_format(&members[i], id));
    fprintf(out,
            "end %u elapsed %" PRIu64 " user %" PRIu64 " system %" PRIu64 " exit %" PRId64
            " threads %" PRIu64 " lost %" PRIu64 " throttles %" PRIu64 " cut %" PRIu64 " busy",
            end->flags, end->elapsed_ns, end->user_ns, end->system_ns, end->exit_status,
            end->thread_count, end->lost_samples, end->throttles, end->cut_stacks);
    for (size_t i = 0; i < end->busy_count; i++)
        fprintf(out, " %" PRIu64, end->busy_ns[i]);
    if (end->max_rss_bytes)
        fprintf(out, " max rss %" PRIu64, end->max_rss_bytes);
    putc('\n', out);
}

static void dump_event(FILE *out, const res_result *result, const res_run *run, uint32_t index)
{
    const res_event *e = res_run_event(run, index);
    const res_counter *counter = res_run_counter(run, index);
    fprintf(out,
            "event %s in %s scale %u kind %u flags %u period %" PRIu64 " at %" PRIu64
            " Hz group %u perf %u/%" PRIu64 " runs %" PRIu64 "\n",
            e->name, e->unit, e->scale, e->kind, e->flags, e->period, e->frequency_hz, e->group,
            e->perf_type, e->perf_config, e->run_count);
    if (counter)
        fprintf(out, "counter %" PRId64 " %" PRIu64 " %" PRIu64 "\n", counter->value,
                counter->enabled_ns, counter->running_ns);
    size_t count;
    const res_sum *sums = res_run_sums(run, index, &count);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "sum %" PRIu64 " %" PRId64, sums[i].count, sums[i].value);
        dump_key(out, result, run, sums[i].thread, sums[i].labels, sums[i].stack);
    }
}

static void dump_task(FILE *out, const res_result *result, const res_run *run, const res_task *task)
{
    fprintf(out, "task %s/%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, task->domain,
            task->name, task->count, task->total_ns, task->max_ns, task->thread_ns);
    for (size_t i = 0; i < task->bucket_count; i++)
        fprintf(out, " %" PRIu64 ":%" PRIu64, task->buckets[i].limit_ns, task->buckets[i].count);
    dump_key(out, result, run, task->thread, 0, 0);
}

/* One kind of record at a time, so that the text does not depend on where blocks end. */
static void dump_timeline(FILE *out, const res_result *result, uint32_t index, int kind)
{
    const res_run *run = res_result_run(result, index);
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    MUST(res_timeline_open(result, index, &timeline, &err));
    for (const res_block *block;;) {
        MUST(res_timeline_next(timeline, &block, &err));
        if (!block)
            return;
        for (size_t i = 0; kind == 0 && i < block->sample_count; i++) {
            res_sample s = block->samples[i];
            fprintf(out, "sample %" PRIu64 " %u %" PRId64 " %d", s.time_ns, s.event, s.value,
                    s.cpu);
            dump_key(out, result, run, s.thread, s.labels, s.stack);
        }
        for (size_t i = 0; kind == 1 && i < block->switch_count; i++) {
            res_switch s = block->switches[i];
            fprintf(out, "switch %" PRIu64 " %u %d", s.time_ns, s.kind, s.cpu);
            dump_key(out, result, run, s.thread, 0, 0);
        }
        for (size_t i = 0; kind == 2 && i < block->span_count; i++) {
            res_span s = block->spans[i];
            fprintf(out, "span %" PRIu64 " %" PRIu64 " %u", s.time_ns, s.duration_ns, s.depth);
            dump_key(out, result, run, s.thread, s.labels, 0);
        }
    }
}

static void dump_attachment(FILE *out, const res_attachment *a)
{
    fprintf(out, "attachment %u %s ", a->kind, a->name);
    for (size_t i = 0; i < a->content_bytes; i++)
        fprintf(out, a->kind == RES_ATTACHMENT_CODE ? "%02x" : "%c",
                ((const uint8_t *)a->content)[i]);
    putc('\n', out);
}

char *fixture_dump(const res_result *result)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const res_attachment *a;
    const res_run *run;
    for (uint32_t i = 0; (a = res_result_attachment(result, i)); i++)
        dump_attachment(out, a);
    for (uint32_t i = 0; (run = res_result_run(result, i)); i++) {
        dump_records(out, run);
        for (uint32_t e = 0; e < res_run_event_count(run); e++)
            dump_event(out, result, run, e);
        for (uint32_t t = 0; t < res_run_task_count(run); t++)
            dump_task(out, result, run, res_run_task(run, t));
        for (int kind = 0; kind < 3; kind++)
            dump_timeline(out, result, i, kind);
    }
    fclose(out);
    return text;
}

static void report_table(FILE *out, const res_catalog *catalog, uint32_t event, uint32_t by,
                         bool means_only)
{
    AUTO_TABLE res_table *table = NULL;
    res_table_opts opts = {RES_SIZE(res_table_opts), by, RES_LABEL_TASK};
    MUST(res_table_create(catalog, event, &opts, &table, &err));
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        /* A collapsed run keeps no tids. */
        int64_t number = means_only && by != RES_BY_LINE ? 0 : row->number;
        fprintf(out,
                "%u %s %s %s:%" PRId64 " self %" PRId64 " total %" PRId64 " of %" PRIu64
                " in %" PRIu64,
                by, row->name, row->module, row->file, number, row->self, row->total, row->samples,
                row->run_count);
        if (!means_only)
            fprintf(out, " within %a %a", row->self_ci95, row->total_ci95);
        putc('\n', out);
    }
}

char *fixture_report(const res_result *result, bool means_only)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    AUTO_CATALOG res_catalog *catalog = NULL;
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    const res_event *event;
    for (uint32_t e = 0; (event = res_catalog_event(catalog, e)); e++) {
        uint64_t counted_runs;
        const res_counter *counter = res_catalog_counter(catalog, e, &counted_runs);
        fprintf(out, "%s in %s scale %u counted %" PRId64 " in %" PRIu64 "\n", event->name,
                event->unit, event->scale, counter ? counter->value : 0, counted_runs);
        for (uint32_t by = RES_BY_FUNCTION; by <= RES_BY_LABEL; by++) {
            /* Nor has it the ids of its members as rows. */
            if (!means_only || by != RES_BY_RUN)
                report_table(out, catalog, e, by, means_only);
        }
    }
    fclose(out);
    return text;
}
