#include "analysis/choice.h"

#include "analysis/cpu.h"
#include "support/properties.h"
#include "support/text.h"

#include <math.h>
#include <stdio.h>

static const char *const usual_analyses[] = {"uarch", "snapshot", "memory", "hotspots"};

/* ---- What the runs say ---- */

static const char *property_of(const res_catalog *catalog, uint32_t run, const char *key)
{
    size_t count;
    const res_pair *pairs =
        res_run_properties(res_result_run(res_catalog_result(catalog), run), &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(pairs[i].key, key))
            return pairs[i].value;
    }
    return "";
}

static uint32_t count_runs(const res_catalog *catalog)
{
    return res_result_run_count(res_catalog_result(catalog));
}

/* "" if no run has it, and NULL if they differ. */
static const char *shared_property(const res_catalog *catalog, const char *key)
{
    const char *shared = NULL;
    for (uint32_t i = 0; i < count_runs(catalog); i++) {
        if (!res_catalog_uses_run(catalog, i))
            continue;
        if (shared && !res_text_equals(shared, property_of(catalog, i, key)))
            return NULL;
        shared = property_of(catalog, i, key);
    }
    return shared ? shared : "";
}

static bool matches_runs(const res_catalog *catalog, const analysis_variant *variant,
                         bool *knows_cpu)
{
    for (uint32_t i = 0; i < count_runs(catalog); i++) {
        cpu_identity cpu = cpu_parse_id(property_of(catalog, i, RES_PROPERTY_CPU_ID));
        if (!*cpu.vendor || !res_catalog_uses_run(catalog, i))
            continue;
        *knows_cpu = true;
        if (!cpu_suits(&cpu, variant))
            return false;
    }
    return true;
}

/* ---- Variants ---- */

/* Shares count most, then other metrics, then events; a variant for any CPU wins a draw. */
static size_t variant_score(const analysis_binding *b)
{
    if (!b->variant)
        return 0;
    size_t metrics = 0;
    size_t events = 0;
    for (size_t i = 0; i < b->variant->metrics.count; i++) {
        if (binding_shows(b, i))
            metrics += b->variant->metrics.items[i].unit == UNIT_SHARE ? ANALYSIS_MAX_ITEMS : 1;
    }
    for (size_t i = 0; i < b->variant->events.count; i++)
        events += b->is_fed[i];
    return metrics ? 2 * (metrics * (ANALYSIS_MAX_ITEMS + 1) + events) + !b->variant->cpus.count
                   : 0;
}

static bool gives_same(const analysis_binding *rival, const metric_reading *theirs,
                       const char *name, double value)
{
    for (size_t i = 0; i < rival->variant->metrics.count; i++) {
        if (res_text_equals(rival->variant->metrics.items[i].name, name))
            return fabs(theirs->values[VALUE_METRICS + i] - value) <= 1e-12 * fabs(value);
    }
    return false;
}

/* Of variants that fit equally well, only what all agree on is shown. Shares go together. */
static res_status hide_ambiguous_metrics(analysis_choice *choice, const analysis_binding *rival,
                                         res_error *err)
{
    analysis_binding *b = &choice->binding;
    const analysis_metric *metrics = b->variant->metrics.items;
    unsigned flags = binding_has_whole(b, 0) ? 0 : READ_SAMPLED;
    metric_reading ours;
    metric_reading theirs;
    RES_TRY(binding_read_whole(b, flags, &ours, err));
    RES_TRY(binding_read_whole(rival, flags, &theirs, err));
    bool is_disputed[ANALYSIS_MAX_ITEMS] = {0};
    bool disputes_shares = false;
    for (size_t i = 0; i < b->variant->metrics.count; i++) {
        is_disputed[i] = binding_shows(b, i) && !gives_same(rival, &theirs, metrics[i].name,
                                                            ours.values[VALUE_METRICS + i]);
        disputes_shares |= is_disputed[i] && metrics[i].unit == UNIT_SHARE;
    }
    for (size_t i = 0; i < b->variant->metrics.count; i++) {
        if (binding_shows(b, i) &&
            (is_disputed[i] || (disputes_shares && metrics[i].unit == UNIT_SHARE))) {
            b->has_value[VALUE_METRICS + i] = false;
            name_text_add(&choice->withheld, metrics[i].title);
        }
    }
    return RES_OK;
}

