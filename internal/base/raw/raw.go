//go:build amd64 || arm64 || loong64 || ppc64le || riscv64

// Package raw views numbers as the bytes that hold them. The formats are little-endian and sizes are 64-bit,
// so it builds only for machines of that kind.
package raw

import (
	"iter"
	"math"
	"math/bits"
	"unsafe"
)

// Number is a type that has no pointers and no padding.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~uint64 | ~float32 | ~float64 | ~complex64 | ~complex128
}

// Size returns the bytes in a T.
func Size[T Number]() int { return int(unsafe.Sizeof(T(0))) }

// View returns the memory of s as a slice of To. Bytes that do not fill a last element are left out.
func View[To, From Number](s []From) []To {
	n := len(s) * Size[From]() / Size[To]()
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// Bits returns the bit pattern of x. Unlike a conversion, it keeps the payload of a signalling NaN.
func Bits[T ~float32 | ~float64](x T) uint64 {
	if unsafe.Sizeof(x) == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(&x)))
	}
	return *(*uint64)(unsafe.Pointer(&x))
}

// Cast is [View] for arrays of numbers. To must hold no pointers.
func Cast[To any](data []byte) []To {
	var element To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// BytesOf returns the memory of *p, which must hold no pointers.
func BytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// Arguments returns a struct as a kernel's parameters, which are all 64 bits wide. They share its memory.
func Arguments[T any](p *T) []uint64 { return Cast[uint64](BytesOf(p)) }

// FromBits is the inverse of [Bits].
func FromBits[T ~float32 | ~float64](bits uint64) T {
	if Size[T]() == 4 {
		return T(math.Float32frombits(uint32(bits)))
	}
	return T(math.Float64frombits(bits))
}

// Swap turns numbers of so many bytes from one byte order to the other.
func Swap(data []byte, size int) {
	switch size {
	case 2:
		words := View[uint16](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes16(word)
		}
	case 4:
		words := View[uint32](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes32(word)
		}
	case 8:
		words := View[uint64](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes64(word)
		}
	}
}

// Gather appends some runs of an array's elements, each given by its index and its length. dst may be array[:0].
func Gather(dst, array []byte, elementSize int, runs iter.Seq2[int, int]) []byte {
	for index, n := range runs {
		dst = append(dst, array[index*elementSize:][:n*elementSize]...)
	}
	return dst
}

// Thin fills dst with every step-th element of src, from the first. dst may begin at or before src in one array.
func Thin(dst, src []byte, elementSize, step int) {
	switch elementSize {
	case 1:
		thin(dst, src, step)
	case 2:
		thin(Cast[[2]byte](dst), Cast[[2]byte](src), step)
	case 4:
		thin(Cast[[4]byte](dst), Cast[[4]byte](src), step)
	case 8:
		thin(Cast[[8]byte](dst), Cast[[8]byte](src), step)
	default:
		thin(Cast[[16]byte](dst), Cast[[16]byte](src), step)
	}
}

func thin[T any](dst, src []T, step int) {
	for i := range dst {
		dst[i] = src[i*step]
	}
}

// Scatter is the inverse of [Gather].
func Scatter(array, src []byte, elementSize int, runs iter.Seq2[int, int]) {
	for index, n := range runs {
		src = src[copy(array[index*elementSize:][:n*elementSize], src):]
	}
}
