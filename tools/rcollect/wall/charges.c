#include "rcollect/wall/charges.h"

#include "capture/records/host.h"
#include "common/units.h"
#include "rcollect/targets/cgroup.h"
#include "rcollect/wall/blocked.h"
#include "support/properties.h"

#include <stdio.h>

#define NOT_SAMPLED "[not sampled]"

enum {
    /* A wait stands for those that are up to four times as long or as short. */
    FARTHEST_CLASS = 2 * WALL_CLASSES_PER_DOUBLING,
    /* Up to 0.26 ms, also for all shorter ones: a look that holds the CPU draws a wait out. */
    LAST_BRIEF_CLASS = 4 * WALL_CLASSES_PER_DOUBLING,
    NOTABLE_PERCENT = 1,
    NOTABLE_WOKEN_NS = 20000000
};

typedef struct wait_site {
    res_sample_site site;
    uint32_t own_labels; /* those of the site, without the state and the call */
} wait_site;

typedef struct charged_thread {
    int32_t tid;
    uint32_t cgroup_labels; /* for as long as it has no sample on a CPU */
    uint64_t look_ns;
    wait_site look;
    wait_site by_class[WALL_CLASSES]; /* the last wait that was found; no labels if none */
} charged_thread;

void wall_charges_deinit(wall_charges *charges)
{
    res_vec_deinit(&charges->threads);
    res_map_deinit(&charges->place_by_tid);
    res_pool_deinit(&charges->kernel_lines);
    res_vec_deinit(&charges->kernel_locations);
}

res_event wall_describe_event(const event_plan *plan)
{
    res_event clock = plan_describe_event(plan, plan->wall_clock);
    return (res_event){RES_SIZE(res_event),       RES_EVENT_DEFAULT,
                       RES_EVENT_NAME_WALL_CLOCK, "nanoseconds",
                       .period = clock.period,    .frequency_hz = clock.frequency_hz};
}

res_status wall_charges_push(wall_charges *charges, const void *record, res_error *err)
{
    const sample_start *start = record;
    const res_pipeline_insert insert = {RES_INSERT_USER_DATA, start->pid, start->tid,
                                        start->time_ns,       record,     start->header.size};
    return res_pipeline_push_insert(charges->reader->pipeline, &insert, err);
}

/* ---- Threads ---- */

static res_status find_thread(wall_charges *charges, const sample_start *start,
                              charged_thread **out, res_error *err)
{
    uint32_t place = (uint32_t)charges->threads.count;
    if (!res_map_get(&charges->place_by_tid, (uint32_t)start->tid, &place)) {
        charged_thread added = {start->tid};
        system_text path;
        if (charges->plan->tracker.attr.cgroup && cgroup_of_thread(start->tid, &path))
            RES_TRY(res_writer_add_labels(charges->reader->writer,
                                          &(res_label){RES_LABEL_CGROUP, path.text}, 1,
                                          &added.cgroup_labels, err));
        RES_TRY(res_vec_push(&charges->threads, added, err));
        RES_TRY(res_map_put(&charges->place_by_tid, (uint32_t)start->tid, place, err));
    }
    *out = &charges->threads.items[place];
    return RES_OK;
}

static res_status forget_thread(wall_charges *charges, charged_thread *thread, res_error *err)
{
    int32_t tid = thread->tid;
    *thread = charges->threads.items[--charges->threads.count];
    RES_TRY(res_map_put(&charges->place_by_tid, (uint32_t)thread->tid,
                        (uint32_t)(thread - charges->threads.items), err));
    res_map_remove(&charges->place_by_tid, (uint32_t)tid);
    return RES_OK;
}

/* The labels that hold for all of a thread's time. */
static uint32_t own_labels(const wall_charges *charges, const charged_thread *thread)
{
    uint32_t sampled = res_pipeline_last_site(charges->reader->pipeline, thread->tid).labels;
    return charges->plan->tracker.attr.cgroup && sampled ? sampled : thread->cgroup_labels;
}

static res_status add_state(const wall_charges *charges, const char *state, const char *wait,
                            uint32_t *labels, res_error *err)
{
    const res_label added[] = {{RES_LABEL_STATE, state}, {RES_LABEL_WAIT, wait}};
    return res_writer_extend_labels(charges->reader->writer, *labels, added, wait ? 2 : 1, labels,
                                    err);
}

/* ---- Looks ---- */

