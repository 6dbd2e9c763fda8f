#include "capture/records/processes.h"

#include "capture/records/copied_text.h"
#include "capture/records/jit_files.h"
#include "support/text.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

void res_processes_deinit(res_processes *processes)
{
    for (size_t i = 0; i < processes->processes.count; i++)
        res_address_space_deinit(&processes->processes.items[i]->address_space);
    res_vec_deinit(&processes->processes);
    res_vec_deinit(&processes->threads);
    res_vec_deinit(&processes->unmapped_programs);
    res_map_deinit(&processes->process_by_pid);
    res_map_deinit(&processes->thread_by_tid);
    res_pool_deinit(&processes->names);
    res_arena_deinit(&processes->arena);
}

/* ---- Finding and writing ---- */

res_status res_processes_find(res_processes *processes, int32_t pid, res_process **out,
                              res_error *err)
{
    uint32_t index = (uint32_t)processes->processes.count;
    if (!res_map_get(&processes->process_by_pid, (uint32_t)pid, &index)) {
        RES_TRY(res_arena_allocate(&processes->arena, out, 1, err));
        **out = (res_process){pid, .name = pid == 0 ? "swapper" : "", .awaits_program = true};
        RES_TRY(res_vec_push(&processes->processes, *out, err));
        RES_TRY(res_map_put(&processes->process_by_pid, (uint32_t)pid, index, err));
    }
    *out = processes->processes.items[index];
    return RES_OK;
}

/* A thread that is all but gone has no tid, and perhaps still a pid. */
static uint64_t thread_key(int32_t pid, int32_t tid)
{
    return tid > 0 ? (uint32_t)tid : res_pair_key((uint32_t)pid, (uint32_t)tid);
}

res_tracked_thread *res_processes_known_thread(const res_processes *processes, int32_t pid,
                                               int32_t tid)
{
    uint32_t index;
    return res_map_get(&processes->thread_by_tid, thread_key(pid, tid), &index)
               ? processes->threads.items[index]
               : NULL;
}

static res_status write_thread(res_processes *processes, res_tracked_thread *thread, res_error *err)
{
    const res_process *process = thread->process;
    if (thread->written.name == thread->name && thread->written.process_name == process->name)
        return RES_OK;
    if (processes->opts->tracks_other_threads && !thread->written.name)
        processes->thread_count += thread->tid > 0;
    thread->written = (res_thread){process->pid, thread->tid, thread->name, process->name};
    return res_writer_add_thread(processes->opts->writer, processes->opts->run, &thread->written,
                                 &thread->id, err);
}

/* Neither the idle task nor a thread without a tid is one of the program's. */
static bool is_real(const res_tracked_thread *thread)
{
    return thread->tid > 0;
}

static res_status write_if_unwritten(res_processes *processes, res_tracked_thread *thread,
                                     res_error *err)
{
    bool is_recorded = is_real(thread) && !processes->opts->tracks_other_threads;
    return is_recorded && !thread->written.name ? write_thread(processes, thread, err) : RES_OK;
}

static res_status switch_thread(res_processes *processes, res_tracked_thread *thread,
                                const res_record *record, uint32_t kind, res_error *err)
{
    res_thread_state next = kind == RES_SWITCH_IN ? RES_THREAD_RUNNING : RES_THREAD_WAITING;
    if (!processes->records_switches || !record->time_ns || !is_real(thread) ||
        thread->state == next || thread->state == RES_THREAD_ENDED)
        return RES_OK;
    if (thread->state != RES_THREAD_RUNNING) {
        RES_TRY(write_thread(processes, thread, err));
        thread->running_id = thread->id;
    }
    thread->state = next;
    thread->cpu = record->cpu;
    res_switch change = {record->time_ns, thread->running_id, record->cpu, kind};
    return res_writer_add_switch(processes->opts->writer, processes->opts->run, &change, err);
}

/* ---- Births and deaths ---- */

static void note_death(res_processes *processes, res_process *process)
{
    res_process **slot = &processes->recently_ended[processes->death_count++ % RES_RECENT_DEATHS];
    res_process *oldest = *slot;
    if (oldest && !oldest->live_thread_count &&
        oldest->death + RES_RECENT_DEATHS == processes->death_count)
        res_address_space_deinit(&oldest->address_space);
    *slot = process;
    process->death = processes->death_count;
}

