#include "capture/unwind/aarch64_code.h"

#include <endian.h>
#include <string.h>

enum { FP = 29, LINK = 30, SP = 31 };

/* The instructions around the start that are searched. */
enum { WINDOW = 1024 };

static bool matches(uint32_t code, uint32_t mask, uint32_t value)
{
    return (code & mask) == value;
}

static bool is_return(uint32_t code)
{
    return code == 0xd65f03c0 || matches(code, 0xfffffbff, 0xd65f0bff); /* ret, retaa or retab */
}

static bool is_jump(uint32_t code)
{
    return matches(code, 0xfc000000, 0x14000000);
}

static int32_t signed_field(uint32_t code, unsigned lowest, unsigned width)
{
    uint32_t sign = 1U << (width - 1);
    return (int32_t)(((code >> lowest) & (2 * sign - 1)) ^ sign) - (int32_t)sign;
}

/* How many instructions away a branch leads. False for any other instruction. */
static bool find_branch(uint32_t code, int32_t *distance)
{
    if (is_jump(code))
        *distance = signed_field(code, 0, 26);
    else if (matches(code, 0xff000000, 0x54000000) || matches(code, 0x7e000000, 0x34000000))
        *distance = signed_field(code, 5, 19); /* b.cond, cbz and cbnz */
    else if (matches(code, 0x7e000000, 0x36000000))
        *distance = signed_field(code, 5, 14); /* tbz and tbnz */
    else
        return false;
    return true;
}

/* Calls, branches to a register, traps other than svc, and zeros. */
static bool leaves_function(uint32_t code)
{
    return matches(code, 0xfc000000, 0x94000000) || matches(code, 0xfe000000, 0xd6000000) ||
           (matches(code, 0xff000000, 0xd4000000) && !matches(code, 0xffe0001f, 0xd4000001)) ||
           matches(code, 0xffff0000, 0);
}

/* It errs towards yes. Register 31 is the stack pointer only in some places, and else zero. */
static bool touches_frame(uint32_t code)
{
    unsigned target = code & 31;
    unsigned base = (code >> 5) & 31;
    unsigned second = (code >> 10) & 31;
    if (target == FP || target == LINK)
        return true;
    if (matches(code, 0x3a000000, 0x28000000) && (second == FP || second == LINK)) /* ldp, stp */
        return true;
    if (matches(code, 0x0a000000, 0x08000000)) /* any load or store */
        return base == SP;
    bool adds = matches(code, 0x3f000000, 0x11000000) || matches(code, 0x3fe00000, 0x0b200000);
    bool masks = matches(code, 0x7f800000, 0x12000000);
    return target == SP && (adds || masks);
}

typedef struct search {
    bool is_known[WINDOW];
    int32_t waiting[WINDOW];
    size_t waiting_count;
} search;

static void visit_later(search *s, int32_t place)
{
    if (place < 0 || place >= WINDOW || s->is_known[place])
        return;
    s->is_known[place] = true;
    s->waiting[s->waiting_count++] = place;
}

bool res_aarch64_is_frameless(const uint8_t *image, size_t image_size, uint64_t file_offset)
{
    search s = {0};
    visit_later(&s, WINDOW / 2);
    while (s.waiting_count) {
        int32_t place = s.waiting[--s.waiting_count];
        uint32_t code;
        uint64_t offset = file_offset + (uint64_t)(place - WINDOW / 2) * sizeof code;
        if (offset > image_size || image_size - offset < sizeof code)
            continue;
        memcpy(&code, image + offset, sizeof code);
        code = le32toh(code);
        if (is_return(code))
            return true;
        int32_t distance;
        if (find_branch(code, &distance))
            visit_later(&s, place + distance);
        else if (leaves_function(code) || touches_frame(code))
            continue;
        if (!is_jump(code))
            visit_later(&s, place + 1);
    }
    return false;
}
