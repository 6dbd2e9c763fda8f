#include "exporters/perf_data/records.h"

#include "support/text.h"

#include <sys/mman.h>

enum {
    RECORD_FINISHED_ROUND = 68,
    MISC_MMAP_BUILD_ID = 1 << 14,
    HIGHEST_REAL_ID = 1 << 22,
    MAX_CHAIN_WORDS = RES_PERF_MAX_RECORD_BYTES / 8 - 8 /* less a sample's other fields */
};

/* Whose a record is, and when and where it happened. */
typedef struct sample_id {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint32_t cpu;
    uint32_t reserved;
} sample_id;

/* ---- Records ---- */

static size_t stamp_size(const res_perf_records *records)
{
    return records->recording->has_cpus ? sizeof(sample_id) : offsetof(sample_id, cpu);
}

/* All records but samples end in a stamp and an event's id. `name` may be NULL. */
static void put_record(res_perf_records *records, uint32_t type, uint32_t misc, const void *body,
                       size_t body_size, const char *name, const sample_id *when)
{
    const uint64_t event_id = 1;
    size_t name_size = name ? res_perf_name_size(name) : 0;
    res_perf_put_header(records->sink, type, misc,
                        body_size + name_size + stamp_size(records) + sizeof event_id);
    res_perf_put(records->sink, body, body_size);
    if (name)
        res_perf_put_name(records->sink, name);
    res_perf_put(records->sink, when, stamp_size(records));
    res_perf_put(records->sink, &event_id, sizeof event_id);
}

/* The build id is in the record too, so that two builds at one path stay apart. */
static void put_map(res_perf_records *records, const res_perf_map *map, const sample_id *when)
{
    struct map_body {
        uint32_t pid, tid;
        uint64_t start, size, file_offset;
        uint8_t build_id_size[4];
        uint8_t build_id[RES_PERF_BUILD_ID_BYTES];
        uint32_t protection, flags;
    } body = {when->pid,
              when->tid,
              map->start,
              map->size,
              map->file_offset,
              {map->build_id_size},
              .protection = PROT_READ | PROT_EXEC,
              .flags = MAP_PRIVATE};
    memcpy(body.build_id, map->build_id, sizeof body.build_id);
    if (map->is_kernel)
        put_record(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body,
                   offsetof(struct map_body, build_id_size), map->name, when);
    else
        put_record(records, PERF_RECORD_MMAP2,
                   PERF_RECORD_MISC_USER | (map->build_id_size ? MISC_MMAP_BUILD_ID : 0), &body,
                   sizeof body, map->name, when);
}

void res_perf_records_add_lost(res_perf_records *records, uint64_t count)
{
    sample_id when = {.time_ns = records->last_time_ns};
    if (count)
        put_record(records, PERF_RECORD_LOST_SAMPLES, 0, &count, sizeof count, NULL, &when);
}

void res_perf_records_end_round(res_perf_records *records)
{
    res_perf_put_header(records->sink, RECORD_FINISHED_ROUND, 0, 0);
}

res_status res_perf_records_init(res_perf_records *records, const res_perf_output *recording,
                                 res_perf_sink *sink, res_error *err)
{
    const res_perf_layout *layout = &recording->layout;
    *records = (res_perf_records){recording, sink, .last_made_id = HIGHEST_REAL_ID};
    RES_TRY(res_allocate(&records->chain, MAX_CHAIN_WORDS, err));
    RES_TRY(res_vec_extend(&records->last_mapper, layout->maps.count, err));
    /* Without a kernel, perf report warns that its addresses were hidden from the recorder. */
    const uint64_t top_page = (uint64_t)INT16_MIN;
    const res_perf_map stand_in = {"[kernel.kallsyms]_text", top_page, 1, top_page,
                                   .is_kernel = true};
    if (!layout->has_kernel)
        put_map(records, &stand_in, &(sample_id){.pid = UINT32_MAX});
    for (size_t i = 0; i < layout->maps.count; i++) {
        if (layout->maps.items[i].name && layout->maps.items[i].is_kernel)
            put_map(records, &layout->maps.items[i], &(sample_id){.pid = UINT32_MAX});
    }
    return RES_OK;
}

void res_perf_records_deinit(res_perf_records *records)
{
    res_vec_deinit(&records->threads);
    res_vec_deinit(&records->tasks);
    res_vec_deinit(&records->last_mapper);
    res_map_deinit(&records->taken_ids);
    res_map_deinit(&records->mapped);
    free(records->chain);
}

/* ---- Threads ---- */

/* Keeps the wanted id, unless it is unknown or another run or process has it. 0 is always the
 * idle task. */
static res_status add_task(res_perf_records *records, int32_t wanted, uint32_t *row, res_error *err)
{
    uint32_t id = (uint32_t)wanted;
    if (wanted == 0 && res_map_get(&records->taken_ids, id, row))
        return RES_OK;
    for (bool is_usable = wanted >= 0; !is_usable || res_map_get(&records->taken_ids, id, row);
         is_usable = true)
        id = ++records->last_made_id;
    records->renumbered_count += wanted >= 0 && id != (uint32_t)wanted;
    *row = (uint32_t)records->tasks.count;
    RES_TRY(res_map_put(&records->taken_ids, id, *row, err));
    return res_vec_push(&records->tasks, ((res_perf_task){id, "", ""}), err);
}

/* The tasks of one run, by their process's row and their own id or, lacking that, name. */
typedef struct run_tasks {
    res_pool names;
    res_map rows;
} run_tasks;

