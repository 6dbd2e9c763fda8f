#include "rcollect/targets/signals.h"

#include "rcollect/system.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int watched_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD};

res_status signals_init(signal_watch *watch, res_error *err)
{
    *watch = (signal_watch){.witness_input = -1};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < RES_COUNT_OF(watched_signals); i++)
        sigaddset(&signals, watched_signals[i]);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler == SIG_IGN)
        sigdelset(&signals, SIGHUP); /* as nohup wants it */
    watch->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->fd < 0)
        return res_fail_errno(err, "cannot watch for signals");
    /* A write that fails must come back as an error. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &watch->old_mask);
    /* While SIGCHLD is ignored, children leave no exit status. */
    const struct sigaction on_child = {.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP};
    sigaction(SIGCHLD, &on_child, &watch->old_child_action);
    return RES_OK;
}

static void stop_witness(signal_watch *watch)
{
    if (watch->witness) {
        kill(watch->witness, SIGKILL);
        waitpid(watch->witness, NULL, 0);
        system_close(&watch->witness_input);
    }
    watch->witness = 0;
}

void signals_deinit(signal_watch *watch)
{
    stop_witness(watch);
    system_close(&watch->fd);
}

void signals_restore(const signal_watch *watch)
{
    sigaction(SIGCHLD, &watch->old_child_action, NULL);
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
}

/* It inherits our blocked signals, and ends with its input, so also if we are killed. It is cat
 * rather than a copy of us because `pkill rcollect` must not look like a signal to the group. */
void signals_start_witness(signal_watch *watch)
{
    int ends[2];
    if (watch->witness || pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) == 0 &&
        posix_spawn(&watch->witness, "/bin/cat", &actions, NULL, (char *[]){"cat", NULL},
                    (char *[]){NULL}) == 0) {
        watch->witness_input = ends[1];
    } else {
        watch->witness = 0;
        close(ends[1]);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
}

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

static uint64_t pending_in(pid_t pid)
{
    system_text bits;
    system_read_field(&bits, "ShdPnd", "/proc/%d/status", pid);
    return strtoull(bits.text, NULL, 16);
}

/* A pending signal cannot be cleared from outside, so a witness is asked only once. Its successor
 * starts first, so that no signal goes unseen. */
static uint64_t ask_witness(signal_watch *watch)
{
    if (!watch->witness)
        return 0;
    signal_watch old = *watch;
    watch->witness = 0;
    signals_start_witness(watch);
    uint64_t seen = pending_in(old.witness);
    stop_witness(&old);
    return seen;
}

uint64_t signals_take(signal_watch *watch, pid_t command)
{
    uint64_t taken = 0;
    uint64_t from_keyboard = 0;
    for (struct signalfd_siginfo signal; read(watch->fd, &signal, sizeof signal) > 0;) {
        int number = (int)signal.ssi_signo;
        taken |= number == SIGCHLD ? 0 : bit_of(number);
        from_keyboard |= signal.ssi_code == SI_KERNEL && number != SIGHUP ? bit_of(number) : 0;
    }
    if (!taken)
        return 0;
    watch->wants_stop |= (taken & ~(bit_of(SIGUSR1) | bit_of(SIGUSR2))) != 0;
    uint64_t for_group = from_keyboard | watch->witnessed | ask_witness(watch);
    watch->witnessed = for_group & pending_in(getpid());
    uint64_t passed = command && getpgid(command) == getpgrp() ? taken & ~for_group : taken;
    for (size_t i = 0; command && i < RES_COUNT_OF(watched_signals); i++) {
        if (passed & bit_of(watched_signals[i]))
            kill(command, watched_signals[i]);
    }
    return taken;
}
