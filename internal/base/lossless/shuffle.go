package lossless

// Shuffle gathers the first byte of each element, then the second, and so on, as HDF5's filter of that name does.
func Shuffle(planes, elements []byte, size int) {
	n := len(elements) / size
	for b := range size {
		plane := planes[b*n:][:n]
		for i := range plane {
			plane[i] = elements[i*size+b]
		}
	}
}

// Unshuffle is the inverse of [Shuffle].
func Unshuffle(elements, planes []byte, size int) {
	n := len(elements) / size
	for b := range size {
		for i, x := range planes[b*n:][:n] {
			elements[i*size+b] = x
		}
	}
}
