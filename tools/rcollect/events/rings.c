#include "rcollect/events/rings.h"

#include "common/units.h"
#include "rcollect/events/perf_event_open.h"
#include "rcollect/system.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WORD = sizeof(uint64_t),
    BYTES_BESIDE_STACK = 512, /* of a sample, roughly */
    SAMPLES_PER_SECOND_UNKNOWN = 4000,
    USUAL_RING_BYTES = 1 << 20,
    LARGEST_RING_BYTES = 32 << 20,
    ALL_RINGS_BYTES = 512 << 20
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* ---- Mapping ---- */

static void unmap_rings(ring_set *set)
{
    for (size_t i = 0; i < set->rings.count; i++) {
        if (set->rings.items[i].control)
            munmap(set->rings.items[i].control, page_bytes() + set->rings.items[i].data_bytes);
        close(set->rings.items[i].fd);
    }
    set->rings.count = 0;
}

typedef struct ring_sizes {
    const res_ids *pinned;
    size_t usual_bytes;
    size_t least_bytes; /* for a CPU that the commands are kept off */
} ring_sizes;

/* Each ring belongs to an idle event of our own, so that it outlives any recorded thread.
 * RES_E_NO_MEMORY, perhaps without a message: the rings are too large. */
static res_status map_rings(ring_set *set, ring_sizes sizes, res_error *err)
{
    event_spec owner = {.attr = kernel_dummy_event()};
    owner.attr.watermark = 1;
    RES_TRY(res_vec_reserve(&set->rings, set->plan->cpus.count, err));
    RES_TRY(res_vec_extend(&set->turns, set->plan->cpus.count, err));
    for (size_t i = 0; i < set->plan->cpus.count; i++) {
        int cpu = (int)set->plan->cpus.items[i];
        bool is_used = !sizes.pinned->count || system_list_has(sizes.pinned, (uint32_t)cpu);
        size_t bytes = is_used ? sizes.usual_bytes : sizes.least_bytes;
        owner.attr.wakeup_watermark = (uint32_t)(bytes / 4);
        int fd = kernel_open_event(&owner.attr, KERNEL_SELF, cpu, KERNEL_NO_GROUP);
        if (fd < 0)
            return kernel_explain_refusal(&owner, KERNEL_SELF, errno, err);
        void *mapping = mmap(NULL, page_bytes() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        set->rings.items[set->rings.count++] =
            (ring){fd, mapping == MAP_FAILED ? NULL : mapping, bytes};
        if (mapping == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
            return RES_E_NO_MEMORY;
        if (mapping == MAP_FAILED)
            return res_fail_errno(err, "cannot map a ring buffer");
    }
    return RES_OK;
}

/* A sample takes its whole stack size in the ring, however little of it is used. */
static size_t sample_bytes(const struct perf_event_attr *attr)
{
    return attr->sample_stack_user + (size_t)BYTES_BESIDE_STACK;
}

/* Enough for a fifth of a second, as a power of two. */
static size_t wanted_bytes(const event_plan *plan, size_t ring_count)
{
    double per_second = 0;
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        const struct perf_event_attr *attr = &plan->events.specs.items[i].attr;
        if (!attr->sample_period)
            continue;
        double rate = attr->freq ? (double)attr->sample_freq
                      : res_perf_is_clock(attr)
                          ? (double)NS_PER_SECOND / (double)attr->sample_period
                          : SAMPLES_PER_SECOND_UNKNOWN;
        per_second += rate * (double)sample_bytes(attr);
    }
    size_t bytes = USUAL_RING_BYTES;
    while ((double)bytes < per_second / 5 && bytes < LARGEST_RING_BYTES &&
           2 * bytes * ring_count <= ALL_RINGS_BYTES)
        bytes *= 2;
    return bytes;
}

static size_t least_bytes(const event_plan *plan)
{
    size_t bytes = page_bytes();
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        while (bytes < 2 * sample_bytes(&plan->events.specs.items[i].attr))
            bytes *= 2;
    }
    return bytes;
}

