// Two callers give one leaf, which has no frame, three parts of work and one. They take turns, so
// that a change in the machine's speed hits both alike.
package main

import (
	"os"
	"strconv"
)

var sink uint64

func mix(x, i uint64) uint64 {
	return x*31 + i
}

//go:noinline
func leaf(count uint64) {
	for i := uint64(0); i < count; i++ {
		sink = mix(sink, i)
	}
}

func inlined(count uint64) {
	leaf(count)
}

//go:noinline
func heavy() {
	inlined(3000000)
}

//go:noinline
func light() {
	leaf(1000000)
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	for i := 0; i < rounds; i++ {
		heavy()
		light()
	}
}
