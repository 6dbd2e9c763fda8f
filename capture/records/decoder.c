#include "capture/records/decoder.h"

#include "capture/records/cursor.h"
#include "capture/records/generic_events.h"

#include <sys/sysmacros.h>

/* Newer than the oldest kernel headers that we build with. */
enum { BRANCH_COUNTERS = 1 << 19, MISC_LOST_TO_FILTER = 1 << 15 };
enum { RECORD_CALLCHAIN_DEFERRED = 22, CONTEXT_USER_DEFERRED = -640 };

static const uint64_t BEFORE_SAMPLE_ID =
    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
static const uint64_t AFTER_TRAILER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
static const uint64_t TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

static size_t bit_count(uint64_t bits)
{
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

/* ---- Events ---- */

void res_decoder_deinit(res_decoder *decoder)
{
    res_vec_deinit(&decoder->attrs);
    res_map_deinit(&decoder->attr_by_id);
    res_vec_deinit(&decoder->words);
}

/* The word that holds the id, counted from 1: from a sample's start, or from another record's end.
 * 0 if there is none. */
static size_t id_position(const struct perf_event_attr *attr, bool is_sample)
{
    uint64_t type = attr->sample_type;
    if (!is_sample && !attr->sample_id_all)
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return 1;
    if (!(type & PERF_SAMPLE_ID))
        return 0;
    return 1 + bit_count(type & (is_sample ? BEFORE_SAMPLE_ID : AFTER_TRAILER_ID));
}

res_status res_decoder_add_attr(res_decoder *decoder, const res_pipeline_attr *attr, res_error *err)
{
    if (decoder->attrs.count &&
        id_position(&decoder->attrs.items[0].attr, true) != id_position(&attr->attr, true))
        return res_fail(err, RES_E_CORRUPT, "the events' samples cannot be told apart");
    uint32_t index = (uint32_t)decoder->attrs.count;
    const res_decoder_attr kept = {attr->attr, attr->event, attr->payload, attr->weight_event};
    RES_TRY(res_vec_push(&decoder->attrs, kept, err));
    for (size_t i = 0; i < attr->id_count; i++)
        RES_TRY(res_map_put(&decoder->attr_by_id, attr->ids[i], index, err));
    return RES_OK;
}

/* False if the record names an event that we were not told of. */
static bool find_attr(const res_decoder *decoder, res_perf_cursor body, bool is_sample,
                      uint32_t *index)
{
    size_t position = id_position(&decoder->attrs.items[0].attr, is_sample);
    if (decoder->attrs.count == 1 || position == 0 || body.left < position * 8)
        return true;
    res_perf_take(&body, is_sample ? (position - 1) * 8 : body.left - position * 8, 1);
    uint64_t id = res_perf_u64(&body);
    return res_map_get(&decoder->attr_by_id, id, index) || id == 0;
}

/* ---- Samples. The decoder has room for as many words as the record has. ---- */

static void add_word(res_decoder *decoder, uint64_t word)
{
    decoder->words.items[decoder->words.count++] = word;
}

static uint32_t add_words(res_decoder *decoder, res_perf_cursor *in, uint64_t count)
{
    const uint8_t *start = res_perf_take(in, count, 8);
    if (!start)
        return 0;
    uint64_t *words = memcpy(decoder->words.items + decoder->words.count, start, count * 8);
    for (size_t i = 0; in->is_swapped && i < count; i++)
        words[i] = bswap_64(words[i]);
    decoder->words.count += count;
    return (uint32_t)count;
}

static void decode_task(res_perf_cursor *in, res_record *record)
{
    record->pid = (int32_t)res_perf_u32(in);
    record->tid = (int32_t)res_perf_u32(in);
}

/* The fields that samples and trailers share. */
static void decode_identity(res_perf_cursor *in, uint64_t type, res_record *record)
{
    if (type & PERF_SAMPLE_TID)
        decode_task(in, record);
    if (type & PERF_SAMPLE_TIME)
        record->time_ns = res_perf_u64(in);
    if (record->time_ns == UINT64_MAX)
        record->time_ns = 0;
    res_perf_take(in, bit_count(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)),
                  8);
    if (type & PERF_SAMPLE_CPU) {
        record->cpu = (int32_t)res_perf_u32(in);
        res_perf_u32(in);
    }
}

