#include "statistics/experiment.h"

#include <math.h>
#include <string.h>

/* The weight of a sample wanders where the kernel steers the period. Beyond this, rates differ. */
static const double RATE_TOLERANCE = 1.25;
/* A clock's period is fixed, so any more than 999 Hz against 1 kHz is a difference. */
static const double CLOCK_TOLERANCE = 1.01;

static const char *const side_names[] = {"base", "new"};

void res_experiment_deinit(res_experiment *experiment)
{
    res_vec_deinit(&experiment->trials);
    res_vec_deinit(&experiment->blocks);
    free(experiment->trial_of_run);
}

/* ---- Choosing runs ---- */

typedef struct run_choice {
    const res_catalog *catalog;
    const res_matched_event *matched;
    const uint8_t *sides;
    bool has_whole_runs[2];
} run_choice;

static bool is_partial(const res_result *result, size_t run)
{
    return result->runs.items[run]->outcome.flags & RES_RUN_PARTIAL;
}

static res_status survey_sides(res_experiment *e, run_choice *r, res_error *err)
{
    const res_result *result = r->catalog->result;
    bool is_in_catalog[2] = {false, false};
    for (uint32_t run = 0; run < result->runs.count; run++) {
        uint8_t side = r->sides[run];
        if (side > RES_SIDE_NEITHER)
            return res_fail(err, RES_E_INVALID, "run %u is on side %u, which is none", run, side);
        if (side == RES_SIDE_NEITHER)
            continue;
        is_in_catalog[side] |= res_catalog_uses_run(r->catalog, run);
        r->has_whole_runs[side] |= !is_partial(result, run);
        e->design.partial_runs[side] += is_partial(result, run);
    }
    for (size_t side = 0; side < 2; side++) {
        if (r->has_whole_runs[side] || !e->design.partial_runs[side])
            continue;
        if (!is_in_catalog[side])
            return res_fail(err, RES_E_UNSUPPORTED,
                            "%s: every run of the %s side is damaged or unfinished", result->name,
                            side_names[side]);
        e->design.partial_runs[side] = 0;
    }
    return RES_OK;
}

static res_status add_trial(res_experiment *e, const run_choice *r, res_event_source source,
                            res_error *err)
{
    const res_event_data *data = res_source_data(r->catalog, source);
    uint32_t side = r->sides[source.run];
    bool takes_counter = (e->design.flags & RES_DESIGN_COUNTERS) && data->is_counted;
    if (side == RES_SIDE_NEITHER ||
        (r->has_whole_runs[side] && is_partial(r->catalog->result, source.run)) ||
        (!takes_counter && (data->event.flags & RES_EVENT_COUNTED_ONLY)))
        return RES_OK;
    if (!e->trials.count || e->trials.items[e->trials.count - 1].run != source.run)
        RES_TRY(res_vec_push(&e->trials, ((res_compared_run){source.run, side, .scale = 1}), err));
    res_compared_run *trial = &e->trials.items[e->trials.count - 1];
    res_source_totals portion = res_source_portion(r->catalog, r->matched, source);
    int64_t value = takes_counter ? portion.counter.value : data->total.value;
    RES_TRY(res_multiply_checked(&value, source.factor, err));
    RES_TRY(res_add_checked(&trial->value, value, err));
    trial->samples += takes_counter ? 0 : data->total.count;
    trial->run_count += portion.run_count;
    trial->modes |= data->event.flags & (RES_EVENT_NO_KERNEL | RES_EVENT_NO_USER);
    e->design.runs[side] += portion.run_count;
    e->has_counts &= !takes_counter && !(data->event.flags & RES_EVENT_NO_COUNTS);
    e->step = fmax(e->step, (double)source.factor);
    return RES_OK;
}

static res_status list_trials(res_experiment *e, const run_choice *r, res_error *err)
{
    e->trials.count = e->design.runs[0] = e->design.runs[1] = 0;
    e->has_counts = true;
    for (size_t i = 0; i < r->matched->members.count; i++)
        RES_TRY(add_trial(e, r, r->matched->members.items[i], err));
    return RES_OK;
}