static res_status take_variant(analysis_choice *choice, const analysis_variant *variant,
                               const res_catalog *catalog, res_error *err)
{
    binding_deinit(&choice->binding);
    choice->variants = choice->withheld = (name_text){""};
    choice->variant_count = 1;
    name_text_add(&choice->variants, variant->name);
    return binding_init(&choice->binding, variant, catalog, choice->core, err);
}

static res_status pick_variant(analysis_choice *choice, const res_catalog *catalog, size_t *best,
                               res_error *err)
{
    bool knows_cpu = false;
    for (size_t i = 0; i < choice->analysis.variants.count; i++) {
        const analysis_variant *variant = &choice->analysis.variants.items[i];
        if (!matches_runs(catalog, variant, &knows_cpu) || !cpu_core_suits(choice->core, variant))
            continue;
        RES_SCOPED(binding_deinit) analysis_binding rival = {0};
        RES_TRY(binding_init(&rival, variant, catalog, choice->core, err));
        size_t merit = variant_score(&rival);
        if (merit > *best) {
            *best = merit;
            RES_TRY(take_variant(choice, variant, catalog, err));
        } else if (merit && merit == *best) {
            choice->variant_count++;
            name_text_add(&choice->variants, variant->name);
            RES_TRY(hide_ambiguous_metrics(choice, &rival, err));
        }
    }
    choice->reason = knows_cpu ? "picked by the recorded CPU and events"
                               : "picked by the events, as the input names no CPU";
    return RES_OK;
}

static res_status settle_variant(analysis_choice *choice, const res_catalog *catalog,
                                 const char *name, size_t *merit, res_error *err)
{
    *merit = 0;
    if (!name)
        return pick_variant(choice, catalog, merit, err);
    const analysis_variant *variant;
    RES_TRY(analysis_find_variant(&choice->analysis, name, &variant, err));
    RES_TRY(take_variant(choice, variant, catalog, err));
    *merit = variant_score(&choice->binding);
    choice->reason = "as asked";
    return RES_OK;
}

/* ---- Analyses ---- */

static res_status open_recorded(analysis *a, const res_result *result, const char *name,
                                res_error *err)
{
    const res_attachment *attachment;
    for (uint32_t i = 0; (attachment = res_result_attachment(result, i)); i++) {
        if (attachment->kind == RES_ATTACHMENT_ANALYSIS && res_text_equals(attachment->name, name))
            return analysis_parse(a, name, attachment->content, attachment->content_bytes, err);
    }
    return res_fail(err, RES_E_CORRUPT, "its analysis %s is missing; give one with --analysis",
                    name);
}

static res_status take_recorded(analysis_choice *choice, const res_catalog *catalog,
                                const char *variant, res_error *err)
{
    const char *definition = shared_property(catalog, RES_PROPERTY_ANALYSIS_DEFINITION);
    const char *recorded = shared_property(catalog, RES_PROPERTY_ANALYSIS_VARIANT);
    char key[sizeof RES_PROPERTY_ANALYSIS_VARIANT + sizeof choice->core];
    snprintf(key, sizeof key, RES_PROPERTY_ANALYSIS_VARIANT " %s", choice->core);
    const char *of_core = shared_property(catalog, key);
    recorded = of_core && !*of_core ? recorded : of_core;
    if (!definition)
        return res_fail(err, RES_E_MISMATCH,
                        "its runs were not all recorded with the same analysis; give one with "
                        "--analysis, or pick runs with --where " RES_PROPERTY_ANALYSIS "=NAME");
    if (!recorded && !variant)
        return res_fail(err, RES_E_MISMATCH,
                        "its runs come from kinds of CPU with different formulas; pick runs with "
                        "--where '" RES_PROPERTY_ANALYSIS_VARIANT "=NAME' or host=NAME");
    RES_TRY(open_recorded(&choice->analysis, res_catalog_result(catalog), definition, err));
    size_t merit;
    RES_TRY(settle_variant(choice, catalog, variant ? variant : recorded, &merit, err));
    choice->reason = variant ? choice->reason : "as recorded";
    return RES_OK;
}

