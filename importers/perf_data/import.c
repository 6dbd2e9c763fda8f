/* perf.data as an input: one run, by way of the collector's pipeline. */
#include "format_support/importer.h"

#include "capture/records/host.h"
#include "capture/symbols/elf_file.h"
#include "capture/unwind/registers.h"
#include "format_support/export_origin.h"
#include "importers/perf_data/events.h"
#include "importers/perf_data/header.h"
#include "importers/perf_data/reader.h"
#include "support/advice.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

RES_DECLARE_IMPORTER(perf);

RES_DEFINE_SCOPED(res_pipeline, res_pipeline_destroy)

typedef struct import {
    res_perf_recording recording;
    res_perf_reader reader;
    res_writer *writer;
    uint32_t run;
    struct utsname machine; /* ours */
    bool is_same_host;
    struct timespec written;
} import;

static void import_deinit(import *job)
{
    res_perf_reader_close(&job->reader);
    res_perf_recording_close(&job->recording);
}

/* ---- Whether this machine's files and kernel are the recorded ones ---- */

static void compare_with_host(import *job)
{
    res_run_info *info = &job->recording.info;
    struct stat status;
    if (fstat(job->recording.input->fd, &status) == 0)
        job->written = status.st_mtim;
    uname(&job->machine);
    job->is_same_host =
        info->host ? res_text_equals(info->host, job->machine.nodename) &&
                         (!info->kernel || res_text_equals(info->kernel, job->machine.release))
                   : job->reader.maps_our_files;
    if (!info->architecture && job->is_same_host)
        info->architecture = job->machine.machine;
}

static bool is_running_kernel(const import *job)
{
    uint8_t bytes[RES_BUILD_ID_BYTES];
    char ours[RES_BUILD_ID_CAPACITY];
    res_build_id_spell(bytes, res_host_kernel_build_id(bytes), ours);
    if (*job->recording.kernel_build_id && *ours)
        return res_text_equals(job->recording.kernel_build_id, ours);
    struct sysinfo system;
    return job->is_same_host && sysinfo(&system) == 0 &&
           job->written.tv_sec >= time(NULL) - system.uptime;
}

/* The user's table, else this kernel's own, else the copy in perf's build-id cache, else NULL. */
static res_status find_kallsyms(import *job, const char **out, res_error *err)
{
    res_perf_recording *recording = &job->recording;
    const char *home = getenv("HOME");
    *out = recording->input->opts.kallsyms;
    if (!*out && is_running_kernel(job) && res_host_shows_kernel_addresses())
        *out = RES_HOST_KALLSYMS;
    if (*out || !home || !*recording->kernel_build_id)
        return RES_OK;
    const char *cached = res_arena_printf(&recording->arena, "%s/.debug/%s/%s/kallsyms", home,
                                          RES_KERNEL_NAME, recording->kernel_build_id);
    if (!cached)
        return res_fail_memory(err);
    *out = access(cached, R_OK) == 0 ? cached : NULL;
    return RES_OK;
}

/* ---- The run ---- */

/* Where the profiled command starts in perf's own command line; 0 if there is none. */
static size_t find_command(const res_run_info *info, const char *program)
{
    enum { LONGEST_TASK_NAME = 15 };
    for (size_t i = 2; i + 1 < info->command_count; i++) {
        if (res_text_equals(info->command[i], "--"))
            return i + 1;
    }
    for (size_t i = 2; program && i < info->command_count; i++) {
        bool names_output = res_text_equals(info->command[i - 1], "-o");
        if (!names_output &&
            strncmp(res_base_name(info->command[i]), program, LONGEST_TASK_NAME) == 0)
            return i;
    }
    return 0;
}

static res_status add_perf_command(import *job, size_t word_count, res_error *err)
{
    RES_AUTO_VEC res_bytes line = {0};
    for (size_t i = 0; i < word_count; i++) {
        const char *word = job->recording.info.command[i];
        RES_TRY(res_vec_append(&line, word, strlen(word), err));
        RES_TRY(res_vec_push(&line, i + 1 < word_count ? ' ' : '\0', err));
    }
    return res_writer_add_property(job->writer, job->run, RES_PROPERTY_RECORDER, (char *)line.items,
                                   err);
}

