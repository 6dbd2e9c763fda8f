#include "capture/unwind/x86_64_code.h"

#include <endian.h>
#include <string.h>

enum { CALL_BYTES = 5, LONGEST_INDIRECT_CALL = 7, PROLOGUE_BYTES = 128, PROBED_BYTES = 4096 };

static int32_t read_immediate(const uint8_t *code)
{
    uint32_t value;
    memcpy(&value, code, sizeof value);
    return (int32_t)le32toh(value);
}

/* A stub of the PLT is an indirect jump, perhaps after endbr64 and a bnd prefix. */
static bool is_stub(const uint8_t *code, size_t size)
{
    size_t at = size >= 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += at < size && code[at] == 0xf2;
    return size - at >= 2 && memcmp(code + at, "\xff\x25", 2) == 0;
}

/* Whether exactly these bytes are `call r/m64`: ff, a ModRM byte with 2 in its middle field, and
 * the SIB byte and displacement that it announces. */
static bool is_indirect_call(const uint8_t *code, size_t size)
{
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7;
    bool has_sib = mode != 3 && base == 4;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2 || (has_sib && size < 3))
        return false;
    bool is_absolute = mode == 0 && (has_sib ? code[2] & 7U : base) == 5;
    return size == 2U + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

res_call_kind res_x86_64_call_before(const uint8_t *image, size_t size, uint64_t offset,
                                     uint64_t *callee)
{
    if (offset > size || offset < LONGEST_INDIRECT_CALL)
        return RES_CALL_NONE;
    const uint8_t *end = image + offset;
    *callee = offset + (uint64_t)(int64_t)read_immediate(end - 4);
    if (end[-CALL_BYTES] == 0xe8 && *callee < size)
        return is_stub(image + *callee, size - *callee) ? RES_CALL_INDIRECT : RES_CALL_DIRECT;
    for (size_t length = 2; length <= LONGEST_INDIRECT_CALL; length++) {
        if (is_indirect_call(end - length, length))
            return RES_CALL_INDIRECT;
    }
    return RES_CALL_NONE;
}

/* The stack takes arguments only after r9 has taken the sixth, so we look for a REX prefix and an
 * operand that name that register. */
bool res_x86_64_may_push_arguments(const uint8_t *function, size_t size)
{
    enum { ARGUMENT_CODE_BYTES = 128, REX_R = 4, REX_B = 1 };
    static const uint8_t LOADS[] = {0x0f, 0x31, 0x33, 0x63, 0x89, 0x8b, 0x8d, 0xb9, 0xc7};
    for (size_t at = size > ARGUMENT_CODE_BYTES ? size - ARGUMENT_CODE_BYTES : 0; at + 4 <= size;
         at++) {
        const uint8_t *code = function + at;
        uint8_t modrm = code[code[1] == 0x0f ? 3 : 2];
        if (code[0] >> 4 == 4 && memchr(LOADS, code[1], sizeof LOADS) &&
            ((code[0] & REX_B && (code[1] == 0xb9 || (modrm & 0xc7) == 0xc1)) ||
             (code[0] & REX_R && (modrm >> 3 & 7) == 1)))
            return true;
    }
    return false;
}

/* Whether it subtracts a register from rsp, sets it from one other than rbp, or aligns it. */
static bool moves_stack_freely(const uint8_t *code)
{
    bool is_from_register = (code[0] == 0x48 || code[0] == 0x4c) && (code[2] & 0xc7) == 0xc4;
    if (is_from_register && (code[1] == 0x29 || code[1] == 0x89))
        return memcmp(code, "\x48\x89\xec", 3) != 0;
    return memcmp(code, "\x48\x83\xe4", 3) == 0 || memcmp(code, "\x48\x81\xe4", 3) == 0;
}

/* The constant that an instruction takes from rsp; 0 if it is no such instruction. */
static int32_t reserved_by(const uint8_t *code, size_t size)
{
    if (size >= 7 && memcmp(code, "\x48\x81\xec", 3) == 0)
        return read_immediate(code + 3);
    if (size >= 4 && memcmp(code, "\x48\x83\xec", 3) == 0)
        return code[3];
    return size >= 4 && memcmp(code, "\x48\x83\xc4\x80", 4) == 0 ? 128 : 0; /* add -128 */
}

bool res_x86_64_reserved_bytes(const uint8_t *function, size_t size, uint32_t *bytes)
{
    const uint8_t *sets_rbp = memmem(function, size, "\x48\x89\xe5", 3);
    if (!sets_rbp)
        return false;
    for (size_t at = 0; at + 3 <= size; at++) {
        if (moves_stack_freely(function + at))
            return false;
    }
    *bytes = 0;
    size_t start = (size_t)(sets_rbp - function);
    for (size_t at = start; at < size && at < start + PROLOGUE_BYTES; at++) {
        int32_t reserved = reserved_by(function + at, size - at);
        *bytes += (uint32_t)reserved;
        /* A guard against stack clashes takes a large frame a page at a time. */
        if (reserved && reserved != PROBED_BYTES)
            break;
    }
    return true;
}
