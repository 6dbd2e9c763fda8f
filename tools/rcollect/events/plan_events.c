/* What the events of a settled plan are to a run. */
#include "rcollect/events/plan.h"

#include "support/text.h"

#include <math.h>

enum { DECIMALS_OF_FRACTIONS = 6 };

size_t plan_cover_cpus(const event_plan *plan, size_t cover[MACHINE_MAX_CORES])
{
    const event_spec *specs = plan->events.specs.items;
    size_t count = 0;
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        if (!specs[i].core) {
            cover[0] = i;
            return 1;
        }
        size_t seen = 0;
        while (seen < count && !res_text_equals(specs[cover[seen]].core, specs[i].core))
            seen++;
        if (seen == count)
            cover[count++] = i;
    }
    return count == plan->machine.core_count ? count : 0;
}

/* On a hybrid CPU it is a sampler, as a leader such as slots is on one kind of core only. */
static size_t find_default(const event_plan *plan)
{
    for (size_t i = 0; i < plan->events.specs.count; i++) {
        const event_spec *spec = &plan->events.specs.items[i];
        if (spec->core ? spec->attr.sample_period != 0 : !spec->only_counts)
            return i;
    }
    return 0;
}

res_event plan_describe_event(const event_plan *plan, size_t index)
{
    const event_spec *spec = &plan->events.specs.items[index];
    res_event event = res_perf_describe(&spec->attr, spec->name, spec->group);
    event.flags |= index == find_default(plan) && !plan->has_wall ? RES_EVENT_DEFAULT : 0;
    if (!spec->only_counts)
        return event;
    event.flags |= RES_EVENT_COUNTED_ONLY;
    /* A clock's counter runs in both modes; only its samples are picked by mode. */
    if (res_perf_is_clock(&spec->attr))
        event.flags &= ~(RES_EVENT_NO_KERNEL | RES_EVENT_NO_USER);
    event.unit = spec->unit ? spec->unit : event.unit;
    event.scale = spec->scale == floor(spec->scale) ? 0 : DECIMALS_OF_FRACTIONS;
    return event;
}
