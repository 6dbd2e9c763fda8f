/* The collector side of Intel's ITT API. Each copy of libittnotify in a process loads us, and hands
 * over a table in which we put the functions that we have. */
#include "agent/tasks.h"

#include <dlfcn.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INTERVALS = 1024, MAX_EVENTS = 1024, SCOPE_HOST = 1 };

#define TIMESTAMP_NONE UINT64_MAX

typedef struct itt_id {
    uint64_t parts[3];
} itt_id;

typedef struct itt_domain {
    int is_enabled; /* the program's macros skip a domain that is not */
    const char *name;
    const void *spare[3];
    struct itt_domain *next;
} itt_domain;

typedef struct itt_string {
    const char *text;
    const void *spare[3];
    struct itt_string *next;
} itt_string;

typedef void itt_function(void);

typedef struct itt_entry {
    const char *name;
    itt_function **slot;
    itt_function *first_stub;
    itt_function *fallback;
    int group;
} itt_entry;

typedef struct itt_global {
    unsigned char magic[8];
    long versions_and_flags[6];
    pthread_mutex_t mutex;
    const void *spare[3];
    itt_entry *table;
    const void *unused[2];
    itt_domain *domains;
    itt_string *strings;
} itt_global;

typedef enum interval_kind { OVERLAPPED_TASK, FRAME, REGION, EVENT } interval_kind;

/* What has begun outside the nesting of tasks. Any thread may end it, but an event's id holds its
 * thread. */
typedef struct interval {
    interval_kind kind;
    const itt_domain *domain;
    itt_id id;
    const char *name;
    task_moment begin;
} interval;

