/* Matches events across runs: by family, unless some run has two events of that family, and then
 * by their whole names. */
#include "catalog/catalog.h"

#include "catalog/event_families.h"
#include "catalog/hybrid.h"
#include "model/events.h"
#include "support/text.h"

typedef struct candidate {
    res_event_source source;
    uint32_t family;
    uint32_t occurrence;
} candidate;

typedef struct matcher {
    res_families families;
    RES_VEC(bool) is_split; /* by family */
    RES_VEC(candidate) candidates;
    res_pool names;
    res_pool keys;
} matcher;

static void matcher_deinit(matcher *m)
{
    res_families_deinit(&m->families);
    res_vec_deinit(&m->is_split);
    res_vec_deinit(&m->candidates);
    res_pool_deinit(&m->names);
    res_pool_deinit(&m->keys);
}

/* A name may have its kind in any run, so all are looked at before any event is placed. */
static res_status collect_kinds(matcher *m, const res_result *result, res_error *err)
{
    for (size_t r = 0; r < result->runs.count; r++) {
        const res_run *run = result->runs.items[r];
        uint32_t family;
        for (size_t i = 0; i < run->events.count; i++)
            RES_TRY(res_families_add(&m->families, &run->events.items[i].event, &family, err));
    }
    return RES_OK;
}

static res_status list_candidates(matcher *m, const res_run *run, uint32_t index, res_error *err)
{
    RES_AUTO_FREE res_sibling *siblings = NULL;
    RES_TRY(res_run_find_siblings(run, &m->families, &siblings, err));
    for (uint32_t i = 0; i < run->events.count; i++) {
        candidate found = {{index, i, 1}, siblings[i].family, siblings[i].occurrence};
        RES_TRY(res_vec_extend(&m->is_split, found.family + 1, err));
        m->is_split.items[found.family] |= siblings[i].has_sibling;
        RES_TRY(res_vec_push(&m->candidates, found, err));
    }
    return RES_OK;
}

static res_status place_candidate(res_catalog *catalog, matcher *m, candidate found, res_error *err)
{
    const char *name = res_source_data(catalog, found.source)->event.name;
    uint32_t key[3] = {found.family};
    uint32_t id;
    if (m->is_split.items[found.family]) {
        RES_TRY(res_pool_intern(&m->names, name, strlen(name), &key[1], err));
        key[2] = found.occurrence;
    }
    RES_TRY(res_pool_intern(&m->keys, key, sizeof key, &id, err));
    RES_TRY(res_vec_extend(&catalog->events, id + 1, err));
    catalog->events.items[id].occurrence = key[2];
    return res_vec_push(&catalog->events.items[id].members, found.source, err);
}

static int64_t unit_size(const res_event *event)
{
    int64_t size;
    res_unit_dimension(event->unit, &size);
    return size;
}

/* What turns the values of `from` into the unit and scale of `to`; false if no whole number does.
 */
static bool find_factor(const res_event *from, const res_event *to, int64_t *factor)
{
    __int128 above = unit_size(from);
    __int128 below = unit_size(to);
    for (uint32_t i = from->scale; i < to->scale; i++)
        above *= 10;
    for (uint32_t i = to->scale; i < from->scale; i++)
        below *= 10;
    *factor = (int64_t)(above / below);
    return above % below == 0 && above / below <= INT64_MAX;
}

/* Takes the finest unit, and the fewest decimals that keep every member exact. */
static res_status choose_unit(const res_catalog *catalog, res_matched_event *matched,
                              res_error *err)
{
    res_event *event = &matched->event;
    for (size_t i = 0; i < matched->members.count; i++) {
        const res_event *member = &res_source_data(catalog, matched->members.items[i])->event;
        int order = RES_COMPARE(unit_size(member), unit_size(event));
        if (order < 0 || (order == 0 && strcmp(member->unit, event->unit) < 0))
            event->unit = member->unit;
    }
    for (event->scale = 0; event->scale <= RES_MAX_SCALE; event->scale++) {
        bool is_exact = true;
        for (size_t i = 0; is_exact && i < matched->members.count; i++) {
            res_event_source *member = &matched->members.items[i];
            is_exact =
                find_factor(&res_source_data(catalog, *member)->event, event, &member->factor);
        }
        if (is_exact)
            return RES_OK;
    }
    return res_fail(err, RES_E_OVERFLOW, "the units of '%s' are too far apart", event->name);
}

