package cf

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/files/cdm"
)

// selectorsOf takes words such as "t*" and "q:exact".
func selectorsOf(words string) (selectors []Selector) {
	for _, word := range strings.Fields(words) {
		name, isExact := strings.CutSuffix(word, ":exact")
		selectors = append(selectors, Selector{Name: name, Exact: isExact})
	}
	return selectors
}

func TestWhichSelectorCounts(t *testing.T) {
	rule := NewRule(cdm.Contents{Variables: []cdm.Variable{{Path: "a/u[0]"}}})
	for _, c := range []struct {
		selectors, path string
		index           int
		isName          bool
	}{
		{"*", "a/b/t", 0, false},
		{"t*", "top/x", -1, false},
		{"/*", "a/t", -1, false},
		{"a/*", "a/b/t", -1, false},
		{"a/**", "a/b/t", 0, false},
		{"/a/**/t", "a/t", 0, false},
		{"[!q]?", "t2", 0, false},
		{"t[0]", "t[0]", 0, true},
		{"t[0]", "t0", 0, false},
		{"u[0]", "u0", -1, false},
		{"a/u[0]", "a/u0", -1, false},
		{"* u[0]:exact", "u0", 0, false},
		{"t[", "t", -1, false},
		{"t a/t *:exact", "a/t", 1, true},
		{"t*:exact t", "a/t", 1, true},
		{"mesh/*:exact *", "mesh/x", 0, false},
		{"* mesh/*:exact", "mesh/x", 1, false},
		{"t* *:exact", "t2", 0, false},
		{"*:exact t*", "t2", 1, false},
		{"*_qc:exact temperature*", "temperature_qc", 0, false},
		{"*2 t*", "t2", 1, false},
	} {
		index, isName := rule.Select(selectorsOf(c.selectors), []string{c.path})
		assert.Equal(t, []any{c.index, c.isName}, []any{index, isName}, "%s for %s", c.selectors, c.path)
	}
}
