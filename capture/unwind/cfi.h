/* Turns a binary's call-frame information into one compact rule for an address. */
#ifndef CAPTURE_UNWIND_CFI_H
#define CAPTURE_UNWIND_CFI_H

#include "capture/symbols/binary.h"
#include "capture/unwind/registers.h"
#include "capture/unwind/x86_64_code.h"

#include <elfutils/libdw.h>

/* Stands for the canonical frame address where a register's number is expected. */
enum { RES_CFI_CFA = RES_MAX_REGISTERS };

/* How to get one of the caller's values: base + offset, or else an expression. */
typedef struct res_cfi_value {
    const Dwarf_Op *ops; /* NULL for base + offset */
    int32_t offset;
    uint8_t op_count;
    uint8_t base;
    uint8_t target;  /* the register that gets it */
    bool is_address; /* the value was saved at the result */
} res_cfi_value;

typedef enum res_cfi_kind {
    RES_CFI_CALL,
    RES_CFI_SIGNAL, /* its caller was interrupted, and made no call */
    RES_CFI_ENTRY,  /* it has no caller */
    RES_CFI_CLONE   /* a call in the parent, and the entry in the child, whose register 0 is 0 */
} res_cfi_kind;

/* Registers that it does not name keep their values, but the stack pointer becomes the CFA. */
typedef struct res_cfi_rule {
    res_cfi_value cfa;
    res_cfi_kind kind;
    uint16_t return_register;
    uint16_t value_count;
    res_cfi_value values[RES_MAX_REGISTERS]; /* a compiled rule ends after the last that it uses */
} res_cfi_rule;

typedef struct res_cfi res_cfi;

/* The binary must outlive the handle, and is NULL for code made at run time. One thread at a time.
 */
RES_MUST_USE res_status res_cfi_open(const res_binary *binary, const res_machine *machine,
                                     res_cfi **out, res_error *err);

void res_cfi_close(res_cfi *cfi);

/* Compiles an address's rule once. *rule lives as long as the handle, and is NULL if the binary
 * does not say how to leave this code. */
RES_MUST_USE res_status res_cfi_find_rule(res_cfi *cfi, uint64_t file_offset, bool is_return,
                                          const res_cfi_rule **rule, res_error *err);

/* Compiles a row from a table that the caller has. */
RES_MUST_USE res_status res_cfi_compile_row(res_cfi *cfi, Dwarf_Frame *row,
                                            const res_cfi_rule **rule, res_error *err);

/* The same for code that has pushed `words` since it was called, perhaps first the frame pointer.
 */
RES_MUST_USE res_status res_cfi_compile_pushes(res_cfi *cfi, int32_t words, bool has_saved_fp,
                                               const res_cfi_rule **rule, res_error *err);

/* What the machine code of x86-64 says of a place. Functions go by the file offset of their start.
 */
typedef struct res_cfi_site {
    uint64_t function;       /* 0 if unknown */
    uint64_t callee;         /* of a direct call */
    res_call_kind call;      /* that ends here */
    bool may_push_arguments; /* for that call */
    bool has_fixed_frame;
    uint32_t reserved_bytes; /* of that frame, below the registers that the function saves */
} res_cfi_site;

RES_MUST_USE res_status res_cfi_describe_site(res_cfi *cfi, uint64_t file_offset, bool is_return,
                                              res_cfi_site *site, res_error *err);

#endif