/* Samples are compared where both sides have them, and otherwise whole-run counters. */
static res_status choose_trials(res_experiment *e, const run_choice *r, res_error *err)
{
    RES_TRY(list_trials(e, r, err));
    if (e->design.runs[0] && e->design.runs[1])
        return RES_OK;
    e->design.flags |= RES_DESIGN_COUNTERS;
    RES_TRY(list_trials(e, r, err));
    if (e->design.runs[0] && e->design.runs[1])
        return RES_OK;
    const char *name = r->matched->event.name;
    if (!e->trials.count)
        return res_fail(err, RES_E_MISMATCH, "neither side has figures for '%s'", name);
    return res_fail(err, RES_E_MISMATCH, "only the %s side has figures for '%s'",
                    side_names[e->trials.items[0].side], name);
}

/* ---- Why there may be no test ---- */

/* The nanoseconds of CPU time that one sample of this side's trials stands for; NaN if unknown. */
static double clock_period(const res_compared_run *trials, size_t count, const res_result *result,
                           uint32_t side)
{
    double time = 0;
    double samples = 0;
    for (const res_compared_run *trial = trials; trial < trials + count; trial++) {
        const res_run *run = result->runs.items[trial->run];
        for (size_t j = 0; trial->side == side && j < run->events.count; j++) {
            const res_event_data *data = &run->events.items[j];
            int64_t unit;
            if (data->event.kind != RES_KIND_CPU_TIME ||
                res_unit_dimension(data->event.unit, &unit) != RES_DIMENSION_TIME)
                continue;
            time += (double)data->total.value * (double)unit / pow(10, data->event.scale);
            samples += (double)trial->value;
            break;
        }
    }
    return time > 0 && samples > 0 ? time / samples : NAN;
}

static bool has_collapsed_run(const res_experiment *e, const res_result *result)
{
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        if (trial->run_count > 1 || result->runs.items[trial->run]->members.count > 1)
            return true;
    }
    return false;
}

static bool depends_on_rate(const run_choice *r, uint32_t flags)
{
    return r->matched->event.kind == RES_KIND_SAMPLES && !(flags & RES_COMPARE_NORMALIZE);
}

static res_basis find_basis(const res_experiment *e, const run_choice *r, uint32_t flags)
{
    const res_result *result = r->catalog->result;
    if (has_collapsed_run(e, result))
        return RES_BASIS_COLLAPSED;
    if (e->design.runs[0] < 2 || e->design.runs[1] < 2)
        return RES_BASIS_ONE_RUN;
    if (!depends_on_rate(r, flags))
        return RES_BASIS_TESTED;
    double ratio = clock_period(e->trials.items, e->trials.count, result, 0) /
                   clock_period(e->trials.items, e->trials.count, result, 1);
    return ratio > CLOCK_TOLERANCE || 1 / ratio > CLOCK_TOLERANCE ? RES_BASIS_RATES
                                                                  : RES_BASIS_TESTED;
}

/* ---- Hosts and pairs ---- */

/* Groups the trials by a value of res_run_value. Group 0 holds those that have none. */
typedef struct run_groups {
    res_pool values;
    RES_VEC(res_block_of_runs) groups;
    uint32_t *group_of_trial;
} run_groups;

static void run_groups_deinit(run_groups *c)
{
    res_pool_deinit(&c->values);
    res_vec_deinit(&c->groups);
    free(c->group_of_trial);
}

static res_status group_runs_by(run_groups *c, const res_experiment *e, const res_result *result,
                                const char *key, res_error *err)
{
    uint32_t unknown;
    RES_TRY(res_pool_intern(&c->values, "", 0, &unknown, err));
    RES_TRY(res_allocate(&c->group_of_trial, e->trials.count, err));
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        uint32_t *group = &c->group_of_trial[i];
        const char *value = res_run_value(result->runs.items[trial->run], key);
        value = value ? value : "";
        RES_TRY(res_pool_intern(&c->values, value, strlen(value), group, err));
        RES_TRY(res_vec_extend(&c->groups, c->values.entries.count, err));
        c->groups.items[*group].runs[trial->side] += (double)trial->run_count;
    }
    return RES_OK;
}

