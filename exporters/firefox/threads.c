/* A thread's ids, samples and markers. */
#include "exporters/firefox/profile.h"

#include "support/cancel.h"
#include "support/text.h"

enum { ID_SIZE = 32 };

/* ---- Ids ---- */

typedef struct known_process {
    char pid[ID_SIZE];
    bool has_main_thread;
} known_process;

/* The processes of one run. One that calls exec goes on as another. */
typedef struct process_list {
    res_pool names;
    res_map rows;
    RES_VEC(known_process) known;
} process_list;

static void process_list_deinit(process_list *processes)
{
    res_pool_deinit(&processes->names);
    res_map_deinit(&processes->rows);
    res_vec_deinit(&processes->known);
}

/* The second use of the id 12 is "12.1". */
static res_status give_id(res_map *uses, int32_t id, char text[ID_SIZE], res_error *err)
{
    uint32_t shown = id < 0 ? 0 : (uint32_t)id;
    uint32_t earlier = 0;
    if (res_map_get(uses, shown, &earlier))
        snprintf(text, ID_SIZE, "%u.%u", shown, earlier);
    else
        snprintf(text, ID_SIZE, "%u", shown);
    return res_map_put(uses, shown, earlier + 1, err);
}

static res_status find_process(res_firefox_profile *profile, process_list *processes,
                               const res_thread *thread, known_process **process, res_error *err)
{
    const char *name = thread->process_name;
    RES_TRY(res_pool_intern_text(&processes->names, &name, err));
    uint64_t key = res_pair_key((uint32_t)thread->pid, res_pool_entry_id(name));
    uint32_t row = (uint32_t)processes->known.count;
    if (!res_map_get(&processes->rows, key, &row)) {
        known_process added = {0};
        RES_TRY(give_id(&profile->pid_uses, thread->pid, added.pid, err));
        RES_TRY(res_vec_push(&processes->known, added, err));
        RES_TRY(res_map_put(&processes->rows, key, row, err));
    }
    *process = &processes->known.items[row];
    return RES_OK;
}

static res_status write_identity(res_firefox_profile *profile, process_list *processes,
                                 const res_thread *thread, const char *run_title, res_error *err)
{
    res_json *json = &profile->json;
    known_process *process;
    char tid[ID_SIZE];
    RES_TRY(find_process(profile, processes, thread, &process, err));
    RES_TRY(give_id(&profile->tid_uses, thread->tid, tid, err));
    bool is_main =
        !process->has_main_thread && thread->tid == thread->pid &&
        (thread->tid != RES_NO_ID || res_text_equals(thread->name, thread->process_name));
    process->has_main_thread |= is_main;

    const char *fallback = res_base_name(res_result_name(profile->result));
    const char *process_name = thread->process_name[0] ? thread->process_name : fallback;
    res_json_text(json, "name", thread->name[0] ? thread->name : process_name);
    res_json_text(json, "processName",
                  res_arena_printf(&profile->arena, "%s%s", process_name, run_title));
    res_json_text(json, "pid", process->pid);
    res_json_text(json, "tid", tid);
    res_json_literal(json, "isMainThread", is_main ? "true" : "false");
    res_json_text(json, "processType", "default");
    res_json_literal(json, "processStartupTime", "0");
    res_json_literal(json, "processShutdownTime", "null");
    res_json_literal(json, "registerTime", "0");
    res_json_literal(json, "unregisterTime", "null");
    res_json_literal(json, "pausedRanges", "[]");
    return RES_OK;
}

/* ---- Samples and markers ---- */

/* Writes an array with one number for each item of a vector. */
#define write_numbers(json, key, vec, number, scale)                                               \
    do {                                                                                           \
        res_json_open(json, key, '[');                                                             \
        for (size_t i_ = 0; i_ < (vec)->count; i_++) {                                             \
            __typeof__((vec)->items) item = &(vec)->items[i_];                                     \
            res_json_decimal(json, NULL, (int64_t)(number), scale);                                \
        }                                                                                          \
        res_json_close(json, ']');                                                                 \
    } while (0)

static int compare_times(const void *a, const void *b)
{
    return RES_COMPARE(((const res_firefox_sample *)a)->time_ns,
                       ((const res_firefox_sample *)b)->time_ns);
}

