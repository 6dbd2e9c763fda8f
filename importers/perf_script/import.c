/* The text of `perf script` as one run. It is read twice, since a run's events and its start must
 * be known before its first sample. */
#include "format_support/importer.h"

#include "capture/records/generic_events.h"
#include "format_support/runs.h"
#include "importers/perf_script/scanner.h"
#include "importers/perf_script/stacks.h"
#include "support/properties.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(perfscript);

/* --header -I and --show-mmap-events put much in front of the first sample. */
enum { RECOGNISED_BYTES = 1 << 20, RECOGNISED_SAMPLES = 20, LOWEST_CODE_ADDRESS = 0x100000 };

/* ---- Recognising ---- */

static bool is_surely_sample(const res_script_scanner *scanner)
{
    const res_script_head *head = &scanner->head;
    if (head->has_time && (scanner->frames.count || (head->has_id && head->event.start)))
        return true;
    if (!scanner->frames.count)
        return false;
    res_slice module = res_script_parse_names(scanner->frames.items).module;
    return res_slice_starts_with(module, "/") || res_slice_starts_with(module, "[");
}

/* With few fields, nothing but a column of addresses is left. */
static bool may_be_sample(const res_script_scanner *scanner)
{
    return scanner->has_tabbed_frames ||
           (scanner->head.has_frame && scanner->head.frame.address >= LOWEST_CODE_ADDRESS);
}

/* Whether an address cannot be a decimal number. */
static bool has_hex_letter(uint64_t address)
{
    while (address && address % 16 < 10)
        address /= 16;
    return address != 0;
}

bool res_perfscript_recognise(const res_input *input)
{
    res_input head = {.name = input->name,
                      .bytes = input->bytes,
                      .size = input->size < RECOGNISED_BYTES ? input->size : RECOGNISED_BYTES};
    RES_SCOPED(res_script_scanner_deinit) res_script_scanner scanner = {res_lines_of(&head),
                                                                        RES_HEAD_LINES};
    bool has_address = false;
    for (int seen = 0; seen < RECOGNISED_SAMPLES &&
                       res_script_scanner_next(&scanner, NULL) == RES_OK && scanner.line;) {
        if (is_surely_sample(&scanner))
            return true;
        if (!scanner.frames.count && scanner.follows_blank)
            continue; /* an empty call graph says nothing either way */
        if (!may_be_sample(&scanner))
            return false;
        seen++;
        for (size_t frame = 0; frame < scanner.frames.count; frame++)
            has_address |= has_hex_letter(scanner.frames.items[frame].address);
    }
    return has_address && !scanner.stray_lines;
}

/* ---- The survey ---- */

typedef struct event {
    const char *name;
    uint64_t period; /* these two come from the header */
    uint64_t frequency_hz;
    uint64_t first_line; /* 0 if it has no samples */
    bool has_periods;
} event;

typedef struct import {
    const res_input *input;
    res_writer *writer;
    uint32_t run;
    res_run_info info;
    const char *started;
    const char *recorder;
    res_arena texts;
    res_pool event_names;
    RES_VEC(event) events; /* in the order of their names, and of the run's */
    size_t listed_count;   /* the header's events, but for the dummy that tracks tasks */
    bool has_nameless_samples;
    res_pool thread_names;
    res_map process_names; /* by pid: the id of its main thread's name */
    bool lacks_times;
    bool had_deltas;
    uint64_t sample_count;
    uint64_t steps_back; /* samples that are earlier than the one before them */
    uint64_t previous_ns;
    uint64_t latest_ns;
    res_script_stacks stacks;
} import;

static void import_deinit(import *job)
{
    res_arena_deinit(&job->texts);
    res_pool_deinit(&job->event_names);
    res_vec_deinit(&job->events);
    res_pool_deinit(&job->thread_names);
    res_map_deinit(&job->process_names);
    res_script_stacks_deinit(&job->stacks);
}

static res_status find_event(import *job, res_slice name, uint32_t *index, res_error *err)
{
    RES_TRY(res_pool_intern(&job->event_names, name.start, res_slice_size(name), index, err));
    if (*index < job->events.count)
        return RES_OK;
    if (*index == RES_MAX_EVENTS)
        return res_fail(err, RES_E_LIMIT, "there are more than the limit of %u events",
                        RES_MAX_EVENTS);
    return res_vec_push(&job->events, (event){job->event_names.entries.items[*index]}, err);
}

