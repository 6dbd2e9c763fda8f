#include "agent/seccomp.h"

#include "agent/system_call.h"
#include "agent/thread.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>

#if defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#endif

/* Runs the instructions with which filters choose among calls. Any other ends in a refusal. */
static bool allows(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step->k > offsetof(struct seccomp_data, arch))
                return false;
            value = step->k == offsetof(struct seccomp_data, nr) ? call : OWN_ARCHITECTURE;
            break;
        case BPF_JMP | BPF_JA:
            at += step->k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & step->k ? step->jt : step->jf;
            break;
        default:
            return step->code == BPF_RET && step->k == SECCOMP_RET_ALLOW;
        }
    }
    return false;
}

bool seccomp_allows_agent(const struct sock_fprog *filter)
{
    static const uint32_t calls[] = {
        SYS_clock_gettime,    SYS_close,        SYS_futex,        SYS_getcpu,      SYS_getpid,
        SYS_gettid,           SYS_madvise,      SYS_mmap,         SYS_mprotect,    SYS_munmap,
        SYS_newfstatat,       SYS_openat,       SYS_prctl,        SYS_prlimit64,   SYS_read,
        SYS_process_vm_readv, SYS_rt_sigaction, SYS_rt_sigreturn, SYS_sched_yield, SYS_sigaltstack,
        SYS_timer_create,     SYS_timer_delete, SYS_timer_settime};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (!allows(filter, calls[i]))
            return false;
    }
    return true;
}

/* The kernel tells only how many filters there are, not which. */
bool seccomp_is_inherited(void)
{
    static char status[16 << 10];
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    SYSTEM_CALL(SYS_read, fd, status, sizeof status - 1);
    SYSTEM_CALL(SYS_close, fd);
    bool may_be_harmful = AGENT_PEEK(shared_board->problems[AGENT_OWN_FILTER]);
    return agent_count_filters(status) >
           shared_board->first_filters +
               (may_be_harmful ? 0 : AGENT_PEEK(shared_board->harmless_filters));
}