static res_status begin_run(import *job, res_error *err)
{
    res_perf_recording *recording = &job->recording;
    res_run_info info = recording->info;
    info.id = res_input_spot_run_id(recording->input);
    info.origin_ns = job->reader.earliest_ns;
    if (recording->clock_unix_ns && info.origin_ns)
        info.start_unix_ns =
            (int64_t)(recording->clock_unix_ns + info.origin_ns - recording->clock_ns);
    if (!info.tool)
        info.tool = "perf";
    /* Our own exports begin with these, and then "--". */
    enum { ORIGIN_WORD = 2, EXPORT_WORDS = 4 };
    const char *origin = info.command_count >= EXPORT_WORDS
                             ? res_origin_parse(info.command[ORIGIN_WORD], &info.id)
                             : NULL;
    size_t perf_words = origin ? EXPORT_WORDS : find_command(&info, job->reader.first_program);
    if (perf_words) {
        info.command += perf_words;
        info.command_count -= perf_words;
    }
    RES_TRY(res_writer_begin_run(job->writer, &info, &job->run, err));
    RES_TRY(res_perf_write_events(recording, job->writer, job->run, err));
    for (size_t i = 0; i < recording->properties.count; i++) {
        const res_pair *property = &recording->properties.items[i];
        RES_TRY(
            res_writer_add_property(job->writer, job->run, property->key, property->value, err));
    }
    if (origin)
        RES_TRY(
            res_writer_add_property(job->writer, job->run, RES_PROPERTY_EXPORT_OF, origin, err));
    return perf_words ? add_perf_command(job, origin ? ORIGIN_WORD : perf_words, err) : RES_OK;
}

static void remark_with_name(void *context, const char *text)
{
    const res_input *input = context;
    res_remark(&input->opts.listener, "%s: %s", input->name, text);
}

static res_status start_pipeline(import *job, res_pipeline **pipeline, res_error *err)
{
    const res_perf_recording *recording = &job->recording;
    const res_input *input = recording->input;
    res_pipeline_opts opts = {
        .writer = job->writer,
        .run = job->run,
        .architecture = recording->info.architecture,
        .is_byte_swapped = recording->is_swapped,
        .is_same_host = job->is_same_host,
        /* A recording may well build the programs that it runs, so its end is what counts. */
        .start_unix_ns = res_file_time_ns(job->written),
        .search = {input->opts.symfs, input->opts.flags & RES_IMPORT_DEBUGINFOD},
        .listener = {remark_with_name, .context = (void *)input},
        .cancel = input->opts.cancel};
    RES_TRY(find_kallsyms(job, &opts.kallsyms, err));
    RES_TRY(res_pipeline_create(&opts, pipeline, err));
    for (size_t i = 0; i < recording->events.count; i++)
        RES_TRY(res_pipeline_add_attr(*pipeline, &recording->events.items[i].layout, err));
    for (size_t i = 0; i < recording->build_ids.count; i++) {
        const res_pair *entry = &recording->build_ids.items[i];
        RES_TRY(res_pipeline_add_build_id(*pipeline, entry->key, entry->value, err));
    }
    return RES_OK;
}

/* perf asks for data addresses with every stack copy, but only some events have them. */
static uint64_t filled_fields(const struct perf_event_attr *attr)
{
    uint64_t fields = attr->sample_type;
    bool is_fault =
        attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                             attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                             attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        fields &= ~(uint64_t)PERF_SAMPLE_RAW;
    if (res_perf_may_sample_loads(attr) ||
        (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY))
        fields &= ~(uint64_t)(PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE);
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        fields &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    if (fields & PERF_SAMPLE_STACK_USER)
        fields &= ~(uint64_t)(PERF_SAMPLE_REGS_USER |
                              (is_fault ? 0 : PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC));
    return fields;
}

