#include "rcollect/options.h"

#include "support/properties.h"
#include "support/text.h"

#include <ctype.h>

enum {
    DEFAULT_FREQUENCY_HZ = 1000,
    TOGETHER_FREQUENCY_HZ = 10000, /* with the machine's noise gone, that of sampling dominates */
    WALL_FREQUENCY_HZ = 250,       /* only its stacks come from samples, not its times */
    SHORTEST_ROTATION_NS = 10000000,
    DEFAULT_STACK_BYTES = 32 << 10,
    SMALLEST_STACK_BYTES = 64,
    LARGEST_STACK_BYTES = (64 << 10) - 8 /* a record's size has 16 bits */
};

static const char *const stack_methods[] = {"dwarf", "fp", "none", NULL};
static const char *const samplers[] = {"auto", "perf", "user", NULL};

static const char description[] =
    "Samples a command with its threads and children, a running process or the whole\n"
    "machine, and writes a result that needs no binary afterwards.";

static const char epilogue[] =
    "Examples:\n"
    "  rcollect -o run1.res ./app --size 100\n"
    "  rcollect --repeat 10 --versus './app-new input' ./app input\n"
    "  rcollect --process testpmd -d 40 -e '{cycles,instructions}'\n"
    "\n"
    "Exit status: the command's (128+N after signal N), or 0 after attaching;\n"
    "125 if rcollect failed, 126 if the command cannot run, 127 if it was not found.";

uint64_t options_default_hz(const collect_options *options)
{
    if (options->has_wall)
        return WALL_FREQUENCY_HZ;
    return options->together_cpus ? TOGETHER_FREQUENCY_HZ : DEFAULT_FREQUENCY_HZ;
}

const char *options_stack_method_name(stack_method method)
{
    return stack_methods[method];
}

static const char *parse_stack_size(char *text, void *target)
{
    char *unit;
    uint64_t bytes = strtoull(text, &unit, 10);
    bool is_kib = !strcasecmp(unit, "k") || !strcasecmp(unit, "kb") || !strcasecmp(unit, "kib");
    if (is_kib && bytes <= UINT32_MAX)
        bytes <<= 10;
    if (!isdigit((unsigned char)*text) || (*unit && !is_kib) || bytes < SMALLEST_STACK_BYTES ||
        bytes > 64 << 10)
        return "a size from 64 to 65536 bytes, such as 8192 or 16K";
    *(uint32_t *)target = bytes > LARGEST_STACK_BYTES ? LARGEST_STACK_BYTES : (bytes + 7) & 0xfff8;
    return NULL;
}

static const char *parse_duration(char *text, void *target)
{
    const char *expected = cli_seconds(text, target);
    return expected || *(uint64_t *)target ? expected : "a time above 0";
}

static const char *parse_rotation(char *text, void *target)
{
    const char *expected = cli_seconds(text, target);
    return expected || *(uint64_t *)target >= SHORTEST_ROTATION_NS ? expected : "at least 10ms";
}

/* Commas or spaces part them, so that what pgrep and pidof print will do. */
static const char *parse_pids(char *text, void *target)
{
    static const char separators[] = ", \t\r\n";
    char *rest = text + strspn(text, separators);
    do {
        uint64_t pid = isdigit((unsigned char)*rest) ? strtoull(rest, &rest, 10) : 0;
        if (!pid || pid > INT32_MAX)
            return "the numbers of processes, such as 812 or 812,815";
        if (res_vec_push((res_ids *)target, (uint32_t)pid, NULL) != RES_OK)
            return "a list that fits in memory";
        rest += strspn(rest, separators);
    } while (*rest);
    return NULL;
}

static void refuse_both(bool has_first, const char *first, bool has_second, const char *second)
{
    if (has_first && has_second)
        cli_usage_error("%s does not go with %s", first, second);
}

static void choose_scope(collect_options *options, bool has_command, bool is_system_wide)
{
    is_system_wide |= options->cgroup || options->cpu_list;
    int attachments = (options->pids.count > 0) + (options->process_name != NULL) + is_system_wide;
    refuse_both(options->lists_events, "--list", has_command || attachments, "something to record");
    refuse_both(options->checks_machine, "--check",
                has_command || attachments || options->lists_events,
                "--list or something to record");
    if (has_command && attachments)
        cli_usage_error("a command does not go with -p, --process, -a, --cgroup or --cpu; -d "
                        "limits their time");
    if (attachments > 1)
        cli_usage_error("choose one of -p, --process and -a; --cgroup and --cpu narrow -a");
    if (!has_command && !attachments && !options->lists_events && !options->checks_machine)
        cli_usage_error("nothing to record: give a command, -p, --process, -a, --cgroup or --cpu");
    if (options->takes_children && !options->pids.count && !options->process_name)
        cli_usage_error("--children needs -p or --process; a command's are always recorded");
    options->scope = is_system_wide ? SCOPE_SYSTEM : attachments ? SCOPE_PROCESS : SCOPE_COMMAND;
}

