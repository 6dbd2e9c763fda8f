/* rcollect: records a command, a running process or the whole machine. */
#include "rcollect/list.h"
#include "rcollect/session.h"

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

static void session_deinit(collect_session *session)
{
    signals_deinit(&session->signals);
    result_file_deinit(&session->file);
    rings_close(&session->rings);
    plan_deinit(&session->plan);
    target_close(&session->target);
    sides_deinit(&session->sides);
    notes_deinit(&session->notes);
}

/* With two sides, a missing program must not come to light only after the other has run. */
static res_status check_commands(collect_session *session, res_error *err)
{
    for (size_t i = 0; session->options->versus && i < session->sides.count; i++) {
        int status = command_check(session->sides.sides[i].shown[0], err);
        if (status) {
            session->exit_status = status;
            return RES_E_IO;
        }
    }
    return RES_OK;
}

static res_status prepare(collect_session *session, res_error *err)
{
    const collect_options *options = session->options;
    command_raise_limits(&session->setting);
    RES_TRY(sides_init(&session->sides, options, err));
    RES_TRY(check_commands(session, err));
    RES_TRY(target_open(&session->target, options, err));
    RES_TRY(plan_init(&session->plan, options, err));
    if (!options->only_counts)
        RES_TRY(rings_open(&session->rings, &session->plan, err));
    /* Opening a pipe waits for its reader, so Ctrl-C must still end us here. */
    RES_TRY(result_file_init(&session->file, options->output, err));
    if (options->embeds_source && session->file.is_stream)
        return res_fail(err, RES_E_INVALID, "%s: --embed-source needs a regular file as the output",
                        options->output);
    session->setting.signals = &session->signals;
    session->setting.yields_output = session->file.is_standard_output;
    return signals_init(&session->signals, err);
}

static bool should_stop(collect_session *session)
{
    signals_take(&session->signals, 0);
    return session->exit_status || session->signals.wants_stop || session->has_target_ended;
}

static res_status record_runs(collect_session *session, res_error *err)
{
    side_list *sides = &session->sides;
    uint64_t wanted = session->options->repeat;
    RES_TRY(res_multiply_checked(&wanted, sides->count, err));
    do {
        size_t turn = session->run_count % sides->count;
        if (turn == 0)
            RES_TRY(sides_shuffle(sides, err));
        RES_TRY(session_record_run(session, &sides->sides[turn], err));
    } while (session->run_count < wanted && !should_stop(session));
    res_listener notes = notes_listener(&session->notes);
    if (wanted > 1 && session->exit_status)
        res_remark(&notes,
                   "stopped after run %" PRIu64 " of %" PRIu64 ", which ended with status "
                   "%d and is in the result",
                   session->run_count, wanted, session->exit_status);
    else if (session->run_count < wanted)
        res_remark(&notes, "stopped after run %" PRIu64 " of %" PRIu64, session->run_count, wanted);
    return RES_OK;
}

static res_status finish_result(collect_session *session, res_error *err)
{
    if (session->options->embeds_source)
        RES_TRY(session_embed_source(session, err));
    return res_writer_finish(session->file.writer, err);
}

static int collect(const collect_options *options)
{
    RES_SCOPED(session_deinit) collect_session session = {.options = options,
                                                          .target.exit_fd = -1,
                                                          .signals.fd = -1,
                                                          .exit_status = STATUS_OWN_FAILURE};
    res_error err;
    if (prepare(&session, &err) != RES_OK || record_runs(&session, &err) != RES_OK) {
        if (!session.has_shown_failure)
            cli_fail(&err);
        /* A later run that cannot start leaves the earlier ones whole. */
        if (session.run_count && !session.has_open_run && finish_result(&session, &err) != RES_OK)
            cli_fail(&err);
        return session.exit_status;
    }
    if (finish_result(&session, &err) != RES_OK) {
        cli_fail(&err);
        return STATUS_OWN_FAILURE;
    }
    if (!options->is_quiet && session_print_summary(&session, &err) != RES_OK)
        cli_fail(&err);
    return session.exit_status;
}

int main(int argc, char **argv)
{
    RES_SCOPED(options_deinit) collect_options options;
    options_parse(&options, argc, argv);
    occupy_standard_descriptors();
    if (!options.lists_events)
        return collect(&options);
    res_error err;
    if (list_print_events(&err) == RES_OK)
        return CLI_DONE;
    cli_fail(&err);
    return STATUS_OWN_FAILURE;
}
