/* Which groups get counters, and what they then count. */
#include "machine.h"

enum { COUNTER_BITS = 52, MAX_GROUPS = 64 };

double fact_find(const fact_table *table, uint64_t key, double otherwise)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->items[i].key == key)
            return table->items[i].value;
    }
    return otherwise;
}

size_t list_members(const event *leader, const event **members)
{
    size_t count = 0;
    for (const event *e = events; e < events + event_limit && count < MAX_MEMBERS; e++) {
        if (e->is_open && e->leader == leader && e->pmu)
            members[count++] = e;
    }
    return count;
}

/* Finds an event a counter, and moves others aside for it. */
static bool place(const event *e, const event **holders, uint64_t *visited)
{
    double general = (double)((UINT64_C(1) << e->pmu->counters) - 1);
    uint64_t mask = (uint64_t)fact_find(&e->pmu->masks, e->code, general);
    for (int counter = 0; counter < COUNTER_BITS; counter++) {
        uint64_t bit = UINT64_C(1) << counter;
        if (!(mask & bit & ~*visited))
            continue;
        *visited |= bit;
        if (!holders[counter] || place(holders[counter], holders, visited)) {
            holders[counter] = e;
            return true;
        }
    }
    return false;
}

/* perf_assign_events, arch/x86/events/core.c, and get_event_idx of the Arm drivers */
bool fit_together(const event *const *members, size_t count)
{
    const event *holders[COUNTER_BITS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t visited = 0;
        if (!place(members[i], holders, &visited))
            return false;
    }
    return true;
}

static bool overlap(int a, int b)
{
    return a == b || a < 0 || b < 0;
}

/* Lists the groups that want the counters of the same PMU at the same times. */
static size_t list_rivals(const event *e, const event **leaders)
{
    size_t count = 0;
    for (const event *other = events; other < events + event_limit && count < MAX_GROUPS; other++) {
        const event *members[MAX_MEMBERS];
        if (other->is_open && other->leader == other && overlap(other->pid, e->pid) &&
            overlap(other->cpu, e->cpu) && list_members(other, members) &&
            members[0]->pmu == e->pmu)
            leaders[count++] = other;
    }
    return count;
}

/* merge_sched_in, kernel/events/core.c: pinned events come first, and the watchdog's cycles are one
 * (wd_hw_attr, kernel/watchdog_hld.c). The other groups follow in order until one does not fit. */
static bool runs_in_turn(const event *e, const event *const *leaders, size_t count, size_t turn)
{
    const event watchdog = {.pmu = e->pmu, .code = (uint64_t)fact_find(&e->pmu->generics, 0, 0)};
    const event *running[2 * MAX_MEMBERS + 1] = {&watchdog};
    size_t used = stand_in.has_watchdog && watchdog.code;
    for (size_t i = 0; i < 2 * count; i++) {
        bool is_pinned = i < count;
        const event *leader = leaders[is_pinned ? i : (i + turn) % count];
        if (leader->attr.pinned != is_pinned)
            continue;
        size_t added = list_members(leader, running + used);
        bool fits = fit_together(running, used + added);
        if (leader == e->leader || (!fits && !is_pinned))
            return fits;
        used += fits ? added : 0;
    }
    return false;
}

/* perf_rotate_context, kernel/events/core.c, moves the first group to the end at every tick. */
double running_share(const event *e)
{
    const event *members[MAX_MEMBERS];
    if (!list_members(e->leader, members))
        return 1;
    const event *leaders[MAX_GROUPS];
    size_t count = list_rivals(members[0], leaders);
    double turns = 0;
    for (size_t turn = 0; turn < count; turn++)
        turns += runs_in_turn(members[0], leaders, count, turn);
    return turns / (double)count;
}

static void scale(uint64_t *word, double factor)
{
    *word = (uint64_t)((double)*word * factor);
}

static double rate_of(const event *e)
{
    return e->pmu ? fact_find(&e->pmu->rates, e->code, 0) : 1;
}

/* The time enabled stays as the real kernel gives it, with all that it does to inherited events. */
size_t translate_reading(const event *e, uint64_t *words)
{
    uint64_t format = e->attr.read_format;
    double share = running_share(e);
    size_t at = 1 + !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        scale(&words[at++], share);
    size_t extras = !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
    if (!(format & PERF_FORMAT_GROUP)) {
        if (e->pmu && e->pid == 0 && stand_in.own_instructions > 0) {
            double code = fact_find(&e->pmu->generics, PERF_COUNT_HW_INSTRUCTIONS, 0);
            double rate = fact_find(&e->pmu->rates, (uint64_t)code, 1);
            words[0] = words[0] ? (uint64_t)(stand_in.own_instructions / rate) : 0;
        }
        scale(&words[0], share * rate_of(e));
        return at + extras;
    }
    for (uint64_t i = 0; i < words[0]; i++, at += 1 + extras) {
        for (const event *member = events; member < events + event_limit; member++) {
            if (member->is_open && (format & PERF_FORMAT_ID) && member->id == words[at + 1])
                scale(&words[at], share * rate_of(member));
        }
    }
    return at;
}
