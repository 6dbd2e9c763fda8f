/* A recording's events as a run's, and their names where the file does not list them. */
#include "importers/perf_data/recording.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const HARDWARE[] = {"cycles",
                                       "instructions",
                                       "cache-references",
                                       "cache-misses",
                                       "branches",
                                       "branch-misses",
                                       "bus-cycles",
                                       "stalled-cycles-frontend",
                                       "stalled-cycles-backend",
                                       "ref-cycles"};
static const char *const SOFTWARE[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
static const char *const CACHES[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const CACHE_USES[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

/* ---- Tracepoints ---- */

void res_perf_name_tracepoint(res_perf_recording *recording, uint64_t id, const char *name)
{
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        const struct perf_event_attr *attr = &event->layout.attr;
        if (!event->name && attr->type == PERF_TYPE_TRACEPOINT && attr->config == id && *name)
            event->name = name;
    }
}

static const char *take_word(res_perf_cursor *in)
{
    const uint8_t *word = res_perf_take(in, strnlen((const char *)in->at, in->left) + 1, 1);
    return word ? (const char *)word : "";
}

/* Each format is a copy of the tracepoint's `format` file in tracefs. */
static res_status read_formats(res_perf_recording *recording, const char *system,
                               res_perf_cursor *in, res_error *err)
{
    for (uint32_t count = res_perf_u32(in); count && !in->is_overrun; count--) {
        const char *format;
        char name[512];
        uint64_t id;
        RES_TRY(res_perf_keep_text(recording, res_perf_part(in, res_perf_u64(in)), &format, err));
        if (sscanf(format, "name: %511s ID: %" SCNu64, name, &id) != 2)
            continue;
        const char *full_name = res_arena_printf(&recording->arena, "%.255s:%s", system, name);
        if (!full_name)
            return res_fail_memory(err);
        res_perf_name_tracepoint(recording, id, full_name);
    }
    return RES_OK;
}

res_status res_perf_read_tracing_data(res_perf_recording *recording, res_perf_cursor *in,
                                      res_error *err)
{
    take_word(in);           /* the signature and the version */
    res_perf_take(in, 6, 1); /* the byte order, and the sizes of a long and a page */
    for (int header = 0; header < 2; header++) {
        take_word(in);
        res_perf_take(in, res_perf_u64(in), 1);
    }
    RES_TRY(read_formats(recording, "ftrace", in, err));
    for (uint32_t systems = res_perf_u32(in); systems && !in->is_overrun; systems--)
        RES_TRY(read_formats(recording, take_word(in), in, err));
    return RES_OK;
}

/* ---- Events ---- */

static const char *plain_name(res_arena *arena, const struct perf_event_attr *attr)
{
    uint64_t config = attr->config;
    uint32_t generic =
        (uint32_t)config; /* on a hybrid CPU, the upper half picks the kind of core */
    uint8_t cache = (uint8_t)generic;
    uint8_t use = (uint8_t)(generic >> 8);
    if (attr->type == PERF_TYPE_HARDWARE && generic < RES_COUNT_OF(HARDWARE))
        return HARDWARE[generic];
    if (attr->type == PERF_TYPE_SOFTWARE && config < RES_COUNT_OF(SOFTWARE))
        return SOFTWARE[config];
    if (attr->type == PERF_TYPE_HW_CACHE && cache < RES_COUNT_OF(CACHES) &&
        use < RES_COUNT_OF(CACHE_USES) && generic >> 16 < 2)
        return res_arena_printf(arena, "%s-%s", CACHES[cache], CACHE_USES[use][generic >> 16]);
    if (attr->type == PERF_TYPE_RAW)
        return res_arena_printf(arena, "raw 0x%" PRIx64, config);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return res_arena_printf(arena, "tracepoint %" PRIu64, config);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return "breakpoint";
    return res_arena_printf(arena, "type %u config 0x%" PRIx64, attr->type, config);
}

/* NULL if memory runs out. */
static const char *make_up_name(res_arena *arena, const struct perf_event_attr *attr)
{
    const char *name = plain_name(arena, attr);
    const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
    if (!name || (!*mode && !attr->precise_ip))
        return name;
    return res_arena_printf(arena, "%s:%s%.*s", name, mode, (int)attr->precise_ip, "ppp");
}

static res_event describe(const res_perf_event *event)
{
    const struct perf_event_attr *attr = &event->layout.attr;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                         attr->config == PERF_COUNT_SW_TASK_CLOCK);
    return (res_event){RES_SIZE(res_event),
                       .flags = RES_EVENT_PERF | (attr->exclude_kernel ? RES_EVENT_NO_KERNEL : 0) |
                                (attr->exclude_user ? RES_EVENT_NO_USER : 0),
                       .name = event->name,
                       .unit = is_clock ? "nanoseconds" : "count",
                       .kind = is_clock ? RES_KIND_CPU_TIME : RES_KIND_OTHER,
                       .period = attr->freq ? 0 : attr->sample_period,
                       .frequency_hz = attr->freq ? attr->sample_freq : 0,
                       .group = event->group,
                       .perf_type = attr->type,
                       .perf_config = attr->config};
}

res_status res_perf_write_events(res_perf_recording *recording, res_writer *writer, uint32_t run,
                                 res_error *err)
{
    bool has_default = false;
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_event *event = &recording->events.items[i];
        if (!event->name && !(event->name = make_up_name(&recording->arena, &event->layout.attr)))
            return res_fail_memory(err);
        res_event described = describe(event);
        if (event->has_samples && !has_default)
            described.flags |= RES_EVENT_DEFAULT;
        has_default |= event->has_samples;
        RES_TRY(res_writer_add_event(writer, run, &described, &event->layout.event, err));
    }
    return RES_OK;
}
