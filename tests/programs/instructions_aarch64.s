// Functions for the assembly view. They are never run.
    .arch armv8.6-a+sve+memtag
    .text
    .type wide, %function
wide:
    bti c
    adrp x1, other
    adr x2, other
    ldr x3, other
again:
    whilelo p0.s, x4, x5
    ld1w {z0.s}, p0/z, [x0, x4, lsl #2]
    fmla z1.s, p0/m, z0.s, z2.s
    casal w6, w7, [x8]
    sdot v0.4s, v1.16b, v2.16b
    tbnz w6, #3, done
    subs x9, x9, #1
again_end:
    b.ne again
    bl other
unknown_bytes:
    .inst 0xffffffff
    cbz x0, done
    brk #7
done:
    ret
    .size wide, . - wide

    .type other, %function
other:
    ret
    .size other, . - other
