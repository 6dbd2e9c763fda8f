/* marked MODE [ARGUMENT]: runs known numbers of tasks, through result/task.h or, with -DWITH_ITT,
 * through ITT. */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_ITT
#include <ittnotify.h>
static __itt_domain *domain;
#define res_task_begin(unused, name)                                                               \
    __itt_task_begin(domain, __itt_null, __itt_null, (__itt_string_handle_create(name)))
#define res_task_end() __itt_task_end(domain)
#define res_task_pause() __itt_pause()
#define res_task_resume() __itt_resume()
#else
#include <result/task.h>
#endif

enum { BATCHES = 15, BATCH_THREADS = 300 };

static char **arguments;

#define WORK(name)                                                                                 \
    static __attribute__((noinline)) void name(int64_t ns)                                         \
    {                                                                                              \
        SPIN(ns);                                                                                  \
    }

WORK(in_outer)
WORK(in_inner)
WORK(in_none)

static void repeat(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        res_task_begin("app", name);
        res_task_end();
    }
}

static void run_nested(void)
{
    in_none(60 * MS);
    for (int i = 0; i < 3; i++) {
        res_task_begin("app", "outer");
        in_outer(20 * MS);
        res_task_begin("app", "inner");
        in_inner(20 * MS);
        res_task_end();
        res_task_end();
    }
}

/* Three quarters of its CPU time lie within tasks. */
static void run_shares(void)
{
    for (int i = 0; i < 40; i++) {
        res_task_begin("app", "inner");
        in_inner(6 * MS);
        res_task_end();
        in_none(2 * MS);
    }
}

/* A task that sleeps for ARGUMENT ms. Load adds to a sleep, but does not multiply it. */
static void run_nap(void)
{
    res_task_begin("app", "nap");
    usleep(1000 * (useconds_t)strtoul(arguments[2], NULL, 10));
    res_task_end();
}

static void run_flood(void)
{
    repeat("tiny", 2000000);
    run_nested();
}

static void *work(void *unused)
{
    repeat("threaded", 100);
    return unused;
}

/* More threads in all than there are slots. */
static void run_family(void)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        pthread_t threads[BATCH_THREADS];
        for (int i = 0; i < BATCH_THREADS; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < BATCH_THREADS; i++)
            pthread_join(threads[i], NULL);
        usleep(50000);
    }
    res_task_begin("app", "parent");
    if (fork() == 0) {
        res_task_end();
        repeat("child", 7);
        _exit(0);
    }
    wait(NULL);
    res_task_end();
}

static void run_crash(void)
{
    repeat("done", 5);
    res_task_begin("app", "open");
    raise(SIGKILL);
}

static void run_pauses(void)
{
    repeat("early", 2);
    in_outer(40 * MS);
    res_task_resume();
    repeat("wanted", 3);
    in_inner(40 * MS);
    res_task_pause();
    repeat("unwanted", 4);
    in_none(40 * MS);
}

static void run_limits(void)
{
    for (int i = 0; i < 300; i++)
        res_task_begin("app", "deep");
    for (int i = 0; i < 300; i++)
        res_task_end();
    for (int i = 0; i < 1100; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %d", i);
        repeat(name, 1);
    }
}

/* A wild write, as a program with a memory bug may make. */
static void run_scribble(void)
{
    repeat("done", 5);
    usleep(120000);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);) {
        char *rest;
        char *start = (char *)strtoull(line, &rest, 16); /* NOLINT(performance-no-int-to-ptr) */
        size_t size = strtoull(rest + 1, NULL, 16) - (uintptr_t)start;
        for (size_t i = 0; strstr(line, "result-agent (deleted)") && i < size; i++)
            start[i] = (char)((sink = sink * 6364136223846793005U + 1) >> 56);
    }
    in_none(60 * MS);
    _exit(0);
}

static volatile sig_atomic_t handled;

static void mark_in_handler(int number)
{
    (void)number;
    repeat("handler", 1);
    handled++;
}

/* Prints how many tasks the handler made. Most of them interrupt a mark of the loop. */
static void run_handlers(void)
{
    repeat("loop", 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = mark_in_handler}, NULL);
    ualarm(200, 200);
    while (handled < 200)
        repeat("loop", 1);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", handled);
}

#ifdef WITH_ITT
/* A library does this when it is unloaded, while other users of ITT go on. */
static void run_release(void)
{
    (void)(__itt_string_handle_create("early"));
    repeat("early", 1);
    __itt_release_resources();
    domain = __itt_domain_create("app");
    repeat("early", 1);
}

static void run_regions(void)
{
    __itt_event tick = __itt_event_create("tick and more", 4);
    __itt_event load = __itt_event_create("load", 4);
    __itt_string_handle *name = __itt_string_handle_create("phase");
    __itt_id id = __itt_id_make(domain, 1);
    __itt_region_begin(domain, id, __itt_null, name);
    (void)(__itt_event_start(load));
    in_inner(5 * MS);
    __itt_region_begin(domain, id, __itt_null, name);
    for (int i = 0; i < 4; i++)
        (void)(__itt_event_start(tick));
    (void)(__itt_event_end((__itt_event_create("load", 4))));
    __itt_region_end(domain, id);
    (void)(__itt_event_start(0));
    __itt_marker(domain, __itt_null, name, __itt_scope_global);
    __itt_counter_inc((__itt_counter_create("count", "app")));
}

static void run_itt(void)
{
    __itt_string_handle *early = __itt_string_handle_create("early");
    __itt_thread_set_name("a name of 25 characters..");
    if ((__itt_string_handle_create("early")) != early || (__itt_domain_create("app")) != domain)
        exit(1);
    __itt_domain *late = __itt_domain_create("late");
    __itt_task_begin(domain, __itt_null, __itt_null, early);
    __itt_task_begin(late, __itt_null, __itt_null, early);
    __itt_task_end(domain);
    in_inner(40 * MS);
    __itt_task_end(late);
    for (int i = 0; i < 3; i++) {
        __itt_frame_begin_v3(late, NULL);
        __itt_frame_end_v3(late, NULL);
    }
    __itt_timestamp begin = __itt_get_timestamp();
    __itt_frame_submit_v3(late, NULL, begin, __itt_timestamp_none);
    __itt_detach();
    __itt_resume();
    repeat("detached", 1);
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"nested", run_nested},     {"flood", run_flood},
                 {"family", run_family},     {"crash", run_crash},
                 {"pauses", run_pauses},     {"limits", run_limits},
                 {"scribble", run_scribble}, {"handlers", run_handlers},
                 {"shares", run_shares},     {"nap", run_nap},
#ifdef WITH_ITT
                 {"itt", run_itt},           {"release", run_release},
                 {"regions", run_regions}
#endif
    };
#ifdef WITH_ITT
    domain = __itt_domain_create("app");
#endif
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
