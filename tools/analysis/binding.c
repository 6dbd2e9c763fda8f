#include "analysis/binding.h"

#include "analysis/spelling.h"
#include "support/event_choice.h"
#include "support/text.h"

#include <math.h>
#include <stdio.h>

/* An event of the catalog that has a name of an event of the variant. */
typedef struct event_match {
    uint32_t event;
    uint32_t matched;
    uint32_t rank;
    event_spelling spelling;
    bool stands_alone; /* a clock, or an event whose mode or PMU the analysis chose */
    bool is_of_core;
    double amount;
} event_match;

typedef RES_VEC(event_match) match_list;

/* ---- Matching names ---- */

static double amount_of(const res_catalog *catalog, uint32_t matched)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, matched, &count);
    double amount = count ? 0 : -1;
    for (size_t i = 0; i < count; i++) {
        const res_run *run = res_result_run(res_catalog_result(catalog), sources[i].run);
        const res_counter *counter = res_run_counter(run, sources[i].event);
        amount +=
            fabs((double)(counter ? counter->value : res_run_total(run, sources[i].event)->value));
    }
    return amount;
}

static int by_falling_amount(const void *left, const void *right)
{
    const struct core_entry *a = left;
    const struct core_entry *b = right;
    int order = RES_COMPARE(b->amount, a->amount);
    return order ? order : strcmp(b->pmu, a->pmu);
}

core_list binding_list_cores(const res_catalog *catalog)
{
    core_list cores = {0};
    const res_event *event;
    for (uint32_t i = 0; (event = res_catalog_event(catalog, i)); i++) {
        event_spelling spelling = spelling_of_event(event);
        double amount = *spelling.pmu ? amount_of(catalog, i) : -1;
        size_t at = 0;
        while (at < cores.count && !res_text_equals(cores.items[at].pmu, spelling.pmu))
            at++;
        if (amount < 0 || at == RES_COUNT_OF(cores.items))
            continue;
        struct core_entry *core = &cores.items[at];
        bool is_cycles = res_text_equals(spelling.stem, "cycles") ||
                         res_text_equals(spelling.stem, "cpu_cycles");
        if (at == cores.count || (is_cycles && !core->has_cycles) || core->amount == 0)
            *core = (struct core_entry){.amount = amount, .has_cycles = is_cycles};
        memcpy(core->pmu, spelling.pmu, sizeof core->pmu);
        cores.count += at == cores.count;
    }
    qsort(cores.items, cores.count, sizeof *cores.items, by_falling_amount);
    return cores;
}

static uint32_t rank_of(const analysis_event *event, const event_spelling *own,
                        const event_spelling *found)
{
    if ((own->modes && own->modes != found->modes) ||
        (*own->pmu && !res_text_equals(own->pmu, found->pmu)))
        return RES_NOT_FOUND;
    if (spelling_matches(own, found))
        return 0;
    uint32_t rank = 1;
    for (const char *at = event->also; *at; at += *at == '|', rank++) {
        char name[256];
        int length = (int)strcspn(at, "|");
        snprintf(name, sizeof name, "%.*s", length - (length && at[length - 1] == ' '), at);
        event_spelling other = spelling_of(name);
        if (spelling_matches(&other, found))
            return rank;
        at += length;
    }
    return RES_NOT_FOUND;
}

static res_status find_matches(const analysis_variant *variant, const res_catalog *catalog,
                               const char *core, match_list *matches, res_error *err)
{
    for (uint32_t e = 0; e < variant->events.count; e++) {
        event_spelling own = spelling_of(variant->events.items[e].perf);
        const res_event *event;
        for (uint32_t i = 0; (event = res_catalog_event(catalog, i)); i++) {
            /* Kinds of core differ in what their events mean, so metrics take one kind. */
            if (res_is_hybrid_sum(catalog, i))
                continue;
            event_match match = {e, i, .spelling = spelling_of_event(event)};
            match.is_of_core = *match.spelling.pmu && !*own.pmu;
            if (match.is_of_core && !res_text_equals(match.spelling.pmu, core))
                continue;
            match.rank = rank_of(&variant->events.items[e], &own, &match.spelling);
            match.amount = match.rank == RES_NOT_FOUND ? -1 : amount_of(catalog, i);
            match.stands_alone = own.modes || *own.pmu || event->kind == RES_KIND_CPU_TIME;
            if (match.amount >= 0)
                RES_TRY(res_vec_push(matches, match, err));
        }
    }
    return RES_OK;
}

