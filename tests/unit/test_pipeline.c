#include "pipeline_fixture.h"

#include "capture/records/address_space.h"
#include "capture/records/ordered_queue.h"
#include "support/handles.h"
#include "support/hash.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { USER = PERF_RECORD_MISC_USER, KERNEL = PERF_RECORD_MISC_KERNEL };
enum { EXEC = PERF_RECORD_MISC_COMM_EXEC };

static const uint64_t TEXT = 0xffffffff81000000;

/* Process 10 runs /none/app, whose offset 0x1000 lies at 0x401000. */
static perf_bench *start_app(void **state, struct perf_event_attr attr)
{
    perf_bench *bench = *state;
    bench_add_event(bench, false, attr);
    bench_name(bench, EXEC, 10, 10, "app");
    bench_map(bench, 10, 0x401000, 0x8000, 0x1000, "/none/app");
    return bench;
}

static void sample_at(perf_bench *bench, int32_t pid, int32_t tid, uint64_t ip)
{
    bench_sample(bench, USER, pid, tid, ip, NULL, 0);
}

static void end_round(perf_bench *bench)
{
    bench_check(bench, res_pipeline_end_round(bench->pipeline, &bench->error));
}

static void a_record_may_overtake_the_round_before(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    end_round(bench);
    bench->time_ns = 3000;
    sample_at(bench, 10, 10, 0x700010);
    end_round(bench);
    bench->time_ns = 2000;
    sample_at(bench, 10, 10, 0x700010);
    bench_map(bench, 10, 0x700000, 0x1000, 0, "/none/late.so");
    end_round(bench);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench), "app: [unknown]+0\napp: late.so+10\n");
}

static void an_overlapped_map_keeps_its_offsets_on_both_sides(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    bench_map(bench, 10, 0x403000, 0x1000, 0x20000, "/none/lib.so.1");
    sample_at(bench, 10, 10, 0x402fff);
    sample_at(bench, 10, 10, 0x403000);
    sample_at(bench, 10, 10, 0x404000);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench),
                        "app: app+2fff\napp: lib.so.1+20000\napp: app+4000\n");
    assert_int_equal(res_result_module(bench->result, 1)->flags, RES_MODULE_EXECUTABLE);
    assert_int_equal(res_result_module(bench->result, 2)->flags, 0);
}

static void anonymous_code_is_a_copy_unless_a_library_may_have_been_unloaded(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    bench_map(bench, 10, 0x10100000, 0x800000, 0, "/none/lib.so");
    bench_map(bench, 10, 0x408000, 0x2000, 0x408000, "//anon"); /* merged with a neighbour */
    bench_map(bench, 10, 0x10200000, 0x200000, 0, "/anon_hugepage (deleted)");
    bench_map(bench, 10, 0x10600000, 0x40000, 0x10600000, "//anon");
    const uint64_t addrs[] = {0x408010, 0x409010, 0x10200010, 0x10600010};
    for (size_t i = 0; i < RES_COUNT_OF(addrs); i++)
        sample_at(bench, 10, 10, addrs[i]);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench),
                        "app: app+8010\napp: [JIT]+1010\napp: lib.so+100010\napp: [JIT]+10\n");
}

static void forks_copy_maps_and_exec_drops_them(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    bench_family(bench, PERF_RECORD_FORK, 20, 20, 10);
    bench_map(bench, 10, 0x401000, 0x1000, 0, "/none/parents.so");
    sample_at(bench, 20, 20, 0x401001);
    bench_name(bench, EXEC, 20, 20, "cc1");
    bench_map(bench, 20, 0x500000, 0x1000, 0, "/none/cc1");
    sample_at(bench, 20, 20, 0x500002);
    sample_at(bench, 20, 20, 0x401001);
    bench_family(bench, PERF_RECORD_EXIT, 20, 20, 10);
    bench_family(bench, PERF_RECORD_FORK, 20, 20, 10); /* the pid comes round again */
    sample_at(bench, 20, 20, 0x401001);
    sample_at(bench, 20, 20, 0x500002);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench), "app: app+1001\ncc1: cc1+2\ncc1: [unknown]+0\n"
                                              "app: parents.so+1\napp: [unknown]+0\n");
    assert_int_equal(bench->outcome.thread_count, 3);
}

