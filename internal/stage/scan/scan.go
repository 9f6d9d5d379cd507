// Package scan places tiles of varying size one after another, in order, while they are made in parallel.
package scan

// SlotSize is the bytes of device memory that each tile needs for the look-back in scan.cuh. The slots must be zero
// before the first kernel that uses them, and need no clearing after that.
const SlotSize = 32

// Exclusive replaces each size with the sum of those before it, and returns the sum of all.
func Exclusive(sizes []int) (total int) {
	for i, size := range sizes {
		sizes[i] = total
		total += size
	}
	return total
}
