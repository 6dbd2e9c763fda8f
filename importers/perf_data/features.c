#include "importers/perf_data/features.h"

#include "capture/records/host.h"
#include "capture/symbols/elf_file.h"
#include "importers/perf_data/events.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_TOTAL_MEM = 10,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_GROUP_DESC = 17,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_SIMPLEPERF_META_INFO = 129
};

static res_status read_string(res_perf_recording *recording, res_perf_cursor *in, const char **out,
                              res_error *err)
{
    return res_perf_keep_text(recording, res_perf_part(in, res_perf_u32(in)), out, err);
}

/* `value` is NULL if memory ran out. */
static res_status add_property(res_perf_recording *recording, const char *key, const char *value,
                               res_error *err)
{
    if (!value)
        return res_fail_memory(err);
    return res_vec_push(&recording->properties, ((res_pair){key, value}), err);
}

res_status res_perf_read_build_id(res_perf_recording *recording, uint16_t misc, res_perf_cursor *in,
                                  res_error *err)
{
    enum { FIELD_BYTES = 24, MISC_HAS_SIZE = 1 << 15 };
    res_perf_u32(in);
    const uint8_t *bytes = res_perf_take(in, FIELD_BYTES, 1);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!bytes || mode > PERF_RECORD_MISC_USER)
        return RES_OK;
    size_t size = misc & MISC_HAS_SIZE ? bytes[RES_BUILD_ID_BYTES] : RES_BUILD_ID_BYTES;
    while (!(misc & MISC_HAS_SIZE) && size && memcmp(bytes + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    char *text;
    res_pair entry;
    RES_TRY(res_arena_allocate(&recording->arena, &text, RES_BUILD_ID_CAPACITY, err));
    RES_TRY(res_perf_keep_text(recording, *in, &entry.key, err));
    res_build_id_spell(bytes, size <= RES_BUILD_ID_BYTES ? (ssize_t)size : 0, text);
    entry.value = text;
    if (mode == PERF_RECORD_MISC_KERNEL && (res_text_starts_with(entry.key, RES_KERNEL_NAME) ||
                                            strstr(res_base_name(entry.key), "vmlinux"))) {
        entry.key = RES_KERNEL_NAME;
        recording->kernel_build_id = entry.value;
    }
    return res_vec_push(&recording->build_ids, entry, err);
}

static res_status read_build_ids(res_perf_recording *recording, res_perf_cursor *in, res_error *err)
{
    while (in->left) {
        res_perf_u32(in);
        uint16_t misc = res_perf_u16(in);
        res_perf_cursor entry =
            res_perf_part(in, res_perf_u16(in) - sizeof(struct perf_event_header));
        RES_TRY(res_perf_read_build_id(recording, misc, &entry, err));
        in->is_overrun |= entry.is_overrun;
    }
    return RES_OK;
}

static res_status read_command(res_perf_recording *recording, res_perf_cursor *in, res_error *err)
{
    uint32_t count = res_perf_u32(in);
    if (count > in->left / 4) {
        in->is_overrun = true;
        return RES_OK;
    }
    const char **words;
    RES_TRY(res_arena_allocate(&recording->arena, &words, count, err));
    for (uint32_t i = 0; i < count; i++)
        RES_TRY(read_string(recording, in, &words[i], err));
    recording->info.command = words;
    recording->info.command_count = count;
    return RES_OK;
}

static res_status read_event_names(res_perf_recording *recording, res_perf_cursor *in,
                                   res_error *err)
{
    uint32_t count = res_perf_u32(in);
    uint32_t attr_size = res_perf_u32(in);
    for (uint32_t i = 0; i < count && !in->is_overrun; i++) {
        res_perf_take(in, attr_size, 1);
        uint64_t id_count = res_perf_u32(in);
        const char *name;
        RES_TRY(read_string(recording, in, &name, err));
        res_perf_cursor ids = res_perf_part(in, id_count * 8);
        res_perf_event *event =
            id_count ? res_perf_event_by_id(recording, res_perf_u64(&ids)) : NULL;
        if (!event && count == recording->events.count)
            event = &recording->events.items[i];
        if (event && *name)
            event->name = name;
    }
    return RES_OK;
}

static void read_groups(res_perf_recording *recording, res_perf_cursor *in)
{
    uint32_t count = res_perf_u32(in);
    for (uint32_t group = 0; group < count && group < RES_MAX_EVENTS && !in->is_overrun; group++) {
        res_perf_take(in, res_perf_u32(in), 1);
        uint64_t leader = res_perf_u32(in);
        uint64_t end = leader + res_perf_u32(in);
        for (uint64_t i = leader; i < end && i < recording->events.count; i++)
            recording->events.items[i].group = group + 1;
    }
}

static res_status read_version(res_perf_recording *recording, res_perf_cursor *in, res_error *err)
{
    const char *version;
    RES_TRY(read_string(recording, in, &version, err));
    recording->info.tool =
        *version ? res_arena_printf(&recording->arena, "perf %s", version) : "perf";
    return recording->info.tool ? RES_OK : res_fail_memory(err);
}

static res_status read_cpu_id(res_perf_recording *recording, res_perf_cursor *in, res_error *err)
{
    const char *id;
    RES_TRY(read_string(recording, in, &id, err));
    return add_property(recording, RES_PROPERTY_CPU_ID, id, err);
}

static res_status read_memory_size(res_perf_recording *recording, res_perf_cursor *in,
                                   res_error *err)
{
    const char *size = res_arena_printf(&recording->arena, "%" PRIu64 " kB", res_perf_u64(in));
    return add_property(recording, RES_PROPERTY_MEMORY, size, err);
}

static res_status read_feature(res_perf_recording *recording, uint64_t feature, res_perf_cursor *in,
                               res_error *err)
{
    res_run_info *info = &recording->info;
    if (in->left == 0) /* perf had nothing to say, or failed to find it out */
        return RES_OK;
    switch (feature) {
    case RES_PERF_FEATURE_TRACING_DATA:
        return res_perf_read_tracing_data(recording, in, err);
    case FEATURE_BUILD_ID:
        return read_build_ids(recording, in, err);
    case RES_PERF_FEATURE_HOSTNAME:
        return read_string(recording, in, &info->host, err);
    case FEATURE_OSRELEASE:
        return read_string(recording, in, &info->kernel, err);
    case FEATURE_VERSION:
        return read_version(recording, in, err);
    case FEATURE_ARCH:
        return read_string(recording, in, &info->architecture, err);
    case FEATURE_CPUDESC:
        return read_string(recording, in, &info->cpu_model, err);
    case FEATURE_CPUID:
        return read_cpu_id(recording, in, err);
    case FEATURE_TOTAL_MEM:
        return read_memory_size(recording, in, err);
    case FEATURE_CMDLINE:
        return read_command(recording, in, err);
    case FEATURE_EVENT_DESC:
        return read_event_names(recording, in, err);
    case FEATURE_NRCPUS:
        res_perf_u32(in); /* those that are offline too */
        info->cpu_count = res_perf_u32(in);
        return RES_OK;
    case FEATURE_GROUP_DESC:
        read_groups(recording, in);
        return RES_OK;
    case FEATURE_DIR_FORMAT:
        recording->is_folder = true;
        return RES_OK;
    case FEATURE_CLOCK_DATA:
        res_perf_take(in, 2, 4); /* its version and the clock's id */
        recording->clock_unix_ns = res_perf_u64(in);
        recording->clock_ns = res_perf_u64(in);
        return RES_OK;
    case FEATURE_SIMPLEPERF_META_INFO:
        info->tool = "simpleperf";
        return RES_OK;
    default:
        return RES_OK;
    }
}

static const char *describe_damage(uint64_t feature)
{
    switch (feature) {
    case RES_PERF_FEATURE_TRACING_DATA:
        return "the formats of tracepoints are damaged, so some may lack their names";
    case FEATURE_BUILD_ID:
        return "the list of build ids is damaged, so some binaries may not be found";
    case FEATURE_EVENT_DESC:
    case FEATURE_GROUP_DESC:
        return "the list of events is damaged, so some may lack their names or groups";
    default:
        return "a detail of the machine or the command is damaged, and left out";
    }
}

res_status res_perf_read_feature(res_perf_recording *recording, uint64_t feature, uint64_t offset,
                                 res_perf_cursor in, res_error *err)
{
    const res_perf_recording before = *recording;
    RES_TRY(read_feature(recording, feature, &in, err));
    if (!in.is_overrun)
        return RES_OK;
    /* The whole entries of a list stay, but not half a detail. */
    recording->info = before.info;
    recording->properties.count = before.properties.count;
    recording->clock_unix_ns = before.clock_unix_ns;
    return res_perf_skip(recording, offset, describe_damage(feature), err);
}
