// Built together with the other file, it brings in the C compiler and its linker.
package main

// static int one(void) { return 1; }
import "C"

func init() {
	sink = uint64(C.one())
}