/* The busiest match of the first event sets the mode for all the others. */
static const event_match *find_anchor(const match_list *matches)
{
    const event_match *anchor = NULL;
    for (size_t i = 0; i < matches->count; i++) {
        const event_match *match = &matches->items[i];
        if (!match->stands_alone &&
            (!anchor || (match->event == anchor->event && match->amount > anchor->amount)))
            anchor = match;
    }
    return anchor;
}

/* ---- Feeds ---- */

static metric_input input_of(const res_catalog *catalog, const event_match *match,
                             res_event_source source)
{
    const res_run *run = res_result_run(res_catalog_result(catalog), source.run);
    const res_event *shared = res_catalog_event(catalog, match->matched);
    const res_event *own = res_run_event(run, source.event);
    const res_counter *counter = res_run_counter(run, source.event);
    const res_sum *total = res_run_total(run, source.event);
    int64_t size;
    res_unit_dimension(shared->unit, &size);
    double unit = (double)size / pow(10, shared->scale);
    double factor = unit * (double)source.factor;
    uint64_t running_ns = counter ? counter->running_ns : 0;
    return (metric_input){
        match->event,
        match->matched,
        source.run,
        match->rank,
        own->group,
        .running_ns = running_ns,
        .is_of_core = match->is_of_core,
        .run_count = (double)own->run_count,
        .unit = unit,
        .multiplex_scale =
            running_ns ? fmax(1, (double)counter->enabled_ns / (double)running_ns) : 1,
        .counted = counter ? factor * (double)counter->value : NAN,
        .sampled = own->flags & RES_EVENT_COUNTED_ONLY ? NAN : factor * (double)total->value,
        .samples = own->flags & RES_EVENT_NO_COUNTS ? NAN : (double)total->count};
}

static res_status add_inputs(analysis_binding *b, const res_catalog *catalog,
                             const event_match *match, res_error *err)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, match->matched, &count);
    for (size_t i = 0; i < count; i++) {
        metric_input input = input_of(catalog, match, sources[i]);
        if (i == 0 || sources[i - 1].run != input.run) {
            RES_TRY(res_vec_push(&b->inputs, input, err));
            continue;
        }
        /* A table has one cell for all that a collapsed run gives to an event. */
        metric_input *last = &b->inputs.items[b->inputs.count - 1];
        last->run_count += input.run_count;
        last->counted += input.counted;
        last->sampled += input.sampled;
        last->samples += input.samples;
    }
    b->is_fed[match->event] = true;
    b->is_clock[match->event] =
        res_catalog_event(catalog, match->matched)->kind == RES_KIND_CPU_TIME;
    return RES_OK;
}

static res_status gather_inputs(analysis_binding *b, const res_catalog *catalog, const char *core,
                                res_error *err)
{
    RES_AUTO_VEC match_list matches = {0};
    RES_TRY(find_matches(b->variant, catalog, core, &matches, err));
    const event_match *mode = find_anchor(&matches);
    for (size_t i = 0; i < matches.count; i++) {
        const event_match *match = &matches.items[i];
        if (match->stands_alone || (mode && match->spelling.modes == mode->spelling.modes))
            RES_TRY(add_inputs(b, catalog, match, err));
        else if (match->amount > 0)
            name_text_add(&b->left_out, res_catalog_event(catalog, match->matched)->name);
    }
    return RES_OK;
}