static void a_process_outlives_its_first_thread_and_many_others(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    bench_family(bench, PERF_RECORD_FORK, 10, 11, 10);
    bench_family(bench, PERF_RECORD_FORK, 10, 11, 10); /* told by a second event */
    bench_family(bench, PERF_RECORD_EXIT, 10, 10, 1);
    bench_family(bench, PERF_RECORD_EXIT, 10, 10, 1);
    for (int32_t pid = 100; pid < 400; pid++) {
        bench_family(bench, PERF_RECORD_FORK, pid, pid, 10);
        bench_family(bench, PERF_RECORD_EXIT, pid, pid, 10);
    }
    sample_at(bench, 10, 11, 0x401001);
    bench_name(bench, 0, 10, 11, "worker");
    sample_at(bench, 10, 11, 0x401002);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench), "app: app+1001\nworker: app+1002\n");
    size_t count;
    const res_thread *threads = res_run_threads(bench->run, &count);
    assert_int_equal(bench->outcome.thread_count, 302);
    assert_int_equal(count, 1 + 302 + 1);
    assert_string_equal(threads[count - 1].process_name, "app");
}

static void a_chain_joins_kernel_and_user_frames_and_holds_no_address(void **state)
{
    perf_bench *bench =
        start_app(state, (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    bench_map(bench, -1, 0, 0, TEXT, "[kernel.kallsyms]_text");
    bench_map(bench, -1, 0xffffffffc0000000, 0x1000, 0, "/lib/modules/snd-x.ko");
    bench_map(bench, 10, 0x7f0000000000, 0x1000, 0x7f0000000000, "//anon");
    uint64_t whole[] = {7,           PERF_CONTEXT_KERNEL, 0xffffffffc0000010, TEXT + 0x20,
                        TEXT - 0x30, PERF_CONTEXT_USER,   0x7f0000000040,     0x401050};
    uint64_t broken[] = {3, PERF_CONTEXT_USER, 0x401001, 0xdeadbeef};
    bench_sample(bench, KERNEL, 10, 10, whole[2], whole, sizeof whole);
    bench_sample(bench, USER, 10, 10, broken[2], broken, sizeof broken);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench),
                        "app: snd-x.ko+10 [kernel.kallsyms]+20r [kernel.kallsyms]+0 [JIT]+40 "
                        "app+1050r\napp: app+1001 [unknown]+0\n");
    assert_int_equal(bench->outcome.cut_stacks, 1);
    assert_string_equal(res_result_module(bench->result, 1)->anchor, "[snd_x]");
    assert_string_equal(res_result_module(bench->result, 2)->anchor, "_text");
}

static void the_old_program_is_no_caller_during_exec(void **state)
{
    perf_bench *bench =
        start_app(state, (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    bench_map(bench, -1, TEXT, 0x1000, TEXT, "[kernel.kallsyms]_text");
    uint64_t chain[] = {4, PERF_CONTEXT_KERNEL, TEXT + 1, PERF_CONTEXT_USER, 0x7f0000001234};
    bench_sample(bench, KERNEL, 10, 10, TEXT + 1, chain, sizeof chain);
    bench_finish(bench);
    assert_string_equal(bench_samples(bench), "app: [kernel.kallsyms]+1\n");
    assert_int_equal(bench->outcome.cut_stacks, 0);
}

static void inherited_counters_gain_thread_by_thread(void **state)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_READ,
                                   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED,
                                   .inherit = 1};
    perf_bench *bench = start_app(state, attr);
    bench_add_event(bench, false, attr);
    const uint64_t readings[][3] = {{10, 100, 5}, {11, 150, 7}, {10, 200, 5}, {11, 250, 9}};
    for (size_t i = 0; i < RES_COUNT_OF(readings); i++) {
        uint64_t group[] = {2, 999, readings[i][1], 1, readings[i][2], 2};
        bench_sample(bench, USER, 10, (int32_t)readings[i][0], 0x401000, group, sizeof group);
    }
    bench_finish(bench);
    assert_int_equal(res_run_total(bench->run, 0)->value, 200 + 250);
    assert_int_equal(res_run_total(bench->run, 1)->value, 5 + 9);
    assert_int_equal(res_run_total(bench->run, 1)->count, 3);
}