static res_status find_event_of(import *job, const res_script_head *head, uint32_t *index,
                                res_error *err)
{
    if (head->event.start)
        return find_event(job, head->event, index, err);
    job->has_nameless_samples = true;
    const char *name = job->listed_count == 1 ? job->events.items->name
                       : head->has_period     ? "period"
                                              : "samples";
    return find_event(job, (res_slice){name, name + strlen(name)}, index, err);
}

static res_status read_listed_event(import *job, res_slice text, res_error *err)
{
    res_slice name = text;
    uint32_t index;
    uint64_t rate;
    res_slice_cut_at(&name, ", ");
    RES_TRY(find_event(job, name, &index, err));
    job->listed_count += !res_slice_starts_with(name, "dummy");
    res_slice number = {res_slice_find(text, "sample_freq } = "), text.end};
    if (res_slice_skip(&number, "sample_freq } = ") && res_slice_cut_at(&number, ",") &&
        res_slice_to_number(number, 10, &rate) && rate <= INT64_MAX) {
        event *listed = &job->events.items[index];
        *(res_slice_find(text, " freq = 1") ? &listed->frequency_hz : &listed->period) = rate;
    }
    return RES_OK;
}

static res_status read_header_line(import *job, res_slice line, res_error *err)
{
    res_slice key = line;
    if (!res_slice_cut_at(&key, ": "))
        return RES_OK;
    res_slice value = res_slice_trim((res_slice){key.end + 1, line.end});
    key = res_slice_trim(key);
    uint64_t count;
    if (res_slice_equals(key, "event") && res_slice_skip(&value, "name = "))
        return read_listed_event(job, value, err);
    if (res_slice_equals(key, "nrcpus online") && res_slice_to_number(value, 10, &count) &&
        count <= UINT16_MAX)
        job->info.cpu_count = (uint32_t)count;
    const struct {
        const char *key;
        const char **text;
        const char *prefix;
    } texts[] = {{"hostname", &job->info.host, ""},         {"os release", &job->info.kernel, ""},
                 {"arch", &job->info.architecture, ""},     {"cpudesc", &job->info.cpu_model, ""},
                 {"captured on", &job->started, ""},        {"cmdline", &job->recorder, ""},
                 {"perf version", &job->info.tool, "perf "}};
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++) {
        if (res_slice_equals(key, texts[i].key) &&
            !(*texts[i].text = res_arena_printf(&job->texts, "%s%.*s", texts[i].prefix,
                                                (int)res_slice_size(value), value.start)))
            return res_fail_memory(err);
    }
    return RES_OK;
}

static res_status read_header(import *job, res_error *err)
{
    for (res_lines lines = res_lines_of(job->input);
         res_lines_next(&lines) && *lines.text == '#';) {
        RES_TRY(res_lines_check(&lines, err));
        RES_TRY(read_header_line(job, (res_slice){lines.text + 1, lines.text + lines.size}, err));
    }
    return RES_OK;
}

static res_status find_thread_name(import *job, const res_script_head *head, uint32_t *id,
                                   res_error *err)
{
    return res_pool_intern(&job->thread_names, head->thread_name.start,
                           res_slice_size(head->thread_name), id, err);
}

static res_status survey_sample(import *job, const res_script_scanner *scanner, res_error *err)
{
    const res_script_head *head = &scanner->head;
    uint32_t index;
    RES_TRY(find_event_of(job, head, &index, err));
    event *own = &job->events.items[index];
    if (!own->first_line) {
        own->first_line = scanner->line;
        own->has_periods = head->has_period;
    }
    if (own->has_periods != head->has_period)
        return res_fail(err, RES_E_CORRUPT, "%s has %s period here, unlike in line %" PRIu64,
                        own->name, head->has_period ? "a" : "no", own->first_line);
    if (head->has_period && head->period > INT64_MAX)
        return res_fail(err, RES_E_OVERFLOW, "the period does not fit in 64 bits");
    job->lacks_times |= !head->has_time;
    job->sample_count++;
    job->steps_back += head->time_ns < job->previous_ns;
    job->previous_ns = head->time_ns;
    if (head->time_ns < job->info.origin_ns)
        job->info.origin_ns = head->time_ns;
    if (head->time_ns > job->latest_ns)
        job->latest_ns = head->time_ns;
    RES_TRY(find_thread_name(job, head, &index, err));
    return head->pid != RES_NO_ID && head->pid == head->tid
               ? res_map_put(&job->process_names, (uint64_t)head->pid, index, err)
               : RES_OK;
}

