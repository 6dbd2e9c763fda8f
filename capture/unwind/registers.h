/* What the unwinder needs to know of each processor. Registers go by their DWARF numbers. */
#ifndef CAPTURE_UNWIND_REGISTERS_H
#define CAPTURE_UNWIND_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

enum { RES_MAX_REGISTERS = 33, RES_NO_REGISTER = 63 };

typedef struct res_machine {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t pc;
    uint8_t sp;
    uint8_t fp;               /* RES_NO_REGISTER if frame records have no fixed layout */
    uint8_t link;             /* RES_NO_REGISTER if calls push their return address */
    const uint8_t *from_perf; /* by perf's register number; NULL if the numbers agree */
    uint8_t perf_count;
} res_machine;

typedef struct res_registers {
    uint64_t values[RES_MAX_REGISTERS];
    uint64_t known; /* a bit for each */
} res_registers;

/* The machine of a 32-bit or 64-bit task on a kernel that `uname -m` calls `architecture`.
 * NULL if its stacks cannot be unwound. */
const res_machine *res_machine_find(const char *architecture, bool is_32_bit_task);

/* Takes a sample's registers: one value for each bit of `perf_mask`. */
void res_registers_from_perf(res_registers *registers, const res_machine *machine,
                             uint64_t perf_mask, const uint64_t *values);

static inline bool res_registers_get(const res_registers *registers, uint64_t number,
                                     uint64_t *value)
{
    if (number >= RES_MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void res_registers_set(res_registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline uint64_t res_machine_word(const res_machine *machine, uint64_t value)
{
    return machine->word_size == 4 ? (uint32_t)value : value;
}

#endif