static void check_combinations(const collect_options *options, bool has_stack_method)
{
    refuse_both(options->frequency_hz, "-F", options->period, "-c");
    refuse_both(
        options->only_counts, options->analysis.only_counts ? "an analysis that counts" : "--count",
        options->frequency_hz || options->period || has_stack_method || options->stack_bytes ||
            options->embeds_source || options->embeds_code,
        "-F, -c, --stacks, --stack-size, --embed-source or --embed-code, as it takes no samples");
    refuse_both(options->fields || options->weight, options->fields ? "--fields" : "--weight",
                options->only_counts, "--count or an analysis that counts");
    refuse_both(options->stack_bytes, "--stack-size", options->stacks != STACKS_DWARF,
                "--stacks fp or none");
    refuse_both(options->starts_paused, "--start-paused", options->scope != SCOPE_COMMAND,
                "-p, --process or -a");
    refuse_both(options->has_wall, "--wall", options->only_counts || options->spreads_groups,
                "--count, --spread or an analysis that counts");
    refuse_both(options->has_wall, "--wall", options->omits_switches,
                "--no-switches, as its times come from the switches");
    refuse_both(options->has_wall, "--wall", options->together_cpus,
                "--together, as elapsed time means nothing there");
    refuse_both(options->has_wall, "--wall", options->cpu_list,
                "--cpu, as a waiting thread is on no CPU");
    refuse_both(options->sets_runtimes, "--runtimes", options->scope != SCOPE_COMMAND,
                "-p, --process or -a, as a runtime reads its switches when it starts");
    refuse_both(options->sets_runtimes, "--runtimes", options->only_counts,
                "--count or an analysis that counts");
    if (options->period > INT64_MAX)
        cli_usage_error("--period must be below 2^63");
    if (options->versus && (!options->repeat || options->scope != SCOPE_COMMAND))
        cli_usage_error("--versus needs --repeat N and a command to compare with");
    if (options->together_cpus && !options->versus)
        cli_usage_error("--together needs --versus");
    refuse_both(options->together_cpus, "--together", options->delay_ns || options->duration_ns,
                "--delay or -d, as elapsed time means nothing there");
    if (options->versus && !options->versus[strspn(options->versus, " \t\n")])
        cli_usage_error("--versus takes a command");
    if (options->repeat > 1 && options->scope != SCOPE_COMMAND && !options->duration_ns)
        cli_usage_error("--repeat needs a command, or -d to end each run");
    for (size_t i = 0; i < options->labels.count; i++) {
        const char *key = options->labels.items[i].key;
        refuse_both(options->versus, "--versus", res_text_equals(key, RES_LABEL_SIDE),
                    "--label side=..., which it sets itself");
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (res_text_equals(key, options->labels.items[earlier].key))
                cli_usage_error("the label %s is given twice", key);
        }
    }
}

static void check_rotation(const collect_options *options)
{
    if (options->kept_files && !options->rotation_ns)
        cli_usage_error("--keep needs --rotate");
    if (options->rotation_ns && (!options->output || res_text_equals(options->output, "-")))
        cli_usage_error("--rotate needs -o FOLDER");
    refuse_both(options->rotation_ns, "--rotate",
                options->repeat || options->embeds_source || options->embeds_code,
                "--repeat, --embed-source or --embed-code");
}

static void open_analysis(collect_options *options, const char *name)
{
    res_error err;
    if (analysis_open(&options->analysis, name, &err) != RES_OK) {
        cli_fail(&err);
        exit(STATUS_OWN_FAILURE);
    }
    options->only_counts |= options->analysis.only_counts;
}

