package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/plot/plotter"
)

func TestParetoFront(t *testing.T) {
	points := plotter.XYs{{X: 1, Y: 9}, {X: 5, Y: 5}, {X: 4, Y: 4}, {X: 9, Y: 1}, {X: 5, Y: 2}, {X: 2, Y: 5}}
	assert.Equal(t, plotter.XYs{{X: 1, Y: 9}, {X: 5, Y: 5}, {X: 9, Y: 1}}, paretoFront(points))
}
