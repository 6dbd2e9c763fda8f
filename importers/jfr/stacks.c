#include "importers/jfr/stacks.h"

#include "format_support/text/frames.h"
#include "support/text.h"

#define JAVA_MODULE "[java]"

typedef struct res_jfr_method {
    uint32_t function; /* 0 if it has no name */
    uint32_t module;
} res_jfr_method;

void res_jfr_stacks_deinit(res_jfr_stacks *stacks)
{
    res_map_deinit(&stacks->stack_of_trace);
    res_map_deinit(&stacks->method_of_constant);
    res_vec_deinit(&stacks->methods);
    res_vec_deinit(&stacks->chain);
    res_vec_deinit(&stacks->locations);
}

/* The class of a lambda ends in an address or a hash, which differs in every run. No part of
 * another class's name begins with a digit. */
static size_t stable_length(const char *name)
{
    size_t length = 0;
    while (name[length] &&
           !(strchr("+./", name[length]) && name[length + 1] >= '0' && name[length + 1] <= '9'))
        length++;
    return length;
}

static const char *primitive_name(char code)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : NULL;
}

const char *res_jfr_class_name(res_jfr_chunk *chunk, res_jfr_value class)
{
    const char *name = res_jfr_text(chunk, class, "name");
    size_t dimensions = strspn(name, "[");
    name += dimensions;
    if (dimensions)
        name = primitive_name(*name) ? primitive_name(*name) : name + (*name == 'L');
    size_t length = stable_length(name);
    length -= length && name[length - 1] == ';';
    char *text = res_arena_alloc(&chunk->texts, length + 2 * dimensions + 1);
    if (!text)
        return NULL;
    char *out = text;
    for (size_t i = 0; i < length; i++)
        *out++ = (char)(name[i] == '/' ? '.' : name[i]);
    *out = '\0';
    while (dimensions--)
        out = stpcpy(out, "[]");
    return text;
}

static res_status add_method(res_jfr_stacks *stacks, res_jfr_value frame, res_jfr_value constant,
                             res_jfr_method *method, res_error *err)
{
    res_jfr_chunk *chunk = stacks->chunk;
    res_jfr_value class = res_jfr_member(chunk, constant, "type");
    const char *name = res_jfr_text(chunk, constant, "name");
    const char *module = *name ? JAVA_MODULE : "";
    /* async-profiler gives native code a return type without a name, and its library as the class.
     * The frame type Native does not tell, since Java's native methods have it too. */
    if (res_text_ends_with(res_jfr_text(chunk, constant, "descriptor"), ")L;")) {
        module = res_text_equals(res_jfr_text(chunk, frame, "type"), "Kernel")
                     ? "[kernel.kallsyms]"
                     : res_jfr_text(chunk, class, "name");
    } else if (*name) {
        const char *owner = res_jfr_class_name(chunk, class);
        name = owner ? res_arena_printf(&chunk->texts, "%s%s%s", owner, *owner ? "." : "", name)
                     : NULL;
        if (!name)
            return res_fail_memory(err);
    }
    *method = (res_jfr_method){0};
    RES_TRY(res_add_text_module(stacks->writer, module, NULL, 0, &method->module, err));
    res_function function = {RES_SIZE(res_function), .name = name};
    return *name ? res_writer_add_function(stacks->writer, &function, &method->function, err)
                 : RES_OK;
}

static res_status find_method(res_jfr_stacks *stacks, res_jfr_value frame, res_jfr_method *method,
                              res_error *err)
{
    res_jfr_value constant = res_jfr_member(stacks->chunk, frame, "method");
    uint32_t index;
    if (res_map_get(&stacks->method_of_constant, (uintptr_t)constant.at, &index)) {
        *method = stacks->methods.items[index];
        return RES_OK;
    }
    RES_TRY(add_method(stacks, frame, constant, method, err));
    RES_TRY(res_map_put(&stacks->method_of_constant, (uintptr_t)constant.at,
                        (uint32_t)stacks->methods.count, err));
    return res_vec_push(&stacks->methods, *method, err);
}

static res_status end_location(res_jfr_stacks *stacks, uint32_t module, res_error *err)
{
    res_location location = {.module = module, .flags = RES_LOCATION_NO_ADDRESS};
    uint32_t id;
    RES_TRY(res_writer_add_location(stacks->writer, &location, stacks->chain.items,
                                    stacks->chain.count, &id, err));
    stacks->chain.count = 0;
    return res_vec_push(&stacks->locations, id, err);
}

/* Frames come leaf first, so an inlined one waits in the chain for the method that holds it. */
static res_status read_locations(res_jfr_stacks *stacks, res_jfr_value trace, res_error *err)
{
    res_jfr_chunk *chunk = stacks->chunk;
    res_jfr_array frames = res_jfr_items(chunk, trace, "frames");
    stacks->locations.count = stacks->chain.count = 0;
    uint32_t module = 0;
    for (res_jfr_value frame; res_jfr_next_item(chunk, &frames, &frame);) {
        res_jfr_method method;
        res_arena_reset(&chunk->texts);
        RES_TRY(find_method(stacks, frame, &method, err));
        if (!method.function && stacks->chain.count)
            RES_TRY(end_location(stacks, module, err));
        module = method.module;
        int64_t line = res_jfr_number(chunk, frame, "lineNumber");
        if (method.function)
            RES_TRY(res_vec_push(&stacks->chain,
                                 ((res_frame){"", method.function, line > 0 ? (uint32_t)line : 0}),
                                 err));
        if (!method.function || !frames.left || stacks->chain.count == RES_MAX_INLINE_DEPTH ||
            !res_text_equals(res_jfr_text(chunk, frame, "type"), "Inlined"))
            RES_TRY(end_location(stacks, module, err));
    }
    return RES_OK;
}

res_status res_jfr_stack(res_jfr_stacks *stacks, res_jfr_value trace, uint32_t *stack,
                         res_error *err)
{
    if (res_map_get(&stacks->stack_of_trace, (uintptr_t)trace.at, stack))
        return RES_OK;
    RES_TRY(read_locations(stacks, trace, err));
    *stack = 0;
    for (size_t i = stacks->locations.count; i-- > 0;)
        RES_TRY(
            res_writer_add_stack(stacks->writer, *stack, stacks->locations.items[i], stack, err));
    return res_map_put(&stacks->stack_of_trace, (uintptr_t)trace.at, *stack, err);
}
