/* What surrounds the records: the header, the events' attributes and the features. */
#include "exporters/perf_data/recording.h"

#include "format_support/export_origin.h"

#include <string.h>
#include <time.h>

/* "PERFILE2" in the writer's byte order. */
static const uint64_t MAGIC = 0x32454c4946524550;

/* Long enough for every field that is set, and short enough for any perf since 4.1. */
enum { ATTR_BYTES = PERF_ATTR_SIZE_VER5 };

enum { RECORD_ATTR = 64, RECORD_BUILD_ID = 67, RECORD_EVENT_UPDATE = 78, RECORD_FEATURE = 80 };
enum { UPDATE_NAME = 2, MISC_BUILD_ID_SIZE = 1 << 15, MAX_COMMAND_WORDS = 4096 };

typedef enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_CLOCK = 29,
    FEATURE_END
} feature;

typedef struct section {
    uint64_t offset;
    uint64_t size;
} section;

typedef struct file_header {
    uint64_t magic;
    uint64_t size;
    uint64_t attr_size;
    section attrs;
    section data;
    section unused;
    unsigned long features[32 / sizeof(long)];
} file_header;

static void put_u32(res_perf_sink *sink, size_t value)
{
    res_perf_put(sink, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void put_u64(res_perf_sink *sink, uint64_t value)
{
    res_perf_put(sink, &value, sizeof value);
}

static void put_string(res_perf_sink *sink, const char *text)
{
    put_u32(sink, res_perf_name_size(text));
    res_perf_put_name(sink, text);
}

static void put_attr(res_perf_sink *sink, const res_perf_output_event *event)
{
    struct perf_event_attr attr = event->attr;
    attr.size = ATTR_BYTES;
    res_perf_put(sink, &attr, ATTR_BYTES);
}

/* ---- Features ---- */

static void put_build_ids(const res_perf_layout *layout, res_perf_sink *sink, uint32_t type)
{
    for (size_t i = 0; i < layout->maps.count; i++) {
        const res_perf_map *map = &layout->maps.items[i];
        if (!map->name || !map->build_id_size)
            continue;
        struct {
            int32_t machine;
            uint8_t bytes[RES_PERF_BUILD_ID_BYTES];
            uint8_t size[4];
        } entry = {.machine = -1, .size = {map->build_id_size}};
        memcpy(entry.bytes, map->build_id, sizeof entry.bytes);
        /* Here the kernel goes without its anchor. */
        const char *name = map->is_kernel && map->file_offset ? "[kernel.kallsyms]" : map->name;
        uint32_t mode = map->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
        res_perf_put_header(sink, type, mode | MISC_BUILD_ID_SIZE,
                            sizeof entry + res_perf_name_size(name));
        res_perf_put(sink, &entry, sizeof entry);
        res_perf_put_name(sink, name);
    }
}

static void put_events(const res_perf_output *recording, res_perf_sink *sink)
{
    put_u32(sink, recording->events.count);
    put_u32(sink, ATTR_BYTES);
    for (size_t i = 0; i < recording->events.count; i++) {
        put_attr(sink, &recording->events.items[i]);
        put_u32(sink, 1);
        put_string(sink, recording->events.items[i].name);
        put_u64(sink, i + 1);
    }
}

/* Readers expect the recorder's own words, and the profiled command after "--". */
static void put_command(const res_catalog *catalog, const res_run_info *info, res_perf_sink *sink)
{
    char origin[RES_ORIGIN_SIZE];
    const char *const writer[] = {"libresult", "export", res_origin_format(catalog, origin), "--"};
    size_t count =
        info->command_count < MAX_COMMAND_WORDS ? info->command_count : MAX_COMMAND_WORDS;
    put_u32(sink, RES_COUNT_OF(writer) + count);
    for (size_t i = 0; i < RES_COUNT_OF(writer); i++)
        put_string(sink, writer[i]);
    for (size_t i = 0; i < count; i++)
        put_string(sink, info->command[i]);
}

/* Writes nothing for a feature that is unknown. Those about the machine are the first run's. */
static void put_feature(const res_perf_output *recording, feature which, res_perf_sink *sink)
{
    const res_run_info *info =
        res_run_get_info(res_result_run(recording->result, recording->runs.items[0]));
    const char *texts[FEATURE_END] = {[FEATURE_HOST] = info->host,
                                      [FEATURE_KERNEL] = info->kernel,
                                      [FEATURE_ARCHITECTURE] = info->architecture,
                                      [FEATURE_CPU_MODEL] = info->cpu_model};
    if (texts[which] && texts[which][0]) {
        put_string(sink, texts[which]);
    } else if (which == FEATURE_BUILD_ID) {
        put_build_ids(&recording->layout, sink, 0);
    } else if (which == FEATURE_CPU_COUNT && info->cpu_count) {
        put_u32(sink, info->cpu_count);
        put_u32(sink, info->cpu_count);
    } else if (which == FEATURE_COMMAND) {
        put_command(recording->catalog, info, sink);
    } else if (which == FEATURE_EVENTS) {
        put_events(recording, sink);
    } else if (which == FEATURE_CLOCK && recording->has_timeline && info->start_unix_ns > 0) {
        const uint32_t version_and_clock[] = {1, CLOCK_MONOTONIC};
        res_perf_put(sink, version_and_clock, sizeof version_and_clock);
        put_u64(sink, (uint64_t)info->start_unix_ns);
        put_u64(sink, info->origin_ns);
    }
}

static uint64_t feature_size(const res_perf_output *recording, feature which)
{
    res_perf_sink measure = {0};
    put_feature(recording, which, &measure);
    return measure.size;
}

/* ---- A file ---- */

static void put_feature_sections(const res_perf_output *recording, res_perf_sink *sink)
{
    section next = {sink->size};
    for (feature which = 0; which < FEATURE_END; which++)
        next.offset += feature_size(recording, which) ? sizeof next : 0;
    for (feature which = 0; which < FEATURE_END; which++) {
        next = (section){next.offset + next.size, feature_size(recording, which)};
        if (next.size)
            res_perf_put(sink, &next, sizeof next);
    }
    for (feature which = 0; which < FEATURE_END; which++)
        put_feature(recording, which, sink);
}

/* The header holds the data's size. Measuring it first needs neither memory nor a seek. */
res_status res_perf_write_file(const res_perf_output *recording, FILE *out, res_error *err)
{
    res_perf_sink measure = {0};
    RES_TRY(res_perf_write_data(recording, &measure, err));

    size_t event_count = recording->events.count;
    file_header header = {MAGIC, sizeof header, ATTR_BYTES + sizeof(section)};
    header.attrs =
        (section){sizeof header + event_count * sizeof(uint64_t), event_count * header.attr_size};
    header.data = (section){header.attrs.offset + header.attrs.size, measure.size};
    for (feature which = 0; which < FEATURE_END; which++)
        header.features[0] |= feature_size(recording, which) ? 1UL << which : 0;

    res_perf_sink sink = {out};
    res_perf_put(&sink, &header, sizeof header);
    for (size_t i = 0; i < event_count; i++)
        put_u64(&sink, i + 1);
    for (size_t i = 0; i < event_count; i++) {
        section ids = {sizeof header + i * sizeof(uint64_t), sizeof(uint64_t)};
        put_attr(&sink, &recording->events.items[i]);
        res_perf_put(&sink, &ids, sizeof ids);
    }
    RES_TRY(res_perf_write_data(recording, &sink, err));
    put_feature_sections(recording, &sink);
    return RES_OK;
}

/* ---- A stream ---- */

static void put_feature_record(const res_perf_output *recording, feature which, res_perf_sink *sink)
{
    uint64_t size = feature_size(recording, which);
    size_t padding = (size_t)(-size % 8);
    if (!size || size > RES_PERF_MAX_RECORD_BYTES - 2 * sizeof(uint64_t))
        return;
    res_perf_put_header(sink, RECORD_FEATURE, 0, sizeof(uint64_t) + size + padding);
    put_u64(sink, which);
    put_feature(recording, which, sink);
    res_perf_put(sink, (char[8]){0}, padding);
}

res_status res_perf_write_stream(const res_perf_output *recording, FILE *out, res_error *err)
{
    res_perf_sink sink = {out};
    put_u64(&sink, MAGIC);
    put_u64(&sink, 2 * sizeof(uint64_t));
    for (size_t i = 0; i < recording->events.count; i++) {
        res_perf_put_header(&sink, RECORD_ATTR, 0, ATTR_BYTES + sizeof(uint64_t));
        put_attr(&sink, &recording->events.items[i]);
        put_u64(&sink, i + 1);
    }
    for (feature which = FEATURE_BUILD_ID + 1; which < FEATURE_END; which++)
        put_feature_record(recording, which, &sink);
    for (size_t i = 0; i < recording->events.count; i++) {
        const char *name = recording->events.items[i].name;
        res_perf_put_header(&sink, RECORD_EVENT_UPDATE, 0,
                            2 * sizeof(uint64_t) + res_perf_name_size(name));
        put_u64(&sink, UPDATE_NAME);
        put_u64(&sink, i + 1);
        res_perf_put_name(&sink, name);
    }
    put_build_ids(&recording->layout, &sink, RECORD_BUILD_ID);
    return res_perf_write_data(recording, &sink, err);
}
