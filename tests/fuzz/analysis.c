/* The target for an analysis's XML, and for the small languages within it. */
#include "fuzz.h"

#include "analysis/cpu.h"
#include "analysis/spelling.h"

#include <math.h>
#include <string.h>

RES_DEFINE_SCOPED(res_formula, res_formula_destroy)

static void evaluate(const res_formula *formula)
{
    double values[VALUE_COUNT];
    for (size_t i = 0; i < VALUE_COUNT; i++)
        values[i] = i % 3 ? (double)i : 1e300;
    FUZZ_CHECK(!isinf(res_formula_evaluate(formula, values)));
}

static void use_variant(const analysis_variant *variant)
{
    cpu_identity cpu = cpu_parse_id("GenuineIntel,6,85,4");
    cpu_suits(&cpu, variant);
    for (size_t i = 0; i < variant->events.count; i++)
        spelling_of(variant->events.items[i].perf);
    for (size_t i = 0; i < variant->groups.count; i++) {
        for (size_t j = 0; j < variant->groups.items[i].count; j++)
            FUZZ_CHECK(variant->groups.items[i].items[j] < variant->events.count);
    }
    for (size_t i = 0; i < variant->metrics.count; i++)
        evaluate(variant->metrics.items[i].formula);
    for (size_t i = 0; i < variant->advice.count; i++)
        evaluate(variant->advice.items[i].formula);
}

/* Here the text is an argument, so RES_E_INVALID is as good a refusal as any. */
static void read_as_phrase(const char *text)
{
    static const char *const names[] = {"a", "b", "a.b"};
    RES_SCOPED(res_formula_destroy_scoped) res_formula *formula = NULL;
    if (res_formula_create(text, names, RES_COUNT_OF(names), &formula, NULL) == RES_OK)
        evaluate(formula);
    cpu_parse_id(text);
    spelling_of(text);
}

void fuzz_analysis(const uint8_t *bytes, size_t size)
{
    RES_AUTO_FREE char *text = strndup((const char *)bytes, size);
    FUZZ_CHECK(text);
    read_as_phrase(text);
    if (!strchr(text, '<'))
        return;
    RES_SCOPED(analysis_deinit) analysis parsed = {0};
    res_error err = {0};
    if (!fuzz_accepts(analysis_parse(&parsed, "input", bytes, size, &err), &err))
        return;
    for (size_t i = 0; i < parsed.variants.count; i++)
        use_variant(&parsed.variants.items[i]);
}