/* Takes the first name, and keeps of the rest what all members agree on. */
static void describe(const res_catalog *catalog, res_matched_event *matched)
{
    const uint32_t if_any = RES_EVENT_DEFAULT | RES_EVENT_NO_KERNEL | RES_EVENT_NO_USER;
    res_event *event = &matched->event;
    *event = res_source_data(catalog, matched->members.items[0])->event;
    matched->rank = UINT32_MAX;
    for (size_t i = 0; i < matched->members.count; i++) {
        const res_event_data *data = res_source_data(catalog, matched->members.items[i]);
        const res_event *member = &data->event;
        if (strcmp(member->name, event->name) < 0)
            event->name = member->name;
        event->kind = event->kind ? event->kind : member->kind;
        matched->rank = data->rank < matched->rank ? data->rank : matched->rank;
        event->flags = (event->flags & member->flags) | ((event->flags | member->flags) & if_any);
        if (member->perf_type != event->perf_type || member->perf_config != event->perf_config)
            event->flags &= ~RES_EVENT_PERF;
        event->period = member->period == event->period ? event->period : 0;
        event->frequency_hz = member->frequency_hz == event->frequency_hz ? event->frequency_hz : 0;
        event->group = member->group == event->group ? event->group : 0;
    }
    event->flags &= ~RES_EVENT_SIBLING;
}

static res_status add_counter(res_matched_event *matched, res_source_totals portion, int64_t factor,
                              res_error *err)
{
    int64_t value = portion.counter.value;
    RES_TRY(res_multiply_checked(&value, factor, err));
    RES_TRY(res_add_checked(&matched->counter.value, value, err));
    RES_TRY(res_add_checked(&matched->counter.enabled_ns, portion.counter.enabled_ns, err));
    RES_TRY(res_add_checked(&matched->counter.running_ns, portion.counter.running_ns, err));
    matched->counted_runs += portion.run_count;
    return RES_OK;
}

static res_status choose_sources(const res_catalog *catalog, res_matched_event *matched,
                                 res_error *err)
{
    res_event *event = &matched->event;
    event->run_count = matched->counted_runs = matched->sources.count = 0;
    matched->counter = (res_counter){0};
    for (size_t i = 0; i < matched->members.count; i++) {
        res_event_source member = matched->members.items[i];
        const res_event_data *data = res_source_data(catalog, member);
        res_source_totals portion = res_source_portion(catalog, matched, member);
        if (data->is_counted)
            RES_TRY(add_counter(matched, portion, member.factor, err));
        if ((data->event.flags & RES_EVENT_COUNTED_ONLY) &&
            !((event->flags & RES_EVENT_COUNTED_ONLY) && data->is_counted))
            continue;
        RES_TRY(res_vec_push(&matched->sources, member, err));
        event->run_count += portion.run_count;
        event->flags |= data->event.flags & RES_EVENT_NO_COUNTS;
    }
    return RES_OK;
}

static int by_rank(const void *left, const void *right)
{
    const res_matched_event *a = left;
    const res_matched_event *b = right;
    int order = RES_COMPARE(a->rank, b->rank);
    order = order ? order : strcmp(a->event.name, b->event.name);
    order = order ? order : strcmp(a->event.unit, b->event.unit);
    return order ? order : RES_COMPARE(a->occurrence, b->occurrence);
}

static res_status add_hybrid_sums(res_catalog *catalog, res_error *err)
{
    RES_TRY(res_catalog_add_hybrid_sums(catalog, err));
    for (size_t i = 0; i < catalog->events.count; i++) {
        res_matched_event *sum = &catalog->events.items[i];
        const char *name = sum->event.name;
        if (!sum->portions.count)
            continue;
        describe(catalog, sum);
        sum->event.name = name;
        sum->event.kind = sum->event.kind ? sum->event.kind : res_event_kind_of(name);
        RES_TRY(choose_unit(catalog, sum, err));
        RES_TRY(choose_sources(catalog, sum, err));
    }
    return RES_OK;
}

res_status res_catalog_match_events(res_catalog *catalog, res_error *err)
{
    RES_SCOPED(matcher_deinit) matcher m = {0};
    RES_TRY(collect_kinds(&m, catalog->result, err));
    for (uint32_t i = 0; i < catalog->result->runs.count; i++) {
        if (res_catalog_includes(catalog, catalog->result->runs.items[i]))
            RES_TRY(list_candidates(&m, catalog->result->runs.items[i], i, err));
    }
    for (size_t i = 0; i < m.candidates.count; i++)
        RES_TRY(place_candidate(catalog, &m, m.candidates.items[i], err));
    for (size_t i = 0; i < catalog->events.count; i++) {
        describe(catalog, &catalog->events.items[i]);
        RES_TRY(choose_unit(catalog, &catalog->events.items[i], err));
        RES_TRY(choose_sources(catalog, &catalog->events.items[i], err));
    }
    res_vec_sort(&catalog->events, by_rank);
    return add_hybrid_sums(catalog, err);
}