static res_status end_thread(res_processes *processes, res_tracked_thread *thread,
                             const res_record *record, res_error *err)
{
    if (thread->state == RES_THREAD_ENDED)
        return RES_OK;
    if (thread->state == RES_THREAD_RUNNING)
        RES_TRY(switch_thread(processes, thread, record, RES_SWITCH_OUT, err));
    thread->state = RES_THREAD_ENDED;
    res_process *process = thread->process;
    if (is_real(thread) && process->live_thread_count && --process->live_thread_count == 0)
        note_death(processes, process);
    return write_if_unwritten(processes, thread, err);
}

/* Puts a new thread in the place of any that had the record's tid. */
static res_status begin_thread(res_processes *processes, const res_record *record,
                               res_tracked_thread **out, res_error *err)
{
    res_tracked_thread *thread = res_processes_known_thread(processes, record->pid, record->tid);
    if (thread) {
        RES_TRY(end_thread(processes, thread, record, err));
    } else {
        uint32_t index = (uint32_t)processes->threads.count;
        RES_TRY(res_arena_allocate(&processes->arena, &thread, 1, err));
        RES_TRY(res_vec_push(&processes->threads, thread, err));
        RES_TRY(res_map_put(&processes->thread_by_tid, thread_key(record->pid, record->tid), index,
                            err));
    }
    res_process *process;
    RES_TRY(res_processes_find(processes, record->pid, &process, err));
    *thread = (res_tracked_thread){.tid = record->tid,
                                   .process = process,
                                   .name = process->name,
                                   .serial = ++processes->last_serial};
    process->live_thread_count += is_real(thread);
    processes->thread_count += is_real(thread) && !processes->opts->tracks_other_threads;
    *out = thread;
    return RES_OK;
}

static res_status find_thread(res_processes *processes, const res_record *record,
                              res_tracked_thread **out, res_error *err)
{
    *out = res_processes_known_thread(processes, record->pid, record->tid);
    return *out && (*out)->process->pid == record->pid ? RES_OK
                                                       : begin_thread(processes, record, out, err);
}

/* A child goes on to make code of its own in the memory that it inherits. */
static res_status inherit_jit(res_processes *processes, res_process *child,
                              const res_cached_module *inherited, res_error *err)
{
    RES_TRY(res_module_cache_add_jit(processes->module_cache, child->pid, child->born_ns,
                                     inherited->jit, &child->jit, err));
    const res_mapping *next;
    for (uint64_t addr = 0; (next = res_address_space_next(&child->address_space, addr));) {
        res_mapping mapping = *next;
        addr = mapping.end;
        mapping.code = child->jit;
        if (next->code == inherited)
            RES_TRY(res_address_space_map(&child->address_space, &mapping, err));
    }
    return RES_OK;
}

static res_status apply_fork(res_processes *processes, const res_record *record, res_error *err)
{
    /* Several events may report one birth, and so may /proc. */
    res_tracked_thread *child;
    RES_TRY(find_thread(processes, record, &child, err));
    if (child->state == RES_THREAD_ENDED)
        RES_TRY(begin_thread(processes, record, &child, err));
    const res_tracked_thread *parent =
        res_processes_known_thread(processes, record->parent.pid, record->parent.tid);
    if (parent && parent->process->pid != record->parent.pid)
        parent = NULL;
    bool is_made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC;
    if (parent && !is_made_up)
        child->name = parent->name;
    if (record->pid == record->parent.pid || record->pid != record->tid || is_made_up)
        return RES_OK;

    res_process *origin;
    RES_TRY(res_processes_find(processes, record->parent.pid, &origin, err));
    res_process *process = child->process;
    res_address_space_assign(&process->address_space, &origin->address_space);
    *process = (res_process){record->pid, .live_thread_count = 1, child->name,
                             process->address_space, .born_ns = record->time_ns};
    return origin->jit ? inherit_jit(processes, process, origin->jit, err) : RES_OK;
}

static res_status apply_exit(res_processes *processes, res_tracked_thread *thread,
                             const res_record *record, res_error *err)
{
    const res_process *process = thread->process;
    bool is_unmapped =
        process->is_in_exec && !process->address_space.root && record->pid == record->tid;
    for (size_t i = 0; is_unmapped && i < processes->unmapped_programs.count; i++)
        is_unmapped = processes->unmapped_programs.items[i] != process->name;
    if (is_unmapped && processes->opts->is_live)
        RES_TRY(res_vec_push(&processes->unmapped_programs, process->name, err));
    return end_thread(processes, thread, record, err);
}