static int by_run(const void *left, const void *right)
{
    const metric_input *a = left;
    const metric_input *b = right;
    int order = RES_COMPARE(a->run, b->run);
    order = order ? order : RES_COMPARE(a->event, b->event);
    order = order ? order : RES_COMPARE(a->rank, b->rank);
    return order ? order : RES_COMPARE(a->matched, b->matched);
}

/* Where nothing ties them to a group, two names of one event are one too many: VTune lists the
 * fixed and the programmable counter of cycles side by side. */
static void drop_synonyms(analysis_binding *b)
{
    size_t kept = 0;
    for (size_t i = 0; i < b->inputs.count; i++) {
        metric_input input = b->inputs.items[i];
        const metric_input *last = kept ? &b->inputs.items[kept - 1] : NULL;
        if (!last || last->run != input.run || last->event != input.event || input.group ||
            input.running_ns)
            b->inputs.items[kept++] = input;
    }
    b->inputs.count = kept;
}

static size_t run_end(const analysis_binding *b, size_t first)
{
    size_t end = first;
    while (end < b->inputs.count && b->inputs.items[end].run == b->inputs.items[first].run)
        end++;
    return end;
}

static bool is_base(const analysis_binding *b, const metric_input *input)
{
    return b->variant->events.items[input->event].is_base;
}

/* perf stat names no groups, but their members ran for the very same time. */
static void find_partners(analysis_binding *b, size_t first, size_t end)
{
    metric_input *inputs = b->inputs.items;
    for (uint32_t i = (uint32_t)first; i < end; i++) {
        metric_input *input = &inputs[i];
        input->partner = is_base(b, input) ? i : RES_NOT_FOUND;
        input->sampler = i;
        for (uint32_t j = (uint32_t)first; j < end; j++) {
            if (inputs[j].group != input->group ||
                (!input->group &&
                 (!input->running_ns || inputs[j].running_ns != input->running_ns)))
                continue;
            if (input->partner == RES_NOT_FOUND && is_base(b, &inputs[j]))
                input->partner = j;
            if (input->group && inputs[j].samples > inputs[input->sampler].samples)
                input->sampler = j;
        }
    }
}

static void measure_runs(analysis_binding *b, const res_catalog *catalog)
{
    for (size_t first = 0; first < b->inputs.count; first = run_end(b, first)) {
        const res_run *run =
            res_result_run(res_catalog_result(catalog), b->inputs.items[first].run);
        uint64_t elapsed_ns = res_run_get_outcome(run)->elapsed_ns;
        b->run_count += (double)res_run_weight(run);
        b->elapsed_ns += elapsed_ns ? (double)elapsed_ns : NAN;
        double core_ns = 0;
        for (size_t i = first, end = run_end(b, first); i < end; i++) {
            const metric_input *input = &b->inputs.items[i];
            if (input->is_of_core)
                core_ns = fmax(core_ns, (double)input->running_ns * input->multiplex_scale);
        }
        b->core_ns += core_ns;
    }
    b->core_ns = b->core_ns > 0 ? b->core_ns / b->run_count : NAN;
    b->elapsed_ns = b->inputs.count ? b->elapsed_ns / b->run_count : NAN;
}

static void find_values(analysis_binding *b)
{
    const analysis_variant *variant = b->variant;
    for (size_t i = 0; i < variant->events.count; i++)
        b->has_value[i] = b->is_fed[i] || variant->events.items[i].is_correction;
    b->has_value[VALUE_ELAPSED] = !isnan(b->elapsed_ns);
    for (size_t i = 0; i < variant->metrics.count; i++) {
        bool has_all = b->inputs.count > 0;
        for (size_t used = 0; has_all && used < VALUE_METRICS + i; used++)
            has_all =
                b->has_value[used] || !res_formula_uses(variant->metrics.items[i].formula, used);
        b->has_value[VALUE_METRICS + i] = has_all;
    }
}