static uint32_t decode_readings(res_decoder *decoder, res_perf_cursor *in, uint64_t format)
{
    size_t time_count =
        bit_count(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool is_group = format & PERF_FORMAT_GROUP;
    uint64_t count = is_group ? res_perf_u64(in) : 1;
    res_perf_take(in, is_group ? time_count : 0, 8);
    uint32_t kept = 0;
    for (uint64_t i = 0; i < count && !in->is_overrun; i++) {
        uint64_t value = res_perf_u64(in);
        res_perf_take(in, is_group ? 0 : time_count, 8);
        uint64_t id = format & PERF_FORMAT_ID ? res_perf_u64(in) : 0;
        res_perf_take(in, (format & RES_PERF_FORMAT_LOST) != 0, 8);
        if (format & PERF_FORMAT_ID && !in->is_overrun) {
            add_word(decoder, id);
            add_word(decoder, value);
            kept++;
        }
    }
    return kept;
}

static bool is_known_marker(uint64_t marker)
{
    return marker == PERF_CONTEXT_USER || marker == PERF_CONTEXT_KERNEL ||
           marker == PERF_CONTEXT_HV || marker == PERF_CONTEXT_GUEST ||
           marker == PERF_CONTEXT_GUEST_KERNEL || marker == PERF_CONTEXT_GUEST_USER;
}

/* A broken chain of frame pointers can end in any small negative number. Markers are round. */
static void read_markers(const uint64_t *chain, res_sample_record *sample)
{
    enum { MARKER_STEP = 32 };
    bool is_in_user_frames = false;
    for (size_t i = 0; i < sample->chain_count && !sample->is_deferred; i++) {
        if (chain[i] < PERF_CONTEXT_MAX)
            continue;
        if (chain[i] == (uint64_t)CONTEXT_USER_DEFERRED && i + 2 == sample->chain_count)
            sample->is_deferred = true;
        else if (!is_known_marker(chain[i]) && (!is_in_user_frames || chain[i] % MARKER_STEP == 0))
            sample->unknown_marker = (int16_t)chain[i];
        is_in_user_frames |= chain[i] == PERF_CONTEXT_USER;
    }
}

/* Puts the calls that the LBR saw in place of the chain's user callers. */
static void splice_calls(res_decoder *decoder, res_perf_cursor branches, res_sample_record *sample)
{
    size_t chain_start = decoder->words.count - sample->chain_count;
    const uint64_t *chain = decoder->words.items + chain_start;
    size_t marker = 0;
    while (marker < sample->chain_count && chain[marker] != PERF_CONTEXT_USER)
        marker++;
    if (marker + 1 >= sample->chain_count)
        return;
    decoder->words.count = chain_start + marker + 2;
    while (branches.left) {
        add_word(decoder, res_perf_u64(&branches));
        res_perf_take(&branches, 2, 8);
    }
    sample->chain_count = (uint32_t)(decoder->words.count - chain_start);
    sample->lists_call_sites = true;
}

static void decode_branches(res_decoder *decoder, res_perf_cursor *in, uint64_t branch_type,
                            res_sample_record *sample)
{
    enum { BRANCH_BYTES = 24 };
    uint64_t count = res_perf_u64(in);
    res_perf_take(in, (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0, 8);
    const uint8_t *branches = res_perf_take(in, count, BRANCH_BYTES);
    res_perf_take(in, branch_type & BRANCH_COUNTERS ? count : 0, 8);
    if (branches && count && branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        splice_calls(decoder, (res_perf_cursor){branches, count * BRANCH_BYTES, in->is_swapped},
                     sample);
}

static void decode_stack(res_perf_cursor *in, res_record *record)
{
    uint64_t size = res_perf_u64(in);
    record->bytes = res_perf_take(in, size, 1);
    uint64_t used = size ? res_perf_u64(in) : 0;
    record->byte_count = used < size ? used : size;
}

/* Of what follows the user stack, nothing else says where the time went. */
static uint64_t decode_cgroup(res_perf_cursor *in, const struct perf_event_attr *attr)
{
    uint64_t type = attr->sample_type;
    res_perf_take(in, (type & PERF_SAMPLE_WEIGHT_TYPE) != 0, 8);
    res_perf_take(in, bit_count(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)), 8);
    if (type & PERF_SAMPLE_REGS_INTR && res_perf_u64(in) != PERF_SAMPLE_REGS_ABI_NONE)
        res_perf_take(in, bit_count(attr->sample_regs_intr), 8);
    res_perf_take(in, (type & PERF_SAMPLE_PHYS_ADDR) != 0, 8);
    return res_perf_u64(in);
}

/* `tail` is what follows the user stack. */
static void keep_payload(res_decoder *decoder, res_perf_cursor raw, res_perf_cursor tail,
                         uint64_t type, res_sample_record *sample)
{
    sample->weight = type & PERF_SAMPLE_WEIGHT_TYPE ? res_perf_u64(&tail) : 0;
    sample->data_source = type & PERF_SAMPLE_DATA_SRC ? res_perf_u64(&tail) : 0;
    sample->raw_size = (uint32_t)raw.left;
    if (raw.left)
        memcpy(decoder->words.items + decoder->words.count, raw.at, raw.left);
    decoder->words.count += (raw.left + 7) / 8;
}

static void decode_sample(res_decoder *decoder, res_perf_cursor *in,
                          const struct perf_event_attr *attr, res_record *record)
{
    uint64_t type = attr->sample_type;
    res_sample_record *sample = &record->sample;
    record->kind = RES_RECORD_SAMPLE;
    res_perf_take(in, (type & PERF_SAMPLE_IDENTIFIER) != 0, 8);
    if (type & PERF_SAMPLE_IP)
        sample->ip = res_perf_u64(in);
    decode_identity(in, type, record);
    sample->period = type & PERF_SAMPLE_PERIOD ? res_perf_u64(in) : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->reading_count = decode_readings(decoder, in, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain_count = add_words(decoder, in, res_perf_u64(in));
    res_perf_cursor raw = {0};
    if (type & PERF_SAMPLE_RAW)
        raw = res_perf_part(in, res_perf_u32(in));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        decode_branches(decoder, in, attr->branch_sample_type, sample);
    read_markers(decoder->words.items + decoder->words.count - sample->chain_count, sample);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->register_abi = (uint8_t)res_perf_u64(in);
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE)
        add_words(decoder, in, bit_count(attr->sample_regs_user));
    if (type & PERF_SAMPLE_STACK_USER)
        decode_stack(in, record);
    if (decoder->attrs.items[record->attr].payload)
        keep_payload(decoder, raw, *in, type, sample);
    if (type & PERF_SAMPLE_CGROUP)
        sample->cgroup_id = decode_cgroup(in, attr);
}

/* ---- Other records ---- */

static void decode_text(res_perf_cursor *in, res_record *record)
{
    record->bytes = res_perf_text(in);
    record->byte_count = strlen(record->bytes) + 1;
}

static void decode_file_identity(res_perf_cursor *in, uint16_t misc, res_map_record *map)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *field = res_perf_take(in, 4 + RES_BUILD_ID_BYTES, 1);
        if (field && field[0] <= RES_BUILD_ID_BYTES) {
            map->build_id_size = field[0];
            memcpy(map->build_id, field + 4, field[0]);
        }
        return;
    }
    uint32_t major = res_perf_u32(in);
    map->device = makedev(major, res_perf_u32(in));
    map->inode = res_perf_u64(in);
    map->inode_generation = res_perf_u64(in);
}

