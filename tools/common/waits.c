#include "common/waits.h"

#include "common/units.h"
#include "support/handles.h"
#include "support/pool.h"
#include "support/text.h"

#include <fnmatch.h>

enum {
    PATH_LENGTH = 5,     /* the calling function, and its callers */
    TRIFLE_RATIO = 1000, /* a row is left out if it is less than this part of the first */
    IDLE_RATIO = 1000    /* a thread idles if it works for less than this part of its time */
};

/* Each list of patterns ends with NULL. */
static const char *const system_modules[] = {
    "libc.*",      "libc-*",   "libpthread[.-]*", "librt[.-]*", "ld-*",     "libgcc_s.*",
    "libstdc++.*", "libc++.*", "libgomp.*",       "libomp.*",   "\\[vdso]", NULL};

/* For what is linked into the program: libc, and the runtimes of C++, Rust and Go. */
static const char *const system_functions[] = {
    "__*",       "_IO_*",      "_start",           "pthread_*", "futex_*",
    "syscall",   "nanosleep",  "clock_nanosleep*", "usleep",    "sleep",
    "sem_*wait", "std::*",     "<std::*",          "core::*",   "runtime[./]*",
    "syscall.*", "internal/*", "sync.*",           "os.*",      "time.Sleep",
    NULL};

/* The calls in which a thread may wait for work. In any other, it waits for work to be done. */
static const char *const idle_calls[] = {"futex*",
                                         "epoll_*wait*",
                                         "poll",
                                         "ppoll",
                                         "select",
                                         "pselect6",
                                         "*nanosleep",
                                         "pause",
                                         "rt_sig*",
                                         "accept*",
                                         "read",
                                         "recv*",
                                         "wait*",
                                         "io_*getevents",
                                         "io_uring_enter",
                                         "msgrcv",
                                         "mq_timedreceive",
                                         "restart_syscall",
                                         "\\[kernel thread]",
                                         "\\[unknown]",
                                         NULL};

static const char *const locking_functions[] = {"*mutex*lock*", "*lll_lock_wait*", "*rwlock*",
                                                "*Mutex*[lL]ock*", NULL};

enum { SYMBOL_IS_KNOWN = 1, SYMBOL_IS_SYSTEM = 2, SYMBOL_IS_KERNEL = 4, SYMBOL_LOCKS = 8 };

typedef struct thread_time {
    int64_t running;
    int64_t ready;
    int64_t working; /* running, or in a wait that is not for work */
    int64_t whole;
} thread_time;

/* One sum of waits. */
typedef struct wait_entry {
    const char *call;
    int64_t value;
    uint32_t thread;
    uint32_t row;
    uint32_t path[PATH_LENGTH]; /* symbols, and then RES_NOT_FOUND */
} wait_entry;

typedef struct gathering {
    const res_catalog *catalog;
    const res_result *result;
    res_bytes symbol_flags;
    res_map thread_by_key;
    RES_VEC(thread_time) threads;
    RES_VEC(wait_entry) entries;
    res_pool calls;
    res_bytes call_is_idle;
    res_pool row_keys;
    res_ids row_places; /* in their list */
} gathering;

static void gathering_deinit(gathering *g)
{
    res_vec_deinit(&g->symbol_flags);
    res_map_deinit(&g->thread_by_key);
    res_vec_deinit(&g->threads);
    res_vec_deinit(&g->entries);
    res_pool_deinit(&g->calls);
    res_vec_deinit(&g->call_is_idle);
    res_pool_deinit(&g->row_keys);
    res_vec_deinit(&g->row_places);
}

void waits_deinit(wait_summary *summary)
{
    res_vec_deinit(&summary->working.rows);
    res_vec_deinit(&summary->idle.rows);
    res_arena_deinit(&summary->texts);
}

/* ---- Stacks ---- */

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

static uint8_t judge_symbol(gathering *g, uint32_t id)
{
    uint8_t *flags = &g->symbol_flags.items[id];
    if (*flags)
        return *flags;
    const res_symbol *symbol = res_catalog_symbol(g->catalog, id);
    bool is_system =
        matches_any(system_modules, symbol->module) || matches_any(system_functions, symbol->name);
    *flags = SYMBOL_IS_KNOWN | (is_system ? SYMBOL_IS_SYSTEM : 0) |
             (res_text_starts_with(symbol->module, "[kernel") ? SYMBOL_IS_KERNEL : 0) |
             (matches_any(locking_functions, symbol->name) ? SYMBOL_LOCKS : 0);
    return *flags;
}

