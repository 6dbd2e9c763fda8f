#include "capture/unwind/registers.h"

#include "support/text.h"

#include <elf.h>
#include <fnmatch.h>

enum { NONE = RES_NO_REGISTER };

/* perf counts ax, bx, cx, dx, si, di, bp, sp, ip, the flags, six segments, then r8 to r15. */
static const uint8_t X86_64_FROM_PERF[] = {0,  3,    2,    1,    4,    5,    6,    7,
                                           16, NONE, NONE, NONE, NONE, NONE, NONE, NONE,
                                           8,  9,    10,   11,   12,   13,   14,   15};
static const uint8_t X86_FROM_PERF[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

static const res_machine X86_64 = {EM_X86_64,
                                   .word_size = 8,
                                   .register_count = 17,
                                   .pc = 16,
                                   .sp = 7,
                                   .fp = 6,
                                   .link = NONE,
                                   .from_perf = X86_64_FROM_PERF,
                                   .perf_count = sizeof X86_64_FROM_PERF};
static const res_machine X86 = {EM_386,
                                .word_size = 4,
                                .register_count = 9,
                                .pc = 8,
                                .sp = 4,
                                .fp = 5,
                                .link = NONE,
                                .from_perf = X86_FROM_PERF,
                                .perf_count = sizeof X86_FROM_PERF};
static const res_machine AARCH64 = {EM_AARCH64, .word_size = 8,  .register_count = 33,
                                    .pc = 32,   .sp = 31,        .fp = 29,
                                    .link = 30, .perf_count = 33};
static const res_machine ARM = {EM_ARM,   .word_size = 4, .register_count = 16, .pc = 15,
                                .sp = 13, .fp = NONE,     .link = 14,           .perf_count = 16};

const res_machine *res_machine_find(const char *architecture, bool is_32_bit_task)
{
    if (res_text_equals(architecture, "x86_64") || fnmatch("i[3-6]86", architecture, 0) == 0)
        return is_32_bit_task ? &X86 : &X86_64;
    if (res_text_equals(architecture, "aarch64") || res_text_equals(architecture, "arm64") ||
        fnmatch("armv*l", architecture, 0) == 0)
        return is_32_bit_task ? &ARM : &AARCH64;
    return NULL;
}

void res_registers_from_perf(res_registers *registers, const res_machine *machine,
                             uint64_t perf_mask, const uint64_t *values)
{
    registers->known = 0;
    for (; perf_mask; perf_mask &= perf_mask - 1, values++) {
        unsigned perf_number = (unsigned)__builtin_ctzll(perf_mask);
        if (perf_number >= machine->perf_count)
            break;
        unsigned number = machine->from_perf ? machine->from_perf[perf_number] : perf_number;
        if (number != NONE)
            res_registers_set(registers, number, res_machine_word(machine, *values));
    }
}
