/* busy MODE MILLISECONDS [ARGUMENT]: spends known amounts of CPU time in known places, and prints
 * how much it used in all. */
#include "spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

enum { WORKERS = 3, CROWD = 150, PAGES = 20000 };

static int64_t budget_ns;
static char **arguments;
static pthread_barrier_t gate;

KEPT void leaf(int64_t ns);
void leaf(int64_t ns)
{
    SPIN(ns);
}

#define CALLER(name)                                                                               \
    static KEPT void name(int64_t ns)                                                              \
    {                                                                                              \
        leaf(ns);                                                                                  \
        sink = __LINE__;                                                                           \
    }

CALLER(heavy_caller)
CALLER(light_caller)
CALLER(in_thread)
CALLER(in_child)
CALLER(in_handler)

static KEPT void run_callers(void)
{
    heavy_caller(3 * budget_ns / 4);
    light_caller(budget_ns / 4);
    sink = 0;
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    in_thread(budget_ns);
    return NULL;
}

static void run_threads(void)
{
    char *names[WORKERS] = {"worker-a", "worker-b", "worker-c"};
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}

/* The child works, and then becomes the program ARGUMENT in mode "callers". */
static void run_fork(void)
{
    if (fork() == 0) {
        in_child(budget_ns);
        execl(arguments[3], arguments[3], "callers", arguments[2], NULL);
        _exit(1);
    }
    wait(NULL);
}

static KEPT void run_dlopen(void)
{
    void *library = dlopen(arguments[3], RTLD_NOW);
    void (*in_plugin)(void (*)(int64_t), int64_t);
    *(void **)&in_plugin = dlsym(library, "in_plugin");
    in_plugin(leaf, budget_ns);
    dlclose(library);
}

static void handle(int number)
{
    (void)number;
    in_handler(budget_ns); /* NOLINT(bugprone-signal-handler): it only reads a clock */
}

static KEPT void run_signal(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    sink = 0;
}

static KEPT void run_vdso(void)
{
    struct timespec now;
    for (int64_t end = cpu_ns() + budget_ns; cpu_ns() < end;) {
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

/* It also computes, so that it lasts for many samples even where faults are quick. */
static KEPT void touch_pages(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int round = 0; round < 20; round++) {
        size_t size = PAGES / 20 * page;
        volatile char *memory =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)memory, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += page)
            memory[at] = 1;
        munmap((void *)memory, size);
        SPIN(4 * MS);
    }
}

static void run_faults(void)
{
    touch_pages();
    light_caller(budget_ns);
}

static KEPT void run_deep(void)
{
    volatile char large_frame[20000];
    for (size_t i = 0; i < sizeof large_frame; i++)
        large_frame[i] = 1;
    leaf(budget_ns);
    sink = (uint64_t)large_frame[0];
}

/* Says that it is ready, and waits for a line. */
static void meet_test(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void *work_at_gate(void *name)
{
    pthread_barrier_wait(&gate);
    return work(name);
}

/* One thread exists before the test attaches, and three start afterwards. */
static void run_server(void)
{
    pthread_t early;
    pthread_barrier_init(&gate, NULL, 2);
    pthread_create(&early, NULL, work_at_gate, "early");
    meet_test();
    pthread_barrier_wait(&gate);
    run_threads();
    pthread_join(early, NULL);
}

/* Starts threads one by one while the test attaches. They work once it has. */
static void run_crowd(void)
{
    pthread_t threads[CROWD];
    pthread_barrier_init(&gate, NULL, CROWD + 1);
    meet_test();
    for (int i = 0; i < CROWD; i++) {
        pthread_create(&threads[i], NULL, work_at_gate, "crowd");
        usleep(500);
    }
    meet_test();
    pthread_barrier_wait(&gate);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

/* Works between two meetings with the test. */
static void run_steps(void)
{
    meet_test();
    run_callers();
    meet_test();
}

static double used_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return 1e9 * (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e3 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"callers", run_callers}, {"threads", run_threads}, {"fork", run_fork},
                 {"dlopen", run_dlopen},   {"signal", run_signal},   {"vdso", run_vdso},
                 {"faults", run_faults},   {"deep", run_deep},       {"server", run_server},
                 {"crowd", run_crowd},     {"steps", run_steps}};
    for (size_t i = 0; argc > 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            budget_ns = strtoll(argv[2], NULL, 10) * MS;
            arguments = argv;
            modes[i].run();
            printf("%.0f\n", used_ns(RUSAGE_SELF) + used_ns(RUSAGE_CHILDREN));
            return 0;
        }
    }
    return 2;
}
