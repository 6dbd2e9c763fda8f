// Computes in a loop without calls, which Go can preempt only by a signal.
package main

import "C" // links it with libc, so that a library can be preloaded

//go:noinline
func crunch() (x uint64) {
	for i := uint64(0); i < 500000000; i++ {
		x = x*31 + i
	}
	return x
}

func main() {
	crunch()
}