static res_status take_usual(analysis_choice *choice, const res_catalog *catalog,
                             const char *variant, size_t *best, res_error *err)
{
    bool knows_variant = false;
    for (size_t i = 0; i < RES_COUNT_OF(usual_analyses); i++) {
        RES_SCOPED(choice_deinit) analysis_choice rival = {0};
        memcpy(rival.core, choice->core, sizeof rival.core);
        const analysis_variant *found;
        size_t merit;
        RES_TRY(analysis_open(&rival.analysis, usual_analyses[i], err));
        if (variant && analysis_find_variant(&rival.analysis, variant, &found, NULL) != RES_OK)
            continue;
        knows_variant = true;
        RES_TRY(settle_variant(&rival, catalog, variant, &merit, err));
        if (merit > *best) {
            analysis_choice beaten = *choice;
            *choice = rival;
            rival = beaten;
            *best = merit;
        }
    }
    if (!knows_variant)
        return res_fail(err, RES_E_INVALID,
                        "no analysis has a variant '%s'; with --analysis, its variants are listed",
                        variant);
    return RES_OK;
}

static res_status refuse_events(const res_catalog *catalog, const char *name, res_error *err)
{
    name_text events = {""};
    const res_event *event;
    for (uint32_t i = 0; (event = res_catalog_event(catalog, i)); i++) {
        if (event->run_count)
            name_text_add(&events, event->name);
    }
    return res_fail(err, RES_E_UNSUPPORTED,
                    "no metric of %s can be worked out from its events (%s); rcollect --analysis "
                    "records the right ones",
                    name ? name : "the shipped analyses", *events.text ? events.text : "none");
}

static res_status choose(analysis_choice *choice, const res_catalog *catalog, const char *name,
                         const char *variant, res_error *err)
{
    const char *definition = shared_property(catalog, RES_PROPERTY_ANALYSIS_DEFINITION);
    size_t merit = 0;
    choice->was_named = name || !definition || *definition;
    if (name)
        RES_TRY(settle_variant(choice, catalog, variant, &merit, err));
    else if (choice->was_named)
        return take_recorded(choice, catalog, variant, err);
    else
        RES_TRY(take_usual(choice, catalog, variant, &merit, err));
    return merit ? RES_OK : refuse_events(catalog, name, err);
}

static res_status choose_core(analysis_choice *choice, const res_catalog *catalog, const char *pmu,
                              res_error *err)
{
    core_list cores = binding_list_cores(catalog);
    name_text names = {""};
    for (size_t i = 0; i < cores.count; i++) {
        if (!pmu || res_text_equals(cores.items[i].pmu, pmu)) {
            memcpy(choice->core, cores.items[i].pmu, sizeof choice->core);
            return RES_OK;
        }
        name_text_add(&names, cores.items[i].pmu);
    }
    return pmu ? res_fail(err, RES_E_INVALID, "it has no kind of core '%s'; its events name %s",
                          pmu, cores.count ? names.text : "none")
               : RES_OK;
}

res_status choice_init(analysis_choice *choice, const res_catalog *catalog,
                       const analysis_request *request, res_error *err)
{
    if (request->name)
        RES_TRY(analysis_open(&choice->analysis, request->name, err));
    res_status status = choose_core(choice, catalog, request->core, err);
    if (status == RES_OK)
        status = choose(choice, catalog, request->name, request->variant, err);
    if (status != RES_OK)
        res_error_prefix(err, "%s", res_result_name(res_catalog_result(catalog)));
    return status;
}

void choice_deinit(analysis_choice *choice)
{
    binding_deinit(&choice->binding);
    analysis_deinit(&choice->analysis);
}
