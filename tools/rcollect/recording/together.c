/* A pair of runs whose commands run at once and take turns. */
#include "rcollect/recording/run.h"

#include "rcollect/system.h"
#include "rcollect/targets/turns.h"

#include <sys/ioctl.h>
#include <unistd.h>

typedef struct run_pair {
    collector_state *collector;
    run_state runs[2];
    turn_taker turns;
    poll_list watched;
} run_pair;

static void pair_deinit(run_pair *pair)
{
    turns_deinit(&pair->turns);
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++)
        run_deinit(&pair->runs[i]);
    res_vec_deinit(&pair->watched);
}

static void remark_on_input(collector_state *collector)
{
    int waiting = 0;
    res_listener notes = notes_listener(&collector->notes);
    if (!isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
        res_remark(&notes, "the commands did not get our standard input, which two cannot share; "
                           "redirect it within each command");
}

static res_status prepare(run_pair *pair, res_error *err)
{
    remark_on_input(pair->collector);
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
        run_state *run = &pair->runs[i];
        RES_TRY(run_prepare(run, err));
        RES_TRY(pinning_apply(&pair->collector->pinning, run->command.pid, err));
        RES_TRY(res_vec_append(&pair->watched, run->watched.items, run->watched.count, err));
    }
    return RES_OK;
}

/* Neither gets ahead while the other starts. */
static res_status launch(run_pair *pair, res_error *err)
{
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
        RES_TRY(run_launch(&pair->runs[i], err));
        RES_TRY(turns_join(&pair->turns, i, pair->runs[i].command.pid, err));
    }
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++)
        RES_TRY(run_start_recorder(&pair->runs[i], err));
    return RES_OK;
}

/* The commands are in sessions of their own, so no signal reaches them but through us. */
static void wait_and_pass_signals(run_pair *pair, uint64_t wait_ns)
{
    const struct timespec timeout = {.tv_nsec = (long)wait_ns};
    ppoll(pair->watched.items, pair->watched.count, &timeout, NULL);
    uint64_t taken = signals_take(&pair->collector->signals, 0);
    for (int number = 1; taken; number++, taken >>= 1) {
        if (taken & 1)
            turns_signal(&pair->turns, number);
    }
}

static res_status follow(run_pair *pair, res_error *err)
{
    while (!pair->runs[0].is_done || !pair->runs[1].is_done) {
        RES_TRY(turns_advance(&pair->turns, err));
        uint64_t wait_ns = turns_wait_ns(&pair->turns);
        for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
            uint64_t own_ns = run_wait_ns(&pair->runs[i]);
            wait_ns = own_ns < wait_ns ? own_ns : wait_ns;
        }
        wait_and_pass_signals(pair, wait_ns);
        for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
            run_state *run = &pair->runs[i];
            if (run->is_done)
                continue;
            RES_TRY(run_advance(run, err));
            if (run->is_done)
                turns_leave(&pair->turns, i);
        }
    }
    return RES_OK;
}

/* Our failure is not the commands': they run on, unobserved and without turns. */
static void wait_unrecorded_for_commands(run_pair *pair, const res_error *failure)
{
    turns_end(&pair->turns);
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
        command_cancel(&pair->runs[i].command);
        run_abandon(&pair->runs[i], failure);
    }
    pair->watched.count = 1; /* the signals */
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
        while (!command_has_ended(&pair->runs[i].command)) {
            wait_and_pass_signals(pair, 50 * NS_PER_MS);
            turns_obey_terminal_stop(&pair->turns);
        }
        turns_leave(&pair->turns, i);
    }
}

static res_status finish(run_pair *pair, res_error *err)
{
    collector_state *collector = pair->collector;
    int exit_status = 0;
    for (size_t i = 0; i < RES_COUNT_OF(pair->runs); i++) {
        run_state *run = &pair->runs[i];
        res_listener notes = notes_listener(&run->ending.notes);
        res_remark(
            &notes,
            "the two commands took turns, so elapsed times mean nothing, nor does CPU utilization");
        if (pair->turns.sides[i].was_refused)
            res_remark(&notes, "a process of another user could not be stopped, and took no turns");
        collector->exit_status = STATUS_OWN_FAILURE;
        RES_TRY(run_finish(run, err));
        exit_status = exit_status ? exit_status : collector->exit_status;
    }
    collector->exit_status = exit_status;
    return RES_OK;
}

res_status collector_record_together(collector_state *collector, res_error *err)
{
    RES_SCOPED(pair_deinit) run_pair pair = {collector};
    for (size_t i = 0; i < RES_COUNT_OF(pair.runs); i++) {
        /* A command keeps its channel, whose pipeline knows its binaries. */
        const command_side *side = &collector->sides.sides[i];
        pair.runs[i] = run_init(collector, &collector->channels[side->index], side);
    }
    collector->exit_status = STATUS_OWN_FAILURE;
    turns_init(&pair.turns);
    RES_TRY(prepare(&pair, err));
    res_status status = launch(&pair, err);
    if (status == RES_OK)
        status = follow(&pair, err);
    if (status == RES_OK)
        return finish(&pair, err);
    wait_unrecorded_for_commands(&pair, err);
    return status;
}