static bool is_in_kernel(const gathering *g, uint32_t location)
{
    uint32_t module = res_result_location(g->result, location)->module;
    return res_result_module(g->result, module)->flags & RES_MODULE_KERNEL;
}

typedef enum frame_choice { PROGRAM_FRAMES, USER_FRAMES, ALL_FRAMES } frame_choice;

/* Begins the entry's path with the frames of that choice, and gives their number. */
static size_t read_frames(gathering *g, uint32_t stack, frame_choice choice, wait_entry *entry,
                          bool *locks)
{
    const res_stack *stacks = res_result_stacks(g->result);
    size_t length = 0;
    for (; stack && length < PATH_LENGTH; stack = stacks[stack].parent) {
        size_t count;
        const res_frame *frames = res_catalog_frames(g->catalog, stacks[stack].location, &count);
        bool is_kernel = is_in_kernel(g, stacks[stack].location);
        for (size_t i = 0; i < count && length < PATH_LENGTH; i++) {
            uint32_t symbol = frames[i].function;
            uint8_t flags = judge_symbol(g, symbol);
            bool is_wrapper =
                !length &&
                res_text_equals(res_catalog_symbol(g->catalog, symbol)->name, entry->call);
            frame_choice least = is_kernel || flags & SYMBOL_IS_KERNEL    ? ALL_FRAMES
                                 : flags & SYMBOL_IS_SYSTEM || is_wrapper ? USER_FRAMES
                                                                          : PROGRAM_FRAMES;
            *locks |= !length && flags & SYMBOL_LOCKS;
            if (least <= choice)
                entry->path[length++] = symbol;
        }
    }
    return length;
}

/* Sets the entry's path, to the system's frames if the stack has none of the program's. True if
 * the thread waits for a lock. */
static bool read_stack(gathering *g, uint32_t stack, wait_entry *entry)
{
    size_t length = 0;
    bool locks = false;
    for (frame_choice choice = PROGRAM_FRAMES; !length && choice <= ALL_FRAMES; choice++)
        length = read_frames(g, stack, choice, entry, &locks);
    if (!length)
        entry->path[length++] = res_catalog_unknown_symbol(g->catalog);
    while (length < PATH_LENGTH)
        entry->path[length++] = RES_NOT_FOUND;
    return locks;
}

/* ---- Sums ---- */

static const char *label_text(const gathering *g, uint32_t set, const char *key)
{
    size_t count;
    const res_label *labels = res_result_labels(g->result, set, &count);
    for (size_t i = 0; i < count; i++) {
        if (labels[i].text && res_text_equals(labels[i].key, key))
            return labels[i].text;
    }
    return NULL;
}

/* A thread that was renamed is still one. */
static res_status find_thread(gathering *g, uint32_t run, uint32_t id, uint32_t *index,
                              res_error *err)
{
    size_t count;
    int32_t tid = res_run_threads(res_result_run(g->result, run), &count)[id].tid;
    uint64_t key = res_pair_key(run, tid > 0 ? (uint32_t)tid : ~id);
    if (res_map_get(&g->thread_by_key, key, index))
        return RES_OK;
    *index = (uint32_t)g->threads.count;
    RES_TRY(res_vec_push(&g->threads, (thread_time){0}, err));
    return res_map_put(&g->thread_by_key, key, *index, err);
}

static res_status add_wait(gathering *g, const res_sum *sum, uint32_t thread, res_error *err)
{
    const char *call = label_text(g, sum->labels, RES_LABEL_WAIT);
    wait_entry entry = {call ? call : "[unknown]", sum->value, thread};
    uint32_t id;
    RES_TRY(res_pool_intern(&g->calls, entry.call, strlen(entry.call), &id, err));
    if (id == g->call_is_idle.count)
        RES_TRY(res_vec_push(&g->call_is_idle, matches_any(idle_calls, entry.call), err));
    entry.row = id;
    if (read_stack(g, sum->stack, &entry) || !g->call_is_idle.items[id])
        g->threads.items[thread].working += sum->value;
    return res_vec_push(&g->entries, entry, err);
}

/* Time cannot be negative, as in a difference of profiles, so no part outgrows the checked total.
 */