static void find_values_of_core(analysis_binding *b)
{
    for (size_t i = 0; i < b->inputs.count; i++)
        b->is_of_core[b->inputs.items[i].event] |= b->inputs.items[i].is_of_core;
    for (size_t i = 0; i < b->variant->metrics.count; i++) {
        for (size_t used = 0; used < VALUE_METRICS + i; used++)
            b->is_of_core[VALUE_METRICS + i] |=
                b->is_of_core[used] && res_formula_uses(b->variant->metrics.items[i].formula, used);
    }
}

res_status binding_init(analysis_binding *b, const analysis_variant *variant,
                        const res_catalog *catalog, const char *core, res_error *err)
{
    *b = (analysis_binding){variant};
    RES_TRY(gather_inputs(b, catalog, core, err));
    res_vec_sort(&b->inputs, by_run);
    drop_synonyms(b);
    for (size_t first = 0; first < b->inputs.count; first = run_end(b, first))
        find_partners(b, first, run_end(b, first));
    measure_runs(b, catalog);
    find_values(b);
    if (res_text_starts_with(core, "cpu_") || binding_list_cores(catalog).count > 1)
        find_values_of_core(b);
    return RES_OK;
}

void binding_deinit(analysis_binding *b)
{
    res_vec_deinit(&b->inputs);
}

bool binding_shows(const analysis_binding *b, size_t metric)
{
    return b->has_value[VALUE_METRICS + metric] &&
           b->variant->metrics.items[metric].unit != UNIT_HIDDEN;
}

/* ---- Reading ---- */

typedef struct event_sum {
    double recorded;
    double value;     /* scaled up for the time without a counter */
    double base;      /* that went with it; NaN if some run has none */
    double run_count; /* an event that is in two groups of a run counts twice */
    double distinct_runs;
    double samples;
} event_sum;

static double scaled_up(const metric_input *input, const input_part *part, unsigned flags)
{
    return part->value * (flags & READ_SAMPLED ? input->multiplex_scale : 1);
}

static void add_run(const analysis_binding *b, const input_part *parts, size_t first, size_t end,
                    unsigned flags, event_sum *sums)
{
    const metric_input *inputs = b->inputs.items;
    double base = 0;
    double base_runs = 0;
    for (size_t i = first; i < end; i++) {
        if (is_base(b, &inputs[i]) && !isnan(parts[i].value)) {
            base += scaled_up(&inputs[i], &parts[i], flags);
            base_runs += inputs[i].run_count;
        }
    }
    uint32_t last_event = RES_NOT_FOUND;
    for (size_t i = first; i < end; i++) {
        const metric_input *input = &inputs[i];
        if (isnan(parts[i].value))
            continue;
        uint32_t partner = input->partner;
        double own_base = base_runs > 0 ? base / base_runs : NAN;
        if (partner != RES_NOT_FOUND)
            own_base =
                scaled_up(&inputs[partner], &parts[partner], flags) / inputs[partner].run_count;
        event_sum *sum = &sums[input->event];
        sum->recorded += parts[i].value;
        sum->value += scaled_up(input, &parts[i], flags);
        sum->base += own_base * input->run_count;
        sum->run_count += input->run_count;
        sum->distinct_runs += input->event == last_event ? 0 : input->run_count;
        sum->samples += fmax(parts[i].samples, parts[input->sampler].samples);
        last_event = input->event;
    }
}

/* The event's rate against the base of its own groups, times the mean base of all groups. */
static double on_common_base(const event_sum *sum, double common_base)
{
    if (isnan(sum->base) || isnan(common_base) || sum->base / sum->run_count == common_base)
        return sum->value / sum->run_count;
    return sum->base == 0 ? NAN : sum->value / sum->base * common_base;
}