static bool is_shared(const res_block_of_runs *group)
{
    return group->runs[0] > 0 && group->runs[1] > 0;
}

/* Whether both sides name values, and one names a value that the other lacks. */
static bool sides_differ(const run_groups *c)
{
    bool is_named[2] = {false, false};
    bool has_stray = false;
    for (size_t i = 1; i < c->groups.count; i++) {
        is_named[0] |= c->groups.items[i].runs[0] > 0;
        is_named[1] |= c->groups.items[i].runs[1] > 0;
        has_stray |= !is_shared(&c->groups.items[i]);
    }
    return is_named[0] && is_named[1] && has_stray;
}

static res_status pool_hosts(res_experiment *e, res_error *err)
{
    res_block_of_runs all = {{(double)e->design.runs[0], (double)e->design.runs[1]}};
    return res_vec_push(&e->blocks, all, err);
}

/* Makes a block of each group that both sides share. Any other run says nothing about the change,
 * so it is dropped, and counted in `dropped`. */
static res_status keep_shared(res_experiment *e, const run_groups *c, uint64_t dropped[2],
                              res_error *err)
{
    RES_AUTO_FREE uint32_t *block_of_group = NULL;
    RES_TRY(res_allocate(&block_of_group, c->groups.count, err));
    for (size_t i = 0; i < c->groups.count; i++) {
        block_of_group[i] = (uint32_t)e->blocks.count;
        if (is_shared(&c->groups.items[i]))
            RES_TRY(res_vec_push(&e->blocks, c->groups.items[i], err));
    }
    size_t kept = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        res_compared_run trial = e->trials.items[i];
        uint32_t group = c->group_of_trial[i];
        if (is_shared(&c->groups.items[group])) {
            trial.block = block_of_group[group];
            e->trials.items[kept++] = trial;
        } else {
            e->design.runs[trial.side]--;
            dropped[trial.side]++;
        }
    }
    e->trials.count = kept;
    return RES_OK;
}

/* Runs that name no pair stand alone, as do those whose pair is not one run of each side. The pairs
 * are used unless most runs of both sides would be lost to them. */
static res_status try_pairs(res_experiment *e, const res_result *result, res_error *err)
{
    RES_SCOPED(run_groups_deinit) run_groups pairs = {0};
    RES_TRY(group_runs_by(&pairs, e, result, RES_PROPERTY_PAIR, err));
    uint64_t count = 0;
    for (size_t i = 0; i < pairs.groups.count; i++) {
        res_block_of_runs *pair = &pairs.groups.items[i];
        if (i > 0 && pair->runs[0] == 1 && pair->runs[1] == 1)
            count++;
        else
            *pair = (res_block_of_runs){0};
    }
    e->design.pairs = count;
    if (count < 2 || (2 * count < e->design.runs[0] && 2 * count < e->design.runs[1]))
        return RES_OK;
    e->design.flags |= RES_DESIGN_PAIRED;
    return keep_shared(e, &pairs, e->design.unpaired_runs, err);
}

static res_status form_blocks(res_experiment *e, const res_result *result, res_error *err)
{
    RES_SCOPED(run_groups_deinit) run_groups hosts = {0};
    bool is_tested = e->design.basis == RES_BASIS_TESTED;
    if (is_tested)
        RES_TRY(try_pairs(e, result, err));
    RES_TRY(group_runs_by(&hosts, e, result, "host", err));
    if (e->design.flags & RES_DESIGN_PAIRED) {
        e->design.flags |= sides_differ(&hosts) ? RES_DESIGN_HOSTS_APART : 0;
        return RES_OK;
    }
    double shared[2] = {0, 0};
    for (size_t i = 0; i < hosts.groups.count; i++) {
        for (size_t side = 0; side < 2 && is_shared(&hosts.groups.items[i]); side++)
            shared[side] += hosts.groups.items[i].runs[side];
    }
    if (is_tested && shared[0] >= 2 && shared[1] >= 2)
        return keep_shared(e, &hosts, e->design.stray_runs, err);
    if (sides_differ(&hosts) && (is_tested || shared[0] == 0))
        e->design.flags |= RES_DESIGN_HOSTS_APART;
    return pool_hosts(e, err);
}

