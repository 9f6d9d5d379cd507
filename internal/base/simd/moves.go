package simd

import "unsafe"

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// A Way is a direction of [MoveBricks].
type Way int

// The ways.
const (
	FromArray  Way = iota
	ToArray        // through the caches
	PastCaches     // to the array, and past the caches where the rows are whole cache lines
)

// CacheLine is the bytes that move between memory and the caches at a time.
const CacheLine = 64

var brickMoves = [...][2]func(values, array *byte, lines, down, pitch, ahead int){
	FromArray:  {loadBricks32, loadBricks64},
	ToArray:    {storeBricks32, storeBricks64},
	PastCaches: {streamBricks32, streamBricks64},
}

func startsLine[T any](array []T) bool { return uintptr(unsafe.Pointer(&array[0]))%CacheLine == 0 }

// MoveBricks copies a whole strip of bricks, `across` in a row, from an array or to it. The elements have 4 or 8 bytes.
// Where it stores through the caches, it also asks for the elements that lie so far ahead.
func MoveBricks[T any](values *[32][32]T, array []T, across, pitch, ahead int, way Way) bool {
	down, size := len(values)/across, sizeOf[T]()
	lines := 4 * across * size / CacheLine
	if !Enabled || lines == 0 {
		return false
	}
	_ = array[(8*down-1)*pitch+4*across-1]
	if way == PastCaches && (!startsLine(array) || pitch*size%CacheLine != 0) {
		way = ToArray
	}
	brickMoves[way][size/8](at(values), at(&array[0]), lines, down, pitch*size, ahead*size)
	return true
}

// Stream copies a strip to the start of an array, past the caches.
func Stream[T any](array []T, values *[32][32]T) bool {
	ok := Enabled && len(array) >= 32*32 && startsLine(array)
	if ok {
		stream(at(&array[0]), at(values), 32*32*sizeOf[T]()/CacheLine)
	}
	return ok
}

// Copy is the built-in copy for slices that do not overlap. A long one goes past the caches, and so need not read dst
// first.
func Copy(dst, src []byte) {
	n := min(len(dst), len(src))
	if !Enabled || n < 1<<20 {
		copy(dst, src)
		return
	}
	head := int(-uintptr(unsafe.Pointer(&dst[0])) % CacheLine)
	lines := (n - head) / CacheLine
	copy(dst[:head], src)
	stream(&dst[head], &src[head], lines)
	fence()
	copy(dst[head+lines*CacheLine:n], src[head+lines*CacheLine:])
}

// Fence lets other threads see what this one has stored past the caches.
func Fence() {
	if Enabled {
		fence()
	}
}

// Prefetch asks for so many rows of an array, from its start on.
func Prefetch[T any](array []T, length, rows, pitch int) {
	if Enabled && rows > 0 {
		prefetch(at(&array[0]), length*sizeOf[T]()/CacheLine+1, rows, pitch*sizeOf[T]())
	}
}

// Evens sets dst to the values at the even places of src, with NaN for an infinity.
func Evens[T float](dst, src []T) bool {
	if whole[T](len(dst)) == 0 {
		return false
	} else if _ = src[2*len(dst)-2]; isSingle[T]() {
		evens32(at(&dst[0]), at(&src[0]), len(dst))
	} else {
		evens64(at(&dst[0]), at(&src[0]), len(dst))
	}
	return true
}

// Interleave sets dst to pairs of an even and an odd value. With skipNaN, it writes back what dst has in place of a
// NaN.
func Interleave[T float](dst, even, odd []T, skipNaN bool) (pairs int) {
	n, kept := min(len(dst)/2, len(even), len(odd)), 0
	if skipNaN {
		kept = -1
	}
	if whole[T](n) == 0 {
		return 0
	} else if isSingle[T]() {
		interleave32(at(&dst[0]), at(&even[0]), at(&odd[0]), n, kept)
	} else {
		interleave64(at(&dst[0]), at(&even[0]), at(&odd[0]), n, kept)
	}
	return n
}

// Widen sets a whole strip from 16-bit codes. It marks those that are quantize.Exact, and takes them as zero.
func Widen(values *strip, exact *block, codes []int16) bool {
	ok := Enabled && len(codes) == 32*32
	if ok {
		widen(at(values), at(exact), at(&codes[0]))
	}
	return ok
}

// Shorten sets the codes to the low halves of a whole strip.
func Shorten(codes []int16, values *strip) bool {
	ok := Enabled && len(codes) == 32*32
	if ok {
		shorten(at(&codes[0]), at(values))
	}
	return ok
}