typedef res_status sample_reader(import *job, const res_script_scanner *scanner, res_error *err);

static res_status read_samples(import *job, res_script_scanner *scanner, sample_reader *read,
                               res_error *err)
{
    for (;;) {
        RES_TRY(res_script_scanner_next(scanner, err));
        if (!scanner->line)
            return RES_OK;
        res_status status = read(job, scanner, err);
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, job->input->name, scanner->line);
            return status;
        }
    }
}

/* perf sorts its samples by time, but --deltatime prints the gaps between them, from 0. */
static bool has_deltas(const import *job)
{
    return !job->info.origin_ns && job->steps_back > 1 && job->steps_back * 10 > job->sample_count;
}

static res_status survey(import *job, res_error *err)
{
    res_input quiet = *job->input; /* progress is that of the second reading */
    quiet.opts.listener = (res_listener){0};
    RES_SCOPED(res_script_scanner_deinit) res_script_scanner scanner = {res_lines_of(&quiet)};
    job->info.origin_ns = UINT64_MAX;
    RES_TRY(read_header(job, err));
    RES_TRY(read_samples(job, &scanner, survey_sample, err));
    if (job->info.origin_ns == UINT64_MAX)
        return res_fail(err, RES_E_FORMAT, "%s: holds no whole sample of perf script",
                        job->input->name);
    job->had_deltas = !job->lacks_times && has_deltas(job);
    job->lacks_times |= job->had_deltas;
    if (job->lacks_times)
        job->info.origin_ns = job->latest_ns = 0;
    return RES_OK;
}

/* ---- Writing ---- */

/* False if it is none of the kernel's generic events. */
static bool find_generic(const event *own, struct perf_event_attr *attr)
{
    char bare[RES_PERF_NAME_CAPACITY];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(own->name, ":/"), own->name);
    return res_perf_generic_find(bare, attr);
}

static bool is_clock(const event *own)
{
    struct perf_event_attr attr = {0};
    return find_generic(own, &attr) && res_perf_is_clock(&attr);
}

/* The text does not say which event was asked for first, unless it has a header. */
static const event *default_event(const import *job)
{
    const event *chosen = NULL;
    for (const event *own = job->events.items; own < job->events.items + job->events.count; own++) {
        if (!own->first_line)
            continue;
        if (own->period || own->frequency_hz || is_clock(own) || strstr(own->name, "cycles"))
            return own;
        chosen = chosen ? chosen : own;
    }
    return chosen;
}

static res_status begin_run(import *job, res_error *err)
{
    const event *first = default_event(job);
    RES_TRY(res_writer_begin_run(job->writer, &job->info, &job->run, err));
    for (const event *own = job->events.items; own < job->events.items + job->events.count; own++) {
        bool is_weighed = own->has_periods || own->period || !own->first_line;
        res_event described = {
            RES_SIZE(res_event),   .flags = own == first ? RES_EVENT_DEFAULT : 0,
            .name = own->name,     .unit = is_weighed && is_clock(own) ? "nanoseconds" : "count",
            .period = own->period, .frequency_hz = own->frequency_hz};
        uint32_t index;
        RES_TRY(res_writer_add_event(job->writer, job->run, &described, &index, err));
        struct perf_event_attr attr = {0};
        if (!is_weighed && (find_generic(own, &attr) || !strchr(own->name, ':')))
            RES_TRY(res_note_in_run(job->input, job->writer, job->run, err,
                                    "no period is printed for %s, so each sample weighs 1",
                                    own->name));
    }
    if (job->started)
        RES_TRY(res_writer_add_property(job->writer, job->run, RES_PROPERTY_STARTED, job->started,
                                        err));
    if (job->recorder)
        RES_TRY(res_writer_add_property(job->writer, job->run, RES_PROPERTY_RECORDER, job->recorder,
                                        err));
    return RES_OK;
}

