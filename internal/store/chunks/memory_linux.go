package chunks

import (
	"math"
	"syscall"
	"unsafe"
)

// machineMemory returns the most that this process could hold: the machine's memory and swap, or its own limit.
func machineMemory() int {
	size := uint64(math.MaxInt)
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) == nil {
		size = (info.Totalram + info.Totalswap) * uint64(info.Unit)
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil {
		size = min(size, limit.Cur)
	}
	return int(size)
}

// useHugePages asks for a large buffer to be mapped 2 MiB at a time. Faulting it in by ordinary pages takes about as
// long as a fast codec does to fill it.
func useHugePages(buffer []byte) {
	if len(buffer) >= 4<<20 {
		toPage := -int(uintptr(unsafe.Pointer(&buffer[0]))) & (syscall.Getpagesize() - 1)
		_ = syscall.Madvise(buffer[toPage:], syscall.MADV_HUGEPAGE) // It is only advice.
	}
}
