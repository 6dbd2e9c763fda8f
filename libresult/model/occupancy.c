#include "model/occupancy.h"

void res_occupancy_deinit(res_occupancy *occupancy)
{
    res_map_deinit(&occupancy->running);
    res_vec_deinit(&occupancy->busy_ns);
}

res_status res_occupancy_switch(res_occupancy *occupancy, uint64_t time_ns, int32_t tid,
                                bool is_running, uint32_t cpu_count, res_error *err)
{
    size_t busy = occupancy->running.count;
    if (cpu_count && busy > cpu_count)
        busy = cpu_count;
    bool is_first = occupancy->busy_ns.count == 0;
    RES_TRY(res_vec_extend(&occupancy->busy_ns, busy + 1, err));
    if (time_ns > occupancy->time_ns) {
        occupancy->busy_ns.items[busy] += is_first ? 0 : time_ns - occupancy->time_ns;
        occupancy->time_ns = time_ns;
    }
    if (is_running)
        return res_map_put(&occupancy->running, (uint32_t)tid, 0, err);
    res_map_remove(&occupancy->running, (uint32_t)tid);
    return RES_OK;
}

void res_occupancy_end(res_occupancy *occupancy, uint64_t elapsed_ns)
{
    uint64_t seen_ns = 0;
    for (size_t i = 0; i < occupancy->busy_ns.count; i++)
        seen_ns += occupancy->busy_ns.items[i];
    if (occupancy->busy_ns.count && elapsed_ns > seen_ns)
        occupancy->busy_ns.items[0] += elapsed_ns - seen_ns;
}