static res_status note_undecoded(import *job, res_pipeline *pipeline, res_error *err)
{
    res_perf_recording *recording = &job->recording;
    uint64_t fields = 0;
    bool has_trace_fields = false;
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct perf_event_attr *attr = &recording->events.items[i].layout.attr;
        fields |= filled_fields(attr);
        has_trace_fields |=
            attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW;
    }
    const char *architecture = recording->info.architecture;
    bool can_unwind = architecture && res_machine_find(architecture, false);
    char trailing[64];
    snprintf(trailing, sizeof trailing, "%" PRIu64 " byte%s after the end of the recording",
             recording->trailing_bytes, res_plural(recording->trailing_bytes));
    const struct {
        bool is_there;
        const char *name;
    } parts[] = {
        {job->reader.has_aux_traces || fields & PERF_SAMPLE_AUX, "AUX traces"},
        {fields & PERF_SAMPLE_BRANCH_STACK, "branch stacks"},
        {fields & PERF_SAMPLE_RAW, "raw payloads"},
        {fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR), "data addresses"},
        {fields & PERF_SAMPLE_DATA_SRC, "data sources"},
        {fields & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE), "page sizes"},
        {fields & PERF_SAMPLE_TRANSACTION, "transaction flags"},
        {fields & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER), "registers"},
        {fields & PERF_SAMPLE_WEIGHT_TYPE, "latencies"},
        {fields & PERF_SAMPLE_STACK_USER && !can_unwind, "stack copies of this architecture"},
        {job->reader.ends_in_text, "the text after the last record"},
        {recording->trailing_bytes, trailing},
        {has_trace_fields && res_field_request_is_empty(&recording->fields),
         "the fields of tracepoints; " RES_ADVICE_NAME_FIELDS},
    };
    const char *text = NULL;
    for (size_t i = 0; i < RES_COUNT_OF(parts); i++) {
        if (parts[i].is_there &&
            !(text = res_arena_printf(&recording->arena, "%s%s%s", text ? text : "not decoded",
                                      text ? ", " : ": ", parts[i].name)))
            return res_fail_memory(err);
    }
    return text ? res_pipeline_note(pipeline, text, err) : RES_OK;
}

static res_status note_fault(import *job, res_pipeline *pipeline, res_error *err)
{
    const char *text = res_arena_printf(
        &job->recording.arena, "%s; using the records that are whole", job->reader.fault.message);
    if (!text)
        return res_fail_memory(err);
    return res_pipeline_note(pipeline, text, err);
}

static res_status convert(import *job, const res_input *input, res_error *err)
{
    res_perf_reader *reader = &job->reader;
    RES_TRY(res_perf_recording_open(&job->recording, input, err));
    RES_TRY(res_perf_reader_open(reader, &job->recording, err));
    if (reader->run_flags && !reader->has_samples && !job->recording.counts.count)
        return res_fail(err, RES_E_CORRUPT, "%s, and no sample is intact", reader->fault.message);
    if (job->recording.events.count == 0)
        return res_fail(err, RES_E_CORRUPT, "it describes no event");
    compare_with_host(job);
    RES_TRY(begin_run(job, err));

    RES_SCOPED(res_pipeline_destroy_scoped) res_pipeline *pipeline = NULL;
    RES_TRY(start_pipeline(job, &pipeline, err));
    RES_TRY(res_perf_reader_push_all(reader, pipeline, err));
    if (reader->run_flags)
        RES_TRY(note_fault(job, pipeline, err));
    res_run_outcome outcome = {RES_SIZE(res_run_outcome), .flags = reader->run_flags};
    for (size_t i = 0; i < job->recording.skipped.count; i++) {
        outcome.flags |= RES_RUN_DAMAGED;
        RES_TRY(res_pipeline_note(pipeline, job->recording.skipped.items[i], err));
    }
    RES_TRY(note_undecoded(job, pipeline, err));
    RES_TRY(res_pipeline_finish(pipeline, &outcome, err));
    if (res_pipeline_latest_ns(pipeline) > reader->earliest_ns)
        outcome.elapsed_ns = res_pipeline_latest_ns(pipeline) - reader->earliest_ns;
    if (job->recording.counted_ns)
        outcome.elapsed_ns = job->recording.counted_ns;
    return res_writer_end_run(job->writer, job->run, &outcome, err);
}

res_status res_perf_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(import_deinit) import job = {.writer = writer};
    res_status status = convert(&job, input, err);
    if (status != RES_OK)
        res_error_prefix(err, "%s", input->name);
    return status;
}
