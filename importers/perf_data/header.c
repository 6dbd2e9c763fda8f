#include "importers/perf_data/header.h"

#include "format_support/importer.h"
#include "importers/perf_data/counts.h"
#include "importers/perf_data/events.h"
#include "importers/perf_data/features.h"
#include "support/advice.h"

#include <inttypes.h>

RES_DECLARE_IMPORTER(perf);

enum { PIPE_HEADER_BYTES = 16, OLD_HEADER_BYTES = 72, FEATURE_BITS = 256, SECTION_BYTES = 16 };

static const uint64_t MAGIC = 0x32454c4946524550; /* "PERFILE2" in little-endian order */

static uint64_t magic_of(const res_input *input)
{
    return res_perf_u64(&(res_perf_cursor){input->bytes, input->size});
}

static bool is_first_version(const res_input *input)
{
    return input->size >= 8 && memcmp(input->bytes, "PERFFILE", 8) == 0;
}

bool res_perf_recognise(const res_input *input)
{
    return magic_of(input) == MAGIC || magic_of(input) == bswap_64(MAGIC) ||
           is_first_version(input);
}

static res_perf_cursor file_part(const res_perf_recording *recording, uint64_t offset,
                                 uint64_t size)
{
    res_perf_cursor file = {recording->input->bytes, recording->input->size, recording->is_swapped};
    res_perf_take(&file, offset, 1);
    return res_perf_part(&file, size);
}

/* The part of the file that the next offset and size point to. */
static res_perf_cursor read_section(res_perf_recording *recording, res_perf_cursor *in)
{
    uint64_t offset = res_perf_u64(in);
    res_perf_cursor section = file_part(recording, offset, res_perf_u64(in));
    section.is_overrun |= in->is_overrun;
    if (!section.is_overrun && offset + section.left > recording->described_end)
        recording->described_end = offset + section.left;
    return section;
}

static uint64_t offset_of(const res_perf_recording *recording, res_perf_cursor in)
{
    return (uint64_t)(in.at - recording->input->bytes);
}

/* ---- Events ---- */

static uint8_t reverse_bits(uint8_t byte)
{
    unsigned reversed = 0;
    for (unsigned bit = 0; bit < 8; bit++)
        reversed = reversed << 1 | ((unsigned)byte >> bit & 1);
    return (uint8_t)reversed;
}

static void swap_attr(struct perf_event_attr *attr)
{
    /* Compilers of the other byte order also fill bit-fields from the other end of each byte. */
    uint8_t *flags = (uint8_t *)(&attr->read_format + 1);
    for (size_t i = 0; i < 8; i++)
        flags[i] = reverse_bits(flags[i]);
    attr->type = bswap_32(attr->type);
    attr->config = bswap_64(attr->config);
    attr->sample_period = bswap_64(attr->sample_period);
    attr->sample_type = bswap_64(attr->sample_type);
    attr->read_format = bswap_64(attr->read_format);
    attr->bp_type = bswap_32(attr->bp_type);
    attr->bp_addr = bswap_64(attr->bp_addr);
    attr->branch_sample_type = bswap_64(attr->branch_sample_type);
    attr->sample_regs_user = bswap_64(attr->sample_regs_user);
    attr->sample_max_stack = bswap_16(attr->sample_max_stack);
}

/* The size that the attr at the cursor gives itself. */
static uint32_t attr_size(res_perf_cursor in)
{
    res_perf_u32(&in);
    uint32_t size = res_perf_u32(&in);
    return size ? size : PERF_ATTR_SIZE_VER0;
}

static res_status add_event(res_perf_recording *recording, res_perf_cursor attr,
                            res_perf_cursor ids, res_error *err)
{
    if (recording->events.count == RES_MAX_EVENTS)
        return res_fail(err, RES_E_LIMIT, "it has more than the limit of %u events",
                        RES_MAX_EVENTS);
    if (attr.left < PERF_ATTR_SIZE_VER0 || ids.is_overrun)
        return res_fail(err, RES_E_CORRUPT, "an event's description is not whole");
    /* Each id takes eight bytes of the file, and belongs to one event. */
    size_t id_count = ids.left / 8;
    if (recording->events.count && id_count) {
        res_perf_cursor first = ids;
        uint64_t id = res_perf_u64(&first);
        if (id && res_perf_event_by_id(recording, id))
            return res_fail(err, RES_E_CORRUPT, "two events have the id %" PRIu64, id);
    }
    uint64_t *id_array;
    RES_TRY(res_arena_allocate(&recording->arena, &id_array, id_count, err));
    for (size_t i = 0; i < id_count; i++)
        id_array[i] = res_perf_u64(&ids);
    res_perf_event event = {
        {.ids = id_array, .id_count = id_count, .event = (uint32_t)recording->events.count}};
    size_t known_size = sizeof event.layout.attr;
    memcpy(&event.layout.attr, attr.at, attr.left < known_size ? attr.left : known_size);
    if (recording->is_swapped)
        swap_attr(&event.layout.attr);
    RES_TRY(res_vec_push(&recording->events, event, err));
    return res_decoder_add_attr(&recording->decoder, &event.layout, err);
}

