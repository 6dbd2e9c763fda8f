#include "rcollect/targets/command.h"

#include "rcollect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_SIGNAL_BASE = 128 };

static void raise_limit(unsigned resource, struct rlimit *old)
{
    getrlimit(resource, old);
    setrlimit(resource, &(struct rlimit){old->rlim_max, old->rlim_max});
}

void command_raise_limits(command_setting *setting)
{
    raise_limit(RLIMIT_NOFILE, &setting->open_files);
    raise_limit(RLIMIT_MEMLOCK, &setting->locked_memory);
}

static int explain_exec(const char *program, int failure, res_error *err)
{
    errno = failure;
    if (failure != ENOENT)
        res_error_set_errno(err, "%s: cannot run", program);
    else if (strchr(program, '/') && access(program, F_OK) == 0)
        res_error_set(err, RES_E_IO, "%s: cannot run: its interpreter is missing", program);
    else
        res_error_set(err, RES_E_IO, "%s: command not found", program);
    return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int exec_failure(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

int command_find(const char *program, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s", program);
    bool is_path = strchr(program, '/') || !*program;
    int failure = is_path ? exec_failure(program) : ENOENT;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin"; !is_path && failure && folders;) {
        int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", program);
        int here = exec_failure(path);
        failure = here == 0 || here == EACCES ? here : failure;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return failure;
}

int command_check(const char *program, res_error *err)
{
    char path[PATH_MAX];
    int failure = command_find(program, path);
    return failure ? explain_exec(program, failure, err) : 0;
}

static _Noreturn void run_child(int gate, char *const *words, char *const *variables,
                                const command_setting *setting)
{
    for (; variables && *variables; variables++)
        putenv(*variables);
    setrlimit(RLIMIT_NOFILE, &setting->open_files);
    setrlimit(RLIMIT_MEMLOCK, &setting->locked_memory);
    if (setting->yields_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (setting->is_detached) {
        setsid();
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    char go;
    if (read(gate, &go, sizeof go) != sizeof go)
        _exit(STATUS_OWN_FAILURE);
    signals_restore(setting->signals);
    execvp(words[0], words);
    int failure = errno;
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_RUN);
}

static void run_spawned(int gate, char *const *words, char *const *variables, const void *setting)
{
    run_child(gate, words, variables, setting);
}

void command_start_spawner(command_setting *setting)
{
    spawner_start(&setting->spawner, run_spawned, setting);
}

res_status command_hold(command_process *process, char *const *words, char *const *variables,
                        const command_setting *setting, res_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return res_fail_errno(err, "%s: cannot start", words[0]);
    pid_t spawned = spawner_spawn(&setting->spawner, ends, words, variables);
    pid_t pid = spawned > 0 ? spawned : fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], words, variables, setting);
    }
    res_status status = pid < 0 ? res_fail_errno(err, "%s: cannot start", words[0]) : RES_OK;
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *process = (command_process){
            .pid = pid, .gate = ends[0], .is_held = true, .has_own_peak = spawned > 0};
    return status;
}

static void close_gate(command_process *process)
{
    shutdown(process->gate, SHUT_RDWR); /* another held process may have a copy */
    system_close(&process->gate);
    process->is_held = false;
}

void command_cancel(command_process *process)
{
    if (!process->is_held)
        return;
    close_gate(process);
    waitpid(process->pid, NULL, 0);
    process->pid = 0;
}

res_status command_release(command_process *process, const char *program, res_error *err)
{
    /* A successful exec closes the other end. */
    int failure;
    if (send(process->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        read(process->gate, &failure, sizeof failure) != sizeof failure) {
        close_gate(process);
        return RES_OK;
    }
    command_cancel(process);
    process->exit_status = explain_exec(program, failure, err);
    return RES_E_IO;
}

bool command_has_ended(command_process *process)
{
    int status;
    if (process->pid && wait4(process->pid, &status, WNOHANG, &process->usage) == process->pid) {
        process->exit_status =
            WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        process->pid = 0;
    }
    return !process->pid;
}
