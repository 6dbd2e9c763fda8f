/* Lets protobuf-c unpack into an arena, which is several times faster than malloc. */
#ifndef SUPPORT_PROTOBUF_H
#define SUPPORT_PROTOBUF_H

#include "support/arena.h"

#include <protobuf-c/protobuf-c.h>

/* Unpacks a message, which lives as long as the arena's contents. RES_E_CORRUPT if malformed. */
RES_MUST_USE res_status res_protobuf_unpack(const ProtobufCMessageDescriptor *descriptor,
                                            const void *bytes, size_t size, res_arena *arena,
                                            void *out_message_pointer, res_error *err);

#endif
