#include "rcollect/events/machine.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <glob.h>
#include <stdio.h>

#define PMUS "%s/sys/bus/event_source/devices/"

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

static int by_first_cpu(const void *a, const void *b)
{
    return RES_COMPARE(((const core_kind *)a)->first_cpu, ((const core_kind *)b)->first_cpu);
}

/* The PMU of a kind of core is "cpu" or lists its CPUs in "cpus"; other units have "cpumask". The
 * list is empty where all those cores are switched off. */
static void find_cores(const char *root, machine_traits *machine)
{
    system_text text;
    RES_SCOPED(globfree) glob_t found = {0};
    snprintf(text.text, sizeof text.text, PMUS "*/cpus", root);
    glob(text.text, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && machine->core_count < MACHINE_MAX_CORES; i++) {
        char *path = found.gl_pathv[i];
        if (!system_read(&text, "%s", path) || !*text.text)
            continue;
        core_kind *core = &machine->cores[machine->core_count++];
        *strrchr(path, '/') = '\0';
        snprintf(core->pmu, sizeof core->pmu, "%s", strrchr(path, '/') + 1);
        core->first_cpu = (uint32_t)strtoul(text.text, NULL, 10);
    }
    qsort(machine->cores, machine->core_count, sizeof *machine->cores, by_first_cpu);
    if (!machine->core_count && system_read(&text, PMUS "cpu/type", root))
        machine->cores[machine->core_count++] = (core_kind){"cpu"};
    for (size_t i = 0; i < machine->core_count; i++)
        machine->has_slots |=
            system_read(&text, PMUS "%s/events/slots", root, machine->cores[i].pmu);
}

static bool is_on(const char *root, const char *path)
{
    system_text value;
    return system_read(&value, "%s%s", root, path) && res_text_equals(value.text, "1");
}

machine_traits machine_detect(const char *root)
{
    machine_traits machine = {.has_smt = is_on(root, "/sys/devices/system/cpu/smt/active"),
                              .has_watchdog = is_on(root, "/proc/sys/kernel/nmi_watchdog")};
    identify_cpu(root, &machine);
    find_cores(root, &machine);
    return machine;
}

bool machine_suits(const machine_traits *machine, size_t core, const analysis_variant *variant)
{
    /* Arm's identity is that of the first core, and Intel's that of the whole chip. */
    bool is_known = core == 0 || !res_text_starts_with(machine->cpu_id, "0x");
    cpu_identity cpu = cpu_parse_id(is_known ? machine->cpu_id : "");
    return cpu_suits(&cpu, variant) && cpu_core_suits(machine->cores[core].pmu, variant) &&
           !(machine->has_smt ? variant->needs_smt_off : variant->needs_smt_on);
}

const analysis_variant *machine_pick_variant(const machine_traits *machine, const analysis *a)
{
    for (size_t i = 0; i < a->variants.count; i++) {
        if (machine_suits(machine, 0, &a->variants.items[i]))
            return &a->variants.items[i];
    }
    return NULL;
}
