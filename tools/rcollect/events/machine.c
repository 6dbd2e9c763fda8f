#include "rcollect/events/machine.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <glob.h>
#include <stdio.h>

static unsigned long cpu_number(const char *root, const char *key)
{
    system_text value;
    return system_read_field(&value, key, "%s/proc/cpuinfo", root) ? strtoul(value.text, NULL, 0)
                                                                   : 0;
}

static void identify_cpu(const char *root, machine_traits *machine)
{
    system_text vendor;
    unsigned long implementer = cpu_number(root, "CPU implementer");
    if (system_read_field(&vendor, "vendor_id", "%s/proc/cpuinfo", root))
        snprintf(machine->cpu_id, sizeof machine->cpu_id, "%s,%lu,%lu,%lu", vendor.text,
                 cpu_number(root, "cpu family"), cpu_number(root, "model"),
                 cpu_number(root, "stepping"));
    else if (implementer)
        snprintf(machine->cpu_id, sizeof machine->cpu_id, "0x%016lx",
                 implementer << 24 | cpu_number(root, "CPU variant") << 20 | 0xfUL << 16 |
                     cpu_number(root, "CPU part") << 4 | cpu_number(root, "CPU revision"));
}

/* The PMU of a kind of core lists its CPUs in "cpus"; those of other units have "cpumask". */
static bool has_several_core_pmus(const char *root)
{
    system_text pattern;
    glob_t found = {0};
    snprintf(pattern.text, sizeof pattern.text, "%s/sys/bus/event_source/devices/*/cpus", root);
    bool has_several = glob(pattern.text, 0, NULL, &found) == 0 && found.gl_pathc > 1;
    globfree(&found);
    return has_several;
}

machine_traits machine_detect(const char *root)
{
    machine_traits machine = {.is_hybrid = has_several_core_pmus(root)};
    identify_cpu(root, &machine);
    system_text smt;
    system_read(&smt, "%s/sys/devices/system/cpu/smt/active", root);
    machine.has_smt = res_text_equals(smt.text, "1");
    return machine;
}

const analysis_variant *machine_pick_variant(const machine_traits *machine, const analysis *a)
{
    cpu_identity cpu = cpu_parse_id(machine->cpu_id);
    for (size_t i = 0; i < a->variants.count; i++) {
        const analysis_variant *variant = &a->variants.items[i];
        if (cpu_suits(&cpu, variant) &&
            !(machine->has_smt ? variant->needs_smt_off : variant->needs_smt_on))
            return variant;
    }
    return NULL;
}