static res_status add_thread(import *job, const res_script_head *head, uint32_t *id, res_error *err)
{
    uint32_t name;
    if (!head->has_id && res_slice_is_empty(head->thread_name))
        return RES_OK;
    RES_TRY(find_thread_name(job, head, &name, err));
    uint32_t process_name = name;
    if (head->pid != head->tid)
        res_map_get(&job->process_names, (uint64_t)head->pid, &process_name);
    res_thread thread = {head->pid, head->tid, job->thread_names.entries.items[name],
                         job->thread_names.entries.items[process_name]};
    return res_writer_add_thread(job->writer, job->run, &thread, id, err);
}

static res_status write_sample(import *job, const res_script_scanner *scanner, res_error *err)
{
    const res_script_head *head = &scanner->head;
    res_sample sample = {.time_ns = head->time_ns, .cpu = head->cpu};
    RES_TRY(find_event_of(job, head, &sample.event, err));
    uint64_t period = head->has_period ? head->period : job->events.items[sample.event].period;
    sample.value = period || head->has_period ? (int64_t)period : 1;
    job->stacks.has_others |= head->has_others;
    RES_TRY(add_thread(job, head, &sample.thread, err));
    RES_TRY(res_script_stacks_add(&job->stacks, scanner->frames.items, scanner->frames.count,
                                  &sample.stack, err));
    if (!job->lacks_times)
        return res_writer_add_sample(job->writer, job->run, &sample, err);
    res_sum sum = {sample.value, 1, sample.thread, sample.stack};
    return res_writer_add_sum(job->writer, job->run, sample.event, &sum, err);
}

static res_status end_run(import *job, const res_script_scanner *scanner, res_error *err)
{
#define NOTE(...) RES_TRY(res_note_in_run(job->input, job->writer, job->run, err, __VA_ARGS__))
    res_run_outcome outcome = {RES_SIZE(res_run_outcome),
                               .flags = (scanner->stray_lines ? RES_RUN_DAMAGED : 0) |
                                        (scanner->cut_line ? RES_RUN_UNFINISHED : 0),
                               .elapsed_ns = job->latest_ns - job->info.origin_ns,
                               .lost_samples = scanner->lost_samples,
                               .cut_stacks = scanner->is_last_stack_cut};
    if (scanner->stray_lines)
        NOTE("line %" PRIu64 ": neither a sample nor one of its frames; skipped %" PRIu64
             " such line%s",
             scanner->first_stray_line, scanner->stray_lines, res_plural(scanner->stray_lines));
    if (scanner->cut_line)
        NOTE("line %" PRIu64 ": the file ends within a sample, which is left out",
             scanner->cut_line);
    if (!scanner->has_heads && scanner->spare_blank_pairs)
        NOTE("left out %" PRIu64 " sample%s without frames, going by the empty lines; perf script "
             "-F +tid keeps them",
             scanner->spare_blank_pairs, res_plural(scanner->spare_blank_pairs));
    if (scanner->header_count > 1)
        NOTE("%" PRIu64 " recordings were joined, and add up to one run", scanner->header_count);
    if (job->has_nameless_samples && job->listed_count > 1)
        NOTE("the header lists %zu events, which are added up; perf script -F +event keeps them "
             "apart",
             job->listed_count);
    if (job->had_deltas)
        NOTE("the times keep going back, as with --deltatime, and are left out");
    if (scanner->record_lines)
        NOTE("skipped %" PRIu64 " PERF_RECORD line%s", scanner->record_lines,
             res_plural(scanner->record_lines));
    if (scanner->other_lines || job->stacks.has_others)
        NOTE("not decoded: further fields, such as payloads, data addresses or registers");
    if (!job->stacks.has_symbols)
        NOTE("no function is named; perf script -F +ip,+sym,+dso prints them");
    if (job->stacks.lacks_holder)
        NOTE("some functions that perf calls inlined have no module; perf script --no-inline "
             "prints it");
    return res_writer_end_run(job->writer, job->run, &outcome, err);
#undef NOTE
}

res_status res_perfscript_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(import_deinit) import job = {input, writer};
    job.info =
        (res_run_info){RES_SIZE(res_run_info), .id = res_input_run_id(input), .tool = "perf"};
    job.stacks = (res_script_stacks){writer, &job.thread_names};
    RES_TRY(survey(&job, err));
    RES_TRY(begin_run(&job, err));
    RES_SCOPED(res_script_scanner_deinit) res_script_scanner scanner = {res_lines_of(input)};
    RES_TRY(read_samples(&job, &scanner, write_sample, err));
    return end_run(&job, &scanner, err);
}