/* ---- What else sets the sides apart ---- */

static res_status compare_cpus(res_experiment *e, const res_result *result, res_error *err)
{
    RES_SCOPED(run_groups_deinit) run_groups models = {0};
    RES_TRY(group_runs_by(&models, e, result, "cpu", err));
    e->design.flags |= sides_differ(&models) ? RES_DESIGN_OTHER_CPU : 0;
    return RES_OK;
}

static void compare_circumstances(res_experiment *e, const res_result *result)
{
    uint32_t modes[2] = {0, 0}; /* a bit for each combination */
    int64_t first[2] = {INT64_MAX, INT64_MAX};
    int64_t last[2] = {0, 0};
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        int64_t start = result->runs.items[trial->run]->info.start_unix_ns;
        modes[trial->side] |= 1U << trial->modes;
        if (res_run_value(result->runs.items[trial->run], RES_PROPERTY_INDEPENDENT_ROWS))
            e->design.flags |= RES_DESIGN_INDEPENDENT_ROWS;
        first[trial->side] = start < first[trial->side] ? start : first[trial->side];
        last[trial->side] = start > last[trial->side] ? start : last[trial->side];
    }
    /* Many groups are all on one side, where more than one combination is a difference. */
    if (modes[1] ? modes[0] != modes[1] : (modes[0] & (modes[0] - 1)) != 0)
        e->design.flags |= RES_DESIGN_OTHER_PRIVILEGE;
    if (modes[1] && first[0] > 0 && first[1] > 0 && (last[0] < first[1] || last[1] < first[0]))
        e->design.flags |= RES_DESIGN_SEQUENTIAL;
}

/* ---- Weights ---- */

static double base_mean(const res_experiment *e)
{
    double mean = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        mean += trial->side == RES_SIDE_BASE ? trial->weight * (double)trial->value : 0;
    }
    return mean;
}

/* Both sides give a host the same weight, so that a difference of their means is a mean of
 * differences within hosts. Where the sides spread alike over hosts, these are plain means. */
static double weigh_trials(res_experiment *e)
{
    double precision = 0;
    for (size_t i = 0; i < e->blocks.count; i++) {
        res_block_of_runs *block = &e->blocks.items[i];
        block->precision = block->runs[0] * block->runs[1] / (block->runs[0] + block->runs[1]);
        precision += block->precision;
        if (block->runs[0] * (double)e->design.runs[1] !=
            block->runs[1] * (double)e->design.runs[0])
            e->design.flags |= RES_DESIGN_WEIGHTED;
    }
    for (size_t i = 0; i < e->trials.count; i++) {
        res_compared_run *trial = &e->trials.items[i];
        const res_block_of_runs *block = &e->blocks.items[trial->block];
        trial->weight = block->precision / precision / block->runs[trial->side];
    }
    return precision;
}

static void normalize(res_experiment *e)
{
    e->design.flags |= RES_DESIGN_NORMALIZED;
    double reference = base_mean(e);
    for (size_t i = 0; i < e->trials.count; i++) {
        res_compared_run *trial = &e->trials.items[i];
        if (trial->value && reference != 0)
            trial->scale = reference * (double)trial->run_count / (double)trial->value;
    }
}

/* Noise grows with a host's slowness, which is measured on the whole program. A pair is too few
 * runs to measure it, so pairs stay as they are. */