res_status rings_open(ring_set *const *sets, size_t set_count, const event_plan *plan,
                      const res_ids *pinned, res_error *err)
{
    size_t wanted = wanted_bytes(plan, set_count * (pinned->count ? pinned : &plan->cpus)->count);
    for (ring_sizes sizes = {pinned, wanted, least_bytes(plan)};
         sizes.usual_bytes >= sizes.least_bytes; sizes.usual_bytes /= 2) {
        res_status status = RES_OK;
        for (size_t i = 0; i < set_count && status == RES_OK; i++) {
            sets[i]->plan = plan;
            sets[i]->was_shrunk = sizes.usual_bytes < wanted;
            status = map_rings(sets[i], sizes, err);
        }
        if (status != RES_E_NO_MEMORY)
            return status;
        for (size_t i = 0; i < set_count; i++)
            unmap_rings(sets[i]);
    }
    struct rlimit locked;
    getrlimit(RLIMIT_MEMLOCK, &locked);
    return res_fail(err, RES_E_LIMIT,
                    "cannot lock %s of memory for each CPU: kernel.perf_event_mlock_kb is %" PRId64
                    ", which this user's recordings share, and ulimit -l is %ju",
                    units_bytes((double)least_bytes(plan)).text, system_perf_setting("mlock_kb", 0),
                    (uintmax_t)locked.rlim_cur >> 10);
}

void rings_close(ring_set *set)
{
    unmap_rings(set);
    res_vec_deinit(&set->rings);
    res_vec_deinit(&set->turns);
    res_map_deinit(&set->event_of_id);
}

res_status rings_connect(ring_set *set, size_t cpu_index, int fd, uint64_t id, uint32_t event,
                         res_error *err)
{
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, set->rings.items[cpu_index].fd) != 0)
        return res_fail_errno(err, "cannot connect an event to its ring buffer");
    return res_map_put(&set->event_of_id, id, event, err);
}

/* ---- Draining ---- */

/* A record in a ring. It may wrap around the end, but none of its words does. */
typedef struct ring_record {
    const uint8_t *data;
    size_t data_bytes;
    uint64_t start;
    struct perf_event_header header;
} ring_record;

static void copy_out(void *to, const ring_record *record, size_t size)
{
    size_t start = record->start & (record->data_bytes - 1);
    size_t before_end = size < record->data_bytes - start ? size : record->data_bytes - start;
    memcpy(to, record->data + start, before_end);
    memcpy((uint8_t *)to + before_end, record->data, size - before_end);
}

static uint64_t word_at(const ring_record *record, size_t index)
{
    uint64_t word;
    memcpy(&word, record->data + ((record->start + index * WORD) & (record->data_bytes - 1)), WORD);
    return word;
}

/* The word that gives the size of a sample's stack, for the layouts that a plan asks for. */
static size_t find_stack(const ring_record *record, const struct perf_event_attr *attr)
{
    const uint64_t one_word_each = SAMPLE_BASICS | PERF_SAMPLE_PERIOD;
    size_t at = 1 + (size_t)__builtin_popcountll(attr->sample_type & one_word_each);
    if (attr->sample_type & PERF_SAMPLE_READ) /* count and two times; value, id and perhaps loss */
        at += 3 + word_at(record, at) * (attr->read_format & RES_PERF_FORMAT_LOST ? 3 : 2);
    at += 1 + word_at(record, at);             /* the kernel's call chain */
    if (attr->sample_type & PERF_SAMPLE_RAW) { /* a size, which with the data fills whole words */
        uint32_t size;
        memcpy(&size, &(uint64_t){word_at(record, at)}, sizeof size);
        at += (sizeof size + size) / WORD;
    }
    bool has_registers = word_at(record, at) != PERF_SAMPLE_REGS_ABI_NONE;
    return at + 1 + (has_registers ? (size_t)__builtin_popcountll(attr->sample_regs_user) : 0);
}

/* A sample has a size, that much room for the stack, how much of it was filled, and a tail. */
static void move_used_stack(const ring_record *record, size_t size_at, record_queue *queue)
{
    size_t filled_at = size_at + 1 + word_at(record, size_at) / WORD;
    size_t tail_words = record->header.size / WORD - filled_at;
    uint64_t filled = word_at(record, filled_at);
    size_t stack_words = filled ? (filled + WORD - 1) / WORD : 1;
    struct perf_event_header header = record->header;
    header.size = (uint16_t)((size_at + 1 + stack_words + tail_words) * WORD);
    uint64_t *words = queue_claim(queue, header.type, header.size);
    if (!words)
        return;
    copy_out(words, record, header.size - tail_words * WORD);
    memcpy(words, &header, sizeof header);
    words[size_at] = stack_words * WORD;
    for (size_t i = 0; i < tail_words; i++)
        words[size_at + 1 + stack_words + i] = word_at(record, filled_at + i);
}

