#include "format_support/notes.h"

#include <stdarg.h>

res_status res_add_note(const res_input *input, res_writer *writer, uint32_t run, res_error *err,
                        const char *format, ...)
{
    char note[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    res_remark(&input->opts.listener, "%s: %s", input->name, note);
    return res_writer_add_property(writer, run, RES_PROPERTY_NOTE, note, err);
}