static void switches_pair_up_from_exec_to_exit(void **state)
{
    enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPT = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
    perf_bench *bench = start_app(state, (struct perf_event_attr){.context_switch = 1});
    int32_t other[] = {0, 0};
    bench_push(bench, PERF_RECORD_SWITCH, OUT | PREEMPT, 10, 10, NULL, 0);
    bench_push(bench, PERF_RECORD_SWITCH_CPU_WIDE, 0, 0, 0, other, sizeof other);
    bench_push(bench, PERF_RECORD_SWITCH_CPU_WIDE, 0, 10, 10, other, sizeof other);
    bench_family(bench, PERF_RECORD_EXIT, 10, 10, 1);
    bench_push(bench, PERF_RECORD_SWITCH_CPU_WIDE, OUT, 10, 10, other, sizeof other);
    bench_finish(bench);

    const res_switch expected[] = {{1000, 1, 3, RES_SWITCH_IN},
                                   {1002, 1, 3, RES_SWITCH_PREEMPTED},
                                   {1004, 1, 3, RES_SWITCH_IN},
                                   {1005, 1, 3, RES_SWITCH_OUT}};
    RES_SCOPED(res_timeline_close_scoped) res_timeline *timeline = NULL;
    const res_block *block;
    bench_check(bench, res_timeline_open(bench->result, 0, &timeline, &bench->error));
    bench_check(bench, res_timeline_next(timeline, &block, &bench->error));
    assert_int_equal(block->switch_count, RES_COUNT_OF(expected));
    assert_memory_equal(block->switches, expected, sizeof expected);
    assert_true(bench->outcome.flags & RES_RUN_SWITCHES);
}

static void losses_count_once(void **state)
{
    perf_bench *bench = start_app(state, (struct perf_event_attr){0});
    uint64_t in_ring[] = {1, 30};
    uint64_t by_hardware = 4;
    uint64_t throttle[3] = {0};
    bench_push(bench, PERF_RECORD_LOST, 0, 10, 10, in_ring, sizeof in_ring);
    bench_push(bench, PERF_RECORD_LOST_SAMPLES, 0, 10, 10, &by_hardware, sizeof by_hardware);
    bench_push(bench, PERF_RECORD_THROTTLE, 0, 10, 10, throttle, sizeof throttle);
    bench_push(bench, PERF_RECORD_UNTHROTTLE, 0, 10, 10, throttle, sizeof throttle);
    bench->time_ns = 0; /* perf's own count at the end */
    bench_push(bench, PERF_RECORD_LOST_SAMPLES, 0, 0, 0, &in_ring[1], sizeof in_ring[1]);
    bench_finish(bench);
    assert_int_equal(bench->outcome.lost_samples, 34);
    assert_int_equal(bench->outcome.throttles, 1);
}