static void move_record(const ring_set *set, const ring_record *record, record_queue *queue)
{
    uint32_t event;
    if (record->header.type == PERF_RECORD_SAMPLE &&
        res_map_get(&set->event_of_id, word_at(record, 1), &event) &&
        event < set->plan->events.specs.count) {
        const struct perf_event_attr *attr = &set->plan->events.specs.items[event].attr;
        size_t size_at = attr->sample_stack_user ? find_stack(record, attr) : 0;
        if (size_at && word_at(record, size_at)) {
            move_used_stack(record, size_at, queue);
            return;
        }
    }
    void *room = queue_claim(queue, record->header.type, record->header.size);
    if (room)
        copy_out(room, record, record->header.size);
}

static uint64_t read_head(const struct perf_event_mmap_page *control)
{
    return __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
}

/* A sample has its pid and tid in its fourth word, and any other record in its fourth from the end.
 * The time follows them. */
static size_t find_ids(const ring_record *record)
{
    return record->header.type == PERF_RECORD_SAMPLE ? 3 : record->header.size / WORD - 4U;
}

void rings_drain(ring_set *set, record_queue *queue, uint64_t until_ns)
{
    size_t data_offset = page_bytes();
    for (size_t i = 0; i < set->rings.count; i++) {
        struct perf_event_mmap_page *control = set->rings.items[i].control;
        uint64_t head = set->plan->has_wall ? set->rings.items[i].followed : read_head(control);
        ring_record record = {(uint8_t *)control + data_offset, set->rings.items[i].data_bytes,
                              control->data_tail};
        while (record.start < head) {
            copy_out(&record.header, &record, sizeof record.header);
            if (word_at(&record, find_ids(&record) + 1) > until_ns)
                break;
            bool is_switch = record.header.type == PERF_RECORD_SWITCH ||
                             record.header.type == PERF_RECORD_SWITCH_CPU_WIDE;
            set->rings.items[i].switch_records += is_switch;
            if (!is_switch || !set->plan->has_wall)
                move_record(set, &record, queue);
            record.start += record.header.size;
            __atomic_store_n(&control->data_tail, record.start, __ATOMIC_RELEASE);
        }
    }
}

/* ---- Following ---- */

/* Where a ring's next record is, and its time; UINT64_MAX if it has none. */
static uint64_t peek(const ring *r, ring_record *record, size_t *ids_at)
{
    *record =
        (ring_record){(uint8_t *)r->control + r->control->data_offset, r->data_bytes, r->followed};
    if (r->followed >= read_head(r->control))
        return UINT64_MAX;
    uint64_t first = word_at(record, 0);
    memcpy(&record->header, &first, sizeof record->header);
    *ids_at = find_ids(record);
    return word_at(record, *ids_at + 1);
}

static ring_notice read_notice(const ring_set *set, const ring_record *record, size_t ids_at)
{
    ring_notice notice = {record->header.type, record->header.misc,
                          .time_ns = word_at(record, ids_at + 1)};
    int32_t ids[4];
    bool is_family = notice.type == PERF_RECORD_FORK || notice.type == PERF_RECORD_EXIT;
    const uint64_t words[] = {word_at(record, is_family ? 1 : ids_at), word_at(record, 2)};
    memcpy(ids, words, sizeof ids);
    notice.pid = ids[0];
    notice.tid = ids[is_family ? 2 : 1];
    notice.parent_tid = ids[3];
    if (notice.type == PERF_RECORD_SAMPLE)
        res_map_get(&set->event_of_id, word_at(record, 1), &notice.event);
    return notice;
}

/* Restores the order of a heap whose entry at `at` may be too late for its place. */
static void sift_down(ring_turn *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[at].time_ns <= heap[child].time_ns)
            return;
        ring_turn later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

/* A record that is still being written is missed until the next call. Its thread can have no later
 * one before `until_ns`, so each thread's records do come in order. */
void rings_follow(ring_set *set, uint64_t until_ns, ring_follower *follow, void *context)
{
    ring_turn *heap = set->turns.items;
    size_t count = set->rings.count;
    ring_record record;
    size_t ids_at = 0;
    for (size_t i = count; i-- > 0;) {
        heap[i] = (ring_turn){peek(&set->rings.items[i], &record, &ids_at), &set->rings.items[i]};
        sift_down(heap, count, i);
    }
    while (count && heap[0].time_ns <= until_ns) {
        ring *next = heap[0].ring;
        peek(next, &record, &ids_at);
        const ring_notice notice = read_notice(set, &record, ids_at);
        follow(context, &notice);
        next->followed += record.header.size;
        heap[0].time_ns = peek(next, &record, &ids_at);
        sift_down(heap, count, 0);
    }
}
