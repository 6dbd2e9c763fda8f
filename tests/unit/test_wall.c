/* The division of a thread's time, with switches and looks at made-up times. */
#include "fixtures.h"
#include "rcollect/wall/threads.h"

#define US UINT64_C(1000)

enum { TID = 7, CALLS = 3, BEGIN_NS = 1000, PERIOD_US = 4000 };

typedef struct totals {
    uint64_t by_kind[WALL_THREAD_END + 1];
    uint64_t by_call[CALLS];
} totals;

static wall_thread *start(wall_threads *threads, bool samples_all_modes)
{
    *threads = (wall_threads){NULL, PERIOD_US * US, samples_all_modes};
    wall_threads_begin(threads, BEGIN_NS);
    return wall_threads_add(threads, TID, TID, WALL_IS_RUNNING, BEGIN_NS);
}

static void look(wall_threads *threads, blocked_answer answer, int16_t call, uint64_t time_ns)
{
    wall_thread *thread = wall_threads_find(threads, TID);
    wall_threads_begin_look(threads, thread, 0, time_ns)->call = call;
    wall_threads_end_look(threads, thread, answer, time_ns + 8 * US);
}

static totals end(wall_threads *threads, uint64_t time_ns)
{
    wall_threads_cut(threads, time_ns);
    totals sums = {0};
    int16_t call = 0;
    for (size_t at = 0; at < threads->outbox.count;) {
        const void *record = threads->outbox.items + at;
        const wall_charge *charge = record;
        at += charge->start.header.size;
        if (charge->start.header.type == AGENT_RECORD_WALL_LOOK) {
            call = ((const wall_look *)record)->call;
            continue;
        }
        sums.by_kind[charge->kind] += charge->value_ns;
        sums.by_kind[WALL_READY] += charge->woken_ns;
        sums.by_call[call] += charge->kind == WALL_FOUND_WAIT ? charge->value_ns : 0;
    }
    wall_threads_deinit(threads);
    return sums;
}

static void a_look_counts_only_within_one_wait(void **state)
{
    (void)state;
    wall_threads threads;
    wall_thread *thread = start(&threads, true);
    wall_threads_switch(&threads, thread, WALL_IS_WAITING, 100 * US);
    look(&threads, BLOCKED_SEEN, 1, 195 * US);
    wall_threads_switch(&threads, thread, WALL_IS_RUNNING, 200 * US);
    /* This one was meant for an earlier wait, whose end had not been read yet. */
    wall_threads_switch(&threads, thread, WALL_IS_WAITING, 300 * US);
    look(&threads, BLOCKED_SEEN, 2, 1000 * US);
    wall_threads_switch(&threads, thread, WALL_IS_RUNNING, 330 * US);
    wall_threads_switch(&threads, thread, WALL_IS_WAITING, 900 * US);
    wall_threads_switch(&threads, thread, WALL_IS_RUNNING, 5900 * US);
    totals sums = end(&threads, 6000 * US);
    assert_int_equal(sums.by_call[1], 0);
    assert_int_equal(sums.by_call[2], 5000 * US);
    assert_int_equal(sums.by_kind[WALL_MISSED_WAITS], 130 * US);
}

static void a_woken_thread_is_ready(void **state)
{
    (void)state;
    wall_threads threads;
    wall_thread *thread = start(&threads, true);
    wall_threads_switch(&threads, thread, WALL_IS_WAITING, 100 * US);
    look(&threads, BLOCKED_RUNNABLE, 0, 192 * US);
    wall_threads_switch(&threads, thread, WALL_IS_RUNNING, 3200 * US);
    totals sums = end(&threads, 3200 * US);
    assert_int_equal(sums.by_kind[WALL_MISSED_WAITS], 100 * US);
    assert_int_equal(sums.by_kind[WALL_READY], 3000 * US);
}

static void a_sample_in_user_mode_does_not_stand_for_the_kernel(void **state)
{
    (void)state;
    for (int all_modes = 0; all_modes <= 1; all_modes++) {
        wall_threads threads;
        wall_thread *thread = start(&threads, all_modes);
        wall_threads_note_sample(&threads, thread, BEGIN_NS + 10000 * US);
        totals sums = end(&threads, BEGIN_NS + 10000 * US);
        assert_int_equal(sums.by_kind[WALL_RUNNING], (all_modes ? 10000 : PERIOD_US) * US);
        assert_int_equal(sums.by_kind[WALL_RUNNING] + sums.by_kind[WALL_UNSAMPLED], 10000 * US);
    }
}