static res_status read_events(res_perf_recording *recording, res_perf_cursor table,
                              uint64_t row_size, res_error *err)
{
    if (row_size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES)
        return res_fail(err, RES_E_CORRUPT, "byte 16: the size of an event's description is wrong");
    if (table.is_overrun)
        return res_fail(err, RES_E_CORRUPT, "byte 24: the table of events is past the file's end");
    while (table.left) {
        uint64_t offset = offset_of(recording, table);
        res_perf_cursor attr = res_perf_part(&table, row_size - SECTION_BYTES);
        res_perf_cursor ids = read_section(recording, &table);
        if (attr_size(attr) < attr.left)
            attr.left = attr_size(attr);
        res_status status = add_event(recording, attr, ids, err);
        if (status != RES_OK) {
            res_error_prefix(err, "byte %" PRIu64, offset);
            return status;
        }
    }
    return RES_OK;
}

/* How perf named tracepoints before it had features. */
static res_status read_event_type(res_perf_recording *recording, res_perf_cursor in, res_error *err)
{
    const char *name;
    uint64_t id = res_perf_u64(&in);
    RES_TRY(res_perf_keep_text(recording, in, &name, err));
    res_perf_name_tracepoint(recording, id, name, NULL);
    return RES_OK;
}

static res_status read_event_update(res_perf_recording *recording, res_perf_cursor *in,
                                    res_error *err)
{
    enum { UPDATE_UNIT, UPDATE_SCALE, UPDATE_NAME };
    uint64_t kind = res_perf_u64(in);
    res_perf_event *event = res_perf_event_by_id(recording, res_perf_u64(in));
    if (event && kind == UPDATE_SCALE)
        memcpy(&event->factor, &(uint64_t){res_perf_u64(in)}, sizeof event->factor);
    if (event && kind == UPDATE_UNIT)
        return res_perf_keep_text(recording, *in, &event->unit, err);
    return event && kind == UPDATE_NAME ? res_perf_keep_text(recording, *in, &event->name, err)
                                        : RES_OK;
}

static res_status read_own_record(res_perf_recording *recording, uint32_t type, uint16_t misc,
                                  uint64_t offset, res_perf_cursor *in, res_error *err)
{
    switch (type) {
    case RES_PERF_RECORD_ATTR: {
        res_perf_cursor attr = res_perf_part(in, attr_size(*in));
        return add_event(recording, attr, *in, err);
    }
    case RES_PERF_RECORD_EVENT_TYPE:
        return read_event_type(recording, *in, err);
    case RES_PERF_RECORD_EVENT_UPDATE:
        return read_event_update(recording, in, err);
    case RES_PERF_RECORD_STAT:
        return res_perf_read_count(recording, in, err);
    case RES_PERF_RECORD_STAT_ROUND:
        res_perf_u64(in); /* whether it is the last */
        recording->counted_ns = res_perf_u64(in);
        return RES_OK;
    case RES_PERF_RECORD_BUILD_ID:
        return res_perf_read_build_id(recording, misc, in, err);
    case RES_PERF_RECORD_TRACING_DATA: {
        res_perf_cursor size_field = *in;
        res_perf_take(in, in->left - res_perf_u32(&size_field), 1);
        return res_perf_read_feature(recording, RES_PERF_FEATURE_TRACING_DATA, offset, *in, err);
    }
    case RES_PERF_RECORD_FEATURE: {
        uint64_t feature = res_perf_u64(in);
        return res_perf_read_feature(recording, feature, offset, *in, err);
    }
    default:
        return RES_OK;
    }
}

res_status res_perf_recording_add_record(res_perf_recording *recording, uint32_t type,
                                         uint16_t misc, uint64_t offset, res_perf_cursor body,
                                         res_error *err)
{
    RES_TRY(read_own_record(recording, type, misc, offset, &body, err));
    return body.is_overrun
               ? res_perf_skip(recording, offset,
                               "a record of details is too short for its fields, and left out", err)
               : RES_OK;
}

/* ---- The header ---- */

