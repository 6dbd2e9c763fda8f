#include "rcollect/wall/blocked.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

/* The values of kernel.yama.ptrace_scope. */
enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN = 2, YAMA_NOBODY = 3 };

/* Reads the start of a thread's file in one call. -1, with errno set, on failure. */
static ssize_t read_of_thread(int32_t pid, int32_t tid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    int failure = errno;
    system_close(&fd);
    text[length < 0 ? 0 : length] = 0;
    errno = failure;
    return length;
}

/* It stops short at the end of the mapping. */
static ssize_t read_memory(int32_t tid, uint64_t runtime_addr, void *bytes, size_t size)
{
    const struct iovec ours = {bytes, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it points into another process. */
    const struct iovec theirs = {(void *)(uintptr_t)runtime_addr, size};
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
}

/* ---- Permission ---- */

const char *blocked_explain_denial(void)
{
    system_text yama;
    system_read(&yama, "/proc/sys/kernel/yama/ptrace_scope");
    long scope = strtol(yama.text, NULL, 10);
    if (scope >= YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3, which lets nobody read them";
    if (scope == YAMA_ADMIN)
        return "kernel.yama.ptrace_scope is 2, so it takes CAP_SYS_PTRACE";
    if (scope == YAMA_DESCENDANTS)
        return "kernel.yama.ptrace_scope is 1, so it takes CAP_SYS_PTRACE unless the process is "
               "this user's, is dumpable and descends from rcollect";
    return "the process is another user's, is not dumpable or is guarded by a security module, so "
           "it takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
}

static res_status find_obstacle(int32_t pid, res_error *err)
{
    char text[256] = "";
    if (readlink("/proc/self", text, sizeof text - 1) < 0 || strtol(text, NULL, 10) != getpid())
        return res_fail(err, RES_E_UNSUPPORTED, "/proc is not mounted for this PID namespace");
    if (access("/proc/self/syscall", F_OK) != 0)
        return res_fail(err, RES_E_UNSUPPORTED, "this kernel has no /proc/PID/syscall");
    char byte;
    if (read_memory(getpid(), (uintptr_t)text, &byte, 1) < 0)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "process_vm_readv is denied by a seccomp filter, or this kernel lacks it; "
                        "Docker allows it with --cap-add SYS_PTRACE");
    /* Yama guards other processes alone, but at these two settings even a child of ours. */
    system_text yama;
    system_read(&yama, "/proc/sys/kernel/yama/ptrace_scope");
    if (strtol(yama.text, NULL, 10) >= (geteuid() ? YAMA_ADMIN : YAMA_NOBODY) &&
        read_of_thread(getppid(), getppid(), "syscall", text, sizeof text) < 0)
        return res_fail(err, RES_E_UNSUPPORTED, "%s", blocked_explain_denial());
    if (read_of_thread(pid, pid, "syscall", text, sizeof text) < 0 &&
        (errno == EACCES || errno == EPERM))
        return res_fail(err, RES_E_UNSUPPORTED, "process %d: %s", pid, blocked_explain_denial());
    return RES_OK;
}

res_status blocked_check_access(int32_t pid, res_error *err)
{
    res_status status = find_obstacle(pid, err);
    if (status != RES_OK)
        res_error_prefix(err, "--wall cannot read the stacks of waiting threads");
    return status;
}

bool blocked_shows_kernel_frames(void)
{
    char text[64];
    return read_of_thread(getpid(), getpid(), "stack", text, sizeof text) >= 0;
}

/* ---- Looks ---- */

/* The line is "running", or the call, its six arguments if it is one, and the two registers. */
static blocked_answer read_position(wall_look *look)
{
    char line[256];
    if (read_of_thread(look->start.pid, look->start.tid, "syscall", line, sizeof line) < 0)
        return errno == ENOENT || errno == ESRCH ? BLOCKED_GONE : BLOCKED_DENIED;
    char *rest;
    long call = strtol(line, &rest, 10);
    if (rest == line)
        return BLOCKED_RUNNABLE;
    look->sp = look->start.ip = 0;
    while (*rest == ' ' && rest[1] == '0') {
        look->sp = look->start.ip;
        look->start.ip = strtoull(rest, &rest, 16);
    }
    look->call = (int16_t)(call < 0 ? WALL_NO_CALL : call < INT16_MAX ? call : INT16_MAX);
    if (look->sp || look->start.ip)
        return BLOCKED_SEEN;
    /* Without registers, it has either ended or never been in user mode. */
    look->call = WALL_KERNEL_THREAD;
    read_of_thread(look->start.pid, look->start.tid, "stat", line, sizeof line);
    const char *name_end = strrchr(line, ')');
    bool has_ended =
        !name_end || res_text_starts_with(name_end, ") Z") || res_text_starts_with(name_end, ") X");
    return has_ended ? BLOCKED_GONE : BLOCKED_SEEN;
}

static bool is_32_bit(const wall_look *look)
{
    char start[EI_NIDENT] = "";
    return look->sp && (look->sp | look->start.ip) <= UINT32_MAX &&
           read_of_thread(look->start.pid, look->start.tid, "exe", start, sizeof start) > 0 &&
           start[EI_CLASS] == ELFCLASS32;
}

blocked_answer blocked_look(wall_look *look, uint16_t stack_bytes, bool wants_kernel_frames)
{
    blocked_answer answer = read_position(look);
    if (answer != BLOCKED_SEEN)
        return answer;
    look->is_32_bit = is_32_bit(look);
    ssize_t size = look->sp && stack_bytes
                       ? read_memory(look->start.tid, look->sp, look->content, stack_bytes)
                       : 0;
    look->stack_bytes = size < 0 ? 0 : (uint16_t)size;
    size = wants_kernel_frames
               ? read_of_thread(look->start.pid, look->start.tid, "stack",
                                (char *)look->content + look->stack_bytes, BLOCKED_KERNEL_BYTES)
               : 0;
    look->kernel_bytes = size < 0 ? 0 : (uint16_t)size;
    return BLOCKED_SEEN;
}

const char *blocked_name_call(const wall_look *look, char text[BLOCKED_CALL_NAME_BYTES])
{
    if (look->call < 0)
        return look->call == WALL_NO_CALL ? "[no system call]" : "[kernel thread]";
    /* 32-bit programs number their calls differently. */
    const char *name = look->is_32_bit ? NULL : blocked_find_call_name(look->call);
    if (!name)
        snprintf(text, BLOCKED_CALL_NAME_BYTES, "[%scall %d]", look->is_32_bit ? "32-bit " : "",
                 look->call);
    return name ? name : text;
}