static void scale_blocks(res_experiment *e, double precision)
{
    for (size_t i = 0; i < e->trials.count; i++) {
        const res_compared_run *trial = &e->trials.items[i];
        res_block_of_runs *block = &e->blocks.items[trial->block];
        block->slowness += fabs((double)trial->value * trial->scale) / block->runs[trial->side];
    }
    double average = 0;
    bool is_unscaled = e->design.flags & RES_DESIGN_PAIRED;
    for (size_t i = 0; i < e->blocks.count; i++) {
        average += e->blocks.items[i].slowness * e->blocks.items[i].precision / precision;
        is_unscaled |= e->blocks.items[i].slowness == 0;
    }
    for (size_t i = 0; i < e->blocks.count; i++) {
        res_block_of_runs *block = &e->blocks.items[i];
        block->slowness = is_unscaled ? 1 : block->slowness / average;
        e->variance_factor += block->precision * pow(block->slowness / precision, 2);
    }
}

/* The side with the slower rate is the noisier one. Where it also has fewer runs, a pooled
 * variance understates the noise of the difference, at worst by what sampling alone would. */
static void allow_for_rates(res_experiment *e)
{
    double values[2] = {0, 0};
    double samples[2] = {0, 0};
    for (size_t i = 0; i < e->trials.count; i++) {
        values[e->trials.items[i].side] += fabs((double)e->trials.items[i].value);
        samples[e->trials.items[i].side] += (double)e->trials.items[i].samples;
    }
    double *worth = e->sample_worth;
    worth[0] = worth[1] = 1;
    if (!e->has_counts || values[0] * values[1] * samples[0] * samples[1] == 0)
        return;
    double ratio = (values[0] / samples[0]) / (values[1] / samples[1]);
    if (fmax(ratio, 1 / ratio) <= RATE_TOLERANCE)
        return;
    worth[0] = fmin(1, ratio);
    worth[1] = fmin(1, 1 / ratio);
    double runs[2] = {(double)e->design.runs[0], (double)e->design.runs[1]};
    double pooled = ((runs[0] - 1) * worth[0] + (runs[1] - 1) * worth[1]) / (runs[0] + runs[1] - 2);
    double apart = (runs[1] * worth[0] + runs[0] * worth[1]) / (runs[0] + runs[1]);
    e->variance_factor *= fmax(1, apart / pooled);
}

static res_status index_trials(res_experiment *e, const res_result *result, res_error *err)
{
    RES_TRY(res_allocate(&e->trial_of_run, result->runs.count, err));
    for (size_t run = 0; run < result->runs.count; run++)
        e->trial_of_run[run] = RES_NOT_FOUND;
    for (uint32_t i = 0; i < e->trials.count; i++)
        e->trial_of_run[e->trials.items[i].run] = i;
    return RES_OK;
}

res_status res_experiment_init(res_experiment *experiment, const res_catalog *catalog,
                               uint32_t event, const uint8_t *sides, uint32_t flags, res_error *err)
{
    res_experiment *e = experiment;
    const res_result *result = catalog->result;
    RES_TRY(res_catalog_check_event(catalog, event, err));
    run_choice r = {catalog, &catalog->events.items[event], sides};
    e->design.struct_size = sizeof e->design;
    RES_TRY(survey_sides(e, &r, err));
    RES_TRY(choose_trials(e, &r, err));
    e->design.basis = find_basis(e, &r, flags);
    RES_TRY(form_blocks(e, result, err));
    e->design.block_count = e->design.flags & RES_DESIGN_PAIRED ? 1 : (uint32_t)e->blocks.count;
    RES_TRY(compare_cpus(e, result, err));
    compare_circumstances(e, result);

    double precision = weigh_trials(e);
    if ((flags & RES_COMPARE_NORMALIZE) && !(e->design.flags & RES_DESIGN_COUNTERS))
        normalize(e);
    scale_blocks(e, precision);
    e->has_counts &= !(e->design.flags & RES_DESIGN_INDEPENDENT_ROWS); /* which have no rate */
    if (e->design.basis == RES_BASIS_TESTED)
        allow_for_rates(e);
    return index_trials(e, result, err);
}

/* ---- Many groups ---- */