/* The line is "[<0>] NAME+0x12/0x34", and then " [MODULE]" where there is one. */
static res_status add_kernel_location(res_writer *writer, const char *line, uint32_t *id,
                                      res_error *err)
{
    char name[512] = "";
    char path[64] = RES_KERNEL_NAME;
    sscanf(line, "%*s %511[^+]%*s %63s", name, path);
    const res_module module = {RES_SIZE(res_module), RES_MODULE_KERNEL, path};
    const res_function function = {RES_SIZE(res_function), .name = name};
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    res_frame frame = {0};
    RES_TRY(res_writer_add_module(writer, &module, &location.module, err));
    RES_TRY(res_writer_add_function(writer, &function, &frame.function, err));
    return res_writer_add_location(writer, &location, &frame, 1, id, err);
}

static res_status add_kernel_frames(wall_charges *charges, const char *text, size_t size,
                                    uint32_t *stack, res_error *err)
{
    res_writer *writer = charges->reader->writer;
    for (const char *end = memrchr(text, '\n', size); end;) {
        const char *earlier = memrchr(text, '\n', (size_t)(end - text));
        const char *line = earlier ? earlier + 1 : text;
        uint32_t index;
        RES_TRY(res_pool_intern(&charges->kernel_lines, line, (size_t)(end - line), &index, err));
        RES_TRY(res_vec_extend(&charges->kernel_locations, index + 1, err));
        uint32_t *location = &charges->kernel_locations.items[index];
        if (!*location)
            RES_TRY(add_kernel_location(writer, charges->kernel_lines.entries.items[index],
                                        location, err));
        RES_TRY(res_writer_add_stack(writer, *stack, *location, stack, err));
        end = earlier;
    }
    return RES_OK;
}

static res_status apply_look(wall_charges *charges, charged_thread *thread, const wall_look *look,
                             res_error *err)
{
    const agent_reader *reader = charges->reader;
    res_sample_site site = {0};
    const res_blocked_thread blocked = {look->start.pid, look->start.tid, look->start.ip,
                                        look->sp,        look->content,   look->stack_bytes,
                                        look->is_32_bit};
    if (look->call != WALL_KERNEL_THREAD)
        RES_TRY(res_pipeline_unwind_blocked(reader->pipeline, &blocked, &site, err));
    site.is_cut &= charges->wants_callers;
    RES_TRY(add_kernel_frames(charges, (const char *)look->content + look->stack_bytes,
                              look->kernel_bytes, &site.stack, err));
    site.labels = agent_reader_labels(reader, look->start.task);
    if (!site.labels)
        site.labels = own_labels(charges, thread);
    thread->look.own_labels = site.labels;
    char text[BLOCKED_CALL_NAME_BYTES];
    RES_TRY(
        add_state(charges, RES_STATE_WAITING, blocked_name_call(look, text), &site.labels, err));
    thread->look.site = site;
    thread->look_ns = look->start.time_ns;
    return RES_OK;
}

/* ---- Charges ---- */

static res_status make_up_site(const wall_charges *charges, const charged_thread *thread,
                               res_sample_site *site, res_error *err)
{
    *site = (res_sample_site){.labels = own_labels(charges, thread)};
    return res_writer_add_named_stack(charges->reader->writer, &(res_call){NOT_SAMPLED}, 1,
                                      &site->stack, err);
}

static const wait_site *find_similar_wait(const charged_thread *thread, uint32_t wait_class)
{
    for (uint32_t away = 0; wait_class != WALL_NO_CLASS && away <= FARTHEST_CLASS; away++) {
        if (wait_class >= away && thread->by_class[wait_class - away].site.labels)
            return &thread->by_class[wait_class - away];
        if (wait_class + away < WALL_CLASSES && thread->by_class[wait_class + away].site.labels)
            return &thread->by_class[wait_class + away];
    }
    for (uint32_t longer = wait_class; longer <= LAST_BRIEF_CLASS; longer++) {
        if (thread->by_class[longer].site.labels)
            return &thread->by_class[longer];
    }
    return NULL;
}

static res_status place_wait(wall_charges *charges, charged_thread *thread,
                             const wall_charge *charge, wait_site *wait, res_error *err)
{
    /* A full queue may have dropped the look. */
    if (charge->kind == WALL_FOUND_WAIT && charge->look_ns == thread->look_ns) {
        *wait = thread->look;
        if (charge->wait_class != WALL_NO_CLASS)
            thread->by_class[charge->wait_class] = *wait;
        charges->found_ns += charge->value_ns - charge->missed_ns;
        charges->matched_ns += charge->missed_ns;
        return RES_OK;
    }
    const wait_site *similar = find_similar_wait(thread, charge->wait_class);
    if (similar) {
        *wait = *similar;
        charges->matched_ns += charge->value_ns;
        return RES_OK;
    }
    charges->unknown_ns += charge->value_ns;
    RES_TRY(make_up_site(charges, thread, &wait->site, err));
    wait->own_labels = wait->site.labels;
    return add_state(charges, RES_STATE_WAITING, "[unknown]", &wait->site.labels, err);
}

