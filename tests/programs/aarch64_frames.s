/* AArch64's call frame information, which any assembler can write. The code is only filler. */
        .text
        .macro function name
        .globl \name
        .type \name, %function
        .size \name, 128
        .balign 128
\name:
        .endm

        .macro frame
        .cfi_startproc simple
        .cfi_return_column 30
        .cfi_def_cfa 31, 0
        .endm

function _start
        frame
        .cfi_undefined 30
        .skip 128
        .cfi_endproc

function signer
        frame
        .cfi_escape 0x2d /* DW_CFA_AARCH64_negate_ra_state */
        .cfi_def_cfa_offset 32
        .cfi_offset 29, -32
        .cfi_offset 30, -24
        .skip 128
        .cfi_endproc

function leaf
        frame
        .skip 128
        .cfi_endproc

function sigreturn
        .long 0xd2801168, 0xd4000001 /* mov x8, #139; svc #0 */
        .skip 120

/* The kernel's vDSO has no CFI, and its functions make no frame. */
function bare_leaf
        .long 0xb9400064 /* 0: ldr w4, [x3] */
        .long 0x36000064 /*    tbz w4, #0, 1f */
        .long 0xd503203f /*    yield */
        .long 0x17fffffd /*    b 0b */
        .long 0x8b2463e4 /* 1: add x4, sp, x4 */
        .long 0xd4000001 /*    svc #0 */
        .long 0xd50323bf /*    autiasp */
        .long 0xd65f03c0 /*    ret */
        .skip 96

function bare_with_record
        .long 0xd503201f /* nop */
        .long 0xa8c17bfd /* ldp x29, x30, [sp], #16 */
        .long 0xd65f03c0 /* ret */
        .skip 116

function without_record
        frame
        .cfi_def_cfa_offset 16
        .cfi_offset 30, -16
        .skip 128
        .cfi_endproc
