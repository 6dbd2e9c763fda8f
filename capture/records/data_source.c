#include "capture/records/data_source.h"

#include "support/error.h"
#include "support/memory_loads.h"

#include <linux/perf_event.h>

/* PERF_MEM_LVLNUM_*, of which older headers lack many. */
enum { LEVEL_NUMBERS = 16, NUMBER_L3 = 3, NUMBER_ANY_CACHE = 11, NUMBER_RAM = 13 };

static const struct {
    const char *local;
    const char *remote;
    const char *missed; /* where only a miss is known, and not what served it in the end */
} levels[LEVEL_NUMBERS] = {
    [1] = {RES_LEVEL_L1, RES_LEVEL_REMOTE_CACHE, "L1 miss"},
    [2] = {RES_LEVEL_L2, RES_LEVEL_REMOTE_CACHE, "L2 miss"},
    [NUMBER_L3] = {RES_LEVEL_L3, RES_LEVEL_REMOTE_CACHE, "L3 miss"},
    [4] = {"L4", RES_LEVEL_REMOTE_CACHE},
    [5] = {"L2 miss buffer", RES_LEVEL_REMOTE_CACHE},
    [6] = {"memory-side cache", RES_LEVEL_REMOTE_CACHE},
    [7] = {"L0", RES_LEVEL_REMOTE_CACHE},
    [8] = {"uncached", "uncached"},
    [9] = {"CXL", "remote CXL"},
    [10] = {"I/O", "I/O"},
    [NUMBER_ANY_CACHE] = {"some cache", RES_LEVEL_REMOTE_CACHE},
    [12] = {RES_LEVEL_FILL_BUFFER, RES_LEVEL_REMOTE_CACHE},
    [NUMBER_RAM] = {RES_LEVEL_LOCAL_DRAM, RES_LEVEL_REMOTE_DRAM},
    [14] = {"PMEM", "remote PMEM"},
};

/* Before Linux 4.14, and on some processors since, only these bits tell the level. */
static const struct {
    unsigned bits;
    unsigned number;
    bool is_remote;
} level_bits[] = {{PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, NUMBER_RAM, true},
                  {PERF_MEM_LVL_LOC_RAM, NUMBER_RAM},
                  {PERF_MEM_LVL_L3, NUMBER_L3},
                  {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, NUMBER_ANY_CACHE, true},
                  {PERF_MEM_LVL_L2, 2},
                  {PERF_MEM_LVL_LFB, 12},
                  {PERF_MEM_LVL_L1, 1},
                  {PERF_MEM_LVL_IO, 10},
                  {PERF_MEM_LVL_UNC, 8}};

const char *res_data_source_level(uint64_t data_source)
{
    if (!(data_source >> PERF_MEM_OP_SHIFT & PERF_MEM_OP_LOAD))
        return NULL;
    uint64_t bits = data_source >> PERF_MEM_LVL_SHIFT;
    unsigned number = (data_source >> PERF_MEM_LVLNUM_SHIFT) % LEVEL_NUMBERS;
    bool is_remote = data_source >> PERF_MEM_REMOTE_SHIFT & PERF_MEM_REMOTE_REMOTE;
    /* The bits come first where the number is vague, and for remote DRAM, to which Intel's driver
     * gives the number of L3 before Skylake. */
    bool trusts_bits =
        !levels[number].local || number == NUMBER_ANY_CACHE || bits & level_bits[0].bits;
    for (size_t i = 0; trusts_bits && i < RES_COUNT_OF(level_bits); i++) {
        if (bits & level_bits[i].bits) {
            number = level_bits[i].number;
            is_remote |= level_bits[i].is_remote;
            break;
        }
    }
    bool is_miss = bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT);
    const char *name = is_miss     ? levels[number].missed
                       : is_remote ? levels[number].remote
                                   : levels[number].local;
    return name ? name : RES_LEVEL_UNKNOWN;
}
