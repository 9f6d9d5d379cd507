package evidence

import (
	"math"
	"slices"
)

// A similarity sums up the data SSIM of maps, as Baker, Pinard and Hammerling define it. A map is scaled to its own
// range and rounded to 256 shades, and its windows are Gaussian. Missing points have no weight in a window.
type similarity struct {
	maps       int
	sum, least float64

	shades  []moments            // of one row
	blurred [windowLen][]moments // the latest rows, each summed along itself
}

const (
	windowLen, windowReach = 11, 5
	windowSigma            = 1.5
	topShade               = 255
	stabiliser             = 1e-8 * topShade * topShade // the constant of both quotients, for shades

	windowStrip = 512 // columns of windows at a time
)

// weights go from a window's edge to its centre. They need no norm, since each window is divided by its own weight.
var weights = func() (w [windowReach + 1]float64) {
	for i := range w {
		distance := float64(windowReach-i) / windowSigma
		w[i] = math.Exp(-distance * distance / 2)
	}
	return w
}()

// moments are weighted sums of 1, u, v, u² + v² and uv, where u and v are the shades of the original and the copy.
type moments struct{ weight, u, v, squares, products float64 }

// blur sets each of dst to the weighted sum of the moments at its place in a window's rows.
func blur(dst []moments, rows *[windowLen][]moments) {
	for i, centre := range rows[windowReach][:len(dst)] {
		weight, u, v, squares, products := centre.weight, centre.u, centre.v, centre.squares, centre.products
		for k, w := range weights[:windowReach] {
			a, b := &rows[k][i], &rows[windowLen-1-k][i]
			weight, u, v = weight+w*(a.weight+b.weight), u+w*(a.u+b.u), v+w*(a.v+b.v)
			squares, products = squares+w*(a.squares+b.squares), products+w*(a.products+b.products)
		}
		dst[i] = moments{weight, u, v, squares, products}
	}
}

func (m moments) score() float64 {
	share := 1 / m.weight
	u, v := m.u*share, m.v*share
	variances, covariance := m.squares*share-u*u-v*v, m.products*share-u*v
	return (2*u*v + stabiliser) * (2*covariance + stabiliser) / ((u*u + v*v + stabiliser) * (variances + stabiliser))
}

// add takes in the mean score of the windows that lie within a sheet and have a valid centre, if there are any.
func (s *similarity) add(m sheet, room *[2][stripLen]float64) {
	if min(m.columns.Len(), m.rows.Len()) < windowLen {
		return
	}
	span := noInterval
	m.eachRow(room, func(xs, ys []float64) {
		for i, x := range xs {
			span.add(x)
			span.add(ys[i])
		}
	})
	var sum float64
	var count int
	for column := 0; column+windowLen <= m.columns.Len(); column += windowStrip {
		stripSum, stripCount := s.scoreStrip(m, column, span, room)
		sum, count = sum+stripSum, count+stripCount
	}
	if count > 0 {
		s.merge(&similarity{maps: 1, sum: sum / float64(count), least: sum / float64(count)})
	}
}

func (s *similarity) scoreStrip(
	m sheet, column int, span interval, room *[2][stripLen]float64,
) (sum float64, count int) {
	n := min(windowStrip, m.columns.Len()-column-2*windowReach)
	xs, ys := room[0][:n+2*windowReach], room[1][:n+2*windowReach]
	s.shades = slices.Grow(s.shades[:0], len(xs))[:len(xs)]
	var shifted [windowLen][]moments
	for k := range shifted {
		shifted[k], s.blurred[k] = s.shades[k:], slices.Grow(s.blurred[k][:0], n)[:n]
	}
	var isValid [windowLen][windowStrip]bool // at the windows' centres, by a row's number
	// Halves cannot overflow. A map of one value has one shade.
	low, width := span.low/2, max(span.high/2-span.low/2, math.SmallestNonzeroFloat64)
	for row := range m.rows.Len() {
		m.read(xs, ys, row, column)
		for i, x := range xs {
			s.shades[i] = moments{}
			if !math.IsNaN(x) {
				u, v := math.RoundToEven((x/2-low)/width*topShade), math.RoundToEven((ys[i]/2-low)/width*topShade)
				s.shades[i] = moments{1, u, v, u*u + v*v, u * v}
			}
		}
		for i := range n {
			isValid[row%windowLen][i] = s.shades[i+windowReach].weight > 0
		}
		oldest := s.blurred[0]
		blur(oldest, &shifted)
		copy(s.blurred[:], s.blurred[1:])
		if s.blurred[windowLen-1] = oldest; row < windowLen-1 {
			continue
		}
		windows := s.shades[:n]
		blur(windows, &s.blurred)
		for i, valid := range isValid[(row-windowReach)%windowLen][:n] {
			if valid {
				sum, count = sum+windows[i].score(), count+1
			}
		}
	}
	return sum, count
}

func (s *similarity) merge(o *similarity) {
	s.maps, s.sum, s.least = s.maps+o.maps, s.sum+o.sum, min(s.least, o.least)
}