void options_parse(collect_options *options, int argc, char **argv)
{
    *options = (collect_options){0};
    collect_options *o = options;
    cli_choice stacks = {stack_methods, STACKS_DWARF};
    cli_choice sampler = {samplers, SAMPLER_AUTO};
    bool is_system_wide = false;
    bool is_together = false;
    const char *analysis_name = NULL;
    const cli_option what[] = {
        {'p', "pid", "PID,...", parse_pids, &o->pids, "attach to running processes"},
        {0, "process", "NAME", cli_once, &o->process_name, "attach to the process of this name"},
        {0, "children", NULL, cli_flag, &o->takes_children,
         "also attach to their descendants that already run"},
        {'a', "all", NULL, cli_flag, &is_system_wide, "record the whole machine"},
        {0, "cgroup", "PATH", cli_once, &o->cgroup, "record a container or a systemd unit"},
        {0, "cpu", "N,N-N,...", cli_once, &o->cpu_list, "record whatever runs on these CPUs"},
        {0, "delay", "SECONDS", cli_seconds, &o->delay_ns, "skip a warm-up"},
        {'d', "duration", "SECONDS", parse_duration, &o->duration_ns,
         "stop sampling after this time; a command runs on"},
        {0, "start-paused", NULL, cli_flag, &o->starts_paused,
         "wait until the program resumes the recording"},
        {0, "repeat", "N", cli_count, &o->repeat, "record N runs; stops at the first that fails"},
        {0, "versus", "'COMMAND'", cli_text, &o->versus,
         "interleave a second command, for rdiff;\nthe runs get side=base and side=new"},
        {0, "together", NULL, cli_flag, &is_together,
         "run both at once, in turns of about 5 ms, so that\nboth meet the same noise; samples at "
         "10 kHz"},
        {0, "together-cpus", "N", cli_count, &o->together_cpus,
         "the same, on N CPUs rather than one"},
        {0}};
    const cli_option how[] = {
        {'e', "event", "EVENT,...", cli_word, &o->events,
         "events as perf spells them (default: cpu-clock);\n{A,B} reads B at each sample of A"},
        {0, "fields", "NAME,...", cli_once, &o->fields,
         "keep these fields of tracepoints as labels"},
        {0, "weight", "NAME[:UNIT]", cli_once, &o->weight,
         "add this field up as an event, as in size:bytes"},
        {0, "wall", NULL, cli_flag, &o->has_wall,
         "add wall-clock: where threads spend their time,\nrunning or waiting; samples at 250 Hz"},
        {0, "analysis", "NAME", cli_text, &analysis_name,
         "hotspots, snapshot, uarch, memory or FILE.xml:\nthe events for rreport metrics"},
        {0, "spread", NULL, cli_flag, &o->spreads_groups,
         "with --repeat, give each run one group in turn"},
        {0, "list", NULL, cli_flag, &o->lists_events, "show the events that this machine offers"},
        {0, "check", NULL, cli_flag, &o->checks_machine,
         "say what can be recorded here, and test the counters"},
        {'F', "frequency", "HZ", cli_count, &o->frequency_hz, "samples a second (default: 1000)"},
        {'c', "period", "N", cli_count, &o->period, "a sample every N events or nanoseconds"},
        {0, "count", NULL, cli_flag, &o->only_counts, "take exact totals, and no samples"},
        {0, "sampler", "KIND", cli_choose, &sampler,
         "perf, user (timers within the command) or auto\n(default: user where perf is forbidden)"},
        {0, "stacks", "METHOD", cli_choose, &stacks, "dwarf (default), fp or none"},
        {0, "stack-size", "BYTES", parse_stack_size, &o->stack_bytes,
         "stack that dwarf can unwind (default: 32K)"},
        {0, "runtimes", NULL, cli_flag, &o->sets_runtimes,
         "have Python, Node, Java and .NET name their code"},
        {0, "no-switches", NULL, cli_flag, &o->omits_switches, "do not record thread switches"},
        {0}};
    const cli_option where[] = {
        {'o', "output", "FILE", cli_text, &o->output,
         "default: result.res; the last is kept as FILE.old"},
        {0, "rotate", "SECONDS", parse_rotation, &o->rotation_ns,
         "start a new file this often, in the folder that -o names"},
        {0, "keep", "N", cli_count, &o->kept_files, "with --rotate, keep this host's last N files"},
        {0, "label", "KEY=VALUE", cli_pair, &o->labels, "label the runs; may be repeated"},
        {0, "embed-source", NULL, cli_flag, &o->embeds_source,
         "store the source files of hot functions"},
        {0, "embed-code", NULL, cli_flag, &o->embeds_code,
         "store the machine code of hot functions"},
        {'q', "quiet", NULL, cli_flag, &o->is_quiet, "print no summary"},
        {0}};
    const cli_section sections[] = {{"What to record", what},
                                    {"Events and stacks", how},
                                    {"Result", where},
                                    frames_section(&o->frames, "Frames in the summary"),
                                    {0}};
    const cli_program program = {
        .name = "rcollect",
        .usage = "[OPTION...] (COMMAND [ARG...] | -p PID | --process NAME | -a)",
        .description = description,
        .sections = sections,
        .epilogue = epilogue,
        .runs_command = true};
    size_t word_count;
    options->command = cli_parse(&program, argc, argv, &word_count);
    options->stacks = (stack_method)stacks.chosen;
    options->sampler = (sampler_choice)sampler.chosen;
    if (is_together && !options->together_cpus)
        options->together_cpus = 1;
    choose_scope(options, word_count > 0, is_system_wide);
    if (analysis_name)
        open_analysis(options, analysis_name);
    check_combinations(options, stacks.is_given);
    check_rotation(options);
    if (!options->output)
        options->output = "result.res";
    if (!options->stack_bytes)
        options->stack_bytes = DEFAULT_STACK_BYTES;
    if (!options->repeat)
        options->repeat = 1;
}

void options_deinit(collect_options *options)
{
    res_vec_deinit(&options->pids);
    res_vec_deinit(&options->events);
    analysis_deinit(&options->analysis);
    res_vec_deinit(&options->labels);
    frame_options_deinit(&options->frames);
}
