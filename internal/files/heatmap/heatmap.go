// Package heatmap colours a grid of values or of errors.
package heatmap

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
)

// A Scale colours the values between two ends.
type Scale struct {
	Low, High float64
	colours   color.Palette // and then one for masked values
}

// Values returns a scale that grows lighter from low to high. It ends in yellow, well short of a mask's white.
func Values(low, high float64) Scale { return newScale(moreland.Kindlmann(), low, high, 0.85) }

// Errors returns a scale that is blue below zero and red above it.
func Errors(most float64) Scale { return newScale(moreland.SmoothBlueRed(), -most, most, 1) }

// newScale uses a share of the map, from its start.
func newScale(m palette.ColorMap, low, high, share float64) Scale {
	const shades = 127
	m.SetMin(0)
	m.SetMax(shades - 1)
	s := Scale{Low: low, High: high}
	for shade := range shades {
		c, _ := m.At(share * float64(shade)) // It lies within the map.
		s.colours = append(s.colours, color.RGBAModel.Convert(c))
	}
	s.colours = append(s.colours, color.White)
	return s
}

// Paint puts the first row at the bottom, as a map has it. NaN is white.
func (s Scale) Paint(width, height int, values []float32) image.Image {
	pixels := image.NewPaletted(image.Rect(0, 0, width, height), s.colours)
	masked := len(s.colours) - 1
	for i, value := range values {
		shade := masked
		share := (float64(value) - s.Low) / max(s.High-s.Low, math.SmallestNonzeroFloat64)
		if !math.IsNaN(share) {
			shade = int(min(max(share, 0), 1)*float64(masked-1) + 0.5)
		}
		pixels.SetColorIndex(i%width, height-1-i/width, uint8(shade))
	}
	return pixels
}

// Bar returns the scale's colours in one row.
func (s Scale) Bar() image.Image {
	ramp := make([]float32, len(s.colours))
	for i := range ramp {
		ramp[i] = float32(i) / float32(len(ramp)-1)
	}
	return Scale{0, 1, s.colours}.Paint(len(ramp), 1, ramp)
}

// CentralRange spans 99% of the finite values. A few extreme ones would otherwise leave the rest one colour.
func CentralRange(values []float32) (low, high float64, ok bool) {
	sorted := slices.DeleteFunc(slices.Clone(values), func(x float32) bool { return x-x != 0 })
	if len(sorted) == 0 {
		return 0, 0, false
	}
	slices.Sort(sorted)
	tail := len(sorted) / 200
	return float64(sorted[tail]), float64(sorted[len(sorted)-1-tail]), true
}
