#include "rcollect/events/plan_spread.h"

res_status plan_spread(event_plan *plan, const collect_options *options, res_error *err)
{
    uint32_t groups = plan->events.turn_count;
    if (!groups)
        return res_fail(err, RES_E_INVALID, "--spread takes groups, as in -e '{A,B},{A,C}'");
    if (options->repeat < groups)
        return res_fail(err, RES_E_INVALID,
                        "--spread gives each run one of the %u groups, so it takes --repeat %u or "
                        "more",
                        groups, groups);
    return res_vec_append(&plan->spread, plan->events.specs.items, plan->events.specs.count, err);
}

void plan_take_turn(event_plan *plan, uint64_t turn)
{
    if (!plan->spread.count)
        return;
    size_t count = 0;
    for (size_t i = 0; i < plan->spread.count; i++) {
        event_spec spec = plan->spread.items[i];
        if (turn == PLAN_ALL_TURNS || !spec.turn || spec.turn == turn % plan->events.turn_count + 1)
            plan->events.specs.items[count++] = spec;
    }
    plan->events.specs.count = count;
}
