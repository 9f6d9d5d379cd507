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