static void a_count_beyond_its_record_is_refused(void **state)
{
    perf_bench *bench =
        start_app(state, (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    struct {
        struct perf_event_header header;
        uint64_t fields[6];
        uint64_t chain_count;
    } record = {{PERF_RECORD_SAMPLE, USER, sizeof record}, {1}, UINT64_C(1) << 61};
    for (size_t size = 4; size <= sizeof record; size++)
        assert_int_equal(res_pipeline_push(bench->pipeline, &record, size, NULL), RES_E_CORRUPT);
}

static void a_jit_may_write_its_map_last(void **state)
{
    perf_bench *bench = *state;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    bench_add_event(bench, true, (struct perf_event_attr){0});
    bench_name(bench, 0, getpid(), getpid(), "vm");
    bench_map(bench, getpid(), 0x10000, 0x1000, 0x10000, "//anon");
    sample_at(bench, getpid(), getpid(), 0x10104);
    end_round(bench);
    end_round(bench);
    FILE *map = fopen(path, "w");
    assert_non_null(map);
    fputs("10100 10 hot loop\n", map);
    fclose(map);
    bench_finish(bench);
    unlink(path);
    assert_string_equal(bench_samples(bench), "vm: hot loop\n");
}

static void spaces_agree_with_a_table_of_pages(void **state)
{
    enum { SPACES = 4, PAGES = 200 };
    perf_bench *bench = *state;
    res_address_space spaces[SPACES] = {0};
    uint64_t bases[SPACES][PAGES] = {0};
    for (uint64_t step = 1; step < 3000; step++) {
        size_t one = res_hash_pair(step, 1) % SPACES;
        uint64_t start = res_hash_pair(step, 2) % (PAGES - 12);
        res_mapping mapping = {start, start + res_hash_pair(step, 3) % 12, .base = step};
        if (step % 50 == 0) {
            res_address_space_assign(&spaces[one], &spaces[start % SPACES]);
            memmove(bases[one], bases[start % SPACES], sizeof bases[one]);
        }
        bench_check(bench, res_address_space_map(&spaces[one], &mapping, &bench->error));
        for (uint64_t page = mapping.start; page < mapping.end; page++)
            bases[one][page] = step;
        for (size_t i = 0; i < (size_t)SPACES * PAGES; i++) {
            const res_mapping *found = res_address_space_find(&spaces[i / PAGES], i % PAGES);
            assert_int_equal(found ? found->base : 0, bases[i / PAGES][i % PAGES]);
        }
    }
    for (size_t i = 0; i < SPACES; i++)
        res_address_space_deinit(&spaces[i]);
}

/* Times mostly rise, as a CPU's do, and often repeat. A record's tid is its turn. */
static void the_queue_gives_the_earliest_record_that_came_first(void **state)
{
    (void)state;
    enum { COUNT = 1000 };
    static const uint64_t no_words[1];
    uint64_t waiting[COUNT] = {0}; /* times; 0 once taken */
    uint64_t time_ns = 1;
    RES_SCOPED(res_ordered_queue_deinit) res_ordered_queue queue = {0};
    for (int32_t turn = 0; turn < COUNT; turn++) {
        uint64_t chance = res_hash_pair((uint64_t)turn, 1);
        waiting[turn] = time_ns = chance % 5 ? time_ns + chance / 5 % 3 : 1 + chance / 5 % 30;
        res_record record = {.tid = turn, .time_ns = time_ns, .words = no_words};
        assert_int_equal(res_ordered_queue_add(&queue, &record, true, NULL), RES_OK);
        for (uint64_t limit_ns = chance / 1000 % 20 ? 0 : chance / 100000 % 60;;) {
            int32_t first = -1;
            for (int32_t i = 0; i <= turn; i++) {
                if (waiting[i] && waiting[i] <= limit_ns &&
                    (first < 0 || waiting[i] < waiting[first]))
                    first = i;
            }
            RES_AUTO_FREE res_record *taken = res_ordered_queue_take(&queue, limit_ns);
            assert_int_equal(taken ? taken->tid : -1, first);
            if (first < 0)
                break;
            waiting[first] = 0;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_record_may_overtake_the_round_before),
        BENCH_TEST(an_overlapped_map_keeps_its_offsets_on_both_sides),
        BENCH_TEST(anonymous_code_is_a_copy_unless_a_library_may_have_been_unloaded),
        BENCH_TEST(forks_copy_maps_and_exec_drops_them),
        BENCH_TEST(a_process_outlives_its_first_thread_and_many_others),
        BENCH_TEST(a_chain_joins_kernel_and_user_frames_and_holds_no_address),
        BENCH_TEST(the_old_program_is_no_caller_during_exec),
        BENCH_TEST(inherited_counters_gain_thread_by_thread),
        BENCH_TEST(switches_pair_up_from_exec_to_exit),
        BENCH_TEST(losses_count_once),
        BENCH_TEST(a_count_beyond_its_record_is_refused),
        BENCH_TEST(a_jit_may_write_its_map_last),
        BENCH_TEST(spaces_agree_with_a_table_of_pages),
        cmocka_unit_test(the_queue_gives_the_earliest_record_that_came_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
