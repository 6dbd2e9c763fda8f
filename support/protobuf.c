#include "support/protobuf.h"

typedef struct allocation {
    res_arena *arena;
    bool has_failed;
} allocation;

static void *allocate(void *context, size_t size)
{
    allocation *state = context;
    void *memory = res_arena_alloc(state->arena, size);
    state->has_failed |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

res_status res_protobuf_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes,
                               size_t size, res_arena *arena, void *out_message_pointer,
                               res_error *err)
{
    allocation state = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
    if (state.has_failed)
        return res_fail_memory(err);
    if (!message)
        return res_fail(err, RES_E_CORRUPT, "not a valid %s message", descriptor->short_name);
    *(void **)out_message_pointer = message;
    return RES_OK;
}
