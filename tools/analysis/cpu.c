#include "analysis/cpu.h"

#include "support/text.h"

#include <stdio.h>

static uint64_t take_number(const char **at)
{
    char *end;
    uint64_t number = strtoull(*at, &end, res_text_starts_with(*at, "0x") ? 16 : 10);
    *at = end;
    return number;
}

cpu_identity cpu_parse_id(const char *id)
{
    cpu_identity cpu = {0};
    if (res_text_starts_with(id, "0x")) {
        uint64_t midr = take_number(&id);
        snprintf(cpu.vendor, sizeof cpu.vendor, "0x%02x", (unsigned)(midr >> 24 & 0xff));
        cpu.model = midr >> 4 & 0xfff;
        cpu.revision = (midr >> 16 & 0xf0) | (midr & 0xf);
        return cpu;
    }
    const char *at = id + strcspn(id, ",");
    if (*at)
        snprintf(cpu.vendor, sizeof cpu.vendor, "%.*s", (int)(at - id), id);
    uint64_t *numbers[] = {&cpu.family, &cpu.model, &cpu.revision};
    for (size_t i = 0; i < RES_COUNT_OF(numbers) && *at == ','; i++) {
        at++;
        *numbers[i] = take_number(&at);
    }
    return cpu;
}

static bool ranges_hold(const char *ranges, uint64_t number)
{
    for (const char *at = ranges; *at; at++) {
        uint64_t first = take_number(&at);
        uint64_t last = first;
        if (*at == '-') {
            at++;
            last = take_number(&at);
        }
        if (number >= first && number <= last)
            return true;
        if (!*at)
            break;
    }
    return !*ranges;
}

bool cpu_suits(const cpu_identity *cpu, const analysis_variant *variant)
{
    for (size_t i = 0; i < variant->cpus.count; i++) {
        const analysis_cpu *wanted = &variant->cpus.items[i];
        if (strcasecmp(wanted->vendor, cpu->vendor) == 0 &&
            ranges_hold(wanted->family, cpu->family) && ranges_hold(wanted->model, cpu->model) &&
            ranges_hold(wanted->revision, cpu->revision))
            return true;
    }
    return !variant->cpus.count;
}

/* Intel's kinds of core share a model, and a variant for that model is for the large ones. */
bool cpu_core_suits(const char *pmu, const analysis_variant *variant)
{
    if (*variant->pmu)
        return res_text_equals(variant->pmu, pmu);
    return !variant->cpus.count || !res_text_starts_with(pmu, "cpu_") ||
           res_text_equals(pmu, "cpu_core");
}