/* A thread that calls exec ends all others, and takes over the first one's tid. */
static void apply_exec(res_tracked_thread *thread, uint64_t time_ns)
{
    res_process *process = thread->process;
    res_address_space_deinit(&process->address_space);
    *process =
        (res_process){process->pid, .live_thread_count = 1, .born_ns = time_ns, .is_in_exec = true};
    if (thread->state == RES_THREAD_ENDED)
        thread->state = RES_THREAD_UNSEEN;
    thread->gone_ns = 0;
}

static res_status apply_name(res_processes *processes, const res_record *record, bool marks_exec,
                             res_error *err)
{
    const char *name = record->bytes;
    res_tracked_thread *thread;
    RES_TRY(res_pool_intern_text(&processes->names, &name, err));
    RES_TRY(find_thread(processes, record, &thread, err));
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC && record->pid == record->tid;
    bool was_running = thread->state == RES_THREAD_RUNNING;
    /* The time on the CPU is split between the two names. */
    if (was_running && name != thread->name)
        RES_TRY(switch_thread(processes, thread, record, RES_SWITCH_OUT, err));
    if (is_exec)
        apply_exec(thread, record->time_ns);
    thread->name = name;
    if (record->pid == record->tid && record->kind == RES_RECORD_NAME) {
        thread->process->name = name;
        thread->process->awaits_program |= is_exec || !marks_exec || !record->time_ns;
    }
    bool is_running = was_running || (is_exec && !processes->opts->tracks_other_threads);
    return is_running ? switch_thread(processes, thread, record, RES_SWITCH_IN, err) : RES_OK;
}

/* ---- Maps ---- */

static bool is_library(const char *path)
{
    return res_text_ends_with(path, ".so") || strstr(res_base_name(path), ".so.");
}

static res_status find_code(res_processes *processes, res_process *process,
                            const res_record *record, res_mapping *mapping, res_error *err)
{
    const char *path = record->bytes;
    bool is_dump = res_is_jitdump_path(path);
    if (!res_is_anonymous_map(path) && !is_dump) {
        mapping->code = record->map.code;
        if (!mapping->code)
            RES_TRY(
                res_module_cache_add_file(processes->module_cache, record, &mapping->code, err));
        /* A memfd holds a program that was unpacked into memory, or else a JIT's output. */
        if (mapping->code->binary || !res_text_starts_with(path, "/memfd:")) {
            if (path[0] != '[')
                mapping->base -= record->map.file_offset;
            return RES_OK;
        }
    }
    if (!process->jit)
        RES_TRY(res_module_cache_add_jit(processes->module_cache, process->pid, process->born_ns,
                                         NULL, &process->jit, err));
    if (is_dump)
        return res_jit_open_dump(process->jit->jit, path, err);
    mapping->code = process->jit;
    return RES_OK;
}

static res_status apply_map(res_processes *processes, const res_record *record, res_error *err)
{
    res_process *process;
    RES_TRY(res_processes_find(processes, record->pid, &process, err));
    const res_map_record *map = &record->map;
    res_mapping mapping = {map->start, map->start + map->size, .base = map->start};
    if (!map->is_data)
        RES_TRY(find_code(processes, process, record, &mapping, err));
    res_cached_module *code = mapping.code;
    if (process->awaits_program && code && code->kind == RES_CODE_FILE &&
        code->module.path[0] != '[' && !is_library(code->module.path)) {
        code->module.flags |= RES_MODULE_EXECUTABLE;
        process->awaits_program = false;
    }
    return res_map_keeping_text(&process->address_space, &mapping, record, err);
}

static uint32_t switch_kind(uint16_t misc)
{
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        return RES_SWITCH_IN;
    return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RES_SWITCH_PREEMPTED : RES_SWITCH_OUT;
}

res_status res_processes_apply(res_processes *processes, const res_record *record, bool marks_exec,
                               res_error *err)
{
    if (record->kind == RES_RECORD_MAP)
        return apply_map(processes, record, err);
    if (record->kind == RES_RECORD_NAME || record->kind == RES_RECORD_THREAD_NAME)
        return apply_name(processes, record, marks_exec, err);
    if (record->kind == RES_RECORD_FORK)
        return apply_fork(processes, record, err);
    res_tracked_thread *thread;
    RES_TRY(find_thread(processes, record, &thread, err));
    if (record->kind == RES_RECORD_EXIT)
        return apply_exit(processes, thread, record, err);
    return switch_thread(processes, thread, record, switch_kind(record->misc), err);
}