static void run_tasks_deinit(run_tasks *known)
{
    res_pool_deinit(&known->names);
    res_map_deinit(&known->rows);
}

static res_status find_task(res_perf_records *records, run_tasks *known, uint32_t leader,
                            int32_t id, const char *name, uint32_t *row, res_error *err)
{
    RES_TRY(res_pool_intern_text(&known->names, &name, err));
    uint64_t key = res_pair_key(leader, id >= 0 ? (uint32_t)id : ~res_pool_entry_id(name));
    if (res_map_get(&known->rows, key, row))
        return RES_OK;
    RES_TRY(add_task(records, id, row, err));
    return res_map_put(&known->rows, key, *row, err);
}

res_status res_perf_records_begin_run(res_perf_records *records, const res_thread *threads,
                                      size_t count, res_error *err)
{
    RES_SCOPED(run_tasks_deinit) run_tasks known = {0};
    records->threads.count = 0;
    for (const res_thread *from = threads; from < threads + count; from++) {
        res_perf_thread thread = {.name = from->name, .process_name = from->process_name};
        RES_TRY(find_task(records, &known, UINT32_MAX, from->pid, from->process_name,
                          &thread.leader, err));
        thread.task = thread.leader;
        if (from->tid != from->pid ||
            (from->tid < 0 && !res_text_equals(from->name, from->process_name)))
            RES_TRY(find_task(records, &known, thread.leader, from->tid, from->name, &thread.task,
                              err));
        thread.pid = records->tasks.items[thread.leader].id;
        thread.tid = records->tasks.items[thread.task].id;
        RES_TRY(res_vec_push(&records->threads, thread, err));
    }
    return RES_OK;
}

static void name_task(res_perf_records *records, res_perf_task *task, const char *name,
                      sample_id when)
{
    if (!name[0] || task->name == name || res_text_equals(task->name, name))
        return;
    task->name = name;
    when.tid = task->id;
    put_record(records, PERF_RECORD_COMM, 0, &when, offsetof(sample_id, time_ns), name, &when);
}

/* To perf, a process has the name of its first thread. */
static void name_thread(res_perf_records *records, const res_perf_thread *thread, sample_id when)
{
    res_perf_task *leader = &records->tasks.items[thread->leader];
    if (!res_text_equals(leader->process_name, thread->process_name)) {
        leader->process_name = thread->process_name;
        name_task(records, leader, thread->process_name, when);
    }
    name_task(records, &records->tasks.items[thread->task], thread->name, when);
}

/* ---- Samples ---- */

static res_status need_map(res_perf_records *records, const res_perf_thread *thread,
                           uint32_t module, const sample_id *when, res_error *err)
{
    uint32_t *last_mapper = &records->last_mapper.items[module];
    if (*last_mapper == thread->leader + 1)
        return RES_OK;
    *last_mapper = thread->leader + 1;
    size_t count_before = records->mapped.count;
    RES_TRY(res_map_put(&records->mapped, res_pair_key(thread->pid, module), 0, err));
    if (records->mapped.count > count_before)
        put_map(records, &records->recording->layout.maps.items[module], when);
    return RES_OK;
}

/* Fills the chain, leaf first, with a marker wherever the address space changes. */
static res_status build_chain(res_perf_records *records, const res_perf_thread *thread,
                              uint32_t stack, const sample_id *when, size_t *length, res_error *err)
{
    const res_perf_layout *layout = &records->recording->layout;
    const res_stack *stacks = res_result_stacks(records->recording->result);
    uint64_t context = 0;
    size_t count = 0;
    for (; stack && count + 2 <= MAX_CHAIN_WORDS; stack = stacks[stack].parent) {
        res_perf_place place = layout->places.items[stacks[stack].location];
        bool is_kernel = layout->maps.items[place.module].is_kernel;
        uint64_t wanted = is_kernel ? (uint64_t)PERF_CONTEXT_KERNEL : (uint64_t)PERF_CONTEXT_USER;
        if (context != wanted)
            records->chain[count++] = context = wanted;
        records->chain[count++] = place.address;
        if (place.module && !is_kernel)
            RES_TRY(need_map(records, thread, place.module, when, err));
    }
    records->cut_stacks += stack != 0;
    *length = count;
    return RES_OK;
}

res_status res_perf_records_add_sample(res_perf_records *records, const res_sample *sample,
                                       res_error *err)
{
    const res_perf_thread *thread = &records->threads.items[sample->thread];
    sample_id when = {thread->pid, thread->tid, sample->time_ns, (uint32_t)sample->cpu};
    size_t length;
    records->last_time_ns = sample->time_ns;
    name_thread(records, thread, when);
    RES_TRY(build_chain(records, thread, sample->stack, &when, &length, err));

    bool is_kernel = length && records->chain[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    bool has_chain = records->recording->layout.has_callers;
    const uint64_t id_and_address[] = {sample->event + 1, length ? records->chain[1] : 0};
    const uint64_t period_and_length[] = {(uint64_t)sample->value, length};
    size_t tail_size = (has_chain ? 2 : 1) * sizeof(uint64_t);
    size_t chain_size = has_chain ? length * sizeof(uint64_t) : 0;
    res_perf_put_header(records->sink, PERF_RECORD_SAMPLE,
                        is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
                        sizeof id_and_address + stamp_size(records) + tail_size + chain_size);
    res_perf_put(records->sink, id_and_address, sizeof id_and_address);
    res_perf_put(records->sink, &when, stamp_size(records));
    res_perf_put(records->sink, period_and_length, tail_size);
    res_perf_put(records->sink, records->chain, chain_size);
    return RES_OK;
}
