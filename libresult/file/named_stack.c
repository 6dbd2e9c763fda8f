/* Adds a stack by its names, through the writer's public calls alone. */
#include "support/error.h"

#include <result/writer.h>

static res_status add_call(res_writer *writer, const res_call *call, uint32_t *stack,
                           res_error *err)
{
    if (call->line > UINT32_MAX)
        return res_fail(err, RES_E_LIMIT, "a line number is past the limit of %u", UINT32_MAX);
    res_module module = {RES_SIZE(res_module), .path = call->module};
    res_function function = {RES_SIZE(res_function), .name = call->function, .file = call->file};
    /* Nothing says that the name is unique, so its file may be needed to tell it from another. */
    function.flags = call->file && *call->file ? RES_FUNCTION_LOCAL : 0;
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    res_frame frame = {.file = call->file, .line = (uint32_t)call->line};
    uint32_t id;
    if (call->module && *call->module)
        RES_TRY(res_writer_add_module(writer, &module, &location.module, err));
    RES_TRY(res_writer_add_function(writer, &function, &frame.function, err));
    RES_TRY(res_writer_add_location(writer, &location, &frame, 1, &id, err));
    return res_writer_add_stack(writer, *stack, id, stack, err);
}

res_status res_writer_add_named_stack(res_writer *writer, const res_call *calls, size_t count,
                                      uint32_t *id, res_error *err)
{
    uint32_t stack = 0;
    while (count--)
        RES_TRY(add_call(writer, &calls[count], &stack, err));
    *id = stack;
    return RES_OK;
}