static const char frame_name[] = "[frame]";
static const itt_domain event_domain = {.name = "[events]"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all that follows */
static void *domains;
static void *strings;
static interval intervals[MAX_INTERVALS];
static size_t interval_count;
static const char *_Atomic event_names[MAX_EVENTS]; /* by an event's number, less 1 */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void start_child(void)
{
    interval_count = 0;
    drop_lock();
}

static void prepare_for_forks(void)
{
    pthread_atfork(take_lock, drop_lock, start_child);
}

/* ---- Domains and strings: one name, one pointer ---- */

static int compare_domains(const void *a, const void *b)
{
    return strcmp(((const itt_domain *)a)->name, ((const itt_domain *)b)->name);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(((const itt_string *)a)->text, ((const itt_string *)b)->text);
}

/* Finds the equal of `wanted`, or adds a copy. `text` is the name's place within it. */
static void *intern(void **tree, int (*compare)(const void *, const void *), void *wanted,
                    size_t size, const char **text)
{
    if (!*text)
        return NULL;
    int old_errno = errno;
    take_lock();
    void **found = tfind(wanted, tree, compare);
    size_t text_size = strlen(*text) + 1;
    char *copy = found ? NULL : malloc(size + text_size);
    if (copy) {
        *text = memcpy(copy + size, *text, text_size);
        found = tsearch(memcpy(copy, wanted, size), tree, compare);
        if (!found)
            free(copy);
    }
    void *object = found ? *found : NULL;
    drop_lock();
    errno = old_errno;
    return object;
}

static itt_domain *create_domain(const char *name)
{
    itt_domain wanted = {.is_enabled = 1, .name = name};
    return intern(&domains, compare_domains, &wanted, sizeof wanted, &wanted.name);
}

static itt_string *create_string(const char *text)
{
    itt_string wanted = {text};
    return intern(&strings, compare_strings, &wanted, sizeof wanted, &wanted.text);
}

/* False if the tree has an equal one, or memory is short. */
static bool adopt(void *object, void **tree, int (*compare)(const void *, const void *))
{
    void **found = tsearch(object, tree, compare);
    return found && *found == object;
}

/* What the program created before its first task made it load us. Those that we take leave its
 * lists, since __itt_release_resources frees whatever is on them. */
static void adopt_early_objects(itt_global *global)
{
    take_lock();
    for (itt_domain **at = &global->domains; *at;) {
        if ((*at)->name && adopt(*at, &domains, compare_domains))
            *at = (*at)->next;
        else
            at = &(*at)->next;
    }
    for (itt_string **at = &global->strings; *at;) {
        if ((*at)->text && adopt(*at, &strings, compare_strings))
            *at = (*at)->next;
        else
            at = &(*at)->next;
    }
    drop_lock();
}

static const char *name_of(const itt_domain *domain)
{
    return domain && domain->name ? domain->name : "";
}

/* ---- Nested tasks ---- */

static void begin_task(const itt_domain *domain, itt_id id, itt_id parent, const itt_string *name)
{
    (void)id, (void)parent;
    tasks_begin(name_of(domain), name_of(domain), name ? name->text : NULL);
}

/* Without a dynamic symbol it goes by its offset, which is the same in every run. */
static void begin_function_task(const itt_domain *domain, itt_id id, itt_id parent, void *function)
{
    (void)id, (void)parent;
    Dl_info info;
    if (!dladdr(function, &info))
        info = (Dl_info){0};
    char name[32];
    snprintf(name, sizeof name, "func@0x%zx", (uintptr_t)function - (uintptr_t)info.dli_fbase);
    tasks_begin(name_of(domain), name_of(domain), info.dli_sname ? info.dli_sname : name);
}

static void end_task(const itt_domain *domain)
{
    tasks_end(name_of(domain));
}

static void count_foreign_clock(void)
{
    board_count(AGENT_FOREIGN_CLOCK);
}

static void count_ignored(void)
{
    board_count(AGENT_IGNORED_CALL);
}

/* ---- Frames, regions, events and overlapped tasks ---- */

/* The lock must be held. */
static interval *find_interval(interval_kind kind, const itt_domain *domain, itt_id id)
{
    for (size_t i = interval_count; i--;) {
        if (intervals[i].kind == kind && intervals[i].domain == domain &&
            memcmp(&intervals[i].id, &id, sizeof id) == 0)
            return &intervals[i];
    }
    return NULL;
}

/* As in ITT, beginning a frame or a region that has begun does nothing, and an event need not end:
 * if it starts again, it had no duration. */
static void begin_interval(interval_kind kind, const itt_domain *domain, itt_id id,
                           const char *name)
{
    thread_get(); /* the cost of a first call stays outside the interval */
    take_lock();
    interval *open = kind == OVERLAPPED_TASK ? NULL : find_interval(kind, domain, id);
    if (open && kind == EVENT) {
        tasks_add(name_of(domain), name, &open->begin, &open->begin);
        open->begin = tasks_now();
    } else if (!open && interval_count == MAX_INTERVALS) {
        board_count(AGENT_TOO_MANY_INTERVALS);
    } else if (!open) {
        intervals[interval_count++] = (interval){kind, domain, id, name, tasks_now()};
        atomic_fetch_add(&shared_board->open_intervals, 1);
    }
    drop_lock();
}

static void end_interval(interval_kind kind, const itt_domain *domain, itt_id id)
{
    task_moment now = tasks_now();
    take_lock();
    interval *found = find_interval(kind, domain, id);
    if (found) {
        tasks_add(name_of(domain), found->name, &found->begin, &now);
        *found = intervals[--interval_count];
        atomic_fetch_sub(&shared_board->open_intervals, 1);
    } else {
        board_count(AGENT_STRAY_END);
    }
    drop_lock();
}

static void begin_frame(const itt_domain *domain, const itt_id *id)
{
    begin_interval(FRAME, domain, id ? *id : (itt_id){0}, frame_name);
}

static void end_frame(const itt_domain *domain, const itt_id *id)
{
    end_interval(FRAME, domain, id ? *id : (itt_id){0});
}

static void begin_overlapped(const itt_domain *domain, itt_id id, itt_id parent,
                             const itt_string *name)
{
    (void)parent;
    begin_interval(OVERLAPPED_TASK, domain, id, name ? name->text : NULL);
}

static void end_overlapped(const itt_domain *domain, itt_id id)
{
    end_interval(OVERLAPPED_TASK, domain, id);
}

static void begin_region(const itt_domain *domain, itt_id id, itt_id parent, const itt_string *name)
{
    (void)parent;
    begin_interval(REGION, domain, id, name ? name->text : NULL);
}

static void end_region(const itt_domain *domain, itt_id id)
{
    end_interval(REGION, domain, id);
}

/* One name, one number. 0 stands for no event. */
static int create_event(const char *name, int length)
{
    char text[AGENT_NAME_BYTES];
    snprintf(text, sizeof text, "%.*s", length, name ? name : "");
    const itt_string *string = create_string(text);
    for (int i = 0; string && i < MAX_EVENTS; i++) {
        const char *known = NULL;
        if (atomic_compare_exchange_strong(&event_names[i], &known, string->text) ||
            known == string->text)
            return i + 1;
    }
    return 0;
}

static itt_id id_of_event(int event)
{
    return (itt_id){{(uint64_t)event, (uintptr_t)pthread_self()}};
}

static const char *name_of_event(int event)
{
    return event > 0 && event <= MAX_EVENTS ? event_names[event - 1] : NULL;
}

static int start_event(int event)
{
    if (name_of_event(event))
        begin_interval(EVENT, &event_domain, id_of_event(event), name_of_event(event));
    else
        board_count(AGENT_UNKNOWN_EVENT);
    return 0;
}

static int end_event(int event)
{
    if (name_of_event(event))
        end_interval(EVENT, &event_domain, id_of_event(event));
    return 0;
}

static uint64_t get_timestamp(void)
{
    return agent_clock_ns(CLOCK_MONOTONIC);
}

/* It counts whole if it is handed in while recording. */
static void submit_frame(const itt_domain *domain, const itt_id *id, uint64_t begin_ns,
                         uint64_t end_ns)
{
    (void)id;
    task_moment now = tasks_now();
    end_ns = end_ns == TIMESTAMP_NONE ? now.time_ns : end_ns;
    if (begin_ns < shared_board->origin_ns || begin_ns > end_ns || end_ns > now.time_ns)
        count_foreign_clock();
    else if (now.is_recording)
        tasks_add(name_of(domain), frame_name, &(task_moment){begin_ns, begin_ns, 0, true},
                  &(task_moment){end_ns, end_ns, 0, true});
}

/* ---- Control ---- */

static void pause_scoped(int scope)
{
    if (scope & SCOPE_HOST)
        tasks_pause();
}

static void resume_scoped(int scope)
{
    if (scope & SCOPE_HOST)
        tasks_resume();
}

static void detach(void)
{
    agent_set_reason(shared_board, AGENT_DETACHED, true);
}

static itt_function *find_function(const char *name)
{
    static const struct {
        const char *name;
        itt_function *function;
    } ours[] = {{"__itt_domain_create", (itt_function *)create_domain},
                {"__itt_string_handle_create", (itt_function *)create_string},
                {"__itt_task_begin", (itt_function *)begin_task},
                {"__itt_task_begin_fn", (itt_function *)begin_function_task},
                {"__itt_task_end", (itt_function *)end_task},
                {"__itt_task_begin_overlapped", (itt_function *)begin_overlapped},
                {"__itt_task_end_overlapped", (itt_function *)end_overlapped},
                {"__itt_task_begin_ex", count_foreign_clock},
                {"__itt_task_begin_fn_ex", count_foreign_clock},
                {"__itt_task_begin_overlapped_ex", count_foreign_clock},
                {"__itt_frame_begin_v3", (itt_function *)begin_frame},
                {"__itt_frame_end_v3", (itt_function *)end_frame},
                {"__itt_frame_submit_v3", (itt_function *)submit_frame},
                {"__itt_region_begin", (itt_function *)begin_region},
                {"__itt_region_end", (itt_function *)end_region},
                {"__itt_event_create", (itt_function *)create_event},
                {"__itt_event_start", (itt_function *)start_event},
                {"__itt_event_end", (itt_function *)end_event},
                {"__itt_get_timestamp", (itt_function *)get_timestamp},
                {"__itt_thread_set_name", (itt_function *)tasks_name_thread},
                {"__itt_pause", tasks_pause},
                {"__itt_resume", tasks_resume},
                {"__itt_pause_scoped", (itt_function *)pause_scoped},
                {"__itt_resume_scoped", (itt_function *)resume_scoped},
                {"__itt_detach", detach}};
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
        if (strcmp(ours[i].name, name) == 0)
            return ours[i].function;
    }
    /* None of the functions that begin so returns a value. */
    static const char *const ignored[] = {"__itt_marker", "__itt_counter_inc", "__itt_counter_dec",
                                          "__itt_counter_set_value"};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++) {
        if (strncmp(ignored[i], name, strlen(ignored[i])) == 0)
            return count_ignored;
    }
    return NULL;
}

AGENT_EXPORT void itt_connect(itt_global *global, int groups) __asm__("__itt_api_init");

void itt_connect(itt_global *global, int groups)
{
    (void)groups;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool is_recorded = board_attach();
    if (is_recorded) {
        pthread_once(&once, prepare_for_forks);
        adopt_early_objects(global);
    }
    for (itt_entry *entry = global->table; entry->name; entry++) {
        itt_function *ours = is_recorded ? find_function(entry->name) : NULL;
        *entry->slot = ours ? ours : entry->fallback;
    }
}