static res_status write_samples(res_firefox_profile *profile, res_firefox_tables *tables,
                                res_firefox_track *track, res_error *err)
{
    res_json *json = &profile->json;
    bool is_in_order = true;
    for (size_t i = 0; i < track->samples.count; i++) {
        res_firefox_sample *sample = &track->samples.items[i];
        RES_TRY(res_cancel_check_at(&profile->opts->cancel, i, err));
        RES_TRY(res_firefox_add_stack(tables, sample->stack, &sample->stack, err));
        is_in_order &= !i || sample[-1].time_ns <= sample->time_ns;
    }
    if (!is_in_order)
        res_vec_sort(&track->samples, compare_times);

    res_json_open(json, "samples", '{');
    res_json_decimal(json, "length", (int64_t)track->samples.count, 0);
    res_json_text(json, "weightType", profile->weight_type);
    write_numbers(json, "stack", &track->samples, item->stack, 0);
    write_numbers(json, "time", &track->samples, item->time_ns, RES_FIREFOX_MS_SCALE);
    write_numbers(json, "weight", &track->samples, item->value, profile->weight_scale);
    /* Without these, the viewer draws a thread as busy all the way from sample to sample. */
    if (profile->is_cpu_time && profile->has_timeline)
        write_numbers(json, "threadCPUDelta", &track->samples, item->value, 0);
    res_json_close(json, '}');
    return RES_OK;
}

static const char *label_text(const res_result *result, uint32_t labels, const char *key)
{
    size_t count;
    const res_label *set = res_result_labels(result, labels, &count);
    for (size_t i = 0; i < count; i++) {
        if (set[i].text && res_text_equals(set[i].key, key))
            return set[i].text;
    }
    return "";
}

static res_status write_markers(res_firefox_profile *profile, res_firefox_tables *tables,
                                const res_firefox_track *track, res_error *err)
{
    res_json *json = &profile->json;
    size_t count = track->spans.count;
    res_json_open(json, "markers", '{');
    res_json_decimal(json, "length", (int64_t)count, 0);
    write_numbers(json, "startTime", &track->spans, item->time_ns, RES_FIREFOX_MS_SCALE);
    write_numbers(json, "endTime", &track->spans, item->time_ns + item->duration_ns,
                  RES_FIREFOX_MS_SCALE);
    /* Phase 1 is an interval. */
    res_json_repeat(json, "phase", "1", count);
    res_json_repeat(json, "category", (char[]){'0' + RES_FIREFOX_TASK, '\0'}, count);

    res_json_open(json, "name", '[');
    for (size_t i = 0; i < count; i++) {
        int32_t row;
        const char *name =
            label_text(profile->result, track->spans.items[i].labels, RES_LABEL_TASK);
        RES_TRY(res_firefox_add_string(tables, name, &row, err));
        res_json_decimal(json, NULL, row, 0);
    }
    res_json_close(json, ']');

    res_json_open(json, "data", '[');
    for (size_t i = 0; i < count; i++) {
        int32_t row;
        uint32_t labels = track->spans.items[i].labels;
        RES_TRY(res_firefox_add_string(
            tables, label_text(profile->result, labels, RES_LABEL_TASK_DOMAIN), &row, err));
        res_json_open(json, NULL, '{');
        res_json_literal(json, "type", "\"Task\"");
        res_json_decimal(json, "domain", row, 0);
        res_json_close(json, '}');
    }
    res_json_close(json, ']');
    res_json_close(json, '}');
    return RES_OK;
}

res_status res_firefox_write_threads(res_firefox_profile *profile, const res_thread *threads,
                                     res_firefox_track *tracks, size_t count, const char *run_title,
                                     res_error *err)
{
    RES_SCOPED(process_list_deinit) process_list processes = {0};
    for (size_t i = 0; i < count; i++) {
        if (!tracks[i].samples.count && !tracks[i].spans.count)
            continue;
        RES_SCOPED(res_firefox_tables_deinit)
        res_firefox_tables tables = {profile->catalog, &profile->libraries};
        res_json_open(&profile->json, NULL, '{');
        RES_TRY(write_identity(profile, &processes, &threads[i], run_title, err));
        RES_TRY(write_samples(profile, &tables, &tracks[i], err));
        RES_TRY(write_markers(profile, &tables, &tracks[i], err));
        res_firefox_write_tables(&tables, &profile->json);
        res_json_close(&profile->json, '}');
    }
    return RES_OK;
}
