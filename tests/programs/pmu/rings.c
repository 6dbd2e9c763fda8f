/* The kernel's rings cannot be written to, so the program reads copies with translated samples. */
#include "machine.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_RINGS = 2048, WORD = sizeof(uint64_t) };

typedef struct perf_event_mmap_page ring;

static struct {
    ring *real;
    ring *shadow;
} rings[MAX_RINGS];
static size_t ring_count;
static pid_t owner;

void *rings_shadow(void *real, size_t bytes)
{
    if (ring_count == MAX_RINGS)
        return MAP_FAILED;
    ring *shadow = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (shadow == MAP_FAILED)
        return shadow;
    *shadow = *(ring *)real;
    rings[ring_count].real = real;
    rings[ring_count++].shadow = shadow;
    owner = gettid();
    return shadow;
}

void *rings_forget(void *shadow)
{
    for (size_t i = 0; i < ring_count; i++) {
        if (rings[i].shadow == shadow) {
            ring *real = rings[i].real;
            rings[i] = rings[--ring_count];
            return real;
        }
    }
    return NULL;
}

static size_t count_fields(const event *e, uint64_t fields)
{
    return (size_t)__builtin_popcountll(e->attr.sample_type & fields);
}

/* Of every eight loads, four hit L1, two L2 and one L3, and one goes to local memory. */
static void describe_load(const event *e, uint64_t *end)
{
    static const struct {
        uint64_t level, number, cycles;
    } levels[] = {{PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, 40},
                  {PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, 60},
                  {PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, 100},
                  {PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, 300}};
    static unsigned loads;
    int at = __builtin_ctz(loads++ | 8);
    end -= count_fields(e, PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
                               PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
    *--end = PERF_MEM_OP_LOAD | (levels[at].level | PERF_MEM_LVL_HIT) << PERF_MEM_LVL_SHIFT |
             levels[at].number << PERF_MEM_LVLNUM_SHIFT;
    if (e->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE)
        *--end = levels[at].cycles;
}

/* False if the event would not have taken the sample. It must begin with its identifier. */
static bool translate_sample(uint64_t *words, size_t word_count)
{
    event *e = events;
    while (e < events + event_limit && !(e->is_open && e->id == words[1]))
        e++;
    if (e == events + event_limit)
        return true;
    double rate = e->pmu ? fact_find(&e->pmu->rates, e->code, 0) : 1;
    e->due += rate > 0 ? running_share(e) : 0;
    if (e->due < 1)
        return false;
    e->due--;
    uint64_t *at = words + 1;
    at += count_fields(e, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                              PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                              PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    if (e->attr.sample_type & PERF_SAMPLE_PERIOD) {
        *at = (uint64_t)((double)*at * rate);
        at++;
    }
    if (e->attr.sample_type & PERF_SAMPLE_READ)
        translate_reading(e, at);
    if (e->pmu && (e->attr.sample_type & PERF_SAMPLE_DATA_SRC))
        describe_load(e, words + word_count);
    return true;
}

static void copy(ring *r, uint64_t position, void *record, size_t size, bool is_write)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t start = (position + done) % r->data_size;
        part = size - done < r->data_size - start ? size - done : r->data_size - start;
        char *inside = (char *)r + r->data_offset + start;
        char *outside = (char *)record + done;
        memcpy(is_write ? inside : outside, is_write ? outside : inside, part);
    }
}

static void pump(ring *real, ring *shadow)
{
    static uint64_t words[(UINT16_MAX + 1) / WORD];
    struct perf_event_header header;
    while (real->data_tail < __atomic_load_n(&real->data_head, __ATOMIC_ACQUIRE)) {
        copy(real, real->data_tail, &header, sizeof header, false);
        if (shadow->data_head + header.size - shadow->data_tail > shadow->data_size)
            return;
        copy(real, real->data_tail, words, header.size, false);
        __atomic_store_n(&real->data_tail, real->data_tail + header.size, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SAMPLE && !translate_sample(words, header.size / WORD))
            continue;
        copy(shadow, shadow->data_head, words, header.size, true);
        __atomic_store_n(&shadow->data_head, shadow->data_head + header.size, __ATOMIC_RELEASE);
    }
}

void rings_pump(void)
{
    if (!ring_count || gettid() != owner)
        return;
    for (size_t i = 0; i < ring_count; i++)
        pump(rings[i].real, rings[i].shadow);
}