size_t binding_find_run(const analysis_binding *b, uint64_t run)
{
    size_t low = 0;
    for (size_t high = b->inputs.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (b->inputs.items[middle].run < run)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The counts of one kind of core cannot be set against those of all kinds. Only CPU time has a
 * counterpart, in the counters' own time, which is `core_ns`. */
static double evaluate(const analysis_binding *b, size_t metric, const double *values,
                       double core_ns)
{
    const res_formula *formula = b->variant->metrics.items[metric].formula;
    if (!b->is_of_core[VALUE_METRICS + metric])
        return res_formula_evaluate(formula, values);
    double of_core[VALUE_COUNT];
    memcpy(of_core, values, sizeof of_core);
    for (size_t i = 0; i < b->variant->events.count; i++) {
        if (b->is_fed[i] && !b->is_of_core[i])
            of_core[i] = b->is_clock[i] ? core_ns : NAN;
    }
    return res_formula_evaluate(formula, of_core);
}

void binding_read(const analysis_binding *b, const input_part *parts, size_t first, size_t end,
                  unsigned flags, metric_reading *reading)
{
    const analysis_variant *variant = b->variant;
    event_sum sums[ANALYSIS_MAX_ITEMS];
    memset(sums, 0, variant->events.count * sizeof *sums);
    for (; first < end; first = run_end(b, first))
        add_run(b, parts, first, run_end(b, first), flags, sums);
    double common_base = NAN;
    for (size_t i = 0; i < variant->events.count; i++) {
        if (variant->events.items[i].is_base && sums[i].run_count > 0)
            common_base = sums[i].value / sums[i].run_count;
    }
    double runs = 1;
    for (size_t i = 0; (flags & READ_SUMS) && i < variant->events.count; i++)
        runs = fmax(runs, sums[i].distinct_runs);
    reading->samples = NAN;
    for (size_t i = 0; i < variant->events.count; i++) {
        const event_sum *sum = &sums[i];
        reading->counts[i] = NAN;
        reading->values[i] = !b->is_fed[i] && variant->events.items[i].is_correction ? 0 : NAN;
        if (sum->run_count == 0)
            continue;
        reading->counts[i] =
            sum->recorded * (flags & READ_SUMS ? sum->distinct_runs : 1) / sum->run_count;
        reading->values[i] = on_common_base(sum, common_base) * runs;
        reading->samples = fmin(reading->samples, sum->samples);
    }
    reading->values[VALUE_ELAPSED] = flags & READ_WHOLE ? b->elapsed_ns * runs : NAN;
    double core_ns = (flags & READ_WHOLE) && !(flags & READ_SAMPLED) ? b->core_ns * runs : NAN;
    for (size_t i = 0; i < variant->metrics.count; i++)
        reading->values[VALUE_METRICS + i] =
            b->has_value[VALUE_METRICS + i] ? evaluate(b, i, reading->values, core_ns) : NAN;
}

static input_part whole_part(const metric_input *input, unsigned flags)
{
    return flags & READ_SAMPLED ? (input_part){input->sampled, input->samples}
                                : (input_part){input->counted, NAN};
}

res_status binding_read_whole(const analysis_binding *b, unsigned flags, metric_reading *reading,
                              res_error *err)
{
    RES_AUTO_FREE input_part *parts = NULL;
    RES_TRY(res_allocate(&parts, b->inputs.count, err));
    for (size_t i = 0; i < b->inputs.count; i++)
        parts[i] = whole_part(&b->inputs.items[i], flags);
    binding_read(b, parts, 0, b->inputs.count, flags | READ_WHOLE, reading);
    return RES_OK;
}

bool binding_has_whole(const analysis_binding *b, unsigned flags)
{
    for (size_t i = 0; i < b->inputs.count; i++) {
        if (!isnan(whole_part(&b->inputs.items[i], flags).value))
            return true;
    }
    return false;
}

const char *binding_advise(const analysis_binding *b, const metric_reading *reading)
{
    for (size_t i = 0; i < b->variant->advice.count; i++) {
        const analysis_metric *advice = &b->variant->advice.items[i];
        if (res_formula_evaluate(advice->formula, reading->values) > 0)
            return advice->title;
    }
    return NULL;
}
