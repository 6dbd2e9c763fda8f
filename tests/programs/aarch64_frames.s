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