static void decode_map(res_perf_cursor *in, bool is_second_form, res_record *record)
{
    decode_task(in, record);
    record->map.start = res_perf_u64(in);
    record->map.size = res_perf_u64(in);
    record->map.file_offset = res_perf_u64(in);
    record->map.is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA;
    if (is_second_form) {
        decode_file_identity(in, record->misc, &record->map);
        res_perf_take(in, 2, 4); /* protection and flags */
    }
    decode_text(in, record);
}

/* Code that the kernel made, such as a BPF program, counts as a module of that name. */
static res_record_kind decode_kernel_symbol(res_perf_cursor *in, res_record *record)
{
    record->misc = PERF_RECORD_MISC_KERNEL;
    record->map.start = res_perf_u64(in);
    record->map.size = res_perf_u32(in);
    res_perf_u16(in);
    bool is_removal = res_perf_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    decode_text(in, record);
    return is_removal ? RES_RECORD_OTHER : RES_RECORD_MAP;
}

static void decode_family(res_perf_cursor *in, res_record *record)
{
    record->pid = (int32_t)res_perf_u32(in);
    record->parent.pid = (int32_t)res_perf_u32(in);
    record->tid = (int32_t)res_perf_u32(in);
    record->parent.tid = (int32_t)res_perf_u32(in);
}

