#include "format_support/runs.h"

#include "support/properties.h"

#include <stdarg.h>
#include <stdio.h>

res_status res_note_in_run(const res_input *input, res_writer *writer, uint32_t run, res_error *err,
                           const char *format, ...)
{
    char *printed;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&printed, format, arguments);
    va_end(arguments);
    if (size < 0)
        return res_fail_memory(err);
    RES_AUTO_FREE char *text = printed;
    res_remark(&input->opts.listener, "%s: %s", input->name, text);
    return res_writer_add_property(writer, run, RES_PROPERTY_NOTE, text, err);
}

res_status res_begin_side(const res_input *input, res_writer *writer, res_side side,
                          res_run_info info, const char *evidence, uint32_t *run, res_error *err)
{
    res_pair label = {RES_LABEL_SIDE, side == RES_SIDE_BASE ? "base" : "new"};
    info.labels = &label;
    info.label_count = 1;
    if (side == RES_SIDE_NEW)
        info.id = res_input_next_run_id(info.id);
    else
        res_remark(&input->opts.listener,
                   "%s: %s, so it is a difference of two profiles; they are read as two runs, "
                   "labelled side=base and side=new",
                   input->name, evidence);
    return res_writer_begin_run(writer, &info, run, err);
}