/* Looks find every long wait and one short one in forty, yet each gets its own time. */
static void short_waits_keep_their_share(void **state)
{
    (void)state;
    enum { ROUNDS = 4000, RUN_US = 30 };
    static const uint64_t lengths_us[CALLS] = {100, 900, 20000};
    wall_threads threads;
    wall_thread *thread = start(&threads, true);
    uint64_t now_ns = BEGIN_NS;
    uint64_t tick_ns = now_ns;
    for (int i = 0; i < ROUNDS * CALLS; i++) {
        wall_threads_switch(&threads, thread, WALL_IS_WAITING, now_ns += RUN_US * US);
        uint64_t end_ns = now_ns + lengths_us[i % CALLS] * US;
        for (; tick_ns < end_ns;
             tick_ns += PERIOD_US * US / 2 + res_hash_pair(tick_ns, 0) % (PERIOD_US * US)) {
            if (tick_ns > now_ns && threads.unseen.count)
                look(&threads, BLOCKED_SEEN, (int16_t)(i % CALLS), tick_ns);
        }
        wall_threads_switch(&threads, thread, WALL_IS_RUNNING, now_ns = end_ns);
    }
    totals sums = end(&threads, now_ns);
    for (int call = 0; call < CALLS; call++) {
        uint64_t truth_ns = ROUNDS * lengths_us[call] * US;
        assert_in_range(sums.by_call[call], truth_ns / 100 * 95, truth_ns);
    }
    uint64_t whole_ns = 0;
    for (size_t kind = 0; kind < RES_COUNT_OF(sums.by_kind); kind++)
        whole_ns += sums.by_kind[kind];
    assert_int_equal(whole_ns, now_ns - BEGIN_NS);
}

static bool has_haste_after(uint64_t wait_us, uint64_t run_us)
{
    wall_threads threads;
    wall_thread *thread = start(&threads, true);
    uint64_t now_ns = BEGIN_NS;
    while (now_ns < 3000000 * US) {
        wall_threads_switch(&threads, thread, WALL_IS_WAITING, now_ns);
        wall_threads_switch(&threads, thread, WALL_IS_RUNNING, now_ns += wait_us * US);
        now_ns += run_us * US;
    }
    bool has_haste = wall_threads_have_haste(&threads, now_ns);
    wall_threads_deinit(&threads);
    return has_haste;
}

static void ticks_are_quick_only_where_that_finds_the_waits(void **state)
{
    (void)state;
    assert_true(has_haste_after(1500, 100));
    assert_true(has_haste_after(5000, 30000));
    assert_true(has_haste_after(25000, 100));
    assert_false(has_haste_after(300, 300));
    assert_false(has_haste_after(4000, 80000));
    assert_false(has_haste_after(100000, 100));
}

static void labels_extend_a_set(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    const res_label labels[] = {{"task", "parse"}, {RES_LABEL_STATE, RES_STATE_READY}};
    uint32_t base;
    uint32_t both;
    uint32_t extended;
    MUST(res_writer_create_in_memory("own", NULL, &writer, &err));
    MUST(res_writer_extend_labels(writer, 0, labels, 1, &base, &err));
    MUST(res_writer_add_labels(writer, labels, 2, &both, &err));
    MUST(res_writer_extend_labels(writer, base, labels + 1, 1, &extended, &err));
    assert_int_equal(extended, both);
    MUST_FAIL(RES_E_INVALID, "no label set 9",
              res_writer_extend_labels(writer, 9, labels, 1, &extended, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_look_counts_only_within_one_wait),
        cmocka_unit_test(a_woken_thread_is_ready),
        cmocka_unit_test(a_sample_in_user_mode_does_not_stand_for_the_kernel),
        cmocka_unit_test(short_waits_keep_their_share),
        cmocka_unit_test(ticks_are_quick_only_where_that_finds_the_waits),
        cmocka_unit_test(labels_extend_a_set)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
