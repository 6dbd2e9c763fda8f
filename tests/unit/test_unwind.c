/* The test samples itself, and the pipeline must find its callers. */
#include "pipeline_fixture.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

/* Keeps a function's frame, and its calls as calls. */
#define FRAME __attribute__((noinline, used))
#define STAY() __asm__ volatile("" ::: "memory")

enum { COPY_BYTES = 48 << 10 };

#ifdef __x86_64__
enum { REGISTER_COUNT = 5 };
static const uint64_t REGISTER_MASK = 0x1c3; /* ax, bx, bp, sp and ip */

static void read_registers(const mcontext_t *context, uint64_t *values)
{
    static const int order[] = {REG_RAX, REG_RBX, REG_RBP, REG_RSP, REG_RIP};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        values[i] = (uint64_t)context->gregs[order[i]];
}
#else
enum { REGISTER_COUNT = 33 };
static const uint64_t REGISTER_MASK = (UINT64_C(1) << REGISTER_COUNT) - 1;

static void read_registers(const mcontext_t *context, uint64_t *values)
{
    memcpy(values, context->regs, sizeof context->regs);
    values[31] = context->sp;
    values[32] = context->pc;
}
#endif

static struct {
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT]; /* sp and pc come last */
    uint64_t size;
    uint8_t stack[COPY_BYTES];
    uint64_t used;
} snapshot = {PERF_SAMPLE_REGS_ABI_64, .size = COPY_BYTES};

/* The kernel copies the stack, as it does for a sample, and stops at its end. */
FRAME static void take_snapshot(void)
{
    ucontext_t context;
    getcontext(&context);
    read_registers(&context.uc_mcontext, snapshot.registers);
    int memory = open("/proc/self/mem", O_RDONLY);
    snapshot.used = (uint64_t)pread(memory, snapshot.stack, COPY_BYTES,
                                    (off_t)snapshot.registers[REGISTER_COUNT - 2]);
    close(memory);
}

static void expect_stack(perf_bench *bench, const char *pattern, uint64_t cut_stacks)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                   .sample_regs_user = REGISTER_MASK};
    bench_add_event(bench, true, attr);
    bench_check(bench, res_pipeline_adopt_process(bench->pipeline, getpid(), &bench->error));
    bench_sample(bench, PERF_RECORD_MISC_USER, getpid(), getpid(),
                 snapshot.registers[REGISTER_COUNT - 1], &snapshot, sizeof snapshot);
    bench_finish(bench);
    if (fnmatch(pattern, bench_samples(bench), 0) != 0)
        fail_msg("%s does not match %s", bench->text, pattern);
    assert_int_equal(bench->outcome.cut_stacks, cut_stacks);
}

FRAME static int compare(const void *a, const void *b)
{
    take_snapshot();
    return *(const int *)a - *(const int *)b;
}

FRAME static void through_libc(void **state)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    expect_stack(*state, "test_unwind: take_snapshot compare * through_libc * main * _start\n", 0);
    const perf_bench *bench = *state;
    assert_int_equal(res_result_module(bench->result, 1)->flags, RES_MODULE_EXECUTABLE);
}

FRAME static void handler(int number)
{
    (void)number;
    take_snapshot();
    STAY();
}

FRAME static void through_a_signal_frame(void **state)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
    expect_stack(*state, "*: take_snapshot handler * through_a_signal_frame * _start\n", 0);
}

/* Over-aligned and variable-sized locals together make gcc describe the frame by expressions. */
FRAME static void realigned(size_t size)
{
    _Alignas(128) char aligned[128];
    char *grown = __builtin_alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
    take_snapshot();
    STAY();
}

FRAME static void through_a_realigned_frame(void **state)
{
    realigned((size_t)getpid() % 64 + 1);
    expect_stack(*state, "*: take_snapshot realigned* through_a_realigned_frame * _start\n", 0);
}

FRAME static void *worker(void *unused)
{
    take_snapshot();
    return unused;
}

static void to_the_entry_of_a_thread(void **state)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, worker, NULL), 0);
    pthread_join(thread, NULL);
    expect_stack(*state, "*: take_snapshot worker *", 0);
}

static void a_short_copy_counts_as_cut(void **state)
{
    take_snapshot();
    snapshot.used = 8; /* on AArch64 the return address comes next */
    expect_stack(*state, "*: take_snapshot\n", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(through_libc),
        BENCH_TEST(through_a_signal_frame),
        BENCH_TEST(through_a_realigned_frame),
        BENCH_TEST(to_the_entry_of_a_thread),
        BENCH_TEST(a_short_copy_counts_as_cut),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    STAY();
    return failures;
}