/* Lists the trials anew, with a block for each group that has some. */
static res_status list_groups(res_experiment *e, const run_choice *r, const uint32_t *groups,
                              uint32_t group_count, res_ids *group_of_block, res_error *err)
{
    RES_AUTO_FREE uint32_t *block_of_group = NULL;
    RES_TRY(res_allocate(&block_of_group, group_count, err));
    RES_TRY(list_trials(e, r, err));
    for (size_t i = 0; i < e->trials.count; i++)
        block_of_group[groups[e->trials.items[i].run]] = 1;
    e->blocks.count = group_of_block->count = 0;
    for (uint32_t group = 0; group < group_count; group++) {
        if (!block_of_group[group])
            continue;
        block_of_group[group] = (uint32_t)e->blocks.count;
        RES_TRY(res_vec_push(&e->blocks, (res_block_of_runs){0}, err));
        RES_TRY(res_vec_push(group_of_block, group, err));
    }
    for (res_compared_run *t = e->trials.items; t < e->trials.items + e->trials.count; t++) {
        t->block = block_of_group[groups[t->run]];
        t->weight = 1 / (double)e->design.runs[RES_SIDE_BASE];
        e->blocks.items[t->block].runs[RES_SIDE_BASE] += (double)t->run_count;
    }
    return RES_OK;
}

static res_basis find_basis_of_groups(const res_experiment *e, const run_choice *r, uint32_t flags)
{
    const res_result *result = r->catalog->result;
    if (has_collapsed_run(e, result))
        return RES_BASIS_COLLAPSED;
    if (e->trials.count < 3)
        return RES_BASIS_ONE_RUN;
    double shortest = NAN;
    double longest = NAN;
    for (size_t i = 0; i < e->trials.count && depends_on_rate(r, flags); i++) {
        double period = clock_period(&e->trials.items[i], 1, result, RES_SIDE_BASE);
        shortest = fmin(shortest, period);
        longest = fmax(longest, period);
    }
    return longest / shortest > CLOCK_TOLERANCE ? RES_BASIS_RATES : RES_BASIS_TESTED;
}

res_status res_experiment_init_groups(res_experiment *experiment, const res_catalog *catalog,
                                      uint32_t event, const uint32_t *groups, uint32_t group_count,
                                      uint32_t flags, res_ids *group_of_block, res_error *err)
{
    res_experiment *e = experiment;
    const res_result *result = catalog->result;
    RES_AUTO_FREE uint8_t *sides = NULL;
    RES_TRY(res_catalog_check_event(catalog, event, err));
    RES_TRY(res_allocate(&sides, result->runs.count, err));
    for (uint32_t run = 0; run < result->runs.count; run++) {
        if (groups[run] >= group_count && groups[run] != RES_NOT_FOUND)
            return res_fail(err, RES_E_INVALID, "run %u is in group %u, and there are only %u", run,
                            groups[run], group_count);
        sides[run] = groups[run] < group_count ? RES_SIDE_BASE : RES_SIDE_NEITHER;
    }
    run_choice r = {catalog, &catalog->events.items[event], sides};
    e->design = (res_compare_design){RES_SIZE(res_compare_design), .block_count = 1};
    RES_TRY(survey_sides(e, &r, err));
    RES_TRY(list_groups(e, &r, groups, group_count, group_of_block, err));
    if (e->blocks.count < 2) {
        e->design.flags = RES_DESIGN_COUNTERS;
        RES_TRY(list_groups(e, &r, groups, group_count, group_of_block, err));
    }
    if (e->blocks.count < 2)
        return res_fail(err, RES_E_MISMATCH, "fewer than two groups have figures for '%s'",
                        r.matched->event.name);
    compare_circumstances(e, result);
    e->design.groups = e->blocks.count;
    e->design.basis = find_basis_of_groups(e, &r, flags);
    e->sample_worth[0] = e->sample_worth[1] = 1;
    if ((flags & RES_COMPARE_NORMALIZE) && !(e->design.flags & RES_DESIGN_COUNTERS))
        normalize(e);
    return index_trials(e, result, err);
}