/* The bitmap is made of the writer's longs, whose size shows in where the host name's bit is. */
static void read_feature_bits(res_perf_cursor in, uint64_t bits[FEATURE_BITS / 64])
{
    for (size_t i = 0; i < FEATURE_BITS / 64; i++)
        bits[i] = res_perf_u64(&in);
    uint64_t host_name = 1U << RES_PERF_FEATURE_HOSTNAME;
    bool has_halves_swapped = !(bits[0] & host_name) && bits[0] >> 32 & host_name;
    for (size_t i = 0; has_halves_swapped && i < FEATURE_BITS / 64; i++)
        bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static res_status read_features(res_perf_recording *recording, res_perf_cursor bitmap,
                                res_error *err)
{
    uint64_t bits[FEATURE_BITS / 64];
    read_feature_bits(bitmap, bits);
    res_perf_cursor table =
        file_part(recording, recording->data_end, recording->input->size - recording->data_end);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(bits[feature / 64] >> feature % 64 & 1))
            continue;
        res_perf_cursor section = read_section(recording, &table);
        if (section.is_overrun) {
            recording->unfinished = "the file is cut short in the details that follow its records";
            continue;
        }
        RES_TRY(
            res_perf_read_feature(recording, feature, offset_of(recording, section), section, err));
    }
    if (!recording->unfinished && offset_of(recording, table) > recording->described_end)
        recording->described_end = offset_of(recording, table);
    return RES_OK;
}

/* perf leaves some bytes behind when it gives up on its last feature, which harms nothing. */
static res_status check_end(res_perf_recording *recording, res_error *err)
{
    const res_input *input = recording->input;
    uint64_t end = recording->described_end;
    if (recording->unfinished)
        return RES_OK;
    const uint8_t *next = memmem(input->bytes + end, input->size - end, input->bytes, sizeof MAGIC);
    recording->trailing_bytes = next ? 0 : input->size - end;
    return next
               ? res_perf_skip(recording, (uint64_t)(next - input->bytes),
                               "another recording follows, and is not read; " RES_ADVICE_MERGE, err)
               : RES_OK;
}

static res_status read_file_header(res_perf_recording *recording, res_perf_cursor header,
                                   res_error *err)
{
    enum { EVENT_TYPE_BYTES = 72 };
    uint64_t row_size = res_perf_u64(&header);
    RES_TRY(read_events(recording, read_section(recording, &header), row_size, err));
    recording->data_start = res_perf_u64(&header);
    uint64_t data_size = res_perf_u64(&header);
    res_perf_cursor event_types = read_section(recording, &header);
    while (event_types.left >= EVENT_TYPE_BYTES)
        RES_TRY(read_event_type(recording, res_perf_part(&event_types, EVENT_TYPE_BYTES), err));

    if (recording->data_start > recording->data_end)
        return res_fail(err, RES_E_CORRUPT, "byte 40: the records are past the file's end");
    /* perf writes the size and the features last. */
    if (data_size == 0)
        recording->unfinished = "perf did not finish this recording";
    else if (data_size > recording->data_end - recording->data_start)
        recording->unfinished = "the file is cut short";
    if (recording->unfinished)
        return RES_OK;
    recording->data_end = recording->data_start + data_size;
    RES_TRY(read_features(recording, header, err));
    return check_end(recording, err);
}

res_status res_perf_recording_open(res_perf_recording *recording, const res_input *input,
                                   res_error *err)
{
    *recording = (res_perf_recording){input, .data_end = input->size,
                                      .info = {RES_SIZE(res_run_info)}, .kernel_build_id = ""};
    if (is_first_version(input))
        return res_fail(err, RES_E_UNSUPPORTED, "it is in the format of perf before Linux 3.4");
    if (!res_perf_recognise(input))
        return res_fail(err, RES_E_FORMAT, "byte 0: it is not a perf.data file");
    recording->is_swapped = recording->decoder.is_byte_swapped = magic_of(input) != MAGIC;
    res_perf_cursor size_field = file_part(recording, 8, 8);
    uint64_t size = res_perf_u64(&size_field);
    res_perf_cursor header = file_part(recording, 0, size);
    if (size_field.is_overrun || header.is_overrun)
        return res_fail(err, RES_E_CORRUPT, "byte %zu: the file ends within its header",
                        input->size);
    recording->is_pipe = size == PIPE_HEADER_BYTES;
    recording->data_start = size;
    if (recording->is_pipe)
        return RES_OK;
    if (size < OLD_HEADER_BYTES)
        return res_fail(err, RES_E_CORRUPT, "byte 8: no perf.data header has %" PRIu64 " bytes",
                        size);
    res_perf_take(&header, PIPE_HEADER_BYTES, 1);
    return read_file_header(recording, header, err);
}
