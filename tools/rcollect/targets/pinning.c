#include "rcollect/targets/pinning.h"

#include <inttypes.h>
#include <sched.h>

enum { MOST_CPUS = 8192 }; /* that Linux can be built for */

typedef struct cpu_mask {
    cpu_set_t parts[MOST_CPUS / CPU_SETSIZE];
} cpu_mask;

res_status pinning_init(cpu_pinning *pinning, uint64_t count, res_error *err)
{
    cpu_mask ours;
    if (sched_getaffinity(0, sizeof ours, ours.parts) != 0)
        return res_fail_errno(err, "cannot tell which CPUs we may use");
    uint64_t allowed = (uint64_t)CPU_COUNT_S(sizeof ours, ours.parts);
    if (count > allowed)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "--together-cpus is %" PRIu64 ", but this process may use only %" PRIu64,
                        count, allowed);
    /* The scheduler put us on a CPU that had room, so two recordings seldom choose the same. */
    int here = sched_getcpu();
    cpu_mask chosen = {0};
    for (size_t cpu = here > 0 ? (size_t)here : 0, left = count; left;
         cpu = (cpu + 1) % MOST_CPUS) {
        if (CPU_ISSET_S(cpu, sizeof ours, ours.parts)) {
            CPU_CLR_S(cpu, sizeof ours, ours.parts);
            CPU_SET_S(cpu, sizeof chosen, chosen.parts);
            left--;
        }
    }
    for (uint32_t cpu = 0; cpu < MOST_CPUS; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof chosen, chosen.parts))
            RES_TRY(res_vec_push(&pinning->cpus, cpu, err));
    }
    if (count < allowed && sched_setaffinity(0, sizeof ours, ours.parts) != 0)
        return res_fail_errno(err, "cannot leave the commands' CPUs");
    return RES_OK;
}

void pinning_deinit(cpu_pinning *pinning)
{
    res_vec_deinit(&pinning->cpus);
}

res_status pinning_apply(const cpu_pinning *pinning, pid_t pid, res_error *err)
{
    cpu_mask mask = {0};
    for (size_t i = 0; i < pinning->cpus.count; i++)
        CPU_SET_S(pinning->cpus.items[i], sizeof mask, mask.parts);
    if (sched_setaffinity(pid, sizeof mask, mask.parts) != 0)
        return res_fail_errno(err, "cannot pin the command to its CPUs");
    return RES_OK;
}