static res_record_kind decode_body(res_decoder *decoder, res_perf_cursor *in, uint32_t type,
                                   res_record *record)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_map(in, type == PERF_RECORD_MMAP2, record);
        return RES_RECORD_MAP;
    case PERF_RECORD_KSYMBOL:
        return decode_kernel_symbol(in, record);
    case PERF_RECORD_COMM:
        decode_task(in, record);
        decode_text(in, record);
        return RES_RECORD_NAME;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_family(in, record);
        return type == PERF_RECORD_FORK ? RES_RECORD_FORK : RES_RECORD_EXIT;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return RES_RECORD_SWITCH;
    case PERF_RECORD_LOST:
        res_perf_u64(in);
        record->lost = res_perf_u64(in);
        return RES_RECORD_LOST;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = res_perf_u64(in);
        return record->misc & MISC_LOST_TO_FILTER ? RES_RECORD_OTHER : RES_RECORD_LOST_SAMPLES;
    case PERF_RECORD_CGROUP:
        record->cgroup_id = res_perf_u64(in);
        decode_text(in, record);
        return RES_RECORD_CGROUP;
    case PERF_RECORD_THROTTLE:
        return RES_RECORD_THROTTLE;
    case RECORD_CALLCHAIN_DEFERRED:
        record->cookie = res_perf_u64(in);
        add_words(decoder, in, res_perf_u64(in));
        return RES_RECORD_DEFERRED_CHAIN;
    default:
        if (type < RECORD_CALLCHAIN_DEFERRED)
            return RES_RECORD_OTHER;
        record->unknown_type = type;
        record->time_ns = 0; /* it may have no trailer */
        return RES_RECORD_UNKNOWN;
    }
}

/* The body may reach into the trailer: some of perf's own records come without one. */
static void decode_other(res_decoder *decoder, res_perf_cursor *in, uint32_t type,
                         const struct perf_event_attr *attr, res_record *record)
{
    size_t trailer_size = attr->sample_id_all ? 8 * bit_count(attr->sample_type & TRAILER) : 0;
    res_perf_cursor trailer = *in;
    if (trailer_size && res_perf_take(&trailer, in->left - trailer_size, 1))
        decode_identity(&trailer, attr->sample_type & TRAILER, record);
    record->kind = (uint8_t)decode_body(decoder, in, type, record);
}

res_status res_decode(res_decoder *decoder, const void *bytes, size_t size, res_record *record,
                      res_error *err)
{
    if (decoder->attrs.count == 0)
        return res_fail(err, RES_E_CORRUPT, "a record comes before any event is described");
    decoder->words.count = 0;
    RES_TRY(res_vec_reserve(&decoder->words, size / 8, err));
    res_perf_cursor in = {bytes, size, decoder->is_byte_swapped};
    uint32_t type = res_perf_u32(&in);
    *record = (res_record){.pid = RES_NO_ID, .tid = RES_NO_ID, .cpu = RES_NO_ID};
    memset(&record->map, 0, sizeof record->map);
    record->misc = res_perf_u16(&in);
    res_perf_u16(&in);

    bool is_declared = find_attr(decoder, in, type == PERF_RECORD_SAMPLE, &record->attr);
    const struct perf_event_attr *attr = &decoder->attrs.items[record->attr].attr;
    if (type != PERF_RECORD_SAMPLE)
        decode_other(decoder, &in, type, attr, record);
    else if (is_declared)
        decode_sample(decoder, &in, attr, record);
    else
        record->kind = RES_RECORD_STRAY_SAMPLE;
    if (in.is_overrun)
        return res_fail(err, RES_E_CORRUPT, "a record of type %u is too short for its fields",
                        type);
    record->words = decoder->words.items;
    record->word_count = (uint32_t)decoder->words.count;
    return RES_OK;
}

res_record *res_record_copy(const res_record *record, bool bytes_stay)
{
    size_t words_size = record->word_count * sizeof *record->words;
    size_t bytes_size = bytes_stay ? 0 : record->byte_count;
    res_record *copy = malloc(sizeof *copy + words_size + bytes_size);
    if (!copy)
        return NULL;
    *copy = *record;
    copy->words = memcpy(copy + 1, record->words, words_size);
    if (bytes_size)
        copy->bytes = memcpy((char *)(copy + 1) + words_size, record->bytes, bytes_size);
    return copy;
}