static res_status read_sums(gathering *g, uint32_t event, res_error *err)
{
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(g->catalog, event, &sums, err));
    int64_t total = 0;
    uint32_t run;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, &run));) {
        const char *state = label_text(g, sum->labels, RES_LABEL_STATE);
        if (!state || sum->value <= 0)
            continue;
        uint32_t index;
        RES_TRY(res_add_checked(&total, sum->value, err));
        RES_TRY(find_thread(g, run, sum->thread, &index, err));
        thread_time *thread = &g->threads.items[index];
        thread->whole += sum->value;
        if (res_text_equals(state, RES_STATE_WAITING)) {
            RES_TRY(add_wait(g, sum, index, err));
            continue;
        }
        bool is_ready = res_text_equals(state, RES_STATE_READY);
        *(is_ready ? &thread->ready : &thread->running) += sum->value;
        thread->working += is_ready ? 0 : sum->value;
    }
    return RES_OK;
}

/* ---- Rows ---- */

static bool is_idle(const thread_time *thread)
{
    return thread->working < thread->whole / IDLE_RATIO;
}

static res_status add_rows(gathering *g, wait_summary *summary, res_error *err)
{
    bool has_workers = false;
    for (size_t i = 0; i < g->threads.count; i++)
        has_workers |= !is_idle(&g->threads.items[i]);
    for (size_t i = 0; i < g->threads.count; i++) {
        const thread_time *thread = &g->threads.items[i];
        wait_list *list = has_workers && is_idle(thread) ? &summary->idle : &summary->working;
        list->thread_count++;
        list->running += thread->running;
        list->ready += thread->ready;
        list->whole += thread->whole;
    }
    for (size_t i = 0; i < g->entries.count; i++) {
        wait_entry *entry = &g->entries.items[i];
        bool is_apart = has_workers && is_idle(&g->threads.items[entry->thread]);
        wait_list *list = is_apart ? &summary->idle : &summary->working;
        const uint32_t key[] = {is_apart, entry->row, entry->path[0]};
        RES_TRY(res_pool_intern(&g->row_keys, key, sizeof key, &entry->row, err));
        if (entry->row == g->row_places.count) {
            const wait_row row = {entry->call, res_catalog_symbol(g->catalog, entry->path[0]), "",
                                  .id = entry->row};
            RES_TRY(res_vec_push(&g->row_places, (uint32_t)list->rows.count, err));
            RES_TRY(res_vec_push(&list->rows, row, err));
        }
        list->rows.items[g->row_places.items[entry->row]].value += entry->value;
    }
    return RES_OK;
}

static int compare_rows(const void *left, const void *right)
{
    const wait_row *a = left;
    const wait_row *b = right;
    int order = RES_COMPARE(b->value, a->value);
    order = order ? order : strcmp(a->call, b->call);
    return order ? order : strcmp(a->function->name, b->function->name);
}

static int compare_entries(const void *left, const void *right)
{
    const wait_entry *a = left;
    const wait_entry *b = right;
    return a->row != b->row ? RES_COMPARE(a->row, b->row)
                            : memcmp(a->path, b->path, sizeof a->path);
}

/* The length of a name without its parameters, which would crowd the callers out. */
static int bare_length(const char *name)
{
    const char *end = strrchr(name, ')');
    if (!end || (end[1] && end[1] != ' '))
        return (int)strlen(name);
    for (int depth = 1; depth && end > name;) {
        end--;
        depth += (*end == ')') - (*end == '(');
    }
    return (int)(end > name ? (size_t)(end - name) : strlen(name));
}

/* The entries are sorted, so those of a row that share the start of a path are neighbours. */
static res_status find_callers(const gathering *g, const wait_entry *first, wait_row *row,
                               res_arena *texts, res_error *err)
{
    const wait_entry *end = g->entries.items + g->entries.count;
    for (size_t level = 1; level < PATH_LENGTH; level++) {
        const wait_entry *next = first;
        int64_t shared = 0;
        while (shared <= row->value / 2 && next < end && next->row == row->id) {
            if (next->path[level] != first->path[level]) {
                first = next;
                shared = 0;
            }
            shared += next++->value;
        }
        if (shared <= row->value / 2 || first->path[level] == RES_NOT_FOUND)
            break;
        while (next < end && next->row == row->id && next->path[level] == first->path[level])
            next++;
        end = next;
        const char *name = res_catalog_symbol(g->catalog, first->path[level])->name;
        row->callers = res_arena_printf(texts, "%s%s%.*s", row->callers, level > 1 ? " < " : "",
                                        bare_length(name), name);
        if (!row->callers)
            return res_fail_memory(err);
    }
    return RES_OK;
}