/* ---- Looking events up ---- */

static bool has_figures(const res_catalog *catalog, const res_matched_event *matched)
{
    for (size_t i = 0; i < matched->sources.count; i++) {
        if (res_source_data(catalog, matched->sources.items[i])->sums.count)
            return true;
    }
    return false;
}

static uint32_t find_first_to_show(const res_catalog *catalog)
{
    uint32_t best = RES_NOT_FOUND;
    int best_merit = -1;
    for (uint32_t i = 0; i < catalog->events.count; i++) {
        const res_matched_event *matched = &catalog->events.items[i];
        int merit = 8 * has_figures(catalog, matched) + 4 * (matched->sources.count > 0) +
                    2 * ((matched->event.flags & RES_EVENT_DEFAULT) != 0) +
                    (matched->event.kind != RES_KIND_SAMPLES);
        if (merit > best_merit) {
            best = i;
            best_merit = merit;
        }
    }
    bool is_part = best != RES_NOT_FOUND && catalog->events.items[best].sum != RES_NOT_FOUND;
    return is_part ? catalog->events.items[best].sum : best;
}

/* 0 if the event is not meant by `name`; higher is closer. */
static int match_score(const res_event *event, const char *name)
{
    size_t stem = res_event_stem_length(name);
    if (res_text_equals(event->name, name))
        return 3;
    if (res_event_stem_length(event->name) == stem && strncasecmp(event->name, name, stem) == 0)
        return 2;
    return event->kind && event->kind == res_event_kind_of(name);
}

/* A hybrid sum goes by its own name, and its parts only by theirs. */
static bool answers_to(const res_catalog *catalog, const res_matched_event *matched,
                       const char *name, int wanted)
{
    if (matched->portions.count)
        return match_score(&matched->event, name) == wanted;
    if (matched->sum != RES_NOT_FOUND && wanted == 1)
        return false;
    for (size_t i = 0; i < matched->members.count; i++) {
        if (match_score(&res_source_data(catalog, matched->members.items[i])->event, name) ==
            wanted)
            return true;
    }
    return false;
}

uint32_t res_catalog_find_event(const res_catalog *catalog, const char *name)
{
    if (!name)
        return find_first_to_show(catalog);
    for (int wanted = 3; wanted > 0; wanted--) {
        uint32_t found = RES_NOT_FOUND;
        for (uint32_t i = 0; i < catalog->events.count; i++) {
            if (!answers_to(catalog, &catalog->events.items[i], name, wanted))
                continue;
            /* Nothing tells two events of one name apart, so the name means the first. */
            if (wanted == 3)
                return i;
            if (found != RES_NOT_FOUND)
                return RES_NOT_FOUND;
            found = i;
        }
        if (found != RES_NOT_FOUND)
            return found;
    }
    return RES_NOT_FOUND;
}

static unsigned __int128 magnitude_of(int64_t value, int64_t factor)
{
    return (unsigned __int128)(value < 0 ? -(uint64_t)value : (uint64_t)value) * (uint64_t)factor;
}

res_status res_catalog_check_index(const res_catalog *catalog, uint32_t event, res_error *err)
{
    if (event == RES_NOT_FOUND)
        return res_fail(err, RES_E_INVALID, "%s has no %s", catalog->result->name,
                        catalog->events.count ? "such event" : "events");
    if (event >= catalog->events.count)
        return res_fail(err, RES_E_INVALID, "%s has no event %u", catalog->result->name, event);
    return RES_OK;
}

res_status res_catalog_check_event(const res_catalog *catalog, uint32_t event, res_error *err)
{
    RES_TRY(res_catalog_check_index(catalog, event, err));
    const res_matched_event *matched = &catalog->events.items[event];
    unsigned __int128 magnitude = 0;
    unsigned __int128 count = 0;
    for (size_t i = 0; i < matched->sources.count; i++) {
        res_event_source source = matched->sources.items[i];
        const res_event_data *data = res_source_data(catalog, source);
        count += data->total.count;
        if (data->event.flags & RES_EVENT_COUNTED_ONLY)
            magnitude += magnitude_of(data->counter.value, source.factor);
        for (size_t s = 0; s < data->sums.count && magnitude <= INT64_MAX; s++)
            magnitude += magnitude_of(data->sums.items[s].value, source.factor);
    }
    if (magnitude > INT64_MAX || count > UINT64_MAX)
        return res_fail(err, RES_E_OVERFLOW, "%s: the sum of '%s' does not fit in 64 bits",
                        catalog->result->name, matched->event.name);
    return RES_OK;
}
