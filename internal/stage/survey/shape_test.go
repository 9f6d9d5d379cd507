package survey_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/stage/survey"
)

func TestAShapeWithNoLongAxisKeepsTheUsualFolding(t *testing.T) {
	usual := folding.Parse("xyz")
	for _, shape := range []codec.Shape{{}, {0}, {3, 0, 2}, {0, 5}, {90000, 0}, {1}, {3}, {4, 4}, {2, 2, 2, 2}} {
		for _, m := range []survey.Model{survey.Differences{}, survey.Interpolation{}} {
			assert.Equal(t, usual, survey.ByShape(m, shape, usual), shape)
		}
	}
}
