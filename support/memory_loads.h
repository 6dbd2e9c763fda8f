/* How a result holds samples of loads. Files have these names, so they never change. */
#ifndef SUPPORT_MEMORY_LOADS_H
#define SUPPORT_MEMORY_LOADS_H

/* The cycles for which loads waited: each sample's latency times its period. */
#define RES_EVENT_NAME_LOAD_LATENCY "load-latency"

/* What served a load. The samples of the load event and of its latency both have it. */
#define RES_LABEL_MEMORY_LEVEL "memory_level"

#define RES_LEVEL_L1 "L1"
#define RES_LEVEL_FILL_BUFFER "LFB"
#define RES_LEVEL_L2 "L2"
#define RES_LEVEL_L3 "L3"
#define RES_LEVEL_REMOTE_CACHE "remote cache"
#define RES_LEVEL_LOCAL_DRAM "local DRAM"
#define RES_LEVEL_REMOTE_DRAM "remote DRAM"
#define RES_LEVEL_UNKNOWN "unknown"

#endif