res_status res_processes_find_sampled(res_processes *processes, const res_record *record,
                                      res_tracked_thread **out, res_error *err)
{
    RES_TRY(find_thread(processes, record, out, err));
    /* A thread that ran when the recording began was never switched in. */
    if ((*out)->state == RES_THREAD_UNSEEN)
        RES_TRY(switch_thread(processes, *out, record, RES_SWITCH_IN, err));
    return write_thread(processes, *out, err);
}

res_status res_processes_find_id(res_processes *processes, const res_record *record, uint32_t *id,
                                 res_error *err)
{
    res_tracked_thread *thread;
    RES_TRY(find_thread(processes, record, &thread, err));
    RES_TRY(write_thread(processes, thread, err));
    *id = thread->id;
    return RES_OK;
}

res_status res_processes_finish(res_processes *processes, res_error *err)
{
    for (size_t i = 0; i < processes->threads.count; i++) {
        if (processes->threads.items[i]->state != RES_THREAD_ENDED)
            RES_TRY(write_if_unwritten(processes, processes->threads.items[i], err));
    }
    return RES_OK;
}

/* ---- Rotation ---- */

/* Records trail an exit, and the record of an exit can be lost, so the kernel is asked. It answers
 * for the present, which the records have yet to reach. */
static bool is_over(res_tracked_thread *thread, uint64_t time_ns)
{
    struct timespec now;
    if (!thread->gone_ns && tgkill(thread->process->pid, thread->tid, 0) != 0 && errno == ESRCH &&
        clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        thread->gone_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return thread->gone_ns && thread->gone_ns < time_ns;
}

static res_status keep_process(res_processes *processes, res_process *old, res_error *err)
{
    res_process *process;
    RES_TRY(res_processes_find(processes, old->pid, &process, err));
    *process = *old;
    process->live_thread_count = 0;
    old->address_space = (res_address_space){0};
    const res_address_space *space = &process->address_space;
    for (const res_mapping *map = res_address_space_next(space, 0); map;
         map = res_address_space_next(space, map->end)) {
        if (map->code)
            map->code->is_still_mapped = true;
    }
    if (process->jit)
        process->jit->is_still_mapped = true;
    if (!old->live_thread_count && space->root)
        note_death(processes, process);
    return res_pool_intern_text(&processes->names, &process->name, err);
}

static res_status keep_thread(res_processes *processes, const res_tracked_thread *old,
                              uint64_t time_ns, res_error *err)
{
    const res_record record = {
        .pid = old->process->pid, .tid = old->tid, .cpu = old->cpu, .time_ns = time_ns};
    uint32_t index;
    if (!res_map_get(&processes->process_by_pid, (uint32_t)record.pid, &index))
        RES_TRY(keep_process(processes, old->process, err));
    uint64_t thread_count = processes->thread_count;
    res_tracked_thread *thread;
    RES_TRY(begin_thread(processes, &record, &thread, err));
    thread->name = old->name;
    thread->serial = old->serial;
    thread->gone_ns = old->gone_ns;
    RES_TRY(res_pool_intern_text(&processes->names, &thread->name, err));
    if (old->state == RES_THREAD_RUNNING)
        return switch_thread(processes, thread, &record, RES_SWITCH_IN, err);
    thread->state = old->state;
    if (old->state == RES_THREAD_ENDED) {
        thread->process->live_thread_count--;
        processes->thread_count = thread_count;
    }
    return RES_OK;
}

res_status res_processes_rotate(res_processes *processes, uint64_t time_ns, res_error *err)
{
    RES_SCOPED(res_processes_deinit) res_processes old = *processes;
    *processes = (res_processes){old.opts, old.module_cache, old.records_switches,
                                 .last_serial = old.last_serial};
    for (size_t i = 0; i < old.threads.count; i++) {
        res_tracked_thread *thread = old.threads.items[i];
        if (is_real(thread) && !is_over(thread, time_ns))
            RES_TRY(keep_thread(processes, thread, time_ns, err));
    }
    return RES_OK;
}
