package simd

// AddProducts adds to the lower triangle of sums, and may change the rest. For each two columns it adds the sum of
// their products in the rows' order, times a power of two and rounded. The products must be exact, and that sum under
// 2^52.
func AddProducts(sums *[24][24]int64, rows [][24]float64, unit float64) bool {
	if Enabled && len(rows) > 0 {
		addProducts(at(sums), at(&rows[0]), len(rows), at(&unit))
	}
	return Enabled
}

// Eliminate is Gauss's method on the upper triangle of the first n + 1 rows and columns, with fused products.
// It may change the rest.
func Eliminate(m *[24][24]float64, n int) bool {
	if Enabled && n > 0 {
		eliminate(at(m), n)
	}
	return Enabled
}

// ScaleRow sets each float to its integer times a factor, as a float32.
func ScaleRow(row *[24]float64, integers *[24]int32, factor float32) bool {
	if Enabled {
		scaleRow(at(row), at(integers), at(&factor))
	}
	return Enabled
}

// DotProduct returns the sum of the products of a and b, in full.
func DotProduct(a, b *[24]int32) (sum int64, ok bool) {
	if Enabled {
		return int64(dotProduct(at(a), at(b))), true
	}
	return 0, false
}

// Offsets lead from a sample's site to its taps, and from the start of its quad to each end of its pairs.
type Offsets struct {
	Taps  [24]int32
	Pairs [2][8]int32
}

// Distances is sampler.measure of package causal. The offsets must all lead to codes.
func Distances(out *[24]int32, site, quad *int32, offsets *Offsets) (variation, all int32, ok bool) {
	if Enabled {
		variation, all = distances(at(out), at(site), at(quad), at(offsets))
	}
	return variation, all, Enabled
}