/* Wall-clock time is the run's first event. */
static res_status add_sample(const wall_charges *charges, res_sample sample, res_sample_site site,
                             uint64_t value_ns, res_error *err)
{
    sample.value = (int64_t)value_ns;
    sample.stack = site.stack;
    sample.labels = site.labels;
    return value_ns ? res_pipeline_add_sample(charges->reader->pipeline, &sample, site.is_cut, err)
                    : RES_OK;
}

static res_status apply_wait(wall_charges *charges, charged_thread *thread,
                             const wall_charge *charge, res_sample sample, res_error *err)
{
    wait_site wait;
    RES_TRY(place_wait(charges, thread, charge, &wait, err));
    RES_TRY(add_sample(charges, sample, wait.site, charge->value_ns, err));
    charges->woken_ns += charge->woken_ns;
    if (charge->woken_ns)
        RES_TRY(add_state(charges, RES_STATE_READY, NULL, &wait.own_labels, err));
    wait.site.labels = wait.own_labels;
    return add_sample(charges, sample, wait.site, charge->woken_ns, err);
}

static res_status apply_running(const wall_charges *charges, const charged_thread *thread,
                                const wall_charge *charge, res_sample sample, res_error *err)
{
    res_sample_site site = res_pipeline_last_site(charges->reader->pipeline, thread->tid);
    bool is_ready = charge->kind == WALL_READY || charge->kind == WALL_UNSAMPLED_READY;
    if (charge->kind == WALL_UNSAMPLED || charge->kind == WALL_UNSAMPLED_READY || !site.stack)
        RES_TRY(make_up_site(charges, thread, &site, err));
    RES_TRY(add_state(charges, is_ready ? RES_STATE_READY : RES_STATE_RUNNING, NULL, &site.labels,
                      err));
    return add_sample(charges, sample, site, charge->value_ns, err);
}

res_status wall_charges_apply(wall_charges *charges, uint32_t thread_id, const void *record,
                              res_error *err)
{
    const wall_charge *charge = record;
    charged_thread *thread;
    RES_TRY(find_thread(charges, &charge->start, &thread, err));
    if (charge->start.header.type == AGENT_RECORD_WALL_LOOK)
        return apply_look(charges, thread, record, err);
    if (charge->kind == WALL_THREAD_END)
        return forget_thread(charges, thread, err);
    const res_sample sample = {charge->start.time_ns, .thread = thread_id, .cpu = RES_NO_ID};
    bool is_wait = charge->kind == WALL_FOUND_WAIT || charge->kind == WALL_MISSED_WAITS;
    return is_wait ? apply_wait(charges, thread, charge, sample, err)
                   : apply_running(charges, thread, charge, sample, err);
}

res_status wall_charges_describe(const wall_charges *charges, res_error *err)
{
    const agent_reader *reader = charges->reader;
    double whole = (double)(charges->found_ns + charges->matched_ns + charges->unknown_ns);
    if (whole <= 0)
        return RES_OK;
    char text[512];
    snprintf(text, sizeof text, "%s seen, %s taken from similar waits",
             units_share((double)charges->found_ns, whole).text,
             units_share((double)charges->matched_ns, whole).text);
    RES_TRY(
        res_writer_add_property(reader->writer, reader->run, RES_PROPERTY_WAIT_STACKS, text, err));
    /* A wait's length then tells more of the other programs than of its own cause. */
    if (charges->woken_ns >= NOTABLE_WOKEN_NS &&
        charges->woken_ns >= charges->matched_ns / 100 * NOTABLE_PERCENT)
        RES_TRY(res_pipeline_note(reader->pipeline,
                                  "woken threads had to wait for a CPU, so waits of a few "
                                  "milliseconds or less may have been taken for each other",
                                  err));
    if (100 * (double)charges->unknown_ns < NOTABLE_PERCENT * whole)
        return RES_OK;
    snprintf(text, sizeof text,
             "%s of the waiting is under " NOT_SAMPLED
             ", as no wait like it was seen in its thread; a higher rate sees more",
             units_share((double)charges->unknown_ns, whole).text);
    return res_pipeline_note(reader->pipeline, text, err);
}
