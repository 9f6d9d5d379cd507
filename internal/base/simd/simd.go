// Package simd has AVX2 code for the CPU's hot loops. Each has a plain twin in the stage that calls it, with the same
// result.
//
// A function here says whether it did the work, or on how many leading values; the twin does the rest. It does nothing
// on other processors, or under the build tag noasm. The folder generate writes the assembly.
package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C generate . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg simd

// Enabled says whether the assembly runs. Tests clear it, while no call is running, to compare the twins.
var Enabled = built && cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// The units of package tile.
type (
	block = [32]uint32
	strip = [32]block
)

func at[T any](p *T) *byte { return (*byte)(unsafe.Pointer(p)) }
