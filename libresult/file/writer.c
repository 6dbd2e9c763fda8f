/* The writer's life, from creation to commit. */
#include "file/writer.h"

#include "support/handles.h"

static res_status create(const char *name, const res_writer_opts *opts, res_writer **out,
                         res_error *err)
{
    res_writer_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags,
                            RES_WRITE_LIVE | RES_WRITE_SUMS_ONLY | RES_WRITE_SORT_LOCATIONS, err));
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(res_allocate(&writer, 1, err));
    RES_TRY(res_result_create(name, &writer->result, err));
    writer->flags = own.flags;
    /* Row 0 of a table is never stored. */
    writer->written = (res_written){
        .strings = 1, .modules = 1, .functions = 1, .locations = 1, .stacks = 1, .label_sets = 1};
    writer->written.sorts_locations = own.flags & RES_WRITE_SORT_LOCATIONS;
    *out = RES_TAKE(writer);
    return RES_OK;
}

res_status res_writer_create(const char *path, const res_writer_opts *opts, res_writer **out,
                             res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(create(path, opts, &writer, err));
    RES_TRY(res_output_open(&writer->sink.output, path, writer->flags & RES_WRITE_LIVE, err));
    RES_TRY(res_sink_begin_file(&writer->sink, err));
    *out = RES_TAKE(writer);
    return RES_OK;
}

res_status res_writer_create_with_callback(const char *name, res_write_callback *write,
                                           void *context, const res_writer_opts *opts,
                                           res_writer **out, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_TRY(create(name, opts, &writer, err));
    RES_TRY(res_output_open_callback(&writer->sink.output, name, write, context, err));
    RES_TRY(res_sink_begin_file(&writer->sink, err));
    *out = RES_TAKE(writer);
    return RES_OK;
}

res_status res_writer_create_in_memory(const char *name, const res_writer_opts *opts,
                                       res_writer **out, res_error *err)
{
    RES_TRY(create(name, opts, out, err));
    (*out)->sink.memory = &(*out)->result->storage.memory;
    return RES_OK;
}

void res_writer_destroy(res_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->open_runs.count; i++)
        res_open_run_destroy(writer->open_runs.items[i]);
    res_vec_deinit(&writer->open_runs);
    res_pool_deinit(&writer->run_ids);
    res_result_close(writer->result);
    res_sink_close(&writer->sink);
    res_vec_deinit(&writer->written.resolved);
    res_vec_deinit(&writer->written.location_ids);
    res_index_deinit(&writer->modules);
    res_index_deinit(&writer->functions);
    res_index_deinit(&writer->locations);
    res_index_deinit(&writer->stacks);
    res_index_deinit(&writer->label_sets);
    res_index_deinit(&writer->attachments);
    free(writer);
}

res_cancel res_writer_set_cancel(res_writer *writer, res_cancel cancel)
{
    res_cancel before = writer->sink.cancel;
    writer->sink.cancel = cancel;
    return before;
}

static res_status check_unfinished(const res_writer *writer, res_error *err)
{
    return writer->is_finished ? res_fail(err, RES_E_INVALID, "the writer has finished") : RES_OK;
}

res_status res_writer_flush(res_writer *writer, res_error *err)
{
    RES_TRY(check_unfinished(writer, err));
    for (size_t i = 0; i < writer->open_runs.count; i++) {
        if (writer->open_runs.items[i])
            RES_TRY(res_writer_drain_run(writer, writer->open_runs.items[i], err));
    }
    if (res_writer_is_in_memory(writer))
        return RES_OK;
    RES_TRY(res_encode_symbols(&writer->sink, &writer->result->tables, &writer->written, err));
    return res_output_flush(&writer->sink.output, err);
}

static res_status end_writing(res_writer *writer, bool expects_memory, res_error *err)
{
    if (res_writer_is_in_memory(writer) != expects_memory)
        return res_fail(err, RES_E_INVALID, "a writer %s ends with %s",
                        expects_memory ? "of a file" : "in memory",
                        expects_memory ? "res_writer_finish" : "res_writer_take_result");
    for (size_t i = 0; i < writer->open_runs.count; i++) {
        if (writer->open_runs.items[i])
            return res_fail(err, RES_E_INVALID, "run %zu has not ended", i);
    }
    RES_TRY(res_writer_flush(writer, err));
    RES_TRY(res_cancel_check(&writer->sink.cancel, err));
    writer->is_finished = true;
    return RES_OK;
}

res_status res_writer_finish(res_writer *writer, res_error *err)
{
    RES_TRY(end_writing(writer, false, err));
    return res_sink_finish(&writer->sink, err);
}

res_status res_writer_take_result(res_writer *writer, res_result **out, res_error *err)
{
    RES_TRY(end_writing(writer, true, err));
    writer->result->storage.size = writer->sink.size;
    *out = RES_TAKE(writer->result);
    return RES_OK;
}

bool res_writer_has_partial_run(const res_writer *writer)
{
    return writer->result && (writer->result->flags & RES_RESULT_PARTIAL);
}
