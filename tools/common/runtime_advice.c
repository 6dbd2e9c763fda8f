#include "common/runtime_advice.h"

#include "support/error.h"
#include "support/properties.h"
#include "support/text.h"

/* Below this share of the event, a runtime is not what the user came for. */
#define NOTABLE_SHARE 0.05

#define PY_SPY "`py-spy record -f speedscope` writes a profile that rreport reads"

static const struct jit_runtime {
    const char *name;
    const char *modules[3]; /* a whole name, or its start if that ends in ".so" */
    const char *switches;
    const char *obstacle;
} jit_runtimes[] = {
    {"Node",
     {"node", "nodejs", "libnode.so"},
     "start it with --perf-basic-prof --interpreted-frames-native-stack",
     "NODE_OPTIONS must reach it, and both /tmp and the working folder must be writable"},
    {"the JVM",
     {"libjvm.so", "java"},
     "start it with -XX:+PreserveFramePointer and run `jcmd PID Compiler.perfmap` before the "
     "recording ends",
     "JAVA_TOOL_OPTIONS must reach it, and it must be release 17 or later and exit normally before "
     "the recording ends"},
    {".NET",
     {"libcoreclr.so", "dotnet"},
     "set DOTNET_PerfMapEnabled=3",
     "DOTNET_PerfMapEnabled must reach it, and it must be able to write to /tmp"}};

typedef struct evidence {
    bool had_switches;
    bool is_filtered;
    const char *interpreter; /* the module of CPython's main loop, if that is notable */
    bool has_python_names;
    bool has_other_names;
    bool has_unnamed_code;
    bool has_runtime[RES_COUNT_OF(jit_runtimes)];
} evidence;

static void read_properties(evidence *e, const res_result *result)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(result, i)); i++) {
        size_t count;
        const res_pair *properties = res_run_properties(run, &count);
        for (size_t k = 0; k < count; k++) {
            e->had_switches |= res_text_equals(properties[k].key, RES_PROPERTY_RUNTIMES);
            e->is_filtered |= res_text_starts_with(properties[k].value, RES_NOTE_FILTERED);
        }
    }
}

static bool is_module_of(const struct jit_runtime *runtime, const char *module)
{
    for (size_t i = 0; i < RES_COUNT_OF(runtime->modules) && runtime->modules[i]; i++) {
        const char *name = runtime->modules[i];
        if (res_text_ends_with(name, ".so") ? res_text_starts_with(module, name)
                                            : res_text_equals(module, name))
            return true;
    }
    return false;
}

static void read_row(evidence *e, const res_row *row, bool is_notable)
{
    if (res_text_starts_with(row->name + (*row->name == '_'), "PyEval_EvalFrame") && is_notable)
        e->interpreter = row->module;
    bool is_python = res_text_ends_with(row->file, ".py") || res_text_starts_with(row->file, "<") ||
                     res_text_starts_with(row->name, "py::");
    if (res_text_equals(row->module, "[JIT]") && res_text_equals(row->name, "[JIT]"))
        e->has_unnamed_code |= is_notable;
    else if (res_text_equals(row->module, "[JIT]") && !is_python)
        e->has_other_names = true;
    else if (res_text_equals(row->module, "[JIT]") || res_text_ends_with(row->file, ".py"))
        e->has_python_names = true;
    for (size_t i = 0; i < RES_COUNT_OF(jit_runtimes); i++)
        e->has_runtime[i] |= is_module_of(&jit_runtimes[i], row->module);
}

/* 312 for python3.12 or libpython3.12.so.1.0; 0 if the name does not tell. */
static long python_version(const char *module)
{
    const char *name = strstr(module, "python");
    char *rest = NULL;
    long major = name ? strtol(name + strlen("python"), &rest, 10) : 0;
    long minor = (major == 2 || major == 3) && *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return minor > 0 && minor < 100 ? 100 * major + minor : 0;
}

static void advise_on_python(const evidence *e, const res_listener *listener)
{
    enum { FIRST_WITH_NAMES = 312 };
    long version = python_version(e->interpreter);
    if (e->has_python_names)
        res_remark(listener, "--scripts charges the interpreter's time to the Python functions");
    else if (version && version < FIRST_WITH_NAMES)
        res_remark(listener,
                   "Python %ld.%ld does not name its functions, as 3.12 and later can; " PY_SPY,
                   version / 100, version % 100);
    else
        res_remark(listener, "Python's functions have no names%s%s",
                   e->had_switches ? " despite --runtimes: PYTHONPERFSUPPORT must reach it, and "
                                     "-E and -I ignore that; -X perf does the same"
                                   : ": record with rcollect --runtimes, or start it with -X perf",
                   version ? "" : ". Before Python 3.12, " PY_SPY);
}

static void advise_on_jit(const evidence *e, const res_listener *listener)
{
    bool is_known = false;
    for (size_t i = 0; i < RES_COUNT_OF(jit_runtimes); i++) {
        const struct jit_runtime *runtime = &jit_runtimes[i];
        if (e->has_runtime[i] && e->had_switches)
            res_remark(listener, "the JIT code of %s has no names despite --runtimes: %s",
                       runtime->name, runtime->obstacle);
        else if (e->has_runtime[i])
            res_remark(listener,
                       "the JIT code of %s has no names: record with rcollect --runtimes, or %s",
                       runtime->name, runtime->switches);
        is_known |= e->has_runtime[i];
    }
    if (!is_known)
        res_remark(listener, "JIT code has no names: its runtime must write a perf map or a "
                             "jitdump, which rcollect --runtimes asks of Node, the JVM and .NET");
}

void runtime_advice_give(const res_result *result, const res_table *functions,
                         const res_listener *listener)
{
    evidence e = {0};
    read_properties(&e, result);
    if (e.is_filtered) /* the names may be there, and hidden */
        return;
    double least = NOTABLE_SHARE * (double)res_table_whole(functions)->total;
    for (size_t i = 0; i < res_table_row_count(functions); i++) {
        const res_row *row = res_table_row(functions, i);
        read_row(&e, row, (double)row->total > least);
    }
    if (e.interpreter)
        advise_on_python(&e, listener);
    if (e.has_unnamed_code && !e.has_other_names)
        advise_on_jit(&e, listener);
}
