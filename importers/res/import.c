#include "importers/res/import.h"

#include "importers/res/resolver.h"
#include "support/handles.h"

bool res_result_file_recognise(const res_input *input)
{
    return res_result_recognize(input->bytes, input->size);
}

res_status res_result_file_open(const res_input *input, res_result **out, res_error *err)
{
    res_reader_opts opts = {RES_SIZE(res_reader_opts), .listener = input->opts.listener,
                            .name = input->name, .cancel = input->opts.cancel};
    return res_result_open_fd(input->fd, &opts, out, err);
}

res_status res_result_file_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(res_result_file_open(input, &result, err));
    if (res_input_seeks_symbols(input))
        return res_copy_resolving(writer, result, input, err);
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .listener = input->opts.listener};
    return res_writer_copy(writer, result, &opts, err);
}
