# Functions for the assembly view. They are never run.
    .intel_syntax noprefix
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm
    .macro end name
    .size \name, . - \name
    .endm
    .text

function wide
    endbr64
    vmovdqu64 zmm16{k1}{z}, [rdi + 8 * rsi - 64]
    vpternlogd zmm1, zmm2, zmm31, 0xde
    vfmadd231pd zmm0, zmm1, qword ptr [rax]{1to8}
    vaddps zmm3, zmm4, zmm5, {rz-sae}
    vpcmpltub k2{k3}, ymm17, ymm18
    kmovd eax, k2
    vpgatherdd zmm6{k4}, [rbx + 4 * zmm7]
    vpdpbusd zmm8, zmm9, zmm10
    vaddph zmm11, zmm12, zmm13
    lock cmpxchg [rdi], ecx
    call loops
    jmp rax
end wide

function loops
outer:
    mov ecx, 100
inner:
    test eax, eax
    js rare
rejoin:
    dec ecx
    jne inner
    dec edx
outer_end:
    jne outer
    ret
rare:
    neg eax
    jmp rejoin
end loops

function unknown
    test eax, eax
    je known
unknown_bytes:
    .byte 0x06, 0xb8, 0x90
known:
    inc eax
    ret
end unknown

# The data reads as a mov that swallows the next four bytes.
function with_data
    jmp rax
data_byte:
    .byte 0xb8
after_data:
    inc eax
    dec ecx
    ret
end with_data