static res_status keep_longest(gathering *g, wait_list *list, size_t most_rows, res_arena *texts,
                               res_error *err)
{
    res_vec_sort(&list->rows, compare_rows);
    list->rows.count = list->rows.count < most_rows ? list->rows.count : most_rows;
    while (list->rows.count > 1 &&
           list->rows.items[list->rows.count - 1].value < list->rows.items[0].value / TRIFLE_RATIO)
        list->rows.count--;
    for (size_t i = 0; i < list->rows.count; i++) {
        wait_row *row = &list->rows.items[i];
        RES_TRY(find_callers(g, &g->entries.items[g->row_places.items[row->id]], row, texts, err));
    }
    return RES_OK;
}

res_status waits_gather(wait_summary *summary, const res_catalog *catalog, uint32_t event,
                        size_t most_rows, res_error *err)
{
    const res_event *described = res_catalog_event(catalog, event);
    if (!described || !res_text_equals(described->name, RES_EVENT_NAME_WALL_CLOCK))
        return RES_OK;
    *summary = (wait_summary){.working = {"waits", "Longest waits"},
                              .idle = {"idle_waits", "Idle threads"}};
    RES_SCOPED(gathering_deinit) gathering g = {catalog, res_catalog_result(catalog)};
    RES_TRY(res_vec_extend(&g.symbol_flags, res_catalog_symbol_count(catalog), err));
    RES_TRY(read_sums(&g, event, err));
    RES_TRY(add_rows(&g, summary, err));
    summary->event = g.threads.count ? described : NULL;
    res_vec_sort(&g.entries, compare_entries);
    for (size_t i = g.entries.count; i-- > 0;) /* from here on, where each row's entries begin */
        g.row_places.items[g.entries.items[i].row] = (uint32_t)i;
    RES_TRY(keep_longest(&g, &summary->working, most_rows, &summary->texts, err));
    return keep_longest(&g, &summary->idle, most_rows, &summary->texts, err);
}

void waits_fill_grid(const wait_summary *summary, const wait_list *list, uint64_t divisor, grid *g)
{
    const grid_column columns[] = {
        {"", GRID_TEXT},         {divisor > 1 ? "Waited/run" : "Waited", GRID_FIGURE},
        {"Share", GRID_FIGURE},  {"In", GRID_TEXT},
        {"Function", GRID_NAME}, {"Mostly called from", GRID_NAME}};
    grid_add_columns(g, columns, RES_COUNT_OF(columns));
    for (size_t i = 0; i < list->rows.count; i++) {
        const wait_row *row = &list->rows.items[i];
        grid_add(g, "");
        grid_add(g, units_value_like(summary->event, (double)row->value / (double)divisor,
                                     (double)list->rows.items[0].value / (double)divisor)
                        .text);
        grid_add(g, units_share((double)row->value, (double)list->whole).text);
        grid_add(g, row->call);
        grid_addf(g, "%.*s", bare_length(row->function->name), row->function->name);
        grid_add(g, row->callers);
        grid_decorate(g, STYLE_DIM, NULL);
    }
}

wait_sentence waits_explain(const wait_summary *summary, const wait_list *list, uint64_t divisor)
{
    wait_sentence said;
    double whole = (double)list->whole;
    uint64_t count = (list->thread_count + divisor - 1) / divisor;
    if (list == &summary->idle)
        snprintf(said.text, sizeof said.text,
                 "%s thread%s only waited for work, and ran for less than 0.1%% of the time.",
                 units_count((double)count).text, res_plural(count));
    else
        snprintf(said.text, sizeof said.text,
                 "Of the %s of %s %sthread%s, %s was running, %s ready to run and %s waiting.",
                 units_value(summary->event, whole / (double)divisor).text,
                 units_count((double)count).text, summary->idle.thread_count ? "working " : "",
                 res_plural(count), units_share((double)list->running, whole).text,
                 units_share((double)list->ready, whole).text,
                 units_share((double)(list->whole - list->running - list->ready), whole).text);
    return said;
}
