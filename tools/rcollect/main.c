/* rcollect: records a command, a running process or the whole machine. */
#include "rcollect/events/check.h"
#include "rcollect/events/list.h"
#include "rcollect/events/plan_spread.h"
#include "rcollect/recording/collector.h"
#include "rcollect/runtimes/switches.h"
#include "rcollect/wall/tracker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Were standard error closed, the result could take its number, and our messages with it. */
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static void collector_deinit(collector_state *collector)
{
    cleanup_finish(collector->cleanup, NULL);
    spawner_stop(&collector->setting.spawner);
    signals_deinit(&collector->signals);
    for (size_t i = 0; i < RES_COUNT_OF(collector->channels); i++) {
        res_pipeline_destroy(collector->channels[i].pipeline);
        rings_close(&collector->channels[i].rings);
    }
    result_file_deinit(&collector->file);
    result_folder_close(&collector->folder);
    pinning_deinit(&collector->pinning);
    plan_deinit(&collector->plan);
    target_close(&collector->target);
    sides_deinit(&collector->sides);
    notes_deinit(&collector->notes);
}

/* With two sides, a missing program must not come to light only after the other has run. */
static res_status check_commands(collector_state *collector, res_error *err)
{
    for (size_t i = 0; collector->options->versus && i < collector->sides.count; i++) {
        int status = command_check(collector->sides.sides[i].shown[0], err);
        if (status) {
            collector->exit_status = status;
            return RES_E_IO;
        }
    }
    return RES_OK;
}

static res_status prepare(collector_state *collector, res_error *err)
{
    const collect_options *options = collector->options;
    unsigned files_asked_for = 0;
    if (options->sets_runtimes)
        RES_TRY(switches_set(options, &files_asked_for, err));
    command_raise_limits(&collector->setting);
    RES_TRY(sides_init(&collector->sides, options, err));
    RES_TRY(check_commands(collector, err));
    RES_TRY(target_open(&collector->target, options, err));
    RES_TRY(plan_init(&collector->plan, options, err));
    if (options->has_wall)
        RES_TRY(wall_check_access(&collector->target, err));
    if (options->together_cpus)
        RES_TRY(pinning_init(&collector->pinning, options->together_cpus, err));
    ring_set *const rings[] = {&collector->channels[0].rings, &collector->channels[1].rings};
    if (!options->only_counts && !collector->plan.uses_timers)
        RES_TRY(rings_open(rings, options->together_cpus ? 2 : 1, &collector->plan,
                           &collector->pinning.cpus, err));
    /* Opening a pipe waits for its reader, so Ctrl-C must still end us here. */
    RES_TRY(options->rotation_ns
                ? result_folder_open(&collector->folder, options, &collector->file, err)
                : result_file_init(&collector->file, options->output, err));
    if ((options->embeds_source || options->embeds_code) && collector->file.is_stream)
        return res_fail(err, RES_E_INVALID, "%s: --embed-%s needs a regular file as the output",
                        options->output, options->embeds_source ? "source" : "code");
    collector->setting.signals = &collector->signals;
    collector->setting.yields_output = collector->file.is_standard_output;
    collector->setting.is_detached = options->together_cpus;
    RES_TRY(signals_init(&collector->signals, err));
    if (options->scope == SCOPE_COMMAND)
        command_start_spawner(&collector->setting);
    return options->sets_runtimes ? cleanup_start(files_asked_for, &collector->cleanup, err)
                                  : RES_OK;
}

static bool should_stop(collector_state *collector)
{
    signals_take(&collector->signals, 0);
    return collector->exit_status || collector->signals.wants_stop || collector->has_target_ended;
}

static res_status record_runs(collector_state *collector, res_error *err)
{
    side_list *sides = &collector->sides;
    uint64_t wanted = collector->options->repeat;
    RES_TRY(res_multiply_checked(&wanted, sides->count, err));
    do {
        size_t turn = collector->run_count % sides->count;
        if (turn == 0)
            RES_TRY(sides_begin_pair(sides, err));
        plan_take_turn(&collector->plan, collector->run_count / sides->count);
        RES_TRY(collector->options->together_cpus
                    ? collector_record_together(collector, err)
                    : collector_record_run(collector, &sides->sides[turn], err));
    } while (collector->run_count < wanted && !should_stop(collector));
    plan_take_turn(&collector->plan, PLAN_ALL_TURNS);
    res_listener notes = notes_listener(&collector->notes);
    cleanup_finish(RES_TAKE(collector->cleanup), &notes);
    if (collector->options->together_cpus && collector->exit_status)
        res_remark(&notes,
                   "stopped after pair %" PRIu64 " of %" PRIu64
                   ", in which a command ended with status "
                   "%d; the pair is in the result",
                   collector->run_count / 2, wanted / 2, collector->exit_status);
    else if (wanted > 1 && collector->exit_status)
        res_remark(&notes,
                   "stopped after run %" PRIu64 " of %" PRIu64 ", which ended with status "
                   "%d and is in the result",
                   collector->run_count, wanted, collector->exit_status);
    else if (collector->run_count < wanted)
        res_remark(&notes, "stopped after run %" PRIu64 " of %" PRIu64, collector->run_count,
                   wanted);
    return RES_OK;
}

static res_status finish_result(collector_state *collector, res_error *err)
{
    if (collector->options->rotation_ns)
        return result_folder_publish(&collector->folder, &collector->file, err);
    if (collector->options->embeds_code)
        RES_TRY(collector_embed_code(collector, err));
    if (collector->options->embeds_source)
        RES_TRY(collector_embed_source(collector, err));
    return res_writer_finish(collector->file.writer, err);
}

static int collect(const collect_options *options)
{
    RES_SCOPED(collector_deinit) collector_state collector = {.options = options,
                                                              .target.exit_fd = -1,
                                                              .signals.fd = -1,
                                                              .exit_status = STATUS_OWN_FAILURE};
    res_error err;
    if (prepare(&collector, &err) != RES_OK || record_runs(&collector, &err) != RES_OK) {
        if (!collector.has_shown_failure)
            cli_fail(&err);
        /* A later run that cannot start leaves the earlier ones whole. */
        if (collector.run_count && !collector.open_runs &&
            finish_result(&collector, &err) != RES_OK)
            cli_fail(&err);
        return collector.exit_status;
    }
    if (finish_result(&collector, &err) != RES_OK) {
        cli_fail(&err);
        return STATUS_OWN_FAILURE;
    }
    if (!options->is_quiet && collector_print_summary(&collector, &err) != RES_OK)
        cli_fail(&err);
    return collector.exit_status;
}

int main(int argc, char **argv)
{
    RES_SCOPED(options_deinit) collect_options options;
    options_parse(&options, argc, argv);
    occupy_standard_descriptors();
    if (!options.lists_events && !options.checks_machine)
        return collect(&options);
    res_error err;
    bool has_passed = true;
    if ((options.lists_events ? list_print_events(&err) : check_machine(&has_passed, &err)) ==
        RES_OK)
        return has_passed ? CLI_DONE : CLI_FAILED;
    cli_fail(&err);
    return STATUS_OWN_FAILURE;
}
