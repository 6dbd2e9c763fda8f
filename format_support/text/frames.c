#include "format_support/text/frames.h"

#include "support/text.h"

#include <strings.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool is_unknown(const char *name)
{
    return !*name || strcasecmp(name, "[unknown]") == 0;
}

res_status res_add_text_module(res_writer *writer, const char *name, const char *build_id,
                               uint32_t flags, uint32_t *id, res_error *err)
{
    *id = 0;
    if (is_unknown(name))
        return RES_OK;
    if (res_text_equals(name, "[kernel.kallsyms]"))
        flags |= RES_MODULE_KERNEL;
    res_module module = {RES_SIZE(res_module), .flags = flags, .path = name, .build_id = build_id};
    return res_writer_add_module(writer, &module, id, err);
}

static bool is_unresolved(const res_text_frame *frame)
{
    const char *name = or_empty(frame->name);
    const char *module = res_base_name(or_empty(frame->module_name));
    if (!*name || is_unknown(module))
        return is_unknown(name);
    if (*module == '[' && res_text_equals(name, module))
        return true;
    return *name == '[' && res_text_starts_with(name + 1, module) &&
           res_text_equals(name + 1 + strlen(module), "]");
}

static res_status add_frame(res_writer *writer, const res_text_frame *named, res_frame *frame,
                            res_error *err)
{
    res_function function = {RES_SIZE(res_function),
                             .flags = named->is_homonym ? RES_FUNCTION_LOCAL | RES_FUNCTION_HOMONYM
                                      : named->is_local ? RES_FUNCTION_LOCAL
                                                        : 0,
                             .name = named->name, .linkage_name = named->linkage_name,
                             .file = named->function_file};
    *frame = (res_frame){.file = or_empty(named->file), .line = named->line};
    return res_writer_add_function(writer, &function, &frame->function, err);
}

/* `frames` are a real function and what is inlined into it. */
static res_status add_location(res_writer *writer, const res_text_frame *frames, size_t count,
                               uint32_t *id, res_error *err)
{
    res_frame chain[RES_MAX_INLINE_DEPTH];
    res_location location = {.module = frames->module, .flags = RES_LOCATION_NO_ADDRESS};
    if (!location.module)
        RES_TRY(res_add_text_module(writer, or_empty(frames->module_name), NULL, 0,
                                    &location.module, err));
    if (count == 1 && is_unresolved(frames) && !*or_empty(frames->file) && !frames->line)
        count = 0;
    for (size_t i = 0; i < count; i++)
        RES_TRY(add_frame(writer, &frames[i], &chain[count - 1 - i], err));
    return res_writer_add_location(writer, &location, count ? chain : NULL, count, id, err);
}

res_status res_add_text_frames(res_writer *writer, const res_text_frame *frames, size_t count,
                               uint32_t *stack, res_error *err)
{
    for (size_t first = 0, depth; first < count; first += depth) {
        depth = 1;
        while (first + depth < count && frames[first + depth].is_inlined &&
               depth < RES_MAX_INLINE_DEPTH)
            depth++;
        uint32_t location;
        RES_TRY(add_location(writer, frames + first, depth, &location, err));
        RES_TRY(res_writer_add_stack(writer, *stack, location, stack, err));
    }
    return RES_OK;
}
