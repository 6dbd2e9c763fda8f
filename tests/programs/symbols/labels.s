/* Symbols as assembly and other languages make them. Bytes stand in for code. */
.text
.macro function name, size=16
.type "\name", %function
.size "\name", \size
"\name":
.endm

.weak alias_weak_and_longest
.globl __alias, alias, al
function alias_weak_and_longest
function alias_local_and_long
function __alias
function al
function alias
.fill 16
.fill 16 /* belongs to no symbol */

function outer, 48
.fill 8
label:
.fill 8
function nested
.fill 32

sizeless:
.cfi_startproc
.fill 16
.cfi_endproc
.cfi_startproc
.fill 16
.cfi_endproc

function _ZN4core3fmt5write17h0123456789abcdefE
.fill 16
function _RNvCs1234_7mycrate3run
.fill 16
function _ZN2ns4workEi.cold
.fill 16
function "versioned@V1"
.fill 16
function main.first
.fill 16
function main.second
.fill 16
